//! Selects instructions for integer arithmetic.

use rjvm_optimizer::ir::{Binary, Kind, Op, Type, Unary, Value};

use super::Lowering;
use crate::machine::function::Content;
use crate::machine::instruction::{Address, Condition, Immediate, Inst, Plain, Source};
use crate::machine::opcodes::{self, Alu, Flags, Opcode};
use crate::machine::operand::{Operand, VReg};
use crate::machine::registers::{RAX, RCX, RDX, general};

impl Lowering<'_> {
    pub(super) fn integer_unary(&mut self, op: Unary, a: Value) -> VReg {
        let wide = self.is_wide(a);
        let counting = match op {
            Unary::LeadingZeros => opcodes::LZCNT,
            Unary::TrailingZeros => opcodes::TZCNT,
            Unary::BitCount => opcodes::POPCNT,
            Unary::Neg | Unary::Abs => {
                let input = self.register(a);
                let negated = self.update_in_place(opcodes::NEG, wide, input, Immediate::None);
                if op == Unary::Neg {
                    return negated;
                }
                let test = Plain::new(opcodes::TEST, wide, Source::Register(input)).with_reg(input);
                let condition = Condition::Flags(test, Flags::LESS.negate_if(true));
                return self.choose(condition, Content::Word, wide, input, negated);
            }
            Unary::ReverseBytes => {
                let (input, result) = (self.register(a), self.word());
                self.push(
                    Inst::ReverseBytes { result, wide },
                    &[Operand::reg_use(input), Operand::reg_reuse_def(result)],
                );
                return result;
            }
            Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint => unreachable!("{op:?} of an integer"),
        };
        let source = self.source(a);
        self.define(Content::Word, Plain::new(counting, wide, source))
    }

    pub(super) fn integer_binary(&mut self, op: Binary, a: Value, b: Value) -> VReg {
        let wide = self.is_wide(a);
        match op {
            Binary::Add => self.add(a, b),
            Binary::Sub => match self.immediate(b).and_then(i32::checked_neg) {
                Some(offset) => self.add_immediate(a, offset),
                None => self.alu(Alu::Sub, a, b),
            },
            Binary::Mul => self.multiply(a, b),
            Binary::And => self.and(a, b),
            Binary::Or | Binary::Xor => {
                let (a, b) = self.commute(a, b);
                self.alu(if op == Binary::Or { Alu::Or } else { Alu::Xor }, a, b)
            }
            Binary::Shl => self.shift(opcodes::SHL_IMMEDIATE, opcodes::SHLX, a, b),
            Binary::Shr => self.shift(opcodes::SAR_IMMEDIATE, opcodes::SARX, a, b),
            Binary::UnsignedShr => self.shift(opcodes::SHR_IMMEDIATE, opcodes::SHRX, a, b),
            Binary::RotateLeft => self.rotate_left(a, b),
            Binary::Div | Binary::Rem | Binary::UnsignedDiv | Binary::UnsignedRem => self.divide(op, a, b),
            Binary::MulHigh | Binary::UnsignedMulHigh => {
                let (a, b) = self.commute(a, b);
                let (fixed, factor, low, high) = (self.register(a), self.source(b), self.word(), self.word());
                let opcode = if op == Binary::MulHigh { opcodes::IMUL_WIDENING } else { opcodes::MUL_WIDENING };
                let plain = Plain::new(opcode, wide, factor);
                let mut operands = plain.inputs();
                operands.extend([
                    Operand::reg_fixed_use(fixed, general(RAX)),
                    Operand::reg_fixed_def(low, general(RAX)),
                    Operand::reg_fixed_def(high, general(RDX)),
                ]);
                self.push(Inst::Pure(plain), &operands);
                high
            }
            Binary::Min | Binary::Max => {
                let (kept, other) = self.commute(a, b);
                let (kept, other) = if self.graph.as_constant(other).is_some() { (other, kept) } else { (kept, other) };
                let (kept, other) = (self.register(kept), self.register(other));
                let (low, high) = if op == Binary::Min { (other, kept) } else { (kept, other) };
                let condition = self.is_less(low, high, wide);
                self.choose(condition, Content::Word, wide, other, kept)
            }
        }
    }

    /// Orders the operands of a commutative operation: the second is best a constant or a load, and the first, which
    /// gets overwritten, one that nothing else needs.
    pub(super) fn commute(&self, a: Value, b: Value) -> (Value, Value) {
        let fitness_as_second = |value: Value| match self.graph[value].op {
            Op::Const(_) => 4,
            _ if self.is_foldable_load(value) => 3,
            _ if !self.is_local(value) => 2,
            _ => u8::from(self.uses[value] > 1),
        };
        if fitness_as_second(a) > fitness_as_second(b) { (b, a) } else { (a, b) }
    }

    /// The operands of `value`, if it is this operation and has no other user.
    fn sole_use_of(&self, op: Binary, value: Value) -> Option<(Value, Value)> {
        let node = &self.graph[value];
        (node.op == Op::Binary(op) && self.uses[value] == 1 && self.is_local(value))
            .then(|| (node.args[0], node.args[1]))
    }

    fn alu(&mut self, op: Alu, a: Value, b: Value) -> VReg {
        let (wide, input) = (self.is_wide(a), self.register(a));
        if let Some(number) = self.immediate(b) {
            let immediate = Immediate::shortest(number);
            return self.update_in_place(op.with_immediate(immediate.is_byte()), wide, input, immediate);
        }
        let source = self.source(b);
        self.update(input, Plain::new(op.on_register(), wide, source))
    }

    fn add_immediate(&mut self, a: Value, offset: i32) -> VReg {
        let address = Address::at(self.register(a), offset);
        self.sum(self.is_wide(a), address)
    }

    /// The value of an address expression. The emitter turns it into an `add` where the registers allow.
    fn sum(&mut self, wide: bool, address: Address) -> VReg {
        self.define(Content::Word, Plain::new(opcodes::LEA, wide, Source::Memory(address)))
    }

    fn add(&mut self, a: Value, b: Value) -> VReg {
        let (a, b) = self.commute(a, b);
        if let Some(offset) = self.immediate(b) {
            return self.add_immediate(a, offset);
        }
        if self.is_foldable_load(b) || self.graph.as_constant(b).is_some() {
            return self.alu(Alu::Add, a, b);
        }
        let scaled = |base: Value, other: Value| {
            let (index, count) = self.sole_use_of(Binary::Shl, other)?;
            Some((base, index, self.immediate(count).filter(|count| (1..=3).contains(count))? as u8))
        };
        let (base, index, shift) = scaled(a, b).or(scaled(b, a)).unwrap_or((a, b, 0));
        let address = Address::indexed(self.register(base), self.register(index), shift, 0);
        self.sum(self.is_wide(a), address)
    }

    fn multiply(&mut self, a: Value, b: Value) -> VReg {
        let ((a, b), wide) = (self.commute(a, b), self.is_wide(a));
        match self.immediate(b) {
            Some(factor @ (2 | 3 | 5 | 9)) => {
                let input = self.register(a);
                self.sum(wide, Address::indexed(input, input, (factor - 1).trailing_zeros() as u8, 0))
            }
            // A shift and a subtraction take a cycle less than a multiplication, which shows in hash functions.
            Some(factor @ (7 | 15 | 31 | 63 | 127)) => {
                let input = self.register(a);
                let count = Immediate::Byte((factor + 1).trailing_zeros() as i8);
                let shifted = self.update_in_place(opcodes::SHL_IMMEDIATE, wide, input, count);
                self.update(shifted, Plain::new(Alu::Sub.on_register(), wide, Source::Register(input)))
            }
            Some(factor) => {
                let (source, immediate) = (self.source(a), Immediate::shortest(factor));
                let opcode = if immediate.is_byte() { opcodes::IMUL_IMMEDIATE_BYTE } else { opcodes::IMUL_IMMEDIATE };
                self.define(Content::Word, Plain::new(opcode, wide, source).with_immediate(immediate))
            }
            None => {
                let (input, source) = (self.register(a), self.source(b));
                self.update(input, Plain::new(opcodes::IMUL, wide, source))
            }
        }
    }

    fn and(&mut self, a: Value, b: Value) -> VReg {
        let ((a, b), wide) = (self.commute(a, b), self.is_wide(a));
        let extension = match self.graph.as_integer(b) {
            Some(0xff) => Some((opcodes::MOVZX_BYTE, Kind::Byte)),
            Some(0xffff) => Some((opcodes::MOVZX_WORD, Kind::Char)),
            Some(0xffff_ffff) => Some((opcodes::LOAD, Kind::Int)),
            _ => None,
        };
        if let Some((opcode, kind)) = extension {
            let source = self.low_bytes(a, kind);
            return self.define(Content::Word, Plain::new(opcode, false, source));
        }
        let complemented = |value: Value, other: Value| {
            let (inner, mask) = self.sole_use_of(Binary::Xor, value)?;
            (self.immediate(mask) == Some(-1)).then_some((inner, other))
        };
        match complemented(a, b).or(complemented(b, a)) {
            Some((inner, other)) => {
                let (inner, other) = (self.register(inner), self.source(other));
                self.define(Content::Word, Plain::new(opcodes::ANDN, wide, other).with_second(inner))
            }
            None => self.alu(Alu::And, a, b),
        }
    }

    /// A constant shift count, reduced to the bits that count.
    fn shift_count(&self, a: Value, count: i32) -> Immediate {
        Immediate::Byte((count & if self.is_wide(a) { 63 } else { 31 }) as i8)
    }

    fn shift(&mut self, by_immediate: Opcode, by_register: Opcode, a: Value, count: Value) -> VReg {
        let wide = self.is_wide(a);
        if let Some(count) = self.immediate(count) {
            let input = self.register(a);
            return self.update_in_place(by_immediate, wide, input, self.shift_count(a, count));
        }
        let (source, count) = (self.source(a), self.register(count));
        self.define(Content::Word, Plain::new(by_register, wide, source).with_second(count))
    }

    fn rotate_left(&mut self, a: Value, count: Value) -> VReg {
        let wide = self.is_wide(a);
        if let Some(count) = self.immediate(count) {
            let (source, count) = (self.source(a), self.shift_count(a, count.wrapping_neg()));
            return self.define(Content::Word, Plain::new(opcodes::RORX, wide, source).with_immediate(count));
        }
        // The count is copied, so that it and the rotated value are different registers even if they are one value.
        let (input, count, result) = (self.register(a), self.source(count), self.word());
        let count = self.define(Content::Word, Plain::new(opcodes::LOAD, false, count));
        let operands =
            [Operand::reg_use(input), Operand::reg_reuse_def(result), Operand::reg_fixed_use(count, general(RCX))];
        self.push(Inst::Pure(Plain::new(opcodes::ROL, wide, Source::Register(result))), &operands);
        result
    }

    fn divide(&mut self, op: Binary, a: Value, b: Value) -> VReg {
        let wide = self.is_wide(a);
        let ((least_dividend, _), (least, greatest)) = (self.graph[a].stamp.bounds(), self.graph[b].stamp.bounds());
        let signed = matches!(op, Binary::Div | Binary::Rem) && (least_dividend < 0 || least < 0);
        let minimum = if wide { i64::MIN } else { i32::MIN.into() };
        let may_overflow = signed && least_dividend <= minimum && (least..=greatest).contains(&-1);
        let (dividend, divisor, quotient, remainder) = (self.register(a), self.register(b), self.word(), self.word());
        let operands = [
            Operand::reg_fixed_use(dividend, general(RAX)),
            Operand::reg_use_at_end(divisor),
            Operand::reg_fixed_def(quotient, general(RAX)),
            Operand::reg_fixed_def(remainder, general(RDX)),
        ];
        self.push(Inst::Divide { divisor, wide, signed, may_overflow }, &operands);
        if matches!(op, Binary::Div | Binary::UnsignedDiv) { quotient } else { remainder }
    }

    /// Whether the value takes 64 bits.
    pub(super) fn is_wide(&self, value: Value) -> bool {
        matches!(self.graph[value].ty, Type::I64 | Type::F64)
    }
}
