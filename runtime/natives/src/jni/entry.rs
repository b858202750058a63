//! Makes C functions of typed Rust ones, as [`crate::builtin`] makes native methods of them.
//!
//! A null for a parameter that cannot hold one throws `NullPointerException`, where HotSpot would crash.

use std::ffi::{CStr, c_char};

use rjvm_runtime::model::meta::Meta;
use rjvm_runtime::{ClassId, FieldId, Handle, JResult, Known, MethodId, Thread};

use super::{Environment, Reference};
use crate::abi::AnyResult;

/// A parameter that C passes in an integer register.
pub trait FromC: Sized {
    /// `None` if the value is null and the type cannot hold that.
    ///
    /// # Safety
    /// `bits` holds a value of the corresponding C type.
    unsafe fn from_c(t: &Thread, bits: u64) -> Option<Self>;
}

/// A result.
pub trait ToC {
    /// What C gets when the function throws.
    const FAILURE: u64 = 0;

    fn to_c(self, t: &Thread) -> u64;
}

/// A result of `JNI_OK` on success and `JNI_ERR` on failure.
pub struct Status;

impl ToC for Status {
    const FAILURE: u64 = jni_sys::JNI_ERR as u64;

    fn to_c(self, _: &Thread) -> u64 {
        jni_sys::JNI_OK as u64
    }
}

macro_rules! parameters {
    ($($ty:ty: |$t:pat_param, $bits:ident| $value:expr;)*) => { $(
        impl FromC for $ty {
            unsafe fn from_c($t: &Thread, $bits: u64) -> Option<Self> {
                $value
            }
        }
    )* };
}

parameters! {
    bool: |_, bits| Some(bits as u8 != 0);
    i32: |_, bits| Some(bits as i32);
    i64: |_, bits| Some(bits as i64);
    Reference: |_, bits| Some(Reference(bits));
    Handle: |t, bits| t.keep(Reference(bits).get(t));
    ClassId: |t, bits| Reference(bits).get(t)?.mirrored();
    // SAFETY: a `jmethodID` is a link to the method.
    MethodId: |_, bits| unsafe { Meta::from_bits(bits as u32) };
    // SAFETY: a `jfieldID` is a link to the field.
    FieldId: |_, bits| unsafe { Meta::from_bits(bits as u32) };
    // SAFETY: the C string outlasts the call, and no function keeps it.
    &[u8]: |_, bits| (bits != 0).then(|| unsafe { CStr::from_ptr(bits as *const c_char) }.to_bytes());
}

impl<T> FromC for *mut T {
    unsafe fn from_c(_: &Thread, bits: u64) -> Option<Self> {
        Some(bits as _)
    }
}

/// A place for a second result, which C leaves null if it is not interested.
impl<T> FromC for &mut T {
    unsafe fn from_c(_: &Thread, bits: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { (bits as *mut T).as_mut() }
    }
}

impl<T: FromC> FromC for Option<T> {
    unsafe fn from_c(t: &Thread, bits: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe { T::from_c(t, bits) })
    }
}

macro_rules! results {
    ($($ty:ty: |$t:pat_param, $value:ident| $bits:expr;)*) => { $(
        impl ToC for $ty {
            fn to_c(self, $t: &Thread) -> u64 {
                let $value = self;
                $bits
            }
        }
    )* };
}

results! {
    (): |_, _unit| 0;
    bool: |_, value| value.into();
    i32: |_, value| value as u64;
    i64: |_, value| value as u64;
    u64: |_, value| value;
    usize: |_, value| value as u64;
    Reference: |_, reference| reference.0;
    Handle: |t, handle| Reference::local(t, handle.get(t)).0;
    ClassId: |t, class| Reference::local(t, class.mirror(t)).0;
    MethodId: |_, method| method.bits().into();
    FieldId: |_, field| field.bits().into();
}

impl<T: ToC> ToC for Option<T> {
    fn to_c(self, t: &Thread) -> u64 {
        self.map_or(0, |value| value.to_c(t))
    }
}

/// Converts an argument.
///
/// # Safety
/// As for [`FromC::from_c`].
pub unsafe fn argument<T: FromC>(t: &mut Thread, bits: u64) -> JResult<T> {
    // SAFETY: the caller's promise.
    unsafe { T::from_c(t, bits) }.ok_or_else(|| t.throw_plain(Known::NullPointerException))
}

/// Runs the body of a JNI function. An exception that was pending is set aside, and stays unless another is thrown.
///
/// # Safety
/// As for [`super::enter`].
#[inline]
pub unsafe fn run<R: ToC>(environment: Environment, body: impl FnOnce(&mut Thread) -> JResult<R>) -> AnyResult {
    let action = |t: &mut Thread| {
        let earlier = t.check_exception().err().map(|thrown| t.catch(thrown));
        let Ok(result) = body(t) else { return R::FAILURE };
        let _pending = earlier.map(|exception| t.throw_object(&exception));
        result.to_c(t)
    };
    // SAFETY: the caller's promise.
    AnyResult::new(unsafe { super::enter(environment, action) })
}

/// A function item whose parameters, after the thread, are `Parameters`.
pub trait Typed<Parameters>: Copy {
    /// The address of a C function that takes a `JNIEnv*` and those parameters.
    fn address(self) -> usize;
}

macro_rules! typed {
    ($($value:ident: $Type:ident),*) => {
        impl<Function, R: ToC, $($Type: FromC),*> Typed<($($Type,)*)> for Function
        where
            Function: Copy + Fn(&mut Thread $(, $Type)*) -> JResult<R>,
        {
            fn address(self) -> usize {
                unsafe extern "C" fn shim<Function, R: ToC, $($Type: FromC),*>(
                    environment: Environment $(, $value: u64)*
                ) -> AnyResult
                where
                    Function: Copy + Fn(&mut Thread $(, $Type)*) -> JResult<R>,
                {
                    const { assert!(size_of::<Function>() == 0) };
                    // SAFETY: a function item has no bytes, and C code keeps the rules of JNI.
                    unsafe {
                        run(environment, |t| {
                            $(let $value = argument::<$Type>(t, $value)?;)*
                            std::mem::zeroed::<Function>()(t $(, $value)*)
                        })
                    }
                }
                shim::<Function, R, $($Type),*> as *const () as usize
            }
        }
    };
}
typed!();
typed!(a: A);
typed!(a: A, b: B);
typed!(a: A, b: B, c: C);
typed!(a: A, b: B, c: C, d: D);
typed!(a: A, b: B, c: C, d: D, e: E);
