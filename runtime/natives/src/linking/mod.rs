//! Built-ins through which the JDK defines classes and modules, and links method handles.

pub mod class_loader;
pub mod lookup;
pub mod method_handles;
pub mod module;

use rjvm_runtime::Obj;
use rjvm_runtime::classes::strings;

/// A class or package name with slashes for its dots.
pub fn internal_name(name: Obj<'_>) -> Vec<u8> {
    strings::to_mutf8(name).into_iter().map(|byte| if byte == b'.' { b'/' } else { byte }).collect()
}
