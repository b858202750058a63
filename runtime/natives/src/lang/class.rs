//! `java.lang.Class`: what a class's file says about it. Its members are in [`crate::reflect::members`].

use rjvm_classfile::AttributeKind::{RuntimeVisibleAnnotations, RuntimeVisibleTypeAnnotations};
use rjvm_classfile::attribute::{self, InnerClass};
use rjvm_classfile::{AccessFlags, AttributeKind, BasicType, descriptor, mutf8};
use rjvm_runtime::classes::{self, resolve, strings};
use rjvm_runtime::model::ClassTraits;
use rjvm_runtime::{ClassId, Handle, JResult, Known, Thread};

use crate::builtin::natives;
use crate::linking::internal_name;
use crate::reflect::{annotations, class_array, signature};

natives! {
    "java/lang/Class" {
        "forName0" => for_name,
        "getPrimitiveClass" => primitive_class,
        "isInstance" => is_instance,
        "isAssignableFrom" => is_assignable_from,
        "initClassName" => strings::class_name,
        "getSuperclass" => superclass,
        "getInterfaces0" => |t: &mut Thread, this: ClassId| class_array(t, &this.interfaces),
        "isHidden" => |_: &mut Thread, this: ClassId| Ok(this.is_hidden()),
        "isRecord0" => |_: &mut Thread, this: ClassId| Ok(this.traits.contains(ClassTraits::RECORD)),
        "getEnclosingMethod0" => enclosing_method,
        "getDeclaringClass0" => declaring_class,
        "getDeclaredClasses0" => declared_classes,
        "getSimpleBinaryName0" => simple_binary_name,
        "getGenericSignature0" => |t: &mut Thread, this: ClassId| {
            let source = this.latest();
            signature(t, source, source.attributes)
        },
        "getRawAnnotations" => |t: &mut Thread, this: ClassId| own_annotations(t, this, RuntimeVisibleAnnotations),
        "getRawTypeAnnotations" => |t: &mut Thread, this: ClassId| {
            own_annotations(t, this, RuntimeVisibleTypeAnnotations)
        },
        "desiredAssertionStatus0" => assertion_status,
        "getNestHost0" => classes::nest_host,
        "getNestMembers0" => nest_members,
        "getPermittedSubclasses0" => permitted_subclasses,
        "getClassFileVersion0" => file_version,
        "getClassAccessFlagsRaw0" => access_flags,
    }
}

fn for_name(t: &mut Thread, name: Handle, initialize: bool, loader: Option<Handle>) -> JResult<ClassId> {
    let internal = internal_name(name.get(t));
    let loader = classes::loader_of(t, loader.as_ref());
    let is_valid =
        !strings::units(name.get(t)).any(|unit| unit == u16::from(b'/')) && descriptor::is_class_name(&internal);
    let found = if is_valid { classes::load_for_name(t, loader, &internal)? } else { None };
    let class = found.ok_or_else(|| t.throw(Known::ClassNotFoundException, mutf8::to_str(&internal)))?;
    if initialize {
        classes::initialize(t, class)?;
    }
    Ok(class)
}

fn primitive_class(t: &mut Thread, name: Handle) -> JResult<ClassId> {
    let name = strings::to_rust(name.get(t));
    let ty = BasicType::ALL.into_iter().find(|ty| !ty.is_reference() && ty.name() == name);
    ty.map(classes::primitive_class).ok_or_else(|| t.throw(Known::ClassNotFoundException, name))
}

fn is_instance(t: &mut Thread, this: ClassId, object: Option<Handle>) -> JResult<bool> {
    Ok(object.is_some_and(|object| object.get(t).is_instance_of(this)))
}

pub fn is_assignable_from(_: &mut Thread, this: ClassId, other: ClassId) -> JResult<bool> {
    Ok(this == other || other.is_subtype_of(this))
}

pub fn superclass(_: &mut Thread, this: ClassId) -> JResult<Option<ClassId>> {
    Ok(this.reflected_superclass())
}

fn own_annotations(t: &mut Thread, this: ClassId, kind: AttributeKind) -> JResult<Option<Handle>> {
    let source = this.latest();
    annotations(t, source, source.attributes, kind)
}

/// The class, and the name and descriptor of the method if there is one. As on HotSpot, a redefinition keeps them.
fn enclosing_method(t: &mut Thread, this: ClassId) -> JResult<Option<Handle>> {
    let Some((class, method)) =
        this.attributes.get(AttributeKind::EnclosingMethod).and_then(attribute::enclosing_method)
    else {
        return Ok(None);
    };
    let class = resolve::class(t, this, class)?;
    let mut parts = [Some(t.handle(class.mirror(t))), None, None];
    if method != 0 {
        let (name, descriptor) = this.constants().name_and_type(method);
        parts[1] = Some(t.new_string_mutf8(name)?);
        parts[2] = Some(t.new_string_mutf8(descriptor)?);
    }
    let object = Known::Object.load(t)?;
    t.collect_array(object, parts, |_, part| Ok(part)).map(Some)
}

/// Whether entry `index` in the constant pool of `holder` stands for `class`. It loads no class of another name.
fn names(t: &mut Thread, holder: ClassId, index: u16, class: ClassId) -> JResult<bool> {
    Ok(holder.constants().try_class_name(index) == Some(&class.name) && resolve::class(t, holder, index)? == class)
}

/// The row of the `InnerClasses` attribute of `holder` that describes `inner`.
fn inner_class_row(t: &mut Thread, holder: ClassId, inner: ClassId) -> JResult<Option<InnerClass>> {
    for row in holder.inner_classes() {
        if names(t, holder, row.inner, inner)? {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

/// Fails unless `holder` also lists `inner` as a member of `outer`.
fn check_membership(t: &mut Thread, holder: ClassId, outer: ClassId, inner: ClassId) -> JResult<()> {
    let holder = holder.latest();
    match inner_class_row(t, holder, inner)? {
        Some(row) if names(t, holder, row.outer, outer)? => Ok(()),
        _ => Err(t.throw(
            Known::IncompatibleClassChangeError,
            format_args!("{outer} and {inner} disagree on InnerClasses attribute"),
        )),
    }
}

fn declaring_class(t: &mut Thread, this: ClassId) -> JResult<Option<ClassId>> {
    let source = this.latest();
    let Some(row) = inner_class_row(t, source, this)?.filter(|row| row.outer != 0) else { return Ok(None) };
    let outer = resolve::class(t, source, row.outer)?;
    check_membership(t, outer, outer, this)?;
    Ok(Some(outer))
}

fn declared_classes(t: &mut Thread, this: ClassId) -> JResult<Handle> {
    let (source, mut members) = (this.latest(), Vec::new());
    for row in source.inner_classes() {
        if names(t, source, row.outer, this)? {
            let inner = resolve::class(t, source, row.inner)?;
            check_membership(t, this, this, inner)?;
            members.push(inner);
        }
    }
    class_array(t, &members)
}

fn simple_binary_name(t: &mut Thread, this: ClassId) -> JResult<Option<Handle>> {
    let source = this.latest();
    let name = inner_class_row(t, source, this)?.and_then(|row| source.constants().try_utf8(row.name));
    name.map(|name| strings::intern_mutf8(t, this, name)).transpose()
}

fn assertion_status(_: &mut Thread, class: ClassId) -> JResult<bool> {
    let is_declared = !class.is_array() && !class.is_primitive();
    Ok(is_declared && rjvm_options::get().assertions.enabled(&class.to_string(), class.is_boot()))
}

/// The classes in an attribute that load and pass `test`. Only a `VirtualMachineError` is not taken as a failure.
fn loadable_classes(
    t: &mut Thread,
    holder: ClassId,
    kind: AttributeKind,
    test: impl Fn(&mut Thread, ClassId) -> JResult<bool>,
) -> JResult<Vec<ClassId>> {
    let mut found = Vec::new();
    for index in holder.attributes.classes(kind) {
        match resolve::class(t, holder, index).and_then(|class| Ok(test(t, class)?.then_some(class))) {
            Ok(class) => found.extend(class),
            Err(thrown) if t.is_pending(Known::VirtualMachineError) => return Err(thrown),
            Err(thrown) => drop(t.catch(thrown)),
        }
    }
    Ok(found)
}

fn nest_members(t: &mut Thread, this: ClassId) -> JResult<Handle> {
    let host = classes::nest_host(t, this)?;
    let is_member = |t: &mut Thread, class: ClassId| Ok(!class.is_array() && classes::nest_host(t, class)? == host);
    let mut members = loadable_classes(t, host, AttributeKind::NestMembers, is_member)?;
    members.insert(0, host);
    class_array(t, &members)
}

fn permitted_subclasses(t: &mut Thread, this: ClassId) -> JResult<Option<Handle>> {
    if this.attributes.get(AttributeKind::PermittedSubclasses).is_none() {
        return Ok(None);
    }
    let permitted = loadable_classes(t, this, AttributeKind::PermittedSubclasses, |_, class| Ok(!class.is_array()))?;
    class_array(t, &permitted).map(Some)
}

fn file_version(_: &mut Thread, this: ClassId) -> JResult<i32> {
    let class = this.element_class();
    let version = if class.is_primitive() { Known::Object.loaded().unwrap_or(class) } else { class }.version;
    Ok(i32::from(version.minor) << 16 | i32::from(version.major))
}

/// The flags in the class file's header, which differ from the modifiers for a nested class.
pub fn access_flags(_: &mut Thread, class: ClassId) -> JResult<i32> {
    let flags = match class {
        _ if class.is_primitive() => AccessFlags::PUBLIC | AccessFlags::FINAL | AccessFlags::ABSTRACT,
        _ if class.is_array() => AccessFlags::empty(),
        _ => class.flags,
    };
    Ok(flags.bits().into())
}
