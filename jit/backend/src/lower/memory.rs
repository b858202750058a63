//! Selects loads, stores and their addresses.
//!
//! A load with one user becomes that user's memory operand if nothing is written in between. The load is lowered all
//! the same, and dropped later for want of a reader.

use std::mem::offset_of;

use rjvm_optimizer::ir::{Access, Atomic, Binary, Kind, Op, Value};
use rjvm_runtime::model::Class;
use rjvm_runtime::model::layout::{ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET, CLASS_OFFSET, MARK_OFFSET, REFERENCE_SHIFT};
use rjvm_runtime::model::thread::ThreadData;

use super::Lowering;
use super::operands::{content_of, overwriting};
use crate::machine::function::Content;
use crate::machine::instruction::{Address, CheckedWrite, Immediate, Inst, Number, Plain, Source};
use crate::machine::opcodes::{self, Alu, Scalar};
use crate::machine::operand::{Operand, VReg};
use crate::machine::registers::{RAX, general};

const FAULT_FLAG_OFFSET: usize = offset_of!(ThreadData, has_faulted);
const DECODING_SHIFT: u8 = REFERENCE_SHIFT as u8;
/// Offsets up to this leave room in a displacement for an element's size and the array's header.
const SMALL_OFFSET: i32 = 1 << 24;

/// What the operation reads, if it is a single load.
pub(super) fn loaded_kind(op: Op) -> Option<Kind> {
    match op {
        Op::LoadField(field, _) | Op::LoadMeta(field) | Op::LoadThread(field) => Some(field.kind),
        Op::LoadElement(kind) | Op::LoadRaw(kind, _) => Some(kind),
        Op::LoadClass | Op::ElementClass | Op::VirtualMethod | Op::LoadMark | Op::ArrayLength => Some(Kind::Int),
        Op::ClassMirror => Some(Kind::Ref),
        Op::LoadFaultFlag => Some(Kind::Byte),
        _ => None,
    }
}

fn needs_weak_load_barrier(op: Op) -> bool {
    matches!(op, Op::LoadField(_, access) if access.contains(Access::WEAK))
}

impl Lowering<'_> {
    /// What `value` loads, if its one user may do the load itself.
    pub(super) fn deferrable_load(&self, value: Value) -> Option<Kind> {
        let op = self.graph[value].op;
        loaded_kind(op)
            .filter(|_| self.uses[value] == 1 && self.defined_at[value] == self.epoch && !needs_weak_load_barrier(op))
    }

    /// Whether `value` is such a load, and one that needs no extension.
    pub(super) fn is_foldable_load(&self, value: Value) -> bool {
        self.deferrable_load(value).is_some_and(|kind| kind.log2_size() >= 2)
    }

    pub(super) fn load(&mut self, value: Value, kind: Kind) -> VReg {
        let opcode = match kind {
            Kind::Byte => opcodes::MOVSX_BYTE,
            Kind::Char => opcodes::MOVZX_WORD,
            Kind::Short => opcodes::MOVSX_WORD,
            Kind::Int | Kind::Long | Kind::Ref => opcodes::LOAD,
            Kind::Float | Kind::Double => Scalar::Load.on(kind == Kind::Double),
        };
        let plain = Plain::new(opcode, kind == Kind::Long, Source::Memory(self.load_address(value)));
        let result = self.define(content_of(kind.ty()), plain);
        if needs_weak_load_barrier(self.graph[value].op) {
            self.push(Inst::WeakLoadBarrier(result), &[Operand::reg_use(result)]);
        }
        result
    }

    /// The address that a load reads, or that a store or an atomic update writes.
    pub(super) fn load_address(&mut self, value: Value) -> Address {
        let node = &self.graph[value];
        let args = &node.args;
        match node.op {
            Op::LoadField(field, _) | Op::StoreField(field, _) => self.field_address(args[0], field.offset as i32),
            Op::LoadClass => self.field_address(args[0], CLASS_OFFSET as i32),
            Op::LoadMark => self.field_address(args[0], MARK_OFFSET as i32),
            Op::ArrayLength => self.field_address(args[0], ARRAY_LENGTH_OFFSET as i32),
            Op::LoadElement(kind) | Op::StoreElement(kind) => self.element_address(args[0], args[1], kind),
            Op::LoadRaw(..) | Op::StoreRaw(..) | Op::Atomic(..) => self.raw_address(args[0], args[1]),
            Op::LoadThread(field) => Address::in_thread(field.offset as usize),
            Op::LoadFaultFlag => Address::in_thread(FAULT_FLAG_OFFSET),
            Op::LoadMeta(field) => self.metadata_address(args[0], field.offset as usize),
            Op::ElementClass => self.metadata_address(args[0], offset_of!(Class, component)),
            Op::ClassMirror => self.metadata_address(args[0], offset_of!(Class, mirror)),
            Op::VirtualMethod => match self.immediate(args[1]) {
                Some(index) => self.metadata_address(args[0], Class::VTABLE_OFFSET + 4 * index as usize),
                None => {
                    let (class, index) = (self.zero_extended(args[0]), self.zero_extended(args[1]));
                    Address::indexed(class, index, 2, Class::VTABLE_OFFSET as i32)
                }
            },
            op => unreachable!("{op:?} has no address"),
        }
    }

    pub(super) fn metadata_address(&mut self, metadata: Value, offset: usize) -> Address {
        Address::at(self.zero_extended(metadata), offset as i32)
    }

    pub(super) fn field_address(&mut self, object: Value, offset: i32) -> Address {
        match self.decoded(object) {
            Some(address) => Address::at(address, offset),
            None => Address::scaled(self.register(object), DECODING_SHIFT, offset),
        }
    }

    pub(super) fn element_address(&mut self, array: Value, index: Value, kind: Kind) -> Address {
        let (shift, first) = (kind.log2_size() as u8, ARRAY_BASE_OFFSET as i32);
        if let Some(index @ 0..SMALL_OFFSET) = self.immediate(index) {
            return self.field_address(array, first + (index << shift));
        }
        // The index is not negative, so only a sum whose variable part is negative differs from the sum in 64 bits.
        let (variable, constant) = match self.split_sum(index) {
            Some((variable, constant)) if constant < 0 || self.is_natural(variable) => (variable, constant),
            _ => (index, 0),
        };
        let (index, offset) = (self.zero_extended(variable), first + (constant << shift));
        if shift == 0 && self.decoded(array).is_none() {
            return Address::indexed(index, self.register(array), DECODING_SHIFT, offset);
        }
        Address::indexed(self.decode(array), index, shift, offset)
    }

    fn is_natural(&self, value: Value) -> bool {
        self.graph[value].stamp.bounds().0 >= 0 || self.indexed_in[value] == Some(self.block)
    }

    /// The parts of a sum of a variable and a small constant.
    fn split_sum(&self, value: Value) -> Option<(Value, i32)> {
        let node = &self.graph[value];
        let constant = (node.op == Op::Binary(Binary::Add)).then(|| self.immediate(node.args[1]))??;
        let is_cheaper = self.is_local(value) && (-SMALL_OFFSET..SMALL_OFFSET).contains(&constant);
        is_cheaper.then(|| (node.args[0], constant))
    }

    pub(super) fn raw_address(&mut self, base: Value, offset: Value) -> Address {
        if let Some(offset) = self.immediate(offset) {
            return self.field_address(base, offset);
        }
        let (variable, constant) = self.split_sum(offset).unwrap_or((offset, 0));
        let variable = self.register(variable);
        if self.immediate(base) == Some(0) {
            return Address::at(variable, constant);
        }
        Address::indexed(variable, self.register(base), DECODING_SHIFT, constant)
    }

    /// Lowers a store of any kind.
    pub(super) fn store(&mut self, store: Value, kind: Kind, access: Access) {
        let args = &self.graph[store].args;
        let (object, value) = (args[0], args[args.len() - 1]);
        if self.needs_check(object, access) {
            self.checked_write(store, None, kind);
            return;
        }
        let address = self.load_address(store);
        if !self.update_memory(store, address, kind, value) {
            self.store_at(address, kind, value);
        }
        if kind == Kind::Ref && self.immediate(value) != Some(0) && self.newest != Some(object) {
            self.push(Inst::WriteBarrier(address), &address.inputs());
        }
    }

    pub(super) fn clear_fault_flag(&mut self) {
        let flag = Source::Memory(Address::in_thread(FAULT_FLAG_OFFSET));
        self.perform(Plain::new(opcodes::STORE_IMMEDIATE_BYTE, false, flag).with_immediate(Immediate::Byte(0)));
    }

    fn needs_check(&self, object: Value, access: Access) -> bool {
        access.contains(Access::CHECKED) && self.immediate(object) != Some(0)
    }

    /// Makes one instruction of `field += x` and the like, if `value` is such a sum and nothing else needs it.
    fn update_memory(&mut self, store: Value, address: Address, kind: Kind, value: Value) -> bool {
        let node = &self.graph[value];
        let alu = match node.op {
            Op::Binary(Binary::Add) => Alu::Add,
            Op::Binary(Binary::Sub) => Alu::Sub,
            Op::Binary(Binary::And) => Alu::And,
            Op::Binary(Binary::Or) => Alu::Or,
            Op::Binary(Binary::Xor) => Alu::Xor,
            _ => return false,
        };
        let (old, operand, store) = (node.args[0], node.args[1], &self.graph[store]);
        let same_place = match (self.graph[old].op, store.op) {
            (Op::LoadField(loaded, _), Op::StoreField(stored, _)) => loaded == stored,
            (Op::LoadElement(loaded), Op::StoreElement(stored)) => loaded == stored,
            _ => false,
        } && store.args.starts_with(&self.graph[old].args);
        if !(same_place
            && matches!(kind, Kind::Int | Kind::Long)
            && self.uses[value] == 1
            && self.is_foldable_load(old))
        {
            return false;
        }
        let (wide, target) = (kind == Kind::Long, Source::Memory(address));
        let plain = match self.immediate(operand).map(Immediate::shortest) {
            Some(immediate) => {
                Plain::new(alu.with_immediate(immediate.is_byte()), wide, target).with_immediate(immediate)
            }
            None => Plain::new(alu.on_memory(), wide, target).with_reg(self.register(operand)),
        };
        self.perform(plain);
        true
    }

    pub(super) fn store_at(&mut self, address: Address, kind: Kind, value: Value) {
        let (wide, target) = (kind.log2_size() == 3, Source::Memory(address));
        let plain = match (self.long_immediate(value), kind) {
            (Some(Immediate::Long(number)), Kind::Byte) => {
                Plain::new(opcodes::STORE_IMMEDIATE_BYTE, false, target).with_immediate(Immediate::Byte(number as i8))
            }
            (Some(Immediate::Long(number)), Kind::Char | Kind::Short) => {
                Plain::new(opcodes::STORE_IMMEDIATE_WORD, false, target).with_immediate(Immediate::Short(number as i16))
            }
            (Some(immediate), _) => Plain::new(opcodes::STORE_IMMEDIATE, wide, target).with_immediate(immediate),
            (None, Kind::Float | Kind::Double) => {
                Plain::new(Scalar::Store.on(wide), false, target).with_reg(self.register(value))
            }
            (None, _) => Plain::new(opcodes::store(kind.log2_size()), wide, target).with_reg(self.register(value)),
        };
        self.perform(plain);
    }

    pub(super) fn atomic(&mut self, update: Value, atomic: Atomic, kind: Kind, access: Access) -> VReg {
        let args = &self.graph[update].args;
        self.unextended[update] = kind == Kind::Int;
        if self.needs_check(args[0], access) {
            return self.checked_write(update, Some(atomic), kind).expect("an atomic update has a result");
        }
        let (address, operand) = (self.load_address(update), self.register(args[args.len() - 1]));
        let result = self.function.new_register(content_of(self.graph[update].ty));
        let mut operands = address.inputs();
        let value = if let Atomic::CompareAndSet | Atomic::CompareAndExchange = atomic {
            let expected = self.copy_of(args[2]);
            operands.extend([Operand::reg_use(operand), Operand::reg_fixed_use(expected, general(RAX))]);
            operands.push(Operand::reg_fixed_def(result, general(RAX)));
            operand
        } else {
            operands = overwriting(operand, result, operands);
            result
        };
        self.push(Inst::Atomic { atomic, wide: kind == Kind::Long, address, value }, &operands);
        if kind == Kind::Ref {
            self.push(Inst::WriteBarrier(address), &address.inputs());
        }
        result
    }

    /// The value in a register of its own, so that fixing that register constrains no other operand.
    pub(super) fn copy_of(&mut self, value: Value) -> VReg {
        let source = Source::Anywhere(self.register(value));
        self.define(content_of(self.graph[value].ty), Plain::new(opcodes::LOAD, self.is_wide(value), source))
    }

    fn checked_write(&mut self, write: Value, atomic: Option<Atomic>, kind: Kind) -> Option<VReg> {
        let node = &self.graph[write];
        let (offset, is_bytecode) = match node.op {
            Op::StoreField(field, _) => (Number::Known(field.offset), true),
            _ => (self.number(node.args[1]), false),
        };
        let (object, value) = (self.register(node.args[0]), self.bits(node.args[node.args.len() - 1]));
        let compares = matches!(atomic, Some(Atomic::CompareAndSet | Atomic::CompareAndExchange));
        let expected = compares.then(|| self.register(node.args[2]));
        let result = atomic.map(|_| self.function.new_register(content_of(node.ty)));
        let inputs = [object, value].into_iter().chain(expected).map(Operand::reg_use).chain(offset.input());
        let operands =
            inputs.chain(result.map(|result| Operand::reg_fixed_def_at_start(result, general(RAX)))).collect();
        let may_be_null = !is_bytecode && !self.graph[node.args[0]].stamp.reference().non_null;
        let checked = CheckedWrite { atomic, kind, object, may_be_null, offset, value, expected, result, is_bytecode };
        self.safepoint(Inst::Write { write: Box::new(checked), state: self.state_of(write) }, operands, write);
        result
    }

    /// A value that is never negative, as a constant if it is a small one.
    pub(super) fn number(&mut self, value: Value) -> Number {
        if let Some(class) = self.graph.as_class(value) {
            return Number::Class(class);
        }
        match self.immediate(value) {
            Some(number @ 0..) => Number::Known(number.cast_unsigned()),
            _ => Number::In(self.zero_extended(value)),
        }
    }

    /// The address of an object in a register, which is computed if it is not at hand.
    pub(super) fn decode(&mut self, object: Value) -> VReg {
        self.decoded(object).unwrap_or_else(|| {
            let rotation = Immediate::Byte(64 - DECODING_SHIFT as i8);
            let plain =
                Plain::new(opcodes::RORX, true, Source::Register(self.register(object))).with_immediate(rotation);
            let address = self.define(Content::Address, plain);
            self.decoded_here.push((object, address));
            address
        })
    }

    /// The address of an object, if it was computed since the last call in this block, or before an enclosing loop.
    fn decoded(&self, object: Value) -> Option<VReg> {
        let here = self.decoded_here.iter().find(|(value, _)| *value == object);
        here.map(|&(_, address)| address).or_else(|| self.hoisted(object))
    }
}
