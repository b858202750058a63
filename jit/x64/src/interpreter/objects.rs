//! The templates that make, test and lock objects, and the profiling of their classes.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_runtime::classes::profile::Seen;
use rjvm_runtime::execution::entries::{Entry, leaves};
use rjvm_runtime::execution::frames::InterpretedFrame as Frame;

use super::Generator;
use crate::masm::{RAX, RCX, RDX, RSI, Size, Supertype};
use crate::offsets::{object, site, thread};

impl Generator<'_> {
    /// Adds one to a 16-bit count of the current site, unless it is at its maximum.
    pub(super) fn count(&mut self, offset: i32) {
        if self.profiles {
            asm!(self; movzx r11d, WORD [r14 + r13 * 8 + offset]; cmp r11d, 0xffff; adc r11d, 0; mov [r14 + r13 * 8 + offset], r11w);
        }
    }

    fn record(&mut self, seen: Seen) {
        if self.profiles {
            asm!(self; or BYTE [r14 + r13 * 8 + site::SEEN + 1], (seen.bits() >> 8) as i8);
        }
    }

    /// Records the class in `edx` at the current site.
    pub(super) fn profile_class(&mut self) {
        if !self.profiles {
            return;
        }
        let (first, done) = (self.masm.label(), self.masm.label());
        let other = self.cold(move |g| {
            asm!(g
                ; cmp edx, [r14 + r13 * 8 + site::WORDS + 4]; je >second
                ; cmp DWORD [r14 + r13 * 8 + site::WORDS + 4], 0; je >vacant
            );
            g.record(Seen::POLYMORPHIC);
            asm!(g
                ; jmp =>done
                ; vacant:; cmp DWORD [r14 + r13 * 8 + site::WORDS], 0; jne >take_second
                ; mov [r14 + r13 * 8 + site::WORDS], edx; jmp =>first
                ; take_second:; mov [r14 + r13 * 8 + site::WORDS + 4], edx
                ; second:
            );
            g.count(site::CLASS_COUNTS + 2);
            asm!(g; jmp =>done);
        });
        asm!(self; cmp edx, [r14 + r13 * 8 + site::WORDS]; jne =>other; =>first);
        self.count(site::CLASS_COUNTS);
        asm!(self; =>done);
    }

    pub(super) fn new_instance(&mut self) {
        let done = self.masm.label();
        let slow = self.cold(move |g| {
            g.call_runtime(Entry::NewInstance, &[RSI]);
            asm!(g; mov eax, r11d; jmp =>done);
        });
        asm!(self; mov esi, [r14 + r13 * 8 + site::LINK]; mov ecx, [r14 + r13 * 8 + site::WORDS]);
        self.masm.allocate(RAX, Size::In(RCX), slow);
        self.masm.zero_allocation(RAX);
        asm!(self; mov [rax + object::CLASS], esi; shr rax, 3; =>done; push rax);
    }

    /// Tests the top operand, which it leaves in `rax`, against the site's class, which it leaves in `rsi`.
    fn test_type(&mut self, is_null: DynamicLabel, fails: DynamicLabel) {
        let null = self.cold(move |g| {
            g.record(Seen::NULL);
            asm!(g; jmp =>is_null);
        });
        self.count(site::COUNT);
        asm!(self; mov eax, [rsp]; test eax, eax; jz =>null; mov edx, [rax * 8 + object::CLASS]);
        self.profile_class();
        asm!(self; mov esi, [r14 + r13 * 8 + site::LINK]);
        self.masm.jump_unless_subtype(RDX, Supertype::In(RSI), fails);
    }

    pub(super) fn check_cast(&mut self) {
        let (done, fails) = (self.masm.label(), self.throwing(Entry::ThrowClassCast, &[RAX, RSI]));
        self.test_type(done, fails);
        asm!(self; =>done);
    }

    pub(super) fn instance_of(&mut self) {
        let is_not = self.masm.label();
        self.test_type(is_not, is_not);
        asm!(self; mov QWORD [rsp], 1);
        self.dispatch(3);
        asm!(self; =>is_not; mov QWORD [rsp], 0);
    }

    /// Locks the object in `rdx`. That may be a safepoint.
    pub(super) fn lock(&mut self) {
        let done = self.masm.label();
        let slow = self.cold(move |g| {
            g.call_runtime(Entry::MonitorEnter, &[RDX]);
            // A virtual thread may come back on another carrier, with no register as it was.
            g.restore_state();
            asm!(g; mov ebx, [rbp + Frame::METHOD]; jmp =>done);
        });
        self.masm.lock(RDX, slow);
        asm!(self; =>done);
    }

    /// Unlocks the object in `rdx`, or throws. Of the scratch registers it changes only `rax` and `r11`.
    pub(super) fn unlock(&mut self) {
        let (done, release_lock) = (self.masm.label(), self.calls.release_lock);
        let slow = self.cold(move |g| {
            asm!(g; mov r11d, edx; call =>release_lock; test r11d, r11d; jnz =>done);
            g.call_runtime(Entry::ThrowUnstructuredLocking, &[]);
        });
        self.masm.unlock(RDX, slow);
        asm!(self; =>done);
    }

    pub(super) fn monitor_enter(&mut self) {
        asm!(self; pop rdx);
        self.null_check(RDX);
        self.lock();
        asm!(self; inc DWORD [rbp + Frame::MONITORS]);
    }

    pub(super) fn monitor_exit(&mut self) {
        let (entered, unstructured) = (self.masm.label(), self.throwing(Entry::ThrowUnstructuredLocking, &[]));
        // A synchronized method may leave its own monitor.
        let none_entered = self
            .cold(move |g| asm!(g; jl =>unstructured; cmp edx, [rbp + Frame::LOCK]; je =>entered; jmp =>unstructured));
        // The frame's entries among the held locks are those that it has counted, and that of a synchronized method.
        let not_latest = self.cold(move |g| {
            asm!(g
                ; push rdx; mov rdi, thread; mov esi, edx
                ; mov edx, [rbp + Frame::MONITORS]; cmp DWORD [rbp + Frame::LOCK], 1; sbb edx, -1
            );
            g.call_leaf(leaves::is_among_latest_monitors as *const ());
            asm!(g; pop rdx; test al, al; jz =>unstructured; jmp =>entered);
        });
        asm!(self; pop rdx);
        self.null_check(RDX);
        asm!(self
            ; cmp DWORD [rbp + Frame::MONITORS], 0; jle =>none_entered
            ; mov r11, [thread + thread::LOCKS_TOP]; cmp edx, [r11 - 4]; jne =>not_latest
            ; =>entered
        );
        self.unlock();
        asm!(self; dec DWORD [rbp + Frame::MONITORS]);
    }
}
