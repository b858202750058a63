//! The foreign function API. The JDK arranges each call, and says where every value goes.

pub mod downcall;
pub mod upcall;

use rjvm_classfile::BasicType;
use rjvm_runtime::execution::native_calls::Storage;
use rjvm_runtime::{Obj, field};

/// Reads a `VMStorage`, as `X86_64Architecture` and `StubLocations` number the places.
fn storage(storage: Obj<'_>) -> Storage {
    match (storage.get(field::VM_STORAGE_TYPE), storage.get(field::VM_STORAGE_INDEX)) {
        (0, number) => Storage::Integer(number as u8),
        (1, number) => Storage::Vector(number as u8),
        (3, offset) => Storage::Stack(offset as u32),
        (4, 0) => Storage::Target,
        (4, 1) => Storage::ReturnBuffer,
        (4, 2) => Storage::CapturedState,
        (kind, index) => rjvm_runtime::fatal(format_args!("a foreign call uses the unknown storage {kind}:{index}")),
    }
}

/// Reads a `VMStorage[]`, leaving out its nulls.
fn storages(array: Obj<'_>) -> Vec<Storage> {
    (0..array.length()).filter_map(|index| array.element(index)).map(storage).collect()
}

/// The types of the parameters and of the result of a `MethodType`.
fn signature(method_type: Obj<'_>) -> (Vec<BasicType>, BasicType) {
    let basic_type = |mirror: Option<Obj<'_>>| match mirror.and_then(Obj::mirrored) {
        Some(class) if class.is_primitive() => class.element_type,
        _ => BasicType::Reference,
    };
    let parameters = method_type.get_ref(field::METHOD_TYPE_PTYPES).expect("a method type has parameters");
    let parameters = (0..parameters.length()).map(|index| basic_type(parameters.element(index)));
    (parameters.collect(), basic_type(method_type.get_ref(field::METHOD_TYPE_RTYPE)))
}
