//! Changes to a graph that several passes make.

use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
use crate::ir::{Block, Graph, Node, Op, StateId, Type, Value};
use crate::simplify::Context;
use crate::vm::Vm;

/// Adds nodes before the terminator of a block.
pub struct Appender<'a> {
    pub graph: &'a mut Graph,
    pub vm: &'a dyn Vm,
    pub block: Block,
}

impl Context for Appender<'_> {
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
        insert_before_terminator(self.graph, self.block, value);
        value
    }
}

pub fn insert_before_terminator(graph: &mut Graph, block: Block, inst: Value) {
    let insts = &mut graph[block].insts;
    insts.insert(insts.len() - 1, inst);
}

/// Moves what follows an instruction, with the edges, to a new block. The caller ends the old one.
pub fn split_after(graph: &mut Graph, block: Block, position: usize) -> Block {
    let rest = graph.add_block(graph[block].frequency);
    graph[rest].insts = graph[block].insts.split_off(position + 1);
    graph[rest].successors = std::mem::take(&mut graph[block].successors);
    rest
}

/// Turns a block's terminator into a jump along one of its edges.
pub fn keep_only_edge(graph: &mut Graph, block: Block, index: usize) {
    let terminator = graph.terminator(block);
    graph[terminator] = Node::new(Op::Jump, &[], Type::Void);
    let successors = &mut graph[block].successors;
    successors.swap(0, index);
    successors.truncate(1);
    successors[0].probability = 1.0;
}

/// Takes the parameters that fail a test out of a block and out of the edges to it.
pub fn retain_params(graph: &mut Graph, cfg: &Cfg, block: Block, keep: impl Fn(&Graph, Value) -> bool) {
    if graph[block].params.iter().all(|&param| keep(graph, param)) {
        return;
    }
    let kept: Vec<bool> = graph[block].params.iter().map(|&param| keep(graph, param)).collect();
    for &edge in cfg.predecessors(block) {
        let mut kept = kept.iter();
        graph[edge].args.retain(|_| kept.next() == Some(&true));
    }
    let mut kept = kept.iter();
    graph[block].params.retain(|_| kept.next() == Some(&true));
}

/// A substitution of values, for part of a graph. Frame states are shared, so it copies those that it changes.
#[derive(Default)]
pub struct Renaming {
    values: FxHashMap<Value, Value>,
    states: FxHashMap<StateId, StateId>,
}

impl Renaming {
    pub fn of(old: &[Value], new: &[Value]) -> Renaming {
        Renaming { values: old.iter().copied().zip(new.iter().copied()).collect(), states: FxHashMap::default() }
    }

    /// Adds a value that no state renamed so far names.
    pub fn insert(&mut self, old: Value, new: Value) {
        self.values.insert(old, new);
    }

    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn values(&self, values: &mut [Value]) {
        values.iter_mut().for_each(|value| *value = self.value(*value));
    }

    pub fn state(&mut self, graph: &mut Graph, state: StateId) -> StateId {
        if let Some(&renamed) = self.states.get(&state) {
            return renamed;
        }
        let caller = graph[state].caller.map(|caller| self.state(graph, caller));
        let mut renamed = state;
        if caller != graph[state].caller || graph[state].values().any(|value| self.values.contains_key(&value)) {
            let mut frame = graph[state].clone();
            frame.caller = caller;
            frame.values_mut().for_each(|value| *value = self.value(*value));
            renamed = graph.states.push(frame);
        }
        self.states.insert(state, renamed);
        renamed
    }

    /// A copy of an instruction with its operands and its state renamed.
    pub fn node(&mut self, graph: &mut Graph, inst: Value) -> Node {
        let mut node = graph[inst].clone();
        self.values(&mut node.args);
        node.state = node.state.map(|state| self.state(graph, state));
        node
    }
}
