//! The monitors that a thread holds.
//!
//! Invariant: its lock stack has one entry for each time that the thread entered a monitor and has not left it.

use crate::model::object::Obj;
use crate::model::thread::{StoppedThread, Thread};
use crate::{RawRef, RefSlot};

impl StoppedThread {
    /// The object whose monitor the thread is queued for or waits on.
    pub fn awaited_monitor<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        // SAFETY: the word is a root of the thread.
        unsafe { self.locking.awaited.get_object(t) }
    }

    /// An object for each time that the thread entered a monitor, one that it waits on included.
    pub fn entered_monitors<'t>(&self, t: &'t Thread) -> Vec<Obj<'t>> {
        // SAFETY: the entries are roots of the thread.
        let get_object = |entry: &RefSlot| unsafe { entry.get_object(t) };
        self.locks.get_entries().iter().filter_map(get_object).collect()
    }

    /// Whether the thread has entered the object's monitor.
    pub fn holds(&self, object: Obj<'_>) -> bool {
        self.locks.find(object.into()).is_some()
    }
}

/// Adds an entry for `object`, which the thread has locked or has from [`take_above`].
pub(crate) fn push(t: &Thread, object: Obj<'_>) {
    t.locks.push(object.into());
}

/// Removes the object's latest entry. False if it has none.
pub(super) fn remove(t: &Thread, object: Obj<'_>) -> bool {
    t.locks.find(object.into()).map(|index| t.locks.remove(index)).is_some()
}

/// Whether one of the last `count` entries is that of `object`.
pub(super) fn is_among_latest(t: &Thread, object: Obj<'_>, count: usize) -> bool {
    t.locks.find(object.into()).is_some_and(|index| depth(t) - index <= count)
}

pub(super) fn last(t: &Thread) -> Option<Obj<'_>> {
    // SAFETY: the entries are roots of the thread.
    unsafe { t.locks.get_entries().last()?.get_object(t) }
}

/// How many entries the thread has.
pub(crate) fn depth(t: &Thread) -> usize {
    t.locks.get_depth()
}

/// Hands over all entries but the first `depth`, in order. Their objects stay locked.
pub(crate) fn take_above(t: &Thread, depth: usize, mut take: impl FnMut(RawRef)) {
    t.locks.get_entries().iter().skip(depth).for_each(|entry| take(entry.get()));
    t.locks.truncate(depth);
}
