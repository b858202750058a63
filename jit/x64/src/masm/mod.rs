//! The macro assembler: the sequences that the interpreter, the stubs and compiled code share.
//!
//! Invariant: a sequence clobbers the flags, `r11`, `xmm15` and what its comment names, and nothing else.

mod barriers;
mod memory;
mod types;

use std::ops::{Deref, DerefMut};

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};
use rjvm_classfile::BasicType;
use rjvm_runtime::execution::code::{Relocation, Target};

pub use barriers::ReferenceSlot;
pub use memory::Size;
pub use types::Supertype;

use crate::offsets::thread;

/// A general register, by its encoding.
pub type Register = u8;

pub const RAX: Register = 0;
pub const RCX: Register = 1;
pub const RDX: Register = 2;
pub const RBX: Register = 3;
pub const RSP: Register = 4;
pub const RBP: Register = 5;
pub const RSI: Register = 6;
pub const RDI: Register = 7;
pub const R10: Register = 10;
pub const R11: Register = 11;
pub const THREAD: Register = 15;

/// Where a compiled call passes its first arguments.
pub const ARGUMENT_REGISTERS: [Register; 6] = [RDI, RSI, RDX, RCX, 8, 9];

/// Code that can be placed anywhere in the code cache, with the relocations that this takes.
pub struct Masm {
    code: VecAssembler<X64Relocation>,
    pub relocations: Vec<Relocation>,
}

impl Deref for Masm {
    type Target = VecAssembler<X64Relocation>;

    fn deref(&self) -> &Self::Target {
        &self.code
    }
}

impl DerefMut for Masm {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.code
    }
}

impl Default for Masm {
    fn default() -> Self {
        Masm { code: VecAssembler::new(0), relocations: Vec::new() }
    }
}

impl Masm {
    pub fn position(&self) -> u32 {
        self.offset().0 as u32
    }

    pub fn label(&mut self) -> DynamicLabel {
        self.new_dynamic_label()
    }

    /// Marks the last bytes as depending on `target`.
    pub fn relocate(&mut self, target: Target) {
        self.relocations.push(Relocation { offset: self.position() - target.size(), target });
    }

    /// Calls one of the [`rjvm_runtime::model::stubs::Stubs`].
    pub fn call_stub(&mut self, address: u32) {
        self.extend([0xe8, 0, 0, 0, 0]);
        self.relocate(Target::Stub(address));
    }

    pub fn jump_to_stub(&mut self, address: u32) {
        self.extend([0xe9, 0, 0, 0, 0]);
        self.relocate(Target::Stub(address));
    }

    /// Makes a register an argument of the next runtime entry.
    pub fn set_argument(&mut self, index: usize, register: Register) {
        asm!(self; mov [thread + thread::ARGUMENTS + 8 * index as i32], Rq(register));
    }

    /// Adds the arguments that a compiled call has in registers to those in the thread.
    pub(crate) fn store_argument_registers(&mut self) {
        ARGUMENT_REGISTERS.into_iter().enumerate().for_each(|(index, register)| self.set_argument(index, register));
    }

    /// Brings the `int` in `eax` into the range of `ty`.
    pub(crate) fn narrow(&mut self, ty: BasicType) {
        match ty {
            BasicType::Boolean => asm!(self; and eax, 1),
            BasicType::Byte => asm!(self; movsx eax, al),
            BasicType::Char => asm!(self; movzx eax, ax),
            BasicType::Short => asm!(self; movsx eax, ax),
            _ => {}
        }
    }

    /// Java's cast of the `float` or `double` in a vector register to an `int` or a `long`.
    pub fn float_to_integer(&mut self, result: Register, value: u8, from_double: bool, to_long: bool) {
        let done = self.label();
        self.truncate_float(result, value, from_double, to_long);
        asm!(self; jno BYTE =>done);
        self.saturate_float(result, value, from_double, to_long);
        asm!(self; =>done);
    }

    /// The first half of [`Masm::float_to_integer`]. It sets the overflow flag if the second is needed: the processor gives
    /// the least value for all that does not fit, and only that overflows the comparison.
    pub fn truncate_float(&mut self, result: Register, value: u8, from_double: bool, to_long: bool) {
        match (from_double, to_long) {
            (false, false) => asm!(self; cvttss2si Rd(result), Rx(value); cmp Rd(result), 1),
            (false, true) => asm!(self; cvttss2si Rq(result), Rx(value); cmp Rq(result), 1),
            (true, false) => asm!(self; cvttsd2si Rd(result), Rx(value); cmp Rd(result), 1),
            (true, true) => asm!(self; cvttsd2si Rq(result), Rx(value); cmp Rq(result), 1),
        }
    }

    /// Corrects what [`Masm::truncate_float`] made of NaN or of a number that is too great.
    pub fn saturate_float(&mut self, result: Register, value: u8, from_double: bool, to_long: bool) {
        let (done, is_nan) = (self.label(), self.label());
        asm!(self; xorps xmm15, xmm15);
        if from_double {
            asm!(self; ucomisd Rx(value), xmm15)
        } else {
            asm!(self; ucomiss Rx(value), xmm15)
        }
        asm!(self; jp BYTE =>is_nan; jb BYTE =>done);
        if to_long {
            asm!(self; not Rq(result))
        } else {
            asm!(self; not Rd(result))
        }
        asm!(self; jmp BYTE =>done; =>is_nan; xor Rd(result), Rd(result); =>done);
    }

    /// The bytes, with every label resolved, and their relocations.
    pub fn finish(self) -> (Vec<u8>, Vec<Relocation>) {
        (self.code.finalize().expect("every label is bound and within reach"), self.relocations)
    }
}
