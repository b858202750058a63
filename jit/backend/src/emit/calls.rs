//! Emits calls: of Java methods, of the runtime, of C functions and of the deoptimization stub.

use dynasmrt::DynasmApi;
use rjvm_optimizer::ir::{self, Reason, StateId};
use rjvm_runtime::execution::code::{self, Trap};
use rjvm_runtime::execution::entries::Entry;
use rjvm_runtime::model::stubs;
use rjvm_x64::asm;
use rjvm_x64::offsets::method;

use super::Emitter;
use super::encode::Place;
use super::frame::argument;
use crate::machine::instruction::{Callee, Immediate, Number};
use crate::machine::opcodes;
use crate::machine::operand::VReg;
use crate::machine::registers::{R11, RBP, RBX, RSP};

fn runtime_entry(entry: ir::Entry) -> Entry {
    match entry {
        ir::Entry::ThrowNullPointer => Entry::ThrowNullPointer,
        ir::Entry::ThrowIndexOutOfBounds => Entry::ThrowIndexOutOfBounds,
        ir::Entry::ThrowClassCast => Entry::ThrowClassCast,
        ir::Entry::ThrowArrayStore => Entry::ThrowArrayStore,
        ir::Entry::ThrowDivisionByZero => Entry::ThrowDivisionByZero,
        ir::Entry::ThrowNegativeArraySize => Entry::ThrowNegativeArraySize,
        ir::Entry::Throw => Entry::Throw,
        ir::Entry::NewInstance => Entry::NewInstance,
        ir::Entry::NewMultiArray => Entry::NewMultiArray,
        ir::Entry::InitializeClass => Entry::InitializeClass,
    }
}

impl Emitter<'_> {
    pub(super) fn call(&mut self, callee: Callee, state: StateId) {
        match callee {
            Callee::Known(method) => self.load_relocated(RBX, Immediate::Method(method)),
            Callee::Loaded => {}
            Callee::Interface(interface, index) => self.select_interface_method(interface, index, state),
        }
        self.op(opcodes::CALL, false, 0, Place::at(RBX, method::COMPILED_ENTRY));
        self.record_call(code::Callee::Java, state);
    }

    /// Records a call that ends its block, with the block's landing pad if it has one.
    pub(super) fn record_call(&mut self, callee: code::Callee, state: StateId) {
        let landing_pad = (self.function.blocks[self.block].successors.len() > 1).then(|| self.successor(1));
        self.record(callee, state, landing_pad);
    }

    pub(super) fn call_entry(&mut self, entry: ir::Entry, result: VReg, state: StateId) {
        self.call_runtime(runtime_entry(entry), &[], Some(result), state);
    }

    /// Calls a runtime entry for the current instruction, which is a safepoint.
    pub(super) fn call_runtime(&mut self, entry: Entry, arguments: &[Number], result: Option<VReg>, state: StateId) {
        for (index, &number) in arguments.iter().enumerate() {
            let register = match number {
                Number::In(register) => self.register(register),
                Number::Known(bits) => {
                    self.load_number(R11, bits.into());
                    R11
                }
                Number::Class(class) => {
                    self.load_relocated(R11, Immediate::Class(class));
                    R11
                }
            };
            self.op(opcodes::STORE, true, register, argument(index));
        }
        if !self.has_frame {
            self.make_frame();
        }
        self.call_runtime_stub(entry);
        self.record_call(code::Callee::Runtime, state);
        if !self.has_frame {
            asm!(self.ops; leave);
        }
        if let Some(result) = result {
            self.op(opcodes::LOAD, true, self.register(result), Place::Register(R11));
        }
    }

    pub(super) fn call_runtime_stub(&mut self, entry: Entry) {
        self.load_number(R11, entry as u64);
        self.ops.call_stub(stubs::get().call_runtime);
    }

    pub(super) fn call_leaf(&mut self, function: usize) {
        self.start_immediate_move(R11, true);
        self.emit_relocation(code::Target::NativeFunction(function));
        asm!(self.ops; and rsp, BYTE -16; call r11);
        self.op(opcodes::LEA, true, RSP, Place::at(RBP, -(self.frame_size() as i32)));
    }

    pub(super) fn deoptimize(&mut self, state: StateId, reason: Reason) {
        if !self.has_frame {
            self.make_frame();
        }
        self.ops.call_stub(stubs::get().deoptimize);
        self.record(code::Callee::Guard(Trap { reason: reason as u8 }), state, None);
    }
}
