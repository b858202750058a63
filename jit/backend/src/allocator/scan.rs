//! The pass itself: keeps track of what each register holds, and meets the demands of one instruction after another.
//!
//! Invariant: a live value that is in no register is in its slot.

use smallvec::SmallVec;

use super::distances::{CALL, DEAD, Distance, Distances, ONLY_KEPT, further, length_of};
use super::registers::{Registers, slot_of};
use super::slots::{LiveRoot, Spill};
use super::{Location, Move, moves};
use crate::machine::function::{Function, Instruction};
use crate::machine::operand::{Constraint, Operand, Role, VReg};
use crate::machine::registers::{PReg, PRegSet, R11, general};

/// How many values a hint is followed through.
const HINT_STEPS: usize = 6;

/// What the pass knows about a virtual register.
#[derive(Clone, Copy)]
pub struct ValueInfo {
    pub register: Option<PReg>,
    /// The position of its next use in the current block's terms.
    pub next_use: Distance,
    /// The register in which it saves a move.
    pub hint: Option<PReg>,
    /// The value that takes over its register at best: a parameter that it is passed to, or a result that overwrites it.
    pub heir: Option<VReg>,
    pub is_parameter: bool,
}

pub struct Scan<'a, I> {
    pub function: &'a Function<I>,
    pub distances: &'a Distances,
    pub values: Vec<ValueInfo>,
    pub registers: Registers,
    /// The registers on entry to each block, and at its end.
    pub entries: Vec<Registers>,
    pub exits: Vec<Registers>,
    /// The headers of the loops around the current block.
    pub loops: Vec<usize>,
    pub locations: Vec<Location>,
    /// Spills are among them, and may be dropped in the end.
    pub moves: Vec<(Move, Option<Spill>)>,
    pub roots: Vec<LiveRoot>,
    /// For each operand of the current block, the next use of its value after its instruction.
    following_uses: Vec<Distance>,
    block: usize,
    index: usize,
    position: Distance,
    /// The registers that the current instruction has a claim on.
    locked: PRegSet,
}

impl<'a, I: Instruction> Scan<'a, I> {
    pub fn new(function: &'a Function<I>, distances: &'a Distances) -> Self {
        let mut values = vec![
            ValueInfo { register: None, next_use: DEAD, hint: None, heir: None, is_parameter: false };
            function.register_count()
        ];
        for pair in function.code.all_operands().windows(2).filter(|pair| pair[1].constraint == Constraint::Reuse) {
            values[pair[0].vreg.index()].heir = Some(pair[1].vreg);
        }
        for block in function.blocks.iter().filter(|block| !block.arguments.is_empty()) {
            for (argument, &parameter) in block.arguments.iter().zip(&function.blocks[block.successors[0]].parameters) {
                values[parameter.index()].is_parameter = true;
                let heir = &mut values[argument.index()].heir;
                if !block.cold || heir.is_none() {
                    *heir = Some(parameter);
                }
            }
        }
        Scan {
            function,
            distances,
            values,
            registers: Registers::default(),
            entries: Vec::with_capacity(function.blocks.len()),
            exits: Vec::with_capacity(function.blocks.len()),
            loops: Vec::new(),
            locations: vec![Location::Register(general(R11)); function.code.all_operands().len()],
            moves: Vec::new(),
            roots: Vec::new(),
            following_uses: Vec::new(),
            block: 0,
            index: 0,
            position: 0,
            locked: PRegSet::EMPTY,
        }
    }

    pub fn block(&mut self, block: usize) {
        let (function, distances) = (self.function, self.distances);
        self.block = block;
        self.loops.retain(|&header| distances.loop_ends[header] >= Some(block));
        self.find_next_uses();
        self.registers = self.registers_on_entry(block);
        for (register, value) in self.registers.iter() {
            self.values[value.index()].register = Some(register);
        }
        self.entries.push(self.registers);
        self.loops.extend(distances.loop_ends[block].map(|_| block));

        self.position = 0;
        for index in function.blocks[block].indices() {
            self.index = index;
            self.instruction();
            self.position += length_of(function.code.instruction(index));
        }

        self.exits.push(self.registers);
        self.registers.iter().for_each(|(_, value)| self.values[value.index()].register = None);
        distances.live_out(function, block, |value, _| self.values[value.index()].next_use = DEAD);
        function.blocks[block].parameters.iter().for_each(|parameter| self.values[parameter.index()].next_use = DEAD);
    }

    /// Fills `following_uses`, and leaves the first use of each value that is live on entry in its `next_use`.
    fn find_next_uses(&mut self) {
        let (code, indices) = (&self.function.code, self.function.blocks[self.block].indices());
        let mut position: Distance = indices.clone().map(|index| length_of(code.instruction(index))).sum();
        self.distances.live_out(self.function, self.block, |value, distance| {
            let next_use = &mut self.values[value.index()].next_use;
            *next_use = further(distance, position).min(*next_use);
        });
        self.following_uses.clear();
        for index in indices.rev() {
            position -= length_of(code.instruction(index));
            let operands = code.operands(index);
            self.following_uses.extend(operands.iter().rev().map(|operand| self.values[operand.vreg.index()].next_use));
            for operand in operands {
                let value = &mut self.values[operand.vreg.index()];
                value.next_use = match operand.role {
                    Role::Def | Role::EarlyDef => DEAD,
                    _ if operand.is_kept() => value.next_use.min(ONLY_KEPT),
                    _ => position,
                };
                if let Constraint::Fixed(register) = operand.constraint {
                    value.hint = Some(register);
                }
            }
        }
    }

    fn instruction(&mut self) {
        let code = &self.function.code;
        let (operands, first) = (code.operands(self.index), code.first_operand(self.index));
        for operand in operands {
            self.values[operand.vreg.index()].next_use = self.following_uses.pop().expect("each operand has an entry");
        }
        self.locked = PRegSet::EMPTY;
        self.take_fixed_registers(operands);
        let mut held = self.locked;

        // Inputs that are in registers already must not lose them to the others.
        for operand in operands.iter().filter(|operand| !operand.is_def() && !operand.is_kept()) {
            self.values[operand.vreg.index()].register.into_iter().for_each(|register| self.locked.add(register));
        }
        for (at, &operand) in operands.iter().enumerate() {
            let is_reused = operands.get(at + 1).is_some_and(|next| next.constraint == Constraint::Reuse);
            self.locations[first + at] = match operand.constraint {
                Constraint::Fixed(register) => Location::Register(register),
                _ if operand.is_def() || operand.is_kept() || is_reused => continue,
                Constraint::Any if !self.is_worth_loading(operand.vreg) => self.location(operand.vreg),
                _ => Location::Register(self.load(operand.vreg)),
            };
        }
        for (at, &operand) in operands.iter().enumerate() {
            let register = match (operand.role, operand.constraint) {
                (Role::LateUse, Constraint::Register) => self.load(operand.vreg),
                (Role::EarlyDef, Constraint::Register) => self.claim(operand.vreg),
                (_, Constraint::Reuse) => {
                    let register = self.copy_to_overwrite(operands[at - 1].vreg, operand.vreg, operands);
                    self.locations[first + at - 1] = Location::Register(register);
                    register
                }
                _ => continue,
            };
            self.locations[first + at] = Location::Register(register);
            held.add(register);
        }

        // From here on the inputs are read, and a result may take the register of one.
        self.locked = held;
        for operand in operands.iter().filter(|operand| operand.role == Role::Use) {
            if !self.outlives(operand.vreg, operands) {
                self.release(operand.vreg);
            }
        }
        for (at, operand) in operands.iter().enumerate() {
            if (operand.role, operand.constraint) == (Role::Def, Constraint::Register) {
                self.locations[first + at] = Location::Register(self.claim(operand.vreg));
            }
        }
        for (at, operand) in operands.iter().enumerate().filter(|(_, operand)| operand.is_kept()) {
            self.locations[first + at] = self.location(operand.vreg);
        }
        if code.instruction(self.index).is_safepoint() {
            self.note_roots(operands);
        }
        for (at, operand) in operands.iter().enumerate() {
            match (self.values[operand.vreg.index()].next_use, self.locations[first + at]) {
                (DEAD, _) => self.release(operand.vreg),
                (_, Location::Register(register)) if operand.is_def() => self.define(register, operand.vreg),
                _ => {}
            }
        }
    }

    /// Whether the value is needed after the current instruction has started to write its results.
    fn outlives(&self, value: VReg, operands: &[Operand]) -> bool {
        self.values[value.index()].next_use != DEAD
            || operands.iter().any(|operand| operand.vreg == value && operand.role == Role::LateUse)
    }

    /// Clears and locks the registers that the instruction names or clobbers, and puts its fixed inputs there.
    fn take_fixed_registers(&mut self, operands: &[Operand]) {
        let mut overwritten = self.function.code.instruction(self.index).clobbers();
        let mut inputs = SmallVec::<(Location, Location), 8>::new();
        for operand in operands {
            match operand.constraint {
                Constraint::Fixed(register) if operand.is_def() => overwritten.add(register),
                Constraint::Fixed(register) => {
                    inputs.push((self.location(operand.vreg), Location::Register(register)));
                    self.locked.add(register);
                }
                _ => {}
            }
        }
        self.locked |= overwritten;
        for register in (self.locked & self.registers.occupied).iter() {
            let value = self.registers.values[register.index()].expect("the register is occupied");
            if !overwritten.contains(register) && operands.contains(&Operand::reg_fixed_use(value, register)) {
                continue;
            }
            let is_other_input =
                |operand: &Operand| operand.vreg == value && !matches!(operand.constraint, Constraint::Fixed(_));
            let next_use = self.values[value.index()].next_use;
            if next_use == DEAD && !operands.iter().any(is_other_input) {
                self.release(value);
                continue;
            }
            let is_needed = next_use < ONLY_KEPT || !self.registers.stored.contains(register);
            match self.pick_free(value).filter(|_| is_needed) {
                Some(other) => self.relocate(value, register, other),
                None => self.evict(register),
            }
        }
        if !inputs.is_empty() {
            moves::in_sequence(&mut inputs, |from, to| self.copy(from, to));
        }
    }

    fn location(&self, value: VReg) -> Location {
        self.values[value.index()].register.map_or(slot_of(value), Location::Register)
    }

    /// Whether an input that may stay in memory should get a register all the same.
    fn is_worth_loading(&self, value: VReg) -> bool {
        self.values[value.index()].next_use < self.position + CALL / 8 && self.free_for(value).size() > 2
    }

    /// The locked register of an input, which is loaded if need be.
    fn load(&mut self, value: VReg) -> PReg {
        self.values[value.index()].register.unwrap_or_else(|| {
            let register = self.claim(value);
            self.copy(slot_of(value), Location::Register(register));
            self.occupy(register, value, true);
            register
        })
    }

    /// A locked register that holds `input`, and that the instruction may overwrite with `result`.
    fn copy_to_overwrite(&mut self, input: VReg, result: VReg, operands: &[Operand]) -> PReg {
        let ValueInfo { register, next_use, .. } = self.values[input.index()];
        if let Some(register) = register {
            if !self.outlives(input, operands) {
                return register;
            }
            if self.registers.stored.contains(register) && next_use >= self.position + CALL {
                self.evict(register);
                return register;
            }
            if let Some(other) = self.pick_free(input).filter(|_| self.hint(result) == Some(register)) {
                self.relocate(input, register, other);
                return register;
            }
        }
        let copy = self.claim(result);
        self.copy(self.location(input), Location::Register(copy));
        copy
    }

    fn free_for(&self, value: VReg) -> PRegSet {
        value.class().registers() - self.registers.occupied - self.locked
    }

    /// The register that the value or its heirs had, or are wanted in.
    pub fn hint(&self, value: VReg) -> Option<PReg> {
        let heirs = std::iter::successors(Some(value), |value| self.values[value.index()].heir);
        heirs.take(HINT_STEPS).find_map(|value| self.values[value.index()].hint)
    }

    fn pick_free(&self, value: VReg) -> Option<PReg> {
        let free = self.free_for(value);
        // The registers of the loop's header are wanted back by the end of the iteration.
        let wanted = self.loops.last().map_or(PRegSet::EMPTY, |&header| self.entries[header].occupied);
        self.hint(value).filter(|&hint| free.contains(hint)).or((free - wanted).first()).or(free.first())
    }

    /// Empties and locks a register for the value.
    fn claim(&mut self, value: VReg) -> PReg {
        let register = self.pick_free(value).unwrap_or_else(|| {
            let candidates = self
                .registers
                .iter()
                .filter(|&(register, other)| other.class() == value.class() && !self.locked.contains(register));
            let expendability = |&(register, other): &(PReg, VReg)| {
                let distance = self.values[other.index()].next_use - self.position;
                distance.saturating_mul(if self.registers.stored.contains(register) { 2 } else { 1 })
            };
            let (victim, _) = candidates.max_by_key(expendability).expect("no instruction needs all registers");
            self.evict(victim);
            victim
        });
        self.locked.add(register);
        register
    }

    fn evict(&mut self, register: PReg) {
        let value = self.registers.values[register.index()].expect("the register is occupied");
        if !self.registers.stored.contains(register) {
            self.spill(self.block, self.index, register, value);
        }
        self.release(value);
    }

    /// Stores a value in its slot before the instruction `index` of `block`.
    pub fn spill(&mut self, block: usize, index: usize, register: PReg, value: VReg) {
        let store = Move { before: index as u32, from: Location::Register(register), to: slot_of(value) };
        self.moves.push((store, Some(Spill { value, frequency: self.function.blocks[block].frequency })));
    }

    fn relocate(&mut self, value: VReg, from: PReg, to: PReg) {
        self.copy(Location::Register(from), Location::Register(to));
        self.occupy(to, value, self.registers.stored.contains(from));
        self.registers.clear(from);
    }

    fn copy(&mut self, from: Location, to: Location) {
        self.moves.push((Move { before: self.index as u32, from, to }, None));
    }

    fn occupy(&mut self, register: PReg, value: VReg, is_stored: bool) {
        self.registers.put(register, value, is_stored);
        self.values[value.index()].register = Some(register);
    }

    /// Puts a new value in a register, and lets the values that merge with it follow.
    fn define(&mut self, register: PReg, value: VReg) {
        self.occupy(register, value, false);
        let is_open = |&heir: &VReg| self.values[heir.index()].is_parameter && self.hint(heir).is_none();
        if let Some(heir) = self.values[value.index()].heir.filter(is_open) {
            self.values[heir.index()].hint = Some(register);
        }
    }

    fn release(&mut self, value: VReg) {
        if let Some(register) = self.values[value.index()].register.take() {
            self.registers.clear(register);
        }
    }

    /// Lists the roots that are live across the current instruction, which ends its block.
    fn note_roots(&mut self, operands: &[Operand]) {
        let mut live = SmallVec::<VReg, 32>::new();
        let mut note = |value| live.extend(Some(value).filter(|&value| self.function.content(value).is_root()));
        self.distances.live_out(self.function, self.block, |value, _| note(value));
        operands.iter().filter(|operand| operand.is_kept()).for_each(|operand| note(operand.vreg));
        live.sort_unstable();
        live.dedup();
        for operand in operands.iter().filter(|operand| operand.is_def()) {
            live.retain(|value| *value != operand.vreg);
        }
        for value in live {
            let register = self.values[value.index()].register;
            let is_stored = register.is_none_or(|register| self.registers.stored.contains(register));
            self.roots.push(LiveRoot { at: self.index as u32, value, register, is_stored });
        }
    }
}
