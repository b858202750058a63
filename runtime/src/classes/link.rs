//! Linking (JVMS 5.4): verification, interface tables, and the loading constraints of overriding.
//!
//! Invariant: before a class is linked it has no instances and is in no list of subtypes, so compiled code ignores it.

use std::sync::atomic::Ordering;

use super::describe::{kind, placement_with_parent};
use super::initialize::{release, wait_for_release};
use super::{constraints, dispatch, hierarchy};
use crate::model::{ClassId, ClassState, MethodId};
use crate::{JResult, Known, Thread};

/// Links a class and its supertypes.
#[inline]
pub fn link(t: &mut Thread, class: ClassId) -> JResult<()> {
    super::preloaded::mark_linked(class);
    if class.state() == ClassState::Loaded { link_loaded(t, class) } else { Ok(()) }
}

fn link_loaded(t: &mut Thread, class: ClassId) -> JResult<()> {
    t.check_stack()?;
    let _held = class.hold(t);
    for &supertype in class.superclass.iter().chain(class.interfaces.iter()) {
        link(t, supertype)?;
    }
    // Threads that race here each do this part, because it may run a class loader.
    super::verify::verify(t, class)?;
    if class.instance_size != 0 {
        dispatch::fill_interface_tables(class);
    }
    constrain_overrides(class).map_err(|violation| t.throw(Known::LinkageError, violation))?;

    while class.state() == ClassState::Loaded {
        if class.initializing_thread.compare_exchange(0, t.id, Ordering::Acquire, Ordering::Relaxed).is_err() {
            wait_for_release(t, class, |class| class.state() == ClassState::Loaded);
            continue;
        }
        let state = class.state();
        if state == ClassState::Loaded {
            hierarchy::add_to_supertypes(class);
            super::binding::get_execution().invalidate_for_subclass(t, class);
        }
        release(class, state.max(ClassState::Linked));
    }
    Ok(())
}

/// JVMS 5.4.2: a method and one that it overrides must mean the same classes by their descriptor.
fn constrain_overrides(class: ClassId) -> Result<(), String> {
    if class.is_boot() {
        return Ok(());
    }
    let agree = |one: MethodId, other: MethodId| {
        constraints::impose(one.descriptor, one.holder.loader(), other.holder.loader())
    };
    let inherited = class.superclass.as_ref().map_or(&[][..], |superclass| superclass.vtable());
    for (selected, overridden) in class.vtable().iter().zip(inherited).filter_map(|(a, b)| a.get().zip(b.get())) {
        agree(selected, overridden).map_err(|name| {
            let (one, other) = (selected.holder, overridden.holder);
            format!(
                "loader constraint violation for class {class}: when selecting overriding method '{}' the class loader \
                 {} of the selected method's type {one} and the class loader {} for its super type {other} have \
                 different Class objects for the type {} used in the signature ({}; {})",
                selected.signature(),
                one.loader(),
                other.loader(),
                rjvm_classfile::descriptor::external_name(&name),
                placement_with_parent(one),
                placement_with_parent(other)
            )
        })?;
    }
    for method in class.all_interfaces().flat_map(dispatch::table_methods) {
        let Some(selected) = dispatch::table_entry(method, class) else { continue };
        agree(selected, method).map_err(|name| {
            let (interface, holder) = (method.holder, selected.holder);
            format!(
                "loader constraint violation in interface itable initialization for class {class}: when selecting \
                 method '{}' the class loader {} for super interface {interface}, and the class loader {} of the \
                 selected method's {}, {holder} have different Class objects for the type {} used in the signature \
                 ({}; {})",
                method.signature(),
                interface.loader(),
                holder.loader(),
                kind(holder),
                rjvm_classfile::descriptor::external_name(&name),
                placement_with_parent(interface),
                placement_with_parent(holder)
            )
        })?;
    }
    Ok(())
}
