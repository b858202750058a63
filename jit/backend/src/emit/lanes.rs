//! Emits the computing steps of a vector kernel, with short sequences for those that AVX2 has no instruction for.
//!
//! Invariant: a sequence writes its result only when it has read its operands, so they may share a register.

use dynasmrt::DynasmApi;
use rjvm_optimizer::ir::{Binary, Kind, Lanes, Test, Unary};
use rjvm_x64::masm::Masm;

use super::encode::{Place, encode};
use crate::machine::opcodes::{Form, Opcode, Prefix, ROUND_DOWN, ROUND_TO_EVEN, ROUND_UP, Scalar, float_predicate};

pub const fn packed(prefix: Prefix, map: u8, code: u8) -> Opcode {
    Opcode { prefix, map, code, digit: 0, form: Form::Vex256 }
}

const fn integer(map: u8, code: u8) -> Opcode {
    packed(Prefix::P66, map, code)
}

pub const VMOVUPS: Opcode = packed(Prefix::None, 1, 0x10);
pub const VPSHUFD: Opcode = integer(1, 0x70);
pub const VPERMQ: Opcode = integer(3, 0x00);
pub const VPUNPCKLQDQ: Opcode = integer(1, 0x6c);
const VPSHUFB: Opcode = integer(2, 0x00);
const VPSADBW: Opcode = integer(1, 0xf6);
const VPBLENDVB: Opcode = integer(3, 0x4c);
const VPMULDQ: Opcode = integer(2, 0x28);
const VPMULUDQ: Opcode = integer(1, 0xf4);
const VFMADD213: Opcode = integer(2, 0xa8);
const VPACKUSWB: Opcode = integer(1, 0x67);
const VPACKUSDW: Opcode = integer(2, 0x2b);
/// The order of a shuffle that brings the first and the third part to the front.
const EVEN_PARTS: u8 = 0b10_00;

/// More predicates of [`Scalar::Mask`].
const UNORDERED: u8 = 3;
const UNEQUAL: u8 = 4;

/// Emits operations on lanes of one kind.
pub struct Vectors<'a> {
    pub ops: &'a mut Masm,
    pub kind: Kind,
    pub temporaries: [u8; 2],
}

impl Vectors<'_> {
    /// Emits a step that touches no memory. `registers` are those of all steps.
    pub fn step(&mut self, step: Lanes, result: u8, registers: &[u8]) {
        let [temporary, _] = self.temporaries;
        match step {
            Lanes::Broadcast(_) | Lanes::Index | Lanes::Table(_) => {}
            Lanes::Lookup(bytes, positions) => self.emit(VPSHUFB, result, registers[bytes], registers[positions]),
            Lanes::SumOfBytes(bytes, zeros) => self.emit(VPSADBW, result, registers[bytes], registers[zeros]),
            Lanes::Binary(op, a, b) => self.binary(op, result, registers[a], registers[b]),
            Lanes::ShortProduct(a, b) => self.emit(VPMULDQ, result, registers[a], registers[b]),
            Lanes::Shift(op, a, count) => self.shift(op, self.kind, result, registers[a], count),
            Lanes::Unary(Unary::Sqrt, a) => self.emit(self.floating(Scalar::Sqrt as u8), result, 0, registers[a]),
            Lanes::Unary(op, a) => {
                let mode = match op {
                    Unary::Floor => ROUND_DOWN,
                    Unary::Ceil => ROUND_UP,
                    _ => ROUND_TO_EVEN,
                };
                self.shuffle(integer(3, 8 + u8::from(self.is_wide())), result, registers[a], mode.cast_unsigned());
            }
            Lanes::Fma(a, b, c) => {
                self.emit(VMOVUPS, temporary, 0, registers[a]);
                self.emit_sized(VFMADD213, temporary, registers[b], registers[c]);
                self.emit(VMOVUPS, result, 0, temporary);
            }
            Lanes::Convert(from, a) => self.convert(from, result, registers[a]),
            Lanes::Compare(test, a, b) => self.compare(test, result, registers[a], registers[b]),
            Lanes::Select(mask, a, b) => self.select(result, registers[mask], registers[a], registers[b]),
            Lanes::Load(_) | Lanes::Store { .. } => unreachable!("{step:?} computes nothing"),
        }
    }

    pub fn emit(&mut self, opcode: Opcode, result: u8, a: u8, b: u8) {
        encode(&mut **self.ops, opcode, false, result, a, Place::Register(b));
    }

    /// Emits an instruction whose wide form is for lanes of eight bytes.
    fn emit_sized(&mut self, opcode: Opcode, result: u8, a: u8, b: u8) {
        let wide = self.is_wide();
        encode(&mut **self.ops, opcode, wide, result, a, Place::Register(b));
    }

    /// Emits an instruction with one operand and an immediate.
    pub fn shuffle(&mut self, opcode: Opcode, result: u8, a: u8, order: u8) {
        encode(&mut **self.ops, opcode, opcode == VPERMQ, result, 0, Place::Register(a));
        self.ops.push(order);
    }

    fn is_wide(&self) -> bool {
        self.kind.log2_size() == 3
    }

    fn floating(&self, code: u8) -> Opcode {
        packed(if self.is_wide() { Prefix::P66 } else { Prefix::None }, 1, code)
    }

    pub fn binary(&mut self, op: Binary, result: u8, a: u8, b: u8) {
        let size = self.kind.log2_size() as usize;
        let opcode = match (op, self.kind.ty().is_float()) {
            (Binary::And, _) => integer(1, 0xdb),
            (Binary::Or, _) => integer(1, 0xeb),
            (Binary::Xor, _) => integer(1, 0xef),
            (Binary::Add, true) => self.floating(Scalar::Add as u8),
            (Binary::Mul, true) => self.floating(Scalar::Mul as u8),
            (Binary::Sub, true) => self.floating(Scalar::Sub as u8),
            (Binary::Div, true) => self.floating(Scalar::Div as u8),
            (Binary::Min | Binary::Max, true) => return self.float_extreme(op == Binary::Max, result, a, b),
            (Binary::Min | Binary::Max, _) if self.is_wide() => {
                let (is_less, (if_less, otherwise)) =
                    (self.temporaries[0], if op == Binary::Min { (a, b) } else { (b, a) });
                self.compare(Test::Lt, is_less, a, b);
                return self.select(result, is_less, if_less, otherwise);
            }
            (Binary::Mul, _) if self.is_wide() => return self.long_product(result, a, b),
            (Binary::Add, _) => integer(1, [0xfc, 0xfd, 0xfe, 0xd4][size]),
            (Binary::Sub, _) => integer(1, [0xf8, 0xf9, 0xfa, 0xfb][size]),
            (Binary::Mul, _) => [integer(1, 0xd5), integer(2, 0x40)][size - 1],
            (Binary::Min, _) => [integer(2, 0x38), integer(1, 0xea), integer(2, 0x39)][size],
            (Binary::Max, _) => [integer(2, 0x3c), integer(1, 0xee), integer(2, 0x3d)][size],
            (Binary::UnsignedShr, _) => return self.emit_sized(integer(2, 0x45), result, a, b),
            (Binary::Shr, _) => integer(2, 0x46),
            (Binary::Shl, _) => return self.emit_sized(integer(2, 0x47), result, a, b),
            _ => unreachable!("lanes of {:?} have no {op:?}", self.kind),
        };
        self.emit(opcode, result, a, b);
    }

    /// The instruction gives `b` for zeros of either sign and if either is NaN. Java merges the signs, and keeps a NaN.
    fn float_extreme(&mut self, is_max: bool, result: u8, a: u8, b: u8) {
        let [extreme, mask] = self.temporaries;
        let (scalar, predicate, keep, merge) = if is_max {
            (Scalar::Max, UNEQUAL, Binary::Or, Binary::And)
        } else {
            (Scalar::Min, float_predicate(Test::FloatEq), Binary::And, Binary::Or)
        };
        self.emit(self.floating(scalar as u8), extreme, a, b);
        self.compare_floats(predicate, mask, a, b);
        self.binary(keep, mask, mask, a);
        self.binary(merge, extreme, extreme, mask);
        self.compare_floats(UNORDERED, mask, a, a);
        self.select(result, mask, a, extreme);
    }

    /// Multiplies by halves. The product of the two high ones lies beyond the result.
    fn long_product(&mut self, result: u8, a: u8, b: u8) {
        let [high, low] = self.temporaries;
        for (part, shifted, other) in [(high, a, b), (low, b, a)] {
            self.shift(Binary::UnsignedShr, Kind::Long, part, shifted, 32);
            self.emit(VPMULUDQ, part, part, other);
        }
        self.binary(Binary::Add, high, high, low);
        self.shift(Binary::Shl, Kind::Long, high, high, 32);
        self.emit(VPMULUDQ, low, a, b);
        self.binary(Binary::Add, result, high, low);
    }

    fn shift(&mut self, op: Binary, kind: Kind, result: u8, a: u8, count: u8) {
        let digit = match op {
            Binary::Shr if kind == Kind::Long => {
                let [sign, magnitude] = self.temporaries;
                self.binary(Binary::Xor, sign, sign, sign);
                self.compare(Test::Lt, sign, a, sign);
                self.binary(Binary::Xor, magnitude, a, sign);
                self.shift(Binary::UnsignedShr, kind, magnitude, magnitude, count);
                return self.binary(Binary::Xor, result, magnitude, sign);
            }
            Binary::UnsignedShr => 2,
            Binary::Shr => 4,
            _ => 6,
        };
        self.emit(integer(1, 0x70 + kind.log2_size() as u8), digit, result, a);
        self.ops.push(count);
    }

    fn compare(&mut self, test: Test, result: u8, a: u8, b: u8) {
        let size = self.kind.log2_size() as u8;
        match test {
            Test::Eq => self.emit(if size == 3 { integer(2, 0x29) } else { integer(1, 0x74 + size) }, result, a, b),
            Test::Lt => self.emit(if size == 3 { integer(2, 0x37) } else { integer(1, 0x64 + size) }, result, b, a),
            _ => self.compare_floats(float_predicate(test), result, a, b),
        }
    }

    fn compare_floats(&mut self, predicate: u8, result: u8, a: u8, b: u8) {
        self.emit(self.floating(Scalar::Mask as u8), result, a, b);
        self.ops.push(predicate);
    }

    fn select(&mut self, result: u8, mask: u8, if_set: u8, if_clear: u8) {
        self.emit(VPBLENDVB, result, if_clear, if_set);
        self.ops.push(mask << 4);
    }

    fn convert(&mut self, from: Kind, result: u8, a: u8) {
        let size = self.kind.log2_size() as u8;
        let opcode = match (from, self.kind) {
            (Kind::Int, Kind::Float) => packed(Prefix::None, 1, 0x5b),
            (Kind::Float, Kind::Int) => packed(Prefix::F3, 1, 0x5b),
            (Kind::Int, Kind::Double) => packed(Prefix::F3, 1, 0xe6),
            (Kind::Double, Kind::Int) => packed(Prefix::P66, 1, 0xe6),
            (Kind::Float, Kind::Double) => packed(Prefix::None, 1, Scalar::Convert as u8),
            (Kind::Double, Kind::Float) => packed(Prefix::P66, 1, Scalar::Convert as u8),
            _ if from.log2_size() > self.kind.log2_size() => return self.truncate(from, result, a),
            (Kind::Byte, _) => integer(2, 0x1f + size),
            (Kind::Short, _) => integer(2, 0x21 + size),
            (Kind::Char, _) => integer(2, 0x31 + size),
            _ => integer(2, 0x25),
        };
        self.emit(opcode, result, 0, a);
    }

    /// Halves the lanes until they have the width of this kind. Each instruction but the last works within 16 bytes.
    fn truncate(&mut self, from: Kind, result: u8, mut a: u8) {
        for log2_size in (self.kind.log2_size()..from.log2_size()).rev() {
            if log2_size == 2 {
                self.shuffle(VPSHUFD, result, a, EVEN_PARTS);
            } else {
                let (wider, pack) = if log2_size == 1 { (Kind::Int, VPACKUSDW) } else { (Kind::Short, VPACKUSWB) };
                self.shift(Binary::Shl, wider, result, a, 8 << log2_size);
                self.shift(Binary::UnsignedShr, wider, result, result, 8 << log2_size);
                self.emit(pack, result, result, result);
            }
            self.shuffle(VPERMQ, result, result, EVEN_PARTS);
            a = result;
        }
    }
}
