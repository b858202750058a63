//! The VM's side of method handles: signature-polymorphic methods, and what a `MemberName` is resolved to.
//!
//! Invariant: a resolved `MemberName` of a method has that method in `vmtarget`, and in `vmindex` its table index,
//! [`DIRECT`] or [`BY_INTERFACE`]. That of a field has the field's offset in `vmindex`.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::pool::reference_kind::*;
use rjvm_classfile::{AccessFlags, BasicType, descriptor};

use super::boot::registry;
use super::build::bodiless_method;
use super::dispatch::Declaration;
use super::link;
use super::resolve::{Dispatch, Reference, Resolver};
use crate::classes::strings;
use crate::model::meta::{Lease, Symbol};
use crate::model::{ClassId, FieldId, MethodId, MethodKind, MethodTraits};
use crate::{Handle, JResult, Known, Obj, Thread, field};

/// The `vmindex` of a method that is called without selection.
pub const DIRECT: i32 = -1;
/// The `vmindex` of an interface's method that `linkToVirtual` calls. It is selected as by `linkToInterface`.
pub const BY_INTERFACE: i32 = -2;

// The bits of `MemberName.flags` above the modifiers.
const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const HIDDEN_MEMBER: i32 = 1 << 22;
const KIND_SHIFT: u32 = 24;

const PRIMITIVE_INVOKERS: &[(&str, MethodKind)] = &[
    ("invokeBasic", MethodKind::InvokeBasic),
    ("linkToStatic", MethodKind::LinkToStatic),
    ("linkToSpecial", MethodKind::LinkToSpecial),
    ("linkToVirtual", MethodKind::LinkToVirtual),
    ("linkToInterface", MethodKind::LinkToInterface),
    ("linkToNative", MethodKind::LinkToNative),
];

fn has_polymorphic_methods(class: ClassId) -> bool {
    (class.name == Known::MethodHandle.name() || class.name == "java/lang/invoke/VarHandle") && class.is_boot()
}

/// Whether this is the declaration of a signature-polymorphic method (JVMS 2.9.3).
pub fn is_polymorphic(method: MethodId) -> bool {
    method.flags.contains(AccessFlags::NATIVE | AccessFlags::VARARGS) && has_polymorphic_methods(method.holder)
}

/// The signature-polymorphic method of this name that `class` declares or inherits.
pub(super) fn find_polymorphic(class: ClassId, name: Symbol) -> Option<MethodId> {
    // Both classes that have such methods extend `Object` directly.
    let root = class.display[1].get().filter(|&root| has_polymorphic_methods(root))?;
    root.methods.links().find(|&method| method.name == name && is_polymorphic(method))
}

/// The variant of `invokeBasic` or a `linkTo` method for a descriptor. `None` for the other polymorphic methods.
pub(super) fn primitive_invoker(declared: MethodId, descriptor: Symbol) -> Option<MethodId> {
    let &(_, kind) = PRIMITIVE_INVOKERS.iter().find(|&&(name, _)| declared.name == name)?;
    let (holder, name, descriptor) = (declared.holder, declared.name, erase(&descriptor));
    let hash = name.table_hash() ^ descriptor.table_hash();
    let is_it = |method: MethodId| method.name == name && method.descriptor == descriptor;
    Some(registry().invokers.find(hash, is_it).unwrap_or_else(|| {
        // The stubs read these offsets.
        for known in [field::METHOD_HANDLE_FORM, field::LAMBDA_FORM_VMENTRY] {
            known.offset();
        }
        for known in [field::MEMBER_NAME_VMTARGET, field::MEMBER_NAME_VMINDEX] {
            known.offset();
        }
        let flags = (declared.flags - AccessFlags::VARARGS) | AccessFlags::SYNTHETIC;
        let mut method = bodiless_method(holder, &Declaration { name, descriptor, flags }, kind);
        method.traits = MethodTraits::HIDDEN;
        let method = holder.arena.alloc(method);
        method.reset_entries();
        registry().invokers.find_or_insert(&holder.arena, hash, is_it, || method)
    }))
}

/// A method descriptor with `Object` for each reference type, and `int` for the smaller integers.
fn erase(method: &[u8]) -> Symbol {
    let append = |mut erased: Vec<u8>, ty: BasicType| {
        match ty.on_stack() {
            BasicType::Reference => erased.extend(b"Ljava/lang/Object;"),
            ty => erased.push(ty.letter()),
        }
        erased
    };
    let mut erased = descriptor::parameter_types(method).fold(vec![b'('], append);
    erased.push(b')');
    Symbol::intern(append(erased, descriptor::result_type(method)))
}

/// The method of a resolved `MemberName`.
pub fn target_of(member: Obj<'_>) -> Option<MethodId> {
    // SAFETY: the injected field holds zero or what `set_method` stored.
    unsafe { MethodId::from_bits(member.get(field::MEMBER_NAME_VMTARGET) as u32) }
}

/// The field of a resolved `MemberName`.
pub fn field_of(member: Obj<'_>) -> Option<FieldId> {
    let (flags, offset) = (member.get(field::MEMBER_NAME_FLAGS), member.get(field::MEMBER_NAME_VMINDEX));
    let holder = member.get_ref(field::MEMBER_NAME_CLAZZ)?.mirrored().filter(|_| flags & IS_FIELD != 0)?;
    let is_static = AccessFlags::from_bits_retain(flags as u16).is_static();
    holder.fields.links().find(|field| field.offset as i32 == offset && field.is_static() == is_static)
}

/// A method's modifiers, with the bits that a `MemberName` and a frame of a stack walk have beside them.
pub fn member_flags(method: MethodId) -> i32 {
    let flag = |traits, flag| if method.traits.contains(traits) { flag } else { 0 };
    i32::from(method.flags.bits())
        | flag(MethodTraits::CALLER_SENSITIVE, CALLER_SENSITIVE)
        | flag(MethodTraits::HIDDEN, HIDDEN_MEMBER)
}

/// Makes `member` stand for calls of `method`, named through `class`.
pub fn set_method(t: &Thread, member: Obj<'_>, class: ClassId, method: MethodId, dispatch: Dispatch) {
    let (kind, index, holder) = match dispatch {
        Dispatch::Static => (INVOKE_STATIC, DIRECT, method.holder),
        Dispatch::Direct => (INVOKE_SPECIAL, DIRECT, method.holder),
        Dispatch::Virtual(index) => (INVOKE_VIRTUAL, index as i32, method.holder),
        Dispatch::Interface { index, .. } if class.is_interface() => (INVOKE_INTERFACE, index as i32, method.holder),
        Dispatch::Interface { .. } => (INVOKE_VIRTUAL, BY_INTERFACE, class),
    };
    let flags = member_flags(method) | if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    member.set(field::MEMBER_NAME_VMTARGET, method.bits() as i32);
    set_member(t, member, holder, flags, kind, index);
}

/// Makes `member` stand for reads or for writes of a field.
pub fn set_field(t: &Thread, member: Obj<'_>, field: FieldId, is_setter: bool) {
    let kind = match (is_setter, field.is_static()) {
        (false, false) => GET_FIELD,
        (false, true) => GET_STATIC,
        (true, false) => PUT_FIELD,
        (true, true) => PUT_STATIC,
    };
    let flags = i32::from(field.flags.bits()) | IS_FIELD | if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    set_member(t, member, field.holder, flags, kind, field.offset as i32);
}

fn set_member(t: &Thread, member: Obj<'_>, holder: ClassId, flags: i32, kind: u8, index: i32) {
    member.set(field::MEMBER_NAME_FLAGS, flags | i32::from(kind) << KIND_SHIFT);
    member.set(field::MEMBER_NAME_VMINDEX, index);
    member.set_ref(field::MEMBER_NAME_CLAZZ, holder.mirror(t));
}

/// The descriptor of a `Class` or a `MethodType`, or the text of a string.
fn descriptor_of(ty: Obj<'_>) -> Option<Lease> {
    let mut descriptor = Vec::with_capacity(128);
    if let Some(class) = ty.mirrored() {
        class.write_descriptor(&mut descriptor);
    } else if Known::MethodType.includes(ty.class()) {
        let parameters = ty.get_ref(field::METHOD_TYPE_PTYPES)?;
        descriptor.push(b'(');
        for index in 0..parameters.length() {
            parameters.element(index)?.mirrored()?.write_descriptor(&mut descriptor);
        }
        descriptor.push(b')');
        ty.get_ref(field::METHOD_TYPE_RTYPE)?.mirrored()?.write_descriptor(&mut descriptor);
    } else {
        return Known::String.includes(ty.class()).then(|| Lease::new(strings::to_mutf8(ty)));
    }
    Some(Lease::new(descriptor))
}

/// The instruction that a handle of this reference kind stands for, unless it accesses a field.
pub(super) fn invoke_kind(reference_kind: u8) -> Option<InvokeKind> {
    match reference_kind {
        INVOKE_VIRTUAL => Some(InvokeKind::Virtual),
        INVOKE_STATIC => Some(InvokeKind::Static),
        INVOKE_SPECIAL | NEW_INVOKE_SPECIAL => Some(InvokeKind::Special),
        INVOKE_INTERFACE => Some(InvokeKind::Interface),
        _ => None,
    }
}

/// Resolves a `MemberName` from its class, name, type and reference kind, as an instruction of `caller` would.
pub fn resolve(t: &mut Thread, member: &Handle, caller: Option<ClassId>, constrains_loaders: bool) -> JResult<()> {
    let object = member.get(t);
    if target_of(object).is_some() {
        return Ok(());
    }
    let class = object.get_ref(field::MEMBER_NAME_CLAZZ).and_then(Obj::mirrored);
    let name = object.get_ref(field::MEMBER_NAME_NAME).map(|name| Lease::new(strings::to_mutf8(name)));
    let descriptor = object.get_ref(field::MEMBER_NAME_TYPE).and_then(descriptor_of);
    let kind = (object.get(field::MEMBER_NAME_FLAGS) >> KIND_SHIFT & 0xf) as u8;
    let (Some(class), Some(name), Some(descriptor)) = (class, name, descriptor) else {
        return Err(t.throw(Known::IllegalArgumentException, "nothing to resolve"));
    };
    let (name, descriptor) = (name.symbol(), descriptor.symbol());
    let class = if class.is_array() { Known::Object.load(t)? } else { class };
    link(t, class)?;
    let Some(invoke_kind) = invoke_kind(kind) else {
        // The JDK checks access to a field itself.
        let field = Resolver::run(t, |resolver| {
            let field = resolver.find_field(class, name, descriptor)?;
            let accessor = caller.filter(|_| constrains_loaders);
            accessor.map_or(Ok(()), |accessor| resolver.constrain_field(accessor, field)).map(|()| field)
        })?;
        set_field(t, member.get(t), field, matches!(kind, PUT_FIELD | PUT_STATIC));
        return Ok(());
    };
    let linkage = Resolver::run(t, |resolver| {
        resolver.check_class_kind(invoke_kind, class)?;
        let method = resolver.method(&Reference { class, name, descriptor, accessor: caller, constrains_loaders })?;
        resolver.link_call(invoke_kind, caller, class, method)
    })?;
    if is_polymorphic(linkage.method) || name == "<clinit>" {
        return Err(t.throw(Known::NoSuchMethodError, "method resolution failed"));
    }
    set_method(t, member.get(t), class, linkage.method, linkage.dispatch);
    Ok(())
}

/// The class that a constructor's direct handle allocates, and whether the constructor is that class's own.
pub fn constructed_class(handle: crate::Obj<'_>) -> Option<(ClassId, bool)> {
    let handle = Known::ConstructorHandle.includes(handle.class()).then_some(handle)?;
    let class = handle.get_ref(field::CONSTRUCTOR_HANDLE_CLASS)?;
    let declaring = handle.get_ref(field::CONSTRUCTOR_HANDLE_METHOD)?.get_ref(field::MEMBER_NAME_CLAZZ)?;
    Some((class.mirrored()?, class == declaring))
}
