//! Boxing and unboxing values whose type is known only at run time.

use rjvm_classfile::BasicType;

use crate::model::primitives::{load, store};
use crate::{Handle, JResult, Known, Obj, Thread};

const BOXES: [(BasicType, Known); 8] = [
    (BasicType::Int, Known::Integer),
    (BasicType::Long, Known::Long),
    (BasicType::Double, Known::Double),
    (BasicType::Boolean, Known::Boolean),
    (BasicType::Float, Known::Float),
    (BasicType::Char, Known::Character),
    (BasicType::Byte, Known::Byte),
    (BasicType::Short, Known::Short),
];

/// The address of a box's only instance field.
fn value_address(boxed: Obj<'_>) -> usize {
    let value = boxed.class().fields.links().find(|field| !field.is_static());
    boxed.address() + value.expect("a box has a value").offset as usize
}

/// A value as an object: a new box, the reference itself, or null for `void`.
///
/// # Safety
/// A reference in `bits` is current.
pub unsafe fn to_object(t: &mut Thread, ty: BasicType, bits: u64) -> JResult<Option<Handle>> {
    let Some((_, class)) = BOXES.into_iter().find(|&(boxed, _)| boxed == ty) else {
        // SAFETY: the caller's promise.
        return Ok(t.keep(unsafe { Obj::from_bits(t, if ty.is_reference() { bits as u32 } else { 0 }) }));
    };
    let class = class.initialize(t)?;
    let boxed = t.new_instance(class)?;
    // SAFETY: the box is new, and its value has this type.
    unsafe { store(value_address(boxed.get(t)), ty, bits) };
    Ok(Some(boxed))
}

/// The type and value in a box.
pub fn unbox(object: Obj<'_>) -> Option<(BasicType, u64)> {
    let (ty, _) = BOXES.into_iter().find(|(_, class)| class.loaded() == Some(object.class()))?;
    // SAFETY: the box's value has this type.
    Some((ty, unsafe { load(value_address(object), ty) }))
}
