//! Moves a cast to an interface below a test for one class that implements it, onto the side where that test fails.
//!
//! A call on the result of such a cast is usually inlined for its profiled classes, and those then skip the search of their
//! supertypes. Nothing but a call relies on an interface, so the guard may pass what has no effect and no state.

use crate::ir::{Block, Cond, Graph, Op, Test};
use crate::passes::Shared;
use crate::simplify::Condition;
use crate::vm::Vm;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let cfg = shared.cfg(graph);
    let mut changed = false;
    for &block in cfg.order() {
        if let Some((position, other)) = movable_guard(graph, shared.vm, block)
            && cfg.predecessors(other).len() == 1
        {
            let guard = graph[block].insts.remove(position);
            graph[other].insts.insert(0, guard);
            changed = true;
        }
    }
    changed
}

/// The position of the guard, and the successor for the other classes.
fn movable_guard(graph: &Graph, vm: &dyn Vm, block: Block) -> Option<(usize, Block)> {
    let (&branch, body) = graph[block].insts.split_last()?;
    let test = Condition::of(graph, branch).filter(|test| test.cond.test == Test::Eq)?;
    let position = body.iter().rposition(|&inst| graph[inst].op.effects().required || graph[inst].state.is_some())?;
    let guard = &graph[body[position]];
    if !matches!(guard.op, Op::Guard(Cond::SUBTYPE, _)) || guard.args[0] != test.a || graph[test.a].op != Op::LoadClass
    {
        return None;
    }
    let (class, interface) = (graph.as_class(test.b)?, graph.as_class(guard.args[1])?);
    let other = graph[block].successors[usize::from(!test.cond.negated)].target;
    (vm.class_info(interface).is_interface && vm.is_subtype(class, interface)).then_some((position, other))
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn only_unexpected_classes_are_searched() {
        let text = "
            b0(v0: ref!):
              v1: i32 = load_class v0
              guard.subtype.class_cast v1, <Round>
              branch.eq v1, <Circle> -> b1, b2
            b1:
              return 1
            b2:
              v2: i32 = call.interface<Round>.0 v0
              return v2";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: ref!):
              v1: i32 = load_class v0
              branch.eq v1, <Circle> -> b1, b2
            b1:
              return 1
            b2:
              guard.subtype.class_cast v1, <Round>
              v2: i32 = call.interface<Round>.0 v0
              return v2
        "#]],
        );
    }
}
