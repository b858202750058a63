//! The compile queue, and the pool of threads that work through it.
//!
//! The task whose method has been most active since it was requested goes first, so a method that was hot only for a
//! moment does not delay one that is hot now.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Sender};
use parking_lot::Condvar;

use super::{Task, is_requested, tier_up};
use crate::Thread;
use crate::classes::profile::Profile;
use crate::execution::threads;
use crate::model::compilation_lock;
use crate::model::locks::Rank;
use crate::model::meta::{Dead, MetadataTable, Purge};

/// How many back edges take about as long to interpret as one call.
const CALL_COST_IN_BACK_EDGES: f32 = 2.0;
/// Added to a request's age, in seconds, so that a moment's activity does not look like a high rate.
const MIN_AGE: f32 = 0.001;
/// The load is the time that the compilers have worked, less their idle time divided by this.
const IDLE_DIVISOR: u32 = 3;
/// The load is at most this many times `-XX:DraftCompileThreshold`, so that it soon falls again.
const MAX_LOAD_FACTOR: u32 = 3;
/// Another compiler thread starts when this many requests wait for each existing one.
const REQUESTS_PER_WORKER: usize = 4;

/// Ends a task, by `code::install` or [`super::abandon`]. The flag selects the lower tier.
pub type Compiler = fn(&mut Thread, Task, bool);

struct Request {
    task: Task,
    time: Instant,
    /// The method's activity at that time.
    activity: f32,
    /// Dropping it releases the thread that waits for the task.
    _waiter: Option<Sender<()>>,
}

#[derive(Default)]
struct Queue {
    requests: Vec<Request>,
    worker_count: usize,
    /// For each compiler thread, on average.
    load: Duration,
}

impl Purge for Queue {
    fn purge_unloaded(&mut self, dead: &Dead) {
        self.requests.retain(|request| !dead.contains(request.task.method));
    }
}

static COMPILER: OnceLock<Compiler> = OnceLock::new();
static QUEUE: MetadataTable<Queue> = MetadataTable::new(Rank::CompileQueue);
static MAX_WORKER_COUNT: LazyLock<usize> = LazyLock::new(|| rjvm_options::get().get_compiler_count());
static REQUEST_ADDED: Condvar = Condvar::new();

pub fn set_compiler(compiler: Compiler) {
    assert!(COMPILER.set(compiler).is_ok(), "there is one compiler");
}

pub(super) fn has_compiler() -> bool {
    COMPILER.get().is_some()
}

/// How much the interpreter has run the task's method.
fn get_activity(task: Task) -> f32 {
    let profile = Profile::of(task.method);
    profile.calls.load(Relaxed) as f32 + profile.back_edges.load(Relaxed) as f32 / CALL_COST_IN_BACK_EDGES
}

fn needs_worker(worker_count: usize, max_worker_count: usize, request_count: usize) -> bool {
    worker_count < max_worker_count && request_count > worker_count * REQUESTS_PER_WORKER
}

pub(super) fn enqueue(task: Task, waiter: Option<Sender<()>>) {
    let mut queue = QUEUE.lock();
    queue.requests.push(Request { task, time: Instant::now(), activity: get_activity(task), _waiter: waiter });
    let worker_index = queue.worker_count;
    let starts_worker = needs_worker(worker_index, *MAX_WORKER_COUNT, queue.requests.len());
    queue.worker_count += usize::from(starts_worker);
    drop(queue);
    REQUEST_ADDED.notify_one();
    if starts_worker
        && let Err(error) = threads::spawn_internal("Compiler", run_worker)
        && worker_index == 0
    {
        crate::fatal(format_args!("could not start the compiler's thread: {error}"));
    }
}

/// Queues `task`, and under `-Xbatch` waits until it ends.
pub(super) fn enqueue_and_wait(t: &mut Thread, task: Task) {
    let (waiter, finished) = (!rjvm_options::get().background_compilation).then(|| channel::bounded(0)).unzip();
    enqueue(task, waiter);
    if let Some(finished) = finished {
        _ = t.blocking(|| finished.recv());
    }
}

impl Queue {
    /// The methods of the requests are loaded until the next safepoint.
    fn take_hottest(&mut self, _: &Thread) -> Option<Request> {
        let now = Instant::now();
        let get_rate = |request: &Request| {
            (get_activity(request.task) - request.activity) / ((now - request.time).as_secs_f32() + MIN_AGE)
        };
        // Few requests are cancelled, so only the selected one is looked up in the table of tasks.
        loop {
            let rates = self.requests.iter().map(get_rate).enumerate();
            let (index, _) = rates.rev().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
            let request = self.requests.remove(index);
            if is_requested(request.task) {
                return Some(request);
            }
        }
    }
}

/// Returns when there is a request, or when it is time to look at the lower tier's counters.
fn wait_for_work() {
    let (start, timeout) = (Instant::now(), tier_up::get_poll_interval());
    let mut queue = QUEUE.lock();
    if queue.requests.is_empty() {
        match timeout {
            Some(timeout) => _ = REQUEST_ADDED.wait_for(queue.for_condvar(), timeout),
            None => REQUEST_ADDED.wait(queue.for_condvar()),
        }
        queue.load = queue.load.saturating_sub(start.elapsed() / IDLE_DIVISOR / queue.worker_count as u32);
    }
}

fn run_worker(t: &mut Thread) {
    let compile = COMPILER.get().expect("a task is queued only if there is a compiler");
    let backlog_load = Duration::from_millis(rjvm_options::get().draft_compile_threshold.into());
    loop {
        t.blocking(wait_for_work);
        let (_guard, start) = (compilation_lock::begin_compilation(t), Instant::now());
        let mut queue = QUEUE.lock();
        let (request, is_backlogged) = (queue.take_hottest(t), queue.load >= backlog_load);
        drop(queue);
        if let Some(Request { task, .. }) = request {
            compile(t, task, tier_up::selects_lower_tier(task, is_backlogged));
        } else if let Some(task) = tier_up::take_hottest(t) {
            compile(t, task, false);
        }
        let mut queue = QUEUE.lock();
        queue.load = (queue.load + start.elapsed() / queue.worker_count as u32).min(backlog_load * MAX_LOAD_FACTOR);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_pool_grows_with_the_backlog_up_to_its_limit() {
        let cases = [(0, 1, 1, true), (1, 1, 100, false), (1, 4, 4, false), (1, 4, 5, true), (4, 4, 100, false)];
        for (worker_count, max_worker_count, request_count, expected) in cases {
            assert_eq!(super::needs_worker(worker_count, max_worker_count, request_count), expected);
        }
    }
}
