//! Defining modules, and finding the VM's side of a `java.lang.Module`.

use std::iter;
use std::sync::atomic::AtomicBool;

use rjvm_classfile::descriptor::external_name;

use super::boot::{boot_loader, java_base, registry};
use super::loaders;
use crate::classes::strings;
use crate::gc::roots;
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::{Lease, MetaCell, MetaTable, Symbol};
use crate::model::{LoaderId, Module, ModuleId};
use crate::{Handle, JResult, Known, Obj, Thread, field};

fn create(loader: LoaderId, name: Option<Symbol>, is_open: bool) -> ModuleId {
    let module = Module {
        object: Default::default(),
        loader,
        name,
        is_open,
        reads_all_unnamed: AtomicBool::new(false),
        reads: MetaTable::default(),
        origin: MetaCell::default(),
    };
    loader.arena.alloc_mutable(module, 0)
}

pub(super) fn create_unnamed(loader: LoaderId) -> ModuleId {
    create(loader, None, true)
}

pub(super) fn create_named(loader: LoaderId, name: Symbol, is_open: bool) -> ModuleId {
    let make = || create(loader, Some(name), is_open);
    loader.modules.find_or_insert(&loader.arena, name.table_hash(), |module| module.name == Some(name), make)
}

/// Ties a module to its `java.lang.Module`.
pub fn bind(module: ModuleId, object: Obj<'_>) {
    roots::publish(module.loader.arena, &module.object, object);
    object.set(field::MODULE_ENTRY, module.bits() as i32);
}

fn loader_of_module(object: Obj<'_>) -> LoaderId {
    object.get_ref(field::MODULE_LOADER).map_or_else(boot_loader, loaders::loader_of_object)
}

/// The module that a `java.lang.Module` stands for. `None` for a named one that was never defined.
pub fn module_of(object: Obj<'_>) -> Option<ModuleId> {
    // SAFETY: the injected field holds zero or what `bind` stored.
    let bound = unsafe { ModuleId::from_bits(object.get(field::MODULE_ENTRY) as u32) };
    bound.or_else(|| object.get_ref(field::MODULE_NAME).is_none().then(|| loader_of_module(object).unnamed_module()))
}

/// What a named module is defined with.
pub struct Description {
    pub is_open: bool,
    pub version: Option<Lease>,
    pub location: Option<Lease>,
    /// In internal form.
    pub packages: Vec<Lease>,
}

/// Defines the named module of a `java.lang.Module`.
pub fn define(t: &mut Thread, object: &Handle, description: &Description) -> JResult<()> {
    try_define(t, object.get(t), description).map_err(|(class, message)| t.throw(class, message))
}

fn try_define(t: &Thread, object: Obj<'_>, description: &Description) -> Result<(), (Known, String)> {
    static DEFINING: Mutex<()> = Mutex::new(Rank::ModuleDefinition, ());
    let loader = loader_of_module(object);
    let name = object.get_ref(field::MODULE_NAME).map(|name| strings::to_symbol(&loader.arena, name));
    let name = name.ok_or_else(|| (Known::IllegalArgumentException, "Module name cannot be null".to_owned()))?;
    let _defining = DEFINING.lock();
    let existing = loader.modules.find(name.table_hash(), |module| module.name == Some(name));
    if existing.is_some_and(|module| module.object.is_set()) {
        return Err((Known::IllegalStateException, format!("Module {name} is already defined")));
    }
    for package in description.packages.iter().map(Lease::symbol) {
        if !loader.privileged && (package == "java" || package.starts_with(b"java/")) {
            let class = loader.object.get(t).map(|loader| loader.class().to_string()).unwrap_or_default();
            let package = external_name(&package);
            let message =
                format!("Class loader (instance of): {class} tried to define prohibited package name: {package}");
            return Err((Known::IllegalArgumentException, message));
        }
        if let Some(owner) = loader.find_package(package).map(|it| it.module).filter(|&it| Some(it) != existing) {
            let place = owner.name.map_or("the unnamed module".to_owned(), |owner| format!("another module, {owner},"));
            let message =
                format!("Package {package} for module {name} is already in {place} defined to the class loader");
            return Err((Known::IllegalStateException, message));
        }
    }
    let module = create_named(loader, name, description.is_open);
    let keep = |text: &Lease| text.symbol().keep_with(&loader.arena);
    module
        .origin
        .set(loader.arena.alloc([&description.version, &description.location].map(|it| it.as_ref().map(keep))));
    for package in &description.packages {
        loaders::package_in(loader, keep(package), || module);
    }
    bind(module, object);
    if module == java_base() {
        adopt_early_mirrors(t, object);
    }
    Ok(())
}

/// Gives the classes that were loaded before `java.base` had an object their module.
fn adopt_early_mirrors(t: &Thread, java_base: Obj<'_>) {
    for element in boot_loader().classes.iter().chain(registry().primitives.iter().filter_map(MetaCell::get)) {
        for class in iter::successors(Some(element), |class| class.array_class.get()) {
            class.mirror(t).set_ref(field::CLASS_MODULE, java_base);
        }
    }
}
