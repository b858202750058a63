//! Moves a guard at the top of a merge onto the one edge whose arguments do not satisfy it for certain.
//!
//! That is the test of an inlined method's result where all but one of its returns give a constant.

use super::Shared;
use super::edit::{Appender, Renaming};
use crate::analysis::EdgeId;
use crate::ir::{Graph, Op, Reason};
use crate::simplify::{self, Condition, Decision};

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let (cfg, known) = (shared.cfg(graph), graph.blocks.len());
    for &merge in cfg.order()[1..].iter().filter(|&&block| !cfg.is_loop_header(block)) {
        let guard = graph[merge].insts[0];
        let Op::Guard(cond, Reason::Unreached) = graph[guard].op else { continue };
        if cfg.predecessors(merge).len() < 2 || !graph[merge].params.contains(&graph[guard].args[0]) {
            continue;
        }
        let mut is_open = |edge: &EdgeId| {
            let renaming = Renaming::of(&graph[merge].params, &graph[*edge].args);
            let [a, b] = [0, 1].map(|index| renaming.value(graph[guard].args[index]));
            let cx = &mut Appender { graph, vm: shared.vm, block: edge.from };
            simplify::condition(cx, Condition::new(cond, a, b)) != Decision::Known(true)
        };
        let open: Vec<EdgeId> = cfg.predecessors(merge).iter().copied().filter(&mut is_open).collect();
        let [edge] = open[..] else { continue };
        let (args, detour) = (std::mem::take(&mut graph[edge].args), graph.add_block(0.0));
        graph[detour].frequency = graph[edge.from].frequency * graph[edge].probability;
        let moved = Renaming::of(&graph[merge].params, &args).node(graph, guard);
        graph.append(detour, moved);
        graph.jump(detour, merge, &args);
        graph[edge].target = detour;
        graph[merge].insts.remove(0);
    }
    graph.blocks.len() > known
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn a_constant_result_skips_its_guard() {
        let text = "
            b0(v0: i32, v1: i32):
              branch.lt v0, 0 -> b1(1), b1(v1)
            b1(v2: i32):
              guard.not_eq.unreached v2, 0 @4 [v0 | v2]
              return v0";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32, v1: i32):
              branch.lt v0, 0 -> b1, b2
            b2 x0.5:
              guard.not_eq.unreached v1, 0 @4 [v0 | v1]
              jump -> b1
            b1:
              return v0
        "#]],
        );
    }
}
