//! Replaces several range checks of one array, whose indices differ by constants, by checks of the least and the greatest.
//!
//! Those take the place of the first, so the interpreter meets any exception at the right access. The failure is recorded at
//! that first check, and its group is not merged again.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Shared;
use crate::ir::{Binary, Block, Cond, Graph, Node, Op, Reason, Type, Value};
use crate::simplify::as_binary_with;

/// A check joins a group only if it runs as often as the first, within this share.
const TOLERANCE: f32 = 0.001;
/// Indices that lie closer than this cannot wrap around between two that are in range.
const FARTHEST: i64 = 1 << 20;

struct Check {
    block: Block,
    guard: Value,
    offset: i64,
}

/// The checks against one length of indices that are one variable, or none, plus a constant. The first dominates the rest.
struct Group {
    variable: Option<Value>,
    checks: SmallVec<Check, 2>,
}

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let cfg = shared.cfg(graph);
    let (mut groups, mut open) = (Vec::<Group>::new(), FxHashMap::<_, usize>::default());
    for block in cfg.dominator_order() {
        for &guard in
            graph[block].insts.iter().filter(|&&it| graph[it].op == Op::Guard(Cond::BELOW, Reason::RangeCheck))
        {
            let (index, length) = (graph[guard].args[0], graph[guard].args[1]);
            let (variable, offset) = match graph.as_integer(index) {
                Some(offset) => (None, offset),
                None => as_binary_with(graph, index, Binary::Add).map_or((Some(index), 0), |(base, n)| (Some(base), n)),
            };
            let is_near = (if variable.is_some() { -FARTHEST } else { 0 }..FARTHEST).contains(&offset);
            if !is_near || graph[index].ty != Type::I32 || graph[length].stamp.bounds().0 < 0 {
                continue;
            }
            let follows = |&number: &usize| {
                let first = groups[number].checks[0].block;
                cfg.dominates(first, block)
                    && (graph[block].frequency / graph[first].frequency - 1.0).abs() <= TOLERANCE
            };
            let number = open.get(&(variable, length)).copied().filter(follows).unwrap_or_else(|| {
                groups.push(Group { variable, checks: SmallVec::new() });
                open.insert((variable, length), groups.len() - 1);
                groups.len() - 1
            });
            groups[number].checks.push(Check { block, guard, offset });
        }
    }
    groups.into_iter().filter(|group| merge(graph, shared, group).is_some()).count() > 0
}

fn merge(graph: &mut Graph, shared: &Shared, Group { variable, checks }: &Group) -> Option<()> {
    let offsets = || checks.iter().map(|check| check.offset);
    let ends = [offsets().max()?, offsets().min()?];
    let ends = &ends[..if variable.is_some() { 2 } else { 1 }];
    let Check { block, guard, .. } = checks[0];
    let (length, state) = (graph[guard].args[1], graph[guard].state?);
    if checks.len() <= ends.len()
        || shared.vm.has_deoptimized(graph[state].method, graph[state].bci, Reason::JointCheck)
    {
        return None;
    }
    let mut merged = Vec::new();
    for &end in ends {
        let offset = graph.int(end as i32);
        let index = variable.map_or(offset, |variable| {
            if end == 0 {
                return variable;
            }
            merged.push(graph.nodes.push(Node::new(Op::Binary(Binary::Add), &[variable, offset], Type::I32)));
            merged[merged.len() - 1]
        });
        let check = Node::new(Op::Guard(Cond::BELOW, Reason::JointCheck), &[index, length], Type::Void);
        merged.push(graph.nodes.push(check.with_state(state)));
    }
    let position = graph[block].insts.iter().position(|&inst| inst == guard)?;
    graph[block].insts.splice(position..position, merged);
    checks.iter().for_each(|check| graph[check.block].insts.retain(|&inst| inst != check.guard));
    Some(())
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::ir::Reason;
    use crate::passes::{check, check_with};
    use crate::text::TestVm;

    const CHECKS: &str = "
        b0(v0: i32, v1: i32:0..2147483647):
          guard.below.range_check v0, v1 @1 []
          guard.below.range_check 0, v1 @2 []
          v2: i32 = add v0, 3
          guard.below.range_check v2, v1 @3 []
          v3: i32 = add v0, -1
          guard.below.range_check v3, v1 @4 []
          guard.below.range_check 1, v1 @5 []
          branch.eq v0, 5 -> b1, b2
        b1 x0.5:
          guard.below.range_check 2, v1 @6 []
          return
        b2 x0.5:
          return";

    #[test]
    fn the_ends_stand_for_all_checks_that_always_run() {
        check(
            super::run,
            CHECKS,
            expect![[r#"
            b0(v0: i32, v1: i32:0..2147483647):
              v19: i32 = add v0, 3
              guard.below.joint_check v19, v1 @1 []
              v21: i32 = add v0, -1
              guard.below.joint_check v21, v1 @1 []
              guard.below.joint_check 1, v1 @2 []
              branch.eq v0, 5 -> b1, b2
            b1 x0.5:
              guard.below.range_check 2, v1 @6 []
              return
            b2 x0.5:
              return
        "#]],
        );
    }

    #[test]
    fn a_group_that_has_failed_stays_apart() {
        check_with(
            &TestVm { failed: vec![Reason::JointCheck] },
            super::run,
            CHECKS,
            expect![[r#"
            b0(v0: i32, v1: i32:0..2147483647):
              guard.below.range_check v0, v1 @1 []
              guard.below.range_check 0, v1 @2 []
              v2: i32 = add v0, 3
              guard.below.range_check v2, v1 @3 []
              v3: i32 = add v0, -1
              guard.below.range_check v3, v1 @4 []
              guard.below.range_check 1, v1 @5 []
              branch.eq v0, 5 -> b1, b2
            b1 x0.5:
              guard.below.range_check 2, v1 @6 []
              return
            b2 x0.5:
              return
        "#]],
        );
    }
}
