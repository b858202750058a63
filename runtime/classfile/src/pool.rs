//! The constant pool (JVMS 4.4), as offsets into the bytes of the class file.

use std::borrow::Cow;

use crate::BasicType;
use crate::reader::Reader;

/// One entry. A `u16` is the index of another entry, unless it is called `bootstrap`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Utf8(&'a [u8]),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(u16),
    String(u16),
    Field { class: u16, name_and_type: u16 },
    Method { class: u16, name_and_type: u16 },
    InterfaceMethod { class: u16, name_and_type: u16 },
    NameAndType { name: u16, descriptor: u16 },
    MethodHandle { kind: u8, member: u16 },
    MethodType(u16),
    Dynamic { bootstrap: u16, name_and_type: u16 },
    InvokeDynamic { bootstrap: u16, name_and_type: u16 },
    Module(u16),
    Package(u16),
}

/// The kinds of method handle (JVMS 5.4.3.5).
pub mod reference_kind {
    pub const GET_FIELD: u8 = 1;
    pub const GET_STATIC: u8 = 2;
    pub const PUT_FIELD: u8 = 3;
    pub const PUT_STATIC: u8 = 4;
    pub const INVOKE_VIRTUAL: u8 = 5;
    pub const INVOKE_STATIC: u8 = 6;
    pub const INVOKE_SPECIAL: u8 = 7;
    pub const NEW_INVOKE_SPECIAL: u8 = 8;
    pub const INVOKE_INTERFACE: u8 = 9;
}

impl<'a> Constant<'a> {
    /// Reads the entry that follows `tag`. Gives `None` if the tag is unknown or the bytes run out.
    #[inline(always)]
    pub(crate) fn read(tag: u8, r: &mut Reader<'a>) -> Option<Self> {
        Some(match tag {
            1 => Self::Utf8(r.table(1)?),
            3 => Self::Integer(r.u32()? as i32),
            4 => Self::Float(f32::from_bits(r.u32()?)),
            5 => Self::Long(r.u64()? as i64),
            6 => Self::Double(f64::from_bits(r.u64()?)),
            7 => Self::Class(r.u16()?),
            8 => Self::String(r.u16()?),
            9 => Self::Field { class: r.u16()?, name_and_type: r.u16()? },
            10 => Self::Method { class: r.u16()?, name_and_type: r.u16()? },
            11 => Self::InterfaceMethod { class: r.u16()?, name_and_type: r.u16()? },
            12 => Self::NameAndType { name: r.u16()?, descriptor: r.u16()? },
            15 => Self::MethodHandle { kind: r.u8()?, member: r.u16()? },
            16 => Self::MethodType(r.u16()?),
            17 => Self::Dynamic { bootstrap: r.u16()?, name_and_type: r.u16()? },
            18 => Self::InvokeDynamic { bootstrap: r.u16()?, name_and_type: r.u16()? },
            19 => Self::Module(r.u16()?),
            20 => Self::Package(r.u16()?),
            _ => return None,
        })
    }

    /// The index of the `Class` entry, if this is a reference to a field or a method.
    #[inline]
    pub fn class_index(self) -> Option<u16> {
        match self {
            Self::Field { class, .. } | Self::Method { class, .. } | Self::InterfaceMethod { class, .. } => Some(class),
            _ => None,
        }
    }

    /// The first major version that has `tag`, if any has.
    #[inline]
    pub(crate) fn first_version(tag: u8) -> Option<u16> {
        match tag {
            1 | 3..=12 => Some(45),
            15 | 16 | 18 => Some(51),
            19 | 20 => Some(53),
            17 => Some(55),
            _ => None,
        }
    }
}

/// The names in a field, method or dynamic entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Member<'a> {
    /// Empty for a dynamic constant or call site.
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// The constants of a class file. Asked for the names in an entry of the wrong kind, it gives empty ones.
#[derive(Clone, Debug)]
pub struct ConstantPool<'a> {
    pub(crate) bytes: &'a [u8],
    /// Where each entry's tag is. Unusable indices have offset 0, where the magic number is not a tag.
    pub(crate) offsets: Cow<'a, [u32]>,
}

impl<'a> ConstantPool<'a> {
    /// The pool of the class file `bytes`, from the [`ConstantPool::offsets`] that parsing it gave.
    #[inline]
    pub fn from_parts(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        ConstantPool { bytes, offsets: offsets.into() }
    }

    /// Where each entry lies in the class file.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// The class file's `constant_pool_count`: one more than the last index.
    pub fn count(&self) -> u16 {
        self.offsets.len() as u16
    }

    /// The entry at `index`. There is none at 0, after a `long` or `double`, or past the end.
    // Callers want one kind of entry, and once this is inlined they test for its tag alone.
    #[inline(always)]
    pub fn get(&self, index: u16) -> Option<Constant<'a>> {
        let offset = *self.offsets.get(usize::from(index))?;
        let mut reader = Reader(&self.bytes[offset as usize..]);
        Constant::read(reader.u8()?, &mut reader)
    }

    /// The tag of the entry at `index`, if there is one.
    pub fn tag(&self, index: u16) -> Option<u8> {
        self.get(index).map(|_| self.bytes[self.offsets[usize::from(index)] as usize])
    }

    /// All entries, with their indices.
    pub fn iter(&self) -> impl Iterator<Item = (u16, Constant<'a>)> {
        (1..self.count()).filter_map(|index| Some((index, self.get(index)?)))
    }

    /// The text of the entry at `index`, if it is a `Utf8`.
    #[inline]
    pub fn try_utf8(&self, index: u16) -> Option<&'a [u8]> {
        match self.get(index)? {
            Constant::Utf8(text) => Some(text),
            _ => None,
        }
    }

    /// The text of a `Utf8` entry.
    #[inline]
    pub fn utf8(&self, index: u16) -> &'a [u8] {
        self.try_utf8(index).unwrap_or_default()
    }

    /// The name in the entry at `index`, if it is a `Class`.
    #[inline]
    pub fn try_class_name(&self, index: u16) -> Option<&'a [u8]> {
        match self.get(index)? {
            Constant::Class(name) => self.try_utf8(name),
            _ => None,
        }
    }

    /// The name in a `Class` entry.
    #[inline]
    pub fn class_name(&self, index: u16) -> &'a [u8] {
        self.try_class_name(index).unwrap_or_default()
    }

    /// The name and the descriptor in a `NameAndType` entry.
    pub fn name_and_type(&self, index: u16) -> (&'a [u8], &'a [u8]) {
        match self.get(index) {
            Some(Constant::NameAndType { name, descriptor }) => (self.utf8(name), self.utf8(descriptor)),
            _ => (&[], &[]),
        }
    }

    /// The names in a `Field`, `Method`, `InterfaceMethod`, `Dynamic` or `InvokeDynamic` entry.
    pub fn member(&self, index: u16) -> Member<'a> {
        use Constant::*;
        let (class, name_and_type) = match self.get(index) {
            Some(
                Field { class, name_and_type }
                | Method { class, name_and_type }
                | InterfaceMethod { class, name_and_type },
            ) => (class, name_and_type),
            Some(Dynamic { name_and_type, .. } | InvokeDynamic { name_and_type, .. }) => (0, name_and_type),
            _ => return Member::default(),
        };
        let (name, descriptor) = self.name_and_type(name_and_type);
        Member { class: self.class_name(class), name, descriptor }
    }

    /// The type of the value that `ldc` makes of the entry at `index`, if it is loadable.
    pub fn loadable_type(&self, index: u16) -> Option<BasicType> {
        use Constant::*;
        Some(match self.get(index)? {
            Integer(_) => BasicType::Int,
            Float(_) => BasicType::Float,
            Long(_) => BasicType::Long,
            Double(_) => BasicType::Double,
            Class(_) | String(_) | MethodHandle { .. } | MethodType(_) => BasicType::Reference,
            Dynamic { .. } => BasicType::of(self.member(index).descriptor),
            _ => return None,
        })
    }
}
