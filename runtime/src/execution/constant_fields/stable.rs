//! The JDK's `@Stable` fields: non-final ones that it sets once, and arrays whose elements it sets once.
//!
//! Neither the JDK's `putfield` nor any array store has a write barrier. So compiled code trusts such a field only until
//! it is *exposed*: until code outside the JDK obtains a way to reach the array, or to run a `putfield` itself. Stores by
//! `Unsafe`, reflection, handles and JNI to the field itself take the barrier of final fields.
//!
//! Invariant: an exposure invalidates the dependent code before the access is granted. Exposures are metadata, so a
//! snapshot keeps them with the accessors and links that caused them.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::descriptor;

use super::final_map;
use crate::execution::{dependencies, frames};
use crate::model::handle::Handle;
use crate::model::meta::{self, Symbol, globals};
use crate::model::object::Obj;
use crate::model::registry::Exposure;
use crate::model::thread::Thread;
use crate::model::{ClassId, ClassKind, ClassTraits, FieldId, FieldTraits, Method, MethodId, MethodTraits};

/// Prefixes of the names of the JDK's classes that look up a member on behalf of their caller.
const LOOKUP_CLASSES: &[&str] = &[
    "java/lang/constant/",
    "java/lang/invoke/MemberName",
    "java/lang/invoke/MethodHandleImpl$1",
    "java/lang/invoke/MethodHandleNatives",
    "java/lang/invoke/MethodHandles$Lookup",
    "java/lang/reflect/",
    "jdk/internal/constant/",
    "jdk/internal/reflect/",
];

/// The class whose native method runs a library's `JNI_OnLoad`.
const LIBRARY_LOADER_CLASS: &str = "jdk/internal/loader/NativeLibraries";

impl Exposure {
    fn covers(&self, holder: Option<ClassId>, descriptor: &[u8]) -> bool {
        *self.descriptor == *descriptor && self.holder.is_none_or(|own| Some(own) == holder)
    }
}

/// Who asks for access to a member.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Requester {
    /// Code outside the JDK, or code whose result the JDK may cache and hand to such code.
    External,
    /// Whoever called the lookup that is in progress on the thread.
    Caller,
}

impl Requester {
    fn is_external(self, t: &Thread) -> bool {
        let is_lookup = |method: &MethodId| {
            let has_lookup_name = || LOOKUP_CLASSES.iter().any(|name| method.holder.name.starts_with(name.as_bytes()));
            is_jdk_class(method.holder) && (method.traits.contains(MethodTraits::HIDDEN) || has_lookup_name())
        };
        let find_caller = || frames::java_frames(t).map(|frame| frame.method).find(|method| !is_lookup(method));
        self == Requester::External
            || find_caller().is_none_or(|it| !is_jdk_class(it.holder) || it.holder.name == LIBRARY_LOADER_CLASS)
    }
}

/// Whether `class` is in one of the JDK's modules.
pub fn is_jdk_class(class: ClassId) -> bool {
    class.traits.contains(ClassTraits::PRIVILEGED) && class.module().name.is_some()
}

pub(super) fn is_stable(field: FieldId) -> bool {
    field.traits.contains(FieldTraits::STABLE)
}

fn is_listed(holder: Option<ClassId>, descriptor: &[u8]) -> bool {
    std::iter::successors(globals().stable_exposures.get(), |exposure| exposure.next)
        .any(|exposure| exposure.covers(holder, descriptor))
}

/// Whether `field` is stable, and has not been exposed. The list of exposures cannot name an unloadable class.
pub(super) fn is_trusted(field: FieldId) -> bool {
    is_stable(field) && !field.holder.arena.is_unloadable() && !is_listed(Some(field.holder), &field.descriptor)
}

/// Whether a reader of `field` could obtain an array whose elements are trusted.
fn holds_trusted_array(field: FieldId) -> bool {
    let is_alias = |other: FieldId| other.descriptor == field.descriptor && is_trusted(other);
    field.descriptor.starts_with(b"[")
        && field.holder.traits.contains(ClassTraits::PRIVILEGED)
        && field.holder.fields.links().any(is_alias)
}

/// The array types that `method` takes or returns, if it is internal to the JDK and so need not copy them.
fn find_shared_array_types(method: &Method) -> impl Iterator<Item = &[u8]> {
    let (holder, descriptor) = (method.holder, method.descriptor.bytes());
    let is_api =
        || (method.flags.is_public() || method.flags.is_protected()) && holder.package.exported_to_all.load(Relaxed);
    let is_internal = is_jdk_class(holder) && descriptor.contains(&b'[') && !is_api();
    let types = is_internal.then(|| descriptor::parameters(descriptor).chain([descriptor::result(descriptor)]));
    types.into_iter().flatten().filter(|ty| ty.starts_with(b"[") && !is_listed(None, ty))
}

fn expose(t: &mut Thread, holder: Option<ClassId>, descriptor: &[u8], member: impl std::fmt::Display) {
    let mut registry = dependencies::lock(t);
    if is_listed(holder, descriptor) {
        return;
    }
    let (list, descriptor) = (&globals().stable_exposures, Symbol::intern(descriptor));
    let scope = holder.map_or("the JDK".into(), |holder| holder.to_string());
    tracing::info!(target: "fold", "access to {member} exposes the @Stable fields of type {descriptor} in {scope}");
    let exposure = meta::permanent_arena().alloc(Exposure { holder, descriptor, next: list.get() });
    list.set(exposure);
    registry.fields.invalidate_exposed(t, |field| exposure.covers(Some(field.holder), &field.descriptor));
}

/// Precedes granting an offset, a handle or a JNI id of `field`.
pub fn expose_field(t: &mut Thread, field: FieldId, requester: Requester) {
    if holds_trusted_array(field) && requester.is_external(t) {
        expose(t, Some(field.holder), &field.descriptor, field);
    }
}

/// Precedes granting a handle or a JNI id of `method`, or linking a call of it.
pub fn expose_method(t: &mut Thread, method: MethodId, requester: Requester) {
    if is_exposing_method(method) && requester.is_external(t) {
        find_shared_array_types(&method).for_each(|ty| expose(t, None, ty, method));
    }
}

/// Whether [`expose_method`] has an effect for an external requester.
pub(crate) fn is_exposing_method(method: MethodId) -> bool {
    find_shared_array_types(&method).next().is_some()
}

/// Whether a field instruction outside the JDK must be preceded by [`expose_to_bytecode`].
pub(crate) fn is_exposing_instruction(field: FieldId, is_store: bool) -> bool {
    holds_trusted_array(field) || is_store && !field.is_final() && is_trusted(field)
}

pub(crate) fn expose_to_bytecode(t: &mut Thread, field: FieldId) {
    expose(t, Some(field.holder), &field.descriptor, field);
}

/// Whether `Unsafe` may read the reference at `offset` of `object` without [`expose_offset`].
#[inline]
pub fn is_readable_offset(object: Obj<'_>, offset: usize) -> bool {
    object.class().final_maps.readable_words.load(Relaxed) & final_map::get_word_bit(offset) != 0
}

/// Precedes a read of a reference by `Unsafe`, whose caller may have computed `offset` without naming the field.
pub fn expose_offset(t: &mut Thread, object: &Handle, offset: usize) {
    let class = object.get(t).class();
    let field = final_map::list_fields(object.get(t)).find(|field| field.offset as usize == offset);
    field.inspect(|&field| expose_field(t, field, Requester::External));
    if class.kind != ClassKind::Mirror {
        let trusted = final_map::list_fields(object.get(t)).filter(|&field| holds_trusted_array(field));
        let words = trusted.fold(0, |words, field| words | final_map::get_word_bit(field.offset as usize));
        class.final_maps.readable_words.fetch_or(!words, Relaxed);
    }
}
