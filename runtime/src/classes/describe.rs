//! The phrases with which errors say where a class is from. They match HotSpot's, because programs can see them.

use rjvm_classfile::mutf8;

use crate::model::{ClassId, LoaderId, ModuleId};

/// `class`, `abstract class` or `interface`.
pub(super) fn kind(class: ClassId) -> &'static str {
    match class.flags {
        flags if flags.is_interface() => "interface",
        flags if flags.is_abstract() && !class.is_array() => "abstract class",
        _ => "class",
    }
}

fn module_with_version(module: ModuleId) -> String {
    let is_jdk = module.loader.built_in && module.location().is_some_and(|location| location.starts_with(b"jrt:/"));
    match module.version().filter(|_| !is_jdk) {
        Some(version) => format!("{module}@{version}"),
        None => module.to_string(),
    }
}

fn home(module: ModuleId) -> String {
    format!("in {} of loader {}", module_with_version(module), module.loader)
}

/// `a.B is in unnamed module of loader 'app'`.
pub(super) fn placement(class: ClassId) -> String {
    format!("{class} is {}", home(class.module()))
}

/// Like [`placement`], with the parent of a loader that is not the JDK's.
pub(super) fn placement_with_parent(class: ClassId) -> String {
    match class.loader() {
        loader if loader.built_in => placement(class),
        loader => format!("{}, parent loader {}", placement(class), mutf8::to_str(&loader.parent_name_and_id)),
    }
}

/// Where two classes are from, in one clause if that is the same module.
pub(super) fn placements(one: ClassId, other: ClassId) -> String {
    placements_of(&one.to_string(), one.module(), other)
}

/// Like [`placements`], where the first class is not made yet.
pub(super) fn placements_of(name: &str, module: ModuleId, other: ClassId) -> String {
    if module == other.module() {
        format!("{name} and {other} are {}", home(module))
    } else {
        format!("{name} is {}; {}", home(module), placement(other))
    }
}

/// The message of a `ClassCastException`.
pub fn class_cast_message(from: ClassId, to: ClassId) -> String {
    format!("class {from} cannot be cast to class {to} ({})", placements(from, to))
}

pub(super) fn duplicate_definition(loader: LoaderId, existing: ClassId) -> String {
    let (kind, placement) = (kind(existing), placement_with_parent(existing));
    format!("loader {loader} attempted duplicate {kind} definition for {existing}. ({placement})")
}
