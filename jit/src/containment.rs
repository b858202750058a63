//! A panic in the graph builder, a pass or the back end ends only its compilation.
//!
//! Invariant: such a panic has damaged nothing but the compilation's own data, because the thread was in the safe state,
//! where it cannot touch the heap. Any other panic aborts.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};

use rjvm_runtime::diagnostic;
use rjvm_runtime::execution::threads;
use rjvm_runtime::execution::tiering::Task;

thread_local! {
    /// What this thread is compiling, unless a panic must abort.
    static CONTAINED: Cell<Option<Task>> = const { Cell::new(None) };
}

/// Runs `compile`, which fails if it panics. Under `-XX:+VerifyIR` a bug is what the user is looking for, so it aborts.
pub(crate) fn contain<R>(task: Task, compile: impl FnOnce() -> Result<R, String>) -> Result<R, String> {
    CONTAINED.set((!rjvm_options::get().verify_ir).then_some(task));
    let result = panic::catch_unwind(AssertUnwindSafe(compile));
    CONTAINED.set(None);
    result.unwrap_or_else(|_| Err("a bug in the compiler".into()))
}

/// For the panic hook: whether the process survives this panic. If so, the user has been told of it.
pub fn survives(panic: &PanicHookInfo<'_>) -> bool {
    let is_safe = || cfg!(panic = "unwind") && threads::is_current_safe();
    let Some(task) = CONTAINED.take().filter(|_| is_safe()) else { return false };
    let place = panic.location().map(|location| format!(" at {location}")).unwrap_or_default();
    diagnostic!(
        "WARNING: {task} stays interpreted, because rjvm's compiler has hit a bug in itself. Please report it with \
         this text.\nWARNING: {}{place}",
        panic.payload_as_str().unwrap_or("no message")
    );
    true
}
