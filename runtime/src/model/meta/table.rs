//! A hash set of metadata that lies in the metadata space itself.
//!
//! Invariant: readers take no lock. While they run, a slot is filled once, and a full table is replaced by a larger
//! copy.

use std::hash::Hasher;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::{Arena, Dead, Meta, MetaCell, MetaSlice, Zeroable};
use crate::model::locks::{Mutex, Rank};

const SMALLEST_CAPACITY: usize = 8;

/// Serializes the writers of all tables. Nothing that blocks is called while it is held.
static INSERTING: Mutex<()> = Mutex::new(Rank::MetadataInsertion, ());

/// Each slot is zero, or an entry's hash above its link.
type Slots = MetaSlice<AtomicU64>;

/// A set of `T`s, found by a hash and a test that the caller supplies. Zeroes are an empty table.
#[repr(C)]
pub struct MetaTable<T> {
    slots: MetaCell<Slots>,
    len: AtomicU32,
    entry: PhantomData<fn() -> T>,
}

// SAFETY: zeroes are a table with no slots.
unsafe impl<T> Zeroable for MetaTable<T> {}

impl<T> Default for MetaTable<T> {
    fn default() -> Self {
        MetaTable { slots: MetaCell::default(), len: AtomicU32::new(0), entry: PhantomData }
    }
}

impl<T> MetaTable<T> {
    fn slots(&self) -> &[AtomicU64] {
        self.slots.get_ref().map_or(&[], MetaSlice::get)
    }

    fn entry(slot: u64) -> Option<Meta<T>> {
        // SAFETY: the lower half of a slot is zero or a link to a `T`.
        unsafe { Meta::from_bits(slot as u32) }
    }

    pub fn find(&self, hash: u32, matches: impl Fn(Meta<T>) -> bool) -> Option<Meta<T>> {
        for slot in probe(self.slots(), hash) {
            let slot = slot.load(Ordering::Acquire);
            let entry = Self::entry(slot)?;
            if (slot >> 32) as u32 == hash && matches(entry) {
                return Some(entry);
            }
        }
        None
    }

    /// The entry that matches, made first if there is none. `make` must not insert into a table, or block.
    pub fn find_or_insert(
        &self,
        arena: &Arena,
        hash: u32,
        matches: impl Fn(Meta<T>) -> bool,
        make: impl FnOnce() -> Meta<T>,
    ) -> Meta<T> {
        if let Some(found) = self.find(hash, &matches) {
            return found;
        }
        let _inserting = INSERTING.lock();
        self.find(hash, &matches).unwrap_or_else(|| {
            let len = self.len() + 1;
            if len * 3 > self.slots().len() * 2 {
                self.grow(arena, len * 2);
            }
            let entry = make();
            fill(self.slots(), u64::from(hash) << 32 | u64::from(entry.bits()));
            self.len.store(len as u32, Ordering::Relaxed);
            entry
        })
    }

    /// Makes room for `capacity` entries at once.
    pub fn reserve(&self, arena: &Arena, capacity: usize) {
        let _inserting = INSERTING.lock();
        if capacity * 3 > self.slots().len() * 2 {
            self.grow(arena, capacity * 3 / 2);
        }
    }

    fn grow(&self, arena: &Arena, slots: usize) {
        let larger = arena.alloc_zeroed(slots.next_power_of_two().max(SMALLEST_CAPACITY));
        let filled = self.slots().iter().map(|slot| slot.load(Ordering::Relaxed)).filter(|&slot| slot != 0);
        filled.for_each(|slot| fill(&larger, slot));
        self.slots.set(arena.alloc(larger));
    }

    /// Removes the entries that lie in `dead`. The world is stopped.
    pub(crate) fn purge_unloaded(&self, dead: &Dead) {
        self.remove_if(|entry| dead.contains(entry));
    }

    /// The world is stopped.
    pub(crate) fn remove_if(&self, is_dead: impl Fn(Meta<T>) -> bool) {
        if self.iter().any(&is_dead) {
            let slots = self.slots().iter().map(|slot| slot.swap(0, Ordering::Relaxed));
            let kept: Vec<_> = slots.filter(|&slot| Self::entry(slot).is_some_and(|it| !is_dead(it))).collect();
            self.len.store(kept.len() as u32, Ordering::Relaxed);
            kept.into_iter().for_each(|slot| fill(self.slots(), slot));
        }
    }

    pub fn len(&self) -> usize {
        self.len.load(Ordering::Relaxed) as usize
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = Meta<T>> + use<T> {
        let slots = self.slots.get().map_or(MetaSlice::EMPTY, |slots| *slots);
        slots.links().filter_map(|slot| Self::entry(slot.load(Ordering::Acquire)))
    }
}

/// A hash of some bytes, for a [`MetaTable`].
pub(crate) fn hash_of(bytes: &[u8]) -> u32 {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(bytes);
    hasher.finish() as u32
}

fn probe(slots: &[AtomicU64], hash: u32) -> impl Iterator<Item = &AtomicU64> {
    (0..slots.len()).map(move |step| &slots[(hash as usize + step) & (slots.len() - 1)])
}

fn fill(slots: &[AtomicU64], value: u64) {
    let free = probe(slots, (value >> 32) as u32).find(|slot| slot.load(Ordering::Relaxed) == 0);
    free.expect("a table is never full").store(value, Ordering::Release);
}
