//! The counts at which the interpreter requests a compilation.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::samples::{self, SamplePoint};
use super::{Status, TASKS, Task, backoff, code_for, request_compilation};
use crate::classes::profile::Profile;
use crate::execution::code::CompiledCode;
use crate::execution::frames::{self, InterpretedFrame};
use crate::model::meta::Meta;
use crate::{MethodId, Thread};

/// How many back edges weigh as much as one call.
const BACK_EDGES_PER_CALL: u32 = 8;
/// A loop with more iterations a call than this is worth entering on the stack.
const LONG_LOOP: u32 = 1000;
/// The first sample of a method's frames is taken at this fraction of what makes it hot.
const FIRST_SAMPLE: u32 = 8;
/// Each next one is taken when the count has grown by this fraction.
const SAMPLE_STEP: u32 = 6;
/// A method that starts a traversal is hot at this fraction of the usual counts. It is looked for in so many frames.
const TRAVERSAL_ROOT_DIVISOR: u32 = 32;
const MAX_TRAVERSAL_DEPTH: usize = 64;
/// A specialization is hot after this fraction of the calls that make a method hot, since its caller is hot already.
const SPECIALIZATION_DIVISOR: u32 = 4;

impl Profile {
    /// The method's profile, made first if it has none.
    pub fn of(method: MethodId) -> Meta<Profile> {
        Profile::get_or_create(method, || {
            [get_call_threshold(), get_back_edge_threshold()].map(|it| get_first_limit(method, it))
        })
    }
}

/// The number of calls after which a specialization of `method` is requested, once it has been retired `retirement_count` times.
pub(crate) fn get_specialization_countdown(method: MethodId, retirement_count: u32) -> u32 {
    let profile = Profile::of(method);
    let trip_count = profile.back_edges.load(Relaxed) / profile.calls.load(Relaxed).max(1);
    let call_count = get_call_threshold() / SPECIALIZATION_DIVISOR / (1 + trip_count / 2);
    call_count.max(1).saturating_mul(1 << retirement_count.min(30))
}

/// How many calls make a method hot for the first time.
pub(crate) fn get_call_threshold() -> u32 {
    rjvm_options::get().compile_threshold.max(1)
}

pub(crate) fn get_back_edge_threshold() -> u32 {
    get_call_threshold().saturating_mul(BACK_EDGES_PER_CALL)
}

/// Lets the interpreter see what has changed before the task is requested again.
pub(super) fn restart_counting(task: Task, was_long_lived: bool) {
    if let Some(call_stub) = task.specialization {
        return call_stub.start_counting(task.method);
    }
    let profile = Profile::of(task.method);
    profile.was_retired.store(true, Relaxed);
    backoff::record_discard(task.method, was_long_lived);
    let calls = (get_call_threshold() / 4 + 1).saturating_mul(backoff::get_factor(task.method));
    profile.notify_after_calls(calls);
    profile.notify_after_back_edges(calls.saturating_mul(BACK_EDGES_PER_CALL));
}

/// The count at which the interpreter first tells the runtime about a method that is hot at `threshold`.
fn get_first_limit(method: MethodId, threshold: u32) -> u32 {
    if samples::are_taken(method) { threshold.div_ceil(FIRST_SAMPLE) } else { threshold }
}

/// Samples the frame of a method whose count has reached its limit. True if that was all that the limit was set for.
pub(crate) fn sample_if_warming_up(t: &Thread, frame: InterpretedFrame, point: SamplePoint) -> bool {
    if !samples::are_taken(frame.method()) {
        return false;
    }
    let profile = Profile::of(frame.method());
    let (count, limit, threshold) = match point {
        SamplePoint::Entry => (profile.calls.load(Relaxed), &profile.call_limit, get_call_threshold()),
        SamplePoint::LoopHeader => {
            (profile.back_edges.load(Relaxed), &profile.back_edge_limit, get_back_edge_threshold())
        }
    };
    let threshold =
        if profile.is_traversal_root.load(Relaxed) { threshold / TRAVERSAL_ROOT_DIVISOR } else { threshold };
    // Uneven steps keep the samples out of phase with a caller that alternates between objects.
    let step = if samples::take(t, frame, point) { count / SAMPLE_STEP + 1 } else { threshold };
    let is_early = count < threshold && profile.is_warming_up();
    if is_early {
        limit.store(count.saturating_add(step).min(threshold), Relaxed);
    }
    is_early
}

/// If the method with a hot loop is part of a recursive traversal, lowers the threshold of the method that started it. Only
/// there can the graph be a constant, and it may be called too rarely to get hot by itself.
fn lower_threshold_of_traversal_root(t: &Thread, method: MethodId) {
    let callers = frames::java_frames(t).skip(1).take(MAX_TRAVERSAL_DEPTH).map(|frame| frame.method);
    let callers: SmallVec<MethodId, MAX_TRAVERSAL_DEPTH> = callers.collect();
    let outermost = callers.iter().rposition(|it| it.name == method.name && it.descriptor == method.descriptor);
    let Some(&start) = outermost.and_then(|index| callers.get(index + 1)) else { return };
    let is_cold = |profile: &Meta<Profile>| profile.calls.load(Relaxed) < get_call_threshold() / TRAVERSAL_ROOT_DIVISOR;
    let profile = start.profile.get().filter(|it| samples::are_taken(start) && it.is_warming_up() && is_cold(it));
    if let Some(profile) = profile.filter(|profile| !profile.is_traversal_root.swap(true, Relaxed)) {
        profile.notify_after_calls(1);
        profile.notify_after_back_edges(1);
    }
}

pub(crate) fn request_whole_method(t: &mut Thread, method: MethodId) {
    Profile::of(method).notify_after_calls(get_call_threshold());
    request_compilation(t, Task::whole(method));
}

/// Whether a call of the method is likely to return soon, as far as its own loops go.
pub fn has_short_loops(method: MethodId) -> bool {
    let profile = Profile::of(method);
    profile.back_edges.load(Relaxed) / LONG_LOOP < profile.calls.load(Relaxed)
}

/// The code that can take over an interpreted frame at this loop header, until the next safepoint.
pub(crate) fn find_osr_code(t: &mut Thread, method: MethodId, bci: u16) -> Option<Arc<CompiledCode>> {
    let (whole, looping) = (Task::whole(method), Task { osr_bci: Some(bci), ..Task::whole(method) });
    if let Some(code) = code_for(looping) {
        return Some(code);
    }
    let profile = Profile::of(method);
    if samples::are_taken(method) {
        lower_threshold_of_traversal_root(t, method);
    }
    let calls = profile.calls.load(Relaxed);
    let loops_are_short = has_short_loops(method);
    profile.notify_after_back_edges(if loops_are_short { get_back_edge_threshold() } else { LONG_LOOP });
    // A frame with short loops soon returns, and the next call finds the whole method compiled.
    let waits_for_whole = loops_are_short
        && !matches!(TASKS.lock().get(&whole), Some(Status::Installed(_) | Status::TieringUp(_) | Status::Refused));
    if !waits_for_whole && rjvm_options::get().use_on_stack_replacement && can_replace(method) {
        request_compilation(t, looping);
    }
    if calls > 1 {
        request_compilation(t, whole);
    }
    code_for(looping)
}

/// The locals and the locked object must fit into the thread's argument buffer.
fn can_replace(method: MethodId) -> bool {
    usize::from(method.max_locals) < crate::model::thread::MAX_ARGUMENTS
}
