//! Value speculation: a value that is likely to be one constant is compared with it, and is that constant from there on.
//!
//! Invariant: the value is always read, so speculation hides no write. A failed guard is not repeated.

use crate::builder::program::{LoadContext, MethodInfo, Traits};
use crate::builder::{Builder, Step};
use crate::ir::{Cond, ConstId, Constant, Op, Reason, Type, Value};
use crate::simplify::{Condition, Decision};

impl Builder<'_> {
    pub fn may_speculate_on_values(&self) -> bool {
        // All lists share their bytecode, so a failure there counts only if it was this method's code that failed.
        self.may_speculate(Reason::Identity) || !self.program.code_has_deoptimized(self.graph.method, Reason::Identity)
    }

    /// Returns the `likely` constant behind a guard, or else `value`.
    pub fn speculate_value(&mut self, value: Value, likely: Option<Constant>) -> Step<Value> {
        let Some(likely) = likely.filter(|_| self.may_speculate_on_values()) else { return Ok(value) };
        let constant = self.graph.constant(likely);
        let is_likely = Condition::new(Cond::EQ, value, constant);
        if matches!(self.decide(is_likely), Decision::Known(false)) {
            return Ok(value);
        }
        self.guard(is_likely, Reason::Identity)?;
        Ok(constant)
    }

    /// Speculates on a number that controls a branch, a switch, a division or an index, if it was loaded from a constant
    /// object or array. Elsewhere a guard would cost as much as it saves.
    pub fn speculate_control_value(&mut self, value: Value) -> Step<Value> {
        let node = &self.graph[value];
        let object = node.args.first().and_then(|&object| self.graph.as_object(object));
        let likely = object.filter(|_| matches!(node.ty, Type::I32 | Type::I64)).and_then(|object| match node.op {
            Op::LoadElement(_) => self.program.likely_element(object, self.graph.as_integer(node.args[1])? as i32),
            Op::LoadField(field, _) => self.program.likely_field(object, field, LoadContext::Decision),
            _ => None,
        });
        let result = self.speculate_value(value, likely)?;
        if result != value {
            self.statistics.constant_element_count += 1;
            self.statistics.specialization_count += 1;
        }
        Ok(result)
    }

    /// Puts constants into the locals of the compiled method: the arguments of a specialization, or else the objects
    /// that its samples agree on.
    pub fn specialize_root(&mut self, arguments: &[Value], bci: u32) -> Step {
        for &(position, object) in self.program.fixed_arguments() {
            let (local, constant) =
                (self.find_local_index(arguments, position), self.graph.constant(Constant::Object(object)));
            self.path.slots[local] = constant;
        }
        self.begin_instruction(bci);
        for (local, object) in self.program.likely_locals(self.graph.method) {
            let value = self.path.slots[local];
            let is_open = value != Value::DEAD && self.graph[value].ty == Type::Ref;
            if is_open && self.scope().body.flow.is_live(bci, local) {
                self.path.slots[local] = self.speculate_value(value, Some(Constant::Object(object)))?;
            }
        }
        let slots = self.path.slots.iter().copied().filter(|&slot| slot != Value::DEAD);
        let constants = slots.filter(|&slot| self.is_structured(slot)).collect();
        let is_specialized = !self.program.fixed_arguments().is_empty();
        let context = &mut self.scope_mut().context;
        (context.constants, context.is_specialized) = (constants, is_specialized);
        Ok(())
    }

    /// The local in which a callee gets an argument.
    fn find_local_index(&self, args: &[Value], position: usize) -> usize {
        args[..position].iter().map(|&arg| self.graph[arg].ty.slots()).sum()
    }

    /// The arguments that a callee's own code speculates to be constant objects, by position.
    pub(super) fn get_sampled_arguments(&self, callee: &MethodInfo, args: &[Value]) -> Vec<(usize, ConstId)> {
        if callee.traits.contains(Traits::PRIVILEGED) || self.program.code_has_deoptimized(callee.id, Reason::Identity)
        {
            return Vec::new();
        }
        let position = |local| (0..args.len()).find(|&at| self.find_local_index(args, at) == local);
        let sampled = self.program.likely_locals(callee.id).into_iter();
        let sampled = sampled.filter_map(|(local, object)| Some((position(local)?, object)));
        sampled.filter(|&(position, _)| self.graph[args[position]].ty == Type::Ref).collect()
    }

    pub(super) fn speculate_arguments(&mut self, callee: &MethodInfo, args: &mut [Value]) -> Step {
        for (position, object) in self.get_sampled_arguments(callee, args) {
            args[position] = self.speculate_value(args[position], Some(Constant::Object(object)))?;
        }
        Ok(())
    }

    /// Returns the likely element of the constant `array` behind a guard, or else `load`.
    pub fn speculate_element(&mut self, array: ConstId, index: i32, load: Value) -> Step<Value> {
        let result = self.speculate_value(load, self.program.likely_element(array, index))?;
        self.statistics.constant_element_count += usize::from(result != load);
        Ok(result)
    }

    /// Returns the likely value of a field of the constant `object` behind a guard, or else `load`.
    pub fn speculate_field(&mut self, object: ConstId, load: Value) -> Step<Value> {
        let Op::LoadField(field, _) = self.graph[load].op else { return Ok(load) };
        let context =
            if self.scope().context.has_known_arguments { LoadContext::KnownArguments } else { LoadContext::Load };
        self.speculate_value(load, self.program.likely_field(object, field, context))
    }
}
