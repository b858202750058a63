//! Encodes one instruction from its opcode and operands, in its shortest form.
//!
//! `dynasm!` fixes an instruction's shape when rjvm is built, and spends the longest encoding on any register or
//! displacement that is only known later. Compiled methods know nearly everything later, so they go through here.

use dynasmrt::DynasmApi;

use crate::machine::opcodes::{Form, Opcode, Prefix};
use crate::machine::registers::{RBP, RSP};

/// The operand in an instruction's `r/m` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(u8),
    /// `base + (index << shift) + offset`
    Memory {
        base: Option<u8>,
        index: Option<u8>,
        shift: u8,
        offset: i32,
    },
    /// An address relative to the next instruction. The displacement is left zero.
    Relative,
}

impl Place {
    /// The memory at `base + offset`.
    pub const fn at(base: u8, offset: i32) -> Place {
        Place::Memory { base: Some(base), index: None, shift: 0, offset }
    }

    /// The memory at `offset` in the object that `reference` names.
    pub const fn in_object(reference: u8, offset: i32) -> Place {
        Place::Memory { base: None, index: Some(reference), shift: 3, offset }
    }
}

/// Appends an instruction up to its immediate. `second` is the extra register of a VEX instruction, or 0.
pub fn encode(out: &mut impl DynasmApi, opcode: Opcode, wide: bool, reg: u8, second: u8, place: Place) {
    let (index_high, base_high) = match place {
        Place::Register(register) => (0, register >> 3),
        Place::Memory { base, index, .. } => (index.unwrap_or(0) >> 3, base.unwrap_or(0) >> 3),
        Place::Relative => (0, 0),
    };
    let extension = (reg >> 3) << 2 | index_high << 1 | base_high;
    if matches!(opcode.form, Form::Vex | Form::VexMerging | Form::Vex256) {
        let tail = (!second & 15) << 3 | u8::from(opcode.form == Form::Vex256) << 2 | opcode.prefix as u8;
        if opcode.map == 1 && !wide && extension & 3 == 0 {
            out.extend([0xc5, (!extension & 4) << 5 | tail]);
        } else {
            out.extend([0xc4, (!extension & 7) << 5 | opcode.map, u8::from(wide) << 7 | tail]);
        }
    } else {
        if opcode.form == Form::Locked {
            out.push(0xf0);
        }
        if opcode.prefix != Prefix::None {
            out.push([0, 0x66, 0xf3, 0xf2][opcode.prefix as usize]);
        }
        // Without a REX prefix, the byte registers 4 to 7 are ah, ch, dh and bh.
        let names_low_byte = opcode.form == Form::Byte && (reg >= 4 || matches!(place, Place::Register(4..)));
        if wide || extension != 0 || names_low_byte {
            out.push(0x40 | u8::from(wide) << 3 | extension);
        }
        out.extend([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(opcode.map)]);
    }
    out.push(opcode.code);
    encode_place(out, (reg & 7) << 3, place);
}

fn encode_place(out: &mut impl DynasmApi, reg: u8, place: Place) {
    const HAS_SIB: u8 = RSP;
    const NO_INDEX: u8 = RSP;
    const NO_BASE: u8 = RBP;
    let (base, index, shift, offset) = match place {
        Place::Register(register) => return out.push(0xc0 | reg | register & 7),
        Place::Relative => return out.extend([reg | NO_BASE, 0, 0, 0, 0]),
        Place::Memory { base, index, shift, offset } => (base, index, shift, offset),
    };
    let scaled_index = shift << 6 | (index.unwrap_or(NO_INDEX) & 7) << 3;
    let Some(base) = base.map(|base| base & 7) else {
        out.extend([reg | HAS_SIB, scaled_index | NO_BASE]);
        return out.push_i32(offset);
    };
    let (mode, length) = match offset {
        0 if base != NO_BASE => (0, 0),
        -128..=127 => (0x40, 1),
        _ => (0x80, 4),
    };
    if index.is_some() || base == HAS_SIB {
        out.extend([mode | reg | HAS_SIB, scaled_index | base]);
    } else {
        out.push(mode | reg | base);
    }
    out.extend(&offset.to_le_bytes()[..length]);
}

/// Appends an instruction that has its register in the low bits of its last opcode byte.
pub fn encode_short(out: &mut impl DynasmApi, code: &[u8], wide: bool, register: u8) {
    if wide || register >= 8 {
        out.push(0x40 | u8::from(wide) << 3 | register >> 3);
    }
    let (last, escape) = code.split_last().expect("an opcode has a byte");
    out.extend(escape);
    out.push(last | register & 7);
}

/// Appends `length` bytes that do nothing, in few instructions.
pub fn pad(out: &mut impl DynasmApi, mut length: usize) {
    const NOPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while length > 0 {
        let nop = NOPS[length.min(NOPS.len()) - 1];
        out.extend(nop);
        length -= nop.len();
    }
}

#[cfg(test)]
mod tests {
    use dynasmrt::SimpleAssembler;
    use rjvm_x64::disassembly::disassemble;

    use super::*;
    use crate::machine::opcodes::{self, Alu, Scalar};

    const NAMES: [&str; 16] =
        ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];

    fn text(opcode: Opcode, wide: bool, reg: u8, second: u8, place: Place) -> String {
        let mut out = SimpleAssembler::new();
        encode(&mut out, opcode, wide, reg, second, place);
        let lines = disassemble(&out.finalize(), 0);
        assert_eq!(lines.len(), 1, "{lines:?}");
        lines[0].text.clone()
    }

    #[test]
    fn every_base_and_index_is_addressable() {
        for base in 0..16 {
            for (offset, shown) in [(0, ""), (-16, "-0x10"), (128, "+0x80")] {
                let name = NAMES[usize::from(base)];
                let plain = text(opcodes::LOAD, true, 9, 0, Place::at(base, offset));
                assert_eq!(plain, format!("mov r9, [{name}{shown}]"));
                for index in (0..16).filter(|&index| index != RSP) {
                    let place = Place::Memory { base: Some(base), index: Some(index), shift: 2, offset };
                    let expected = format!("vaddsd xmm1, xmm12, [{name}+{}*4{shown}]", NAMES[usize::from(index)]);
                    assert_eq!(text(Scalar::Add.on(true), false, 1, 12, place), expected);
                }
            }
        }
    }

    #[test]
    fn prefixes_come_in_the_right_order() {
        let field = Place::in_object(12, 16);
        assert_eq!(text(opcodes::store(0), false, 6, 0, Place::at(0, 0)), "mov [rax], sil");
        assert_eq!(text(opcodes::MOVSX_BYTE, false, 0, 0, Place::Register(7)), "movsx eax, dil");
        assert_eq!(text(opcodes::store(1), false, 8, 0, field), "mov [r12*8+0x10], r8w");
        assert_eq!(text(opcodes::LOCK_CMPXCHG, true, 1, 0, field), "lock cmpxchg [r12*8+0x10], rcx");
        assert_eq!(text(opcodes::POPCNT, true, 10, 0, Place::Register(3)), "popcnt r10, rbx");
        assert_eq!(text(opcodes::SARX, true, 0, 13, Place::Register(8)), "sarx rax, r8, r13");
        assert_eq!(text(Alu::Xor.on_register(), false, 2, 0, field), "xor edx, [r12*8+0x10]");
    }

    #[test]
    fn padding_has_the_length_asked_for() {
        for length in 0..32 {
            let mut out = SimpleAssembler::new();
            pad(&mut out, length);
            let code = out.finalize();
            assert_eq!(code.len(), length);
            assert!(
                disassemble(&code, 0).iter().all(|line| line.text.starts_with("nop") || line.text == "xchg ax, ax")
            );
        }
    }
}
