//! The barriers: every reference store into the heap, and every load of a weak reference, that Rust code makes.
//!
//! Generated code has the same barriers, which `jit/x64` emits.
//!
//! Invariant: a store of a reference dirties the card of its slot before the next safepoint. Only the stores that
//! initialize a new object may skip that.

use std::ops::Range;

use super::cards;
use crate::model::known::{KnownField, Reference};
use crate::model::layout::REFERENCE_SIZE;
use crate::{Obj, RawRef, RefSlot, Thread, WeakHandle, field};

/// Runs `store`, which may overwrite the reference slots at the addresses `slots`, inside the write barrier.
///
/// # Safety
/// `slots` are reference fields or elements of one object, and `store` reaches no safepoint.
#[inline]
pub unsafe fn store_references<R>(slots: Range<usize>, store: impl FnOnce() -> R) -> R {
    let result = store();
    cards::dirty_range(slots);
    result
}

/// Makes a strong reference of one that was read from a weak slot.
///
/// # Safety
/// `reference` was read since the last safepoint, from a slot that the collector keeps current or clears.
#[inline]
pub unsafe fn resolve_weak(t: &Thread, reference: RawRef) -> Option<Obj<'_>> {
    // SAFETY: the caller's promise.
    unsafe { Obj::from_bits(t, reference.bits()) }
}

impl WeakHandle {
    /// The object, unless it has died.
    pub fn upgrade<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        // SAFETY: the collector keeps the slot current, or clears it.
        unsafe { resolve_weak(t, self.slot().get()) }
    }
}

impl<'t> Obj<'t> {
    /// The addresses of `count` reference slots from `offset` on.
    #[inline]
    pub fn get_slot_range(self, offset: usize, count: usize) -> Range<usize> {
        let start = self.address() + offset;
        start..start + count * REFERENCE_SIZE as usize
    }

    /// # Safety
    /// A reference field or element that may hold `value` is at `offset`, and compiled code has not folded it.
    #[inline]
    pub unsafe fn write_reference(self, offset: usize, value: Option<Obj<'_>>) {
        let slots = self.get_slot_range(offset, 1);
        // SAFETY: the caller's promise.
        unsafe { store_references(slots.clone(), || RefSlot::at(slots.start).set_release(value)) }
    }

    /// Stores into a reference array. The caller knows, or has checked, that `value` fits the element class.
    pub fn set_element(self, index: usize, value: impl Into<Option<Obj<'t>>>) {
        // SAFETY: `element_offset` checks the array's kind and bounds.
        unsafe { self.write_reference(self.element_offset(index), value.into()) }
    }

    /// Like [`Obj::set`].
    pub fn set_ref(self, field: KnownField<Reference>, value: impl Into<Option<Obj<'t>>>) {
        // SAFETY: as in `set`.
        unsafe { self.write_reference(field.offset_to_write(self), value.into()) }
    }

    /// `Reference.refersTo`, which does not make the referent strongly reachable.
    pub fn refers_to(self, object: Option<Obj<'_>>) -> bool {
        RawRef::from(self.get_ref(field::REFERENCE_REFERENT)) == object.into()
    }

    /// `Reference.get`.
    pub fn get_referent(self, t: &'t Thread) -> Option<Obj<'t>> {
        // SAFETY: the referent was just read.
        unsafe { resolve_weak(t, self.get_ref(field::REFERENCE_REFERENT).into()) }
    }
}
