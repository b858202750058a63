//! `java.lang.reflect.Array`.

use rjvm_classfile::{BasicType, descriptor};
use rjvm_runtime::classes::boxing;
use rjvm_runtime::model::layout::ARRAY_BASE_OFFSET;
use rjvm_runtime::model::object::Primitive;
use rjvm_runtime::model::primitives;
use rjvm_runtime::model::value::{ToWord, Word};
use rjvm_runtime::{ClassId, Handle, JResult, Known, Thread, classes};

use crate::builtin::natives;

natives! {
    "java/lang/reflect/Array" {
        "newArray" => new_array,
        "multiNewArray" => new_multi_array,
        "getLength" => |t: &mut Thread, array: Handle| Ok(length(t, &array)? as i32),
        "get" => get,
        "set" => set,
        "getBoolean" => get_primitive::<u8>, "setBoolean" => set_primitive::<u8>,
        "getByte" => get_primitive::<i8>, "setByte" => set_primitive::<i8>,
        "getChar" => get_primitive::<u16>, "setChar" => set_primitive::<u16>,
        "getShort" => get_primitive::<i16>, "setShort" => set_primitive::<i16>,
        "getInt" => get_primitive::<i32>, "setInt" => set_primitive::<i32>,
        "getLong" => get_primitive::<i64>, "setLong" => set_primitive::<i64>,
        "getFloat" => get_primitive::<f32>, "setFloat" => set_primitive::<f32>,
        "getDouble" => get_primitive::<f64>, "setDouble" => set_primitive::<f64>,
    }
}

fn array_class(t: &mut Thread, element: ClassId, dimensions: usize) -> JResult<ClassId> {
    let is_void = element.is_primitive() && element.element_type == BasicType::Void;
    if is_void || descriptor::dimensions(&element.name) + dimensions > descriptor::MAX_DIMENSIONS {
        return Err(t.throw_plain(Known::IllegalArgumentException));
    }
    (0..dimensions).try_fold(element, |class, _| classes::array_class(t, class))
}

pub fn new_array(t: &mut Thread, element: ClassId, length: i32) -> JResult<Handle> {
    let class = array_class(t, element, 1)?;
    t.new_array(class, length)
}

fn new_multi_array(t: &mut Thread, element: ClassId, lengths: Handle) -> JResult<Handle> {
    let lengths = lengths.get(t).elements::<i32>().to_vec();
    if !(1..=descriptor::MAX_DIMENSIONS).contains(&lengths.len()) {
        return Err(t.throw_plain(Known::IllegalArgumentException));
    }
    let class = array_class(t, element, lengths.len())?;
    t.new_multi_array(class, &lengths)
}

fn length(t: &mut Thread, array: &Handle) -> JResult<usize> {
    if !array.get(t).class().is_array() {
        return Err(t.throw(Known::IllegalArgumentException, "Argument is not an array"));
    }
    Ok(array.get(t).length())
}

/// An element's type and its offset.
fn locate(t: &mut Thread, array: &Handle, index: i32) -> JResult<(BasicType, usize)> {
    if index as usize >= length(t, array)? {
        return Err(t.throw_plain(Known::ArrayIndexOutOfBoundsException));
    }
    let class = array.get(t).class();
    Ok((class.element_type, ARRAY_BASE_OFFSET as usize + ((index as usize) << class.element_shift)))
}

fn read(t: &mut Thread, array: &Handle, index: i32) -> JResult<(BasicType, u64)> {
    let (ty, offset) = locate(t, array, index)?;
    // SAFETY: the array has this element.
    Ok((ty, unsafe { primitives::load(array.get(t).address() + offset, ty) }))
}

fn get(t: &mut Thread, array: Handle, index: i32) -> JResult<Option<Handle>> {
    let (ty, bits) = read(t, &array, index)?;
    // SAFETY: no safepoint has passed since the element was read.
    unsafe { boxing::to_object(t, ty, bits) }
}

fn widen(t: &mut Thread, (from, bits): (BasicType, u64), to: BasicType) -> JResult<u64> {
    if from.is_reference() || to.is_reference() {
        return Err(t.throw(Known::IllegalArgumentException, "Argument is not an array of primitive type"));
    }
    primitives::widen(from, to, bits).ok_or_else(|| t.throw(Known::IllegalArgumentException, "argument type mismatch"))
}

fn get_primitive<T: Primitive>(t: &mut Thread, array: Handle, index: i32) -> JResult<Word> {
    let value = read(t, &array, index)?;
    widen(t, value, T::TYPE).map(Word)
}

fn write(t: &mut Thread, array: &Handle, index: i32, value: (BasicType, u64)) -> JResult<()> {
    let (ty, offset) = locate(t, array, index)?;
    let bits = widen(t, value, ty)?;
    // SAFETY: the array has this element, and a primitive only widens to a primitive.
    unsafe { primitives::store(array.get(t).address() + offset, ty, bits) };
    Ok(())
}

fn set_primitive<T: Primitive + ToWord>(t: &mut Thread, array: Handle, index: i32, value: T) -> JResult<()> {
    write(t, &array, index, (T::TYPE, value.to_word(t)))
}

fn set(t: &mut Thread, array: Handle, index: i32, value: Option<Handle>) -> JResult<()> {
    let (ty, _) = locate(t, &array, index)?;
    let value = value.map(|value| value.get(t));
    if !ty.is_reference() {
        return match value.map(boxing::unbox) {
            Some(Some(value)) => write(t, &array, index, value),
            Some(None) => Err(t.throw(Known::IllegalArgumentException, "argument type mismatch")),
            None => Err(t.throw_plain(Known::IllegalArgumentException)),
        };
    }
    if value.zip(array.get(t).class().component).is_some_and(|(value, element)| !value.is_instance_of(element)) {
        return Err(t.throw(Known::IllegalArgumentException, "array element type mismatch"));
    }
    array.get(t).set_element(index as usize, value);
    Ok(())
}
