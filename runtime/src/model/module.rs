//! Run-time modules and packages (JVMS 5.3.6).
//!
//! Invariant: reads and exports go only when their target is unloaded, so an access that was allowed stays allowed.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use super::LoaderId;
use crate::model::meta::{Meta, MetaCell, MetaTable, Root, Symbol};

pub type ModuleId = Meta<Module>;

#[repr(C)]
pub struct Module {
    /// The `java.lang.Module`. Those of the boot loader's first modules are only made while the JDK starts.
    pub object: Root,
    pub loader: LoaderId,
    /// An unnamed module has none.
    pub name: Option<Symbol>,
    /// Whether all its packages are exported to all modules, as those of an unnamed module are.
    pub is_open: bool,
    pub reads_all_unnamed: AtomicBool,
    pub(crate) reads: MetaTable<Module>,
    /// The version and the location, once the module is defined.
    pub(crate) origin: MetaCell<[Option<Symbol>; 2]>,
}

impl Module {
    pub fn version(&self) -> Option<Symbol> {
        self.origin.get()?[0]
    }

    /// A URL such as `jrt:/java.base`.
    pub fn location(&self) -> Option<Symbol> {
        self.origin.get()?[1]
    }

    /// Whether a flag's list of modules names this one. `ALL-UNNAMED` stands for those without a name.
    pub fn is_among(&self, names: &[String]) -> bool {
        names.iter().any(|name| self.name.map_or(name == "ALL-UNNAMED", |own| own == name.as_str()))
    }

    /// Whether this module reads `other`, leaving aside that all read `java.base`.
    pub fn reads(&self, other: ModuleId) -> bool {
        self.name.is_none()
            || Meta::of(self) == other
            || other.name.is_none() && self.reads_all_unnamed.load(Ordering::Acquire)
            || contains(&self.reads, other)
    }

    pub fn add_reads(&self, other: ModuleId) {
        insert(&self.reads, self.loader, other);
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => write!(f, "module {name}"),
            None => f.write_str("unnamed module"),
        }
    }
}

/// Two classes are in the same run-time package if they link to the same `Package`.
#[repr(C)]
pub struct Package {
    /// In internal form. The unnamed package's is empty.
    pub name: Symbol,
    pub loader: LoaderId,
    pub module: ModuleId,
    pub exported_to_all: AtomicBool,
    pub exported_to_all_unnamed: AtomicBool,
    /// Set once the boot loader has found a class of it: to the folder or the jar, or to none for the module image.
    pub(crate) boot_source: MetaCell<Option<Symbol>>,
    pub(crate) exported_to: MetaTable<Module>,
}

impl Package {
    /// The location of the package's module, or its entry of the boot class path, if the boot loader has read from it.
    pub fn boot_location(&self) -> Option<Symbol> {
        let source = self.boot_source.get()?;
        self.module.location().or(*source)
    }

    pub fn is_exported_to(&self, other: ModuleId) -> bool {
        self.module.is_open
            || self.module == other
            || self.exported_to_all.load(Ordering::Acquire)
            || other.name.is_none() && self.exported_to_all_unnamed.load(Ordering::Acquire)
            || contains(&self.exported_to, other)
    }

    pub fn export_to(&self, other: ModuleId) {
        insert(&self.exported_to, self.loader, other);
    }
}

fn contains(set: &MetaTable<Module>, module: ModuleId) -> bool {
    set.find(module.link_hash(), |member| member == module).is_some()
}

fn insert(set: &MetaTable<Module>, owner: LoaderId, module: ModuleId) {
    set.find_or_insert(&owner.arena, module.link_hash(), |member| member == module, || module);
}
