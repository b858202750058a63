//! Gathers the facts about a call site, and carries out the inlining policy's plan for it.

use std::cell::OnceCell;

use super::SpeculativeRegion;
use crate::builder::decisions::{InlineDecision, InlineReason, NoInlineReason};
use crate::builder::parser::{Call, Path};
use crate::builder::policy::{CallSiteFacts, CalleeFacts, InliningPlan};
use crate::builder::program::{MethodInfo, SpecializationBenefit, Traits};
use crate::builder::{Builder, Step, Stop};
use crate::ir::{Args, CallTarget, MethodId, Op, Type, Value};

/// A decision to inline.
pub struct Inlining {
    pub reason: InlineReason,
    constants: Args,
}

/// What specialization knows about the arguments of one scope.
#[derive(Default)]
pub struct CallContext {
    /// The structured constants among the arguments and the contents of new objects.
    pub(super) constants: Args,
    /// The integer constants among the same values.
    counters: Args,
    /// The length of the log of constant loads at the scope's entry.
    constant_load_count: usize,
    /// Whether it is application code that runs on one of the many objects that its profile describes.
    pub is_specialized: bool,
    /// Whether an argument is a node of a constant object graph.
    pub has_graph_argument: bool,
    /// Whether all reference arguments are constants or new objects.
    pub(super) has_known_arguments: bool,
    /// The number of scopes, down to this one, that were inlined for their frequency.
    inlining_depth: usize,
}

/// The current call, whose facts are computed on demand.
struct LazyCallSite<'b, 'a> {
    builder: &'b Builder<'a>,
    callee: &'b MethodInfo<'b>,
    args: &'b [Value],
    /// Caches [`Builder::find_constants`].
    constants: &'b OnceCell<Args>,
}

impl LazyCallSite<'_, '_> {
    fn get_constants(&self) -> &Args {
        self.constants.get_or_init(|| self.builder.find_constants(self.args))
    }
}

impl CallSiteFacts for LazyCallSite<'_, '_> {
    fn frequency(&self) -> f32 {
        self.builder.frequency()
    }

    fn profile_count(&self) -> Option<u32> {
        let (method, bci) = self.builder.site();
        self.builder.program.type_profile(method, bci).map(|profile| profile.count)
    }

    fn root_call_count(&self) -> u32 {
        self.builder.program.call_count(self.builder.graph.method)
    }

    fn inlining_depth(&self) -> usize {
        self.builder.scope().context.inlining_depth
    }

    fn compiled_size(&self) -> usize {
        self.builder.program.compiled_size(self.callee.id)
    }

    fn has_constants(&self) -> bool {
        !self.get_constants().is_empty()
    }

    fn has_new_constants(&self) -> bool {
        self.has_constants() && self.builder.makes_progress(self.callee.id, self.get_constants(), self.args)
    }

    fn has_graph_argument(&self) -> bool {
        self.args.iter().any(|&arg| self.builder.is_graph_node(arg))
    }

    fn has_new_object(&self) -> bool {
        self.args.iter().any(|&arg| self.builder.path.non_escaping.contains(arg))
    }

    fn is_evaluable(&self) -> bool {
        self.builder.is_evaluable(self.args)
    }

    fn has_library_receiver(&self) -> bool {
        let &LazyCallSite { builder, callee, args, .. } = self;
        callee.traits.contains(Traits::PRIVILEGED)
            && !callee.flags.is_static()
            && !builder.is_graph_node(args[0])
            && !builder.path.non_escaping.values_in(args[0]).any(|value| builder.is_graph_node(value))
    }

    fn is_in_traversal(&self) -> bool {
        self.builder.is_in_traversal()
    }

    fn is_unrolling(&self) -> bool {
        self.builder.is_unrolling()
    }
}

impl<'a> Builder<'a> {
    /// Inlines `callee`, or calls it or a specialization. Ends the current path, and adds those that return to `next`.
    pub fn inline_or_call(&mut self, callee: &MethodInfo, mut call: Call<'a>, next: &mut Vec<Path>) -> Step {
        if self.create_inlining_policy().benefits_from_constants(callee.code.len(), self.frequency()) {
            self.speculate_arguments(callee, &mut call.args)?;
        }
        let facts = CalleeFacts {
            code_length: callee.code.len(),
            traits: callee.traits,
            recursion_depth: self.scopes.iter().filter(|scope| scope.body.info.id == callee.id).count(),
        };
        let constants = OnceCell::new();
        let site = LazyCallSite { builder: self, callee, args: &call.args, constants: &constants };
        let plan = self.create_inlining_policy().decide_inlining(&facts, &site);
        let take_constants = |this: &Self| constants.into_inner().unwrap_or_else(|| this.find_constants(&call.args));
        let reason = match plan {
            InliningPlan::Inline(reason) if self.body(callee.id).flow.balanced => {
                return self.inline(callee.id, Inlining { reason, constants: take_constants(self) }, &call, next);
            }
            InliningPlan::Inline(_) => NoInlineReason::UnstructuredLocks,
            InliningPlan::InlineSpeculatively(reason) if self.body(callee.id).flow.balanced => {
                self.inline_speculatively(callee.id, take_constants(self), &call, next)?;
                reason
            }
            InliningPlan::InlineSpeculatively(reason) | InliningPlan::Call(reason) => reason,
        };
        if !matches!(reason, NoInlineReason::NotInlinable | NoInlineReason::UnstructuredLocks) {
            self.try_specialized_call(callee, &call, next)?;
        }
        self.record_call(callee.id, &call.args, InlineDecision::Called(reason));
        self.emit_call(CallTarget::Direct(callee.id), &call, next)
    }

    /// Inlines a call and ends the current path if the callee folds away. Otherwise it rolls back.
    fn inline_speculatively(&mut self, method: MethodId, constants: Args, call: &Call, next: &mut Vec<Path>) -> Step {
        let checkpoint = self.create_checkpoint();
        let (size_limit, mut paths) = (self.size.total + self.budgets.speculative_inlining_size, Vec::new());
        self.specialization.regions.push(SpeculativeRegion { size_limit, iteration: None });
        match self.inline(method, Inlining { reason: InlineReason::FoldsAway, constants }, call, &mut paths) {
            Err(Stop::Ended) if self.size.total <= size_limit => {
                self.specialization.truncate_regions(checkpoint.region_count);
                next.append(&mut paths);
                return Err(Stop::Ended);
            }
            Err(Stop::RollBack(index)) if index != checkpoint.region_count => return Err(Stop::RollBack(index)),
            Err(stop @ Stop::Bailout(_)) => return Err(stop),
            _ => self.roll_back(checkpoint),
        }
        Ok(())
    }

    /// Returns the context of `callee`, which is about to be inlined with `args`.
    pub fn create_call_context(&mut self, callee: &MethodInfo, args: &[Value], inlining: Inlining) -> CallContext {
        let Inlining { reason, constants } = inlining;
        self.statistics.specialization_count += usize::from(args.iter().any(|&arg| self.is_structured(arg)));
        let has_graph_argument = args.iter().any(|&arg| self.is_graph_node(arg));
        let has_constant_receiver = args.first().is_some_and(|&receiver| self.is_structured(receiver));
        CallContext {
            counters: if constants.is_empty() { Args::new() } else { self.find_counters(args) },
            constants,
            constant_load_count: self.specialization.constant_loads.len(),
            is_specialized: (has_graph_argument || has_constant_receiver)
                && !callee.traits.contains(Traits::PRIVILEGED),
            has_graph_argument,
            has_known_arguments: args.iter().all(|&arg| self.is_known_argument(arg)),
            inlining_depth: self.scope().context.inlining_depth + usize::from(reason == InlineReason::Frequent),
        }
    }

    /// Returns the structured constants among `args` and the contents of the new objects that they lead to.
    pub(super) fn find_constants(&self, args: &[Value]) -> Args {
        let values = match self.program.is_specialization_enabled() {
            true => self.path.non_escaping.find_reachable(args.iter().copied()),
            false => args.into(),
        };
        let min_benefit = match args.iter().all(|&arg| self.is_known_argument(arg)) {
            true => SpecializationBenefit::Collection,
            false => SpecializationBenefit::Structured,
        };
        values.into_iter().filter(|&value| self.get_benefit(value) >= min_benefit).collect()
    }

    fn find_counters(&self, args: &[Value]) -> Args {
        let values = self.path.non_escaping.find_reachable(args.iter().copied());
        values.into_iter().filter(|&value| self.graph.as_integer(value).is_some()).collect()
    }

    /// Whether no enclosing scope of `method` has these `constants`, or the recursion has since changed a counter and
    /// loaded a new constant, as a filter chain does that indexes a list.
    fn makes_progress(&self, method: MethodId, constants: &Args, args: &[Value]) -> bool {
        let scopes = self.scopes.iter().filter(|scope| scope.body.info.id == method);
        let mut contexts = scopes.map(|scope| &scope.context).filter(|context| context.constants == *constants);
        let Some(outermost) = contexts.next() else { return true };
        let innermost = contexts.next_back().unwrap_or(outermost);
        let (earlier, recent) = self.specialization.constant_loads.split_at(innermost.constant_load_count);
        self.program.is_specialization_enabled()
            && innermost.counters != self.find_counters(args)
            && recent.iter().any(|address| !earlier[outermost.constant_load_count..].contains(address))
    }

    /// Whether the current instruction is part of the traversal of a constant object graph.
    pub(super) fn is_in_traversal(&self) -> bool {
        self.scope().context.constants.iter().any(|&value| self.is_graph_node(value)) || self.is_unrolling()
    }

    /// Whether all `args` are constants, and some are objects. Any arrays must be short, with elements that fold.
    pub fn is_evaluable(&self, args: &[Value]) -> bool {
        let objects = || args.iter().filter_map(|&arg| self.graph.as_object(arg));
        let folds = |object| match self.program.array_length(object) {
            0 => true,
            length => {
                length <= self.budgets.max_evaluated_array_length && self.program.fold_element(object, 0).is_some()
            }
        };
        self.program.is_specialization_enabled()
            && args.iter().all(|&arg| self.graph.as_constant(arg).is_some())
            && objects().next().is_some()
            && objects().all(folds)
    }

    /// Whether `arg` is a primitive, a constant, the box of a constant or a new object.
    fn is_known_argument(&self, arg: Value) -> bool {
        let node = &self.graph[arg];
        match node.op {
            Op::Const(_) => true,
            Op::Box(_) => self.graph.as_constant(node.args[0]).is_some(),
            _ => node.ty != Type::Ref || self.path.non_escaping.contains(arg),
        }
    }
}
