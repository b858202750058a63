//! Finds the JDK state that a build derives from its process after the boot, and keeps it out of the snapshot.
//!
//! Invariant: no table lists this state. An initializer or a method is *tainted* if it calls a native method that is not
//! known to be pure, or reads a static field that holds process state or that tainted code has written.

mod collections;
mod constants;
mod monitor;
mod natives;
mod reset;

pub(super) use constants::ConstantReference;
pub(crate) use monitor::observe_native;
pub(super) use monitor::{
    Observations, is_tainted, shapes_stored_classes, start, stop, unlink_static_accesses, with_application_code,
};
pub(super) use reset::{ResetClasses, reset};

use rjvm_runtime::ClassId;

/// The packages that link call sites and make reflective calls. What they read selects among equivalent implementations,
/// so it does not taint their callers, and their caches must agree with the stored call sites.
const LINKER_PACKAGES: [&str; 3] = ["java/lang/invoke/", "jdk/internal/reflect/", "sun/invoke/"];

fn is_linker(class: ClassId) -> bool {
    class.is_boot() && LINKER_PACKAGES.iter().any(|package| class.name.starts_with(package.as_bytes()))
}

/// Whether `class` belongs to the JDK and was not generated at run time.
fn is_jdk_class(class: ClassId) -> bool {
    class.loader().privileged && !class.is_hidden() && !class.is_array()
}
