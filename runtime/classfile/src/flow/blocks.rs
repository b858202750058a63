//! Basic blocks.
//!
//! Invariant: the same exception handlers cover all instructions of a block.

use std::ops::Deref;

use smallvec::SmallVec;

use super::BitSet;
use crate::attribute;
use crate::bytecode::{self, Instruction, Op, Traits};

/// A run of instructions that is entered only at its start and, exceptions aside, left only at its end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// The position of the first instruction.
    pub start: u32,
    /// The position after the last instruction.
    pub end: u32,
    /// The indices of the blocks that may run next, each once and in ascending order.
    /// A `ret` may go to the instruction after any `jsr`.
    pub successors: SmallVec<usize, 2>,
    /// The indices of the blocks that handle its exceptions, in the order of the exception table.
    pub handlers: SmallVec<usize, 2>,
}

impl Block {
    /// The instructions of the block, given the code of its method.
    pub fn instructions<'a>(&self, code: &'a [u8]) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        bytecode::instructions(&code[..self.end as usize]).starting_at(self.start)
    }
}

/// The blocks of a method, reachable or not, in the order of the code.
#[derive(Clone, Debug)]
pub struct Blocks(Vec<Block>);

impl Deref for Blocks {
    type Target = [Block];

    fn deref(&self) -> &[Block] {
        &self.0
    }
}

impl Blocks {
    /// Finds the blocks of `code`.
    pub fn new(code: &[u8], exception_table: &[u8]) -> Blocks {
        let mut starts = BitSet::new(code.len());
        let mut start_at = |bci: u32| starts.set(bci as usize, true);
        let mut return_points = Vec::new();
        start_at(0);
        for handler in attribute::handlers(exception_table) {
            [handler.start, handler.end, handler.target].into_iter().for_each(&mut start_at);
        }
        for instruction in bytecode::instructions(code) {
            if instruction.opcode.traits().intersects(Traits::BRANCHES | Traits::ENDS) {
                instruction.targets().chain([instruction.next_bci()]).for_each(&mut start_at);
            }
            if let Op::Jsr(_) = instruction.op {
                return_points.push(instruction.next_bci());
            }
        }

        let mut blocks = Blocks(Vec::new());
        let mut exits = Vec::new();
        let mut start = 0;
        for instruction in bytecode::instructions(code) {
            let end = instruction.next_bci();
            if starts.contains(end as usize) || end as usize == code.len() {
                blocks.0.push(Block { start, end, ..Block::default() });
                exits.push(instruction);
                start = end;
            }
        }

        for (index, exit) in exits.iter().enumerate() {
            let implicit = match exit.op {
                Op::Ret(_) => &return_points[..],
                _ if exit.opcode.falls_through() => &[exit.next_bci()],
                _ => &[],
            };
            let targets = exit.targets().chain(implicit.iter().copied());
            let mut successors: SmallVec<_, _> = targets.filter_map(|bci| blocks.containing(bci)).collect();
            successors.sort_unstable();
            successors.dedup();
            blocks.0[index].successors = successors;
        }
        for handler in attribute::handlers(exception_table) {
            let (Some(first), Some(target)) = (blocks.containing(handler.start), blocks.containing(handler.target))
            else {
                continue;
            };
            for block in blocks.0[first..].iter_mut().take_while(|block| block.start < handler.end) {
                if !block.handlers.contains(&target) {
                    block.handlers.push(target);
                }
            }
        }
        blocks
    }

    /// The index of the block that holds the instruction at `bci`.
    pub fn containing(&self, bci: u32) -> Option<usize> {
        Some(self.partition_point(|block| block.end <= bci)).filter(|&index| index < self.len())
    }
}

/// The states at the starts of blocks in a forward analysis, and the blocks that must be visited again.
pub(crate) struct Worklist<S> {
    states: Vec<Option<S>>,
    pending: std::collections::BTreeSet<usize>,
}

impl<S: Clone> Worklist<S> {
    /// Starts with `entry` as the state of the first block.
    pub fn new(blocks: &Blocks, entry: S) -> Self {
        let mut worklist = Worklist { states: vec![None; blocks.len()], pending: Default::default() };
        if !blocks.is_empty() {
            worklist.flow(0, &entry, |_, _| false);
        }
        worklist
    }

    /// Lets `state` reach `block`. If it has a state already, `merge` updates that and says whether it changed.
    pub fn flow(&mut self, block: usize, state: &S, merge: impl FnOnce(&mut S, &S) -> bool) {
        let changed = match &mut self.states[block] {
            Some(old) => merge(old, state),
            unreached => {
                *unreached = Some(state.clone());
                true
            }
        };
        if changed {
            self.pending.insert(block);
        }
    }

    /// The earliest block whose state has changed since it was last visited, with a copy of that state.
    pub fn pop(&mut self) -> Option<(usize, S)> {
        let block = self.pending.pop_first()?;
        Some((block, self.states[block].clone()?))
    }

    /// The state at the start of `block`, if it is reachable.
    pub fn state(&self, block: usize) -> Option<&S> {
        self.states[block].as_ref()
    }
}
