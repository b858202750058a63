//! The runtime, in layers. Each uses only those before it: [`model`], [`gc`], [`classes`], [`execution`], [`snapshot`].
//!
//! It emits no machine code. It reaches generated code through [`model::stubs`], and the compiler through its queue.

pub mod classes;
pub mod execution;
pub mod gc;
pub mod model;
pub mod snapshot;
#[cfg(test)]
mod testing;

pub use model::handle::{GlobalHandle, Handle, WeakHandle};
pub use model::known::{Known, KnownMethod, field};
pub use model::meta::Symbol;
pub use model::object::Obj;
pub use model::process::{announce, exit_without_handlers, fatal, os_message};
pub use model::reference::{RawRef, RefSlot};
pub use model::thread::{JResult, Thread, Thrown};
pub use model::{ClassId, FieldId, MethodId};

/// Reserves the address space. It comes before anything else.
pub fn initialize() {
    std::sync::LazyLock::force(&model::clock::START);
    execution::bindings::install();
    let mapped = model::meta::initialize().and_then(|()| execution::code::initialize());
    if let Err(error) = mapped.and_then(|()| gc::initialize()) {
        let advice = rjvm_options::address_space_limit().map(|limit| {
            let (limit, heap) = (limit >> 20, rjvm_options::get().max_heap_size >> 20);
            format!(". `ulimit -v` allows {limit} MB of address space, and rjvm needs about 4500 MB beside the heap's {heap} MB. Raise that limit, or lower -Xmx.")
        });
        fatal(format_args!("could not reserve memory: {error}{}", advice.unwrap_or_default()));
    }
}
