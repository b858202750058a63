//! The constant pool against which the JDK parses the annotations of a class, whichever revision they are from.
//!
//! Invariant: an index never changes its meaning, because a `Method` may parse its annotations long after it was made.
//! So the pool is the class's first one, followed by the constants that the annotations of its revisions need.

use std::borrow::Cow;

use rjvm_classfile::{AttributeKind, Constant, annotation};

use crate::model::locks::{Mutex, Rank};
use crate::model::{BorrowedConstant, Class, ClassId};

/// The highest index comes first.
fn borrowed(class: &Class) -> impl Iterator<Item = &BorrowedConstant> {
    std::iter::successors(class.borrowed_constants.get_ref(), |it| it.previous.as_deref())
}

fn value(borrowed: &BorrowedConstant) -> Option<Constant<'_>> {
    borrowed.revision.constants().get(borrowed.index_in_revision)
}

/// One more than the highest index.
pub fn count(class: ClassId) -> u16 {
    borrowed(&class).next().map_or(class.constants().count(), |last| last.index + 1)
}

pub fn get(class: &Class, index: u16) -> Option<Constant<'_>> {
    class.constants().get(index).or_else(|| value(borrowed(class).find(|it| it.index == index)?))
}

/// The tag of the entry at `index`, if there is one.
pub fn get_tag(class: ClassId, index: u16) -> Option<u8> {
    class.constants().tag(index).or_else(|| {
        let constant = borrowed(&class).find(|it| it.index == index)?;
        constant.revision.constants().tag(constant.index_in_revision)
    })
}

/// An attribute with annotations from `source`, which is a class or a revision, in the indices of the class's pool.
pub fn annotations(source: ClassId, kind: AttributeKind, body: &[u8]) -> Cow<'_, [u8]> {
    match source.revised {
        // If the pool is full, the JDK finds the index 0, and reports a malformed annotation.
        Some(class) => annotation::renumbered(kind, body, |index| borrow(class, source, index).unwrap_or(0)).into(),
        None => body.into(),
    }
}

/// The index at which the pool of `class` has a constant of `revision`.
fn borrow(class: ClassId, revision: ClassId, index_in_revision: u16) -> Option<u16> {
    static BORROWING: Mutex<()> = Mutex::new(Rank::ClassTables, ());
    let wanted = revision.constants().get(index_in_revision)?;
    let is_wanted = |found: Option<Constant>| found.is_some_and(|found| is_same_value(found, wanted));
    // Most transformers keep the pool, and only add to it.
    if is_wanted(class.constants().get(index_in_revision)) {
        return Some(index_in_revision);
    }
    if !is_wanted(Some(wanted)) {
        return None;
    }
    let _borrowing = BORROWING.lock();
    borrowed(&class).find(|&it| is_wanted(value(it))).map(|it| it.index).or_else(|| {
        let index = Some(count(class)).filter(|&index| index < u16::MAX)?;
        class.borrowed_constants.set(class.arena.alloc(BorrowedConstant {
            index,
            index_in_revision,
            revision,
            previous: class.borrowed_constants.get(),
        }));
        Some(index)
    })
}

/// Whether both are the same text or number. An annotation names no other kind of constant.
fn is_same_value(one: Constant, other: Constant) -> bool {
    match (one, other) {
        (Constant::Float(one), Constant::Float(other)) => one.to_bits() == other.to_bits(),
        (Constant::Double(one), Constant::Double(other)) => one.to_bits() == other.to_bits(),
        (Constant::Utf8(_) | Constant::Integer(_) | Constant::Long(_), _) => one == other,
        _ => false,
    }
}
