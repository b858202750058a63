//! Java exceptions as Rust results.
//!
//! Invariant: a [`Thrown`] exists only while a throwable is pending on the thread, where the collector finds it.

use super::Thread;
use crate::RawRef;
use crate::{Handle, Known};

/// Proof that an exception is pending.
#[derive(Debug)]
#[must_use]
pub struct Thrown(());

pub type JResult<T> = Result<T, Thrown>;

impl Thread {
    pub fn throw_object(&self, exception: &Handle) -> Thrown {
        self.pending_exception.set(exception.get(self));
        Thrown(())
    }

    /// Fails if Java or native code has left an exception pending.
    pub fn check_exception(&self) -> JResult<()> {
        if self.pending_exception.get() == RawRef::NULL { Ok(()) } else { Err(Thrown(())) }
    }

    /// Takes the pending exception off the thread.
    pub fn catch(&self, _: Thrown) -> Handle {
        let exception = self.keep(self.root(|t| &t.pending_exception)).expect("an exception is pending");
        self.pending_exception.set(RawRef::NULL);
        exception
    }

    /// Whether the pending exception is a `class`.
    pub fn is_pending(&self, class: Known) -> bool {
        self.root(|t| &t.pending_exception).is_some_and(|exception| class.includes(exception.class()))
    }
}
