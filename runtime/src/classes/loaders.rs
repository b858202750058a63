//! Loading by name (JVMS 5.3): asking a loader for a class, and recording its answer.
//!
//! Invariant: a loader's answer for a name never changes.

use std::sync::atomic::AtomicBool;

use rjvm_classfile::{BasicType, descriptor, mutf8};

use super::array_classes::{array_class, primitive_class};
use super::binding::get_execution;
use super::boot::{self, boot_loader, registry, try_load_boot_class};
use super::{constraints, describe, modules};
use crate::classes::{preloaded, strings};
use crate::gc::roots;
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::{Arena, Dead, Meta, MetaTable, Symbol, permanent_arena};
use crate::model::{ClassId, Loader, LoaderId, Package};
use crate::{Handle, JResult, Known, KnownMethod, Obj, Thread, field};

const PLATFORM_LOADER: &str = "jdk/internal/loader/ClassLoaders$PlatformClassLoader";
const APP_LOADER: &str = "jdk/internal/loader/ClassLoaders$AppClassLoader";

/// As messages name a `ClassLoader`, or the boot loader.
fn name_and_id(object: Option<Obj<'_>>) -> Vec<u8> {
    let Some(object) = object else { return b"'bootstrap'".into() };
    let name = object.get_ref(field::CLASS_LOADER_NAME_AND_ID).map(strings::to_mutf8);
    name.unwrap_or_else(|| object.class().to_string().into_bytes())
}

fn create(object: Option<Obj<'_>>) -> LoaderId {
    let is = |name| object.map(Obj::class).is_none_or(|class| class.is_boot() && class.name == name);
    let built_in = is(PLATFORM_LOADER) || is(APP_LOADER);
    let arena = match object {
        None => permanent_arena(),
        Some(_) if built_in => Arena::create(),
        Some(_) => Arena::create_unloadable(),
    };
    let parent = object.map(|object| name_and_id(object.get_ref(field::CLASS_LOADER_PARENT)));
    let loader = Loader {
        arena,
        object: Default::default(),
        name_and_id: arena.alloc_copy(&name_and_id(object)),
        privileged: is(PLATFORM_LOADER),
        built_in,
        parent_name_and_id: arena.alloc_copy(&parent.unwrap_or_default()),
        parallel_capable: object.is_none_or(|it| it.get_ref(field::CLASS_LOADER_PARALLEL_LOCK_MAP).is_some()),
        classes: MetaTable::default(),
        packages: MetaTable::default(),
        modules: MetaTable::default(),
        unnamed_module: Default::default(),
        constraints: MetaTable::default(),
    };
    let loader = arena.alloc_mutable(loader, 0);
    loader.unnamed_module.set(modules::create_unnamed(loader));
    registry().loaders.find_or_insert(&permanent_arena(), loader.link_hash(), |other| other == loader, || loader)
}

pub(super) fn create_boot_loader() -> LoaderId {
    let loader = create(None);
    loader.classes.reserve(&loader.arena, 1024);
    loader.packages.reserve(&loader.arena, 512);
    loader
}

/// What the VM keeps for a `ClassLoader`. Null stands for the boot loader.
pub fn loader_of(t: &Thread, object: Option<&Handle>) -> LoaderId {
    object.map_or_else(boot_loader, |object| loader_of_object(object.get(t)))
}

pub(super) fn loader_of_object(object: Obj<'_>) -> LoaderId {
    static CREATING: Mutex<()> = Mutex::new(Rank::ClassTables, ());
    // SAFETY: the injected field holds zero or what is stored below.
    let known = || unsafe { LoaderId::from_bits(object.get(field::CLASS_LOADER_DATA) as u32) };
    if let Some(loader) = known() {
        return loader;
    }
    let _creating = CREATING.lock();
    known().unwrap_or_else(|| {
        let loader = create(Some(object));
        roots::publish(loader.arena, &loader.object, object);
        if let Some(unnamed) = object.get_ref(field::CLASS_LOADER_UNNAMED_MODULE) {
            modules::bind(loader.unnamed_module(), unnamed);
        }
        object.set(field::CLASS_LOADER_DATA, loader.bits() as i32);
        loader
    })
}

/// Every loader that has been asked for a class or has defined a module, the boot loader included.
pub fn all_loaders() -> impl Iterator<Item = LoaderId> {
    registry().loaders.iter()
}

/// Every class, array class and primitive type that is not unloaded, each once. They last until the next safepoint.
pub fn all_classes(t: &Thread) -> Vec<ClassId> {
    let mut classes = Vec::new();
    roots::for_each_kept(t, |object| classes.extend(object.mirrored()));
    classes.sort_unstable_by_key(|class| class.bits());
    classes.dedup();
    classes
}

/// Cuts the links into `dead` from `survivors`, from the table of loaders, and from the other loaders' constraints and
/// modules. The world is stopped.
pub(crate) fn purge_unloaded(dead: &Dead, survivors: &[ClassId]) {
    for class in survivors {
        class.purge_subtypes(dead);
        let profiles = class.methods_of_all_revisions().filter_map(|method| method.profile.get());
        profiles.for_each(|profile| profile.purge_unloaded(dead));
    }
    registry().loaders.purge_unloaded(dead);
    for loader in all_loaders() {
        constraints::purge_unloaded(loader, dead);
        loader.modules.iter().chain([loader.unnamed_module()]).for_each(|module| module.reads.purge_unloaded(dead));
        loader.packages.iter().for_each(|package| package.exported_to.purge_unloaded(dead));
    }
}

/// The package of this name, which falls to the unnamed module if no named one has it.
pub(super) fn package(loader: LoaderId, name: Symbol) -> Meta<Package> {
    package_in(loader, name, || if loader.is_boot() { boot::default_module() } else { loader.unnamed_module() })
}

/// The package of this name, made in `module` if the loader has none yet.
pub(super) fn package_in(loader: LoaderId, name: Symbol, module: impl Fn() -> crate::model::ModuleId) -> Meta<Package> {
    let make = || {
        let package = Package {
            name,
            loader,
            module: module(),
            exported_to_all: AtomicBool::new(false),
            exported_to_all_unnamed: AtomicBool::new(false),
            boot_source: Default::default(),
            exported_to: MetaTable::default(),
        };
        loader.arena.alloc_mutable(package, 0)
    };
    loader.packages.find_or_insert(&loader.arena, name.table_hash(), |package| package.name == name, make)
}

/// What an array class's name is made of.
enum Element<'a> {
    Primitive(BasicType),
    Named(&'a [u8]),
}

/// Splits a class name into its element and its number of dimensions. `None` if it is a malformed array name.
fn split(name: &[u8]) -> Option<(Element<'_>, usize)> {
    let dimensions = descriptor::dimensions(name);
    if dimensions == 0 {
        return Some((Element::Named(name), 0));
    }
    let element = &name[dimensions..];
    descriptor::is_field_descriptor(name).then(|| match descriptor::class_name(element) {
        Some(name) => (Element::Named(name), dimensions),
        None => (Element::Primitive(BasicType::of(element)), dimensions),
    })
}

/// The class or array class of this name, if the loader is recorded as having loaded it.
pub fn find_loaded(loader: LoaderId, name: &[u8]) -> Option<ClassId> {
    find_with(name, |name| loader.find(name))
}

/// Like [`find_loaded`], for the compiler: it returns no preloaded class that the program has not used.
pub fn peek_loaded(loader: LoaderId, name: &[u8]) -> Option<ClassId> {
    find_with(name, |name| find_visible(loader, name))
}

fn find_visible(loader: LoaderId, name: Symbol) -> Option<ClassId> {
    loader.find_entry(name).filter(|&class| preloaded::is_visible(class))
}

/// What [`load`] would give, if that takes neither loading nor Java code.
pub(super) fn peek(loader: LoaderId, name: &[u8]) -> Option<ClassId> {
    find_with(name, |name| {
        find_visible(loader, name).or_else(|| boot_loader().find(name).filter(|_| delegates_to_boot(loader, &name)))
    })
}

fn find_with(name: &[u8], find: impl FnOnce(Symbol) -> Option<ClassId>) -> Option<ClassId> {
    let (element, dimensions) = split(name)?;
    let element = match element {
        Element::Primitive(ty) => primitive_class(ty),
        Element::Named(name) => find(Symbol::find(name)?)?,
    };
    (0..dimensions).try_fold(element, |class, _| class.array_class.get())
}

/// The JDK's own loaders hand each package of the boot loader's modules straight to it, so they need not be asked.
fn delegates_to_boot(loader: LoaderId, name: &[u8]) -> bool {
    loader.built_in && boot::module_for(name).location().is_some()
}

/// Loads a class or an array class as resolution does: a missing one is a `NoClassDefFoundError`.
pub fn load(t: &mut Thread, loader: LoaderId, name: &[u8]) -> JResult<ClassId> {
    match load_for_name(t, loader, name) {
        Ok(Some(class)) => Ok(class),
        Ok(None) => Err(t.throw(Known::NoClassDefFoundError, mutf8::to_str(name))),
        Err(thrown) if t.is_pending(Known::ClassNotFoundException) => {
            let cause = t.catch(thrown);
            Err(t.throw_caused(Known::NoClassDefFoundError, mutf8::to_str(name), &cause))
        }
        Err(thrown) => Err(thrown),
    }
}

/// Loads a class or an array class as `Class.forName` does: whatever the loader throws is passed on. `None` if the
/// name is malformed, the boot loader lacks the class, or another loader answers with null or a different name.
pub fn load_for_name(t: &mut Thread, loader: LoaderId, name: &[u8]) -> JResult<Option<ClassId>> {
    let Some((element, dimensions)) = split(name) else { return Ok(None) };
    let element = match element {
        Element::Primitive(ty) => Some(primitive_class(ty)),
        Element::Named(element) => load_named(t, loader, element)?,
    };
    element.map(|element| (0..dimensions).try_fold(element, |class, _| array_class(t, class))).transpose()
}

/// The class that a field or return descriptor stands for.
pub fn class_for_descriptor(t: &mut Thread, loader: LoaderId, descriptor: &[u8]) -> JResult<ClassId> {
    match descriptor::class_name(descriptor) {
        Some(name) => load(t, loader, name),
        None => Ok(primitive_class(BasicType::of(descriptor))),
    }
}

fn load_named(t: &mut Thread, loader: LoaderId, name: &[u8]) -> JResult<Option<ClassId>> {
    if let Some(class) = loader.find_named(name) {
        return Ok(Some(class));
    }
    if loader.is_boot() {
        return try_load_boot_class(t, name);
    }
    if !preloaded::may_load(loader, name) && !delegates_to_boot(loader, name) {
        return Ok(None);
    }
    let delegated = if delegates_to_boot(loader, name) { try_load_boot_class(t, name)? } else { None };
    let class = if delegated.is_some() { delegated } else { ask(t, loader, name)? };
    let Some(class) = class.filter(|class| *class.name == *name && !class.is_primitive()) else { return Ok(None) };
    class.keep_with(t, loader.arena);
    match constraints::record(loader, class) {
        Ok(recorded) if recorded == class => Ok(Some(class)),
        Ok(recorded) => Err(t.throw(Known::LinkageError, describe::duplicate_definition(loader, recorded))),
        Err(violation) => Err(t.throw(Known::LinkageError, violation)),
    }
}

/// Calls `loadClass`, under the loader's monitor unless it is parallel capable.
fn ask(t: &mut Thread, loader: LoaderId, name: &[u8]) -> JResult<Option<ClassId>> {
    let object = t.keep(loader.object.get(t)).expect("only the boot loader has no object");
    let dotted: Vec<u8> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
    let dotted = t.new_string_mutf8(&dotted)?;
    let call = |t: &mut Thread| t.invoke(KnownMethod::ClassLoaderLoadClass, &[&object, &dotted]);
    if loader.parallel_capable {
        return call(t);
    }
    get_execution().enter_monitor(t, &object);
    let answer = loader.find_named(name).map_or_else(|| call(t), |class| Ok(Some(class)));
    get_execution().exit_monitor(t, &object);
    answer
}
