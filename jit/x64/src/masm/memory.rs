//! Allocation, the `FOLDED` test and thin locks.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_runtime::model::layout::Mark;

use super::{Masm, Register};
use crate::offsets::{object, thread};

const UNLOCKED: i32 = !Mark::LOCK.bits() as i32;
const THIN_LOCKED: i32 = Mark::THIN_LOCKED.bits() as i32;

/// A number of bytes, a multiple of 8.
#[derive(Clone, Copy)]
pub enum Size {
    Constant(u32),
    /// It may be in `r11`.
    In(Register),
}

impl Masm {
    /// Takes memory from the thread's buffer, or goes to `slow`. Leaves its start in `address` and its end in `r11`.
    pub fn allocate(&mut self, address: Register, size: Size, slow: DynamicLabel) {
        asm!(self; mov Rq(address), [thread + thread::ALLOCATION_TOP]);
        match size {
            Size::Constant(size) => asm!(self; lea r11, [Rq(address) + size as i32]),
            Size::In(size) => asm!(self; lea r11, [Rq(address) + Rq(size)]),
        }
        asm!(self; cmp r11, [thread + thread::ALLOCATION_END]; ja =>slow; mov [thread + thread::ALLOCATION_TOP], r11);
    }

    /// Turns the bytes of an array's elements, in `r11`, into the array's size.
    pub fn round_array_size(&mut self) {
        asm!(self; add r11, object::ELEMENTS + 7; and r11, -8);
    }

    /// Zeroes the memory from `address` to `r11`.
    pub fn zero_allocation(&mut self, address: Register) {
        let (wide, narrow, test, done) = (self.label(), self.label(), self.label(), self.label());
        asm!(self
            ; sub r11, Rq(address); xorps xmm15, xmm15; jmp BYTE =>test
            ; =>wide; movups [Rq(address) + r11], xmm15; movups [Rq(address) + r11 + 16], xmm15
            ; =>test; sub r11, 32; jae BYTE =>wide
            ; add r11, 32; jz BYTE =>done
            ; =>narrow; movq [Rq(address) + r11 - 8], xmm15; sub r11, 8; jnz BYTE =>narrow
            ; =>done
        );
    }

    pub fn jump_if_folded(&mut self, object: Register, target: DynamicLabel) {
        asm!(self; test BYTE [Rq(object) * 8 + object::MARK], Mark::FOLDED.bits() as i8; jnz =>target);
    }

    /// Takes a thin lock, or goes to `slow`. Clobbers `rax`, which `object` must not be.
    pub fn lock(&mut self, object: Register, slow: DynamicLabel) {
        let (search, take, push) = (self.label(), self.label(), self.label());
        asm!(self
            ; mov r11, [thread + thread::LOCKS_TOP]; cmp r11, [thread + thread::LOCKS_END]; jae =>slow
            ; mov eax, [Rq(object) * 8 + object::MARK]; test al, !UNLOCKED as i8; jz BYTE =>take
            ; mov rax, r11
            ; =>search; sub rax, 4; cmp Rd(object), [rax]; je BYTE =>push; cmp DWORD [rax], 0; jne BYTE =>search
            ; jmp =>slow
            ; =>take; lea r11d, [rax + THIN_LOCKED]
            ; lock cmpxchg [Rq(object) * 8 + object::MARK], r11d; jne =>slow
            ; mov r11, [thread + thread::LOCKS_TOP]
            ; =>push
            ; mov [r11], Rd(object); add r11, 4; mov [thread + thread::LOCKS_TOP], r11
        );
    }

    /// Releases the thin lock that was taken last, or goes to `slow`. Clobbers `rax`, which `object` must not be.
    pub fn unlock(&mut self, object: Register, slow: DynamicLabel) {
        let (search, pop) = (self.label(), self.label());
        asm!(self
            ; mov r11, [thread + thread::LOCKS_TOP]
            ; cmp Rd(object), [r11 - 4]; jne =>slow
            ; =>search; sub r11, 4; mov eax, [r11 - 4]; cmp eax, Rd(object); je BYTE =>pop; test eax, eax; jnz BYTE =>search
            ; mov r11d, [Rq(object) * 8 + object::MARK]; and r11d, UNLOCKED; lea eax, [r11 + THIN_LOCKED]
            ; lock cmpxchg [Rq(object) * 8 + object::MARK], r11d; jne =>slow
            ; =>pop; sub QWORD [thread + thread::LOCKS_TOP], 4
        );
    }
}
