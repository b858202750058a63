//! The leaf functions that stand for JDK methods in compiled code. Their table is in `rjvm_optimizer::ir`.
//!
//! Invariant: a leaf passes no safepoint, and checks its own bounds, because racing Java code can break what a caller has
//! checked. Where its method would throw, it falls back before it has any effect that the method would not repeat.
//!
//! Only compiled code calls a leaf, and only if the `CpuFeatures` of its row are enabled.

mod aes;
mod arrays;
mod base64;
mod big_integers;
mod bits;
mod chacha;
mod digests;
mod galois_hash;
mod objects;
mod poly1305;
mod signature;
mod sorting;
mod strings;

use std::marker::PhantomData;

use rjvm_optimizer::ir::Leaf;
use rjvm_options::CpuFeatures;
use rjvm_runtime::RawRef;
use rjvm_runtime::execution::entries::leaves;
use rjvm_runtime::execution::{constant_fields, math, threads};
use rjvm_runtime::model::clock;
use rjvm_runtime::model::layout::{ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET};
use rjvm_runtime::model::object::Primitive;
use rjvm_runtime::{ClassId, Obj};

macro_rules! define_leaf_functions {
    ($($(#[$doc:meta])* $leaf:ident: $reads:expr, $writes:expr, $may_fall_back:literal, $($feature:ident)|+, $function:expr,
        [$($index:literal),*] $(, $kind:ident $class:literal $name:literal $descriptor:literal)*;)*) => {
        /// Returns the address of a leaf function, which follows the C convention.
        pub fn get_address(leaf: Leaf) -> usize {
            match leaf {
                $(Leaf::$leaf => $function as *const () as usize,)*
            }
        }

        /// Returns the features without which compiled code must not call `leaf`.
        pub fn get_required_features(leaf: Leaf) -> CpuFeatures {
            match leaf {
                $(Leaf::$leaf => $(CpuFeatures::$feature)|+,)*
            }
        }

        $(const _: () = assert!(
            signature::matches_row(Leaf::$leaf, $function as unsafe extern "C" fn($(inferred_type!($index)),*) -> _),
            concat!("the signature of ", stringify!($function), " does not match the row of ", stringify!($leaf)),
        );)*
    };
}

macro_rules! inferred_type {
    ($index:literal) => {
        _
    };
}

rjvm_optimizer::with_leaf_table!(define_leaf_functions);

/// The result of a leaf that may fall back.
#[repr(transparent)]
struct Attempt(i64);

impl Attempt {
    const FALLBACK: Attempt = Attempt(Leaf::FALLBACK);

    #[inline(always)]
    fn new(result: i32) -> Attempt {
        Attempt(result.cast_unsigned().into())
    }

    #[inline(always)]
    fn of(work: impl FnOnce() -> Option<i32>) -> Attempt {
        work().map_or(Attempt::FALLBACK, Attempt::new)
    }
}

/// An argument that is null or an array of elements that have the size of `T`. Other threads may write them, which
/// only changes the result.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct Array<'t, T>(Option<Obj<'t>>, PhantomData<T>);

impl<'t, T: Primitive> Array<'t, T> {
    fn new(array: Obj<'t>) -> Self {
        Array(Some(array), PhantomData)
    }

    #[inline(always)]
    fn all_ptr(self) -> Option<*mut [T]> {
        let array = self.0?;
        // SAFETY: the argument is an array.
        let length = unsafe { array.read::<u32>(ARRAY_LENGTH_OFFSET as usize) } as usize;
        // UTF-16 comes in arrays of bytes too.
        let length = if size_of::<T>() == 2 { (length << array.class().element_shift) / 2 } else { length };
        Some(std::ptr::slice_from_raw_parts_mut((array.address() + ARRAY_BASE_OFFSET as usize) as _, length))
    }

    #[inline(always)]
    fn range_ptr(self, start: i32, length: i32) -> Option<*mut [T]> {
        let (all, start, length) = (self.all_ptr()?, usize::try_from(start).ok()?, usize::try_from(length).ok()?);
        (start + length <= all.len())
            .then(|| std::ptr::slice_from_raw_parts_mut(all.cast::<T>().wrapping_add(start), length))
    }

    #[inline(always)]
    fn all(self) -> Option<&'t [T]> {
        // SAFETY: the pointer covers the elements, which do not move during a leaf.
        self.all_ptr().map(|all| unsafe { &*all })
    }

    #[inline(always)]
    fn range(self, start: i32, length: i32) -> Option<&'t [T]> {
        // SAFETY: as above.
        self.range_ptr(start, length).map(|range| unsafe { &*range })
    }

    /// # Safety
    /// No other slice of the array is in use while the result is.
    #[inline(always)]
    unsafe fn range_mut(self, start: i32, length: i32) -> Option<&'t mut [T]> {
        // SAFETY: as above, and the caller rules out other references.
        self.range_ptr(start, length).map(|range| unsafe { &mut *range })
    }

    /// A range of this array to read, and one of another array to write, for a leaf that has no other slices.
    #[inline(always)]
    fn beside<U: Primitive>(
        self,
        from: i32,
        length: i32,
        target: Array<'t, U>,
        to: i32,
        room: i32,
    ) -> Option<(&'t [T], &'t mut [U])> {
        // SAFETY: the arrays differ.
        (self.0 != target.0).then(|| Some((self.range(from, length)?, unsafe { target.range_mut(to, room)? })))?
    }
}

extern "C" fn superclass(class: ClassId) -> u32 {
    class.reflected_superclass().map_or(0, ClassId::bits)
}

extern "C" fn set_current_thread(_carrier: Obj, thread: RawRef) {
    // SAFETY: a leaf runs on an attached thread that is not in the safe state.
    unsafe { threads::current() }.inspect(|t| t.current_thread.set(thread));
}

extern "C" fn set_scoped_value_cache(cache: RawRef) {
    // SAFETY: a leaf runs on an attached thread that is not in the safe state.
    unsafe { threads::current() }.inspect(|t| t.scoped_value_cache.set(cache));
}

extern "C" fn nano_time() -> i64 {
    clock::nano_time()
}

extern "C" fn current_time_millis() -> i64 {
    clock::current_time_millis()
}
