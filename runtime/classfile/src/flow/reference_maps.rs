//! Which slots of an interpreted frame hold references.
//!
//! Invariant: a slot is listed at an instruction if it holds a reference on every path that leads there. So a slot
//! that is listed has been listed ever since it was written, and no collection has missed it.
//!
//! As in HotSpot's interpreter, a local keeps its object alive until it is overwritten, even if nothing reads it again.
//! Whoever builds a frame in the middle of a method must therefore write null to the locals that are not live.

use super::{BitSet, Blocks, Body, Constants, Worklist, apply_to_stack, bit_set};
use crate::bytecode::{Instruction, Op};
use crate::{BasicType, descriptor};

/// The maps for all instructions of a method, as one run of bytes that can be stored anywhere.
///
/// It holds a four-byte offset for each position in the code, and then the maps. A map is the number of locals, the
/// depth of the stack, and a bit for each of those slots.
#[derive(Clone, Copy, Debug)]
pub struct ReferenceMaps<B = Vec<u8>>(B);

/// The references in a frame just before an instruction executes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameMap<'a> {
    stack_depth: u16,
    bits: &'a [u8],
}

impl<'a> FrameMap<'a> {
    /// The number of slots on the operand stack.
    #[inline]
    pub fn stack_depth(&self) -> usize {
        self.stack_depth.into()
    }

    /// Whether `slot` holds a reference. Locals come first, and slot `max_locals` is the bottom of the stack.
    #[inline]
    pub fn is_reference(&self, slot: usize) -> bool {
        self.bits.get(slot / 8).is_some_and(|byte| byte >> (slot % 8) & 1 != 0)
    }

    /// The slots that hold references, in ascending order.
    #[inline]
    pub fn references(&self) -> impl Iterator<Item = usize> + use<'a> {
        bit_set::members(self.bits.iter().map(|&byte| byte.into()), 8)
    }
}

#[derive(Clone)]
struct State {
    locals: BitSet,
    stack: Vec<bool>,
}

impl State {
    fn entry(body: &Body) -> State {
        let mut state = State { locals: BitSet::new(body.max_locals.into()), stack: Vec::new() };
        let receiver = (!body.is_static).then_some(BasicType::Reference);
        let mut local = 0;
        for ty in receiver.into_iter().chain(descriptor::parameter_types(body.descriptor)) {
            state.store(local, ty);
            local += ty.slots();
        }
        state
    }

    fn store(&mut self, local: usize, ty: BasicType) {
        (local..local + ty.slots()).for_each(|slot| self.locals.set(slot, ty.is_reference()));
    }

    fn execute(&mut self, instruction: &Instruction, constants: &impl Constants) {
        apply_to_stack(instruction, constants, &mut self.stack, BasicType::is_reference);
        if let Op::Store(ty, local) = instruction.op {
            self.store(local.into(), ty);
        }
    }

    fn merge(&mut self, other: &State) -> bool {
        let mut changed = self.locals.intersect_with(&other.locals);
        for (slot, &other) in self.stack.iter_mut().zip(&other.stack) {
            changed |= *slot && !other;
            *slot &= other;
        }
        changed
    }

    fn write(&self, max_locals: u16, bytes: &mut Vec<u8>) {
        let locals = usize::from(max_locals);
        let depth = self.stack.len() as u16;
        bytes.extend([max_locals, depth].map(u16::to_le_bytes).as_flattened());
        let start = bytes.len();
        bytes.resize(start + (locals + usize::from(depth)).div_ceil(8), 0);
        let on_stack = (0..depth.into()).filter(|&index| self.stack[index]).map(|index| locals + index);
        for slot in self.locals.iter().filter(|&local| local < locals).chain(on_stack) {
            bytes[start + slot / 8] |= 1 << (slot % 8);
        }
    }
}

impl ReferenceMaps {
    /// Analyzes a method that has no subroutines.
    pub fn new(body: Body, constants: &impl Constants) -> ReferenceMaps {
        let blocks = Blocks::new(body.code, body.exception_table);
        let mut worklist = Worklist::new(&blocks, State::entry(&body));
        while let Some((index, mut state)) = worklist.pop() {
            let block = &blocks[index];
            let mut caught = State { locals: state.locals.clone(), stack: vec![true] };
            for instruction in block.instructions(body.code) {
                caught.locals.intersect_with(&state.locals);
                state.execute(&instruction, constants);
            }
            block.handlers.iter().for_each(|&handler| worklist.flow(handler, &caught, State::merge));
            block.successors.iter().for_each(|&successor| worklist.flow(successor, &state, State::merge));
        }

        let mut bytes = vec![0; 4 * body.code.len()];
        for (index, block) in blocks.iter().enumerate() {
            let Some(mut state) = worklist.state(index).cloned() else { continue };
            for instruction in block.instructions(body.code) {
                let offset = bytes.len() as u32;
                bytes.as_chunks_mut().0[instruction.bci as usize] = offset.to_le_bytes();
                state.write(body.max_locals, &mut bytes);
                state.execute(&instruction, constants);
            }
        }
        ReferenceMaps(bytes)
    }

    /// The map before the instruction at `bci`. See [`ReferenceMaps::lookup`].
    pub fn at(&self, bci: u32) -> FrameMap<'_> {
        ReferenceMaps::from_bytes(&self.0).at(bci)
    }

    /// The bytes to store, for [`ReferenceMaps::from_bytes`].
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl<'a> ReferenceMaps<&'a [u8]> {
    /// The maps that [`ReferenceMaps::as_bytes`] gave these bytes for.
    #[inline]
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        ReferenceMaps(bytes)
    }

    /// The map before the instruction at `bci`, if one that is reachable starts there.
    #[inline]
    pub fn lookup(self, bci: u32) -> Option<FrameMap<'a>> {
        let offset = u32::from_le_bytes(*self.0.as_chunks().0.get(bci as usize)?);
        let (&[a, b, c, d], bits) = self.0.get(offset as usize..).filter(|_| offset != 0)?.split_first_chunk()?;
        let (locals, stack_depth) = (u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d]));
        Some(FrameMap { stack_depth, bits: bits.get(..(usize::from(locals) + usize::from(stack_depth)).div_ceil(8))? })
    }

    /// The map before the instruction at `bci`.
    ///
    /// # Panics
    /// If no frame can be at `bci`.
    #[inline]
    pub fn at(self, bci: u32) -> FrameMap<'a> {
        self.lookup(bci).unwrap_or_else(|| panic!("no reachable instruction starts at bci {bci}"))
    }
}
