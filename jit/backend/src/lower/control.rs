//! Builds the machine blocks: one for each block of the graph, one after each safepoint, and one on each edge that
//! needs a place for moves.

use rjvm_optimizer::ir::{Block, Edge, Op, StateId, Value};

use super::Lowering;
use super::operands::content_of;
use crate::machine::function::BlockData;
use crate::machine::instruction::{Inst, Operands};
use crate::machine::operand::{Operand, VReg};
use crate::machine::registers::{RAX, general};

impl Lowering<'_> {
    /// Starts a machine block, and returns it.
    pub(super) fn open(&mut self, frequency: f32, cold: bool) -> usize {
        let start = self.function.code.len() as u32;
        self.function.blocks.push(BlockData { instructions: start..start, frequency, cold, ..BlockData::default() });
        self.function.blocks.len() - 1
    }

    /// Ends the open machine block, and returns its index.
    pub(super) fn close(&mut self, inst: Inst, operands: &[Operand]) -> usize {
        self.push(inst, operands);
        let index = self.function.blocks.len() - 1;
        self.function.blocks[index].instructions.end = self.function.code.len() as u32;
        index
    }

    /// The registers of a block's parameters.
    pub(super) fn parameters(&mut self, block: Block) -> impl Iterator<Item = VReg> {
        self.graph[block].params.iter().map(|&param| {
            *self.registers[param].get_or_insert_with(|| self.function.new_register(content_of(self.graph[param].ty)))
        })
    }

    pub(super) fn state_of(&self, value: Value) -> StateId {
        self.graph[value].state.expect("the operation has a frame state")
    }

    /// Adds to `operands` each register that the frame state of `value` names.
    pub(super) fn with_state(&mut self, mut operands: Operands, value: Value) -> Operands {
        let graph = self.graph;
        for named in graph.frames(self.state_of(value)).flat_map(|frame| frame.values()) {
            if !graph[named].op.is_floating() && self.listed_by[named].replace(value) != Some(value) {
                operands.push(Operand::kept(self.register(named)));
            }
        }
        operands
    }

    /// Ends the open machine block with the safepoint of `value`, and goes on in a new one. Returns the former's index.
    pub(super) fn safepoint(&mut self, inst: Inst, operands: Operands, value: Value) -> usize {
        let operands = self.with_state(operands, value);
        let from = self.close(inst, &operands);
        let next = self.open(self.graph[self.block].frequency, self.plan.cold[self.block]);
        self.function.blocks[from].successors.push(next);
        self.newest = None;
        from
    }

    pub(super) fn terminate(&mut self, terminator: Value) {
        let (node, edges) = (&self.graph[terminator], &self.graph[self.block].successors);
        let (inst, operands) = match node.op {
            Op::Jump => return self.jump(&edges[0]),
            Op::Catch => {
                self.jump(&edges[0]);
                return self.land(&edges[1]);
            }
            Op::Branch(cond) => {
                let condition = self.condition(cond, node.args[0], node.args[1]);
                (Inst::Branch(condition), condition.inputs())
            }
            Op::Switch(keys) => {
                let (key, temporary) = (self.register(node.args[0]), self.word());
                let operands = [Operand::reg_use(key), Operand::reg_def(temporary)];
                (Inst::Switch { key, temporary, keys }, operands.into_iter().collect())
            }
            Op::Return | Op::Unwind => {
                let result = node.args.iter().map(|&result| Operand::reg_fixed_use(self.bits(result), general(RAX)));
                (if node.op == Op::Return { Inst::Return } else { Inst::Unwind }, result.collect())
            }
            Op::Deopt(reason) => {
                let state = self.state_of(terminator);
                (Inst::Deoptimize { state, reason }, self.with_state(Operands::new(), terminator))
            }
            Op::Unreachable => (Inst::Trap, Operands::new()),
            op => unreachable!("{op:?} ends no block"),
        };
        let from = self.close(inst, &operands);
        for edge in edges {
            if edge.args.is_empty() && self.plan.cfg.predecessors(edge.target).len() == 1 {
                self.link(from, edge.target);
            } else {
                self.open_edge(from, edge);
                self.jump(edge);
            }
        }
    }

    fn open_edge(&mut self, from: usize, edge: &Edge) {
        let frequency = self.graph[self.block].frequency * edge.probability;
        let block = self.open(frequency, self.plan.is_cold_edge(self.block, edge.target, frequency));
        self.function.blocks[from].successors.push(block);
    }

    /// Makes the landing pad of the call before a `Catch`.
    fn land(&mut self, edge: &Edge) {
        let (call, arrived) = self.last_call.take().expect("a call precedes a catch");
        self.open_edge(call, edge);
        self.caught[edge.target] = Some(self.as_reference(arrived));
        self.jump(edge);
    }

    fn jump(&mut self, edge: &Edge) {
        let arguments = edge.args.iter().map(|&argument| self.zero_extended(argument)).collect();
        let from = self.close(Inst::Jump, &[]);
        self.function.blocks[from].arguments = arguments;
        self.link(from, edge.target);
    }

    fn link(&mut self, from: usize, target: Block) {
        let successors = &mut self.function.blocks[from].successors;
        self.links.push((from, successors.len(), target));
        successors.push(usize::MAX);
    }
}
