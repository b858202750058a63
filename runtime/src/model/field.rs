//! A field's declaration.

use std::fmt;

use rjvm_classfile::{AccessFlags, BasicType};

use super::{Attributes, ClassId, ClassTraits};
use crate::model::meta::{Meta, Symbol};

pub type FieldId = Meta<Field>;

bitflags::bitflags! {
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct FieldTraits: u8 {
        /// Added by the VM, and not seen by reflection.
        const INJECTED = 1;
        /// Annotated `@Stable`, in a privileged class.
        const STABLE = 1 << 1;
    }
}

#[repr(C)]
pub struct Field {
    pub holder: ClassId,
    pub name: Symbol,
    pub descriptor: Symbol,
    /// In an instance, or for a static in the holder's mirror.
    pub offset: u32,
    pub flags: AccessFlags,
    pub ty: BasicType,
    pub traits: FieldTraits,
    /// The class file's attributes, for reflection.
    pub attributes: Attributes,
}

impl Field {
    pub fn is_static(&self) -> bool {
        self.flags.contains(AccessFlags::STATIC)
    }

    pub fn is_final(&self) -> bool {
        self.flags.contains(AccessFlags::FINAL)
    }

    /// Whether the field is final and closed to reflection: a static, or a field of a record or of a hidden class.
    pub fn is_trusted_final(&self) -> bool {
        self.is_final()
            && (self.is_static() || self.holder.traits.intersects(ClassTraits::HIDDEN | ClassTraits::RECORD))
    }

    pub fn is_volatile(&self) -> bool {
        self.flags.contains(AccessFlags::VOLATILE)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.holder, self.name)
    }
}
