//! The VM's locks, and the order in which a thread may take them.
//!
//! Invariant: a thread takes a lock only while all that it holds have a lower [`Rank`], and reaches a safepoint only while
//! all have a rank up to [`Rank::Threads`]. A build with debug assertions checks both.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::thread::Thread;

/// The lock order, from the outermost lock to the innermost.
#[derive(Clone, Copy, Debug)]
pub enum Rank {
    /// Ending a training run.
    Recording,
    /// Shared by each compilation, and exclusive for what must see none.
    Compilation,
    /// The heap dump and the exit after an `OutOfMemoryError`.
    OutOfMemoryAction,
    /// The assumptions of compiled code, installation, and stores to folded fields.
    Dependencies,
    /// Held by a collection, against JNI's critical regions.
    CriticalRegions,
    /// The list of threads, for a whole safepoint or handshake.
    Threads,
    /// The spaces and the sizing policy.
    Heap,
    /// What a snapshot's build observes and has loaded.
    SnapshotBuild,
    ModuleDefinition,
    /// One of the locks that order the writers of loaders, constraints, subtype lists, pools and class states.
    ClassTables,
    InternedStrings,
    /// A shard of the monitors' wait queues.
    MonitorQueues,
    WokenVirtualThreads,
    Specializations,
    CompileQueue,
    TierUpCandidates,
    CompileTasks,
    InstalledCode,
    /// The samples and the store sites.
    Profiles,
    AuditHistory,
    /// The denials and the change counts of fields.
    FieldStates,
    NativeCallStubs,
    /// The writers of every `MetaTable`.
    MetadataInsertion,
    /// The metadata cells that hold young objects.
    YoungRoots,
    /// The global handles, or the weak ones.
    SharedHandles,
    /// Any lock under which no other is taken.
    Leaf,
}

thread_local! {
    /// A bit for the rank of each lock that this thread holds.
    static HELD_RANKS: Cell<u32> = const { Cell::new(0) };
}

/// Records that the current thread holds a lock, until it is dropped.
struct HeldRank(#[cfg(debug_assertions)] Rank, PhantomData<*const ()>);

impl HeldRank {
    /// Panics in a build with debug assertions if the thread holds a lock whose rank is not below `rank`.
    #[inline]
    #[track_caller]
    fn new(rank: Rank) -> HeldRank {
        if cfg!(debug_assertions) {
            let held = HELD_RANKS.replace(HELD_RANKS.get() | 1 << rank as u32);
            // A crash report may need locks in any order.
            assert!(
                held >> rank as u32 == 0 || std::thread::panicking(),
                "a {rank:?} lock is taken under a lock of rank {}",
                held.ilog2()
            );
        }
        HeldRank(
            #[cfg(debug_assertions)]
            rank,
            PhantomData,
        )
    }
}

#[cfg(debug_assertions)]
impl Drop for HeldRank {
    fn drop(&mut self) {
        HELD_RANKS.set(HELD_RANKS.get() & !(1 << self.0 as u32));
    }
}

/// Panics in a build with debug assertions if the thread holds a lock that a collection or another stopped thread may need.
#[inline]
#[track_caller]
pub(super) fn check_safepoint_is_allowed() {
    if cfg!(debug_assertions) {
        let held = HELD_RANKS.get();
        assert!(held >> Rank::Threads as u32 <= 1, "a safepoint is reached under a lock of rank {}", held.ilog2());
    }
}

#[expect(clippy::disallowed_types, reason = "this is the ranked wrapper")]
pub struct Mutex<T> {
    rank: Rank,
    inner: parking_lot::Mutex<T>,
}

pub struct MutexGuard<'a, T> {
    inner: parking_lot::MutexGuard<'a, T>,
    _rank: HeldRank,
}

impl<T> Mutex<T> {
    #[expect(clippy::disallowed_types, reason = "this is the ranked wrapper")]
    pub const fn new(rank: Rank, value: T) -> Self {
        Mutex { rank, inner: parking_lot::Mutex::new(value) }
    }

    #[inline]
    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let rank = HeldRank::new(self.rank);
        MutexGuard { inner: self.inner.lock(), _rank: rank }
    }

    /// Like [`Mutex::lock`], unless a thread holds the lock.
    #[inline]
    #[track_caller]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let rank = HeldRank::new(self.rank);
        Some(MutexGuard { inner: self.inner.try_lock()?, _rank: rank })
    }

    /// Runs `action` if the lock is free. It never waits, so it may be called out of order.
    pub fn run_if_free(&self, action: impl FnOnce(&mut T)) {
        if let Some(mut guard) = self.inner.try_lock() {
            action(&mut guard);
        }
    }

    pub fn data_ptr(&self) -> *mut T {
        self.inner.data_ptr()
    }
}

impl<'a, T> MutexGuard<'a, T> {
    /// The guard that a `Condvar` takes.
    pub fn for_condvar(&mut self) -> &mut parking_lot::MutexGuard<'a, T> {
        &mut self.inner
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

/// A lock with shared and exclusive holders. Both may reach safepoints, and wait for it in the safe state.
#[expect(clippy::disallowed_types, reason = "this is the ranked wrapper")]
pub struct RwLock {
    rank: Rank,
    inner: parking_lot::RwLock<()>,
}

impl RwLock {
    #[expect(clippy::disallowed_types, reason = "this is the ranked wrapper")]
    pub const fn new(rank: Rank) -> Self {
        RwLock { rank, inner: parking_lot::RwLock::new(()) }
    }

    /// Returns the guard of a shared holder. A waiting writer blocks new readers.
    #[track_caller]
    pub fn read(&self, t: &mut Thread) -> impl Sized + use<'_> {
        (HeldRank::new(self.rank), self.inner.try_read().unwrap_or_else(|| t.blocking(|| self.inner.read())))
    }

    /// Returns the guard of the exclusive holder.
    #[track_caller]
    pub fn write(&self, t: &mut Thread) -> impl Sized + use<'_> {
        (HeldRank::new(self.rank), self.inner.try_write().unwrap_or_else(|| t.blocking(|| self.inner.write())))
    }

    /// Takes a share that lasts until [`RwLock::release_share`]. Native code runs meanwhile, so no rank is recorded.
    pub fn acquire_share(&self, t: &mut Thread) {
        std::mem::forget(self.inner.try_read().unwrap_or_else(|| t.blocking(|| self.inner.read())));
    }

    /// # Safety
    /// The current thread has a share from [`RwLock::acquire_share`].
    pub unsafe fn release_share(&self) {
        // SAFETY: `acquire_share` forgot a guard.
        unsafe { self.inner.force_unlock_read(Default::default()) }
    }

    pub fn is_locked(&self) -> bool {
        self.inner.is_locked()
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "a Heap lock is taken under a lock of rank")]
    fn a_lock_of_lower_rank_is_refused() {
        let (heap, leaf) = (Mutex::new(Rank::Heap, ()), Mutex::new(Rank::Leaf, ()));
        drop((heap.lock(), leaf.lock()));
        let _guards = (leaf.lock(), heap.lock());
    }

    #[test]
    #[should_panic(expected = "a safepoint is reached under a lock of rank 6")]
    fn only_the_outer_locks_allow_a_safepoint() {
        let _threads = HeldRank::new(Rank::Threads);
        check_safepoint_is_allowed();
        let _heap = HeldRank::new(Rank::Heap);
        check_safepoint_is_allowed();
    }
}
