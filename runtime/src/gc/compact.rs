//! Compaction: slides what is marked to the start of the old generation, old objects first.
//!
//! Invariant: an object's new address is that of its card plus the bits set before it, so objects hold no forwarding
//! pointers. Workers take regions in order. Each updates its region's slots where they are, and moves the objects once
//! the regions that lie where they go have moved.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crossbeam::utils::Backoff;

use rjvm_options::CpuFeatures;

use super::bitmap::{self, Bitmap, WORDS};
use super::cards::{BlockOffsets, CARD_SIZE, PerCard};
use super::crew;
use super::mark::{REGION_SIZE, Reach};
use super::raw::{self, Raw};
use super::spaces::{OLD, Spaces};
use crate::model::layout::OBJECT_ALIGNMENT;
use crate::{RawRef, RefSlot};

/// The start of the old generation stays where it is as far as no more than one part in this many is garbage.
const TOLERATED_GARBAGE: usize = 25;
/// Fewer regions are not worth starting a thread for.
const REGIONS_PER_WORKER: usize = 8;

/// Whole objects, live or dead.
struct Region {
    range: Range<usize>,
    /// Where the live ones go.
    target: Range<usize>,
    has_moved: AtomicBool,
}

/// Where each live object goes.
pub(super) struct Plan<'h> {
    live: &'h Bitmap,
    /// The new reference of each card's first live word.
    destinations: PerCard<u32>,
    /// The old objects before this address stay.
    settled: usize,
    /// Those of the old generation first.
    regions: Vec<Region>,
}

/// Divides a space where `boundary` finds the start of an object, or of a gap, near an address.
fn divide(space: Range<usize>, boundary: impl Fn(usize) -> Option<usize>) -> Vec<Range<usize>> {
    let inner = space.clone().step_by(REGION_SIZE).skip(1).filter_map(boundary);
    let mut boundaries: Vec<_> = [space.start].into_iter().chain(inner).chain([space.end]).collect();
    boundaries.dedup();
    boundaries.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

impl<'h> Plan<'h> {
    /// Unless it is `thorough`, the plan leaves a little garbage rather than move much that is live.
    pub fn new(live: &'h Bitmap, spaces: &Spaces, thorough: bool) -> Self {
        let live_size = |range: &Range<usize>| live.count(range.clone()) * OBJECT_ALIGNMENT;
        let old = divide(spaces.old.objects(), |address| Some(spaces.offsets.covering(address).0));
        let (mut settled, mut garbage) = (OLD.start, 0);
        for range in &old {
            let dead = range.len() - live_size(range);
            garbage += dead;
            let is_dense = dead <= range.len() / 2 && garbage <= (range.end - OLD.start) / TOLERATED_GARBAGE;
            if garbage == 0 || is_dense && !thorough {
                settled = range.end;
            }
        }
        let young = [spaces.survivors.objects(), spaces.eden.objects()];
        let mut destinations = bitmap::side_table(spaces);
        let mut next = RawRef::from_address(settled).bits() - live.count_before(RawRef::from_address(settled));
        for source in std::iter::once(settled..spaces.old.top).chain(young.clone()) {
            for card in source.start / CARD_SIZE..source.end.div_ceil(CARD_SIZE) {
                if live.card(card) != 0 {
                    destinations[card] = next;
                    next += live.card(card).count_ones();
                }
            }
        }
        // No table leads to the start of a young object, but garbage lies between objects.
        let young = young.map(|space| {
            let first_garbage =
                |near: Range<usize>| Some(live.find(near.clone(), false)).filter(|it| near.contains(it));
            divide(space.clone(), |address| first_garbage(address..space.end.min(address + REGION_SIZE)))
        });
        let mut top = OLD.start;
        let regions = old.into_iter().chain(young.into_iter().flatten()).map(|range| {
            let size = if (OLD.start..settled).contains(&range.start) { range.len() } else { live_size(&range) };
            top += size;
            Region { range, target: top - size..top, has_moved: AtomicBool::new(false) }
        });
        Plan { live, destinations, settled, regions: regions.collect() }
    }

    /// Where the objects end afterwards.
    pub fn top(&self) -> usize {
        self.regions.last().map_or(OLD.start, |region| region.target.end)
    }

    /// The new reference to a live object, or null.
    #[inline(always)]
    pub fn destination(&self, bits: RawRef) -> RawRef {
        if bits.is_null() || Raw::of(bits).0.wrapping_sub(OLD.start) < self.settled - OLD.start {
            return bits;
        }
        RawRef::from_bits(self.destinations[bits.bits() as usize / WORDS] + self.live.count_before(bits))
    }

    #[inline(always)]
    pub fn update(&self, slot: &RefSlot) {
        let (bits, destination) = (slot.get(), self.destination(slot.get()));
        // A page of a snapshot stays shared until it is written.
        if destination != bits {
            slot.set(destination);
        }
    }

    pub fn carry_out(&self, offsets: &BlockOffsets, reach: &Reach, poison: bool) {
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(region) = self.regions.get(next.fetch_add(1, Ordering::Relaxed)) {
                let is_settled = (OLD.start..self.settled).contains(&region.range.start);
                if !is_settled || !reach.stays_before(region.range.clone(), self.settled) {
                    self.update_region(region, offsets, is_settled);
                }
                if is_settled {
                    for garbage in self.live.stretches(region.range.clone(), false) {
                        raw::poison_if(poison, garbage.clone());
                        offsets.make_gap(garbage);
                    }
                } else {
                    self.move_region(region);
                }
                region.has_moved.store(true, Ordering::Release);
            }
        };
        let wanted = if crew::is_eager() { usize::MAX } else { self.regions.len() / REGIONS_PER_WORKER };
        crew::alongside((1..wanted).take_while(|&index| index < crew::size()).map(|_| &work), |_| work());
    }

    fn update_region(&self, region: &Region, offsets: &BlockOffsets, is_settled: bool) {
        #[target_feature(enable = "popcnt")]
        fn with_popcnt(plan: &Plan, region: &Region, offsets: &BlockOffsets, is_settled: bool) {
            plan.update_objects(region, offsets, is_settled);
        }
        if CpuFeatures::enabled().contains(CpuFeatures::POPCNT) {
            // SAFETY: the processor has the instruction.
            unsafe { with_popcnt(self, region, offsets, is_settled) }
        } else {
            self.update_objects(region, offsets, is_settled);
        }
    }

    #[inline(always)]
    fn update_objects(&self, region: &Region, offsets: &BlockOffsets, is_settled: bool) {
        let mut target = region.target.start;
        for stretch in self.live.stretches(region.range.clone(), true) {
            let mut address = stretch.start;
            while address < stretch.end {
                let (object, size) = (Raw(address), Raw(address).size());
                object.for_each_slot(
                    #[inline(always)]
                    |slot| self.update(slot),
                );
                if !is_settled {
                    offsets.record(target, size);
                }
                (address, target) = (address + size, target + size);
            }
        }
    }

    fn move_region(&self, region: &Region) {
        let Region { range, target, .. } = region;
        let is_old = |other: &Region| other.range.start >= OLD.start;
        let first = self.regions.partition_point(|other| is_old(other) && other.range.end <= target.start);
        let is_in_the_way = |other: &&Region| is_old(other) && other.range.start < target.end && other.range != *range;
        for other in self.regions[first..].iter().take_while(is_in_the_way) {
            let backoff = Backoff::new();
            while !other.has_moved.load(Ordering::Acquire) {
                backoff.snooze();
            }
        }
        let mut address = target.start;
        for stretch in self.live.stretches(range.clone(), true) {
            if address != stretch.start {
                Raw(stretch.start).copy_to(address, stretch.len());
            }
            address += stretch.len();
        }
    }
}
