//! The processor's registers, and which of them the allocator may hand out.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

pub use rjvm_x64::masm::{ARGUMENT_REGISTERS as ARGUMENTS, R11, RAX, RBP, RBX, RCX, RDI, RDX, RSP, THREAD};

/// Where an interpreted caller points to its arguments.
pub const R10: u8 = 10;
/// Free for any one instruction's expansion, like `r11`.
pub const XMM15: u8 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    General,
    Float,
}

impl Class {
    /// The registers of this class that can hold a value.
    pub const fn registers(self) -> PRegSet {
        match self {
            Class::General => PRegSet(0xffff & !(1 << RSP | 1 << RBP | 1 << R11 | 1 << THREAD)),
            Class::Float => PRegSet((0xffff & !(1 << XMM15)) << 16),
        }
    }
}

/// A physical register. The general ones come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PReg(u8);

/// The general register with this number in an instruction's encoding.
pub const fn general(number: u8) -> PReg {
    PReg(number)
}

/// The vector register with this number in an instruction's encoding.
pub const fn float(number: u8) -> PReg {
    PReg(16 + number)
}

impl PReg {
    pub const COUNT: usize = 32;

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Its number in an instruction's encoding.
    pub fn number(self) -> u8 {
        self.0 % 16
    }

    pub fn class(self) -> Class {
        if self.0 < 16 { Class::General } else { Class::Float }
    }
}

/// A set of physical registers. It iterates in ascending order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PRegSet(u32);

/// Every register that can hold a value.
pub const ALLOCATABLE: PRegSet = PRegSet(Class::General.registers().0 | Class::Float.registers().0);
/// Those of them that a C function preserves.
pub const PRESERVED_BY_C: PRegSet = PRegSet(1 << RBX | 1 << 12 | 1 << 13 | 1 << 14);

impl PRegSet {
    pub const EMPTY: PRegSet = PRegSet(0);

    pub fn contains(self, register: PReg) -> bool {
        self.0 >> register.0 & 1 == 1
    }

    pub fn add(&mut self, register: PReg) {
        self.0 |= 1 << register.0;
    }

    pub fn remove(&mut self, register: PReg) {
        self.0 &= !(1 << register.0);
    }

    pub fn iter(mut self) -> impl Iterator<Item = PReg> {
        std::iter::from_fn(move || self.first().inspect(|&register| self.remove(register)))
    }

    pub fn first(self) -> Option<PReg> {
        (self.0 != 0).then(|| PReg(self.0.trailing_zeros() as u8))
    }

    pub fn size(self) -> usize {
        self.0.count_ones() as usize
    }
}

impl BitOr for PRegSet {
    type Output = PRegSet;

    fn bitor(self, other: PRegSet) -> PRegSet {
        PRegSet(self.0 | other.0)
    }
}

impl BitOrAssign for PRegSet {
    fn bitor_assign(&mut self, other: PRegSet) {
        self.0 |= other.0;
    }
}

impl BitAnd for PRegSet {
    type Output = PRegSet;

    fn bitand(self, other: PRegSet) -> PRegSet {
        PRegSet(self.0 & other.0)
    }
}

impl Sub for PRegSet {
    type Output = PRegSet;

    fn sub(self, other: PRegSet) -> PRegSet {
        PRegSet(self.0 & !other.0)
    }
}
