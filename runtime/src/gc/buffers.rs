//! The buffers into which each worker of a young collection copies, so that it seldom takes a lock.
//!
//! Invariant: what a buffer leaves unused goes back to its space if it lies at the top, and else becomes a gap. So a
//! worker that is alone leaves no gaps.

use std::ops::Range;

use super::cards::BlockOffsets;
use super::pages;
use super::spaces::Space;
use crate::model::locks::Mutex;

const BUFFER_SIZE: usize = 32 << 10;

pub(super) struct CopyBuffer<'h> {
    free: Range<usize>,
    space: &'h Mutex<&'h mut Space>,
    /// Those of the old generation, which is the only space that is walked, and so needs its gaps marked.
    offsets: Option<&'h BlockOffsets>,
    /// The space has no room for another buffer.
    is_last: bool,
}

impl<'h> CopyBuffer<'h> {
    pub fn new(space: &'h Mutex<&'h mut Space>, offsets: Option<&'h BlockOffsets>) -> Self {
        CopyBuffer { free: 0..0, space, offsets, is_last: false }
    }

    /// An empty buffer in the same space.
    pub fn another(&self) -> Self {
        CopyBuffer::new(self.space, self.offsets)
    }

    #[inline(always)]
    pub fn take(&mut self, size: usize) -> Option<usize> {
        let address = self.free.start;
        if address + size <= self.free.end {
            self.free.start += size;
            return Some(address);
        }
        if self.is_last { None } else { self.take_from_space(size) }
    }

    #[cold]
    fn take_from_space(&mut self, size: usize) -> Option<usize> {
        let mut space = self.space.lock();
        let is_shared = self.free.end != space.top && self.free.end != 0;
        if is_shared && size > BUFFER_SIZE / 8 {
            return space.take(size);
        }
        self.release(&mut space, self.free.clone());
        let taken = size.max(BUFFER_SIZE.min(space.end - space.top));
        let address = space.take(taken);
        self.free = address.map_or(0..0, |address| address + size..address + taken);
        self.is_last = space.end - space.top < BUFFER_SIZE / 8;
        // Workers that fault on one page all clear it. So one goes ahead, while the others fill the page before.
        let ahead = address.filter(|_| is_shared).and_then(|address| space.fresh_page_after(address..address + taken));
        drop(space);
        ahead.into_iter().for_each(pages::populate);
        address
    }

    fn release(&self, space: &mut Space, unused: Range<usize>) {
        if unused.end == space.top {
            space.top = unused.start;
        } else if let Some(offsets) = self.offsets {
            offsets.make_gap(unused);
        }
    }
}

impl Drop for CopyBuffer<'_> {
    fn drop(&mut self) {
        self.release(&mut self.space.lock(), self.free.clone());
    }
}
