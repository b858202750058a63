//! Annotations (JVMS 4.7.16 to 4.7.22). The JDK parses their values: this only finds the constant-pool indices in them.
//!
//! No format check covers these attributes, so on damaged bytes a reader ends early.

use smallvec::SmallVec;

use crate::AttributeKind;
use crate::attribute::counted;
use crate::reader::Reader;

/// Reads the types in a `RuntimeVisibleAnnotations` attribute: `Utf8` entries that hold field descriptors.
pub fn types(body: &[u8]) -> impl Iterator<Item = u16> {
    counted(body, |reader| Walk { reader, visit: |_, _| {} }.annotation())
}

/// A copy of an attribute that holds annotations or a default value, with each index replaced by `renumber`.
pub fn renumbered(kind: AttributeKind, body: &[u8], mut renumber: impl FnMut(u16) -> u16) -> Vec<u8> {
    let mut copy = body.to_vec();
    let visit = |index, rest: usize| copy[body.len() - rest - 2..][..2].copy_from_slice(&renumber(index).to_be_bytes());
    Walk { reader: &mut Reader(body), visit }.attribute(kind);
    copy
}

struct Walk<'r, 'a, Visit> {
    reader: &'r mut Reader<'a>,
    /// Is given each index, and the number of bytes after it.
    visit: Visit,
}

impl<Visit: FnMut(u16, usize)> Walk<'_, '_, Visit> {
    fn index(&mut self) -> Option<u16> {
        self.reader.u16().inspect(|&index| (self.visit)(index, self.reader.0.len()))
    }

    fn attribute(&mut self, kind: AttributeKind) -> Option<()> {
        let lists = match kind {
            AttributeKind::AnnotationDefault => return self.values(1, false),
            AttributeKind::RuntimeVisibleParameterAnnotations => self.reader.u8()?,
            _ => 1,
        };
        for _ in 0..lists {
            for _ in 0..self.reader.u16()? {
                if kind == AttributeKind::RuntimeVisibleTypeAnnotations {
                    self.target()?;
                }
                self.annotation()?;
            }
        }
        Some(())
    }

    /// Skips the place of a type annotation that is not inside code, and its path.
    fn target(&mut self) -> Option<()> {
        let size = match self.reader.u8()? {
            0x13..=0x15 => 0,
            0x00 | 0x01 | 0x16 => 1,
            0x10..=0x12 | 0x17 => 2,
            _ => return None,
        };
        self.reader.bytes(size)?;
        let steps = self.reader.u8()?;
        self.reader.bytes(2 * usize::from(steps)).map(drop)
    }

    /// Gives the annotation's type.
    fn annotation(&mut self) -> Option<u16> {
        let (annotation_type, count) = (self.index()?, self.reader.u16()?);
        self.values(count, true).map(|()| annotation_type)
    }

    fn values(&mut self, count: u16, named: bool) -> Option<()> {
        // For each open annotation or array: how many values remain, and whether each has a name before it.
        let mut open = SmallVec::<(u16, bool), 4>::from([(count, named)]);
        while let Some((remaining, named)) = open.pop() {
            if remaining == 0 {
                continue;
            }
            open.push((remaining - 1, named));
            if named {
                self.index()?;
            }
            match self.reader.u8()? {
                b'[' => open.push((self.reader.u16()?, false)),
                b'@' => open.push((self.index().and_then(|_| self.reader.u16())?, true)),
                b'e' => _ = (self.index()?, self.index()?),
                b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c' => _ = self.index()?,
                _ => return None,
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NESTED: &[u8] = b"\0\x02\0\x07\0\x01\0\x09[\0\x02e\0\x01\0\x02@\0\x05\0\x01\0\x09I\0\x03\0\x08\0\0";

    #[test]
    fn types_skip_nested_values() {
        assert!(types(NESTED).eq([7, 8]));
        assert!(types(&NESTED[..NESTED.len() - 1]).eq([7]));
    }

    #[test]
    fn renumbering_changes_only_indices() {
        let shifted = |kind, body| renumbered(kind, body, |index| index + 0x100);
        let expected =
            b"\0\x02\x01\x07\0\x01\x01\x09[\0\x02e\x01\x01\x01\x02@\x01\x05\0\x01\x01\x09I\x01\x03\x01\x08\0\0";
        assert_eq!(shifted(AttributeKind::RuntimeVisibleAnnotations, NESTED), expected);
        assert_eq!(shifted(AttributeKind::RuntimeVisibleAnnotations, &NESTED[..7]), b"\0\x02\x01\x07\0\x01\0");
        assert_eq!(shifted(AttributeKind::AnnotationDefault, b"s\0\x04"), b"s\x01\x04");
    }
}
