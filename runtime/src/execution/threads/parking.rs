//! Parking, sleeping and interruption.
//!
//! Invariant: a thread tests its reason to wait again after every wake-up, so a stray signal does no harm.

use std::time::{Duration, Instant};

use super::java::{Status, data_of};
use crate::model::known::{Known, field};
use crate::model::object::Obj;
use crate::model::thread::{JResult, Thread};
use crate::model::thread::{Parking, Signal};

impl Thread {
    fn wait_for_signal(&mut self, select: fn(&Parking) -> &Signal, deadline: Option<Instant>) -> bool {
        // SAFETY: the event is used only during this call.
        let event = select(&unsafe { self.get_unbounded() }.parking);
        self.blocking(|| event.wait(deadline))
    }

    /// Waits for a signal of [`Parking::wakeup`]. Returns false if `deadline` came first.
    pub(crate) fn wait_for_wakeup(&mut self, deadline: Option<Instant>) -> bool {
        self.wait_for_signal(|parking| &parking.wakeup, deadline)
    }
}

/// `None` stands for a time too far off to represent.
pub(crate) fn deadline_after(timeout: Duration) -> Option<Instant> {
    Instant::now().checked_add(timeout)
}

impl Thread {
    /// The interrupt status of the platform thread, which mirrors that of the virtual thread that it carries.
    pub fn is_interrupted(&self) -> bool {
        self.root(|t| &t.carrier_thread).is_some_and(|thread| thread.get(field::THREAD_INTERRUPTED) != 0)
    }
}

/// Turns the interrupt status into an `InterruptedException`.
pub(crate) fn throw_if_interrupted(t: &mut Thread, message: Option<&str>) -> JResult<()> {
    let Some(thread) = t.root(|t| &t.carrier_thread).filter(|_| t.is_interrupted()) else { return Ok(()) };
    thread.set(field::THREAD_INTERRUPTED, 0);
    Err(match message {
        Some(message) => t.throw(Known::InterruptedException, message),
        None => t.throw_plain(Known::InterruptedException),
    })
}

/// `LockSupport.park`, with no timeout if that is `None`.
pub fn park(t: &mut Thread, timeout: Option<Duration>) {
    if t.parking.permit.take() || t.is_interrupted() || timeout == Some(Duration::ZERO) {
        return;
    }
    let status = if timeout.is_some() { Status::TimedParked } else { Status::Parked };
    t.with_status(status, |t| t.wait_for_signal(|parking| &parking.permit, timeout.and_then(deadline_after)));
}

/// `LockSupport.unpark`.
pub fn unpark(thread: Obj<'_>) {
    if let Some(data) = data_of(thread) {
        data.get_parking().permit.signal();
    }
}

/// Wakes a thread whose interrupt status Java code has just set.
pub fn interrupt(thread: Obj<'_>) {
    if let Some(data) = data_of(thread) {
        data.get_parking().permit.signal();
        data.get_parking().wakeup.signal();
    }
}

/// `Thread.sleep`.
pub fn sleep(t: &mut Thread, duration: Duration) -> JResult<()> {
    if duration.is_zero() {
        t.blocking(std::thread::yield_now);
    } else {
        let deadline = deadline_after(duration);
        t.with_status(Status::Sleeping, |t| while !t.is_interrupted() && t.wait_for_wakeup(deadline) {});
    }
    throw_if_interrupted(t, Some("sleep interrupted"))
}
