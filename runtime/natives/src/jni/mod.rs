//! The Java Native Interface.
//!
//! Invariant: C code runs at a safepoint and holds only [`Reference`]s. Each function of the table leaves the safepoint
//! on entry and returns to it. A `JNIEnv*` is the address of the thread's data, whose first word is the table.

mod arrays;
mod calls;
mod entry;
mod fields;
mod invocation;
mod objects;
mod reference;
mod strings;
mod table;

use rjvm_runtime::Thread;
use rjvm_runtime::execution::threads;
use rjvm_runtime::model::thread::ThreadData;

pub use calls::Argument;
pub use invocation::{attach_until_exit, begin_exit, supports};
pub use objects::new_direct_buffer;
pub use reference::Reference;
use reference::{word_from_c, word_to_c};

/// A `JNIEnv*`.
pub type Environment = *const ThreadData;

pub fn function_table() -> usize {
    table::FUNCTIONS.as_ptr() as usize
}

#[inline]
fn environment(thread: &ThreadData) -> Environment {
    if thread.jni_functions.get() == 0 {
        thread.jni_functions.set(function_table());
    }
    thread
}

/// `None` if this thread is not attached to the VM.
pub fn current_environment() -> Option<Environment> {
    // SAFETY: the result is only an address, which JNI defines to be invalid once the thread detaches.
    unsafe { threads::current() }.map(environment)
}

/// Runs `action` in the VM, in Java's floating-point mode.
///
/// # Safety
/// `environment` is the current thread's, which is in native code.
#[inline]
pub unsafe fn enter<R>(environment: Environment, action: impl FnOnce(&mut Thread) -> R) -> R {
    // SAFETY: the caller's promise.
    rjvm_runtime::model::thread::floating_point::run_in_java_mode(|| unsafe { (*environment).in_runtime(action) })
}
