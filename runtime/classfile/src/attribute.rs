//! Attributes (JVMS 4.7): which ones are known, and readers for their bodies.
//!
//! The readers take plain slices, so they also work on copies. An absent attribute may be passed as an empty slice.
//! On damaged bytes they end early. A `u16` is a constant-pool index unless it is said to be something else.

use crate::AccessFlags;
use crate::reader::{Reader, rows};

/// The structure that an attribute belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Class,
    Field,
    Method,
    Code,
    RecordComponent,
}

macro_rules! attribute_kinds {
    ($($name:ident, $since:literal, [$($owner:ident),*];)*) => {
        /// An attribute that the VM or reflection reads or checks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum AttributeKind {
            $($name,)*
        }

        impl AttributeKind {
            /// The kind that `name` stands for in a class file of version `major`.
            pub(crate) fn named(name: &[u8], major: u16) -> Option<Self> {
                $(if name == stringify!($name).as_bytes() {
                    return (major >= $since).then_some(Self::$name);
                })*
                None
            }

            /// Whether the attribute has a meaning on `owner`.
            pub(crate) fn belongs_to(self, owner: Owner) -> bool {
                match self {
                    $(Self::$name => matches!(owner, $(Owner::$owner)|*),)*
                }
            }
        }
    };
}

// Name, first major version, owners.
attribute_kinds! {
    Code, 45, [Method];
    LineNumberTable, 45, [Code];
    LocalVariableTable, 45, [Code];
    LocalVariableTypeTable, 49, [Code];
    StackMapTable, 50, [Code];
    ConstantValue, 45, [Field];
    Exceptions, 45, [Method];
    MethodParameters, 45, [Method];
    AnnotationDefault, 49, [Method];
    Signature, 49, [Class, Field, Method, RecordComponent];
    Synthetic, 45, [Class, Field, Method];
    Deprecated, 45, [Class, Field, Method];
    SourceFile, 45, [Class];
    SourceDebugExtension, 45, [Class];
    InnerClasses, 45, [Class];
    EnclosingMethod, 49, [Class];
    BootstrapMethods, 51, [Class];
    NestHost, 55, [Class];
    NestMembers, 55, [Class];
    Record, 60, [Class];
    PermittedSubclasses, 61, [Class];
    RuntimeVisibleAnnotations, 49, [Class, Field, Method, RecordComponent];
    RuntimeInvisibleAnnotations, 49, [Class, Field, Method, RecordComponent];
    RuntimeVisibleParameterAnnotations, 49, [Method];
    RuntimeInvisibleParameterAnnotations, 49, [Method];
    RuntimeVisibleTypeAnnotations, 49, [Class, Field, Method, RecordComponent];
    RuntimeInvisibleTypeAnnotations, 49, [Class, Field, Method, RecordComponent];
}

/// The bodies of the known attributes of a class, field, method, `Code` attribute or record component.
#[derive(Clone, Debug, Default)]
pub struct Attributes<'a> {
    // Few owners have more than two. A `SmallVec` would make `'a` invariant.
    first: [Option<(AttributeKind, &'a [u8])>; 2],
    more: Vec<(AttributeKind, &'a [u8])>,
}

impl<'a> Attributes<'a> {
    /// The body of the attribute of this kind.
    #[inline]
    pub fn get(&self, kind: AttributeKind) -> Option<&'a [u8]> {
        self.iter().find(|&(found, _)| found == kind).map(|(_, body)| body)
    }

    /// The index that makes up a `ConstantValue`, `Signature`, `SourceFile` or `NestHost` attribute.
    pub fn index(&self, kind: AttributeKind) -> Option<u16> {
        index(self.get(kind)?)
    }

    /// All attributes, in the order of the class file.
    pub fn iter(&self) -> impl Iterator<Item = (AttributeKind, &'a [u8])> {
        self.first.iter().flatten().chain(&self.more).copied()
    }

    pub(crate) fn push(&mut self, kind: AttributeKind, body: &'a [u8]) {
        match self.first.iter_mut().find(|slot| slot.is_none()) {
            Some(slot) => *slot = Some((kind, body)),
            None => self.more.push((kind, body)),
        }
    }

    pub(crate) fn remove(&mut self, kind: AttributeKind) {
        self.first.iter_mut().for_each(|slot| _ = slot.take_if(|&mut (found, _)| found == kind));
        self.more.retain(|&(found, _)| found != kind);
    }
}

/// Reads a `ConstantValue`, `Signature`, `SourceFile` or `NestHost` attribute.
pub fn index(body: &[u8]) -> Option<u16> {
    Reader(body).u16()
}

/// The rows that follow a two-byte count.
fn counted_rows<const N: usize>(body: &[u8]) -> impl ExactSizeIterator<Item = [u16; N]> + Clone {
    rows(Reader(body).table(2 * N).unwrap_or_default())
}

/// The items of varying size that follow a two-byte count.
pub(crate) fn counted<'a, T>(body: &'a [u8], read: impl Fn(&mut Reader<'a>) -> Option<T>) -> impl Iterator<Item = T> {
    let mut reader = Reader(body);
    (0..reader.u16().unwrap_or(0)).map_while(move |_| read(&mut reader))
}

/// Reads the `Class` entries of an `Exceptions`, `NestMembers` or `PermittedSubclasses` attribute.
pub fn classes(body: &[u8]) -> impl ExactSizeIterator<Item = u16> + Clone {
    counted_rows(body).map(|[index]| index)
}

/// A row of an exception table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    /// The first position covered.
    pub start: u32,
    /// The first position after those covered.
    pub end: u32,
    /// The position of the handler's code.
    pub target: u32,
    /// The class that it catches, or 0 for all.
    pub catch_type: u16,
}

impl Handler {
    /// Whether the instruction at `bci` is in range.
    #[inline]
    pub fn covers(&self, bci: u32) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

/// Reads the rows of an exception table, which have no count before them.
pub fn handlers(table: &[u8]) -> impl ExactSizeIterator<Item = Handler> + Clone {
    rows(table).map(|[start, end, target, catch_type]| Handler {
        start: start.into(),
        end: end.into(),
        target: target.into(),
        catch_type,
    })
}

/// Reads the rows of a line table, which have no count before them, as pairs of a position and a line.
pub fn lines(table: &[u8]) -> impl ExactSizeIterator<Item = (u32, u16)> + Clone {
    rows(table).map(|[start, line]| (start.into(), line))
}

/// The source line of the instruction at `bci`, from the rows of a line table.
pub fn line_at(table: &[u8], bci: u32) -> Option<u16> {
    // As in HotSpot, the first row that starts at `bci` wins, and otherwise the last of the nearest before it.
    let exact = lines(table).find(|&(start, _)| start == bci);
    let nearest = || lines(table).filter(|&(start, _)| start < bci).max_by_key(|&(start, _)| start);
    exact.or_else(nearest).map(|(_, line)| line)
}

/// A row of a local-variable table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalVariable {
    /// The first position at which the variable has a value.
    pub start: u32,
    /// The first position after those.
    pub end: u32,
    pub name: u16,
    pub descriptor: u16,
    /// The local that holds it.
    pub slot: u16,
}

/// Reads the rows of a local-variable table, which have no count before them.
pub fn local_variables(table: &[u8]) -> impl ExactSizeIterator<Item = LocalVariable> + Clone {
    rows(table).map(|[start, length, name, descriptor, slot]| LocalVariable {
        start: start.into(),
        end: u32::from(start) + u32::from(length),
        name,
        descriptor,
        slot,
    })
}

/// A row of an `InnerClasses` attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InnerClass {
    pub inner: u16,
    /// 0 unless the class is a member.
    pub outer: u16,
    /// 0 if the class is anonymous.
    pub name: u16,
    pub access: AccessFlags,
}

/// Reads an `InnerClasses` attribute.
pub fn inner_classes(body: &[u8]) -> impl ExactSizeIterator<Item = InnerClass> + Clone {
    counted_rows(body).map(|[inner, outer, name, access]| InnerClass {
        inner,
        outer,
        name,
        access: AccessFlags::from_bits_retain(access) & AccessFlags::INNER_CLASS_MASK,
    })
}

/// Reads an `EnclosingMethod` attribute: a `Class` entry, and a `NameAndType` entry or 0.
pub fn enclosing_method(body: &[u8]) -> Option<(u16, u16)> {
    rows(body).next().map(|[class, method]| (class, method))
}

/// Reads a `MethodParameters` attribute: for each parameter, its name or 0, and its access flags.
pub fn method_parameters(body: &[u8]) -> impl ExactSizeIterator<Item = (u16, u16)> + Clone {
    rows(body.get(1..).unwrap_or_default()).map(|[name, access]| (name, access))
}

/// An entry of a `BootstrapMethods` attribute.
#[derive(Clone, Copy, Debug)]
pub struct BootstrapMethod<'a> {
    /// A `MethodHandle` entry.
    pub method: u16,
    arguments: &'a [u8],
}

impl<'a> BootstrapMethod<'a> {
    /// The static arguments.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = u16> + Clone + use<'a> {
        rows(self.arguments).map(|[index]| index)
    }
}

/// Reads a `BootstrapMethods` attribute.
pub fn bootstrap_methods(body: &[u8]) -> impl Iterator<Item = BootstrapMethod<'_>> {
    counted(body, |r| Some(BootstrapMethod { method: r.u16()?, arguments: r.table(2)? }))
}

/// An entry of a `Record` attribute.
#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name: u16,
    pub descriptor: u16,
    /// The attributes, with their count.
    pub(crate) attributes: &'a [u8],
}

impl<'a> RecordComponent<'a> {
    /// The body of the attribute of this kind. `utf8` gives the text of a constant-pool entry.
    pub fn attribute<'p>(&self, kind: AttributeKind, utf8: impl Fn(u16) -> &'p [u8]) -> Option<&'a [u8]> {
        counted(self.attributes, Reader::attribute)
            .find(|&(name, _)| AttributeKind::named(utf8(name), u16::MAX) == Some(kind))
            .map(|(_, body)| body)
    }
}

/// Reads a `Record` attribute.
pub fn record_components(body: &[u8]) -> impl Iterator<Item = RecordComponent<'_>> {
    counted(body, |r| {
        let (name, descriptor, start) = (r.u16()?, r.u16()?, r.0);
        for _ in 0..r.u16()? {
            r.attribute()?;
        }
        Some(RecordComponent { name, descriptor, attributes: &start[..start.len() - r.0.len()] })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_need_not_be_sorted() {
        let table = [0, 9, 0, 30, 0, 2, 0, 10, 0, 5, 0, 20];
        assert_eq!([0, 2, 4, 8, 12].map(|bci| line_at(&table, bci)), [None, Some(10), Some(10), Some(20), Some(30)]);
    }
}
