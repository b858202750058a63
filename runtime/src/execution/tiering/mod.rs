//! Tiering policy: when a method is compiled, in which order and at which tier, and which code runs for it.
//!
//! Invariant: one thread at a time compiles a task, and it is not requested again until its code is retired.
//! [`backoff`] bounds the time that a method spends in recompilation.

pub mod backoff;
pub mod queue;
pub mod samples;
pub mod store_sites;
mod thresholds;
mod tier_up;

use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rustc_hash::FxHashMap;
pub use thresholds::has_short_loops;
pub(crate) use thresholds::{
    find_osr_code, get_back_edge_threshold, get_call_threshold, get_specialization_countdown, request_whole_method,
    sample_if_warming_up,
};
pub use tier_up::{add_lower_tier_code, get_call_counter, keep_lower_tier};

use self::thresholds::restart_counting;
use super::code::CompiledCode;
use super::code::specializations::CallStub;
use crate::model::locks::Rank;
use crate::model::meta::{Dead, Meta, MetadataTable, Purge};
use crate::{MethodId, Thread};

/// A method, one of its loops, or a specialization of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    pub method: MethodId,
    /// The loop header at which on-stack replacement enters.
    pub osr_bci: Option<u16>,
    pub specialization: Option<Meta<CallStub>>,
}

impl Task {
    pub fn whole(method: MethodId) -> Task {
        Task { method, osr_bci: None, specialization: None }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.method, if self.specialization.is_some() { " (copy)" } else { "" })?;
        self.osr_bci.map_or(Ok(()), |bci| write!(f, " @ {bci}"))
    }
}

enum Status {
    Requested,
    Installed(Arc<CompiledCode>),
    /// The lower tier's code runs, while a thread compiles the task in full.
    TieringUp(Arc<CompiledCode>),
    Refused,
}

static TASKS: MetadataTable<FxHashMap<Task, Status>> = MetadataTable::new(Rank::CompileTasks);

impl Purge for FxHashMap<Task, Status> {
    fn purge_unloaded(&mut self, dead: &Dead) {
        self.retain(|task, _| !dead.contains(task.method));
    }
}

fn is_requested(task: Task) -> bool {
    matches!(TASKS.lock().get(&task), Some(Status::Requested))
}

static SUSPENDED: AtomicBool = AtomicBool::new(false);

/// Keeps hot methods interpreted, or stops doing so. Profiling goes on meanwhile.
pub fn suspend(suspended: bool) {
    SUSPENDED.store(suspended, Relaxed);
}

/// The code that runs for `task`.
pub fn code_for(task: Task) -> Option<Arc<CompiledCode>> {
    match TASKS.lock().get(&task)? {
        Status::Installed(code) | Status::TieringUp(code) => Some(code.clone()),
        _ => None,
    }
}

/// Drops a task that has no code, whatever has become of it.
pub(super) fn cancel(task: Task) {
    TASKS.lock().remove(&task);
}

/// Ends a task without new code. If it has none, it stays interpreted unless `retry` is set.
pub fn abandon(task: Task, retry: bool) {
    let mut tasks = TASKS.lock();
    let Entry::Occupied(mut entry) = tasks.entry(task) else { return };
    match entry.get() {
        Status::TieringUp(code) => _ = entry.insert(Status::Installed(code.clone())),
        Status::Requested if retry => {
            entry.remove();
            restart_counting(task, false);
        }
        Status::Requested => {
            entry.insert(Status::Refused);
            task.specialization.inspect(|call_stub| call_stub.stop_counting());
        }
        Status::Installed(_) | Status::Refused => {}
    }
}

/// Whether `code` runs for its task, and no thread is compiling that task.
fn can_tier_up(code: &CompiledCode) -> bool {
    matches!(TASKS.lock().get(&code.task), Some(Status::Installed(installed)) if installed.id == code.id)
}

/// Claims the task of `code` for a full compilation. Returns false if other code runs for it, or a thread has claimed it.
fn claim_tier_up(code: &Arc<CompiledCode>) -> bool {
    let mut tasks = TASKS.lock();
    let status = tasks.get_mut(&code.task).filter(|it| matches!(it, Status::Installed(it) if it.id == code.id));
    status.map(|status| *status = Status::TieringUp(code.clone())).is_some()
}

pub(super) fn publish(code: &Arc<CompiledCode>, compiled_entry: u32) {
    let mut tasks = TASKS.lock();
    let previous = tasks.insert(code.task, Status::Installed(code.clone()));
    if let Some(call_stub) = code.task.specialization {
        call_stub.set_target(code.memory.start + compiled_entry, code.size);
    } else if code.task.osr_bci.is_none() {
        code.task.method.set_entries(code.memory.start, code.memory.start + compiled_entry);
    }
    drop(tasks);
    if let Some(Status::Installed(replaced) | Status::TieringUp(replaced)) = previous {
        replaced.retire();
    }
}

pub(super) fn remove_retired_code(code: &CompiledCode) {
    let mut tasks = TASKS.lock();
    match tasks.get(&code.task) {
        Some(Status::Installed(successor) | Status::TieringUp(successor)) if successor.id != code.id => return,
        // The thread that is compiling the task keeps its claim.
        Some(Status::TieringUp(_)) => _ = tasks.insert(code.task, Status::Requested),
        _ => _ = tasks.remove(&code.task),
    }
    if code.task == Task::whole(code.task.method) {
        code.task.method.reset_entries();
    }
    restart_counting(code.task, Instant::now() >= code.break_even_time);
}

/// Marks a task as requested, unless it has been or `-XX:CompileOnly` rules it out. The caller that gets true must see to
/// it that the task ends.
pub fn claim(task: Task) -> bool {
    match TASKS.lock().entry(task) {
        Entry::Vacant(entry) => _ = entry.insert(Status::Requested),
        Entry::Occupied(_) => return false,
    }
    let (only, method) = (&rjvm_options::get().compile_only, task.method);
    let is_allowed = only.is_empty() || only.matches(&method.holder.name.to_string(), &method.name.to_string());
    if !is_allowed {
        abandon(task, false);
    }
    is_allowed
}

fn claim_unless_suspended(task: Task) -> bool {
    queue::has_compiler() && !SUSPENDED.load(Relaxed) && claim(task)
}

/// Queues `task` unless it was requested before. Under `-Xbatch` it waits for the result.
fn request_compilation(t: &mut Thread, task: Task) {
    if claim_unless_suspended(task) {
        queue::enqueue_and_wait(t, task);
    }
}

/// Like [`request_compilation`], for a caller that must not reach a safepoint.
pub(super) fn request_without_waiting(task: Task) {
    if claim_unless_suspended(task) {
        queue::enqueue(task, None);
    }
}
