//! Access control (JVMS 5.4.4): packages, modules and nests.

use rjvm_classfile::{AccessFlags, AttributeKind};

use super::boot::java_base;
use super::resolve;
use crate::classes::preloaded;
use crate::model::{ClassId, ModuleId};
use crate::{JResult, Known, Thread};

/// Why a class is not accessible.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Denial {
    PackagePrivate,
    Unread,
    Unexported,
}

/// What a class or a class that is being defined, in `package`, is denied of `class`.
pub(super) fn denial(package: crate::model::meta::Meta<crate::model::Package>, class: ClassId) -> Option<Denial> {
    let class = class.element_class();
    if class.package == package || class.is_primitive() {
        None
    } else if !class.flags.is_public() {
        Some(Denial::PackagePrivate)
    } else if class.module() != java_base() && !package.module.reads(class.module()) {
        Some(Denial::Unread)
    } else {
        (!class.package.is_exported_to(package.module)).then_some(Denial::Unexported)
    }
}

pub fn can_access_class(accessor: ClassId, class: ClassId) -> bool {
    denial(accessor.package, class).is_none()
}

/// The message for a denial that the module system makes.
pub(super) fn module_denial(t: &Thread, denial: Denial, accessor: &str, from: ModuleId, class: ClassId) -> String {
    let show = |module: ModuleId| match module.object.get(t).filter(|_| module.name.is_none()) {
        Some(object) => format!("{module} @{:#010x}", crate::gc::identity_hash(t, object)),
        None => module.to_string(),
    };
    let (from, to) = (show(from), show(class.module()));
    let reason = match denial {
        Denial::Unread => format!("{from} does not read {to}"),
        _ => format!("{to} does not export {} to {from}", class.package.name.to_string().replace('/', ".")),
    };
    format!("class {accessor} (in {from}) cannot access class {class} (in {to}) because {reason}")
}

/// Whether `accessor` may use a member of `holder` that it names through the class `referenced`. Nests are left out.
pub(super) fn can_access_member(accessor: ClassId, referenced: ClassId, holder: ClassId, flags: AccessFlags) -> bool {
    if flags.is_public() || accessor == holder {
        return true;
    }
    let inherits = |class: ClassId, ancestor| !class.is_interface() && class.is_subtype_of(ancestor);
    let through_relative = || referenced == holder || inherits(accessor, referenced) || inherits(referenced, accessor);
    let as_subclass =
        || flags.is_protected() && inherits(accessor, holder) && (flags.is_static() || through_relative());
    !flags.is_private() && accessor.package == holder.package || as_subclass()
}

/// The nest host, if finding it takes no loading.
pub(super) fn peek_nest_host(class: ClassId) -> Option<ClassId> {
    class.nest_host.get().or_else(|| {
        let host = match class.attributes.index(AttributeKind::NestHost) {
            Some(index) => Some(resolve::peek_class(class, index)?),
            None => None,
        };
        Some(settle_nest_host(class, host))
    })
}

/// The host of the class's nest. A class whose claim to a host does not hold is its own.
pub fn nest_host(t: &mut Thread, class: ClassId) -> JResult<ClassId> {
    if let Some(host) = peek_nest_host(class) {
        return Ok(host);
    }
    let index = class.attributes.index(AttributeKind::NestHost).expect("a class that claims no host is its own");
    match resolve::class(t, class, index) {
        Ok(host) => Ok(settle_nest_host(class, Some(host))),
        Err(thrown) if t.is_pending(Known::VirtualMachineError) => Err(thrown),
        Err(thrown) => {
            t.catch(thrown);
            Ok(if preloaded::is_assembling() { class } else { settle_nest_host(class, None) })
        }
    }
}

fn settle_nest_host(class: ClassId, claimed: Option<ClassId>) -> ClassId {
    let accepts = |host: &ClassId| {
        let (constants, mut members) = (host.constants(), host.attributes.classes(AttributeKind::NestMembers));
        host.package == class.package && members.any(|member| *constants.class_name(member) == *class.name)
    };
    class.nest_host.get_or_init(|| claimed.filter(accepts).unwrap_or(class))
}

pub fn are_nestmates(t: &mut Thread, one: ClassId, other: ClassId) -> JResult<bool> {
    Ok(one == other || nest_host(t, one)? == nest_host(t, other)?)
}
