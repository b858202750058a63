//! The run-time constant pool (JVMS 5.1): the class file's own entries, and what each has been resolved to.
//!
//! Invariant: the first outcome that is stored for an entry or a call site stays, be it a success or a failure.

use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::{ClassFile, ConstantPool, ParseOptions};

use super::{ClassId, MethodId};
use crate::model::meta::{Meta, MetaSlice, MetaTable, Root, Symbol, Zeroable};

#[repr(C)]
#[derive(Default)]
pub struct Pool {
    /// The whole class file.
    pub bytes: MetaSlice<u8>,
    /// The index of the class's own `Class` entry.
    pub this_class: u16,
    pub(crate) offsets: MetaSlice<u32>,
    /// One for each entry. The entry's tag decides what a success links to.
    pub(crate) resolutions: MetaSlice<Resolution>,
    pub(crate) call_sites: MetaTable<CallSite>,
}

impl Pool {
    #[inline]
    pub fn constants(&self) -> ConstantPool<'_> {
        ConstantPool::from_parts(self.bytes.get(), self.offsets.get())
    }

    /// The class file, parsed again. An array class and a primitive type have none.
    pub(crate) fn file(&self) -> ClassFile<'_> {
        let options = ParseOptions { name: None, trusted: true, preview: true };
        ClassFile::parse(self.bytes.get(), options).expect("the class was defined from these bytes")
    }

    pub(crate) fn resolution(&self, index: u16) -> &Resolution {
        &self.resolutions.get()[usize::from(index)]
    }
}

/// One `invokedynamic` instruction.
#[repr(C)]
pub(crate) struct CallSite {
    pub caller: MethodId,
    pub bci: u16,
    pub resolution: Resolution,
}

/// The `LinkageError` that ended a resolution, from which later attempts make their own (JVMS 5.4.3).
#[repr(C)]
pub(crate) struct Failure {
    pub class: ClassId,
    pub message: Option<Symbol>,
    pub cause: Root,
}

pub(crate) type Outcome<T> = Result<Meta<T>, Meta<Failure>>;

/// Zero, a link to what was resolved, or a link to a [`Failure`] with the lowest bit set.
#[repr(transparent)]
#[derive(Default)]
pub(crate) struct Resolution(AtomicU32);

// SAFETY: zero is the unresolved state.
unsafe impl Zeroable for Resolution {}

impl Resolution {
    /// # Safety
    /// Every success that is stored here links to a `T`.
    pub unsafe fn get<T>(&self) -> Option<Outcome<T>> {
        let bits = self.0.load(Ordering::Acquire);
        // SAFETY: the caller's promise, and the encoding of `settle`.
        unsafe { if bits & 1 == 0 { Meta::from_bits(bits).map(Ok) } else { Meta::from_bits(bits - 1).map(Err) } }
    }

    /// Returns to the unresolved state, for a reference to an evicted class. The world is stopped.
    pub fn clear(&self) {
        self.0.store(0, Ordering::Relaxed);
    }

    /// Stores `outcome`, unless another thread was first.
    pub fn settle<T>(&self, outcome: Outcome<T>) {
        const { assert!(align_of::<T>() > 1) };
        let bits = outcome.map_or_else(|failure| failure.bits() | 1, Meta::bits);
        _ = self.0.compare_exchange(0, bits, Ordering::AcqRel, Ordering::Acquire);
    }
}
