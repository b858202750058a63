//! The string functions. Each `Get` makes a copy, because most strings are not stored as UTF-16.

use rjvm_classfile::mutf8;
use rjvm_runtime::classes::strings;
use rjvm_runtime::{Handle, JResult, Known, Thread};

use super::Reference;
use super::arrays::{check_region, copy_out};

pub fn new(t: &mut Thread, units: *mut u16, length: i32) -> JResult<Handle> {
    // SAFETY: C code passes this many units.
    t.new_string_utf16(if length <= 0 { &[] } else { unsafe { std::slice::from_raw_parts(units, length as usize) } })
}

pub fn new_utf(t: &mut Thread, bytes: Option<&[u8]>) -> JResult<Option<Handle>> {
    bytes.map(|bytes| t.new_string_mutf8(bytes)).transpose()
}

pub fn length(t: &mut Thread, string: Handle) -> JResult<usize> {
    Ok(strings::units(string.get(t)).len())
}

pub fn utf_length(t: &mut Thread, string: Handle) -> JResult<usize> {
    Ok(strings::units(string.get(t)).map(mutf8::encoded_length).sum())
}

pub fn chars(t: &mut Thread, string: Handle, is_copy: Option<&mut u8>) -> JResult<usize> {
    let bytes: Vec<u8> = strings::units(string.get(t)).flat_map(u16::to_ne_bytes).collect();
    Ok(copy_out(&bytes, is_copy))
}

pub fn utf_chars(t: &mut Thread, string: Handle, is_copy: Option<&mut u8>) -> JResult<usize> {
    Ok(copy_out(&strings::to_mutf8(string.get(t)), is_copy))
}

pub fn release(_: &mut Thread, _string: Reference, copy: *mut libc::c_void) -> JResult<()> {
    // SAFETY: C code passes what `chars` or `utf_chars` gave it.
    unsafe { libc::free(copy) };
    Ok(())
}

fn units_in(t: &mut Thread, string: &Handle, start: i32, length: i32) -> JResult<Vec<u16>> {
    let limit = strings::units(string.get(t)).len();
    match check_region(start, length, limit) {
        Some(range) => Ok(strings::units(string.get(t)).skip(range.start).take(range.len()).collect()),
        None => Err(t.throw_plain(Known::StringIndexOutOfBoundsException)),
    }
}

pub fn region(t: &mut Thread, string: Handle, start: i32, length: i32, buffer: *mut u16) -> JResult<()> {
    for (index, unit) in units_in(t, &string, start, length)?.into_iter().enumerate() {
        // SAFETY: C code passes room for the region.
        unsafe { buffer.add(index).write(unit) };
    }
    Ok(())
}

pub fn utf_region(t: &mut Thread, string: Handle, start: i32, length: i32, buffer: *mut u8) -> JResult<()> {
    let mut bytes = mutf8::from_utf16(units_in(t, &string, start, length)?);
    bytes.push(0);
    if !buffer.is_null() {
        // SAFETY: C code passes room for the region and, as HotSpot writes one, for a terminator.
        unsafe { buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
    Ok(())
}
