//! The optimizer's IR: SSA over a reducible control-flow graph, with block parameters.
//!
//! Invariants:
//! - Every [`Value`] is one [`Node`]. Constants and virtual objects lie in no block and are usable everywhere.
//! - A block's last instruction, and no other, is a terminator.
//! - No operation checks its operands. Null, bounds, cast and zero checks are the guards and branches before it.
//! - A [`Stamp`] holds wherever its value is defined. What a test proves further down is not recorded.

mod cond;
mod effects;
mod graph;
mod kernel;
mod leaves;
mod op;
mod origin;
mod routine;
mod state;
mod types;

pub use cond::{Cond, Test};
pub use effects::{Effects, Location};
pub use graph::{Args, Block, BlockData, Edge, Graph, KeysId, MAX_TRIPS, Node, Value};
pub use kernel::{Kernel, KernelId, Lanes, Outcome};
pub use leaves::{Leaf, LeafMethod, MethodKind};
pub use op::{Access, Atomic, BOX_BIAS, Binary, CallTarget, Constant, Conversion, Fence, Field, Op, Unary};
pub use origin::{FoldedLoad, Origin, OriginId};
pub use routine::Entry;
pub use state::{FrameState, Reason, Resume, StateId, VirtualField, VirtualObject};
pub use types::{ClassId, ConstId, Kind, MethodId, RefStamp, Stamp, Type};
