//! Subtype checks and interface dispatch.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_runtime::ClassId;
use rjvm_runtime::execution::code::Target;
use rjvm_runtime::model::{self, DISPLAY_DEPTH};

use super::{Masm, R11, Register};
use crate::offsets::{class, supertype};

const SLOT_SIZE: i32 = size_of::<model::Supertype>() as i32;

/// The class that a check or a search is for.
#[derive(Clone, Copy)]
pub enum Supertype {
    Known(ClassId),
    In(Register),
}

impl Masm {
    /// Leaves the address of the first slot in `r11` where the supertypes of `class` may have `target`, and sets the zero
    /// flag if they do.
    pub fn probe_supertypes(&mut self, class: Register, target: Supertype) {
        match target {
            Supertype::Known(target) => asm!(self; mov r11d, target.supertype_hash as i32),
            Supertype::In(target) => asm!(self; mov r11d, [Rq(target) + class::SUPERTYPE_HASH]),
        }
        asm!(self; and r11d, [Rq(class) + class::SUPERTYPE_MASK]; add r11d, [Rq(class) + class::SUPERTYPES]);
        self.compare_slot(target);
    }

    fn compare_slot(&mut self, target: Supertype) {
        match target {
            Supertype::Known(target) => self.compare_with_class(R11, supertype::CLASS, target),
            Supertype::In(target) => asm!(self; cmp [r11 + supertype::CLASS], Rd(target)),
        }
    }

    /// Compares the four bytes at `base + offset` with the address of `class`.
    fn compare_with_class(&mut self, base: Register, offset: i32, class: ClassId) {
        match i8::try_from(offset) {
            Ok(offset) => asm!(self; cmp DWORD [BYTE Rq(base) + offset], DWORD 0),
            Err(_) => asm!(self; cmp DWORD [Rq(base) + offset], DWORD 0),
        }
        self.relocate(Target::Class(class.bits()));
    }

    /// Goes on from a probe that missed. Leaves the address of `target`'s slot in `r11`, or goes to `missing`.
    pub fn search_supertypes(&mut self, target: Supertype, missing: DynamicLabel) {
        let next = self.label();
        asm!(self; =>next; cmp DWORD [r11 + supertype::CLASS], BYTE 0; je =>missing; add r11d, SLOT_SIZE);
        self.compare_slot(target);
        asm!(self; jne BYTE =>next);
    }

    fn find_supertype(&mut self, class: Register, target: Supertype, missing: DynamicLabel) {
        let found = self.label();
        self.probe_supertypes(class, target);
        asm!(self; je BYTE =>found);
        self.search_supertypes(target, missing);
        asm!(self; =>found);
    }

    /// Goes to `fail` unless `class` is a subtype of `target`. Neither may be in `r11`.
    pub fn jump_unless_subtype(&mut self, class: Register, target: Supertype, fail: DynamicLabel) {
        match target {
            Supertype::Known(known) if (known.depth as usize) < DISPLAY_DEPTH => {
                self.compare_with_class(class, class::DISPLAY + 4 * known.depth as i32, known);
                asm!(self; jne =>fail);
            }
            Supertype::Known(_) => self.find_supertype(class, target, fail),
            Supertype::In(register) => {
                let (search, done) = (self.label(), self.label());
                asm!(self
                    ; mov r11d, [Rq(register) + class::DEPTH]; cmp r11d, DISPLAY_DEPTH as i32; jae BYTE =>search
                    ; cmp [Rq(class) + r11 * 4 + class::DISPLAY], Rd(register); jne =>fail; jmp BYTE =>done
                    ; =>search
                );
                self.find_supertype(class, target, fail);
                asm!(self; =>done);
            }
        }
    }

    /// Leaves the address of the methods that `class` selects for `interface` in `r11`, or goes to `missing`.
    pub fn find_interface_methods(&mut self, class: Register, interface: Supertype, missing: DynamicLabel) {
        self.find_supertype(class, interface, missing);
        asm!(self; mov r11d, [r11 + supertype::METHODS]);
    }
}
