//! The templates of branches, switches, returns and `athrow`.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use rjvm_classfile::BasicType;
use rjvm_classfile::bytecode::{Condition, Op};
use rjvm_runtime::execution::entries::Entry;
use rjvm_runtime::execution::frames::InterpretedFrame as Frame;

use super::Generator;
use crate::masm::RAX;
use crate::offsets::{method, profile, site, thread};

impl Generator<'_> {
    pub(super) fn poll(&mut self) {
        let done = self.masm.label();
        let slow = self.cold(move |g| {
            g.call_runtime(Entry::Poll, &[]);
            asm!(g; jmp =>done);
        });
        asm!(self; cmp DWORD [thread + thread::POLL], 0; jne =>slow; =>done);
    }

    /// Goes `eax` bytes further. A back edge polls and counts, and may hand the frame to compiled code.
    fn jump(&mut self) {
        let back_edge = self.masm.label();
        asm!(self; add r13d, eax; test eax, eax; jle =>back_edge);
        self.dispatch(0);
        asm!(self; =>back_edge);
        self.poll();
        if self.profiles {
            let hot = self.cold(|g| {
                g.call_runtime(Entry::LoopIsHot, &[]);
                asm!(g; test r11, r11; jz >stay; leave; jmp r11; stay:);
                g.dispatch(0);
            });
            asm!(self
                ; mov eax, [r12 + profile::BACK_EDGES]; inc eax; mov [r12 + profile::BACK_EDGES], eax
                ; cmp eax, [r12 + profile::BACK_EDGE_LIMIT]; jae =>hot
            );
        }
        self.dispatch(0);
    }

    /// Compares with zero or null, unless it `has_two_operands`. The template goes on where the branch is not taken.
    pub(super) fn branch(&mut self, condition: Condition, has_two_operands: bool) {
        let not_taken = self.masm.label();
        if has_two_operands {
            asm!(self; pop rcx; pop rax; cmp eax, ecx)
        } else {
            asm!(self; pop rax; test eax, eax)
        }
        match condition {
            Condition::Eq => asm!(self; jne =>not_taken),
            Condition::Ne => asm!(self; je =>not_taken),
            Condition::Lt => asm!(self; jge =>not_taken),
            Condition::Ge => asm!(self; jl =>not_taken),
            Condition::Gt => asm!(self; jle =>not_taken),
            Condition::Le => asm!(self; jg =>not_taken),
        }
        if self.profiles {
            asm!(self; inc DWORD [r14 + r13 * 8 + site::LINK]);
        }
        self.signed_operand(1);
        self.jump();
        asm!(self; =>not_taken);
        if self.profiles {
            asm!(self; inc DWORD [r14 + r13 * 8 + site::WORDS]);
        }
    }

    /// An instruction that never goes on with the next one.
    pub(super) fn transfer(&mut self, op: Op<'_>, length: i32) {
        match op {
            Op::Goto(_) => {
                if length == 3 {
                    self.signed_operand(1)
                } else {
                    asm!(self; mov eax, [r13 + 1]; bswap eax)
                }
                self.jump();
            }
            Op::Return(ty) => self.return_from_method(ty),
            Op::Throw => {
                asm!(self; pop rax);
                self.call_runtime(Entry::Throw, &[RAX]);
            }
            // Subroutines are inlined when their class is parsed.
            _ => asm!(self; ud2),
        }
    }

    fn return_from_method(&mut self, ty: BasicType) {
        let unlocked = self.masm.label();
        let unstructured = self.throwing(Entry::ThrowUnstructuredLocking, &[]);
        let unlock = self.cold(move |g| {
            asm!(g
                ; mov eax, [rbp + Frame::MONITORS]; cmp eax, Frame::UNCOUNTED; jge >structured; test eax, eax; jnz =>unstructured
                ; structured:; mov edx, [rbp + Frame::LOCK]; test edx, edx; jz =>unlocked; mov DWORD [rbp + Frame::LOCK], 0
            );
            g.unlock();
            asm!(g; jmp =>unlocked);
        });
        asm!(self; mov eax, [rbp + Frame::LOCK]; or eax, [rbp + Frame::MONITORS]; jnz =>unlock; =>unlocked);
        self.pop_value(ty.slots());
        if ty == BasicType::Int {
            asm!(self; mov ecx, [rbp + Frame::METHOD]; movzx ecx, BYTE [rcx + method::RESULT]);
            for result in [BasicType::Int, BasicType::Boolean, BasicType::Byte, BasicType::Char] {
                asm!(self; cmp ecx, result as i32; jne >other);
                self.masm.narrow(result);
                asm!(self; leave; ret; other:);
            }
            self.masm.narrow(BasicType::Short);
        }
        asm!(self; leave; ret);
    }

    /// Pops the key into `eax`, and leaves the address of the default's offset in `rsi`.
    fn start_switch(&mut self) {
        asm!(self; pop rax; mov ecx, [r12 + profile::CODE]; lea esi, [r13 + 4]; sub esi, ecx; and esi, -4; add esi, ecx);
    }

    /// Takes the case whose offset `rsi` points at.
    fn take_case(&mut self) {
        if self.profiles {
            asm!(self; inc DWORD [r14 + rsi * 8 + site::LINK]);
        }
        asm!(self; mov eax, [rsi]; bswap eax);
        self.jump();
    }

    pub(super) fn table_switch(&mut self) {
        self.start_switch();
        asm!(self
            ; mov ecx, [rsi + 4]; bswap ecx; mov edx, [rsi + 8]; bswap edx
            ; sub eax, ecx; sub edx, ecx; cmp eax, edx; ja >take; lea rsi, [rsi + rax * 4 + 12]
            ; take:
        );
        self.take_case();
    }

    /// Searches the pairs from `rcx` up to `rdx` by halving.
    pub(super) fn lookup_switch(&mut self) {
        self.start_switch();
        asm!(self
            ; xor ecx, ecx; mov edx, [rsi + 4]; bswap edx
            ; search:; cmp ecx, edx; jae >take
            ; lea edi, [rcx + rdx]; shr edi, 1; mov r8d, [rsi + rdi * 8 + 8]; bswap r8d; lea r9d, [rdi + 1]
            ; cmp eax, r8d; cmovl edx, edi; cmovg ecx, r9d; jne <search
            ; lea rsi, [rsi + rdi * 8 + 12]
            ; take:
        );
        self.take_case();
    }
}
