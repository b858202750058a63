//! The stub of a call to C: see [`rjvm_runtime::execution::native_calls`].
//!
//! Invariant: what the stub needs after the call is in registers that C keeps, and its references are in its frame.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_classfile::BasicType;
use rjvm_runtime::execution::code::Relocation;
use rjvm_runtime::execution::entries::{Entry, leaves};
use rjvm_runtime::execution::frames::InterpretedFrame as Frame;
use rjvm_runtime::execution::native_calls::{Convention, FLOAT_ARGUMENTS, NativeCall, Source, Storage};
use rjvm_runtime::model::stubs;
use rjvm_runtime::model::thread::ThreadData;
use rjvm_runtime::model::thread::floating_point::{JAVA_MXCSR, MXCSR_STATUS_FLAGS};
use rjvm_runtime::model::thread::locals;

use crate::masm::{Masm, R10, RBX, Register};
use crate::offsets::{class, method, thread};

/// The function, and then its result.
const TARGET: Register = RBX;
const RESULT: Register = RBX;
const RETURN_BUFFER: Register = 13;
const CAPTURED_STATE: Register = 14;
/// The caller's frame of local references. JNI has neither a return buffer nor captured state.
const OUTER_TOP: Register = 13;
const OUTER_FLOOR: Register = 14;

type Cold = Box<dyn FnOnce(&mut Masm)>;

struct Stub<'c> {
    masm: Masm,
    call: &'c NativeCall,
    /// What the frame's slots hold.
    references: Vec<Source>,
    /// The rare paths, each with its start and where it goes back to.
    cold: Vec<(DynamicLabel, Cold, DynamicLabel)>,
}

pub(crate) fn assemble(call: &NativeCall) -> (Vec<u8>, Vec<Relocation>) {
    let is_reference = |source: &Source| matches!(source, Source::Holder | Source::Argument(_, BasicType::Reference));
    let references = call.arguments.iter().map(|&(source, _)| source).filter(is_reference).collect();
    let mut stub = Stub { masm: Masm::default(), call, references, cold: Vec::new() };
    stub.make_frame();
    call.arguments.iter().for_each(|&(source, storage)| stub.pass(source, storage));
    match call.convention {
        Convention::Jni { is_synchronized } => stub.call_jni(is_synchronized),
        Convention::Foreign => stub.call_in_safe_state(),
        Convention::Critical => stub.call(),
    }
    stub.return_result();
    let Stub { mut masm, cold, .. } = stub;
    for (start, emit, back) in cold {
        asm!(masm; =>start);
        emit(&mut masm);
        asm!(masm; jmp =>back);
    }
    masm.finish()
}

fn argument(index: usize) -> i32 {
    thread::ARGUMENTS + 8 * index as i32
}

/// It keeps all registers but `r11`.
fn call_runtime(m: &mut Masm, entry: Entry) {
    asm!(m; mov r11d, entry as i32);
    m.call_stub(stubs::get().call_runtime);
}

fn call_leaf(m: &mut Masm, function: *const ()) {
    asm!(m; mov rax, QWORD function as i64; call rax);
}

impl Stub<'_> {
    /// Emits `fast`, which may go to the label that it is given. That leads through `slow` to the end of `fast`.
    fn with_slow_path(&mut self, fast: impl FnOnce(&mut Masm, DynamicLabel), slow: impl FnOnce(&mut Masm) + 'static) {
        let (start, back) = (self.masm.label(), self.masm.label());
        fast(&mut self.masm, start);
        asm!(self.masm; =>back);
        self.cold.push((start, Box::new(slow), back));
    }

    fn frame_size(&self) -> i32 {
        8 * (Frame::HEADER_WORDS + self.references.len()) as i32
    }

    fn make_frame(&mut self) {
        let (size, m) = (self.frame_size(), &mut self.masm);
        asm!(m; push rbp; mov rbp, rsp; push rax; mov rcx, QWORD i64::from(size) << 32; push rcx; push 0);
        for source in &self.references {
            match *source {
                Source::Argument(index, _) => asm!(m; mov ecx, [thread + argument(index)]),
                _ => asm!(m; mov ecx, [rax + method::HOLDER]; mov ecx, [rcx + class::MIRROR]),
            }
            asm!(m; push rcx);
        }
        // C code makes no exit frame, so this link stands for one. Any address of the interpreter's tells the layout.
        asm!(m; push DWORD stubs::get().interpreter.code.start as i32; push rbp);
        let ends =
            self.call.arguments.iter().map(|(_, it)| if let Storage::Stack(offset) = it { offset + 8 } else { 0 });
        asm!(m; sub rsp, ends.max().unwrap_or(0) as i32; and rsp, -16);
        // An intrinsic that has faulted on a truncated file may fall back to its native method, which must not run.
        self.with_slow_path(
            |m, slow| asm!(m; cmp BYTE [thread + thread::HAS_FAULTED], 0; jne =>slow),
            |m| call_runtime(m, Entry::ThrowFault),
        );
    }

    fn pass(&mut self, source: Source, storage: Storage) {
        self.load(source);
        let m = &mut self.masm;
        match storage {
            Storage::Integer(register) => asm!(m; mov Rq(register), rax),
            Storage::Vector(register) => asm!(m; movq Rx(register), rax),
            Storage::Stack(offset) => asm!(m; mov [rsp + offset as i32], rax),
            Storage::Target => asm!(m; mov Rq(TARGET), rax),
            Storage::ReturnBuffer => asm!(m; mov Rq(RETURN_BUFFER), rax),
            Storage::CapturedState => asm!(m; mov Rq(CAPTURED_STATE), rax),
        }
    }

    /// Leaves the value in `rax`.
    fn load(&mut self, source: Source) {
        let m = &mut self.masm;
        match source {
            Source::Holder | Source::Argument(_, BasicType::Reference) => {
                let slot = Frame::LOCALS - 8 * self.references.iter().take_while(|&&it| it != source).count() as i32;
                asm!(m; mov eax, [rbp + slot]; lea r11, [rbp + slot + locals::LOCAL_KIND as i32]; test eax, eax; cmovnz rax, r11);
            }
            Source::Argument(index, ty) if ty.slots() == 2 => asm!(m; mov rax, [thread + argument(index)]),
            Source::Argument(index, _) => asm!(m; movsxd rax, DWORD [thread + argument(index)]),
            Source::Constant(value) => asm!(m; mov rax, QWORD value as i64),
            Source::Environment(table) => {
                asm!(m; mov rax, QWORD table as i64; mov [thread + thread::JNI_FUNCTIONS], rax; mov rax, thread);
            }
            Source::Segment(index) => {
                asm!(m; mov eax, [thread + argument(index)]; shl rax, 3; add rax, [thread + argument(index + 1)]);
            }
        }
    }

    fn call_jni(&mut self, is_synchronized: bool) {
        if is_synchronized {
            // The function may delete its local reference to the object.
            asm!(self.masm; mov r10d, [rbp + Frame::LOCALS]; mov [rbp + Frame::LOCK], r10d);
            self.with_slow_path(
                |m, slow| m.lock(R10, slow),
                |m| {
                    m.set_argument(0, R10);
                    call_runtime(m, Entry::MonitorEnterOnCarrier);
                },
            );
        }
        asm!(self.masm
            ; mov Rd(OUTER_TOP), [thread + thread::LOCALS_TOP]; mov Rd(OUTER_FLOOR), [thread + thread::LOCALS_FLOOR]
            ; mov [thread + thread::LOCALS_FLOOR], Rd(OUTER_TOP)
        );
        self.call_in_safe_state();
        // No safepoint comes before the result is read from its slot.
        asm!(self.masm; mov [thread + thread::LOCALS_TOP], Rd(OUTER_TOP); mov [thread + thread::LOCALS_FLOOR], Rd(OUTER_FLOOR));
        if is_synchronized {
            asm!(self.masm; mov r10d, [rbp + Frame::LOCK]);
            self.with_slow_path(
                |m, slow| m.unlock(R10, slow),
                |m| {
                    asm!(m; mov r11d, r10d);
                    m.call_stub(stubs::get().release_lock);
                    asm!(m; or r11d, [thread + thread::PENDING_EXCEPTION]; jnz >released);
                    call_runtime(m, Entry::ThrowNotOwner);
                    asm!(m; released:);
                },
            );
        }
        self.with_slow_path(
            |m, slow| asm!(m; cmp DWORD [thread + thread::PENDING_EXCEPTION], 0; jne =>slow),
            |m| call_runtime(m, Entry::ThrowPending),
        );
    }

    fn call_in_safe_state(&mut self) {
        // The poll wakes a thread that is already waiting for this one.
        self.with_slow_path(
            |m, slow| asm!(m; cmp DWORD [thread + thread::POLL], 0; jne =>slow),
            |m| call_runtime(m, Entry::Poll),
        );
        self.call();
        self.with_slow_path(
            |m, slow| asm!(m; xor eax, eax; xchg [thread + thread::IS_SAFE], al; cmp BYTE [thread + thread::MUST_STOP], 0; jne =>slow),
            |m| {
                asm!(m; mov rdi, thread);
                call_leaf(m, leaves::wait_for_resumption as *const ());
            },
        );
    }

    /// Calls the function in the floating-point mode that native code last set, and returns to Java's mode.
    fn call(&mut self) {
        const JAVA_MODE: i32 = JAVA_MXCSR as i32;
        self.with_slow_path(
            |m, slow| asm!(m; cmp DWORD [thread + thread::NATIVE_MXCSR], JAVA_MODE; jne =>slow),
            |m| asm!(m; ldmxcsr [thread + thread::NATIVE_MXCSR]; mov DWORD [thread + thread::NATIVE_MXCSR], JAVA_MODE),
        );
        self.call_and_save_results();
        self.with_slow_path(
            |m, slow| {
                asm!(m
                    ; stmxcsr [thread + thread::NATIVE_MXCSR]; mov eax, [thread + thread::NATIVE_MXCSR]
                    ; and eax, !MXCSR_STATUS_FLAGS as i32; mov [thread + thread::NATIVE_MXCSR], eax
                    ; cmp eax, JAVA_MODE; jne =>slow
                );
            },
            |m| asm!(m; push DWORD JAVA_MODE; ldmxcsr [rsp]; pop rax),
        );
    }

    /// Calls the function, and saves what it leaves in registers and in `errno`.
    fn call_and_save_results(&mut self) {
        let has = |wanted| self.call.arguments.iter().any(|&(_, storage)| storage == wanted);
        let (link, m) = (-self.frame_size() - 16, &mut self.masm);
        asm!(m; lea rax, [rbp + link]; mov [thread + ThreadData::EXIT_FRAME_OFFSET], rax);
        if self.call.convention != Convention::Critical {
            asm!(m; mov BYTE [thread + thread::IS_SAFE], 1);
        }
        // A variadic function reads from `al` how many vector registers may be in use.
        asm!(m; mov eax, FLOAT_ARGUMENTS as i32; call Rq(TARGET));
        let read = |m: &mut Masm, storage| match storage {
            Storage::Integer(register) => asm!(m; mov Rq(RESULT), Rq(register)),
            Storage::Vector(register) => asm!(m; movq Rq(RESULT), Rx(register)),
            _ => unreachable!("C returns in registers"),
        };
        if has(Storage::ReturnBuffer) {
            for (storage, offset) in Storage::in_return_buffer(&self.call.results) {
                read(m, storage);
                asm!(m; mov [Rq(RETURN_BUFFER) + offset as i32], Rq(RESULT));
            }
        } else if let Some(&storage) = self.call.results.first() {
            read(m, storage);
        }
        if has(Storage::CapturedState) {
            call_leaf(m, leaves::errno as *const ());
            asm!(m; mov [Rq(CAPTURED_STATE)], eax);
        }
    }

    /// C leaves the unused bits of a result unspecified.
    fn return_result(&mut self) {
        let m = &mut self.masm;
        asm!(m; mov rax, Rq(RESULT));
        match self.call.result {
            BasicType::Reference => asm!(m; and rax, !locals::KIND_BITS as i32; jz >null; mov eax, [rax]; null:),
            BasicType::Boolean => asm!(m; test al, al; setnz al; movzx eax, al),
            ty => m.narrow(ty),
        }
        asm!(m; leave; ret);
    }
}
