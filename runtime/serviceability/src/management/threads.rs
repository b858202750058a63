//! `ThreadMXBean`: counts, processor times, allocated bytes, thread dumps and deadlocks.
//!
//! Frames hold no lock records, so a dump does not say which frame took a monitor. It lists only those ownable
//! synchronizers that some thread waits for, because finding the others takes a walk of the heap.

use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_runtime::execution::{backtrace, threads};
use rjvm_runtime::model::thread::SharedThread;
use rjvm_runtime::model::{clock, safepoint};
use rjvm_runtime::{Handle, JResult, Known, KnownMethod, Thread, gc};
use rustc_hash::{FxHashMap, FxHashSet};

use super::samples::{Sample, find_deadlocks, sample_all, try_sample_one};
use rjvm_natives::builtin::natives;
use rjvm_natives::{all_threads, thread_array};

natives! {
    "sun/management/VMManagementImpl" {
        "getTotalThreadCount" => |_: &mut Thread| Ok(threads::lock_thread_counts().started as i64),
        "getLiveThreadCount" => |_: &mut Thread| Ok(threads::lock_thread_counts().live as i32),
        "getPeakThreadCount" => |_: &mut Thread| Ok(threads::lock_thread_counts().peak as i32),
        "getDaemonThreadCount" => |_: &mut Thread| Ok(threads::lock_thread_counts().daemons() as i32),
        "isThreadCpuTimeEnabled" => |_: &mut Thread| Ok(MEASURES_TIME.load(Ordering::Relaxed)),
        "isThreadContentionMonitoringEnabled" => |_: &mut Thread| Ok(false),
        "isThreadAllocatedMemoryEnabled" => |_: &mut Thread| Ok(MEASURES_MEMORY.load(Ordering::Relaxed)),
    }
    "sun/management/ThreadImpl" {
        "getThreads" => all_threads,
        "resetPeakThreadCount0" => reset_peak,
        "setThreadCpuTimeEnabled0" => set_time_enabled,
        "getThreadTotalCpuTime0" => |t: &mut Thread, id: i64| Ok(TOTAL_TIME.measure(t, id)),
        "getThreadUserCpuTime0" => |t: &mut Thread, id: i64| Ok(USER_TIME.measure(t, id)),
        "getThreadTotalCpuTime1" => |t: &mut Thread, ids: Handle, result: Handle| TOTAL_TIME.measure_each(t, &ids, &result),
        "getThreadUserCpuTime1" => |t: &mut Thread, ids: Handle, result: Handle| USER_TIME.measure_each(t, &ids, &result),
        "setThreadAllocatedMemoryEnabled0" => set_memory_enabled,
        "getThreadAllocatedMemory0" => |t: &mut Thread, id: i64| Ok(Metric::AllocatedBytes.measure(t, id)),
        "getThreadAllocatedMemory1" => |t: &mut Thread, ids: Handle, result: Handle| Metric::AllocatedBytes.measure_each(t, &ids, &result),
        "getTotalThreadAllocatedMemory" => |t: &mut Thread| Ok(gc::total_allocated_bytes(t) as i64),
        "getThreadInfo1" => get_thread_infos,
        "dumpThreads0" => dump_threads,
        "findMonitorDeadlockedThreads0" => find_deadlocked_threads::<false>,
        "findDeadlockedThreads0" => find_deadlocked_threads::<true>,
    }
}

static MEASURES_TIME: AtomicBool = AtomicBool::new(true);
static MEASURES_MEMORY: AtomicBool = AtomicBool::new(true);

fn reset_peak(_: &mut Thread) -> JResult<()> {
    let mut counts = threads::lock_thread_counts();
    counts.peak = counts.live;
    Ok(())
}

fn set_time_enabled(_: &mut Thread, enabled: bool) -> JResult<()> {
    MEASURES_TIME.store(enabled, Ordering::Relaxed);
    Ok(())
}

fn set_memory_enabled(_: &mut Thread, enabled: bool) -> JResult<()> {
    MEASURES_MEMORY.store(enabled, Ordering::Relaxed);
    Ok(())
}

/// What is measured of a thread.
#[derive(Clone, Copy)]
enum Metric {
    /// The low bits of the id of one of its clocks, which Linux derives from the thread's id.
    Nanoseconds(i32),
    AllocatedBytes,
}

const TOTAL_TIME: Metric = Metric::Nanoseconds(6);
const USER_TIME: Metric = Metric::Nanoseconds(5);
/// The result for a thread that is not alive.
const NOT_ALIVE: i64 = -1;

/// An `id` of zero stands for the current thread.
fn find_thread(t: &Thread, id: i64) -> Option<&SharedThread> {
    if id == 0 { Some(t.as_shared()) } else { threads::find_by_id(t, id) }
}

impl Metric {
    fn measure(self, t: &mut Thread, id: i64) -> i64 {
        let result = match self {
            Metric::Nanoseconds(kind) => {
                find_thread(t, id).and_then(|thread| match thread.get_os_id() {
                    // The thread has not run yet, and the clock of id 0 is the caller's.
                    0 => Some(0),
                    os_id => clock::read_clock(!os_id << 3 | kind),
                })
            }
            Metric::AllocatedBytes if id == 0 => Some(t.allocated_bytes() as i64),
            Metric::AllocatedBytes => {
                safepoint::handshake(t, |t, _| find_thread(t, id), |_, it| it.allocated_bytes() as i64)
            }
        };
        result.unwrap_or(NOT_ALIVE)
    }

    fn measure_each(self, t: &mut Thread, ids: &Handle, result: &Handle) -> JResult<()> {
        let ids = ids.get(t).elements::<i64>().to_vec();
        let values: Vec<_> = ids.into_iter().map(|id| self.measure(t, id)).collect();
        result.get(t).set_elements(0, &values);
        Ok(())
    }
}

/// Makes a `ThreadInfo` that lists `monitors` and `synchronizers` as held. `owner` holds what the thread waits for.
fn new_thread_info(
    t: &mut Thread,
    sample: &Sample,
    owner: Option<&Handle>,
    monitors: &[Handle],
    synchronizers: Vec<&Handle>,
) -> JResult<Handle> {
    let (object, trace) = (Known::Object.load(t)?, backtrace::elements(t, &sample.stack.frames)?);
    let depths = t.new_primitive_array(&vec![-1i32; monitors.len()])?;
    let monitors = t.collect_array(object, monitors, |_, monitor| Ok(monitor))?;
    let owned = t.collect_array(object, synchronizers, |_, lock| Ok(lock))?;
    let (constructor, Sample { thread, status, awaited, .. }) = (KnownMethod::ThreadInfoInit.resolve(t)?, sample);
    // Blocking and waiting are neither counted nor timed.
    let (count, time) = (&0i64, &-1i64);
    t.construct(
        constructor,
        &[thread, status, awaited, &owner, count, time, count, time, &trace, &monitors, &depths, &owned],
    )
}

/// Makes the `ThreadInfo` of `samples[index]`, which lists monitors and synchronizers if they are requested.
fn describe(t: &mut Thread, samples: &[Sample], index: usize, [monitors, synchronizers]: [bool; 2]) -> JResult<Handle> {
    let (sample, mut owned) = (&samples[index], Vec::<&Handle>::new());
    for waiter in samples.iter().filter(|other| synchronizers && other.is_parked() && other.owner == Some(index)) {
        owned.extend(waiter.awaited.as_ref().filter(|lock| owned.iter().all(|known| known.get(t) != lock.get(t))));
    }
    let owner = sample.owner.map(|owner| &samples[owner].thread);
    new_thread_info(t, sample, owner, if monitors { &sample.monitors } else { &[] }, owned)
}

/// Describes the threads with these ids, or all. A negative `depth` sets no limit.
fn describe_all(t: &mut Thread, ids: Option<Handle>, depth: i32, locks: [bool; 2]) -> JResult<Handle> {
    let ids = ids.map(|ids| ids.get(t).elements::<i64>().to_vec());
    let requested = ids.as_ref().map(FxHashSet::from_iter);
    let is_requested = |id| requested.as_ref().is_none_or(|requested| requested.contains(&id));
    let samples = sample_all(t, |id| if is_requested(id) { depth as usize } else { 0 });
    let by_id: FxHashMap<_, _> = samples.iter().map(|sample| sample.id).zip(0..).collect();
    let indices: Vec<_> = match &ids {
        Some(ids) => ids.iter().map(|id| by_id.get(id).copied()).collect(),
        None => (0..samples.len()).map(Some).collect(),
    };
    let class = Known::ThreadInfo.load(t)?;
    t.collect_array(class, indices, |t, index| index.map(|index| describe(t, &samples, index, locks)).transpose())
}

fn get_thread_infos(t: &mut Thread, ids: Handle, depth: i32, result: Handle) -> JResult<()> {
    if let &[id] = ids.get(t).elements::<i64>()
        && let Some((sample, owner)) = try_sample_one(t, id, depth as usize)
    {
        let info = new_thread_info(t, &sample, owner.as_ref(), &[], Vec::new())?;
        result.get(t).set_element(0, info.get(t));
        return Ok(());
    }
    let infos = describe_all(t, Some(ids), depth, [false; 2])?;
    (0..infos.get(t).length()).for_each(|index| result.get(t).set_element(index, infos.get(t).element(index)));
    Ok(())
}

fn dump_threads(
    t: &mut Thread,
    ids: Option<Handle>,
    monitors: bool,
    synchronizers: bool,
    depth: i32,
) -> JResult<Handle> {
    describe_all(t, ids, depth, [monitors, synchronizers])
}

/// The threads that wait for each other in a cycle, or null if there are none.
fn find_deadlocked_threads<const WITH_SYNCHRONIZERS: bool>(t: &mut Thread) -> JResult<Option<Handle>> {
    let samples = sample_all(t, |_| 0);
    let cycles = find_deadlocks(&samples, WITH_SYNCHRONIZERS);
    let threads: Vec<_> = cycles.iter().flatten().map(|&index| samples[index].thread.duplicate(t)).collect();
    if threads.is_empty() { Ok(None) } else { thread_array(t, threads).map(Some) }
}
