//! Marking: finds what is live, for a full collection.
//!
//! Invariant: in the end, the bitmap has a bit for every word of a live object. A word of the bitmap that objects share
//! is only written by the worker that has its stripe.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use super::binding::get_root_source;
use super::bitmap::{Bitmap, WORDS};
use super::crew::{self, Tasks, Worker};
use super::raw::{self, Raw, Run, Slot, load};
use super::references::{Discovered, Tracer};
use super::spaces::{OLD, Spaces};
use super::unloading::Unreached;
use crate::RawRef;
use crate::model::ClassKind;
use crate::model::known::Known;
use crate::model::layout::OBJECT_ALIGNMENT;

/// How many objects are on their way from memory while one is scanned.
const PREFETCHED: usize = 8;
/// An object within this many words of the last one is as good as loaded.
const NEAR: u32 = 128;
/// Objects mostly lie in the order in which they are marked, so memory this far ahead is soon needed.
const LOOKAHEAD: usize = 512;
/// The unit in which the heap is compacted.
pub(super) const REGION_SIZE: usize = if cfg!(test) { 4 << 10 } else { 256 << 10 };

/// For each region, a bound on how far into the old generation its objects refer. Young objects lie beyond all others.
pub(super) struct Reach(Vec<AtomicU32>);

impl Reach {
    pub fn new(spaces: &Spaces) -> Reach {
        Reach((0..=spaces.old.used() / REGION_SIZE).map(|_| AtomicU32::new(0)).collect())
    }

    #[inline(always)]
    fn distance(bits: RawRef) -> u32 {
        bits.bits().wrapping_sub(RawRef::from_address(OLD.start).bits())
    }

    #[inline(always)]
    fn extend(&self, from: usize, distance: u32) {
        if let Some(bound) = self.0.get(from.wrapping_sub(OLD.start) / REGION_SIZE)
            && distance > load(bound)
        {
            bound.fetch_max(distance | (REGION_SIZE / OBJECT_ALIGNMENT - 1) as u32, Ordering::Relaxed);
        }
    }

    /// Whether the old objects in `range` refer only to old objects before `address`.
    pub fn stays_before(&self, range: Range<usize>, address: usize) -> bool {
        let regions = (range.start - OLD.start) / REGION_SIZE..(range.end - OLD.start).div_ceil(REGION_SIZE);
        self.0[regions].iter().all(|bound| load(bound) < Reach::distance(RawRef::from_address(address)))
    }
}

pub(super) enum Task {
    /// An object that may be unmarked.
    Object(RawRef),
    Run(Run),
    /// The last word of an object that starts on an earlier card.
    End(RawRef),
}

impl crew::Task for Task {
    #[inline(always)]
    fn place(&self) -> RawRef {
        match *self {
            Task::Object(place) | Task::End(place) => place,
            Task::Run(run) => run.place(),
        }
    }
}

/// The bits of a card's word up to that of `last`.
#[inline(always)]
fn up_to(last: usize) -> u64 {
    !0 >> (WORDS - 1 - last % WORDS)
}

pub(super) struct Marker<'h> {
    live: &'h Bitmap,
    reach: &'h Reach,
    unreached: &'h Unreached,
    /// The class word of a `StackChunk`, or zero if that class is not loaded.
    chunk_class: u32,
    tasks: Tasks<Task>,
    pub discovered: Discovered,
}

impl<'h> Marker<'h> {
    pub fn new(live: &'h Bitmap, reach: &'h Reach, unreached: &'h Unreached, discovered: Discovered) -> Self {
        let chunk_class = Known::StackChunk.loaded().map_or(0, |class| class.bits());
        Marker { live, reach, unreached, chunk_class, tasks: Tasks::new(), discovered }
    }

    /// Adds a reference, or null, to what is to be marked. Gives its [`Reach::distance`].
    #[inline(always)]
    pub fn push(&mut self, bits: RawRef) -> u32 {
        if bits.is_null() {
            return 0;
        }
        // Another worker's part of the bitmap is in that worker's cache.
        if !self.tasks.is_own(bits) || !self.live.contains(bits) {
            self.tasks.push(Task::Object(bits));
        }
        Reach::distance(bits)
    }

    /// Gives the object to mark next if that follows this one in memory, as copying leaves the first that it refers to.
    #[inline(always)]
    fn mark(&mut self, object: Raw) -> Option<Raw> {
        if self.live.contains(object.reference()) {
            return None;
        }
        raw::prefetch_address(object.0 + LOOKAHEAD);
        let (class, first) = (object.class(), object.reference().bits() as usize);
        let last = first + object.size() / OBJECT_ALIGNMENT - 1;
        let head = !0 << (first % WORDS);
        if first / WORDS == last / WORDS {
            self.live.add(first / WORDS, head & up_to(last));
        } else {
            self.live.add(first / WORDS, head);
            self.live.fill(first / WORDS + 1..last / WORDS);
            if self.tasks.is_own(RawRef::from_bits(last as u32)) {
                self.live.add(last / WORDS, up_to(last));
            } else {
                self.tasks.push(Task::End(RawRef::from_bits(last as u32)));
            }
        }
        self.unreached.reach_from(object, |bits| self.tasks.push(Task::Object(bits)));
        if load(object.class_word()) == self.chunk_class {
            self.scan_frozen_frames(object);
        }
        match class.slot_map.offsets() {
            Some(offsets) => {
                let (mut distance, mut next) = (0, None);
                let neighbour = if (last + 1) / WORDS == first / WORDS { last as u32 + 1 } else { u32::MAX };
                for offset in offsets {
                    let bits = object.slot(offset).get();
                    if bits.bits() == neighbour {
                        next = Some(Raw::of(bits));
                        distance = distance.max(Reach::distance(bits));
                    } else {
                        distance = distance.max(self.push(bits));
                    }
                }
                self.reach.extend(object.0, distance);
                return next;
            }
            None if class.kind == ClassKind::PrimitiveArray => {}
            None => self.scan(object),
        }
        None
    }

    /// Compiled frames in a chunk keep constants alive that are not among the chunk's references.
    #[inline(never)]
    fn scan_frozen_frames(&mut self, chunk: Raw) {
        // SAFETY: `chunk` is a `StackChunk`, and no object moves or changes during marking.
        unsafe { get_root_source().visit_frozen_constants(chunk.reference(), &mut |bits| _ = self.push(bits)) }
    }

    #[inline(never)]
    fn scan(&mut self, object: Raw) {
        object.for_each_run(|run| self.scan_run(Run::new(run)));
        let Some(referent) = object.referent().map(|slot| slot.get()) else { return };
        // It may be linked to any other on the pending list.
        self.reach.extend(object.0, u32::MAX);
        if !referent.is_null() && !self.live.contains(referent) && !self.discovered.add(object) {
            self.push(referent);
        }
    }

    #[inline(always)]
    fn scan_run(&mut self, run: Run) {
        let run = run.first_part(|rest| self.tasks.push(Task::Run(rest)));
        let (start, mut distance) = (run.start, 0);
        for slot in raw::slots_in(run) {
            distance = distance.max(self.push(slot.get()));
        }
        self.reach.extend(start, distance);
    }
}

impl Worker for Marker<'_> {
    type Task = Task;

    fn tasks(&mut self) -> &mut Tasks<Task> {
        &mut self.tasks
    }

    fn advance(&mut self) {
        let (mut queue, mut queued, mut done) = ([RawRef::NULL; PREFETCHED], 0, 0);
        let (mut work, mut last) = (0, RawRef::NULL);
        loop {
            let task = if queued - done < PREFETCHED && work < crew::SLICE { self.tasks.pop() } else { None };
            work += 1;
            last = match task {
                Some(Task::Object(bits)) if bits.bits().abs_diff(last.bits()) < NEAR => bits,
                Some(Task::Object(bits)) => {
                    raw::prefetch(bits);
                    queue[queued % PREFETCHED] = bits;
                    queued += 1;
                    continue;
                }
                Some(Task::Run(run)) => {
                    self.scan_run(run);
                    work += 16;
                    continue;
                }
                Some(Task::End(end)) => {
                    self.live.add(end.bits() as usize / WORDS, up_to(end.bits() as usize));
                    continue;
                }
                None if done == queued => return,
                None => {
                    done += 1;
                    queue[(done - 1) % PREFETCHED]
                }
            };
            let mut object = Raw::of(last);
            while let Some(next) = self.mark(object) {
                (object, work) = (next, work + 1);
            }
        }
    }

    fn helper(&self) -> Self {
        Marker::new(self.live, self.reach, self.unreached, self.discovered.another())
    }

    fn absorb(&mut self, helper: Self) {
        self.discovered.absorb(helper.discovered);
    }
}

impl Tracer for Marker<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn survivor(&self, bits: RawRef) -> Option<RawRef> {
        self.live.contains(bits).then_some(bits)
    }

    fn keep_alive(&mut self, slots: impl Iterator<Item = Slot>) {
        for slot in slots {
            self.push(slot.get());
        }
        crew::drain(self);
    }
}
