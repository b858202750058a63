//! Calls on one of a few constants: the element of a constant table that the data selects, or the child that a branch does.
//! The call is made once for each candidate, behind a test for it.
//!
//! Invariant: candidates are only speculation. The last test is a guard.

use crate::builder::parser::{Arm, Call, Path};
use crate::builder::policy::{CandidateFacts, CandidateSelection, DuplicationPolicy};
use crate::builder::program::Callee;
use crate::builder::{Builder, Step, Stop, catch_path_end, jdk_names};
use crate::ir::{Args, Block, CallTarget, Cond, ConstId, Constant, Kind, Op, Reason, Type, Value};
use crate::simplify::Condition;

/// Where a value comes from, as far as its node does not say.
pub(super) enum ValueSource {
    /// It is one of these.
    Merge(Args),
    /// A method of this collection, or of this iterator, returned it.
    Within(Value),
}

impl<'a> Builder<'a> {
    /// The constants that a reference is likely to be one of, unless it is null.
    fn find_candidates(&self, value: Value, depth: usize) -> Option<Vec<ConstId>> {
        let (value, depth) = (self.known(value), depth.checked_sub(1)?);
        let node = &self.graph[value];
        let mut all = match (node.op, self.specialization.sources.get(&value)) {
            (Op::Const(_), _) => Vec::from_iter(self.graph.as_object(value)),
            (_, Some(ValueSource::Merge(inputs))) => {
                inputs.iter().map(|&input| self.find_candidates(input, depth)).collect::<Option<Vec<_>>>()?.concat()
            }
            (_, Some(&ValueSource::Within(container))) => self.find_contents(container, depth)?,
            (Op::LoadElement(Kind::Ref), _) => self.find_contents(node.args[0], depth)?,
            (Op::LoadField(field, _), _) => {
                let holders = self.find_candidates(node.args[0], depth)?.into_iter();
                let values = holders.filter_map(|holder| self.program.read_final_field(holder, field));
                let objects =
                    values.filter_map(|it| if let Constant::Object(object) = it { Some(object) } else { None });
                Some(objects.collect::<Vec<_>>()).filter(|objects| !objects.is_empty())?
            }
            _ => return None,
        };
        all.sort_unstable_by_key(|object| object.0);
        all.dedup();
        Some(all)
    }

    /// What lies in a container, at any depth. So a container that came out of another stands for that one.
    fn find_contents(&self, container: Value, depth: usize) -> Option<Vec<ConstId>> {
        let container = self.known(container);
        match (self.graph[container].op, self.specialization.sources.get(&container)) {
            (_, Some(&ValueSource::Within(outer))) => self.find_contents(outer, depth.checked_sub(1)?),
            (_, Some(ValueSource::Merge(inputs))) => {
                let depth = depth.checked_sub(1)?;
                Some(inputs.iter().map(|&input| self.find_contents(input, depth)).collect::<Option<Vec<_>>>()?.concat())
            }
            (Op::LoadElement(_), _) => self.find_contents(self.graph[container].args[0], depth.checked_sub(1)?),
            _ => {
                let containers = self.find_candidates(container, depth)?.into_iter();
                Some(containers.map(|it| self.program.find_contents(it)).collect::<Option<Vec<_>>>()?.concat())
            }
        }
    }

    /// Records that the parameters of `block` merge the values in `inputs`, which has a list for each.
    pub fn record_merge(&mut self, block: Block, inputs: &[Args]) {
        for (&param, inputs) in self.graph[block].params.iter().zip(inputs) {
            if self.graph[param].ty == Type::Ref && self.program.is_specialization_enabled() {
                self.specialization.sources.insert(param, ValueSource::Merge(inputs.clone()));
            }
        }
    }

    /// Records that the results on top of `paths` came out of the receiver of a collection's method.
    pub fn record_lookup(&mut self, callee: Callee, call: &Call, paths: &[Path]) {
        let is_lookup = || {
            self.is_collection_method(callee)
                && jdk_names::LOOKUP_METHODS.contains(self.program.method(callee.method).name)
        };
        if self.program.is_specialization_enabled() && call.result_type() == Type::Ref && is_lookup() {
            for &result in paths.iter().filter_map(|path| path.slots.last()) {
                // A result that is older than the receiver is a default, or a constant.
                if result > call.args[0] && self.graph.as_constant(result).is_none() {
                    self.specialization.sources.insert(result, ValueSource::Within(call.args[0]));
                }
            }
        }
    }

    /// The first argument that is profitable to specialize on, with its candidates.
    fn choose_argument(
        &self,
        policy: &DuplicationPolicy,
        callee: Callee,
        call: &Call,
        has_receiver: bool,
    ) -> Option<(usize, Vec<ConstId>)> {
        let info = self.program.method(callee.method);
        let is_open = |&(_, &arg): &(usize, &Value)| {
            self.graph[arg].ty == Type::Ref && self.graph.as_constant(arg).is_none() && !self.is_allocation(arg)
        };
        let considers_all_arguments = policy.considers_all_arguments(info.traits, info.code.len());
        let considered = if considers_all_arguments { call.args.len() } else { usize::from(has_receiver) };
        call.args[..considered].iter().enumerate().filter(is_open).find_map(|(position, &arg)| {
            let is_receiver = has_receiver && position == 0;
            let bound = if is_receiver { Some(callee.class) } else { self.ref_stamp(arg).class };
            let is_megamorphic = || is_receiver && self.type_profile(arg).polymorphic;
            let enum_constants = || is_megamorphic().then(|| self.program.enum_constants(callee.class))?;
            let mut objects = self.find_candidates(arg, self.budgets.candidate_search_depth).or_else(enum_constants)?;
            objects.retain(|&it| bound.is_none_or(|bound| self.program.is_subtype(self.program.class_of(it), bound)));
            policy.choose_selection(objects.len(), self.find_table(arg).is_some())?;
            let selected = |&object: &ConstId| match callee.target {
                CallTarget::Direct(method) => Some(method),
                _ if is_receiver => self.program.select(self.program.class_of(object), callee),
                _ => Some(callee.method),
            };
            let class = |&object: &ConstId| self.program.class_of(object);
            let first = selected(&objects[0])?;
            let get_code_length = |method| self.program.method(method).code.len();
            let facts = CandidateFacts {
                count: objects.len(),
                has_distinct_targets: objects.iter().any(|it| selected(it) != Some(first)),
                first_code_length: get_code_length(first),
                total_code_length: objects.iter().filter_map(selected).map(get_code_length).sum(),
            };
            let may_decide_inner_dispatch =
                || objects.iter().any(|it| class(it) != class(&objects[0]) || self.program.refers_to_graph_node(*it));
            policy.should_duplicate(&facts, may_decide_inner_dispatch).then_some((position, objects))
        })
    }

    /// The index and the constant array that `value` was loaded from.
    fn find_table(&self, value: Value) -> Option<(Value, ConstId)> {
        let node = Some(&self.graph[value]).filter(|node| node.op == Op::LoadElement(Kind::Ref))?;
        Some((node.args[1], self.graph.as_object(node.args[0])?))
    }

    /// Ends the current path, and returns one for each candidate that the array holds.
    fn switch_on_index(&mut self, index: Value, array: ConstId, objects: &[ConstId]) -> Vec<(ConstId, Path)> {
        let arm = |key| {
            let element = self.program.likely_element(array, key)?;
            let target = objects.iter().position(|&object| Constant::Object(object) == element)?;
            Some(Arm { key: Some(key), target: Some(target as u32), count: 0 })
        };
        let mut arms: Vec<Arm> = (0..self.program.array_length(array)).filter_map(arm).collect();
        arms.push(Arm { key: None, target: None, count: 0 });
        let mut paths = Vec::new();
        for (target, path) in self.emit_switch(index, &arms, 0) {
            match target {
                Some(target) => paths.push((objects[target as usize], path)),
                None => {
                    self.enter(path);
                    self.deoptimize(Reason::Identity);
                }
            }
        }
        paths
    }

    /// Makes a call once for each candidate of one of its arguments. It continues if no argument has any.
    pub fn try_candidates(
        &mut self,
        callee: Callee,
        call: &Call<'a>,
        has_receiver: bool,
        next: &mut Vec<Path>,
    ) -> Step {
        let policy = self.create_duplication_policy();
        let is_allowed = policy.may_duplicate(|| self.is_in_traversal()) && self.may_speculate_on_values();
        let chosen = is_allowed.then(|| self.choose_argument(&policy, callee, call, has_receiver));
        let Some((position, mut objects)) = chosen.flatten() else { return Ok(()) };
        let value = call.args[position];
        let mut call_if = |this: &mut Self, object, test: &mut dyn FnMut(&mut Self, Condition) -> Step| {
            let mut call = call.clone();
            call.args[position] = this.graph.constant(Constant::Object(object));
            let matched = test(this, Condition::new(Cond::EQ, value, call.args[position]));
            catch_path_end(matched.and_then(|()| this.call_resolved(callee, call, has_receiver, next)))
        };
        if let Some((index, array)) = self.find_table(value)
            && policy.choose_selection(objects.len(), true) == Some(CandidateSelection::Switch)
        {
            for (object, path) in self.switch_on_index(index, array, &objects) {
                self.enter(path);
                call_if(self, object, &mut |this, is_it| this.guard(is_it, Reason::Identity))?;
            }
            return Err(Stop::Ended);
        }
        let profiled = self.type_profile(value).classes;
        objects.sort_by_key(|&it| !profiled.iter().any(|&(class, _)| class == self.program.class_of(it)));
        for (index, &object) in objects.iter().enumerate() {
            let mut others = Vec::new();
            call_if(self, object, &mut |this, is_it| match objects.len() - index {
                1 => this.guard(is_it, Reason::Identity),
                left => this.filter(is_it, 1.0 / left as f32, &mut others),
            })?;
            self.rejoin(others)?;
        }
        unreachable!("the last candidate leaves no path")
    }
}
