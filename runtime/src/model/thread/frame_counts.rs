//! A thread's pending changes to the counts of frozen frames, which keep compiled code from being freed.
//!
//! A carrier mostly freezes frames of the same code that it has just thawed. So it keeps its deltas to itself, where they
//! cancel out, and carriers do not contend for the counts.
//!
//! Invariant: a count is right once every thread has flushed its deltas, which comes before any code is freed.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

const ENTRY_COUNT: usize = 32;

#[derive(Default)]
pub struct FrameCountDeltas([Cell<Option<(&'static AtomicU32, i32)>>; ENTRY_COUNT]);

fn apply_delta(entry: Option<(&AtomicU32, i32)>) {
    if let Some((count, delta)) = entry {
        count.fetch_add(delta.cast_unsigned(), Ordering::Relaxed);
    }
}

impl FrameCountDeltas {
    /// Adds `delta` to `count`, the counter of the code with `code_id`.
    ///
    /// # Safety
    /// `count` lasts until the next [`FrameCountDeltas::flush`].
    #[inline]
    pub(crate) unsafe fn add(&self, code_id: u32, count: &AtomicU32, delta: i32) {
        // SAFETY: the caller's promise.
        let count = unsafe { &*std::ptr::from_ref(count) };
        let entry = &self.0[code_id as usize % ENTRY_COUNT];
        match entry.get() {
            Some((cached, sum)) if std::ptr::eq(cached, count) => entry.set(Some((count, sum.wrapping_add(delta)))),
            _ => apply_delta(entry.replace(Some((count, delta)))),
        }
    }

    pub(crate) fn flush(&self) {
        self.0.iter().map(Cell::take).for_each(apply_delta);
    }
}
