//! Selects allocation and locking.

use rjvm_optimizer::ir::{ClassId, Kind, Op, Value};

use super::Lowering;
use crate::machine::function::Content;
use crate::machine::instruction::{Inst, Operands};
use crate::machine::operand::{Operand, VReg};
use crate::machine::registers::{RAX, general};

impl Lowering<'_> {
    /// Allocates an instance. `following` are the block's instructions after it.
    pub(super) fn allocate(&mut self, new: Value, class: ClassId, size: u32, following: &[Value]) -> VReg {
        let (result, initialized) =
            (self.function.new_register(Content::Reference), self.initialized_words(new, following));
        let operands = [Operand::reg_def(result)].into_iter().collect();
        self.safepoint(Inst::New { result, class, size, initialized, state: self.state_of(new) }, operands, new);
        self.newest = Some(new);
        result
    }

    /// A bit for each four bytes of a new object that are stored before the program or the collector can see it.
    fn initialized_words(&self, new: Value, following: &[Value]) -> u64 {
        let mut words = 0;
        for node in following.iter().map(|&value| &self.graph[value]).take_while(|node| node.state.is_none()) {
            match node.op {
                Op::StoreField(field, _) if node.args[0] == new => {
                    let covered: u64 = [0, 0, 1, 3][field.kind.log2_size() as usize];
                    words |= covered.checked_shl(field.offset / 4).unwrap_or(0);
                }
                _ if node.args.contains(&new) => break,
                _ => {}
            }
        }
        words
    }

    pub(super) fn allocate_array(&mut self, new: Value, kind: Kind, class: Value, length: Value) -> VReg {
        let (class, length) = (self.number(class), self.number(length));
        let result = self.function.new_register(Content::Reference);
        let mut operands: Operands = class.input().into_iter().chain(length.input()).collect();
        operands.push(Operand::reg_def_at_start(result));
        self.safepoint(Inst::NewArray { result, class, length, kind, state: self.state_of(new) }, operands, new);
        result
    }

    pub(super) fn monitor(&mut self, value: Value) {
        let (object, temporary) = (self.register(self.graph[value].args[0]), self.word());
        let operands: Operands =
            [Operand::reg_use(object), Operand::reg_fixed_def_at_start(temporary, general(RAX))].into_iter().collect();
        if self.graph[value].op == Op::MonitorEnter {
            self.safepoint(Inst::Lock { object, state: self.state_of(value) }, operands, value);
        } else {
            self.push(Inst::Unlock { object }, &operands);
        }
    }
}
