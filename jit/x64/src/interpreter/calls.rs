//! The templates of linked calls.
//!
//! Invariant: the frame's saved size leaves the arguments out. The callee has its own copy, and returning pops them.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_runtime::classes::profile::{Call, Quick, SITE_SCALE};
use rjvm_runtime::execution::entries::Entry;
use rjvm_runtime::execution::frames::InterpretedFrame as Frame;
use rjvm_runtime::gc::roots;

use super::Generator;
use crate::masm::{RAX, RDX, RSI, Supertype};
use crate::offsets::{method, object, site};

const CHECKED_INTERFACE: i32 = Quick::CHECKED_INTERFACE as i32 * SITE_SCALE as i32 + site::LINK;

impl Generator<'_> {
    pub(super) fn invoke(&mut self, call: Call, length: u8) {
        self.count(site::COUNT);
        asm!(self; movzx ecx, BYTE [r13 + 1]; lea r10, [rsp + rcx * 8 - 8]; mov ebx, [r14 + r13 * 8 + site::LINK]);
        if call == Call::WithAppendix {
            asm!(self; mov eax, [r14 + r13 * 8 + site::WORDS]; mov eax, [rax]; push rax);
        } else if call.has_receiver() {
            self.select(call, length);
        }
        asm!(self
            ; lea rcx, [rbp - 8]; sub rcx, r10; mov [rbp + Frame::POSITION], r13d; mov [rbp + Frame::SIZE], ecx
            ; call QWORD [rbx + method::INTERPRETED_ENTRY]
        );
        self.restore_state();
        asm!(self; movzx edx, BYTE [r13 + 2]);
        self.accept_result();
    }

    /// Checks and profiles the receiver, and turns the link in `ebx` into the method to call.
    fn select(&mut self, call: Call, length: u8) {
        asm!(self; mov eax, [r10]);
        self.null_check(RAX);
        if self.profiles {
            // A site that a snapshot linked has seen no receiver yet, and only the runtime can record one.
            let first = self.cold(|g| {
                g.call_runtime(Entry::Link, &[]);
                asm!(g; mov eax, r11d);
                g.jump_to_template();
            });
            asm!(self
                ; mov edx, [r14 + r13 * 8 + site::RECEIVER]; cmp eax, edx; je >same; test edx, edx; jz =>first
                ; mov DWORD [r14 + r13 * 8 + site::RECEIVER], roots::MANY.bits() as i32; same:
            );
        }
        if call != Call::Direct || length == 5 {
            asm!(self; mov edx, [rax * 8 + object::CLASS]);
        }
        if Quick::Invoke(call, length).profiles_classes() {
            self.profile_class();
        }
        let incompatible = self.throwing(Entry::ThrowIncompatibleReceiver, &[RAX, RSI]);
        if length == 5 {
            asm!(self; mov esi, [r14 + r13 * 8 + CHECKED_INTERFACE]);
            if call == Call::Interface {
                asm!(self; cmp esi, [rbx + method::HOLDER]; je >checked);
            }
            self.masm.jump_unless_subtype(RDX, Supertype::In(RSI), incompatible);
            asm!(self; checked:);
        }
        match call {
            Call::Special => {
                let illegal = self.throwing(Entry::ThrowIllegalReceiver, &[RAX, RSI]);
                asm!(self; mov esi, [rbp + Frame::METHOD]; mov esi, [rsi + method::HOLDER]);
                self.masm.jump_unless_subtype(RDX, Supertype::In(RSI), illegal);
            }
            Call::Virtual => asm!(self; mov ebx, [rdx + rbx]),
            Call::Interface => self.select_by_interface(incompatible),
            _ => {}
        }
    }

    /// Replaces the interface's method in `ebx` with what the class in `edx` selects. Leaves the interface in `esi`.
    pub(super) fn select_by_interface(&mut self, missing: DynamicLabel) {
        asm!(self; mov esi, [rbx + method::HOLDER]; mov ecx, [rbx + method::TABLE_INDEX]);
        self.masm.find_interface_methods(RDX, Supertype::In(RSI), missing);
        asm!(self; mov ebx, [r11 + rcx * 4]);
    }

    /// Drops the arguments, and pushes the result in `rax` as `rdx` bytes.
    fn accept_result(&mut self) {
        asm!(self; mov ecx, [rbp + Frame::SIZE]; mov rsi, rbp; sub rsi, rcx; mov [rsi - 8], rax; sub rsi, rdx; mov rsp, rsi);
    }

    /// Where a call returns into a frame that deoptimization has made. Its instruction need not be linked.
    pub(super) fn return_point(&mut self, length: i32, result_slots: i32) -> u32 {
        let address = self.address();
        self.restore_state();
        asm!(self; mov edx, 8 * result_slots);
        self.accept_result();
        self.dispatch(length);
        address
    }
}
