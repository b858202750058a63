//! Converts between Java strings and the bytes of arguments and file names.
//!
//! Invariant: the encoding is `sun.jnu.encoding`, as in the JDK's own natives, whose functions do the conversion. They
//! are usable once the JDK has read the platform's properties.

use std::ffi::{CStr, CString, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;

use rjvm_runtime::{Handle, JResult, Known, Thread};

use crate::jni::{self, Environment, Reference};
use crate::library;

type NewString = unsafe extern "C" fn(Environment, *const c_char) -> Reference;
type GetChars = unsafe extern "C" fn(Environment, Reference, *mut u8) -> *mut c_char;

/// Runs `call` in a new frame of local references, with the address of the `libjava` function `name`.
fn call_java_library<R>(
    t: &mut Thread,
    name: &str,
    call: impl FnOnce(&mut Thread, usize, Environment) -> R,
) -> JResult<R> {
    let Some(function) = library::java_library_symbol(name) else {
        return Err(t.throw(Known::UnsatisfiedLinkError, name));
    };
    t.jni_locals.push_frame();
    let result = call(t, function, jni::current_environment().expect("a `Thread` is attached"));
    t.jni_locals.pop_frame();
    t.check_exception().map(|()| result)
}

/// Decodes `bytes`, which contain no NUL.
pub fn decode(t: &mut Thread, bytes: impl AsRef<OsStr>) -> JResult<Handle> {
    let bytes = bytes.as_ref();
    if let Some(text) = bytes.to_str().filter(|text| text.is_ascii()) {
        return t.new_string(text);
    }
    let bytes = CString::new(bytes.as_bytes()).map_err(|error| t.throw(Known::IllegalArgumentException, error))?;
    let string = call_java_library(t, "JNU_NewStringPlatform", |t, function, environment| {
        // SAFETY: `NewString` is the function's signature in jni_util.h, and `bytes` outlives the call. C code reaches
        // handles only through JNI.
        let string = unsafe {
            t.blocking_unchecked(|| std::mem::transmute::<usize, NewString>(function)(environment, bytes.as_ptr()))
        };
        t.keep(string.get(t))
    })?;
    string.ok_or_else(|| t.throw(Known::InternalError, "JNU_NewStringPlatform returned null"))
}

/// Decodes each of `items` into an element of a `String[]`.
pub fn decode_all(t: &mut Thread, items: &[impl AsRef<OsStr>]) -> JResult<Handle> {
    let class = Known::String.load(t)?;
    t.collect_array(class, items, decode)
}

/// Encodes `string`, as the JDK does for a file name.
pub fn encode(t: &mut Thread, string: &Handle) -> JResult<OsString> {
    let bytes = call_java_library(t, "JNU_GetStringPlatformChars", |t, function, environment| {
        let string = Reference::local(t, string.get(t));
        // SAFETY: `GetChars` is the function's signature in jni_util.h. It returns null or a C string from `malloc`.
        // C code reaches handles only through JNI.
        unsafe {
            t.blocking_unchecked(|| {
                let chars = std::mem::transmute::<usize, GetChars>(function)(environment, string, std::ptr::null_mut());
                let bytes = (!chars.is_null()).then(|| OsStr::from_bytes(CStr::from_ptr(chars).to_bytes()).to_owned());
                libc::free(chars.cast());
                bytes
            })
        }
    })?;
    bytes.ok_or_else(|| t.throw(Known::InternalError, "JNU_GetStringPlatformChars returned null"))
}
