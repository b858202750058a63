//! The instruction set: the table of opcodes, and instructions in a normalized form.

mod decode;
mod opcode;

pub use decode::{DecodeError, Instructions, decode, instructions, try_decode};
pub use opcode::{Opcode, StackEffect, Traits};

use crate::BasicType;

/// One decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction<'a> {
    /// The position of its first byte.
    pub bci: u32,
    /// Its length in bytes.
    pub length: u32,
    /// Its opcode. After a `wide` prefix, this is the opcode that is widened.
    pub opcode: Opcode,
    /// What it does.
    pub op: Op<'a>,
}

impl<'a> Instruction<'a> {
    /// The position of the instruction that follows in the code.
    #[inline]
    pub fn next_bci(&self) -> u32 {
        self.bci + self.length
    }

    /// The branch targets that it names, with repeats. A switch's default comes first.
    #[inline]
    pub fn targets(&self) -> impl Iterator<Item = u32> + use<'a> {
        let (first, switch) = match self.op {
            Op::If { target, .. } | Op::IfCompare { target, .. } | Op::Goto(target) | Op::Jsr(target) => {
                (Some(target), None)
            }
            Op::Switch(switch) => (Some(switch.default_target()), Some(switch)),
            _ => (None, None),
        };
        let count = usize::from(first.is_some()) + switch.map_or(0, |switch| switch.cases().len());
        (0..count as u32).filter_map(move |i| if i == 0 { first } else { Some(switch?.case(i - 1).target) })
    }
}

/// What an instruction does, with its short, wide and typed forms folded. Branch targets are absolute, and a `u16` is
/// a constant-pool index unless it is said to be a local.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op<'a> {
    Nop,
    ConstNull,
    ConstInt(i32),
    ConstLong(i64),
    ConstFloat(f32),
    ConstDouble(f64),
    /// `ldc`, `ldc_w` or `ldc2_w`.
    Ldc(u16),
    /// Pushes a local.
    Load(BasicType, u16),
    /// Pops into a local.
    Store(BasicType, u16),
    Increment {
        local: u16,
        delta: i16,
    },
    /// `Byte` stands for `boolean` arrays too.
    ArrayLoad(BasicType),
    /// `Byte` stands for `boolean` arrays too.
    ArrayStore(BasicType),
    Shuffle(Shuffle),
    /// The type is that of the result. A shift's count is always an `int`.
    Binary(BinaryOp, BasicType),
    Negate(BasicType),
    /// `to` is `Byte`, `Char` or `Short` for the narrowing conversions, whose result is an `int`.
    Convert {
        from: BasicType,
        to: BasicType,
    },
    /// Pushes -1, 0 or 1, or `unordered` if an operand is NaN.
    Compare {
        ty: BasicType,
        unordered: i8,
    },
    /// Compares an `Int` with zero, or a `Reference` with null.
    If {
        condition: Condition,
        ty: BasicType,
        target: u32,
    },
    /// Compares two values of type `Int` or `Reference`.
    IfCompare {
        condition: Condition,
        ty: BasicType,
        target: u32,
    },
    Goto(u32),
    Jsr(u32),
    /// Returns to the address in a local.
    Ret(u16),
    Switch(Switch<'a>),
    /// The type is `Void` for `return`.
    Return(BasicType),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    New(u16),
    /// `newarray`, with its element type.
    NewPrimitiveArray(BasicType),
    /// `anewarray`, with its element class.
    NewReferenceArray(u16),
    /// `multianewarray`, with the array class.
    NewMultiArray {
        class: u16,
        dimensions: u8,
    },
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

/// One of the `pop`, `dup` and `swap` instructions, as a permutation of slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shuffle {
    /// The number of slots taken off the stack.
    pub pops: u8,
    /// The slots put back, deepest first. Each is an index into those taken, where 0 is the deepest.
    pub pushes: &'static [u8],
}

impl Shuffle {
    /// Applies the permutation to a stack with one element for each slot. Gives `None` if the stack is too shallow.
    pub fn apply<T: Clone>(self, stack: &mut Vec<T>) -> Option<()> {
        let top = stack.len();
        let base = top.checked_sub(self.pops.into())?;
        for &index in self.pushes {
            stack.push(stack[base + usize::from(index)].clone());
        }
        stack.drain(base..top);
        Some(())
    }
}

/// An arithmetic or bitwise operation on two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

/// The condition under which a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

/// Which of the `invoke` instructions makes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl InvokeKind {
    /// Whether the call takes a receiver.
    #[inline]
    pub fn has_receiver(self) -> bool {
        !matches!(self, InvokeKind::Static | InvokeKind::Dynamic)
    }
}

/// The table of a `tableswitch` or `lookupswitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    bci: u32,
    default_offset: i32,
    /// The first key of a `tableswitch`.
    low: Option<i32>,
    /// Jump offsets, or pairs of a key and a jump offset.
    words: &'a [[u8; 4]],
}

/// One entry of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    pub key: i32,
    pub target: u32,
    /// The position in the code of the entry's four-byte jump offset.
    pub position: u32,
}

impl<'a> Switch<'a> {
    /// Where control goes if no key matches.
    pub fn default_target(&self) -> u32 {
        self.bci.wrapping_add_signed(self.default_offset)
    }

    /// The position in the code of the default's four-byte jump offset.
    pub fn default_position(&self) -> u32 {
        (self.bci + 1).next_multiple_of(4)
    }

    /// The entries, which in verified code have ascending keys.
    pub fn cases(self) -> impl ExactSizeIterator<Item = Case> + DoubleEndedIterator + Clone + use<'a> {
        (0..self.words.len() as u32 / self.stride()).map(move |index| self.case(index))
    }

    /// The number of words in an entry.
    fn stride(&self) -> u32 {
        if self.low.is_some() { 1 } else { 2 }
    }

    fn case(&self, index: u32) -> Case {
        let word = |index: u32| i32::from_be_bytes(self.words[index as usize]);
        Case {
            key: self.low.map_or_else(|| word(2 * index), |low| low.wrapping_add_unsigned(index)),
            target: self.bci.wrapping_add_signed(word(self.stride() * (index + 1) - 1)),
            position: self.default_position() + 12 + 4 * self.stride() * index,
        }
    }

    /// Where control goes for `key`.
    pub fn target(&self, key: i32) -> u32 {
        self.cases().find(|case| case.key == key).map_or(self.default_target(), |case| case.target)
    }
}
