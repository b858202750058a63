//! Returning a class to its state before initialization, for snapshots.

use crate::model::ClassState;
use crate::{ClassId, Obj, Thread};

/// Zeroes the statics of `class`, of which none may be folded, and drops what `Class` has cached of them.
pub(crate) fn clear_statics(t: &Thread, class: ClassId) {
    class.fields.links().filter(|field| field.is_static()).for_each(|field| clear_field(class.mirror(t), field));
    clear_reflection_caches(t, class);
}

/// Clears the fields in which the mirror of `class` caches enum constants, annotations and members. A JDK may lack any.
pub fn clear_reflection_caches(t: &Thread, class: ClassId) {
    const CACHES: [&str; 4] = ["enumConstants", "enumConstantDirectory", "annotationData", "reflectionData"];
    let mirror = class.mirror(t);
    let caches = mirror.class().fields.links().filter(|field| CACHES.iter().any(|&name| field.name == name));
    caches.for_each(|field| clear_field(mirror, field));
}

/// Sets a field that `object` has to zero. It must not be folded.
pub fn clear_field(object: Obj<'_>, field: crate::FieldId) {
    assert!(object.has_field(field));
    // SAFETY: the object has the field, zero is a value of every type, and nothing is folded.
    unsafe { ((object.address() + field.offset as usize) as *mut u8).write_bytes(0, field.ty.size()) }
}

/// Undoes the initialization of `class`: its statics are zero, and its initializer runs again at its next use.
/// No code may have been compiled, and none may run before [`unlink_uninitialized`].
pub fn uninitialize(t: &Thread, class: ClassId) {
    if class.state() > ClassState::Linked {
        clear_statics(t, class);
        class.set_state(ClassState::Linked);
    }
}
