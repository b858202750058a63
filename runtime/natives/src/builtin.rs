//! Built-in natives: native methods that the VM implements as typed Rust functions, with no JNI in between.
//!
//! A built-in takes the thread, the receiver if there is one, and the method's arguments. It wins over any binding from
//! the JDK's libraries, so a C stub that only forwards to a `JVM_*` entry is never run.

use rjvm_runtime::model::value::{Arguments, FromWord, ToWord};
use rjvm_runtime::{JResult, Known, Thread};

/// Takes the arguments of a call and gives the bits of its result.
pub type Builtin = unsafe fn(&mut Thread, Arguments) -> JResult<u64>;

/// The built-ins of one class, each under its name or, if it is overloaded, its name and descriptor.
pub struct ClassNatives {
    pub class: &'static str,
    pub methods: &'static [(&'static str, Builtin)],
}

/// Declares a module's `NATIVES`.
///
/// ```text
/// natives! {
///     "java/lang/Object" { "hashCode" => hash_code, "wait0(J)V" => wait }
/// }
/// fn hash_code(t: &mut Thread, this: Handle) -> JResult<i32>
/// ```
///
/// A null argument for a `Handle` or a `ClassId` throws `NullPointerException`; an `Option` of either accepts it.
#[macro_export]
macro_rules! natives {
    ($($class:literal { $($name:literal => $function:expr),* $(,)? })*) => {
        pub(crate) const NATIVES: &[$crate::builtin::ClassNatives] = &[$($crate::builtin::ClassNatives {
            class: $class,
            methods: &[$(($name, |t, arguments| {
                let function = $function;
                // SAFETY: a row gives the function for the method, so its parameters have the arguments' types.
                unsafe { $crate::builtin::Typed::call(function, t, arguments) }
            })),*],
        }),*];
    };
}
pub use natives;

/// A Rust function whose parameters, after the thread, are the Java types `Parameters`.
pub trait Typed<Parameters> {
    /// # Safety
    /// The arguments have these types, and no safepoint has passed since the call.
    unsafe fn call(self, t: &mut Thread, arguments: Arguments) -> JResult<u64>;
}

impl<F: FnOnce(&mut Thread) -> JResult<R>, R: ToWord> Typed<()> for F {
    unsafe fn call(self, t: &mut Thread, _: Arguments) -> JResult<u64> {
        Ok(self(t)?.to_word(t))
    }
}

macro_rules! typed {
    () => {};
    ($value:ident: $Type:ident $(, $values:ident: $Types:ident)*) => {
        impl<Function, R: ToWord, $Type: FromWord $(, $Types: FromWord)*> Typed<($Type, $($Types),*)> for Function
        where
            Function: FnOnce(&mut Thread, $Type $(, $Types)*) -> JResult<R>,
        {
            unsafe fn call(self, t: &mut Thread, mut arguments: Arguments) -> JResult<u64> {
                // SAFETY: the caller's promise.
                let values = unsafe { (arguments.next::<$Type>(t), $(arguments.next::<$Types>(t)),*) };
                let (Some($value), $(Some($values)),*) = values else {
                    return Err(t.throw_plain(Known::NullPointerException));
                };
                let _anchors = ($value.anchor(t), $($values.anchor(t)),*);
                Ok(self(t, $value $(, $values)*)?.to_word(t))
            }
        }
        typed!($($values: $Types),*);
    };
}
typed!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J);

/// The built-in of a `void` method that asks for something which this VM has no need to do.
pub fn nothing(_: &mut Thread) -> JResult<()> {
    Ok(())
}

/// The built-in of a method that this VM does not support.
pub fn refused(t: &mut Thread) -> JResult<()> {
    let method = rjvm_runtime::execution::frames::java_frames(t).next().expect("a native method has a frame").method;
    unsupported(t, method)
}

pub fn unsupported(t: &mut Thread, what: impl std::fmt::Display) -> JResult<()> {
    Err(t.throw(Known::UnsupportedOperationException, format_args!("this VM does not support {what}")))
}
