//! Gives a loop over a `long` an `int` counter that runs beside it and ends the loop, so that the other passes can count it.
//!
//! Guards before the loop see to it that both counters have the same values.

use super::induction::{Bound, GREATEST_FACTOR, Stay, is_small};
use super::{Site, for_each_loop};
use crate::ir::{Binary, Graph, Node, Op, Reason, Type};
use crate::passes::Shared;
use crate::simplify;

/// Leaves room in an `int` for an offset on either side of the test, and for a step past the limit.
const GREATEST_END: i64 = i32::MAX as i64 - 3 * GREATEST_FACTOR;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    for_each_loop(graph, shared, |site| narrow(site).is_some())
}

fn narrow(site: &mut Site) -> Option<()> {
    let has_long = site.graph[site.header].params.iter().any(|&param| site.graph[param].ty == Type::I64);
    if !has_long || !site.loops[site.id].is_innermost || !site.may_speculate(Reason::JointCheck) {
        return None;
    }
    let Bound { counter, offset, tested, is_signed, stay, limit, test } = site.bounds().into_iter().next()?;
    let may_fit = |(min, max)| min < GREATEST_END && max >= -GREATEST_END;
    let is_regular = site.graph[limit].ty == Type::I64 && is_signed && stay != Stay::Unequal && is_small(offset);
    if !is_regular || ![counter.initial, limit].iter().all(|&end| may_fit(site.graph[end].stamp.bounds())) {
        return None;
    }
    let [first, last] = [counter.initial, limit].map(|end| {
        site.require_near_zero(end, GREATEST_END, Reason::JointCheck);
        simplify::cast(site, end, Type::I32)
    });
    // Written so, the start of the `long` is seen to be that of the `int`.
    let position = site.graph[site.header].params.iter().position(|&param| param == counter.param)?;
    site.graph[site.entry].args[position] = simplify::cast(site, first, Type::I64);
    site.graph[site.entry].args.push(first);

    let param = site.graph.add_param(site.header, Type::I32);
    let [moving, next] = [offset, counter.step].map(|amount| {
        if amount == 0 {
            return param;
        }
        let amount = site.graph.int(amount as i32);
        let sum = site.graph.nodes.push(Node::new(Op::Binary(Binary::Add), &[param, amount], Type::I32));
        site.graph[site.header].insts.insert(0, sum);
        sum
    });
    site.back_edges().iter().for_each(|&edge| site.graph[edge].args.push(next));
    site.graph[test].args.iter_mut().for_each(|arg| *arg = if *arg == tested { moving } else { last });
    Some(())
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    const LOOP: &str = "
        b0(v0: i64):
          jump -> b1(0L)
        b1(v1: i64) x100: @2 [v1]
          branch.lt v1, v0 -> b2, b3
        b2 x99:
          v2: i64 = add v1, 8L
          jump -> b1(v2)
        b3:
          return v1";

    #[test]
    fn an_int_ends_the_loop() {
        check(
            super::run,
            LOOP,
            expect![[r#"
            b0(v0: i64):
              guard.not_lt.joint_check v0, -2147471359L @2 [0L]
              guard.lt.joint_check v0, 2147471359L @2 [0L]
              v14: i32 = convert.numeric v0
              jump -> b1(0L, 0)
            b1(v1: i64, v15: i32) x100: @2 [v1]
              v17: i32 = add v15, 8
              branch.lt v15, v14 -> b2, b3
            b2 x99:
              v2: i64 = add v1, 8L
              jump -> b1(v2, v17)
            b3:
              return v1
        "#]],
        );
    }

    #[test]
    fn a_limit_beyond_all_ints_is_left_alone() {
        check(
            super::run,
            &LOOP.replace("v1, v0", "v1, 5000000000L"),
            expect![[r#"
            b0(v0: i64):
              jump -> b1(0L)
            b1(v1: i64) x100: @2 [v1]
              branch.lt v1, 5000000000L -> b2, b3
            b2 x99:
              v2: i64 = add v1, 8L
              jump -> b1(v2)
            b3:
              return v1
        "#]],
        );
    }
}
