//! The machine instructions. Most are a [`Plain`] x86 instruction. The others stand for a short sequence with branches
//! or a slow path, into which the allocator must put no moves.
//!
//! Invariant: the processor's flags, `r11` and `xmm15` carry nothing from one instruction to the next.

use rjvm_optimizer::ir::{Atomic, ClassId, ConstId, Entry, KernelId, KeysId, Kind, MethodId, Reason, StateId};
use smallvec::SmallVec;

use super::function::Instruction;
use super::opcodes::{Flags, Opcode};
use super::operand::{Operand, VReg};
use super::registers::{ALLOCATABLE, PRESERVED_BY_C, PRegSet};

/// The operands of one instruction.
pub type Operands = SmallVec<Operand, 8>;

/// `base + (index << shift) + offset`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    pub index: Option<VReg>,
    pub shift: u8,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    None,
    Register(VReg),
    Thread,
}

impl Address {
    pub fn at(base: VReg, offset: i32) -> Address {
        Address { base: Base::Register(base), index: None, shift: 0, offset }
    }

    pub fn indexed(base: VReg, index: VReg, shift: u8, offset: i32) -> Address {
        Address { base: Base::Register(base), index: Some(index), shift, offset }
    }

    pub fn scaled(index: VReg, shift: u8, offset: i32) -> Address {
        Address { base: Base::None, index: Some(index), shift, offset }
    }

    pub fn in_thread(offset: usize) -> Address {
        Address { base: Base::Thread, index: None, shift: 0, offset: offset as i32 }
    }

    pub fn inputs(&self) -> Operands {
        let base = if let Base::Register(base) = self.base { Some(base) } else { None };
        base.into_iter().chain(self.index).map(Operand::reg_use).collect()
    }
}

/// An instruction's `r/m` operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Register(VReg),
    /// A value in a register or a stack slot.
    Anywhere(VReg),
    Memory(Address),
    /// These bits, in the method's constant pool.
    Pooled(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    Byte(i8),
    Short(i16),
    Long(i32),
    /// A reference, which the collector patches.
    Object(ConstId),
    /// Addresses of metadata, which are relocated when the code is placed.
    Class(ClassId),
    Method(MethodId),
    CallStub(u32),
}

impl Immediate {
    pub fn shortest(number: i32) -> Immediate {
        i8::try_from(number).map_or(Immediate::Long(number), Immediate::Byte)
    }

    pub fn is_byte(self) -> bool {
        matches!(self, Immediate::Byte(_))
    }
}

/// One x86 instruction with a ModRM byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plain {
    pub opcode: Opcode,
    pub wide: bool,
    pub reg: Option<VReg>,
    /// The extra register of a VEX instruction.
    pub second: Option<VReg>,
    pub source: Source,
    pub immediate: Immediate,
}

impl Plain {
    pub fn new(opcode: Opcode, wide: bool, source: Source) -> Plain {
        Plain { opcode, wide, reg: None, second: None, source, immediate: Immediate::None }
    }

    pub fn with_reg(self, reg: VReg) -> Plain {
        Plain { reg: Some(reg), ..self }
    }

    pub fn with_second(self, second: VReg) -> Plain {
        Plain { second: Some(second), ..self }
    }

    pub fn with_immediate(self, immediate: Immediate) -> Plain {
        Plain { immediate, ..self }
    }

    /// A use of each register that it names.
    pub fn inputs(&self) -> Operands {
        let mut operands = Operands::new();
        match self.source {
            Source::Register(register) => operands.push(Operand::reg_use(register)),
            Source::Anywhere(register) => operands.push(Operand::any_use(register)),
            Source::Memory(address) => operands = address.inputs(),
            Source::Pooled(_) => {}
        }
        operands.extend(self.reg.into_iter().chain(self.second).map(Operand::reg_use));
        operands
    }
}

/// A class or an array length, which is often a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Known(u32),
    Class(ClassId),
    In(VReg),
}

impl Number {
    pub fn input(self) -> Option<Operand> {
        if let Number::In(register) = self { Some(Operand::reg_use(register)) } else { None }
    }
}

/// A test, with how to read its outcome.
#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Flags(Plain, Flags),
    /// Takes two jumps, because an unordered result also sets the zero flag.
    FloatEqual {
        test: Plain,
        negated: bool,
    },
    /// Searches the supertypes of `class`.
    Subtype {
        class: VReg,
        of: Number,
        negated: bool,
    },
}

impl Condition {
    pub fn inputs(&self) -> Operands {
        match *self {
            Condition::Flags(test, _) | Condition::FloatEqual { test, .. } => test.inputs(),
            Condition::Subtype { class, of, .. } => [Operand::reg_use(class)].into_iter().chain(of.input()).collect(),
        }
    }
}

/// How a call finds the method that it passes in `rbx`.
#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Known(MethodId),
    /// An operand puts it there.
    Loaded,
    Interface(ClassId, u32),
}

/// An update of memory that may hit a final field.
#[derive(Clone, Debug)]
pub struct CheckedWrite {
    /// `None` for a plain store.
    pub atomic: Option<Atomic>,
    pub kind: Kind,
    pub object: VReg,
    pub may_be_null: bool,
    pub offset: Number,
    /// The bits to store or add.
    pub value: VReg,
    /// What a compare-and-set expects.
    pub expected: Option<VReg>,
    pub result: Option<VReg>,
    /// Whether it is a `putfield` or `putstatic`, not a store by Unsafe.
    pub is_bytecode: bool,
}

/// A kernel with its registers.
#[derive(Clone, Debug)]
pub struct VectorLoop {
    pub kernel: KernelId,
    /// How many iterations it runs, and the address of the element of each stream that comes after those.
    pub count: VReg,
    pub ends: Vec<VReg>,
    pub scalars: Vec<VReg>,
    /// The registers of the steps, then those of a total, then a temporary.
    pub vectors: Vec<VReg>,
    /// A temporary, if the kernel has no outcome.
    pub result: VReg,
}

impl VectorLoop {
    /// Rounds take turns with this many partial totals, so that none waits for the one before it.
    pub const TOTALS: usize = 2;
}

#[derive(Clone, Debug)]
pub enum Inst {
    /// Makes the frame, and defines the arguments that are in registers.
    Enter,
    /// An instruction that only defines registers.
    Pure(Plain),
    /// An instruction that is kept even if nothing reads its result.
    Effect(Plain),
    Constant {
        result: VReg,
        bits: u64,
    },
    /// Loads the address of an object or of metadata.
    Relocated {
        result: VReg,
        immediate: Immediate,
    },
    ReverseBytes {
        result: VReg,
        wide: bool,
    },
    /// Divides `rax`, leaving the quotient there and the remainder in `rdx`.
    Divide {
        divisor: VReg,
        wide: bool,
        signed: bool,
        may_overflow: bool,
    },
    FloatExtreme {
        result: VReg,
        a: VReg,
        b: VReg,
        double: bool,
        is_max: bool,
    },
    /// Java's cast from a floating-point number to an integer.
    Truncate {
        result: VReg,
        input: VReg,
        double: bool,
        wide: bool,
    },
    /// 1 if the condition holds, and otherwise 0.
    Boolean {
        result: VReg,
        condition: Condition,
    },
    /// Overwrites `result` with `chosen` if the condition holds.
    Choose {
        result: VReg,
        chosen: VReg,
        wide: bool,
        condition: Condition,
    },
    /// 1, -1 or 0, by which flags the test sets.
    Sign {
        result: VReg,
        test: Plain,
        positive: Flags,
        negative: Flags,
    },
    /// Follows the store of a reference at this address.
    WriteBarrier(Address),
    /// Follows the weak load that defined this register.
    WeakLoadBarrier(VReg),
    /// An atomic update whose result takes the place of its value, or for a comparing one that of `rax`.
    Atomic {
        atomic: Atomic,
        wide: bool,
        address: Address,
        value: VReg,
    },
    Vector(Box<VectorLoop>),
    FullFence,
    Pause,
    /// Only uses its operands.
    Keep,
    /// Calls the C function at this address. Its operands fix the registers of the arguments and the result.
    Leaf {
        function: usize,
    },
    Guard {
        condition: Condition,
        state: StateId,
        reason: Reason,
    },
    Unlock {
        object: VReg,
    },

    // Safepoints. Each goes on in the first successor of its block, and an exception lands in the second, if there is one.
    Poll {
        state: StateId,
    },
    /// `initialized` has a bit for each four bytes that are stored before anything can read them.
    New {
        result: VReg,
        class: ClassId,
        size: u32,
        initialized: u64,
        state: StateId,
    },
    NewArray {
        result: VReg,
        class: Number,
        length: Number,
        kind: Kind,
        state: StateId,
    },
    Lock {
        object: VReg,
        state: StateId,
    },
    Write {
        write: Box<CheckedWrite>,
        state: StateId,
    },
    Call {
        callee: Callee,
        state: StateId,
    },
    /// Its arguments are in the thread. If `catches`, its result is in `rax`, where an exception also arrives.
    Runtime {
        entry: Entry,
        result: VReg,
        catches: bool,
        state: StateId,
    },

    Jump,
    Branch(Condition),
    Switch {
        key: VReg,
        temporary: VReg,
        keys: KeysId,
    },
    Return,
    Unwind,
    Deoptimize {
        state: StateId,
        reason: Reason,
    },
    Trap,
}

impl Inst {
    /// Whether it calls something whenever it runs.
    pub fn is_call(&self) -> bool {
        matches!(self, Inst::Call { .. } | Inst::Runtime { .. } | Inst::Leaf { .. })
    }
}

impl Instruction for Inst {
    fn is_safepoint(&self) -> bool {
        use Inst::*;
        matches!(
            self,
            Poll { .. } | New { .. } | NewArray { .. } | Lock { .. } | Write { .. } | Call { .. } | Runtime { .. }
        )
    }

    fn is_removable(&self) -> bool {
        use Inst::*;
        matches!(
            self,
            Pure(_) | Constant { .. } | Relocated { .. } | ReverseBytes { .. } | Boolean { .. } | Choose { .. }
        )
    }

    fn clobbers(&self) -> PRegSet {
        match self {
            Inst::Call { .. } | Inst::Runtime { catches: true, .. } => ALLOCATABLE,
            Inst::Leaf { .. } => ALLOCATABLE - PRESERVED_BY_C,
            _ => PRegSet::EMPTY,
        }
    }
}
