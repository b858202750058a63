//! Decides what the registers hold where control flow merges, and makes each edge into such a block agree.

use smallvec::SmallVec;

use super::distances::{CALL, DEAD, Distance, ONLY_KEPT};
use super::registers::Registers;
use super::scan::Scan;
use super::{Move, moves};
use crate::machine::function::{BlockData, Instruction};
use crate::machine::operand::VReg;
use crate::machine::registers::{Class, PReg};

/// If a value is in its slot on this share of the paths into a merge, the other paths store it too.
const MOSTLY_STORED: f32 = 0.8;
/// How many registers of a class a loop's header leaves free if the loop needs more than there are.
const SPARE_IN_LOOP: usize = 2;

/// A value that is live at a merge.
#[derive(Clone, Copy)]
struct Candidate {
    value: VReg,
    distance: Distance,
    is_parameter: bool,
    /// Where the likeliest predecessor has it or, for a parameter, its argument.
    register: Option<PReg>,
}

fn is_merge(block: &BlockData) -> bool {
    block.predecessors.len() > 1 || !block.parameters.is_empty()
}

impl<I: Instruction> Scan<'_, I> {
    pub(super) fn registers_on_entry(&mut self, block: usize) -> Registers {
        let blocks = &self.function.blocks;
        let earlier = blocks[block].predecessors.iter().copied().filter(|&predecessor| predecessor < block);
        let Some(likeliest) = earlier.max_by(|&a, &b| blocks[a].frequency.total_cmp(&blocks[b].frequency)) else {
            return Registers::default();
        };
        let mut registers = self.exits[likeliest];
        if is_merge(&blocks[block]) {
            return self.merge(block, likeliest);
        }
        let dead = self.exits[likeliest].iter().filter(|(_, value)| self.values[value.index()].next_use == DEAD);
        dead.for_each(|(register, _)| registers.clear(register));
        registers
    }

    fn merge(&mut self, block: usize, likeliest: usize) -> Registers {
        let (arguments, exit) = (&self.function.blocks[likeliest].arguments, self.exits[likeliest]);
        let candidate = |(index, &(value, distance)): (usize, &(VReg, Distance))| {
            let argument = arguments.get(index).copied();
            Candidate {
                value,
                distance,
                is_parameter: argument.is_some(),
                register: exit.find(argument.unwrap_or(value)),
            }
        };
        let mut candidates: SmallVec<Candidate, 32> =
            self.distances.live_in(block).iter().enumerate().map(candidate).collect();
        candidates.retain(|candidate| candidate.distance != DEAD);
        candidates.sort_by_key(|candidate| candidate.distance);
        let is_loop = self.distances.loop_ends[block].is_some();
        let mut rooms = [Class::General, Class::Float].map(|class| self.room(block, class, &candidates));
        candidates.retain(|candidate| {
            let (for_near, for_far) = &mut rooms[candidate.value.class() as usize];
            let is_near = candidate.distance < CALL;
            let is_wanted = candidate.register.is_some() || is_near && (is_loop || candidate.is_parameter);
            let is_taken = is_wanted && *for_near > 0 && (is_near || *for_far > 0);
            *for_near -= usize::from(is_taken);
            *for_far -= usize::from(is_taken && !is_near);
            is_taken
        });

        // Values stay where they are if they can. Parameters come second, since one may repeat a value that lives on.
        let mut registers = Registers::default();
        // One that only goes on to a loop's header does best to arrive in the register that it has there.
        for (parameters, by_heir) in [(false, false), (true, true), (true, false)] {
            candidates.retain(|candidate| {
                let stays = if by_heir { self.register_at_header(block, candidate.value) } else { candidate.register }
                    .filter(|&register| candidate.is_parameter == parameters && !registers.occupied.contains(register));
                stays.inspect(|&register| self.place(&mut registers, block, register, *candidate)).is_none()
            });
        }
        for candidate in candidates {
            let free = candidate.value.class().registers() - registers.occupied;
            let register = self.hint(candidate.value).filter(|&hint| free.contains(hint)).or(free.first());
            self.place(&mut registers, block, register.expect("no more values were taken than fit"), candidate);
        }
        registers
    }

    /// Where the header of a loop around a block has the parameter that a value is passed to.
    fn register_at_header(&self, block: usize, value: VReg) -> Option<PReg> {
        let (heir, &header) = self.values[value.index()].heir.zip(self.loops.last())?;
        let is_next =
            self.function.blocks[header].parameters.contains(&heir) && self.distances.loop_ends[block].is_none();
        self.entries[header].find(heir).filter(|_| is_next)
    }

    /// How many values of a class get a register at a merge, and how many of those may be far from their next use.
    fn room(&self, block: usize, class: Class, candidates: &[Candidate]) -> (usize, usize) {
        let available = class.registers().size();
        let Some(end) = self.distances.loop_ends[block] else { return (available, available) };
        // A far value that the loop evicts would be loaded again on every back edge, for nothing.
        let (blocks, code) = (&self.function.blocks, &self.function.code);
        let warm = || (block..=end).filter(|&other| !blocks[other].cold || blocks[block].cold);
        let calls =
            warm().flat_map(|other| blocks[other].indices()).any(|index| code.instruction(index).clobbers().size() > 0);
        let pressure = warm().map(|other| self.distances.pressures[other][class as usize]).max().unwrap_or(0);
        let is_idle = |candidate: &&Candidate| candidate.value.class() == class && candidate.distance >= CALL;
        let needed = pressure.saturating_sub(candidates.iter().filter(is_idle).count()) + 1;
        let for_near = if needed > available { available - SPARE_IN_LOOP } else { available };
        (for_near, if calls { 0 } else { available.saturating_sub(needed) })
    }

    fn place(&mut self, registers: &mut Registers, block: usize, register: PReg, candidate: Candidate) {
        let (blocks, value) = (&self.function.blocks, candidate.value);
        let (mut total, mut stored) = (0.0, 0.0);
        for &predecessor in blocks[block].predecessors.iter().filter(|&&other| other < block && !candidate.is_parameter)
        {
            let (exit, frequency) = (&self.exits[predecessor], blocks[predecessor].frequency + f32::MIN_POSITIVE);
            total += frequency;
            stored +=
                if exit.find(value).is_none_or(|register| exit.stored.contains(register)) { frequency } else { 0.0 };
        }
        registers.put(register, value, stored > MOSTLY_STORED * total);
        if candidate.distance < ONLY_KEPT || candidate.is_parameter {
            self.values[value.index()].hint = Some(register);
        }
    }

    /// Adds the moves at the end of each predecessor of a merge.
    pub fn connect_merges(&mut self) {
        let blocks = &self.function.blocks;
        for (block, data) in blocks.iter().enumerate().filter(|(_, data)| is_merge(data)) {
            let (entry, live) = (self.entries[block], self.distances.live_in(block));
            for &predecessor in &data.predecessors {
                let (exit, jump) = (self.exits[predecessor], blocks[predecessor].indices().end - 1);
                let mut copies = SmallVec::<_, 16>::new();
                for (index, &(value, _)) in live.iter().enumerate().filter(|(_, (_, distance))| *distance != DEAD) {
                    let to = entry.location(value);
                    if let Some(&argument) = blocks[predecessor].arguments.get(index) {
                        copies.push((exit.location(argument), to));
                        continue;
                    }
                    let from = exit.location(value);
                    let must_be_stored = to.register().is_none_or(|register| entry.stored.contains(register));
                    if let Some(register) =
                        from.register().filter(|&from| must_be_stored && !exit.stored.contains(from))
                    {
                        self.spill(predecessor, jump, register, value);
                    }
                    copies.extend(to.register().map(|_| (from, to)));
                }
                moves::in_sequence(&mut copies, |from, to| {
                    self.moves.push((Move { before: jump as u32, from, to }, None))
                });
            }
        }
    }
}
