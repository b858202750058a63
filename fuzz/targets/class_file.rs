//! Fuzzes `rjvm_parser_checks::class_file`.

#![no_main]

rjvm_fuzz::target!(class_file);
