//! References from the application's stored objects to public constants of reset classes.
//!
//! Invariant: such a reference is stored as null. Each start points it at its own constant before application code runs.

use std::sync::atomic::Ordering;

use rjvm_classfile::AccessFlags;
use rjvm_runtime::gc::roots;
use rjvm_runtime::model::ClassKind;
use rjvm_runtime::model::layout::{ARRAY_BASE_OFFSET, Mark, REFERENCE_SIZE};
use rjvm_runtime::model::meta::{Meta, Root, permanent_arena};
use rjvm_runtime::{ClassId, FieldId, JResult, Obj, Thread, classes};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::snapshot::storable::Walk;

#[derive(Serialize, Deserialize)]
pub(in crate::snapshot) struct ConstantReference {
    /// A link to the root of the object that has the reference at `offset`.
    holder: u32,
    offset: u32,
    /// A link to the static field.
    constant: u32,
    /// The hash bits in the header of the build's constant, on which stored hash tables may depend.
    hash_bits: u32,
}

fn get_reference_offsets(object: Obj<'_>) -> Vec<u32> {
    if object.class().kind == ClassKind::ReferenceArray {
        return (0..object.length() as u32).map(|index| ARRAY_BASE_OFFSET + index * REFERENCE_SIZE).collect();
    }
    let statics = object.mirrored().filter(|class| !class.loader().privileged).map(|class| class.static_references);
    let runs = object.class().references.links().map(|run| *run).chain(statics);
    runs.flat_map(|run| (0..run.count).map(move |index| run.offset + index * REFERENCE_SIZE)).collect()
}

/// Clears and returns the application's references to the constants of `reset_classes` that are instances of them.
pub(super) fn detach(t: &Thread, application: &Walk, reset_classes: &FxHashSet<ClassId>) -> Vec<ConstantReference> {
    let fields = reset_classes.iter().flat_map(|class| class.fields.links());
    let fields =
        fields.filter(|field| field.is_static() && field.is_final() && field.flags.contains(AccessFlags::PUBLIC));
    let mut constants: FxHashMap<_, _> =
        fields.filter_map(|field| Some((field.holder.mirror(t).reference_in(field)?, field))).collect();
    constants.retain(|&object, field| object.is_instance_of(field.holder) && application.contains(object));
    if constants.is_empty() {
        return Vec::new();
    }
    let mirrors = classes::all_classes(t).into_iter().filter(|it| !it.loader().privileged).map(|it| it.mirror(t));
    let mut references = Vec::new();
    for holder in mirrors.chain(application.objects().filter(|object| !constants.contains_key(object))) {
        for offset in get_reference_offsets(holder) {
            // SAFETY: the holder has a reference at the offset.
            let value = unsafe { holder.read_reference(offset as usize) };
            let Some((value, constant)) = value.and_then(|value| constants.get_key_value(&value)) else { continue };
            // SAFETY: as above, and nothing is compiled in this process.
            unsafe { holder.write_reference(offset as usize, None) };
            let (holder, hash_bits) =
                (roots::keep(permanent_arena(), holder).bits(), (value.mark() & Mark::HASH).bits());
            references.push(ConstantReference { holder, offset, constant: constant.bits(), hash_bits });
        }
    }
    references
}

impl ConstantReference {
    /// Initializes the constant's class, and restores the reference. No application code has run.
    pub fn attach(&self, t: &mut Thread) -> JResult<()> {
        // SAFETY: `detach` stored the links to a field and a root that the snapshot holds.
        let links = unsafe { FieldId::from_bits(self.constant).zip(Meta::<Root>::from_bits(self.holder)) };
        let (field, root) = links.expect("a link is not zero");
        classes::initialize(t, field.holder)?;
        let value = field.holder.mirror(t).reference_in(field);
        if let Some(value) = value.filter(|value| !value.mark().intersects(Mark::HASH)) {
            value.mark_word().fetch_or(self.hash_bits, Ordering::Relaxed);
        }
        let holder = Root::get(&root, t).expect("the root is filled");
        // SAFETY: the holder had the same constant at the offset, and no compiled code has reached it yet.
        unsafe { holder.write_reference(self.offset as usize, value) };
        Ok(())
    }
}
