//! The part of a carrier's stack that a yield moves to the heap.
//!
//! Invariant: the span stays where it is, and the collector keeps its references current, until the entry in progress ends.

use smallvec::SmallVec;

use crate::execution::code::{CompiledCode, Location};
use crate::execution::frames::{self, Frame, Holding};
use crate::model::thread::Thread;

pub(super) const WORD: usize = size_of::<u64>();
/// A frame starts with its caller's `rbp` and the return address.
pub(super) const LINK_WORDS: usize = 2;

/// The link of the frame whose `rbp` is `pointer`.
///
/// # Safety
/// The frame is on the current thread's stack.
pub(super) unsafe fn link_at(pointer: usize) -> [u64; LINK_WORDS] {
    // SAFETY: the caller's promise.
    unsafe { (pointer as *const [u64; LINK_WORDS]).read() }
}

/// The frames of the current continuation that are on the stack, from the exit frame up.
pub(super) struct Span {
    start: usize,
    exit: usize,
    /// The `rbp` of the oldest frame.
    oldest: usize,
    /// The `rbp` of the frame that returns to `enterSpecial`: the oldest, or the one that stands for parked frames.
    pub base: usize,
    /// Those that are not null, the youngest frame's first.
    pub holdings: SmallVec<Holding, 64>,
    /// The code of each compiled frame.
    pub codes: SmallVec<&'static CompiledCode, 16>,
    /// How many of the thread's locks are not the continuation's.
    pub outer_locks: usize,
}

impl Span {
    #[inline]
    pub fn new(t: &Thread) -> Span {
        let exit = t.exit_frame.get();
        // The stub that compiled code calls keeps the registers below its link.
        let is_compiled = frames::walk(t).next().and_then(Frame::compiled).is_some();
        let start = exit - if is_compiled { WORD * usize::from(Location::SAVED_WORDS) } else { 0 };
        Span {
            start,
            exit,
            oldest: exit,
            base: exit,
            holdings: SmallVec::new(),
            codes: SmallVec::new(),
            outer_locks: 0,
        }
    }

    /// Adds the next older frame.
    #[inline]
    pub fn add(&mut self, frame: Frame<'static>) {
        self.base = frame.pointer();
        match frame {
            Frame::Parked(_) => return,
            Frame::Compiled(frame) => self.codes.push(frame.code),
            _ => {}
        }
        self.oldest = self.base;
        frame.for_each_holding(|holding| {
            // SAFETY: the frame is on the thread's own stack.
            if !unsafe { holding.get() }.is_null() {
                self.holdings.push(holding);
            }
        });
    }

    /// The index of the exit frame's link among the words.
    pub fn exit_index(&self) -> usize {
        (self.exit - self.start) / WORD
    }

    /// All up to the oldest frame's link.
    pub fn words(&self) -> &[u64] {
        // SAFETY: the span is part of the thread's own stack, above the Rust frames.
        unsafe { std::slice::from_raw_parts(self.start as *const u64, (self.oldest - self.start) / WORD) }
    }
}
