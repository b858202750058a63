//! The stubs through which control passes between Rust, the interpreter and compiled code.
//!
//! Invariant: a stub that calls the runtime has a frame of its own, which is the thread's exit frame during the call.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_runtime::execution::code::specializations::{self, CallStub};
use rjvm_runtime::execution::code::{self, Location};
use rjvm_runtime::execution::entries::{self, Entry, leaves};
use rjvm_runtime::execution::frames::{CompiledFrame, PREVIOUS_EXIT_OFFSET};
use rjvm_runtime::model::layout;
use rjvm_runtime::model::stubs::{self, Stubs};
use rjvm_runtime::model::thread::MAX_ARGUMENTS;
use rjvm_runtime::model::thread::ThreadData;

use crate::masm::{ARGUMENT_REGISTERS, Masm, R11, RAX, RBP, RSP, Register, THREAD};
use crate::offsets::{method, thread};
use crate::{interpreter, native_calls};

/// The stubs that the interpreter calls.
#[derive(Clone, Copy)]
pub(crate) struct Calls {
    /// Calls the runtime entry whose index is in `r11`, and keeps only the registers that C keeps.
    pub runtime: DynamicLabel,
    pub leaf: DynamicLabel,
    pub release_lock: DynamicLabel,
    /// Turns the arguments of a compiled call into slots, and goes on to the interpreted entry.
    pub spread_arguments: DynamicLabel,
    /// The address of that.
    pub compiled_to_interpreted: u32,
}

/// Generates the stubs and the interpreter, gives their addresses to the runtime, and returns where they lie.
pub fn generate(profiles: bool) -> std::ops::Range<u32> {
    let memory = layout::STUBS.start as u32..layout::STUBS.end as u32;
    let m = &mut Masm::default();
    let resume = m.label();
    let here = |m: &mut Masm| {
        asm!(m; .align 16);
        memory.start + m.position()
    };

    let [runtime, leaf, release_lock, spread] = [(); 4].map(|()| m.label());
    let calls = Calls { runtime, leaf, release_lock, spread_arguments: spread, compiled_to_interpreted: here(m) };
    asm!(m; =>spread);
    spread_arguments(m);
    let call_java_address = here(m);
    let call_java_return = memory.start + call_java(m);
    asm!(m; =>resume);
    resume_elsewhere(m);
    asm!(m; .align 16; =>calls.runtime; push rbp; mov rbp, rsp);
    call_entry(m, resume);
    asm!(m; leave; ret);

    let call_runtime = here(m);
    keeping_registers(m, |m| call_entry(m, resume));
    let return_from_entry = here(m);
    asm!(m; mov r11, rax);
    restore_registers_and_return(m);
    let throw_from_entry = here(m);
    asm!(m; mov r11d, Entry::ThrowPending as i32);
    call_entry(m, resume);
    asm!(m; ud2);
    let return_from_call = here(m);
    asm!(m; mov r11, rax; leave; ret);
    let thaw = here(m);
    m.set_argument(0, RAX);
    asm!(m; mov r11d, Entry::Thaw as i32);
    call_entry(m, resume);
    asm!(m; ud2);
    let deoptimize_on_return = here(m);
    asm!(m; push QWORD [rbp + CompiledFrame::ORIGINAL_ADDRESS]);
    let deoptimize = memory.start + m.position();
    save_registers(m);
    asm!(m; mov r11d, Entry::Deoptimize as i32);
    call_entry(m, resume);
    asm!(m; ud2);

    let unwind = here(m);
    m.set_argument(0, RAX);
    asm!(m; mov r11d, Entry::Throw as i32; jmp =>calls.runtime);
    let incompatible_receiver = here(m);
    m.set_argument(0, ARGUMENT_REGISTERS[0]);
    m.set_argument(1, crate::masm::RBX);
    asm!(m; mov r11d, Entry::ThrowIncompatibleReceiver as i32; jmp =>calls.runtime);

    let call_leaf = here(m);
    asm!(m; =>calls.leaf; push rbp; mov rbp, rsp; and rsp, -16; call r11; leave; ret);
    let release_lock = here(m);
    asm!(m; =>calls.release_lock);
    keeping_registers(m, |m| {
        asm!(m
            ; and rsp, -16; mov rdi, thread; mov esi, r11d
            ; mov rax, QWORD leaves::monitor_exit as *const () as i64; call rax; mov r11d, eax
        );
    });
    let count_specialization = here(m);
    let bypass_specialization = memory.start + emit_call_stub(m);

    let interpreter = interpreter::generate(m, memory.start, calls, profiles);
    let (bytes, relocations) = std::mem::take(m).finish();
    // SAFETY: nothing else has been placed there.
    unsafe { code::place(&memory, &bytes, &relocations) };
    rjvm_runtime::execution::native_calls::set_assembler(native_calls::assemble);
    stubs::set(Stubs {
        // SAFETY: `call_java` emitted a C function of this type there.
        call_java: unsafe { std::mem::transmute::<usize, stubs::CallJava>(call_java_address as usize) },
        call_java_return,
        interpreter,
        call_runtime,
        return_from_entry,
        throw_from_entry,
        return_from_call,
        thaw,
        call_leaf,
        release_lock,
        deoptimize,
        deoptimize_on_return,
        unwind,
        incompatible_receiver,
        count_specialization,
        bypass_specialization,
        end: memory.start + bytes.len() as u32,
    });
    memory
}

/// Gives the position that the method returns to.
fn call_java(m: &mut Masm) -> u32 {
    asm!(m
        ; push rbp; mov rbp, rsp; push QWORD [rdi + ThreadData::EXIT_FRAME_OFFSET]
        ; push rbx; push r12; push r13; push r14; push r15
        ; mov thread, rdi; mov ebx, esi; mov r10, rdx
        ; call QWORD [rbx + method::INTERPRETED_ENTRY]
    );
    let returns = m.position();
    asm!(m
        ; mov rcx, [rbp + PREVIOUS_EXIT_OFFSET]; mov [thread + ThreadData::EXIT_FRAME_OFFSET], rcx
        ; pop r15; pop r14; pop r13; pop r12; pop rbx; leave; ret
    );
    returns
}

/// Within a stub's frame, calls the entry whose index is in `r11`, and leaves its result there.
fn call_entry(m: &mut Masm, resume: DynamicLabel) {
    asm!(m
        ; mov [thread + ThreadData::EXIT_FRAME_OFFSET], rbp; and rsp, -16; mov rdi, thread
        ; mov rax, QWORD entries::FUNCTIONS.as_ptr() as i64; call QWORD [rax + r11 * 8]
        ; cmp QWORD [thread + thread::RESUME_ADDRESS], 0; jne =>resume
        ; mov r11, rax
    );
}

/// Goes where the thread's resumption says.
fn resume_elsewhere(m: &mut Masm) {
    asm!(m
        ; mov rbp, [thread + thread::RESUME_FRAME]; mov rsp, [thread + thread::RESUME_STACK]
        ; mov rsi, [thread + thread::RESUME_IMAGE]; mov rcx, [thread + thread::RESUME_IMAGE_WORDS]
        ; copy:; sub rcx, 1; jb >done; mov rax, [rsi + rcx * 8]; mov [rsp + rcx * 8], rax; jmp <copy
        ; done:; mov rax, [thread + thread::RESUME_VALUE]; mov r11, [thread + thread::RESUME_ADDRESS]
        ; mov QWORD [thread + thread::RESUME_ADDRESS], 0; jmp r11
    );
}

fn allocatable_registers() -> impl Iterator<Item = Register> {
    (0..16).filter(|register| ![RSP, RBP, THREAD].contains(register))
}

/// Makes a frame, and saves the registers where a [`Location`] finds them.
fn save_registers(m: &mut Masm) {
    asm!(m; push rbp; mov rbp, rsp; sub rsp, 8 * i32::from(Location::SAVED_WORDS));
    allocatable_registers().for_each(|r| asm!(m; mov [rbp + Location::register(r).saved_offset()], Rq(r)));
    (0..16).for_each(|x| asm!(m; movq [rbp + Location::vector(x).saved_offset()], Rx(x)));
}

/// A stub that runs `body` and changes only `r11`.
fn keeping_registers(m: &mut Masm, body: impl FnOnce(&mut Masm)) {
    save_registers(m);
    body(m);
    restore_registers_and_return(m);
}

fn restore_registers_and_return(m: &mut Masm) {
    for r in allocatable_registers().filter(|&r| r != R11) {
        asm!(m; mov Rq(r), [rbp + Location::register(r).saved_offset()]);
    }
    (0..16).for_each(|x| asm!(m; movq Rx(x), QWORD [rbp + Location::vector(x).saved_offset()]));
    asm!(m; leave; ret);
}

/// Counts a call at the call stub in `rbx`, and goes on to its method. Returns the position after the counting.
fn emit_call_stub(m: &mut Masm) -> u32 {
    let (hot, counted) = (m.label(), m.label());
    asm!(m; sub DWORD [rbx + std::mem::offset_of!(CallStub, countdown) as i32], 1; jnz =>counted; call =>hot; =>counted);
    let position = m.position();
    asm!(m; mov ebx, [rbx + std::mem::offset_of!(CallStub, method) as i32]; jmp QWORD [rbx + method::COMPILED_ENTRY]; =>hot);
    keeping_registers(m, |m| {
        asm!(m; and rsp, -16; mov edi, ebx; mov rax, QWORD specializations::request_compilation as *const () as i64; call rax);
    });
    position
}

/// Lays the arguments of a compiled call out as slots, and goes to the method's interpreted entry.
fn spread_arguments(m: &mut Masm) {
    m.store_argument_registers();
    asm!(m
        ; lea r10, [thread + thread::SLOTS + 8 * (MAX_ARGUMENTS as i32 - 1)]; mov rdi, r10
        ; mov esi, [rbx + method::ARGUMENT_WIDTHS]; xor edx, edx; jmp >test
        ; next:; mov rax, [thread + rdx * 8 + thread::ARGUMENTS]; mov [rdi], rax
        ; movzx eax, BYTE [rsi + rdx]; shl eax, 3; sub rdi, rax; inc edx
        ; test:; cmp edx, [rbx + method::ARGUMENT_COUNT]; jb <next
        ; jmp QWORD [rbx + method::INTERPRETED_ENTRY]
    );
}
