//! Escape analysis. Objects that other code cannot see are replaced by their fields, and allocated only on deoptimization.
//!
//! Code that was never reached is a deoptimization, so escaping there costs nothing. For an object that escapes only on
//! cold paths, [`sinking`] first moves the allocation to those. Removing an object can free what it held, so the pipeline
//! repeats both passes.

pub mod boxes;
pub mod non_escaping_stores;
mod objects;
pub mod recent_stores;
mod result;
pub mod scalar_replacement;
pub mod sinking;

use crate::analysis::EscapeScan;
use crate::ir::{Access, Block, Graph, Op, Value};

/// Scans the blocks in `order`, and removes the `FOLDED` test from each field store for whose object and block
/// `is_redundant` holds. Returns whether it removed any.
fn remove_store_checks(
    graph: &mut Graph,
    order: &[Block],
    is_redundant: impl Fn(&EscapeScan, Value, Block) -> bool,
) -> bool {
    let (mut scan, mut changed) = (EscapeScan::default(), false);
    for &block in order {
        for position in 0..graph[block].insts.len() {
            let inst = graph[block].insts[position];
            let node = &mut graph[inst];
            if let Op::StoreField(_, access) = &mut node.op
                && access.contains(Access::CHECKED)
                && is_redundant(&scan, node.args[0], block)
            {
                access.remove(Access::CHECKED);
                (node.state, changed) = (None, true);
            }
            scan.visit_instruction(graph, block, inst);
        }
    }
    changed
}

/// Whether any checked store goes to an instance that the graph allocates.
fn has_checked_store_to_allocation(graph: &Graph) -> bool {
    let is_checked = |op| matches!(op, Op::StoreField(_, access) if access.contains(Access::CHECKED));
    graph.nodes.values().any(|node| is_checked(node.op) && matches!(graph[node.args[0]].op, Op::New { .. }))
}
