//! Objects whose class is known only at run time. Each leaf gives null if the thread's buffer has no room, or if there
//! is more to do than to allocate.

use rjvm_runtime::execution::threads;
use rjvm_runtime::model::ClassTraits;
use rjvm_runtime::{Obj, Thread};

fn with_thread(make: impl for<'t> FnOnce(&'t Thread) -> Option<Obj<'t>>) -> u32 {
    // SAFETY: compiled code runs on an attached thread in no safe state, and uses no token meanwhile.
    let t = unsafe { threads::current().map(|data| Thread::from_data(data)) };
    Obj::nullable_bits(t.as_ref().and_then(make))
}

pub(super) extern "C" fn clone(original: Obj) -> u32 {
    let class = original.class();
    with_thread(|t| {
        (class.is_array() || class.traits.contains(ClassTraits::CLONEABLE)).then(|| t.try_clone(original))?
    })
}

/// `Unsafe.allocateInstance`.
pub(super) extern "C" fn allocate_larva(mirror: Option<Obj>) -> u32 {
    with_thread(|t| t.try_new_instance(mirror?.mirrored()?).inspect(|larva| larva.make_larval()))
}
