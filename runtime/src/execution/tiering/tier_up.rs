//! The lower tier: code that was compiled without partial evaluation, because the queue was backlogged or the
//! method is unstable.
//!
//! Such code counts its calls. When the queue is empty, the hottest of it is compiled again in full.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::{Task, backoff, can_tier_up, claim_tier_up, has_short_loops};
use crate::Thread;
use crate::classes::profile::Profile;
use crate::execution::code::CompiledCode;
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::Meta;

/// Code that has run about this many instructions has taken several times as long as compiling it again will.
const TIER_UP_INSTRUCTION_COUNT: f32 = 5e7;
/// The counters are read at an interval that grows from the minimum to the maximum while none is high enough.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(1);

struct Candidate {
    code: Weak<CompiledCode>,
    instructions_per_call: f32,
}

struct Candidates {
    all: Vec<Candidate>,
    poll_interval: Duration,
}

static CANDIDATES: Mutex<Candidates> =
    Mutex::new(Rank::TierUpCandidates, Candidates { all: Vec::new(), poll_interval: Duration::ZERO });

/// Whether the lower tier would save time, and its code could be replaced: that happens at a method's next call.
pub(super) fn selects_lower_tier(task: Task, is_backlogged: bool) -> bool {
    let options = rjvm_options::get();
    let is_replaceable = task == Task::whole(task.method) && has_short_loops(task.method);
    // A traversal root is compiled for the sake of partial evaluation, and has too few calls to tier up.
    let is_traversal_root = Profile::of(task.method).is_traversal_root.load(Relaxed);
    let saves_compile_time = is_backlogged && options.fold_constant_fields && !is_traversal_root;
    options.background_compilation && is_replaceable && (saves_compile_time || backoff::is_unstable(task.method))
}

/// The counter that lower-tier code for `task` increments on entry.
pub fn get_call_counter(task: Task) -> Meta<AtomicU32> {
    Meta::of(&Profile::of(task.method).lower_tier_calls)
}

pub fn add_lower_tier_code(code: &Arc<CompiledCode>, instructions_per_call: f32) {
    let mut candidates = CANDIDATES.lock();
    candidates.all.push(Candidate { code: Arc::downgrade(code), instructions_per_call });
    candidates.poll_interval = MIN_POLL_INTERVAL;
}

/// Stops offering a task that cannot be compiled in full.
pub fn keep_lower_tier(task: Task) {
    CANDIDATES.lock().all.retain(|candidate| candidate.code.upgrade().is_some_and(|code| code.task != task));
}

/// How long an idle compiler may sleep. `None` if there is no lower-tier code.
pub(super) fn get_poll_interval() -> Option<Duration> {
    let candidates = CANDIDATES.lock();
    (!candidates.all.is_empty()).then_some(candidates.poll_interval)
}

/// Claims the task whose code has run the most, if that is enough. Its count restarts, so it is offered once more if the
/// compilation is outdated. Code that is not retired has a loaded method, until the next safepoint.
pub(super) fn take_hottest(_: &Thread) -> Option<Task> {
    let (mut candidates, mut hottest) = (CANDIDATES.lock(), (TIER_UP_INSTRUCTION_COUNT, None));
    candidates.all.retain(|candidate| {
        let Some(code) = candidate.code.upgrade().filter(|code| !code.is_retired()) else { return false };
        let call_count = get_call_counter(code.task).load(Relaxed) / backoff::get_factor(code.task.method);
        let instruction_count = call_count as f32 * candidate.instructions_per_call;
        if instruction_count >= hottest.0 && can_tier_up(&code) {
            hottest = (instruction_count, Some(code));
        }
        true
    });
    candidates.poll_interval = match hottest.1 {
        Some(_) => Duration::ZERO,
        None => (candidates.poll_interval * 5 / 4).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL),
    };
    hottest.1.filter(claim_tier_up).map(|code| code.task).inspect(|&task| get_call_counter(task).store(0, Relaxed))
}
