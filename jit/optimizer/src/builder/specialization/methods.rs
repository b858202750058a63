//! Calls of specializations: methods that are compiled separately for constant arguments.
//!
//! Invariant: a specialization is called only with the arguments that it was requested for.

use rjvm_classfile::descriptor;

use crate::builder::decisions::InlineDecision;
use crate::builder::parser::{Call, Path};
use crate::builder::program::{MethodInfo, Traits};
use crate::builder::{Builder, Step, jdk_names};
use crate::ir::{CallTarget, Constant, Value};

impl Builder<'_> {
    /// Calls a specialization of `callee` and ends the current path, if the arguments are worth one.
    pub(super) fn try_specialized_call(&mut self, callee: &MethodInfo, call: &Call, next: &mut Vec<Path>) -> Step {
        let Some(stub) = self.find_specialization(callee, &call.args) else { return Ok(()) };
        self.record_call(callee.id, &call.args, InlineDecision::Specialized);
        self.statistics.dispatch_count += 1;
        let mut call = call.clone();
        call.args.push(self.graph.constant(Constant::CallStub(stub)));
        self.emit_call(CallTarget::Dynamic, &call, next)
    }

    /// Returns the call stub of a specialization for the graph nodes and programs among `args`, unless the general code
    /// of `callee` speculates on them all.
    fn find_specialization(&self, callee: &MethodInfo, args: &[Value]) -> Option<u32> {
        if !self.program.is_specialization_enabled() {
            return None;
        }
        let is_opaque = |position: usize| {
            let parameter = position.checked_sub(usize::from(!callee.flags.is_static()));
            let declared = parameter.and_then(|index| descriptor::parameters(callee.descriptor).nth(index));
            let class_name = declared.and_then(descriptor::class_name);
            callee.traits.contains(Traits::PRIVILEGED)
                && class_name.is_some_and(|name| jdk_names::OPAQUE_PARAMETER_TYPES.contains(name))
        };
        let is_profitable = |arg| self.is_graph_node(arg) || self.is_interpreted_program(callee, arg);
        let fixed = args.iter().enumerate().filter(|&(position, &arg)| is_profitable(arg) && !is_opaque(position));
        let fixed: Vec<_> = fixed.filter_map(|(position, &arg)| Some((position, self.graph.as_object(arg)?))).collect();
        // A method that has never run has no profile to compile a specialization from.
        if fixed.is_empty() || self.program.call_count(callee.id) == 0 {
            return None;
        }
        let sampled = self.get_sampled_arguments(callee, args);
        fixed.iter().any(|it| !sampled.contains(it)).then(|| self.program.request_specialization(callee.id, &fixed))?
    }

    /// Whether `arg` is a constant array whose elements allow speculation, and `callee` has the shape of an interpreter.
    fn is_interpreted_program(&self, callee: &MethodInfo, arg: Value) -> bool {
        !callee.traits.contains(Traits::PRIVILEGED)
            && self.graph.as_object(arg).is_some_and(|array| self.program.likely_element(array, 0).is_some())
            && self.program.flow(callee).switches_in_loop()
    }
}
