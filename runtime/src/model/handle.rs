//! Handles: references that the collector keeps current while Rust code crosses a safepoint.
//!
//! Invariant: a slot never moves, so its address can serve as a JNI reference, and a free slot holds null.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

use crate::model::locks::{Mutex, Rank};
use crate::model::object::Obj;
use crate::model::thread::Thread;
use crate::{RawRef, RefSlot};

const SLOTS_PER_CHUNK: usize = 64;

/// The reference comes first: a slot's address is that of the reference.
#[repr(C)]
#[derive(Default)]
struct Slot {
    reference: RefSlot,
    next_free: Cell<Option<NonNull<Slot>>>,
}

/// The slots of one kind of handle.
#[derive(Default)]
pub struct SlotPool {
    chunks: RefCell<Vec<Box<[Slot]>>>,
    free: Cell<Option<NonNull<Slot>>>,
}

// SAFETY: the pointers lead into the pool's own chunks.
unsafe impl Send for SlotPool {}

impl SlotPool {
    const fn new() -> Self {
        SlotPool { chunks: RefCell::new(Vec::new()), free: Cell::new(None) }
    }

    #[inline]
    fn take(&self, object: Obj<'_>) -> NonNull<Slot> {
        let pointer = self.free.get().unwrap_or_else(|| self.grow());
        // SAFETY: a free slot lies in one of the chunks, which live as long as the pool.
        let slot = unsafe { pointer.as_ref() };
        self.free.set(slot.next_free.get());
        slot.reference.set(object);
        pointer
    }

    #[cold]
    fn grow(&self) -> NonNull<Slot> {
        let mut chunks = self.chunks.borrow_mut();
        chunks.push((0..SLOTS_PER_CHUNK).map(|_| Slot::default()).collect());
        chunks[chunks.len() - 1].iter().for_each(|slot| self.release(slot));
        self.free.get().expect("slots were just released")
    }

    #[inline]
    fn release(&self, slot: &Slot) {
        slot.reference.set(RawRef::NULL);
        slot.next_free.set(self.free.replace(Some(NonNull::from(slot))));
    }

    /// Visits each reference that is not null. The pool's owner must be at a safepoint.
    pub fn for_each(&self, mut visit: impl FnMut(&RefSlot)) {
        for slot in self.chunks.borrow().iter().flatten() {
            if slot.reference.get() != RawRef::NULL {
                visit(&slot.reference);
            }
        }
    }
}

/// A non-null reference that belongs to one thread. Dropping it frees its slot.
pub struct Handle {
    slot: NonNull<Slot>,
    pool: &'static SlotPool,
}

impl Handle {
    #[inline]
    pub fn new(t: &Thread, object: Obj<'_>) -> Handle {
        // SAFETY: a thread does not detach while it has a handle, as `threads::detach` requires.
        let pool = &unsafe { t.get_unbounded() }.handles;
        Handle { slot: pool.take(object), pool }
    }

    /// The word that holds the reference. Its address is fixed while the handle lives.
    #[inline]
    fn slot(&self) -> &RefSlot {
        // SAFETY: the slot lies in the thread's pool, which outlives the thread's handles.
        unsafe { &self.slot.as_ref().reference }
    }

    #[inline]
    pub fn get<'t>(&self, t: &'t Thread) -> Obj<'t> {
        // SAFETY: the slot holds a reference that is not null, and the collector keeps it current.
        unsafe { self.slot().get_object(t).unwrap_unchecked() }
    }

    /// Another handle to the same object.
    pub fn duplicate(&self, t: &Thread) -> Handle {
        Handle::new(t, self.get(t))
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the slot lies in the pool.
        self.pool.release(unsafe { self.slot.as_ref() });
    }
}

/// The slots of [`GlobalHandle`]s and, in second place, of [`WeakHandle`]s.
static SHARED: [Mutex<SlotPool>; 2] = [const { Mutex::new(Rank::SharedHandles, SlotPool::new()) }; 2];

/// A reference that any thread may use.
pub struct SharedHandle<const WEAK: bool>(NonNull<Slot>);

/// Keeps its object alive.
pub type GlobalHandle = SharedHandle<false>;
/// Is cleared when its object dies.
pub type WeakHandle = SharedHandle<true>;

// SAFETY: the slot's reference is atomic, and its link is only touched under the pool's lock.
unsafe impl<const WEAK: bool> Send for SharedHandle<WEAK> {}
// SAFETY: as above.
unsafe impl<const WEAK: bool> Sync for SharedHandle<WEAK> {}

impl<const WEAK: bool> SharedHandle<WEAK> {
    pub fn new(object: Obj<'_>) -> Self {
        SharedHandle(SHARED[usize::from(WEAK)].lock().take(object))
    }

    /// The word that holds the reference. Its address is fixed while the handle lives.
    pub(crate) fn slot(&self) -> &RefSlot {
        // SAFETY: the slot lies in a pool that is never freed.
        unsafe { &self.0.as_ref().reference }
    }

    /// Gives up the handle without freeing its slot, and returns the slot's address.
    pub fn into_raw(self) -> *const RefSlot {
        std::mem::ManuallyDrop::new(self).0.as_ptr().cast()
    }

    /// # Safety
    /// `slot` came from [`SharedHandle::into_raw`] of the same kind of handle, and is used only once.
    pub unsafe fn from_raw(slot: NonNull<RefSlot>) -> Self {
        SharedHandle(slot.cast())
    }

    /// Visits the reference of each handle of this kind, for the collector.
    pub fn for_each(visit: impl FnMut(&RefSlot)) {
        SHARED[usize::from(WEAK)].lock().for_each(visit);
    }
}

impl GlobalHandle {
    pub fn get<'t>(&self, t: &'t Thread) -> Obj<'t> {
        // SAFETY: the collector keeps the slot current.
        unsafe { self.slot().get_object(t) }.expect("a global handle keeps its object alive")
    }
}

impl<const WEAK: bool> Drop for SharedHandle<WEAK> {
    fn drop(&mut self) {
        // SAFETY: the slot lies in this kind's pool.
        SHARED[usize::from(WEAK)].lock().release(unsafe { self.0.as_ref() });
    }
}
