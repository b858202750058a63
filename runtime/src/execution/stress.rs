//! The random disturbances of `-XX:+StressDeopt` and `-XX:+StressConstantFields`.
//!
//! Invariant: each is something that could happen anyway, so a program cannot tell.

use std::sync::LazyLock;

use crate::execution::frames::{self, Frame};
use crate::model::locks::{Mutex, Rank};
use crate::model::thread::Thread;

static RANDOM: LazyLock<Mutex<fastrand::Rng>> =
    LazyLock::new(|| Mutex::new(Rank::Leaf, fastrand::Rng::with_seed(rjvm_options::get().stress_seed)));

/// A number below `bound`, from the sequence that `-XX:StressSeed` chooses.
pub(crate) fn below(bound: usize) -> usize {
    RANDOM.lock().usize(..bound)
}

/// Now and then, marks one of the thread's youngest compiled frames.
#[inline]
pub(crate) fn after_entry(t: &Thread) {
    if rjvm_options::get().stress_deopt && t.resumption.address.get() == 0 && below(4) == 0 {
        frames::walk(t).filter_map(Frame::compiled).nth(below(3)).into_iter().for_each(|frame| frame.mark());
    }
}
