//! Control flow and data flow within one method.
//!
//! The analyses expect verified or trusted code. On other code their answers mean nothing, but they do not panic.

mod bit_set;
mod blocks;
mod liveness;
mod reference_maps;
#[cfg(test)]
mod tests;

pub use bit_set::BitSet;
pub(crate) use blocks::Worklist;
pub use blocks::{Block, Blocks};
pub use liveness::Liveness;
pub use reference_maps::{FrameMap, ReferenceMaps};

use crate::bytecode::{Instruction, Op};
use crate::{BasicType, ConstantPool, descriptor};

/// A method that has code.
#[derive(Clone, Copy, Debug)]
pub struct Body<'a> {
    pub code: &'a [u8],
    /// The rows of the exception table.
    pub exception_table: &'a [u8],
    pub max_locals: u16,
    pub descriptor: &'a [u8],
    pub is_static: bool,
}

/// What the analyses need of a constant pool.
pub trait Constants {
    /// The descriptor in the entry that a field access or a call names.
    fn descriptor(&self, index: u16) -> &[u8];

    /// The type of the entry that an `ldc` names.
    fn loadable_type(&self, index: u16) -> BasicType;
}

impl Constants for ConstantPool<'_> {
    fn descriptor(&self, index: u16) -> &[u8] {
        self.member(index).descriptor
    }

    fn loadable_type(&self, index: u16) -> BasicType {
        ConstantPool::loadable_type(self, index).unwrap_or(BasicType::Void)
    }
}

/// The number of slots that `instruction` pops, and the type of what it pushes, which may be `Void`.
/// A [`Op::Shuffle`] is not described.
pub fn stack_change(instruction: &Instruction, constants: &impl Constants) -> (usize, BasicType) {
    use BasicType::{Reference, Void};
    let field = |index| BasicType::of(constants.descriptor(index));
    match (instruction.opcode.stack_effect(), instruction.op) {
        (Some(effect), _) => (effect.pops.iter().map(|ty| ty.slots()).sum(), *effect.pushes.first().unwrap_or(&Void)),
        (_, Op::Ldc(index)) => (0, constants.loadable_type(index)),
        (_, Op::GetStatic(index)) => (0, field(index)),
        (_, Op::PutStatic(index)) => (field(index).slots(), Void),
        (_, Op::GetField(index)) => (1, field(index)),
        (_, Op::PutField(index)) => (1 + field(index).slots(), Void),
        (_, Op::Invoke(kind, index)) => {
            let method = constants.descriptor(index);
            (usize::from(kind.has_receiver()) + descriptor::parameter_slots(method), descriptor::result_type(method))
        }
        (_, Op::NewMultiArray { dimensions, .. }) => (dimensions.into(), Reference),
        (_, Op::Jsr(_)) => (0, Reference),
        _ => (0, Void),
    }
}

/// Applies `instruction` to a stack that has one element for each slot. `slot` makes the element for a result of the
/// given type. Gives `None` if the stack is too shallow.
pub(crate) fn apply_to_stack<T: Clone>(
    instruction: &Instruction,
    constants: &impl Constants,
    stack: &mut Vec<T>,
    slot: impl FnOnce(BasicType) -> T,
) -> Option<()> {
    if let Op::Shuffle(shuffle) = instruction.op {
        return shuffle.apply(stack);
    }
    let (pops, result) = stack_change(instruction, constants);
    let base = stack.len().checked_sub(pops)?;
    stack.truncate(base);
    stack.resize(base + result.slots(), slot(result));
    Some(())
}
