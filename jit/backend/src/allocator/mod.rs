//! Register allocation, in one forward pass over a function in SSA form.
//!
//! A value is in at most one register, and has at most one stack slot for all its life. When registers run out, the
//! value whose next use is furthest away gives up its own (Belady's rule), where calls, unlikely branches and loop
//! exits count as long distances. A value is stored where it loses its register, or once at its definition if the
//! profile makes that cheaper. Each merge takes over the registers of its likeliest predecessor, and the other edges
//! get the moves.
//!
//! Invariant: a safepoint lists every copy of a root that is read later, so the collector leaves none of them stale.

mod distances;
mod merges;
mod moves;
mod registers;
mod scan;
#[cfg(test)]
mod simulation;
mod slots;

use std::ops::Range;

use self::distances::Distances;
use self::scan::Scan;
use crate::machine::function::{Content, Function, Instruction};
use crate::machine::registers::PReg;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Register(PReg),
    /// A stack slot. Until slots are numbered, the number is that of the virtual register which owns it.
    Slot(u32),
}

impl Location {
    pub fn register(self) -> Option<PReg> {
        if let Location::Register(register) = self { Some(register) } else { None }
    }
}

/// A copy of eight bytes. It may use the scratch registers, and must leave the flags alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The instruction that it precedes.
    pub before: u32,
    pub from: Location,
    pub to: Location,
}

/// A place that holds a reference or an object's address during a safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Root {
    /// The safepoint's instruction.
    pub at: u32,
    pub location: Location,
    pub content: Content,
}

pub struct Allocation {
    /// The place of each operand, in the order of the function's operands.
    pub locations: Vec<Location>,
    /// In the order of execution.
    moves: Vec<Move>,
    roots: Vec<Root>,
    pub slots: usize,
}

impl Allocation {
    /// The moves before these instructions.
    pub fn moves(&self, instructions: Range<usize>) -> &[Move] {
        let first_before = |index| self.moves.partition_point(|other| (other.before as usize) < index);
        &self.moves[first_before(instructions.start)..first_before(instructions.end)]
    }

    /// The roots of a safepoint. No location appears twice.
    pub fn roots(&self, instruction: usize) -> &[Root] {
        let first_at = |index| self.roots.partition_point(|root| (root.at as usize) < index);
        &self.roots[first_at(instruction)..first_at(instruction + 1)]
    }
}

/// Finds a place for every operand of `function`.
pub fn allocate<I: Instruction>(function: &Function<I>) -> Allocation {
    let distances = Distances::new(function);
    let mut scan = Scan::new(function, &distances);
    (0..function.blocks.len()).for_each(|block| scan.block(block));
    scan.connect_merges();
    scan.finish()
}
