//! Arenas: bump allocation of metadata that dies together.
//!
//! Invariant: an arena hands out zeroed memory. What is written at run time comes from other chunks than what is only
//! read, so that the latter's pages stay clean.

use std::cell::Cell;
use std::mem::{align_of, size_of};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering};

use super::recycling::FreeRanges;
use super::symbol::SymbolData;
use super::{Globals, Meta, MetaSlice, MetaTable, Zeroable, globals};
use crate::model::layout::{IMAGE, METADATA, PAGE_SIZE};
use crate::model::locks::{Mutex, Rank};

/// A hidden class needs about this much. An arena's chunks double from here.
pub(super) const SMALLEST_CHUNK: usize = 1024;
const LARGEST_CHUNK: usize = 256 * 1024;
/// The unit in which the space is divided between the two kinds of data.
const SEGMENT: usize = 4 * LARGEST_CHUNK;
/// No class is defined in this last part of the space, which is left for what the loaded ones still need.
const RESERVE: usize = 64 << 20;

/// What unloaded arenas have left. Its lock guards every cell in this module, and nothing is called while it is held.
static ALLOCATING: Mutex<FreeRanges> = Mutex::new(Rank::Leaf, FreeRanges::new());

/// Makes the zeroed chunks of unloaded arenas available again.
pub(super) fn take_back(chunks: Range<usize>) {
    globals().space.unloadable.fetch_sub(chunks.len() as u32, Ordering::Relaxed);
    globals().space.charged_size.fetch_sub(chunks.len() as i32, Ordering::Relaxed);
    ALLOCATING.lock().add(chunks);
}

/// The start of each chunk of an arena.
#[repr(C)]
struct ChunkHeader {
    size: u32,
    previous: Option<Meta<ChunkHeader>>,
}

#[derive(Clone, Copy)]
enum Use {
    ReadMostly,
    Mutable,
}

/// The unused part of a chunk.
#[repr(C)]
#[derive(Default)]
struct Bump {
    next: Cell<u32>,
    end: Cell<u32>,
    /// The size of the next chunk.
    growth: Cell<u32>,
}

impl Bump {
    /// Takes `size` bytes, after getting a new chunk of at least the given size from `refill` if it must. The first
    /// `header` bytes of a chunk are left to `refill`.
    fn take(
        &self,
        size: usize,
        align: usize,
        smallest: usize,
        header: usize,
        refill: impl FnOnce(usize) -> usize,
    ) -> usize {
        let mut start = (self.next.get() as usize).next_multiple_of(align);
        if start + size > self.end.get() as usize {
            let chunk = (self.growth.get() as usize).max(smallest);
            let header = header.next_multiple_of(align);
            if size > chunk / 2 {
                return refill((header + size).next_multiple_of(SMALLEST_CHUNK)) + header;
            }
            start = refill(chunk) + header;
            self.end.set((start - header + chunk) as u32);
            self.growth.set((chunk * 2).min(LARGEST_CHUNK) as u32);
        }
        self.next.set((start + size) as u32);
        start
    }
}

/// The part of the metadata space that no arena has.
#[repr(C)]
pub(super) struct Space {
    used: Cell<u32>,
    /// How many bytes unloadable arenas have.
    unloadable: AtomicU32,
    /// The bytes that count against `MaxMetaspaceSize`: the charged arenas' chunks, less their exempt allocations.
    charged_size: AtomicI32,
    /// The last [`Arena::serial`].
    serial: AtomicU32,
    segments: [Bump; 2],
}

impl Space {
    /// The address of the first byte that was never handed out.
    pub fn end(&self) -> usize {
        METADATA.start + size_of::<Globals>().next_multiple_of(PAGE_SIZE) + self.used.get() as usize
    }

    pub(super) fn is_exhausted(&self) -> bool {
        let free = ALLOCATING.lock();
        // Free chunks may be too small for what is needed, so they make up only half of the reserve.
        self.end() + RESERVE - free.total().min(RESERVE / 2) > IMAGE.start
            || self.charged_size.load(Ordering::Relaxed).max(0) as usize > rjvm_options::get().max_metaspace_size
    }

    /// Exempts the current contents, which are a snapshot's, as HotSpot exempts its class data archive.
    pub(super) fn exempt_stored_contents(&self) {
        self.charged_size.store(0, Ordering::Relaxed);
    }

    pub(super) fn unloadable_size(&self) -> usize {
        self.unloadable.load(Ordering::Relaxed) as usize
    }

    fn chunk(&self, size: usize, usage: Use) -> usize {
        self.segments[usage as usize].take(size, SMALLEST_CHUNK, SEGMENT, 0, |size| {
            let start = self.end();
            let size = size.next_multiple_of(PAGE_SIZE);
            if start + size > IMAGE.start {
                crate::fatal(format_args!(
                    "class metadata needs more than {} MB",
                    (IMAGE.start - METADATA.start) >> 20
                ));
            }
            self.used.set(self.used.get() + size as u32);
            start
        })
    }
}

// SAFETY: the cells are only touched under `ALLOCATING`.
unsafe impl Sync for Space {}

/// The metadata of one class loader, or of one hidden class that can be unloaded by itself.
#[repr(C)]
#[derive(Default)]
pub struct Arena {
    chunks: [Bump; 2],
    last_chunk: Cell<Option<Meta<ChunkHeader>>>,
    pub(crate) roots: super::ArenaRoots,
    /// The symbols that it owns, if it can be unloaded.
    pub(super) symbols: MetaTable<SymbolData>,
    /// Tells an unloadable arena from those that had its addresses before. Zero for any other.
    pub serial: u32,
    unloadable: bool,
    unloaded: AtomicBool,
    /// How many of its bytes do not count against `MaxMetaspaceSize`.
    exempt_size: AtomicI32,
    /// How many classes and interfaces were defined in it.
    pub(crate) classes: AtomicU32,
}

// SAFETY: the cells are only touched under `ALLOCATING`.
unsafe impl Sync for Arena {}

impl Arena {
    /// A new arena, which lies in its own first chunk.
    pub fn create() -> Meta<Arena> {
        Self::place(Arena::default())
    }

    /// A new arena whose roots keep their objects only while one of its classes is in use.
    pub fn create_unloadable() -> Meta<Arena> {
        let serial = globals().space.serial.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        Self::place(Arena { serial, unloadable: true, ..Arena::default() })
    }

    #[inline]
    pub fn is_unloadable(&self) -> bool {
        self.unloadable
    }

    /// Whether the collection that is under way has found the arena unused.
    pub(crate) fn is_unloaded(&self) -> bool {
        self.unloaded.load(Ordering::Relaxed)
    }

    pub(crate) fn set_unloaded(&self) {
        self.unloaded.store(true, Ordering::Relaxed);
        // `take_back` subtracts whole chunks.
        globals().space.charged_size.fetch_add(self.exempt_size.swap(0, Ordering::Relaxed), Ordering::Relaxed);
    }

    /// Whether the arena counts against `MaxMetaspaceSize`. Users choose that limit for HotSpot, which keeps symbols and
    /// most of the boot loader's classes outside its metaspace.
    fn is_charged(&self) -> bool {
        !std::ptr::eq(self, &globals().arena)
    }

    /// Exempts the `size` bytes of a profile from `MaxMetaspaceSize`, because HotSpot profiles only hot methods.
    pub(crate) fn exempt_from_limit(&self, size: usize) {
        if self.is_charged() {
            self.exempt_size.fetch_add(size as i32, Ordering::Relaxed);
            globals().space.charged_size.fetch_sub(size as i32, Ordering::Relaxed);
        }
    }

    fn place(first: Arena) -> Meta<Arena> {
        let address = first.take(size_of::<Arena>(), align_of::<Arena>(), Use::Mutable);
        // SAFETY: the memory was just taken for an `Arena`.
        unsafe { place(address, first) }
    }

    fn take(&self, size: usize, align: usize, usage: Use) -> usize {
        let mut free = ALLOCATING.lock();
        self.chunks[usage as usize].take(size.max(1), align, SMALLEST_CHUNK, size_of::<ChunkHeader>(), |size| {
            let start = free.take(size).unwrap_or_else(|| globals().space.chunk(size, usage));
            if self.is_charged() {
                globals().space.charged_size.fetch_add(size as i32, Ordering::Relaxed);
            }
            if self.unloadable {
                globals().space.unloadable.fetch_add(size as u32, Ordering::Relaxed);
            }
            let header = ChunkHeader { size: size as u32, previous: self.last_chunk.get() };
            // SAFETY: the chunk is new, and its start is left for the header.
            self.last_chunk.set(Some(unsafe { place(start, header) }));
            start
        })
    }

    /// The addresses of the arena's chunks.
    pub(super) fn extents(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let _allocating = ALLOCATING.lock();
        let headers = std::iter::successors(self.last_chunk.get(), |header| header.previous);
        headers.map(|header| header.bits() as usize..(header.bits() + header.size) as usize)
    }

    pub fn alloc<T>(&self, value: T) -> Meta<T> {
        self.alloc_with_tail(value, 0)
    }

    /// Allocates `value` followed by `tail` zeroed bytes.
    pub fn alloc_with_tail<T>(&self, value: T, tail: usize) -> Meta<T> {
        // SAFETY: the memory is taken for a `T`.
        unsafe { place(self.take(size_of::<T>() + tail, align_of::<T>(), Use::ReadMostly), value) }
    }

    /// Like [`Arena::alloc_with_tail`], for what is written at run time.
    pub fn alloc_mutable<T>(&self, value: T, tail: usize) -> Meta<T> {
        // SAFETY: the memory is taken for a `T`.
        unsafe { place(self.take(size_of::<T>() + tail, align_of::<T>(), Use::Mutable), value) }
    }

    pub fn alloc_slice<T>(&self, values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> MetaSlice<T> {
        let values = values.into_iter();
        let capacity = values.len();
        if capacity == 0 {
            return MetaSlice::EMPTY;
        }
        let start = self.take(capacity * size_of::<T>(), align_of::<T>(), Use::ReadMostly);
        let mut len = 0;
        for value in values.take(capacity) {
            // SAFETY: the memory was taken for `capacity` elements, and `len` is below that.
            unsafe { place(start + len * size_of::<T>(), value) };
            len += 1;
        }
        // SAFETY: this many elements were just written.
        MetaSlice::of(unsafe { std::slice::from_raw_parts(start as *const T, len) })
    }

    pub fn alloc_copy<T: Copy>(&self, values: &[T]) -> MetaSlice<T> {
        if values.is_empty() {
            return MetaSlice::EMPTY;
        }
        let start = self.take(size_of_val(values), align_of::<T>(), Use::ReadMostly) as *mut T;
        // SAFETY: the memory was just taken for this many elements, and is initialized by the copy.
        MetaSlice::of(unsafe {
            start.copy_from_nonoverlapping(values.as_ptr(), values.len());
            std::slice::from_raw_parts(start, values.len())
        })
    }

    /// Zeroed elements that are filled in at run time.
    pub fn alloc_zeroed<T: Zeroable>(&self, len: usize) -> MetaSlice<T> {
        if len == 0 {
            return MetaSlice::EMPTY;
        }
        let start = self.take(len * size_of::<T>(), align_of::<T>(), Use::Mutable);
        // SAFETY: the memory was just taken for this many elements, and zeroes are valid for `T`.
        MetaSlice::of(unsafe { std::slice::from_raw_parts(start as *const T, len) })
    }
}

/// # Safety
/// `address` is unused metadata memory with the size and alignment of a `T`.
unsafe fn place<T>(address: usize, value: T) -> Meta<T> {
    const { assert!(!std::mem::needs_drop::<T>(), "metadata is never dropped") };
    let pointer = address as *mut T;
    // SAFETY: the caller's promise.
    Meta::of(unsafe {
        pointer.write(value);
        &*pointer
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocations_of_any_size_keep_their_contents() {
        crate::model::meta::initialize().unwrap();
        let arena = Arena::create();
        let sizes = [0, 1, 3, 200, 1000, 5, 70_000, 2, 600_000, 9];
        let slices = sizes.map(|size| arena.alloc_copy(&vec![size as u32; size]));
        let words = sizes.map(|size| arena.alloc_zeroed::<u64>(size));
        for ((size, slice), words) in sizes.into_iter().zip(slices).zip(words) {
            assert_eq!(*slice, vec![size as u32; size]);
            assert_eq!(*words, vec![0; size]);
        }
    }
}
