//! Where chosen values are used. The graph keeps no use lists, so a pass asks for the few that it needs.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{Block, Graph, StateId, Value};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Site {
    /// An operand of an instruction, by its position.
    Operand(Value, usize),
    /// The frame state of an instruction.
    State(Value),
    LoopState,
    /// An argument of an edge: the index of the edge, and its position there.
    Edge(usize, usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub value: Value,
    pub block: Block,
    pub site: Site,
}

/// The uses of the wanted values in some blocks, in the order of those.
pub fn uses_of(graph: &Graph, blocks: &[Block], wanted: &EntitySet<Value>) -> Vec<Use> {
    let mut uses = Vec::new();
    let mut states =
        StateValues { graph, wanted, ranges: SecondaryMap::with_capacity(graph.states.len()), values: Vec::new() };
    for &block in blocks {
        let mut note = |value, site| uses.extend(wanted.contains(value).then_some(Use { value, block, site }));
        states.of(graph[block].loop_state).iter().for_each(|&value| note(value, Site::LoopState));
        for &inst in &graph[block].insts {
            graph[inst].args.iter().enumerate().for_each(|(position, &arg)| note(arg, Site::Operand(inst, position)));
            states.of(graph[inst].state).iter().for_each(|&value| note(value, Site::State(inst)));
        }
        for (index, edge) in graph[block].successors.iter().enumerate() {
            edge.args.iter().enumerate().for_each(|(position, &arg)| note(arg, Site::Edge(index, position)));
        }
    }
    uses
}

/// The wanted values of each state and its callers. A frame is searched once, however many states share it.
struct StateValues<'a> {
    graph: &'a Graph,
    wanted: &'a EntitySet<Value>,
    ranges: SecondaryMap<StateId, Option<Range<usize>>>,
    values: Vec<Value>,
}

impl StateValues<'_> {
    fn of(&mut self, state: Option<StateId>) -> &[Value] {
        let range = self.range(state);
        &self.values[range]
    }

    fn range(&mut self, state: Option<StateId>) -> Range<usize> {
        let Some(state) = state else { return 0..0 };
        if let Some(range) = &self.ranges[state] {
            return range.clone();
        }
        let inherited = self.range(self.graph[state].caller);
        let start = self.values.len();
        self.values.extend_from_within(inherited);
        for value in self.graph[state].values().filter(|&value| self.wanted.contains(value)) {
            if !self.values[start..].contains(&value) {
                self.values.push(value);
            }
        }
        self.ranges[state].insert(start..self.values.len()).clone()
    }
}
