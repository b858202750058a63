//! The cost model of specialization: estimates from its class how profitable a constant object is.
//!
//! Invariant: correctness depends on none of these estimates.

use rjvm_classfile::descriptor;
use rjvm_optimizer::builder::jdk_names::{self, NameSet};
use rjvm_optimizer::builder::program::SpecializationBenefit;
use rjvm_runtime::execution::constant_fields;
use rjvm_runtime::execution::tiering::store_sites;
use rjvm_runtime::{ClassId, FieldId, Known};

use super::BUDGETS;
use super::classes::declared_class;
use super::constants::instance_fields;

/// The maximum frequently written fields, such as counters, in the root of an object graph.
const MAX_HOT_FIELDS: usize = 2;

/// Whether `class` is a JDK class in `names`, or is nested in one.
fn is_within(class: ClassId, names: NameSet) -> bool {
    class.is_boot() && names.contains_class_or_outer(class.name.bytes())
}

/// Whether a class is one of the JDK's mutable collections, or a part of one.
pub fn is_mutable_collection(class: ClassId) -> bool {
    is_within(class, jdk_names::MUTABLE_COLLECTIONS)
}

pub fn is_pattern(class: ClassId) -> bool {
    is_within(class, jdk_names::PATTERN)
}

/// Whether instances only hold other objects: arrays, and the JDK's collections with their parts.
pub fn is_container(class: ClassId) -> bool {
    class.is_array()
        || is_mutable_collection(class)
        || is_within(class, jdk_names::IMMUTABLE_COLLECTIONS)
        || is_within(class, jdk_names::ARRAY_VIEWS)
}

pub fn is_enum(class: ClassId) -> bool {
    class.ancestry().any(|ancestor| jdk_names::ENUM.contains(ancestor.name.bytes()))
}

/// Strings, boxes and the like are constant arguments of much code that does not depend on them.
fn is_array_or_language_class(class: ClassId) -> bool {
    class.is_array() || class.is_boot() && jdk_names::LANGUAGE_PACKAGE.contains_package_of(class.name.bytes())
}

/// For a compilation that does no partial evaluation.
pub fn estimate_unspecialized_benefit(class: ClassId) -> SpecializationBenefit {
    let is_structured =
        !is_array_or_language_class(class) && instance_fields(class).any(constant_fields::is_always_folded);
    if is_structured { SpecializationBenefit::Structured } else { SpecializationBenefit::Plain }
}

pub fn estimate_benefit(class: ClassId) -> SpecializationBenefit {
    if is_array_or_language_class(class) {
        return SpecializationBenefit::Plain;
    }
    let has_no_state = (class.is_hidden() || !class.is_boot()) && instance_fields(class).next().is_none();
    let (all, finals) = count_fields(class);
    if is_mutable_collection(class) {
        return SpecializationBenefit::Collection;
    }
    if has_high_fan_out(class) || refers_only_to_high_fan_out(class) {
        return SpecializationBenefit::Plain;
    }
    if has_no_state || is_pattern(class) || is_root(class) && !is_enum(class) {
        return SpecializationBenefit::Graph;
    }
    let is_structured = if class.is_boot() {
        finals > 0
            && (2 * finals >= all || jdk_names::LANGUAGE_PACKAGE.contains_ancestor_package_of(class.name.bytes()))
    } else {
        finals > 0 || instance_fields(class).all(store_sites::is_rarely_written)
    };
    if is_structured { SpecializationBenefit::Structured } else { SpecializationBenefit::Plain }
}

/// How many instance fields a class has, and how many of them are final.
fn count_fields(class: ClassId) -> (usize, usize) {
    (instance_fields(class).count(), instance_fields(class).filter(|field| field.is_final()).count())
}

/// Whether a class ties together many parts of an application. It has one instance and much code, whose profiles already
/// say all that knowing the instance would.
fn has_high_fan_out(class: ClassId) -> bool {
    let is_link = |field: &FieldId| {
        descriptor::class_name(&field.descriptor).is_some_and(|name| {
            !name.starts_with(b"[") && !jdk_names::PLATFORM_PACKAGES.contains_ancestor_package_of(name)
        })
    };
    !class.is_boot() && instance_fields(class).filter(is_link).count() > BUDGETS.max_object_fan_out
}

/// Whether all fields of `class` refer to classes with a high fan-out, as those of their inner classes and lambdas do.
fn refers_only_to_high_fan_out(class: ClassId) -> bool {
    let has_high_fan_out_type = |field: FieldId| {
        field.ty.is_reference() && declared_class(field.holder, &field.descriptor).is_some_and(has_high_fan_out)
    };
    !class.is_boot() && instance_fields(class).next().is_some() && instance_fields(class).all(has_high_fan_out_type)
}

/// Whether an object that one call has always had is likely to head a graph that is built once and then only read. An
/// object that is mostly mutable state is more often one of many, each with a long life.
pub fn is_root(class: ClassId) -> bool {
    let (all, finals) = count_fields(class);
    if !class.is_boot() {
        return finals > 0 && 2 * finals >= all && !has_high_fan_out(class) && !refers_only_to_high_fan_out(class);
    }
    let is_immutable =
        finals == all || Known::MethodHandle.includes(class) || is_within(class, jdk_names::IMMUTABLE_COLLECTIONS);
    is_immutable && finals > 0 && !jdk_names::LANGUAGE_PACKAGE.contains_package_of(class.name.bytes())
}

/// Whether an object that a few samples agree on is likely to stay. Samples are weaker evidence than a call's profile,
/// so an object with working state, such as the scanner of one file, does not count.
pub fn is_sampled_root(class: ClassId) -> bool {
    let hot_field_count =
        instance_fields(class).filter(|&field| !field.is_final() && !store_sites::is_rarely_written(field)).count();
    estimate_benefit(class) == SpecializationBenefit::Graph && (class.is_boot() || hot_field_count <= MAX_HOT_FIELDS)
}
