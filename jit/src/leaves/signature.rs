//! Checks the Rust signature of a leaf against the descriptors of the Java methods that it replaces.
//!
//! Invariant: the checks are constant expressions, so a mismatch fails the build.

use rjvm_optimizer::ir::{Leaf, LeafMethod, MethodKind};
use rjvm_runtime::{ClassId, Obj, RawRef};

use super::{Array, Attempt};

/// Prefixes of field descriptors. [`RECEIVER`] is the type of a method's receiver, which is never null.
type Prefixes = &'static [&'static [u8]];

const RECEIVER: &[u8] = b"this";

/// A parameter type or a result type of a leaf.
pub(super) trait JavaType {
    /// The Java types that it can represent.
    const PREFIXES: Prefixes;
    const IS_ATTEMPT: bool = false;
}

macro_rules! java_types {
    ($($($type:ty),+ => $prefixes:expr;)*) => {
        $($(impl JavaType for $type {
            const PREFIXES: Prefixes = &$prefixes;
        })+)*
    };
}

java_types! {
    () => [b"V"];
    i8 => [b"B"];
    i32, u32 => [b"I", b"Z"];
    i64, u64, usize, *const u8 => [b"J"];
    f32 => [b"F"];
    f64 => [b"D"];
    ClassId => [];
    Obj<'_> => [RECEIVER];
    Option<Obj<'_>>, RawRef => [b"L", b"["];
    Array<'_, u8> => [b"[B"];
    Array<'_, u16> => [b"[C", b"[B"];
    Array<'_, u32> => [b"[I"];
    Array<'_, i32> => [b"[I", b"[F"];
    Array<'_, i64> => [b"[J", b"[D"];
}

impl JavaType for Attempt {
    const PREFIXES: Prefixes = &[b"V", b"I", b"Z", b"["];
    const IS_ATTEMPT: bool = true;
}

/// A pointer to a leaf function.
pub(super) trait Signature: Copy {
    const PARAMETERS: &[Prefixes];
    type Result: JavaType;
}

macro_rules! signatures {
    ($(($($parameter:ident),*))*) => {
        $(impl<$($parameter: JavaType,)* R: JavaType> Signature for unsafe extern "C" fn($($parameter),*) -> R {
            const PARAMETERS: &[Prefixes] = &[$($parameter::PREFIXES),*];
            type Result = R;
        })*
    };
}

// Compiled code passes at most six arguments to a leaf, all in registers.
signatures! { () (A) (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E) (A, B, C, D, E, F) }

/// Whether `_function` has the result that the row of `leaf` declares, and the types of each method in that row.
pub(super) const fn matches_row<F: Signature>(leaf: Leaf, _function: F) -> bool {
    let mut methods = Leaf::METHODS;
    while let [(owner, method), rest @ ..] = methods {
        if *owner as usize == leaf as usize && !matches_method::<F>(method, leaf.argument_indices()) {
            return false;
        }
        methods = rest;
    }
    F::Result::IS_ATTEMPT == leaf.may_fall_back()
}

const fn matches_method<F: Signature>(method: &LeafMethod, mut indices: &[usize]) -> bool {
    let mut parameters = F::PARAMETERS;
    while let ([index, other_indices @ ..], [prefixes, other_parameters @ ..]) = (indices, parameters) {
        if !has_prefix(find_argument_type(method, *index), prefixes) {
            return false;
        }
        (indices, parameters) = (other_indices, other_parameters);
    }
    has_prefix(skip_past(method.descriptor.as_bytes(), b')'), F::Result::PREFIXES)
}

/// Returns the descriptor of `method` from the type of argument `index` on. It is empty if there is no such argument.
const fn find_argument_type(method: &LeafMethod, index: usize) -> &'static [u8] {
    let mut skip_count = match (method.kind, index) {
        (MethodKind::Instance, 0) => return RECEIVER,
        (MethodKind::Instance, _) => index - 1,
        (MethodKind::Static, _) => index,
    };
    let mut types = skip_past(method.descriptor.as_bytes(), b'(');
    loop {
        (types, skip_count) = match types {
            [] | [b')', ..] => return &[],
            _ if skip_count == 0 => return types,
            [b'[', rest @ ..] => (rest, skip_count),
            [b'L', ..] => (skip_past(types, b';'), skip_count - 1),
            [_, rest @ ..] => (rest, skip_count - 1),
        };
    }
}

const fn skip_past(mut text: &[u8], delimiter: u8) -> &[u8] {
    while let [first, rest @ ..] = text {
        text = rest;
        if *first == delimiter {
            break;
        }
    }
    text
}

const fn has_prefix(text: &[u8], prefixes: &[&[u8]]) -> bool {
    const fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
        match (text, prefix) {
            (_, []) => true,
            ([a, text @ ..], [b, prefix @ ..]) => *a == *b && starts_with(text, prefix),
            _ => false,
        }
    }
    matches!(prefixes, [first, rest @ ..] if starts_with(text, first) || has_prefix(text, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    type Function = unsafe extern "C" fn(Array<'static, u8>, i64) -> i32;

    #[test]
    fn only_the_declared_types_match() {
        use MethodKind::{Instance, Static};
        for (kind, descriptor, indices, expected) in [
            (Static, "([BJ)I", [0, 1], true),
            (Instance, "([[La/B;[BJ)I", [2, 3], true),
            (Instance, "([BJ)I", [0, 1], false),
            (Static, "([CJ)I", [0, 1], false),
            (Static, "([BI)I", [0, 1], false),
            (Static, "([BJ)J", [0, 1], false),
            (Static, "([B)J", [0, 2], false),
        ] {
            let method = LeafMethod { kind, class: "C", name: "m", descriptor };
            assert_eq!(matches_method::<Function>(&method, &indices), expected, "{kind:?} {descriptor}");
        }
    }
}
