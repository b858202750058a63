//! The entry and the exit of the compiled method and of inlined methods.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use rjvm_classfile::descriptor;

use super::calls::Call;
use super::frame::{Body, Scope, type_of};
use super::paths::Path;
use crate::builder::decisions::InlineDecision;
use crate::builder::specialization::Inlining;
use crate::builder::{Bailout, Builder, Step, Stop, catch_path_end};
use crate::ir::{MethodId, Node, Op, RefStamp, Stamp, Type, Value};

impl<'a> Builder<'a> {
    pub fn parse_root(&mut self, method: MethodId, osr_bci: Option<u32>) -> Step {
        if self.program.method(method).code.is_empty() {
            return Err(Stop::Bailout(Bailout::NoBytecode));
        }
        self.program.assume_bytecode(method);
        let body = self.body(method);
        if !body.flow.balanced {
            return Err(Stop::Bailout(Bailout::UnbalancedLocks));
        }
        self.scopes.push(Scope::new(body.clone(), None));
        let arguments = if osr_bci.is_some() { Vec::new() } else { self.add_parameters(&body) };
        match osr_bci {
            Some(bci) => self.load_osr_frame(&body, bci),
            None => self.enter_method(&arguments),
        }
        self.specialize_root(&arguments, osr_bci.unwrap_or(0))?;
        self.parse_method(osr_bci.unwrap_or(0))
    }

    fn add_parameters(&mut self, body: &Body) -> Vec<Value> {
        let (entry, info) = (self.graph.entry, body.info);
        let mut parameters = Vec::new();
        if !info.flags.is_static() {
            let receiver = self.graph.add_param(entry, Type::Ref);
            self.graph[receiver].stamp = Stamp::Ref(RefStamp { non_null: true, ..self.trusted(info.holder) });
            parameters.push(receiver);
        }
        for parameter in descriptor::parameters(info.descriptor) {
            let ty = type_of(rjvm_classfile::BasicType::of(parameter));
            let value = self.graph.add_param(entry, ty);
            if ty == Type::Ref {
                self.graph[value].stamp = self.declared_stamp(info.holder, parameter);
            }
            parameters.push(value);
        }
        parameters
    }

    /// Reads the live locals and the lock of the interpreted frame that on-stack replacement leaves.
    fn load_osr_frame(&mut self, body: &Body, bci: u32) {
        let info = body.info;
        let uses = body.flow.local_uses(0..body.flow.blocks.len(), info.max_locals.into());
        self.path.slots = vec![Value::DEAD; info.max_locals.into()];
        for local in (0..info.max_locals).filter(|&local| body.flow.is_live(bci, local.into())) {
            let mut node = Node::new(Op::OsrSlot(local), &[], type_of(body.flow.type_of_live_local(bci, local)));
            if local == 0 && !info.flags.is_static() && !uses[0].is_written {
                node.stamp = Stamp::Ref(RefStamp { non_null: true, ..self.trusted(info.holder) });
            }
            self.path.slots[usize::from(local)] = self.append(node);
        }
        if info.flags.is_synchronized() {
            let lock =
                Node::new(Op::OsrSlot(info.max_locals), &[], Type::Ref).with_stamp(Stamp::Ref(RefStamp::NON_NULL));
            self.scope_mut().lock = Some(self.append(lock));
        }
    }

    /// A method with its flow analysis. The result is cached across rollbacks, so it implies no assumption.
    pub fn body(&mut self, method: MethodId) -> Rc<Body<'a>> {
        let program = self.program;
        let analyze = || {
            let info = program.method(method);
            Rc::new(Body { info, flow: program.flow(&info) })
        };
        self.bodies.entry(method).or_insert_with(analyze).clone()
    }

    /// Parses `method` in place of `call`. Ends the current path, and adds those that return to `next`.
    pub fn inline(&mut self, method: MethodId, inlining: Inlining, call: &Call, next: &mut Vec<Path>) -> Step {
        self.program.assume_bytecode(method);
        let mut scope = Scope::new(self.body(method), Some(self.state_after()));
        self.record_call(method, &call.args, InlineDecision::Inlined(inlining.reason));
        scope.context = self.create_call_context(&scope.body.info, &call.args, inlining);
        let budgeted_size = self.size.budgeted();
        let (frame, first) = (std::mem::take(&mut self.path.slots), Value::new(self.graph.nodes.len()));
        self.scopes.push(scope);
        self.enter_method(&call.args);
        self.parse_method(0)?;
        let Scope { returns, unwinds, context, .. } = self.scopes.pop().expect("the callee's scope is the innermost");
        if context.has_graph_argument {
            self.size.exempt_growth_since(budgeted_size);
        }

        for mut path in returns {
            let result = path.slots.pop().filter(|_| call.result_type() != Type::Void);
            path.non_escaping.drop_unreachable(first, result);
            path.slots.extend_from_slice(&frame);
            self.path = path;
            next.push(self.leave_with(result));
        }
        if self.join_at(unwinds, None) {
            let exception = std::mem::replace(&mut self.path.slots, frame)[0];
            catch_path_end(self.propagate(exception))?;
        }
        Err(Stop::Ended)
    }

    /// Sets up the frame of the current scope, and takes its lock.
    pub(super) fn enter_method(&mut self, args: &[Value]) {
        let info = *self.info();
        self.path.slots.reserve(usize::from(info.max_locals) + 8);
        args.iter().for_each(|&arg| self.push(arg));
        self.path.slots.resize(info.max_locals.into(), Value::DEAD);
        if !info.flags.is_static() {
            self.refine(args[0], Stamp::Ref(self.trusted(info.holder)));
        }
        if info.flags.is_synchronized() {
            let lock = if info.flags.is_static() { self.mirror(info.holder) } else { args[0] };
            self.scope_mut().lock = Some(lock);
            self.begin_instruction(0);
            let state = self.state_before();
            self.append(Node::new(Op::MonitorEnter, &[lock], Type::Void).with_state(state));
        }
    }

    pub(super) fn unlock_method(&mut self) {
        if let Some(lock) = self.scope().lock {
            self.append(Node::new(Op::MonitorExit, &[lock], Type::Void));
        }
    }

    pub(super) fn return_from_method(&mut self, result: Option<Value>) -> Stop {
        let result = result.map(|result| self.narrow(result, descriptor::result_type(self.info().descriptor)));
        self.unlock_method();
        if self.scopes.len() == 1 {
            return self.terminate(Node::new(Op::Return, result.as_slice(), Type::Void));
        }
        let mut path = self.leave();
        path.slots.clear();
        path.slots.extend(result);
        self.scope_mut().returns.push(path);
        Stop::Ended
    }
}
