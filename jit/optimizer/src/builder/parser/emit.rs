//! Adds nodes and tests to the current path. Everything goes through the simplifier and the tables of what is known.

use rjvm_classfile::BasicType;

use super::frame::type_of;
use super::paths::Path;
use crate::analysis::{OperandUse, classify_operand};
use crate::builder::{Builder, Step, Stop};
use crate::ir::{
    Binary, ClassId, Cond, Constant, Conversion, FoldedLoad, Graph, Kind, Node, Op, Origin, OriginId, Reason, RefStamp,
    Stamp, Type, Value,
};
use crate::simplify::{self, Condition, Context, Decision};
use crate::vm::{Elements, Vm};

impl Context for Builder<'_> {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn graph_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }

    fn vm(&self) -> &dyn Vm {
        self.program
    }

    fn stamp(&self, value: Value) -> Stamp {
        match self.graph[value].op {
            Op::Const(Constant::Object(object)) => Stamp::Ref(RefStamp::exactly(self.program.class_of(object))),
            Op::Const(_) => self.graph[value].stamp,
            _ => self.facts.stamps.get(&self.facts.dominators, &value).unwrap_or(self.graph[value].stamp),
        }
    }

    fn place(&mut self, node: Node) -> Value {
        if !node.op.is_numberable() {
            return self.append(node);
        }
        let key = (node.op, node.ty, node.args.clone());
        if let Some(congruent) = self.facts.numbers.get(&self.facts.dominators, &key) {
            return self.known(congruent);
        }
        let value = self.append(node);
        self.facts.numbers.insert(&self.facts.dominators, key, value);
        value
    }
}

impl Builder<'_> {
    /// Adds a node as it is. New objects among its operands escape, as [`classify_operand`] defines.
    pub fn append(&mut self, node: Node) -> Value {
        for (position, &operand) in node.args.iter().enumerate() {
            let objects = &mut self.path.non_escaping;
            match classify_operand(node.op, position) {
                OperandUse::Escapes => objects.mark_escaped(operand),
                OperandUse::Stored => debug_assert!(
                    !objects.contains(operand) || objects.values_in(node.args[0]).any(|value| value == operand),
                    "{:?} stores the new object {operand} without a call of NonEscapingObjects::store",
                    node.op
                ),
                OperandUse::Inspected | OperandUse::Accessed | OperandUse::Locked => {}
            }
        }
        self.size.total += 1;
        let origin = self.record_origin(None).into();
        self.graph.append(self.path.block, Node { origin, ..node })
    }

    /// Records the current instruction, if the code is to be listed.
    pub(super) fn record_origin(&mut self, folded: Option<FoldedLoad>) -> Option<OriginId> {
        self.program.keeps_origins().then(|| {
            let frames = self.scopes.iter().rev().map(|scope| (scope.body.info.id, scope.bci)).collect();
            self.graph.origins.push(Origin { frames, block: self.path.block, folded })
        })
    }

    pub fn add(&mut self, node: Node) -> Value {
        simplify::emit(self, node)
    }

    pub fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.add(Node::new(op, args, ty))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), &[a, b], self.graph[a].ty)
    }

    pub fn convert(&mut self, conversion: Conversion, value: Value, to: Type) -> Value {
        self.emit(Op::Convert(conversion), &[value], to)
    }

    pub(super) fn select(&mut self, condition: Condition, if_true: Value, if_false: Value) -> Value {
        match self.decide(condition) {
            Decision::Known(holds) => [if_false, if_true][usize::from(holds)],
            Decision::Open(Condition { cond, a, b }) => {
                self.emit(Op::Select(cond), &[a, b, if_true, if_false], self.graph[if_true].ty)
            }
        }
    }

    /// 1 if the condition holds, and otherwise 0.
    pub fn truth(&mut self, condition: Condition) -> Value {
        let (one, zero) = (self.graph.int(1), self.graph.int(0));
        self.select(condition, one, zero)
    }

    pub fn load_class(&mut self, object: Value) -> Value {
        self.emit(Op::LoadClass, &[object], Type::I32)
    }

    pub fn array_length(&mut self, array: Value) -> Value {
        self.add(Node::new(Op::ArrayLength, &[array], Type::I32).with_stamp(Stamp::range(0, i32::MAX)))
    }

    /// Cuts an `int` down to a narrower type, as a store or a return does.
    pub fn narrow(&mut self, value: Value, ty: BasicType) -> Value {
        let conversion = match ty {
            BasicType::Boolean if matches!(self.stamp(value).bounds(), (0..=1, 0..=1)) => return value,
            BasicType::Boolean => {
                let one = self.graph.int(1);
                return self.binary(Binary::And, value, one);
            }
            BasicType::Byte => Conversion::ToByte,
            BasicType::Char => Conversion::ToChar,
            BasicType::Short => Conversion::ToShort,
            _ => return value,
        };
        self.convert(conversion, value, Type::I32)
    }

    /// What is known about a value that is declared to be of `class`. The verifier checks nothing about interfaces.
    pub(super) fn trusted(&self, class: ClassId) -> RefStamp {
        let info = self.program.class_info(class);
        match info.elements {
            _ if info.is_interface => RefStamp::default(),
            Some(Elements::Instances(element)) if self.trusted(element).class != Some(element) => {
                RefStamp { class: Some(self.program.basic_array(BasicType::Reference)), ..RefStamp::default() }
            }
            _ => RefStamp { non_null: false, class: Some(class), exact: info.is_final },
        }
    }

    /// The stamp of a value of a type that the VM has narrowed it to.
    pub fn stamp_of_type(&self, ty: BasicType, class: Option<ClassId>) -> Stamp {
        match (ty, class) {
            (BasicType::Boolean, _) => Stamp::range(0, 1),
            (BasicType::Byte, _) => Kind::Byte.stamp(),
            (BasicType::Char, _) => Kind::Char.stamp(),
            (BasicType::Short, _) => Kind::Short.stamp(),
            (_, Some(class)) => Stamp::Ref(self.trusted(class)),
            (_, None) => Stamp::of(type_of(ty)),
        }
    }

    pub(super) fn declared_stamp(&self, context: ClassId, descriptor: &[u8]) -> Stamp {
        let ty = BasicType::of(descriptor);
        self.stamp_of_type(ty, ty.is_reference().then(|| self.program.declared_class(context, descriptor)).flatten())
    }

    pub fn ref_stamp(&self, value: Value) -> RefStamp {
        self.stamp(value).reference()
    }

    /// The constant that a value is known to equal here, or else the value.
    pub fn known(&self, value: Value) -> Value {
        self.facts.constants.get(&self.facts.dominators, &value).unwrap_or(value)
    }

    /// Records that a stamp holds for a value from here on, as well as what was known.
    pub fn refine(&mut self, value: Value, stamp: Stamp) {
        let old = self.stamp(value);
        let new = simplify::intersect(self.program, old, stamp);
        if new != old {
            self.facts.stamps.insert(&self.facts.dominators, value, new);
        }
    }

    /// Records that a condition holds from here on.
    pub(super) fn assume(&mut self, condition: Condition) {
        let Condition { cond, a, b } = condition;
        self.facts.outcomes.insert(&self.facts.dominators, (cond.test, a, b), !cond.negated);
        for (value, stamp) in simplify::implied(self, condition) {
            self.refine(value, stamp);
        }
        for (value, other) in [(a, b), (b, a)] {
            if cond == Cond::EQ && self.graph.as_constant(other).is_some() {
                self.facts.constants.insert(&self.facts.dominators, value, other);
            }
        }
    }

    pub fn decide(&mut self, condition: Condition) -> Decision {
        let condition = Condition::new(condition.cond, self.known(condition.a), self.known(condition.b));
        match simplify::condition(self, condition) {
            Decision::Open(open @ Condition { cond, a, b }) => {
                match self.facts.outcomes.get(&self.facts.dominators, &(cond.test, a, b)) {
                    Some(outcome) => Decision::Known(outcome != cond.negated),
                    None => Decision::Open(open),
                }
            }
            known => known,
        }
    }

    pub(super) fn is_null(&mut self, value: Value) -> Condition {
        Condition::new(Cond::EQ, value, self.graph.null())
    }

    pub fn is_non_null(&mut self, value: Value) -> Condition {
        self.is_null(value).negate_if(true)
    }

    pub fn is_non_negative(&mut self, value: Value) -> Condition {
        Condition::new(Cond::GE, value, self.zero_like(value))
    }

    pub fn zero_like(&mut self, value: Value) -> Value {
        self.graph.constant(Constant::zero(self.graph[value].ty))
    }

    /// Continues where the condition holds, and adds the path on which it fails to `failures`.
    pub fn filter(&mut self, condition: Condition, probability: f32, failures: &mut Vec<Path>) -> Step {
        match self.decide(condition) {
            Decision::Known(true) => {}
            Decision::Known(false) => {
                failures.push(self.leave());
                return Err(Stop::Ended);
            }
            Decision::Open(open) => failures.push(self.fork(open, probability)),
        }
        Ok(())
    }

    /// Continues where the condition holds, and executes the instruction again in the interpreter where it fails.
    pub fn guard(&mut self, condition: Condition, reason: Reason) -> Step {
        match self.decide(condition) {
            Decision::Known(true) => {}
            Decision::Known(false) => return Err(self.deoptimize(reason)),
            Decision::Open(open) => {
                let state = self.state_before();
                self.append(Node::new(Op::Guard(open.cond, reason), &[open.a, open.b], Type::Void).with_state(state));
                self.assume(open);
            }
        }
        Ok(())
    }

    /// Ends the path by leaving the current instruction to the interpreter.
    pub fn deoptimize(&mut self, reason: Reason) -> Stop {
        let state = self.state_before();
        self.terminate(Node::new(Op::Deopt(reason), &[], Type::Void).with_state(state))
    }

    /// Ends the path with a terminator that has no successors.
    pub(super) fn terminate(&mut self, terminator: Node) -> Stop {
        self.append(terminator);
        Stop::Ended
    }

    /// The result of a query, if the interpreter has resolved what it asks about.
    pub(super) fn resolved<T>(&mut self, answer: Option<T>) -> Step<T> {
        answer.ok_or_else(|| self.deoptimize(Reason::Unresolved))
    }
}
