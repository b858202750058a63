//! `GetFieldID`, and reading and writing fields. A static is a field of its holder's mirror.

use rjvm_classfile::{BasicType, mutf8};
use rjvm_runtime::execution::constant_fields::stable::{self, Requester};
use rjvm_runtime::execution::constant_fields::{self, Operand, Route, Store, Update};
use rjvm_runtime::model::primitives;
use rjvm_runtime::{ClassId, FieldId, Handle, JResult, Known, Symbol, Thread, classes};

use super::entry::{argument, run};
use super::{Environment, Reference, word_to_c};
use crate::abi::AnyResult;

pub fn field_id<const IS_STATIC: bool>(t: &mut Thread, class: ClassId, name: &[u8], ty: &[u8]) -> JResult<FieldId> {
    classes::initialize(t, class)?;
    // A field of the other kind hides nothing, so the search restarts at each supertype.
    let find = |(name, ty)| {
        let supertypes = class
            .ancestry()
            .flat_map(|it| std::iter::once(it).chain(it.interfaces.links().map(|interface| *interface)));
        supertypes.filter_map(|it| classes::find_field(it, name, ty)).find(|field| field.is_static() == IS_STATIC)
    };
    let found = Symbol::find(name).zip(Symbol::find(ty)).and_then(find);
    found.inspect(|&field| stable::expose_field(t, field, Requester::Caller)).ok_or_else(|| {
        let (name, ty) = (mutf8::to_str(name), mutf8::to_str(ty));
        t.throw(Known::NoSuchFieldError, if IS_STATIC { name.into_owned() } else { format!("{class}.{name} {ty}") })
    })
}

fn base(t: &mut Thread, object: Reference, field: FieldId) -> JResult<Handle> {
    let base = if field.is_static() { Some(field.holder.mirror(t)) } else { object.get(t) };
    t.keep(base).ok_or_else(|| t.throw_plain(Known::NullPointerException))
}

pub unsafe extern "C" fn get(environment: Environment, object: Reference, field: u64) -> AnyResult {
    // SAFETY: C code keeps the rules of JNI, and so names a field that the object has.
    unsafe {
        let plain = FieldId::from_bits(field as u32).filter(|field| !field.is_static() && !field.ty.is_reference());
        if let Some(bits) = plain.and_then(|field| object.peek(environment, field.offset, field.ty)) {
            return AnyResult::new(bits);
        }
        run(environment, |t| {
            let field: FieldId = argument(t, field)?;
            let address = base(t, object, field)?.get(t).address() + field.offset as usize;
            Ok(word_to_c(t, field.ty, primitives::load(address, field.ty)))
        })
    }
}

/// The value is in `integer` or in `floating`, as the field's type has it.
pub unsafe extern "C" fn set(environment: Environment, object: Reference, field: u64, integer: u64, floating: f64) {
    // SAFETY: C code keeps the rules of JNI, and so names a field that the object has.
    unsafe {
        run(environment, |t| {
            let field: FieldId = argument(t, field)?;
            let (base, offset) = (base(t, object, field)?, field.offset as usize);
            let bits = if field.ty.is_floating() { floating.to_bits() } else { integer };
            let reference = t.keep(field.ty.is_reference().then(|| Reference(bits).get(t)).flatten());
            let value = match field.ty {
                BasicType::Reference => Operand::Reference(reference.as_ref()),
                BasicType::Boolean => Operand::Bits(bits & 1),
                _ => Operand::Bits(bits),
            };
            let update = if field.is_volatile() { Update::SetVolatile } else { Update::Set };
            constant_fields::store(t, &base, offset, Store { update, ..Store::set(field.ty, value) }, Route::Jni)
        });
    }
}
