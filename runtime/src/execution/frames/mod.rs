//! Walking the Java frames of a thread that is in the runtime or at a safepoint.
//!
//! Invariant: `rbp` chains every frame of generated code. The chain starts at the thread's exit frame, and passes over
//! Rust and C frames by the link that each entry frame keeps.

mod compiled;
mod holdings;
mod interpreted;
mod methods;
mod unwind;

use std::cell::Cell;

pub use compiled::CompiledFrame;
pub(crate) use holdings::Holding;
pub use interpreted::InterpretedFrame;
pub use methods::{JavaFrame, JavaFrames, java_frames};
pub(crate) use unwind::{unwind, unwind_past_handlers};

use crate::model::stubs;
use crate::model::thread::StoppedThread;

/// Where the frame of `call_java` keeps the thread's previous exit frame, from its `rbp`.
pub const PREVIOUS_EXIT_OFFSET: i32 = -8;
/// Where a [`Frame::Parked`] keeps the reference to its frames.
pub(crate) const CHUNK_OFFSET: i32 = -8;

#[derive(Clone, Copy)]
pub enum Frame<'a> {
    /// A bytecode method in the interpreter, or a native method.
    Interpreted(InterpretedFrame),
    Compiled(CompiledFrame<'a>),
    /// Where Rust called Java, with that frame's `rbp`.
    Entry(usize),
    /// Stands for the older frames of a mounted continuation, which are still in the heap. It has this `rbp`.
    Parked(usize),
}

impl<'a> Frame<'a> {
    /// The frame's `rbp`.
    pub fn pointer(self) -> usize {
        match self {
            Frame::Interpreted(frame) => frame.pointer(),
            Frame::Compiled(frame) => frame.pointer,
            Frame::Entry(pointer) | Frame::Parked(pointer) => pointer,
        }
    }

    pub fn compiled(self) -> Option<CompiledFrame<'a>> {
        if let Frame::Compiled(frame) = self { Some(frame) } else { None }
    }
}

/// The `T` at `offset` from a frame pointer.
///
/// # Safety
/// The frame is on a stack that only the current thread touches meanwhile, and has a `T` there.
unsafe fn at<'a, T>(frame: usize, offset: i32) -> &'a Cell<T> {
    // SAFETY: the caller's promise.
    unsafe { &*(frame.wrapping_add_signed(offset as isize) as *const Cell<T>) }
}

/// The frames of a thread, the youngest first.
#[derive(Clone)]
pub struct Frames<'a> {
    /// The `rbp` of the frame that the next one called, or 0 at the end.
    callee: usize,
    thread: std::marker::PhantomData<&'a StoppedThread>,
}

pub fn walk(thread: &StoppedThread) -> Frames<'_> {
    // SAFETY: the exit frame starts a chain of frames, which the thread leaves alone meanwhile.
    unsafe { Frames::above(thread.exit_frame.get()) }
}

impl Frames<'_> {
    /// # Safety
    /// `callee` is 0, or the `rbp` of a frame whose callers stay as they are meanwhile.
    pub unsafe fn above(callee: usize) -> Self {
        Frames { callee, thread: std::marker::PhantomData }
    }

    /// Applies [`CompiledFrame::for_each_constant`] to each compiled frame.
    pub fn for_each_constant(self, mut visit: impl FnMut(crate::RawRef)) {
        self.filter_map(Frame::compiled).for_each(|frame| frame.for_each_constant(&mut visit));
    }

    /// Makes each frame of invalid code deoptimize when it is returned to.
    pub(crate) fn mark_invalid(self) {
        self.filter_map(Frame::compiled).filter(|frame| frame.code.is_invalid()).for_each(CompiledFrame::mark);
    }
}

impl<'a> Iterator for Frames<'a> {
    type Item = Frame<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Frame<'a>> {
        if self.callee == 0 {
            return None;
        }
        let (callee, stubs) = (self.callee, stubs::get());
        // SAFETY: a frame starts with its caller's `rbp` and the return address, which tells the caller's layout.
        unsafe {
            let (pointer, address) = (at::<usize>(callee, 0).get(), at::<usize>(callee, 8).get() as u32);
            self.callee = pointer;
            if pointer == 0 {
                return None;
            }
            Some(if address == stubs.call_java_return {
                self.callee = at::<usize>(pointer, PREVIOUS_EXIT_OFFSET).get();
                Frame::Entry(pointer)
            } else if stubs.interpreter.code.contains(&address) {
                Frame::Interpreted(InterpretedFrame::at(pointer))
            } else if address == stubs.thaw {
                Frame::Parked(pointer)
            } else {
                Frame::Compiled(CompiledFrame::above(callee))
            })
        }
    }
}

/// Makes each frame of invalid code deoptimize when it is returned to.
pub(crate) fn mark_invalid(thread: &StoppedThread) {
    walk(thread).mark_invalid();
}
