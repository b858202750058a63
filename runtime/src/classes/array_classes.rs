//! The classes that have no class file: primitive types and arrays (JVMS 5.3.3).
//!
//! Invariant: if an array class exists, so do the array classes of all its component's supertypes.

use rjvm_classfile::{AccessFlags, BasicType, descriptor};

use super::boot::registry;
use super::hierarchy::{self, OUTSIDE_DISPLAY, Unpublished};
use super::mirror;
use crate::model::meta::Symbol;
use crate::model::{Class, ClassId, ClassKind, ClassState, ClassTraits};
use crate::{JResult, Known, Thread};

const NO_INSTANCES_BY_NEW: AccessFlags = AccessFlags::FINAL.union(AccessFlags::ABSTRACT);

/// The class of `int`, `void` or another primitive type.
pub fn primitive_class(ty: BasicType) -> ClassId {
    registry().primitives[ty as usize].get().expect("a primitive type")
}

/// The class of arrays of a primitive type.
pub fn primitive_array_class(ty: BasicType) -> ClassId {
    primitive_class(ty).array_class.get().expect("a type that has values")
}

pub(super) fn create_primitives(t: &mut Thread) -> JResult<()> {
    let object = Known::Object.load(t)?;
    for ty in BasicType::ALL.into_iter().filter(|ty| !ty.is_reference()) {
        let class = Class {
            kind: ClassKind::Primitive,
            element_type: ty,
            flags: NO_INSTANCES_BY_NEW | AccessFlags::PUBLIC,
            ..hierarchy::blank(Symbol::intern(ty.name()), object.arena, object.package)
        };
        let class = Unpublished::new(class, std::iter::empty()).id();
        class.set_state(ClassState::Initialized);
        mirror::create(t, class, None, None)?;
        registry().primitives[ty as usize].set(class);
        if ty != BasicType::Void {
            hierarchy::add_to_supertypes(array_class(t, class)?);
        }
    }
    Ok(())
}

/// The class of arrays of `component`. There is none of `void`, or with more than 255 dimensions.
#[inline]
pub fn array_class(t: &mut Thread, component: ClassId) -> JResult<ClassId> {
    component.array_class.get().map_or_else(|| create_array_class(t, component), Ok)
}

#[cold]
fn create_array_class(t: &mut Thread, component: ClassId) -> JResult<ClassId> {
    t.check_stack()?;
    let element_type = if component.is_primitive() { component.element_type } else { BasicType::Reference };
    if element_type == BasicType::Void || descriptor::dimensions(&component.name) == descriptor::MAX_DIMENSIONS {
        return Err(t.throw_plain(Known::IllegalArgumentException));
    }
    let object = Known::Object.load(t)?;
    let interfaces = [Known::Cloneable.load(t)?, Known::Serializable.load(t)?];
    let mut supertypes = vec![object, interfaces[0], interfaces[1]];
    for supertype in hierarchy::supertypes(component).filter(|&supertype| supertype != component) {
        supertypes.push(array_class(t, supertype)?);
    }
    let mut name = vec![b'['];
    component.write_descriptor(&mut name);
    let class = Class {
        depth: if component.is_primitive() { 1 } else { (component.depth + 1).min(OUTSIDE_DISPLAY) },
        kind: if component.is_primitive() { ClassKind::PrimitiveArray } else { ClassKind::ReferenceArray },
        element_type,
        element_shift: element_type.size().ilog2() as u8,
        traits: ClassTraits::CLONEABLE,
        flags: NO_INSTANCES_BY_NEW | component.flags & AccessFlags::PUBLIC,
        component: Some(component),
        superclass: Some(object),
        interfaces: component.arena.alloc_copy(&interfaces),
        vtable_length: object.vtable_length,
        ..hierarchy::blank(Symbol::owned_by(&component.arena, name), component.arena, component.package)
    };
    let class = Unpublished::new(class, supertypes.into_iter()).id();
    class.vtable().iter().zip(object.vtable()).for_each(|(slot, inherited)| slot.set(inherited.get()));
    class.set_state(ClassState::Initialized);
    mirror::create(t, class, None, None)?;
    Ok(component.array_class.get_or_init(|| class))
}
