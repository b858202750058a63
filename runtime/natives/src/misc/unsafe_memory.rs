//! `Unsafe`: loads, stores and atomic updates, and native memory.
//!
//! Invariant: a store into an object goes through [`constant_fields::store`]. The bulk operations need not, because
//! the JDK allows them only primitive arrays. Everything else rests on the promises that a caller of `Unsafe` makes.

use std::sync::atomic::{Ordering, fence};

use rjvm_classfile::BasicType;
use rjvm_runtime::classes::arrays::move_elements;
use rjvm_runtime::execution::constant_fields::{self, Operand, Route, Store, Update, stable};
use rjvm_runtime::execution::mapped_files::run_bulk_access;
use rjvm_runtime::model::layout::REFERENCE_SHIFT;
use rjvm_runtime::model::object::Primitive;
use rjvm_runtime::model::primitives;
use rjvm_runtime::model::value::{FromWord, ToWord, Word};
use rjvm_runtime::{Handle, JResult, Known, Obj, Thread};

use crate::builtin::natives;

natives! {
    "jdk/internal/misc/Unsafe" {
        "getBoolean" => get::<u8>, "getBooleanVolatile" => get::<u8>,
        "putBoolean" => put::<u8, false>, "putBooleanVolatile" => put::<u8, true>,
        "getByte" => get::<i8>, "getByteVolatile" => get::<i8>,
        "putByte" => put::<i8, false>, "putByteVolatile" => put::<i8, true>,
        "getChar" => get::<u16>, "getCharVolatile" => get::<u16>,
        "putChar" => put::<u16, false>, "putCharVolatile" => put::<u16, true>,
        "getShort" => get::<i16>, "getShortVolatile" => get::<i16>,
        "putShort" => put::<i16, false>, "putShortVolatile" => put::<i16, true>,
        "getInt" => get::<i32>, "getIntVolatile" => get::<i32>,
        "putInt" => put::<i32, false>, "putIntVolatile" => put::<i32, true>,
        "getLong" => get::<i64>, "getLongVolatile" => get::<i64>,
        "putLong" => put::<i64, false>, "putLongVolatile" => put::<i64, true>,
        "getFloat" => get::<f32>, "getFloatVolatile" => get::<f32>,
        "putFloat" => put::<f32, false>, "putFloatVolatile" => put::<f32, true>,
        "getDouble" => get::<f64>, "getDoubleVolatile" => get::<f64>,
        "putDouble" => put::<f64, false>, "putDoubleVolatile" => put::<f64, true>,
        "getReference" => get_reference, "getReferenceVolatile" => get_reference,
        "putReference" => put::<Object, false>, "putReferenceVolatile" => put::<Object, true>,
        "compareAndExchangeInt" => compare::<i32, true>, "compareAndSetInt" => compare::<i32, false>,
        "compareAndExchangeLong" => compare::<i64, true>, "compareAndSetLong" => compare::<i64, false>,
        "compareAndExchangeReference" => compare::<Object, true>, "compareAndSetReference" => compare::<Object, false>,
        "fullFence" => full_fence,
        "allocateMemory0" => |t: &mut Thread, this, size| reallocate(t, this, 0, size),
        "reallocateMemory0" => reallocate,
        "freeMemory0" => free,
        "setMemory0" => set_memory,
        "copyMemory0" => copy_memory,
        "copySwapMemory0" => copy_swapping,
        "getLoadAverage0" => load_average,
    }
}

/// What a base, which may be null, and an offset stand for until the next safepoint.
fn address(base: Word, offset: i64) -> usize {
    ((base.0 as u32 as usize) << REFERENCE_SHIFT).wrapping_add(offset as usize)
}

fn get<T: Primitive>(_: &mut Thread, _: Word, base: Word, offset: i64) -> JResult<Word> {
    // SAFETY: the caller of `Unsafe` names a place that can be read.
    let bits = unsafe { primitives::load(address(base, offset), T::TYPE) };
    Ok(Word(if T::TYPE == BasicType::Boolean { (bits != 0).into() } else { bits }))
}

fn get_reference(t: &mut Thread, _: Word, mut base: Word, offset: i64) -> JResult<Word> {
    // SAFETY: `base` is a reference argument, and no safepoint has passed.
    let object = unsafe { Obj::from_bits(t, base.0 as u32) };
    if let Some(object) = t.keep(object.filter(|&object| !stable::is_readable_offset(object, offset as usize))) {
        stable::expose_offset(t, &object, offset as usize);
        base = Word(object.to_word(t));
    }
    // SAFETY: the caller of `Unsafe` names a reference field or element.
    Ok(Word(unsafe { primitives::load(address(base, offset), BasicType::Reference) }))
}

/// What a native of `Unsafe` can store.
trait Value {
    const TYPE: BasicType;

    fn operand(&self, t: &Thread) -> Operand<'_>;
}

impl<T: Primitive + ToWord> Value for T {
    const TYPE: BasicType = <T as Primitive>::TYPE;

    fn operand(&self, t: &Thread) -> Operand<'_> {
        Operand::Bits(self.to_word(t))
    }
}

/// A reference that may be null.
struct Object(Option<Handle>);

impl FromWord for Object {
    unsafe fn from_word(t: &Thread, word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(Object(unsafe { Handle::from_word(t, word) }))
    }
}

impl Value for Object {
    const TYPE: BasicType = BasicType::Reference;

    fn operand(&self, _: &Thread) -> Operand<'_> {
        Operand::Reference(self.0.as_ref())
    }
}

fn update(t: &mut Thread, base: Option<Handle>, offset: i64, store: Store<'_>) -> JResult<Word> {
    // SAFETY: the caller of `Unsafe` names a place that may hold the value.
    let result = unsafe {
        match base {
            Some(base) => constant_fields::store(t, &base, offset as usize, store, Route::Unsafe)?,
            None if store.ty.is_reference() => return Err(t.throw_plain(Known::NullPointerException)),
            None => store.apply_at(t, offset as usize),
        }
    };
    Ok(Word(result))
}

fn put<T: Value, const VOLATILE: bool>(
    t: &mut Thread,
    _: Word,
    base: Option<Handle>,
    offset: i64,
    value: T,
) -> JResult<Word> {
    let kind = if VOLATILE { Update::SetVolatile } else { Update::Set };
    update(t, base, offset, Store { update: kind, ..Store::set(T::TYPE, value.operand(t)) })
}

fn compare<T: Value, const EXCHANGE: bool>(
    t: &mut Thread,
    _: Word,
    base: Option<Handle>,
    offset: i64,
    expected: T,
    value: T,
) -> JResult<Word> {
    let kind = if EXCHANGE { Update::CompareAndExchange } else { Update::CompareAndSet };
    update(t, base, offset, Store { ty: T::TYPE, update: kind, value: value.operand(t), expected: expected.operand(t) })
}

fn full_fence(_: &mut Thread) -> JResult<()> {
    fence(Ordering::SeqCst);
    Ok(())
}

fn reallocate(_: &mut Thread, _: Word, block: i64, size: i64) -> JResult<i64> {
    // SAFETY: the caller of `Unsafe` passes zero or a block that it allocated.
    Ok(unsafe { libc::realloc(block as _, size as usize) } as i64)
}

fn free(_: &mut Thread, _: Word, block: i64) -> JResult<()> {
    // SAFETY: the caller of `Unsafe` passes a block that it allocated.
    unsafe { libc::free(block as _) };
    Ok(())
}

fn set_memory(_: &mut Thread, _: Word, base: Word, offset: i64, size: i64, value: u8) -> JResult<()> {
    // SAFETY: the caller of `Unsafe` names a range that can be written.
    unsafe { run_bulk_access(|| (address(base, offset) as *mut u8).write_bytes(value, size as usize)) };
    Ok(())
}

fn copy_memory(_: &mut Thread, _: Word, source: Word, from: i64, target: Word, to: i64, size: i64) -> JResult<()> {
    // SAFETY: the caller of `Unsafe` names valid ranges.
    unsafe { run_bulk_access(|| move_elements(address(source, from), address(target, to), size as usize)) };
    Ok(())
}

#[expect(clippy::too_many_arguments, reason = "the JDK's signature")]
fn copy_swapping(
    t: &mut Thread,
    this: Word,
    source: Word,
    from: i64,
    target: Word,
    to: i64,
    size: i64,
    element_size: i64,
) -> JResult<()> {
    copy_memory(t, this, source, from, target, to, size)?;
    if t.has_faulted.load(Ordering::Relaxed) {
        return Err(t.throw_fault());
    }
    // SAFETY: the caller of `Unsafe` names a range that can be written.
    let bytes = unsafe { std::slice::from_raw_parts_mut(address(target, to) as *mut u8, size as usize) };
    match element_size {
        2 => bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|element| element.reverse()),
        4 => bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|element| element.reverse()),
        8 => bytes.as_chunks_mut::<8>().0.iter_mut().for_each(|element| element.reverse()),
        _ => return Err(t.throw_plain(Known::IllegalArgumentException)),
    }
    Ok(())
}

fn load_average(t: &mut Thread, _: Word, averages: Handle, count: i32) -> JResult<i32> {
    let mut values = [0.0; 3];
    // SAFETY: there is room for three values.
    let count = unsafe { libc::getloadavg(values.as_mut_ptr(), count.min(3)) };
    averages.get(t).set_elements(0, &values[..count.max(0) as usize]);
    Ok(count)
}
