//! Selects the instructions that pass arguments and results: the method's own entry, and calls of Java methods, of the
//! runtime and of C functions.

use std::mem::offset_of;

use rjvm_optimizer::ir::{CallTarget, Entry, Kind, Op, Type, Value};
use rjvm_runtime::classes::arrays::{move_elements, move_references};
use rjvm_runtime::model::Class;
use rjvm_runtime::model::layout::CLASS_OFFSET;
use rjvm_runtime::model::thread::ThreadData;

use super::Lowering;
use super::operands::content_of;
use crate::machine::function::Content;
use crate::machine::instruction::{Address, Callee, Inst, Operands, Plain, Source};
use crate::machine::opcodes;
use crate::machine::operand::{Operand, VReg};
use crate::machine::registers::{ARGUMENTS, RAX, RBX, float, general};

/// Where word `index` of a call's arguments lies in the thread.
pub fn argument_offset(index: usize) -> usize {
    offset_of!(ThreadData, arguments) + 8 * index
}

/// The C function that copies elements of this kind.
fn copier(kind: Kind) -> usize {
    if kind == Kind::Ref { move_references as *const () as usize } else { move_elements as *const () as usize }
}

impl Lowering<'_> {
    /// Takes the method's arguments.
    pub(super) fn enter(&mut self) {
        let params = &self.graph[self.graph.entry].params;
        let words: Vec<_> = params.iter().take(ARGUMENTS.len()).map(|&param| self.word_for(param)).collect();
        let operands: Operands = words
            .iter()
            .zip(ARGUMENTS)
            .map(|(&word, register)| Operand::reg_fixed_def(word, general(register)))
            .collect();
        self.push(Inst::Enter, &operands);
        for (index, &param) in params.iter().enumerate() {
            self.registers[param] = Some(match words.get(index) {
                Some(&word) => self.value_of_word(param, word),
                None => self.load_argument(param, index),
            });
        }
    }

    /// Takes a value from word `index` of the arguments in the thread.
    pub(super) fn load_argument(&mut self, value: Value, index: usize) -> VReg {
        let (ty, address) = (self.graph[value].ty, Address::in_thread(argument_offset(index)));
        let opcode = if ty.is_float() { opcodes::VMOV_FROM_BITS } else { opcodes::LOAD };
        self.define(content_of(ty), Plain::new(opcode, self.is_wide(value), Source::Memory(address)))
    }

    /// A general register for the word in which `value` arrives.
    fn word_for(&mut self, value: Value) -> VReg {
        self.function.new_register(if self.graph[value].ty == Type::Ref { Content::Reference } else { Content::Word })
    }

    fn value_of_word(&mut self, value: Value, word: VReg) -> VReg {
        let ty = self.graph[value].ty;
        self.unextended[value] = ty == Type::I32;
        if !ty.is_float() {
            return word;
        }
        self.define(Content::Float, Plain::new(opcodes::VMOV_FROM_BITS, self.is_wide(value), Source::Anywhere(word)))
    }

    /// A copy of the low half of `word`, which the collector knows to be a reference.
    pub(super) fn as_reference(&mut self, word: VReg) -> VReg {
        self.define(Content::Reference, Plain::new(opcodes::LOAD, false, Source::Anywhere(word)))
    }

    /// Puts the arguments from `first` on into the thread.
    fn pass_in_thread(&mut self, arguments: &[Value], first: usize) {
        for (index, &argument) in arguments.iter().enumerate().skip(first) {
            let address = Address::in_thread(argument_offset(index));
            if self.immediate(argument).is_some_and(|number| number >= 0) || self.graph.as_class(argument).is_some() {
                self.store_at(address, Kind::Long, argument);
            } else {
                let word =
                    if self.graph[argument].ty.is_float() { self.bits(argument) } else { self.zero_extended(argument) };
                self.perform(Plain::new(opcodes::STORE, true, Source::Memory(address)).with_reg(word));
            }
        }
    }

    pub(super) fn call(&mut self, call: Value, target: CallTarget) -> VReg {
        let mut arguments = self.graph[call].args.as_slice();
        let (callee, method) = match target {
            CallTarget::Direct(method) => (Callee::Known(method), None),
            CallTarget::Interface(interface, index) => (Callee::Interface(interface, index), None),
            CallTarget::Virtual(index) => {
                let header = Source::Memory(self.field_address(arguments[0], CLASS_OFFSET as i32));
                let class = self.define(Content::Word, Plain::new(opcodes::LOAD, false, header));
                let slot = Source::Memory(Address::at(class, (Class::VTABLE_OFFSET + 4 * index as usize) as i32));
                (Callee::Loaded, Some(self.define(Content::Word, Plain::new(opcodes::LOAD, false, slot))))
            }
            CallTarget::Dynamic => {
                let method = *arguments.split_off_last().expect("a dynamic call has its method");
                (Callee::Loaded, Some(self.copy_of(method)))
            }
        };
        self.pass_in_thread(arguments, ARGUMENTS.len());
        let in_registers = arguments.iter().zip(ARGUMENTS);
        let mut operands: Operands = in_registers
            .map(|(&argument, register)| Operand::reg_fixed_use(self.bits(argument), general(register)))
            .collect();
        operands.extend(method.map(|method| Operand::reg_fixed_use(method, general(RBX))));
        let result = self.word_for(call);
        operands.push(Operand::reg_fixed_def(result, general(RAX)));
        self.finish_call(Inst::Call { callee, state: self.state_of(call) }, operands, call, result)
    }

    pub(super) fn call_runtime(&mut self, call: Value, entry: Entry) -> VReg {
        self.pass_in_thread(&self.graph[call].args, 0);
        let catches = matches!(self.graph[self.block].insts[..], [.., last, end] if last == call && self.graph[end].op == Op::Catch);
        let result = self.word_for(call);
        let operand = if catches { Operand::reg_fixed_def(result, general(RAX)) } else { Operand::reg_def(result) };
        let inst = Inst::Runtime { entry, result, catches, state: self.state_of(call) };
        self.finish_call(inst, [operand].into_iter().collect(), call, result)
    }

    fn finish_call(&mut self, inst: Inst, operands: Operands, call: Value, result: VReg) -> VReg {
        self.last_call = Some((self.safepoint(inst, operands, call), result));
        self.decoded_here.clear();
        self.value_of_word(call, result)
    }

    pub(super) fn call_leaf(&mut self, call: Value, function: usize) -> VReg {
        let node = &self.graph[call];
        let arguments: Vec<_> = node.args.iter().map(|&argument| self.register(argument)).collect();
        self.unextended[call] = node.ty == Type::I32;
        let result =
            self.call_function(function, &arguments, if node.ty.is_float() { Content::Float } else { Content::Word });
        if node.ty == Type::Ref { self.as_reference(result) } else { result }
    }

    fn call_function(&mut self, function: usize, arguments: &[VReg], returns: Content) -> VReg {
        let (mut integers, mut floats) = (ARGUMENTS.into_iter().map(general), (0..8).map(float));
        let mut operands = Operands::new();
        for &argument in arguments {
            let register =
                if self.function.content(argument) == Content::Float { floats.next() } else { integers.next() };
            operands.push(Operand::reg_fixed_use(argument, register.expect("a leaf's arguments fit in registers")));
        }
        let (result, returns_float) = (self.function.new_register(returns), returns == Content::Float);
        operands.push(Operand::reg_fixed_def(result, if returns_float { float(0) } else { general(RAX) }));
        self.push(Inst::Leaf { function }, &operands);
        self.decoded_here.clear();
        result
    }

    pub(super) fn copy_array(&mut self, kind: Kind, [source, from, destination, to, length]: [Value; 5]) {
        let [source, destination] = [(source, from), (destination, to)].map(|(array, index)| {
            let address = self.element_address(array, index, kind);
            self.define(Content::Word, Plain::new(opcodes::LEA, true, Source::Memory(address)))
        });
        let size = Address::scaled(self.zero_extended(length), kind.log2_size() as u8, 0);
        let bytes = self.define(Content::Word, Plain::new(opcodes::LEA, true, Source::Memory(size)));
        self.call_function(copier(kind), &[source, destination, bytes], Content::Word);
    }
}
