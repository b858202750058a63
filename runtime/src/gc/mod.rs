//! The heap: allocation, and a precise generational collector that stops the world.
//!
//! Invariant: objects move only while all other threads are in the safe state and none is in a critical region. The
//! heap's lock is never held across a safepoint.

mod accounting;
mod allocate;
pub mod barrier;
pub(crate) mod binding;
pub mod bitmap;
mod buffers;
mod cards;
mod collector;
mod compact;
mod crew;
mod critical;
mod full;
mod mark;
mod pages;
mod policy;
mod raw;
pub mod references;
pub mod roots;
pub(crate) mod snapshot;
mod spaces;
#[cfg(test)]
mod tests;
mod unloading;
mod verify;
mod young;

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering, fence};
use std::time::Duration;

pub use accounting::total_allocated_bytes;
pub use collector::collect;
use rjvm_classfile::BasicType;
pub use spaces::is_young;
pub(crate) use unloading::ensure_metadata_room;
pub use unloading::{ClassPin, unloadings};

use crate::RefSlot;
use crate::model::layout::Mark;
use crate::model::locks::{Mutex, MutexGuard, Rank};
use crate::model::object::Obj;
use crate::model::primitives;
use crate::model::thread::{Thread, ThreadData};

static HEAP: OnceLock<Mutex<Heap>> = OnceLock::new();
static COLLECTIONS: AtomicU64 = AtomicU64::new(0);

struct Heap {
    spaces: spaces::Spaces,
    policy: policy::Policy,
    young_work: Work,
    full_work: Work,
}

fn heap() -> MutexGuard<'static, Heap> {
    HEAP.get().expect("the heap is initialized").lock()
}

/// Maps the heap and the card table. Further calls do nothing.
pub fn initialize() -> io::Result<()> {
    if HEAP.get().is_none() {
        let policy = policy::Policy::new(rjvm_options::get());
        let mut spaces = spaces::Spaces::map(policy.limit() + 2 * policy::OVERDRAFT)?;
        policy.resize(&mut spaces);
        HEAP.get_or_init(|| {
            Mutex::new(Rank::Heap, Heap { spaces, policy, young_work: Work::default(), full_work: Work::default() })
        });
    }
    Ok(())
}

/// A counter that changes whenever objects may have moved.
pub fn collections() -> u64 {
    COLLECTIONS.load(Ordering::Acquire)
}

/// Reads a primitive of the object in `slot` without leaving the safe state. `None` if the slot holds null, or a collection
/// may have been under way.
///
/// # Safety
/// `thread` is the current thread, `slot` is a root, and its object has a `ty` at `offset`.
#[inline]
pub unsafe fn peek(thread: &ThreadData, slot: &RefSlot, offset: u32, ty: BasicType) -> Option<u64> {
    let seen = collections();
    let bits = (!thread.state.must_stop.load(Ordering::Acquire)).then(|| slot.get_acquire())?;
    // SAFETY: the caller's promise. Where an object has been stays mapped, and what is read there is then discarded.
    let value = (!bits.is_null()).then(|| unsafe { primitives::load(raw::Raw::of(bits).0 + offset as usize, ty) })?;
    fence(Ordering::Acquire);
    (collections() == seen).then_some(value)
}

/// What one kind of collection has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub count: u64,
    pub time: Duration,
}

/// The heap's sizes, in bytes, and the collector's work.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Taken by objects, live or not, and by allocation buffers.
    pub used: usize,
    /// The part of `used` that is in the young generation.
    pub young_used: usize,
    /// What the heap may take before it is next resized.
    pub committed: usize,
    /// The part of `committed` that is the young generation's.
    pub young_committed: usize,
    pub max: usize,
    pub young: Work,
    pub full: Work,
}

/// An empty bitmap with a bit for each word of the heap.
pub fn new_heap_bitmap() -> bitmap::Bitmap {
    bitmap::Bitmap::new(&heap().spaces)
}

pub fn usage() -> Usage {
    heap().usage()
}

impl Heap {
    fn usage(&self) -> Usage {
        let Heap { spaces, policy, .. } = self;
        let young_committed = spaces.eden.capacity() + spaces.survivors.used();
        let committed = young_committed + spaces.old.used().max(policy.old_threshold());
        Usage {
            used: spaces.used().min(policy.limit()),
            young_used: spaces.used() - spaces.old.used(),
            committed: committed.min(policy.limit()),
            young_committed,
            max: policy.limit(),
            young: self.young_work,
            full: self.full_work,
        }
    }
}

/// The bytes that the object takes.
pub fn object_size(object: Obj<'_>) -> usize {
    raw::Raw::of(object.into()).size()
}

/// The object's identity hash, if it was ever asked for.
pub fn existing_hash(object: Obj<'_>) -> Option<i32> {
    Some((object.mark().bits() >> Mark::HASH_SHIFT) as i32).filter(|&hash| hash != 0)
}

/// `System.identityHashCode`.
pub fn identity_hash(t: &Thread, object: Obj<'_>) -> i32 {
    loop {
        if let Some(hash) = existing_hash(object) {
            return hash;
        }
        // A linear congruential generator, with a different odd increment for each thread. Its upper bits are good.
        let increment = u64::from(t.id).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
        t.mutator.hash_state.update(|state| state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(increment));
        let hash = (t.mutator.hash_state.get() >> 32) as u32 & Mark::HASH.bits();
        let with_hash = |mark| (mark & Mark::HASH.bits() == 0).then_some(mark | hash);
        let _ = object.mark_word().try_update(Ordering::AcqRel, Ordering::Relaxed, with_hash);
    }
}
