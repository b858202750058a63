//! Where values are at one point: in a register, in their slots, or in both.

use super::Location;
use crate::machine::operand::VReg;
use crate::machine::registers::{PReg, PRegSet};

/// What the registers hold at one point.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub values: [Option<VReg>; PReg::COUNT],
    pub occupied: PRegSet,
    /// Those whose value is in its slot as well.
    pub stored: PRegSet,
}

impl Registers {
    pub fn iter(&self) -> impl Iterator<Item = (PReg, VReg)> {
        self.occupied.iter().filter_map(|register| Some((register, self.values[register.index()]?)))
    }

    pub fn find(&self, value: VReg) -> Option<PReg> {
        (self.occupied & value.class().registers()).iter().find(|register| self.values[register.index()] == Some(value))
    }

    pub fn location(&self, value: VReg) -> Location {
        self.find(value).map_or(slot_of(value), Location::Register)
    }

    pub fn put(&mut self, register: PReg, value: VReg, is_stored: bool) {
        self.values[register.index()] = Some(value);
        self.occupied.add(register);
        if is_stored { self.stored.add(register) } else { self.stored.remove(register) }
    }

    pub fn clear(&mut self, register: PReg) {
        self.values[register.index()] = None;
        self.occupied.remove(register);
    }
}

pub fn slot_of(value: VReg) -> Location {
    Location::Slot(value.index() as u32)
}
