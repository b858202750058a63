//! The parts of a thread's data that the collector, monitors and parking use.

use crate::RefSlot;
use crate::model::locks::{Mutex, Rank};
use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use parking_lot::Condvar;

/// A thread's part in the heap, beside its allocation buffer.
#[derive(Default)]
pub struct Mutator {
    /// The size of the last allocation buffer.
    pub(crate) buffer_size: Cell<usize>,
    /// The bytes that it has allocated, with the rest of its buffer.
    pub(crate) charged: Cell<usize>,
    /// The state of the generator of identity hashes.
    pub(crate) hash_state: Cell<u64>,
    /// How many critical regions the thread is in.
    pub(crate) critical_depth: Cell<u32>,
    /// The thread is building an `OutOfMemoryError`.
    pub(crate) out_of_memory: Cell<bool>,
}

/// A thread's part in monitors, beside its lock stack.
#[derive(Default)]
pub struct Locking {
    /// The object whose monitor the thread is queued for or waits on.
    pub(crate) awaited: RefSlot,
}

/// A semaphore that counts to one.
pub(crate) struct Signal {
    signalled: Mutex<bool>,
    changed: Condvar,
}

impl Default for Signal {
    fn default() -> Signal {
        Signal { signalled: Mutex::new(Rank::Leaf, false), changed: Condvar::new() }
    }
}

impl Signal {
    pub(crate) fn signal(&self) {
        *self.signalled.lock() = true;
        self.changed.notify_one();
    }

    pub(crate) fn take(&self) -> bool {
        std::mem::take(&mut self.signalled.lock())
    }

    /// Waits for the signal and consumes it. Returns false if `deadline` came first.
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut signalled = self.signalled.lock();
        match deadline {
            Some(deadline) => drop(self.changed.wait_while_until(signalled.for_condvar(), |set| !*set, deadline)),
            None => self.changed.wait_while(signalled.for_condvar(), |set| !*set),
        }
        std::mem::take(&mut *signalled)
    }
}

/// What a thread waits on.
#[derive(Default)]
pub struct Parking {
    /// The permit of `LockSupport`.
    pub(crate) permit: Signal,
    /// For sleeping and for monitors, which must not use up the permit.
    pub(crate) wakeup: Signal,
    /// Set by the thread that removes this one from a monitor's entry queue.
    pub(crate) is_dequeued: AtomicBool,
}
