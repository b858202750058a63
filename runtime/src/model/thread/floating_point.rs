//! A thread's floating-point modes: rounding, the handling of subnormals, and exception masks.
//!
//! Invariant: Java code and the runtime run with [`JAVA_MXCSR`], whatever mode native code has set. They execute no x87
//! instruction, so the x87 control word belongs to native code.

use std::arch::asm;

/// Round to nearest, gradual underflow, and all exceptions masked (JLS 15.4).
pub const JAVA_MXCSR: u32 = 0x1f80;
/// The sticky exception flags of `MXCSR`, which affect no result.
pub const MXCSR_STATUS_FLAGS: u32 = 0x3f;
/// The initial x87 control word of the System V ABI.
const DEFAULT_X87_CONTROL_WORD: u16 = 0x37f;

#[inline]
fn read_mxcsr() -> u32 {
    let mut mxcsr = 0;
    // SAFETY: the instruction only writes the variable.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mxcsr, options(nostack, preserves_flags)) };
    mxcsr
}

fn write_mxcsr(mxcsr: u32) {
    // SAFETY: the callers set a mode other than Rust's default only directly before they return to native code.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mxcsr, options(nostack, readonly)) };
}

fn write_modes(mxcsr: u32, x87_control_word: u16) {
    write_mxcsr(mxcsr);
    // SAFETY: Rust uses no x87 instruction. `fnclex` keeps `fldcw` from raising a pending exception.
    unsafe { asm!("fnclex", "fldcw [{}]", in(reg) &raw const x87_control_word, options(nostack, readonly)) };
}

/// Discards the modes that the current thread inherited from its parent.
pub fn reset_modes() {
    write_modes(JAVA_MXCSR, DEFAULT_X87_CONTROL_WORD);
}

/// Runs `action`, which native code has called, with [`JAVA_MXCSR`], and restores the caller's mode afterwards.
#[inline]
pub fn run_in_java_mode<R>(action: impl FnOnce() -> R) -> R {
    let native_mxcsr = read_mxcsr();
    let is_modified = native_mxcsr & !MXCSR_STATUS_FLAGS != JAVA_MXCSR;
    if is_modified {
        write_mxcsr(JAVA_MXCSR);
    }
    let result = action();
    if is_modified {
        write_mxcsr(native_mxcsr);
    }
    result
}

/// Runs `action`, and reverts its changes to `MXCSR` and to the x87 control word.
pub fn preserve_modes<R>(action: impl FnOnce() -> R) -> R {
    let (mxcsr, mut x87_control_word) = (read_mxcsr(), 0u16);
    // SAFETY: the instruction only writes the variable.
    unsafe { asm!("fnstcw [{}]", in(reg) &raw mut x87_control_word, options(nostack, preserves_flags)) };
    let result = action();
    write_modes(mxcsr, x87_control_word);
    result
}
