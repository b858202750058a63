//! Larval objects: those that were made without their constructor, and whose final fields are still being filled.
//!
//! Invariant: no result depends on the `LARVAL` bit. It only spares folding that would be undone, and warnings.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use crate::model::ClassKind;
use crate::model::known::Known;
use crate::model::layout::{Mark, REFERENCE_SIZE};
use crate::model::object::Obj;

/// What leads out of a program's own object graph, to everything else.
const BOUNDARIES: [Known; 4] = [Known::Class, Known::ClassLoader, Known::Module, Known::Thread];

impl Obj<'_> {
    pub fn is_larval(self) -> bool {
        self.mark().contains(Mark::LARVAL)
    }

    /// Marks an object that was just allocated, and on which its constructor may never run.
    pub fn make_larval(self) {
        // No other thread can reach it yet, so this needs no atomic update.
        self.mark_word().store(self.mark_word().load(Relaxed) | Mark::LARVAL.bits(), Relaxed);
    }

    pub fn promote(self) {
        if self.is_larval() {
            self.mark_word().fetch_and(!Mark::LARVAL.bits(), Relaxed);
        }
    }

    /// Promotes all that the object reaches strongly, within the boundaries.
    pub fn promote_all(self) {
        promote_reached(vec![self], |object| !BOUNDARIES.iter().any(|boundary| boundary.includes(object.class())));
    }
}

/// Promotes what `pending` reaches strongly through included objects.
pub fn promote_reached(mut pending: Vec<Obj<'_>>, is_included: impl Fn(Obj<'_>) -> bool) {
    let mut seen = FxHashSet::default();
    while let Some(object) = pending.pop() {
        let class = object.class();
        if !is_included(object) || !seen.insert(object) {
            continue;
        }
        object.promote();
        if class.kind == ClassKind::ReferenceArray {
            pending.extend((0..object.length()).filter_map(|index| object.element(index)));
        }
        for run in class.references.iter() {
            // SAFETY: the class lists these offsets as those of reference fields.
            let field = |index| unsafe { object.read_reference((run.offset + index * REFERENCE_SIZE) as usize) };
            pending.extend((0..run.count).filter_map(field));
        }
    }
}
