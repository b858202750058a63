//! What platform threads were doing at one moment, and which of them wait for each other.

use rjvm_runtime::execution::backtrace::CapturedStack;
use rjvm_runtime::execution::frames;
use rjvm_runtime::execution::threads::{self, Status};
use rjvm_runtime::model::layout::Mark;
use rjvm_runtime::model::safepoint;
use rjvm_runtime::model::thread::StoppedThread;
use rjvm_runtime::{Handle, Known, Obj, Thread, field};
use rustc_hash::FxHashMap;

/// A thread at a moment when it was stopped.
pub struct Sample {
    pub thread: Handle,
    pub id: i64,
    pub status: i32,
    pub stack: CapturedStack,
    pub monitors: Vec<Handle>,
    /// The monitor that it is blocked on or waits on, or what it is parked for.
    pub awaited: Option<Handle>,
    /// The index of the sample of the thread that has `awaited`.
    pub owner: Option<usize>,
}

impl Sample {
    pub fn is_blocked(&self) -> bool {
        self.status == Status::Blocked as i32
    }

    /// The owner of the synchronizer that the thread is parked for.
    fn get_synchronizer_owner<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        let blocker = self.awaited.as_ref().filter(|_| self.is_parked())?.get(t);
        Known::AbstractOwnableSynchronizer
            .includes(blocker.class())
            .then(|| blocker.get_ref(field::SYNCHRONIZER_OWNER))?
    }

    pub fn is_parked(&self) -> bool {
        self.status == Status::Parked as i32 || self.status == Status::TimedParked as i32
    }
}

fn take_sample(t: &Thread, data: &StoppedThread, depth: impl Fn(i64) -> usize) -> Option<Sample> {
    let thread = data.as_shared().get_carrier(t)?;
    let monitor = data.awaited_monitor(t);
    let mut monitors: Vec<_> = data.entered_monitors(t).into_iter().filter(|&held| Some(held) != monitor).collect();
    monitors.dedup();
    let id = thread.get(field::THREAD_TID);
    let mut sample = Sample {
        thread: t.handle(thread),
        id,
        status: thread.get_ref(field::THREAD_HOLDER)?.get(field::THREAD_HOLDER_STATUS),
        stack: CapturedStack::new(t, frames::java_frames(data), depth(id)),
        monitors: monitors.into_iter().map(|monitor| t.handle(monitor)).collect(),
        awaited: t.keep(monitor),
        owner: None,
    };
    if sample.is_parked() {
        sample.awaited = t.keep(thread.get_ref(field::THREAD_PARK_BLOCKER));
    }
    Some(sample)
}

/// Samples all threads. `depth` returns the maximum frame count for the thread with an id.
pub fn sample_all(t: &mut Thread, depth: impl Fn(i64) -> usize) -> Vec<Sample> {
    safepoint::stop_the_world(t, |t, threads| {
        let mut samples: Vec<_> = threads.iter().filter_map(|thread| take_sample(t, thread, &depth)).collect();
        find_owners(t, &mut samples);
        samples
    })
}

/// Samples the thread with `id` by a handshake, and returns the owner of what it is parked for too. The result is `None`
/// if the thread is not alive, or waits for a locked monitor, whose owner only [`sample_all`] can find.
pub fn try_sample_one(t: &mut Thread, id: i64, max_depth: usize) -> Option<(Sample, Option<Handle>)> {
    let sample_target = |t: &Thread, target: &StoppedThread| {
        let is_locked = target.awaited_monitor(t).is_some_and(|monitor| monitor.mark().intersects(Mark::LOCK));
        let sample = take_sample(t, target, |_| max_depth).filter(|_| !is_locked)?;
        let owner = t.keep(sample.get_synchronizer_owner(t).filter(|&owner| threads::data_of(owner).is_some()));
        Some((sample, owner))
    };
    safepoint::handshake(t, |t, _| threads::find_by_id(t, id), sample_target)?
}

fn find_owners(t: &Thread, samples: &mut [Sample]) {
    let (mut by_thread, mut by_monitor) = (FxHashMap::default(), FxHashMap::default());
    for (index, sample) in samples.iter().enumerate() {
        by_thread.insert(sample.thread.get(t), index);
        by_monitor.extend(sample.monitors.iter().map(|monitor| (monitor.get(t), index)));
    }
    for sample in samples {
        let Some(awaited) = sample.awaited.as_ref().map(|awaited| awaited.get(t)) else { continue };
        sample.owner = match sample.is_parked() {
            true => sample.get_synchronizer_owner(t).and_then(|owner| by_thread.get(&owner).copied()),
            false => by_monitor.get(&awaited).copied(),
        };
    }
}

/// Each cycle of threads that wait for each other, by their indices. A thread waits for the next one.
pub fn find_deadlocks(samples: &[Sample], with_synchronizers: bool) -> Vec<Vec<usize>> {
    let waits_for = |&index: &usize| {
        let sample = &samples[index];
        sample.owner.filter(|_| sample.is_blocked() || with_synchronizers && sample.is_parked())
    };
    let cycle_from = |first: usize| {
        let chain: Vec<_> = std::iter::successors(waits_for(&first), waits_for).take(samples.len()).collect();
        let others = &chain[..chain.iter().position(|&next| next == first)?];
        // A cycle is found from each of its members, and kept for the lowest.
        others.iter().all(|&other| other > first).then(|| [&[first], others].concat())
    };
    (0..samples.len()).filter_map(cycle_from).collect()
}
