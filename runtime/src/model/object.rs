//! Access to objects in the heap.
//!
//! Invariant: an [`Obj`] borrows its thread, and whatever may collect takes `&mut Thread`, so no raw reference outlives
//! a safepoint. No store here tests `FOLDED`: one that can hit a final field of a published object goes through
//! `execution::constant_fields`. Reference stores are in `gc::barrier`.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::BasicType;

use crate::model::known::field;
use crate::model::layout::{self, Mark};
use crate::model::meta::Meta;
use crate::model::thread::Thread;
use crate::model::{ClassId, ClassKind, FieldId};

/// A Java primitive as it lies in memory. A `boolean` is a `u8` and a `char` a `u16`.
///
/// # Safety
/// Every bit pattern must be a valid value.
pub unsafe trait Primitive: Copy + 'static {
    const TYPE: BasicType;
}

macro_rules! primitives {
    ($($ty:ty: $basic:ident),*) => { $(
        // SAFETY: every bit pattern is a valid number.
        unsafe impl Primitive for $ty {
            const TYPE: BasicType = BasicType::$basic;
        }
    )* };
}
primitives!(u8: Boolean, i8: Byte, u16: Char, i16: Short, i32: Int, f32: Float, i64: Long, f64: Double, u32: Int, u64: Long);

/// A non-null reference that is good until the thread's next safepoint.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Obj<'t>(NonZeroU32, PhantomData<&'t Thread>);

impl<'t> Obj<'t> {
    /// # Safety
    /// `bits` is zero or a current reference, and the thread is not in a safe state.
    #[inline]
    pub unsafe fn from_bits(_: &'t Thread, bits: u32) -> Option<Self> {
        Self::wrap(bits)
    }

    /// For the collector, whose workers have no thread token.
    ///
    /// # Safety
    /// `bits` is zero or a current reference, and the object does not move during `'t`.
    pub(crate) unsafe fn from_bits_unbounded(bits: u32) -> Option<Self> {
        Self::wrap(bits)
    }

    fn wrap(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(|bits| Obj(bits, PhantomData))
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    /// The bits of a reference that may be null.
    #[inline]
    pub fn nullable_bits(object: Option<Self>) -> u32 {
        object.map_or(0, Obj::bits)
    }

    #[inline]
    pub fn address(self) -> usize {
        (self.bits() as usize) << layout::REFERENCE_SHIFT
    }

    #[inline]
    pub fn class(self) -> ClassId {
        // SAFETY: every object starts with a link to its class.
        unsafe { Meta::from_bits(self.read::<i32>(layout::CLASS_OFFSET as usize) as u32).unwrap_unchecked() }
    }

    pub fn is_instance_of(self, class: ClassId) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The mark word, for atomic updates.
    #[inline]
    pub fn mark_word(self) -> &'t AtomicU32 {
        // SAFETY: every object has a mark word.
        unsafe { self.word(layout::MARK_OFFSET as usize) }
    }

    #[inline]
    pub fn mark(self) -> Mark {
        Mark::from_bits_retain(self.mark_word().load(Ordering::Acquire))
    }

    /// The class that this `java.lang.Class` stands for. `None` if it is no mirror.
    pub fn mirrored(self) -> Option<ClassId> {
        if self.class().kind != ClassKind::Mirror {
            return None;
        }
        // SAFETY: a mirror has this field, in which the VM stores a link to the class.
        unsafe { Meta::from_bits(self.read(field::CLASS_KLASS.offset())) }
    }

    /// # Safety
    /// An aligned 32-bit word of the object is at `offset`.
    pub unsafe fn word(self, offset: usize) -> &'t AtomicU32 {
        // SAFETY: the caller's promise; 't rules out a collection moving the object.
        unsafe { AtomicU32::from_ptr((self.address() + offset) as *mut u32) }
    }

    /// # Safety
    /// An aligned `T` of the object is at `offset`.
    pub unsafe fn read<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the caller's promise; 't rules out a collection moving the object.
        unsafe { ((self.address() + offset) as *const T).read_volatile() }
    }

    /// # Safety
    /// A primitive field or element of type `T` is at `offset`, and compiled code has not folded it.
    pub unsafe fn write<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: the caller's promise; 't rules out a collection moving the object.
        unsafe { ((self.address() + offset) as *mut T).write_volatile(value) }
    }

    /// # Safety
    /// A reference field or element is at `offset`.
    pub unsafe fn read_reference(self, offset: usize) -> Option<Obj<'t>> {
        // SAFETY: the caller's promise.
        Self::wrap(unsafe { self.word(offset) }.load(Ordering::Acquire))
    }

    /// Whether the field is one of this instance's, or a static of the class that this object is the mirror of.
    #[inline]
    pub fn has_field(self, field: FieldId) -> bool {
        if field.is_static() { self.mirrored() == Some(field.holder) } else { self.is_instance_of(field.holder) }
    }

    /// What one of the object's fields refers to. `None` for null, and for a primitive field.
    pub fn reference_in(self, field: FieldId) -> Option<Obj<'t>> {
        assert!(self.has_field(field), "{} has no field {field}", self.class());
        // SAFETY: the object has the field, and it is read only if it holds a reference.
        field.ty.is_reference().then(|| unsafe { self.read_reference(field.offset as usize) })?
    }

    /// An array's length.
    #[inline]
    pub fn length(self) -> usize {
        assert!(self.class().is_array(), "{} is not an array", self.class());
        // SAFETY: an array has a length.
        unsafe { self.read::<i32>(layout::ARRAY_LENGTH_OFFSET as usize) as usize }
    }

    /// The elements of an array whose primitives have the size of `T`. Other threads may write them at any time.
    pub fn elements_ptr<T: Primitive>(self) -> *mut [T] {
        let class = self.class();
        assert!(class.kind == ClassKind::PrimitiveArray && 1 << class.element_shift == size_of::<T>());
        std::ptr::slice_from_raw_parts_mut(
            (self.address() + layout::ARRAY_BASE_OFFSET as usize) as *mut T,
            self.length(),
        )
    }

    /// The elements of a primitive array that Java code does not write meanwhile, such as a string's.
    pub fn elements<T: Primitive>(self) -> &'t [T] {
        // SAFETY: the pointer covers the array, 't rules out a collection, and any bits are a valid `T`.
        unsafe { &*self.elements_ptr() }
    }

    /// Copies `values` into a primitive array, from index `start` on.
    pub fn set_elements<T: Primitive>(self, start: usize, values: &[T]) {
        let elements = self.elements_ptr::<T>();
        assert!(start + values.len() <= elements.len());
        // SAFETY: the range is within the array, and 't rules out a collection.
        unsafe { elements.cast::<T>().add(start).copy_from(values.as_ptr(), values.len()) }
    }

    pub(crate) fn element_offset(self, index: usize) -> usize {
        assert!(self.class().kind == ClassKind::ReferenceArray && index < self.length());
        layout::ARRAY_BASE_OFFSET as usize + index * layout::REFERENCE_SIZE as usize
    }

    /// An element of a reference array.
    pub fn element(self, index: usize) -> Option<Obj<'t>> {
        // SAFETY: `element_offset` checks the array's kind and bounds.
        unsafe { self.read_reference(self.element_offset(index)) }
    }
}
