//! Fuzzes `rjvm_parser_checks::argument_file`.

#![no_main]

rjvm_fuzz::target!(argument_file);
