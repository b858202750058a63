//! `jdk.internal.reflect.ConstantPool`, through which the JDK parses annotations, and libraries find a lambda's target.
//! It holds its class's mirror.

use rjvm_classfile::Constant;
use rjvm_runtime::classes::{self, reflected_pool, resolve, strings};
use rjvm_runtime::model::value::Word;
use rjvm_runtime::{ClassId, Handle, JResult, Known, Symbol, Thread, Thrown, field};

use super::members::{new_executable, new_field};
use crate::builtin::natives;

/// The tag at index 0, and after a `long` or a `double`.
const INVALID_TAG: u8 = 0;

/// The built-in that gives `$value` for an entry that matches `$entry`.
macro_rules! entry {
    (|$t:ident, $class:ident| $entry:pat => $value:expr) => {
        |$t: &mut Thread, _: Word, $class: ClassId, index: i32| match get_constant($t, &$class, index)? {
            Some($entry) => $value,
            _ => Err(throw_wrong_type($t)),
        }
    };
}

natives! {
    "java/lang/Class" { "getConstantPool" => constant_pool }
    "jdk/internal/reflect/ConstantPool" {
        "getSize0" => |_: &mut Thread, _: Word, class: ClassId| Ok(i32::from(reflected_pool::count(class))),
        "getIntAt0" => entry!(|t, class| Constant::Integer(value) => Ok(value)),
        "getLongAt0" => entry!(|t, class| Constant::Long(value) => Ok(value)),
        "getFloatAt0" => entry!(|t, class| Constant::Float(value) => Ok(value)),
        "getDoubleAt0" => entry!(|t, class| Constant::Double(value) => Ok(value)),
        "getUTF8At0" => entry!(|t, class| Constant::Utf8(text) => t.new_string_mutf8(text)),
        "getStringAt0" => entry!(|t, class| Constant::String(text) => {
            strings::intern_mutf8(t, class, class.constants().utf8(text))
        }),
        "getClassAt0" => get_class::<true>,
        "getClassAtIfLoaded0" => get_class::<false>,
        "getFieldAt0" => get_field::<true>,
        "getFieldAtIfLoaded0" => get_field::<false>,
        "getMethodAt0" => get_method::<true>,
        "getMethodAtIfLoaded0" => get_method::<false>,
        "getClassRefIndexAt0" => |t: &mut Thread, _: Word, class: ClassId, index: i32| {
            get_class_index(t, class, index).map(i32::from)
        },
        "getMemberRefInfoAt0" => get_member_names,
        "getNameAndTypeRefIndexAt0" => entry!(|t, class| Constant::Field { name_and_type, .. }
            | Constant::Method { name_and_type, .. }
            | Constant::InterfaceMethod { name_and_type, .. }
            | Constant::InvokeDynamic { name_and_type, .. } => Ok(i32::from(name_and_type))),
        "getNameAndTypeRefInfoAt0" => entry!(|t, class| Constant::NameAndType { name, descriptor } => {
            new_string_array(t, &[name, descriptor].map(|index| class.constants().utf8(index)))
        }),
        "getTagAt0" => |t: &mut Thread, _: Word, class: ClassId, index: i32| {
            let index = check_index(t, class, index)?;
            Ok(i32::from(reflected_pool::get_tag(class, index).unwrap_or(INVALID_TAG)))
        },
    }
}

fn constant_pool(t: &mut Thread, this: ClassId) -> JResult<Option<Handle>> {
    if this.is_array() || this.is_primitive() {
        return Ok(None);
    }
    let class = Known::ConstantPool.initialize(t)?;
    let pool = t.new_instance(class)?;
    pool.get(t).set_ref(field::CONSTANT_POOL_CLASS, this.mirror(t));
    Ok(Some(pool))
}

fn check_index(t: &mut Thread, class: ClassId, index: i32) -> JResult<u16> {
    let index = u16::try_from(index).ok().filter(|&index| index < reflected_pool::count(class));
    index.ok_or_else(|| t.throw(Known::IllegalArgumentException, "Constant pool index out of bounds"))
}

fn get_constant<'a>(t: &mut Thread, class: &'a ClassId, index: i32) -> JResult<Option<Constant<'a>>> {
    Ok(reflected_pool::get(class, check_index(t, *class, index)?))
}

fn throw_wrong_type(t: &mut Thread) -> Thrown {
    t.throw(Known::IllegalArgumentException, "Wrong type at constant pool index")
}

/// Resolves a `Class` entry. Without `LOAD`, returns `None` where that would take loading or would fail.
fn resolve_class<const LOAD: bool>(t: &mut Thread, class: ClassId, index: u16) -> JResult<Option<ClassId>> {
    if LOAD {
        return resolve::class(t, class, index).map(Some);
    }
    let is_unloaded =
        classes::eviction::find_unloaded(t, class.loader(), class.constants().class_name(index))?.is_some();
    Ok(if is_unloaded { None } else { resolve::peek_class(class, index) })
}

fn get_class<const LOAD: bool>(t: &mut Thread, _: Word, class: ClassId, index: i32) -> JResult<Option<ClassId>> {
    let Some(Constant::Class(_)) = get_constant(t, &class, index)? else { return Err(throw_wrong_type(t)) };
    resolve_class::<LOAD>(t, class, index as u16)
}

/// The name and the descriptor of a `NameAndType` entry. `None` if no loaded class has a member with them.
fn find_symbols(class: ClassId, index: u16) -> Option<(Symbol, Symbol)> {
    let (name, descriptor) = class.constants().name_and_type(index);
    Symbol::find(name).zip(Symbol::find(descriptor))
}

fn get_field<const LOAD: bool>(t: &mut Thread, _: Word, class: ClassId, index: i32) -> JResult<Option<Handle>> {
    let Some(Constant::Field { class: holder, name_and_type }) = get_constant(t, &class, index)? else {
        return Err(throw_wrong_type(t));
    };
    let Some(holder) = resolve_class::<LOAD>(t, class, holder)? else { return Ok(None) };
    match find_symbols(class, name_and_type).and_then(|(name, ty)| classes::find_field(holder, name, ty)) {
        Some(field) => new_field(t, field).map(Some),
        None => Err(t.throw(Known::RuntimeException, "Unable to look up field in target class")),
    }
}

/// As on HotSpot, this finds no inherited method.
fn get_method<const LOAD: bool>(t: &mut Thread, _: Word, class: ClassId, index: i32) -> JResult<Option<Handle>> {
    let Some(
        Constant::Method { class: holder, name_and_type } | Constant::InterfaceMethod { class: holder, name_and_type },
    ) = get_constant(t, &class, index)?
    else {
        return Err(throw_wrong_type(t));
    };
    let Some(holder) = resolve_class::<LOAD>(t, class, holder)? else { return Ok(None) };
    match find_symbols(class, name_and_type).and_then(|(name, ty)| holder.declared_method(name, ty)) {
        Some(method) => new_executable(t, method).map(Some),
        None => Err(t.throw(Known::RuntimeException, "Unable to look up method in target class")),
    }
}

fn get_class_index(t: &mut Thread, class: ClassId, index: i32) -> JResult<u16> {
    get_constant(t, &class, index)?.and_then(Constant::class_index).ok_or_else(|| throw_wrong_type(t))
}

fn get_member_names(t: &mut Thread, _: Word, class: ClassId, index: i32) -> JResult<Handle> {
    let is_own = get_class_index(t, class, index)? == class.pool.this_class;
    let member = class.constants().member(index as u16);
    // A hidden class's name differs from the one in its class file.
    new_string_array(t, &[if is_own { class.name.bytes() } else { member.class }, member.name, member.descriptor])
}

fn new_string_array(t: &mut Thread, texts: &[&[u8]]) -> JResult<Handle> {
    let element = Known::String.load(t)?;
    t.collect_array(element, texts, |t, text| t.new_string_mutf8(text))
}
