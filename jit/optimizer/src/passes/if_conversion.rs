//! Turns a branch into selects where its arms only compute a little, and the processor would often mispredict it.

use super::edit::{Appender, insert_before_terminator, keep_only_edge};
use crate::analysis::Cfg;
use crate::ir::{Binary, Block, Edge, Graph, Node, Op, Test, Unary, Value};
use crate::passes::Shared;
use crate::simplify::{self, Condition};
use crate::vm::Vm;

/// A branch that goes one way more often than this is taken to be predictable.
const PREDICTABLE: f32 = 0.88;
/// The most instructions that both arms and the selects may have together.
const MOST_WORK: usize = 6;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    let vm = shared.vm;
    let cfg = shared.cfg(graph);
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        changed |= convert(graph, vm, &cfg, block).is_some();
    }
    changed
}

/// The instructions on one side of a branch, and the edge by which that side goes on.
fn arm<'a>(graph: &'a Graph, cfg: &Cfg, edge: &'a Edge) -> (&'a [Value], &'a Edge) {
    let data = &graph[edge.target];
    let body = &data.insts[..data.insts.len() - 1];
    let is_cheap = |&inst: &Value| {
        let Node { op, ty, .. } = graph[inst];
        matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Convert(_) | Op::Select(_))
            && !op.effects().guarded
            && !(ty.is_float()
                && matches!(op, Op::Unary(Unary::Sqrt) | Op::Binary(Binary::Min | Binary::Max) | Op::Convert(_)))
    };
    match &data.successors[..] {
        [next] if cfg.predecessors(edge.target).len() == 1 && data.params.is_empty() && body.iter().all(is_cheap) => {
            (body, next)
        }
        _ => (&[], edge),
    }
}

fn convert(graph: &mut Graph, vm: &dyn Vm, cfg: &Cfg, block: Block) -> Option<()> {
    let Condition { cond, a, b } =
        Condition::of(graph, graph.terminator(block)).filter(|it| it.cond.test != Test::Subtype)?;
    let edges = &graph[block].successors;
    let [(then_insts, then_edge), (else_insts, else_edge)] = [0, 1].map(|index| arm(graph, cfg, &edges[index]));
    let pairs = then_edge.args.iter().copied().zip(else_edge.args.iter().copied());
    let choices = pairs.clone().filter(|(x, y)| x != y);
    let work = then_insts.len() + else_insts.len() + choices.clone().count();
    // A choice between constants is as cheap as a branch, and later tests of it fold. An extreme may be vectorized.
    let is_extreme = |x, y| cond.test == Test::Lt && ((x, y) == (a, b) || (x, y) == (b, a));
    let is_free = work <= 1
        && choices.clone().all(|(x, y)| graph[x].op.is_floating() && graph[y].op.is_floating() || is_extreme(x, y));
    let pays = work <= MOST_WORK && edges.iter().all(|edge| edge.probability <= PREDICTABLE);
    // A floating-point number is chosen by a mask, which only a comparison of its own type gives.
    if then_edge.target != else_edge.target
        || !(is_free || pays)
        || choices.clone().any(|(x, _)| graph[x].ty.is_float() && (graph[x].ty != graph[a].ty || !pays))
    {
        return None;
    }
    let (target, pairs, insts) = (then_edge.target, pairs.collect::<Vec<_>>(), [then_insts, else_insts].concat());
    let mut cx = Appender { graph, vm, block };
    for inst in insts {
        // Its stamp may have rested on the branch.
        cx.graph[inst].stamp = simplify::infer(&cx, &cx.graph[inst]);
        insert_before_terminator(cx.graph, block, inst);
    }
    let select = |(x, y): (Value, Value)| {
        let ty = cx.graph[x].ty;
        simplify::emit(&mut cx, Node::new(Op::Select(cond), &[a, b, x, y], ty))
    };
    let args: Vec<Value> = pairs.into_iter().map(select).collect();
    graph[block].successors[0] = Edge::new(target, &args, 1.0);
    keep_only_edge(graph, block, 0);
    Some(())
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn an_unpredictable_branch_becomes_a_select() {
        let text = "
            b0(v0: i32, v1: i32):
              branch.lt v0, 0 -> b2(v1), b1
            b1:
              v2: i32:0..9 = add v0, v1
              jump -> b2(v2)
            b2(v3: i32):
              return v3";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32, v1: i32):
              v2: i32 = add v0, v1
              v8: i32 = select.lt v0, 0, v1, v2
              jump -> b2(v8)
            b2(v3: i32):
              return v3
        "#]],
        );
    }

    #[test]
    fn a_predictable_branch_stays() {
        let text = "
            b0(v0: i32, v1: i32):
              branch.lt v0, 0 -> b1(v1) 99%, b1(v0) 1%
            b1(v2: i32):
              return v2";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32, v1: i32):
              branch.lt v0, 0 -> b1(v1) 99%, b1(v0) 1%
            b1(v2: i32):
              return v2
        "#]],
        );
    }

    #[test]
    fn a_division_stays_below_its_test() {
        let text = "
            b0(v0: i32):
              branch.eq v0, 0 -> b2(0), b1
            b1:
              v1: i32 = div 9, v0
              jump -> b2(v1)
            b2(v2: i32):
              return v2";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32):
              branch.eq v0, 0 -> b2(0), b1
            b1:
              v1: i32 = div 9, v0
              jump -> b2(v1)
            b2(v2: i32):
              return v2
        "#]],
        );
    }

    #[test]
    fn a_double_is_chosen_only_by_a_test_of_doubles() {
        let text = "
            b0(v0: f64, v1: i32):
              branch.float_lt v0, 0.5D -> b1(v0), b1(0.5D)
            b1(v2: f64):
              branch.lt v1, 0 -> b2(v2), b2(v0)
            b2(v3: f64):
              return v3";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: f64, v1: i32):
              v9: f64 = select.float_lt v0, 0.5D, v0, 0.5D
              jump -> b1(v9)
            b1(v2: f64):
              branch.lt v1, 0 -> b2(v2), b2(v0)
            b2(v3: f64):
              return v3
        "#]],
        );
    }
}
