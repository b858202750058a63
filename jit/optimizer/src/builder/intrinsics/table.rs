//! The table of intrinsics that become graphs. Those that become calls are rows of the table of leaves.
//!
//! Invariant: a row matches by its whole descriptor, so a method that a JDK update changes runs as Java code.

use rjvm_classfile::bytecode::InvokeKind;

use crate::ir::{Binary, Fence, Leaf, LeafMethod, Unary};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Intrinsic {
    /// The operation on the arguments, converted to the result's type.
    Unary(Unary),
    Binary(Binary),
    /// The same, on a divisor that is not zero.
    Division(Binary),
    /// `floorDiv` or `floorMod`, for a divisor that is positive.
    Flooring(Binary),
    /// The product of two `long`s, if it does not overflow.
    MultiplyExact,
    /// `reverseBytes` of two bytes, which this shift brings down.
    SwapBytes(Binary),
    /// The argument's bits.
    Bits,
    Fma,
    /// `Math.round`.
    Round,
    /// A call of a native function.
    Leaf(Leaf),
    /// The method only informs a service that this VM does not have.
    Nothing,
    Fence(Fence),
    ProfileBoolean,
    CarrierThread,
    ScopedValueCache,
    Superclass,
    IsHidden,
    CheckIndex,
    IsConstant,
    /// `valueOf`, with its cache.
    Boxing,
    KeepAlive,
    CurrentThread,
    CallerClass,
    IsAccessChecked,
    GetClass,
    HashCode,
    Clone,
    IsInstance,
    IsAssignableFrom,
    Cast,
    RefersTo,
    AllocateInstance,
    AllocateLarva,
    NewArray,
    GetLength,
    ArrayCopy,
    CopyOf,
    GetChar,
    PutChar,
    /// A string's bytes, from `char`s.
    ToBytes,
    InvokeBasic,
    LinkTo(InvokeKind),
}

impl Intrinsic {
    /// Whether its method takes any descriptor (JVMS 2.9.3). Such a method has no body to fall back to.
    pub fn is_signature_polymorphic(self) -> bool {
        matches!(self, InvokeBasic | LinkTo(_))
    }

    /// The leaf without which it cannot be expanded.
    pub fn required_leaf(self) -> Option<Leaf> {
        match self {
            Leaf(leaf) => Some(leaf),
            ToBytes => Some(Leaf::PutChars),
            _ => None,
        }
    }
}

/// A method's name, its descriptor, and its intrinsic.
type Row = (&'static str, &'static str, Intrinsic);

use Intrinsic::*;

const MATH: &[Row] = &[
    ("abs", "(I)I", Unary(Unary::Abs)),
    ("abs", "(J)J", Unary(Unary::Abs)),
    ("abs", "(F)F", Unary(Unary::Abs)),
    ("abs", "(D)D", Unary(Unary::Abs)),
    ("sqrt", "(D)D", Unary(Unary::Sqrt)),
    ("floor", "(D)D", Unary(Unary::Floor)),
    ("ceil", "(D)D", Unary(Unary::Ceil)),
    ("rint", "(D)D", Unary(Unary::Rint)),
    ("round", "(F)I", Round),
    ("round", "(D)J", Round),
    ("min", "(II)I", Binary(Binary::Min)),
    ("min", "(JJ)J", Binary(Binary::Min)),
    ("min", "(FF)F", Binary(Binary::Min)),
    ("min", "(DD)D", Binary(Binary::Min)),
    ("max", "(II)I", Binary(Binary::Max)),
    ("max", "(JJ)J", Binary(Binary::Max)),
    ("max", "(FF)F", Binary(Binary::Max)),
    ("max", "(DD)D", Binary(Binary::Max)),
    ("multiplyHigh", "(JJ)J", Binary(Binary::MulHigh)),
    ("unsignedMultiplyHigh", "(JJ)J", Binary(Binary::UnsignedMulHigh)),
    ("multiplyExact", "(JJ)J", MultiplyExact),
    ("floorDiv", "(II)I", Flooring(Binary::Div)),
    ("floorDiv", "(JJ)J", Flooring(Binary::Div)),
    ("floorMod", "(II)I", Flooring(Binary::Rem)),
    ("floorMod", "(JJ)J", Flooring(Binary::Rem)),
    ("fma", "(DDD)D", Fma),
    ("fma", "(FFF)F", Fma),
];

/// The rows of each class. Unsafe's accessors are not listed: their names say what they do.
const CLASSES: &[(&str, &[Row])] = &[
    ("java/lang/Math", MATH),
    ("java/lang/StrictMath", MATH),
    (
        "java/lang/Integer",
        &[
            ("numberOfLeadingZeros", "(I)I", Unary(Unary::LeadingZeros)),
            ("numberOfTrailingZeros", "(I)I", Unary(Unary::TrailingZeros)),
            ("bitCount", "(I)I", Unary(Unary::BitCount)),
            ("reverseBytes", "(I)I", Unary(Unary::ReverseBytes)),
            ("rotateLeft", "(II)I", Binary(Binary::RotateLeft)),
            ("divideUnsigned", "(II)I", Division(Binary::UnsignedDiv)),
            ("remainderUnsigned", "(II)I", Division(Binary::UnsignedRem)),
            ("valueOf", "(I)Ljava/lang/Integer;", Boxing),
        ],
    ),
    (
        "java/lang/Long",
        &[
            ("numberOfLeadingZeros", "(J)I", Unary(Unary::LeadingZeros)),
            ("numberOfTrailingZeros", "(J)I", Unary(Unary::TrailingZeros)),
            ("bitCount", "(J)I", Unary(Unary::BitCount)),
            ("reverseBytes", "(J)J", Unary(Unary::ReverseBytes)),
            ("rotateLeft", "(JI)J", Binary(Binary::RotateLeft)),
            ("divideUnsigned", "(JJ)J", Division(Binary::UnsignedDiv)),
            ("remainderUnsigned", "(JJ)J", Division(Binary::UnsignedRem)),
            ("valueOf", "(J)Ljava/lang/Long;", Boxing),
        ],
    ),
    ("java/lang/Short", &[("reverseBytes", "(S)S", SwapBytes(Binary::Shr))]),
    ("java/lang/Character", &[("reverseBytes", "(C)C", SwapBytes(Binary::UnsignedShr))]),
    ("java/lang/Float", &[("floatToRawIntBits", "(F)I", Bits), ("intBitsToFloat", "(I)F", Bits)]),
    ("java/lang/Double", &[("doubleToRawLongBits", "(D)J", Bits), ("longBitsToDouble", "(J)D", Bits)]),
    (
        "java/lang/Object",
        &[
            ("getClass", "()Ljava/lang/Class;", GetClass),
            ("hashCode", "()I", HashCode),
            ("clone", "()Ljava/lang/Object;", Clone),
        ],
    ),
    (
        "java/lang/Class",
        &[
            ("isInstance", "(Ljava/lang/Object;)Z", IsInstance),
            ("isAssignableFrom", "(Ljava/lang/Class;)Z", IsAssignableFrom),
            ("cast", "(Ljava/lang/Object;)Ljava/lang/Object;", Cast),
            ("getSuperclass", "()Ljava/lang/Class;", Superclass),
            ("isHidden", "()Z", IsHidden),
        ],
    ),
    (
        "java/lang/System",
        &[
            ("identityHashCode", "(Ljava/lang/Object;)I", HashCode),
            ("arraycopy", "(Ljava/lang/Object;ILjava/lang/Object;II)V", ArrayCopy),
        ],
    ),
    (
        "java/lang/Thread",
        &[
            ("currentThread", "()Ljava/lang/Thread;", CurrentThread),
            ("currentCarrierThread", "()Ljava/lang/Thread;", CarrierThread),
            ("scopedValueCache", "()[Ljava/lang/Object;", ScopedValueCache),
            ("onSpinWait", "()V", Fence(Fence::SpinWait)),
        ],
    ),
    (
        "java/lang/StringUTF16",
        &[("getChar", "([BI)C", GetChar), ("putChar", "([BII)V", PutChar), ("toBytes", "([CII)[B", ToBytes)],
    ),
    (
        "java/lang/VirtualThread",
        &[
            ("notifyJvmtiStart", "()V", Nothing),
            ("notifyJvmtiEnd", "()V", Nothing),
            ("notifyJvmtiMount", "(Z)V", Nothing),
            ("notifyJvmtiUnmount", "(Z)V", Nothing),
            ("notifyJvmtiDisableSuspend", "(Z)V", Nothing),
        ],
    ),
    (
        "java/lang/ref/Reference",
        &[("reachabilityFence", "(Ljava/lang/Object;)V", KeepAlive), ("refersTo0", "(Ljava/lang/Object;)Z", RefersTo)],
    ),
    ("java/lang/reflect/AccessibleObject", &[("isAccessChecked", "(Ljava/lang/Class;)Z", IsAccessChecked)]),
    (
        "java/lang/reflect/Array",
        &[
            ("newArray", "(Ljava/lang/Class;I)Ljava/lang/Object;", NewArray),
            ("getLength", "(Ljava/lang/Object;)I", GetLength),
        ],
    ),
    (
        "java/lang/invoke/MethodHandle",
        &[
            ("invokeBasic", "([Ljava/lang/Object;)Ljava/lang/Object;", InvokeBasic),
            ("linkToStatic", "([Ljava/lang/Object;)Ljava/lang/Object;", LinkTo(InvokeKind::Static)),
            ("linkToSpecial", "([Ljava/lang/Object;)Ljava/lang/Object;", LinkTo(InvokeKind::Special)),
            ("linkToVirtual", "([Ljava/lang/Object;)Ljava/lang/Object;", LinkTo(InvokeKind::Virtual)),
            ("linkToInterface", "([Ljava/lang/Object;)Ljava/lang/Object;", LinkTo(InvokeKind::Interface)),
        ],
    ),
    (
        "java/lang/invoke/DirectMethodHandle",
        &[("allocateInstance", "(Ljava/lang/Object;)Ljava/lang/Object;", AllocateInstance)],
    ),
    (
        "java/lang/invoke/MethodHandleImpl",
        &[("isCompileConstant", "(Ljava/lang/Object;)Z", IsConstant), ("profileBoolean", "(Z[I)Z", ProfileBoolean)],
    ),
    ("java/util/Arrays", &[("copyOf", "([Ljava/lang/Object;ILjava/lang/Class;)[Ljava/lang/Object;", CopyOf)]),
    (
        "jdk/internal/misc/Unsafe",
        &[
            ("allocateInstance", "(Ljava/lang/Class;)Ljava/lang/Object;", AllocateLarva),
            ("fullFence", "()V", Fence(Fence::Full)),
            ("loadFence", "()V", Fence(Fence::Compiler)),
            ("storeFence", "()V", Fence(Fence::Compiler)),
            ("storeStoreFence", "()V", Fence(Fence::Compiler)),
        ],
    ),
    ("jdk/internal/reflect/Reflection", &[("getCallerClass", "()Ljava/lang/Class;", CallerClass)]),
    (
        "jdk/internal/util/Preconditions",
        &[
            ("checkIndex", "(IILjava/util/function/BiFunction;)I", CheckIndex),
            ("checkIndex", "(JJLjava/util/function/BiFunction;)J", CheckIndex),
        ],
    ),
];

/// The class, the name and the descriptor of every method that has an intrinsic.
pub fn intrinsic_methods() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let rows = CLASSES
        .iter()
        .flat_map(|&(class, rows)| rows.iter().map(move |&(name, descriptor, _)| (class, name, descriptor)));
    rows.chain(Leaf::METHODS.iter().map(|(_, method)| (method.class, method.name, method.descriptor)))
}

pub fn find(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Intrinsic> {
    let mut rows = CLASSES.iter().filter(|(holder, _)| holder.as_bytes() == class).flat_map(|(_, rows)| *rows);
    let matches =
        |row: &&Row| row.0.as_bytes() == name && (row.1.as_bytes() == descriptor || row.2.is_signature_polymorphic());
    rows.find(matches).map(|row| row.2).or_else(|| {
        let is_method = |it: &LeafMethod| {
            it.class.as_bytes() == class && it.name.as_bytes() == name && it.descriptor.as_bytes() == descriptor
        };
        Leaf::METHODS.iter().find(|(_, method)| is_method(method)).map(|&(leaf, _)| Leaf(leaf))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_with_another_descriptor_has_no_intrinsic() {
        assert_eq!(find(b"java/lang/Math", b"sqrt", b"(D)D"), Some(Unary(Unary::Sqrt)));
        assert_eq!(find(b"java/lang/Math", b"sqrt", b"(DD)D"), None);
        assert_eq!(find(b"java/lang/StringLatin1", b"equals", b"([B[B)Z"), Some(Leaf(Leaf::BytesEqual)));
        assert_eq!(find(b"java/lang/StringLatin1", b"equals", b"([BI[BI)Z"), None);
    }
}
