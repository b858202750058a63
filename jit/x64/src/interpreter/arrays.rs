//! The templates that make and access arrays.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use rjvm_classfile::BasicType;
use rjvm_runtime::execution::entries::Entry;

use super::Generator;
use crate::masm::ReferenceSlot;
use crate::masm::{R11, RAX, RCX, RDI, RDX, RSI, Size, Supertype};
use crate::offsets::{class, object, site};

impl Generator<'_> {
    /// Pops an array into `rdx` and an index into `rcx`, checks both, and leaves the element's address in `r10`.
    fn pop_element(&mut self, ty: BasicType) {
        let out_of_bounds = self.throwing(Entry::ThrowIndexOutOfBounds, &[RDX, RCX]);
        asm!(self; pop rcx; pop rdx; mov ecx, ecx);
        self.null_check(RDX);
        asm!(self; lea r10, [rdx * 8 + object::ELEMENTS]; cmp ecx, [rdx * 8 + object::LENGTH]; jae =>out_of_bounds);
        match ty.size() {
            1 => asm!(self; add r10, rcx),
            2 => asm!(self; lea r10, [r10 + rcx * 2]),
            4 => asm!(self; lea r10, [r10 + rcx * 4]),
            _ => asm!(self; lea r10, [r10 + rcx * 8]),
        }
    }

    /// Pushes the `ty` at `r10`.
    pub(super) fn push_from_memory(&mut self, ty: BasicType) {
        match ty {
            BasicType::Boolean | BasicType::Byte => asm!(self; movsx eax, BYTE [r10]),
            BasicType::Char => asm!(self; movzx eax, WORD [r10]),
            BasicType::Short => asm!(self; movsx eax, WORD [r10]),
            BasicType::Long | BasicType::Double => asm!(self; mov rax, [r10]),
            _ => asm!(self; mov eax, [r10]),
        }
        self.push_value(ty.slots());
    }

    /// Stores the `ty` in `rax` at `r10`.
    pub(super) fn store_to_memory(&mut self, ty: BasicType) {
        match ty.size() {
            1 => asm!(self; mov [r10], al),
            2 => asm!(self; mov [r10], ax),
            4 => asm!(self; mov [r10], eax),
            _ => asm!(self; mov [r10], rax),
        }
        if ty.is_reference() {
            asm!(self; mov r11, r10);
            self.masm.emit_write_barrier(ReferenceSlot::AddressInR11);
        }
    }

    pub(super) fn array_load(&mut self, ty: BasicType) {
        self.pop_element(ty);
        self.push_from_memory(ty);
    }

    pub(super) fn array_store(&mut self, ty: BasicType) {
        self.pop_value(ty.slots());
        self.pop_element(ty);
        if ty == BasicType::Byte {
            asm!(self
                ; mov esi, [rdx * 8 + object::CLASS]
                ; cmp BYTE [rsi + class::ELEMENT_TYPE], BasicType::Boolean as i8; jne >store; and eax, 1
            );
        } else if ty.is_reference() {
            let misfit = self.throwing(Entry::ThrowArrayStore, &[RAX]);
            asm!(self
                ; test eax, eax; jz >store
                ; mov esi, [rdx * 8 + object::CLASS]; mov esi, [rsi + class::COMPONENT]; mov edi, [rax * 8 + object::CLASS]
            );
            self.masm.jump_unless_subtype(RDI, Supertype::In(RSI), misfit);
        }
        asm!(self; store:);
        self.store_to_memory(ty);
    }

    pub(super) fn array_length(&mut self) {
        asm!(self; pop rax);
        self.null_check(RAX);
        asm!(self; mov eax, [rax * 8 + object::LENGTH]; push rax);
    }

    pub(super) fn new_array(&mut self) {
        let done = self.masm.label();
        let slow = self.cold(move |g| {
            g.call_runtime(Entry::NewArray, &[RSI, RDX]);
            asm!(g; mov eax, r11d; jmp =>done);
        });
        asm!(self
            ; pop rdx; mov esi, [r14 + r13 * 8 + site::LINK]; test edx, edx; js =>slow
            ; movzx ecx, BYTE [rsi + class::ELEMENT_SHIFT]; mov r11d, edx; shl r11, cl
        );
        self.masm.round_array_size();
        self.masm.allocate(RAX, Size::In(R11), slow);
        self.masm.zero_allocation(RAX);
        asm!(self; mov [rax + object::CLASS], esi; mov [rax + object::LENGTH], edx; shr rax, 3; =>done; push rax);
    }

    pub(super) fn new_multi_array(&mut self) {
        self.call_runtime(Entry::InterpretMultiArray, &[]);
        asm!(self; movzx ecx, BYTE [r13 + 3]; lea rsp, [rsp + rcx * 8]; push r11);
    }
}
