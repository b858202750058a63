//! Emits conditions, the ends of blocks, and switches.

use dynasmrt::relocations::RelocationSize;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rjvm_x64::asm;

use super::Emitter;
use super::encode::Place;
use super::layout::Size;
use crate::machine::instruction::{Condition, Immediate};
use crate::machine::opcodes::{self, Alu, Flags};
use crate::machine::operand::VReg;
use crate::machine::registers::R11;

/// Fewer cases than this are tested one by one.
const LEAST_TABLE_CASES: usize = 4;
/// A table may have this many entries for each case.
const TABLE_SPARSENESS: i64 = 5;
/// A case that has this share of a switch's runs is tested first.
const DOMINANT_CASE: f32 = 0.7;

#[derive(Clone, Copy)]
struct Case {
    key: i32,
    label: DynamicLabel,
    frequency: f32,
}

/// The jump table of a switch.
pub(super) struct Table {
    label: DynamicLabel,
    targets: Vec<DynamicLabel>,
}

impl Emitter<'_> {
    /// Goes to `target` if the condition's outcome is `outcome`.
    pub(super) fn jump_on(&mut self, condition: Condition, outcome: bool, target: DynamicLabel) {
        match condition {
            Condition::Flags(test, flags) => {
                self.plain(test);
                self.jump_if(flags.negate_if(!outcome), target);
            }
            Condition::FloatEqual { test, negated } => {
                self.plain(test);
                let unequal = if outcome == negated { target } else { self.ops.label() };
                self.jump_if(Flags::PARITY, unequal);
                self.jump_if(Flags::EQUAL.negate_if(outcome == negated), target);
                if unequal != target {
                    self.bind(unequal);
                }
            }
            Condition::Subtype { class, of, negated } => {
                self.jump_on_subtype(class, of, outcome != negated, target);
            }
        }
    }

    /// The label of the current block's successor at `position`.
    pub(super) fn successor(&self, position: usize) -> DynamicLabel {
        self.block_labels[self.destination(position)]
    }

    fn destination(&self, position: usize) -> usize {
        self.layout.destinations[self.function.blocks[self.block].successors[position]]
    }

    /// Goes on in the current block's successor at `position`.
    pub(super) fn proceed(&mut self, position: usize) {
        let target = self.destination(position);
        if self.following == Some(target) {
            return;
        }
        if self.layout.sizes[target] == Size::Small && !self.is_copying && !self.function.blocks[self.block].cold {
            self.is_copying = true;
            self.block_body(target);
            self.is_copying = false;
        } else {
            self.jump(self.block_labels[target]);
        }
    }

    pub(super) fn branch(&mut self, condition: Condition) {
        let frequency =
            |position: usize| self.function.blocks[self.function.blocks[self.block].successors[position]].frequency;
        let taken = match self.following {
            Some(next) if next == self.destination(0) => 1,
            Some(next) if next == self.destination(1) => 0,
            _ => usize::from(frequency(1) > frequency(0)),
        };
        self.jump_on(condition, taken == 0, self.successor(taken));
        self.proceed(1 - taken);
    }

    pub(super) fn switch(&mut self, key: VReg, temporary: VReg, keys: &[i32]) {
        let successors = &self.function.blocks[self.block].successors;
        let case = |(position, &key): (usize, &i32)| {
            let frequency = self.function.blocks[successors[position]].frequency;
            Case { key, label: self.successor(position), frequency }
        };
        let default = self.successor(keys.len());
        let mut cases: Vec<Case> = keys.iter().enumerate().map(case).filter(|case| case.label != default).collect();
        let (key, total) = (self.register(key), self.function.blocks[self.block].frequency);
        if let Some(dominant) = cases.iter().position(|case| case.frequency > DOMINANT_CASE * total) {
            let case = cases.remove(dominant);
            self.jump_on_key(key, case.key, Flags::EQUAL, case.label);
        }
        self.search(key, self.register(temporary), &mut cases, default);
    }

    fn jump_on_key(&mut self, register: u8, key: i32, flags: Flags, target: DynamicLabel) {
        self.alu_immediate(Alu::Cmp, false, Place::Register(register), key);
        self.jump_if(flags, target);
    }

    /// Dispatches over ascending cases. `temporary` may be the key's register.
    fn search(&mut self, key: u8, temporary: u8, cases: &mut [Case], default: DynamicLabel) {
        if cases.len() < LEAST_TABLE_CASES {
            cases.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
            cases.iter().for_each(|case| self.jump_on_key(key, case.key, Flags::EQUAL, case.label));
            return self.jump(default);
        }
        let (low, high) = (cases[0].key, cases[cases.len() - 1].key);
        let span = i64::from(high) - i64::from(low) + 1;
        if span > TABLE_SPARSENESS * cases.len() as i64 {
            let (below, above) = cases.split_at_mut(cases.len() / 2);
            let lower = self.ops.label();
            self.jump_on_key(key, above[0].key, Flags::LESS, lower);
            self.search(key, temporary, above, default);
            self.bind(lower);
            return self.search(key, temporary, below, default);
        }
        let mut table = Table { label: self.ops.label(), targets: vec![default; span as usize] };
        cases.iter().for_each(|case| table.targets[case.key.abs_diff(low) as usize] = case.label);
        self.op(opcodes::LEA, false, R11, Place::at(key, low.wrapping_neg()));
        self.jump_on_key(R11, span as i32, Flags::ABOVE_OR_EQUAL, default);
        self.op(opcodes::LEA, true, temporary, Place::Relative);
        self.refer_to(table.label, Immediate::None);
        self.op(
            opcodes::MOVSXD,
            true,
            R11,
            Place::Memory { base: Some(temporary), index: Some(R11), shift: 2, offset: 0 },
        );
        self.op(Alu::Add.on_register(), true, R11, Place::Register(temporary));
        asm!(self.ops; jmp r11);
        self.tables.push(table);
    }

    /// Emits the jump tables. Each entry is the distance from its table to its target.
    pub(super) fn jump_tables(&mut self) {
        for table in std::mem::take(&mut self.tables) {
            self.bind(table.label);
            for (index, target) in table.targets.into_iter().enumerate() {
                self.ops.push_i32(0);
                self.ops.dynamic_relocation(target, 4 * index as isize, 4, 4, super::relative(RelocationSize::DWord));
            }
        }
    }
}
