//! The local references that a thread's JNI code makes: a stack of slots, divided into frames.
//!
//! Invariant: a slot never moves, and the owner touches the stack only while it is not at a safepoint.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

use crate::model::object::Obj;
use crate::{RawRef, RefSlot};

/// A `jobject` is the address of a slot, with its `jobjectRefType` in these bits.
pub const KIND_BITS: u64 = 3;
pub const LOCAL_KIND: u64 = 1;

const SLOTS_PER_CHUNK: usize = 32;
/// Set in the floor of a frame that `PushLocalFrame` opened. The slot below that floor holds the previous one.
const PUSHED: u32 = 1 << 31;

#[derive(Default)]
#[repr(C)]
struct Slot {
    reference: RefSlot,
    /// The slot's own index or, below the floor of a pushed frame, the previous floor.
    link: Cell<u32>,
}

/// The stub of a native method opens a frame by raising `floor` to `top`, and restores both afterwards.
#[derive(Default)]
pub struct LocalReferences {
    /// How many slots are in use.
    pub top: Cell<u32>,
    /// The first slot of the top frame.
    pub floor: Cell<u32>,
    /// The indices of deleted slots, the latest last. Closing a frame does not update it, so each is validated before use.
    deleted_indices: RefCell<Vec<u32>>,
    #[expect(clippy::vec_box, reason = "the slots must not move")]
    chunks: RefCell<Vec<Box<[Slot; SLOTS_PER_CHUNK]>>>,
}

impl LocalReferences {
    #[inline]
    fn slot(&self, index: u32) -> &Slot {
        let slot = &raw const self.chunks.borrow()[index as usize / SLOTS_PER_CHUNK][index as usize % SLOTS_PER_CHUNK];
        // SAFETY: a chunk stays where it is as long as the stack lasts.
        unsafe { &*slot }
    }

    /// Returns the indices of the top frame's slots.
    #[inline]
    fn get_frame_indices(&self) -> std::ops::Range<u32> {
        self.floor.get() & !PUSHED..self.top.get()
    }

    /// Extends the stack by one slot, and returns its index.
    #[inline]
    fn push_slot(&self) -> u32 {
        let index = self.top.replace(self.top.get() + 1);
        if index as usize == self.chunks.borrow().len() * SLOTS_PER_CHUNK {
            self.grow();
        }
        index
    }

    #[inline]
    fn fill_slot(&self, index: u32, reference: u32, link: u32) -> &Slot {
        let slot = self.slot(index);
        slot.reference.set(RawRef::from_bits(reference));
        slot.link.set(link);
        slot
    }

    /// Returns the index of a deleted slot in the top frame, if one is known.
    #[inline]
    fn take_deleted_slot(&self) -> Option<u32> {
        let (mut indices, frame) = (self.deleted_indices.borrow_mut(), self.get_frame_indices());
        std::iter::from_fn(|| indices.pop_if(|index| *index >= frame.start))
            .find(|&index| index < frame.end && self.slot(index).reference.get() == RawRef::NULL)
    }

    #[cold]
    fn grow(&self) {
        self.chunks.borrow_mut().push(Box::default());
    }

    /// Adds a reference to the top frame.
    #[inline]
    pub fn add(&self, object: Obj<'_>) -> &RefSlot {
        self.add_bits(object.bits())
    }

    #[inline]
    fn add_bits(&self, bits: u32) -> &RefSlot {
        let index = self.take_deleted_slot().unwrap_or_else(|| self.push_slot());
        &self.fill_slot(index, bits, index).reference
    }

    /// Clears a slot, so that a later reference can reuse it.
    ///
    /// # Safety
    /// `slot` came from [`LocalReferences::add`], or is the stack word of an argument of a native method in progress.
    pub unsafe fn delete(&self, slot: NonNull<RefSlot>) {
        // SAFETY: both kinds of slot are 8 bytes long.
        let slot = unsafe { slot.cast::<Slot>().as_ref() };
        let index = slot.link.get();
        let was_live = slot.reference.get() != RawRef::NULL;
        slot.reference.set(RawRef::NULL);
        if was_live && index < self.top.get() && std::ptr::eq(self.slot(index), slot) {
            if self.get_frame_indices().next_back() == Some(index) {
                self.top.set(index);
            } else {
                self.deleted_indices.borrow_mut().push(index);
            }
        }
    }

    pub fn push_frame(&self) {
        self.fill_slot(self.push_slot(), 0, self.floor.get());
        self.floor.set(self.top.get() | PUSHED);
    }

    /// Does nothing unless the native method in progress has pushed a frame.
    pub fn pop_frame(&self) {
        if let Some(floor) = self.floor.get().checked_sub(PUSHED) {
            self.top.set(floor - 1);
            self.floor.set(self.slot(floor - 1).link.get());
        }
    }

    /// Visits each reference that is not null. The owner must be at a safepoint.
    pub fn for_each(&self, visit: impl FnMut(&RefSlot)) {
        let slots = (0..self.top.get()).map(|index| &self.slot(index).reference);
        slots.filter(|slot| slot.get() != RawRef::NULL).for_each(visit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Random additions, deletions from any frame, and nested frames, against a list of the live references.
    #[test]
    fn slots_are_reused_and_live_references_are_kept() {
        const MAX_LIVE_PER_FRAME: usize = 8;
        const MAX_DEPTH: usize = 3;
        let (locals, mut random) = (LocalReferences::default(), fastrand::Rng::with_seed(1));
        let mut frames: Vec<Vec<(&RefSlot, u32)>> = vec![Vec::new()];
        for bits in 1..200_000 {
            let depth = frames.len();
            match random.u8(0..10) {
                0 if depth < MAX_DEPTH => {
                    locals.push_frame();
                    frames.push(Vec::new());
                }
                1 if depth > 1 => {
                    locals.pop_frame();
                    frames.pop();
                }
                2..6 if frames[depth - 1].len() < MAX_LIVE_PER_FRAME => {
                    frames[depth - 1].push((locals.add_bits(bits), bits))
                }
                _ => {
                    let frame = &mut frames[random.usize(0..depth)];
                    if let Some(index) = random.choice(0..frame.len()) {
                        // SAFETY: the slot came from `add_bits`, and its frame is open.
                        unsafe { locals.delete(frame.swap_remove(index).0.into()) };
                    }
                }
            }
            let mut live_count = 0;
            locals.for_each(|_| live_count += 1);
            assert_eq!(live_count, frames.iter().flatten().count());
            assert!(frames.iter().flatten().all(|(slot, expected)| slot.get().bits() == *expected));
            assert!(locals.top.get() < 100 && locals.deleted_indices.borrow().len() < 100, "at step {bits}");
        }
    }
}
