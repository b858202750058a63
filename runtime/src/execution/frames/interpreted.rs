//! The layout of an interpreted frame.
//!
//! Invariant: at a safepoint the frame holds its position and its size. The operand stack is that before the
//! instruction, less what the instruction has already taken off.

use std::sync::atomic::{AtomicU32, Ordering};

use super::{Holding, at};
use crate::classes::profile::Profile;
use crate::model::MethodId;
use crate::model::meta::Meta;
use crate::model::object::Obj;
use crate::model::thread::Thread;

/// An interpreted frame, by its `rbp`. It is good until the frame is popped.
#[derive(Clone, Copy)]
pub struct InterpretedFrame(usize);

impl InterpretedFrame {
    /// The object that a synchronized method has locked, or null.
    pub const LOCK: i32 = -4;
    pub const METHOD: i32 = -8;
    /// The distance from `rbp` to `rsp`, in bytes.
    pub const SIZE: i32 = -12;
    /// The address of the current instruction in the profile's copy. Zero if the frame runs no bytecode, in which case
    /// any slots are references.
    pub const POSITION: i32 = -16;
    /// How many more `monitorenter` than `monitorexit` instructions the frame has executed. It is -1 while a synchronized
    /// method has left its own monitor.
    pub const MONITORS: i32 = -20;
    /// That count is at least this in a frame that was compiled, and so is known to lock in a structured way.
    pub const UNCOUNTED: i32 = 1 << 29;
    pub const PROFILE: i32 = -24;
    /// The words above the locals.
    pub const HEADER_WORDS: usize = 3;
    /// Local `i` lies `8 * i` below this, and the operand stack follows the last.
    pub const LOCALS: i32 = -8 * (Self::HEADER_WORDS as i32 + 1);

    /// # Safety
    /// `pointer` is the `rbp` of an interpreted frame.
    pub(super) unsafe fn at(pointer: usize) -> Self {
        InterpretedFrame(pointer)
    }

    /// The frame that called the runtime entry in progress, which only the interpreter calls.
    pub(crate) fn current(t: &Thread) -> Self {
        match super::walk(t).next() {
            Some(super::Frame::Interpreted(frame)) => frame,
            _ => panic!("the runtime was not called by the interpreter"),
        }
    }

    /// The header of a deoptimized frame at `bci` with this many slots, from the highest word down.
    pub(crate) fn header(method: MethodId, bci: u32, slots: usize, lock: u32) -> [u64; Self::HEADER_WORDS] {
        let profile = Profile::of(method);
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let (size, monitors) = (size_with(slots) as u32, 2 * Self::UNCOUNTED as u32);
        [pair(lock, method.bits()), pair(size, profile.code + bci), pair(monitors, profile.bits())]
    }

    fn word(self, offset: i32) -> &'static AtomicU32 {
        // SAFETY: callers give the offset of a header field, or of a slot within the frame's size.
        unsafe { AtomicU32::from_ptr(at::<u32>(self.0, offset).as_ptr()) }
    }

    fn read(self, offset: i32) -> u32 {
        self.word(offset).load(Ordering::Relaxed)
    }

    fn slot_offset(index: usize) -> i32 {
        Self::LOCALS - 8 * index as i32
    }

    pub fn pointer(self) -> usize {
        self.0
    }

    /// The `rbp` of the frame that called this one.
    pub(crate) fn caller(self) -> usize {
        // SAFETY: every frame starts with that link.
        unsafe { at(self.0, 0).get() }
    }

    pub fn method(self) -> MethodId {
        // SAFETY: every interpreted frame holds its method.
        unsafe { Meta::from_bits(self.read(Self::METHOD)).unwrap_unchecked() }
    }

    /// `None` if the frame runs no bytecode.
    pub fn profile(self) -> Option<Meta<Profile>> {
        // SAFETY: a frame that has a position holds its profile.
        (self.read(Self::POSITION) != 0).then(|| unsafe { Meta::from_bits(self.read(Self::PROFILE)) })?
    }

    pub fn bci(self) -> u16 {
        self.profile().map_or(0, |profile| (self.read(Self::POSITION) - profile.code) as u16)
    }

    /// How many locals and operands the frame holds.
    pub(crate) fn slots(self) -> usize {
        (self.read(Self::SIZE) as usize / 8).saturating_sub(Self::HEADER_WORDS)
    }

    /// The bits of a local or, past the last local, of an operand.
    pub(crate) fn slot(self, index: usize) -> u64 {
        assert!(index < self.slots());
        // SAFETY: the slot is within the frame.
        unsafe { at(self.0, Self::slot_offset(index)).get() }
    }

    /// # Safety
    /// The operand that has `depth` slots above it is a reference.
    pub unsafe fn operand(self, t: &Thread, depth: usize) -> Option<Obj<'_>> {
        // SAFETY: the caller's promise; the collector keeps the frame's references current.
        unsafe { Obj::from_bits(t, self.slot(self.slots() - 1 - depth) as u32) }
    }

    /// The operand that has `depth` slots above it, as an `int`.
    pub fn get_int_operand(self, depth: usize) -> i32 {
        self.slot(self.slots() - 1 - depth) as i32
    }

    pub fn lock(self, t: &Thread) -> Option<Obj<'_>> {
        // SAFETY: the collector keeps the frame's references current.
        unsafe { Obj::from_bits(t, self.read(Self::LOCK)) }
    }

    /// See [`InterpretedFrame::MONITORS`].
    pub(super) fn entered_monitors(self) -> i32 {
        Some(self.read(Self::MONITORS) as i32).filter(|&count| count < Self::UNCOUNTED).unwrap_or(0)
    }

    /// Empties the operand stack, and gives the `rsp` that goes with that.
    pub(super) fn clear_stack(self) -> usize {
        let size = size_with(self.method().max_locals.into());
        self.word(Self::SIZE).store(size as u32, Ordering::Relaxed);
        self.0 - size
    }

    /// Moves the frame to an exception handler, with `exception` as its only operand, and gives its `rsp`.
    pub(super) fn enter_handler(self, profile: &Profile, bci: u16, exception: Obj<'_>) -> (usize, Vec<u64>) {
        self.word(Self::POSITION).store(profile.code + u32::from(bci), Ordering::Relaxed);
        (self.clear_stack() - 8, vec![exception.bits().into()])
    }

    #[inline]
    pub(super) fn for_each_holding(self, visit: &mut impl FnMut(Holding)) {
        if self.method().holder.arena.is_unloadable() {
            visit(Holding::Class(self.method().holder));
        }
        let mut visit = |word: &AtomicU32| visit(Holding::Reference(word.as_ptr() as usize));
        visit(self.word(Self::LOCK));
        if let Some(profile) = self.profile() {
            let (map, slots) = (profile.frame_map(self.bci().into()), self.slots());
            map.references()
                .take_while(|&slot| slot < slots)
                .for_each(|slot| visit(self.word(Self::slot_offset(slot))));
        } else {
            (0..self.slots()).for_each(|slot| visit(self.word(Self::slot_offset(slot))));
        }
    }
}

fn size_with(slots: usize) -> usize {
    8 * (InterpretedFrame::HEADER_WORDS + slots)
}
