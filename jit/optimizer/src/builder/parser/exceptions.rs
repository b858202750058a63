//! Exceptions. Where none has been seen, the code has no path for them: the runtime deoptimizes the frame if one comes.
//! Where one has, it goes to its handler by tests and jumps.

use super::frame::Scope;
use super::paths::Path;
use crate::builder::{Builder, Step, Stop, catch_path_end};
use crate::ir::{ClassId, Cond, Entry, Node, Op, Reason, RefStamp, Stamp, Type, Value};
use crate::simplify::Condition;

/// The probability of an exception at a bytecode that has seen one.
const THROW_PROBABILITY: f32 = 0.01;

impl Scope<'_> {
    fn has_handlers(&self) -> bool {
        self.body.flow.handlers_at(self.bci).next().is_some()
    }

    /// Whether an exception at the current instruction needs more than dropping the frame.
    fn intercepts(&self) -> bool {
        self.lock.is_some() || self.has_handlers()
    }
}

impl Builder<'_> {
    pub(super) fn null_check(&mut self, value: Value) -> Step {
        let condition = self.is_non_null(value);
        self.check(condition, Reason::NullCheck, Entry::ThrowNullPointer, &[])
    }

    /// Continues where the condition holds. Where it fails, the instruction throws what `entry` throws.
    pub(super) fn check(&mut self, condition: Condition, reason: Reason, entry: Entry, args: &[Value]) -> Step {
        if self.may_speculate(reason) {
            return self.guard(condition, reason);
        }
        let mut failures = Vec::new();
        let passed =
            catch_path_end(self.filter(condition, 1.0 - THROW_PROBABILITY, &mut failures))?.map(|()| self.leave());
        if self.join(failures) {
            catch_path_end(self.fail(entry, args))?;
        }
        passed.map(|path| self.enter(path)).ok_or(Stop::Ended)
    }

    /// Ends the path by throwing what `entry` throws.
    fn fail(&mut self, entry: Entry, args: &[Value]) -> Step {
        if let Some(class) = self.program.exception_of(entry).filter(|&class| self.is_dropped(class) == Some(true)) {
            // Only its class matters, so it needs no message and no stack trace.
            let exception = self.new_instance(class)?;
            return self.throw(exception);
        }
        let call = Node::new(Op::Runtime(entry), args, Type::Void).with_state(self.state_before());
        self.append(call);
        if self.scopes.iter().any(Scope::intercepts) {
            self.catch()?;
        }
        Err(self.terminate(Node::new(Op::Unreachable, &[], Type::Void)))
    }

    /// Whether the handler for an exception of exactly `class` at the current instruction never looks at it. `None` if
    /// that handler is not known.
    fn is_dropped(&self, class: ClassId) -> Option<bool> {
        for Scope { body, bci, .. } in self.scopes.iter().rev() {
            for handler in body.flow.handlers_at(*bci) {
                let index = handler.catch_type;
                if index == 0 || self.program.is_subtype(class, self.program.class_at(body.info.id, index)?) {
                    return Some(body.flow.drops_top(handler.target));
                }
            }
        }
        None
    }

    /// Adds a call of Java code or of the runtime, with a path for its exceptions if they have been seen and matter.
    pub(super) fn append_call(&mut self, call: Node) -> Step<Value> {
        let result = self.append(call);
        let has_thrown = |scope: &Scope| self.program.has_thrown(scope.body.info.id, scope.bci);
        if self.scopes.iter().rev().find(|scope| scope.intercepts()).is_some_and(has_thrown) {
            self.catch()?;
        }
        Ok(result)
    }

    /// Adds an exception edge to the call that was just appended, and continues on its normal edge.
    fn catch(&mut self) -> Step {
        self.append(Node::new(Op::Catch, &[], Type::Void));
        let (returned, threw) = (self.add_successor(1.0 - THROW_PROBABILITY), self.add_successor(THROW_PROBABILITY));
        let normal = Path { block: returned, ..self.path.clone() };
        self.advance_to(threw);
        let caught = Node::new(Op::CaughtException, &[], Type::Ref).with_stamp(Stamp::Ref(RefStamp::NON_NULL));
        let exception = self.append(caught);
        catch_path_end(self.throw(exception))?;
        self.enter(normal);
        Ok(())
    }

    /// Ends the path with an exception that comes out of an inlined call.
    pub(super) fn propagate(&mut self, exception: Value) -> Step {
        let (method, bci) = self.site();
        if self.scope().has_handlers() && !self.program.has_thrown(method, bci) {
            return Err(self.rethrow_in_interpreter(exception));
        }
        self.throw(exception)
    }

    /// Ends the path by throwing a non-null exception at the current instruction.
    pub(super) fn throw(&mut self, exception: Value) -> Step {
        if !self.scopes.iter().any(Scope::intercepts) {
            return Err(self.terminate(Node::new(Op::Unwind, &[exception], Type::Void)));
        }
        let (body, bci) = (self.scope().body.clone(), self.scope().bci);
        self.path.slots.truncate(body.info.max_locals.into());
        for handler in body.flow.handlers_at(bci) {
            let mut others = Vec::new();
            if handler.catch_type != 0 {
                let Some(class) = self.program.class_at(body.info.id, handler.catch_type) else {
                    return Err(self.rethrow_in_interpreter(exception));
                };
                let condition = Condition::new(Cond::SUBTYPE, self.load_class(exception), self.graph.class(class));
                if catch_path_end(self.filter(condition, 0.9, &mut others))?.is_none() {
                    self.join(others);
                    continue;
                }
            }
            self.push(exception);
            self.goto(handler.target);
            if !self.join(others) {
                return Err(Stop::Ended);
            }
        }
        self.unlock_method();
        if self.scopes.len() == 1 {
            return Err(self.terminate(Node::new(Op::Unwind, &[exception], Type::Void)));
        }
        let path = Path { slots: vec![exception], ..self.leave() };
        self.scope_mut().unwinds.push(path);
        Err(Stop::Ended)
    }

    /// Throws with no exception edge, so that the runtime deoptimizes the frame and looks for the handler itself.
    fn rethrow_in_interpreter(&mut self, exception: Value) -> Stop {
        let state = self.state_after();
        self.append(Node::new(Op::Runtime(Entry::Throw), &[exception], Type::Void).with_state(state));
        self.terminate(Node::new(Op::Unreachable, &[], Type::Void))
    }
}
