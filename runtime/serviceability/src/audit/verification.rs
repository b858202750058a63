//! Verification: classifies each write to a final field, and applies the configured action.
//!
//! Invariant: the initialization of a field by its own class, and what the JDK writes on its own behalf, are never reported.
//! Neither are writes to larval objects and to fields that are declared mutable, unless JEP 500's rules cover the write.

use std::cell::Cell;
use std::hash::BuildHasher;

use rjvm_options::{Action, Route};
use rjvm_runtime::execution::constant_fields::{self, is_initializer_of, is_tracked_per_object, stable};
use rustc_hash::FxBuildHasher;

use super::{forwarding_frames, history, is_report_requested, mutation_rules, warning};
use rjvm_runtime::execution::frames::{self, JavaFrame};
use rjvm_runtime::model::handle::Handle;
use rjvm_runtime::model::known::Known;
use rjvm_runtime::model::layout::Mark;
use rjvm_runtime::model::thread::{JResult, Thread};
use rjvm_runtime::model::{ClassId, ClassState, FieldId, MethodId, MethodTraits};

/// How many frames of a writer's stack are kept.
const MAX_STACK_DEPTH: usize = 32;

/// How many frames may lie between a constructor and a method that initializes a field for it.
const MAX_INITIALIZER_DEPTH: usize = 8;

fn is_exempt_writer(writer: MethodId, field: FieldId, route: Route) -> bool {
    match route {
        _ if stable::is_jdk_class(writer.holder) => true,
        Route::Bytecode => is_initializer_of(writer, field),
        Route::Reflection | Route::Handle => mutation_rules::is_mutation_enabled(writer.holder),
        Route::Jni | Route::Unsafe => false,
    }
}

/// Whether `writer`, of the class of `field`, is helping its initializer: it sets a static while the class is being
/// initialized, or it runs a `putfield` below one of the class's constructors.
fn is_initializing(t: &Thread, writer: MethodId, field: FieldId, route: Route) -> bool {
    let mut callers = frames::java_frames(t).take(MAX_INITIALIZER_DEPTH);
    writer.holder == field.holder
        && match field.is_static() {
            true => field.holder.state() == ClassState::Initializing,
            false => route == Route::Bytecode && callers.any(|frame| is_initializer_of(frame.method, field)),
        }
}

/// A field, the route of a write to it, and the writer's frame.
type WriteKey = (FieldId, Route, Option<JavaFrame>);

thread_local! {
    /// A cache of writes that need no further report or count, so that a loop of writes takes no lock. Each entry is valid
    /// only for the count of class unloadings that it holds.
    static ALREADY_REPORTED: [Cell<Option<(WriteKey, u32)>>; 64] = const { [const { Cell::new(None) }; _] };
}

fn with_cache_entry<R>((field, _, site): WriteKey, action: impl FnOnce(&Cell<Option<(WriteKey, u32)>>) -> R) -> R {
    let hash = FxBuildHasher.hash_one((field, site.map(|site| site.bci)));
    ALREADY_REPORTED.with(|cache| action(&cache[hash as usize % cache.len()]))
}

/// Reports a write to `field` of `object` that is about to be made, or throws if it is denied.
pub(super) fn verify_write(t: &mut Thread, object: &Handle, field: FieldId, route: Route) -> JResult<()> {
    let (options, mark) = (rjvm_options::get(), object.get(t).mark());
    // The JDK writes its own finals before it has modules.
    let is_booting = || field.holder.is_boot() && !field.holder.module().object.is_set();
    if is_tracked_per_object(field) || is_booting() {
        return Ok(());
    }
    let (route, site) = forwarding_frames::find_writer(t, route);
    let is_under_jep_500 = route == Route::Reflection && options.follows_jep_500();
    let is_unverified = route == Route::Unsafe && !mark.contains(Mark::FOLDED) && !options.verify_unsafe_updates;
    if is_unverified || mark.contains(Mark::LARVAL) && !is_under_jep_500 {
        return Ok(());
    }
    let (key, action) = ((field, route, site), options.get_write_action(route));
    let entry = Some((key, rjvm_runtime::gc::unloadings()));
    if action == Action::Allow && !is_under_jep_500 || with_cache_entry(key, Cell::get) == entry {
        if let Some(site) = site.filter(|_| route != Route::Unsafe) {
            constant_fields::mark_already_reported(t, object.get(t), field.offset, site);
        }
        return Ok(());
    }
    let writer = site.map(|site| site.method);
    if is_under_jep_500 && !writer.is_some_and(|writer| stable::is_jdk_class(writer.holder)) {
        mutation_rules::check_deep_access(t, field, writer.map(|writer| writer.holder))?;
    }
    if constant_fields::is_declared_mutable(field) && !is_under_jep_500 {
        // From now on compiled code makes these writes itself.
        constant_fields::publish_mutable_words(object.get(t).class());
    } else if action != Action::Allow && !writer.is_some_and(|writer| is_exempt_writer(writer, field, route)) {
        // The same instruction may run again after the initializer has ended, so this outcome is not cached.
        if writer.is_some_and(|writer| is_initializing(t, writer, field, route)) {
            return Ok(());
        }
        let error = if route == Route::Reflection { Known::IllegalAccessException } else { Known::IllegalAccessError };
        report_violation(t, key, action, error)?;
        if action == Action::Debug || is_report_requested() {
            return Ok(());
        }
    }
    with_cache_entry(key, |cached| cached.set(entry));
    Ok(())
}

/// Applies JEP 500's rules to `Lookup.unreflectSetter` of `field`, which is accessible, by a lookup of `lookup_class`.
pub(super) fn verify_setter_creation(t: &mut Thread, field: FieldId, lookup_class: ClassId) -> JResult<()> {
    let options = rjvm_options::get();
    if !field.is_final() || field.is_trusted_final() {
        return Ok(());
    }
    mutation_rules::check_deep_access(t, field, Some(lookup_class))?;
    let action = options.get_jep_500_action(Route::Handle);
    if action == Action::Allow || mutation_rules::is_mutation_enabled(lookup_class) {
        return Ok(());
    }
    let (_, site) = forwarding_frames::find_writer(t, Route::Unsafe);
    report_violation(t, (field, Route::Handle, site), action, Known::IllegalAccessException)
}

/// Counts a violation, and then warns or throws `error`.
#[cold]
fn report_violation(t: &mut Thread, (field, route, site): WriteKey, action: Action, error: Known) -> JResult<()> {
    let format_stack = || {
        let is_shown = |frame: &JavaFrame| !frame.method.traits.contains(MethodTraits::HIDDEN);
        let callers = frames::java_frames(t).skip_while(|&frame| Some(frame) != site).skip(1).filter(is_shown);
        site.into_iter().chain(callers).take(MAX_STACK_DEPTH).map(warning::format_frame).collect::<Vec<_>>()
    };
    let is_first = history::record_write(t, (field, route, site), action == Action::Deny, format_stack);
    match action {
        Action::Debug => warning::print_warning(t, field, route, site, &format_stack()),
        Action::Warn if is_first => warning::print_warning(t, field, route, site, &[]),
        Action::Warn | Action::Allow => {}
        Action::Deny => {
            let message =
                format!("final field {field} may not be written by {route} in {}", warning::format_writer(t, site));
            return Err(t.throw(error, message));
        }
    }
    Ok(())
}
