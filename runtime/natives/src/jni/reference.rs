//! The references that C code holds, and values on their way to and from it.

use std::ptr::NonNull;

use jni_sys::jobjectRefType;
use rjvm_classfile::BasicType;
use rjvm_runtime::model::thread::locals::{KIND_BITS, LOCAL_KIND};
use rjvm_runtime::{GlobalHandle, Obj, Thread, WeakHandle, gc};

use super::Environment;
use rjvm_runtime::RefSlot;

const _: () = assert!(LOCAL_KIND == jobjectRefType::JNILocalRefType as u64);
const GLOBAL: u64 = jobjectRefType::JNIGlobalRefType as u64;
const WEAK: u64 = jobjectRefType::JNIWeakGlobalRefType as u64;

/// A `jobject`: null, or the address of a slot that the collector keeps current, with its `jobjectRefType` in the low bits.
/// Only this module and the stubs of native methods make one.
#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct Reference(pub u64);

impl Reference {
    #[inline]
    pub fn local<'t>(t: &'t Thread, object: impl Into<Option<Obj<'t>>>) -> Reference {
        Reference(object.into().map_or(0, |object| t.jni_locals.add(object).address() as u64 | LOCAL_KIND))
    }

    pub(super) fn global(object: Option<Obj<'_>>) -> Reference {
        Reference(object.map_or(0, |object| GlobalHandle::new(object).into_raw() as u64 | GLOBAL))
    }

    pub(super) fn weak(object: Option<Obj<'_>>) -> Reference {
        Reference(object.map_or(0, |object| WeakHandle::new(object).into_raw() as u64 | WEAK))
    }

    /// The `jobjectRefType`.
    pub(super) fn kind(self) -> u64 {
        self.0 & KIND_BITS
    }

    fn slot(self) -> Option<NonNull<RefSlot>> {
        NonNull::new((self.0 & !KIND_BITS) as *mut RefSlot)
    }

    #[inline]
    pub fn get(self, t: &Thread) -> Option<Obj<'_>> {
        // SAFETY: C code uses a reference only while it lasts, and the collector keeps its slot current.
        unsafe { self.slot()?.as_ref().get_object(t) }
    }

    /// See [`gc::peek`].
    ///
    /// # Safety
    /// `environment` is the current thread's, and the object has a `ty` at `offset`.
    #[inline]
    pub(super) unsafe fn peek(self, environment: Environment, offset: u32, ty: BasicType) -> Option<u64> {
        // SAFETY: the caller's promise; C code uses a reference only while it lasts.
        unsafe { gc::peek(&*environment, self.slot()?.as_ref(), offset, ty) }
    }

    /// Frees a reference of any kind, which C code must not use again.
    pub(super) fn delete(self, t: &Thread) {
        // SAFETY: the tag says which kind of handle gave the slot.
        unsafe {
            match (self.kind(), self.slot()) {
                (LOCAL_KIND, Some(slot)) => t.jni_locals.delete(slot),
                (GLOBAL, Some(slot)) => drop(GlobalHandle::from_raw(slot)),
                (WEAK, Some(slot)) => drop(WeakHandle::from_raw(slot)),
                _ => {}
            }
        }
    }
}

/// The bits in which C takes a Java value.
///
/// # Safety
/// A reference in `word` is current.
#[inline]
pub(super) unsafe fn word_to_c(t: &Thread, ty: BasicType, word: u64) -> u64 {
    match ty {
        // SAFETY: the caller's promise.
        BasicType::Reference => Reference::local(t, unsafe { Obj::from_bits(t, word as u32) }).0,
        _ => word,
    }
}

/// The Java value in bits from C, of which the unused ones are unspecified. A reference lasts until a safepoint.
#[inline]
pub(super) fn word_from_c(t: &Thread, ty: BasicType, bits: u64) -> u64 {
    match ty {
        BasicType::Reference => Obj::nullable_bits(Reference(bits).get(t)).into(),
        BasicType::Boolean => (bits as u8 != 0).into(),
        _ => crate::primitives::extend(ty, bits),
    }
}
