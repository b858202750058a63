//! Removes from the snapshot what the monitor has found: it uninitializes classes, and undoes writes to static fields.

use rjvm_runtime::classes::reset;
use rjvm_runtime::execution::constant_fields::{Operand, Store};
use rjvm_runtime::{ClassId, Known, Obj, Symbol, Thread, classes};
use rustc_hash::FxHashSet;

use super::constants::{self, ConstantReference};
use super::{Observations, is_jdk_class, is_linker};
use crate::snapshot::storable::{self, Walk};

/// The JDK's classes that ran their initializers in the build, and are stored uninitialized.
pub(in crate::snapshot) struct ResetClasses {
    pub all: FxHashSet<ClassId>,
    /// Those that stored objects or classes of the application need. Each start initializes them.
    pub required: Vec<ClassId>,
    /// The addresses of the application's stored objects that a reset class has interned, and that compare by identity.
    pub singletons: FxHashSet<usize>,
    pub constant_references: Vec<ConstantReference>,
    /// A diagnostic for each change to the JDK's state that cannot be undone.
    pub violations: Vec<String>,
}

/// No Java code may run afterwards, and no collection may come before the result is used.
pub(in crate::snapshot) fn reset(t: &Thread, observations: &mut Observations) -> ResetClasses {
    let mut candidates = classes::all_classes(t);
    candidates.retain(|&it| is_jdk_class(it) && it.is_initialized() && !observations.boot_classes.contains(&it));
    let application = Walk::of_application(t);
    let mut tainted = observations.tainted_classes.clone();
    let is_tainted = |class: ClassId| candidates.contains(&class) && class.ancestry().any(|it| tainted.contains(&it));
    let undone = std::mem::take(&mut observations.collections).undo_changes(t, &application, is_tainted);
    tainted.extend(undone.invalidated_classes);
    let all = loop {
        // A class is initialized after its superclasses.
        let all: FxHashSet<_> =
            candidates.iter().copied().filter(|class| class.ancestry().any(|it| tainted.contains(&it))).collect();
        undo_writes(t, observations, &all, &application);
        let (all, walk) = add_modified_classes(t, observations, &candidates, all);
        // The statics of a class that reach an unstorable object are process state, however they got it.
        let holders = walk.find_refused_roots().filter(|&it| candidates.contains(&it) && !is_linker(it));
        let holders: Vec<_> = holders.filter(|it| !tainted.contains(it)).collect();
        if holders.is_empty() {
            break all;
        }
        tainted.extend(holders);
    };

    let constant_references = constants::detach(t, &application, &all);
    let application = if constant_references.is_empty() { application } else { Walk::of_application(t) };
    let mut previous = Walk::default();
    previous.add_statics(t, all.iter().copied());
    let is_reset = |class: ClassId| class.ancestry().any(|it| all.contains(&it));
    let instances: Vec<_> = application.objects().filter(|object| is_reset(object.class())).collect();
    let singletons = instances
        .iter()
        .filter(|&&it| previous.contains(it) && !has_value_equality(it.class()))
        .map(|it| it.address())
        .collect();
    let subclasses = classes::all_classes(t).into_iter().filter(|it| it.is_initialized() && !it.loader().privileged);
    let users = instances.iter().map(|object| object.class()).chain(subclasses);
    let required: FxHashSet<_> = users.filter_map(|class| class.ancestry().find(|it| all.contains(it))).collect();
    all.iter().for_each(|&class| reset::uninitialize(t, class));
    ResetClasses {
        all,
        required: required.into_iter().collect(),
        singletons,
        constant_references,
        violations: undone.violations,
    }
}

fn has_value_equality(class: ClassId) -> bool {
    let equals = classes::find_method(class, Symbol::intern("equals"), Symbol::intern("(Ljava/lang/Object;)Z"));
    equals.is_some_and(|method| method.holder.superclass.is_some() && method.holder.name != "java/lang/Enum")
}

/// Restores each static field that tainted code, the initializer of one of `reset_classes`, or application code wrote.
fn undo_writes(t: &Thread, observations: &Observations, reset_classes: &FxHashSet<ClassId>, application: &Walk) {
    for (&field, write) in observations.writes.iter().filter(|(field, _)| field.holder.is_initialized()) {
        let mirror = field.holder.mirror(t);
        // The JDK must go on handing out a lazily created singleton that the application has stored.
        let is_shared =
            mirror.reference_in(field).is_some_and(|it| it.class().loader().privileged && application.contains(it));
        let is_by_reset_class = write.initializers.iter().any(|class| reset_classes.contains(class));
        let is_undone = write.is_tainted || is_by_reset_class || write.is_by_application && !is_shared;
        if is_undone && !crate::snapshot::process_state::is_renewed(field) {
            let old_object = write.old_object.as_ref().map(|object| t.handle(object.get(t)));
            let value = if field.ty.is_reference() {
                Operand::Reference(old_object.as_ref())
            } else {
                Operand::Bits(write.old_bits)
            };
            // SAFETY: the field held the value before, and nothing is compiled in this process.
            unsafe { Store::set(field.ty, value).apply(t, mirror, field.offset as usize) };
        }
    }
}

/// Adds each modified class on whose statics nothing stored depends. Returns also the walk of what is then stored.
fn add_modified_classes<'t>(
    t: &'t Thread,
    observations: &Observations,
    candidates: &[ClassId],
    mut reset_classes: FxHashSet<ClassId>,
) -> (FxHashSet<ClassId>, Walk<'t>) {
    let has_initialized_subtype =
        |class: ClassId| class.subtypes().any(|it| it.is_initialized() && !reset_classes.contains(&it));
    let mut modified: Vec<_> = candidates.to_vec();
    modified.retain(|&class| {
        observations.modified_classes.contains(&class)
            && class.initializer().is_some()
            && !is_linker(class)
            && !reset_classes.contains(&class)
            && !has_initialized_subtype(class)
            && !holds_application_objects(t, class)
    });
    let mut walk = Walk::of_everything_except(t, |class| reset_classes.contains(&class) || modified.contains(&class));
    loop {
        let has_identity = |object: &Obj<'_>| !Known::String.includes(object.class()) && object.mirrored().is_none();
        let is_needed = |&mut class: &mut ClassId| {
            let statics = class.fields.links().filter(|field| field.is_static());
            let mut values = statics.filter_map(|field| class.mirror(t).reference_in(field)).filter(has_identity);
            walk.has_instance_of(class) || values.any(|value| walk.contains(value))
        };
        let needed: Vec<_> = modified.extract_if(.., is_needed).collect();
        if needed.is_empty() {
            reset_classes.extend(modified);
            return (reset_classes, walk);
        }
        walk.add_statics(t, needed);
    }
}

/// Whether a stored class has registered an object with `class`. Its initializer would not do so again.
fn holds_application_objects(t: &Thread, class: ClassId) -> bool {
    let mut walk = Walk::default();
    walk.add_statics(t, [class]);
    walk.objects().map(Obj::class).any(|it| !it.loader().privileged && storable::refusal(it).is_none())
}
