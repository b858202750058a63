//! Where nodes come from in the bytecode. Only listings read this, and a graph has it only if one is to be printed.

use cranelift_entity::entity_impl;

use super::{Block, ConstId, Constant, Field, MethodId};

/// Origins are numbered in the order in which the builder met them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OriginId(u32);
entity_impl!(OriginId, "origin");

/// A bytecode that became a node, or a load that became a constant.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The method and the bytecode, and then those of the calls that it is inlined into.
    pub frames: Vec<(MethodId, u32)>,
    /// The block that was being built.
    pub block: Block,
    pub folded: Option<FoldedLoad>,
}

/// A field whose value the code holds.
#[derive(Clone, Copy, Debug)]
pub struct FoldedLoad {
    pub object: ConstId,
    pub field: Field,
    pub value: Constant,
}
