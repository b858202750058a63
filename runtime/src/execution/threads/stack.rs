//! Stack limits and `StackOverflowError`.
//!
//! Invariant: Java frames stop short of the stack's end by a reserve, which Rust and C code use without a check. Half
//! of it is lent to the Java code that builds the error, and a smaller part to the JDK's critical sections.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;

use crate::execution::frames::Frames;
use crate::model::MethodTraits;
use crate::model::thread::CRITICAL_RESERVE;
use crate::model::thread::Thread;

pub(super) const RESERVE: usize = 512 << 10;
/// A method with `@ReservedStackAccess` counts only among this many of the youngest frames.
const CRITICAL_DEPTH: usize = 64;

/// The lowest address and the size of the current thread's stack.
fn bounds() -> (usize, usize) {
    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are only read and destroyed after the first call has initialized them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            crate::fatal("could not find the bounds of a thread's stack");
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    (low as usize, size)
}

impl Thread {
    pub(super) fn measure_stack(&self) {
        let (low, size) = bounds();
        // Native code may attach a thread whose stack has no room for the whole reserve.
        let reserve = if size > RESERVE + RESERVE / 8 { RESERVE } else { size / 2 };
        self.stack.lowered_limit.set(low + reserve / 2);
        self.replace_stack_limit(low + reserve);
    }

    /// Whether `size` more bytes of Java frames fit, if need be in the reserve.
    pub(crate) fn has_stack_for(&self, size: usize) -> bool {
        self.exit_frame.get().saturating_sub(size) >= self.stack.lowered_limit.get()
    }

    /// Whether a frame that passes the limit, down to `address`, may be made all the same. That is so below `frames` that
    /// are in a critical section, such as a lock's, which an error would leave half done (JEP 270).
    pub(crate) fn may_pass_stack_limit(&self, frames: Frames<'_>, address: usize) -> bool {
        let limit = self.stack_limit.load(Ordering::Relaxed) - CRITICAL_RESERVE;
        let mut callers = frames.java_frames().take(CRITICAL_DEPTH);
        address >= limit.max(self.stack.lowered_limit.get())
            && callers.any(|frame| frame.method.traits.contains(MethodTraits::RESERVED_STACK))
    }
}
