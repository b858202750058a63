//! The built-ins of `ClassLoader` and `BootLoader`.

use rjvm_classfile::descriptor;
use rjvm_options::AssertionRule;
use rjvm_runtime::classes::{self, Definition, Hidden, modules, strings};
use rjvm_runtime::execution::frames;
use rjvm_runtime::{ClassId, Handle, JResult, Known, Symbol, Thread, field};

use super::internal_name;
use crate::builtin::natives;

natives! {
    "java/lang/ClassLoader" {
        "defineClass0" => define_for_lookup,
        "defineClass1" => define_from_array,
        "defineClass2" => define_from_buffer,
        "findBootstrapClass" => find_bootstrap_class,
        "findLoadedClass0" => find_loaded_class,
        "retrieveDirectives" => assertion_directives,
    }
    "jdk/internal/loader/BootLoader" {
        "getSystemPackageLocation" => package_location,
        "getSystemPackageNames" => package_names,
        "setBootLoaderUnnamedModule0" => set_unnamed_module,
    }
}

// The flags of `defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const VM_ANNOTATIONS: i32 = 8;

fn copy_range(t: &mut Thread, array: &Handle, start: i32, length: i32) -> JResult<Vec<u8>> {
    let all = array.get(t).elements::<u8>();
    match all.get(start as usize..).and_then(|rest| rest.get(..length as usize)) {
        Some(bytes) => Ok(bytes.to_vec()),
        None => {
            let (end, size) = (i64::from(start) + i64::from(length), all.len());
            let message = format_args!("Array region {start}..{end} out of bounds for length {size}");
            Err(t.throw(Known::ArrayIndexOutOfBoundsException, message))
        }
    }
}

fn define(t: &mut Thread, [loader, name, domain, source]: [Option<Handle>; 4], bytes: &[u8]) -> JResult<ClassId> {
    let name = name.map(|name| internal_name(name.get(t)));
    let source = source.map(|source| strings::to_rust(source.get(t)));
    let definition = Definition {
        loader: classes::loader_of(t, loader.as_ref()),
        name: name.as_deref(),
        bytes,
        protection_domain: domain.as_ref(),
        source: source.as_deref(),
        hidden: None,
    };
    classes::define(t, definition)
}

#[expect(clippy::too_many_arguments, reason = "they are the native method's")]
pub fn define_from_array(
    t: &mut Thread,
    loader: Option<Handle>,
    name: Option<Handle>,
    array: Handle,
    start: i32,
    length: i32,
    domain: Option<Handle>,
    source: Option<Handle>,
) -> JResult<ClassId> {
    let bytes = copy_range(t, &array, start, length)?;
    define(t, [loader, name, domain, source], &bytes)
}

#[expect(clippy::too_many_arguments, reason = "they are the native method's")]
fn define_from_buffer(
    t: &mut Thread,
    loader: Option<Handle>,
    name: Option<Handle>,
    buffer: Handle,
    start: i32,
    length: i32,
    domain: Option<Handle>,
    source: Option<Handle>,
) -> JResult<ClassId> {
    let address = buffer.get(t).get(field::BUFFER_ADDRESS) + i64::from(start);
    // SAFETY: `ClassLoader` passes the position and the remaining length of a direct buffer, which the handle keeps.
    let read = || unsafe { std::slice::from_raw_parts(address as *const u8, length as usize) }.to_vec();
    let bytes = if length > 0 { read() } else { Vec::new() };
    define(t, [loader, name, domain, source], &bytes)
}

#[expect(clippy::too_many_arguments, reason = "they are the native method's")]
fn define_for_lookup(
    t: &mut Thread,
    _loader: Option<Handle>,
    lookup: ClassId,
    name: Option<Handle>,
    array: Handle,
    start: i32,
    length: i32,
    domain: Option<Handle>,
    initialize: bool,
    flags: i32,
    class_data: Option<Handle>,
) -> JResult<ClassId> {
    let bytes = copy_range(t, &array, start, length)?;
    let name = name.map(|name| internal_name(name.get(t)));
    let hidden = Hidden {
        nest_host: (flags & NESTMATE != 0).then(|| classes::nest_host(t, lookup)).transpose()?,
        strong: flags & STRONG != 0,
        privileged: flags & VM_ANNOTATIONS != 0,
        class_data: class_data.as_ref(),
    };
    let definition = Definition {
        loader: lookup.loader(),
        name: name.as_deref(),
        bytes: &bytes,
        protection_domain: domain.as_ref(),
        source: Some(&lookup.to_string()),
        hidden: (flags & HIDDEN != 0).then_some(hidden),
    };
    let class = classes::define(t, definition)?;
    // The JDK defines the hidden proxies of method handles in packages of their own.
    if class.package != lookup.package && flags & (HIDDEN | NESTMATE) != HIDDEN {
        return Err(
            t.throw(Known::IllegalArgumentException, "Lookup class and defined class are in different packages")
        );
    }
    if initialize { classes::initialize(t, class) } else { classes::link(t, class) }.map(|()| class)
}

fn find_bootstrap_class(t: &mut Thread, name: Option<Handle>) -> JResult<Option<ClassId>> {
    let name = name.map(|name| internal_name(name.get(t))).filter(|name| descriptor::is_binary_name(name));
    name.map_or(Ok(None), |name| classes::try_load_boot_class(t, &name))
}

fn find_loaded_class(t: &mut Thread, this: Handle, name: Option<Handle>) -> JResult<Option<ClassId>> {
    let Some(name) = name.map(|name| internal_name(name.get(t))) else { return Ok(None) };
    let loader = classes::loader_of(t, Some(&this));
    // A class that only a snapshot has loaded is visible only to `loadClass`, which would load it next.
    let is_called_by_loader = |t: &Thread| {
        frames::java_frames(t)
            .nth(2)
            .is_some_and(|it| it.method.holder.is_boot() && Known::ClassLoader.includes(it.method.holder))
    };
    let is_hidden = loader.find_preloaded(&name).is_some()
        && !is_called_by_loader(t)
        && classes::eviction::find_unloaded(t, loader, &name)?.is_some();
    Ok(if is_hidden { None } else { classes::find_loaded(loader, &name) })
}

fn assertion_directives(t: &mut Thread) -> JResult<Handle> {
    let assertions = &rjvm_options::get().assertions;
    let class = Known::AssertionStatusDirectives.initialize(t)?;
    let directives = t.new_instance(class)?;
    let mut fill = |rules: &[AssertionRule], names_field, enabled_field| {
        let (names, enabled): (Vec<_>, Vec<_>) = rules.iter().map(|rule| (&rule.name, u8::from(rule.enabled))).unzip();
        let (names, enabled) = (t.new_string_array(&names)?, t.new_primitive_array(&enabled)?);
        directives.get(t).set_ref(names_field, names.get(t));
        directives.get(t).set_ref(enabled_field, enabled.get(t));
        Ok(())
    };
    fill(&assertions.classes, field::ASSERTIONS_CLASSES, field::ASSERTIONS_CLASS_ENABLED)?;
    fill(&assertions.packages, field::ASSERTIONS_PACKAGES, field::ASSERTIONS_PACKAGE_ENABLED)?;
    directives.get(t).set(field::ASSERTIONS_DEFAULT, assertions.user_default.into());
    Ok(directives)
}

fn package_location(t: &mut Thread, name: Handle) -> JResult<Option<Handle>> {
    let package =
        Symbol::find(strings::to_mutf8(name.get(t))).and_then(|name| classes::boot_loader().find_package(name));
    package.and_then(|package| package.boot_location()).map(|location| t.new_string_mutf8(&location)).transpose()
}

fn package_names(t: &mut Thread) -> JResult<Handle> {
    let packages = classes::boot_loader().packages.iter().filter(|package| package.boot_location().is_some());
    t.new_string_array(&packages.map(|package| package.name.to_string()).collect::<Vec<_>>())
}

fn set_unnamed_module(t: &mut Thread, module: Handle) -> JResult<()> {
    modules::bind(classes::boot_loader().unnamed_module(), module.get(t));
    Ok(())
}
