//! The attributes that a class or a member keeps from its class file.

use rjvm_classfile::{AttributeKind, attribute};

use crate::model::meta::MetaSlice;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Attribute {
    pub kind: AttributeKind,
    pub body: MetaSlice<u8>,
}

/// The bodies are read with the functions of [`rjvm_classfile::attribute`].
#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct Attributes(pub MetaSlice<Attribute>);

impl Attributes {
    /// The body of the attribute of this kind.
    pub fn get(&self, kind: AttributeKind) -> Option<&[u8]> {
        self.0.iter().find(|attribute| attribute.kind == kind).map(|attribute| attribute.body.get())
    }

    /// The constant-pool index that makes up a `ConstantValue`, `Signature`, `SourceFile` or `NestHost` attribute.
    pub fn index(&self, kind: AttributeKind) -> Option<u16> {
        attribute::index(self.get(kind)?)
    }

    /// The constant-pool indices in an `Exceptions`, `NestMembers` or `PermittedSubclasses` attribute.
    pub fn classes(&self, kind: AttributeKind) -> impl ExactSizeIterator<Item = u16> + Clone {
        attribute::classes(self.get(kind).unwrap_or_default())
    }
}
