//! The entries of native methods and of `linkToNative`, which lead to the stub of a call to C, or to the runtime.
//!
//! Invariant: a stub gets the method in `rax`, and the arguments in the thread.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_runtime::execution::entries::Entry;
use rjvm_runtime::field;
use rjvm_runtime::model::layout;

use super::Generator;
use crate::masm::{R10, RBX, RCX};
use crate::offsets::{method, thread};

/// The interpreted and the compiled entry of a kind of method.
type Entries = [u32; 2];

impl Generator<'_> {
    pub(super) fn native_entries(&mut self, overflow: DynamicLabel) -> Entries {
        let (by_runtime, spread) = (self.masm.label(), self.calls.spread_arguments);
        let compiled = self.address();
        asm!(self; mov eax, [rbx + method::NATIVE_BINDING]; cmp eax, layout::STUBS.start as i32; jb =>spread);
        self.masm.store_argument_registers();
        asm!(self; mov ecx, eax);
        self.enter_stub(overflow);

        let interpreted = self.address();
        asm!(self; mov ecx, [rbx + method::NATIVE_BINDING]; cmp ecx, layout::STUBS.start as i32; jb =>by_runtime);
        self.gather_arguments();
        self.enter_stub(overflow);
        asm!(self; =>by_runtime; mov rax, rsp);
        self.check_stack(overflow);
        self.call_in_empty_frame(Entry::CallNative, &[RBX, R10]);
        asm!(self; mov rax, r11; leave; ret);
        [interpreted, compiled]
    }

    /// The last argument is the `NativeEntryPoint` that has the stub.
    pub(super) fn link_to_native_entries(&mut self, overflow: DynamicLabel) -> Entries {
        [Self::gather_arguments, |g: &mut Self| g.masm.store_argument_registers()].map(|store_arguments| {
            let address = self.address();
            store_arguments(self);
            asm!(self; mov eax, [rbx + method::ARGUMENT_COUNT]; mov eax, [thread + rax * 8 + thread::ARGUMENTS - 8]);
            self.load_known(RCX, field::NATIVE_ENTRY_POINT_STUB);
            self.enter_stub(overflow);
            address
        })
    }

    /// Copies the slots at `r10` to the thread, one word for each argument. It keeps `rcx`.
    fn gather_arguments(&mut self) {
        asm!(self
            ; mov esi, [rbx + method::ARGUMENT_WIDTHS]; xor edx, edx; jmp >test
            ; next:; mov rax, [r10]; mov [thread + rdx * 8 + thread::ARGUMENTS], rax
            ; movzx eax, BYTE [rsi + rdx]; shl eax, 3; sub r10, rax; inc edx
            ; test:; cmp edx, [rbx + method::ARGUMENT_COUNT]; jb <next
        );
    }

    /// Goes to the stub in `rcx`.
    fn enter_stub(&mut self, overflow: DynamicLabel) {
        asm!(self; mov rax, rsp);
        self.check_stack(overflow);
        asm!(self; mov eax, ebx; jmp rcx);
    }
}
