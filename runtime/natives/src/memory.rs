//! What Java code asks of the collector: the heap's sizes, and the natives of `java.lang.ref`.

use rjvm_runtime::gc::{self, references};
use rjvm_runtime::{Handle, JResult, Thread, field};

use crate::builtin::natives;

natives! {
    "java/lang/Runtime" {
        "freeMemory" => free_memory,
        "totalMemory" => |_: &mut Thread, _: Handle| Ok(gc::usage().committed as i64),
        "maxMemory" => |_: &mut Thread, _: Handle| Ok(gc::usage().max as i64),
        "gc" => collect,
    }
    "java/lang/ref/Reference" {
        "getAndClearReferencePendingList" => |t: &mut Thread| Ok(t.keep(references::take_pending(t))),
        "hasReferencePendingList" => |_: &mut Thread| Ok(references::has_pending()),
        "waitForReferencePendingList" => wait_for_pending,
        "refersTo0" => refers_to,
        "clear0" => clear,
    }
    "java/lang/ref/PhantomReference" { "refersTo0" => refers_to, "clear0" => clear }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled" => |_: &mut Thread| Ok(true),
        // It only feeds the flight recorder's statistics.
        "reportComplete" => |_: &mut Thread, _: Option<Handle>| Ok(()),
    }
}

fn free_memory(_: &mut Thread, _: Handle) -> JResult<i64> {
    let usage = gc::usage();
    Ok((usage.committed - usage.used) as i64)
}

fn collect(t: &mut Thread, _: Handle) -> JResult<()> {
    if !rjvm_options::get().disable_explicit_gc {
        gc::collect(t);
    }
    Ok(())
}

fn wait_for_pending(t: &mut Thread) -> JResult<()> {
    references::wait_for_pending(t);
    Ok(())
}

fn refers_to(t: &mut Thread, this: Handle, object: Option<Handle>) -> JResult<bool> {
    Ok(this.get(t).refers_to(object.map(|object| object.get(t))))
}

fn clear(t: &mut Thread, this: Handle) -> JResult<()> {
    this.get(t).set_ref(field::REFERENCE_REFERENT, None);
    Ok(())
}
