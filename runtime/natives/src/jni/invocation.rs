//! The invocation interface, through which threads that C code has started join the VM.

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::OnceLock;

use jni_sys::{JNI_EDETACHED, JNI_EEXIST, JNI_ERR, JNI_EVERSION, JNI_OK, JavaVMAttachArgs};
use rjvm_classfile::mutf8;
use rjvm_runtime::execution::{frames, threads};
use rjvm_runtime::{JResult, Thread};

use super::entry::Status;
use super::{Environment, Reference, current_environment, enter, environment};

/// A `JavaVM*`, which says nothing as there is only one.
type JavaVm = usize;

#[repr(C)]
struct Interface {
    reserved: [usize; 3],
    destroy: extern "C" fn(JavaVm) -> i32,
    attach: unsafe extern "C" fn(JavaVm, &mut Environment, Option<&JavaVMAttachArgs>) -> i32,
    detach: extern "C" fn(JavaVm) -> i32,
    get_environment: extern "C" fn(JavaVm, &mut Environment, i32) -> i32,
    attach_as_daemon: unsafe extern "C" fn(JavaVm, &mut Environment, Option<&JavaVMAttachArgs>) -> i32,
}

static VM: &Interface = &Interface {
    reserved: [0; 3],
    destroy,
    attach: attach::<false>,
    detach,
    get_environment,
    attach_as_daemon: attach::<true>,
};

thread_local! {
    /// Whether C code attached this thread, and so may detach it.
    static IS_GUEST: Cell<bool> = const { Cell::new(false) };
}

/// Set once C's exit handlers run. All Java threads are stopped from then on.
static EXIT: OnceLock<Exit> = OnceLock::new();

struct Exit {
    /// The id of the thread that runs the handlers.
    thread_id: u32,
    /// Whether the last non-daemon thread has ended, as opposed to a call of `System.exit` or `Runtime.halt`.
    is_vm_destroyed: bool,
}

/// Makes the invocation interface treat the current thread, which has stopped the world, as detached.
pub fn begin_exit(t: &Thread) {
    EXIT.get_or_init(|| Exit { thread_id: t.id, is_vm_destroyed: frames::java_frames(t).next().is_none() });
}

fn is_running_exit_handlers() -> bool {
    EXIT.get().is_some_and(|exit| Some(exit.thread_id) == threads::get_current_id())
}

fn address() -> JavaVm {
    &raw const VM as usize
}

/// Whether `version` is one of JNI's.
pub fn supports(version: i32) -> bool {
    use jni_sys::*;
    let early = [JNI_VERSION_1_1, JNI_VERSION_1_2, JNI_VERSION_1_4, JNI_VERSION_1_6, JNI_VERSION_1_8];
    let later = [JNI_VERSION_9, JNI_VERSION_10, JNI_VERSION_19, JNI_VERSION_20, JNI_VERSION_21, JNI_VERSION_24];
    early.contains(&version) || later.contains(&version)
}

pub fn java_vm(_: &mut Thread, vm: &mut JavaVm) -> JResult<Status> {
    *vm = address();
    Ok(Status)
}

/// The launcher made the VM, and only it ends it.
extern "C" fn destroy(_: JavaVm) -> i32 {
    JNI_ERR
}

extern "C" fn get_environment(_: JavaVm, result: &mut Environment, version: i32) -> i32 {
    let status;
    (*result, status) = match current_environment().filter(|_| !is_running_exit_handlers()) {
        None => (std::ptr::null(), JNI_EDETACHED),
        Some(environment) if supports(version) => (environment, JNI_OK),
        Some(_) => (std::ptr::null(), JNI_EVERSION),
    };
    status
}

unsafe extern "C" fn attach<const DAEMON: bool>(
    _: JavaVm,
    result: &mut Environment,
    arguments: Option<&JavaVMAttachArgs>,
) -> i32 {
    // As on HotSpot, any other thread that attaches during `System.exit` blocks until the process ends.
    if is_running_exit_handlers() || EXIT.get().is_some_and(|exit| exit.is_vm_destroyed) {
        return JNI_ERR;
    }
    if let Some(environment) = current_environment() {
        *result = environment;
        return JNI_OK;
    }
    let arguments = arguments.filter(|arguments| supports(arguments.version));
    let name = arguments.map(|arguments| arguments.name).filter(|name| !name.is_null());
    // SAFETY: the name is a C string.
    let name = name.map(|name| mutf8::to_str(unsafe { CStr::from_ptr(name) }.to_bytes()));
    let data = threads::attach();
    let make_thread = |t: &mut Thread| {
        let group = t.keep(arguments.and_then(|arguments| Reference(arguments.group as u64).get(t)));
        threads::attach_java_thread(t, group.as_ref(), name.as_deref(), DAEMON).is_ok()
    };
    // SAFETY: the thread has just been attached, in the safe state, and keeps no handle.
    unsafe {
        if !enter(data, make_thread) {
            threads::detach(data);
            return JNI_ERR;
        }
    }
    IS_GUEST.set(true);
    *result = environment(data);
    JNI_OK
}

/// The current thread's environment. If it has none, the thread is attached as a daemon for the rest of its life.
pub fn attach_until_exit() -> Environment {
    struct Attachment;
    impl Drop for Attachment {
        fn drop(&mut self) {
            detach(address());
        }
    }
    thread_local!(static ATTACHMENT: Attachment = const { Attachment });

    current_environment().unwrap_or_else(|| {
        let mut environment = std::ptr::null();
        // SAFETY: there are no arguments to be wrong.
        if unsafe { attach::<true>(address(), &mut environment, None) } != JNI_OK {
            rjvm_runtime::fatal("could not attach a thread for an upcall");
        }
        ATTACHMENT.with(|_| {});
        environment
    })
}

extern "C" fn detach(_: JavaVm) -> i32 {
    // An exit handler may join this thread, so it must not wait for the world to resume.
    // SAFETY: the data is used only to enter the runtime, before the thread detaches.
    let Some(data) = unsafe { threads::current() }.filter(|_| EXIT.get().is_none()) else { return JNI_OK };
    let exit = |t: &mut Thread| {
        let may_leave = IS_GUEST.get() && frames::java_frames(t).next().is_none();
        may_leave.then(|| threads::exit_java_thread(t))
    };
    // SAFETY: C code runs in the safe state, and a thread with no Java frames has no handles.
    unsafe {
        if enter(data, exit).is_none() {
            return JNI_ERR;
        }
        threads::detach(data);
    }
    JNI_OK
}

#[unsafe(export_name = "JNI_GetCreatedJavaVMs")]
extern "C" fn created_vms(buffer: Option<&mut JavaVm>, capacity: i32, count: Option<&mut i32>) -> i32 {
    buffer.filter(|_| capacity > 0).into_iter().for_each(|first| *first = address());
    count.into_iter().for_each(|count| *count = 1);
    JNI_OK
}

#[unsafe(export_name = "JNI_CreateJavaVM")]
extern "C" fn create_vm() -> i32 {
    JNI_EEXIST
}
