//! Fuzzes `rjvm_parser_checks::module_image`.

#![no_main]

rjvm_fuzz::target!(module_image);
