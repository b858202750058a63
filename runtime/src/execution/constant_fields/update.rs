//! A store or an atomic update of any width, as data, so that it can be examined before it is made.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};

use rjvm_classfile::BasicType;

use crate::gc::barrier;
use crate::model::FieldId;
use crate::model::handle::Handle;
use crate::model::object::Obj;
use crate::model::thread::Thread;
use crate::model::value::ToWord;

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Bits(u64),
    Reference(Option<&'a Handle>),
}

impl ToWord for Operand<'_> {
    fn to_word(&self, t: &Thread) -> u64 {
        match self {
            Operand::Bits(bits) => *bits,
            Operand::Reference(object) => object.to_word(t),
        }
    }
}

/// What a store does. All but `Set` are full fences, and need an aligned address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Set,
    SetVolatile,
    /// Gives the old value.
    Exchange,
    /// Gives the old value.
    Add,
    /// Gives 1 if it stored, and otherwise 0.
    CompareAndSet,
    /// Gives the old value.
    CompareAndExchange,
}

impl Update {
    pub const ALL: [Update; 6] = {
        use Update::*;
        [Set, SetVolatile, Exchange, Add, CompareAndSet, CompareAndExchange]
    };

    pub fn compares(self) -> bool {
        matches!(self, Update::CompareAndSet | Update::CompareAndExchange)
    }
}

#[derive(Clone, Copy)]
pub struct Store<'a> {
    pub ty: BasicType,
    pub update: Update,
    pub value: Operand<'a>,
    /// Only for an update that compares.
    pub expected: Operand<'a>,
}

/// Evaluates `$body` with `$cell` as the atomic integer, and `$int` as the integer type, of `$size` bytes at `$address`.
macro_rules! with_cell {
    ($address:expr, $size:expr, |$cell:ident: $int:ident| $body:expr) => {
        match $size {
            1 => with_cell!(@as AtomicU8, u8, $address, $cell, $int, $body),
            2 => with_cell!(@as AtomicU16, u16, $address, $cell, $int, $body),
            4 => with_cell!(@as AtomicU32, u32, $address, $cell, $int, $body),
            _ => with_cell!(@as AtomicU64, u64, $address, $cell, $int, $body),
        }
    };
    (@as $atomic:ty, $ty:ty, $address:expr, $cell:ident, $int:ident, $body:expr) => {{
        type $int = $ty;
        let $cell = <$atomic>::from_ptr($address as *mut $int);
        u64::from($body)
    }};
}

/// The `size` bytes at `address`, zero-extended.
///
/// # Safety
/// They are readable.
unsafe fn load(address: usize, size: usize) -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: the caller's promise; the atomic load is used only where it is aligned.
    unsafe {
        if address.is_multiple_of(size) {
            return with_cell!(address, size, |cell: Int| cell.load(SeqCst));
        }
        bytes.as_mut_ptr().copy_from(address as *const u8, size);
    }
    u64::from_le_bytes(bytes)
}

/// The bits of a field that `object` has.
pub(super) fn read(object: Obj<'_>, field: FieldId) -> u64 {
    // SAFETY: callers name a field of the object.
    unsafe { load(object.address() + field.offset as usize, field.ty.size()) }
}

impl<'a> Store<'a> {
    pub fn set(ty: BasicType, value: Operand<'a>) -> Self {
        Store { ty, update: Update::Set, value, expected: Operand::Bits(0) }
    }

    /// Makes the store in an object.
    ///
    /// # Safety
    /// The bytes at `offset` are in the object and may hold the value, and compiled code has not folded them.
    pub unsafe fn apply(&self, t: &Thread, object: Obj<'_>, offset: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            let store = || self.apply_at(t, object.address() + offset);
            if self.ty.is_reference() {
                barrier::store_references(object.get_slot_range(offset, 1), store)
            } else {
                store()
            }
        }
    }

    /// Makes the store at an address. An old value is zero-extended.
    ///
    /// # Safety
    /// The bytes are writable. In the heap, the store is no more than [`Store::apply`] allows, and is of no reference.
    pub unsafe fn apply_at(&self, t: &Thread, address: usize) -> u64 {
        let (size, value, expected) = (self.ty.size(), self.value.to_word(t), self.expected.to_word(t));
        // SAFETY: the caller's promise; atomics are used only where they are aligned.
        unsafe {
            if !address.is_multiple_of(size) {
                let result = self.result(t, load(address, size));
                if let Some(new) = self.new_value(t, load(address, size)) {
                    (address as *mut u8).copy_from(new.to_le_bytes().as_ptr(), size);
                }
                fence(SeqCst);
                return result;
            }
            let old = with_cell!(address, size, |cell: Int| match self.update {
                Update::Set => (cell.store(value as Int, std::sync::atomic::Ordering::Release), 0).1,
                Update::SetVolatile | Update::Exchange => cell.swap(value as Int, SeqCst),
                Update::Add => cell.fetch_add(value as Int, SeqCst),
                Update::CompareAndSet | Update::CompareAndExchange => {
                    cell.compare_exchange(expected as Int, value as Int, SeqCst, SeqCst).unwrap_or_else(|old| old)
                }
            });
            self.result(t, old)
        }
    }

    fn result(&self, t: &Thread, old: u64) -> u64 {
        if self.update == Update::CompareAndSet { self.new_value(t, old).is_some().into() } else { old }
    }

    fn mask(&self) -> u64 {
        u64::MAX >> (64 - 8 * self.ty.size())
    }

    /// What the store leaves where `old` was. `None` if its comparison fails.
    fn new_value(&self, t: &Thread, old: u64) -> Option<u64> {
        let mask = self.mask();
        let addend = if self.update == Update::Add { old } else { 0 };
        let stores = !self.update.compares() || self.expected.to_word(t) & mask == old;
        stores.then(|| self.value.to_word(t).wrapping_add(addend) & mask)
    }

    /// The bytes that the store would find and leave. For one that compares, that is so whenever it stores at all.
    fn outcome(&self, t: &Thread, object: Obj<'_>, offset: usize) -> ([u8; 8], [u8; 8]) {
        // SAFETY: the protocol examines only stores that are about to be made there.
        let found = || unsafe { load(object.address() + offset, self.ty.size()) };
        let old = if self.update.compares() { self.expected.to_word(t) & self.mask() } else { found() };
        (old.to_le_bytes(), self.new_value(t, old).unwrap_or(old).to_le_bytes())
    }

    /// Whether the store might change a bit of `field`, whatever other threads do to the fields beside it.
    pub(super) fn may_change(&self, t: &Thread, object: Obj<'_>, offset: usize, field: FieldId) -> bool {
        let within = field.offset as usize..field.offset as usize + field.ty.size();
        // A sum may carry into the field from below.
        if self.update == Update::Add && offset < within.start {
            return true;
        }
        let (old, new) = self.outcome(t, object, offset);
        let covered = (0..self.ty.size()).filter(|byte| within.contains(&(offset + byte)));
        // SAFETY: the bytes are those of the field.
        let found = |byte: usize| unsafe { load(object.address() + offset + byte, 1) } as u8;
        covered.clone().all(|byte| old[byte] == found(byte)) && covered.into_iter().any(|byte| old[byte] != new[byte])
    }

    /// Whether the store counts as a write to `field`. One that only keeps the field as it is, because it is after a
    /// neighbour in the same word, does not.
    pub(super) fn writes(&self, t: &Thread, object: Obj<'_>, offset: usize, field: FieldId) -> bool {
        let is_aimed = offset == field.offset as usize && self.ty.size() == field.ty.size() && !self.update.compares();
        is_aimed || self.may_change(t, object, offset, field)
    }
}
