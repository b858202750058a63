//! The signal mask and the alternate signal stack of an attached thread.
//!
//! Invariant: an attached thread blocks none of [`VM_SIGNALS`]. The kernel terminates the process if a thread blocks the
//! signal of its own fault, and compiled code checks for null by faulting.

use std::cell::Cell;
use std::mem::{self, MaybeUninit};
use std::ptr;

use libc::{c_int, sigset_t, stack_t};

/// The synchronous signals, and those that request a shutdown or a thread dump.
const VM_SIGNALS: [c_int; 8] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGQUIT];

/// This is below glibc's `mmap` threshold, so a signal stack does not count against `vm.max_map_count`.
const SIGNAL_STACK_SIZE: usize = 64 << 10;

/// What attaching changed, and detaching reverts.
#[derive(Default)]
pub struct SignalState {
    previous_mask: Cell<Option<sigset_t>>,
    /// The stack on which a native stack overflow is reported, unless the thread already had one.
    signal_stack: Cell<Option<Box<[MaybeUninit<u8>]>>>,
}

/// Unblocks [`VM_SIGNALS`] in the current thread, and returns its previous mask.
pub fn unblock_vm_signals() -> sigset_t {
    // SAFETY: zeroes are an empty signal set, and the calls access only the two sets.
    unsafe {
        let (mut signals, mut previous_mask) = (mem::zeroed(), mem::zeroed());
        for signal in VM_SIGNALS {
            libc::sigaddset(&mut signals, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, &mut previous_mask);
        previous_mask
    }
}

/// Stops the current thread from handling signals on an alternate stack.
pub fn disable_signal_stack() {
    // SAFETY: the call only reads its first argument.
    unsafe {
        libc::sigaltstack(&stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 }, ptr::null_mut())
    };
}

impl SignalState {
    /// Prepares the current thread, which owns `self`, for faults in Java code.
    pub(crate) fn install(&self) {
        self.previous_mask.set(Some(unblock_vm_signals()));
        // SAFETY: zeroes are a valid `stack_t`, and `restore` disables the stack before it frees the memory.
        unsafe {
            let mut current: stack_t = mem::zeroed();
            libc::sigaltstack(ptr::null(), &mut current);
            if current.ss_flags & libc::SS_DISABLE != 0 {
                let mut memory = Box::<[u8]>::new_uninit_slice(SIGNAL_STACK_SIZE);
                let stack = stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
                libc::sigaltstack(&stack, ptr::null_mut());
                self.signal_stack.set(Some(memory));
            }
        }
    }

    /// Reverts [`SignalState::install`], on the same thread.
    pub(crate) fn restore(&self) {
        if let Some(memory) = self.signal_stack.take() {
            disable_signal_stack();
            drop(memory);
        }
        if let Some(mask) = self.previous_mask.take() {
            // SAFETY: the call only reads the mask.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut()) };
        }
    }
}
