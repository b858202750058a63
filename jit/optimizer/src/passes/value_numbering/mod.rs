//! One walk down the dominator tree that simplifies each node, replaces it by a dominating twin, decides the tests that
//! earlier ones settle, and forwards stores and loads to loads. Each of these feeds the others.
//!
//! It leaves unreachable blocks for the control-flow pass.

mod parameters;
mod twins;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use self::parameters::Inputs;
use self::twins::Key;
use super::edit::{Renaming, keep_only_edge, retain_params};
use super::facts::Facts;
use super::memory::{History, Memory, Version, loop_writes};
use crate::analysis::{Cfg, EdgeId, LoopId, Loops};
use crate::ir::{Block, Constant, Graph, Location, Node, Op, Reason, Stamp, Type, Value};
use crate::passes::Shared;
use crate::simplify::{self, Condition, Context, Decision};
use crate::vm::Vm;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let (cfg, loops) = &shared.cfg_and_loops(graph);
    let (nodes, blocks) = (graph.nodes.len(), graph.blocks.len());
    let mut walk = Walk {
        writes: loop_writes(graph, loops),
        twins: FxHashMap::with_capacity_and_hasher(nodes / 2, Default::default()),
        graph,
        vm: shared.vm,
        cfg,
        loops,
        facts: Facts::new(cfg, nodes),
        insts: Vec::new(),
        visited: EntitySet::new(),
        inputs: FxHashMap::default(),
        memory: Memory::default(),
        exits: SecondaryMap::with_capacity(blocks),
        history: [None].into_iter().collect(),
        births: FxHashMap::default(),
    };
    for block in cfg.dominator_order() {
        if walk.enter(block) {
            walk.instructions(block);
            walk.leave(block);
        }
    }
    loops.ids().for_each(|id| walk.stamp_loop_params(loops[id].header));
    let cfg = shared.cfg(graph);
    cfg.order()
        .iter()
        .for_each(|&block| retain_params(graph, &cfg, block, |graph, param| graph[param].op == Op::Param));
    graph.resolve_aliases();
    true
}

struct Walk<'a> {
    graph: &'a mut Graph,
    vm: &'a dyn Vm,
    cfg: &'a Cfg,
    loops: &'a Loops,
    writes: SecondaryMap<LoopId, Vec<Location>>,
    facts: Facts<'a>,
    /// An entry serves the blocks that its block dominates.
    twins: FxHashMap<Key, (Value, Block)>,
    /// The instructions of the current block so far.
    insts: Vec<Value>,
    visited: EntitySet<Block>,
    inputs: FxHashMap<Value, Inputs>,
    memory: Memory,
    exits: SecondaryMap<Block, Memory>,
    history: History,
    /// The first version after each allocation. In older ones its object is all zeros.
    births: FxHashMap<Value, Version>,
}

impl Context for Walk<'_> {
    fn graph(&self) -> &Graph {
        self.graph
    }

    fn graph_mut(&mut self) -> &mut Graph {
        self.graph
    }

    fn vm(&self) -> &dyn Vm {
        self.vm
    }

    fn stamp(&self, value: Value) -> Stamp {
        self.facts.stamp(self.graph, value)
    }

    fn place(&mut self, node: Node) -> Value {
        let value = self.graph.nodes.push(node);
        self.number(value)
    }
}

impl Walk<'_> {
    /// Gathers what holds at the top of a block. Says whether any edge still leads there.
    fn enter(&mut self, block: Block) -> bool {
        let is_taken = |edge: &&EdgeId| {
            self.visited.contains(edge.from) && self.graph[edge.from].successors.iter().any(|edge| edge.target == block)
        };
        let mut edges = self.cfg.predecessors(block).iter().filter(is_taken);
        match edges.next() {
            Some(first) => self.memory = self.exits[first.from].clone(),
            None if block == self.graph.entry => {}
            None => return false,
        }
        edges.for_each(|edge| self.memory.merge(&mut self.history, &self.exits[edge.from]));
        self.facts.enter(block);
        let entries = self.cfg.predecessors(block);
        if let Some(id) = self.loops.innermost(block).filter(|&id| self.loops[id].header == block) {
            self.writes[id].iter().for_each(|&location| self.memory.write(&mut self.history, location, None));
        } else {
            self.stamp_params(block);
        }
        if entries.iter().filter(|edge| self.cfg.precedes(edge.from, block)).count() == 1
            && let Some(condition) = Condition::of(self.graph, self.graph.terminator(entries[0].from))
        {
            self.assume(condition.negate_if(entries[0].index == 1));
        }
        true
    }

    fn instructions(&mut self, block: Block) {
        let mut old = std::mem::take(&mut self.graph[block].insts);
        let mut only_edge = None;
        for inst in old.drain(..) {
            for position in 0..self.graph[inst].args.len() {
                self.graph[inst].args[position] = self.operand(self.graph[inst].args[position]);
            }
            match self.graph[inst].op {
                Op::Guard(_, reason) => match self.decide(inst) {
                    Decision::Known(true) => continue,
                    Decision::Known(false) => {
                        self.graph[inst].op = Op::Deopt(reason);
                        self.graph[inst].args.clear();
                        self.graph[block].successors.clear();
                        self.insts.push(inst);
                        break;
                    }
                    Decision::Open(condition) => {
                        self.settle_state(inst, condition);
                        self.assume(condition);
                    }
                },
                Op::Branch(_) => {
                    if let Decision::Known(holds) = self.decide(inst) {
                        only_edge = Some(usize::from(!holds));
                    }
                }
                Op::Switch(keys) => {
                    let key = self.graph.as_integer(self.graph[inst].args[0]);
                    only_edge = key.map(|key| super::switch_edge(&self.graph.keys[keys], key));
                }
                Op::KeepAlive if self.graph.as_constant(self.graph[inst].args[0]) == Some(Constant::Null) => continue,
                op if op.effects().required => {
                    if !self.write(inst) {
                        continue;
                    }
                }
                _ => {
                    self.compute(inst);
                    continue;
                }
            }
            self.insts.push(inst);
        }
        self.graph[block].insts = std::mem::replace(&mut self.insts, old);
        if let Some(index) = only_edge {
            keep_only_edge(self.graph, block, index);
        }
    }

    fn operand(&mut self, value: Value) -> Value {
        let value = self.graph.resolve(value);
        match self.stamp(value) {
            Stamp::Int { min, max } if min == max && !self.graph[value].op.is_floating() => {
                let ty = self.graph[value].ty;
                simplify::integer(self, ty, min)
            }
            _ => value,
        }
    }

    /// Decides the condition of a guard, a branch or a select, or else leaves it in its simplest form.
    fn decide(&mut self, inst: Value) -> Decision {
        let written = Condition::of(self.graph, inst).expect("the instruction is a test");
        let decision = simplify::condition(self, written);
        let Decision::Open(condition) = decision else { return decision };
        let node = &mut self.graph[inst];
        if let Op::Guard(cond, _) | Op::Branch(cond) | Op::Select(cond) = &mut node.op {
            (*cond, node.args[0], node.args[1]) = (condition.cond, condition.a, condition.b);
        }
        self.facts.decide(self.graph, condition).map_or(decision, Decision::Known)
    }

    /// A guard on a `boolean` resumes with that on the stack. What it is follows from the failure, so it need
    /// not be computed.
    fn settle_state(&mut self, guard: Value, condition: Condition) -> Option<()> {
        let state =
            self.graph[guard].state.filter(|_| matches!(self.graph[guard].op, Op::Guard(_, Reason::Unreached)))?;
        let tested = self.graph[state].slots.last().copied().filter(|&slot| slot != Value::DEAD)?;
        let select = self.graph.resolve(tested);
        let own = Condition::of(self.graph, select)?;
        let arm = [condition.negate_if(true), condition].iter().position(|&it| it == own)?;
        let settled = Renaming::of(&[tested], &[self.graph[select].args[2 + arm]]).state(self.graph, state);
        self.graph[guard].state = Some(settled);
        Some(())
    }

    fn assume(&mut self, condition: Condition) {
        self.facts.record(condition);
        for (value, stamp) in simplify::implied(self, condition) {
            self.facts.narrow(value, stamp);
        }
    }

    fn learn(&mut self, value: Value, stamp: Stamp) {
        let better = simplify::intersect(self.vm, self.stamp(value), stamp);
        if better != self.stamp(value) && !self.graph[value].op.is_floating() {
            self.facts.narrow(value, better);
        }
    }

    /// Keeps an instruction that has no effect, or replaces it.
    fn compute(&mut self, inst: Value) {
        let result = if matches!(self.graph[inst].op, Op::Select(_))
            && let Decision::Known(holds) = self.decide(inst)
        {
            self.graph[inst].args[if holds { 2 } else { 3 }]
        } else {
            let mut node = std::mem::replace(&mut self.graph[inst], Node::new(Op::Virtual, &[], Type::Void));
            let simpler = simplify::simplify(self, &mut node);
            self.graph[inst] = node;
            simpler.unwrap_or_else(|| self.number(inst))
        };
        if result != inst {
            self.learn(result, self.graph[inst].stamp);
            self.graph.replace(inst, result);
        }
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn dominating_tests_decide_later_ones() {
        let text = "
            b0(v0: ref, v1: i32:0..99):
              guard.not_eq.null_check v0, null
              v2: i32 = array_length v0
              branch.lt v1, v2 -> b1, b2
            b1:
              guard.not_eq.null_check v0, null
              v3: i32 = array_length v0
              guard.below.range_check v1, v3
              return v3
            b2:
              guard.below.range_check v1, v2
              return 0";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: ref, v1: i32:0..99):
              guard.not_eq.null_check v0, null
              v2: i32:0..2147483647 = array_length v0
              branch.lt v1, v2 -> b1, b2
            b1:
              return v2
            b2:
              deopt.range_check
        "#]],
        );
    }

    #[test]
    fn a_class_test_folds_later_ones() {
        let text = "
            b0(v0: ref!):
              v1: i32 = load_class v0
              guard.subtype.class_cast v1, <Circle>
              guard.subtype.class_cast v1, <Shape>
              branch.subtype v1, <Point> -> b1, b2
            b1:
              return 1
            b2:
              return 2";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: ref!):
              v1: i32 = load_class v0
              guard.subtype.class_cast v1, <Circle>
              jump -> b2
            b2:
              return 2
        "#]],
        );
    }

    #[test]
    fn fields_of_constants_fold() {
        let text = "
            b0(v0: i32:0..99):
              v1: i32 = load_field.int.8 #8
              v2: i32 = rem v0, v1
              return v2";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32:0..99):
              v2: i32:0..7 = and v0, 7
              return v2
        "#]],
        );
    }

    #[test]
    fn a_failed_guard_knows_the_boolean_that_it_tested() {
        let text = "
            b0(v0: i32):
              v1: i32 = select.lt v0, 7, 1, 0
              guard.not_eq.unreached v1, 0 @4 [v0 | v1]
              return v0";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              guard.lt.unreached v0, 7 @4 [v0 | 0]
              return v0
        "#]],
        );
    }
}
