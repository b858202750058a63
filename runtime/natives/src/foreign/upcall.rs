//! Calls from C to a method handle.
//!
//! Each upcall stub is a page of its own: two instructions that lead to [`entry`], and the address of its [`Plan`].

use std::arch::naked_asm;
use std::mem::offset_of;

use rjvm_classfile::BasicType;
use rjvm_runtime::execution::native_calls::{INTEGER_ARGUMENTS, INTEGER_RESULTS, Storage};
use rjvm_runtime::model::layout::PAGE_SIZE;
use rjvm_runtime::model::meta::Meta;
use rjvm_runtime::model::value::{ToWord, Word};
use rjvm_runtime::{GlobalHandle, Handle, JResult, Known, KnownMethod, Thread, field};
use smallvec::SmallVec;

use super::{signature, storages};
use crate::abi::{ArgumentRegisters, ResultRegisters};
use crate::builtin::natives;
use crate::jni::{self, Argument};
use crate::primitives;

natives! {
    "jdk/internal/foreign/abi/UpcallLinker" { "makeUpcallStub" => make }
    "jdk/internal/foreign/abi/UpcallStubs" { "freeUpcallStub0" => free }
}

struct Plan {
    target: GlobalHandle,
    arguments: Vec<(Storage, BasicType)>,
    results: Vec<Storage>,
    result: BasicType,
}

#[repr(C)]
struct Stub {
    code: [u8; 16],
    plan: *mut Plan,
    entry: unsafe extern "C" fn(),
}

/// `mov r10, [rip + 9]` loads the plan, and `jmp [rip + 11]` goes to the entry. The rest is `int3`.
const STUB_CODE: [u8; 16] = [0x4c, 0x8b, 0x15, 9, 0, 0, 0, 0xff, 0x25, 11, 0, 0, 0, 0xcc, 0xcc, 0xcc];

/// Gives zero if there is no memory.
fn make(t: &mut Thread, target: Handle, _abi: Word, registers: Handle) -> JResult<i64> {
    let listed = |field| registers.get(t).get_ref(field).map(storages).unwrap_or_default();
    let method_type = target.get(t).get_ref(field::METHOD_HANDLE_TYPE).expect("a method handle has a type");
    let (parameters, result) = signature(method_type);
    let plan = Box::new(Plan {
        target: GlobalHandle::new(target.get(t)),
        arguments: listed(field::CALL_REGS_ARGUMENTS).into_iter().zip(parameters).collect(),
        results: listed(field::CALL_REGS_RESULTS),
        result,
    });
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the page is a new one, and has room for a stub.
    unsafe {
        let page = libc::mmap(std::ptr::null_mut(), PAGE_SIZE, protection, flags, -1, 0);
        if page == libc::MAP_FAILED {
            return Ok(0);
        }
        page.cast::<Stub>().write(Stub { code: STUB_CODE, plan: Box::into_raw(plan), entry });
        Ok(if libc::mprotect(page, PAGE_SIZE, libc::PROT_READ | libc::PROT_EXEC) == 0 { page as i64 } else { 0 })
    }
}

fn free(_: &mut Thread, stub: i64) -> JResult<bool> {
    // SAFETY: the stub came from `make`, and its arena has been closed.
    unsafe {
        drop(Box::from_raw((*(stub as *const Stub)).plan));
        Ok(libc::munmap(stub as _, PAGE_SIZE) == 0)
    }
}

/// What [`entry`] keeps on the stack.
#[repr(C, align(16))]
struct Frame {
    arguments: ArgumentRegisters,
    results: ResultRegisters,
}

/// Takes a C call, with its plan in `r10`.
#[unsafe(naked)]
unsafe extern "C" fn entry() {
    naked_asm!(
        "push rbp", "mov rbp, rsp", "sub rsp, {size}",
        "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx", "mov [rsp + 32], r8", "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movq qword ptr [rsp + {floats} + 8 * \\n], xmm\\n", ".endr",
        "mov rdi, r10", "mov rsi, rsp", "lea rdx, [rbp + 16]", "call {receive}",
        "mov rax, [rsp + {results}]", "mov rdx, [rsp + {results} + 8]",
        "movq xmm0, qword ptr [rsp + {results} + 16]", "movq xmm1, qword ptr [rsp + {results} + 24]",
        "leave", "ret",
        size = const size_of::<Frame>(),
        floats = const offset_of!(ArgumentRegisters, floats),
        results = const offset_of!(Frame, results),
        receive = sym receive,
    )
}

/// The register, among the vector registers and those that `numbers` lists.
fn register<'a>(storage: Storage, numbers: &[u8], integers: &'a mut [u64], floats: &'a mut [u64]) -> &'a mut u64 {
    match storage {
        Storage::Integer(number) => &mut integers[numbers.iter().take_while(|&&other| other != number).count()],
        Storage::Vector(number) => &mut floats[usize::from(number)],
        _ => unreachable!("{storage:?} is no register"),
    }
}

/// # Safety
/// C code has called the plan's stub, with the arguments that the plan expects.
unsafe extern "C" fn receive(plan: &Plan, frame: &mut Frame, stack: usize) {
    // Two vector registers take the most room.
    let mut return_buffer = [0u64; 4];
    let buffer_address = return_buffer.as_mut_ptr() as usize;
    let Frame { arguments: passed, results } = frame;
    let read = |&(storage, ty): &(Storage, BasicType)| match storage {
        Storage::ReturnBuffer => Argument(ty, buffer_address as u64),
        // SAFETY: the caller's promise.
        Storage::Stack(offset) => Argument(ty, unsafe { primitives::load(stack + offset as usize, ty) }),
        _ => Argument(ty, *register(storage, &INTEGER_ARGUMENTS, &mut passed.integers, &mut passed.floats)),
    };
    let arguments: SmallVec<Argument, 8> = plan.arguments.iter().map(read).collect();
    let run = |t: &mut Thread| invoke(t, plan, &arguments).unwrap_or_else(|thrown| end_vm(t, thrown));
    // SAFETY: C code runs at a safepoint.
    let Word(bits) = unsafe { jni::enter(jni::attach_until_exit(), run) };
    let mut set =
        |storage, bits| *register(storage, &INTEGER_RESULTS, &mut results.integers, &mut results.floats) = bits;
    match plan.results[..] {
        [storage] => set(storage, primitives::extend(plan.result, bits)),
        _ => Storage::in_return_buffer(&plan.results)
            .for_each(|(storage, offset)| set(storage, return_buffer[offset / size_of::<u64>()])),
    }
}

fn invoke(t: &mut Thread, plan: &Plan, arguments: &[Argument]) -> JResult<Word> {
    let target = t.handle(plan.target.get(t));
    let member =
        target.get(t).get_ref(field::METHOD_HANDLE_FORM).and_then(|form| form.get_ref(field::LAMBDA_FORM_VMENTRY));
    // SAFETY: a resolved member name holds a link to its method.
    let method = member.and_then(|member| unsafe { Meta::from_bits(member.get(field::MEMBER_NAME_VMTARGET) as u32) });
    let method = method.ok_or_else(|| t.throw(Known::InternalError, "the target of an upcall is not prepared"))?;
    let words: SmallVec<&dyn ToWord, 9> =
        [&target as _].into_iter().chain(arguments.iter().map(|value| value as _)).collect();
    t.call_selected(method, &words)
}

/// An exception has no way back through C.
fn end_vm(t: &mut Thread, thrown: rjvm_runtime::Thrown) -> ! {
    let exception = t.catch(thrown);
    let _failure = t.invoke::<()>(KnownMethod::ThrowablePrintStackTrace, &[&exception]);
    rjvm_runtime::fatal("an upcall ended with an uncaught exception")
}
