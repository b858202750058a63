//! The objects that a thread has locked, once for each time that it entered, the latest last.
//!
//! Invariant: the first slot of the buffer is null and no entry is, so generated code may read the top entry of an empty
//! stack, and ends a search at null. Generated code pushes only below `end`, and leaves growth to the runtime.

use std::cell::{Cell, Ref, RefCell};

use crate::{RawRef, RefSlot};

const INITIAL_SLOT_COUNT: usize = 32;

pub struct LockStack {
    /// The address after the latest entry.
    top: Cell<usize>,
    /// The address after the buffer.
    end: Cell<usize>,
    buffer: RefCell<Vec<RefSlot>>,
}

impl LockStack {
    pub const TOP_OFFSET: usize = std::mem::offset_of!(LockStack, top);
    pub const END_OFFSET: usize = std::mem::offset_of!(LockStack, end);

    pub(super) fn new() -> LockStack {
        let stack = LockStack { top: Cell::new(0), end: Cell::new(0), buffer: RefCell::default() };
        stack.resize(INITIAL_SLOT_COUNT, 0);
        stack
    }

    #[cold]
    fn resize(&self, slot_count: usize, depth: usize) {
        let mut buffer = self.buffer.borrow_mut();
        buffer.resize_with(slot_count, RefSlot::default);
        self.top.set(buffer[1 + depth].address());
        self.end.set(buffer.as_ptr_range().end as usize);
    }

    /// The number of entries.
    pub(crate) fn get_depth(&self) -> usize {
        (self.top.get() - self.buffer.borrow().as_ptr() as usize) / size_of::<RefSlot>() - 1
    }

    pub(crate) fn get_entries(&self) -> Ref<'_, [RefSlot]> {
        Ref::map(self.buffer.borrow(), |buffer| &buffer[1..][..self.get_depth()])
    }

    /// The index of the latest entry that is `object`.
    pub(crate) fn find(&self, object: RawRef) -> Option<usize> {
        self.get_entries().iter().rposition(|entry| entry.get() == object)
    }

    pub(crate) fn push(&self, object: RawRef) {
        let depth = self.get_depth();
        if self.top.get() == self.end.get() {
            self.resize(2 * (depth + 1), depth);
        }
        self.buffer.borrow()[1 + depth].set(object);
        self.top.update(|top| top + size_of::<RefSlot>());
    }

    pub(crate) fn remove(&self, index: usize) {
        self.get_entries()[index..].array_windows().for_each(|[entry, next]| entry.set(next.get()));
        self.top.update(|top| top - size_of::<RefSlot>());
    }

    /// Drops all entries but the first `depth`.
    pub(crate) fn truncate(&self, depth: usize) {
        let dropped_count = self.get_depth().saturating_sub(depth);
        self.top.update(|top| top - dropped_count * size_of::<RefSlot>());
    }
}
