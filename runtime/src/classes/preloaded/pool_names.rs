//! The names of the classes that resolving a constant pool entry involves.
//!
//! Invariant: this reads only the class file. It loads nothing, and an array type counts as its element type.

use rjvm_classfile::{Constant, descriptor};

use crate::model::ClassId;

/// Whether `predicate` holds for a class in the field or method descriptor `text`.
fn any_in_descriptor(text: &[u8], predicate: &mut impl FnMut(&[u8]) -> bool) -> bool {
    let mut is_match =
        |ty: &[u8]| descriptor::class_name(&ty[descriptor::dimensions(ty)..]).is_some_and(&mut *predicate);
    if text.starts_with(b"(") {
        return descriptor::parameters(text).chain([descriptor::result(text)]).any(is_match);
    }
    is_match(text)
}

/// Whether `predicate` holds for a class that the entry at `index` in the constant pool of `holder` names.
pub(crate) fn any_in_entry(holder: ClassId, index: u16, predicate: &mut impl FnMut(&[u8]) -> bool) -> bool {
    let constants = holder.constants();
    match constants.get(index) {
        Some(Constant::Class(_)) => {
            let name = constants.class_name(index);
            if name.starts_with(b"[") { any_in_descriptor(name, predicate) } else { predicate(name) }
        }
        Some(
            Constant::Field { class, .. } | Constant::Method { class, .. } | Constant::InterfaceMethod { class, .. },
        ) => any_in_entry(holder, class, predicate) || any_in_descriptor(constants.member(index).descriptor, predicate),
        Some(Constant::MethodType(text)) => any_in_descriptor(constants.utf8(text), predicate),
        Some(Constant::MethodHandle { member, .. }) => any_in_entry(holder, member, predicate),
        Some(Constant::InvokeDynamic { bootstrap, .. }) => {
            let mut arguments = holder.bootstrap_method(bootstrap).into_iter().flat_map(|row| row.arguments());
            any_in_descriptor(constants.member(index).descriptor, predicate)
                || arguments.any(|argument| any_in_entry(holder, argument, predicate))
        }
        // A snapshot holds no resolved dynamic constant that names an unused class.
        _ => false,
    }
}
