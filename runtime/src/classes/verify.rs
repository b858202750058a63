//! Runs the bytecode verifier on a class, and loads the classes that it asks about.

use rjvm_classfile::ClassFile;
use rjvm_classfile::pool::Member;
use rjvm_classfile::verifier::{self, Hierarchy, LoadFailed, Rejection};

use super::define::is_trusted;
use super::{find_field, find_method, load};
use crate::model::ClassId;
use crate::model::meta::Symbol;
use crate::{JResult, Known, Thread};

/// JVMS 5.4.1.
pub(crate) fn verify(t: &mut Thread, class: ClassId) -> JResult<()> {
    // Arrays and primitive types have no class file.
    if class.pool.bytes.is_empty() || is_trusted(class.loader()) {
        return Ok(());
    }
    verify_file(t, class, &class.pool.file())
}

/// Verifies `file` as the class file of `class`.
pub(super) fn verify_file(t: &mut Thread, class: ClassId, file: &ClassFile) -> JResult<()> {
    // No name in a class file contains a dot.
    let hidden_name = class.is_hidden().then(|| [file.name(), b".hidden"].concat());
    let own_name = hidden_name.as_deref().unwrap_or(file.name());
    match verifier::verify(file, own_name, &mut Surroundings { t, class, own_name }) {
        Ok(()) => Ok(()),
        Err(Rejection::Verify(message)) => Err(t.throw(Known::VerifyError, message)),
        Err(Rejection::ClassFormat(message)) => Err(t.throw(Known::ClassFormatError, message)),
        Err(Rejection::LoadFailed) => Err(t.check_exception().expect_err("a failed load leaves its exception pending")),
    }
}

/// The classes that `class` can name.
struct Surroundings<'a> {
    t: &'a mut Thread,
    class: ClassId,
    /// The verifier's name for `class`.
    own_name: &'a [u8],
}

impl Surroundings<'_> {
    fn load(&mut self, name: &[u8]) -> Result<ClassId, LoadFailed> {
        if name == self.own_name {
            return Ok(self.class);
        }
        load(self.t, self.class.loader(), name).map_err(|_| LoadFailed)
    }
}

impl Hierarchy for Surroundings<'_> {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, LoadFailed> {
        Ok(self.load(name)?.is_interface())
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, LoadFailed> {
        let ancestor = self.load(ancestor)?;
        Ok(self.load(name)?.ancestry().any(|found| found == ancestor))
    }

    fn is_inherited_protected(&mut self, member: Member) -> Result<bool, LoadFailed> {
        let Some(superclass) = self.class.ancestry().skip(1).find(|found| found.name.bytes() == member.class) else {
            return Ok(false);
        };
        let Some((name, descriptor)) = Symbol::find(member.name).zip(Symbol::find(member.descriptor)) else {
            return Ok(false);
        };
        let found = match member.descriptor {
            [b'(', ..] => find_method(superclass, name, descriptor).map(|method| (method.flags, method.holder)),
            _ => find_field(superclass, name, descriptor).map(|field| (field.flags, field.holder)),
        };
        Ok(found.is_some_and(|(flags, holder)| flags.is_protected() && holder.package != self.class.package))
    }
}
