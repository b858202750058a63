//! Compressed references, and the slots that hold them.
//!
//! Invariant: a [`RawRef`] is null or an object's address, shifted. Unlike an [`Obj`], it says nothing of how long it is valid.

use std::sync::atomic::{AtomicU32, Ordering};

use super::layout::REFERENCE_SHIFT;
use super::object::Obj;
use super::thread::Thread;

#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RawRef(u32);

impl RawRef {
    pub const NULL: RawRef = RawRef(0);

    /// `bits` is the form that generated code uses.
    #[inline(always)]
    pub const fn from_bits(bits: u32) -> RawRef {
        RawRef(bits)
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub const fn from_address(address: usize) -> RawRef {
        RawRef((address >> REFERENCE_SHIFT) as u32)
    }

    #[inline(always)]
    pub const fn address(self) -> usize {
        (self.0 as usize) << REFERENCE_SHIFT
    }

    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl From<Obj<'_>> for RawRef {
    #[inline(always)]
    fn from(object: Obj<'_>) -> RawRef {
        RawRef(object.bits())
    }
}

impl From<Option<Obj<'_>>> for RawRef {
    #[inline(always)]
    fn from(object: Option<Obj<'_>>) -> RawRef {
        RawRef(Obj::nullable_bits(object))
    }
}

/// A word that holds a reference: a root, a field or an element. A store into the heap also needs `gc::barrier`.
#[repr(transparent)]
#[derive(Default)]
pub struct RefSlot(AtomicU32);

impl RefSlot {
    pub const fn new(reference: RawRef) -> RefSlot {
        RefSlot(AtomicU32::new(reference.0))
    }

    /// # Safety
    /// An aligned reference lies at `address` during `'a`.
    #[inline(always)]
    pub unsafe fn at<'a>(address: usize) -> &'a RefSlot {
        // SAFETY: the caller's promise.
        unsafe { &*(address as *const RefSlot) }
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline(always)]
    pub fn get(&self) -> RawRef {
        RawRef(self.0.load(Ordering::Relaxed))
    }

    #[inline(always)]
    pub fn set(&self, reference: impl Into<RawRef>) {
        self.0.store(reference.into().0, Ordering::Relaxed);
    }

    /// Like [`RefSlot::set`], after all earlier stores of this thread.
    #[inline(always)]
    pub fn set_release(&self, reference: impl Into<RawRef>) {
        self.0.store(reference.into().0, Ordering::Release);
    }

    #[inline(always)]
    pub fn get_acquire(&self) -> RawRef {
        RawRef(self.0.load(Ordering::Acquire))
    }

    pub fn swap(&self, reference: RawRef) -> RawRef {
        RawRef(self.0.swap(reference.0, Ordering::AcqRel))
    }

    /// Stores `reference` if the slot holds null, and returns whether it did.
    pub fn set_if_null(&self, reference: RawRef) -> bool {
        self.0.compare_exchange(0, reference.0, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }

    /// The object in the slot.
    ///
    /// # Safety
    /// The collector keeps the slot current.
    #[inline(always)]
    pub unsafe fn get_object<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        // SAFETY: the caller's promise.
        unsafe { Obj::from_bits(t, self.get_acquire().0) }
    }
}
