//! Branches and switches. A side that the profile never saw becomes a deoptimization.

use rjvm_classfile::bytecode::{Condition as Relation, Op as Bytecode, Switch, try_decode};

use super::paths::Path;
use crate::builder::{Builder, Step, Stop};
use crate::ir::{Block, Cond, Edge, Node, Op, Reason, Type, Value};
use crate::simplify::Condition;
use crate::simplify::{Context, Decision};

/// The minimum probability of a side that is compiled.
const MIN_PROBABILITY: f32 = 1e-4;
/// The same in a method that is specialized for constants. Its profile is shared with all other objects, and what is
/// rare among them may be the rule for this one.
const MIN_SPECIALIZED_PROBABILITY: f32 = 0.05;

impl Builder<'_> {
    fn probability(&self, count: u64, total: u64) -> f32 {
        let minimum = if self.scope().context.is_specialized { MIN_SPECIALIZED_PROBABILITY } else { MIN_PROBABILITY };
        ((count as f32 + 0.5) / (total as f32 + 1.0)).clamp(minimum, 1.0 - minimum)
    }

    /// How likely a `boolean` is true, judging by the instruction at `bci` that uses it.
    pub(super) fn probability_of_truth(&self, bci: u32) -> f32 {
        let Ok(Bytecode::If { condition, .. }) = try_decode(self.info().code, bci).map(|next| next.op) else {
            return 0.5;
        };
        let (taken, not_taken) = self.program.branch_counts(self.info().id, bci);
        let truths = if condition == Relation::Eq { not_taken } else { taken };
        self.probability(truths.into(), u64::from(taken) + u64::from(not_taken))
    }

    /// Goes to the first of the targets if `a` and `b` are so related, and otherwise to the second.
    pub(super) fn branch(&mut self, relation: Relation, a: Value, b: Value, targets: [u32; 2]) -> Step {
        let selects = matches!(relation, Relation::Eq | Relation::Ne) && self.graph.as_integer(b).is_some();
        let a = if selects && self.is_unrolling() { self.speculate_control_value(a)? } else { a };
        self.record_comparison(relation, a, b, targets)?;
        let condition = match relation {
            Relation::Eq => Condition::new(Cond::EQ, a, b),
            Relation::Ne => Condition::new(Cond::NE, a, b),
            Relation::Lt => Condition::new(Cond::LT, a, b),
            Relation::Ge => Condition::new(Cond::GE, a, b),
            Relation::Gt => Condition::new(Cond::LT, b, a),
            Relation::Le => Condition::new(Cond::GE, b, a),
        };
        let decision = self.decide(condition);
        let (method, bci) = self.site();
        if let (Decision::Known(taken), false) = (decision, self.scope().threaded) {
            self.goto(targets[usize::from(!taken)]);
            return Err(Stop::Ended);
        }
        let (taken, not_taken) = match self.scope().counted_test {
            Some((test, [falses, trues])) if test == a && relation == Relation::Eq => (falses.max(1), trues.max(1)),
            _ => self.program.branch_counts(method, bci),
        };
        let total = u64::from(taken) + u64::from(not_taken);
        if total >= self.budgets.min_branch_profile_count
            && taken.min(not_taken) == 0
            && self.may_speculate(Reason::Unreached)
        {
            self.guard(condition.negate_if(taken == 0), Reason::Unreached)?;
            self.goto(targets[usize::from(taken == 0)]);
            return Err(Stop::Ended);
        }
        match decision {
            Decision::Known(taken) => self.goto(targets[usize::from(!taken)]),
            Decision::Open(open) => {
                let other = self.fork(open, self.probability(taken.into(), total));
                self.goto(targets[0]);
                self.enter(other);
                self.goto(targets[1]);
            }
        }
        Err(Stop::Ended)
    }

    pub(super) fn switch(&mut self, switch: Switch, key: Value) -> Step {
        let key = self.speculate_control_value(key)?;
        let (min, max) = self.stamp(key).bounds();
        if min == max {
            self.statistics.dispatch_count += 1;
            self.record_decided_switch(&switch);
            self.goto(switch.target(min as i32));
            return Err(Stop::Ended);
        }
        let (method, bci) = self.site();
        let counts = self.program.switch_counts(method, bci).unwrap_or_else(|| vec![0; switch.cases().len() + 1]);
        let total: u64 = counts.iter().copied().map(u64::from).sum();
        let prunes = total >= self.budgets.min_branch_profile_count && self.may_speculate(Reason::Unreached);

        let mut default_count = u64::from(counts[counts.len() - 1]);
        let mut arms = Vec::new();
        for (case, &count) in switch.cases().zip(&counts).filter(|(case, _)| (min..=max).contains(&case.key.into())) {
            match case.target == switch.default_target() {
                true => default_count += u64::from(count),
                false => arms.push(Arm { key: Some(case.key), target: Some(case.target), count: count.into() }),
            }
        }
        arms.push(Arm { key: None, target: Some(switch.default_target()), count: default_count });
        let mut reached: Vec<_> = arms.iter().filter(|arm| arm.count > 0).map(|arm| arm.target).collect();
        reached.sort_unstable();
        for arm in arms.iter_mut().filter(|arm| prunes && reached.binary_search(&arm.target).is_err()) {
            arm.target = None;
        }
        let default = arms[arms.len() - 1].target;
        arms.retain(|arm| arm.key.is_none() || arm.target != default);
        for (target, path) in self.emit_switch(key, &arms, total) {
            self.enter(path);
            match target {
                Some(target) => self.goto(target),
                None => _ = self.deoptimize(Reason::Unreached),
            }
        }
        Err(Stop::Ended)
    }

    /// Ends the current path, and returns one for each target.
    pub fn emit_switch(&mut self, key: Value, arms: &[Arm], total: u64) -> Vec<(Option<u32>, Path)> {
        let from = self.path.block;
        let keys = self.graph.keys.push(arms.iter().filter_map(|arm| arm.key).collect());
        self.append(if arms.len() == 1 {
            Node::new(Op::Jump, &[], Type::Void)
        } else {
            Node::new(Op::Switch(keys), &[key], Type::Void)
        });
        // One block for each target, with its key if it has only one.
        let mut blocks: Vec<(Option<u32>, Block, Option<i32>)> = Vec::new();
        for arm in arms {
            let probability = match arm.target {
                Some(_) => (arm.count as f32 + 1.0) / (total as f32 + arms.len() as f32),
                None => 0.0,
            };
            match blocks.iter_mut().find(|(target, ..)| *target == arm.target) {
                Some((_, block, only_key)) => {
                    *only_key = None;
                    self.graph[*block].frequency += self.frequency() * probability;
                    self.graph[from].successors.push(Edge::new(*block, &[], probability));
                }
                None => blocks.push((arm.target, self.add_successor(probability), arm.key)),
            }
        }
        let (template, mut paths) = (self.leave(), Vec::new());
        for (target, block, only_key) in blocks {
            self.path = template.clone();
            self.advance_to(block);
            if let Some(only_key) = only_key {
                let constant = self.graph.int(only_key);
                self.assume(Condition::new(Cond::EQ, key, constant));
            }
            paths.push((target, self.leave()));
        }
        paths
    }
}

/// One edge of a switch.
pub struct Arm {
    /// None for the default.
    pub key: Option<i32>,
    /// None if it is left to the interpreter.
    pub target: Option<u32>,
    pub count: u64,
}
