//! The native methods whose results do not depend on the process. Any other, such as one that a JDK update adds, taints.

use rjvm_runtime::MethodId;

/// Prefixes of class names, each with prefixes of method names. The empty prefix matches all.
const PURE: &[(&str, &[&str])] = &[
    ("java/io/ObjectInputStream", &[""]),
    ("java/io/ObjectStreamClass", &[""]),
    ("java/lang/Class", &[""]),
    ("java/lang/Double", &[""]),
    ("java/lang/Float", &[""]),
    ("java/lang/Math", &[""]),
    ("java/lang/Module", &[""]),
    ("java/lang/NullPointerException", &[""]),
    ("java/lang/Object", &[""]),
    ("java/lang/Stack", &[""]),
    ("java/lang/Str", &[""]),
    ("java/lang/System", &["arraycopy", "identityHashCode"]),
    ("java/lang/Thread", &["current", "ensureMaterialized", "holdsLock", "scopedValueCache", "findScopedValue"]),
    ("java/lang/Throwable", &[""]),
    ("java/lang/invoke/", &[""]),
    ("java/lang/ref/", &[""]),
    ("java/lang/reflect/", &[""]),
    ("jdk/internal/loader/BootLoader", &[""]),
    ("jdk/internal/misc/CDS", &[""]),
    ("jdk/internal/misc/PreviewFeatures", &[""]),
    ("jdk/internal/misc/Unsafe", &[""]),
    ("jdk/internal/reflect/", &[""]),
    ("jdk/internal/vm/Continuation", &["isSupported", "pin", "unpin"]),
    ("jdk/internal/vm/ForeignLinkerSupport", &[""]),
    ("rjvm/", &[""]),
];
const IMPURE_IN_UNSAFE: [&str; 3] = ["allocateMemory0", "reallocateMemory0", "getLoadAverage0"];

pub(super) fn is_pure(method: MethodId) -> bool {
    let is_match = |&(class, methods): &(&str, &[&str])| {
        method.holder.name.starts_with(class.as_bytes())
            && methods.iter().any(|it| method.name.starts_with(it.as_bytes()))
    };
    let is_listed = PURE.iter().any(is_match) && !IMPURE_IN_UNSAFE.iter().any(|&name| method.name == name);
    is_listed || method.name == "registerNatives" || crate::snapshot::libraries::is_id_initializer(method)
}
