//! Leaves a null check to the processor where the object is accessed right after it.
//!
//! Invariant: between such a check and its access nothing is written that the check's frame state names, and nothing
//! has an effect. The fault handler can therefore deoptimize as if the check had failed.

use rjvm_optimizer::ir::{Reason, StateId};
use rjvm_runtime::execution::code::{Callee, NULL_PAGE_SIZE, Trap};

use super::Emitter;
use super::records::Site;
use crate::allocator::Location;
use crate::machine::function::Content;
use crate::machine::instruction::{Address, Base, Condition, Immediate, Inst, Plain, Source};
use crate::machine::opcodes::{self, Alu, Flags};
use crate::machine::operand::VReg;

/// How many instructions after a check are searched for an access.
const LOOK_AHEAD: usize = 4;

/// A check that is left to the instruction at `access`.
#[derive(Clone, Copy)]
pub(super) struct Deferred {
    access: usize,
    guard: usize,
    state: StateId,
    reason: Reason,
}

/// The memory that an instruction touches before it does anything else.
fn first_access(inst: &Inst) -> Option<Address> {
    let (Inst::Pure(plain)
    | Inst::Effect(plain)
    | Inst::Guard { condition: Condition::Flags(plain, _), .. }
    | Inst::Branch(Condition::Flags(plain, _))) = inst
    else {
        return None;
    };
    match plain.source {
        Source::Memory(address) if plain.opcode != opcodes::LEA => Some(address),
        _ => None,
    }
}

impl Emitter<'_> {
    /// Whether the current instruction, a guard, needs no code.
    pub(super) fn defer_null_check(&mut self, condition: Condition, state: StateId, reason: Reason) -> bool {
        let Condition::Flags(test @ Plain { source: Source::Anywhere(object), .. }, Flags::NOT_EQUAL) = condition
        else {
            return false;
        };
        let is_null_check = (test.opcode, test.immediate) == (Alu::Cmp.with_immediate(true), Immediate::Byte(0))
            && self.function.content(object) == Content::Reference;
        let access = (is_null_check && self.has_frame).then(|| self.find_access(object)).flatten();
        self.deferred = access.map(|access| Deferred { access, guard: self.index, state, reason });
        access.is_some()
    }

    fn find_access(&self, object: VReg) -> Option<usize> {
        let is_named =
            |place: Location| self.operands(self.index).any(|(operand, kept)| operand.is_kept() && kept == place);
        for index in (self.index + 1..self.function.blocks[self.block].indices().end).take(LOOK_AHEAD) {
            if self.allocation.moves(index..index + 1).iter().any(|other| is_named(other.to)) {
                return None;
            }
            let inst = self.function.code.instruction(index);
            if let Some(Address { base, index: scaled, offset, .. }) = first_access(inst) {
                let faults =
                    base == Base::None && scaled == Some(object) && (0..NULL_PAGE_SIZE as i32 - 8).contains(&offset);
                return faults.then_some(index);
            }
            let is_harmless = matches!(inst, Inst::Pure(_) | Inst::Constant { .. } | Inst::Relocated { .. });
            if !is_harmless || self.operands(index).any(|(operand, place)| operand.is_def() && is_named(place)) {
                return None;
            }
        }
        None
    }

    /// Records the check that was left to the current instruction, if any. It stands one byte into the instruction,
    /// where no return address can.
    pub(super) fn record_null_check(&mut self) {
        if let Some(Deferred { guard, state, reason, .. }) =
            self.deferred.take_if(|deferred| deferred.access == self.index)
        {
            let callee = Callee::Guard(Trap { reason: reason as u8 });
            self.sites.push(Site {
                offset: self.ops.position() + 1,
                callee,
                origin: Some((guard, state)),
                landing_pad: None,
            });
        }
    }
}
