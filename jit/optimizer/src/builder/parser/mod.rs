//! The abstract interpreter, which translates bytecode to IR along paths.
//!
//! It does not decide what is inlined or unrolled: it hands each call and each loop to
//! [`specialization`](super::specialization).

mod arrays;
mod blocks;
mod branches;
mod bytecodes;
mod calls;
mod emit;
mod exceptions;
mod facts;
mod fields;
mod frame;
mod handles;
mod loops;
mod methods;
mod non_escaping;
mod paths;
mod type_checks;

pub use branches::Arm;
pub use calls::Call;
pub use facts::DominatingFacts;
pub use frame::{Body, Scope, kind_of};
pub use loops::{DEFAULT_TRIPS, Header};
pub use non_escaping::{Content, Kill};
pub use paths::{Path, group_by};
