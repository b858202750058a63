//! Shared libraries: the JDK's `libjava`, and those that Java code loads.

use std::error::Error;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use libloading::os::unix::Library;
use rjvm_runtime::execution::mapped_files;
use rjvm_runtime::model::safepoint;
use rjvm_runtime::model::thread::floating_point;
use rjvm_runtime::{Known, Thread};

use crate::{jni, missing_imports};

/// The JNI function behind `FileChannel.map`.
const FILE_MAPPING_FUNCTION: &CStr = c"Java_sun_nio_ch_UnixFileDispatcherImpl_map0";

/// Loads a library, after defining a stub for each function that it imports from the VM and that the VM lacks.
fn open(path: &OsStr) -> Result<Library, String> {
    let mut stubbed_names = Vec::new();
    loop {
        // SAFETY: a library's initializers are code that the JDK or the program asked to run.
        let message = match floating_point::preserve_modes(|| unsafe { Library::new(path) }) {
            Ok(library) => return Ok(library),
            Err(error) => error.source().map_or(error.to_string(), ToString::to_string),
        };
        let missing_name = missing_imports::parse_missing_import(&message, &rjvm_options::get().jdk_home);
        let Some(name) = missing_name.map(String::from).filter(|name| !stubbed_names.contains(name)) else {
            return Err(message);
        };
        missing_imports::define_stub(&name).map_err(|error| format!("{message} (cannot define a stub: {error})"))?;
        stubbed_names.push(name);
    }
}

/// Opens one of the JDK's own libraries, without which the VM cannot go on.
fn open_jdk_library(name: &str) -> Library {
    let path = rjvm_options::get().jdk_home.join("lib").join(name);
    open(path.as_os_str()).unwrap_or_else(|error| rjvm_runtime::fatal(error))
}

/// The address of a function in `libjava`, which serves the boot loader before any Java code can load a library.
pub fn java_library_symbol(name: &str) -> Option<usize> {
    static JAVA: OnceLock<Library> = OnceLock::new();
    // SAFETY: the symbol is only taken as an address.
    let symbol = unsafe { JAVA.get_or_init(|| open_jdk_library("libjava.so")).get::<*const c_void>(name) };
    symbol.ok().map(|symbol| *symbol as usize)
}

/// Ends the process through C's `exit`, which runs `atexit` handlers and the destructors of all libraries.
pub fn end_process(t: &mut Thread, status: i32) -> ! {
    // No Java code may call a library whose destructors have run.
    safepoint::stop_the_world(t, |t, _| {
        jni::begin_exit(t);
        t.blocking(|| std::process::exit(status))
    })
}

/// Prepares compiled code for truncated files, before native code that can map a file becomes callable.
fn enable_fault_checks() {
    if let Some(environment) = jni::current_environment() {
        // SAFETY: the callers are exports, which native code calls.
        unsafe { jni::enter(environment, mapped_files::enable_fault_checks) };
    }
}

#[unsafe(export_name = "JVM_LoadLibrary")]
unsafe extern "C" fn load(path: *const c_char, throws: u8) -> *mut c_void {
    // SAFETY: libjava passes a C string.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    crate::snapshot::libraries::note_loaded(path.as_ref());
    if !Path::new(path).starts_with(&rjvm_options::get().jdk_home) {
        enable_fault_checks();
    }
    open(path).map(Library::into_raw).unwrap_or_else(|error| {
        if let Some(environment) = jni::current_environment().filter(|_| throws != 0) {
            let message = format_args!("{}: {error}", path.display());
            // SAFETY: this thread is in libjava's native code.
            let _pending = unsafe { jni::enter(environment, |t| t.throw(Known::UnsatisfiedLinkError, message)) };
        }
        std::ptr::null_mut()
    })
}

#[unsafe(export_name = "JVM_UnloadLibrary")]
unsafe extern "C" fn unload(library: *mut c_void) {
    // SAFETY: the handle came from `load`, and its class loader is gone.
    floating_point::preserve_modes(|| drop(unsafe { Library::from_raw(library) }));
}

#[unsafe(export_name = "JVM_FindLibraryEntry")]
unsafe extern "C" fn find_entry(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the JDK passes a C string.
    if unsafe { CStr::from_ptr(name) } == FILE_MAPPING_FUNCTION {
        enable_fault_checks();
    }
    // SAFETY: the JDK passes a handle that `dlsym` takes, its special ones included, and a C string.
    unsafe { libc::dlsym(library, name) }
}

/// `libjimage` asks for this to read a compressed image.
#[unsafe(export_name = "JVM_LoadZipLibrary")]
extern "C" fn load_zip_library() -> *mut c_void {
    open_jdk_library("libzip.so").into_raw()
}
