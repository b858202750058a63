//! The IR as text, for dumps and tests.
//!
//! ```text
//! b0(v0: i32, v1: ref!<Point>):                          a block; `!` is non-null, and `=` would be an exact class
//!   v2: i32:0..15 = and v0, 15                           a result with its stamp; constants are written in place
//!   guard.lt.unreached v0, v2 @7 [v0, _ | v1]            a frame at bytecode 7: locals, and the stack after the bar
//!   branch.not_eq v1, null -> b1(v2) 90%, b2 10%
//! b1(v3: i32) x0.9:                                      with its frequency
//! ```

#[cfg(test)]
mod parse;
mod print;
#[cfg(test)]
mod test_vm;

#[cfg(test)]
pub use parse::parse;
pub use print::print;
#[cfg(test)]
pub use test_vm::TestVm;
