//! Lets an operation wait for the compilations in progress, and hold off new ones.

use std::cell::Cell;

use super::locks::{Rank, RwLock};
use super::thread::Thread;

/// Each compilation holds this shared.
static COMPILATION_LOCK: RwLock = RwLock::new(Rank::Compilation);

thread_local!(static IS_EXCLUDING: Cell<bool> = const { Cell::new(false) });

/// Returns the guard that a compilation holds.
pub(crate) fn begin_compilation(t: &mut Thread) -> impl Sized + use<> {
    COMPILATION_LOCK.read(t)
}

/// Whether a compilation may be in progress, and so hold its constants strongly.
pub(crate) fn is_compiling() -> bool {
    COMPILATION_LOCK.is_locked() && !IS_EXCLUDING.get()
}

/// Runs `action` while no compilation is in progress, and no other thread is in this function. Calls may nest.
pub(crate) fn exclude_compilations<R>(t: &mut Thread, action: impl FnOnce(&mut Thread) -> R) -> R {
    if IS_EXCLUDING.replace(true) {
        return action(t);
    }
    let _guard = COMPILATION_LOCK.write(t);
    let result = action(t);
    IS_EXCLUDING.set(false);
    result
}
