//! The natives of `java.lang.Object` that concern identity, copying and monitors.

use std::time::Duration;

use rjvm_runtime::execution::monitors;
use rjvm_runtime::model::ClassTraits;
use rjvm_runtime::{Handle, JResult, Known, KnownMethod, Thread, gc};

use crate::builtin::natives;

natives! {
    "java/lang/Object" {
        "hashCode" => |t: &mut Thread, this: Handle| Ok(gc::identity_hash(t, this.get(t))),
        "clone" => clone,
        "wait0" => wait,
        "notify" => |t: &mut Thread, this: Handle| monitors::notify(t, &this),
        "notifyAll" => |t: &mut Thread, this: Handle| monitors::notify_all(t, &this),
    }
    "java/lang/System" {
        "identityHashCode" => |t: &mut Thread, object: Option<Handle>| {
            Ok(object.map_or(0, |object| gc::identity_hash(t, object.get(t))))
        },
    }
}

fn clone(t: &mut Thread, this: Handle) -> JResult<Handle> {
    let class = this.get(t).class();
    if !class.is_array() && !class.traits.contains(ClassTraits::CLONEABLE) {
        return Err(t.throw(Known::CloneNotSupportedException, class));
    }
    let copy = t.clone_object(&this)?;
    if class.traits.contains(ClassTraits::FINALIZABLE) {
        t.invoke::<()>(KnownMethod::FinalizerRegister, &[&copy])?;
    }
    Ok(copy)
}

fn wait(t: &mut Thread, this: Handle, millis: i64) -> JResult<()> {
    monitors::wait(t, &this, (millis > 0).then(|| Duration::from_millis(millis as u64)))
}
