//! The functions for classes, exceptions, monitors, native methods and buffers.

use std::ffi::CStr;
use std::io::Write;

use jni_sys::JNINativeMethod;
use rjvm_classfile::mutf8;
use rjvm_runtime::RawRef;
use rjvm_runtime::classes::{self, Definition};
use rjvm_runtime::execution::constant_fields::stable::{self, Requester};
use rjvm_runtime::execution::{frames, monitors};
use rjvm_runtime::model::LoaderId;
use rjvm_runtime::{ClassId, FieldId, Handle, JResult, Known, KnownMethod, MethodId, Symbol, Thread, field};

use super::entry::Status;
use super::{Environment, Reference, enter};
use crate::binding;
use crate::reflect::members;

pub fn define_class(
    t: &mut Thread,
    name: Option<&[u8]>,
    loader: Option<Handle>,
    bytes: *mut u8,
    length: i32,
) -> JResult<ClassId> {
    // SAFETY: C code passes this many bytes.
    let bytes = if length <= 0 { &[] } else { unsafe { std::slice::from_raw_parts(bytes, length as usize) } };
    let loader = classes::loader_of(t, loader.as_ref());
    classes::define(t, Definition { loader, name, bytes, protection_domain: None, source: None, hidden: None })
}

/// The loader of the native method in progress, or of the library that is being loaded.
fn context_loader(t: &mut Thread) -> JResult<LoaderId> {
    let Some(caller) = frames::java_frames(t).next().map(|frame| frame.method.holder) else {
        let system: Option<Handle> = t.invoke(KnownMethod::GetSystemClassLoader, &[])?;
        return Ok(classes::loader_of(t, system.as_ref()));
    };
    if Known::NativeLibraries.loaded() == Some(caller) {
        let requester: Option<ClassId> = t.invoke(KnownMethod::NativeLibrariesGetFromClass, &[])?;
        return Ok(requester.unwrap_or(caller).loader());
    }
    Ok(caller.loader())
}

/// As on HotSpot, the name may also be a descriptor.
pub fn find_class(t: &mut Thread, name: Option<&[u8]>) -> JResult<ClassId> {
    let name = name.ok_or_else(|| t.throw(Known::NoClassDefFoundError, "No class name given"))?;
    let name = name.strip_prefix(b"L").and_then(|rest| rest.strip_suffix(b";")).unwrap_or(name);
    let loader = context_loader(t)?;
    let class = classes::load(t, loader, name)?;
    classes::initialize(t, class)?;
    Ok(class)
}

pub fn from_reflected_method(t: &mut Thread, executable: Handle) -> JResult<MethodId> {
    let method = members::method_of(executable.get(t));
    classes::initialize(t, method.holder)?;
    stable::expose_method(t, method, Requester::External);
    Ok(method)
}

pub fn from_reflected_field(t: &mut Thread, field: Handle) -> JResult<FieldId> {
    let field = members::field_of(field.get(t));
    classes::initialize(t, field.holder)?;
    stable::expose_field(t, field, Requester::External);
    Ok(field)
}

pub fn to_reflected_method(t: &mut Thread, _class: Reference, method: MethodId) -> JResult<Handle> {
    members::new_executable(t, method)
}

pub fn to_reflected_field(t: &mut Thread, _class: Reference, field: FieldId) -> JResult<Handle> {
    members::new_field(t, field)
}

pub fn is_instance(t: &mut Thread, object: Reference, class: ClassId) -> JResult<bool> {
    Ok(object.get(t).is_none_or(|object| object.is_instance_of(class)))
}

pub fn module(t: &mut Thread, class: ClassId) -> JResult<Reference> {
    Ok(Reference::local(t, class.module().object.get(t)))
}

pub fn is_virtual_thread(t: &mut Thread, object: Reference) -> JResult<bool> {
    Ok(object.get(t).is_some_and(|object| Known::BaseVirtualThread.includes(object.class())))
}

/// Gives `JNI_OK`, which is zero, with the exception pending.
pub fn throw(t: &mut Thread, exception: Handle) -> JResult<()> {
    Err(t.throw_object(&exception))
}

pub fn throw_new(t: &mut Thread, class: ClassId, message: Option<&[u8]>) -> JResult<()> {
    let message = super::strings::new_utf(t, message)?;
    let exception = t.new_throwable(class, message.as_ref())?;
    throw(t, exception)
}

pub fn fatal_error(t: &mut Thread, message: &[u8]) -> JResult<()> {
    rjvm_runtime::diagnostic!("FATAL ERROR in native method: {}", mutf8::to_str(message));
    frames::java_frames(t).for_each(|frame| rjvm_runtime::diagnostic!("\tat {}", frame.method));
    std::process::abort()
}

pub unsafe extern "C" fn exception_occurred(environment: Environment) -> Reference {
    // SAFETY: C code passes its own environment.
    unsafe {
        if !exception_check(environment) {
            return Reference::default();
        }
        enter(environment, |t| Reference::local(t, t.root(|t| &t.pending_exception)))
    }
}

/// This stays at the safepoint: a collection may change the reference, but not whether it is null.
pub unsafe extern "C" fn exception_check(environment: Environment) -> bool {
    // SAFETY: C code passes its own environment.
    unsafe { &*environment }.pending_exception.get() != RawRef::NULL
}

pub unsafe extern "C" fn exception_clear(environment: Environment) {
    // SAFETY: C code passes its own environment.
    unsafe { enter(environment, |t| t.pending_exception.set(RawRef::NULL)) }
}

pub unsafe extern "C" fn exception_describe(environment: Environment) {
    let describe = |t: &mut Thread| {
        let Err(thrown) = t.check_exception() else { return };
        let exception = t.catch(thrown);
        if let Some(name) = t.root(|t| &t.current_thread).and_then(|thread| thread.get_ref(field::THREAD_NAME)) {
            _ = write!(std::io::stderr(), "Exception in thread \"{}\" ", rjvm_runtime::classes::strings::to_rust(name));
        }
        if let Err(thrown) = t.invoke::<()>(KnownMethod::ThrowablePrintStackTrace, &[&exception]) {
            t.catch(thrown);
        }
    };
    // SAFETY: C code passes its own environment.
    unsafe { enter(environment, describe) }
}

pub fn register_natives(t: &mut Thread, class: ClassId, rows: *mut JNINativeMethod, count: i32) -> JResult<Status> {
    for index in 0..count.max(0) as usize {
        // SAFETY: C code passes this many rows, with C strings.
        let (name, ty, function) = unsafe {
            let row = rows.add(index).read();
            (CStr::from_ptr(row.name).to_bytes(), CStr::from_ptr(row.signature).to_bytes(), row.fnPtr as usize)
        };
        let symbols = Symbol::find(name).zip(Symbol::find(ty));
        let problem = match symbols.and_then(|(name, ty)| classes::find_method(class, name, ty)) {
            Some(method) if method.is_native() => {
                binding::register(method, function);
                continue;
            }
            Some(_) => "is not declared as native",
            None => "name or signature does not match",
        };
        let shown = match rjvm_classfile::descriptor::is_method_descriptor(ty) {
            true => class.method_signature(name, ty),
            false => format!("{class}.{}{}", mutf8::to_str(name), mutf8::to_str(ty)),
        };
        return Err(t.throw(Known::NoSuchMethodError, format_args!("Method '{shown}' {problem}")));
    }
    Ok(Status)
}

pub fn unregister_natives(_: &mut Thread, class: ClassId) -> JResult<Status> {
    class.methods.links().filter(|method| method.is_native()).for_each(|method| binding::register(method, 0));
    Ok(Status)
}

pub fn enter_monitor(t: &mut Thread, object: Handle) -> JResult<Status> {
    monitors::enter_from_native(t, &object);
    Ok(Status)
}

pub fn exit_monitor(t: &mut Thread, object: Handle) -> JResult<Status> {
    if monitors::exit_from_native(t, object.get(t)) { Ok(Status) } else { Err(monitors::throw_not_owner(t)) }
}

pub fn new_direct_buffer(t: &mut Thread, address: i64, capacity: i64) -> JResult<Handle> {
    let constructor = KnownMethod::DirectByteBufferInit.resolve(t)?;
    t.construct(constructor, &[&address, &capacity])
}

fn direct_buffer(t: &Thread, buffer: Reference) -> Option<rjvm_runtime::Obj<'_>> {
    buffer.get(t).filter(|buffer| Known::DirectBuffer.includes(buffer.class()))
}

pub fn direct_buffer_address(t: &mut Thread, buffer: Reference) -> JResult<i64> {
    Ok(direct_buffer(t, buffer).map_or(0, |buffer| buffer.get(field::BUFFER_ADDRESS)))
}

pub fn direct_buffer_capacity(t: &mut Thread, buffer: Reference) -> JResult<i64> {
    Ok(direct_buffer(t, buffer).map_or(-1, |buffer| buffer.get(field::BUFFER_CAPACITY).into()))
}
