//! Calls from Java to C. `MethodHandle.linkToNative` jumps to the stub whose address a `NativeEntryPoint` holds.

use rjvm_runtime::execution::mapped_files;
use rjvm_runtime::execution::native_calls::{Convention, NativeCall, Source};
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{Handle, JResult, Thread, field};

use super::{signature, storages};
use crate::builtin::natives;

natives! {
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "makeDowncallStub" => make,
        // Equal calls share their stub.
        "freeDowncallStub0" => |_: &mut Thread| Ok(true),
    }
    "jdk/internal/vm/ForeignLinkerSupport" { "isSupported0" => |_: &mut Thread| Ok(true) }
}

#[expect(clippy::too_many_arguments, reason = "the JDK's signature")]
fn make(
    t: &mut Thread,
    method_type: Handle,
    _abi: Word,
    arguments: Handle,
    results: Handle,
    _needs_return_buffer: bool,
    _captured_state: i32,
    leaves_vm: bool,
) -> JResult<i64> {
    // The function may be `mmap`.
    mapped_files::enable_fault_checks(t);
    // Generated code reads the field by the offset that this records.
    field::NATIVE_ENTRY_POINT_STUB.offset();
    let (types, result) = signature(method_type.get(t));
    // A heap segment is passed as two arguments, an array and an offset, which have one storage.
    let sources = (0..types.len()).filter(|&index| index == 0 || !types[index - 1].is_reference()).map(|index| {
        if types[index].is_reference() { Source::Segment(index) } else { Source::Argument(index, types[index]) }
    });
    let call = NativeCall {
        convention: if leaves_vm { Convention::Foreign } else { Convention::Critical },
        arguments: sources.zip(storages(arguments.get(t))).collect(),
        results: storages(results.get(t)),
        result,
    };
    call.stub(t).map(i64::from)
}
