//! Finding a member by name in a class and its supertypes (JVMS 5.4.3.2 to 5.4.3.4).

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::model::meta::Symbol;
use crate::model::{ClassId, FieldId, FieldTraits, MethodId};

/// The field that a reference through `class` means. The VM's injected fields are not found.
pub fn find_field(class: ClassId, name: Symbol, descriptor: Symbol) -> Option<FieldId> {
    let declared = |holder: ClassId| {
        holder.declared_field(name, descriptor).filter(|field| !field.traits.contains(FieldTraits::INJECTED))
    };
    let (mut pending, mut searched) = (SmallVec::<ClassId, 8>::from([class]), FxHashSet::default());
    while let Some(holder) = pending.pop() {
        if let Some(field) = declared(holder) {
            return Some(field);
        }
        // An interface may be reached by more paths than there are classes.
        if !holder.is_interface() || searched.insert(holder) {
            pending.extend(holder.interfaces.iter().chain(&holder.superclass).rev().copied());
        }
    }
    None
}

/// The method that a reference through `class`, which may be an interface, means.
pub fn find_method(class: ClassId, name: Symbol, descriptor: Symbol) -> Option<MethodId> {
    // An interface inherits only the public instance methods of `Object`.
    let visible = |method: &MethodId| {
        !class.is_interface() || method.holder == class || method.flags.is_public() && !method.is_static()
    };
    let declared = class.ancestry().find_map(|ancestor| ancestor.declared_method(name, descriptor)).filter(visible);
    declared.or_else(|| {
        let candidates = maximally_specific(class, name, descriptor);
        sole_default(&candidates).or(candidates.first().copied())
    })
}

pub(super) type Candidates = SmallVec<MethodId, 4>;

/// The maximally-specific superinterface methods of `class`.
pub(super) fn maximally_specific(class: ClassId, name: Symbol, descriptor: Symbol) -> Candidates {
    let declared = class.all_interfaces().filter_map(|interface| interface.declared_method(name, descriptor));
    let all: Candidates = declared.filter(|method| !method.is_static() && !method.flags.is_private()).collect();
    let is_overridden = |method: MethodId| all.iter().any(|&it| it != method && it.holder.is_subtype_of(method.holder));
    all.iter().copied().filter(|&method| !is_overridden(method)).collect()
}

/// The candidate with a body, if exactly one has a body.
pub(super) fn sole_default(candidates: &[MethodId]) -> Option<MethodId> {
    let mut defaults = candidates.iter().filter(|method| !method.is_abstract());
    defaults.next().filter(|_| defaults.next().is_none()).copied()
}
