//! Making objects.
//!
//! Invariant: no safepoint lies between taking memory and writing the object's header. An object that starts out old
//! has all its cards dirty, so code may fill a new object without marking them.

use super::policy::OVERDRAFT;
use super::raw::{Raw, array_size, store};
use super::{Heap, cards, collections, collector, heap};
use crate::model::compilation_lock;
use crate::model::layout::{ARRAY_LENGTH_OFFSET, CARD_DIRTY, HEADER_SIZE};
use crate::model::{ClassId, ClassKind, ClassTraits};
use crate::{Handle, Obj, Thread};

/// A thread's buffers double from the first size to the second, so that one that allocates little wastes little.
const SMALLEST_BUFFER: usize = 2 << 10;
const LARGEST_BUFFER: usize = 256 << 10;

/// Memory for one object.
struct Block {
    address: usize,
    /// How many bytes at its start may not be zero.
    stale: usize,
}

#[derive(Clone, Copy)]
struct Request {
    class: ClassId,
    size: usize,
}

impl Heap {
    fn is_old(&self, request: Request) -> bool {
        request.class.kind == ClassKind::Mirror || self.policy.is_large(&self.spaces, request.size)
    }

    fn take(&mut self, t: &Thread, request: Request) -> Option<Block> {
        if self.is_old(request) {
            // A mirror may use the margin of a full heap, as small objects do: a handler may need to load classes.
            let is_small = !self.policy.is_large(&self.spaces, request.size);
            return self.policy.admits_old(&self.spaces, request.size, is_small).then(|| self.take_old(request));
        }
        let (eden, size) = (&mut self.spaces.eden, request.size);
        let largest = if self.policy.is_stressed() { 0 } else { LARGEST_BUFFER.min(eden.capacity() / 256 * 8) };
        let buffer = (t.mutator.buffer_size.get().next_multiple_of(8) * 2).min(largest).max(SMALLEST_BUFFER);
        // The old buffer is kept if much of it is left, or if the object would take much of a new one.
        let keep = size > buffer / 2 || t.allocation_end.get() - t.allocation_top.get() > buffer / 16;
        let taken = if keep { size } else { buffer.min(eden.end - eden.top).max(size) };
        let address = eden.take(taken)?;
        if !keep {
            t.mutator.buffer_size.set(buffer);
            t.replace_buffer(address + size..address + taken);
        }
        Some(Block { address, stale: size })
    }

    fn take_old(&mut self, Request { class, size }: Request) -> Block {
        let address = self.spaces.take_old(size);
        if class.kind != ClassKind::PrimitiveArray {
            cards::fill(address..address + size, CARD_DIRTY);
        }
        Block { address, stale: self.spaces.old.stale_bytes(address, size) }
    }
}

impl Thread {
    #[inline]
    fn take_from_buffer(&self, size: usize) -> Option<Block> {
        let address = self.allocation_top.get();
        (size <= self.allocation_end.get() - address).then(|| {
            self.allocation_top.set(address + size);
            Block { address, stale: size }
        })
    }

    fn take_from_heap(&mut self, request: Request) -> Option<Block> {
        let may_collect = collector::is_possible(self) && !self.mutator.out_of_memory.get();
        if may_collect && rjvm_options::get().stress_gc && heap().policy.stress_due().0 {
            let seen = collections();
            collector::pause(self, || collections() == seen, |pause| pause.stress());
        }
        let mut was_compiling = false;
        let mut block = self.take_or_collect(request, may_collect, &mut was_compiling);
        if block.is_none() && was_compiling {
            // A compilation holds its constants strongly, so the last attempt waits for it.
            block = compilation_lock::exclude_compilations(self, |t| t.take_or_collect(request, true, &mut false));
        }
        block
    }

    /// Sets `was_compiling` to whether a compilation was in progress during the last collection.
    fn take_or_collect(&mut self, request: Request, may_collect: bool, was_compiling: &mut bool) -> Option<Block> {
        loop {
            let (seen, mut heap) = (collections(), heap());
            if let Some(block) = heap.take(self, request) {
                return Some(block);
            }
            if !may_collect {
                let fits = heap.spaces.used() + request.size <= heap.policy.limit() + OVERDRAFT;
                return fits.then(|| heap.take_old(request));
            }
            if request.size > heap.policy.limit() {
                return None;
            }
            drop(heap);
            let outcome = collector::pause(
                self,
                || collections() == seen,
                |pause| {
                    *was_compiling = compilation_lock::is_compiling();
                    let old = pause.heap.is_old(request);
                    let has_room = pause.make_room(request.size, old);
                    // An old object is placed at once: it may pass the threshold, and eden must leave room for it.
                    has_room.then(|| old.then(|| pause.heap.take_old(request)))
                },
            );
            match outcome {
                Some(None) => return None,
                Some(Some(Some(block))) => return Some(block),
                Some(Some(None)) | None => {}
            }
        }
    }

    /// Takes memory for an object and writes its class. All else is zero.
    #[inline]
    fn allocate(&mut self, class: ClassId, size: usize) -> Option<Raw> {
        let buffered = if class.kind == ClassKind::Mirror { None } else { self.take_from_buffer(size) };
        let take = || self.take_from_heap(Request { class, size }).inspect(|_| self.charge(size));
        let Block { address, stale } = buffered.or_else(take)?;
        // SAFETY: the memory was just taken.
        unsafe { (address as *mut u8).write_bytes(0, stale) };
        store(Raw(address).class_word(), class.bits());
        Some(Raw(address))
    }

    /// A zeroed object of `size` bytes that is no array. `None` if the heap is exhausted.
    #[inline]
    pub(crate) fn allocate_instance(&mut self, class: ClassId, size: u32) -> Option<Handle> {
        self.allocate(class, size as usize).map(|object| self.handle_new(object))
    }

    /// A zeroed array. `None` if the heap is exhausted.
    #[inline]
    pub(crate) fn allocate_array(&mut self, class: ClassId, length: u32) -> Option<Handle> {
        let array = self.allocate(class, array_size(&class, length as usize))?;
        store(array.word(ARRAY_LENGTH_OFFSET as usize), length);
        Some(self.handle_new(array))
    }

    /// A shallow copy, whose mark word is that of a new object. `None` if the heap is exhausted.
    pub(crate) fn allocate_copy(&mut self, original: &Handle) -> Option<Handle> {
        let (class, size) = (original.get(self).class(), Raw(original.get(self).address()).size());
        let copy = self.allocate(class, size)?;
        let body = HEADER_SIZE as usize;
        Raw(original.get(self).address() + body).copy_to(copy.0 + body, size - body);
        Some(self.handle_new(copy))
    }

    fn handle_new(&self, object: Raw) -> Handle {
        // SAFETY: the object was made after the last safepoint.
        self.handle(
            unsafe { Obj::from_bits(self, object.reference().bits()) }.expect("the heap does not start at zero"),
        )
    }

    /// Like [`Thread::allocate`], without a safepoint. `None` if the buffer is too small, or the object needs finalizing.
    #[inline]
    fn try_allocate(&self, class: ClassId, size: usize, fill: impl FnOnce(usize)) -> Option<Obj<'_>> {
        let is_plain = class.kind != ClassKind::Mirror && !class.traits.contains(ClassTraits::FINALIZABLE);
        let object = Raw(is_plain.then(|| self.take_from_buffer(size))??.address);
        fill(object.0);
        store(object.class_word(), class.bits());
        store(object.mark_word(), 0);
        // SAFETY: the object was just made.
        unsafe { Obj::from_bits(self, object.reference().bits()) }
    }

    /// A zeroed instance, if the class is initialized and there is nothing to do but to take it from the buffer.
    #[inline]
    pub fn try_new_instance(&self, class: ClassId) -> Option<Obj<'_>> {
        let size = Some(class.instance_size as usize).filter(|&size| size > 0 && class.is_initialized())?;
        // SAFETY: the memory was just taken.
        self.try_allocate(class, size, |address| unsafe { (address as *mut u8).write_bytes(0, size) })
    }

    /// Like [`Thread::allocate_copy`], if there is nothing to do but to take the copy from the buffer.
    #[inline]
    pub fn try_clone(&self, original: Obj<'_>) -> Option<Obj<'_>> {
        let (source, size) = (Raw(original.address()), Raw(original.address()).size());
        self.try_allocate(original.class(), size, |address| _ = source.copy_to(address, size))
    }
}
