//! Fuzzes `rjvm_parser_checks::descriptor`.

#![no_main]

rjvm_fuzz::target!(descriptor);
