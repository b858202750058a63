//! The VM's global tables in the metadata space.

use std::sync::atomic::{AtomicBool, AtomicU32};

use rjvm_classfile::BasicType;

use super::meta::{Meta, MetaCell, MetaTable, Symbol};
use super::{Class, ClassId, Loader, Method, Module};

/// The tables from which all loaders and classes are reached. Zeroes are the state before the first class is loaded.
#[repr(C)]
pub(crate) struct Registry {
    pub(crate) boot_loader: MetaCell<Loader>,
    pub(crate) java_base: MetaCell<Module>,
    pub(crate) loaders: MetaTable<Loader>,
    pub(crate) primitives: [MetaCell<Class>; BasicType::ALL.len()],
    /// The methods that stand for `invokeBasic` and `linkTo*`, by name and erased descriptor.
    pub(crate) invokers: MetaTable<Method>,
    /// The argument widths that all methods without `long` and `double` parameters share.
    pub(crate) narrow_widths: MetaCell<[u8; 256]>,
    /// Where a mirror's statics start.
    pub(crate) mirror_base: AtomicU32,
    pub(crate) hidden_classes: AtomicU32,
    pub(crate) defined_classes: AtomicU32,
    pub(crate) unloaded_classes: AtomicU32,
    /// Whether `java.lang.Class` is loaded, so that mirrors can be made.
    pub(crate) has_mirrors: AtomicBool,
}

/// A node of the list of `@Stable` fields that code outside the JDK can reach. It covers the stable fields with `descriptor`, of `holder` or else of every class.
/// One array can be in several such fields, or in a plain field beside a stable one.
#[repr(C)]
pub(crate) struct Exposure {
    pub(crate) holder: Option<ClassId>,
    pub(crate) descriptor: Symbol,
    pub(crate) next: Option<Meta<Exposure>>,
}
