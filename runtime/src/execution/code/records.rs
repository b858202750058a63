//! What the runtime knows about each return address in compiled code: references, frame state and landing pad.
//!
//! Invariant: only the frame that called a runtime stub has values in registers. Equal frames are stored once.

use std::ops::Range;

use rjvm_classfile::BasicType;
use rustc_hash::FxHashMap;

use crate::model::{ClassId, MethodId};

/// A register or a stack slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location(u16);

impl Location {
    /// How many words a runtime stub saves: the general registers, and then the vector registers.
    pub const SAVED_WORDS: u16 = 32;

    /// A general register, by its encoding.
    pub const fn register(number: u8) -> Location {
        Location(number as u16)
    }

    pub const fn vector(number: u8) -> Location {
        Location(16 + number as u16)
    }

    /// The word at `rbp - 8 * words`.
    pub const fn stack(words: u16) -> Location {
        Location(Self::SAVED_WORDS + words)
    }

    /// Where a runtime stub saves this register, from the stub's own `rbp`.
    pub const fn saved_offset(self) -> i32 {
        -8 * (self.0 as i32 + 1)
    }

    /// The word's address, given the `rbp` of its frame and that of the frame which it called.
    pub(crate) fn address(self, frame: usize, callee: usize) -> usize {
        match self.0.checked_sub(Self::SAVED_WORDS) {
            Some(words) => frame - 8 * usize::from(words),
            None => callee.wrapping_add_signed(self.saved_offset() as isize),
        }
    }
}

/// Where deoptimization gets a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A small constant. Zero also stands for null and for a dead slot.
    Small(i16),
    /// Any other primitive constant. [`RecordsBuilder::bits`] makes both.
    Bits(u16),
    /// One of the code's constant objects, by index.
    Object(u16),
    /// One of the record's virtual objects, by index.
    Virtual(u16),
    Primitive(Location),
    Reference(Location),
}

impl Source {
    pub const DEAD: Source = Source::Small(0);
}

/// A word that the collector updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Live {
    Reference(Location),
    /// An object's address, or zero.
    Address(Location),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(u32);

/// One interpreted frame of a frame state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub caller: Option<ScopeId>,
    pub method: MethodId,
    pub bci: u16,
    /// Goes on after the bytecode with its result, rather than by executing it. A caller always does.
    pub resumes_after: bool,
    /// What a synchronized method has locked. `None` before it has: deoptimization then takes the lock.
    pub lock: Option<Source>,
}

/// An object that escape analysis removed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VirtualObject {
    pub class: ClassId,
    pub length: Option<u32>,
    /// The offset, type and value of each field or element that is not zero.
    pub fields: Vec<(u32, BasicType, Source)>,
    /// How many times the thread has locked it.
    pub locks: u32,
    /// For a box: the constant object, by index, that is the array of the shared boxes from -128 on.
    pub cache: Option<u16>,
}

/// Why a guard deoptimizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap {
    /// Below [`crate::classes::profile::TRAP_REASONS`]. It is recorded at the innermost frame's bytecode.
    pub reason: u8,
}

/// What the code called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A method, whose result is in `rax`.
    Java,
    /// A runtime entry, whose result is in `r11`.
    Runtime,
    /// The deoptimization stub.
    Guard(Trap),
}

#[derive(Clone, Debug)]
pub struct Record {
    /// The return address, from the start of the code.
    pub offset: u32,
    pub callee: Callee,
    /// The innermost frame.
    pub scope: ScopeId,
    /// Where an exception lands, from the start of the code. No register survives but `rax`, which holds it.
    pub landing_pad: Option<u32>,
    live: Range<u32>,
    objects: Range<u32>,
}

/// So few records lie in this many bytes of code that a search among them is quick.
const STRIDE: u32 = 64;

/// The records of one piece of compiled code.
#[derive(Default)]
pub struct Records {
    /// By ascending offset.
    records: Vec<Record>,
    /// The index of the first record at or after each multiple of [`STRIDE`].
    starts: Vec<u32>,
    scopes: Vec<(Scope, Range<u32>)>,
    slots: Vec<Source>,
    live: Vec<Live>,
    objects: Vec<VirtualObject>,
    bits: Vec<u64>,
}

fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

/// Appends `items`, unless `all` already ends with them.
fn share<T: Clone + PartialEq>(all: &mut Vec<T>, items: &[T]) -> Range<u32> {
    if !all.ends_with(items) {
        all.extend_from_slice(items);
    }
    (all.len() - items.len()) as u32..all.len() as u32
}

impl Records {
    #[inline]
    pub fn at(&self, offset: u32) -> Option<&Record> {
        let near = &self.records[*self.starts.get((offset / STRIDE) as usize)? as usize..];
        near.iter().find(|record| record.offset >= offset).filter(|record| record.offset == offset)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Record> {
        self.records.iter()
    }

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0 as usize].0
    }

    /// The record's frames, the innermost first, each with its locals and then its operand stack.
    pub fn scopes(&self, record: &Record) -> impl Iterator<Item = (&Scope, &[Source])> + use<'_> {
        let entry = |id: ScopeId| &self.scopes[id.0 as usize];
        std::iter::successors(Some(entry(record.scope)), move |(scope, _)| scope.caller.map(entry))
            .map(|(scope, slots)| (scope, part(&self.slots, slots)))
    }

    pub fn live(&self, record: &Record) -> &[Live] {
        part(&self.live, &record.live)
    }

    pub fn virtual_objects(&self, record: &Record) -> &[VirtualObject] {
        part(&self.objects, &record.objects)
    }

    pub fn bits(&self, index: u16) -> u64 {
        self.bits[usize::from(index)]
    }
}

#[derive(Default)]
pub struct RecordsBuilder {
    built: Records,
    scopes: FxHashMap<(Scope, u64), ScopeId>,
    bits: FxHashMap<u64, u16>,
}

impl RecordsBuilder {
    /// A primitive constant. `None` if the code has too many.
    pub fn bits(&mut self, bits: u64) -> Option<Source> {
        if let Ok(small) = i16::try_from(bits as i64) {
            return Some(Source::Small(small));
        }
        let next = u16::try_from(self.built.bits.len()).ok()?;
        Some(Source::Bits(*self.bits.entry(bits).or_insert_with(|| {
            self.built.bits.push(bits);
            next
        })))
    }

    /// A frame with `slots`: all of the method's locals, and then the operand stack from the bottom.
    pub fn scope(&mut self, scope: Scope, slots: &[Source]) -> ScopeId {
        let key = (scope, std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, slots));
        let built = &mut self.built;
        let known = self.scopes.get(&key).filter(|id| part(&built.slots, &built.scopes[id.0 as usize].1) == slots);
        known.copied().unwrap_or_else(|| {
            let id = ScopeId(built.scopes.len() as u32);
            built.scopes.push((scope, share(&mut built.slots, slots)));
            self.scopes.insert(key, id);
            id
        })
    }

    /// Adds a record. No location may be in `live` twice. A guard needs none there, because it never returns.
    pub fn add(
        &mut self,
        offset: u32,
        callee: Callee,
        scope: ScopeId,
        live: &[Live],
        objects: &[VirtualObject],
        landing_pad: Option<u32>,
    ) {
        let (live, objects) = (share(&mut self.built.live, live), share(&mut self.built.objects, objects));
        self.built.records.push(Record { offset, callee, scope, landing_pad, live, objects });
    }

    pub fn finish(self) -> Records {
        let mut built = self.built;
        built.records.sort_unstable_by_key(|record| record.offset);
        built.records.shrink_to_fit();
        for (record, index) in built.records.iter().zip(0..) {
            built.starts.resize((record.offset / STRIDE) as usize + 1, index);
        }
        built.starts.shrink_to_fit();
        built.scopes.shrink_to_fit();
        built.slots.shrink_to_fit();
        built.live.shrink_to_fit();
        built
    }
}
