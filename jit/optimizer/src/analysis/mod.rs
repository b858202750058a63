//! Facts about the shape of a graph. Each is a snapshot, which a change to the edges makes stale.

mod cfg;
mod escape;
mod loops;
mod uses;

pub use cfg::{Cfg, EdgeId};
pub use escape::{EscapeScan, OperandUse, classify_operand};
pub use loops::{Loop, LoopId, Loops};
pub use uses::{Site, Use, uses_of};
