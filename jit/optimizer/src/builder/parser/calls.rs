//! Calls: finding out which method runs. The sources, from the most reliable: the receiver's stamp, the class
//! hierarchy, and the profile behind guards.
//!
//! Every function here that takes `next` ends the current path, and adds those that return to it, with the result pushed.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{BasicType, descriptor};

use super::frame::type_of;
use super::paths::Path;
use crate::builder::decisions::InlineDecision;
use crate::builder::program::Callee;
use crate::builder::{Builder, Step, Stop, catch_path_end, jdk_names};
use crate::ir::{Args, CallTarget, Cond, Constant, MethodId, Node, Op, Reason, Stamp, Type, Value};
use crate::simplify::Condition;

/// The arguments of a call, and the descriptor of the result as the invoke instruction has it.
#[derive(Clone)]
pub struct Call<'a> {
    pub args: Args,
    pub result: &'a [u8],
}

impl Call<'_> {
    pub fn result_type(&self) -> Type {
        type_of(BasicType::of(self.result))
    }
}

impl<'a> Builder<'a> {
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16, next: &mut Vec<Path>) -> Step {
        let (method, bci) = self.site();
        let site = self.resolved(self.program.call_at(method, bci))?;
        let descriptor = self.program.descriptor_at(method, index);
        let args = self.pop_many(descriptor::parameters(descriptor).count() + usize::from(kind.has_receiver()));
        let mut call = Call { args, result: descriptor::result(descriptor) };
        call.args.extend(site.appendix.map(|appendix| self.graph.constant(Constant::Object(appendix))));
        if kind == InvokeKind::Static {
            self.ensure_initialized(self.program.method(site.callee.method).holder)?;
        }
        if kind.has_receiver() {
            let receiver = call.args[0];
            self.null_check(receiver)?;
            let is_open = self.graph.as_constant(receiver).is_none() && !self.is_allocation(receiver);
            let likely = is_open.then(|| self.program.likely_receiver(method, bci)).flatten();
            call.args[0] = self.speculate_value(receiver, likely.map(Constant::Object))?;
        }
        self.try_candidates(site.callee, &call, kind.has_receiver(), next)?;
        let earlier = next.len();
        let ended = self.call_resolved(site.callee, call.clone(), kind.has_receiver(), next);
        if kind.has_receiver() && matches!(ended, Err(Stop::Ended)) {
            self.record_lookup(site.callee, &call, &next[earlier..]);
        }
        ended
    }

    /// Makes the call of the current instruction, whose receiver is not null.
    pub fn call_resolved(&mut self, callee: Callee, call: Call<'a>, has_receiver: bool, next: &mut Vec<Path>) -> Step {
        if has_receiver { self.dispatch(callee, call, true, next) } else { self.call_method(callee.method, call, next) }
    }

    pub fn is_allocation(&self, value: Value) -> bool {
        matches!(self.graph[value].op, Op::New { .. } | Op::NewArray(_))
    }

    /// Calls on a non-null receiver. `profiled` says whether the current instruction's profile describes it.
    pub(super) fn dispatch(&mut self, callee: Callee, call: Call<'a>, profiled: bool, next: &mut Vec<Path>) -> Step {
        let receiver = call.args[0];
        self.refine(receiver, Stamp::Ref(self.trusted(callee.class)));
        let stamp = self.ref_stamp(receiver);
        let exact_target = match (callee.target, stamp.class) {
            (CallTarget::Direct(method), _) => Some(method),
            (_, Some(class)) if stamp.exact => self.program.select(class, callee),
            _ => None,
        };
        if profiled && self.is_unrolling() && self.is_structured(receiver) && !self.is_collection_method(callee) {
            let (method, bci) = self.site();
            self.statistics.dispatch_count +=
                usize::from(self.program.type_profile(method, bci).is_some_and(|it| it.classes.len() > 1));
        }
        let by_hierarchy = || stamp.class.and_then(|class| self.program.sole_target(class, callee));
        match exact_target.or_else(by_hierarchy) {
            Some(method) => self.call_selected(callee, method, call, next),
            None if profiled && !stamp.exact => self.dispatch_by_profile(callee, call, next),
            None => self.call_virtually(callee, call, next),
        }
    }

    /// Whether a call goes to a class that lies in `java.util` itself.
    pub fn is_collection_method(&self, callee: Callee) -> bool {
        jdk_names::COLLECTIONS_PACKAGE.contains_package_of(self.program.method(callee.method).holder_name)
    }

    fn dispatch_by_profile(&mut self, callee: Callee, call: Call<'a>, next: &mut Vec<Path>) -> Step {
        let receiver = call.args[0];
        let profile = self.type_profile(receiver);
        // An iterator that may come from a real call cannot be scalar-replaced, and its loop is hotter than this call.
        let starts_loop = jdk_names::ITERATOR_METHOD.contains(self.program.method(callee.method).name)
            && profile.count >= self.budgets.min_iterator_profile_count;
        let is_mature = starts_loop || self.is_mature(&profile);
        let mut is_complete = !profile.polymorphic && is_mature && self.may_speculate(Reason::ClassProfile);
        let mut remaining = profile.count.max(profile.classes.iter().map(|&(_, count)| count).sum()) as f32 + 1.0;
        for (index, &(class, count)) in profile.classes.iter().enumerate() {
            let share = count as f32 / remaining;
            let is_worth_a_test = !profile.polymorphic || share >= self.budgets.min_receiver_class_share;
            let Some(method) = self.program.select(class, callee).filter(|_| is_worth_a_test) else {
                is_complete = false;
                continue;
            };
            let is_class = Condition::new(Cond::EQ, self.load_class(receiver), self.graph.class(class));
            if is_complete && index + 1 == profile.classes.len() {
                self.guard(is_class, Reason::ClassProfile)?;
                return self.call_selected(callee, method, call, next);
            }
            let mut others = Vec::new();
            let matched = self.filter(is_class, share.clamp(0.01, 0.99), &mut others);
            catch_path_end(matched.and_then(|()| self.call_selected(callee, method, call.clone(), next)))?;
            self.rejoin(others)?;
            remaining -= count as f32;
        }
        self.call_virtually(callee, call, next)
    }

    fn call_virtually(&mut self, callee: Callee, call: Call<'a>, next: &mut Vec<Path>) -> Step {
        self.check_receiver(callee, call.args[0])?;
        self.try_inherited_intrinsic(callee, &call, next)?;
        self.record_call(callee.method, &call.args, InlineDecision::Virtual);
        self.emit_call(callee.target, &call, next)
    }

    fn call_selected(&mut self, callee: Callee, method: MethodId, call: Call<'a>, next: &mut Vec<Path>) -> Step {
        self.check_receiver(callee, call.args[0])?;
        self.call_method(method, call, next)
    }

    fn check_receiver(&mut self, callee: Callee, receiver: Value) -> Step {
        let Some(interface) = callee.receiver_check else { return Ok(()) };
        let implements = Condition::new(Cond::SUBTYPE, self.load_class(receiver), self.graph.class(interface));
        self.guard(implements, Reason::ClassCast)
    }

    /// Runs a known method: as an intrinsic, inlined, or by a call of it or of a specialization.
    pub(super) fn call_method(&mut self, method: MethodId, call: Call<'a>, next: &mut Vec<Path>) -> Step {
        let info = self.program.method(method);
        // An intrinsic ends the path, and may lead to other calls, so it is recorded beforehand.
        let (decision_count, path_count) = (self.decisions.len(), next.len());
        self.record_call(method, &call.args, InlineDecision::Intrinsic);
        self.try_intrinsic(&info, &call, next)?;
        // The decision stays if an intrinsic covers some paths, and the method is its fallback.
        if next.len() == path_count {
            self.decisions.truncate(decision_count);
        }
        self.inline_or_call(&info, call, next)
    }

    pub fn emit_call(&mut self, target: CallTarget, call: &Call, next: &mut Vec<Path>) -> Step {
        self.statistics.call_frequency += f64::from(self.frequency());
        let ty = call.result_type();
        let stamp = self.declared_stamp(self.info().holder, call.result);
        let node = Node::new(Op::Call(target), &call.args, ty).with_stamp(stamp).with_state(self.state_after());
        let result = self.append_call(node)?;
        self.yield_result((ty != Type::Void).then_some(result), next)
    }

    /// Lets the current path continue to the next instruction with a call's result.
    pub(super) fn yield_result(&mut self, result: Option<Value>, next: &mut Vec<Path>) -> Step {
        next.push(self.leave_with(result));
        Err(Stop::Ended)
    }
}
