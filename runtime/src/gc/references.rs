//! Soft, weak, final and phantom references, and the list through which they reach the JDK's reference handler.
//!
//! Invariant: after a collection, a discovered reference has its referent's new address, or is on the pending list.

use parking_lot::Condvar;

use super::raw::{Raw, Slot};
use super::{cards, is_young};
use crate::model::known::{Known, field};
use crate::model::locks::{Mutex, Rank};
use crate::model::object::Obj;
use crate::model::thread::Thread;
use crate::model::{ClassKind, ReferenceKind};
use crate::{RawRef, RefSlot};

/// The first reference of the pending list, which is linked through `Reference.discovered`.
pub(super) static PENDING: RefSlot = RefSlot::new(RawRef::NULL);
static ANNOUNCING: Mutex<()> = Mutex::new(Rank::Leaf, ());
static ANNOUNCED: Condvar = Condvar::new();

pub fn has_pending() -> bool {
    !PENDING.get_acquire().is_null()
}

pub fn take_pending(t: &Thread) -> Option<Obj<'_>> {
    // SAFETY: the list's head is a root.
    unsafe { Obj::from_bits(t, PENDING.swap(RawRef::NULL).bits()) }
}

pub fn wait_for_pending(t: &mut Thread) {
    t.blocking(|| ANNOUNCED.wait_while(ANNOUNCING.lock().for_condvar(), |()| !has_pending()));
}

pub(super) fn announce_pending() {
    if has_pending() {
        let _announcing = ANNOUNCING.lock();
        ANNOUNCED.notify_all();
    }
}

/// Sets the clock from which soft references take the time of their last use.
pub(super) fn set_soft_clock(t: &Thread, millis: i64) {
    if let Some(mirror) = Known::SoftReference.loaded().and_then(|class| class.mirror.get(t)) {
        mirror.set(field::SOFT_REFERENCE_CLOCK, millis);
    }
}

/// What reference processing needs of a collection.
pub(super) trait Tracer {
    fn discovered(&mut self) -> &mut Discovered;

    /// The reference that stands for an object after tracing, if the object was reached.
    fn survivor(&self, bits: RawRef) -> Option<RawRef>;

    /// Traces from the slots to the end, and updates them.
    fn keep_alive(&mut self, slots: impl Iterator<Item = Slot>);
}

/// The references whose referents tracing has passed over.
pub(super) struct Discovered {
    /// Soft references that were last used at this time or later are strong.
    soft_since: i64,
    /// Soft and weak ones.
    weak: Vec<Raw>,
    finalizable: Vec<Raw>,
    phantom: Vec<Raw>,
    /// Whether clearing all soft references might free more.
    pub kept_soft: bool,
}

impl Discovered {
    pub fn new(soft_since: i64) -> Self {
        Discovered { soft_since, weak: Vec::new(), finalizable: Vec::new(), phantom: Vec::new(), kept_soft: false }
    }

    /// Empty lists for another worker.
    pub fn another(&self) -> Self {
        Discovered::new(self.soft_since)
    }

    pub fn absorb(&mut self, other: Discovered) {
        self.weak.extend(other.weak);
        self.finalizable.extend(other.finalizable);
        self.phantom.extend(other.phantom);
        self.kept_soft |= other.kept_soft;
    }

    /// Notes a reference that has a referent. False if that is to be traced like any other field.
    #[inline(never)]
    pub fn add(&mut self, reference: Raw) -> bool {
        let list = match reference.class().kind {
            ClassKind::Reference(ReferenceKind::Soft) if last_use(reference) >= self.soft_since => {
                self.kept_soft = true;
                return false;
            }
            // Its finalizer is due, and needs the referent.
            ClassKind::Reference(ReferenceKind::Final) if !next(reference).get().is_null() => return false,
            ClassKind::Reference(ReferenceKind::Final) => &mut self.finalizable,
            ClassKind::Reference(ReferenceKind::Phantom) => &mut self.phantom,
            _ => &mut self.weak,
        };
        list.push(reference);
        true
    }
}

fn last_use(reference: Raw) -> i64 {
    // SAFETY: a soft reference has this field.
    unsafe { ((reference.0 + field::SOFT_REFERENCE_TIMESTAMP.offset()) as *const i64).read() }
}

fn next(reference: Raw) -> Slot {
    reference.slot(field::REFERENCE_NEXT.offset())
}

fn referent(reference: Raw) -> Slot {
    reference.slot(field::REFERENCE_REFERENT.offset())
}

fn write(slot: Slot, bits: RawRef) {
    slot.set(bits);
    if is_young(bits) {
        cards::dirty(slot);
    }
}

/// Updates the referents that were reached, and returns the references to the others.
fn take_unreached<T: Tracer>(tracer: &mut T, list: fn(&mut Discovered) -> &mut Vec<Raw>) -> Vec<Raw> {
    let mut references = std::mem::take(list(tracer.discovered()));
    references.retain(|&reference| {
        let slot = referent(reference);
        tracer.survivor(slot.get()).inspect(|&bits| write(slot, bits)).is_none()
    });
    references
}

fn make_pending(reference: Raw) {
    write(reference.slot(field::REFERENCE_DISCOVERED.offset()), PENDING.swap(reference.reference()));
}

fn clear(reference: Raw) {
    referent(reference).set(RawRef::NULL);
    make_pending(reference);
}

/// Settles the discovered references, from the strongest kind to the weakest, after everything strong was traced.
pub(super) fn process(tracer: &mut impl Tracer) {
    // What a finalizer revives can hold further references.
    loop {
        take_unreached(tracer, |discovered| &mut discovered.weak).into_iter().for_each(clear);
        let due = take_unreached(tracer, |discovered| &mut discovered.finalizable);
        if due.is_empty() {
            break;
        }
        tracer.keep_alive(due.iter().copied().map(referent));
        for reference in due {
            write(next(reference), reference.reference());
            make_pending(reference);
        }
    }
    take_unreached(tracer, |discovered| &mut discovered.phantom).into_iter().for_each(clear);
}
