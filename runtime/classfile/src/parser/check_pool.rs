//! Format checks on the constant pool (JVMS 4.4): what each entry refers to, and the names and descriptors in it.

use super::{Checker, Result, Text, require};
use crate::pool::reference_kind::*;
use crate::{AttributeKind, Constant, attribute, descriptor, mutf8};

impl<'a> Checker<'_, 'a> {
    pub(super) fn constants(&self) -> Result {
        // The links come first, so that the second pass can follow them.
        self.pool.iter().try_for_each(|(index, constant)| self.links(index, constant))?;
        let bootstrap_methods = self.class.attributes.get(AttributeKind::BootstrapMethods);
        let bootstrap_count = bootstrap_methods.map(|body| attribute::bootstrap_methods(body).count());
        self.pool.iter().try_for_each(|(index, constant)| self.names(index, constant, bootstrap_count))
    }

    fn link(&self, index: u16, fits: impl Fn(Constant) -> bool) -> Result {
        require!(self.pool.get(index).is_some_and(fits), in self.name, "Invalid constant pool index {index}");
        Ok(())
    }

    fn links(&self, index: u16, constant: Constant) -> Result {
        use Constant::*;
        let utf8 = |index| self.link(index, |found| matches!(found, Utf8(_)));
        let pair = |index| self.link(index, |found| matches!(found, NameAndType { .. }));
        match constant {
            Utf8(text) => {
                require!(mutf8::is_valid(text, self.major < 48), in self.name, "Illegal UTF8 string in constant pool");
            }
            Integer(_) | Float(_) | Long(_) | Double(_) => {}
            Class(text) | String(text) | MethodType(text) => utf8(text)?,
            Field { class, name_and_type }
            | Method { class, name_and_type }
            | InterfaceMethod { class, name_and_type } => {
                self.link(class, |found| matches!(found, Class(_)))?;
                pair(name_and_type)?;
            }
            NameAndType { name, descriptor } => utf8(name).and(utf8(descriptor))?,
            Dynamic { name_and_type, .. } | InvokeDynamic { name_and_type, .. } => pair(name_and_type)?,
            MethodHandle { kind, member } => self.handle_link(index, kind, member)?,
            Module(_) | Package(_) => {
                let tag = self.pool.bytes[self.pool.offsets[usize::from(index)] as usize];
                require!(false, in self.name, "Unknown constant tag {tag}");
            }
        }
        Ok(())
    }

    fn handle_link(&self, index: u16, kind: u8, member: u16) -> Result {
        let known = (GET_FIELD..=INVOKE_INTERFACE).contains(&kind);
        require!(known, in self.name, "Bad method handle kind at constant pool index {index}");
        self.link(member, |_| true)?;
        let fits = match self.pool.get(member) {
            Some(Constant::Field { .. }) => kind <= PUT_STATIC,
            Some(Constant::Method { .. }) => (INVOKE_VIRTUAL..=NEW_INVOKE_SPECIAL).contains(&kind),
            Some(Constant::InterfaceMethod { .. }) => {
                kind == INVOKE_INTERFACE || self.major >= 52 && matches!(kind, INVOKE_STATIC | INVOKE_SPECIAL)
            }
            _ => false,
        };
        let wanted = match kind {
            ..=PUT_STATIC => "a field",
            INVOKE_INTERFACE => "an interface method",
            _ => "a method",
        };
        require!(fits, "Invalid constant pool index {member} in class file {} (not {wanted})", self.name);
        Ok(())
    }

    fn names(&self, index: u16, constant: Constant, bootstrap_count: Option<usize>) -> Result {
        use Constant::*;
        match constant {
            Class(name) => {
                let name = self.pool.utf8(name);
                self.dimensions(name)?;
                require!(descriptor::is_class_name(name), in self.name, "Illegal class name \"{}\"", Text(name));
            }
            NameAndType { name, descriptor } => {
                for part in [descriptor, name] {
                    let filled = !self.pool.utf8(part).is_empty();
                    require!(filled, "Illegal zero length constant pool entry at {part} in class {}", self.name);
                }
                match (self.pool.utf8(name), self.pool.utf8(descriptor)) {
                    (name, descriptor @ [b'(', ..]) => self.method_signature(name, descriptor)?,
                    (name, descriptor) => self.field_signature(name, descriptor)?,
                }
            }
            Field { name_and_type, .. } | Dynamic { name_and_type, .. } => {
                let (name, descriptor) = self.pool.name_and_type(name_and_type);
                self.signature("Field", name, descriptor, !descriptor.starts_with(b"("))?;
            }
            Method { name_and_type, .. }
            | InterfaceMethod { name_and_type, .. }
            | InvokeDynamic { name_and_type, .. } => {
                let (name, descriptor) = self.pool.name_and_type(name_and_type);
                self.signature("Method", name, descriptor, descriptor.starts_with(b"("))?;
                if matches!(constant, Method { .. }) && name.starts_with(b"<") {
                    let at = self.name_index(name_and_type);
                    require!(name == b"<init>", in self.name, "Bad method name at constant pool index {at}");
                    self.signature("Method", name, descriptor, descriptor::result(descriptor) == b"V")?;
                }
            }
            MethodHandle { kind: kind @ INVOKE_VIRTUAL..=INVOKE_INTERFACE, member } => {
                let name = self.pool.member(member).name;
                let (fits, what) = match kind {
                    NEW_INVOKE_SPECIAL => (name == b"<init>", "constructor"),
                    _ => (!name.starts_with(b"<"), "method"),
                };
                require!(fits, in self.name, "Bad {what} name at constant pool index {index}");
            }
            MethodType(descriptor) => {
                let descriptor = self.pool.utf8(descriptor);
                self.signature("Method", b"", descriptor, descriptor::is_method_descriptor(descriptor))?;
            }
            _ => {}
        }
        if let Dynamic { bootstrap, .. } | InvokeDynamic { bootstrap, .. } = constant {
            require!(bootstrap_count.is_some(), in self.name, "Missing BootstrapMethods attribute");
            require!(Some(bootstrap.into()) < bootstrap_count, in self.name, "Short length on BootstrapMethods");
        }
        Ok(())
    }

    fn name_index(&self, name_and_type: u16) -> u16 {
        match self.pool.get(name_and_type) {
            Some(Constant::NameAndType { name, .. }) => name,
            _ => name_and_type,
        }
    }

    fn dimensions(&self, descriptor: &[u8]) -> Result {
        let few = descriptor::dimensions(descriptor) <= descriptor::MAX_DIMENSIONS;
        require!(few, in self.name, "Array type descriptor has more than 255 dimensions");
        Ok(())
    }

    pub(super) fn signature(&self, what: &str, name: &[u8], descriptor: &[u8], legal: bool) -> Result {
        let (name, descriptor) = (Text(name), Text(descriptor));
        require!(legal, "{what} \"{name}\" in class {} has illegal signature \"{descriptor}\"", self.name);
        Ok(())
    }

    pub(super) fn field_name(&self, name: &[u8]) -> Result {
        require!(descriptor::is_unqualified_name(name), "Illegal field name \"{}\" in class {}", Text(name), self.name);
        Ok(())
    }

    pub(super) fn field_signature(&self, name: &[u8], descriptor: &[u8]) -> Result {
        self.field_name(name)?;
        self.dimensions(descriptor)?;
        self.signature("Field", name, descriptor, descriptor::is_field_descriptor(descriptor))
    }

    pub(super) fn method_signature(&self, name: &[u8], descriptor: &[u8]) -> Result {
        require!(descriptor::is_method_name(name), "Illegal method name \"{}\" in class {}", Text(name), self.name);
        self.signature("Method", name, descriptor, descriptor::is_method_descriptor(descriptor))
    }

    /// The text of the `Utf8` entry at `index`. The complaint about any other entry has the index between its halves.
    pub(super) fn utf8(&self, index: u16, before: &str, after: &str) -> Result<&'a [u8]> {
        let text = self.pool.try_utf8(index);
        require!(text.is_some(), in self.name, "{before} {index}{after}");
        Ok(text.unwrap_or_default())
    }

    /// The name in the `Class` entry at `index`, with a complaint like that of [`Self::utf8`].
    pub(super) fn class_name(&self, index: u16, before: &str, after: &str) -> Result<&'a [u8]> {
        let name = self.pool.try_class_name(index);
        require!(name.is_some(), in self.name, "{before} {index}{after}");
        Ok(name.unwrap_or_default())
    }
}
