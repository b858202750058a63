//! Where objects lie: eden between two survivor spaces, and above them the old generation.
//!
//! Invariant: each space is filled from its start. The old generation can be walked from there, and its address range is
//! large enough for everything in the heap, so promotion cannot fail.

use std::io;
use std::ops::Range;

use super::cards::BlockOffsets;
use super::pages::{self, HUGE_PAGE};
use super::raw;
use crate::RawRef;
use crate::model::layout::{self, CARD_TABLE, HEAP, PAGE_SIZE};

/// Eden starts this far before its first huge page, so that a short program need not wait for one to be zeroed.
const SMALL_PAGED_EDEN: usize = 512 << 10;
pub(super) const SURVIVOR_SPAN: usize = (256 << 20) - SMALL_PAGED_EDEN;
pub(super) const YOUNG: Range<usize> = HEAP.start..HEAP.start + (2 << 30);
pub(super) const EDEN: Range<usize> = YOUNG.start + SURVIVOR_SPAN..YOUNG.end - SURVIVOR_SPAN;
pub(super) const OLD: Range<usize> = YOUNG.end..HEAP.end;

/// Whether a reference leads into the young generation. Null does not.
#[inline(always)]
pub fn is_young(reference: RawRef) -> bool {
    reference.address().wrapping_sub(YOUNG.start) < YOUNG.end - YOUNG.start
}

/// A range of addresses that is allocated by bumping `top`.
#[derive(Clone, Copy)]
pub(super) struct Space {
    pub start: usize,
    pub top: usize,
    pub end: usize,
    /// Memory from here on is zero, and costs nothing. It trails `top` until the space is cleared or trimmed.
    touched: usize,
    /// Memory before this has been asked for ahead of need.
    prepared: usize,
    /// Memory before this is mapped from a snapshot, so giving it back would not make it zero.
    stored: usize,
}

impl Space {
    fn at(range: Range<usize>) -> Space {
        Space {
            start: range.start,
            top: range.start,
            end: range.end,
            touched: range.start,
            prepared: range.start,
            stored: range.start,
        }
    }

    pub fn used(&self) -> usize {
        self.top - self.start
    }

    pub fn capacity(&self) -> usize {
        self.end - self.start
    }

    pub fn objects(&self) -> Range<usize> {
        self.start..self.top
    }

    #[inline(always)]
    pub fn take(&mut self, size: usize) -> Option<usize> {
        let address = self.top;
        if size > self.end - address {
            return None;
        }
        self.top += size;
        Some(address)
    }

    /// How many of the `size` bytes that were just taken at `address` may not be zero.
    pub fn stale_bytes(&self, address: usize, size: usize) -> usize {
        self.touched.saturating_sub(address).min(size)
    }

    /// Takes the start of the empty space for the objects of a snapshot.
    pub fn adopt(&mut self, size: usize) {
        assert_eq!(self.take(size), Some(self.start), "a snapshot is mapped into an empty heap");
        (self.touched, self.stored) = (self.top, self.top);
    }

    /// Moves `top`. What is given up is dead.
    pub fn set_top(&mut self, top: usize, poison: bool) {
        raw::poison_if(poison, top..self.top);
        self.touched = self.touched.max(self.top);
        self.top = top;
    }

    /// Gives the system the memory that lies more than `keep` bytes into the space, and holds no objects.
    pub fn trim(&mut self, keep: usize) {
        let from = (self.start + keep).max(self.top).max(self.stored).next_multiple_of(HUGE_PAGE);
        let end = self.touched.max(self.prepared);
        if from < end {
            pages::discard(from..end.next_multiple_of(PAGE_SIZE));
            (self.touched, self.prepared) = (self.touched.min(from), from);
        }
    }

    /// Asks for the pages of the next `size` bytes, which are about to be filled.
    pub fn prepare(&mut self, size: usize) {
        let fresh = self.top.max(self.touched).max(self.prepared)..self.end.min(self.top + size);
        if pages::prepare(fresh.clone()) {
            self.prepared = fresh.end;
        }
    }

    /// If a huge page starts in `range`: the one after it, unless that is in use already.
    pub fn fresh_page_after(&self, range: Range<usize>) -> Option<usize> {
        let next = range.start.next_multiple_of(HUGE_PAGE) + HUGE_PAGE;
        (next - HUGE_PAGE < range.end && (self.touched..self.end).contains(&next)).then_some(next)
    }
}

/// The bytes in use in each generation.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub young: usize,
    pub old: usize,
}

pub(super) struct Spaces {
    pub eden: Space,
    pub survivors: Space,
    /// The survivor space that is empty between collections.
    pub spare: Space,
    pub old: Space,
    pub offsets: BlockOffsets,
}

impl Spaces {
    /// Reserves the young generation, and `old_size` bytes of the old one.
    pub fn map(old_size: usize) -> io::Result<Spaces> {
        let old = OLD.start..OLD.start + old_size;
        layout::reserve(CARD_TABLE, libc::PROT_READ | libc::PROT_WRITE)?;
        layout::reserve(HEAP.start..old.end, libc::PROT_READ | libc::PROT_WRITE)?;
        // A short program uses little of any space but eden, so each of the others starts with small pages.
        pages::prefer_huge(EDEN);
        for space in [YOUNG.start..EDEN.start, EDEN.end..YOUNG.end, old.clone()] {
            pages::prefer_huge(space.start + HUGE_PAGE..space.end);
        }
        Ok(Spaces {
            eden: Space::at(EDEN),
            survivors: Space::at(YOUNG.start..EDEN.start),
            spare: Space::at(EDEN.end..YOUNG.end),
            offsets: BlockOffsets::new()?,
            old: Space::at(old),
        })
    }

    pub fn used(&self) -> usize {
        self.eden.used() + self.survivors.used() + self.old.used()
    }

    pub fn sizes(&self) -> Sizes {
        Sizes { young: self.eden.used() + self.survivors.used(), old: self.old.used() }
    }

    /// Takes room for one object in the old generation.
    #[inline(always)]
    pub fn take_old(&mut self, size: usize) -> usize {
        let address = self.old.take(size).expect("the heap's limit leaves room in the old generation");
        self.offsets.record(address, size);
        address
    }

    /// Declares eden and the survivor space dead, and swaps the latter with the spare.
    pub fn empty_young(&mut self, poison: bool) {
        let eden_top = self.eden.top;
        self.eden.set_top(self.eden.start, poison);
        self.survivors.set_top(self.survivors.start, poison);
        std::mem::swap(&mut self.survivors, &mut self.spare);
        if poison {
            // Eden wanders, so that a stale reference goes on leading to poison.
            self.eden.start = if eden_top - EDEN.start < 16 * HUGE_PAGE { eden_top } else { EDEN.start };
            self.eden.top = self.eden.start;
        }
    }
}
