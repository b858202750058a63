//! Redefinition: giving the methods of a loaded class new code, as an agent asks.
//!
//! The new class file becomes a *revision*: a class that no loader knows, with a constant pool of its own, and with
//! methods whose holder is the redefined class. Invariant: all links lead to the original methods, which pass each call
//! on to their latest replacement. A frame that is running ends with the code that it started with.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_classfile::AttributeKind::{NestHost, NestMembers, PermittedSubclasses, Record};
use rjvm_classfile::{AccessFlags, ClassFile, attribute, mutf8};
use rustc_hash::{FxHashMap, FxHashSet};

use super::binding::get_execution;
use super::build::Blueprint;
use super::define::{Definition, parse};
use super::hierarchy::supertypes;
use super::{all_classes, verify};
use crate::gc::roots;
use crate::model::Class;
use crate::model::compilation_lock;
use crate::model::meta::MetaSlice;
use crate::model::{ClassId, ClassTraits, History, MethodKind, safepoint};
use crate::{JResult, Known, Thread, field};

static HAS_REDEFINED: AtomicBool = AtomicBool::new(false);

/// Whether compiled code must say whose bytecode it holds. The first redefinition discards all that does not.
pub fn has_redefined() -> bool {
    HAS_REDEFINED.load(Ordering::Relaxed)
}

/// Whether `class` can be redefined. The VM knows the frames of a continuation by their methods.
pub fn is_modifiable(class: ClassId) -> bool {
    !class.pool.bytes.is_empty() && !class.is_hidden() && Known::Continuation.loaded() != Some(class)
}

/// The class file that a retransformation of `class` starts from.
pub fn untransformed_bytes(class: &Class) -> &[u8] {
    class.history.get_ref().map_or(&class.pool.bytes, |history| &history.untransformed)
}

/// A new class file for a class.
pub struct Redefinition {
    pub class: ClassId,
    pub bytes: Vec<u8>,
    /// What later retransformations start from, if that changes.
    pub untransformed: Option<Vec<u8>>,
}

/// Redefines all the classes at once, or throws and redefines none. The caller keeps them loaded.
pub fn redefine(t: &mut Thread, redefinitions: &[Redefinition]) -> JResult<()> {
    let files = redefinitions.iter().map(|it| check(t, &it.class, &it.bytes)).collect::<JResult<Vec<_>>>()?;
    // No compilation sees a class change, and no other redefinition comes between.
    compilation_lock::exclude_compilations(t, |t| {
        let revisions: Vec<_> = redefinitions.iter().zip(&files).map(|(it, file)| revise(t, it, file)).collect();
        let classes: Vec<_> = redefinitions.iter().map(|it| it.class).collect();
        safepoint::stop_the_world(t, |t, _| {
            classes.iter().zip(revisions).for_each(|(&class, revision)| replace_methods(class, revision));
            expire_reflection(t, &classes);
        });
        get_execution().invalidate_for_redefinition(t, HAS_REDEFINED.swap(true, Ordering::Relaxed).then_some(&classes));
    });
    Ok(())
}

fn check<'a>(t: &mut Thread, link: &'a ClassId, bytes: &'a [u8]) -> JResult<ClassFile<'a>> {
    let class = *link;
    super::link(t, class)?;
    let is_trusted = !rjvm_options::get().verify_remote;
    let file = parse(t, &Definition { name: Some(link.name.bytes()), bytes, ..Definition::boot() }, is_trusted)?;
    if *file.name() != *class.name {
        let actual = mutf8::to_str(file.name());
        return Err(t.throw(Known::NoClassDefFoundError, format_args!("{} (wrong name: {actual})", class.name)));
    }
    if let Some(change) = forbidden_change(&class.pool.file(), &file) {
        let message = format_args!("class redefinition failed: attempted to {change}");
        return Err(t.throw(Known::UnsupportedOperationException, message));
    }
    if !is_trusted {
        verify::verify_file(t, class, &file)?;
    }
    Ok(file)
}

type Member<'a> = ((&'a [u8], &'a [u8]), AccessFlags);

/// What must stay as it is.
struct Shape<'a> {
    supertypes: Vec<&'a [u8]>,
    /// The nest's host, its members, and the permitted subclasses.
    relatives: [BTreeSet<&'a [u8]>; 3],
    components: Option<Vec<[&'a [u8]; 2]>>,
    fields: Vec<Member<'a>>,
    methods: FxHashMap<(&'a [u8], &'a [u8]), AccessFlags>,
}

impl<'a> Shape<'a> {
    fn of(file: &ClassFile<'a>) -> Self {
        let member = |name, descriptor, access| ((file.pool.utf8(name), file.pool.utf8(descriptor)), access);
        let class_name = |index| file.pool.class_name(index);
        let listed = |kind| attribute::classes(file.attributes.get(kind).unwrap_or_default()).map(class_name).collect();
        let host = file.attributes.index(NestHost).into_iter().map(class_name).collect();
        let components = file.attributes.get(Record).map(attribute::record_components);
        let texts = |it: attribute::RecordComponent| [it.name, it.descriptor].map(|index| file.pool.utf8(index));
        Shape {
            relatives: [host, listed(NestMembers), listed(PermittedSubclasses)],
            components: components.map(|components| components.map(texts).collect()),
            supertypes: file.super_name().into_iter().chain(file.interfaces().map(class_name)).collect(),
            fields: file.fields.iter().map(|it| member(it.name, it.descriptor, it.access)).collect(),
            methods: file.methods.iter().map(|it| member(it.name, it.descriptor, it.access)).collect(),
        }
    }

    fn has_methods_of(&self, other: &Shape<'a>) -> bool {
        other.methods.keys().all(|method| self.methods.contains_key(method))
    }
}

fn forbidden_change<'a>(old_file: &ClassFile<'a>, new_file: &ClassFile<'a>) -> Option<&'static str> {
    let (old, new) = (Shape::of(old_file), Shape::of(new_file));
    let changes = [
        (old.supertypes != new.supertypes, "change superclass or interfaces"),
        (old_file.access != new_file.access, "change the class modifiers"),
        (
            old.relatives != new.relatives || old.components != new.components,
            "change the class NestHost, NestMembers, Record, or PermittedSubclasses attribute",
        ),
        (old.fields != new.fields, "change the schema (add/remove fields)"),
        (!old.has_methods_of(&new), "add a method"),
        (!new.has_methods_of(&old), "delete a method"),
        (old.methods != new.methods, "change method modifiers"),
    ];
    changes.into_iter().find_map(|(is_made, change)| is_made.then_some(change))
}

/// Builds the revision, and adds it to the class's history.
fn revise(t: &Thread, Redefinition { class, bytes, untransformed }: &Redefinition, file: &ClassFile) -> ClassId {
    let revision = Blueprint {
        file,
        bytes,
        name: class.name,
        package: class.package,
        arena: class.arena,
        superclass: class.superclass,
        interfaces: &class.interfaces,
        is_hidden: false,
        is_privileged: class.traits.contains(ClassTraits::PRIVILEGED),
        revised: Some(*class),
    }
    .build();
    roots::publish(class.arena, &revision.mirror, class.mirror(t));
    let (previous, kept) = (class.history.get(), MetaSlice::of(untransformed_bytes(class)));
    let untransformed = untransformed.as_ref().map_or(kept, |bytes| class.arena.alloc_copy(bytes));
    class.history.set(class.arena.alloc(History { untransformed, revision: Some(revision), previous }));
    revision
}

/// The world is stopped. The methods of earlier revisions keep their code, which only their running frames reach.
fn replace_methods(class: ClassId, revision: ClassId) {
    for method in class.methods.iter().filter(|method| method.kind == MethodKind::Bytecode) {
        method.replacement.set(revision.declared_method(method.name, method.descriptor));
        method.reset_entries();
    }
    tracing::info!(target: "class+load", "{class} is redefined");
}

/// Makes `Class` drop the members and annotations that it has cached, for these classes and those that inherit them.
fn expire_reflection(t: &Thread, redefined: &[ClassId]) {
    let redefined: FxHashSet<_> = redefined.iter().collect();
    for class in all_classes(t).into_iter().filter(|&class| supertypes(class).any(|it| redefined.contains(&it))) {
        let mirror = class.mirror(t);
        mirror.set(field::CLASS_REDEFINED_COUNT, mirror.get(field::CLASS_REDEFINED_COUNT).wrapping_add(1));
    }
}
