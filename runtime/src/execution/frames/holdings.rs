//! The objects that a frame keeps alive.
//!
//! Invariant: a frame gives the same holdings, in the same order, for as long as it stands at one position.

use super::{CHUNK_OFFSET, Frame, at};
use crate::model::ClassId;
use crate::{RawRef, RefSlot};

/// One way in which a frame keeps an object alive.
#[derive(Clone, Copy)]
pub(crate) enum Holding {
    /// A reference, or null, lies at this address.
    Reference(usize),
    /// An object's address, or zero, lies at this address.
    Address(usize),
    /// The frame interprets a method of this class, which could otherwise be unloaded.
    Class(ClassId),
}

impl Holding {
    /// # Safety
    /// The frame is still where it was, and only the current thread touches it.
    #[inline]
    pub(crate) unsafe fn get(self) -> RawRef {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Holding::Reference(address) => at(address, 0).get(),
                Holding::Address(address) => RawRef::from_address(at(address, 0).get()),
                Holding::Class(class) => class.mirror.0.get(),
            }
        }
    }

    /// # Safety
    /// As for [`Holding::get`].
    #[inline]
    pub(crate) unsafe fn set(self, bits: RawRef) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Holding::Reference(address) => at(address, 0).set(bits),
                Holding::Address(address) => at(address, 0).set(bits.address()),
                // The class's own cell is a root too.
                Holding::Class(_) => {}
            }
        }
    }
}

impl Frame<'_> {
    #[inline]
    pub(crate) fn for_each_holding(self, mut visit: impl FnMut(Holding)) {
        match self {
            Frame::Interpreted(frame) => frame.for_each_holding(&mut visit),
            Frame::Compiled(frame) => frame.for_each_holding(&mut visit),
            Frame::Entry(_) => {}
            Frame::Parked(pointer) => visit(Holding::Reference(pointer.wrapping_add_signed(CHUNK_OFFSET as isize))),
        }
    }

    /// Visits the frame's references that are not null.
    pub fn for_each_reference(self, visit: &mut impl FnMut(&RefSlot)) {
        // SAFETY: a frame is only walked while its thread leaves it alone.
        self.for_each_holding(|holding| unsafe {
            let reference = RefSlot::new(holding.get());
            if !reference.get().is_null() {
                visit(&reference);
                holding.set(reference.get());
            }
        });
    }
}
