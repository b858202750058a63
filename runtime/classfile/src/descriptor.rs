//! Field and method descriptors (JVMS 4.3) and names (JVMS 4.2), read in place.
//!
//! The readers expect valid descriptors. On others they give unspecified answers, but never panic.

use std::fmt;

use crate::mutf8;

/// The most dimensions that an array type may have.
pub const MAX_DIMENSIONS: usize = 255;

/// A primitive type, any reference type, or `void`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum BasicType {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Float,
    Long,
    Double,
    Reference,
    Void,
}

impl BasicType {
    /// All types, in the order of their discriminants.
    pub const ALL: [BasicType; 10] = {
        use BasicType::*;
        [Boolean, Byte, Char, Short, Int, Float, Long, Double, Reference, Void]
    };

    /// The type of a descriptor that starts with `letter`.
    #[inline]
    pub const fn from_letter(letter: u8) -> Option<BasicType> {
        Some(match letter {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'F' => Self::Float,
            b'J' => Self::Long,
            b'D' => Self::Double,
            b'L' | b'[' => Self::Reference,
            b'V' => Self::Void,
            _ => return None,
        })
    }

    /// The type of a field or return descriptor.
    #[inline]
    pub fn of(descriptor: &[u8]) -> BasicType {
        descriptor.first().and_then(|&letter| Self::from_letter(letter)).unwrap_or(Self::Void)
    }

    /// The element type that `newarray` means by `code`.
    pub const fn from_array_code(code: u8) -> Option<BasicType> {
        Some(match code {
            4 => Self::Boolean,
            5 => Self::Char,
            6 => Self::Float,
            7 => Self::Double,
            8 => Self::Byte,
            9 => Self::Short,
            10 => Self::Int,
            11 => Self::Long,
            _ => return None,
        })
    }

    /// The descriptor letter: `L` for references.
    pub const fn letter(self) -> u8 {
        b"ZBCSIFJDLV"[self as usize]
    }

    /// The name in Java source: `object` for references.
    pub const fn name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "float", "long", "double", "object", "void"][self as usize]
    }

    /// The size in bytes of a field or array element. References take four.
    #[inline]
    pub const fn size(self) -> usize {
        [1, 1, 2, 2, 4, 4, 8, 8, 4, 0][self as usize]
    }

    /// The number of local-variable or operand-stack slots that a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }

    /// The type that a value has on the operand stack: `Int` for the smaller integers.
    #[inline]
    pub const fn on_stack(self) -> BasicType {
        match self {
            Self::Boolean | Self::Byte | Self::Char | Self::Short => Self::Int,
            _ => self,
        }
    }

    /// Whether this is `Reference`.
    #[inline]
    pub const fn is_reference(self) -> bool {
        matches!(self, Self::Reference)
    }

    /// Whether this is `Float` or `Double`.
    #[inline]
    pub const fn is_floating(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }
}

/// The field descriptors of a method's parameters.
#[derive(Clone)]
pub struct Parameters<'a>(&'a [u8]);

impl<'a> Iterator for Parameters<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let element = dimensions(self.0);
        let last = match self.0.get(element)? {
            b')' => return None,
            b'L' => self.0.iter().position(|&byte| byte == b';')?,
            _ => element,
        };
        let (parameter, rest) = self.0.split_at(last + 1);
        self.0 = rest;
        Some(parameter)
    }
}

impl<'a> Parameters<'a> {
    /// Skips the remaining parameters and gives the return descriptor.
    #[inline]
    pub fn result(mut self) -> &'a [u8] {
        while self.next().is_some() {}
        self.0.get(1..).unwrap_or_default()
    }
}

/// The parameter descriptors of a method descriptor.
#[inline]
pub fn parameters(method: &[u8]) -> Parameters<'_> {
    Parameters(method.get(1..).unwrap_or_default())
}

/// The parameter types of a method descriptor.
#[inline]
pub fn parameter_types(method: &[u8]) -> impl Iterator<Item = BasicType> + Clone {
    parameters(method).map(BasicType::of)
}

/// The slots that the parameters take, without a receiver.
pub fn parameter_slots(method: &[u8]) -> usize {
    parameter_types(method).map(BasicType::slots).sum()
}

/// The return descriptor of a method descriptor.
pub fn result(method: &[u8]) -> &[u8] {
    parameters(method).result()
}

/// The return type of a method descriptor.
pub fn result_type(method: &[u8]) -> BasicType {
    BasicType::of(result(method))
}

/// The number of array dimensions of a field descriptor or class name.
#[inline]
pub fn dimensions(descriptor: &[u8]) -> usize {
    descriptor.iter().take_while(|&&byte| byte == b'[').count()
}

/// What a `Class` constant would call a reference type: `La/B;` gives `a/B`, and an array gives its descriptor.
#[inline]
pub fn class_name(field: &[u8]) -> Option<&[u8]> {
    match field {
        [b'L', name @ .., b';'] => Some(name),
        [b'[', ..] => Some(field),
        _ => None,
    }
}

/// The package of a class name in internal form. It is empty for the unnamed package.
pub fn package_name(class: &[u8]) -> &[u8] {
    &class[..class.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

/// Whether `name` may name a field or local variable (JVMS 4.2.2).
pub fn is_unqualified_name(name: &[u8]) -> bool {
    !name.is_empty() && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

/// Whether `name` may name a method.
pub fn is_method_name(name: &[u8]) -> bool {
    matches!(name, b"<init>" | b"<clinit>") || is_unqualified_name(name) && !name.iter().any(|b| b"<>".contains(b))
}

/// Whether `name` is a class or interface name in internal form (JVMS 4.2.1).
pub fn is_binary_name(name: &[u8]) -> bool {
    // No early exits, so that both scans are vectorized.
    let forbidden = name.iter().fold(false, |found, byte| found | matches!(byte, b'.' | b';' | b'['));
    let empty_part = name.iter().zip(name.iter().skip(1)).fold(false, |found, pair| found | (pair == (&b'/', &b'/')));
    !(forbidden || empty_part || matches!(name, [] | [b'/', ..] | [.., b'/']))
}

/// Whether a `Class` constant may hold `name`: a binary name or an array descriptor.
pub fn is_class_name(name: &[u8]) -> bool {
    if name.starts_with(b"[") { is_field_descriptor(name) } else { is_binary_name(name) }
}

/// Whether `descriptor` is a valid field descriptor.
pub fn is_field_descriptor(descriptor: &[u8]) -> bool {
    let dimensions = dimensions(descriptor);
    dimensions <= MAX_DIMENSIONS
        && match &descriptor[dimensions..] {
            [b'L', name @ .., b';'] => is_binary_name(name),
            [letter] => b"ZBCSIFJD".contains(letter),
            _ => false,
        }
}

/// Whether `descriptor` is a valid method descriptor. The limit of 255 parameter slots is not checked.
pub fn is_method_descriptor(descriptor: &[u8]) -> bool {
    let mut parameters = parameters(descriptor);
    descriptor.starts_with(b"(")
        && parameters.all(is_field_descriptor)
        && parameters.0.strip_prefix(b")").is_some_and(|result| result == b"V" || is_field_descriptor(result))
}

/// A name with dots for slashes, as `Class.getName` gives it: `java.lang.String`, `[Ljava.lang.String;`.
pub fn external_name(name: &[u8]) -> String {
    mutf8::to_str(name).replace('/', ".")
}

/// Shows a field or return descriptor as in Java source: `int[]`, `java.lang.String`.
pub fn display_type(descriptor: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let dimensions = dimensions(descriptor);
        let element = &descriptor[dimensions..];
        match class_name(element) {
            Some(name) => f.write_str(&external_name(name))?,
            None => f.write_str(BasicType::of(element).name())?,
        }
        (0..dimensions).try_for_each(|_| f.write_str("[]"))
    })
}

/// Shows a method's parameter types, with no parentheses: `int, java.lang.String`.
pub fn display_parameters(method: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        parameters(method)
            .enumerate()
            .try_for_each(|(i, parameter)| write!(f, "{}{}", if i == 0 { "" } else { ", " }, display_type(parameter)))
    })
}

/// Shows a method as linkage errors do: `void a.B.run(int, java.lang.String)`.
pub fn display_method(class: &[u8], name: &[u8], descriptor: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let (result, parameters) = (display_type(result(descriptor)), display_parameters(descriptor));
        write!(f, "{result} {}.{}({parameters})", external_name(class), mutf8::to_str(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parenthesis_in_a_class_name_does_not_end_the_parameters() {
        let method = b"(J[[La/B);D)[La)V;";
        assert!(is_method_descriptor(method));
        assert_eq!(parameter_slots(method), 5);
        assert_eq!(display_method(b"x/Y", b"m", method).to_string(), "a)V[] x.Y.m(long, a.B)[][], double)");
    }

    #[test]
    fn malformed_descriptors_are_refused() {
        for method in ["", "(", "()", "(V)V", "([)V", "(L;)V", "(La)V", "()VV", "(La//b;)V", "(La.b;)V", "I)V"] {
            assert!(!is_method_descriptor(method.as_bytes()), "{method}");
        }
        assert!(is_field_descriptor(("[".repeat(255) + "I").as_bytes()));
        assert!(!is_field_descriptor(("[".repeat(256) + "I").as_bytes()));
    }
}
