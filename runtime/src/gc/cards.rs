//! Card table: where the old generation may point into the young one.
//!
//! Invariant: at a safepoint, an old slot holding a young reference lies on a dirty card. The converse need not hold.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use memmap2::{MmapMut, MmapOptions};

use super::raw::{self, Raw, Slot, load, store};
use crate::RawRef;
use crate::model::layout::{CARD_DIRTY, CARD_SHIFT, CARD_TABLE, HEAP};
use crate::model::meta::Zeroable;

pub(super) const CARD_SIZE: usize = 1 << CARD_SHIFT;

/// A value for each card below some address, which costs nothing until it is written.
pub(super) struct PerCard<T>(MmapMut, PhantomData<T>);

impl<T: Zeroable> PerCard<T> {
    pub fn below(address: usize) -> io::Result<Self> {
        let size = (address / CARD_SIZE + 1) * size_of::<T>();
        Ok(PerCard(MmapOptions::new().len(size).no_reserve_swap().map_anon()?, PhantomData))
    }

    /// Where the values for the cards of `range` lie.
    pub fn addresses(&self, range: Range<usize>) -> Range<usize> {
        let values = self[range.start >> CARD_SHIFT..range.end.div_ceil(CARD_SIZE)].as_ptr_range();
        values.start as usize..values.end as usize
    }
}

impl<T: Zeroable> Deref for PerCard<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is aligned to a page, and starts out as zeroes, which are valid for `T`.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / size_of::<T>()) }
    }
}

impl<T: Zeroable> DerefMut for PerCard<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), self.0.len() / size_of::<T>()) }
    }
}

/// For each card of the old generation, the object or the gap that covers its first byte.
pub(super) struct BlockOffsets(PerCard<AtomicU32>);

impl BlockOffsets {
    pub fn new() -> io::Result<Self> {
        PerCard::below(HEAP.end).map(BlockOffsets)
    }

    #[inline(always)]
    pub fn record(&self, address: usize, size: usize) {
        let (first, end) = ((address + CARD_SIZE - 1) >> CARD_SHIFT, (address + size + CARD_SIZE - 1) >> CARD_SHIFT);
        if first < end {
            self.0[first..end].iter().for_each(|entry| store(entry, RawRef::from_address(address).bits()));
        }
    }

    /// Makes unused memory of the old generation something that a walk can pass.
    pub fn make_gap(&self, range: Range<usize>) {
        if !range.is_empty() {
            Raw(range.start).make_gap(range.len());
            self.record(range.start, range.len());
        }
    }

    /// Where the entries for the cards of `range` lie.
    pub fn addresses(&self, range: Range<usize>) -> Range<usize> {
        self.0.addresses(range)
    }

    /// The object that covers the start of the card on which `address` lies.
    pub fn covering(&self, address: usize) -> Raw {
        Raw::of(RawRef::from_bits(load(&self.0[address >> CARD_SHIFT])))
    }
}

#[inline(always)]
fn card_of(address: usize) -> *mut u8 {
    (CARD_TABLE.start + (address >> CARD_SHIFT)) as *mut u8
}

#[inline(always)]
pub(super) fn dirty(slot: Slot) {
    // SAFETY: the table has a card for every address of the heap.
    unsafe { AtomicU8::from_ptr(card_of(slot.address())) }.store(CARD_DIRTY, Ordering::Relaxed);
}

/// Dirties the cards of the slots at the addresses `slots`.
#[inline]
pub(super) fn dirty_range(slots: Range<usize>) {
    for card in slots.start >> CARD_SHIFT..slots.end.div_ceil(CARD_SIZE) {
        assert!(card < CARD_TABLE.len());
        // SAFETY: the card table is mapped as a whole before there are objects.
        unsafe { AtomicU8::from_ptr((CARD_TABLE.start + card) as *mut u8) }.store(CARD_DIRTY, Ordering::Relaxed);
    }
}

pub(super) fn is_dirty(address: usize) -> bool {
    // SAFETY: as above.
    unsafe { card_of(address).read() != 0 }
}

/// Sets the cards that `range` touches. Only a stopped world may clean them.
pub(super) fn fill(range: Range<usize>, value: u8) {
    let count = range.end.div_ceil(CARD_SIZE) - range.start / CARD_SIZE;
    // SAFETY: the table has a card for every address of the heap, and threads that run only ever dirty one.
    unsafe { card_of(range.start).write_bytes(value, count) }
}

/// The cards that were dirty among some neighbours.
pub(super) struct DirtyCards {
    range: Range<usize>,
    /// A bit for each card.
    mask: u64,
}

/// Cleans the dirty cards of `range`, which starts on a card, and returns them.
pub(super) fn take_dirty(range: Range<usize>) -> Vec<DirtyCards> {
    const GROUP: usize = u64::BITS as usize;
    const _: () = assert!(CARD_DIRTY == 1);
    let count = range.len().div_ceil(GROUP * CARD_SIZE);
    // SAFETY: the table has a card for every address of the heap, and the world is stopped.
    let groups = unsafe { std::slice::from_raw_parts_mut(card_of(range.start).cast::<[u64; GROUP / 8]>(), count) };
    let dirty = groups.iter_mut().enumerate().filter(|(_, group)| group.iter().fold(0, |any, cards| any | cards) != 0);
    let take = |(index, group): (usize, &mut [u64; GROUP / 8])| {
        // The product gathers the lowest bit of each byte in its highest byte.
        let gather = |mask, cards: u64| mask << 8 | cards.wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let start = range.start + index * GROUP * CARD_SIZE;
        let mask = std::mem::take(group).into_iter().rev().fold(0, gather);
        DirtyCards { range: start..range.end.min(start + GROUP * CARD_SIZE), mask }
    };
    dirty.map(take).collect()
}

impl DirtyCards {
    pub fn place(&self) -> RawRef {
        RawRef::from_address(self.range.start)
    }

    /// The memory of each run of dirty cards.
    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut mask = self.mask;
        std::iter::from_fn(move || {
            let start = self.range.start + mask.trailing_zeros() as usize * CARD_SIZE;
            let length = mask.checked_shr(mask.trailing_zeros())?.trailing_ones() as usize * CARD_SIZE;
            mask &= (mask | (mask - 1)).wrapping_add(1);
            (start < self.range.end).then(|| start..self.range.end.min(start + length))
        })
    }

    /// Starts to load the first card of each run, and the object that leads into it.
    pub fn prefetch(&self, offsets: &BlockOffsets) {
        for run in self.runs() {
            raw::prefetch_address(offsets.covering(run.start).0);
            (run.start..run.start + CARD_SIZE).step_by(64).for_each(raw::prefetch_address);
        }
    }
}
