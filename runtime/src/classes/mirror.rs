//! Making the `java.lang.Class` of a class.

use std::sync::atomic::Ordering;

use rjvm_classfile::AccessFlags;

use super::boot::registry;
use crate::gc::roots;
use crate::model::ClassId;
use crate::{Handle, JResult, Known, Thread, field};

/// Gives `class` its mirror. The few classes that come before `java.lang.Class` get theirs in a second call.
pub(super) fn create(t: &mut Thread, class: ClassId, domain: Option<&Handle>, data: Option<&Handle>) -> JResult<()> {
    if !registry().has_mirrors.load(Ordering::Relaxed) {
        return Ok(());
    }
    let class_class = Known::Class.load(t)?;
    let mirror = t.new_mirror(class_class, class.mirror_size)?;
    let mirror = mirror.get(t);
    mirror.set(field::CLASS_KLASS, class.bits() as i32);
    mirror.set_ref(field::CLASS_CLASS_LOADER, class.loader().object.get(t));
    mirror.set_ref(field::CLASS_MODULE, class.module().object.get(t));
    mirror.set_ref(field::CLASS_COMPONENT_TYPE, class.component.map(|component| component.mirror(t)));
    mirror.set_ref(field::CLASS_PROTECTION_DOMAIN, domain.map(|domain| domain.get(t)));
    mirror.set_ref(field::CLASS_CLASS_DATA, data.map(|data| data.get(t)));
    mirror.set(field::CLASS_MODIFIERS, modifiers(class).bits());
    mirror.set(field::CLASS_PRIMITIVE, u8::from(class.is_primitive()));
    roots::publish(class.arena, &class.mirror, mirror);
    Ok(())
}

/// What `Class.getModifiers` gives: for a nested class, the flags that its source had.
fn modifiers(class: ClassId) -> AccessFlags {
    if let Some(component) = class.component {
        let visibility = AccessFlags::PUBLIC | AccessFlags::PRIVATE | AccessFlags::PROTECTED;
        return modifiers(component) & visibility | AccessFlags::FINAL | AccessFlags::ABSTRACT;
    }
    let constants = class.constants();
    let mut rows = class.inner_classes();
    let own = rows.find(|row| row.inner == class.pool.this_class || *constants.class_name(row.inner) == *class.name);
    own.map_or(class.flags, |row| row.access) - AccessFlags::SUPER
}
