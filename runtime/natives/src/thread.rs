//! The natives of `java.lang.Thread`, and parking.

use std::ffi::CString;
use std::time::{Duration, SystemTime};

use rjvm_runtime::classes::{self, strings};
use rjvm_runtime::execution::backtrace::{self, CapturedStack};
use rjvm_runtime::execution::{frames, threads};
use rjvm_runtime::model::safepoint;
use rjvm_runtime::model::thread::{SharedThread, StoppedThread};
use rjvm_runtime::{Handle, JResult, Known, Obj, Thread, field};
use rustc_hash::FxHashMap;

use crate::builtin::{natives, nothing};

natives! {
    "java/lang/Thread" {
        "currentThread" => |t: &mut Thread| Ok(t.keep(t.root(|t| &t.current_thread))),
        "currentCarrierThread" => |t: &mut Thread| Ok(t.keep(t.root(|t| &t.carrier_thread))),
        "setCurrentThread" => set_current_thread,
        "scopedValueCache" => |t: &mut Thread| Ok(t.keep(t.root(|t| &t.scoped_value_cache))),
        "setScopedValueCache" => set_scoped_value_cache,
        // Passing an object to a native method is all that it takes.
        "ensureMaterializedForStackWalk" => |_: &mut Thread, _: Option<Handle>| Ok(()),
        "start0" => |t: &mut Thread, this: Handle| threads::start(t, &this),
        "yield0" => yield_now,
        "sleepNanos0" => sleep,
        "interrupt0" => interrupt,
        // Only Windows has such an event.
        "clearInterruptEvent" => nothing,
        "holdsLock" => |t: &mut Thread, object: Handle| Ok(t.holds(object.get(t))),
        "setPriority0" => set_priority,
        "setNativeName" => set_native_name,
        "findScopedValueBindings" => |t: &mut Thread| Ok(t.keep(threads::find_scoped_value_bindings(t))),
        "getStackTrace0" => get_stack_trace,
        "dumpThreads" => get_stack_traces,
        "getThreads" => all_threads,
        "getNextThreadIdOffset" => |_: &mut Thread| Ok(threads::next_id_address() as i64),
    }
    "jdk/internal/misc/Unsafe" { "park" => park, "unpark" => unpark }
}

fn set_current_thread(t: &mut Thread, _: Handle, thread: Handle) -> JResult<()> {
    t.current_thread.set(thread.get(t));
    Ok(())
}

fn set_scoped_value_cache(t: &mut Thread, cache: Option<Handle>) -> JResult<()> {
    t.scoped_value_cache.set(cache.map(|cache| cache.get(t)));
    Ok(())
}

fn yield_now(t: &mut Thread) -> JResult<()> {
    t.blocking(std::thread::yield_now);
    Ok(())
}

fn interrupt(t: &mut Thread, this: Handle) -> JResult<()> {
    threads::interrupt(this.get(t));
    Ok(())
}

fn sleep(t: &mut Thread, nanos: i64) -> JResult<()> {
    match u64::try_from(nanos) {
        Ok(nanos) => threads::sleep(t, Duration::from_nanos(nanos)),
        Err(_) => Err(t.throw(Known::IllegalArgumentException, "nanosecond timeout value out of range")),
    }
}

/// Linux gives an unprivileged process no say in scheduling, so a priority is only remembered.
fn set_priority(t: &mut Thread, this: Handle, priority: i32) -> JResult<()> {
    if let Some(holder) = this.get(t).get_ref(field::THREAD_HOLDER) {
        holder.set(field::THREAD_HOLDER_PRIORITY, priority);
    }
    Ok(())
}

fn set_native_name(t: &mut Thread, this: Handle, name: Handle) -> JResult<()> {
    if t.root(|t| &t.carrier_thread) == Some(this.get(t))
        && let Ok(name) = CString::new(strings::to_rust(name.get(t)))
    {
        // SAFETY: the name ends in a null byte, and the kernel only reads it.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    }
    Ok(())
}

pub fn all_threads(t: &mut Thread) -> JResult<Handle> {
    let threads = threads::all(t);
    thread_array(t, threads)
}

pub fn thread_array(t: &mut Thread, threads: Vec<Handle>) -> JResult<Handle> {
    let class = Known::Thread.load(t)?;
    t.collect_array(class, threads, |_, thread| Ok(thread))
}

/// The stack of `thread`, if `target` runs or carries it.
fn capture_stack(t: &Thread, target: &StoppedThread, thread: Obj<'_>) -> Option<CapturedStack> {
    let (frames, skipped_count) = if target.as_shared().is_running(thread) {
        (frames::java_frames(target), 0)
    } else if target.as_shared().get_carrier(t) == Some(thread) {
        // A carrier's own frames are those below its virtual thread's.
        (frames::walk(target).java_frames(), frames::java_frames(target).count() + 1)
    } else {
        return None;
    };
    Some(CapturedStack::new(t, frames.skip(skipped_count), backtrace::MAX_DEPTH))
}

/// The platform thread that is `thread`, or on which it is mounted.
fn find_platform_thread<'a>(thread: Obj<'a>, all: &[&'a SharedThread]) -> Option<&'a SharedThread> {
    threads::data_of(thread).or_else(|| all.iter().copied().find(|it| it.is_running(thread)))
}

/// Returns null for a thread that is not alive, or not mounted.
fn get_stack_trace(t: &mut Thread, this: Handle) -> JResult<Option<Handle>> {
    let stack = safepoint::handshake(
        t,
        |t, all| find_platform_thread(this.get(t), all),
        |t, target| capture_stack(t, target, this.get(t)),
    );
    stack.flatten().map(|stack| backtrace::elements(t, &stack.frames)).transpose()
}

/// The stacks of `threads` at one moment.
fn get_stack_traces(t: &mut Thread, threads: Handle) -> JResult<Handle> {
    let stacks: Vec<_> = safepoint::stop_the_world(t, |t, all| {
        let by_id: FxHashMap<_, _> = all.iter().map(|&thread| (thread.id, thread)).collect();
        let shared: Vec<_> = all.iter().map(|thread| thread.as_shared()).collect();
        let capture = |thread| capture_stack(t, by_id[&find_platform_thread(thread, &shared)?.get_id()], thread);
        (0..threads.get(t).length()).map(|index| threads.get(t).element(index).and_then(capture)).collect()
    });
    let class = Known::StackTraceElement.load(t).and_then(|class| classes::array_class(t, class))?;
    t.collect_array(class, stacks, |t, stack| stack.map(|stack| backtrace::elements(t, &stack.frames)).transpose())
}

/// `time` is in milliseconds since 1970 if it is absolute. Otherwise it is in nanoseconds, and zero means for ever.
fn park(t: &mut Thread, _: Handle, absolute: bool, time: i64) -> JResult<()> {
    let timeout = if absolute {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Some(Duration::from_millis(time.max(0) as u64).saturating_sub(now))
    } else {
        (time != 0).then(|| Duration::from_nanos(time.max(0) as u64))
    };
    threads::park(t, timeout);
    Ok(())
}

fn unpark(t: &mut Thread, _: Handle, thread: Option<Handle>) -> JResult<()> {
    if let Some(thread) = thread.filter(|thread| Known::Thread.includes(thread.get(t).class())) {
        threads::unpark(thread.get(t));
    }
    Ok(())
}
