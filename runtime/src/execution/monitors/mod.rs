//! Monitors: `synchronized`, `wait` and `notify`.
//!
//! The mark word says that an object is locked, and only its owner's list of held locks says by whom. `INFLATED` means
//! no more than that the owner must leave through the runtime, which clears it. So a monitor needs no record of its
//! own, only queues while threads wait, and is thin again as soon as it is free.
//!
//! Invariant: while threads wait to enter, the object is `INFLATED`, or one that was woken is on its way to make it so.

mod held;
mod queues;
#[cfg(test)]
mod tests;
mod virtual_threads;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

pub(crate) use held::{depth, push as restore, take_above};
use queues::{Queues, Waiter};
pub use virtual_threads::take_woken;
pub(crate) use virtual_threads::{Reentry, reenter};

use crate::RawRef;
use crate::execution::threads::{self, Status};
use crate::model::handle::Handle;
use crate::model::known::Known;
use crate::model::layout::Mark;
use crate::model::object::Obj;
use crate::model::thread::{JResult, Thread, Thrown};

/// A contender pauses for 1, 2, 4, ... turns of a spin loop, this many times, before it sleeps.
const SPIN_ROUNDS: u32 = 8;

/// Sets the lock bits to what `change` makes of them, unless that is `None`, and returns the old ones.
fn update_lock(object: Obj<'_>, change: impl Fn(Mark) -> Option<Mark>) -> Mark {
    let lock_of = |word| Mark::from_bits_retain(word) & Mark::LOCK;
    let changed = |word| change(lock_of(word)).map(|lock| word & !Mark::LOCK.bits() | lock.bits());
    let (Ok(old) | Err(old)) = object.mark_word().try_update(Ordering::AcqRel, Ordering::Acquire, changed);
    lock_of(old)
}

fn try_acquire(object: Obj<'_>, state: Mark) -> bool {
    update_lock(object, |lock| lock.is_empty().then_some(state)).is_empty()
}

fn spin(object: Obj<'_>, state: Mark) -> bool {
    (0..SPIN_ROUNDS).any(|round| {
        (0..1 << round).for_each(|_| std::hint::spin_loop());
        try_acquire(object, state)
    })
}

/// Makes the owner leave through the runtime. Returns the old lock bits: if there were none, the caller is the owner.
fn inflate(object: Obj<'_>) -> Mark {
    update_lock(object, |lock| (lock != Mark::INFLATED).then_some(Mark::INFLATED))
}

/// Takes the lock, or else queues `waiter`, who is woken when it is worth trying again.
fn acquire_or_queue(t: &Thread, object: Obj<'_>, waiter: Waiter) -> bool {
    Queues::with(t, object, |queues| {
        let acquired = inflate(object).is_empty();
        if !acquired {
            queues.add_entering(t, waiter);
        }
        acquired
    })
}

/// Takes a lock that the thread does not have. One that was woken passes `INFLATED`, since others may still be queued.
fn acquire(t: &mut Thread, object: &Handle, mut state: Mark) {
    while !spin(object.get(t), state) && !acquire_or_queue(t, object.get(t), Waiter::current(t)) {
        t.locking.awaited.set(object.get(t));
        t.with_status(Status::Blocked, queues::wait_until_woken);
        state = Mark::INFLATED;
    }
    t.locking.awaited.set(RawRef::NULL);
}

/// Frees the lock, however often it was entered, and wakes the next thread.
fn release(t: &Thread, object: Obj<'_>) {
    if update_lock(object, |_| Some(Mark::empty())) == Mark::INFLATED {
        let next = Queues::with_existing(t, object, Queues::take_next);
        next.into_iter().flatten().flatten().for_each(|waiter| waiter.wake(t));
    }
}

/// `monitorenter`, without unmounting.
pub fn enter(t: &mut Thread, object: &Handle) {
    if !try_acquire(object.get(t), Mark::THIN_LOCKED) && !t.holds(object.get(t)) {
        acquire(t, object, Mark::THIN_LOCKED);
    }
    held::push(t, object.get(t));
}

/// `monitorenter` as the last act of a runtime entry, so that a virtual thread need not wait on its carrier.
pub(crate) fn enter_or_unmount(t: &mut Thread, object: &Handle) {
    if !is_virtual(t) || t.holds(object.get(t)) {
        enter(t, object);
    } else if spin(object.get(t), Mark::THIN_LOCKED) {
        held::push(t, object.get(t));
    } else if !virtual_threads::enter(t, object) {
        enter(t, object);
    }
}

fn is_virtual(t: &Thread) -> bool {
    t.root(|t| &t.current_thread) != t.root(|t| &t.carrier_thread)
}

/// `monitorexit`. False if the thread is not the owner.
pub fn exit(t: &Thread, object: Obj<'_>) -> bool {
    if !held::remove(t, object) {
        return false;
    }
    if !t.holds(object) {
        release(t, object);
    }
    true
}

/// How many monitors native code has entered and not left. A virtual thread may take them to another carrier, so the
/// count is that of the process.
static NATIVE_ENTRY_COUNT: AtomicUsize = AtomicUsize::new(0);

/// JNI's `MonitorEnter`, whose entry belongs to no frame.
pub fn enter_from_native(t: &mut Thread, object: &Handle) {
    enter(t, object);
    NATIVE_ENTRY_COUNT.fetch_add(1, Ordering::Relaxed);
}

/// JNI's `MonitorExit`. False if the thread is not the owner.
pub fn exit_from_native(t: &Thread, object: Obj<'_>) -> bool {
    let is_owner = exit(t, object);
    if is_owner {
        NATIVE_ENTRY_COUNT.update(Ordering::Relaxed, Ordering::Relaxed, |count| count.saturating_sub(1));
    }
    is_owner
}

/// Whether `object` may be among the last `count` monitors that the thread has entered from Java code.
pub(crate) fn is_among_latest(t: &Thread, object: Obj<'_>, count: usize) -> bool {
    held::is_among_latest(t, object, count + NATIVE_ENTRY_COUNT.load(Ordering::Relaxed))
}

/// Leaves the monitor that the thread entered last, if there is one.
pub(crate) fn exit_latest(t: &Thread) {
    _ = held::last(t).map(|object| exit(t, object));
}

/// Frees the monitors that native code has left locked when its thread ends.
pub(crate) fn release_all(t: &Thread) {
    (0..depth(t)).for_each(|_| exit_latest(t));
}

pub fn throw_not_owner(t: &mut Thread) -> Thrown {
    t.throw(Known::IllegalMonitorStateException, "current thread is not owner")
}

fn check_owner(t: &mut Thread, object: &Handle) -> JResult<()> {
    if t.holds(object.get(t)) { Ok(()) } else { Err(throw_not_owner(t)) }
}

/// `Object.wait`, with no timeout if that is `None`. The object stays among the thread's held locks meanwhile.
///
/// A virtual thread may unmount, so this must be the last act of a runtime entry.
pub fn wait(t: &mut Thread, object: &Handle, timeout: Option<Duration>) -> JResult<()> {
    check_owner(t, object)?;
    threads::throw_if_interrupted(t, None)?;
    if is_virtual(t) && virtual_threads::wait(t, object, timeout) {
        return Ok(());
    }
    let deadline = timeout.and_then(threads::deadline_after);
    t.locking.awaited.set(object.get(t));
    t.set_status(if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting });
    let ticket = Queues::with(t, object.get(t), |queues| queues.start_waiting(Waiter::current(t)));
    release(t, object.get(t));

    while !queues::is_woken(t) && !t.is_interrupted() && t.wait_for_wakeup(deadline) {}
    let gave_up = !queues::is_woken(t) && Queues::with(t, object.get(t), |queues| queues.stop_waiting(ticket));
    if !gave_up {
        queues::wait_until_woken(t);
    }
    t.set_status(Status::Runnable);
    acquire(t, object, Mark::INFLATED);
    // A thread that was notified returns normally, so that the notification is not lost.
    if gave_up { threads::throw_if_interrupted(t, None) } else { Ok(()) }
}

/// Moves up to `count` waiting threads to the queue of those that want to enter. The caller is the owner.
fn transfer(t: &Thread, object: Obj<'_>, count: usize) {
    Queues::with_existing(t, object, |queues| {
        for _ in 0..count {
            let Some(waiter) = queues.take_waiting() else { break };
            waiter.show_notified(t);
            queues.add_entering(t, waiter);
            inflate(object);
        }
    });
}

/// `Object.notify`.
pub fn notify(t: &mut Thread, object: &Handle) -> JResult<()> {
    check_owner(t, object).map(|()| transfer(t, object.get(t), 1))
}

/// `Object.notifyAll`.
pub fn notify_all(t: &mut Thread, object: &Handle) -> JResult<()> {
    check_owner(t, object).map(|()| transfer(t, object.get(t), usize::MAX))
}

/// Runs `change` with the object locked, and notifies all who wait on it.
pub(crate) fn with_notification(t: &mut Thread, object: &Handle, change: impl FnOnce(&Thread)) {
    enter(t, object);
    change(t);
    transfer(t, object.get(t), usize::MAX);
    exit(t, object.get(t));
}
