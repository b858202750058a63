//! Decodes instructions. Only their form is checked: whether their operands make sense is for the verifier to say.

use super::{BinaryOp, Condition, Instruction, InvokeKind, Op, Opcode, Shuffle, Switch};
use crate::BasicType;

/// Why bytes are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// The byte is not an opcode.
    BadOpcode(u8),
    /// `wide` precedes an opcode that has no wide form.
    BadWide,
    /// The instruction runs past the end of the code.
    Truncated,
    /// A switch has a negative number of entries.
    BadSwitch,
    /// `newarray` names no primitive type.
    BadArrayType,
}

/// Decodes the instruction at `bci` of verified or trusted code.
///
/// # Panics
/// If there is no instruction at `bci`.
#[inline]
pub fn decode(code: &[u8], bci: u32) -> Instruction<'_> {
    try_decode(code, bci).unwrap_or_else(|error| panic!("no instruction at bci {bci}: {error:?}"))
}

/// The instructions of a method, in order. It ends early at bytes that are not an instruction.
#[derive(Clone)]
pub struct Instructions<'a> {
    code: &'a [u8],
    bci: u32,
}

impl Instructions<'_> {
    /// Skips to the instruction at `bci`.
    pub fn starting_at(self, bci: u32) -> Self {
        Instructions { bci, ..self }
    }
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Instruction<'a>;

    #[inline]
    fn next(&mut self) -> Option<Instruction<'a>> {
        let instruction = try_decode(self.code, self.bci).ok()?;
        self.bci = instruction.next_bci();
        Some(instruction)
    }
}

/// Iterates over the instructions of `code`.
#[inline]
pub fn instructions(code: &[u8]) -> Instructions<'_> {
    Instructions { code, bci: 0 }
}

/// The order in which the typed families of opcodes go through the types.
const TYPES: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};

const CONDITIONS: [Condition; 6] = {
    use Condition::*;
    [Eq, Ne, Lt, Ge, Gt, Le]
};

/// From `pop` to `swap`.
const SHUFFLES: [Shuffle; 9] = [
    Shuffle { pops: 1, pushes: &[] },
    Shuffle { pops: 2, pushes: &[] },
    Shuffle { pops: 1, pushes: &[0, 0] },
    Shuffle { pops: 2, pushes: &[1, 0, 1] },
    Shuffle { pops: 3, pushes: &[2, 0, 1, 2] },
    Shuffle { pops: 2, pushes: &[0, 1, 0, 1] },
    Shuffle { pops: 3, pushes: &[1, 2, 0, 1, 2] },
    Shuffle { pops: 4, pushes: &[2, 3, 0, 1, 2, 3] },
    Shuffle { pops: 2, pushes: &[1, 0] },
];

/// Decodes the instruction at `bci` of any bytes. A branch to before the start gets a target beyond every method's end.
#[inline]
pub fn try_decode(code: &[u8], bci: u32) -> Result<Instruction<'_>, DecodeError> {
    let rest = code.get(bci as usize..).unwrap_or_default();
    let &byte = rest.first().ok_or(DecodeError::Truncated)?;
    let opcode = Opcode::from_u8(byte).ok_or(DecodeError::BadOpcode(byte))?;
    match opcode.fixed_length() {
        Some(length) => {
            let operands = rest.get(1..length as usize).ok_or(DecodeError::Truncated)?;
            Ok(Instruction { bci, length, opcode, op: fixed(opcode, operands, bci)? })
        }
        None if opcode == Opcode::Wide => wide(rest, bci),
        None => switch(code, bci, opcode),
    }
}

#[inline(always)]
fn fixed(opcode: Opcode, operands: &[u8], bci: u32) -> Result<Op<'static>, DecodeError> {
    use BasicType::{Double, Float, Int, Long, Reference, Void};
    use Opcode::*;
    let after = |first: Opcode| opcode as usize - first as usize;
    let byte = || u16::from(operands[0]);
    let index = || u16::from_be_bytes([operands[0], operands[1]]);
    let target = || bci.wrapping_add_signed((index() as i16).into());
    let far_target = || bci.wrapping_add(u32::from_be_bytes([operands[0], operands[1], operands[2], operands[3]]));
    let binary = |op, first| Op::Binary(op, TYPES[after(first)]);
    let convert = |from, to| Op::Convert { from, to };
    Ok(match opcode {
        Nop => Op::Nop,
        AconstNull => Op::ConstNull,
        IconstM1 | Iconst0 | Iconst1 | Iconst2 | Iconst3 | Iconst4 | Iconst5 => {
            Op::ConstInt(after(IconstM1) as i32 - 1)
        }
        Lconst0 | Lconst1 => Op::ConstLong(after(Lconst0) as i64),
        Fconst0 | Fconst1 | Fconst2 => Op::ConstFloat(after(Fconst0) as f32),
        Dconst0 | Dconst1 => Op::ConstDouble(after(Dconst0) as f64),
        Bipush => Op::ConstInt((operands[0] as i8).into()),
        Sipush => Op::ConstInt((index() as i16).into()),
        Ldc => Op::Ldc(byte()),
        LdcW | Ldc2W => Op::Ldc(index()),
        Iload | Lload | Fload | Dload | Aload => Op::Load(TYPES[after(Iload)], byte()),
        Iload0 | Iload1 | Iload2 | Iload3 | Lload0 | Lload1 | Lload2 | Lload3 | Fload0 | Fload1 | Fload2 | Fload3
        | Dload0 | Dload1 | Dload2 | Dload3 | Aload0 | Aload1 | Aload2 | Aload3 => {
            Op::Load(TYPES[after(Iload0) / 4], after(Iload0) as u16 % 4)
        }
        Iaload | Laload | Faload | Daload | Aaload | Baload | Caload | Saload => Op::ArrayLoad(TYPES[after(Iaload)]),
        Istore | Lstore | Fstore | Dstore | Astore => Op::Store(TYPES[after(Istore)], byte()),
        Istore0 | Istore1 | Istore2 | Istore3 | Lstore0 | Lstore1 | Lstore2 | Lstore3 | Fstore0 | Fstore1 | Fstore2
        | Fstore3 | Dstore0 | Dstore1 | Dstore2 | Dstore3 | Astore0 | Astore1 | Astore2 | Astore3 => {
            Op::Store(TYPES[after(Istore0) / 4], after(Istore0) as u16 % 4)
        }
        Iastore | Lastore | Fastore | Dastore | Aastore | Bastore | Castore | Sastore => {
            Op::ArrayStore(TYPES[after(Iastore)])
        }
        Pop | Pop2 | Dup | DupX1 | DupX2 | Dup2 | Dup2X1 | Dup2X2 | Swap => Op::Shuffle(SHUFFLES[after(Pop)]),
        Iadd | Ladd | Fadd | Dadd => binary(BinaryOp::Add, Iadd),
        Isub | Lsub | Fsub | Dsub => binary(BinaryOp::Sub, Isub),
        Imul | Lmul | Fmul | Dmul => binary(BinaryOp::Mul, Imul),
        Idiv | Ldiv | Fdiv | Ddiv => binary(BinaryOp::Div, Idiv),
        Irem | Lrem | Frem | Drem => binary(BinaryOp::Rem, Irem),
        Ineg | Lneg | Fneg | Dneg => Op::Negate(TYPES[after(Ineg)]),
        Ishl | Lshl => binary(BinaryOp::Shl, Ishl),
        Ishr | Lshr => binary(BinaryOp::Shr, Ishr),
        Iushr | Lushr => binary(BinaryOp::Ushr, Iushr),
        Iand | Land => binary(BinaryOp::And, Iand),
        Ior | Lor => binary(BinaryOp::Or, Ior),
        Ixor | Lxor => binary(BinaryOp::Xor, Ixor),
        Iinc => Op::Increment { local: byte(), delta: (operands[1] as i8).into() },
        I2l | I2f | I2d => convert(Int, [Long, Float, Double][after(I2l)]),
        L2i | L2f | L2d => convert(Long, [Int, Float, Double][after(L2i)]),
        F2i | F2l | F2d => convert(Float, [Int, Long, Double][after(F2i)]),
        D2i | D2l | D2f => convert(Double, [Int, Long, Float][after(D2i)]),
        I2b | I2c | I2s => convert(Int, [BasicType::Byte, BasicType::Char, BasicType::Short][after(I2b)]),
        Lcmp => Op::Compare { ty: Long, unordered: 0 },
        Fcmpl | Fcmpg => Op::Compare { ty: Float, unordered: [-1, 1][after(Fcmpl)] },
        Dcmpl | Dcmpg => Op::Compare { ty: Double, unordered: [-1, 1][after(Dcmpl)] },
        Ifeq | Ifne | Iflt | Ifge | Ifgt | Ifle => {
            Op::If { condition: CONDITIONS[after(Ifeq)], ty: Int, target: target() }
        }
        Ifnull | Ifnonnull => Op::If { condition: CONDITIONS[after(Ifnull)], ty: Reference, target: target() },
        IfIcmpeq | IfIcmpne | IfIcmplt | IfIcmpge | IfIcmpgt | IfIcmple => {
            Op::IfCompare { condition: CONDITIONS[after(IfIcmpeq)], ty: Int, target: target() }
        }
        IfAcmpeq | IfAcmpne => {
            Op::IfCompare { condition: CONDITIONS[after(IfAcmpeq)], ty: Reference, target: target() }
        }
        Goto => Op::Goto(target()),
        GotoW => Op::Goto(far_target()),
        Jsr => Op::Jsr(target()),
        JsrW => Op::Jsr(far_target()),
        Ret => Op::Ret(byte()),
        Ireturn | Lreturn | Freturn | Dreturn | Areturn => Op::Return(TYPES[after(Ireturn)]),
        Return => Op::Return(Void),
        Getstatic => Op::GetStatic(index()),
        Putstatic => Op::PutStatic(index()),
        Getfield => Op::GetField(index()),
        Putfield => Op::PutField(index()),
        Invokevirtual => Op::Invoke(InvokeKind::Virtual, index()),
        Invokespecial => Op::Invoke(InvokeKind::Special, index()),
        Invokestatic => Op::Invoke(InvokeKind::Static, index()),
        Invokeinterface => Op::Invoke(InvokeKind::Interface, index()),
        Invokedynamic => Op::Invoke(InvokeKind::Dynamic, index()),
        New => Op::New(index()),
        Newarray => Op::NewPrimitiveArray(BasicType::from_array_code(operands[0]).ok_or(DecodeError::BadArrayType)?),
        Anewarray => Op::NewReferenceArray(index()),
        Multianewarray => Op::NewMultiArray { class: index(), dimensions: operands[2] },
        Arraylength => Op::ArrayLength,
        Athrow => Op::Throw,
        Checkcast => Op::CheckCast(index()),
        Instanceof => Op::InstanceOf(index()),
        Monitorenter => Op::MonitorEnter,
        Monitorexit => Op::MonitorExit,
        Tableswitch | Lookupswitch | Wide => unreachable!("{opcode} has no fixed length"),
    })
}

fn wide(bytes: &[u8], bci: u32) -> Result<Instruction<'static>, DecodeError> {
    use Opcode::*;
    let operand = |at: usize| bytes.get(at..at + 2).map(|b| u16::from_be_bytes([b[0], b[1]]));
    let local = operand(2).ok_or(DecodeError::Truncated)?;
    let opcode = Opcode::from_u8(bytes[1]).ok_or(DecodeError::BadWide)?;
    let (length, op) = match opcode {
        Iload | Lload | Fload | Dload | Aload => (4, Op::Load(TYPES[opcode as usize - Iload as usize], local)),
        Istore | Lstore | Fstore | Dstore | Astore => (4, Op::Store(TYPES[opcode as usize - Istore as usize], local)),
        Ret => (4, Op::Ret(local)),
        Iinc => (6, Op::Increment { local, delta: operand(4).ok_or(DecodeError::Truncated)? as i16 }),
        _ => return Err(DecodeError::BadWide),
    };
    Ok(Instruction { bci, length, opcode, op })
}

fn switch(code: &[u8], bci: u32, opcode: Opcode) -> Result<Instruction<'_>, DecodeError> {
    let start = (bci as usize + 1).next_multiple_of(4);
    let (all, _) = code.get(start..).unwrap_or_default().as_chunks();
    let word = |index: usize| all.get(index).copied().map(i32::from_be_bytes).ok_or(DecodeError::Truncated);
    let (header, low, count) = match opcode {
        Opcode::Tableswitch if word(1)? > word(2)? => return Err(DecodeError::BadSwitch),
        Opcode::Tableswitch => (3, Some(word(1)?), word(2)?.abs_diff(word(1)?) as usize + 1),
        _ => (2, None, 2 * usize::try_from(word(1)?).map_err(|_| DecodeError::BadSwitch)?),
    };
    let words = all.get(header..header + count).ok_or(DecodeError::Truncated)?;
    let op = Op::Switch(Switch { bci, default_offset: word(0)?, low, words });
    Ok(Instruction { bci, length: (start + 4 * (header + count)) as u32 - bci, opcode, op })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bytecode::Case;

    #[test]
    fn short_and_wide_forms_fold() {
        let code = [0x21, 0x16, 3, 0xc4, 0x16, 0, 3];
        let decoded: Vec<_> = instructions(&code).map(|i| (i.bci, i.op)).collect();
        assert_eq!(decoded, [0, 1, 3].map(|bci| (bci, Op::Load(BasicType::Long, 3))));
    }

    #[test]
    fn switches_give_the_position_of_each_offset() {
        for (opcode, words, cases) in [
            (Opcode::Tableswitch, &[9, -1, 0, 20, -1][..], [(-1, 21, 16), (0, 0, 20)]),
            (Opcode::Lookupswitch, &[9, 2, 5, 20, 70, -1][..], [(5, 21, 16), (70, 0, 24)]),
        ] {
            let mut code = vec![0, opcode as u8, 0, 0];
            code.extend(words.iter().flat_map(|&word| i32::to_be_bytes(word)));
            let instruction = decode(&code, 1);
            assert_eq!(instruction.next_bci() as usize, code.len());
            let Op::Switch(switch) = instruction.op else { panic!("{instruction:?}") };
            assert_eq!((switch.default_target(), switch.default_position()), (10, 4));
            assert!(switch.cases().eq(cases.map(|(key, target, position)| Case { key, target, position })));
            assert_eq!(try_decode(&code[..code.len() - 1], 1), Err(DecodeError::Truncated));
        }
    }
}
