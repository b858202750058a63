//! What the JDK asks of its VM: native methods, JNI, and the boot sequence.

mod abi;
mod binding;
pub mod boot;
pub mod builtin;
mod continuation;
pub mod events;
mod exports;
mod foreign;
mod jni;
mod lang;
mod larvae;
mod library;
mod linking;
pub mod manifest;
mod memory;
mod misc;
mod missing_imports;
mod object;
pub mod platform_strings;
mod reflect;
pub mod snapshot;
pub mod table;
mod thread;

use rjvm_runtime::model::primitives;

pub use binding::symbol_names;
pub use exports::{REFUSED_EXPORTS, refuse as refuse_export};
pub use lang::system::exit;
pub use misc::signal::forward_signal;
pub use misc::vm::vm_arguments;
pub use reflect::class_array;
pub use thread::{all_threads, thread_array};

/// Makes native methods callable. It comes before any Java code runs.
pub fn initialize() {
    rjvm_runtime::execution::entries::set_native_caller(binding::call);
}
