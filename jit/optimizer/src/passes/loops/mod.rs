//! What the loop passes share: a preheader for each loop, in which they place code and guards.
//!
//! A guard there fails before the loop has done anything, so the interpreter runs the loop from its top and meets any
//! exception at the right iteration. The failure is recorded at the loop's bytecode, and that guess is not made again.

mod carried_fields;
mod induction;
pub mod invariants;
mod linear;
pub mod long_counters;
pub mod polls;
pub mod predication;
mod twin;
pub mod unrolling;
pub mod unswitching;
pub mod vectorization;

use cranelift_entity::SecondaryMap;

use super::Shared;
use super::edit::{Renaming, insert_before_terminator};
use crate::analysis::{Cfg, EdgeId, LoopId, Loops};
use crate::ir::{Block, Cond, Edge, Graph, MAX_TRIPS, Node, Op, Reason, StateId, Type, Value};
use crate::simplify::{self, Condition, Context, Decision};
use crate::vm::Vm;

/// In a loop that is usually shorter, a guard before it saves little, and often fails for a loop that does not run at all.
const FEWEST_TRIPS: f32 = 3.0;

/// One loop. As a context, it is the end of the loop's preheader.
struct Site<'a> {
    graph: &'a mut Graph,
    vm: &'a dyn Vm,
    cfg: &'a Cfg,
    loops: &'a Loops,
    /// The block of every value but the constants.
    homes: &'a mut SecondaryMap<Value, Option<Block>>,
    id: LoopId,
    header: Block,
    /// The only edge into the loop, and the only one out of the preheader.
    entry: EdgeId,
    entry_state: Option<StateId>,
}

/// Visits the loops, inner ones first. Says whether any visit changed the graph.
fn for_each_loop(graph: &mut Graph, shared: &Shared, mut visit: impl FnMut(&mut Site) -> bool) -> bool {
    add_preheaders(graph, &shared.cfg(graph));
    let (vm, (cfg, loops)) = (shared.vm, &shared.cfg_and_loops(graph));
    let mut homes = SecondaryMap::new();
    for &block in cfg.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
        graph[block].params.iter().chain(&graph[block].insts).for_each(|&value| homes[value] = Some(block));
    }
    let mut changed = false;
    for id in loops.ids() {
        let header = loops[id].header;
        let entry = cfg.predecessors(header)[0];
        changed |= visit(&mut Site { graph, vm, cfg, loops, homes: &mut homes, id, header, entry, entry_state: None });
    }
    changed
}

fn add_preheaders(graph: &mut Graph, cfg: &Cfg) {
    for &header in cfg.order().iter().filter(|&&block| cfg.is_loop_header(block)) {
        let entries = cfg.predecessors(header);
        let entries = &entries[..entries.partition_point(|edge| cfg.precedes(edge.from, header))];
        if matches!(entries, [edge] if graph[edge.from].successors.len() == 1) {
            continue;
        }
        let flow = entries.iter().map(|&edge| graph[edge.from].frequency * graph[edge].probability).sum::<f32>();
        // The exit of a long loop has a probability that is too low for that loop's capped frequency.
        let preheader = graph.add_block(flow.max(graph[header].frequency / MAX_TRIPS));
        let args = if let [edge] = *entries {
            std::mem::take(&mut graph[edge].args)
        } else {
            graph[preheader].params = copy_params(graph, header);
            graph[preheader].params[..].into()
        };
        graph.jump(preheader, header, &args);
        entries.iter().for_each(|&edge| graph[edge].target = preheader);
    }
}

fn copy_params(graph: &mut Graph, block: Block) -> Vec<Value> {
    graph.blocks[block].params.iter().map(|&param| graph.nodes.push(graph.nodes[param].clone())).collect()
}

impl Context for Site<'_> {
    fn graph(&self) -> &Graph {
        self.graph
    }

    fn graph_mut(&mut self) -> &mut Graph {
        self.graph
    }

    fn vm(&self) -> &dyn Vm {
        self.vm
    }

    fn place(&mut self, node: Node) -> Value {
        let value = self.graph.nodes.push(node);
        self.adopt(value);
        value
    }
}

impl<'a> Site<'a> {
    /// Puts an instruction at the end of the preheader.
    fn adopt(&mut self, inst: Value) {
        insert_before_terminator(self.graph, self.entry.from, inst);
        self.homes[inst] = Some(self.entry.from);
    }

    fn blocks(&self) -> &'a [Block] {
        self.loops.blocks(self.id)
    }

    fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks().iter().flat_map(|&block| &self.graph[block].insts).copied()
    }

    fn back_edges(&self) -> &'a [EdgeId] {
        &self.cfg.predecessors(self.header)[1..]
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.loops.contains(self.id, home))
    }

    fn leaves(&self, edge: &Edge) -> bool {
        !self.loops.contains(self.id, edge.target)
    }

    /// The blocks that every complete iteration runs, in order.
    fn spine(&self) -> Vec<Block> {
        let last = self.back_edges().iter().map(|edge| edge.from).reduce(|a, b| self.cfg.common_dominator(a, b));
        let mut spine: Vec<Block> =
            std::iter::successors(last, |&block| self.cfg.dominator(block).filter(|_| block != self.header)).collect();
        spine.reverse();
        spine
    }

    /// How many iterations the loop makes each time, by the profile.
    fn average_trips(&self) -> f32 {
        self.graph[self.header].frequency / self.graph[self.entry.from].frequency.max(f32::MIN_POSITIVE)
    }

    /// Sets the frequencies of the loop for a new number of trips.
    fn expect_trips(&mut self, trips: f32) {
        let (entries, blocks) = (self.graph[self.entry.from].frequency, self.blocks());
        let scale = entries * trips / (self.graph[self.header].frequency - entries).max(entries).max(f32::MIN_POSITIVE);
        blocks.iter().for_each(|&block| self.graph[block].frequency *= scale);
        self.graph[self.header].frequency = entries * (trips + 1.0);
        if let Some(exit) = self.graph[self.header].successors.iter().position(|edge| self.leaves(edge)) {
            for (index, edge) in self.graph[self.header].successors.iter_mut().enumerate() {
                edge.probability = if index == exit { 1.0 } else { trips } / (trips + 1.0);
            }
        }
    }

    fn may_speculate(&self, reason: Reason) -> bool {
        let state = self.graph[self.header].loop_state.map(|state| &self.graph[state]);
        self.average_trips() >= FEWEST_TRIPS
            && state.is_some_and(|state| !self.vm.has_deoptimized(state.method, state.bci, reason))
    }

    /// Guards the loop with `-limit <= value < limit`, for a `long`.
    fn require_near_zero(&mut self, value: Value, limit: i64, reason: Reason) {
        for (cond, end) in [(Cond::GE, -limit), (Cond::LT, limit)] {
            let end = self.graph.long(end);
            self.require(Condition::new(cond, value, end), reason);
        }
    }

    /// Guards the loop with a condition. The caller has asked [`Site::may_speculate`].
    fn require(&mut self, condition: Condition, reason: Reason) {
        let Condition { cond, a, b } = match simplify::condition(self, condition) {
            Decision::Known(true) => return,
            Decision::Known(false) => condition,
            Decision::Open(simpler) => simpler,
        };
        let state = *self.entry_state.get_or_insert_with(|| {
            let state = self.graph[self.header].loop_state.expect("the loop allows speculation");
            Renaming::of(&self.graph[self.header].params, &self.graph[self.entry].args).state(self.graph, state)
        });
        self.place(Node::new(Op::Guard(cond, reason), &[a, b], Type::Void).with_state(state));
    }
}
