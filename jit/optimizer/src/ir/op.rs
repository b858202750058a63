//! The operations. Each one's comment lists its operands in order.

use super::{ClassId, Cond, ConstId, Entry, KernelId, KeysId, Kind, Leaf, MethodId, Reason, Type};

/// A constant. Floating-point numbers are held as bits, so that equal constants are interchangeable.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Constant {
    I32(i32),
    I64(i64),
    F32(u32),
    F64(u64),
    Null,
    Object(ConstId),
    /// The address of a class's metadata. Like that of a method, it supports only tests for equality and loads.
    Class(ClassId),
    Method(MethodId),
    /// The address of the call stub of a specialization, which a dynamic call takes in place of a method.
    CallStub(u32),
}

impl Constant {
    pub fn ty(self) -> Type {
        match self {
            Constant::I32(_) | Constant::Class(_) | Constant::Method(_) | Constant::CallStub(_) => Type::I32,
            Constant::I64(_) => Type::I64,
            Constant::F32(_) => Type::F32,
            Constant::F64(_) => Type::F64,
            Constant::Null | Constant::Object(_) => Type::Ref,
        }
    }

    /// The value of a field of type `ty` that was never written.
    pub fn zero(ty: Type) -> Constant {
        match ty {
            Type::I32 | Type::Void => Constant::I32(0),
            Type::I64 => Constant::I64(0),
            Type::F32 => Constant::F32(0),
            Type::F64 => Constant::F64(0),
            Type::Ref => Constant::Null,
        }
    }
}

/// An operation on one value, whose result has the same type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    /// Rounds to the nearest integer, with ties to even.
    Rint,
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
}

/// An operation on two values of the result's type, with Java's meaning. A shift count is an `I32` of which only the low
/// five or six bits count. An integer divisor is never zero; `MIN / -1` wraps.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    /// On integers only: the floating-point remainder is a leaf call.
    Rem,
    UnsignedDiv,
    UnsignedRem,
    /// The upper half of the signed product, on `I64` only.
    MulHigh,
    UnsignedMulHigh,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    UnsignedShr,
    RotateLeft,
    /// `Math.min`, with its rules for NaN and negative zero.
    Min,
    Max,
}

/// How a value becomes one of the node's type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Conversion {
    /// Java's cast between two different numeric types.
    Numeric,
    /// `I32` to `I64`, unsigned.
    ZeroExtend,
    /// The same bits: between `I32` and `F32`, or `I64` and `F64`.
    Bits,
    /// Java's `i2b`, `i2c` and `i2s`.
    ToByte,
    ToChar,
    ToShort,
}

/// A field of an object. A static field is a field of its class's mirror.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Field {
    pub offset: u32,
    pub kind: Kind,
    /// The class that declares it, which tells it from other classes' fields at its offset. All accesses to one Java
    /// field name the same holder. An array element and a field of a VM structure have none.
    pub holder: Option<ClassId>,
}

impl Field {
    /// The field of an [`Op::Box`] that holds a value of type `ty`.
    pub fn of_box(class: ClassId, ty: Type) -> Field {
        Field { offset: 8, kind: if ty == Type::I32 { Kind::Int } else { Kind::Long }, holder: Some(class) }
    }
}

/// The index of zero in a cache of boxes.
pub const BOX_BIAS: i64 = 128;

bitflags::bitflags! {
    /// What sets a load or store apart from a plain one.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    pub struct Access: u8 {
        /// No memory access moves across it, and it is never removed or merged. It needs no machine fence: a volatile
        /// store is followed by its own [`Fence::Full`].
        const ORDERED = 1;
        /// A store that can hit a final field. It tests the `FOLDED` bit of its object, unless that is null, with no
        /// safepoint before the store. If the bit is set, the runtime makes the store, and may throw or deoptimize to the
        /// node's state.
        const CHECKED = 2;
        /// A load from a field that the VM sets before any Java code sees the object, and that never changes.
        const IMMUTABLE = 4;
        /// A raw access whose base is a `byte[]` or null.
        const IN_BYTES = 8;
        /// A load of `Reference.referent` that makes its result strongly reachable. It is also `ORDERED`.
        const WEAK = 16;
    }
}

/// An atomic update, which is also a full fence.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Atomic {
    /// `(base, offset, expected, new)`: 1 if it stored, and otherwise 0.
    CompareAndSet,
    /// `(base, offset, expected, new)`: the old value.
    CompareAndExchange,
    /// `(base, offset, new)`: the old value.
    Exchange,
    /// `(base, offset, delta)`: the old value.
    Add,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Fence {
    /// Orders memory accesses in the compiler, and emits nothing.
    Compiler,
    /// Also orders earlier stores before later loads in the machine.
    Full,
    /// A compiler fence that tells the processor that this is a spin loop.
    SpinWait,
}

/// What a call invokes. A receiver is never null.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum CallTarget {
    Direct(MethodId),
    /// An index in the receiver's virtual method table.
    Virtual(u32),
    /// An index in the receiver's table for an interface. A receiver that lacks the interface gets the call's
    /// `IncompatibleClassChangeError`.
    Interface(ClassId, u32),
    /// The last operand is the method, and is no argument.
    Dynamic,
}

/// What a node does. A value that is stored already lies in the range of its [`Kind`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    /// Lies in no block.
    Const(Constant),
    /// The identity of an object that is not allocated. It lies in no block, and only frame states name it.
    Virtual,
    /// A block parameter.
    Param,
    /// `(value)`: a node that was replaced. None is in use after [`Graph::resolve_aliases`](super::Graph).
    Alias,
    /// Slot `n` of the interpreted frame that on-stack replacement takes over: a local or, after the last local, the
    /// object that the method locked. These come first in the entry block.
    OsrSlot(u16),

    /// `(a)`
    Unary(Unary),
    /// `(a, b)`
    Binary(Binary),
    /// `(a)`
    Convert(Conversion),
    /// `(a, b, c)`: `a * b + c`, rounded once.
    Fma,
    /// `(a, b)`: -1, 0 or 1. `unordered` is the result if either is NaN.
    Compare {
        unordered: i8,
    },
    /// `(a, b, if_true, if_false)`
    Select(Cond),

    /// `(object)`: its class.
    LoadClass,
    /// `(array class)`: the class of its elements, which are references.
    ElementClass,
    /// `(class)`: its `java.lang.Class`.
    ClassMirror,
    /// `(class or method)`: a primitive field of its metadata that never changes.
    LoadMeta(Field),
    /// `(class, index)`: the method in its virtual method table.
    VirtualMethod,
    /// A field of the running thread's VM structure.
    LoadThread(Field),
    /// `()` or `(result)`: not zero if an off-heap access of the running thread has faulted. It stays behind the access,
    /// and keeps the access from being removed if `result` is otherwise unused.
    LoadFaultFlag,
    /// Discards the fault of an access that only probed its address.
    ClearFaultFlag,
    /// `(object)`: its mark word.
    LoadMark,
    /// `(array)`
    ArrayLength,

    /// `(object)`
    LoadField(Field, Access),
    /// `(object, value)`
    StoreField(Field, Access),
    /// `(array, index)`
    LoadElement(Kind),
    /// `(array, index, value)`
    StoreElement(Kind),
    /// `(base, offset)`: Unsafe's access. The `I64` offset is an address if the base is null.
    LoadRaw(Kind, Access),
    /// `(base, offset, value)`
    StoreRaw(Kind, Access),
    /// Addressed like [`Op::LoadRaw`]. The kind is `Int`, `Long` or `Ref`.
    Atomic(Atomic, Kind, Access),
    /// `(source, source index, destination, destination index, length)`: ranges may overlap, and the length may be zero.
    ArrayCopy(Kind),
    /// `(count, base and end of each stream..., scalars...)`: runs a kernel for `count` iterations, a positive
    /// number of whole rounds. A stream's end is the offset, as in [`Op::LoadRaw`], of the element after those.
    Vector(KernelId),
    Fence(Fence),
    /// `(object)`: keeps it reachable up to here, and emits nothing.
    KeepAlive,

    /// A zeroed instance of an initialized class, `size` bytes long. Its state executes the bytecode again.
    New {
        class: ClassId,
        size: u32,
    },
    /// `(value, cache)`: what `Integer.valueOf` or `Long.valueOf` gives: the element `value + BOX_BIAS` of the
    /// constant array if there is one, and otherwise a new object. Its state is like that of `New`. None is left after
    /// optimization.
    Box(ClassId),
    /// `(array class, length)`: a zeroed array. The length is not negative. Its state executes the bytecode again.
    NewArray(Kind),
    /// `(object)`. Its state is one in which the lock is held.
    MonitorEnter,
    /// `(object)`, which this thread has locked. It is no safepoint.
    MonitorExit,

    /// `(a, b)`: deoptimizes to its state unless the condition holds.
    Guard(Cond, Reason),
    /// A safepoint poll.
    Poll,
    /// `(arguments...)`: a Java call. Its state resumes after the call.
    Call(CallTarget),
    /// `(arguments...)`: a call of the runtime, which may collect, throw, run Java code or deoptimize.
    Runtime(Entry),
    /// `(arguments...)`: a call of a C function that does none of those things. References are passed compressed.
    Leaf(Leaf),
    /// The exception, as the first instruction of the second successor of an [`Op::Catch`].
    CaughtException,

    /// Goes to the only successor.
    Jump,
    /// `(a, b)`: goes to the first successor if the condition holds, and otherwise to the second.
    Branch(Cond),
    /// `(key)`: goes to successor `i` if the key is the `i`th of the ascending keys, and otherwise to the last one.
    Switch(KeysId),
    /// Goes to the second successor if the instruction before it, a `Call` or `Runtime`, threw, and otherwise to the
    /// first. Each successor has no other predecessor and no parameters. Only the first may use the call's result.
    Catch,
    /// `()` or `(result)`
    Return,
    /// `(exception)`: pops the frame, which holds no lock, and throws the non-null exception in the caller.
    Unwind,
    /// Deoptimizes to its state.
    Deopt(Reason),
    /// Never reached: it follows a call that always throws.
    Unreachable,
}

impl Op {
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Jump | Branch(_) | Switch(_) | Catch | Return | Unwind | Deopt(_) | Unreachable)
    }

    /// Whether the node lies in no block.
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::Virtual)
    }

    /// Whether the node has a frame state.
    pub fn needs_state(self) -> bool {
        use Op::*;
        match self {
            StoreField(_, access) | StoreRaw(_, access) | Atomic(_, _, access) => access.contains(Access::CHECKED),
            New { .. } | Box(_) | NewArray(_) | MonitorEnter | Guard(..) | Poll | Call(_) | Runtime(_) | Deopt(_) => {
                true
            }
            _ => false,
        }
    }
}
