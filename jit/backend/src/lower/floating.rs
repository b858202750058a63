//! Selects instructions for floating-point arithmetic and for conversions.

use rjvm_optimizer::ir::{Binary, Cond, Conversion, Kind, Test, Type, Unary, Value};

use super::Lowering;
use crate::machine::function::Content;
use crate::machine::instruction::{Immediate, Inst, Plain, Source};
use crate::machine::opcodes::{self, ROUND_DOWN, ROUND_TO_EVEN, ROUND_UP, Scalar};
use crate::machine::operand::{Operand, VReg};

impl Lowering<'_> {
    pub(super) fn float_unary(&mut self, op: Unary, a: Value) -> VReg {
        let double = self.is_wide(a);
        let (scalar, immediate) = match op {
            Unary::Sqrt => (Scalar::Sqrt, Immediate::None),
            Unary::Floor => (Scalar::Round, Immediate::Byte(ROUND_DOWN)),
            Unary::Ceil => (Scalar::Round, Immediate::Byte(ROUND_UP)),
            Unary::Rint => (Scalar::Round, Immediate::Byte(ROUND_TO_EVEN)),
            Unary::Neg | Unary::Abs => {
                let sign: u64 = if double { 1 << 63 } else { 1 << 31 };
                let (opcode, mask) =
                    if op == Unary::Neg { (opcodes::VXORPS, sign) } else { (opcodes::VANDPS, sign - 1) };
                let input = self.register(a);
                return self.define(Content::Float, Plain::new(opcode, false, Source::Pooled(mask)).with_second(input));
            }
            _ => unreachable!("{op:?} of a floating-point number"),
        };
        let source = self.source(a);
        self.define(Content::Float, Plain::new(scalar.on(double), false, source).with_immediate(immediate))
    }

    pub(super) fn float_binary(&mut self, op: Binary, a: Value, b: Value) -> VReg {
        let double = self.is_wide(a);
        let (scalar, (a, b)) = match op {
            Binary::Add => (Scalar::Add, self.commute(a, b)),
            Binary::Mul => (Scalar::Mul, self.commute(a, b)),
            Binary::Sub => (Scalar::Sub, (a, b)),
            Binary::Div => (Scalar::Div, (a, b)),
            Binary::Min | Binary::Max => {
                let (a, b, result) = (self.register(a), self.register(b), self.function.new_register(Content::Float));
                let operands = [Operand::reg_use(a), Operand::reg_use(b), Operand::reg_def(result)];
                self.push(Inst::FloatExtreme { result, a, b, double, is_max: op == Binary::Max }, &operands);
                return result;
            }
            _ => unreachable!("{op:?} of floating-point numbers"),
        };
        let (a, b) = (self.register(a), self.source(b));
        self.define(Content::Float, Plain::new(scalar.on(double), false, b).with_second(a))
    }

    /// Chooses by a mask. The condition compares numbers of the result's type.
    pub(super) fn float_select(&mut self, cond: Cond, [a, b, if_true, if_false]: [Value; 4]) -> VReg {
        let (if_set, if_clear) = if cond.negated { (if_false, if_true) } else { (if_true, if_false) };
        let (double, is_less) = (self.is_wide(a), cond.test == Test::FloatLt);
        // These two give their second operand unless the first is strictly beyond it, just as such a choice does.
        if let Some(extreme) =
            [((a, b), Scalar::Min), ((b, a), Scalar::Max)].iter().find(|it| is_less && it.0 == (if_set, if_clear))
        {
            let (first, second) = (self.register(if_set), self.source(if_clear));
            return self.define(Content::Float, Plain::new(extreme.1.on(double), false, second).with_second(first));
        }
        let (left, right) = (self.register(a), self.source(b));
        let predicate = Immediate::Byte(opcodes::float_predicate(cond.test).cast_signed());
        let compare = Plain::new(Scalar::Mask.on(double), false, right).with_second(left).with_immediate(predicate);
        let mask = self.define(Content::Float, compare);
        let [set, clear] = [(opcodes::VANDPS, if_set), (opcodes::VANDNPS, if_clear)].map(|(opcode, value)| {
            let value = Source::Register(self.register(value));
            self.define(Content::Float, Plain::new(opcode, false, value).with_second(mask))
        });
        self.define(Content::Float, Plain::new(opcodes::VORPS, false, Source::Register(set)).with_second(clear))
    }

    pub(super) fn fused_multiply_add(&mut self, a: Value, b: Value, c: Value) -> VReg {
        let (double, a, b, c) = (self.is_wide(a), self.register(a), self.register(b), self.source(c));
        self.update(a, Plain::new(opcodes::VFMADD213, double, c).with_second(b))
    }

    /// Converts `a` to the type of `result`.
    pub(super) fn convert(&mut self, conversion: Conversion, a: Value, result: Value) -> VReg {
        let (from, to, wide) = (self.graph[a].ty, self.graph[result].ty, self.is_wide(result));
        let (opcode, kind) = match (conversion, from, to) {
            (Conversion::ToByte, ..) => (opcodes::MOVSX_BYTE, Kind::Byte),
            (Conversion::ToChar, ..) => (opcodes::MOVZX_WORD, Kind::Char),
            (Conversion::ToShort, ..) => (opcodes::MOVSX_WORD, Kind::Short),
            (Conversion::ZeroExtend, ..) => return self.zero_extended(a),
            (Conversion::Bits, Type::I32 | Type::I64, _) => {
                let bits = self.source(a);
                return self.define(Content::Float, Plain::new(opcodes::VMOV_FROM_BITS, wide, bits));
            }
            (Conversion::Bits, ..) => return self.bits(a),
            (Conversion::Numeric, Type::I32, Type::I64) if self.graph[a].stamp.bounds().0 >= 0 => {
                return self.zero_extended(a);
            }
            (Conversion::Numeric, Type::I32, Type::I64) => (opcodes::MOVSXD, Kind::Int),
            (Conversion::Numeric, Type::I64, Type::I32) => {
                let (least, greatest) = self.graph[a].stamp.bounds();
                self.unextended[result] = least < 0 || greatest > u32::MAX.into();
                return self.register(a);
            }
            (Conversion::Numeric, Type::I32 | Type::I64, _) => {
                let source = self.source(a);
                return self.define(Content::Float, Plain::new(Scalar::FromInteger.on(wide), self.is_wide(a), source));
            }
            (Conversion::Numeric, _, Type::F32 | Type::F64) => {
                let source = self.source(a);
                return self.define(Content::Float, Plain::new(Scalar::Convert.on(!wide), false, source));
            }
            (Conversion::Numeric, ..) => {
                let (input, result) = (self.register(a), self.word());
                let inst = Inst::Truncate { result, input, double: from == Type::F64, wide };
                self.push(inst, &[Operand::reg_use(input), Operand::reg_def(result)]);
                return result;
            }
        };
        let source = self.low_bytes(a, kind);
        self.define(Content::Word, Plain::new(opcode, wide, source))
    }

    /// A general register with the value, or with its bits if it is a floating-point number.
    pub(super) fn bits(&mut self, value: Value) -> VReg {
        if !self.graph[value].ty.is_float() {
            return self.register(value);
        }
        if let Some(bits) = self.constant_bits(value) {
            return self.load_immediate(Content::Word, bits);
        }
        let (input, result) = (self.register(value), self.word());
        let plain = Plain::new(opcodes::VMOV_TO_BITS, self.is_wide(value), Source::Register(result)).with_reg(input);
        self.push(Inst::Pure(plain), &[Operand::reg_use(input), Operand::reg_def(result)]);
        result
    }
}
