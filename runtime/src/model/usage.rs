//! Whether the program has used a class that a snapshot preloaded, and what that class's stored statics depend on.

use std::sync::atomic::{AtomicU8, Ordering};

use rjvm_classfile::BasicType;

use super::meta::{Meta, MetaCell, MetaSlice, Root, Zeroable};
use super::{ClassId, LoaderId};

/// In a run, the usage of a class only moves down this list.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// A run without the snapshot would not have loaded the class yet.
    Unused,
    Used,
    /// A run without the snapshot would have verified the class too.
    Linked,
    /// A build-time initializer used the class, so it counts as used in every run.
    Pinned,
    Evicted,
}

/// The records of all classes are contiguous, so that marking them copies few pages of the snapshot.
#[repr(C)]
pub(crate) struct Preloaded {
    /// A [`Usage`].
    pub(crate) usage: AtomicU8,
    /// Set while the class is linked and its statics hold the results of its initializer.
    pub(crate) dependencies: MetaCell<MetaSlice<Dependency>>,
}

// SAFETY: zeroes are an unused class with no stored statics.
unsafe impl Zeroable for Preloaded {}

/// An input of an initializer that ran at build time.
#[derive(Clone, Copy)]
pub enum Dependency {
    Loaded(ClassId),
    Initialized(ClassId),
    Primitive { holder: Meta<Root>, offset: u32, ty: BasicType, expected: u64 },
    Reference { holder: Meta<Root>, offset: u32, expected: Option<Meta<Root>> },
}

pub fn has_usage(class: ClassId, usage: Usage) -> bool {
    class.preloaded.get().is_some_and(|record| record.usage.load(Ordering::Relaxed) == usage as u8)
}

pub(crate) fn set_usage(class: ClassId, usage: Usage) {
    class.preloaded.get().inspect(|record| record.usage.store(usage as u8, Ordering::Relaxed));
}

/// Records that a run without the snapshot would have loaded `class` by now. No safepoint may lie between finding the
/// class and this call.
#[inline]
pub fn mark_used(class: ClassId) {
    let class = class.element_class();
    if has_usage(class, Usage::Unused) {
        advance_with_supertypes(class, Usage::Used);
    }
}

/// Whether `class` is preloaded, and a run without the snapshot would not have linked it yet.
#[inline]
pub fn is_link_pending(class: ClassId) -> bool {
    class.preloaded.get().is_some_and(|record| record.usage.load(Ordering::Relaxed) < Usage::Linked as u8)
}

/// Records that a run without the snapshot would have linked `class` by now.
#[inline]
pub fn mark_linked(class: ClassId) {
    if is_link_pending(class) {
        advance_with_supertypes(class, Usage::Linked);
    }
}

fn advance_with_supertypes(class: ClassId, usage: Usage) {
    for record in class.ancestry().chain(class.all_interfaces()).filter_map(|it| it.preloaded.get()) {
        record.usage.fetch_max(usage as u8, Ordering::Relaxed);
    }
}

pub fn is_application_loader(loader: LoaderId) -> bool {
    loader.built_in && !loader.privileged
}
