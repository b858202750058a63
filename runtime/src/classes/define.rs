//! Deriving a class from a class file (JVMS 5.3.5): parsing it, loading and checking its supertypes, and publishing it.

use std::sync::atomic::Ordering;

use rjvm_classfile::{AttributeKind, ClassFile, ParseErrorKind, ParseOptions, descriptor, mutf8};

use super::access::{self, Denial};
use super::boot::{boot_loader, registry};
use super::build::Blueprint;
use super::transformation::{Transformed, transform};
use super::{circularity, constraints, describe, loaders, mirror};
use crate::classes::eviction;
use crate::model::meta::{Arena, Lease, Meta, Symbol};
use crate::model::{ClassId, History, LoaderId, Package};
use crate::{Handle, JResult, Known, Thread};

/// A request to define a class.
pub struct Definition<'a> {
    pub loader: LoaderId,
    /// The name that the class must have, in internal form. A hidden class's name is made from it.
    pub name: Option<&'a [u8]>,
    pub bytes: &'a [u8],
    pub protection_domain: Option<&'a Handle>,
    /// Where the bytes are from, for the log.
    pub source: Option<&'a str>,
    pub hidden: Option<Hidden<'a>>,
}

impl Definition<'_> {
    /// An empty request to the boot loader, for the caller to fill in.
    pub fn boot() -> Self {
        Definition {
            loader: boot_loader(),
            name: None,
            bytes: &[],
            protection_domain: None,
            source: None,
            hidden: None,
        }
    }
}

/// The options of a hidden class.
#[derive(Clone, Copy)]
pub struct Hidden<'a> {
    /// The host of the nest that the class joins.
    pub nest_host: Option<ClassId>,
    /// Whether the class lives as long as its loader.
    pub strong: bool,
    /// Whether the JDK's internal annotations count, whatever the loader.
    pub privileged: bool,
    pub class_data: Option<&'a Handle>,
}

/// Defines a class. It is a `LinkageError` if the loader already has one of that name.
pub fn define(t: &mut Thread, definition: Definition) -> JResult<ClassId> {
    let (made, recorded) = define_and_record(t, &definition)?;
    if made != recorded {
        return Err(t.throw(Known::LinkageError, describe::duplicate_definition(definition.loader, recorded)));
    }
    Ok(made)
}

/// Defines a class. Threads that race to do so all get the first one.
pub(super) fn define_or_share(t: &mut Thread, definition: Definition) -> JResult<ClassId> {
    Ok(define_and_record(t, &definition)?.1)
}

/// Gives the class that was made, and the one that the loader has under its name.
fn define_and_record(t: &mut Thread, definition: &Definition) -> JResult<(ClassId, ClassId)> {
    let Definition { loader, hidden, .. } = *definition;
    let transformed = if hidden.is_none() { transform(t, definition, None)? } else { Transformed::default() };
    let Transformed { lasting, last } = transformed;
    let untransformed = lasting.as_deref().unwrap_or(definition.bytes);
    let definition = &Definition { bytes: last.as_deref().unwrap_or(untransformed), ..*definition };
    let is_exhausted = (!loader.is_boot() || hidden.is_some()) && !crate::gc::ensure_metadata_room(t);
    // The JDK may need classes of its own to report the error.
    if is_exhausted && !loader.is_boot() {
        return Err(t.throw_out_of_memory("Metaspace"));
    }
    let file = parse(t, definition, is_trusted(loader))?;
    let name = choose_name(t, definition, &file)?;
    let name = name.symbol();
    if hidden.is_none() {
        eviction::evict_before_defining(t, loader, &file)?;
    }
    let package = loaders::package(loader, Symbol::owned_by(&loader.arena, descriptor::package_name(&name)));
    let subject = Subject { name, is_hidden: hidden.is_some(), file: &file, package };
    let (superclass, interfaces) = subject.load_supertypes(t)?;
    if !is_trusted(loader) {
        subject.check_supertypes(t, superclass, &interfaces)?;
    }

    let class = Blueprint {
        file: &file,
        bytes: definition.bytes,
        name,
        package,
        arena: if hidden.is_some_and(|hidden| !hidden.strong) { Arena::create_unloadable() } else { loader.arena },
        superclass,
        interfaces: &interfaces,
        is_hidden: hidden.is_some(),
        is_privileged: loader.privileged || hidden.is_some_and(|hidden| hidden.privileged),
        revised: None,
    }
    .build();
    if last.is_some() {
        let untransformed = class.arena.alloc_copy(untransformed);
        class.history.set(class.arena.alloc(History { untransformed, revision: None, previous: None }));
    }
    mirror::create(t, class, definition.protection_domain, hidden.and_then(|hidden| hidden.class_data))?;
    let recorded = match hidden {
        Some(hidden) => {
            let host = hidden.nest_host.unwrap_or(class);
            host.keep_with(t, class.arena);
            class.nest_host.set(host);
            class
        }
        None => constraints::record(loader, class).map_err(|violation| t.throw(Known::LinkageError, violation))?,
    };
    if recorded == class {
        registry().defined_classes.fetch_add(1, Ordering::Relaxed);
        class.arena.classes.fetch_add(1, Ordering::Relaxed);
        tracing::info!(target: "class+load", "{class} source: {}", source(definition, class));
    }
    Ok((class, recorded))
}

/// How many classes and interfaces have been defined, the unloaded ones included.
pub fn defined_count() -> u32 {
    registry().defined_classes.load(Ordering::Relaxed)
}

pub fn unloaded_count() -> u32 {
    registry().unloaded_classes.load(Ordering::Relaxed)
}

/// Whether the loader's classes are exempt from format checks and verification.
pub(super) fn is_trusted(loader: LoaderId) -> bool {
    let options = rjvm_options::get();
    !if loader.is_boot() { options.verify_local } else { options.verify_remote }
}

fn source(definition: &Definition, class: ClassId) -> String {
    match (definition.source, class.module().name) {
        (Some(source), _) => source.to_owned(),
        (None, Some(module)) if class.is_boot() => format!("jrt:/{module}"),
        (None, _) => "__JVM_DefineClass__".to_owned(),
    }
}

pub(super) fn parse<'a>(t: &mut Thread, definition: &Definition<'a>, trusted: bool) -> JResult<ClassFile<'a>> {
    let preview = rjvm_options::get().enable_preview;
    ClassFile::parse(definition.bytes, ParseOptions { name: definition.name, trusted, preview }).map_err(|error| {
        let class = match error.kind {
            ParseErrorKind::ClassFormat => Known::ClassFormatError,
            ParseErrorKind::UnsupportedClassVersion => Known::UnsupportedClassVersionError,
            ParseErrorKind::NoClassDefFound => Known::NoClassDefFoundError,
        };
        t.throw(class, error.message)
    })
}

fn choose_name(t: &mut Thread, definition: &Definition, file: &ClassFile) -> JResult<Lease> {
    let name = definition.name.unwrap_or(file.name());
    if definition.hidden.is_none() && name != file.name() {
        let (name, actual) = (mutf8::to_str(name), mutf8::to_str(file.name()));
        return Err(t.throw(Known::NoClassDefFoundError, format_args!("{name} (wrong name: {actual})")));
    }
    if !definition.loader.privileged && name.starts_with(b"java/") {
        let package = descriptor::external_name(descriptor::package_name(name));
        let loader = definition.loader;
        let message = format!("Class loader (instance of): {loader} tried to load prohibited package name: {package}");
        return Err(t.throw(Known::SecurityException, message));
    }
    Ok(match definition.hidden {
        Some(_) => {
            let serial = registry().hidden_classes.fetch_add(1, Ordering::Relaxed) + 1;
            Lease::new([name, format!("+{serial:#018x}").as_bytes()].concat())
        }
        None => Lease::new(name),
    })
}

/// The class that is being defined.
struct Subject<'a> {
    name: Symbol,
    is_hidden: bool,
    file: &'a ClassFile<'a>,
    package: Meta<Package>,
}

impl Subject<'_> {
    fn external_name(&self) -> String {
        crate::model::external_name(&self.name, self.is_hidden)
    }

    fn load_supertypes(&self, t: &mut Thread) -> JResult<(Option<ClassId>, Vec<ClassId>)> {
        t.check_stack()?;
        // A hidden class's own entry has another name than the class.
        let is_own = |index| index == self.file.this_class || self.file.pool.try_class_name(index) == Some(&self.name);
        if self.file.interfaces().chain([self.file.super_class]).any(is_own) {
            return Err(t.throw(Known::ClassCircularityError, mutf8::to_str(self.file.name())));
        }
        let mut load = |name| circularity::load_supertype(t, self.package.loader, self.name, name);
        let interfaces = self.file.interfaces().map(|index| load(self.file.pool.class_name(index)));
        let interfaces = interfaces.collect::<JResult<Vec<_>>>()?;
        Ok((self.file.super_name().map(load).transpose()?, interfaces))
    }

    fn check_supertypes(&self, t: &mut Thread, superclass: Option<ClassId>, interfaces: &[ClassId]) -> JResult<()> {
        let direct = || superclass.into_iter().chain(interfaces.iter().copied());
        let problem = self.wrong_kind(superclass, interfaces).or_else(|| direct().find_map(|it| self.sealed_off(it)));
        if let Some(problem) = problem {
            return Err(t.throw(Known::IncompatibleClassChangeError, problem));
        }
        direct().try_for_each(|supertype| self.check_access(t, supertype))?;
        match superclass.and_then(|superclass| self.overridden_final(superclass)) {
            Some(problem) => Err(t.throw(Known::IncompatibleClassChangeError, problem)),
            None => Ok(()),
        }
    }

    fn wrong_kind(&self, superclass: Option<ClassId>, interfaces: &[ClassId]) -> Option<String> {
        if let Some(&class) = interfaces.iter().find(|interface| !interface.is_interface()) {
            let (name, placement) = (self.external_name(), describe::placement(class));
            return Some(format!(
                "class {name} can not implement {class}, because it is not an interface ({placement})"
            ));
        }
        let superclass = superclass?;
        if superclass.is_interface() {
            Some(format!("class {} has interface {superclass} as super class", self.external_name()))
        } else if superclass.flags.is_final() {
            Some(format!("class {} cannot inherit from final class {superclass}", self.external_name()))
        } else {
            None
        }
    }

    /// Why a sealed supertype does not permit the class.
    fn sealed_off(&self, supertype: ClassId) -> Option<String> {
        supertype.attributes.get(AttributeKind::PermittedSubclasses)?;
        let (constants, mut permitted) =
            (supertype.constants(), supertype.attributes.classes(AttributeKind::PermittedSubclasses));
        let (name, ours, theirs) = (self.external_name(), self.package, supertype.package);
        if theirs.module != ours.module {
            let [ours, theirs] = [ours, theirs].map(|package| {
                let module = package.module.name.map_or("unnamed module".to_owned(), |name| name.to_string());
                format!("is in module '{module}' with loader {}", package.loader)
            });
            Some(format!("Failed same module check: subclass {name} {ours}, and sealed class {supertype} {theirs}"))
        } else if !self.file.access.is_public() && theirs != ours {
            let [ours, theirs] =
                [ours, theirs].map(|it| format!("is in package '{}' with classloader {}", it.name, it.loader));
            Some(format!(
                "Failed same package check: non-public subclass {name} {ours}, and sealed class {supertype} {theirs}"
            ))
        } else if !permitted.any(|index| *constants.class_name(index) == *self.name) {
            Some(format!(
                "Failed listed permitted subclass check: class {name} is not a permitted subclass of {supertype}"
            ))
        } else {
            None
        }
    }

    fn check_access(&self, t: &mut Thread, supertype: ClassId) -> JResult<()> {
        let Some(denial) = access::denial(self.package, supertype) else { return Ok(()) };
        let name = self.external_name();
        let role = if supertype.is_interface() { "superinterface" } else { "superclass" };
        let message = if denial == Denial::PackagePrivate {
            let prefix = if describe::kind(supertype) == "abstract class" { "abstract " } else { "" };
            let placements = describe::placements_of(&name, self.package.module, supertype);
            format!("class {name} cannot access its {prefix}{role} {supertype} ({placements})")
        } else {
            let reason = access::module_denial(t, denial, &name, self.package.module, supertype);
            let role = if supertype.is_interface() { "superinterface" } else { "superclass access" };
            format!("{role} check failed: {reason}")
        };
        Err(t.throw(Known::IllegalAccessError, message))
    }

    /// The complaint about a method that overrides a final one.
    fn overridden_final(&self, superclass: ClassId) -> Option<String> {
        let pool = &self.file.pool;
        let inherited = superclass.ancestry().flat_map(|ancestor| ancestor.methods.links());
        let mut finals = inherited.filter(|method| {
            let (flags, same_package) = (method.flags, method.holder.package == self.package);
            flags.is_final()
                && !flags.is_static()
                && !flags.is_private()
                && (same_package || !flags.is_package_private())
        });
        let method = finals.find(|method| {
            let mut own = self.file.methods.iter().filter(|own| !own.access.is_static() && !own.access.is_private());
            own.any(|own| *pool.utf8(own.name) == *method.name && *pool.utf8(own.descriptor) == *method.descriptor)
        })?;
        Some(format!("class {} overrides final method {method}{}", self.external_name(), method.descriptor))
    }
}
