//! Operating-system threads: attaching them to the VM, and what the VM keeps to block and wake them.
//!
//! Invariant: an attached thread is in the safe state except inside [`ThreadData::in_runtime`].

mod java;
mod parking;
mod scoped_values;
mod stack;

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering};

pub use java::{
    Status, ThreadCounts, all, attach_java_thread, create_main_thread, data_of, exit_java_thread, find_by_id,
    lock_thread_counts, next_id_address, start, wait_for_last_non_daemon,
};
pub(crate) use parking::{deadline_after, throw_if_interrupted};
pub use parking::{interrupt, park, sleep, unpark};
pub use scoped_values::find_scoped_value_bindings;

use crate::model::safepoint;
use crate::model::thread::floating_point;
use crate::model::thread::{SharedThread, Thread, ThreadData};

/// The compiler recurses while it inlines.
const INTERNAL_STACK_SIZE: usize = 32 << 20;

thread_local! {
    static CURRENT: Cell<Option<&'static ThreadData>> = const { Cell::new(None) };
}

/// The current thread's data, if it is attached.
///
/// # Safety
/// The result is not used after the thread detaches. In the safe state, it is not used to access handles or references.
pub unsafe fn current() -> Option<&'static ThreadData> {
    CURRENT.get()
}

/// The id of the current thread, if it is attached.
pub fn get_current_id() -> Option<u32> {
    CURRENT.get().map(|thread| thread.id)
}

/// Whether the current thread is attached, and in the safe state.
pub fn is_current_safe() -> bool {
    CURRENT.get().is_some_and(|thread| thread.is_safe())
}

/// Makes the current thread known to the VM, in the safe state and with no `java.lang.Thread`.
pub fn attach() -> &'static ThreadData {
    adopt(register())
}

/// Undoes [`attach`]. A thread that has a `java.lang.Thread` calls [`exit_java_thread`] first.
///
/// # Safety
/// `data` is the current thread's, which is in the safe state. Neither it nor any of its handles is used again.
pub unsafe fn detach(data: &'static ThreadData) {
    CURRENT.set(None);
    data.signals.restore();
    data.leave_all_critical();
    safepoint::unregister(data.as_shared());
}

/// Attaches the current thread while `action` runs. No handle of the thread may outlast that.
pub fn attached<R: Send>(action: impl FnOnce(&mut Thread) -> R) -> R {
    run(register(), action)
}

/// Runs `action` on a new attached thread whose Java frames may take `stack_size` bytes, and waits for it.
pub fn run_attached<R: Send>(stack_size: usize, action: impl FnOnce(&mut Thread) -> R + Send) -> io::Result<R> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(native_stack_size(stack_size));
        let thread = builder.spawn_scoped(scope, || attached(action))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Starts a thread of the VM's own, which has no `java.lang.Thread` and does not keep the VM from exiting.
pub fn spawn_internal(name: &str, action: impl FnOnce(&mut Thread) + Send + 'static) -> io::Result<()> {
    spawn(name, INTERNAL_STACK_SIZE, || attached(action))
}

/// The size to give an operating-system thread whose Java frames may take `java_size` bytes.
fn native_stack_size(java_size: usize) -> usize {
    java_size.saturating_add(stack::RESERVE)
}

fn spawn(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let builder = std::thread::Builder::new().name(name.replace('\0', " "));
    builder.stack_size(native_stack_size(stack_size)).spawn(body).map(drop)
}

fn register() -> &'static SharedThread {
    static NEXT_ID: AtomicU32 = AtomicU32::new(1);
    safepoint::register(Box::new(ThreadData::new(NEXT_ID.fetch_add(1, Ordering::Relaxed))))
}

/// Makes registered data the current thread's.
fn adopt(thread: &'static SharedThread) -> &'static ThreadData {
    // SAFETY: no other thread runs on `thread`, so it becomes the current one.
    let data = &**unsafe { thread.assume_stopped() };
    assert!(CURRENT.replace(Some(data)).is_none(), "the thread is already attached");
    // SAFETY: the call has no preconditions.
    data.os_id.store(unsafe { libc::gettid() }, std::sync::atomic::Ordering::Relaxed);
    data.signals.install();
    // SAFETY: registered data is in the safe state, and no other thread has adopted it.
    unsafe { data.in_runtime(|t| t.measure_stack()) };
    data
}

fn run<R: Send>(thread: &'static SharedThread, action: impl FnOnce(&mut Thread) -> R) -> R {
    floating_point::reset_modes();
    let data = adopt(thread);
    // SAFETY: the data is the current thread's and in the safe state. The result, being `Send`, holds no handle.
    unsafe {
        let result = data.in_runtime(action);
        detach(data);
        result
    }
}
