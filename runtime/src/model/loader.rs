//! What the VM keeps for a class loader.

use std::fmt;

use super::usage::{self, Usage};
use super::{Class, ClassId, Module, Package};
use crate::model::meta::{Arena, Meta, MetaCell, MetaSlice, MetaTable, Root, Symbol, permanent_arena};

pub type LoaderId = Meta<Loader>;

#[repr(C)]
pub struct Loader {
    pub arena: Meta<Arena>,
    /// The `ClassLoader`. The boot loader has none.
    pub object: Root,
    /// As messages name the loader: `'app'`, `a.MyLoader @1b6d3586`.
    pub name_and_id: MetaSlice<u8>,
    /// Whether this is the boot or the platform loader.
    pub privileged: bool,
    /// Whether this is the boot, the platform or the application loader.
    pub built_in: bool,
    /// The `name_and_id` of the parent. That of the boot loader is empty.
    pub parent_name_and_id: MetaSlice<u8>,
    /// Whether several threads may be inside `loadClass` at once.
    pub parallel_capable: bool,
    /// The classes that the loader has defined or initiated (JVMS 5.3), by name. No array or hidden class is here.
    pub classes: MetaTable<Class>,
    /// By name.
    pub packages: MetaTable<Package>,
    /// The named modules, by name.
    pub modules: MetaTable<Module>,
    pub(crate) unnamed_module: MetaCell<Module>,
    /// By name.
    pub(crate) constraints: MetaTable<Constraint>,
}

impl Loader {
    pub fn is_boot(&self) -> bool {
        self.arena == permanent_arena()
    }

    /// Like [`Loader::find`], but it marks no class as used.
    pub(crate) fn find_entry(&self, name: Symbol) -> Option<ClassId> {
        self.classes.find(name.table_hash(), |class| class.name == name)
    }

    /// The class of this name that the loader has defined or initiated. A preloaded one counts as used from now on.
    pub fn find(&self, name: Symbol) -> Option<ClassId> {
        self.find_entry(name).inspect(|&class| usage::mark_used(class))
    }

    /// The class of this name, if the loader has it only because a snapshot holds it.
    pub fn find_preloaded(&self, name: &[u8]) -> Option<ClassId> {
        let name = usage::is_application_loader(Meta::of(self)).then(|| Symbol::find(name))??;
        self.find_entry(name).filter(|&class| usage::has_usage(class, Usage::Unused))
    }

    /// Like [`Loader::find`], for a name that may be no symbol.
    pub fn find_named(&self, name: &[u8]) -> Option<ClassId> {
        self.find(Symbol::find(name)?)
    }

    pub fn find_package(&self, name: Symbol) -> Option<Meta<Package>> {
        self.packages.find(name.table_hash(), |package| package.name == name)
    }

    pub fn unnamed_module(&self) -> Meta<Module> {
        self.unnamed_module.get().expect("a loader is made with its unnamed module")
    }
}

impl fmt::Display for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&rjvm_classfile::mutf8::to_str(&self.name_and_id))
    }
}

/// One loader's part in a set of loaders that must agree on the class of a name (JVMS 5.3.4).
#[repr(C)]
pub(crate) struct Constraint {
    pub name: Symbol,
    /// Leads to the part that speaks for the set.
    pub merged_into: MetaCell<Constraint>,
    /// The class that one of the set has loaded.
    pub class: MetaCell<Class>,
}
