//! The collector's barriers in generated code. `runtime/src/gc/barrier.rs` has those of Rust code.
//!
//! Invariant: no other generated code knows the card table.

use dynasmrt::DynasmApi;
use rjvm_runtime::model::layout;

use super::{Masm, Register};

const CARDS: i32 = layout::CARD_TABLE.start as i32;

/// The field or element that a reference was stored in.
#[derive(Clone, Copy)]
pub enum ReferenceSlot {
    Field { object: Register, offset: u32 },
    AddressInR11,
}

impl Masm {
    /// Follows the store of a reference, and dirties the card of `slot`.
    pub fn emit_write_barrier(&mut self, slot: ReferenceSlot) {
        match slot {
            ReferenceSlot::Field { object, offset } => asm!(self
                ; lea r11d, [Rq(object) + (offset >> layout::REFERENCE_SHIFT) as i32]
                ; shr r11d, (layout::CARD_SHIFT - layout::REFERENCE_SHIFT) as i8
            ),
            ReferenceSlot::AddressInR11 => asm!(self; shr r11, layout::CARD_SHIFT as i8),
        }
        asm!(self; mov BYTE [r11 + CARDS], layout::CARD_DIRTY as i8);
    }

    /// Follows a load of `Reference.referent`. It is empty, because the collector marks only while all threads are stopped.
    pub fn emit_weak_load_barrier(&mut self, _referent: Register) {}
}
