//! How many bytes each thread has allocated.
//!
//! Invariant: a thread is charged for its whole buffer when it gets one, and credited with the rest when it gives that up.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::model::safepoint;
use crate::model::thread::{StoppedThread, Thread};

/// The charges of all threads, also of those that have ended.
static CHARGED: AtomicUsize = AtomicUsize::new(0);

impl StoppedThread {
    fn unused_bytes(&self) -> usize {
        self.allocation_end.get() - self.allocation_top.get()
    }

    /// The sums wrap, so a credit is a negative charge.
    pub(super) fn charge(&self, bytes: usize) {
        self.mutator.charged.set(self.mutator.charged.get().wrapping_add(bytes));
        CHARGED.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Makes the thread allocate from `buffer`.
    pub(super) fn replace_buffer(&self, buffer: std::ops::Range<usize>) {
        self.charge(buffer.len().wrapping_sub(self.unused_bytes()));
        self.allocation_top.set(buffer.start);
        self.allocation_end.set(buffer.end);
    }

    pub fn allocated_bytes(&self) -> usize {
        self.mutator.charged.get() - self.unused_bytes()
    }
}

/// What all threads have allocated. One that has ended counts with the whole of its last buffer.
pub fn total_allocated_bytes(t: &mut Thread) -> usize {
    safepoint::stop_the_world(t, |_, threads| {
        CHARGED.load(Ordering::Relaxed) - threads.iter().map(|thread| thread.unused_bytes()).sum::<usize>()
    })
}
