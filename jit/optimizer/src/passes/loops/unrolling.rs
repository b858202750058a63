//! Unrolls small counted loops. A [twin](super::twin) runs several iterations for each test of the counter, and the loop
//! itself runs those that remain.

use super::induction::{Affine, Bound, Stay};
use super::{Site, copy_params, for_each_loop};
use crate::ir::{Binary, Block, Cond, Edge, Graph, Node, Op, Type, Value};
use crate::passes::Shared;
use crate::passes::edit::{Appender, Renaming};
use crate::simplify;

const MOST_INSTRUCTIONS: usize = 64;
const FEWEST_TRIPS: f32 = 24.0;

/// Copies of a branch that takes each way this often are only harder to predict.
const ERRATIC: f32 = 0.3;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    for_each_loop(graph, shared, |site| unroll(site).is_some())
}

fn unroll(site: &mut Site) -> Option<()> {
    let size = (site.average_trips() >= FEWEST_TRIPS).then(|| site.instructions().count())?;
    let copies = [4, 2].into_iter().find(|copies| copies * size <= MOST_INSTRUCTIONS)?;
    let bound = site.bound().filter(|bound| bound.is_signed && site.can_have_twin(bound.test))?;
    let is_erratic = |&block: &Block| match &site.graph[block].successors[..] {
        [a, b] => a.probability.min(b.probability) > ERRATIC && !site.leaves(a) && !site.leaves(b),
        _ => false,
    };
    if site.blocks().iter().any(is_erratic) {
        return None;
    }
    let limit = earlier_limit(site, &bound, (copies as i64 - 1) * bound.counter.step);
    let entries = site.graph[site.entry.from].frequency;
    let rounds = (site.graph[site.header].frequency - entries) / copies as f32;
    let top = site.graph.add_block(rounds + entries);
    let (mut next, mut iterations) = (top, Vec::new());
    for copy in 0..copies {
        let (start, values) = site.copy_iteration(Some(next), 1.0 / copies as f32, bound.test, None, copy == 0);
        next = start;
        iterations.insert(0, values);
    }
    share_indices(site, &bound, &iterations);

    let params = copy_params(site.graph, site.header);
    let counter = Renaming::of(&site.graph[site.header].params, &params).value(bound.counter.param);
    let branch = site.graph.append(top, Node::new(Op::Jump, &[], Type::Void));
    let cx = &mut Appender { graph: site.graph, vm: site.vm, block: top };
    let tested = simplify::binary_with(cx, Binary::Add, counter, bound.offset);
    let operands = if bound.direction() > 0 { [tested, limit] } else { [limit, tested] };
    site.graph[branch] = Node::new(Op::Branch(Cond::LT), &operands, Type::Void);
    let stays = rounds / (rounds + entries);
    site.graph[top].successors.extend([Edge::new(next, &params, stays), Edge::new(site.header, &params, 1.0 - stays)]);
    site.graph[top].params = params;
    site.graph[site.entry].target = top;
    site.expect_trips((copies - 1) as f32 / 2.0);
    Some(())
}

/// Makes the indices of the later iterations those of the first plus constants, which fold into their addresses.
fn share_indices(site: &mut Site, bound: &Bound, iterations: &[Renaming]) {
    let spine = site.spine();
    let is_access = |&inst: &Value| {
        matches!(site.graph[inst].op, Op::LoadElement(_) | Op::StoreElement(_) | Op::LoadRaw(..) | Op::StoreRaw(..))
    };
    let indices: Vec<Value> = site.instructions().filter(is_access).map(|inst| site.graph[inst].args[1]).collect();
    for index in indices {
        let is_computed =
            site.graph[index].op != Op::Param && site.homes[index].is_some_and(|home| spine.contains(&home));
        let Some(stride) =
            Affine::of(site, bound, index).and_then(|affine| affine.stride(site.graph, bound)).filter(|_| is_computed)
        else {
            continue;
        };
        for (number, values) in (0..).zip(iterations).skip(1) {
            let (ty, stamp) = (site.graph[index].ty, site.graph[index].stamp);
            let operands = [iterations[0].value(index), simplify::integer(site, ty, number * stride)];
            site.graph[values.value(index)] = Node::new(Op::Binary(Binary::Add), &operands, ty).with_stamp(stamp);
        }
    }
}

/// A limit that the counter is before only if `counter + reach` passes the loop's own test.
fn earlier_limit(site: &mut Site, bound: &Bound, reach: i64) -> Value {
    let reach = if bound.stay == Stay::Through { reach - bound.direction() } else { reach };
    let (clamp, end) = if bound.direction() > 0 { (Binary::Max, i32::MIN) } else { (Binary::Min, i32::MAX) };
    let clamped = simplify::binary_with(site, clamp, bound.limit, i64::from(end) + reach);
    simplify::binary_with(site, Binary::Sub, clamped, reach)
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::ir::Graph;
    use crate::passes::{Shared, check, control_flow};

    fn unroll_and_join(graph: &mut Graph, shared: &Shared) -> bool {
        super::run(graph, shared) && control_flow::run(graph, shared)
    }

    #[test]
    fn a_hot_loop_gets_a_wider_twin() {
        let text = "
            b0(v0: i32, v1: ref!):
              jump -> b1(0)
            b1(v2: i32) x101: @2 [v2]
              branch.lt v2, v0 -> b2, b3
            b2 x100:
              store_element.int v1, v2, 7
              v3: i32 = add v2, 1
              poll
              jump -> b1(v3)
            b3:
              return";
        check(
            unroll_and_join,
            text,
            expect![[r#"
                b0(v0: i32, v1: ref!):
                  v14: i32:-2147483645..2147483647 = max v0, -2147483645
                  v17: i32:-2147483648..2147483644 = add v14, -3
                  jump -> b4(0)
                b4(v39: i32) x26:
                  branch.lt v39, v17 -> b11 96%, b1(v39) 4%
                b11 x25.25:
                  store_element.int v1, v39, 7
                  v37: i32 = add v39, 1
                  store_element.int v1, v37, 7
                  v32: i32 = add v37, 1
                  store_element.int v1, v32, 7
                  v27: i32 = add v32, 1
                  store_element.int v1, v27, 7
                  v21: i32 = add v27, 1
                  poll
                  jump -> b4(v21)
                b1(v2: i32) x2.5: @2 [v2]
                  branch.lt v2, v0 -> b2 60%, b3 40%
                b2 x1.5:
                  store_element.int v1, v2, 7
                  v3: i32 = add v2, 1
                  poll
                  jump -> b1(v3)
                b3:
                  return
            "#]],
        );
    }

    #[test]
    fn a_side_exit_hands_its_iteration_to_the_loop() {
        let text = "
            b0(v0: i32:0..99, v1: ref!):
              jump -> b1(0)
            b1(v2: i32) x101:
              branch.lt v2, v0 -> b2, b4
            b2 x100:
              v3: ref = load_element.ref v1, v2
              branch.eq v3, null -> b4, b3
            b3 x100:
              v4: i32 = add v2, 1
              jump -> b1(v4)
            b4:
              return v2";
        check(
            unroll_and_join,
            text,
            expect![[r#"
            b0(v0: i32:0..99, v1: ref!):
              v16: i32:-3..96 = add v0, -3
              jump -> b5(0)
            b5(v41: i32) x26:
              branch.lt v41, v16 -> b15 96%, b1(v41) 4%
            b15 x25.25:
              v37: ref = load_element.ref v1, v41
              branch.eq v37, null -> b1(v41), b17
            b17 x25:
              v39: i32 = add v41, 1
              v31: ref = load_element.ref v1, v39
              branch.eq v31, null -> b1(v39), b14
            b14 x25:
              v33: i32 = add v39, 1
              v25: ref = load_element.ref v1, v33
              branch.eq v25, null -> b1(v33), b11
            b11 x25:
              v27: i32 = add v33, 1
              v19: ref = load_element.ref v1, v27
              branch.eq v19, null -> b1(v27), b8
            b8 x25:
              v21: i32 = add v27, 1
              jump -> b5(v21)
            b1(v2: i32) x2.5:
              branch.lt v2, v0 -> b2 60%, b4 40%
            b2 x1.5:
              v3: ref = load_element.ref v1, v2
              branch.eq v3, null -> b4, b3
            b3 x1.5:
              v4: i32 = add v2, 1
              jump -> b1(v4)
            b4:
              return v2
        "#]],
        );
    }

    #[test]
    fn an_index_is_computed_once_for_all_copies() {
        let text = "
            b0(v0: i32:0..99, v1: ref!):
              jump -> b1(0)
            b1(v2: i32) x101:
              branch.lt v2, v0 -> b2, b3
            b2 x100:
              v3: i32 = mul v2, 6
              v4: i32 = sub v0, v3
              store_element.int v1, v4, 7
              v5: i32 = add v2, 1
              jump -> b1(v5)
            b3:
              return";
        check(
            unroll_and_join,
            text,
            expect![[r#"
            b0(v0: i32:0..99, v1: ref!):
              v18: i32:-3..96 = add v0, -3
              jump -> b4(0)
            b4(v50: i32) x26:
              branch.lt v50, v18 -> b11 96%, b1(v50) 4%
            b11 x25.25:
              v42: i32 = mul v50, 6
              v43: i32 = sub v0, v42
              store_element.int v1, v43, 7
              v45: i32 = add v50, 1
              v36: i32 = add v43, -6
              store_element.int v1, v36, 7
              v38: i32 = add v45, 1
              v29: i32 = add v43, -12
              store_element.int v1, v29, 7
              v31: i32 = add v38, 1
              v22: i32 = add v43, -18
              store_element.int v1, v22, 7
              v24: i32 = add v31, 1
              jump -> b4(v24)
            b1(v2: i32) x2.5:
              branch.lt v2, v0 -> b2 60%, b3 40%
            b2 x1.5:
              v3: i32 = mul v2, 6
              v4: i32 = sub v0, v3
              store_element.int v1, v4, 7
              v5: i32 = add v2, 1
              jump -> b1(v5)
            b3:
              return
        "#]],
        );
    }
}
