//! Which bytes of an object belong to final fields.
//!
//! Invariant: a map of bytes is a function of its class alone, so it is made on first use and read with no lock.

use std::ops::Range;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::eligibility::is_declared_mutable;
use super::stable;
use crate::model::known::field;
use crate::model::object::Obj;
use crate::model::{ClassId, ClassKind, FieldId};

/// Whether writes to `field` take part in the protocol.
pub(super) fn has_write_barrier(field: FieldId) -> bool {
    (field.is_final() || stable::is_stable(field)) && !field::METHOD_HANDLE_FORM.is(field)
}

fn extent(field: FieldId) -> Range<usize> {
    field.offset as usize..field.offset as usize + field.ty.size()
}

/// The bit of the word at `offset`, in the masks of [`FinalMaps`].
#[inline]
pub(super) fn get_word_bit(offset: usize) -> u64 {
    1 << (offset / 4 % 64)
}

/// The fields of an instance of `class`, or its static ones.
fn list_layout(class: ClassId, statics: bool) -> impl Iterator<Item = FieldId> {
    let holders = class.ancestry().take(if statics { 1 } else { usize::MAX });
    holders.flat_map(|holder| holder.fields.links()).filter(move |field| field.is_static() == statics)
}

/// The final and stable fields of an instance of `class`, or its static ones.
fn finals(class: ClassId, statics: bool) -> impl Iterator<Item = FieldId> {
    list_layout(class, statics).filter(|&field| has_write_barrier(field))
}

/// Whether any of `bytes` lies in a final field of an instance of exactly `class`, or with `statics` in a static one.
pub fn may_hit_final(class: ClassId, statics: bool, bytes: &Range<usize>) -> bool {
    let map = class.final_maps.bytes[usize::from(statics)].get_or_init(|| {
        let mut map = Vec::new();
        for byte in finals(class, statics).flat_map(extent) {
            map.resize(map.len().max(byte / 8 + 1), 0);
            map[byte / 8] |= 1 << (byte % 8);
        }
        if !statics {
            publish_mutable_words(class);
        }
        class.arena.alloc(class.arena.alloc_copy(&map))
    });
    (bytes.start..bytes.end.min(8 * map.len())).any(|byte| map[byte / 8] & 1 << (byte % 8) != 0)
}

/// Brings [`FinalMaps::mutable_words`] up to date with the fields that are declared mutable.
pub fn publish_mutable_words(class: ClassId) {
    if class.kind != ClassKind::Mirror {
        let is_exempt = |field| is_declared_mutable(field) && !rjvm_options::get().follows_jep_500();
        let watched = finals(class, false).filter(|&field| field.is_final() && !is_exempt(field));
        let words = watched.flat_map(extent).fold(0, |words, byte| words | get_word_bit(byte));
        class.final_maps.mutable_words.fetch_or(!words, Ordering::Relaxed);
    }
}

/// The classes whose fields `object` has, each with whether it is their statics.
fn layouts(object: Obj<'_>) -> impl Iterator<Item = (ClassId, bool)> + use<> {
    std::iter::once((object.class(), false)).chain(object.mirrored().map(|class| (class, true)))
}

pub(super) fn hits(object: Obj<'_>, bytes: &Range<usize>) -> bool {
    layouts(object).any(|(class, statics)| may_hit_final(class, statics, bytes))
}

/// The fields of `object`, with the statics that it holds as a mirror.
pub(super) fn list_fields(object: Obj<'_>) -> impl Iterator<Item = FieldId> + use<> {
    layouts(object).flat_map(|(class, statics)| list_layout(class, statics))
}

/// The final and stable fields of `object` that overlap `bytes`.
pub(super) fn fields_at(object: Obj<'_>, bytes: &Range<usize>) -> SmallVec<FieldId, 2> {
    let overlaps = |field: FieldId| extent(field).start < bytes.end && bytes.start < extent(field).end;
    list_fields(object).filter(|&field| overlaps(field) && has_write_barrier(field)).collect()
}
