//! A method as blocks of machine instructions over virtual registers.
//!
//! Invariants: each virtual register is defined once; blocks are in reverse postorder with the blocks of a loop
//! together; a block with parameters or several predecessors is reached only by plain jumps; and a safepoint is the
//! last instruction of its block.

use std::collections::BTreeMap;
use std::ops::Range;

use rjvm_optimizer::ir::OriginId;
use smallvec::SmallVec;

use super::operand::{Operand, VReg};
use super::registers::{Class, PRegSet};

/// What the allocator and the stack maps need to know about an instruction, beside its operands.
pub trait Instruction {
    /// Whether the collector may run during it.
    fn is_safepoint(&self) -> bool;
    /// Whether it does nothing but define its results.
    fn is_removable(&self) -> bool;
    /// The registers that it overwrites. An instruction that has any takes only fixed and kept operands.
    fn clobbers(&self) -> PRegSet;
}

/// What a virtual register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// An integer. A 32-bit one is zero-extended.
    Word,
    /// A 32-bit reference, zero-extended.
    Reference,
    /// The address of an object: its reference times eight.
    Address,
    /// A `float` or `double`.
    Float,
}

impl Content {
    /// Whether the collector has to find and update it.
    pub fn is_root(self) -> bool {
        matches!(self, Content::Reference | Content::Address)
    }
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub instructions: Range<u32>,
    pub parameters: SmallVec<VReg, 2>,
    /// The values for the parameters of the only successor.
    pub arguments: SmallVec<VReg, 2>,
    pub successors: SmallVec<usize, 2>,
    pub predecessors: SmallVec<usize, 2>,
    /// How often it runs for each entry of the method.
    pub frequency: f32,
    pub cold: bool,
}

impl BlockData {
    /// The indices of its instructions.
    pub fn indices(&self) -> Range<usize> {
        self.instructions.start as usize..self.instructions.end as usize
    }
}

/// Instructions with their operands, which lie end to end in one vector.
pub struct InstructionList<I> {
    instructions: Vec<I>,
    operand_starts: Vec<u32>,
    operands: Vec<Operand>,
    /// The instructions that come from a known bytecode, by index.
    pub origins: BTreeMap<usize, OriginId>,
}

impl<I> InstructionList<I> {
    /// An empty list with room for `capacity` instructions.
    pub fn with_capacity(capacity: usize) -> Self {
        let mut operand_starts = Vec::with_capacity(capacity + 1);
        operand_starts.push(0);
        Self {
            instructions: Vec::with_capacity(capacity),
            operand_starts,
            operands: Vec::with_capacity(3 * capacity),
            origins: BTreeMap::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.instructions.len()
    }

    pub fn push(&mut self, instruction: I, operands: &[Operand]) {
        self.instructions.push(instruction);
        self.operands.extend_from_slice(operands);
        self.operand_starts.push(self.operands.len() as u32);
    }

    /// Says where the instructions from `start` on come from.
    pub fn attribute(&mut self, start: usize, origin: Option<OriginId>) {
        if let Some(origin) = origin {
            self.origins.extend((start..self.len()).map(|index| (index, origin)));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &I> {
        self.instructions.iter()
    }

    pub fn instruction(&self, index: usize) -> &I {
        &self.instructions[index]
    }

    /// The operands of all instructions.
    pub fn all_operands(&self) -> &[Operand] {
        &self.operands
    }

    /// Where among them those of an instruction start.
    pub fn first_operand(&self, index: usize) -> usize {
        self.operand_starts[index] as usize
    }

    pub fn operands(&self, index: usize) -> &[Operand] {
        &self.operands[self.operand_starts[index] as usize..self.operand_starts[index + 1] as usize]
    }
}

/// A whole method. Its entry is the first block.
pub struct Function<I> {
    pub blocks: Vec<BlockData>,
    pub code: InstructionList<I>,
    contents: Vec<Content>,
}

impl<I> Function<I> {
    /// An empty function with room for `capacity` instructions.
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            blocks: Vec::new(),
            code: InstructionList::with_capacity(capacity),
            contents: Vec::with_capacity(capacity),
        }
    }

    pub fn new_register(&mut self, content: Content) -> VReg {
        self.contents.push(content);
        VReg::new(self.contents.len() - 1, if content == Content::Float { Class::Float } else { Class::General })
    }

    pub fn content(&self, register: VReg) -> Content {
        self.contents[register.index()]
    }

    pub fn register_count(&self) -> usize {
        self.contents.len()
    }

    /// Derives every block's predecessors from the successors.
    fn link_predecessors(&mut self) {
        for index in 0..self.blocks.len() {
            for successor in self.blocks[index].successors.clone() {
                self.blocks[successor].predecessors.push(index);
            }
        }
    }
}

impl<I: Instruction> Function<I> {
    /// Links the blocks both ways, and drops the instructions that have neither an effect nor a reader.
    pub fn finish(&mut self) {
        self.link_predecessors();
        let mut needed = self.needed_instructions().into_iter();
        let old = std::mem::replace(&mut self.code, InstructionList::with_capacity(needed.len()));
        let mut instructions = old.instructions.into_iter().zip(old.operand_starts.windows(2)).enumerate();
        for block in &mut self.blocks {
            let start = self.code.len() as u32;
            for (index, (instruction, operands)) in instructions.by_ref().take(block.instructions.len()) {
                if needed.next() == Some(true) {
                    self.code.push(instruction, &old.operands[operands[0] as usize..operands[1] as usize]);
                    self.code.attribute(self.code.len() - 1, old.origins.get(&index).copied());
                }
            }
            block.instructions = start..self.code.len() as u32;
        }
    }

    /// One backward pass finds them all, because a definition precedes its uses.
    fn needed_instructions(&self) -> Vec<bool> {
        let mut read = vec![false; self.register_count()];
        self.blocks.iter().flat_map(|block| &block.arguments).for_each(|argument| read[argument.index()] = true);
        let mut needed = vec![false; self.code.len()];
        for at in (0..self.code.len()).rev() {
            let operands = self.code.operands(at);
            needed[at] = !self.code.instruction(at).is_removable()
                || operands.iter().any(|operand| operand.is_def() && read[operand.vreg.index()]);
            if needed[at] {
                operands.iter().for_each(|operand| read[operand.vreg.index()] = true);
            }
        }
        needed
    }
}
