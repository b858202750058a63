//! Speculative unrolling: parses each iteration of a loop separately, and rolls back unless constants end the loop and the
//! policy accepts the result.
//!
//! Invariant: the loop's speculative region is replaced at each iteration, and keeps its index.

use std::ops::Range;

use cranelift_entity::EntityRef;
use rjvm_classfile::bytecode::{Condition as Relation, Switch};
use rustc_hash::FxHashSet;

use super::loop_explosion::{StateVariable, Variable};
use super::{Address, SpeculativeRegion};
use crate::builder::parser::{Path, group_by};
use crate::builder::policy::UnrollingFacts;
use crate::builder::{Builder, Step, Stop};
use crate::ir::{Block, ConstId, Constant, Value};

/// Constants that differ by more than this in a test for equality are hash codes, and not a counter and its limit.
const MAX_COUNTER_DISTANCE: u64 = 1 << 16;

/// What is known about the iteration that is being parsed.
#[derive(Clone, Default)]
pub(super) struct Iteration {
    /// The number of scopes, down to that of the loop.
    scope_count: usize,
    blocks: Range<usize>,
    /// Whether it has passed an exit test on constants, or has loaded a constant element instead.
    is_counted: bool,
    /// Whether an exit test on data came first, as in `!found && it.hasNext()`.
    has_data_dependent_exit: bool,
    /// The greatest difference between constants that were compared up to there, which estimates the remaining iterations.
    distance: u64,
    /// The first element of a constant array that it has loaded.
    pub first_element: Option<(ConstId, i32)>,
    /// Only for a step of a loop explosion.
    state_variable: Option<StateVariable>,
}

impl Iteration {
    pub fn for_loop_explosion(scope_count: usize, blocks: Range<usize>, variable: StateVariable) -> Iteration {
        Iteration { scope_count, blocks, is_counted: true, state_variable: Some(variable), ..Iteration::default() }
    }
}

impl SpeculativeRegion {
    fn iteration_mut(&mut self) -> &mut Iteration {
        self.iteration.as_mut().expect("the region belongs to a loop")
    }
}

#[derive(Default)]
struct Progress {
    facts: UnrollingFacts,
    loaded_addresses: FxHashSet<Address>,
    /// The variables that held the index of the first element in each counted iteration. The first iteration is ignored,
    /// because most variables are zero there.
    index_variables: Option<Vec<Variable>>,
}

impl Progress {
    /// Returns whether any of the `addresses` is new.
    fn add_addresses(&mut self, addresses: &[Address]) -> bool {
        let known_count = self.loaded_addresses.len();
        self.loaded_addresses.extend(addresses);
        self.loaded_addresses.len() > known_count
    }

    fn narrow_index_variables(&mut self, counters: &[(Variable, i32)], index: Option<i32>) {
        let variables = self.index_variables.get_or_insert_with(|| counters.iter().map(|it| it.0).collect());
        variables.retain(|&variable| index.is_some_and(|index| counters.contains(&(variable, index))));
    }

    fn count_iteration(&mut self, distance: u64, has_discovered: bool, has_dispatched: bool) {
        let facts = &mut self.facts;
        facts.trip_count += 1;
        let estimate = if facts.trip_count == 1 { distance } else { facts.expected_trip_count };
        facts.expected_trip_count = estimate.max(facts.trip_count);
        facts.discovery_count += u64::from(has_discovered);
        facts.dispatching_trip_count += u64::from(has_dispatched);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnrollingOutcome {
    /// The loop was unrolled or exploded.
    Done,
    /// Constants end the loop, but it has too many iterations or instructions.
    OverBudget,
    NotApplicable,
}

impl Builder<'_> {
    /// Unrolls or explodes the loop of `blocks`. Unless that succeeds, it rolls back.
    pub fn try_unrolling(&mut self, blocks: &Range<usize>) -> Step<UnrollingOutcome> {
        if !self.create_loop_policy().may_unroll(self.frequency()) {
            return Ok(UnrollingOutcome::NotApplicable);
        }
        let (checkpoint, bci) = (self.create_checkpoint(), self.scope().bci);
        let (mut progress, element_count) = (Progress::default(), self.statistics.constant_element_count);
        match self.unroll(blocks, &mut progress) {
            Ok(()) => {
                self.specialization.regions.pop();
                Ok(UnrollingOutcome::Done)
            }
            Err(Stop::RollBack(index)) if index == checkpoint.region_count => {
                let iteration = self.specialization.regions[index].iteration_mut();
                let was_counted = iteration.is_counted && !iteration.has_data_dependent_exit;
                self.roll_back(checkpoint);
                self.begin_instruction(bci);
                let indices =
                    progress.index_variables.filter(|_| self.statistics.constant_element_count > element_count);
                // In a counted loop that only exceeded its budget, no data chose the next state.
                let may_depend_on_data = !was_counted || progress.facts.trip_count == 0;
                if self.try_loop_explosion(blocks, &indices.unwrap_or_default(), may_depend_on_data)? {
                    return Ok(UnrollingOutcome::Done);
                }
                Ok(if was_counted { UnrollingOutcome::OverBudget } else { UnrollingOutcome::NotApplicable })
            }
            Err(stop) => Err(stop),
        }
    }

    fn unroll(&mut self, blocks: &Range<usize>, progress: &mut Progress) -> Step {
        let (index, start_statistics) = (self.specialization.region_count(), self.statistics);
        (progress.facts.start_size, progress.facts.entry_frequency) = (self.size.total, self.frequency());
        // The paths of each iteration to come. There are several iterations only in the descent of a tree.
        let mut worklist: Vec<Vec<Path>> = Vec::new();
        loop {
            let iteration =
                Iteration { scope_count: self.scopes.len(), blocks: blocks.clone(), ..Iteration::default() };
            let size_limit = self.size.total + self.budgets.unroll_probe_size;
            self.specialization.replace_region(index, SpeculativeRegion { size_limit, iteration: Some(iteration) });
            let (first_block, slots) = (Block::new(self.graph.blocks.len()), self.path.slots.clone());
            let (load_count, dispatch_count) =
                (self.specialization.constant_loads.len(), self.statistics.dispatch_count);
            let budgeted_size = self.size.budgeted();
            let may_have_index =
                progress.facts.trip_count > 0 && progress.index_variables.as_ref().is_none_or(|it| !it.is_empty());
            let counters =
                (may_have_index && self.program.is_specialization_enabled()).then(|| self.find_int_variables());

            self.parse_iteration(blocks)?;
            let back_edges = self.take_pending(blocks.start);
            let groups = self.group_by_current_node(back_edges, &slots);
            let (has_back_edge, is_descent) = (!groups.is_empty(), !worklist.is_empty() || groups.len() > 1);
            worklist.extend(groups);
            let Some(paths) = worklist.pop() else { return Ok(()) };

            let iteration = self.specialization.regions[index].iteration_mut().clone();
            if let Some(counters) = counters.filter(|_| iteration.is_counted) {
                progress.narrow_index_variables(&counters, iteration.first_element.map(|(_, index)| index));
            }
            let has_discovered = progress.add_addresses(&self.specialization.constant_loads[load_count..]);
            let has_dispatched = is_descent || self.statistics.dispatch_count > dispatch_count;
            progress.count_iteration(iteration.distance, has_discovered || !has_back_edge, has_dispatched);
            progress.facts.statistics = self.statistics.subtract(&start_statistics);

            let (policy, facts) = (self.create_loop_policy(), &progress.facts);
            let is_counted = iteration.is_counted && (has_discovered || !iteration.has_data_dependent_exit);
            if has_back_edge && !(is_counted && policy.should_continue_unrolling(facts)) {
                return Err(Stop::RollBack(index));
            }
            // An exit test on data leads to the whole rest of the method.
            if policy.exposes_constants(facts) && !iteration.has_data_dependent_exit {
                self.specialization.regions[index].size_limit = policy.unrolling_size_limit();
                self.parse_private_exits(blocks.end, first_block)?;
            }
            if policy.is_traversal(facts) {
                self.size.exempt_growth_since(budgeted_size);
            }
            self.scope_mut().pending[blocks.start].extend(paths);
            self.join_at_header(blocks.start);
        }
    }

    /// Separates `paths` if each has moved a local from one constant object to another, as the descent of a tree does.
    fn group_by_current_node(&self, paths: Vec<Path>, slots_before: &[Value]) -> Vec<Vec<Path>> {
        let is_structured = |value| value != Value::DEAD && self.is_structured(value);
        let is_node = |value| {
            is_structured(value) || value != Value::DEAD && self.graph.as_constant(value) == Some(Constant::Null)
        };
        let holds_current_node = |&local: &usize| {
            let before = slots_before[local];
            is_structured(before)
                && paths.iter().all(|path| path.slots.get(local).is_some_and(|&it| it != before && is_node(it)))
        };
        let local = (0..slots_before.len()).find(holds_current_node);
        group_by(paths, |path| local.map(|local| path.slots[local]))
    }

    /// Parses the single-predecessor blocks after a loop for the paths of the last iteration alone, which began at
    /// `first_block`. So `rule` stays a constant in `if (rule.matches(x)) return rule.apply(x)`.
    fn parse_private_exits(&mut self, mut block: usize, first_block: Block) -> Step {
        let body = self.scope().body.clone();
        while let Some(code_block) = body.flow.blocks.get(block) {
            let pending = &mut self.scope_mut().pending[block];
            if code_block.predecessors == 1 && code_block.loop_end.is_none() {
                let paths = pending.extract_if(.., |path| path.block >= first_block).collect();
                self.parse_block(block, paths)?;
            }
            block = code_block.loop_end.unwrap_or(block + 1);
        }
        Ok(())
    }

    /// Returns the region index and the iteration of the innermost loop, if that is not known to be counted yet.
    fn find_uncounted_iteration(&self) -> Option<(usize, &Iteration)> {
        let mut regions = self.specialization.regions.iter().enumerate().rev();
        regions.find_map(|(index, region)| Some((index, region.iteration.as_ref()?))).filter(|(_, it)| !it.is_counted)
    }

    /// Marks the iteration of the region at `index` as counted, which lifts its size limit.
    fn mark_counted(&mut self, index: usize) {
        let size_limit = self.create_loop_policy().unrolling_size_limit();
        let region = &mut self.specialization.regions[index];
        (region.iteration_mut().is_counted, region.size_limit) = (true, size_limit);
    }

    /// Whether a jump to one of `targets` is the first exit of `iteration`.
    fn is_first_exit(&self, iteration: &Iteration, mut targets: impl Iterator<Item = u32>) -> bool {
        iteration.scope_count == self.scopes.len()
            && !iteration.has_data_dependent_exit
            && targets.any(|bci| !iteration.blocks.contains(&self.scope().body.flow.block_at(bci)))
    }

    /// Whether a counted loop around the current instruction is being unrolled.
    pub fn is_unrolling(&self) -> bool {
        self.specialization.regions.iter().any(|region| region.iteration.as_ref().is_some_and(|it| it.is_counted))
    }

    /// Returns the state variable, if the innermost region is a loop explosion and the current method can write it.
    pub(super) fn find_state_variable(&self) -> Option<StateVariable> {
        let iteration = self.specialization.regions.last()?.iteration.as_ref()?;
        let is_in_loop_scope = iteration.scope_count == self.scopes.len();
        iteration.state_variable.filter(|it| is_in_loop_scope || matches!(it.variable, Variable::Field(..)))
    }

    /// Records a load from the constant `array`. Returns whether a loop explosion interprets that array as its program.
    pub fn record_element_load(&mut self, array: ConstId, index: i32) -> bool {
        let Some(iteration) = self.specialization.regions.iter_mut().rev().find_map(|it| it.iteration.as_mut()) else {
            return false;
        };
        iteration.first_element.get_or_insert((array, index)).0 == array
            && iteration.state_variable.is_some_and(|it| it.is_program_counter)
    }

    /// Records that the load of the field or element at `address` has returned `value`.
    pub fn record_constant_load(&mut self, address: Address, value: Value, is_element: bool) {
        if self.specialization.regions.is_empty() && !is_element || !self.is_structured(value) {
            return;
        }
        self.specialization.constant_loads.push(address);
        if let Some((index, iteration)) = self.find_uncounted_iteration()
            && is_element
            && iteration.has_data_dependent_exit
        {
            self.mark_counted(index);
        }
    }

    /// Records that a constant has decided `switch`. A pattern switch with guards is a loop with such an exit.
    pub fn record_decided_switch(&mut self, switch: &Switch) {
        let targets = switch.cases().map(|case| case.target).chain([switch.default_target()]);
        if let Some((index, iteration)) = self.find_uncounted_iteration()
            && !self.scope().threaded
            && self.is_first_exit(iteration, targets)
        {
            self.mark_counted(index);
        }
    }

    /// Records a comparison of `a` and `b` that goes to one of `targets`. It rolls back a loop that this shows not to be
    /// counted, or to be too long.
    pub fn record_comparison(&mut self, relation: Relation, a: Value, b: Value, targets: [u32; 2]) -> Step {
        let Some((index, iteration)) = self.find_uncounted_iteration() else { return Ok(()) };
        let is_exit = self.is_first_exit(iteration, targets.into_iter());
        let is_equality = matches!(relation, Relation::Eq | Relation::Ne);
        let distance = self.graph.as_integer(a).zip(self.graph.as_integer(b)).map(|(a, b)| a.abs_diff(b));
        let distance =
            distance.filter(|&it| it <= MAX_COUNTER_DISTANCE || !is_equality).unwrap_or(0).max(iteration.distance);
        self.specialization.regions[index].iteration_mut().distance = distance;
        if !is_exit {
            return Ok(());
        }
        let may_continue = if self.scope().threaded || [a, b].iter().any(|&it| self.graph.as_constant(it).is_none()) {
            self.specialization.regions[index].iteration_mut().has_data_dependent_exit = true;
            // Only the test of a flag may precede the real exit test. A comparison of numbers is that exit test.
            let holds_constant = |&slot: &Value| slot != Value::DEAD && !self.find_constants(&[slot]).is_empty();
            self.program.is_specialization_enabled()
                && is_equality
                && self.graph.as_integer(b) == Some(0)
                && self.path.slots.iter().any(holds_constant)
        } else {
            self.mark_counted(index);
            distance <= self.budgets.traversal_unroll_trips
        };
        if may_continue { Ok(()) } else { Err(Stop::RollBack(index)) }
    }
}
