//! `compress` and `expand` of `Integer` and `Long`.

use std::arch::x86_64::{_pdep_u32, _pdep_u64, _pext_u32, _pext_u64};

#[target_feature(enable = "bmi2")]
pub(super) extern "C" fn compress_int(value: u32, mask: u32) -> u32 {
    _pext_u32(value, mask)
}

#[target_feature(enable = "bmi2")]
pub(super) extern "C" fn compress_long(value: u64, mask: u64) -> u64 {
    _pext_u64(value, mask)
}

#[target_feature(enable = "bmi2")]
pub(super) extern "C" fn expand_int(value: u32, mask: u32) -> u32 {
    _pdep_u32(value, mask)
}

#[target_feature(enable = "bmi2")]
pub(super) extern "C" fn expand_long(value: u64, mask: u64) -> u64 {
    _pdep_u64(value, mask)
}
