//! Moves an allocation to the cold paths on which its object escapes.
//!
//! Each such path allocates a copy and uses that from there on, which leaves the original for scalar replacement. The copy
//! is made just before an instruction that can execute its bytecode again, whose state it borrows. No path from a copy may
//! rejoin one that still uses the original.

use cranelift_entity::EntitySet;

use super::objects::{Object, Objects, Role};
use crate::analysis::{Cfg, Site, Use};
use crate::ir::{Access, Block, Graph, Node, Op, Resume, Type, Value};
use crate::passes::Shared;
use crate::passes::edit::Renaming;
use crate::vm::ARRAY_BASE;

/// The copies together may run at most this often, for each run of the allocation.
const COLD: f32 = 0.6;
const MOST_COPIES: usize = 4;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let vm = shared.vm;
    let cfg = &shared.cfg(graph);
    let objects = Objects::find(graph, vm, cfg);
    let mut changed = false;
    for object in objects.all.values() {
        if let Some(starts) = plan(graph, cfg, object) {
            starts.iter().for_each(|&(block, inst)| copy(graph, cfg, object, block, inst));
            changed |= !starts.is_empty();
        }
    }
    changed
}

/// The instructions before which the object must be copied.
fn plan(graph: &Graph, cfg: &Cfg, object: &Object) -> Option<Vec<(Block, Value)>> {
    let budget = graph[object.home].frequency * COLD;
    if graph[object.value].op == Op::Param || object.roles().any(|role| role == Role::Lock) {
        return None;
    }
    let escapes =
        object.uses.iter().filter(|(_, role)| matches!(role, Role::Passed(_) | Role::Stored(_) | Role::Escape));
    let mut starts: Vec<(Block, Value)> = Vec::new();
    for &(escape, _) in escapes {
        if !starts.iter().any(|start| cfg.dominates(start.0, escape.block)) {
            starts.push(earliest_start(graph, cfg, object, escape, budget).filter(|_| starts.len() < MOST_COPIES)?);
        }
    }
    let are_apart = starts.iter().all(|a| starts.iter().all(|b| a == b || !cfg.dominates(a.0, b.0)));
    let pays = starts.iter().map(|start| graph[start.0].frequency).sum::<f32>() < budget;
    (are_apart && pays && starts.iter().all(|start| is_final_stretch(graph, cfg, object, start.0))).then_some(starts)
}

/// The first suitable instruction in the cold blocks that lead to an escape.
fn earliest_start(graph: &Graph, cfg: &Cfg, object: &Object, escape: Use, budget: f32) -> Option<(Block, Value)> {
    let above = std::iter::successors(Some(escape.block), |&block| cfg.dominator(block));
    let cold = above.take_while(|&block| block != object.home && graph[block].frequency < budget);
    let start = |block: Block| {
        let is_escape = |inst| matches!(escape.site, Site::Operand(user, _) if user == inst);
        let can_repeat = |inst: Value| graph[inst].state.is_some_and(|state| graph[state].resume == Resume::Reexecute);
        // A lock's state is one in which it is already held.
        let first = graph[block]
            .insts
            .iter()
            .find(|&&inst| can_repeat(inst) && graph[inst].op != Op::MonitorEnter || is_escape(inst));
        first.filter(|&&inst| can_repeat(inst)).map(|&inst| (block, inst))
    };
    cold.filter_map(start).last()
}

/// Whether every use that can follow a block, before the next allocation, is one that the block strictly dominates.
fn is_final_stretch(graph: &Graph, cfg: &Cfg, object: &Object, start: Block) -> bool {
    let mut reached = EntitySet::new();
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        let targets = graph[block].successors.iter().map(|edge| edge.target);
        pending.extend(targets.filter(|&target| target != object.home && reached.insert(target)));
    }
    !reached.contains(start)
        && object.uses.iter().all(|(site, _)| !reached.contains(site.block) || cfg.dominates(start, site.block))
}

fn copy(graph: &mut Graph, cfg: &Cfg, object: &Object, block: Block, before: Value) {
    let position = graph[block].insts.iter().position(|&inst| inst == before).expect("it lies in its block");
    let mut rest = graph[block].insts.split_off(position);
    let copy = graph.append(block, Node { state: graph[before].state, ..graph[object.value].clone() });
    let mut fields: Vec<_> = object.stored_fields().collect();
    fields.sort_unstable_by_key(|field| field.offset);
    fields.dedup();
    for field in fields {
        let (load, store, index) = if object.shape.array.is_some() {
            let index = graph.int(((field.offset - ARRAY_BASE) >> field.kind.log2_size()).cast_signed());
            (Op::LoadElement(field.kind), Op::StoreElement(field.kind), &[index][..])
        } else {
            (Op::LoadField(field, Access::empty()), Op::StoreField(field, Access::empty()), &[][..])
        };
        let value = graph.append(block, Node::new(load, &[&[object.value], index].concat(), field.kind.ty()));
        graph.append(block, Node::new(store, &[&[copy], index, &[value]].concat(), Type::Void));
    }

    let first_renamed = graph[block].insts.len();
    graph[block].insts.append(&mut rest);
    let mut renaming = Renaming::of(&[object.value], &[copy]);
    for &below in cfg.order().iter().filter(|&&below| cfg.dominates(block, below)) {
        if below != block {
            graph[below].loop_state = graph[below].loop_state.map(|state| renaming.state(graph, state));
        }
        for position in if below == block { first_renamed } else { 0 }..graph[below].insts.len() {
            let inst = graph[below].insts[position];
            graph[inst] = renaming.node(graph, inst);
        }
        graph[below].successors.iter_mut().for_each(|edge| renaming.values(&mut edge.args));
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn a_cold_escape_gets_a_copy() {
        let text = "
            b0(v0: i32):
              v1: ref = new<Point>.16
              store_field.int.8 v1, v0
              branch.lt v0, 0 -> b1 10%, b2 90%
            b1 x0.1:
              guard.lt.unreached v0, -5 @7 [v1]
              return v1
            b2 x0.9:
              return null";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              v1: ref = new<Point>.16
              store_field.int.8 v1, v0
              branch.lt v0, 0 -> b1 10%, b2 90%
            b1 x0.1:
              v10: ref = new<Point>.16 @7 [v1]
              v11: i32 = load_field.int.8 v1
              store_field.int.8 v10, v11
              guard.lt.unreached v0, -5 @7 [v10]
              return v10
            b2 x0.9:
              return null
        "#]],
        );
    }

    #[test]
    fn an_object_that_is_used_after_the_paths_join_is_not_copied() {
        let text = "
            b0(v0: i32):
              v1: ref = new<Point>.16
              branch.lt v0, 0 -> b1 10%, b2 90%
            b1 x0.1:
              poll
              call<callee> v1
              jump -> b2
            b2:
              v2: i32 = load_field.int.8 v1
              return v2";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              v1: ref = new<Point>.16
              branch.lt v0, 0 -> b1 10%, b2 90%
            b1 x0.1:
              poll
              call<callee> v1
              jump -> b2
            b2:
              v2: i32 = load_field.int.8 v1
              return v2
        "#]],
        );
    }
}
