//! State-machine loop explosion: compiles a loop that interprets a constant program, or runs a state machine, into the
//! control flow of that program or machine.
//!
//! Such a loop has a *state variable*: a local, or a field of a new object, that is a constant at the start of every
//! iteration, though data decides which. The body is parsed as one *step* for each state. A transition back to a state
//! that led here closes a real loop. One attempt finds the states that need loop headers, and the next one creates them.
//!
//! Invariant: a back edge goes only to a step that dominates it, so each loop has one entry. Any other step is
//! parsed again.

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SpeculativeRegion;
use super::unrolling::Iteration;
use crate::builder::flow::LocalUse;
use crate::builder::parser::{DEFAULT_TRIPS, Header, Kill, Path, group_by};
use crate::builder::program::SpecializationBenefit;
use crate::builder::{Builder, Step, Stop};
use crate::ir::{Block, Constant, Type, Value};

/// Where a path stores a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variable {
    Slot(usize),
    /// A field of a new object, by its offset.
    Field(Value, u32),
}

#[derive(Clone, Copy)]
pub(super) struct StateVariable {
    pub variable: Variable,
    ty: Type,
    /// Whether it is the index of the next instruction in a constant array.
    pub is_program_counter: bool,
}

/// The facts at the entry of a real loop that the loop invalidates.
#[derive(Default)]
struct KillSet {
    slots: Vec<usize>,
    fields: Vec<Kill>,
}

/// One attempt to explode a loop.
struct LoopExplosion<'e> {
    blocks: &'e Range<usize>,
    state_variable: StateVariable,
    local_uses: &'e [LocalUse],
    /// For each state that heads a real loop. It carries over to the next attempt.
    kill_sets: &'e mut FxHashMap<i64, KillSet>,
    /// Whether this attempt has added nothing to `kill_sets`, so that its code is correct.
    has_converged: bool,
    first_value: Value,
    /// The paths of the steps to come. The least state goes first, so that a program's forward jumps merge.
    worklist: BTreeMap<i64, Vec<Path>>,
    steps: Vec<ParsedStep>,
}

/// The loop's body, as it was parsed for one state.
struct ParsedStep {
    state: i64,
    block: Block,
    real_loop: Option<RealLoop>,
}

struct RealLoop {
    header: Header,
    entry: Path,
    back_edges: Vec<Path>,
}

impl RealLoop {
    /// Adds `path` as a back edge. Returns whether all facts of the loop's entry hold there, and else extends `kill_set`.
    fn add_back_edge(&mut self, mut path: Path, kill_set: &mut KillSet) -> bool {
        let kill_count = kill_set.slots.len() + kill_set.fields.len();
        for (slot, (&first, &last)) in self.entry.slots.iter().zip(&path.slots).enumerate() {
            if self.header.varying.contains(&slot) {
                path.non_escaping.mark_escaped(last);
            } else if first != Value::DEAD && first != last {
                kill_set.slots.push(slot);
            }
        }
        kill_set.fields.extend(self.entry.non_escaping.find_kills(&path.non_escaping));
        self.back_edges.push(path);
        kill_set.slots.len() + kill_set.fields.len() == kill_count
    }
}

impl Builder<'_> {
    /// Returns the variables that hold constant `int`s, with their values.
    pub(super) fn find_int_variables(&self) -> Vec<(Variable, i32)> {
        let slots = self.path.slots.iter().enumerate().map(|(slot, &value)| (Variable::Slot(slot), value));
        let fields =
            self.path.non_escaping.cells().map(|(object, offset, value)| (Variable::Field(object, offset), value));
        let variables = slots.chain(fields).filter(|&(_, value)| value != Value::DEAD);
        let as_int =
            |value| if let Constant::I32(number) = self.graph.as_constant(value)? { Some(number) } else { None };
        variables.filter_map(|(variable, value)| Some((variable, as_int(value)?))).collect()
    }

    fn read_variable(&mut self, variable: Variable) -> Option<Value> {
        match variable {
            Variable::Slot(slot) => {
                Some(self.path.slots[slot]).filter(|&it| it != Value::DEAD).map(|it| self.known(it))
            }
            Variable::Field(object, offset) => self.load_non_escaping(object, offset, Type::I32),
        }
    }

    /// Tries each possible state variable: one of `indices` or, if the next state `may_depend_on_data`, a constant object
    /// or the key of a switch. Unless one succeeds, it rolls back and returns false.
    pub(super) fn try_loop_explosion(
        &mut self,
        blocks: &Range<usize>,
        indices: &[Variable],
        may_depend_on_data: bool,
    ) -> Step<bool> {
        let (body, bci) = (self.scope().body.clone(), self.scope().bci);
        let uses = body.flow.local_uses(blocks.clone(), body.info.max_locals.into());
        let locals = (0..uses.len()).filter(|&local| uses[local].is_assigned && body.flow.is_live(bci, local));
        let fields = indices.iter().copied().filter(|it| may_depend_on_data && matches!(it, Variable::Field(..)));
        for variable in locals.map(Variable::Slot).chain(fields) {
            let Some(value) = self.read_variable(variable).filter(|&it| self.graph.as_constant(it).is_some()) else {
                continue;
            };
            let is_program_counter = indices.contains(&variable);
            let is_key = matches!(variable, Variable::Slot(local) if uses[local].is_switched_on);
            let is_state =
                may_depend_on_data && (is_key || self.get_benefit(value) >= SpecializationBenefit::Structured);
            let state_variable = StateVariable { variable, ty: self.graph[value].ty, is_program_counter };
            if (is_program_counter || is_state) && self.try_state_variable(blocks, state_variable, &uses)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn try_state_variable(
        &mut self,
        blocks: &Range<usize>,
        state_variable: StateVariable,
        local_uses: &[LocalUse],
    ) -> Step<bool> {
        let (bci, mut kill_sets) = (self.scope().bci, FxHashMap::default());
        for _ in 0..self.budgets.explosion_attempts {
            let checkpoint = self.create_checkpoint();
            let mut explosion = LoopExplosion {
                blocks,
                state_variable,
                local_uses,
                kill_sets: &mut kill_sets,
                has_converged: true,
                first_value: Value::new(self.graph.nodes.len()),
                worklist: BTreeMap::new(),
                steps: Vec::new(),
            };
            let may_retry = match self.explode_loop(&mut explosion) {
                Ok(()) if explosion.has_converged => {
                    self.specialization.regions.pop();
                    return Ok(true);
                }
                Ok(()) => true,
                Err(Stop::RollBack(index)) if index == checkpoint.region_count => false,
                Err(stop) => return Err(stop),
            };
            self.roll_back(checkpoint);
            self.begin_instruction(bci);
            if !may_retry {
                break;
            }
        }
        Ok(false)
    }

    fn explode_loop(&mut self, explosion: &mut LoopExplosion) -> Step {
        let (index, first_block, entry_frequency) =
            (self.specialization.region_count(), self.path.block, self.frequency());
        let (header_block, is_program_counter) = (explosion.blocks.start, explosion.state_variable.is_program_counter);
        let size_limit = self.create_loop_policy().explosion_size_limit(is_program_counter);
        let iteration =
            Iteration::for_loop_explosion(self.scopes.len(), explosion.blocks.clone(), explosion.state_variable);
        let (mut states, start_statistics) = (FxHashSet::default(), self.statistics);
        self.add_transition(explosion, index)?;
        while let Some((state, paths)) = explosion.worklist.pop_first() {
            let region = SpeculativeRegion { size_limit, iteration: Some(iteration.clone()) };
            self.specialization.replace_region(index, region);
            self.parse_step(explosion, state, paths)?;
            states.insert(state);
            let element = self.specialization.regions[index].iteration.as_ref().and_then(|it| it.first_element);
            let has_index_mismatch = is_program_counter && element.is_some_and(|(_, loaded)| state != loaded.into());
            if has_index_mismatch || !self.create_loop_policy().allows_steps(explosion.steps.len(), states.len()) {
                return Err(Stop::RollBack(index));
            }
            for path in self.take_pending(header_block) {
                self.enter(path);
                self.add_transition(explosion, index)?;
            }
        }
        if !self
            .create_loop_policy()
            .is_explosion_profitable(states.len(), &self.statistics.subtract(&start_statistics))
        {
            return Err(Stop::RollBack(index));
        }
        for RealLoop { header, back_edges, .. } in explosion.steps.drain(..).filter_map(|step| step.real_loop) {
            self.scope_mut().pending[header_block] = back_edges;
            if self.join_at_header(header_block) {
                self.close_loop(&header);
            }
        }
        self.balance_exits(first_block, entry_frequency);
        Ok(())
    }

    fn parse_step(&mut self, explosion: &mut LoopExplosion, state: i64, paths: Vec<Path>) -> Step {
        let budgeted_size = self.size.budgeted();
        self.scope_mut().pending[explosion.blocks.start] = paths;
        self.join_at_header(explosion.blocks.start);
        let real_loop = explosion.kill_sets.get(&state).map(|kill_set| {
            self.path.non_escaping.apply_kills(&kill_set.fields, explosion.first_value);
            let header = self.open_loop(self.scope().bci, DEFAULT_TRIPS, |graph, slot, initial| {
                explosion.local_uses.get(slot).is_none_or(|it| it.is_written)
                    && (graph.as_constant(initial).is_none() || kill_set.slots.contains(&slot))
            });
            RealLoop { header, entry: self.path.clone(), back_edges: Vec::new() }
        });
        let block = if real_loop.is_some() { self.path.block } else { self.begin_block() };
        explosion.steps.push(ParsedStep { state, block, real_loop });
        self.parse_iteration(explosion.blocks)?;
        self.size.exempt_growth_since(budgeted_size);
        Ok(())
    }

    /// Queues the current path, which has reached the start of the loop, for the step of its state.
    fn add_transition(&mut self, explosion: &mut LoopExplosion, region_index: usize) -> Step {
        self.begin_instruction(self.scope().body.flow.blocks[explosion.blocks.start].start);
        let (variable, failure) = (explosion.state_variable.variable, Stop::RollBack(region_index));
        let has_budget = self.graph.nodes.len() - explosion.first_value.index() < self.budgets.explosion_node_limit
            && !self.get_budget_usage().is_exhausted(self.budgets);
        let value = self.read_variable(variable).filter(|_| has_budget).ok_or(failure)?;
        let value = self.speculate_control_value(value)?;
        let state = match self.graph.as_constant(value) {
            Some(Constant::I32(number)) => number.into(),
            Some(Constant::Object(object)) => object.0.into(),
            Some(Constant::Null) => i64::MAX,
            _ => return Err(failure),
        };
        let objects = &mut self.path.non_escaping;
        match variable {
            Variable::Slot(slot) => self.path.slots[slot] = value,
            Variable::Field(object, offset) => objects.store(object, offset, false, value),
        }
        objects.unify_zeros(|value| self.graph.as_constant(value).is_some_and(|it| it == Constant::zero(it.ty())));
        let (path, dominators) = (self.leave(), &self.facts.dominators);
        match explosion.steps.iter_mut().rfind(|step| step.state == state && dominators.dominates_current(step.block)) {
            Some(step) => {
                let kill_set = explosion.kill_sets.entry(state).or_default();
                explosion.has_converged &= step.real_loop.as_mut().is_some_and(|it| it.add_back_edge(path, kill_set));
            }
            None => explosion.worklist.entry(state).or_default().push(path),
        }
        Ok(())
    }

    /// Separates the `paths` at `bci` within a step if they hold different constants that may become the next state.
    /// Otherwise it returns one group.
    pub fn group_by_next_state(&self, paths: Vec<Path>, bci: u32) -> Vec<Vec<Path>> {
        let Some(StateVariable { ty, variable, .. }) = self.find_state_variable() else { return vec![paths] };
        let is_constant = |value| value != Value::DEAD && self.graph.as_constant(value).is_some_and(|it| it.ty() == ty);
        let distinguishes_paths = |&slot: &usize| {
            paths.iter().all(|path| is_constant(path.slots[slot]))
                && paths.iter().any(|path| path.slots[slot] != paths[0].slots[slot])
                && (slot >= self.info().max_locals.into() || self.scope().body.flow.is_live(bci, slot))
        };
        match (0..paths[0].slots.len()).find(distinguishes_paths) {
            Some(slot) => group_by(paths, |path| path.slots[slot]),
            None => group_by(paths, |path| match variable {
                Variable::Field(object, offset) => Some(path.non_escaping.load(object, offset)),
                Variable::Slot(_) => None,
            }),
        }
    }
}
