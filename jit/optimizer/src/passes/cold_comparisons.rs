//! Computes a three-way comparison or a select only when the guard fails whose frame state is its one user.
//!
//! A guard on `long`s or floating-point numbers tests their values, but resumes at a bytecode that expects the result of
//! their comparison on the stack. This pass comes last, because it spells such guards as branches.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Shared;
use super::edit::split_after;
use crate::analysis::{Site, uses_of};
use crate::ir::{Edge, Graph, Node, Op, Type};

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let (cfg, known) = (shared.cfg(graph), graph.blocks.len());
    let insts = cfg.order().iter().flat_map(|&block| &graph[block].insts).copied();
    let mut comparisons = EntitySet::new();
    comparisons.extend(insts.filter(|&inst| matches!(graph[inst].op, Op::Compare { .. } | Op::Select(_))));
    if comparisons.is_empty() {
        return false;
    }
    let (uses, mut counts) = (uses_of(graph, cfg.order(), &comparisons), SecondaryMap::<_, u32>::new());
    uses.iter().for_each(|site| counts[site.value] += 1);
    // A split leaves the earlier instructions in their block, so the later guards go first.
    for only in uses.into_iter().rev().filter(|site| counts[site.value] == 1) {
        let Site::State(guard) = only.site else { continue };
        let position = |wanted| graph[only.block].insts.iter().position(|&inst| inst == wanted);
        let (Op::Guard(cond, reason), Some(defined), Some(used)) =
            (graph[guard].op, position(only.value), position(guard))
        else {
            continue;
        };
        let (rest, failed) = (split_after(graph, only.block, used), graph.add_block(0.0));
        graph[only.block].insts.remove(defined);
        graph[only.block].successors.extend([Edge::new(rest, &[], 1.0), Edge::new(failed, &[], 0.0)]);
        graph[failed].insts.push(only.value);
        let state = graph[guard].state.take();
        graph.append(failed, Node { state, ..Node::new(Op::Deopt(reason), &[], Type::Void) });
        graph[guard].op = Op::Branch(cond);
    }
    graph.blocks.len() > known
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn only_the_failing_side_compares() {
        let text = "
            b0(v0: i64):
              v1: i32 = compare.unordered.0 v0, 5L
              guard.lt.unreached v0, 5L @4 [v0 | v1]
              return v0";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i64):
              branch.lt v0, 5L -> b1 100%, b2 0%
            b1:
              return v0
            b2 x0:
              v1: i32 = compare.unordered.0 v0, 5L
              deopt.unreached @4 [v0 | v1]
        "#]],
        );
    }
}
