//! Virtual registers, and what an instruction demands of the places that they get.

use super::registers::{Class, PReg};

/// A virtual register. Its lowest bit is its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VReg(u32);

impl VReg {
    pub fn new(index: usize, class: Class) -> VReg {
        VReg((index as u32) << 1 | class as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize >> 1
    }

    pub fn class(self) -> Class {
        if self.0 & 1 == Class::General as u32 { Class::General } else { Class::Float }
    }
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reads it before writing any result.
    Use,
    /// Needs it until its end.
    LateUse,
    /// Writes it after reading all inputs, so it may share the register of one.
    Def,
    /// May write it at any time.
    EarlyDef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// A register or a stack slot.
    Any,
    Register,
    Fixed(PReg),
    /// The register of the operand before it, which the instruction overwrites.
    Reuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub vreg: VReg,
    pub role: Role,
    pub constraint: Constraint,
}

impl Operand {
    pub fn reg_use(vreg: VReg) -> Operand {
        Operand { vreg, role: Role::Use, constraint: Constraint::Register }
    }

    pub fn any_use(vreg: VReg) -> Operand {
        Operand { vreg, role: Role::Use, constraint: Constraint::Any }
    }

    pub fn reg_fixed_use(vreg: VReg, register: PReg) -> Operand {
        Operand { vreg, role: Role::Use, constraint: Constraint::Fixed(register) }
    }

    pub fn reg_use_at_end(vreg: VReg) -> Operand {
        Operand { vreg, role: Role::LateUse, constraint: Constraint::Register }
    }

    /// A value that only has to exist somewhere, as those of a frame state do. It never competes for a register.
    pub fn kept(vreg: VReg) -> Operand {
        Operand { vreg, role: Role::LateUse, constraint: Constraint::Any }
    }

    pub fn reg_def(vreg: VReg) -> Operand {
        Operand { vreg, role: Role::Def, constraint: Constraint::Register }
    }

    pub fn reg_fixed_def(vreg: VReg, register: PReg) -> Operand {
        Operand { vreg, role: Role::Def, constraint: Constraint::Fixed(register) }
    }

    pub fn reg_reuse_def(vreg: VReg) -> Operand {
        Operand { vreg, role: Role::Def, constraint: Constraint::Reuse }
    }

    pub fn reg_def_at_start(vreg: VReg) -> Operand {
        Operand { vreg, role: Role::EarlyDef, constraint: Constraint::Register }
    }

    pub fn reg_fixed_def_at_start(vreg: VReg, register: PReg) -> Operand {
        Operand { vreg, role: Role::EarlyDef, constraint: Constraint::Fixed(register) }
    }

    pub fn is_def(self) -> bool {
        matches!(self.role, Role::Def | Role::EarlyDef)
    }

    /// Whether it is made by [`Operand::kept`].
    pub fn is_kept(self) -> bool {
        self.role == Role::LateUse && self.constraint == Constraint::Any
    }
}
