//! `Field`, `Method`, `Constructor`, `Parameter` and `RecordComponent` objects.
//!
//! Invariant: a member's `slot` is its index among its class's fields or methods. Annotations are those of the
//! class's latest revision.

use rjvm_classfile::AttributeKind::{
    self, AnnotationDefault, RuntimeVisibleAnnotations, RuntimeVisibleParameterAnnotations,
    RuntimeVisibleTypeAnnotations,
};
use rjvm_classfile::{attribute, descriptor};
use rjvm_runtime::classes::{self, resolve, strings};
use rjvm_runtime::model::meta::{Meta, MetaSlice};
use rjvm_runtime::model::{FieldTraits, Method};
use rjvm_runtime::{ClassId, FieldId, Handle, JResult, Known, KnownMethod, MethodId, Obj, Symbol, Thread, field};

use super::{annotation_bytes, annotations, class_array, signature};
use crate::builtin::natives;

natives! {
    "java/lang/Class" {
        "getDeclaredFields0" => declared_fields,
        "getDeclaredMethods0" => declared_executables::<false>,
        "getDeclaredConstructors0" => declared_executables::<true>,
        "getRecordComponents0" => record_components,
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0" => |t: &mut Thread, this: Handle| {
            let field = field_of(this.get(t));
            field_annotations(t, field, RuntimeVisibleTypeAnnotations)
        },
    }
    "java/lang/reflect/Executable" {
        "getParameters0" => parameters,
        "getTypeAnnotationBytes0" => |t: &mut Thread, this: Handle| {
            let method = method_of(this.get(t)).latest();
            annotations(t, method.source, method.attributes, RuntimeVisibleTypeAnnotations)
        },
    }
    "jdk/internal/reflect/Reflection" {
        "getClassAccessFlags" => crate::lang::class::access_flags,
        "areNestMates" => classes::are_nestmates,
    }
}

fn holder(mirror: Option<Obj<'_>>) -> ClassId {
    mirror.and_then(Obj::mirrored).expect("a member has a class")
}

/// What a `java.lang.reflect.Field` stands for.
pub fn field_of(object: Obj<'_>) -> FieldId {
    Meta::of(&holder(object.get_ref(field::FIELD_CLAZZ)).fields[object.get(field::FIELD_SLOT) as usize])
}

/// What a `Method` or a `Constructor` stands for.
pub fn method_of(object: Obj<'_>) -> MethodId {
    let (class, slot) = match Known::Method.includes(object.class()) {
        true => (field::METHOD_CLAZZ, field::METHOD_SLOT),
        false => (field::CONSTRUCTOR_CLAZZ, field::CONSTRUCTOR_SLOT),
    };
    Meta::of(&holder(object.get_ref(class)).methods[object.get(slot) as usize])
}

fn slot<T>(members: MetaSlice<T>, member: Meta<T>) -> i32 {
    members.element_offset(&member).expect("a member is among its holder's") as i32
}

fn field_annotations(t: &mut Thread, field: FieldId, kind: AttributeKind) -> JResult<Option<Handle>> {
    // A revision has the same fields in the same order.
    let source = field.holder.latest();
    annotations(t, source, source.fields[slot(field.holder.fields, field) as usize].attributes, kind)
}

pub fn new_field(t: &mut Thread, field: FieldId) -> JResult<Handle> {
    let holder = field.holder;
    let name = strings::intern_mutf8(t, field.holder, &field.name)?;
    let ty = classes::class_for_descriptor(t, holder.loader(), &field.descriptor)?;
    let (modifiers, is_trusted) = (i32::from(field.flags.bits()), field.is_trusted_final());
    let signature = signature(t, holder, field.attributes)?;
    let annotations = field_annotations(t, field, RuntimeVisibleAnnotations)?;
    let (constructor, slot) = (KnownMethod::FieldInit.resolve(t)?, slot(holder.fields, field));
    t.construct(constructor, &[&holder, &name, &ty, &modifiers, &is_trusted, &slot, &signature, &annotations])
}

/// The classes of a method's parameters, without the receiver.
pub fn parameter_classes(t: &mut Thread, method: MethodId) -> JResult<Vec<ClassId>> {
    let load = |ty| classes::class_for_descriptor(t, method.holder.loader(), ty);
    descriptor::parameters(&method.descriptor).map(load).collect()
}

/// Makes a `Method` or a `Constructor`.
pub fn new_executable(t: &mut Thread, method: MethodId) -> JResult<Handle> {
    let (holder, &Method { source, attributes, .. }) = (method.holder, &*method.latest());
    let parameters = parameter_classes(t, method)?;
    let parameters = class_array(t, &parameters)?;
    let element = Known::Class.load(t)?;
    let thrown = attributes.classes(AttributeKind::Exceptions);
    let thrown = t.collect_array(element, thrown, |t, index| resolve::class(t, source, index))?;
    let (flags, slot) = (i32::from(method.flags.bits()), slot(holder.methods, method));
    let signature = signature(t, source, attributes)?;
    let own = annotations(t, source, attributes, RuntimeVisibleAnnotations)?;
    let of_parameters = annotations(t, source, attributes, RuntimeVisibleParameterAnnotations)?;
    if method.is_constructor() {
        let init = KnownMethod::ConstructorInit.resolve(t)?;
        return t.construct(init, &[&holder, &parameters, &thrown, &flags, &slot, &signature, &own, &of_parameters]);
    }
    let name = strings::intern_mutf8(t, method.holder, &method.name)?;
    let result = classes::class_for_descriptor(t, holder.loader(), descriptor::result(&method.descriptor))?;
    let default = annotations(t, source, attributes, AnnotationDefault)?;
    let init = KnownMethod::MethodInit.resolve(t)?;
    t.construct(
        init,
        &[&holder, &name, &parameters, &result, &thrown, &flags, &slot, &signature, &own, &of_parameters, &default],
    )
}

fn declared_fields(t: &mut Thread, this: ClassId, public_only: bool) -> JResult<Handle> {
    classes::link(t, this)?;
    let fields = this.fields.links().filter(|field| !field.traits.contains(FieldTraits::INJECTED));
    let fields: Vec<_> = fields.filter(|field| !public_only || field.flags.is_public()).collect();
    let element = Known::Field.load(t)?;
    t.collect_array(element, fields, new_field)
}

fn declared_executables<const CONSTRUCTORS: bool>(t: &mut Thread, this: ClassId, public_only: bool) -> JResult<Handle> {
    classes::link(t, this)?;
    let methods =
        this.methods.links().filter(|method| method.is_constructor() == CONSTRUCTORS && method.name != "<clinit>");
    let methods: Vec<_> = methods.filter(|method| !public_only || method.flags.is_public()).collect();
    let element = if CONSTRUCTORS { Known::Constructor } else { Known::Method }.load(t)?;
    t.collect_array(element, methods, new_executable)
}

fn parameters(t: &mut Thread, this: Handle) -> JResult<Option<Handle>> {
    let method = method_of(this.get(t)).latest();
    let Some(body) = method.attributes.get(AttributeKind::MethodParameters) else { return Ok(None) };
    let (pool, constructor) = (method.source.constants(), KnownMethod::ParameterInit.resolve(t)?);
    let make = |t: &mut Thread, (index, (name, flags)): (usize, (u16, u16))| {
        let name = match pool.try_utf8(name) {
            Some(name) => Some(t.new_string_mutf8(name)?),
            None if name == 0 => None,
            None if name < pool.count() => {
                return Err(t.throw(Known::IllegalArgumentException, "Wrong type at constant pool index"));
            }
            None => return Err(t.throw(Known::IllegalArgumentException, "Constant pool index out of bounds")),
        };
        t.construct(constructor, &[&name, &i32::from(flags), &this, &(index as i32)])
    };
    t.collect_array(constructor.holder, attribute::method_parameters(body).enumerate(), make).map(Some)
}

fn record_components(t: &mut Thread, this: ClassId) -> JResult<Option<Handle>> {
    let source = this.latest();
    let Some(body) = source.attributes.get(AttributeKind::Record) else { return Ok(None) };
    let (pool, class) = (source.constants(), Known::RecordComponent.initialize(t)?);
    let make = |t: &mut Thread, component: attribute::RecordComponent<'_>| {
        let (name, ty) = (pool.utf8(component.name), pool.utf8(component.descriptor));
        let body = |kind| component.attribute(kind, |index| pool.utf8(index));
        let annotations = |t: &mut Thread, kind| body(kind).map(|it| annotation_bytes(t, source, kind, it)).transpose();
        let accessor = Symbol::find(name).zip(Symbol::find([b"()", ty].concat()));
        let accessor = accessor.and_then(|(name, descriptor)| this.declared_method(name, descriptor));
        let ty = classes::class_for_descriptor(t, this.loader(), ty)?;
        let signature = body(AttributeKind::Signature).and_then(attribute::index).map(|index| pool.utf8(index));
        let values = [
            (field::RECORD_COMPONENT_CLAZZ, Some(t.handle(this.mirror(t)))),
            (field::RECORD_COMPONENT_TYPE, Some(t.handle(ty.mirror(t)))),
            (field::RECORD_COMPONENT_NAME, Some(strings::intern_mutf8(t, this, name)?)),
            (field::RECORD_COMPONENT_ACCESSOR, accessor.map(|accessor| new_executable(t, accessor)).transpose()?),
            (field::RECORD_COMPONENT_SIGNATURE, signature.map(|text| t.new_string_mutf8(text)).transpose()?),
            (field::RECORD_COMPONENT_ANNOTATIONS, annotations(t, RuntimeVisibleAnnotations)?),
            (field::RECORD_COMPONENT_TYPE_ANNOTATIONS, annotations(t, RuntimeVisibleTypeAnnotations)?),
        ];
        let object = t.new_instance(class)?;
        for (field, value) in values {
            object.get(t).set_ref(field, value.map(|value| value.get(t)));
        }
        Ok(object)
    };
    t.collect_array(class, attribute::record_components(body).collect::<Vec<_>>(), make).map(Some)
}
