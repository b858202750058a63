//! The x86-64 opcodes that have a ModRM byte, as data. The lowering picks one, and the emitter encodes any of them.

use rjvm_optimizer::ir::Test;

/// How an instruction is encoded, apart from its operands and their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    pub prefix: Prefix,
    /// 0 for one-byte opcodes; 1, 2 and 3 for those after `0F`, `0F 38` and `0F 3A`.
    pub map: u8,
    pub code: u8,
    /// What stands in the `reg` field if the instruction has no operand there.
    pub digit: u8,
    pub form: Form,
}

/// A mandatory prefix, numbered as in a VEX prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    None,
    P66,
    F3,
    F2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Legacy,
    /// It names the low byte of a register.
    Byte,
    /// It takes a `lock` prefix.
    Locked,
    Vex,
    /// It copies the upper lanes from a register whose value does not matter, but whose last writer it waits for.
    VexMerging,
    /// It works on whole 32-byte registers.
    Vex256,
}

const fn legacy(code: u8) -> Opcode {
    Opcode { prefix: Prefix::None, map: 0, code, digit: 0, form: Form::Legacy }
}

const fn group(code: u8, digit: u8) -> Opcode {
    Opcode { digit, ..legacy(code) }
}

const fn escaped(prefix: Prefix, code: u8, form: Form) -> Opcode {
    Opcode { prefix, map: 1, code, digit: 0, form }
}

const fn vex(prefix: Prefix, map: u8, code: u8) -> Opcode {
    Opcode { prefix, map, code, digit: 0, form: Form::Vex }
}

pub const LOAD: Opcode = legacy(0x8b);
pub const LEA: Opcode = legacy(0x8d);
pub const MOVSXD: Opcode = legacy(0x63);
pub const MOVZX_BYTE: Opcode = escaped(Prefix::None, 0xb6, Form::Byte);
pub const MOVZX_WORD: Opcode = escaped(Prefix::None, 0xb7, Form::Legacy);
pub const MOVSX_BYTE: Opcode = escaped(Prefix::None, 0xbe, Form::Byte);
pub const MOVSX_WORD: Opcode = escaped(Prefix::None, 0xbf, Form::Legacy);
pub const STORE: Opcode = legacy(0x89);
pub const STORE_IMMEDIATE: Opcode = legacy(0xc7);
pub const STORE_IMMEDIATE_BYTE: Opcode = legacy(0xc6);
pub const STORE_IMMEDIATE_WORD: Opcode = Opcode { prefix: Prefix::P66, ..STORE_IMMEDIATE };
pub const TEST: Opcode = legacy(0x85);
pub const TEST_IMMEDIATE: Opcode = group(0xf7, 0);
pub const TEST_IMMEDIATE_BYTE: Opcode = Opcode { form: Form::Byte, ..group(0xf6, 0) };
pub const CMP_IMMEDIATE_BYTE: Opcode = Opcode { form: Form::Byte, ..group(0x80, 7) };
pub const NEG: Opcode = group(0xf7, 3);
pub const MUL_WIDENING: Opcode = group(0xf7, 4);
pub const IMUL_WIDENING: Opcode = group(0xf7, 5);
pub const DIV: Opcode = group(0xf7, 6);
pub const IDIV: Opcode = group(0xf7, 7);
pub const IMUL: Opcode = escaped(Prefix::None, 0xaf, Form::Legacy);
pub const IMUL_IMMEDIATE: Opcode = legacy(0x69);
pub const IMUL_IMMEDIATE_BYTE: Opcode = legacy(0x6b);
pub const ROL: Opcode = group(0xd3, 0);
pub const SHL_IMMEDIATE: Opcode = group(0xc1, 4);
pub const SHR_IMMEDIATE: Opcode = group(0xc1, 5);
pub const SAR_IMMEDIATE: Opcode = group(0xc1, 7);
pub const CALL: Opcode = group(0xff, 2);
pub const PUSH: Opcode = group(0xff, 6);
pub const POP: Opcode = group(0x8f, 0);
pub const XCHG: Opcode = legacy(0x87);
pub const LOCK_XADD: Opcode = escaped(Prefix::None, 0xc1, Form::Locked);
pub const LOCK_CMPXCHG: Opcode = escaped(Prefix::None, 0xb1, Form::Locked);
pub const POPCNT: Opcode = escaped(Prefix::F3, 0xb8, Form::Legacy);
pub const TZCNT: Opcode = escaped(Prefix::F3, 0xbc, Form::Legacy);
pub const LZCNT: Opcode = escaped(Prefix::F3, 0xbd, Form::Legacy);
pub const ANDN: Opcode = vex(Prefix::None, 2, 0xf2);
pub const SHLX: Opcode = vex(Prefix::P66, 2, 0xf7);
pub const SARX: Opcode = vex(Prefix::F3, 2, 0xf7);
pub const SHRX: Opcode = vex(Prefix::F2, 2, 0xf7);
pub const RORX: Opcode = vex(Prefix::F2, 3, 0xf0);

pub const VMOVAPS: Opcode = vex(Prefix::None, 1, 0x28);
pub const VMOVUPS_STORE: Opcode = vex(Prefix::None, 1, 0x11);
pub const VANDPS: Opcode = vex(Prefix::None, 1, 0x54);
pub const VANDNPS: Opcode = vex(Prefix::None, 1, 0x55);
pub const VORPS: Opcode = vex(Prefix::None, 1, 0x56);
pub const VXORPS: Opcode = vex(Prefix::None, 1, 0x57);
/// `vmovd` or, if wide, `vmovq`, from a general register or memory.
pub const VMOV_FROM_BITS: Opcode = vex(Prefix::P66, 1, 0x6e);
/// The reverse of [`VMOV_FROM_BITS`].
pub const VMOV_TO_BITS: Opcode = vex(Prefix::P66, 1, 0x7e);
/// `reg = reg * second + rm`, on doubles if wide.
pub const VFMADD213: Opcode = vex(Prefix::P66, 2, 0xa9);

/// The immediates of `vroundsd`, each with the precision exception suppressed.
pub const ROUND_TO_EVEN: i8 = 8;
pub const ROUND_DOWN: i8 = 9;
pub const ROUND_UP: i8 = 10;

/// The immediate of [`Scalar::Mask`] for a floating-point test.
pub fn float_predicate(test: Test) -> u8 {
    match test {
        Test::FloatEq => 0,
        Test::FloatLt => 1,
        Test::FloatLe => 2,
        _ => unreachable!("{test:?} is no test of floating-point numbers"),
    }
}

/// Stores `1 << log2_size` bytes of a general register. Eight take the wide form.
pub const fn store(log2_size: u32) -> Opcode {
    match log2_size {
        0 => Opcode { form: Form::Byte, ..legacy(0x88) },
        1 => Opcode { prefix: Prefix::P66, ..STORE },
        _ => STORE,
    }
}

/// The two-operand integer instructions that share their encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

impl Alu {
    /// `reg = reg op rm`
    pub const fn on_register(self) -> Opcode {
        legacy(self as u8 * 8 + 3)
    }

    /// `rm = rm op reg`
    pub const fn on_memory(self) -> Opcode {
        legacy(self as u8 * 8 + 1)
    }

    /// `rm = rm op immediate`
    pub const fn with_immediate(self, is_byte: bool) -> Opcode {
        group(if is_byte { 0x83 } else { 0x81 }, self as u8)
    }
}

/// The scalar floating-point instructions, which have a form for each precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Load = 0x10,
    Store = 0x11,
    FromInteger = 0x2a,
    Compare = 0x2e,
    Round = 0x0a,
    Sqrt = 0x51,
    Add = 0x58,
    Mul = 0x59,
    /// To the other precision.
    Convert = 0x5a,
    Sub = 0x5c,
    Min = 0x5d,
    Div = 0x5e,
    Max = 0x5f,
    /// All ones if the predicate in its immediate holds, and otherwise zeros.
    Mask = 0xc2,
}

impl Scalar {
    pub const fn on(self, double: bool) -> Opcode {
        let opcode = match self {
            Scalar::Compare => vex(if double { Prefix::P66 } else { Prefix::None }, 1, self as u8),
            Scalar::Round => vex(Prefix::P66, 3, self as u8 + double as u8),
            _ => vex(if double { Prefix::F2 } else { Prefix::F3 }, 1, self as u8),
        };
        match self {
            Scalar::FromInteger | Scalar::Round | Scalar::Sqrt | Scalar::Convert => {
                Opcode { form: Form::VexMerging, ..opcode }
            }
            _ => opcode,
        }
    }
}

/// A condition code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags(pub u8);

impl Flags {
    pub const OVERFLOW: Flags = Flags(0);
    pub const BELOW: Flags = Flags(2);
    pub const ABOVE_OR_EQUAL: Flags = Flags(3);
    pub const EQUAL: Flags = Flags(4);
    pub const NOT_EQUAL: Flags = Flags(5);
    pub const ABOVE: Flags = Flags(7);
    pub const PARITY: Flags = Flags(10);
    pub const LESS: Flags = Flags(12);
    pub const GREATER: Flags = Flags(15);

    pub const fn negate_if(self, negate: bool) -> Flags {
        Flags(self.0 ^ negate as u8)
    }

    pub const fn cmov(self) -> Opcode {
        escaped(Prefix::None, 0x40 + self.0, Form::Legacy)
    }

    pub const fn set(self) -> Opcode {
        escaped(Prefix::None, 0x90 + self.0, Form::Byte)
    }
}
