//! The table of opcodes (JVMS 6.5).

use std::fmt;

use crate::BasicType;

bitflags::bitflags! {
    /// What an instruction may do, beside its effect on the operand stack.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// It may throw an exception.
        const THROWS = 1;
        /// It names branch targets.
        const BRANCHES = 2;
        /// Control never falls through to the next instruction.
        const ENDS = 4;
        /// Its first operand is a constant-pool index.
        const POOL = 8;
        /// It calls a method.
        const INVOKES = 16;
    }
}

/// The values that an instruction takes from the operand stack and puts on it, deepest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackEffect {
    pub pops: &'static [BasicType],
    pub pushes: &'static [BasicType],
}

struct Row {
    mnemonic: &'static str,
    length: u8,
    effect: Option<StackEffect>,
    traits: Traits,
}

macro_rules! effect {
    (_) => { None };
    (([$($pop:ident),*] -> [$($push:ident),*])) => {
        Some(StackEffect { pops: &[$(BasicType::$pop),*], pushes: &[$(BasicType::$push),*] })
    };
}

macro_rules! opcodes {
    ($($name:ident = $byte:literal, $mnemonic:literal, $length:literal, $effect:tt, [$($flag:ident),*];)*) => {
        /// The first byte of an instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Opcode {
            $($name = $byte,)*
        }

        impl Opcode {
            /// All opcodes. Each one's index is its byte.
            pub const ALL: [Opcode; Opcode::COUNT] = [$(Opcode::$name),*];

            /// The opcode that `byte` encodes.
            #[inline]
            pub const fn from_u8(byte: u8) -> Option<Opcode> {
                match byte {
                    $($byte => Some(Opcode::$name),)*
                    _ => None,
                }
            }
        }

        static ROWS: [Row; Opcode::COUNT] = [$(Row {
            mnemonic: $mnemonic,
            length: $length,
            effect: effect!($effect),
            traits: Traits::empty()$(.union(Traits::$flag))*,
        }),*];
    };
}

impl Opcode {
    /// The number of opcodes, and so the first byte that is not one.
    pub const COUNT: usize = 202;

    /// The name in the specification.
    pub fn mnemonic(self) -> &'static str {
        ROWS[self as usize].mnemonic
    }

    /// The instruction's length in bytes. It is not fixed for the switches and `wide`.
    #[inline]
    pub fn fixed_length(self) -> Option<u32> {
        Some(ROWS[self as usize].length.into()).filter(|&length| length != 0)
    }

    /// The effect on the operand stack, unless it depends on an operand or on what the stack holds.
    #[inline]
    pub fn stack_effect(self) -> Option<StackEffect> {
        ROWS[self as usize].effect
    }

    /// What else the instruction may do.
    #[inline]
    pub fn traits(self) -> Traits {
        ROWS[self as usize].traits
    }

    /// Whether the instruction may throw.
    #[inline]
    pub fn can_throw(self) -> bool {
        self.traits().contains(Traits::THROWS)
    }

    /// Whether control may go on to the next instruction.
    #[inline]
    pub fn falls_through(self) -> bool {
        !self.traits().contains(Traits::ENDS)
    }

    /// Whether this is one of the five `invoke` instructions.
    #[inline]
    pub fn is_invoke(self) -> bool {
        self.traits().contains(Traits::INVOKES)
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.mnemonic())
    }
}

// Name, byte, mnemonic, length (0 if it varies), stack effect (_ if it varies), traits.
opcodes! {
    Nop = 0x00, "nop", 1, ([] -> []), [];
    AconstNull = 0x01, "aconst_null", 1, ([] -> [Reference]), [];
    IconstM1 = 0x02, "iconst_m1", 1, ([] -> [Int]), [];
    Iconst0 = 0x03, "iconst_0", 1, ([] -> [Int]), [];
    Iconst1 = 0x04, "iconst_1", 1, ([] -> [Int]), [];
    Iconst2 = 0x05, "iconst_2", 1, ([] -> [Int]), [];
    Iconst3 = 0x06, "iconst_3", 1, ([] -> [Int]), [];
    Iconst4 = 0x07, "iconst_4", 1, ([] -> [Int]), [];
    Iconst5 = 0x08, "iconst_5", 1, ([] -> [Int]), [];
    Lconst0 = 0x09, "lconst_0", 1, ([] -> [Long]), [];
    Lconst1 = 0x0a, "lconst_1", 1, ([] -> [Long]), [];
    Fconst0 = 0x0b, "fconst_0", 1, ([] -> [Float]), [];
    Fconst1 = 0x0c, "fconst_1", 1, ([] -> [Float]), [];
    Fconst2 = 0x0d, "fconst_2", 1, ([] -> [Float]), [];
    Dconst0 = 0x0e, "dconst_0", 1, ([] -> [Double]), [];
    Dconst1 = 0x0f, "dconst_1", 1, ([] -> [Double]), [];
    Bipush = 0x10, "bipush", 2, ([] -> [Int]), [];
    Sipush = 0x11, "sipush", 3, ([] -> [Int]), [];
    Ldc = 0x12, "ldc", 2, _, [THROWS, POOL];
    LdcW = 0x13, "ldc_w", 3, _, [THROWS, POOL];
    Ldc2W = 0x14, "ldc2_w", 3, _, [THROWS, POOL];
    Iload = 0x15, "iload", 2, ([] -> [Int]), [];
    Lload = 0x16, "lload", 2, ([] -> [Long]), [];
    Fload = 0x17, "fload", 2, ([] -> [Float]), [];
    Dload = 0x18, "dload", 2, ([] -> [Double]), [];
    Aload = 0x19, "aload", 2, ([] -> [Reference]), [];
    Iload0 = 0x1a, "iload_0", 1, ([] -> [Int]), [];
    Iload1 = 0x1b, "iload_1", 1, ([] -> [Int]), [];
    Iload2 = 0x1c, "iload_2", 1, ([] -> [Int]), [];
    Iload3 = 0x1d, "iload_3", 1, ([] -> [Int]), [];
    Lload0 = 0x1e, "lload_0", 1, ([] -> [Long]), [];
    Lload1 = 0x1f, "lload_1", 1, ([] -> [Long]), [];
    Lload2 = 0x20, "lload_2", 1, ([] -> [Long]), [];
    Lload3 = 0x21, "lload_3", 1, ([] -> [Long]), [];
    Fload0 = 0x22, "fload_0", 1, ([] -> [Float]), [];
    Fload1 = 0x23, "fload_1", 1, ([] -> [Float]), [];
    Fload2 = 0x24, "fload_2", 1, ([] -> [Float]), [];
    Fload3 = 0x25, "fload_3", 1, ([] -> [Float]), [];
    Dload0 = 0x26, "dload_0", 1, ([] -> [Double]), [];
    Dload1 = 0x27, "dload_1", 1, ([] -> [Double]), [];
    Dload2 = 0x28, "dload_2", 1, ([] -> [Double]), [];
    Dload3 = 0x29, "dload_3", 1, ([] -> [Double]), [];
    Aload0 = 0x2a, "aload_0", 1, ([] -> [Reference]), [];
    Aload1 = 0x2b, "aload_1", 1, ([] -> [Reference]), [];
    Aload2 = 0x2c, "aload_2", 1, ([] -> [Reference]), [];
    Aload3 = 0x2d, "aload_3", 1, ([] -> [Reference]), [];
    Iaload = 0x2e, "iaload", 1, ([Reference, Int] -> [Int]), [THROWS];
    Laload = 0x2f, "laload", 1, ([Reference, Int] -> [Long]), [THROWS];
    Faload = 0x30, "faload", 1, ([Reference, Int] -> [Float]), [THROWS];
    Daload = 0x31, "daload", 1, ([Reference, Int] -> [Double]), [THROWS];
    Aaload = 0x32, "aaload", 1, ([Reference, Int] -> [Reference]), [THROWS];
    Baload = 0x33, "baload", 1, ([Reference, Int] -> [Int]), [THROWS];
    Caload = 0x34, "caload", 1, ([Reference, Int] -> [Int]), [THROWS];
    Saload = 0x35, "saload", 1, ([Reference, Int] -> [Int]), [THROWS];
    Istore = 0x36, "istore", 2, ([Int] -> []), [];
    Lstore = 0x37, "lstore", 2, ([Long] -> []), [];
    Fstore = 0x38, "fstore", 2, ([Float] -> []), [];
    Dstore = 0x39, "dstore", 2, ([Double] -> []), [];
    Astore = 0x3a, "astore", 2, ([Reference] -> []), [];
    Istore0 = 0x3b, "istore_0", 1, ([Int] -> []), [];
    Istore1 = 0x3c, "istore_1", 1, ([Int] -> []), [];
    Istore2 = 0x3d, "istore_2", 1, ([Int] -> []), [];
    Istore3 = 0x3e, "istore_3", 1, ([Int] -> []), [];
    Lstore0 = 0x3f, "lstore_0", 1, ([Long] -> []), [];
    Lstore1 = 0x40, "lstore_1", 1, ([Long] -> []), [];
    Lstore2 = 0x41, "lstore_2", 1, ([Long] -> []), [];
    Lstore3 = 0x42, "lstore_3", 1, ([Long] -> []), [];
    Fstore0 = 0x43, "fstore_0", 1, ([Float] -> []), [];
    Fstore1 = 0x44, "fstore_1", 1, ([Float] -> []), [];
    Fstore2 = 0x45, "fstore_2", 1, ([Float] -> []), [];
    Fstore3 = 0x46, "fstore_3", 1, ([Float] -> []), [];
    Dstore0 = 0x47, "dstore_0", 1, ([Double] -> []), [];
    Dstore1 = 0x48, "dstore_1", 1, ([Double] -> []), [];
    Dstore2 = 0x49, "dstore_2", 1, ([Double] -> []), [];
    Dstore3 = 0x4a, "dstore_3", 1, ([Double] -> []), [];
    Astore0 = 0x4b, "astore_0", 1, ([Reference] -> []), [];
    Astore1 = 0x4c, "astore_1", 1, ([Reference] -> []), [];
    Astore2 = 0x4d, "astore_2", 1, ([Reference] -> []), [];
    Astore3 = 0x4e, "astore_3", 1, ([Reference] -> []), [];
    Iastore = 0x4f, "iastore", 1, ([Reference, Int, Int] -> []), [THROWS];
    Lastore = 0x50, "lastore", 1, ([Reference, Int, Long] -> []), [THROWS];
    Fastore = 0x51, "fastore", 1, ([Reference, Int, Float] -> []), [THROWS];
    Dastore = 0x52, "dastore", 1, ([Reference, Int, Double] -> []), [THROWS];
    Aastore = 0x53, "aastore", 1, ([Reference, Int, Reference] -> []), [THROWS];
    Bastore = 0x54, "bastore", 1, ([Reference, Int, Int] -> []), [THROWS];
    Castore = 0x55, "castore", 1, ([Reference, Int, Int] -> []), [THROWS];
    Sastore = 0x56, "sastore", 1, ([Reference, Int, Int] -> []), [THROWS];
    Pop = 0x57, "pop", 1, _, [];
    Pop2 = 0x58, "pop2", 1, _, [];
    Dup = 0x59, "dup", 1, _, [];
    DupX1 = 0x5a, "dup_x1", 1, _, [];
    DupX2 = 0x5b, "dup_x2", 1, _, [];
    Dup2 = 0x5c, "dup2", 1, _, [];
    Dup2X1 = 0x5d, "dup2_x1", 1, _, [];
    Dup2X2 = 0x5e, "dup2_x2", 1, _, [];
    Swap = 0x5f, "swap", 1, _, [];
    Iadd = 0x60, "iadd", 1, ([Int, Int] -> [Int]), [];
    Ladd = 0x61, "ladd", 1, ([Long, Long] -> [Long]), [];
    Fadd = 0x62, "fadd", 1, ([Float, Float] -> [Float]), [];
    Dadd = 0x63, "dadd", 1, ([Double, Double] -> [Double]), [];
    Isub = 0x64, "isub", 1, ([Int, Int] -> [Int]), [];
    Lsub = 0x65, "lsub", 1, ([Long, Long] -> [Long]), [];
    Fsub = 0x66, "fsub", 1, ([Float, Float] -> [Float]), [];
    Dsub = 0x67, "dsub", 1, ([Double, Double] -> [Double]), [];
    Imul = 0x68, "imul", 1, ([Int, Int] -> [Int]), [];
    Lmul = 0x69, "lmul", 1, ([Long, Long] -> [Long]), [];
    Fmul = 0x6a, "fmul", 1, ([Float, Float] -> [Float]), [];
    Dmul = 0x6b, "dmul", 1, ([Double, Double] -> [Double]), [];
    Idiv = 0x6c, "idiv", 1, ([Int, Int] -> [Int]), [THROWS];
    Ldiv = 0x6d, "ldiv", 1, ([Long, Long] -> [Long]), [THROWS];
    Fdiv = 0x6e, "fdiv", 1, ([Float, Float] -> [Float]), [];
    Ddiv = 0x6f, "ddiv", 1, ([Double, Double] -> [Double]), [];
    Irem = 0x70, "irem", 1, ([Int, Int] -> [Int]), [THROWS];
    Lrem = 0x71, "lrem", 1, ([Long, Long] -> [Long]), [THROWS];
    Frem = 0x72, "frem", 1, ([Float, Float] -> [Float]), [];
    Drem = 0x73, "drem", 1, ([Double, Double] -> [Double]), [];
    Ineg = 0x74, "ineg", 1, ([Int] -> [Int]), [];
    Lneg = 0x75, "lneg", 1, ([Long] -> [Long]), [];
    Fneg = 0x76, "fneg", 1, ([Float] -> [Float]), [];
    Dneg = 0x77, "dneg", 1, ([Double] -> [Double]), [];
    Ishl = 0x78, "ishl", 1, ([Int, Int] -> [Int]), [];
    Lshl = 0x79, "lshl", 1, ([Long, Int] -> [Long]), [];
    Ishr = 0x7a, "ishr", 1, ([Int, Int] -> [Int]), [];
    Lshr = 0x7b, "lshr", 1, ([Long, Int] -> [Long]), [];
    Iushr = 0x7c, "iushr", 1, ([Int, Int] -> [Int]), [];
    Lushr = 0x7d, "lushr", 1, ([Long, Int] -> [Long]), [];
    Iand = 0x7e, "iand", 1, ([Int, Int] -> [Int]), [];
    Land = 0x7f, "land", 1, ([Long, Long] -> [Long]), [];
    Ior = 0x80, "ior", 1, ([Int, Int] -> [Int]), [];
    Lor = 0x81, "lor", 1, ([Long, Long] -> [Long]), [];
    Ixor = 0x82, "ixor", 1, ([Int, Int] -> [Int]), [];
    Lxor = 0x83, "lxor", 1, ([Long, Long] -> [Long]), [];
    Iinc = 0x84, "iinc", 3, ([] -> []), [];
    I2l = 0x85, "i2l", 1, ([Int] -> [Long]), [];
    I2f = 0x86, "i2f", 1, ([Int] -> [Float]), [];
    I2d = 0x87, "i2d", 1, ([Int] -> [Double]), [];
    L2i = 0x88, "l2i", 1, ([Long] -> [Int]), [];
    L2f = 0x89, "l2f", 1, ([Long] -> [Float]), [];
    L2d = 0x8a, "l2d", 1, ([Long] -> [Double]), [];
    F2i = 0x8b, "f2i", 1, ([Float] -> [Int]), [];
    F2l = 0x8c, "f2l", 1, ([Float] -> [Long]), [];
    F2d = 0x8d, "f2d", 1, ([Float] -> [Double]), [];
    D2i = 0x8e, "d2i", 1, ([Double] -> [Int]), [];
    D2l = 0x8f, "d2l", 1, ([Double] -> [Long]), [];
    D2f = 0x90, "d2f", 1, ([Double] -> [Float]), [];
    I2b = 0x91, "i2b", 1, ([Int] -> [Int]), [];
    I2c = 0x92, "i2c", 1, ([Int] -> [Int]), [];
    I2s = 0x93, "i2s", 1, ([Int] -> [Int]), [];
    Lcmp = 0x94, "lcmp", 1, ([Long, Long] -> [Int]), [];
    Fcmpl = 0x95, "fcmpl", 1, ([Float, Float] -> [Int]), [];
    Fcmpg = 0x96, "fcmpg", 1, ([Float, Float] -> [Int]), [];
    Dcmpl = 0x97, "dcmpl", 1, ([Double, Double] -> [Int]), [];
    Dcmpg = 0x98, "dcmpg", 1, ([Double, Double] -> [Int]), [];
    Ifeq = 0x99, "ifeq", 3, ([Int] -> []), [BRANCHES];
    Ifne = 0x9a, "ifne", 3, ([Int] -> []), [BRANCHES];
    Iflt = 0x9b, "iflt", 3, ([Int] -> []), [BRANCHES];
    Ifge = 0x9c, "ifge", 3, ([Int] -> []), [BRANCHES];
    Ifgt = 0x9d, "ifgt", 3, ([Int] -> []), [BRANCHES];
    Ifle = 0x9e, "ifle", 3, ([Int] -> []), [BRANCHES];
    IfIcmpeq = 0x9f, "if_icmpeq", 3, ([Int, Int] -> []), [BRANCHES];
    IfIcmpne = 0xa0, "if_icmpne", 3, ([Int, Int] -> []), [BRANCHES];
    IfIcmplt = 0xa1, "if_icmplt", 3, ([Int, Int] -> []), [BRANCHES];
    IfIcmpge = 0xa2, "if_icmpge", 3, ([Int, Int] -> []), [BRANCHES];
    IfIcmpgt = 0xa3, "if_icmpgt", 3, ([Int, Int] -> []), [BRANCHES];
    IfIcmple = 0xa4, "if_icmple", 3, ([Int, Int] -> []), [BRANCHES];
    IfAcmpeq = 0xa5, "if_acmpeq", 3, ([Reference, Reference] -> []), [BRANCHES];
    IfAcmpne = 0xa6, "if_acmpne", 3, ([Reference, Reference] -> []), [BRANCHES];
    Goto = 0xa7, "goto", 3, ([] -> []), [BRANCHES, ENDS];
    Jsr = 0xa8, "jsr", 3, _, [BRANCHES, ENDS];
    Ret = 0xa9, "ret", 2, ([] -> []), [ENDS];
    Tableswitch = 0xaa, "tableswitch", 0, ([Int] -> []), [BRANCHES, ENDS];
    Lookupswitch = 0xab, "lookupswitch", 0, ([Int] -> []), [BRANCHES, ENDS];
    Ireturn = 0xac, "ireturn", 1, ([Int] -> []), [THROWS, ENDS];
    Lreturn = 0xad, "lreturn", 1, ([Long] -> []), [THROWS, ENDS];
    Freturn = 0xae, "freturn", 1, ([Float] -> []), [THROWS, ENDS];
    Dreturn = 0xaf, "dreturn", 1, ([Double] -> []), [THROWS, ENDS];
    Areturn = 0xb0, "areturn", 1, ([Reference] -> []), [THROWS, ENDS];
    Return = 0xb1, "return", 1, ([] -> []), [THROWS, ENDS];
    Getstatic = 0xb2, "getstatic", 3, _, [THROWS, POOL];
    Putstatic = 0xb3, "putstatic", 3, _, [THROWS, POOL];
    Getfield = 0xb4, "getfield", 3, _, [THROWS, POOL];
    Putfield = 0xb5, "putfield", 3, _, [THROWS, POOL];
    Invokevirtual = 0xb6, "invokevirtual", 3, _, [THROWS, POOL, INVOKES];
    Invokespecial = 0xb7, "invokespecial", 3, _, [THROWS, POOL, INVOKES];
    Invokestatic = 0xb8, "invokestatic", 3, _, [THROWS, POOL, INVOKES];
    Invokeinterface = 0xb9, "invokeinterface", 5, _, [THROWS, POOL, INVOKES];
    Invokedynamic = 0xba, "invokedynamic", 5, _, [THROWS, POOL, INVOKES];
    New = 0xbb, "new", 3, ([] -> [Reference]), [THROWS, POOL];
    Newarray = 0xbc, "newarray", 2, ([Int] -> [Reference]), [THROWS];
    Anewarray = 0xbd, "anewarray", 3, ([Int] -> [Reference]), [THROWS, POOL];
    Arraylength = 0xbe, "arraylength", 1, ([Reference] -> [Int]), [THROWS];
    Athrow = 0xbf, "athrow", 1, ([Reference] -> []), [THROWS, ENDS];
    Checkcast = 0xc0, "checkcast", 3, ([Reference] -> [Reference]), [THROWS, POOL];
    Instanceof = 0xc1, "instanceof", 3, ([Reference] -> [Int]), [THROWS, POOL];
    Monitorenter = 0xc2, "monitorenter", 1, ([Reference] -> []), [THROWS];
    Monitorexit = 0xc3, "monitorexit", 1, ([Reference] -> []), [THROWS];
    Wide = 0xc4, "wide", 0, _, [];
    Multianewarray = 0xc5, "multianewarray", 4, _, [THROWS, POOL];
    Ifnull = 0xc6, "ifnull", 3, ([Reference] -> []), [BRANCHES];
    Ifnonnull = 0xc7, "ifnonnull", 3, ([Reference] -> []), [BRANCHES];
    GotoW = 0xc8, "goto_w", 5, ([] -> []), [BRANCHES, ENDS];
    JsrW = 0xc9, "jsr_w", 5, _, [BRANCHES, ENDS];
}
