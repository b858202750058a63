//! The JNI function table.
//!
//! The functions for each Java type are mostly one function, which takes the type from the method, field or array.

use std::mem::offset_of;
use std::sync::LazyLock;

use jni_sys::{JNI_ERR, JNI_OK, JNINativeInterface__24 as Interface};
use rjvm_runtime::{JResult, Thread};

use super::calls::{self, CONSTRUCTOR, NONVIRTUAL, STATIC, VIRTUAL};
use super::entry::Typed;
use super::{Reference, arrays, fields, invocation, objects, strings};

type Table = [usize; size_of::<Interface>() / size_of::<usize>()];

pub static FUNCTIONS: LazyLock<Table> = LazyLock::new(build);

/// Repeats `functions` over the entries from `first` to `last`.
fn fill(table: &mut Table, first: usize, last: Option<usize>, functions: &[usize]) {
    let entries = &mut table[first / size_of::<usize>()..=last.unwrap_or(first) / size_of::<usize>()];
    assert!(entries.len().is_multiple_of(functions.len()) && entries.iter().all(|&entry| entry == 0));
    entries.chunks_mut(functions.len()).for_each(|chunk| chunk.copy_from_slice(functions));
}

fn build() -> Table {
    let mut table = [0; _];
    macro_rules! rows {
        (|$function:ident| $addresses:expr; $($first:ident $(..= $last:ident)? => $row:expr,)*) => { $(
            let $function = $row;
            let last = None$(.or(Some(offset_of!(Interface, $last))))?;
            fill(&mut table, offset_of!(Interface, $first), last, &$addresses);
        )* };
    }
    rows! { |function| [function.address()];
        GetVersion => |_: &mut Thread| Ok(jni_sys::JNI_VERSION_24),
        DefineClass => objects::define_class,
        FindClass => objects::find_class,
        FromReflectedMethod => objects::from_reflected_method,
        FromReflectedField => objects::from_reflected_field,
        ToReflectedMethod => objects::to_reflected_method,
        ToReflectedField => objects::to_reflected_field,
        GetSuperclass => crate::lang::class::superclass,
        IsAssignableFrom => |t: &mut Thread, from, to| crate::lang::class::is_assignable_from(t, to, from),
        Throw => objects::throw,
        ThrowNew => objects::throw_new,
        FatalError => objects::fatal_error,
        PushLocalFrame => push_local_frame,
        PopLocalFrame => pop_local_frame,
        EnsureLocalCapacity => |_: &mut Thread, count| Ok(capacity_status(count)),
        NewLocalRef => |t: &mut Thread, object: Reference| Ok(Reference::local(t, object.get(t))),
        NewGlobalRef => |t: &mut Thread, object: Reference| Ok(Reference::global(object.get(t))),
        NewWeakGlobalRef => |t: &mut Thread, object: Reference| Ok(Reference::weak(object.get(t))),
        DeleteGlobalRef..=DeleteLocalRef => delete_reference,
        DeleteWeakGlobalRef => delete_reference,
        GetObjectRefType => |_: &mut Thread, object: Reference| Ok(object.kind()),
        IsSameObject => |t: &mut Thread, a: Reference, b: Reference| Ok(a.get(t) == b.get(t)),
        AllocObject => crate::misc::unsafe_classes::allocate_larva,
        GetObjectClass => crate::lang::system::class_of,
        IsInstanceOf => objects::is_instance,
        GetMethodID => calls::method_id::<false>,
        GetStaticMethodID => calls::method_id::<true>,
        GetFieldID => fields::field_id::<false>,
        GetStaticFieldID => fields::field_id::<true>,
        NewString => strings::new,
        NewStringUTF => strings::new_utf,
        GetStringLength => strings::length,
        GetStringUTFLength => strings::utf_length,
        GetStringUTFLengthAsLong => strings::utf_length,
        GetStringChars => strings::chars,
        GetStringCritical => strings::chars,
        GetStringUTFChars => strings::utf_chars,
        GetStringRegion => strings::region,
        GetStringUTFRegion => strings::utf_region,
        ReleaseStringChars => strings::release,
        ReleaseStringCritical => strings::release,
        ReleaseStringUTFChars => strings::release,
        NewObjectArray => arrays::new_of_objects,
        GetObjectArrayElement => arrays::element,
        SetObjectArrayElement => arrays::set_element,
        NewBooleanArray => arrays::new::<u8>,
        NewByteArray => arrays::new::<i8>,
        NewCharArray => arrays::new::<u16>,
        NewShortArray => arrays::new::<i16>,
        NewIntArray => arrays::new::<i32>,
        NewLongArray => arrays::new::<i64>,
        NewFloatArray => arrays::new::<f32>,
        NewDoubleArray => arrays::new::<f64>,
        GetBooleanArrayElements..=GetDoubleArrayElements => arrays::elements,
        ReleaseBooleanArrayElements..=ReleaseDoubleArrayElements => arrays::release_elements,
        GetBooleanArrayRegion..=GetDoubleArrayRegion => arrays::region,
        SetBooleanArrayRegion..=SetDoubleArrayRegion => arrays::set_region,
        GetPrimitiveArrayCritical => arrays::critical,
        ReleasePrimitiveArrayCritical => arrays::release_critical,
        RegisterNatives => objects::register_natives,
        UnregisterNatives => objects::unregister_natives,
        MonitorEnter => objects::enter_monitor,
        MonitorExit => objects::exit_monitor,
        GetJavaVM => invocation::java_vm,
        NewDirectByteBuffer => objects::new_direct_buffer,
        GetDirectBufferAddress => objects::direct_buffer_address,
        GetDirectBufferCapacity => objects::direct_buffer_capacity,
        GetModule => objects::module,
        IsVirtualThread => objects::is_virtual_thread,
    }
    rows! { |function| [function as *const () as usize];
        ExceptionOccurred => objects::exception_occurred,
        ExceptionCheck => objects::exception_check,
        ExceptionClear => objects::exception_clear,
        ExceptionDescribe => objects::exception_describe,
        GetArrayLength => arrays::length,
        GetObjectField..=GetDoubleField => fields::get,
        GetStaticObjectField..=GetStaticDoubleField => fields::get,
        SetObjectField..=SetDoubleField => fields::set,
        SetStaticObjectField..=SetStaticDoubleField => fields::set,
    }
    rows! { |functions| functions;
        NewObject..=NewObjectA => calls::forms::<CONSTRUCTOR, true>(),
        CallObjectMethod..=CallDoubleMethodA => calls::forms::<VIRTUAL, true>(),
        CallVoidMethod..=CallVoidMethodA => calls::forms::<VIRTUAL, false>(),
        CallNonvirtualObjectMethod..=CallNonvirtualDoubleMethodA => calls::forms::<NONVIRTUAL, true>(),
        CallNonvirtualVoidMethod..=CallNonvirtualVoidMethodA => calls::forms::<NONVIRTUAL, false>(),
        CallStaticObjectMethod..=CallStaticDoubleMethodA => calls::forms::<STATIC, true>(),
        CallStaticVoidMethod..=CallStaticVoidMethodA => calls::forms::<STATIC, false>(),
    }
    table
}

/// Frames grow as they are used, so only a request that HotSpot refuses fails.
fn capacity_status(count: i32) -> i32 {
    if (0..=1 << 16).contains(&count) { JNI_OK } else { JNI_ERR }
}

fn push_local_frame(t: &mut Thread, capacity: i32) -> JResult<i32> {
    let status = capacity_status(capacity);
    if status == JNI_OK {
        t.jni_locals.push_frame();
    }
    Ok(status)
}

fn pop_local_frame(t: &mut Thread, result: Reference) -> JResult<Reference> {
    let result = result.get(t);
    t.jni_locals.pop_frame();
    Ok(Reference::local(t, result))
}

fn delete_reference(t: &mut Thread, reference: Reference) -> JResult<()> {
    reference.delete(t);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_reserved_entries_are_empty() {
        let empty: Vec<_> = (0..FUNCTIONS.len()).filter(|&index| FUNCTIONS[index] == 0).collect();
        assert_eq!(empty, [0, 1, 2, 3]);
    }
}
