//! `Unsafe`: layouts, class definition and initialization, and objects made without a constructor.

use rjvm_runtime::classes::{self, strings};
use rjvm_runtime::execution::constant_fields::stable::{self, Requester};
use rjvm_runtime::model::FieldTraits;
use rjvm_runtime::model::layout::ARRAY_BASE_OFFSET;
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{ClassId, FieldId, Handle, JResult, Known, Thread};

use crate::builtin::natives;
use crate::linking::class_loader::define_from_array;
use crate::reflect::members::field_of;

natives! {
    "jdk/internal/misc/Unsafe" {
        "objectFieldOffset0" => |t: &mut Thread, _: Word, field| Ok(i64::from(declaration(t, field, false)?.offset)),
        "staticFieldOffset0" => |t: &mut Thread, _: Word, field| Ok(i64::from(declaration(t, field, true)?.offset)),
        "staticFieldBase0" => |t: &mut Thread, _: Word, field| Ok(declaration(t, field, true)?.holder),
        "objectFieldOffset1" => offset_by_name,
        "arrayBaseOffset0" => |t: &mut Thread, _: Word, class| array(t, class).map(|_| ARRAY_BASE_OFFSET as i32),
        "arrayIndexScale0" => |t: &mut Thread, _: Word, class| Ok(1i32 << array(t, class)?.element_shift),
        "shouldBeInitialized0" => should_be_initialized,
        "ensureClassInitialized0" => |t: &mut Thread, _: Word, class| classes::initialize(t, class),
        "allocateInstance" => |t: &mut Thread, _: Word, class| allocate_larva(t, class),
        "defineClass0" => define_class,
        "throwException" => |t: &mut Thread, _: Word, exception: Handle| Err::<(), _>(t.throw_object(&exception)),
    }
}

fn declaration(t: &mut Thread, field: Handle, is_static: bool) -> JResult<FieldId> {
    let field = field_of(field.get(t));
    stable::expose_field(t, field, Requester::External);
    if field.is_static() == is_static { Ok(field) } else { Err(t.throw_plain(Known::IllegalArgumentException)) }
}

fn offset_by_name(t: &mut Thread, _: Word, class: ClassId, name: Handle) -> JResult<i64> {
    let name = strings::to_mutf8(name.get(t));
    let field = class.fields.links().find(|field| *field.name == name && !field.traits.contains(FieldTraits::INJECTED));
    let field = field.ok_or_else(|| t.throw_plain(Known::InternalError))?;
    stable::expose_field(t, field, Requester::External);
    Ok(field.offset.into())
}

fn array(t: &mut Thread, class: ClassId) -> JResult<ClassId> {
    if class.is_array() { Ok(class) } else { Err(t.throw_plain(Known::InvalidClassException)) }
}

fn should_be_initialized(_: &mut Thread, _: Word, class: ClassId) -> JResult<bool> {
    Ok(!class.is_initialized())
}

/// An instance on which no constructor has run yet.
pub fn allocate(t: &mut Thread, class: ClassId) -> JResult<Handle> {
    classes::check_instantiable(t, class, Known::InstantiationException)?;
    classes::initialize(t, class)?;
    t.instantiate(class)
}

/// An instance on which no constructor may ever run.
pub fn allocate_larva(t: &mut Thread, class: ClassId) -> JResult<Handle> {
    let object = allocate(t, class)?;
    object.get(t).make_larval();
    Ok(object)
}

#[expect(clippy::too_many_arguments, reason = "the JDK's signature")]
fn define_class(
    t: &mut Thread,
    _: Word,
    name: Option<Handle>,
    array: Handle,
    start: i32,
    length: i32,
    loader: Option<Handle>,
    domain: Option<Handle>,
) -> JResult<ClassId> {
    define_from_array(t, loader, name, array, start, length, domain, None)
}
