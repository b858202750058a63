//! Gives each parameter the stamp of what its edges pass, and replaces one that they all pass the same value.

use super::Walk;
use crate::analysis::EdgeId;
use crate::ir::{Binary, Block, Stamp, Value};
use crate::simplify::{self, Condition, Context, as_binary_with};

/// What the edges seen so far pass to a parameter.
#[derive(Clone, Copy)]
pub struct Inputs {
    stamp: Stamp,
    /// The value that they all pass.
    value: Option<Value>,
    /// The range of a loop's parameter on entry, made unbounded in each direction in which a back edge can take it.
    trend: (i64, i64),
}

impl Walk<'_> {
    pub(super) fn stamp_params(&mut self, block: Block) {
        for position in 0..self.graph[block].params.len() {
            let param = self.graph[block].params[position];
            match self.inputs.get(&param).copied() {
                Some(Inputs { value: Some(value), stamp, .. }) => {
                    self.learn(value, simplify::intersect(self.vm, self.graph[param].stamp, stamp));
                    self.graph.replace(param, value);
                }
                Some(Inputs { stamp, .. }) => {
                    self.graph[param].stamp = simplify::intersect(self.vm, self.graph[param].stamp, stamp)
                }
                None => {}
            }
        }
    }

    /// Once the back edges are known, a loop's parameters get stamps too, for later passes.
    pub(super) fn stamp_loop_params(&mut self, header: Block) {
        for position in 0..self.graph[header].params.len() {
            let param = self.graph[header].params[position];
            if let Some(Inputs { stamp, trend: (min, max), .. }) = self.inputs.get(&param).copied() {
                let stamp = simplify::intersect(self.vm, stamp, Stamp::Int { min, max });
                self.graph[param].stamp = simplify::intersect(self.vm, self.graph[param].stamp, stamp);
            }
        }
    }

    pub(super) fn leave(&mut self, block: Block) {
        self.visited.insert(block);
        let condition = Condition::of(self.graph, self.graph.terminator(block));
        for index in 0..self.graph[block].successors.len() {
            let edge = EdgeId { from: block, index: index as u32 };
            if self.graph[edge].args.is_empty() {
                continue;
            }
            let implied =
                condition.map(|condition| simplify::implied(self, condition.negate_if(index == 1))).unwrap_or_default();
            for position in 0..self.graph[edge].args.len() {
                let value = self.graph.resolve(self.graph[edge].args[position]);
                let stamp = implied.iter().find(|fact| fact.0 == value).map_or(self.stamp(value), |fact| fact.1);
                self.pass(edge, position, value, stamp);
            }
        }
        self.exits[block] = std::mem::take(&mut self.memory);
    }

    fn pass(&mut self, edge: EdgeId, position: usize, value: Value, stamp: Stamp) {
        let target = self.graph[edge].target;
        let param = self.graph[target].params[position];
        let (least, greatest) = Stamp::of(self.graph[param].ty).bounds();
        let (min, max) = stamp.bounds();
        // A sum that wrapped around lies within one step of the far end of its type.
        let trend = match as_binary_with(self.graph, value, Binary::Add) {
            _ if self.cfg.precedes(edge.from, target) => (min, max),
            _ if value == param => (greatest, least),
            Some((base, step @ 1..)) if base == param && min >= least + step => (greatest, greatest),
            Some((base, step @ ..=0)) if base == param && max <= greatest + step => (least, least),
            _ => (min, max),
        };
        let inputs = self.inputs.entry(param).or_insert(Inputs { stamp, value: Some(value), trend });
        inputs.stamp = inputs.stamp.union(stamp);
        inputs.value.take_if(|common| *common != value);
        inputs.trend = (inputs.trend.0.min(trend.0), inputs.trend.1.max(trend.1));
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::{check, value_numbering};

    #[test]
    fn a_counter_keeps_its_sign_unless_it_can_wrap() {
        let text = "
            b0(v0: i32):
              jump -> b1(0, 0)
            b1(v1: i32, v2: i32):
              guard.lt.unreached v1, v0
              guard.lt.unreached v2, v0
              v3: i32 = add v1, 1
              v4: i32 = add v2, 2
              jump -> b1(v3, v4)";
        check(
            value_numbering::run,
            text,
            expect![[r#"
            b0(v0: i32):
              jump -> b1(0, 0)
            b1(v1: i32:0..2147483647, v2: i32):
              guard.lt.unreached v1, v0
              guard.lt.unreached v2, v0
              v3: i32:-2147483647..2147483647 = add v1, 1
              v4: i32 = add v2, 2
              jump -> b1(v3, v4)
        "#]],
        );
    }
}
