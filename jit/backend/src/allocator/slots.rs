//! Finishes an allocation: decides where each spilled value is stored, and lets values that are never live together
//! share a stack slot.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::registers::slot_of;
use super::scan::Scan;
use super::{Allocation, Location, Move, Root};
use crate::machine::function::Instruction;
use crate::machine::operand::VReg;
use crate::machine::registers::PReg;

/// A move that stores a value in its own slot.
#[derive(Clone, Copy)]
pub struct Spill {
    pub value: VReg,
    pub frequency: f32,
}

/// A root that is live across the safepoint `at`.
pub struct LiveRoot {
    pub at: u32,
    pub value: VReg,
    pub register: Option<PReg>,
    /// Whether it is in its slot, even if it is not stored at its definition.
    pub is_stored: bool,
}

/// What storing a value's definition would save.
#[derive(Clone, Copy, Default)]
struct Spills {
    count: u32,
    frequency: f32,
    at_definition: bool,
}

impl<I: Instruction> Scan<'_, I> {
    pub fn finish(self) -> Allocation {
        let mut spills = vec![Spills::default(); self.function.register_count()];
        for Spill { value, frequency } in self.moves.iter().filter_map(|&(_, spill)| spill) {
            spills[value.index()].count += 1;
            spills[value.index()].frequency += frequency;
        }
        // The sort is stable, so a store at a definition precedes any move that could overwrite its register.
        let mut moves = self.stores_at_definitions(&mut spills);
        let is_needed = |spill: &Option<Spill>| spill.is_none_or(|spill| !spills[spill.value.index()].at_definition);
        moves.extend(self.moves.iter().filter(|(_, spill)| is_needed(spill)).map(|&(other, _)| other));
        moves.sort_by_key(|other| other.before);

        let mut roots = Vec::with_capacity(self.roots.len());
        for &LiveRoot { at, value, register, is_stored } in &self.roots {
            let slot = (is_stored || spills[value.index()].at_definition).then(|| slot_of(value));
            let locations = register.map(Location::Register).into_iter().chain(slot);
            roots.extend(locations.map(|location| Root { at, location, content: self.function.content(value) }));
        }

        let (numbers, slots) = self.number_slots(&moves);
        let mut locations = self.locations;
        let in_moves = moves.iter_mut().flat_map(|other| [&mut other.from, &mut other.to]);
        for location in locations.iter_mut().chain(in_moves).chain(roots.iter_mut().map(|root| &mut root.location)) {
            if let Location::Slot(slot) = location {
                *slot = numbers[*slot as usize];
            }
        }
        Allocation { locations, moves, roots, slots }
    }

    /// The stores of the values that are cheaper to store once, as soon as they exist.
    fn stores_at_definitions(&self, spills: &mut [Spills]) -> Vec<Move> {
        let (blocks, code, mut stores) = (&self.function.blocks, &self.function.code, Vec::new());
        for (block, data) in blocks.iter().enumerate() {
            let mut is_cheaper = |value: VReg| {
                let Spills { count, frequency, at_definition } = &mut spills[value.index()];
                // Where the costs are about equal, one store is less code than several.
                *at_definition = *count > 0 && *frequency > data.frequency * if *count > 1 { 0.8 } else { 1.01 };
                *at_definition
            };
            let mut store =
                |before: usize, from, value| stores.push(Move { before: before as u32, from, to: slot_of(value) });
            for &parameter in data.parameters.iter().filter(|&&parameter| is_cheaper(parameter)) {
                let location = self.entries[block].location(parameter);
                location.register().into_iter().for_each(|_| store(data.indices().start, location, parameter));
            }
            for index in data.indices() {
                let located = code.operands(index).iter().zip(&self.locations[code.first_operand(index)..]);
                for (operand, &location) in located.filter(|(operand, _)| operand.is_def() && is_cheaper(operand.vreg))
                {
                    if index + 1 < data.indices().end {
                        store(index + 1, location, operand.vreg);
                    } else {
                        data.successors
                            .iter()
                            .for_each(|&next| store(blocks[next].indices().start, location, operand.vreg));
                    }
                }
            }
        }
        stores
    }

    /// The slot of each value that is ever stored, and how many slots there are.
    fn number_slots(&self, moves: &[Move]) -> (Vec<u32>, usize) {
        // A slot is taken from the first block that stores or needs its value to the last.
        const NEVER: (usize, usize) = (usize::MAX, 0);
        let mut spans = vec![NEVER; self.function.register_count()];
        let mut remaining = moves;
        for (block, data) in self.function.blocks.iter().enumerate() {
            let within = remaining.partition_point(|other| other.before < data.instructions.end);
            for other in remaining.split_off(..within).into_iter().flatten() {
                if let Location::Slot(value) = other.to {
                    spans[value as usize] = (block.min(spans[value as usize].0), block);
                }
            }
        }
        for block in 0..self.function.blocks.len() {
            for (value, _) in self.distances.live_in(block) {
                let span = &mut spans[value.index()];
                if *span != NEVER {
                    *span = (span.0.min(block), span.1.max(block));
                }
            }
        }
        let mut stored: Vec<usize> = (0..spans.len()).filter(|&value| spans[value] != NEVER).collect();
        stored.sort_by_key(|&value| spans[value].0);
        let (mut numbers, mut taken) = (vec![u32::MAX; spans.len()], BinaryHeap::new());
        for value in stored {
            let is_over = taken.peek().is_some_and(|&Reverse((end, _))| end < spans[value].0);
            let reused = if is_over { taken.pop().map(|Reverse((_, slot))| slot) } else { None };
            numbers[value] = reused.unwrap_or(taken.len() as u32);
            taken.push(Reverse((spans[value].1, numbers[value])));
        }
        (numbers, taken.len())
    }
}
