//! Links between pieces of metadata: 32-bit offsets, counted from address zero so that generated code can follow them.
//!
//! Invariant: a link inside metadata leads to an arena that lives at least as long as its own. So a borrow that is
//! derived from a link lasts no longer than the borrow of that link.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

use crate::model::layout;

/// A type that an arena can hand out without initializing it.
///
/// # Safety
/// All-zero bytes must be a valid value.
pub unsafe trait Zeroable {}

macro_rules! zeroable {
    ($($ty:ty),*) => { $(
        // SAFETY: every bit pattern is a valid integer.
        unsafe impl Zeroable for $ty {}
    )* };
}
zeroable!(u8, u16, u32, u64, AtomicU8, AtomicU16, AtomicU32, AtomicU64);

/// A `T` in the metadata space. Two are equal if they are the same one.
#[repr(transparent)]
pub struct Meta<T>(NonZeroU32, PhantomData<fn() -> T>);

// SAFETY: zero is `None`.
unsafe impl<T> Zeroable for Option<Meta<T>> {}

impl<T> Meta<T> {
    /// The link to something that already lies in the metadata space, such as an element of a [`MetaSlice`].
    pub fn of(value: &T) -> Self {
        let address = std::ptr::from_ref(value) as usize;
        assert!(layout::METADATA.contains(&address), "not in the metadata space");
        // SAFETY: the address is that of a `T` in the metadata space, and so not zero.
        unsafe { Self::from_bits(address as u32).unwrap_unchecked() }
    }

    /// # Safety
    /// `bits` is zero, or came from [`Meta::bits`] of a `T` whose arena is still alive.
    pub unsafe fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(|bits| Meta(bits, PhantomData))
    }

    /// The offset, which is also the address.
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    /// A hash of the address, for a [`super::MetaTable`].
    pub fn link_hash(self) -> u32 {
        self.bits().wrapping_mul(0x9e37_79b9) >> 8
    }

    /// Like dereferencing, without borrowing the link.
    ///
    /// # Safety
    /// The arena of the `T` is not unloaded during `'a`.
    pub unsafe fn get_unbounded<'a>(self) -> &'a T {
        // SAFETY: a link is only made from a `T` in the metadata space, which never moves.
        unsafe { &*(self.bits() as usize as *const T) }
    }
}

impl<T> Deref for Meta<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: a link is used only while its arena is alive, and the result borrows it.
        unsafe { self.get_unbounded() }
    }
}

impl<T> Clone for Meta<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Meta<T> {}

impl<T> PartialEq for Meta<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Meta<T> {}

impl<T> Hash for Meta<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: fmt::Display> fmt::Display for Meta<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: fmt::Display> fmt::Debug for Meta<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

/// A link that is filled in later, possibly while other threads read it.
#[repr(transparent)]
pub struct MetaCell<T>(AtomicU32, PhantomData<fn() -> T>);

// SAFETY: zero is the empty cell.
unsafe impl<T> Zeroable for MetaCell<T> {}

impl<T> MetaCell<T> {
    pub fn new(value: Option<Meta<T>>) -> Self {
        MetaCell(AtomicU32::new(value.map_or(0, Meta::bits)), PhantomData)
    }

    pub fn get(&self) -> Option<Meta<T>> {
        // SAFETY: the cell only ever holds zero or the bits of a link.
        unsafe { Meta::from_bits(self.0.load(Ordering::Acquire)) }
    }

    /// Like [`MetaCell::get`], as a reference.
    pub fn get_ref(&self) -> Option<&T> {
        // SAFETY: the result borrows the cell, whose arena does not outlive the value's.
        self.get().map(|link| unsafe { link.get_unbounded() })
    }

    pub fn set(&self, value: impl Into<Option<Meta<T>>>) {
        self.0.store(value.into().map_or(0, Meta::bits), Ordering::Release);
    }

    /// The value, made first if there is none. Threads that race may each make one, and all get the first.
    pub fn get_or_init(&self, make: impl FnOnce() -> Meta<T>) -> Meta<T> {
        self.get().unwrap_or_else(|| {
            let made = make();
            match self.0.compare_exchange(0, made.bits(), Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => made,
                Err(_) => self.get().unwrap_or(made),
            }
        })
    }
}

impl<T> Default for MetaCell<T> {
    fn default() -> Self {
        Self::new(None)
    }
}

/// A run of `T`s in the metadata space.
#[repr(C)]
pub struct MetaSlice<T> {
    start: u32,
    len: u32,
    element: PhantomData<fn() -> T>,
}

// SAFETY: zeroes are the empty slice.
unsafe impl<T> Zeroable for MetaSlice<T> {}

impl<T> MetaSlice<T> {
    pub const EMPTY: Self = MetaSlice { start: 0, len: 0, element: PhantomData };
    pub const START_OFFSET: usize = std::mem::offset_of!(Self, start);
    pub const LEN_OFFSET: usize = std::mem::offset_of!(Self, len);

    /// The link to elements that already lie in the metadata space, such as part of another slice.
    pub fn of(elements: &[T]) -> Self {
        match elements.first() {
            Some(first) => MetaSlice { start: Meta::of(first).bits(), len: elements.len() as u32, ..Self::EMPTY },
            None => Self::EMPTY,
        }
    }

    pub fn get(&self) -> &[T] {
        if self.len == 0 {
            return &[];
        }
        // SAFETY: the link was made from this many `T`s in the metadata space, which never moves.
        unsafe { std::slice::from_raw_parts(self.start as usize as *const T, self.len as usize) }
    }

    /// A link to each element.
    pub fn links(self) -> impl DoubleEndedIterator<Item = Meta<T>> + ExactSizeIterator + Clone
    where
        T: 'static,
    {
        // SAFETY: each address is that of one of the slice's elements, and so not zero.
        (0..self.len)
            .map(move |index| unsafe { Meta::from_bits(self.start + index * size_of::<T>() as u32).unwrap_unchecked() })
    }
}

impl<T> Deref for MetaSlice<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.get()
    }
}

impl<T> Clone for MetaSlice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for MetaSlice<T> {}

impl<T> Default for MetaSlice<T> {
    fn default() -> Self {
        Self::EMPTY
    }
}
