//! Takes a branch that goes the same way in every iteration out of a small loop. Each way gets a [twin](super::twin)
//! without the branch, whose checks can then be hoisted and whose body can be vectorized.

use super::{Site, for_each_loop};
use crate::ir::{Block, Graph, Op};
use crate::passes::Shared;

const MOST_INSTRUCTIONS: usize = 56;
const FEWEST_TRIPS: f32 = 12.0;
/// The share of the iterations that must get to the branch.
const REACHED: f32 = 0.4;
/// Each way is taken to be this likely at least. A profile mostly counts the few first runs of a long loop.
const RAREST: f32 = 0.25;

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    for_each_loop(graph, shared, |site| unswitch(site).is_some())
}

fn unswitch(site: &mut Site) -> Option<()> {
    let graph = &*site.graph;
    if site.average_trips() < FEWEST_TRIPS || site.instructions().count() > MOST_INSTRUCTIONS {
        return None;
    }
    let is_switch = |&block: &Block| {
        let node = &graph[graph.terminator(block)];
        matches!(node.op, Op::Branch(_))
            && node.args.iter().all(|&arg| site.is_invariant(arg))
            && graph[block].frequency >= REACHED * graph[site.header].frequency
            && !graph[block].successors.iter().any(|edge| site.leaves(edge))
    };
    let block = site.blocks().iter().copied().find(is_switch)?;
    let branch = Some(graph.terminator(block)).filter(|&branch| site.can_have_twin(branch))?;

    let mut ways = [0, 1].map(|_| site.graph[site.entry].clone());
    for (index, way) in ways.iter_mut().enumerate() {
        way.probability = site.graph[block].successors[index].probability.clamp(RAREST, 1.0 - RAREST);
        way.target = site.copy_iteration(None, way.probability, branch, Some(index), true).0;
        spread_frequencies(site.graph, way.target, site.blocks().len());
    }
    let (preheader, jump) = (site.entry.from, site.graph.terminator(site.entry.from));
    site.graph[jump] = site.graph[branch].clone();
    site.graph[preheader].successors = ways.into();
    site.expect_trips(0.0);
    site.graph[site.header].loop_state = None;
    Some(())
}

/// Derives the frequencies of a twin's blocks, which are numbered in order from its header, from its probabilities.
fn spread_frequencies(graph: &mut Graph, header: Block, count: usize) {
    let blocks: Vec<Block> = (header.as_u32()..).take(count).map(Block::from_u32).collect();
    blocks[1..].iter().for_each(|&block| graph[block].frequency = 0.0);
    for &block in &blocks {
        for edge in graph[block].successors.clone().into_iter().filter(|edge| edge.target > block) {
            graph[edge.target].frequency += graph[block].frequency * edge.probability;
        }
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    const LOOP: &str = "
        b0(v0: i32, v1: ref!, v2: i32):
          jump -> b1(0)
        b1(v3: i32) x100: @2 [v3]
          branch.lt v3, v0 -> b2 99%, b5 1%
        b2 x99:
          branch.eq v2, 0 -> b3, b4
        b3 x49.5:
          store_element.int v1, v3, 7
          jump -> b4
        b4 x99:
          v4: i32 = add v3, 1
          jump -> b1(v4)
        b5:
          return v3";

    #[test]
    fn each_way_gets_a_twin() {
        check(
            super::run,
            LOOP,
            expect![[r#"
            b0(v0: i32, v1: ref!, v2: i32):
              branch.eq v2, 0 -> b6(0), b10(0)
            b6(v15: i32) x50: @2 [v15]
              branch.lt v15, v0 -> b7 99%, b1(v15) 1%
            b7 x49.5:
              jump -> b8
            b8 x49.5:
              store_element.int v1, v15, 7
              jump -> b9
            b9 x49.5:
              v20: i32 = add v15, 1
              jump -> b6(v20)
            b10(v22: i32) x50: @2 [v22]
              branch.lt v22, v0 -> b11 99%, b1(v22) 1%
            b11 x49.5:
              jump -> b13
            b13 x49.5:
              v27: i32 = add v22, 1
              jump -> b10(v27)
            b1(v3: i32):
              branch.lt v3, v0 -> b2 0%, b5 100%
            b2 x0:
              branch.eq v2, 0 -> b3, b4
            b3 x0:
              store_element.int v1, v3, 7
              jump -> b4
            b4 x0:
              v4: i32 = add v3, 1
              jump -> b1(v4)
            b5:
              return v3
        "#]],
        );
    }

    #[test]
    fn an_exit_after_a_store_cannot_be_taken_again() {
        check(
            super::run,
            &LOOP.replace("jump -> b4", "branch.eq v3, 9 -> b5, b4"),
            expect![[r#"
            b0(v0: i32, v1: ref!, v2: i32):
              jump -> b1(0)
            b1(v3: i32) x100: @2 [v3]
              branch.lt v3, v0 -> b2 99%, b5 1%
            b2 x99:
              branch.eq v2, 0 -> b3, b4
            b3 x49.5:
              store_element.int v1, v3, 7
              branch.eq v3, 9 -> b5, b4
            b4 x99:
              v4: i32 = add v3, 1
              jump -> b1(v4)
            b5:
              return v3
        "#]],
        );
    }
}
