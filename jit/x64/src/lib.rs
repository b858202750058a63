//! Machine code that is written by hand: the macro assembler, the stubs and the template interpreter.

#![expect(clippy::useless_conversion, reason = "dynasm! converts every register that is chosen at run time")]

/// Assembles for x86-64, with `thread` as a name for `r15`.
#[macro_export]
macro_rules! asm {
    ($masm:expr $(; $($line:tt)*)?) => {
        dynasmrt::dynasm!($masm; .arch x64; .alias thread, r15 $(; $($line)*)?)
    };
}

pub mod disassembly;
mod interpreter;
pub mod masm;
mod native_calls;
pub mod offsets;
mod stubs;

pub use stubs::generate;
