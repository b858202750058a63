//! The templates of arithmetic, conversions and comparisons.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use rjvm_classfile::BasicType::{self, Double, Float, Int, Long};
use rjvm_classfile::bytecode::BinaryOp;
use rjvm_runtime::execution::entries::{Entry, leaves};

use super::Generator;
use crate::masm::RAX;

impl Generator<'_> {
    /// Pops the right operand into `rcx` and the left one into `rax`. Floating-point ones go to `xmm1` and `xmm0` too.
    fn pop_operands(&mut self, left: BasicType, right: BasicType) {
        (0..right.slots()).for_each(|_| asm!(self; pop rcx));
        self.pop_value(left.slots());
        if left.is_floating() {
            asm!(self; movq xmm0, rax; movq xmm1, rcx);
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, ty: BasicType) {
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr);
        self.pop_operands(ty, if is_shift { Int } else { ty });
        match (op, ty) {
            (BinaryOp::Div | BinaryOp::Rem, Int | Long) => self.divide(ty == Long, op == BinaryOp::Rem),
            // The low half of these results does not depend on the high halves of the operands.
            (BinaryOp::Add, Int | Long) => asm!(self; add rax, rcx),
            (BinaryOp::Sub, Int | Long) => asm!(self; sub rax, rcx),
            (BinaryOp::Mul, Int | Long) => asm!(self; imul rax, rcx),
            (BinaryOp::And, _) => asm!(self; and rax, rcx),
            (BinaryOp::Or, _) => asm!(self; or rax, rcx),
            (BinaryOp::Xor, _) => asm!(self; xor rax, rcx),
            (BinaryOp::Shl, Int) => asm!(self; shl eax, cl),
            (BinaryOp::Shl, _) => asm!(self; shl rax, cl),
            (BinaryOp::Shr, Int) => asm!(self; sar eax, cl),
            (BinaryOp::Shr, _) => asm!(self; sar rax, cl),
            (BinaryOp::Ushr, Int) => asm!(self; shr eax, cl),
            (BinaryOp::Ushr, _) => asm!(self; shr rax, cl),
            (BinaryOp::Add, Float) => asm!(self; addss xmm0, xmm1),
            (BinaryOp::Add, _) => asm!(self; addsd xmm0, xmm1),
            (BinaryOp::Sub, Float) => asm!(self; subss xmm0, xmm1),
            (BinaryOp::Sub, _) => asm!(self; subsd xmm0, xmm1),
            (BinaryOp::Mul, Float) => asm!(self; mulss xmm0, xmm1),
            (BinaryOp::Mul, _) => asm!(self; mulsd xmm0, xmm1),
            (BinaryOp::Div, Float) => asm!(self; divss xmm0, xmm1),
            (BinaryOp::Div, _) => asm!(self; divsd xmm0, xmm1),
            (BinaryOp::Rem, Float) => self.call_leaf(leaves::float_remainder as *const ()),
            (BinaryOp::Rem, _) => self.call_leaf(leaves::double_remainder as *const ()),
        }
        if ty.is_floating() {
            asm!(self; movq rax, xmm0);
        }
        self.push_value(ty.slots());
    }

    fn divide(&mut self, is_long: bool, wants_remainder: bool) {
        let (by_zero, done) = (self.throwing(Entry::ThrowDivisionByZero, &[]), self.masm.label());
        // The processor traps on the least value divided by -1.
        let by_minus_one = self.cold(move |g| asm!(g; neg rax; xor edx, edx; jmp =>done));
        if is_long {
            asm!(self; test rcx, rcx; jz =>by_zero; cmp rcx, -1; je =>by_minus_one; cqo; idiv rcx; =>done);
        } else {
            asm!(self; test ecx, ecx; jz =>by_zero; cmp ecx, -1; je =>by_minus_one; cdq; idiv ecx; =>done);
        }
        if wants_remainder {
            asm!(self; mov rax, rdx);
        }
    }

    pub(super) fn negate(&mut self, ty: BasicType) {
        self.pop_value(ty.slots());
        match ty {
            Float => asm!(self; btc rax, 31),
            Double => asm!(self; btc rax, 63),
            _ => asm!(self; neg rax),
        }
        self.push_value(ty.slots());
    }

    pub(super) fn convert(&mut self, from: BasicType, to: BasicType) {
        self.pop_value(from.slots());
        if from.is_floating() {
            asm!(self; movq xmm0, rax);
        } else if to.is_floating() {
            asm!(self; xorps xmm0, xmm0);
        }
        match (from, to) {
            (Float | Double, Int | Long) => self.masm.float_to_integer(RAX, 0, from == Double, to == Long),
            (Int, Float) => asm!(self; cvtsi2ss xmm0, eax),
            (Int, Double) => asm!(self; cvtsi2sd xmm0, eax),
            (Long, Float) => asm!(self; cvtsi2ss xmm0, rax),
            (Long, Double) => asm!(self; cvtsi2sd xmm0, rax),
            (Double, Float) => asm!(self; cvtsd2ss xmm0, xmm0),
            (Float, Double) => asm!(self; cvtss2sd xmm0, xmm0),
            (Int, Long) => asm!(self; movsxd rax, eax),
            _ => self.masm.narrow(to),
        }
        if to.is_floating() {
            asm!(self; movq rax, xmm0);
        }
        self.push_value(to.slots());
    }

    pub(super) fn compare(&mut self, ty: BasicType, unordered: i8) {
        self.pop_operands(ty, ty);
        match ty {
            Long => asm!(self; cmp rax, rcx; setg al; setl cl),
            Float => asm!(self; ucomiss xmm0, xmm1),
            _ => asm!(self; ucomisd xmm0, xmm1),
        }
        if ty.is_floating() {
            asm!(self; mov eax, unordered.into(); jp >done; seta al; setb cl);
        }
        asm!(self; sub al, cl; movsx eax, al; done:; push rax);
    }
}
