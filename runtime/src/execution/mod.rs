//! Running Java code: runtime entries, frames, compiled code and what it assumes, tiering, threads and monitors.

pub mod backtrace;
pub(crate) mod bindings;
pub mod code;
pub mod constant_fields;
pub mod continuations;
mod deopt;
pub mod dependencies;
pub mod entries;
pub mod faults;
pub mod frames;
pub(crate) mod linking;
pub mod mapped_files;
pub mod math;
pub mod monitors;
pub mod native_calls;
pub mod stepping;
mod stress;
pub mod threads;
pub mod tiering;
