//! JNI's critical regions, in which native code holds the address of an array.
//!
//! Invariant: a thread in a region holds [`REGIONS`] shared, and a collecting thread holds it exclusively.

use crate::model::locks::{Rank, RwLock};
use crate::model::thread::{Thread, ThreadData};

static REGIONS: RwLock = RwLock::new(Rank::CriticalRegions);

impl Thread {
    /// Keeps all objects where they are until [`Thread::leave_critical`]. Regions nest.
    pub fn enter_critical(&mut self) {
        if self.mutator.critical_depth.replace(self.mutator.critical_depth.get() + 1) == 0 {
            REGIONS.acquire_share(self);
        }
    }

    /// Does nothing outside a region.
    pub fn leave_critical(&self) {
        match self.mutator.critical_depth.get() {
            0 | 1 => self.leave_all_critical(),
            depth => self.mutator.critical_depth.set(depth - 1),
        }
    }
}

impl ThreadData {
    /// Leaves every region. This must be the current thread's data.
    pub(crate) fn leave_all_critical(&self) {
        if self.mutator.critical_depth.take() > 0 {
            // SAFETY: the outermost `enter_critical` took a share.
            unsafe { REGIONS.release_share() }
        }
    }
}

/// Waits until no thread is in a region or collecting. Returns a guard that keeps it so, if `is_needed` then.
pub(super) fn exclude(t: &mut Thread, is_needed: &dyn Fn() -> bool) -> Option<impl Sized + use<>> {
    let guard = REGIONS.write(t);
    is_needed().then_some(guard)
}
