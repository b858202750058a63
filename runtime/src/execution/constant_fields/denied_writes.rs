//! Lets the exception of a denied reflective write reach the writer unwrapped.

use crate::model::{ClassId, ClassTraits, MethodId};

/// Whether an exception of `class` may be what `Field` throws for a denied write.
#[inline]
pub(crate) fn may_be_denial(class: ClassId) -> bool {
    class.name == "java/lang/IllegalAccessException"
}

/// Whether an exception of `class` ignores the handlers of `method`. A write is denied below `Field`'s accessor, which
/// expects no checked exception from there, and would wrap it in an `InternalError`.
#[inline]
pub(crate) fn passes_through(method: MethodId, class: ClassId) -> bool {
    let is_accessor = |class: ClassId| class.name == "jdk/internal/reflect/MethodHandleFieldAccessorImpl";
    may_be_denial(class)
        && method.holder.traits.contains(ClassTraits::PRIVILEGED)
        && method.holder.ancestry().any(is_accessor)
}
