//! Takes the safepoint polls out of innermost counted loops that are certain to end soon.
//!
//! Invariant: a thread runs at most about [`BUDGET`] instructions of such a loop before it leaves it. Where the stamps do
//! not show that, a guard does, and a loop that fails it keeps its polls when it is compiled again.

use super::linear::{Linear, Requirements};
use super::{Site, for_each_loop};
use crate::ir::{Graph, Op, Reason, Value};
use crate::passes::Shared;

/// A few milliseconds.
const BUDGET: i64 = 1 << 24;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    for_each_loop(graph, shared, |site| remove_polls(site).is_some())
}

fn remove_polls(site: &mut Site) -> Option<()> {
    let graph = &*site.graph;
    let is_slow = |inst: Value| {
        matches!(graph[inst].op, Op::Call(_) | Op::Runtime(_) | Op::Leaf(_) | Op::ArrayCopy(_) | Op::NewArray(_))
    };
    if !site.loops[site.id].is_innermost || site.instructions().any(is_slow) {
        return None;
    }
    let bound = site.bound()?;
    let most_trips = BUDGET / site.instructions().count() as i64;
    let mut sums = bound.without_wrapping(graph);
    sums.push(Linear::constant(most_trips * bound.counter.step.abs()).plus(-1, &bound.distance(graph)));
    let mut requirements = Requirements::default();
    // A loop that has never ended, or is entered on the stack, may well be long.
    let is_entered_on_stack =
        graph[site.header].loop_state.is_some_and(|state| Some(graph[state].bci) == graph.osr_bci);
    let seems_short = !is_entered_on_stack
        && site.average_trips() * 16.0 < most_trips as f32
        && matches!(graph[bound.test].op, Op::Branch(_));
    if !requirements.add(graph, &sums)
        || !(requirements.is_empty() || seems_short && site.may_speculate(Reason::LongLoop))
    {
        return None;
    }
    requirements.emit(site, Reason::LongLoop);
    for &block in site.blocks() {
        site.graph.blocks[block].insts.retain(|&inst| site.graph.nodes[inst].op != Op::Poll);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn a_guard_bounds_the_time_without_polls() {
        let text = "
            b0(v0: i32, v1: ref!):
              jump -> b1(0)
            b1(v2: i32) x51: @2 [v2]
              branch.lt v2, v0 -> b2, b3
            b2 x50:
              store_element.int v1, v2, 7
              v3: i32 = add v2, 1
              poll
              jump -> b1(v3)
            b3:
              return";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32, v1: ref!):
              guard.lt.long_loop v0, 3355445 @2 [0]
              jump -> b1(0)
            b1(v2: i32) x51: @2 [v2]
              branch.lt v2, v0 -> b2, b3
            b2 x50:
              store_element.int v1, v2, 7
              v3: i32 = add v2, 1
              jump -> b1(v3)
            b3:
              return
        "#]],
        );
    }

    #[test]
    fn a_long_loop_keeps_its_poll() {
        let text = "
            b0(v0: i32, v1: ref!):
              jump -> b1(0)
            b1(v2: i32) x5000001: @2 [v2]
              branch.lt v2, v0 -> b2, b3
            b2 x5000000:
              store_element.int v1, v2, 7
              v3: i32 = add v2, 1
              poll
              jump -> b1(v3)
            b3:
              return";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32, v1: ref!):
              jump -> b1(0)
            b1(v2: i32) x5000001: @2 [v2]
              branch.lt v2, v0 -> b2, b3
            b2 x5000000:
              store_element.int v1, v2, 7
              v3: i32 = add v2, 1
              poll
              jump -> b1(v3)
            b3:
              return
        "#]],
        );
    }
}
