//! Recovery from the hardware faults that Java code may cause: implicit null checks, and accesses to a truncated mapped file.
//!
//! Invariant: this runs in a signal handler on the faulting thread. It changes that thread's context only if it recovers.

use std::sync::atomic::Ordering;

use iced_x86::{Decoder, DecoderOptions};
use libc::{c_int, siginfo_t, ucontext_t};

use super::{code, mapped_files, threads};
use crate::model::{layout, stubs};

/// In bytes, on x86-64.
pub const MAX_INSTRUCTION_LENGTH: usize = 15;

pub fn get_fault_address(info: &siginfo_t) -> usize {
    // SAFETY: the field is plain data, which the kernel sets for a fault.
    unsafe { info.si_addr() as usize }
}

/// Redirects the thread if Java code may cause the fault. Returns false for any other signal.
///
/// # Safety
/// The arguments are those of the signal that the current thread is handling.
pub unsafe fn recover_from_fault(signal: c_int, info: &siginfo_t, context: &mut ucontext_t) -> bool {
    let address = get_fault_address(info);
    // SAFETY: the caller's promise.
    unsafe {
        match signal {
            libc::SIGBUS => info.si_code == libc::BUS_ADRERR && abort_mapped_access(address, context),
            // A signal that a process has sent has no positive code.
            libc::SIGSEGV => info.si_code > 0 && deoptimize_on_null(address, context),
            _ => false,
        }
    }
}

/// Makes compiled code call the deoptimization stub, if its access to `address` is an implicit null check.
///
/// # Safety
/// As for [`recover_from_fault`].
unsafe fn deoptimize_on_null(address: usize, context: &mut ucontext_t) -> bool {
    let registers = &mut context.uc_mcontext.gregs;
    let pc = registers[libc::REG_RIP as usize];
    // SAFETY: the signal interrupted this thread at `pc`.
    if !unsafe { code::is_failed_null_check(pc as usize, address) } {
        return false;
    }
    registers[libc::REG_RSP as usize] -= 8;
    // SAFETY: the word is where a call would push its return address, and a signal's frame lies further down.
    unsafe { (registers[libc::REG_RSP as usize] as *mut i64).write(pc + 1) };
    registers[libc::REG_RIP as usize] = stubs::get().deoptimize.into();
    true
}

/// Aborts an access by Java code to a truncated file: see [`mapped_files`].
///
/// # Safety
/// As for [`recover_from_fault`].
unsafe fn abort_mapped_access(address: usize, context: &mut ucontext_t) -> bool {
    // SAFETY: the thread cannot detach during its signal handler, and the filter excludes the safe state.
    let Some(thread) = unsafe { threads::current() }.filter(|thread| !thread.is_safe() && address >= layout::HEAP.end)
    else {
        return false;
    };
    let registers = &mut context.uc_mcontext.gregs;
    if let Some((stack_pointer, pc)) = mapped_files::find_recovery_point() {
        (registers[libc::REG_RSP as usize], registers[libc::REG_RIP as usize]) = (stack_pointer as i64, pc as i64);
    } else {
        let pc = &mut registers[libc::REG_RIP as usize];
        // SAFETY: the processor has just fetched an instruction there, and the decoder reads no more than that.
        let code = unsafe { std::slice::from_raw_parts(*pc as *const u8, MAX_INSTRUCTION_LENGTH) };
        *pc += Decoder::new(64, code, DecoderOptions::NONE).decode().len() as i64;
    }
    thread.has_faulted.store(true, Ordering::Relaxed);
    true
}
