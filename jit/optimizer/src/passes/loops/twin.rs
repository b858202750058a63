//! Twins: copies of a loop that run before it, and hand over to it.
//!
//! Invariant: a twin is left only for the top of the loop, with the values at the top of an iteration that has had no effect
//! yet. The loop does that iteration again and takes the exit itself, so it still defines all that is used after it.

use rustc_hash::FxHashMap;

use super::{Site, copy_params};
use crate::ir::{Block, Edge, Location, Op, Value};
use crate::passes::edit::{Renaming, keep_only_edge};

impl Site<'_> {
    /// Whether the loop is plain code whose exits, but for a test that the twin will not make, come before its effects.
    pub(super) fn can_have_twin(&self, decided: Value) -> bool {
        let graph = &*self.graph;
        let is_plain = |inst: Value| {
            !graph[inst].op.needs_state() || matches!(graph[inst].op, Op::Guard(..) | Op::Poll | Op::MonitorEnter)
        };
        let writes = |&inst: &Value| graph[inst].op.effects().writes != Location::None;
        let mut after_effects = Vec::new();
        let mut leaves_in_time = |&block: &Block| {
            let follows_effect = self.cfg.predecessors(block).iter().any(|edge| after_effects.contains(&edge.from));
            let has_effect = follows_effect || graph[block].insts.iter().any(writes);
            after_effects.extend(has_effect.then_some(block));
            let has_exit = graph[block].successors.iter().any(|edge| self.leaves(edge));
            !has_effect || !has_exit || graph.terminator(block) == decided
        };
        self.loops[self.id].is_innermost
            && self.instructions().all(is_plain)
            && self.blocks().iter().all(&mut leaves_in_time)
    }

    /// Copies one iteration with a share of its frequency, and gives the copies of the header and the values. The copy
    /// goes on at `next`, or else is a loop. At the test `decided` it takes the edge `taken`, or else stays in the loop.
    pub(super) fn copy_iteration(
        &mut self,
        next: Option<Block>,
        share: f32,
        decided: Value,
        taken: Option<usize>,
        keeps_polls: bool,
    ) -> (Block, Renaming) {
        let (blocks, mut renaming) = (self.blocks(), Renaming::default());
        let copies: FxHashMap<Block, Block> =
            blocks.iter().map(|&block| (block, self.graph.add_block(self.graph[block].frequency * share))).collect();
        let top = copies[&self.header];
        for &block in blocks {
            let (graph, copy) = (&mut *self.graph, copies[&block]);
            graph[copy].params = copy_params(graph, block);
            graph[block].params.iter().zip(&graph[copy].params).for_each(|(&old, &new)| renaming.insert(old, new));
            let loop_state = graph[block].loop_state.filter(|_| next.is_none());
            graph[copy].loop_state = loop_state.map(|state| renaming.state(graph, state));
            for inst in graph[block].insts.clone() {
                let op = graph[inst].op;
                if op.is_terminator() || inst != decided && (keeps_polls || op != Op::Poll) {
                    let node = renaming.node(graph, inst);
                    renaming.insert(inst, graph.append(copy, node));
                }
            }
            for mut edge in self.graph[block].successors.clone() {
                if self.leaves(&edge) {
                    edge = Edge::new(self.header, &self.graph[top].params, edge.probability);
                } else {
                    edge.target = next.filter(|_| edge.target == self.header).unwrap_or(copies[&edge.target]);
                    renaming.values(&mut edge.args);
                }
                self.graph[copy].successors.push(edge);
            }
            if self.graph.terminator(block) == decided {
                let staying = usize::from(self.leaves(&self.graph[block].successors[0]));
                keep_only_edge(self.graph, copy, taken.unwrap_or(staying));
            }
        }
        (top, renaming)
    }
}
