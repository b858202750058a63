//! All that the optimizer knows about the VM.
//!
//! Invariant: an answer holds for as long as the compiled code is valid. Where that takes an assumption, the query that
//! gives the answer records it.

use crate::ir::{ClassId, ConstId, Constant, Field, Kind, Leaf, MethodId, Reason};

/// The offset of an array's first element.
pub const ARRAY_BASE: u32 = 16;
/// An object's mark word, and the bit in it that makes writes to its final fields trap.
pub const MARK: Field = Field { offset: 4, kind: Kind::Int, holder: None };
pub const FOLDED: u32 = 1 << 2;

/// What an array class holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Elements {
    Primitive(Kind),
    Instances(ClassId),
}

impl Elements {
    pub fn kind(self) -> Kind {
        match self {
            Elements::Primitive(kind) => kind,
            Elements::Instances(_) => Kind::Ref,
        }
    }
}

/// The facts about a class that never change.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct ClassInfo {
    pub is_interface: bool,
    /// No other class can ever be a subtype of it.
    pub is_final: bool,
    /// Its instances are references that the collector treats specially, or have a finalizer, so they must be allocated.
    pub is_special: bool,
    /// Present for an array class.
    pub elements: Option<Elements>,
}

/// The questions that passes ask: about classes and constant objects.
pub trait Vm {
    fn class_info(&self, class: ClassId) -> ClassInfo;
    fn is_subtype(&self, class: ClassId, of: ClassId) -> bool;
    fn mirror(&self, class: ClassId) -> ConstId;
    fn class_of(&self, object: ConstId) -> ClassId;
    fn array_length(&self, array: ConstId) -> i32;
    /// The value of a field, if the constant-field protocol lets the code rely on it.
    fn fold_field(&self, object: ConstId, field: Field) -> Option<Constant>;
    /// The value of an element, if the array is `@Stable` and the element is set.
    fn fold_element(&self, array: ConstId, index: i32) -> Option<Constant>;
    /// Whether compiled code has given up at this bytecode for this reason before.
    fn has_deoptimized(&self, method: MethodId, bci: u32, reason: Reason) -> bool;
    /// Whether the CPU features allow vector loops.
    fn supports_vector_loops(&self) -> bool {
        true
    }
    /// Whether the CPU features allow a call of `leaf`.
    fn supports_leaf(&self, _leaf: Leaf) -> bool {
        true
    }
    /// Whether `-XX:DisableIntrinsic` names `method`.
    fn is_intrinsic_disabled(&self, _method: MethodId) -> bool {
        false
    }
    /// The name of a class, for dumps.
    fn class_name(&self, class: ClassId) -> String;
    /// The name of a method with that of its class, for dumps.
    fn method_name(&self, method: MethodId) -> String;
}
