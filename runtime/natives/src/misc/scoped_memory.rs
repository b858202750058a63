//! Closing a shared arena while other threads may be using its memory.
//!
//! The JDK marks the session closed first, and every access checks that mark inside a `@Scoped` method. So the memory
//! is unused once each thread has been seen outside such methods.

use rjvm_runtime::execution::frames::{self, CompiledFrame, Frame};
use rjvm_runtime::model::thread::StoppedThread;
use rjvm_runtime::model::{MethodTraits, safepoint};
use rjvm_runtime::{JResult, Thread};
use rustc_hash::FxHashSet;

use crate::builtin::natives;

natives! {
    "jdk/internal/misc/ScopedMemoryAccess" { "closeScope0" => close_scope }
}

/// How many frames a `@Scoped` method may have above it while it accesses memory.
const ACCESS_DEPTH: usize = 10;

fn is_accessing(thread: &StoppedThread) -> bool {
    frames::java_frames(thread).take(ACCESS_DEPTH).any(|frame| frame.method.traits.contains(MethodTraits::SCOPED))
}

fn close_scope(t: &mut Thread) -> JResult<()> {
    let mut cleared = FxHashSet::from_iter([t.id]);
    while safepoint::stop_the_world(t, |_, threads| {
        let unseen = threads.iter().filter(|thread| !cleared.contains(&thread.id));
        let (busy, idle): (Vec<&StoppedThread>, Vec<_>) = unseen.partition(|thread| is_accessing(thread));
        for thread in idle {
            // Compiled code may have checked the mark once, ahead of a loop of accesses.
            frames::walk(thread).next().and_then(Frame::compiled).into_iter().for_each(CompiledFrame::mark);
            cleared.insert(thread.id);
        }
        !busy.is_empty()
    }) {
        t.blocking(std::thread::yield_now);
    }
    Ok(())
}
