//! Binds native methods and calls them (JVMS 5.6).
//!
//! Invariant: a built-in wins over every other binding, and `Method::native_binding` is zero, indexes
//! `FUNCTIONS`, or is the stub of a JNI function that has been called.

use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use rjvm_classfile::{BasicType, descriptor, mutf8};
use rjvm_runtime::execution::native_calls::{self, Convention, NativeCall, Source, Storage};
use rjvm_runtime::model::layout;
use rjvm_runtime::model::locks::{Mutex, Rank};
use rjvm_runtime::model::value::{Arguments, ToWord};
use rjvm_runtime::{Handle, JResult, Known, KnownMethod, MethodId, Thread};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::builtin::Builtin;
use crate::snapshot::{jdk_state, libraries};
use crate::{jni, library, table};
use rjvm_runtime::model::Method;

/// Marks the address of a [`Builtin`], as opposed to that of a JNI function.
const BUILT_IN: usize = 1 << 63;

/// Every function that a method was ever bound to. The first entry stays zero.
static FUNCTIONS: [AtomicUsize; 1 << 18] = [const { AtomicUsize::new(0) }; _];
static INDICES: Mutex<FxHashMap<usize, u32>> = Mutex::new(Rank::Leaf, FxHashMap::with_hasher(FxBuildHasher));

/// Zero for a stub.
fn function_of(binding: u32) -> usize {
    FUNCTIONS.get(binding as usize).map_or(0, |function| function.load(Ordering::Relaxed))
}

fn bind(method: MethodId, function: usize) -> usize {
    let mut indices = INDICES.lock();
    let next = indices.len() as u32 + 1;
    let index = *indices.entry(function).or_insert(next);
    let Some(entry) = FUNCTIONS.get(index as usize) else { rjvm_runtime::fatal("too many native functions") };
    entry.store(function, Ordering::Relaxed);
    method.native_binding.store(index, Ordering::Release);
    function
}

/// Binds `method` to a JNI function, or unbinds it if `function` is zero. A built-in stays as it is.
pub fn register(method: MethodId, function: usize) {
    if table::find(method).is_none() {
        bind(method, function);
    }
}

/// Runs a built-in, or binds a JNI function and passes the call on to its stub.
///
/// # Safety
/// `arguments` are the method's, and no safepoint has passed since the call.
pub unsafe fn call(t: &mut Thread, method: MethodId, arguments: Arguments) -> JResult<u64> {
    let binding = method.native_binding.load(Ordering::Acquire);
    let mut function = function_of(binding);
    if function == 0
        && let Some(builtin) = table::find(method)
    {
        function = builtin as usize | BUILT_IN;
        if !jdk_state::observe_native(t, method) {
            bind(method, function);
        }
    }
    if function & BUILT_IN == 0 {
        // SAFETY: the caller's promise.
        return unsafe { call_jni(t, method, binding, arguments) }.map(|()| 0);
    }
    // SAFETY: the mark is only put on the address of the method's built-in.
    let result = unsafe { std::mem::transmute::<usize, Builtin>(function & !BUILT_IN)(t, arguments) }?;
    if t.has_faulted.load(Ordering::Relaxed) && Known::Unsafe.includes(method.holder) {
        return Err(t.throw_fault());
    }
    Ok(result)
}

/// The types of a method's arguments, the receiver included.
fn argument_types(method: &Method) -> impl Iterator<Item = BasicType> {
    let receiver = (!method.is_static()).then_some(BasicType::Reference);
    receiver.into_iter().chain(descriptor::parameter_types(method.descriptor.bytes()))
}

/// # Safety
/// As for [`call`].
#[cold]
unsafe fn call_jni(t: &mut Thread, method: MethodId, binding: u32, mut arguments: Arguments) -> JResult<()> {
    // SAFETY: the caller's promise; the types are the descriptor's.
    let keep = |ty: BasicType| unsafe {
        if ty.is_reference() { (arguments.next::<Handle>(t), 0) } else { (None, arguments.next_bits(ty)) }
    };
    let kept: Vec<_> = argument_types(&method).map(keep).collect();
    let (stub, function) = match function_of(binding) {
        0 if layout::STUBS.contains(&(binding as usize)) => (binding, 0),
        0 => look_up(t, method).and_then(|function| Ok((jni_call(method, function).stub(t)?, function)))?,
        function => (jni_call(method, function).stub(t)?, function),
    };
    if function != 0 && jdk_state::observe_native(t, method) {
        bind(method, function);
    } else {
        // If C code has registered another function meanwhile, the next call goes there.
        _ = method.native_binding.compare_exchange(binding, stub, Ordering::Release, Ordering::Relaxed);
    }
    native_calls::continue_in(t, stub, kept.iter().map(|(object, bits)| object.to_word(t) | bits));
    Ok(())
}

fn jni_call(method: MethodId, function: usize) -> NativeCall {
    let sources: Vec<_> = [Source::Environment(jni::function_table())]
        .into_iter()
        .chain(method.is_static().then_some(Source::Holder))
        .chain(argument_types(&method).enumerate().map(|(index, ty)| Source::Argument(index, ty)))
        .collect();
    let types = sources.iter().map(|&source| if let Source::Argument(_, ty) = source { ty } else { BasicType::Long });
    NativeCall {
        convention: Convention::Jni { is_synchronized: method.is_synchronized() },
        arguments: sources
            .iter()
            .copied()
            .zip(Storage::of_arguments(types))
            .chain([(Source::Constant(function), Storage::Target)])
            .collect(),
        results: vec![if method.result.is_floating() { Storage::Vector(0) } else { Storage::Integer(0) }],
        result: method.result,
    }
}

/// Searches the libraries of the method's class loader.
fn look_up(t: &mut Thread, method: MethodId) -> JResult<usize> {
    let names = symbol_names(&method.holder.name, &method.name, &method.descriptor);
    let loader = t.keep(method.holder.loader().object.get(t));
    if loader.is_none()
        && let Some(function) = names.iter().find_map(|name| library::java_library_symbol(name))
    {
        return libraries::before_binding(t, method, true).map(|()| function);
    }
    libraries::before_binding(t, method, false)?;
    let method_name = t.new_string_mutf8(&method.name)?;
    for name in &names {
        let name = t.new_string(name)?;
        let function: i64 = t.invoke(KnownMethod::FindNative, &[&loader, &method.holder, &name, &method_name])?;
        if function != 0 {
            return Ok(function as usize);
        }
    }
    Err(t.throw(Known::UnsatisfiedLinkError, format_args!("'{}'", method.signature())))
}

/// The short and the long name of a method's JNI function.
pub fn symbol_names(class: &[u8], name: &[u8], descriptor: &[u8]) -> [String; 2] {
    let short = format!("Java_{}_{}", mangle(class), mangle(name));
    let long = format!("{short}__{}", descriptor::parameters(descriptor).map(mangle).collect::<String>());
    [short, long]
}

fn mangle(name: &[u8]) -> String {
    let mut mangled = String::new();
    for unit in mutf8::units(name) {
        match u8::try_from(unit) {
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            Ok(letter) if letter.is_ascii_alphanumeric() => mangled.push(letter.into()),
            _ => write!(mangled, "_0{unit:04x}").expect("a string takes any text"),
        }
    }
    mangled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbol_names_escape_what_c_does_not_allow() {
        let names = symbol_names(b"a/B$C", "is_é".as_bytes(), b"(I[Ljava/lang/String;)V");
        assert_eq!(names, ["Java_a_B_00024C_is_1_000e9", "Java_a_B_00024C_is_1_000e9__I_3Ljava_lang_String_2"]);
    }
}
