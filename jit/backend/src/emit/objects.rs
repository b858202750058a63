//! Emits what has a fast path in line and a call of the runtime out of line: allocation, locks, polls, stores that may
//! hit a final field, and the searches of a class's supertypes.

use dynasmrt::{DynamicLabel, DynasmApi};
use rjvm_optimizer::ir::{Atomic, ClassId, Kind, StateId};
use rjvm_runtime::execution::code::Callee;
use rjvm_runtime::execution::constant_fields::Update;
use rjvm_runtime::execution::entries::{Entry, StoreShape};
use rjvm_runtime::model::layout::{ARRAY_BASE_OFFSET, HEADER_SIZE, OBJECT_ALIGNMENT, REFERENCE_SHIFT};
use rjvm_runtime::model::stubs;
use rjvm_x64::asm;
use rjvm_x64::masm::{ReferenceSlot, Size, Supertype};
use rjvm_x64::offsets::{object, supertype, thread};

use super::Emitter;
use super::encode::{Place, encode};
use super::records::basic_type;
use crate::machine::instruction::{CheckedWrite, Immediate, Number};
use crate::machine::opcodes::{self, Alu, Flags};
use crate::machine::operand::VReg;
use crate::machine::registers::{R11, RAX, RBX, RDI, THREAD, XMM15};
use crate::metadata;

/// An object of at most this many bytes is zeroed without a loop.
const UNROLLED_ZEROING: u32 = 256;

impl<'a> Emitter<'a> {
    /// Emits `fast`, which gets the label of a call of `entry` that goes on after it.
    fn with_slow_path(
        &mut self,
        (entry, arguments): (Entry, Vec<Number>),
        result: Option<VReg>,
        state: StateId,
        fast: impl FnOnce(&mut Self, DynamicLabel),
    ) {
        let done = self.ops.label();
        let slow = self.out_of_line(move |this| {
            this.call_runtime(entry, &arguments, result, state);
            this.jump(done);
        });
        fast(self, slow);
        self.bind(done);
    }

    pub(super) fn poll(&mut self, state: StateId) {
        self.with_slow_path((Entry::Poll, Vec::new()), None, state, |this, slow| {
            this.alu_immediate(Alu::Cmp, false, Place::at(THREAD, thread::POLL), 0);
            this.jump_if(Flags::NOT_EQUAL, slow);
        });
    }

    pub(super) fn allocate(&mut self, result: VReg, class: ClassId, size: u32, initialized: u64, state: StateId) {
        let (address, class) = (self.register(result), Number::Class(class));
        self.with_slow_path((Entry::NewInstance, vec![class]), Some(result), state, |this, slow| {
            this.ops.allocate(address, Size::Constant(size), slow);
            this.zero(address, HEADER_SIZE, size, initialized);
            this.store_number(true, Place::at(address, object::CLASS), class);
            this.compress(address);
        });
    }

    pub(super) fn allocate_array(&mut self, result: VReg, class: Number, length: Number, kind: Kind, state: StateId) {
        let (address, shift) = (self.register(result), kind.log2_size());
        self.with_slow_path((Entry::NewArray, vec![class, length]), Some(result), state, |this, slow| {
            match length {
                Number::Known(length) if length <= UNROLLED_ZEROING >> shift => {
                    let size = (ARRAY_BASE_OFFSET + (length << shift)).next_multiple_of(OBJECT_ALIGNMENT as u32);
                    this.ops.allocate(address, Size::Constant(size), slow);
                    this.zero(address, ARRAY_BASE_OFFSET, size, 0);
                }
                _ => {
                    match length {
                        Number::Known(length) => this.load_number(R11, u64::from(length) << shift),
                        Number::Class(_) => unreachable!("an array's length is not a class"),
                        Number::In(length) => {
                            let index = Some(this.register(length));
                            this.op(
                                opcodes::LEA,
                                true,
                                R11,
                                Place::Memory { base: None, index, shift: shift as u8, offset: 0 },
                            );
                        }
                    }
                    this.ops.round_array_size();
                    this.ops.allocate(address, Size::In(R11), slow);
                    this.ops.zero_allocation(address);
                }
            }
            this.store_number(true, Place::at(address, object::CLASS), class);
            this.store_number(true, Place::at(address, object::LENGTH), length);
            this.compress(address);
        });
    }

    /// Zeroes a new object from `offset` on, but for the four-byte words that have a bit in `initialized`.
    fn zero(&mut self, address: u8, mut offset: u32, size: u32, initialized: u64) {
        if size > ARRAY_BASE_OFFSET + UNROLLED_ZEROING {
            return self.ops.zero_allocation(address);
        }
        let mut has_zero_vector = false;
        while offset < size {
            let skipped = initialized.checked_shr(offset / 4).unwrap_or(0);
            let (place, room) = (Place::at(address, offset as i32), size - offset);
            offset += if skipped & 1 == 1 {
                4
            } else if room >= 16 && skipped & 0b1100 != 0b1100 {
                if !std::mem::replace(&mut has_zero_vector, true) {
                    encode(&mut *self.ops, opcodes::VXORPS, false, XMM15, XMM15, Place::Register(XMM15));
                }
                self.op(opcodes::VMOVUPS_STORE, false, XMM15, place);
                16
            } else {
                self.store_number(room >= 8, place, Number::Known(0));
                room.min(8)
            };
        }
    }

    fn store_number(&mut self, wide: bool, place: Place, number: Number) {
        match number {
            Number::In(register) => self.op(opcodes::STORE, wide, self.register(register), place),
            Number::Known(bits) => {
                self.op(opcodes::STORE_IMMEDIATE, wide, 0, place);
                self.ops.push_u32(bits);
            }
            Number::Class(class) => {
                self.op(opcodes::STORE_IMMEDIATE, wide, 0, place);
                self.immediate(Immediate::Class(class));
            }
        }
    }

    fn compress(&mut self, address: u8) {
        self.op(opcodes::SHR_IMMEDIATE, true, 0, Place::Register(address));
        self.immediate(Immediate::Byte(REFERENCE_SHIFT as i8));
    }

    pub(super) fn lock(&mut self, object: VReg, state: StateId) {
        let register = self.register(object);
        self.with_slow_path((Entry::MonitorEnter, vec![Number::In(object)]), None, state, |this, slow| {
            this.ops.lock(register, slow);
        });
    }

    pub(super) fn unlock(&mut self, object: VReg) {
        let (object, done) = (self.register(object), self.ops.label());
        let slow = self.out_of_line(move |this| {
            this.op(opcodes::LOAD, false, R11, Place::Register(object));
            this.ops.call_stub(stubs::get().release_lock);
            this.jump(done);
        });
        self.ops.unlock(object, slow);
        self.bind(done);
    }

    pub(super) fn emit_write_barrier(&mut self, slot: Place) {
        if let Place::Memory { base: None, index: Some(object), offset, .. } = slot {
            return self.ops.emit_write_barrier(ReferenceSlot::Field { object, offset: offset.cast_unsigned() });
        }
        self.op(opcodes::LEA, true, R11, slot);
        self.ops.emit_write_barrier(ReferenceSlot::AddressInR11);
    }

    pub(super) fn checked_write(&mut self, write: &'a CheckedWrite, state: StateId) {
        let update = match write.atomic {
            None => Update::Set,
            Some(Atomic::CompareAndSet) => Update::CompareAndSet,
            Some(Atomic::CompareAndExchange) => Update::CompareAndExchange,
            Some(Atomic::Exchange) => Update::Exchange,
            Some(Atomic::Add) => Update::Add,
        };
        let shape = StoreShape { ty: basic_type(write.kind), update, by_bytecode: write.is_bytecode };
        let (expected, shape) = (write.expected.map_or(Number::Known(0), Number::In), shape.bits().cast_unsigned());
        let arguments =
            vec![Number::In(write.object), write.offset, Number::In(write.value), expected, Number::Known(shape)];
        self.with_slow_path((Entry::Store, arguments), write.result, state, |this, slow| {
            let (object, unfolded) = (this.register(write.object), this.ops.label());
            if write.may_be_null {
                this.op(opcodes::TEST, false, object, Place::Register(object));
                this.jump_if(Flags::EQUAL, unfolded);
            }
            this.ops.jump_if_folded(object, slow);
            this.bind(unfolded);
            this.write(write, object);
        });
    }

    fn write(&mut self, write: &CheckedWrite, object: u8) {
        let (value, wide) = (self.register(write.value), write.kind.log2_size() == 3);
        let place = match write.offset {
            Number::Known(offset) => Place::in_object(object, offset.cast_signed()),
            Number::Class(_) => unreachable!("a field's offset is not a class"),
            Number::In(offset) => Place::Memory {
                base: Some(self.register(offset)),
                index: Some(object),
                shift: REFERENCE_SHIFT as u8,
                offset: 0,
            },
        };
        match write.atomic {
            None => self.op(opcodes::store(write.kind.log2_size()), wide, value, place),
            Some(atomic) => {
                self.op(
                    opcodes::LOAD,
                    true,
                    RAX,
                    Place::Register(self.register(write.expected.unwrap_or(write.value))),
                );
                self.atomic(atomic, wide, place, if write.expected.is_some() { value } else { RAX });
            }
        }
        if write.kind == Kind::Ref {
            self.emit_write_barrier(place);
        }
    }

    pub(super) fn jump_on_subtype(&mut self, class: VReg, of: Number, outcome: bool, target: DynamicLabel) {
        let of = match of {
            Number::Class(class) => Supertype::Known(metadata::class(class)),
            Number::Known(_) => unreachable!("a supertype is not an integer"),
            Number::In(register) => Supertype::In(self.register(register)),
        };
        let (class, failed) = (self.register(class), if outcome { self.ops.label() } else { target });
        match of {
            Supertype::Known(_) => self.find_supertype(class, of, failed),
            Supertype::In(_) => self.ops.jump_unless_subtype(class, of, failed),
        }
        if outcome {
            self.jump(target);
            self.bind(failed);
        }
    }

    /// Leaves the slot of a supertype that is not in the display in `r11`. Only the first probe is in line.
    fn find_supertype(&mut self, class: u8, target: Supertype, missing: DynamicLabel) {
        let found = self.ops.label();
        let search = self.out_of_line(move |this| {
            this.ops.search_supertypes(target, missing);
            this.jump(found);
        });
        self.ops.probe_supertypes(class, target);
        self.jump_if(Flags::NOT_EQUAL, search);
        self.bind(found);
    }

    /// Puts the method that a call's receiver selects into `rbx`.
    pub(super) fn select_interface_method(&mut self, interface: ClassId, index: u32, state: StateId) {
        let missing = self.out_of_line(move |this| {
            this.load_relocated(RBX, Immediate::Class(interface));
            this.ops.call_stub(stubs::get().incompatible_receiver);
            this.record_call(Callee::Runtime, state);
            asm!(this.ops; ud2);
        });
        self.op(opcodes::LOAD, false, RBX, Place::in_object(RDI, object::CLASS));
        self.find_supertype(RBX, Supertype::Known(metadata::class(interface)), missing);
        self.op(opcodes::LOAD, false, R11, Place::at(R11, supertype::METHODS));
        self.op(opcodes::LOAD, false, RBX, Place::at(R11, 4 * index.cast_signed()));
    }
}
