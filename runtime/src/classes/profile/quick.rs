//! The opcodes that linked instructions are rewritten to, in the interpreter's copy of the code.

use rjvm_classfile::{BasicType, Opcode};

/// How a linked call finds its method. Its first operand byte is the slots of its arguments, and its second the bytes
/// that its result takes on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// The link is the method.
    Static,
    /// Like `Static`. The first word is the root of one more argument.
    WithAppendix,
    /// The link is the method.
    Direct,
    /// Like `Direct`, for a receiver that must implement the caller's own interface.
    Special,
    /// The link is the offset of a virtual method table's entry in the class.
    Virtual,
    /// The link is the interface's method.
    Interface,
}

impl Call {
    pub fn has_receiver(self) -> bool {
        !matches!(self, Call::Static | Call::WithAppendix)
    }
}

/// What an `ldc` pushes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    /// The link itself.
    Narrow,
    /// Both words.
    Wide,
    /// The object in the root that the link names.
    Object,
}

/// What a store to a field does besides. It is the instruction's first operand byte.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreMode {
    Plain,
    Volatile,
    /// Calls the runtime if the object is folded.
    Final,
    /// Always calls the runtime: it stores to a final field outside an initializer.
    Reported,
}

/// A linked instruction. A number is its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quick {
    /// The link is the offset. For a static, the first word is the class.
    Get {
        is_static: bool,
        ty: BasicType,
    },
    Put {
        is_static: bool,
        ty: BasicType,
    },
    Constant(Literal, u8),
    /// A call of five bytes that has a receiver checks it against the interface at [`Quick::CHECKED_INTERFACE`].
    Invoke(Call, u8),
    /// The link is the class, and the first word the size, or a size that never fits if the runtime must allocate.
    New,
    /// The link is the array class.
    NewArray(u8),
    /// The link is the class.
    CheckCast,
    InstanceOf,
}

impl Quick {
    /// The position, within a call of five bytes, whose link is the interface that the receiver must implement.
    pub const CHECKED_INTERFACE: u32 = 3;

    /// In the order of their opcodes, which follow the last one of the JVMS.
    pub const ALL: [Quick; 43] = {
        use BasicType::{Boolean, Byte, Char, Int, Long, Reference, Short};
        const fn get(is_static: bool, ty: BasicType) -> Quick {
            Quick::Get { is_static, ty }
        }
        const fn put(is_static: bool, ty: BasicType) -> Quick {
            Quick::Put { is_static, ty }
        }
        [
            get(false, Int),
            get(false, Byte),
            get(false, Char),
            get(false, Short),
            get(false, Long),
            get(true, Int),
            get(true, Byte),
            get(true, Char),
            get(true, Short),
            get(true, Long),
            put(false, Reference),
            put(false, Int),
            put(false, Boolean),
            put(false, Byte),
            put(false, Short),
            put(false, Long),
            put(true, Reference),
            put(true, Int),
            put(true, Boolean),
            put(true, Byte),
            put(true, Short),
            put(true, Long),
            Quick::Constant(Literal::Narrow, 2),
            Quick::Constant(Literal::Narrow, 3),
            Quick::Constant(Literal::Object, 2),
            Quick::Constant(Literal::Object, 3),
            Quick::Constant(Literal::Wide, 3),
            Quick::Invoke(Call::Static, 3),
            Quick::Invoke(Call::Static, 5),
            Quick::Invoke(Call::WithAppendix, 3),
            Quick::Invoke(Call::WithAppendix, 5),
            Quick::Invoke(Call::Direct, 3),
            Quick::Invoke(Call::Direct, 5),
            Quick::Invoke(Call::Special, 3),
            Quick::Invoke(Call::Virtual, 3),
            Quick::Invoke(Call::Virtual, 5),
            Quick::Invoke(Call::Interface, 3),
            Quick::Invoke(Call::Interface, 5),
            Quick::New,
            Quick::NewArray(2),
            Quick::NewArray(3),
            Quick::CheckCast,
            Quick::InstanceOf,
        ]
    };

    pub fn opcode(self) -> u8 {
        let index = Self::ALL.iter().position(|&quick| quick == self);
        (Opcode::COUNT + index.unwrap_or_else(|| panic!("{self:?} has no opcode"))) as u8
    }

    pub fn from_opcode(opcode: u8) -> Option<Quick> {
        Self::ALL.get(usize::from(opcode).checked_sub(Opcode::COUNT)?).copied()
    }

    pub fn profiles_classes(self) -> bool {
        matches!(self, Quick::Invoke(Call::Virtual | Call::Interface, _) | Quick::CheckCast | Quick::InstanceOf)
    }
}
