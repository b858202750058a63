//! The memory of unloaded arenas: telling which links lead into it, and keeping it for new arenas.
//!
//! Invariant: free memory is zeroed, and no two free ranges touch.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::arena::{self, SMALLEST_CHUNK};
use super::{Arena, Meta};
use crate::model::layout::{METADATA, PAGE_SIZE};

/// A shorter range is not worth a system call, and the faults that follow it.
const SMALLEST_RETURN: usize = 16 * PAGE_SIZE;

/// Where the part of the space that is mapped from a snapshot ends.
static STORED_END: AtomicUsize = AtomicUsize::new(0);

/// Notes that the first `size` bytes of the space are mapped from a file.
pub(crate) fn set_stored_size(size: usize) {
    STORED_END.store((METADATA.start + size).next_multiple_of(PAGE_SIZE), Ordering::Relaxed);
    super::globals().space.exempt_stored_contents();
}

/// The memory of the arenas that a collection has unloaded. It can be read until it is released.
pub struct Dead {
    /// Which units of the space are part of it.
    units: Vec<bool>,
}

impl Dead {
    pub fn of(arenas: &[Meta<Arena>]) -> Dead {
        let mut units = vec![false; super::used().len() / SMALLEST_CHUNK];
        for chunk in arenas.iter().flat_map(|arena| arena.extents()) {
            units[unit(chunk.start)..unit(chunk.end)].fill(true);
        }
        Dead { units }
    }

    pub fn contains<T>(&self, link: Meta<T>) -> bool {
        self.contains_address(link.bits())
    }

    pub fn contains_address(&self, address: u32) -> bool {
        self.units.get(unit(address as usize)) == Some(&true)
    }

    /// Zeroes the memory, and lets other arenas have it.
    ///
    /// # Safety
    /// No link into it is followed any more.
    pub unsafe fn release(self) {
        let mut start = METADATA.start;
        for run in self.units.chunk_by(|one, next| one == next) {
            let range = start..start + run.len() * SMALLEST_CHUNK;
            start = range.end;
            if run[0] {
                // SAFETY: the caller's promise.
                unsafe { zero(range.clone()) };
                arena::take_back(range);
            }
        }
    }
}

fn unit(address: usize) -> usize {
    address.wrapping_sub(METADATA.start) / SMALLEST_CHUNK
}

/// Zeroes `range`, by giving its pages back to the system where it can.
///
/// # Safety
/// It is unused memory of the metadata space.
unsafe fn zero(range: Range<usize>) {
    // A page of a file would come back with the file's contents.
    let first = range.start.max(STORED_END.load(Ordering::Relaxed)).next_multiple_of(PAGE_SIZE);
    let pages = first..range.end / PAGE_SIZE * PAGE_SIZE;
    // SAFETY: the caller's promise. Anonymous pages that are given back read as zeroes.
    unsafe {
        let fill = |part: Range<usize>| (part.start as *mut u8).write_bytes(0, part.len());
        if pages.len() >= SMALLEST_RETURN && libc::madvise(first as *mut _, pages.len(), libc::MADV_DONTNEED) == 0 {
            fill(range.start..pages.start);
            fill(pages.end..range.end);
        } else {
            fill(range);
        }
    }
}

/// Ranges of addresses, handed out by best fit.
pub(super) struct FreeRanges {
    /// The size of the range at each start.
    by_start: BTreeMap<usize, usize>,
    /// Sizes and starts.
    by_size: BTreeSet<(usize, usize)>,
    total: usize,
}

impl FreeRanges {
    pub const fn new() -> FreeRanges {
        FreeRanges { by_start: BTreeMap::new(), by_size: BTreeSet::new(), total: 0 }
    }

    pub fn total(&self) -> usize {
        self.total
    }

    pub fn add(&mut self, Range { mut start, mut end }: Range<usize>) {
        if let Some((&before, _)) = self.by_start.range(..start).next_back().filter(|&(at, size)| at + size == start) {
            start -= self.remove(before);
        }
        end += self.remove(end);
        self.by_start.insert(start, end - start);
        self.by_size.insert((end - start, start));
        self.total += end - start;
    }

    /// The start of `size` bytes, which are no longer free.
    pub fn take(&mut self, size: usize) -> Option<usize> {
        let &(found, start) = self.by_size.range((size, 0)..).next()?;
        self.remove(start);
        if found > size {
            self.add(start + size..start + found);
        }
        Some(start)
    }

    /// Removes the range that begins at `start`, if one does, and gives its size.
    fn remove(&mut self, start: usize) -> usize {
        let size = self.by_start.remove(&start).unwrap_or(0);
        self.by_size.remove(&(size, start));
        self.total -= size;
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_merge_and_the_best_fit_is_taken() {
        let mut free = FreeRanges::new();
        [10..20, 30..40, 100..105, 20..30].into_iter().for_each(|range| free.add(range));
        assert_eq!([31, 4, 30, 2, 1].map(|size| free.take(size)), [None, Some(100), Some(10), None, Some(104)]);
        assert_eq!(free.total(), 0);
    }

    #[test]
    fn released_memory_is_told_from_live_memory_and_comes_back_zeroed() {
        crate::model::meta::initialize().unwrap();
        let sizes = [1, 700, 5000, 300_000, 3];
        let (dying, living) = (Arena::create_unloadable(), Arena::create_unloadable());
        let slices = sizes.map(|size| [dying, living].map(|arena| arena.alloc_copy(&vec![7u8; size])));
        let dead = Dead::of(&[dying]);
        for [gone, kept] in slices {
            assert!(gone.links().all(|byte| dead.contains(byte)) && !kept.links().any(|byte| dead.contains(byte)));
        }
        // SAFETY: the arena and its slices are not used again.
        unsafe { dead.release() };
        for (size, [_, kept]) in sizes.into_iter().zip(slices) {
            assert_eq!(*Arena::create_unloadable().alloc_zeroed::<u8>(size), vec![0; size]);
            assert_eq!(*kept, vec![7; size]);
        }
    }
}
