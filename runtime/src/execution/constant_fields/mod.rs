//! Constant fields: compiled code may use the value of a final field, and every write to one passes the
//! final-field write barrier.
//!
//! Invariant: a program cannot tell folded code from the interpreter. The compiler sets an object's `FOLDED` bit before
//! it reads a field. Every store that can hit a final field tests that bit, with no safepoint before the store. If it is
//! set, [`store`] invalidates the code that holds the old value, and only then writes.

mod boxes;
mod denied_writes;
mod eligibility;
pub mod events;
mod field_dependencies;
mod final_map;
mod larvae;
pub mod stable;
mod steps;
mod update;
mod write_sites;

use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use boxes::LEAST_SHARED_BOX;
pub use boxes::fold_shared_boxes;
pub(crate) use denied_writes::{may_be_denial, passes_through};
pub use eligibility::{Denial, Refusal, get_denial, is_always_folded, is_declared_mutable};
pub(crate) use field_dependencies::FieldDependencies;
pub use final_map::{may_hit_final, publish_mutable_words};
pub use larvae::promote_reached;
pub use rjvm_options::Route;
pub use steps::ProtocolStep;
pub use update::{Operand, Store, Update};
pub use write_sites::{is_already_reported, mark_already_reported};

use self::field_dependencies::get_change_epoch;
use crate::execution::dependencies::{self, Assumption};
use crate::execution::stress;
use crate::execution::tiering::Task;
use crate::model::handle::{GlobalHandle, Handle};
use crate::model::known::field;
use crate::model::layout::Mark;
use crate::model::object::Obj;
use crate::model::thread::{JResult, Thread};
use crate::model::{FieldId, MethodId, safepoint};

/// A `FOLDED` bit was set since the last handshake of [`await_unchecked_stores`].
static NEWLY_FOLDED: AtomicBool = AtomicBool::new(false);

/// The value that a compilation read from a field.
pub struct Fold {
    field: FieldId,
    object: GlobalHandle,
    expected: Expected,
    /// The code is valid only while [`stable::is_trusted`] holds for the field.
    needs_trust: bool,
    /// The result of [`get_change_epoch`] when the field was read.
    epoch: u64,
}

enum Expected {
    /// A primitive, or null.
    Bits(u64),
    Object(GlobalHandle),
    /// The object is a cache of boxes, and the field holds in each the number that it is shared for.
    SharedBoxes,
}

impl Fold {
    fn still_holds(&self, t: &Thread) -> bool {
        let (object, field) = (self.object.get(t), self.field);
        if self.needs_trust && !stable::is_trusted(field) {
            return false;
        }
        match &self.expected {
            Expected::Bits(bits) => update::read(object, field) == *bits,
            Expected::Object(referent) => update::read(object, field) == u64::from(referent.get(t).bits()),
            Expected::SharedBoxes => boxes::are_intact(object, field),
        }
    }
}

/// A field's value, as a compiler may use it.
pub struct Folded {
    /// Zero-extended from the field's size. A reference is good until the next safepoint.
    pub bits: u64,
    /// What the code depends on. There is none for a method handle's form, whose old value stays equivalent.
    pub assumption: Option<Assumption>,
    /// The field is a trusted `@Stable` one, so the assumption covers the non-default elements of an array in it.
    pub is_trusted: bool,
}

/// Reads `field`, which `object` has, for a compilation. That must use this one value wherever it needs the field.
pub fn fold(t: &Thread, object: Obj<'_>, field: FieldId) -> Result<Folded, Refusal> {
    if field.is_static() && !field.holder.is_initialized() {
        return Err(Refusal::Uninitialized);
    }
    if field::METHOD_HANDLE_FORM.is(field) {
        return Ok(Folded { bits: update::read(object, field), assumption: None, is_trusted: false });
    }
    let is_trusted = stable::is_trusted(field);
    let is_constant = |bits| field.is_final() || is_trusted && bits != 0;
    if !is_constant(update::read(object, field)) {
        return Err(Refusal::NotFinal);
    }
    eligibility::check(field)?;
    if object.is_larval() {
        return Err(Refusal::Larval);
    }
    mark_folded(object);
    let bits = Some(update::read(object, field)).filter(|&bits| is_constant(bits)).ok_or(Refusal::NotFinal)?;
    // SAFETY: a reference field holds a current reference.
    let referent = field.ty.is_reference().then(|| unsafe { Obj::from_bits(t, bits as u32) }).flatten();
    let expected = referent.map_or(Expected::Bits(bits), |referent| Expected::Object(GlobalHandle::new(referent)));
    let fold =
        Fold { field, object: GlobalHandle::new(object), expected, needs_trust: is_trusted, epoch: get_change_epoch() };
    Ok(Folded { bits, assumption: Some(Assumption::FieldValue(fold)), is_trusted })
}

fn mark_folded(object: Obj<'_>) {
    if !object.mark().contains(Mark::FOLDED) {
        NEWLY_FOLDED.store(true, Ordering::SeqCst);
        object.mark_word().fetch_or(Mark::FOLDED.bits(), Ordering::SeqCst);
        // A handshake that cleared the flag in between may have passed a thread that still saw the bit clear.
        NEWLY_FOLDED.store(true, Ordering::SeqCst);
    }
}

/// Waits until every store that saw a `FOLDED` bit clear is done. The caller holds the registry's lock.
pub(crate) fn await_unchecked_stores(t: &mut Thread) {
    if NEWLY_FOLDED.swap(false, Ordering::SeqCst) {
        safepoint::wait_for_polls(t);
    }
}

/// The final-field write barrier: stores into `object`, and returns the result of [`Store::apply`]. A denied write throws.
///
/// # Safety
/// As for [`Store::apply`], except that the field may be folded.
pub unsafe fn store(t: &mut Thread, object: &Handle, offset: usize, store: Store<'_>, route: Route) -> JResult<u64> {
    let bytes = offset..offset + store.ty.size();
    let needs_slow_path = |object: Obj<'_>| object.mark().contains(Mark::FOLDED) || events::is_write_observed(object);
    let has_barrier = match route {
        Route::Jni => ProtocolStep::Jni.is_enabled(),
        Route::Unsafe => ProtocolStep::Unsafe.is_enabled(),
        _ => true,
    };
    if !has_barrier || !needs_slow_path(object.get(t)) || !final_map::hits(object.get(t), &bytes) {
        // SAFETY: the caller's promise, and the test above.
        return Ok(unsafe { store.apply(t, object.get(t), offset) });
    }
    let fields = final_map::fields_at(object.get(t), &bytes);
    for &field in &fields {
        if field.is_final() && events::is_write_observed(object.get(t)) && store.writes(t, object.get(t), offset, field)
        {
            events::FINAL_FIELD_WRITE
                .get_subscribers()
                .try_for_each(|subscriber| subscriber(t, object, field, route))?;
        }
    }
    if !object.get(t).mark().contains(Mark::FOLDED) {
        // SAFETY: the caller's promise, and the test above.
        return Ok(unsafe { store.apply(t, object.get(t), offset) });
    }
    // While the lock is held no code is installed, and no other thread changes these fields.
    let mut registry = dependencies::lock(t);
    for field in fields {
        if store.may_change(t, object.get(t), offset, field) {
            registry.fields.invalidate(t, object, field, route);
        }
    }
    // SAFETY: the caller's promise. No valid code holds a value that this changes.
    Ok(unsafe { store.apply(t, object.get(t), offset) })
}

pub fn is_initializer_of(method: MethodId, field: FieldId) -> bool {
    method.holder == field.holder && method.name == if field.is_static() { "<clinit>" } else { "<init>" }
}

/// Whether a `putfield` or `putstatic` of a final field in `method` must always go through [`store`].
pub fn is_reported_store(method: MethodId, field: FieldId) -> bool {
    rjvm_options::get().get_write_action(Route::Bytecode) != rjvm_options::Action::Allow
        && !is_initializer_of(method, field)
}

/// Whether dependents are registered under the object as well, and the field is never denied.
pub fn is_tracked_per_object(field: FieldId) -> bool {
    field::CALL_SITE_TARGET.is(field)
}

/// Stops folding `field` and reporting writes to it, at the request of a framework that will write it.
pub fn declare_mutable(t: &mut Thread, field: FieldId) {
    dependencies::lock(t).fields.deny(t, field, Denial::Declared);
}

/// Under `-XX:+StressConstantFields`, occasionally invalidates code as if one of its fields had been written. The caller
/// compiles those tasks again at once, so that a real write still finds the code that it would have found. Each task
/// comes with a handle that keeps its class loaded.
pub fn invalidate_randomly(t: &mut Thread) -> Vec<(Task, Option<Handle>)> {
    let is_due = rjvm_options::get().stress_constant_fields && stress::below(4) == 0;
    if is_due { dependencies::lock(t).fields.invalidate_randomly(t) } else { Vec::new() }
}
