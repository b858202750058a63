//! The definition of escape, which the graph builder, escape analysis and the removal of store checks share.
//!
//! Invariant: an allocation becomes reachable under another name only through an edge, or through an operand that
//! [`classify_operand`] reports as [`OperandUse::Stored`] or [`OperandUse::Escapes`].

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Graph, Op, Value};

/// What an operation does with a reference operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum OperandUse {
    /// It compares the reference, reads the object's header or keeps the object alive.
    Inspected,
    /// It loads or stores a field or an element of the object.
    Accessed,
    Locked,
    /// It stores the reference in the object that is its first operand. Whether that is an escape depends on that object.
    Stored,
    Escapes,
}

/// Returns what `op` does with its operand at `position`.
pub fn classify_operand(op: Op, position: usize) -> OperandUse {
    match (op, position) {
        (Op::LoadField(..) | Op::StoreField(..), 0) | (Op::LoadElement(_) | Op::StoreElement(_), 0 | 1) => {
            OperandUse::Accessed
        }
        (Op::StoreField(..) | Op::StoreElement(_), _) => OperandUse::Stored,
        (Op::MonitorEnter | Op::MonitorExit, _) => OperandUse::Locked,
        (Op::LoadClass | Op::LoadMark | Op::ArrayLength | Op::KeepAlive, _) => OperandUse::Inspected,
        (Op::Guard(..) | Op::Branch(_) | Op::Select(_), 0 | 1) => OperandUse::Inspected,
        _ => OperandUse::Escapes,
    }
}

/// The escape state of a graph's new instances during one forward scan. A store of a reference counts as its escape.
#[derive(Default)]
pub struct EscapeScan {
    allocations: SecondaryMap<Value, Option<Allocation>>,
    /// The number of safepoints and block ends so far.
    epoch: u32,
}

#[derive(Clone, Copy)]
struct Allocation {
    block: Block,
    /// The epoch of its first escape.
    escape_epoch: Option<u32>,
}

impl EscapeScan {
    /// Advances the scan past `inst`, which lies in `block`.
    pub fn visit_instruction(&mut self, graph: &Graph, block: Block, inst: Value) {
        let node = &graph[inst];
        for (position, &operand) in node.args.iter().enumerate() {
            if matches!(classify_operand(node.op, position), OperandUse::Stored | OperandUse::Escapes) {
                self.mark_escaped(operand);
            }
        }
        if node.op.is_terminator() {
            graph[block].successors.iter().flat_map(|edge| &edge.args).for_each(|&arg| self.mark_escaped(arg));
        }
        // A guard that fails leaves the compiled code, so it is no safepoint for the instructions after it.
        let is_safepoint = node.op.needs_state() && !matches!(node.op, Op::Guard(..));
        self.epoch += u32::from(is_safepoint || node.op.is_terminator());
        if matches!(node.op, Op::New { .. }) {
            self.allocations[inst] = Some(Allocation { block, escape_epoch: None });
        }
    }

    fn mark_escaped(&mut self, value: Value) {
        if let Some(Some(allocation)) = self.allocations.get_mut(value) {
            allocation.escape_epoch.get_or_insert(self.epoch);
        }
    }

    /// Returns the block that allocates `object`, if no instruction or edge so far lets it escape.
    pub fn find_non_escaping(&self, object: Value) -> Option<Block> {
        self.allocations[object].filter(|it| it.escape_epoch.is_none()).map(|it| it.block)
    }

    /// Whether the current `block` allocates `object`, which had not escaped at the last safepoint.
    pub fn was_private_at_last_safepoint(&self, object: Value, block: Block) -> bool {
        self.allocations[object]
            .is_some_and(|it| it.block == block && it.escape_epoch.is_none_or(|at| at == self.epoch))
    }
}
