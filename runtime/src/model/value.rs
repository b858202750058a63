//! Java values as 64-bit words, the form in which they cross between Rust and generated code.

use crate::model::ClassId;
use crate::model::handle::Handle;
use crate::model::object::Obj;
use crate::model::thread::Thread;

/// A Rust type that can be passed to Java.
pub trait ToWord {
    /// How many interpreter slots the value takes.
    fn slots(&self) -> usize {
        1
    }

    /// The value's bits. Those of a reference are good until the next safepoint.
    fn to_word(&self, t: &Thread) -> u64;
}

/// A Rust type that can be taken from Java.
pub trait FromWord: Sized {
    const SLOTS: usize = 1;

    /// `None` if the value is null and the type cannot hold that.
    ///
    /// # Safety
    /// `word` holds a value of the corresponding Java type. A reference is current.
    unsafe fn from_word(t: &Thread, word: u64) -> Option<Self>;

    /// What must stay reachable for the value to stay usable across a safepoint, if the value does not see to that.
    #[inline]
    fn anchor(&self, _: &Thread) -> Option<Handle> {
        None
    }
}

macro_rules! primitives {
    ($($ty:ty, $slots:literal: |$word:ident| $from:expr, |$value:ident| $to:expr;)*) => { $(
        impl ToWord for $ty {
            fn slots(&self) -> usize {
                $slots
            }

            fn to_word(&self, _: &Thread) -> u64 {
                let $value = *self;
                $to
            }
        }

        impl FromWord for $ty {
            const SLOTS: usize = $slots;

            unsafe fn from_word(_: &Thread, $word: u64) -> Option<Self> {
                Some($from)
            }
        }
    )* };
}

primitives! {
    (), 0: |_word| (), |_unit| 0;
    bool, 1: |word| word as u8 != 0, |value| value.into();
    u8, 1: |word| word as u8, |value| value.into();
    i8, 1: |word| word as i8, |value| value as u64;
    u16, 1: |word| word as u16, |value| value.into();
    i16, 1: |word| word as i16, |value| value as u64;
    i32, 1: |word| word as i32, |value| value as u64;
    i64, 2: |word| word as i64, |value| value as u64;
    f32, 1: |word| f32::from_bits(word as u32), |value| value.to_bits().into();
    f64, 2: |word| f64::from_bits(word), |value| value.to_bits();
}

impl ToWord for Handle {
    fn to_word(&self, t: &Thread) -> u64 {
        self.get(t).bits().into()
    }
}

impl FromWord for Handle {
    unsafe fn from_word(t: &Thread, word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        t.keep(unsafe { Obj::from_bits(t, word as u32) })
    }
}

/// A class crosses as its mirror.
impl ToWord for ClassId {
    fn to_word(&self, t: &Thread) -> u64 {
        self.mirror(t).bits().into()
    }
}

impl FromWord for ClassId {
    unsafe fn from_word(t: &Thread, word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { Obj::from_bits(t, word as u32) }?.mirrored()
    }

    fn anchor(&self, t: &Thread) -> Option<Handle> {
        self.hold(t)
    }
}

/// A reference that may be null.
impl<T: ToWord> ToWord for Option<T> {
    fn to_word(&self, t: &Thread) -> u64 {
        self.as_ref().map_or(0, |value| value.to_word(t))
    }
}

impl<T: FromWord> FromWord for Option<T> {
    unsafe fn from_word(t: &Thread, word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe { T::from_word(t, word) })
    }

    fn anchor(&self, t: &Thread) -> Option<Handle> {
        self.as_ref()?.anchor(t)
    }
}

impl<T: ToWord + ?Sized> ToWord for &T {
    fn slots(&self) -> usize {
        T::slots(self)
    }

    fn to_word(&self, t: &Thread) -> u64 {
        T::to_word(self, t)
    }
}

/// The null reference, as an argument.
pub const NULL: Option<ClassId> = None;

/// A value's bits, whatever its type. A reference in it is good until the next safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub u64);

impl ToWord for Word {
    fn to_word(&self, _: &Thread) -> u64 {
        self.0
    }
}

impl FromWord for Word {
    unsafe fn from_word(_: &Thread, word: u64) -> Option<Self> {
        Some(Word(word))
    }
}

/// The arguments of a native method, as interpreter slots. They must be read before the next safepoint.
pub struct Arguments(*const u64);

impl Arguments {
    /// # Safety
    /// The slots lie at `first` and below it.
    pub(crate) unsafe fn at(first: usize) -> Arguments {
        Arguments(first as *const u64)
    }

    /// Reads the bits of the next argument.
    ///
    /// # Safety
    /// The next argument is a `ty`, and no safepoint has passed since the call.
    pub unsafe fn next_bits(&mut self, ty: rjvm_classfile::BasicType) -> u64 {
        // SAFETY: the caller's promise.
        let word = unsafe { self.0.read() };
        self.0 = self.0.wrapping_sub(ty.slots());
        word
    }

    /// Reads the next argument. `None` if it is null and `T` cannot hold that.
    ///
    /// # Safety
    /// The next argument has the Java type that corresponds to `T`, and no safepoint has passed since the call.
    pub unsafe fn next<T: FromWord>(&mut self, t: &Thread) -> Option<T> {
        // SAFETY: the caller's promise.
        let word = unsafe { self.0.read() };
        self.0 = self.0.wrapping_sub(T::SLOTS);
        // SAFETY: the caller's promise.
        unsafe { T::from_word(t, word) }
    }
}
