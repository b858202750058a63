//! Sends an edge past a merge that only branches, when the edge's arguments or the branches before it decide that one.
//!
//! The merge's parameters must stay defined for their users. So each is used only by the merge itself, or only below one
//! of its successors, which then takes the parameter over.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::edit::{Appender, Renaming};
use crate::analysis::{Cfg, EdgeId, uses_of};
use crate::ir::{Block, Graph, Op, Value};
use crate::passes::Shared;
use crate::simplify::{self, Condition, Decision};
use crate::vm::Vm;

/// How many dominators of an edge are searched for a branch like the one that it leads to.
const FARTHEST_TWIN: usize = 6;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let vm = shared.vm;
    let cfg = shared.cfg(graph);
    let mut merges = cfg.order().to_vec();
    merges.retain(|&block| {
        let (edges, has_params) = (cfg.predecessors(block), !graph[block].params.is_empty());
        let is_bare = graph[block].insts.len() == 1 && (has_params || edges.len() > 1) && !cfg.is_loop_header(block);
        is_bare
            && (has_params && edges.iter().any(|&edge| outcome(graph, vm, edge).is_some())
                || repeated(graph, &cfg, block).is_some())
    });
    if merges.is_empty() {
        return false;
    }
    let mut homes: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    let mut params = EntitySet::new();
    for &merge in &merges {
        for &param in &graph[merge].params {
            params.insert(param);
            homes[param] = Some(merge);
        }
    }
    // For each parameter, the lowest block that dominates its uses outside its merge.
    let mut users: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    for site in uses_of(graph, cfg.order(), &params).into_iter().filter(|site| homes[site.value] != Some(site.block)) {
        users[site.value] = Some(users[site.value].map_or(site.block, |other| cfg.common_dominator(other, site.block)));
    }
    let mut changed = false;
    for merge in merges {
        let heirs =
            graph[merge].params.iter().filter_map(|&param| Some((param, users[param]?))).map(|(param, user)| {
                let is_heir = |block| {
                    cfg.predecessors(block).len() == 1
                        && cfg.dominator(block) == Some(merge)
                        && cfg.dominates(block, user)
                };
                Some((param, graph[merge].successors.iter().position(|edge| is_heir(edge.target))?))
            });
        if let Some(heirs) = heirs.collect::<Option<Vec<_>>>() {
            let repeated = repeated(graph, &cfg, merge);
            hand_over(graph, merge, &heirs);
            for (position, &edge) in cfg.predecessors(merge).iter().enumerate() {
                if let Some(index) = repeated.as_ref().map(|all| all[position]).or_else(|| outcome(graph, vm, edge)) {
                    thread(graph, edge, merge, index);
                    changed = true;
                }
            }
        }
    }
    changed
}

/// The index of the edge by which control leaves the target of `edge`, if that is certain.
fn outcome(graph: &mut Graph, vm: &dyn Vm, edge: EdgeId) -> Option<usize> {
    let merge = graph[edge].target;
    let terminator = graph.terminator(merge);
    let operand = |index: usize| {
        let value = graph[terminator].args[index];
        graph[merge]
            .params
            .iter()
            .position(|&param| param == value)
            .map_or(value, |position| graph[edge].args[position])
    };
    match graph[terminator].op {
        Op::Jump => Some(0),
        Op::Switch(keys) => Some(super::switch_edge(&graph.keys[keys], graph.as_integer(operand(0))?)),
        Op::Branch(cond) => {
            let condition = Condition::new(cond, operand(0), operand(1));
            match simplify::condition(&mut Appender { graph, vm, block: edge.from }, condition) {
                Decision::Known(holds) => Some(usize::from(!holds)),
                Decision::Open(_) => None,
            }
        }
        _ => None,
    }
}

/// The outcome for each edge into a merge, if every path there has made the merge's own test. With fewer, the
/// successors would become merges and lose what the test proves.
fn repeated(graph: &Graph, cfg: &Cfg, merge: Block) -> Option<Vec<usize>> {
    let own = Condition::of(graph, graph.terminator(merge))?;
    let decides = |edge: &EdgeId| {
        let taken = Condition::of(graph, graph.terminator(edge.from))?.negate_if(edge.index == 1);
        [own, own.negate_if(true)].iter().position(|&condition| condition == taken)
    };
    let outcome = |edge: &EdgeId| {
        let dominators = std::iter::successors(Some(edge.from), |&block| cfg.dominator(block)).take(FARTHEST_TWIN);
        let entries = dominators.map(|block| cfg.predecessors(block)).filter(|edges| edges.len() == 1).flatten();
        [edge].into_iter().chain(entries).find_map(decides)
    };
    cfg.predecessors(merge).iter().map(outcome).collect()
}

/// Moves parameters to the targets of the given edges, and gives the merge new ones that it passes on.
fn hand_over(graph: &mut Graph, merge: Block, heirs: &[(Value, usize)]) {
    let mut renaming = Renaming::default();
    for &(param, index) in heirs {
        renaming.insert(param, graph.nodes.push(graph[param].clone()));
        let edge = &mut graph[merge].successors[index];
        edge.args.push(param);
        let heir = edge.target;
        graph[heir].params.push(param);
    }
    let terminator = graph.terminator(merge);
    renaming.values(&mut graph[terminator].args);
    renaming.values(&mut graph[merge].params);
    graph[merge].successors.iter_mut().for_each(|edge| renaming.values(&mut edge.args));
}

fn thread(graph: &mut Graph, edge: EdgeId, merge: Block, index: usize) {
    let mut next = graph[merge].successors[index].clone();
    Renaming::of(&graph[merge].params, &graph[edge].args).values(&mut next.args);
    (graph[edge].target, graph[edge].args) = (next.target, next.args);

    // What went through the edge no longer goes through the merge.
    let diverted = graph[edge.from].frequency * graph[edge].probability;
    let data = &mut graph[merge];
    let taken = &mut data.successors[index].probability;
    let share = (diverted / data.frequency.max(f32::MIN_POSITIVE)).min(*taken * 0.999);
    *taken -= share;
    data.successors.iter_mut().for_each(|edge| edge.probability /= 1.0 - share);
    data.frequency *= 1.0 - share;
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn a_null_result_skips_its_test() {
        let text = "
            b0(v0: i32):
              branch.lt v0, 0 -> b2(null), b1
            b1 x0.5:
              v1: ref! = new<Point>.16
              jump -> b2(v1)
            b2(v2: ref):
              branch.eq v2, null -> b3, b4
            b3 x0.5:
              return null
            b4 x0.5:
              return v2";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              branch.lt v0, 0 -> b3, b1
            b3 x0.5:
              return null
            b1 x0.5:
              v1: ref! = new<Point>.16
              jump -> b4(v1)
            b4(v2: ref) x0.5:
              return v2
        "#]],
        );
    }

    #[test]
    fn a_parameter_that_is_used_on_both_sides_stops_it() {
        let text = "
            b0(v0: i32):
              branch.lt v0, 0 -> b1(1), b1(v0)
            b1(v1: i32):
              branch.eq v1, 1 -> b2, b3
            b2:
              return v1
            b3:
              return v1";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              branch.lt v0, 0 -> b1(1), b1(v0)
            b1(v1: i32):
              branch.eq v1, 1 -> b2, b3
            b2:
              return v1
            b3:
              return v1
        "#]],
        );
    }

    #[test]
    fn a_test_that_every_path_has_made_is_not_made_again() {
        let text = "
            b0(v0: ref):
              branch.eq v0, null -> b2, b1
            b1 x0.5:
              keep_alive v0
              jump -> b2
            b2:
              branch.not_eq v0, null -> b3, b4
            b3 x0.5:
              return 1
            b4 x0.5:
              return 0";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: ref):
              branch.eq v0, null -> b4, b1
            b4 x0.5:
              return 0
            b1 x0.5:
              keep_alive v0
              jump -> b3
            b3 x0.5:
              return 1
        "#]],
        );
    }
}
