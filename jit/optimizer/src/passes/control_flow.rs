//! Simplifies control flow: skips empty blocks, drops unreachable ones and redundant parameters, and joins straight lines.

use super::edit::{keep_only_edge, retain_params};
use crate::analysis::{Cfg, EdgeId};
use crate::ir::{Block, BlockData, Graph, Node, Op, Type, Value};
use crate::passes::Shared;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    for block in graph.blocks.keys().rev() {
        skip_empty_blocks(graph, block);
        simplify_branch(graph, block);
    }
    let cfg = shared.cfg(graph);
    for (block, data) in &mut graph.blocks {
        if !cfg.is_reachable(block) {
            *data = BlockData::default();
        } else if !cfg.is_loop_header(block) {
            data.loop_state = None;
        }
    }
    let replaced = remove_redundant_params(graph, &cfg);
    for &block in cfg.order() {
        join_successors(graph, &cfg, block);
    }
    if replaced {
        graph.resolve_aliases();
    }
    true
}

/// The instruction of a block that has no other, and no parameters.
fn sole_instruction(graph: &Graph, block: Block) -> Option<&Node> {
    match graph[block] {
        BlockData { ref insts, ref params, loop_state: None, .. } if insts.len() == 1 && params.is_empty() => {
            Some(&graph[insts[0]])
        }
        _ => None,
    }
}

fn skip_empty_blocks(graph: &mut Graph, block: Block) {
    /// Bounds the search where empty blocks form a cycle.
    const LONGEST_CHAIN: usize = 16;
    if graph[block].insts.last().is_none_or(|&last| graph[last].op == Op::Catch) {
        return;
    }
    for index in 0..graph[block].successors.len() {
        for _ in 0..LONGEST_CHAIN {
            let target = graph[block].successors[index].target;
            if sole_instruction(graph, target).is_none_or(|node| node.op != Op::Jump) {
                break;
            }
            let next = graph[target].successors[0].clone();
            let edge = &mut graph[block].successors[index];
            (edge.target, edge.args) = (next.target, next.args);
        }
    }
}

/// A branch whose edges agree is a jump, and one that leads straight to deoptimization is a guard.
fn simplify_branch(graph: &mut Graph, block: Block) {
    let Some(&last) = graph[block].insts.last() else { return };
    let (Op::Branch(cond), [first, second]) = (graph[last].op, &graph[block].successors[..]) else { return };
    if (first.target, &first.args) == (second.target, &second.args) {
        return keep_only_edge(graph, block, 0);
    }
    for (failing, target) in [first.target, second.target].into_iter().enumerate() {
        if let Some(&Node { op: Op::Deopt(reason), state, .. }) = sole_instruction(graph, target) {
            (graph[last].op, graph[last].state) = (Op::Guard(cond.negate_if(failing == 0), reason), state);
            graph.append(block, Node::new(Op::Jump, &[], Type::Void));
            return keep_only_edge(graph, block, 1 - failing);
        }
    }
}

/// Replaces each parameter that receives just one value other than itself, or the same values as another.
/// Says whether there was any.
fn remove_redundant_params(graph: &mut Graph, cfg: &Cfg) -> bool {
    let has_loops = cfg.order().iter().any(|&block| cfg.is_loop_header(block));
    let mut replaced = false;
    loop {
        let mut changed = false;
        for &block in &cfg.order()[1..] {
            for position in 0..graph[block].params.len() {
                if let Some(input) =
                    sole_input(graph, cfg, block, position).or_else(|| twin(graph, cfg, block, position))
                {
                    graph.replace(graph[block].params[position], input);
                    changed = true;
                }
            }
            retain_params(graph, cfg, block, |graph, param| graph[param].op == Op::Param);
        }
        replaced |= changed;
        if !(changed && has_loops) {
            return replaced;
        }
    }
}

fn sole_input(graph: &Graph, cfg: &Cfg, block: Block, position: usize) -> Option<Value> {
    let param = graph[block].params[position];
    let inputs = cfg.predecessors(block).iter().map(|&edge| graph.resolve(graph[edge].args[position]));
    let mut inputs = inputs.filter(|&input| input != param);
    let first = inputs.next()?;
    inputs.all(|input| input == first).then_some(first)
}

fn twin(graph: &Graph, cfg: &Cfg, block: Block, position: usize) -> Option<Value> {
    const FARTHEST: usize = 16;
    let input = |edge: &EdgeId, position: usize| graph.resolve(graph[*edge].args[position]);
    let is_twin =
        |&other: &usize| cfg.predecessors(block).iter().all(|edge| input(edge, other) == input(edge, position));
    (position.saturating_sub(FARTHEST)..position).find(is_twin).map(|other| graph[block].params[other])
}

fn join_successors(graph: &mut Graph, cfg: &Cfg, block: Block) {
    while let [edge] = &graph[block].successors[..]
        && cfg.predecessors(edge.target).len() == 1
    {
        let target = edge.target;
        let mut next = std::mem::take(&mut graph[target]);
        let data = &mut graph[block];
        data.insts.pop();
        data.insts.append(&mut next.insts);
        data.successors = next.successors;
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn empty_blocks_and_redundant_parameters_go() {
        let text = "
            b0(v0: i32):
              jump -> b1(v0)
            b1(v1: i32):
              branch.eq v1, 0 -> b2, b3
            b2:
              jump -> b4(v1)
            b3:
              jump -> b4(v1)
            b4(v2: i32):
              return v2";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              return v0
        "#]],
        );
    }

    #[test]
    fn a_branch_to_deoptimization_becomes_a_guard() {
        let text = "
            b0(v0: i32):
              branch.lt v0, 0 -> b1, b2
            b1:
              deopt.unreached @4 [v0]
            b2:
              return";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              guard.not_lt.unreached v0, 0 @4 [v0]
              return
        "#]],
        );
    }

    #[test]
    fn an_empty_endless_loop_survives() {
        let text = "
            b0:
              jump -> b1
            b1:
              jump -> b2
            b2:
              jump -> b1";
        check(
            super::run,
            text,
            expect![[r#"
            b0:
              jump -> b2
            b2:
              jump -> b2
        "#]],
        );
    }

    #[test]
    fn parameters_with_the_same_inputs_are_one() {
        let text = "
            b0(v0: i32):
              branch.lt v0, 0 -> b1(1, 1), b1(v0, v0)
            b1(v1: i32, v2: i32):
              v3: i32 = add v1, v2
              return v3";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              branch.lt v0, 0 -> b1(1), b1(v0)
            b1(v1: i32):
              v3: i32 = add v1, v1
              return v3
        "#]],
        );
    }
}
