//! The VM's signal handlers, and the crash report for a fault from which the runtime does not recover.

use std::arch::naked_asm;
use std::backtrace::Backtrace;
use std::ffi::CStr;
use std::fs::File;
use std::os::unix::fs::FileExt;

use libc::{c_int, siginfo_t, ucontext_t};
use rjvm_jit::disassembly;
use rjvm_runtime::execution::code;
use rjvm_runtime::execution::faults::{MAX_INSTRUCTION_LENGTH, get_fault_address, recover_from_fault};
use rjvm_runtime::execution::frames::Frames;
use rjvm_runtime::model::layout;

use super::chaining::{self, Handler};
use super::{begin, get_own_frames, java_stack, say};

const SIGNALS: [(c_int, &str); 4] =
    [(libc::SIGSEGV, "SIGSEGV"), (libc::SIGBUS, "SIGBUS"), (libc::SIGILL, "SIGILL"), (libc::SIGFPE, "SIGFPE")];

/// The general registers, in the order of `mcontext_t`.
const REGISTERS: &str = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp";

const SHOWN_INSTRUCTIONS: usize = 6;

/// Signals that make a `write` fail. Unlike `SIG_IGN`, a handler that does nothing is not inherited by child processes.
const WRITE_FAILURE_SIGNALS: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

pub fn install() {
    extern "C" fn handle_write_failure(signal: c_int, info: &siginfo_t, context: &mut ucontext_t) {
        chaining::call_chained_handler(signal, info, context);
    }
    extern "C" fn handle_quit(signal: c_int, _: &siginfo_t, _: &mut ucontext_t) {
        rjvm_natives::forward_signal(signal);
    }
    // A stack overflow is a SIGSEGV, whose handler needs the thread's alternate signal stack.
    let get_flags = |signal| libc::SA_NODEFER | if signal == libc::SIGSEGV { libc::SA_ONSTACK } else { 0 };
    let faults = SIGNALS.map(|(signal, _)| (signal, handle_fault as Handler, get_flags(signal)));
    let write_failures = WRITE_FAILURE_SIGNALS.map(|signal| (signal, handle_write_failure as Handler, 0));
    let quit = (libc::SIGQUIT, handle_quit as Handler, 0);
    chaining::install_handlers(faults.into_iter().chain(write_failures).chain([quit]));
}

/// Lets a handler that has replaced the VM's pass a signal on. Returns whether the VM recognized the signal.
#[unsafe(export_name = "JVM_handle_linux_signal")]
extern "C" fn handle_forwarded_signal(
    signal: c_int,
    info: &siginfo_t,
    context: &mut ucontext_t,
    aborts_if_unrecognized: c_int,
) -> c_int {
    // SAFETY: the calling handler passes its own arguments.
    let is_recognized = WRITE_FAILURE_SIGNALS.contains(&signal) || unsafe { recover_from_fault(signal, info, context) };
    if !is_recognized && aborts_if_unrecognized != 0 {
        report_fault(signal, get_fault_address(info), context);
    }
    is_recognized.into()
}

extern "C" fn handle_fault(signal: c_int, info: &siginfo_t, context: &mut ucontext_t) {
    // SAFETY: these are the arguments of the handler.
    if !unsafe { recover_from_fault(signal, info, context) } && !chaining::call_chained_handler(signal, info, context) {
        report_fault(signal, get_fault_address(info), context);
    }
}

/// Prints the crash report on a stack of sufficient size, and aborts.
fn report_fault(signal: c_int, address: usize, context: &ucontext_t) -> ! {
    const STACK_SIZE: usize = 4 << 20;
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and nothing else uses it.
    unsafe {
        let stack = libc::mmap(std::ptr::null_mut(), STACK_SIZE, protection, flags, -1, 0);
        if stack == libc::MAP_FAILED {
            report(signal, address, context);
        }
        report_on_stack(signal, address, context, stack as usize + STACK_SIZE)
    }
}

/// Calls [`report`] on another stack, in a way that an unwinder can follow back.
#[unsafe(naked)]
unsafe extern "C" fn report_on_stack(signal: c_int, address: usize, context: &ucontext_t, top: usize) -> ! {
    naked_asm!(
        ".cfi_startproc",
        "push rbp", ".cfi_def_cfa_offset 16", ".cfi_offset rbp, -16",
        "mov rbp, rsp", ".cfi_def_cfa_register rbp",
        "mov rsp, rcx", "call {report}", "ud2",
        ".cfi_endproc",
        report = sym report,
    )
}

extern "C" fn report(signal: c_int, address: usize, context: &ucontext_t) -> ! {
    // A further fault must not start over at the top of the signal stack, where `context` lies.
    rjvm_runtime::model::thread::signals::disable_signal_stack();
    let registers = context.uc_mcontext.gregs.map(|register| register as usize);
    let pc = registers[libc::REG_RIP as usize];
    let name = SIGNALS.iter().find(|(number, _)| *number == signal).map_or("a signal", |(_, name)| name);
    begin(false, format_args!("{name} at address {address:#x}"), format_args!(" in {}", describe_location(pc)));

    let shown: Vec<_> =
        REGISTERS.split(' ').zip(registers).map(|(name, value)| format!("{name:>5} {value:016x}")).collect();
    shown.chunks(4).for_each(|row| say(row.concat()));
    // Reading through the file fails, rather than faults, where nothing is mapped.
    let mut code = [0; SHOWN_INSTRUCTIONS * MAX_INSTRUCTION_LENGTH];
    let length = File::open("/proc/self/mem").and_then(|memory| memory.read_at(&mut code, pc as u64)).unwrap_or(0);
    say("\nInstructions:");
    for line in disassembly::disassemble(&code[..length], pc as u64).iter().take(SHOWN_INSTRUCTIONS) {
        say(format_args!("  {:#x}: {}", line.address, line.text));
    }
    say("");

    if layout::CODE.contains(&pc) {
        let [rbp, rsp] = [libc::REG_RBP, libc::REG_RSP].map(|register| registers[register as usize]);
        // SAFETY: generated code keeps its frame in `rbp`. A compiled leaf that has made none has its return address at
        // `rsp`, and `link` stands in for its frame. The walk starts at the frame's caller.
        unsafe {
            let link = [rbp, *(rsp as *const usize)];
            let lacks_frame = code::containing(pc).is_some_and(|code| rbp - rsp != code.frame_size as usize);
            let frame = if lacks_frame && layout::CODE.contains(&link[1]) { link.as_ptr() as usize } else { rbp };
            java_stack(Some(Frames::above(frame).java_frames()));
        }
    } else {
        java_stack(get_own_frames());
        say(format_args!("Native stack:\n{}", Backtrace::force_capture()));
    }
    std::process::abort()
}

/// What holds the instruction at `pc`.
fn describe_location(pc: usize) -> String {
    // SAFETY: the code has a frame, on this thread.
    if let Some(code) = unsafe { code::containing(pc) } {
        return format!("compiled code {code}");
    }
    if layout::CODE.contains(&pc) {
        return "the interpreter or a stub".to_owned();
    }
    // SAFETY: zeroes are a valid `Dl_info`, whose names are null or C strings.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(pc as _, &mut info);
        let text = |name: *const libc::c_char| (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy());
        match (text(info.dli_fname), text(info.dli_sname)) {
            (Some(file), Some(function)) => format!("{function} ({file}+{:#x})", pc - info.dli_fbase as usize),
            (Some(file), None) => format!("{file}+{:#x}", pc - info.dli_fbase as usize),
            (None, _) => format!("unknown code at {pc:#x}"),
        }
    }
}
