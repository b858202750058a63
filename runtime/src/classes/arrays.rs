//! Filling and copying Java arrays.
//!
//! Invariant: a copy moves whole elements, so that a racing reader never sees half of one.

use rjvm_classfile::descriptor;

use crate::gc::barrier;
use crate::model::handle::Handle;
use crate::model::known::Known;
use crate::model::layout::ARRAY_BASE_OFFSET;
use crate::model::object::Obj;
use crate::model::thread::{JResult, Thread};
use crate::model::value::ToWord;
use crate::model::{ClassId, ClassKind};

impl Thread {
    /// Makes an array of `element`s, one for each item. `make` gives a handle or a class, which may be optional.
    pub fn collect_array<Item, Element: ToWord>(
        &mut self,
        element: ClassId,
        items: impl IntoIterator<Item = Item, IntoIter: ExactSizeIterator>,
        mut make: impl FnMut(&mut Thread, Item) -> JResult<Element>,
    ) -> JResult<Handle> {
        let items = items.into_iter();
        let array = self.new_object_array(element, items.len() as i32)?;
        for (index, item) in items.enumerate() {
            let value = make(self, item)?;
            // SAFETY: the value is a reference, and no safepoint lies between reading and storing it.
            array.get(self).set_element(index, unsafe { Obj::from_bits(self, value.to_word(self) as u32) });
        }
        Ok(array)
    }

    pub fn new_byte_array(&mut self, bytes: &[u8]) -> JResult<Handle> {
        // SAFETY: both types have the same size, and no invalid values.
        self.new_primitive_array(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast::<i8>(), bytes.len()) })
    }
}

/// One side of a copy: an array, if the caller kept the rules, and the first index in it.
pub type Position<'t> = (Option<Obj<'t>>, i32);

/// The exception that a copy must throw.
pub struct CopyError(Known, Option<String>);

impl CopyError {
    pub fn throw(self, t: &mut Thread) -> crate::Thrown {
        match self.1 {
            Some(message) => t.throw(self.0, message),
            None => t.throw_plain(self.0),
        }
    }
}

/// `System.arraycopy`. It passes no safepoint.
#[inline]
pub fn copy((source, from): Position<'_>, (target, to): Position<'_>, length: i32) -> Result<(), CopyError> {
    let (Some(source), Some(target)) = (source, target) else {
        return Err(CopyError(Known::NullPointerException, None));
    };
    let (source_class, target_class) = (source.class(), target.class());
    let references = source_class.kind == ClassKind::ReferenceArray;
    if !source_class.is_array()
        || source_class != target_class && !(references && target_class.kind == source_class.kind)
    {
        return Err(type_error(source_class, target_class));
    }
    let fits = |array: Obj<'_>, start: i32| start >= 0 && start as usize + length as usize <= array.length();
    if length < 0 || !fits(source, from) || !fits(target, to) {
        return Err(bounds_error((source, from), (target, to), length));
    }
    let (from, to, length) = (from as usize, to as usize, length as usize);
    if source_class != target_class && !source_class.is_subtype_of(target_class) {
        return copy_checked((source, from), (target, to), length);
    }
    let shift = source_class.element_shift;
    let offset = |index: usize| ARRAY_BASE_OFFSET as usize + (index << shift);
    let (source, target) = (source.address() + offset(from), target.address() + offset(to));
    // SAFETY: both ranges lie within arrays of one element size, and the target's class admits the source's elements.
    unsafe {
        if references {
            move_references(source, target, length << shift)
        } else {
            move_elements(source, target, length << shift)
        }
    }
    Ok(())
}

/// Copies `bytes` bytes between ranges that may overlap, and tears no element to which both are aligned.
///
/// # Safety
/// The ranges are valid.
#[inline]
pub unsafe extern "C" fn move_elements(source: usize, target: usize, bytes: usize) {
    // The C library moves the widest units that the length allows, each at a multiple of the element size, and the
    // processor does not split an aligned element within such a unit.
    // SAFETY: the caller's promise.
    unsafe { std::ptr::copy(source as *const u8, target as *mut u8, bytes) }
}

/// Like [`move_elements`], inside the write barrier.
///
/// # Safety
/// The ranges lie in arrays of references, and the target's class admits the source's elements.
pub unsafe extern "C" fn move_references(source: usize, target: usize, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { barrier::store_references(target..target + bytes, || move_elements(source, target, bytes)) }
}

fn copy_checked(
    (source, from): (Obj<'_>, usize),
    (target, to): (Obj<'_>, usize),
    length: usize,
) -> Result<(), CopyError> {
    let component = |array: Obj<'_>| array.class().component.expect("a reference array has a component");
    let (source_element, target_element) = (component(source), component(target));
    let (mut fitting, mut result, mut copied) = (target_element, Ok(()), 0);
    let offset = |index| ARRAY_BASE_OFFSET as usize + index * size_of::<u32>();
    let mut copy_elements = || {
        while copied < length {
            // SAFETY: the caller has checked the range.
            let element = unsafe { source.read_reference(offset(from + copied)) };
            let class = element.map_or(fitting, Obj::class);
            if class != fitting && !class.is_subtype_of(target_element) {
                let message = if target_element.is_subtype_of(source_element) {
                    format!(
                        "arraycopy: element type mismatch: can not cast one of the elements of {source_element}[] to the \
                     type of the destination array, {target_element}"
                    )
                } else {
                    format!("arraycopy: type mismatch: can not copy {source_element}[] into {target_element}[]")
                };
                result = Err(CopyError(Known::ArrayStoreException, Some(message)));
                break;
            }
            // SAFETY: as above. The element fits, and this runs inside the write barrier.
            unsafe { target.write(offset(to + copied), Obj::nullable_bits(element)) };
            (fitting, copied) = (class, copied + 1);
        }
    };
    // SAFETY: the caller has checked the range.
    unsafe { barrier::store_references(target.get_slot_range(offset(to), length), &mut copy_elements) };
    result
}

/// What messages call an array's elements.
fn element_name(array: ClassId) -> String {
    match array.kind {
        ClassKind::ReferenceArray => "object array".to_owned(),
        _ => descriptor::display_type(&array.name[1..]).to_string(),
    }
}

#[cold]
fn type_error(source: ClassId, target: ClassId) -> CopyError {
    let message = if !source.is_array() {
        format!("arraycopy: source type {source} is not an array")
    } else if !target.is_array() {
        format!("arraycopy: destination type {target} is not an array")
    } else {
        format!("arraycopy: type mismatch: can not copy {}[] into {}[]", element_name(source), element_name(target))
    };
    CopyError(Known::ArrayStoreException, Some(message))
}

#[cold]
fn bounds_error((source, from): (Obj<'_>, i32), (target, to): (Obj<'_>, i32), length: i32) -> CopyError {
    let outside = |what: &str, index: i64, array: Obj<'_>| {
        format!("arraycopy: {what} index {index} out of bounds for {}[{}]", element_name(array.class()), array.length())
    };
    let end = |start: i32| i64::from(start) + i64::from(length);
    let message = if from < 0 {
        outside("source", from.into(), source)
    } else if to < 0 {
        outside("destination", to.into(), target)
    } else if length < 0 {
        format!("arraycopy: length {length} is negative")
    } else if end(from) > source.length() as i64 {
        outside("last source", end(from), source)
    } else {
        outside("last destination", end(to), target)
    };
    CopyError(Known::ArrayIndexOutOfBoundsException, Some(message))
}
