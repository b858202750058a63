//! The templates that move values: constants, locals and the operand stack.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use rjvm_classfile::Opcode;
use rjvm_classfile::bytecode::{Op, Shuffle, try_decode};
use rjvm_runtime::classes::profile::Literal;
use rjvm_runtime::execution::frames::InterpretedFrame as Frame;

use super::Generator;
use crate::masm::{RAX, RCX, RDX, RSI};
use crate::offsets::site;

impl Generator<'_> {
    /// Pushes `rax` as a value of `slots` slots.
    pub(super) fn push_value(&mut self, slots: usize) {
        (0..slots).for_each(|_| asm!(self; push rax));
    }

    /// Pops a value of `slots` slots into `rax`.
    pub(super) fn pop_value(&mut self, slots: usize) {
        (0..slots).for_each(|_| asm!(self; pop rax));
    }

    pub(super) fn constant(&mut self, op: Op<'_>, length: i32) {
        let (bits, slots) = match op {
            Op::ConstInt(value) => (value.into(), 1),
            Op::ConstLong(value) => (value, 2),
            Op::ConstFloat(value) => (value.to_bits().into(), 1),
            Op::ConstDouble(value) => (value.to_bits() as i64, 2),
            _ => (0, 1),
        };
        match length {
            1 => asm!(self; mov rax, QWORD bits),
            2 => asm!(self; movsx eax, BYTE [r13 + 1]),
            _ => self.signed_operand(1),
        }
        self.push_value(slots);
    }

    /// Loads the two-byte operand at `offset` into `eax`.
    pub(super) fn signed_operand(&mut self, offset: i32) {
        asm!(self; mov eax, [r13 + offset]; bswap eax; sar eax, 16);
    }

    pub(super) fn literal(&mut self, literal: Literal) {
        match literal {
            Literal::Narrow => asm!(self; mov eax, [r14 + r13 * 8 + site::LINK]; push rax),
            Literal::Wide => asm!(self; mov rax, [r14 + r13 * 8 + site::WORDS]; push rax; push rax),
            Literal::Object => asm!(self; mov eax, [r14 + r13 * 8 + site::LINK]; mov eax, [rax]; push rax),
        }
    }

    /// A load, a store or an increment, in the form that has `length` bytes.
    pub(super) fn local(&mut self, op: Op<'_>, length: i32) {
        let is_wide = length > 3;
        match (op, length) {
            (Op::Load(ty, index), 1) => {
                asm!(self; mov rax, [rbp + Frame::LOCALS - 8 * i32::from(index)]);
                return self.push_value(ty.slots());
            }
            (Op::Store(ty, index), 1) => {
                self.pop_value(ty.slots());
                return asm!(self; mov [rbp + Frame::LOCALS - 8 * i32::from(index)], rax);
            }
            _ if is_wide => asm!(self; movzx ecx, WORD [r13 + 2]; rol cx, 8; neg rcx),
            _ => asm!(self; movzx ecx, BYTE [r13 + 1]; neg rcx),
        }
        match op {
            Op::Load(ty, _) => {
                asm!(self; mov rax, [rbp + rcx * 8 + Frame::LOCALS]);
                return self.push_value(ty.slots());
            }
            Op::Store(ty, _) => self.pop_value(ty.slots()),
            _ => {
                if is_wide {
                    self.signed_operand(4)
                } else {
                    asm!(self; movsx eax, BYTE [r13 + 2])
                }
                asm!(self; add eax, [rbp + rcx * 8 + Frame::LOCALS]);
            }
        }
        asm!(self; mov [rbp + rcx * 8 + Frame::LOCALS], rax);
    }

    pub(super) fn wide(&mut self) {
        for opcode in Opcode::ALL.into_iter().filter(|&opcode| opcode != Opcode::Ret) {
            let code = [Opcode::Wide as u8, opcode as u8, 0, 0, 0, 0];
            let Ok(instruction) = try_decode(&code, 0) else { continue };
            asm!(self; cmp BYTE [r13 + 1], opcode as u8 as i8; jne >other);
            self.local(instruction.op, instruction.length as i32);
            self.dispatch(instruction.length as i32);
            asm!(self; other:);
        }
        asm!(self; ud2);
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle) {
        let registers = &[RAX, RCX, RDX, RSI][..shuffle.pops.into()];
        registers.iter().rev().for_each(|&register| asm!(self; pop Rq(register)));
        shuffle.pushes.iter().for_each(|&index| asm!(self; push Rq(registers[usize::from(index)])));
    }
}
