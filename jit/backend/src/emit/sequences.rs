//! Emits the arithmetic and memory operations that take more than one x86 instruction, and moves.

use dynasmrt::DynasmApi;
use rjvm_optimizer::ir::Atomic;
use rjvm_x64::asm;

use super::Emitter;
use super::encode::{Place, encode};
use crate::allocator::Location;
use crate::machine::instruction::{Condition, Immediate, Plain};
use crate::machine::opcodes::{self, Alu, Flags, Scalar};
use crate::machine::operand::VReg;
use crate::machine::registers::{Class, PReg, R11, RAX, RDX, XMM15, float};

impl Emitter<'_> {
    /// A move that the allocator asks for.
    pub(super) fn transfer(&mut self, from: Location, to: Location) {
        let (register, other, loads) = match (to, from) {
            (Location::Register(register), _) => (register, from, true),
            (_, Location::Register(register)) => (register, to, false),
            _ => {
                self.transfer(from, Location::Register(float(XMM15)));
                return self.transfer(Location::Register(float(XMM15)), to);
            }
        };
        let (opcode, wide) = match (register.class(), other.register().map(PReg::class), loads) {
            (Class::General, Some(Class::Float), _) => {
                let vector = other.register().map_or(0, PReg::number);
                return self.op(opcodes::VMOV_TO_BITS, true, vector, Place::Register(register.number()));
            }
            (Class::General, _, true) => (opcodes::LOAD, true),
            (Class::General, _, false) => (opcodes::STORE, true),
            (Class::Float, Some(Class::General), _) => (opcodes::VMOV_FROM_BITS, true),
            (Class::Float, Some(Class::Float), _) => (opcodes::VMOVAPS, false),
            (Class::Float, None, true) => (Scalar::Load.on(true), false),
            (Class::Float, None, false) => (Scalar::Store.on(true), false),
        };
        self.op(opcode, wide, register.number(), self.place_of(other));
    }

    pub(super) fn constant(&mut self, result: VReg, bits: u64) {
        let register = self.register(result);
        match (result.class(), bits) {
            (Class::General, _) => self.load_number(register, bits),
            (_, 0) => encode(&mut *self.ops, opcodes::VXORPS, false, register, register, Place::Register(register)),
            _ => {
                self.op(Scalar::Load.on(true), false, register, Place::Relative);
                let label = self.pooled(bits);
                self.refer_to(label, Immediate::None);
            }
        }
    }

    /// Puts `bits` in a general register. It may change the flags.
    pub(super) fn load_number(&mut self, register: u8, bits: u64) {
        if bits == 0 {
            self.op(Alu::Xor.on_register(), false, register, Place::Register(register));
        } else if let Ok(bits) = u32::try_from(bits) {
            self.start_immediate_move(register, false);
            self.ops.push_u32(bits);
        } else if let Ok(number) = i32::try_from(bits.cast_signed()) {
            self.op(opcodes::STORE_IMMEDIATE, true, 0, Place::Register(register));
            self.ops.push_i32(number);
        } else {
            self.start_immediate_move(register, true);
            self.ops.push_u64(bits);
        }
    }

    pub(super) fn divide(&mut self, divisor: VReg, wide: bool, signed: bool, may_overflow: bool) {
        let (divisor, done) = (Place::Register(self.register(divisor)), self.ops.label());
        if may_overflow {
            self.alu_immediate(Alu::Cmp, wide, divisor, -1);
            let by_minus_one = self.out_of_line(move |this| {
                this.op(opcodes::NEG, wide, 0, Place::Register(RAX));
                this.load_number(RDX, 0);
                this.jump(done);
            });
            self.jump_if(Flags::EQUAL, by_minus_one);
        }
        match (signed, wide) {
            (true, true) => asm!(self.ops; cqo),
            (true, false) => asm!(self.ops; cdq),
            (false, _) => self.load_number(RDX, 0),
        }
        self.op(if signed { opcodes::IDIV } else { opcodes::DIV }, wide, 0, divisor);
        self.bind(done);
    }

    pub(super) fn truncate(&mut self, result: VReg, input: VReg, double: bool, wide: bool) {
        let (result, input, done) = (self.register(result), self.register(input), self.ops.label());
        self.ops.truncate_float(result, input, double, wide);
        let out_of_range = self.out_of_line(move |this| {
            this.ops.saturate_float(result, input, double, wide);
            this.jump(done);
        });
        self.jump_if(Flags::OVERFLOW, out_of_range);
        self.bind(done);
    }

    /// `vminsd` and `vmaxsd` differ from Java only if the operands are equal or unordered.
    pub(super) fn float_extreme(&mut self, result: VReg, a: VReg, b: VReg, double: bool, is_max: bool) {
        let (result, a, b, done) =
            (self.register(result), self.register(a), Place::Register(self.register(b)), self.ops.label());
        self.op(Scalar::Compare.on(double), false, a, b);
        let special = self.out_of_line(move |this| {
            let unordered = this.ops.label();
            this.jump_if(Flags::PARITY, unordered);
            encode(&mut *this.ops, if is_max { opcodes::VANDPS } else { opcodes::VORPS }, false, result, a, b);
            this.jump(done);
            this.bind(unordered);
            encode(&mut *this.ops, Scalar::Add.on(double), false, result, a, b);
            this.jump(done);
        });
        self.jump_if(Flags::EQUAL, special);
        encode(&mut *self.ops, if is_max { Scalar::Max } else { Scalar::Min }.on(double), false, result, a, b);
        self.bind(done);
    }

    pub(super) fn boolean(&mut self, result: VReg, condition: Condition) {
        let result = self.register(result);
        if let Condition::Flags(test, flags) = condition {
            self.plain(test);
            return self.set_from_flags(result, flags);
        }
        let (holds, done) = (self.ops.label(), self.ops.label());
        self.jump_on(condition, true, holds);
        self.load_number(result, 0);
        self.jump(done);
        self.bind(holds);
        self.load_number(result, 1);
        self.bind(done);
    }

    fn set_from_flags(&mut self, register: u8, flags: Flags) {
        self.op(flags.set(), false, 0, Place::Register(register));
        self.op(opcodes::MOVZX_BYTE, false, register, Place::Register(register));
    }

    pub(super) fn choose(&mut self, result: VReg, chosen: VReg, wide: bool, condition: Condition) {
        let (is_float, chosen) = (result.class() != Class::General, Place::Register(self.register(chosen)));
        let result = self.register(result);
        if let (Condition::Flags(test, flags), false) = (condition, is_float) {
            self.plain(test);
            return self.op(flags.cmov(), wide, result, chosen);
        }
        let done = self.ops.label();
        self.jump_on(condition, false, done);
        self.op(if is_float { opcodes::VMOVAPS } else { opcodes::LOAD }, !is_float, result, chosen);
        self.bind(done);
        if !is_float && !wide {
            self.op(opcodes::LOAD, false, result, Place::Register(result));
        }
    }

    pub(super) fn sign(&mut self, result: VReg, test: Plain, positive: Flags, negative: Flags) {
        let result = self.register(result);
        self.plain(test);
        self.set_from_flags(result, positive);
        self.set_from_flags(R11, negative);
        self.op(Alu::Sub.on_register(), false, result, Place::Register(R11));
    }

    /// Leaves the result in `value`, or in `rax` if the update compares.
    pub(super) fn atomic(&mut self, atomic: Atomic, wide: bool, place: Place, value: u8) {
        let opcode = match atomic {
            Atomic::CompareAndSet | Atomic::CompareAndExchange => opcodes::LOCK_CMPXCHG,
            Atomic::Exchange => opcodes::XCHG,
            Atomic::Add => opcodes::LOCK_XADD,
        };
        self.op(opcode, wide, value, place);
        if atomic == Atomic::CompareAndSet {
            self.set_from_flags(RAX, Flags::EQUAL);
        }
    }
}
