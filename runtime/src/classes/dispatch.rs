//! Overriding and selection (JVMS 5.4.5, 5.4.6), and the tables that hold their results.
//!
//! A virtual method table has slots only for methods that classes declare. A method of an interface is always reached
//! through that interface's table, even by `invokevirtual`, and only a class that can have instances has such tables.

use std::sync::atomic::Ordering;

use rjvm_classfile::{AccessFlags, descriptor};
use rustc_hash::FxHashMap;

use super::build::bodiless_method;
use super::describe;
use super::lookup::{maximally_specific, sole_default};
use crate::model::meta::{Meta, Symbol};
use crate::model::{ClassId, Method, MethodId, MethodKind, Package};
use crate::{JResult, Known, Thread, Thrown};

/// What decides a method's place in the tables.
pub(super) struct Declaration {
    pub name: Symbol,
    pub descriptor: Symbol,
    pub flags: AccessFlags,
}

fn can_override(flags: AccessFlags, name: Symbol) -> bool {
    !flags.is_static() && !flags.is_private() && name != "<init>"
}

#[derive(Clone, Copy)]
enum Slot {
    Inherited(MethodId),
    /// The position of one of the class's own methods.
    Own(usize),
}

/// The virtual method table of a class whose methods are not made yet.
pub(super) struct VtablePlan {
    slots: Vec<Slot>,
    /// The table index of each of the class's own methods.
    indices: Vec<u32>,
}

impl VtablePlan {
    pub fn new(flags: AccessFlags, package: Meta<Package>, superclass: Option<ClassId>, own: &[Declaration]) -> Self {
        let mut plan = VtablePlan { slots: Vec::new(), indices: vec![Method::NO_INDEX; own.len()] };
        let virtuals = || own.iter().enumerate().filter(|(_, method)| can_override(method.flags, method.name));
        if flags.is_interface() {
            virtuals().zip(0..).for_each(|((position, _), index)| plan.indices[position] = index);
            return plan;
        }
        if let Some(superclass) = superclass {
            let mut by_name = FxHashMap::with_capacity_and_hasher(own.len(), Default::default());
            by_name.extend(virtuals().map(|(position, method)| ((method.name, method.descriptor), position)));
            for (index, inherited) in superclass.vtable().iter().filter_map(|slot| slot.get()).enumerate() {
                let position = by_name.get(&(inherited.name, inherited.descriptor)).copied();
                // Overriding is transitive, so each method that has held the slot counts.
                let holders = || superclass.ancestry().map_while(|ancestor| ancestor.vtable().get(index)?.get());
                let is_open = || holders().any(|method| !method.flags.is_package_private());
                match position.filter(|_| is_open() || inherited.holder.package == package) {
                    Some(position) => {
                        plan.slots.push(Slot::Own(position));
                        // A method that fewer classes may override than the slot allows needs a slot of its own.
                        if !own[position].flags.is_package_private() || !is_open() {
                            plan.indices[position] = index as u32;
                        }
                    }
                    None => plan.slots.push(Slot::Inherited(inherited)),
                }
            }
        }
        for (position, method) in virtuals() {
            if plan.indices[position] == Method::NO_INDEX && !method.flags.is_final() && !flags.is_final() {
                plan.indices[position] = plan.slots.len() as u32;
                plan.slots.push(Slot::Own(position));
            }
        }
        plan
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn install(&self, class: ClassId) {
        for (method, &index) in class.methods.iter().zip(&self.indices) {
            method.table_index.store(index, Ordering::Relaxed);
        }
        for (cell, &slot) in class.vtable().iter().zip(&self.slots) {
            cell.set(match slot {
                Slot::Inherited(method) => method,
                Slot::Own(position) => class.methods[position].id(),
            });
        }
    }
}

/// The methods of an interface that have a place in its table, in the table's order.
pub(super) fn table_methods(interface: ClassId) -> impl Iterator<Item = MethodId> {
    interface.methods.links().filter(|method| method.table_index() != Method::NO_INDEX)
}

/// Makes the table of each interface of a class that can have instances.
pub(super) fn fill_interface_tables(class: ClassId) {
    let wanted = || class.all_interfaces().flat_map(table_methods);
    let count = wanted().count();
    if count == 0 {
        return;
    }
    let mut declared = FxHashMap::with_capacity_and_hasher(count, Default::default());
    declared.extend(wanted().map(|method| ((method.name, method.descriptor), None)));
    for method in class.ancestry().flat_map(|ancestor| ancestor.methods.links()) {
        if let Some(nearest @ None) = declared.get_mut(&(method.name, method.descriptor)) {
            *nearest = Some(method).filter(|method| can_override(method.flags, method.name));
        }
    }
    let selected: Vec<_> = wanted()
        .map(|method| {
            let selected = declared.get_mut(&(method.name, method.descriptor)).expect("each method was entered");
            *selected = selected.or_else(|| default_for(method, class));
            selected.filter(|selected| selected.flags.is_public()).unwrap_or_else(|| unselectable(method, class))
        })
        .collect();
    let selected = class.arena.alloc_copy(&selected);
    let mut tables = selected.get();
    for slot in class.supertypes.iter() {
        let length = slot.class.filter(|it| it.is_interface()).map_or(0, |it| table_methods(it).count());
        let (table, rest) = tables.split_at(length);
        slot.methods.set(table.first().map(Meta::of));
        tables = rest;
    }
}

fn default_for(method: MethodId, class: ClassId) -> Option<MethodId> {
    sole_default(&maximally_specific(class, method.name, method.descriptor))
}

/// What stands in a table where selection fails.
fn unselectable(method: MethodId, class: ClassId) -> MethodId {
    if method.kind == MethodKind::Unselectable {
        return method;
    }
    let flags = AccessFlags::PUBLIC | AccessFlags::ABSTRACT;
    let declaration = Declaration { name: method.name, descriptor: method.descriptor, flags };
    let stand_in = class.arena.alloc(bodiless_method(method.holder, &declaration, MethodKind::Unselectable));
    stand_in.reset_entries();
    stand_in
}

/// The nearest method of the class or a superclass that overrides `method` of an interface.
pub(crate) fn implementation(method: MethodId, class: ClassId) -> Option<MethodId> {
    let mut declared = class.ancestry().filter_map(|ancestor| ancestor.declared_method(method.name, method.descriptor));
    declared.find(|method| can_override(method.flags, method.name))
}

/// What the class's table for `method`'s interface holds, if the class has that table.
pub(super) fn table_entry(method: MethodId, class: ClassId) -> Option<MethodId> {
    let first = class.find_supertype(method.holder)?.methods.get()?;
    // SAFETY: the table has an entry for each table index of the interface.
    Some(unsafe { *(first.bits() as usize as *const MethodId).add(method.table_index() as usize) })
}

/// The method that a call of `method` runs for a receiver of `class`. `None` if the call would throw.
pub fn try_select(method: MethodId, class: ClassId) -> Option<MethodId> {
    let selected = if !class.is_subtype_of(method.holder) {
        None
    } else if method.table_index() == Method::NO_INDEX {
        Some(method)
    } else if method.holder.is_interface() {
        let search = || implementation(method, class).or_else(|| default_for(method, class));
        table_entry(method, class).or_else(|| search().filter(|selected| selected.flags.is_public()))
    } else {
        class.vtable().get(method.table_index() as usize)?.get()
    };
    selected.filter(|selected| selected.kind != MethodKind::Unselectable)
}

/// Like [`try_select`], and throws where that fails.
pub fn select(t: &mut Thread, method: MethodId, class: ClassId) -> JResult<MethodId> {
    try_select(method, class).ok_or_else(|| selection_error(t, method, class))
}

/// The complaint if `class` inherits several default methods like `method`, of which none is the most specific.
pub(super) fn conflict_of_defaults(method: MethodId, class: ClassId) -> Option<String> {
    let mut defaults = maximally_specific(class, method.name, method.descriptor);
    defaults.retain(|candidate| !candidate.is_abstract());
    defaults.sort_by_key(|default| class.interfaces.iter().position(|it| it.is_subtype_of(default.holder)));
    let names: Vec<_> = defaults.iter().map(|it| format!("{}.{}", it.holder.name, it.name)).collect();
    (names.len() > 1).then(|| format!("Conflicting default methods: {}", names.join(" ")))
}

/// Throws the error of a call of `method` for which a receiver of `class` has nothing to run.
pub fn selection_error(t: &mut Thread, method: MethodId, class: ClassId) -> Thrown {
    let holder = method.holder;
    if !class.is_subtype_of(holder) {
        let message = format_args!("Class {class} does not implement the requested interface {holder}");
        return t.throw(Known::IncompatibleClassChangeError, message);
    }
    match implementation(method, class) {
        Some(found) if holder.is_interface() && !found.flags.is_public() => {
            let signature = class.method_signature(&method.name, &method.descriptor);
            return t.throw(Known::IllegalAccessError, format_args!("'{signature}'"));
        }
        Some(_) => {}
        None => {
            if let Some(conflict) = conflict_of_defaults(method, class) {
                return t.throw(Known::IncompatibleClassChangeError, conflict);
            }
        }
    }
    let message = format!(
        "Receiver class {class} does not define or inherit an implementation of the resolved method 'abstract {} {}({})' \
         of {} {holder}.",
        descriptor::display_type(descriptor::result(&method.descriptor)),
        method.name,
        descriptor::display_parameters(&method.descriptor),
        describe::kind(holder)
    );
    t.throw(Known::AbstractMethodError, message)
}
