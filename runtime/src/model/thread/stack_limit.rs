//! A thread's stack limit, and the reserve below it that the runtime may lend to Java code.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use super::Thread;

/// How far a method with `@ReservedStackAccess` and its callees may pass the limit.
pub(crate) const CRITICAL_RESERVE: usize = 64 << 10;

/// The limits of a thread's stack.
#[derive(Default)]
pub struct Stack {
    /// The limit inside [`Thread::with_stack_reserve`].
    pub(crate) lowered_limit: Cell<usize>,
}

impl Thread {
    pub(crate) fn replace_stack_limit(&self, limit: usize) -> usize {
        let previous = self.stack_limit.swap(limit, Ordering::Relaxed);
        // This fails during a request to stop, whose end copies the new limit.
        let _ = self.entry_limit.compare_exchange(previous, limit, Ordering::Relaxed, Ordering::Relaxed);
        previous
    }

    /// Lets the Java code that `action` calls use part of the reserve.
    pub fn with_stack_reserve<R>(&mut self, action: impl FnOnce(&mut Thread) -> R) -> R {
        let previous = self.replace_stack_limit(self.stack.lowered_limit.get());
        let result = action(self);
        self.replace_stack_limit(previous);
        result
    }
}
