//! The JDK's packages and classes that the builder must recognize to check accesses to final and `@Stable` fields.
//!
//! Invariant: unlike those in [`super::jdk_names`], these names decide correctness. `tests/natives.rs` checks each row
//! against the JDK, and that no var handle of a field is missing.

use super::jdk_names::JdkName::{Class, Package};
use super::jdk_names::{NameSet, name_sets};

name_sets! {
    /// The class whose accessors are intrinsics.
    UNSAFE = [Class("jdk/internal/misc/Unsafe")];
    /// It calls those accessors on behalf of application code.
    PUBLIC_UNSAFE = [Class("sun/misc/Unsafe")];
    /// The class whose `invoke` calls into [`REFLECTION_PACKAGES`].
    REFLECTION_CLASSES = [Class("java/lang/reflect/Method")];
    /// Their classes call methods and write fields on behalf of reflection.
    REFLECTION_PACKAGES = [Package("jdk/internal/reflect")];
    /// The var handles that write instance fields. Those from the JDK's trusted lookup can write finals.
    FIELD_VAR_HANDLES = [
        Class("java/lang/invoke/VarHandleBooleans$FieldInstanceReadWrite"),
        Class("java/lang/invoke/VarHandleBytes$FieldInstanceReadWrite"),
        Class("java/lang/invoke/VarHandleChars$FieldInstanceReadWrite"),
        Class("java/lang/invoke/VarHandleDoubles$FieldInstanceReadWrite"),
        Class("java/lang/invoke/VarHandleFloats$FieldInstanceReadWrite"),
        Class("java/lang/invoke/VarHandleInts$FieldInstanceReadWrite"),
        Class("java/lang/invoke/VarHandleLongs$FieldInstanceReadWrite"),
        Class("java/lang/invoke/VarHandleReferences$FieldInstanceReadWrite"),
        Class("java/lang/invoke/VarHandleShorts$FieldInstanceReadWrite"),
    ];
}
