//! How large the generations are, and when each is collected.
//!
//! Invariant: eden takes at most half of what the heap's limit leaves, so that the rest can hold its survivors.

use std::time::{Duration, Instant};

use rjvm_options::Options;

use super::spaces::{EDEN, OLD, SURVIVOR_SPAN, Sizes, Spaces};
use crate::model::layout::OBJECT_ALIGNMENT;

const MB: usize = 1 << 20;
/// Fits in the last-level cache, so that a program whose objects die young never waits for main memory.
const SMALLEST_EDEN: usize = 8 * MB;
const LARGEST_EDEN: usize = 256 * MB;
/// While a program builds something lasting, a larger eden would only make pauses longer. This size is enough to show
/// when that ends.
const BUILDING_EDEN: usize = 32 * MB;
/// Eden doubles while young collections take more than this share of the time, and halves below the second.
const GROWING_SHARE: f64 = 0.03;
const SHRINKING_SHARE: f64 = 0.006;
/// What a megabyte of fresh pages can cost in a virtual machine. Eden doubles only once it has lost as much to pauses.
const FRESH_MEMORY_COST: Duration = Duration::from_micros(1500);
/// Eden keeps its memory for this long after it shrinks, because fresh pages are slow.
const TRIM_DELAY: Duration = Duration::from_secs(10);
/// How far the heap may pass its limit for a thread that cannot collect, or is building an `OutOfMemoryError`.
pub(super) const OVERDRAFT: usize = 8 * MB;
/// Under stress, the program runs for this many times as long as the last collection of each kind took.
const STRESS_YOUNG_PACE: u32 = 2;
const STRESS_FULL_PACE: u32 = 8;

/// Eden's size, which is a trade: a larger one lets more objects die before they are copied, but misses the cache.
struct EdenSize {
    size: usize,
    smallest: usize,
    largest: usize,
    /// The share of the time that young collections have lately taken, as it would be at the present size.
    share: f64,
    /// The pauses since the share became too high for the present size.
    lost: Duration,
}

impl EdenSize {
    fn between(smallest: usize, largest: usize) -> EdenSize {
        EdenSize { size: smallest, smallest, largest, share: 0.0, lost: Duration::ZERO }
    }

    /// `period` is the time from the end of the previous collection to the end of this one.
    fn adapt(&mut self, pause: Duration, period: Duration, is_building: bool) {
        let largest = if is_building { BUILDING_EDEN.clamp(self.smallest, self.largest) } else { self.largest };
        self.size = self.size.min(largest.max(self.size / 2));
        let share = pause.div_duration_f64(period.max(Duration::from_nanos(1)));
        // The cap keeps one long pause from counting for several.
        self.share = (self.share + share.min(2.5 * GROWING_SHARE)) / 2.0;
        self.lost = if self.share > GROWING_SHARE { self.lost + pause } else { Duration::ZERO };
        if self.size < largest && self.lost > FRESH_MEMORY_COST * (self.size / MB) as u32 {
            self.lost = Duration::ZERO;
            self.size = (self.size * 2).min(largest);
            self.share /= 2.0;
        }
        while self.share < SHRINKING_SHARE && self.size > self.smallest {
            self.size = (self.size / 2).max(self.smallest);
            self.share *= 2.0;
        }
    }
}

pub(super) struct Policy {
    limit: usize,
    initial_size: usize,
    eden: EdenSize,
    /// The largest size that eden has lately had, and when.
    peak_eden: (usize, Instant),
    /// The old generation is collected when it passes this size.
    old_threshold: usize,
    /// What the last full collection left.
    live: usize,
    /// Whether the last full collection found most of what had been promoted alive.
    promoted_objects_last: bool,
    /// What the last young collection promoted.
    promoted: usize,
    tenuring_age: u32,
    started: Instant,
    last_collection: Instant,
    /// Under stress: when the next young collection and the next full one are due.
    stress: Option<(Instant, Instant)>,
}

impl Policy {
    pub fn new(options: &Options) -> Policy {
        let limit = options.max_heap_size.min(OLD.len() - 2 * OVERDRAFT);
        let eden = match (options.new_size / 4 * 3).min(EDEN.len() - LARGEST_EDEN) {
            0 => EdenSize::between(SMALLEST_EDEN.min(limit / 4), LARGEST_EDEN.min(limit / 4)),
            fixed => EdenSize::between(fixed.max(MB / 4), fixed.max(MB / 4)),
        };
        let now = Instant::now();
        let mut policy = Policy {
            limit,
            initial_size: options.initial_heap_size,
            peak_eden: (eden.size, now),
            eden,
            old_threshold: 0,
            live: 0,
            promoted_objects_last: true,
            promoted: 0,
            tenuring_age: 2,
            started: now,
            last_collection: now,
            stress: options.stress_gc.then_some((now, now)),
        };
        policy.set_old_threshold();
        policy
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn old_threshold(&self) -> usize {
        self.old_threshold
    }

    pub fn tenuring_age(&self) -> u32 {
        self.tenuring_age
    }

    pub fn is_stressed(&self) -> bool {
        self.stress.is_some()
    }

    /// Whether stress asks for a young collection, and for a full one.
    pub fn stress_due(&self) -> (bool, bool) {
        self.stress.map_or((false, false), |(young, full)| (young <= Instant::now(), full <= Instant::now()))
    }

    /// Whether an object is so large that copying it would cost more than keeping it until a full collection.
    pub fn is_large(&self, spaces: &Spaces, size: usize) -> bool {
        size > spaces.eden.capacity() / 4
    }

    /// Whether `size` more bytes leave a fiftieth of the heap free. With less, the program would do little but collect.
    pub fn has_room(&self, spaces: &Spaces, size: usize) -> bool {
        spaces.used() + size + self.limit / 50 <= self.limit
    }

    /// Whether the old generation may take `size` more bytes without a collection.
    pub fn admits_old(&self, spaces: &Spaces, size: usize, may_use_margin: bool) -> bool {
        let rest_of_eden = spaces.eden.capacity() - spaces.eden.used();
        spaces.old.used() + size <= self.old_threshold && (may_use_margin || self.has_room(spaces, size + rest_of_eden))
    }

    /// The time in milliseconds, on the clock of soft references.
    pub fn clock(&self) -> i64 {
        (self.last_collection - self.started).as_millis() as i64
    }

    /// Soft references that were last used before this time are no longer worth their memory.
    pub fn soft_since(&self) -> i64 {
        let millis_per_megabyte = rjvm_options::get().soft_reference_millis_per_megabyte;
        let free_megabytes = (self.limit.saturating_sub(self.live) / MB) as u64;
        self.clock().saturating_sub_unsigned(free_megabytes.saturating_mul(millis_per_megabyte))
    }

    pub fn after_young(&mut self, before: Sizes, spaces: &Spaces, pause: Duration) {
        self.promoted = spaces.old.used() - before.old;
        let all_survives = self.promoted + spaces.survivors.used() > before.young / 8 * 7;
        let is_building = all_survives && self.promoted_objects_last;
        let now = Instant::now();
        let period = now - std::mem::replace(&mut self.last_collection, now);
        match &mut self.stress {
            Some((young, _)) => *young = now + pause * STRESS_YOUNG_PACE,
            None => self.eden.adapt(pause, period, is_building),
        }
        if self.eden.size >= self.peak_eden.0 || now - self.peak_eden.1 > TRIM_DELAY {
            self.peak_eden = (self.eden.size, now);
        }
        // Where much survives, it is likely to go on doing so.
        let is_crowded = spaces.survivors.used() > spaces.survivors.capacity() / 2;
        self.tenuring_age = if all_survives && !self.is_stressed() { 0 } else { 2 - u32::from(is_crowded) };
    }

    pub fn after_full(&mut self, before: Sizes, spaces: &Spaces, pause: Duration) {
        self.promoted_objects_last = spaces.old.used() >= self.live.midpoint(before.old);
        self.last_collection = Instant::now();
        if let Some((_, full)) = &mut self.stress {
            *full = self.last_collection + pause * STRESS_FULL_PACE;
        }
        (self.live, self.promoted) = (spaces.old.used(), 0);
        self.set_old_threshold();
    }

    /// Counts an object that was placed in the old generation right after a full collection as live.
    pub fn add_live(&mut self, size: usize) {
        self.live += size;
        self.set_old_threshold();
    }

    fn set_old_threshold(&mut self) {
        // A full collection costs in proportion to what is live, so as much again may be promoted before the next.
        let wanted = (self.live + self.live.max(2 * self.eden.size)).max(self.initial_size);
        let spare = self.limit.saturating_sub(self.live);
        self.old_threshold = wanted.min(self.live + spare - self.eden.size.min(spare / 2));
    }

    /// Sets the size of eden, which is empty, returns memory that is no longer needed, and asks for what soon will be.
    pub fn resize(&self, spaces: &mut Spaces) {
        let room = self.limit.saturating_sub(spaces.used()) / 2;
        let eden = self.eden.size.min(room) & !(OBJECT_ALIGNMENT - 1);
        let survivors = (eden / 4).min(SURVIVOR_SPAN);
        spaces.eden.end = spaces.eden.start + eden;
        spaces.spare.end = spaces.spare.start + survivors;
        if !self.is_stressed() {
            let kept = self.peak_eden.0.min(room);
            spaces.eden.trim(kept);
            spaces.spare.trim(kept / 4);
            spaces.old.trim(self.old_threshold + self.promoted);
            // What made eden grow, or was promoted, is likely to go on.
            spaces.eden.prepare(if eden > self.eden.smallest { eden } else { 0 });
            spaces.old.prepare(self.promoted.min(room));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Eden's size after each collection, for pauses of a fixed length in a program that allocates 1 MB a millisecond.
    fn sizes(eden: &mut EdenSize, pause_micros: u64, count: usize, is_building: bool) -> Vec<usize> {
        let pause = Duration::from_micros(pause_micros);
        let collect = |_| {
            eden.adapt(pause, pause + Duration::from_millis((eden.size / MB) as u64), is_building);
            eden.size / MB
        };
        (0..count).map(collect).collect()
    }

    #[test]
    fn eden_settles_where_collections_are_cheap_and_shrinks_when_they_stay_so() {
        let mut eden = EdenSize::between(SMALLEST_EDEN, LARGEST_EDEN);
        assert_eq!(sizes(&mut eden, 1500, 200, false)[100..], [64; 100]);
        assert_eq!(sizes(&mut eden, 1, 8, false).last(), Some(&8));
    }

    #[test]
    fn eden_grows_only_after_pauses_have_cost_as_much_as_fresh_pages_would() {
        let mut eden = EdenSize::between(SMALLEST_EDEN, LARGEST_EDEN);
        assert_eq!(sizes(&mut eden, 10_000, 6, false), [8, 16, 16, 16, 32, 32]);
    }

    #[test]
    fn eden_is_kept_small_while_everything_survives() {
        let mut eden = EdenSize::between(SMALLEST_EDEN, LARGEST_EDEN);
        assert_eq!(sizes(&mut eden, 100_000, 20, true).last(), Some(&32));
        assert_eq!(sizes(&mut eden, 100_000, 20, false).last(), Some(&256));
        assert_eq!(sizes(&mut eden, 100_000, 4, true), [128, 64, 32, 32]);
    }
}
