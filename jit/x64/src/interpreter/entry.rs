//! The interpreted entry of each kind of method. It gets the method in `rbx` and its arguments at `r10`.
//!
//! Invariant: no safepoint comes before the arguments are in a frame or in handles.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_classfile::AccessFlags;
use rjvm_runtime::classes::method_handles::BY_INTERFACE;
use rjvm_runtime::execution::entries::{Entry, leaves};
use rjvm_runtime::execution::frames::InterpretedFrame as Frame;
use rjvm_runtime::field;
use rjvm_runtime::model::MethodKind;
use rjvm_runtime::model::known::KnownField;

use super::Generator;
use crate::masm::{RAX, RBX, RSI, Register};
use crate::offsets::{class, method, object, profile, thread};

impl Generator<'_> {
    /// The interpreted and the compiled entry of each [`MethodKind`].
    pub(super) fn entries(&mut self) -> [[u32; 2]; MethodKind::COUNT] {
        use MethodKind::*;
        let overflow = self.failing(Entry::ThrowStackOverflow, &[]);
        let mut entries = [[0; 2]; MethodKind::COUNT];
        entries[Native as usize] = self.native_entries(overflow);
        entries[LinkToNative as usize] = self.link_to_native_entries(overflow);
        entries[InvokeBasic as usize] = self.invoke_basic_entries();
        // Snapshots store these addresses, so the one entry whose size depends on profiling comes last.
        for kind in [Unselectable, LinkToStatic, LinkToSpecial, LinkToVirtual, LinkToInterface, Bytecode] {
            entries[kind as usize] = [self.address(), self.calls.compiled_to_interpreted];
            match kind {
                Bytecode => self.bytecode_entry(overflow),
                Unselectable => self.unselectable_entry(),
                _ => self.link_to(kind),
            }
        }
        entries
    }

    fn unselectable_entry(&mut self) {
        let throw = self.failing(Entry::ThrowUnselectable, &[RBX, RAX]);
        asm!(self; push rbp; mov rbp, rsp; push r10; mov rdi, thread; mov rsi, rbp; mov edx, ebx; mov ecx, [r10]);
        self.call_leaf(leaves::select_non_public as *const ());
        asm!(self
            ; pop r10; pop rbp; test eax, eax; jnz >found; mov eax, [r10]; jmp =>throw
            ; found:; mov ebx, eax; jmp QWORD [rbx + method::INTERPRETED_ENTRY]
        );
    }

    /// Goes to `overflow` unless a frame may reach down to the address in `rax`. It keeps `rbx`, `rcx`, `r10` and `r12`.
    pub(super) fn check_stack(&mut self, overflow: DynamicLabel) {
        let fits = self.masm.label();
        let past_limit = self.cold(move |g| {
            asm!(g; push rbp; mov rbp, rsp; push rcx; push r10; mov rdi, thread; mov rsi, rbp; mov rdx, rax);
            g.call_leaf(leaves::may_pass_stack_limit as *const ());
            asm!(g; pop r10; pop rcx; pop rbp; test al, al; jz =>overflow; jmp =>fits);
        });
        asm!(self; cmp rax, [thread + thread::STACK_LIMIT]; jb =>past_limit; =>fits);
    }

    fn bytecode_entry(&mut self, overflow: DynamicLabel) {
        let (prepared, locked) = (self.masm.label(), self.masm.label());
        let prepare = self.cold(move |g| {
            asm!(g; mov r14, r10; mov edi, ebx);
            g.call_leaf(leaves::profile_of as *const ());
            asm!(g; mov r12d, eax; mov r10, r14; jmp =>prepared);
        });
        let lock = self.cold(move |g| {
            g.load_lock_object();
            g.lock();
            g.load_lock_object();
            asm!(g; mov [rbp + Frame::LOCK], edx; jmp =>locked);
        });
        asm!(self
            ; mov r12d, [rbx + method::PROFILE]; test r12d, r12d; jz =>prepare; =>prepared
            ; movzx ecx, WORD [rbx + method::MAX_LOCALS]; movzx eax, WORD [rbx + method::MAX_STACK]
            ; add eax, ecx; neg rax; lea rax, [rsp + rax * 8]
        );
        self.check_stack(overflow);
        asm!(self
            ; mov r13d, [r12 + profile::CODE]; mov r14, [r12 + profile::SITE_BASE]
            ; push rbp; mov rbp, rsp; push rbx; push r13; push r12
            ; movzx edx, WORD [rbx + method::ARGUMENT_SLOTS]; sub rcx, rdx; test edx, edx; jz >copied
            ; copy:; mov rax, [r10]; push rax; sub r10, 8; dec edx; jnz <copy
            // The other locals stay as they are: the reference map lists none that was not written.
            ; copied:; shl rcx, 3; sub rsp, rcx
            ; test BYTE [rbx + method::FLAGS], AccessFlags::SYNCHRONIZED.bits() as i8; jnz =>lock; =>locked
        );
        self.poll();
        if self.profiles {
            let hot = self.cold(|g| {
                g.call_runtime(Entry::MethodIsHot, &[]);
                g.dispatch(0);
            });
            asm!(self
                ; mov eax, [r12 + profile::CALLS]; inc eax; mov [r12 + profile::CALLS], eax
                ; cmp eax, [r12 + profile::CALL_LIMIT]; jae =>hot
            );
        }
        self.dispatch(0);
    }

    /// Loads what the synchronized method in `rbx` locks into `rdx`.
    fn load_lock_object(&mut self) {
        asm!(self
            ; mov edx, [rbx + method::HOLDER]; mov edx, [rdx + class::MIRROR]
            ; test BYTE [rbx + method::FLAGS], AccessFlags::STATIC.bits() as i8; cmovz edx, [rbp + Frame::LOCALS]
        );
    }

    /// Makes a frame with no locals for the method in `rbx`, and calls an entry from it.
    pub(super) fn call_in_empty_frame(&mut self, entry: Entry, arguments: &[Register]) {
        asm!(self; push rbp; mov rbp, rsp; xor r13d, r13d; push rbx; push r13; push r13);
        self.call_runtime(entry, arguments);
    }

    /// A label that throws in the caller, in place of entering a method.
    fn failing(&mut self, entry: Entry, arguments: &'static [Register]) -> DynamicLabel {
        self.cold(move |g| {
            arguments.iter().enumerate().for_each(|(index, &register)| g.masm.set_argument(index, register));
            let runtime = g.calls.runtime;
            asm!(g; mov r11d, entry as i32; jmp =>runtime);
        })
    }

    /// Loads a field of the object in `rax`, whose offset is known only once its class is loaded.
    pub(super) fn load_known<T>(&mut self, result: Register, field: KnownField<T>) {
        asm!(self; mov r11d, field.offset_address() as i32; mov r11d, [r11]; mov Rd(result), [r11 + rax * 8]);
    }

    /// The interpreted and the compiled entry that pass a call on to the method's replacement.
    pub(super) fn replacement_entries(&mut self) -> [u32; 2] {
        [method::INTERPRETED_ENTRY, method::COMPILED_ENTRY].map(|entry| {
            let address = self.address();
            asm!(self; mov ebx, [rbx + method::REPLACEMENT]; jmp QWORD [rbx + entry]);
            address
        })
    }

    fn invoke_basic_entries(&mut self) -> [u32; 2] {
        [method::INTERPRETED_ENTRY, method::COMPILED_ENTRY].map(|entry| {
            let address = self.address();
            if entry == method::INTERPRETED_ENTRY {
                asm!(self; mov eax, [r10])
            } else {
                asm!(self; mov eax, edi)
            }
            self.load_known(RAX, field::METHOD_HANDLE_FORM);
            self.load_known(RAX, field::LAMBDA_FORM_VMENTRY);
            self.load_known(RBX, field::MEMBER_NAME_VMTARGET);
            asm!(self; jmp QWORD [rbx + entry]);
            address
        })
    }

    /// Calls what the `MemberName` in the last argument names, with the other arguments.
    fn link_to(&mut self, kind: MethodKind) {
        asm!(self; movzx ecx, WORD [rbx + method::ARGUMENT_SLOTS]; neg rcx; mov eax, [r10 + rcx * 8 + 8]);
        self.load_known(RBX, field::MEMBER_NAME_VMTARGET);
        if kind != MethodKind::LinkToStatic {
            let null_pointer = self.failing(Entry::ThrowNullPointer, &[]);
            self.load_known(RSI, field::MEMBER_NAME_VMINDEX);
            asm!(self; mov eax, [r10]; test eax, eax; jz =>null_pointer; mov edx, [rax * 8 + object::CLASS]);
        }
        if kind == MethodKind::LinkToVirtual {
            asm!(self
                ; cmp esi, BY_INTERFACE; je >by_interface; test esi, esi; js >selected
                ; mov ebx, [rdx + rsi * 4 + class::VTABLE]; jmp >selected; by_interface:
            );
        }
        if matches!(kind, MethodKind::LinkToVirtual | MethodKind::LinkToInterface) {
            let incompatible = self.failing(Entry::ThrowIncompatibleReceiver, &[RAX, RSI]);
            self.select_by_interface(incompatible);
        }
        asm!(self; selected:; jmp QWORD [rbx + method::INTERPRETED_ENTRY]);
    }
}
