//! Safepoints, which stop all threads, and handshakes, which stop one or none.
//!
//! Invariant: a thread in the safe state writes neither the heap nor its roots, trusts nothing that it reads there
//! during a collection, and cannot leave that state while it is stopped. One operation runs at a time.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering, fence};
use std::time::Duration;

use parking_lot::Condvar;

use crate::model::locks::{self, Mutex, MutexGuard, Rank};
use crate::model::thread::{SharedThread, StoppedThread, Thread, ThreadData};

/// Entering the safe state takes no fence, so now and then a thread misses that it is waited for, and wakes nobody.
const RECHECK_PERIOD: Duration = Duration::from_micros(200);

/// A thread's part in safepoints. The stub of a call to C changes the state as this module does.
#[derive(Default)]
pub struct State {
    /// Only the thread writes this. While the world is stopped, it is false for a moment if the thread tries to leave.
    pub is_safe: AtomicBool,
    pub must_stop: AtomicBool,
    /// [`wait_for_polls`] waits for the thread to clear this.
    must_acknowledge: AtomicBool,
}

/// The attached threads. A safepoint or a handshake holds the lock throughout.
static THREADS: Mutex<Threads> = Mutex::new(Rank::Threads, Threads { attached: Vec::new(), detached: Vec::new() });
/// The id of the thread that has stopped the world, or 0.
static STOPPER: AtomicU32 = AtomicU32::new(0);
/// Held to wait for either of these, or to change what is waited for.
static WAITING: Mutex<()> = Mutex::new(Rank::Leaf, ());
static STOPPED: Condvar = Condvar::new();
static RESUMED: Condvar = Condvar::new();

struct Threads {
    attached: Vec<&'static SharedThread>,
    /// Detached since the last safepoint. A running thread may still be about to wake one of them.
    detached: Vec<&'static SharedThread>,
}

impl ThreadData {
    #[inline]
    fn enter_safe_state(&self) {
        self.state.is_safe.store(true, Ordering::Release);
        if self.state.must_stop.load(Ordering::Relaxed) {
            report_stopped();
        }
    }

    #[inline]
    fn leave_safe_state(&self) {
        assert!(self.state.is_safe.swap(false, Ordering::SeqCst), "a running thread leaves the safe state");
        if self.state.must_stop.load(Ordering::SeqCst) {
            self.wait_for_resumption();
        }
    }

    #[cold]
    pub(crate) fn wait_for_resumption(&self) {
        while self.state.must_stop.load(Ordering::SeqCst) {
            self.enter_safe_state();
            RESUMED.wait_while(WAITING.lock().for_condvar(), |()| self.state.must_stop.load(Ordering::Acquire));
            self.state.is_safe.store(false, Ordering::SeqCst);
        }
    }

    /// Whether the thread is blocked, in native code or stopped.
    pub fn is_safe(&self) -> bool {
        self.state.is_safe.load(Ordering::Acquire)
    }

    /// Lets a thread that is in native code use the heap while `action` runs: the inverse of [`Thread::blocking`].
    ///
    /// # Safety
    /// This is the current thread's data, and the thread is in the safe state.
    #[inline]
    pub unsafe fn in_runtime<R>(&'static self, action: impl FnOnce(&mut Thread) -> R) -> R {
        self.leave_safe_state();
        // SAFETY: the thread now runs, and its other tokens are borrowed by the calls that made it safe.
        let result = action(&mut unsafe { Thread::from_data(self) });
        self.enter_safe_state();
        result
    }
}

#[cold]
fn report_stopped() {
    let _waiting = WAITING.lock();
    STOPPED.notify_one();
}

impl Thread {
    /// Runs `action` in the safe state, where it may wait for anything. The `Send` bound keeps handles out of it.
    #[inline]
    pub fn blocking<R>(&mut self, action: impl FnOnce() -> R + Send) -> R {
        // SAFETY: a closure that is `Send` holds no handle, and no reference to one.
        unsafe { self.blocking_unchecked(action) }
    }

    /// Like [`Thread::blocking`], for a closure that is not `Send`.
    ///
    /// # Safety
    /// `action` makes, uses and drops handles only inside [`ThreadData::in_runtime`].
    #[inline]
    pub unsafe fn blocking_unchecked<R>(&mut self, action: impl FnOnce() -> R) -> R {
        locks::check_safepoint_is_allowed();
        self.enter_safe_state();
        let result = action();
        self.leave_safe_state();
        result
    }

    /// Takes a lock whose holder may reach a safepoint. The thread never stops with the lock before this returns.
    pub fn lock<'m, T: Send>(&mut self, mutex: &'m Mutex<T>) -> MutexGuard<'m, T> {
        locks::check_safepoint_is_allowed();
        loop {
            match mutex.try_lock() {
                Some(guard) => return guard,
                None => self.blocking(|| drop(mutex.lock())),
            }
        }
    }
}

/// Takes part in a pending safepoint or handshake.
#[inline]
pub fn poll(t: &mut Thread) {
    locks::check_safepoint_is_allowed();
    if t.poll.load(Ordering::Relaxed) != 0 || t.entry_limit.load(Ordering::Relaxed) == usize::MAX {
        answer_poll(t);
    }
}

/// A request sets its flag before it arms the poll, so one that is disarmed here is seen after the fence.
#[cold]
fn answer_poll(t: &mut Thread) {
    t.disarm_poll();
    fence(Ordering::SeqCst);
    if t.state.must_acknowledge.swap(false, Ordering::AcqRel) {
        report_stopped();
    }
    t.blocking(|| ());
}

/// Whether this thread is inside [`stop_the_world`].
pub fn has_stopped_the_world(t: &Thread) -> bool {
    STOPPER.load(Ordering::Relaxed) == t.id
}

/// Sets the `flag` of each of `threads`, and waits until `is_done` holds for each.
fn request_and_wait<'a>(
    threads: impl Iterator<Item = &'a SharedThread> + Clone,
    flag: impl Fn(&State) -> &AtomicBool,
    is_done: impl Fn(&State) -> bool,
) {
    for thread in threads.clone() {
        flag(thread.get_state()).store(true, Ordering::Release);
        thread.arm_poll();
    }
    fence(Ordering::SeqCst);
    let mut waiting = WAITING.lock();
    for thread in threads {
        while !is_done(thread.get_state()) {
            STOPPED.wait_for(waiting.for_condvar(), RECHECK_PERIOD);
        }
    }
}

/// Runs `action` while `threads` are stopped. The caller holds [`THREADS`], and is not one of them.
fn run_while_stopped<'a, R>(threads: impl Iterator<Item = &'a SharedThread> + Clone, action: impl FnOnce() -> R) -> R {
    request_and_wait(threads.clone(), |state| &state.must_stop, |state| state.is_safe.load(Ordering::Acquire));
    let result = action();
    let waiting = WAITING.lock();
    for thread in threads {
        // SAFETY: the thread is stopped until the store below.
        unsafe { thread.assume_stopped() }.disarm_poll();
        thread.get_state().must_stop.store(false, Ordering::Release);
    }
    drop(waiting);
    RESUMED.notify_all();
    result
}

/// # Safety
/// As for [`SharedThread::assume_stopped`], for each of `threads`.
unsafe fn assume_all_stopped<'a>(threads: &'a [&SharedThread]) -> &'a [&'a StoppedThread] {
    // SAFETY: both types are transparent wrappers of `ThreadData`.
    unsafe { std::slice::from_raw_parts(threads.as_ptr().cast(), threads.len()) }
}

/// Runs `action` while all other threads are in the safe state. It gets every attached thread, this one included.
///
/// One call may be nested in another. No safepoint lies between `action` and the return.
pub fn stop_the_world<R>(t: &mut Thread, action: impl FnOnce(&mut Thread, &[&StoppedThread]) -> R) -> R {
    if has_stopped_the_world(t) {
        // SAFETY: the enclosing call holds the lock, only reads the list, and keeps the threads stopped.
        return action(t, unsafe { assume_all_stopped(&(*THREADS.data_ptr()).attached) });
    }
    let (mut threads, own_id) = (t.lock(&THREADS), t.id);
    let others = threads.attached.iter().copied().filter(|thread| thread.get_id() != own_id);
    let result = run_while_stopped(others, || {
        STOPPER.store(own_id, Ordering::Relaxed);
        // SAFETY: all but the current thread are stopped.
        let result = action(t, unsafe { assume_all_stopped(&threads.attached) });
        STOPPER.store(0, Ordering::Relaxed);
        result
    });
    for thread in threads.detached.drain(..) {
        // SAFETY: `register` leaked the box, its thread is gone, and all others have passed a safepoint since.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(thread).cast_mut()) });
    }
    result
}

/// Runs `action` on the thread that `select` returns, while only that thread is stopped. `select` gets the attached
/// threads, and runs after the last safepoint of this call.
pub fn handshake<R>(
    t: &mut Thread,
    select: impl for<'a> FnOnce(&'a Thread, &[&'a SharedThread]) -> Option<&'a SharedThread>,
    action: impl FnOnce(&Thread, &StoppedThread) -> R,
) -> Option<R> {
    let threads = t.lock(&THREADS);
    let target = select(t, &threads.attached)?;
    let others = std::iter::once(target).filter(|thread| thread.get_id() != t.id);
    // SAFETY: `target` is stopped, unless it is the current thread.
    Some(run_while_stopped(others, || action(t, unsafe { target.assume_stopped() })))
}

/// Waits until every other thread has passed a poll or has been in the safe state, and stops none of them. What a thread
/// wrote before that point is visible afterwards, and from that point on it sees what the caller wrote before this call.
pub fn wait_for_polls(t: &mut Thread) {
    let threads = t.lock(&THREADS);
    fence(Ordering::SeqCst);
    let is_running =
        |thread: &&SharedThread| thread.get_id() != t.id && !thread.get_state().is_safe.load(Ordering::Acquire);
    let running: Vec<_> = threads.attached.iter().copied().filter(is_running).collect();
    // Each thread disarms its own poll, because it may be changing its stack limit meanwhile.
    let is_done =
        |state: &State| !state.must_acknowledge.load(Ordering::Acquire) || state.is_safe.load(Ordering::Acquire);
    request_and_wait(running.iter().copied(), |state| &state.must_acknowledge, is_done);
}

/// Passes the attached threads to `action`. They keep running.
pub fn with_threads<R>(t: &mut Thread, action: impl FnOnce(&Thread, &[&SharedThread]) -> R) -> R {
    let threads = t.lock(&THREADS);
    action(t, &threads.attached)
}

/// Adds a thread that is in the safe state. The caller must be in that state too, or not attached.
pub(crate) fn register(data: Box<ThreadData>) -> &'static SharedThread {
    data.state.is_safe.store(true, Ordering::Relaxed);
    let thread = Box::leak(data).as_shared();
    THREADS.lock().attached.push(thread);
    thread
}

/// Removes a thread that is in the safe state. The caller must be in that state too.
pub(crate) fn unregister(thread: &'static SharedThread) {
    let mut threads = THREADS.lock();
    threads.attached.retain(|&other| !std::ptr::eq(other, thread));
    threads.detached.push(thread);
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU64;

    use super::*;
    use crate::testing;

    #[test]
    fn no_thread_advances_while_the_world_is_stopped() {
        let (steps, done) = (AtomicU64::new(0), AtomicBool::new(false));
        testing::in_parallel(4, |t, index| {
            while index > 0 && !done.load(Ordering::Relaxed) {
                steps.fetch_add(1, Ordering::Relaxed);
                match index {
                    1 => poll(t),
                    2 => t.blocking(std::thread::yield_now),
                    _ => stop_the_world(t, |_, _| ()),
                }
            }
            for _ in 0..if index == 0 { 50 } else { 0 } {
                t.blocking(std::thread::yield_now);
                stop_the_world(t, |t, threads| {
                    let before = steps.load(Ordering::Relaxed);
                    std::thread::yield_now();
                    assert_eq!(stop_the_world(t, |_, nested| nested.len()), threads.len());
                    assert_eq!(steps.load(Ordering::Relaxed), before);
                });
            }
            done.store(true, Ordering::Relaxed);
        });
    }

    /// Thread 0 runs `observe` many times, while each other thread counts between polls.
    fn run_beside_counters(observe: impl Fn(&mut Thread, &[AtomicU64], &[AtomicU32]) + Sync) {
        let (counts, ids, done) = (<[AtomicU64; 3]>::default(), <[AtomicU32; 3]>::default(), AtomicBool::new(false));
        testing::in_parallel(3, |t, index| {
            ids[index].store(t.id, Ordering::Relaxed);
            while index > 0 && !done.load(Ordering::Relaxed) {
                counts[index].fetch_add(1, Ordering::Relaxed);
                poll(t);
            }
            while counts[1..].iter().any(|count| count.load(Ordering::Relaxed) == 0) {
                t.blocking(std::thread::yield_now);
            }
            (0..if index == 0 { 20 } else { 0 }).for_each(|_| observe(t, &counts, &ids));
            done.store(true, Ordering::Relaxed);
        });
    }

    #[test]
    fn a_handshake_stops_only_its_target() {
        run_beside_counters(|t, counts, ids| {
            let get_count = |index: usize| counts[index].load(Ordering::Relaxed);
            let id = ids[1].load(Ordering::Relaxed);
            let stopped_id = handshake(
                t,
                |_, threads| threads.iter().copied().find(|thread| thread.get_id() == id),
                |_, target| {
                    let before = [get_count(1), get_count(2)];
                    while get_count(2) < before[1] + 1000 {
                        std::thread::yield_now();
                    }
                    assert_eq!(get_count(1), before[0]);
                    target.id
                },
            );
            assert_eq!(stopped_id, Some(id));
        });
    }

    #[test]
    fn waiting_for_polls_outlasts_the_code_between_two_polls() {
        let (flag, has_stale_store, done) = (AtomicBool::new(false), AtomicBool::new(false), AtomicBool::new(false));
        testing::in_parallel(2, |t, index| {
            while index == 1 && !done.load(Ordering::Relaxed) {
                if !flag.load(Ordering::Relaxed) {
                    std::thread::sleep(Duration::from_micros(100));
                    has_stale_store.store(true, Ordering::Relaxed);
                }
                poll(t);
            }
            for _ in 0..if index == 0 { 20 } else { 0 } {
                flag.store(false, Ordering::Relaxed);
                t.blocking(|| std::thread::sleep(Duration::from_micros(300)));
                flag.store(true, Ordering::Relaxed);
                wait_for_polls(t);
                has_stale_store.store(false, Ordering::Relaxed);
                t.blocking(|| std::thread::sleep(Duration::from_micros(300)));
                assert!(!has_stale_store.load(Ordering::Relaxed));
            }
            done.fetch_or(index == 0, Ordering::Relaxed);
        });
    }
}
