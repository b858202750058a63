//! The boot loader: the first classes, and those that it finds in the module image and on the boot class path.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use rjvm_classfile::jimage::Image;
use rjvm_classfile::{ClassFile, ParseOptions, descriptor};

use super::define::{Definition, define_or_share};
use super::{array_classes, boot_path, field_layout, link, loaders, mirror, modules};
use crate::model::meta::{Symbol, globals};
use crate::model::registry::Registry;
use crate::model::{ClassId, LoaderId, ModuleId, layout};
use crate::{JResult, Known, Thread};

pub(super) fn registry() -> &'static Registry {
    &globals().classes
}

pub fn boot_loader() -> LoaderId {
    registry().boot_loader.get().expect("the boot loader is made first")
}

pub(super) fn java_base() -> ModuleId {
    registry().java_base.get().expect("java.base is made with the boot loader")
}

/// The JDK's module image, which lies in the metadata space.
pub fn image() -> &'static Image {
    static IMAGE: OnceLock<Image> = OnceLock::new();
    IMAGE.get_or_init(|| {
        let path = rjvm_options::get().jdk_home.join("lib/modules");
        map_image(&path)
            .unwrap_or_else(|error| crate::fatal(format_args!("could not read {}: {error}", path.display())))
    })
}

fn map_image(path: &Path) -> io::Result<Image> {
    let file = File::open(path)?;
    let size = file.metadata()?.len() as usize;
    if size > layout::IMAGE.len() {
        return Image::open(path);
    }
    let (start, flags) = (layout::IMAGE.start as *mut libc::c_void, libc::MAP_PRIVATE | libc::MAP_FIXED);
    // SAFETY: this part of the metadata space is set aside for the image, and is mapped once.
    if unsafe { libc::mmap(start, size, libc::PROT_READ, flags, file.as_raw_fd(), 0) } != start {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the mapping is never removed, and an installed JDK's image does not change while programs run on it.
    Image::new(unsafe { std::slice::from_raw_parts(start.cast(), size) })
}

/// Loads what must exist before any Java code runs: `Object`, `Class`, `String`, the primitive types and their arrays.
pub fn bootstrap(t: &mut Thread) -> JResult<()> {
    Symbol::reserve();
    Known::intern_names();
    let registry = registry();
    let loader = loaders::create_boot_loader();
    registry.boot_loader.set(loader);
    registry.java_base.set(modules::create_named(loader, Symbol::intern("java.base"), false));

    let name = Symbol::intern(Known::Class.name());
    let patched = boot_path::find(java_base().name, &name).map(|(bytes, _)| bytes);
    let bytes = patched.as_deref().or_else(|| image().find_class(b"java.base", &name)).unwrap_or_default();
    let file = ClassFile::parse(bytes, ParseOptions { trusted: true, ..Default::default() });
    let file =
        file.unwrap_or_else(|error| crate::fatal(format_args!("the JDK's java.lang.Class is unusable: {error}")));
    registry.mirror_base.store(field_layout::mirror_base(&file), Ordering::Relaxed);

    let class = Known::Class.load(t)?;
    registry.has_mirrors.store(true, Ordering::Relaxed);
    for early in loader.classes.iter() {
        mirror::create(t, early, None, None)?;
    }
    link(t, class)?;
    for known in [Known::Cloneable, Known::String] {
        let class = known.load(t)?;
        link(t, class)?;
    }
    // The stubs of method handles read their fields.
    for known in [Known::LambdaForm, Known::MemberName] {
        known.load(t)?;
    }
    array_classes::create_primitives(t)
}

static API_CLASSES: OnceLock<&[(&str, &[u8])]> = OnceLock::new();

/// Gives the boot loader the classes of the Java API, by their internal names.
pub fn set_api_classes(classes: &'static [(&str, &[u8])]) {
    API_CLASSES.get_or_init(|| classes);
}

/// The class of this name, if the boot loader has loaded it.
pub fn find_boot_class(name: Symbol) -> Option<ClassId> {
    registry().boot_loader.get()?.find(name)
}

/// Loads a class or an array class with the boot loader, or throws `NoClassDefFoundError`.
pub fn load_boot_class(t: &mut Thread, name: &[u8]) -> JResult<ClassId> {
    loaders::load(t, boot_loader(), name)
}

/// Loads a class or an interface with the boot loader. `None` if it has none of that name.
pub fn try_load_boot_class(t: &mut Thread, name: &[u8]) -> JResult<Option<ClassId>> {
    let loader = boot_loader();
    if let Some(class) = loader.find_named(name) {
        return Ok(Some(class));
    }
    let module = module_for(name).name;
    let definition = Definition { name: Some(name), ..Definition::boot() };
    if let Some(&(_, bytes)) =
        API_CLASSES.get().and_then(|all| all.iter().find(|&&(class, _)| name == class.as_bytes()))
    {
        return define_or_share(t, Definition { bytes, ..definition }).map(Some);
    }
    let from_path = descriptor::is_binary_name(name).then(|| boot_path::find(module, name)).flatten();
    let (bytes, source) = match &from_path {
        Some((bytes, source)) => (Some(&bytes[..]), Some(source.as_str())),
        None => (module.and_then(|module| image().find_class(&module, name)), None),
    };
    let Some(bytes) = bytes else { return Ok(None) };
    let class = define_or_share(t, Definition { bytes, source, ..definition })?;
    class.package.boot_source.get_or_init(|| loader.arena.alloc(source.map(Symbol::intern)));
    Ok(Some(class))
}

/// The module of the boot loader in which a class of this name belongs.
pub(super) fn module_for(class: &[u8]) -> ModuleId {
    let package = Symbol::find(descriptor::package_name(class)).and_then(|name| boot_loader().find_package(name));
    package.map_or_else(default_module, |package| package.module)
}

/// The module of the boot loader's packages that no module has claimed. Only `java.base` exists until it is defined.
pub(super) fn default_module() -> ModuleId {
    if java_base().object.is_set() { boot_loader().unnamed_module() } else { java_base() }
}
