//! Objects as the collector sees them: an address, a size and some slots.
//!
//! Invariant: a [`Raw`] is only made from the address of an object, and is used before that object is overwritten.

use std::arch::x86_64::{__m128i, __m256i, _MM_HINT_T0, _mm_prefetch};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::model::known::field;
use crate::model::layout::{self, OBJECT_ALIGNMENT};
use crate::model::{Class, ClassKind, ReferenceRun};
use crate::{RawRef, RefSlot};

const SLOT_SIZE: usize = layout::REFERENCE_SIZE as usize;

/// The class word of a gap: unused memory between old objects, whose mark word is its size in words.
const GAP: u32 = 0;
/// What fills dead space under stress: as a class it is outside the metadata space, and as a reference in no object.
const POISON: u8 = 0xdb;

/// A word in the heap that holds a reference.
pub(super) type Slot = &'static RefSlot;

/// Reads a word that holds no reference.
#[inline(always)]
pub(super) fn load(slot: &AtomicU32) -> u32 {
    slot.load(Ordering::Relaxed)
}

#[inline(always)]
pub(super) fn store(slot: &AtomicU32, bits: u32) {
    slot.store(bits, Ordering::Relaxed);
}

#[inline(always)]
pub(super) fn array_size(class: &Class, length: usize) -> usize {
    (layout::ARRAY_BASE_OFFSET as usize + (length << class.element_shift) + OBJECT_ALIGNMENT - 1)
        & !(OBJECT_ALIGNMENT - 1)
}

/// Neighbouring slots. Its size lets it be one of a worker's tasks.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(super) struct Run {
    start: usize,
    count: u32,
}

impl Run {
    /// How many slots are scanned at once.
    const PART: u32 = if cfg!(test) { 16 } else { 256 };

    #[inline(always)]
    pub fn new(addresses: Range<usize>) -> Run {
        Run { start: addresses.start, count: ((addresses.end - addresses.start) / SLOT_SIZE) as u32 }
    }

    pub fn place(self) -> RawRef {
        RawRef::from_address(self.start)
    }

    /// The addresses of the first few slots. The others go to `defer` in halves, so that few tasks wait at once.
    #[inline(always)]
    pub fn first_part(self, mut defer: impl FnMut(Run)) -> Range<usize> {
        let Run { start, mut count } = self;
        while count > Run::PART {
            defer(Run { start: start + (count / 2) as usize * SLOT_SIZE, count: count - count / 2 });
            count /= 2;
        }
        start..start + count as usize * SLOT_SIZE
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Raw(pub usize);

impl Raw {
    #[inline(always)]
    pub fn of(reference: RawRef) -> Raw {
        Raw(reference.address())
    }

    #[inline(always)]
    pub fn reference(self) -> RawRef {
        RawRef::from_address(self.0)
    }

    #[inline(always)]
    pub fn slot(self, offset: usize) -> Slot {
        // SAFETY: the heap is mapped for good, and callers name reference slots of the object.
        unsafe { RefSlot::at(self.0 + offset) }
    }

    #[inline(always)]
    pub fn word(self, offset: usize) -> &'static AtomicU32 {
        // SAFETY: the heap is mapped for good, and callers name aligned words of the object.
        unsafe { &*((self.0 + offset) as *const AtomicU32) }
    }

    /// Makes the `size` bytes here a gap.
    pub fn make_gap(self, size: usize) {
        // A page of a snapshot stays shared until it is written.
        if self.gap() != Some(size) {
            store(self.class_word(), GAP);
            store(self.mark_word(), (size / OBJECT_ALIGNMENT) as u32);
        }
    }

    /// The size of the gap that starts here instead of an object.
    #[inline(always)]
    pub fn gap(self) -> Option<usize> {
        (load(self.class_word()) == GAP).then(|| load(self.mark_word()) as usize * OBJECT_ALIGNMENT)
    }

    #[inline(always)]
    pub fn class_word(self) -> &'static AtomicU32 {
        self.word(layout::CLASS_OFFSET as usize)
    }

    #[inline(always)]
    pub fn mark_word(self) -> &'static AtomicU32 {
        self.word(layout::MARK_OFFSET as usize)
    }

    #[inline(always)]
    pub fn class(self) -> &'static Class {
        // SAFETY: an object starts with the address of its class, which outlives it.
        unsafe { &*(load(self.class_word()) as usize as *const Class) }
    }

    /// The class that a mirror stands for.
    pub fn mirrored(self) -> Option<&'static Class> {
        // SAFETY: the field is zero or the address of a class.
        unsafe { (load(self.word(field::CLASS_KLASS.offset())) as usize as *const Class).as_ref() }
    }

    #[inline(always)]
    fn length(self) -> usize {
        load(self.word(layout::ARRAY_LENGTH_OFFSET as usize)) as usize
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        let class = self.class();
        if class.slot_map.offsets().is_some() {
            return class.instance_size as usize;
        }
        match class.kind {
            ClassKind::ReferenceArray | ClassKind::PrimitiveArray => array_size(class, self.length()),
            ClassKind::Mirror => self.mirrored().map_or(class.instance_size, |class| class.mirror_size) as usize,
            _ => class.instance_size as usize,
        }
    }

    /// Visits the addresses of each run of strong slots, the last run first.
    #[inline(always)]
    pub fn for_each_run(self, mut visit: impl FnMut(Range<usize>)) {
        let class = self.class();
        let run = |offset: u32, count: usize| self.0 + offset as usize..self.0 + offset as usize + count * SLOT_SIZE;
        match class.kind {
            ClassKind::PrimitiveArray => return,
            ClassKind::ReferenceArray => return visit(run(layout::ARRAY_BASE_OFFSET, self.length())),
            ClassKind::Mirror => {
                let statics = self.mirrored().map_or(ReferenceRun::default(), |class| class.static_references);
                visit(run(statics.offset, statics.count as usize));
            }
            _ => {}
        }
        for fields in class.references.get().iter().rev() {
            visit(run(fields.offset, fields.count as usize));
        }
    }

    /// The slot of the referent, if this is a `java.lang.ref.Reference`.
    #[inline(always)]
    pub fn referent(self) -> Option<Slot> {
        matches!(self.class().kind, ClassKind::Reference(_)).then(|| self.slot(field::REFERENCE_REFERENT.offset()))
    }

    /// Visits the strong slots and the referent's.
    #[inline(always)]
    pub fn for_each_slot(self, visit: impl FnMut(Slot)) {
        self.for_each_slot_within(0..usize::MAX, visit);
    }

    /// The same, as far as they lie in `range`.
    #[inline(always)]
    pub fn for_each_slot_within(self, range: Range<usize>, mut visit: impl FnMut(Slot)) {
        if let Some(offsets) = self.class().slot_map.offsets() {
            for offset in offsets {
                if range.contains(&(self.0 + offset)) {
                    visit(self.slot(offset));
                }
            }
            return;
        }
        self.for_each_run(
            #[inline(always)]
            |run| {
                for slot in slots_in(run.start.max(range.start)..run.end.min(range.end)) {
                    visit(slot);
                }
            },
        );
        if let Some(slot) = self.referent().filter(|slot| range.contains(&(slot.address()))) {
            visit(slot);
        }
    }

    /// Copies the object's `size` bytes to `address`, which may overlap them if it is lower.
    #[inline(always)]
    pub fn copy_to(self, address: usize, size: usize) -> Raw {
        let (from, to) = (self.0 as *const u8, address as *mut u8);
        // SAFETY: both ranges are `size` bytes of the heap, and the caller has taken the second.
        unsafe {
            // Most objects are small: two moves of a fixed size, which may overlap, beat a call.
            match size {
                16..=32 => copy_ends::<__m128i>(from, to, size),
                33..=64 => copy_ends::<__m256i>(from, to, size),
                _ => to.copy_from(from, size),
            }
        }
        Raw(address)
    }
}

/// # Safety
/// Both pointers are good for `size` bytes, which is from the size of `Part` to twice that.
#[inline(always)]
unsafe fn copy_ends<Part>(from: *const u8, to: *mut u8, size: usize) {
    let last = size - size_of::<Part>();
    // SAFETY: the caller's promise.
    unsafe {
        let (head, tail) = (from.cast::<Part>().read_unaligned(), from.add(last).cast::<Part>().read_unaligned());
        to.cast::<Part>().write_unaligned(head);
        to.add(last).cast::<Part>().write_unaligned(tail);
    }
}

/// The slots at these addresses, the last first, so that a stack gives them back in order.
#[inline(always)]
pub(super) fn slots_in(mut run: Range<usize>) -> impl Iterator<Item = Slot> {
    std::iter::from_fn(move || {
        run.end = (run.start < run.end).then(|| run.end - SLOT_SIZE)?;
        Some(Raw(run.end).slot(0))
    })
}

/// The old objects that start in `range`, which starts with an object or a gap.
pub(super) fn walk(range: Range<usize>) -> impl Iterator<Item = Raw> {
    let mut next = range.start;
    std::iter::from_fn(move || {
        while next < range.end {
            let (object, gap) = (Raw(next), Raw(next).gap());
            next += gap.unwrap_or_else(|| object.size());
            if gap.is_none() {
                return Some(object);
            }
        }
        None
    })
}

/// Fills memory that holds nothing live, so that a stale reference into it soon crashes.
pub(super) fn poison_if(poison: bool, range: Range<usize>) {
    if poison {
        // SAFETY: the range is mapped and holds nothing live.
        unsafe { (range.start as *mut u8).write_bytes(POISON, range.len()) };
    }
}

/// Starts to load the header of an object that is about to be visited.
#[inline(always)]
pub(super) fn prefetch(reference: RawRef) {
    prefetch_address(reference.address());
}

#[inline(always)]
pub(super) fn prefetch_address(address: usize) {
    // SAFETY: a prefetch has no effect on the program, and every x86-64 processor has the instruction.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) }
}
