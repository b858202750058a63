//! Virtual threads that leave their carrier to wait on a monitor.
//!
//! Such a thread counts the object among its locks from the start, and takes the lock before its frames run again. The
//! JDK may run it at any time, so only the queues say whether it has been woken.
//!
//! Invariant: a thread's injected `queue` field says which queue it is in, or has just been taken from to be woken.

use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Condvar;

use super::queues::{Queues, Waiter};
use super::{acquire_or_queue, held, inflate, release, spin};
use crate::execution::continuations;
use crate::model::handle::{GlobalHandle, Handle};
use crate::model::known::field;
use crate::model::layout::Mark;
use crate::model::locks::{Mutex, Rank};
use crate::model::object::Obj;
use crate::model::thread::Thread;

/// The values of `VirtualThread.state` that concern monitors.
const BLOCKING: u32 = 12;
const BLOCKED: u32 = 13;
const WAITING: u32 = 15;
const WAIT: u32 = 16;
const TIMED_WAITING: u32 = 17;
const TIMED_WAIT: u32 = 18;

/// The values of the injected `queue`.
const IN_NO_QUEUE: i8 = 0;
const ENTERING: i8 = 1;
const IN_WAIT_SET: i8 = 2;

/// The threads that were woken, for the JDK's unblocker thread to schedule.
static WOKEN: Mutex<Vec<GlobalHandle>> = Mutex::new(Rank::WokenVirtualThreads, Vec::new());
static SOME_WOKEN: Condvar = Condvar::new();

fn current(t: &Thread) -> Obj<'_> {
    t.root(|t| &t.current_thread).expect("a virtual thread is mounted")
}

fn state(thread: Obj<'_>) -> &std::sync::atomic::AtomicU32 {
    // SAFETY: the field is an `int` of every virtual thread.
    unsafe { thread.word(field::VIRTUAL_THREAD_STATE.offset()) }
}

fn waiter(thread: Obj<'_>) -> Waiter {
    Waiter::Virtual(GlobalHandle::new(thread))
}

pub(super) fn on_entering(thread: Obj<'_>) {
    thread.set(field::VIRTUAL_THREAD_QUEUE, ENTERING);
}

pub(super) fn on_notified(thread: Obj<'_>) {
    thread.set(field::VIRTUAL_THREAD_NOTIFIED, 1);
    // A thread that is still unmounting finds the flag instead.
    for waiting in [WAIT, TIMED_WAIT] {
        let _ = state(thread).compare_exchange(waiting, BLOCKED, Ordering::SeqCst, Ordering::SeqCst);
    }
}

pub(super) fn wake(t: &Thread, thread: GlobalHandle) {
    thread.get(t).set(field::VIRTUAL_THREAD_QUEUE, IN_NO_QUEUE);
    WOKEN.lock().push(thread);
    SOME_WOKEN.notify_one();
}

/// `VirtualThread.takeVirtualThreadListToUnblock`.
pub fn take_woken(t: &mut Thread) -> Option<Handle> {
    t.blocking(|| SOME_WOKEN.wait_while(WOKEN.lock().for_condvar(), |woken| woken.is_empty()));
    let (woken, mut first) = (std::mem::take(&mut *WOKEN.lock()), None);
    for thread in woken.iter().rev().map(|thread| thread.get(t)) {
        if thread.get(field::VIRTUAL_THREAD_ON_WAITING_LIST) == 0 {
            thread.set(field::VIRTUAL_THREAD_ON_WAITING_LIST, 1);
            thread.set_ref(field::VIRTUAL_THREAD_NEXT, first.replace(thread));
        }
    }
    t.keep(first)
}

/// Tells the JDK why the current thread unmounts, and [`reenter`] what to lock.
fn announce(t: &Thread, object: Obj<'_>, new_state: u32) {
    current(t).set_ref(field::VIRTUAL_THREAD_MONITOR, object);
    state(current(t)).store(new_state, Ordering::SeqCst);
}

/// Enters a monitor that another thread has, unmounting if it must. False if the thread cannot unmount.
pub(super) fn enter(t: &mut Thread, object: &Handle) -> bool {
    continuations::unmount_if(t, |t| {
        let object = object.get(t);
        held::push(t, object);
        let must_wait = !acquire_or_queue(t, object, waiter(current(t)));
        if must_wait {
            announce(t, object, BLOCKING);
        }
        must_wait
    })
}

/// Starts a `wait`, and unmounts. False if the thread cannot unmount.
pub(super) fn wait(t: &mut Thread, object: &Handle, timeout: Option<Duration>) -> bool {
    continuations::unmount_if(t, |t| {
        let (thread, object) = (current(t), object.get(t));
        thread.set(field::VIRTUAL_THREAD_TIMEOUT, timeout.map_or(0, |timeout| timeout.as_millis() as i64));
        thread.set(field::VIRTUAL_THREAD_QUEUE, IN_WAIT_SET);
        thread
            .set(field::VIRTUAL_THREAD_TICKET, Queues::with(t, object, |queues| queues.start_waiting(waiter(thread))));
        release(t, object);
        announce(t, object, if timeout.is_some() { TIMED_WAITING } else { WAITING });
        true
    })
}

/// Whether a virtual thread that is being mounted may go on.
pub(crate) enum Reentry {
    Done,
    /// It has the lock, and its `wait` must throw.
    Interrupted,
    /// It must unmount again.
    Blocked,
}

/// Takes the lock for which the current virtual thread unmounted, if there is one.
pub(crate) fn reenter(t: &Thread) -> Reentry {
    let thread = current(t);
    let Some(object) = thread.get_ref(field::VIRTUAL_THREAD_MONITOR) else { return Reentry::Done };
    let is_woken = thread.get(field::VIRTUAL_THREAD_QUEUE) == IN_NO_QUEUE;
    let acquired = is_woken && spin(object, Mark::INFLATED)
        || Queues::with(t, object, |queues| {
            match thread.get(field::VIRTUAL_THREAD_QUEUE) {
                ENTERING => return false,
                IN_WAIT_SET => {
                    queues.stop_waiting(thread.get(field::VIRTUAL_THREAD_TICKET));
                    thread.set(field::VIRTUAL_THREAD_QUEUE, IN_NO_QUEUE);
                    thread.set(field::VIRTUAL_THREAD_GAVE_UP, 1);
                }
                _ => {}
            }
            let acquired = inflate(object).is_empty();
            if !acquired {
                queues.add_entering(t, waiter(thread));
            }
            acquired
        });
    if !acquired {
        state(thread).store(BLOCKING, Ordering::SeqCst);
        return Reentry::Blocked;
    }
    let interrupted = thread.get(field::VIRTUAL_THREAD_GAVE_UP) != 0 && thread.get(field::THREAD_INTERRUPTED) != 0;
    thread.set_ref(field::VIRTUAL_THREAD_MONITOR, None);
    thread.set(field::VIRTUAL_THREAD_NOTIFIED, 0);
    thread.set(field::VIRTUAL_THREAD_GAVE_UP, 0);
    if interrupted { Reentry::Interrupted } else { Reentry::Done }
}
