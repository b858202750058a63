//! Removes a [preloaded](super::preloaded) class that the program has not used, so that it can define its own.
//!
//! Invariant: afterwards no loader, constant pool or linked instruction leads to an evicted class. Compiled code needs no
//! invalidation, because the compiler resolves no reference to an unused class.

use rjvm_classfile::bytecode::Op;
use rjvm_classfile::{ClassFile, Constant};
use rustc_hash::FxHashSet;

use super::preloaded::{self, Usage, has_usage, pool_names};
use crate::classes::{all_classes, verify};
use crate::model::{ClassId, ClassState, LoaderId, safepoint};
use crate::{JResult, Thread};

/// The preloaded class that `loader` holds under `name`, if a run without the snapshot would not have loaded it yet.
///
/// Stored classes are not verified when the program links them. So this verifies the linked ones that may need the class,
/// which marks what the verifier loads as used.
pub fn find_unloaded(t: &mut Thread, loader: LoaderId, name: &[u8]) -> JResult<Option<ClassId>> {
    let Some(class) = loader.find_preloaded(name) else { return Ok(None) };
    let names = get_names(find_dependent_classes(t, &[class]));
    let is_linked = |it: ClassId| has_usage(it, Usage::Linked) || has_usage(it, Usage::Pinned) && it.is_initialized();
    let mut referrers = all_classes(t);
    referrers.retain(|&it| is_linked(it) && it.state() > ClassState::Loaded && may_mention_class(it, &names));
    referrers.into_iter().try_for_each(|referrer| verify(t, referrer))?;
    Ok(loader.find_preloaded(name))
}

/// Frees the name of the class in `file`, if `loader` holds an unused preloaded class under it.
pub(crate) fn evict_before_defining(t: &mut Thread, loader: LoaderId, file: &ClassFile) -> JResult<()> {
    let Some(class) = find_unloaded(t, loader, file.name())? else { return Ok(()) };
    let has_same_hierarchy = file.access.contains(rjvm_classfile::AccessFlags::INTERFACE) == class.is_interface()
        && file.super_name() == class.superclass.as_ref().map(|superclass| superclass.name.bytes());
    let mut classes = vec![class];
    if !has_same_hierarchy {
        // These were verified against the stored hierarchy. If a used one needs the class for that, it marks it as used.
        let names = get_names(find_dependent_classes(t, &classes));
        let mut referrers = all_classes(t);
        referrers.retain(|&it| it.preloaded.get().is_some() && it.state() > ClassState::Loaded);
        for referrer in referrers.into_iter().filter(|&it| names_class(it, &names)) {
            if has_usage(referrer, Usage::Unused) {
                classes.push(referrer);
            } else if !has_usage(referrer, Usage::Evicted) {
                verify(t, referrer)?;
            }
        }
    }
    evict(t, &classes);
    Ok(())
}

/// Evicts `classes` and those that depend on them, unless one of them is used.
pub fn evict(t: &mut Thread, classes: &[ClassId]) {
    safepoint::stop_the_world(t, |t, _| {
        let evicted = find_dependent_classes(t, classes);
        if !evicted.iter().all(|&class| has_usage(class, Usage::Unused)) {
            return;
        }
        for &class in &evicted {
            tracing::info!(target: "aot", "The stored class {class} is evicted");
            preloaded::set_usage(class, Usage::Evicted);
            class.loader().classes.remove_if(|other| other == class);
        }
        let names = get_names(evicted);
        let referrers = all_classes(t).into_iter().filter(|it| preloaded::is_application_loader(it.loader()));
        referrers.for_each(|referrer| unresolve(referrer, &names));
    });
}

/// `classes`, their subtypes and the members of their nests, transitively.
fn find_dependent_classes(t: &Thread, classes: &[ClassId]) -> FxHashSet<ClassId> {
    let mut found: FxHashSet<_> = classes.iter().copied().collect();
    let mut candidates = all_classes(t);
    candidates.retain(|&class| class.preloaded.get().is_some() && !has_usage(class, Usage::Evicted));
    loop {
        let is_dependent = |&mut class: &mut ClassId| {
            class.ancestry().chain(class.all_interfaces()).chain(class.nest_host.get()).any(|it| found.contains(&it))
        };
        let dependents: Vec<_> = candidates.extract_if(.., is_dependent).collect();
        if dependents.is_empty() {
            return found;
        }
        found.extend(dependents);
    }
}

type Names = FxHashSet<Vec<u8>>;

fn get_names(classes: FxHashSet<ClassId>) -> Names {
    classes.into_iter().map(|class| class.name.to_vec()).collect()
}

/// Whether an entry of the constant pool of `holder` leads to one of `names`.
fn entry_contains(holder: ClassId, index: u16, names: &Names) -> bool {
    pool_names::any_in_entry(holder, index, &mut |name| names.contains(name))
}

fn names_class(holder: ClassId, names: &Names) -> bool {
    holder.constants().iter().any(|(index, _)| entry_contains(holder, index, names))
}

/// Whether any text in the constant pool of `holder` is one of `names`, or has it as a descriptor would.
fn may_mention_class(holder: ClassId, names: &Names) -> bool {
    let ends_with_type =
        |part: &[u8]| (0..part.len()).any(|index| part[index] == b'L' && names.contains(&part[index + 1..]));
    holder.constants().iter().any(|(_, constant)| {
        matches!(constant, Constant::Utf8(text) if names.contains(text) || text.split(|&byte| byte == b';').any(ends_with_type))
    })
}

/// Makes `holder` resolve each reference to one of `names` again. The world is stopped.
fn unresolve(holder: ClassId, names: &Names) {
    let indices = holder.constants().iter().map(|(index, _)| index).collect::<Vec<_>>();
    let indices: FxHashSet<_> = indices.into_iter().filter(|&index| entry_contains(holder, index, names)).collect();
    if indices.is_empty() {
        return;
    }
    indices.iter().for_each(|&index| holder.pool.resolution(index).clear());
    let is_stale = |op: Op| match op {
        Op::GetField(index)
        | Op::GetStatic(index)
        | Op::PutField(index)
        | Op::PutStatic(index)
        | Op::Ldc(index)
        | Op::Invoke(_, index)
        | Op::New(index)
        | Op::NewReferenceArray(index)
        | Op::CheckCast(index)
        | Op::InstanceOf(index) => indices.contains(&index),
        _ => false,
    };
    for site in holder.pool.call_sites.iter() {
        if is_stale(rjvm_classfile::bytecode::decode(&site.caller.code, site.bci.into()).op) {
            site.resolution.clear();
        }
    }
    for profile in holder.methods.iter().filter_map(|method| method.profile.get()) {
        profile.unlink_if(|instruction| is_stale(instruction.op));
    }
}
