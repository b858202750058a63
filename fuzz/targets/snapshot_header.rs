//! Fuzzes `rjvm_parser_checks::snapshot_header`.

#![no_main]

rjvm_fuzz::target!(snapshot_header);
