//! A pause: stops the world, and runs the collections that it takes to make room.
//!
//! Invariant: every pause leaves eden empty, and each thread without an allocation buffer.

use std::sync::atomic::Ordering;
use std::time::Instant;

use super::full::Effort;
use super::{COLLECTIONS, Heap, critical, full, heap, references, roots, verify, young};
use crate::model::compilation_lock;
use crate::model::safepoint;
use crate::model::thread::{StoppedThread, Thread};

/// The heap while the world is stopped.
pub(super) struct Pause<'p> {
    pub heap: &'p mut Heap,
    threads: &'p [&'p StoppedThread],
}

/// Whether the thread may start a collection.
pub(super) fn is_possible(t: &Thread) -> bool {
    t.mutator.critical_depth.get() == 0 && !safepoint::has_stopped_the_world(t)
}

/// Runs `action` in a pause, unless `is_needed` denies that when the thread's turn comes.
/// No safepoint lies between `action` and the return.
pub(super) fn pause<R>(
    t: &mut Thread,
    is_needed: impl Fn() -> bool,
    action: impl FnOnce(&mut Pause) -> R,
) -> Option<R> {
    let _no_regions = critical::exclude(t, &is_needed)?;
    let result = safepoint::stop_the_world(t, |t, threads| {
        for thread in threads {
            thread.replace_buffer(0..0);
            thread.mutator.buffer_size.update(|size| size / 4);
        }
        let heap = &mut *heap();
        let result = action(&mut Pause { heap, threads });
        heap.policy.resize(&mut heap.spaces);
        references::set_soft_clock(t, heap.policy.clock());
        result
    });
    references::announce_pending();
    Some(result)
}

/// Collects the whole heap, unless the thread is in a critical region.
pub fn collect(t: &mut Thread) {
    if is_possible(t) {
        // A program that asks for a collection expects its weak references to be cleared.
        compilation_lock::exclude_compilations(t, |t| {
            _ = pause(t, || true, |pause| pause.full("System.gc()", pause.effort(0)))
        });
    }
}

impl Pause<'_> {
    /// Collects no more than it must to find room for `size` bytes, which are to be `old` or not. False if there is none.
    pub fn make_room(&mut self, size: usize, old: bool) -> bool {
        const CAUSE: &str = "Allocation Failure";
        self.young(CAUSE);
        let Heap { spaces, policy, .. } = &*self.heap;
        let old_size = spaces.old.used() + if old { size } else { 0 };
        if old_size <= policy.old_threshold() && policy.has_room(spaces, size) {
            return true;
        }
        let kept_soft = self.full(CAUSE, self.effort(size));
        if kept_soft && !self.heap.policy.has_room(&self.heap.spaces, size) {
            self.full("Clear Soft References", Effort { soft_since: i64::MAX, thorough: true });
        }
        let has_room = self.heap.policy.has_room(&self.heap.spaces, size);
        if has_room && old {
            self.heap.policy.add_live(size);
        }
        has_room
    }

    /// What a full collection takes, after which `size` bytes are needed.
    pub fn effort(&self, size: usize) -> Effort {
        let Heap { spaces, policy, .. } = &*self.heap;
        Effort { soft_since: policy.soft_since(), thorough: spaces.used() + size > policy.limit() / 4 * 3 }
    }

    pub fn stress(&mut self) {
        let Heap { spaces, policy, .. } = &*self.heap;
        if policy.stress_due().1 || spaces.old.used() > policy.old_threshold() {
            self.full("Stress", self.effort(0));
        } else {
            self.young("Stress");
        }
    }

    pub fn young(&mut self, cause: &str) {
        let before = self.heap.spaces.sizes();
        let ((), pause) = self.run("Young", cause, |Heap { spaces, policy, .. }, threads| {
            young::collect(spaces, threads, policy.tenuring_age(), policy.is_stressed());
        });
        self.heap.policy.after_young(before, &self.heap.spaces, pause);
        self.heap.young_work.count += 1;
        self.heap.young_work.time += pause;
    }

    /// See [`full::collect`].
    pub fn full(&mut self, cause: &str, effort: Effort) -> bool {
        let before = self.heap.spaces.sizes();
        let (kept_soft, pause) = self.run("Full", cause, |Heap { spaces, policy, .. }, threads| {
            full::collect(spaces, threads, effort, policy.is_stressed())
        });
        self.heap.policy.after_full(before, &self.heap.spaces, pause);
        self.heap.full_work.count += 1;
        self.heap.full_work.time += pause;
        kept_soft
    }

    fn run<R>(
        &mut self,
        kind: &str,
        cause: &str,
        collect: impl FnOnce(&mut Heap, &[&StoppedThread]) -> R,
    ) -> (R, std::time::Duration) {
        let (started, before) = (Instant::now(), self.heap.spaces.used());
        let number = COLLECTIONS.fetch_add(1, Ordering::AcqRel);
        self.verify("before", number);
        let result = collect(self.heap, self.threads);
        roots::forget_promoted();
        self.verify("after", number);
        let (pause, after) = (started.elapsed(), self.heap.spaces.used());
        tracing::info!(
            target: "gc",
            "GC({number}) Pause {kind} ({cause}) {}M->{}M({}M) {:.3}ms",
            before >> 20,
            after >> 20,
            self.heap.usage().committed >> 20,
            pause.as_secs_f64() * 1000.0
        );
        (result, pause)
    }

    fn verify(&self, when: &str, number: u64) {
        if (cfg!(test) || rjvm_options::get().verify_heap)
            && let Err(damage) = verify::verify(&self.heap.spaces, self.threads)
        {
            panic!("the heap is damaged {when} collection {number}: {damage}");
        }
    }
}
