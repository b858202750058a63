//! Emits a method's entries and exits, and defines its frame: the saved `rbp`, the word that lazy deoptimization uses,
//! and the allocator's slots.

use dynasmrt::DynasmApi;
use rjvm_runtime::execution::code::{Callee, Target};
use rjvm_runtime::execution::entries::Entry;
use rjvm_runtime::model::stubs;
use rjvm_x64::asm;
use rjvm_x64::offsets::thread;

use super::Emitter;
use super::encode::Place;
use super::records::Site;
use crate::lower::argument_offset;
use crate::machine::instruction::Inst;
use crate::machine::opcodes::{self, Alu, Flags};
use crate::machine::registers::{ARGUMENTS, R10, R11, RSP, THREAD};

/// The words between the saved `rbp` and the first slot.
pub(super) const RESERVED_WORDS: usize = 1;
/// A frame is made before the stack is checked, so it must fit into what is kept free below the limit.
pub(super) const LARGEST_FRAME: usize = 16 << 10;
/// A method that calls no other does not check the stack for a frame of at most this size.
const UNCHECKED_FRAME: usize = 256;
const ENTRY_ALIGNMENT: usize = 16;

/// How many words below `rbp` the allocator's slot lies.
pub(super) fn slot_words(slot: u32) -> usize {
    RESERVED_WORDS + 1 + slot as usize
}

/// Word `index` of the arguments in the thread.
pub(super) fn argument(index: usize) -> Place {
    Place::at(THREAD, argument_offset(index) as i32)
}

impl Emitter<'_> {
    pub(super) fn frame_size(&self) -> usize {
        8 * (RESERVED_WORDS + self.allocation.slots)
    }

    /// The interpreted entry, which turns slots into the arguments of the compiled entry that follows it.
    pub(super) fn interpreted_entry(&mut self) {
        let mut offset = 0;
        for (index, &param) in self.graph[self.graph.entry].params.iter().enumerate() {
            let register = ARGUMENTS.get(index).copied().unwrap_or(R11);
            self.op(opcodes::LOAD, true, register, Place::at(R10, offset));
            if register == R11 {
                self.op(opcodes::STORE, true, R11, argument(index));
            }
            offset -= 8 * self.graph[param].ty.slots() as i32;
        }
        self.align(ENTRY_ALIGNMENT);
    }

    pub(super) fn make_frame(&mut self) {
        asm!(self.ops; push rbp; mov rbp, rsp);
        self.alu_immediate(Alu::Sub, true, Place::Register(RSP), self.frame_size() as i32);
    }

    pub(super) fn enter(&mut self) {
        if let Some(counter) = self.graph.entry_counter {
            self.start_immediate_move(R11, false);
            self.emit_relocation(Target::CallCounter(counter));
            asm!(self.ops; inc DWORD [r11]);
        }
        if self.has_frame {
            self.make_frame();
        }
        // On-stack replacement takes the place of a frame that was checked. A method that calls no other can neither
        // recurse nor, without the polls of its loops, run for long.
        let calls_java = self.function.code.iter().any(|inst| matches!(inst, Inst::Call { .. }));
        if self.graph.osr_bci.is_some() || !calls_java && self.frame_size() <= UNCHECKED_FRAME {
            return;
        }
        let (checked, in_thread) = (self.ops.label(), ARGUMENTS.len()..self.graph[self.graph.entry].params.len());
        let slow = self.out_of_line(move |this| {
            in_thread.clone().for_each(|index| this.op(opcodes::PUSH, false, 0, argument(index)));
            this.call_runtime_stub(Entry::EnterMethod);
            this.sites.push(Site {
                offset: this.ops.offset().0 as u32,
                callee: Callee::Runtime,
                origin: None,
                landing_pad: None,
            });
            in_thread.rev().for_each(|index| this.op(opcodes::POP, false, 0, argument(index)));
            this.jump(checked);
        });
        self.op(Alu::Cmp.on_register(), true, RSP, Place::at(THREAD, thread::ENTRY_LIMIT));
        self.jump_if(Flags::BELOW, slow);
        self.bind(checked);
    }

    fn pop_frame(&mut self) {
        if self.has_frame {
            asm!(self.ops; leave);
        }
    }

    pub(super) fn leave(&mut self) {
        self.pop_frame();
        asm!(self.ops; ret);
    }

    pub(super) fn unwind(&mut self) {
        self.pop_frame();
        self.ops.jump_to_stub(stubs::get().unwind);
    }
}
