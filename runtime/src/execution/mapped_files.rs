//! Faults on a mapped file that has been truncated, which throw `InternalError` from the access.
//!
//! The `SIGBUS` handler sets the thread's `has_faulted` flag, and skips the instruction or aborts the bulk access. The
//! interpreter tests the flag after each call of `Unsafe`. Compiled code tests it after each access that may be off-heap,
//! but only once the process can have a mapping: after `FileChannel.map`, or once it uses native code from outside the JDK.
//!
//! Invariant: compiled code without those tests is invalidated before any of those can map a file.

use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::execution::dependencies;
use crate::model::known::Known;
use crate::model::thread::{Thread, Thrown};

static ARE_FAULT_CHECKS_ENABLED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The stack pointer of the [`call_with_recovery`] in progress, or 0.
    static RECOVERY_STACK_POINTER: Cell<usize> = const { Cell::new(0) };
}

/// Returns whether off-heap memory may be a mapped file.
pub fn are_fault_checks_enabled() -> bool {
    ARE_FAULT_CHECKS_ENABLED.load(Ordering::Acquire)
}

/// Invalidates the code that does not test for faults. It is called before a file can be mapped.
pub fn enable_fault_checks(t: &mut Thread) {
    ARE_FAULT_CHECKS_ENABLED.store(true, Ordering::Release);
    dependencies::invalidate_unchecked_accesses(t);
}

/// Runs `access`, which reads or writes a range of off-heap memory. Returns `None` if a fault has aborted it.
///
/// # Safety
/// `access` holds no lock and no value with a destructor, because aborting it discards its frames.
#[inline]
pub unsafe fn run_bulk_access<R>(access: impl FnOnce() -> R) -> Option<R> {
    unsafe extern "C" fn call_closure<F: FnMut()>(closure: *mut c_void) {
        // SAFETY: `call_erased` passes a pointer to an `F`.
        unsafe { (*closure.cast::<F>())() }
    }
    #[inline]
    fn call_erased<F: FnMut()>(mut closure: F) {
        let recovery_slot = RECOVERY_STACK_POINTER.with(Cell::as_ptr);
        // SAFETY: the function matches the closure's type, and the slot belongs to this thread.
        unsafe { call_with_recovery((&raw mut closure).cast(), call_closure::<F>, recovery_slot) }
    }
    let (mut access, mut result) = (Some(access), None);
    call_erased(|| result = access.take().map(|access| access()));
    result
}

/// Calls `function` with `argument`, while `recovery_slot` holds the stack pointer. It restores all callee-saved
/// registers itself, so `function` can be aborted by a jump to its return address.
#[unsafe(naked)]
unsafe extern "C" fn call_with_recovery(
    argument: *mut c_void,
    function: unsafe extern "C" fn(*mut c_void),
    recovery_slot: *mut usize,
) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rbx",
        "push r12",
        "push r13",
        "push r14",
        "push r15",
        "push rdx",
        "mov [rdx], rsp",
        "call rsi",
        "pop rdx",
        "mov qword ptr [rdx], 0",
        "pop r15",
        "pop r14",
        "pop r13",
        "pop r12",
        "pop rbx",
        "pop rbp",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Returns the stack pointer and the instruction pointer that abort the current thread's bulk access, if it is in one.
pub(super) fn find_recovery_point() -> Option<(usize, usize)> {
    let stack_pointer = Some(RECOVERY_STACK_POINTER.get()).filter(|&pointer| pointer != 0)?;
    // SAFETY: the call in progress has pushed its return address directly below that stack pointer.
    Some((stack_pointer, unsafe { (stack_pointer as *const usize).sub(1).read() }))
}

impl Thread {
    /// Throws for the access to a mapped file that has failed.
    #[cold]
    pub fn throw_fault(&mut self) -> Thrown {
        self.has_faulted.store(false, Ordering::Relaxed);
        self.throw(Known::InternalError, "a fault occurred in an unsafe memory access operation")
    }
}
