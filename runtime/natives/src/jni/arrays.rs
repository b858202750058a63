//! The array functions.

use std::ops::Range;

use jni_sys::{JNI_ABORT, JNI_COMMIT, JNI_FALSE, JNI_TRUE};
use rjvm_classfile::{BasicType, descriptor};
use rjvm_runtime::classes::arrays::move_elements;
use rjvm_runtime::model::layout::{ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET};
use rjvm_runtime::model::object::Primitive;
use rjvm_runtime::{ClassId, Handle, JResult, Known, Obj, Thread, classes};

use super::entry::{argument, run};
use super::{Environment, Reference};
use crate::abi::AnyResult;
use crate::reflect::array::new_array;

/// A copy of `bytes` for C code to `free`, followed by a terminator of either width. Zero if there is no memory.
pub fn copy_out(bytes: &[u8], is_copy: Option<&mut u8>) -> usize {
    is_copy.into_iter().for_each(|flag| *flag = JNI_TRUE.into());
    // SAFETY: the block has room for the bytes and the terminator.
    unsafe {
        let copy = libc::malloc(bytes.len() + 2).cast::<u8>();
        if !copy.is_null() {
            copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            copy.add(bytes.len()).write_bytes(0, 2);
        }
        copy as usize
    }
}

/// The indices of a region, if it lies within `limit`.
pub fn check_region(start: i32, length: i32, limit: usize) -> Option<Range<usize>> {
    let (start, length) = (usize::try_from(start).ok()?, usize::try_from(length).ok()?);
    (start + length <= limit).then_some(start..start + length)
}

/// The addresses of some elements, which are good until the next safepoint.
fn addresses(array: Obj<'_>, indices: Range<usize>) -> Range<usize> {
    let address = |index: usize| array.address() + ARRAY_BASE_OFFSET as usize + (index << array.class().element_shift);
    address(indices.start)..address(indices.end)
}

fn all_addresses(array: Obj<'_>) -> Range<usize> {
    addresses(array, 0..array.length())
}

pub unsafe extern "C" fn length(environment: Environment, array: Reference) -> AnyResult {
    // SAFETY: C code passes its own environment, and an array.
    unsafe {
        match array.peek(environment, ARRAY_LENGTH_OFFSET, BasicType::Int) {
            Some(length) => AnyResult::new(length),
            None => run(environment, |t| Ok(argument::<Handle>(t, array.0)?.get(t).length())),
        }
    }
}

pub fn new<T: Primitive>(t: &mut Thread, length: i32) -> JResult<Handle> {
    t.new_array(classes::primitive_array_class(T::TYPE), length)
}

pub fn new_of_objects(t: &mut Thread, length: i32, element: ClassId, initial: Reference) -> JResult<Handle> {
    let array = new_array(t, element, length)?;
    if let Some(initial) = initial.get(t) {
        (0..length as usize).for_each(|index| array.get(t).set_element(index, initial));
    }
    Ok(array)
}

fn checked_index(t: &mut Thread, array: &Handle, index: i32) -> JResult<usize> {
    let length = array.get(t).length();
    check_region(index, 1, length).map(|range| range.start).ok_or_else(|| t.throw_out_of_bounds(index, length))
}

pub fn element(t: &mut Thread, array: Handle, index: i32) -> JResult<Reference> {
    let index = checked_index(t, &array, index)?;
    Ok(Reference::local(t, array.get(t).element(index)))
}

pub fn set_element(t: &mut Thread, array: Handle, index: i32, value: Reference) -> JResult<()> {
    let index = checked_index(t, &array, index)?;
    let (array, value) = (array.get(t), value.get(t));
    let (element, stored) = (array.class().component, value.map(Obj::class));
    if let Some((element, stored)) = element.zip(stored).filter(|&(element, stored)| !stored.is_subtype_of(element)) {
        let (innermost, inner) = (element.element_class(), "[]".repeat(descriptor::dimensions(&element.name)));
        let message = format_args!("type mismatch: can not store {stored} to {innermost}[{index}]{inner}");
        return Err(t.throw(Known::ArrayStoreException, message));
    }
    array.set_element(index, value);
    Ok(())
}

pub fn elements(t: &mut Thread, array: Handle, is_copy: Option<&mut u8>) -> JResult<usize> {
    let elements = all_addresses(array.get(t));
    // SAFETY: these are the array's elements, and no safepoint passes.
    Ok(copy_out(unsafe { std::slice::from_raw_parts(elements.start as *const u8, elements.len()) }, is_copy))
}

pub fn release_elements(t: &mut Thread, array: Handle, copy: *mut libc::c_void, mode: i32) -> JResult<()> {
    let elements = all_addresses(array.get(t));
    // SAFETY: C code passes what `elements` gave it for this array.
    unsafe {
        if mode != JNI_ABORT {
            move_elements(copy as usize, elements.start, elements.len());
        }
        if mode != JNI_COMMIT {
            libc::free(copy);
        }
    }
    Ok(())
}

fn region_addresses(t: &mut Thread, array: &Handle, start: i32, length: i32) -> JResult<Range<usize>> {
    let limit = array.get(t).length();
    check_region(start, length, limit).map(|indices| addresses(array.get(t), indices)).ok_or_else(|| {
        let message = match i64::from(start) + i64::from(length) {
            _ if length < 0 => format!("Length {length} is negative"),
            end => format!("Array region {start}..{end} out of bounds for length {limit}"),
        };
        t.throw(Known::ArrayIndexOutOfBoundsException, message)
    })
}

pub fn region(t: &mut Thread, array: Handle, start: i32, length: i32, buffer: *mut u8) -> JResult<()> {
    let region = region_addresses(t, &array, start, length)?;
    // SAFETY: the region lies in the array, and C code passes room for it.
    unsafe { move_elements(region.start, buffer as usize, region.len()) };
    Ok(())
}

pub fn set_region(t: &mut Thread, array: Handle, start: i32, length: i32, buffer: *mut u8) -> JResult<()> {
    let region = region_addresses(t, &array, start, length)?;
    // SAFETY: the region lies in the array, and C code passes as many elements.
    unsafe { move_elements(buffer as usize, region.start, region.len()) };
    Ok(())
}

/// Gives the elements themselves, and holds off collections until they are released.
pub fn critical(t: &mut Thread, array: Handle, is_copy: Option<&mut u8>) -> JResult<usize> {
    is_copy.into_iter().for_each(|flag| *flag = JNI_FALSE.into());
    t.enter_critical();
    Ok(all_addresses(array.get(t)).start)
}

pub fn release_critical(t: &mut Thread) -> JResult<()> {
    t.leave_critical();
    Ok(())
}
