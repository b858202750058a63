//! Turns values into operands, and appends instructions of the common shapes.
//!
//! Invariant: no constant stays in a register, but for a floating-point one in a loop. Each use takes it as an immediate,
//! reads it from the pool, or loads it again just before.

use rjvm_optimizer::ir::{Constant, Kind, Type, Value};

use super::Lowering;
use crate::machine::function::Content;
use crate::machine::instruction::{Immediate, Inst, Operands, Plain, Source};
use crate::machine::opcodes::{self, Opcode};
use crate::machine::operand::{Operand, VReg};

/// What a register with a value of this type holds.
pub(super) fn content_of(ty: Type) -> Content {
    match ty {
        Type::Ref => Content::Reference,
        Type::F32 | Type::F64 => Content::Float,
        Type::Void | Type::I32 | Type::I64 => Content::Word,
    }
}

impl Lowering<'_> {
    pub(super) fn push(&mut self, inst: Inst, operands: &[Operand]) {
        self.function.code.push(inst, operands);
    }

    pub(super) fn word(&mut self) -> VReg {
        self.function.new_register(Content::Word)
    }

    /// The bits of a constant that needs no relocation, zero-extended.
    pub(super) fn constant_bits(&self, value: Value) -> Option<u64> {
        match self.graph.as_constant(value)? {
            Constant::I32(number) => Some(number.cast_unsigned().into()),
            Constant::I64(number) => Some(number.cast_unsigned()),
            Constant::F32(bits) => Some(bits.into()),
            Constant::F64(bits) => Some(bits),
            Constant::Null => Some(0),
            Constant::Object(_) | Constant::Class(_) | Constant::Method(_) | Constant::CallStub(_) => None,
        }
    }

    /// The bits of such a constant, if an instruction of its width can hold them.
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        let bits = self.constant_bits(value)?;
        if self.is_wide(value) { i32::try_from(bits.cast_signed()).ok() } else { Some(bits as i32) }
    }

    /// A constant that is an address.
    fn relocated_immediate(&self, value: Value) -> Option<Immediate> {
        match self.graph.as_constant(value)? {
            Constant::Object(object) => Some(Immediate::Object(object)),
            Constant::Class(class) => Some(Immediate::Class(class)),
            Constant::Method(method) => Some(Immediate::Method(method)),
            Constant::CallStub(address) => Some(Immediate::CallStub(address)),
            _ => None,
        }
    }

    /// Any constant that fits in the four bytes of an immediate.
    pub(super) fn long_immediate(&self, value: Value) -> Option<Immediate> {
        self.relocated_immediate(value).or(self.immediate(value).map(Immediate::Long))
    }

    pub(super) fn load_immediate(&mut self, content: Content, bits: u64) -> VReg {
        let result = self.function.new_register(content);
        self.push(Inst::Constant { result, bits }, &[Operand::reg_def(result)]);
        result
    }

    /// What was put in a register for a value before a loop around this block.
    pub(super) fn hoisted(&self, value: Value) -> Option<VReg> {
        let mut hoisted = self.plan.loops.enclosing(self.block).flat_map(|id| &self.hoisted_for[id]);
        hoisted.find(|(known, _)| *known == value).map(|&(_, register)| register)
    }

    /// A register with the value. The upper half of an `int` may hold anything.
    pub(super) fn register(&mut self, value: Value) -> VReg {
        if let Some(immediate) = self.relocated_immediate(value) {
            let result = self.function.new_register(content_of(self.graph[value].ty));
            self.push(Inst::Relocated { result, immediate }, &[Operand::reg_def(result)]);
            return result;
        }
        match self.constant_bits(value) {
            Some(bits) => {
                let ty = self.graph[value].ty;
                let hoisted = if ty.is_float() { self.hoisted(value) } else { None };
                hoisted.unwrap_or_else(|| self.load_immediate(content_of(ty), bits))
            }
            None => self.registers[value].unwrap_or_else(|| panic!("{value} is used before it is defined")),
        }
    }

    /// A register with the value, and nothing above an `int`.
    pub(super) fn zero_extended(&mut self, value: Value) -> VReg {
        let register = self.register(value);
        if !self.unextended[value] {
            return register;
        }
        self.define(Content::Word, Plain::new(opcodes::LOAD, false, Source::Anywhere(register)))
    }

    /// The value as the operand that may be in memory.
    pub(super) fn source(&mut self, value: Value) -> Source {
        if self.is_foldable_load(value) {
            return Source::Memory(self.load_address(value));
        }
        match self.constant_bits(value) {
            Some(bits) if self.graph[value].ty.is_float() => {
                self.hoisted(value).map_or(Source::Pooled(bits), Source::Anywhere)
            }
            Some(bits) if self.immediate(value).is_none() => Source::Pooled(bits),
            _ => Source::Anywhere(self.register(value)),
        }
    }

    /// Like [`Self::source`], for an instruction that reads only as many bytes as `kind` has.
    pub(super) fn low_bytes(&mut self, value: Value, kind: Kind) -> Source {
        match self.deferrable_load(value) {
            Some(loaded) if loaded.log2_size() >= kind.log2_size() => Source::Memory(self.load_address(value)),
            _ => Source::Anywhere(self.register(value)),
        }
    }

    /// Appends an instruction that puts a new value in its `reg` operand.
    pub(super) fn define(&mut self, content: Content, plain: Plain) -> VReg {
        let result = self.function.new_register(content);
        let mut operands = plain.inputs();
        operands.push(Operand::reg_def(result));
        self.push(Inst::Pure(plain.with_reg(result)), &operands);
        result
    }

    /// Appends an instruction that reads `input` in its `reg` operand, and puts a new value there.
    pub(super) fn update(&mut self, input: VReg, plain: Plain) -> VReg {
        let result = self.function.new_register(self.function.content(input));
        self.push(Inst::Pure(plain.with_reg(result)), &overwriting(input, result, plain.inputs()));
        result
    }

    /// Like [`Self::update`], for an instruction whose only register is its `r/m` operand.
    pub(super) fn update_in_place(&mut self, opcode: Opcode, wide: bool, input: VReg, immediate: Immediate) -> VReg {
        let result = self.word();
        let plain = Plain::new(opcode, wide, Source::Register(result)).with_immediate(immediate);
        self.push(Inst::Pure(plain), &overwriting(input, result, Operands::new()));
        result
    }

    /// Appends an instruction that only reads its registers.
    pub(super) fn perform(&mut self, plain: Plain) {
        self.push(Inst::Effect(plain), &plain.inputs());
    }
}

/// Adds to `operands` that `result` takes the register of `input`.
pub(super) fn overwriting(input: VReg, result: VReg, mut operands: Operands) -> Operands {
    operands.extend([Operand::reg_use(input), Operand::reg_reuse_def(result)]);
    operands
}
