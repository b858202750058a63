//! Moves computations, loads and guards that give the same result in every iteration out of their loops.
//!
//! A load from an object is safe because of the tests on that object or its class, so it passes none that stays in the
//! loop. An index or a divisor can be vouched for in many ways, so those are checked anew in the preheader.

use rustc_hash::FxHashSet;

use super::{Site, carried_fields, for_each_loop};
use crate::ir::{Cond, ConstId, Constant, Graph, Location, Node, Op, Reason, Type, Value};
use crate::passes::Shared;
use crate::passes::memory::loop_writes;
use crate::simplify::{self, Condition, Decision};
use crate::vm::Elements;

/// Below this, a value that is kept in a register for the loop costs more than it saves.
const FEWEST_TRIPS: f32 = 2.0;

/// Each carried field takes a register.
const MOST_CARRIED: usize = 3;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let mut writes = None;
    let changed = for_each_loop(graph, shared, |site| {
        if site.average_trips() < FEWEST_TRIPS {
            return false;
        }
        let writes = &writes.get_or_insert_with(|| loop_writes(site.graph, site.loops))[site.id];
        let may_guard = site.may_speculate(Reason::LoopInvariant);
        Motion { site, writes, may_guard, tested: FxHashSet::default(), updated: Vec::new() }.run()
    });
    if changed {
        graph.resolve_aliases();
    }
    changed
}

/// How often a block runs.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Heat {
    /// Less often than the loop is entered, or in an inner loop, which has had its turn.
    Cold,
    Warm,
    EveryIteration,
}

struct Motion<'a, 'b> {
    site: &'a mut Site<'b>,
    writes: &'a [Location],
    may_guard: bool,
    /// The subjects of the tests that have stayed in the loop so far.
    tested: FxHashSet<Value>,
    /// The loads that would have moved if the loop did not write their fields.
    updated: Vec<Value>,
}

impl Motion<'_, '_> {
    fn run(mut self) -> bool {
        let mut spine = self.site.spine().into_iter().peekable();
        let mut changed = false;
        for &block in self.site.blocks() {
            let Site { graph, loops, id, entry, .. } = &mut *self.site;
            let heat = match spine.next_if_eq(&block) {
                _ if loops.innermost(block) != Some(*id) => Heat::Cold,

                Some(_) => Heat::EveryIteration,
                None if graph[block].frequency > graph[entry.from].frequency => Heat::Warm,
                None => Heat::Cold,
            };
            let mut insts = std::mem::take(&mut graph[block].insts);
            insts.retain(|&inst| {
                let moved = heat > Heat::Cold && self.hoist(inst, heat);
                if !moved {
                    self.note_test(inst);
                }
                changed |= moved;
                !moved
            });
            self.site.graph[block].insts = insts;
        }
        if self.site.loops[self.site.id].is_innermost {
            self.updated.iter().take(MOST_CARRIED).for_each(|&load| changed |= carried_fields::carry(self.site, load));
        }
        changed
    }

    /// The object or class that a value describes, or else the value.
    fn subject(&self, mut value: Value) -> Value {
        loop {
            let node = &self.site.graph[value];
            value = match node.op {
                Op::LoadClass | Op::ElementClass | Op::ClassMirror | Op::LoadMeta(_) | Op::VirtualMethod => {
                    node.args[0]
                }
                Op::Binary(_) if self.site.graph[node.args[1]].op.is_floating() => node.args[0],
                _ => return value,
            };
        }
    }

    fn note_test(&mut self, inst: Value) {
        let node = &self.site.graph[inst];
        if matches!(node.op, Op::Guard(..) | Op::Branch(_) | Op::Switch(_)) {
            for &operand in &node.args {
                self.tested.insert(self.subject(operand));
            }
        }
    }

    /// Moves an instruction, or something that does its work, to the preheader, if that is safe.
    fn hoist(&mut self, inst: Value, heat: Heat) -> bool {
        let node = &self.site.graph[inst];
        let effects = node.op.effects();
        let is_written = || self.writes.iter().any(|written| written.overlaps(effects.reads));
        if !node.args.iter().all(|&arg| self.site.is_invariant(arg)) {
            return false;
        }
        if is_written() {
            let is_safe =
                matches!(node.op, Op::LoadField(..)) && heat == Heat::EveryIteration && self.is_vouched_for(node);
            self.updated.extend(is_safe.then_some(inst));
            return false;
        }
        let is_safe = match node.op {
            Op::Guard(cond, reason) => {
                // A guess about what a constant holds is as good on one path as on another.
                let is_of_constant = |value: Value| {
                    let mut operands = self.site.graph[value].args.iter();
                    operands.next().is_some_and(|&object| self.site.graph.as_object(object).is_some())
                };
                let is_guess = reason == Reason::Identity && is_of_constant(self.site.graph.resolve(node.args[0]));
                let moves = self.may_guard && (heat == Heat::EveryIteration || reason == Reason::NullCheck || is_guess);
                if moves {
                    self.site.require(Condition::new(cond, node.args[0], node.args[1]), Reason::LoopInvariant);
                }
                return moves;
            }
            _ if effects.required => false,
            _ if !effects.guarded => node.op.is_numberable(),
            Op::Binary(_) if node.ty.is_float() => true,
            Op::Binary(_) => {
                let (divisor, ty) = (node.args[1], node.ty);
                let zero = simplify::integer(self.site, ty, 0);
                self.ensure(Condition::new(Cond::NE, divisor, zero), heat)
            }
            Op::LoadElement(_) if self.is_vouched_for(node) => {
                let (array, index) = (node.args[0], node.args[1]);
                let length = simplify::emit(self.site, Node::new(Op::ArrayLength, &[array], Type::I32));
                self.ensure(Condition::new(Cond::BELOW, index, length), heat)
            }
            Op::LoadField(..) | Op::ArrayLength | Op::LoadClass | Op::ElementClass | Op::ClassMirror => {
                self.is_vouched_for(node)
            }
            Op::LoadThread(_) => true,
            _ => false,
        };
        if is_safe {
            // The stamp of a computation may have rested on tests in the loop.
            if self.site.graph[inst].op.is_numberable() && !matches!(self.site.graph[inst].op, Op::LoadField(..)) {
                self.site.graph[inst].stamp = simplify::infer(self.site, &self.site.graph[inst]);
            }
            self.site.adopt(inst);
        }
        is_safe
    }

    /// Whether all that the loop knows about the object of a load is known in the preheader. A test of a select may
    /// have become a test of its condition.
    fn is_vouched_for(&self, load: &Node) -> bool {
        let subject = self.subject(load.args[0]);
        match self.site.graph[subject].op {
            Op::Const(Constant::Object(object)) => self.can_load(load.op, object),
            Op::Const(constant) => constant != Constant::Null,
            Op::Select(_) => self.tested.is_empty(),
            _ => !self.tested.contains(&subject),
        }
    }

    /// Whether a constant has what a load reads. It need not, if it has replaced a parameter since the last pass that
    /// decides tests.
    fn can_load(&self, op: Op, object: ConstId) -> bool {
        let (vm, class) = (self.site.vm, self.site.vm.class_of(object));
        let elements = || vm.class_info(class).elements.map(Elements::kind);
        match op {
            Op::LoadField(field, _) => {
                field.holder.is_none_or(|it| vm.is_subtype(class, it) || vm.mirror(it) == object)
            }
            Op::LoadElement(kind) => elements() == Some(kind),
            Op::ArrayLength => elements().is_some(),
            _ => true,
        }
    }

    fn ensure(&mut self, condition: Condition, heat: Heat) -> bool {
        match simplify::condition(self.site, condition) {
            Decision::Known(holds) => holds,
            Decision::Open(_) if self.may_guard && heat == Heat::EveryIteration => {
                self.site.require(condition, Reason::LoopInvariant);
                true
            }
            Decision::Open(_) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::ir::Reason;
    use crate::passes::{check, check_with};
    use crate::text::TestVm;

    #[test]
    fn guards_and_unwritten_loads_move() {
        let text = "
            b0(v0: ref, v1: i32):
              jump -> b1(0)
            b1(v2: i32) x10: @2 [v0, v2]
              guard.not_eq.null_check v0, null
              v3: i32 = load_field.int.8 v0
              v4: i32 = load_field.int.12 v0
              v5: i32 = mul v1, v1
              v6: i32 = add v3, v4
              store_field.int.12 v0, v6
              jump -> b1(v5)";
        check(
            super::run,
            text,
            expect![[r#"
                b0(v0: ref, v1: i32):
                  guard.not_eq.loop_invariant v0, null @2 [v0, 0]
                  v3: i32 = load_field.int.8 v0
                  v5: i32 = mul v1, v1
                  v14: i32 = load_field.int.12 v0
                  jump -> b1(0, v14)
                b1(v2: i32, v15: i32) x10: @2 [v0, v2]
                  v6: i32 = add v3, v15
                  store_field.int.12 v0, v6
                  jump -> b1(v5, v6)
            "#]],
        );
    }

    #[test]
    fn a_failed_guard_stays_with_its_loads() {
        let text = "
            b0(v0: ref, v1: i32):
              jump -> b1(0)
            b1(v2: i32) x10: @2 [v0, v2]
              guard.not_eq.null_check v0, null
              v3: i32 = load_field.int.8 v0
              v4: i32 = load_field.int.12 v0
              v5: i32 = mul v1, v1
              v6: i32 = add v3, v4
              store_field.int.12 v0, v6
              jump -> b1(v5)";
        check_with(
            &TestVm { failed: vec![Reason::LoopInvariant] },
            super::run,
            text,
            expect![[r#"
            b0(v0: ref, v1: i32):
              v5: i32 = mul v1, v1
              jump -> b1(0)
            b1(v2: i32) x10: @2 [v0, v2]
              guard.not_eq.null_check v0, null
              v3: i32 = load_field.int.8 v0
              v4: i32 = load_field.int.12 v0
              v6: i32 = add v3, v4
              store_field.int.12 v0, v6
              jump -> b1(v5)
        "#]],
        );
    }

    #[test]
    fn a_load_that_a_constant_cannot_serve_stays_below_its_test() {
        let text = "
            b0(v0: i32):
              jump -> b1
            b1 x10: @2 []
              branch.eq v0, 0 -> b1, b2
            b2 x5:
              v1: i32 = load_field.int<Point>.12 null
              v2: i32 = load_field.int<Point>.12 #0
              v3: i32 = load_field.int<Point>.12 #1
              poll @2 [v1, v2, v3]
              jump -> b1";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              v3: i32 = load_field.int<Point>.12 #1
              jump -> b1
            b1 x10: @2 []
              branch.eq v0, 0 -> b1, b2
            b2 x5:
              v1: i32 = load_field.int<Point>.12 null
              v2: i32 = load_field.int<Point>.12 #0
              poll @2 [v1, v2, v3]
              jump -> b1
        "#]],
        );
    }

    #[test]
    fn only_an_integer_divisor_is_checked() {
        let text = "
            b0(v0: i32, v1: f32):
              jump -> b1
            b1 x10: @2 []
              v2: i32 = div 9, v0
              v3: f32 = div 9.0F, v1
              poll @2 [v2, v3]
              jump -> b1";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32, v1: f32):
              guard.not_eq.loop_invariant v0, 0 @2 []
              v2: i32 = div 9, v0
              v3: f32 = div 9.0F, v1
              jump -> b1
            b1 x10: @2 []
              poll @2 [v2, v3]
              jump -> b1
        "#]],
        );
    }
}
