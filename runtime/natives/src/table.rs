//! The table of all built-ins.

use std::sync::OnceLock;

use rjvm_runtime::MethodId;
use rjvm_runtime::classes::hooks;
use rjvm_runtime::model::value::Arguments;

use crate::builtin::{Builtin, ClassNatives};

const MODULES: &[&[ClassNatives]] = &[
    crate::boot::properties::NATIVES,
    crate::continuation::NATIVES,
    crate::foreign::downcall::NATIVES,
    crate::foreign::upcall::NATIVES,
    crate::lang::class::NATIVES,
    crate::lang::math::NATIVES,
    crate::lang::null_pointer::NATIVES,
    crate::lang::stack::NATIVES,
    crate::lang::system::NATIVES,
    crate::larvae::NATIVES,
    crate::linking::class_loader::NATIVES,
    crate::linking::lookup::NATIVES,
    crate::linking::method_handles::NATIVES,
    crate::linking::module::NATIVES,
    crate::memory::NATIVES,
    crate::misc::checksums::NATIVES,
    crate::misc::perf::NATIVES,
    crate::misc::scoped_memory::NATIVES,
    crate::misc::signal::NATIVES,
    crate::misc::unsafe_classes::NATIVES,
    crate::misc::unsafe_memory::NATIVES,
    crate::misc::vm::NATIVES,
    crate::object::NATIVES,
    crate::reflect::array::NATIVES,
    crate::reflect::constant_pool::NATIVES,
    crate::reflect::invoke::NATIVES,
    crate::reflect::members::NATIVES,
    crate::thread::NATIVES,
];

static UPPER_MODULES: OnceLock<&[&[ClassNatives]]> = OnceLock::new();

/// Adds the built-ins of the layer above this crate, before any method is bound. Only the first call has an effect.
pub fn register(modules: &'static [&'static [ClassNatives]]) {
    UPPER_MODULES.get_or_init(|| modules);
}

fn classes() -> impl Iterator<Item = &'static ClassNatives> {
    MODULES.iter().chain(UPPER_MODULES.get().copied().unwrap_or_default()).copied().flatten()
}

/// The class and the row of each built-in.
pub fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    classes().flat_map(|table| table.methods.iter().map(|&(row, _)| (table.class, row)))
}

/// Whether `row` names a method with this name and descriptor.
pub fn is_row_of(row: &str, name: &[u8], descriptor: &[u8]) -> bool {
    row.as_bytes().strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest == descriptor)
}

/// The built-in of a boot class's method. A class with built-ins has nothing to register: its other
/// natives are found by name.
pub fn find_by_name(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Builtin> {
    let mut tables = classes().filter(|table| table.class.as_bytes() == class).peekable();
    if name == b"registerNatives" && tables.peek().is_some() {
        return Some(|_, _: Arguments| Ok(0));
    }
    tables
        .flat_map(|table| table.methods)
        .find(|(row, _)| is_row_of(row, name, descriptor))
        .map(|&(_, builtin)| builtin)
}

/// The built-in that implements `method`.
pub fn find(method: MethodId) -> Option<Builtin> {
    let may_have_one = method.holder.is_boot() || method.holder.name == hooks::API_CLASS;
    may_have_one.then(|| find_by_name(&method.holder.name, &method.name, &method.descriptor))?
}
