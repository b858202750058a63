//! Loading constraints (JVMS 5.3.4): loaders that share a member must agree on the classes in its descriptor.
//!
//! Invariant: a class enters a loader's table only here, so no recorded class breaks a constraint.

use std::iter;

use rjvm_classfile::descriptor;

use super::describe::{kind, placement_with_parent};
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::{Dead, Meta, Symbol};
use crate::model::{ClassId, Constraint, LoaderId};

static RECORDING: Mutex<()> = Mutex::new(Rank::ClassTables, ());

fn representative(part: Meta<Constraint>) -> Meta<Constraint> {
    iter::successors(Some(part), |part| part.merged_into.get()).last().unwrap_or(part)
}

/// Makes the parts of a live loader lead past those in `dead`, without splitting any set. The world is stopped.
pub(super) fn purge_unloaded(loader: LoaderId, dead: &Dead) {
    for part in loader.constraints.iter() {
        let set = representative(part);
        part.class.set(set.class.get().filter(|&class| !dead.contains(class)));
        if dead.contains(set) {
            // This part speaks for the set from now on, and the others find it through the old one.
            part.merged_into.set(None);
            set.merged_into.set(part);
        } else if set != part {
            part.merged_into.set(set);
        }
    }
}

/// Records that `loader` gives `class` for its name, unless it has an answer already. Gives the answer that stands, or
/// the message for a broken constraint.
pub(super) fn record(loader: LoaderId, class: ClassId) -> Result<ClassId, String> {
    let (name, hash) = (class.name, class.name.table_hash());
    let _recording = RECORDING.lock();
    if let Some(recorded) = loader.find(name) {
        return Ok(recorded);
    }
    if let Some(set) = loader.constraints.find(hash, |part| part.name == name).map(representative) {
        let agreed = set.class.get().unwrap_or(class);
        set.class.set(agreed);
        if agreed != class {
            return Err(format!(
                "loader constraint violation: loader {loader} wants to load {} {class}. A different {} with the same \
                 name was previously loaded by {}. ({})",
                kind(class),
                kind(agreed),
                agreed.loader(),
                placement_with_parent(agreed)
            ));
        }
    }
    Ok(loader.classes.find_or_insert(&loader.arena, hash, |other| other.name == name, || class))
}

/// Makes two loaders agree on each class in a field or method descriptor. Fails with a name on which they differ.
pub(super) fn impose(descriptor: Symbol, one: LoaderId, other: LoaderId) -> Result<(), Symbol> {
    if one == other {
        return Ok(());
    }
    let descriptor = descriptor.bytes();
    let constrain = |ty: &[u8]| match descriptor::class_name(&ty[descriptor::dimensions(ty)..]) {
        // No loader but the JDK's can define a class in these packages, and those never define one twice.
        Some(name) if !name.starts_with(b"java/") => unite(Symbol::owned_by(&one.arena, name), one, other),
        _ => Ok(()),
    };
    if descriptor.starts_with(b"(") {
        descriptor::parameters(descriptor).chain([descriptor::result(descriptor)]).try_for_each(constrain)
    } else {
        constrain(descriptor)
    }
}

fn unite(name: Symbol, one: LoaderId, other: LoaderId) -> Result<(), Symbol> {
    if one.find(name).is_some_and(|class| other.find(name) == Some(class)) {
        return Ok(());
    }
    let _recording = RECORDING.lock();
    let [(first, first_class), (second, second_class)] = [one, other].map(|loader| {
        let name = name.keep_with(&loader.arena);
        let part = Constraint { name, merged_into: Default::default(), class: Default::default() };
        let make = || loader.arena.alloc_mutable(part, 0);
        let part = loader.constraints.find_or_insert(&loader.arena, name.table_hash(), |part| part.name == name, make);
        let set = representative(part);
        (set, loader.find(name).or(set.class.get()))
    });
    if first_class.zip(second_class).is_some_and(|(first, second)| first != second) {
        return Err(name);
    }
    second.class.set(first_class.or(second_class));
    if first != second {
        first.merged_into.set(second);
    }
    Ok(())
}
