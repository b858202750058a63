//! What the collector needs from the layers above it.

use std::sync::OnceLock;

use crate::model::meta::Dead;
use crate::model::thread::StoppedThread;
use crate::{ClassId, RawRef, RefSlot};

/// The roots in stacks and in compiled code. The world is stopped during each call.
pub(crate) trait RootSource: Sync {
    /// Visits the references in the frames of `thread`.
    fn visit_stack(&self, thread: &StoppedThread, visit: &mut dyn FnMut(&RefSlot));
    /// Visits the constants of compiled code, at least the young ones, and patches the code with their new values.
    fn visit_code(&self, young_only: bool, visit: &mut dyn FnMut(&RefSlot));
    /// Begins a full collection, and visits the constants that the frames of `threads` keep alive.
    fn visit_frame_constants(&self, threads: &[&StoppedThread], visit: &mut dyn FnMut(RawRef));
    /// Visits the constants that the frames in `chunk` keep alive.
    ///
    /// # Safety
    /// `chunk` refers to a `StackChunk` that stays where it is during the call.
    unsafe fn visit_frozen_constants(&self, chunk: RawRef, visit: &mut dyn FnMut(RawRef));
    /// Invalidates the code that has a constant which marking did not reach.
    fn invalidate_dead_code(&self, threads: &[&StoppedThread], is_live: &dyn Fn(RawRef) -> bool);
}

/// The links to unloaded classes that lie in metadata or in code. The world is stopped during the call.
pub(crate) trait ClassUnloader: Sync {
    fn cut_links(&self, dead: &Dead, survivors: &[ClassId], threads: &[&StoppedThread]);
}

static BINDING: OnceLock<(&dyn RootSource, &dyn ClassUnloader)> = OnceLock::new();

pub(crate) fn install(roots: &'static dyn RootSource, unloader: &'static dyn ClassUnloader) {
    BINDING.get_or_init(|| (roots, unloader));
}

pub(super) fn get_root_source() -> &'static dyn RootSource {
    BINDING.get().expect("the binding is installed first").0
}

pub(super) fn get_class_unloader() -> &'static dyn ClassUnloader {
    BINDING.get().expect("the binding is installed first").1
}
