//! Translates what an iteration adds to a total, or otherwise combines into it.

use super::body::Total;
use super::steps::{Translation, kind_of};
use crate::ir::{Binary, Kind, Lanes, Op, Outcome, Value};

impl Translation<'_, '_> {
    /// Makes the kernel give what its iterations contribute to a total.
    pub fn total(&mut self, total: &Total) -> Option<()> {
        let next = self.site.graph[self.site.back_edges()[0]].args[total.position];
        let kind = kind_of(self.site.graph[next].ty)?;
        let (least, greatest) = kind.stamp().bounds();
        let neutral = match total.op {
            Binary::Min if kind.ty().is_float() => self.fraction(kind, f64::INFINITY),
            Binary::Max if kind.ty().is_float() => self.fraction(kind, f64::NEG_INFINITY),
            Binary::Min => self.bits(kind, greatest),
            Binary::Max => self.bits(kind, least),
            Binary::And => self.bits(kind, -1),
            _ => self.bits(kind, 0),
        };
        let term = self.term(total, next, kind, neutral)?;
        self.plan.kernel.outcome = Outcome::Total { op: total.op, kind, term, neutral };
        Some(())
    }

    /// What a partial result would be if the total were neutral. It fails unless the total enters it exactly once.
    fn term(&mut self, total: &Total, value: Value, kind: Kind, neutral: usize) -> Option<usize> {
        let node = total.partial.contains(&value).then(|| &self.site.graph[value])?;
        match node.op {
            _ if value == self.site.graph[self.site.header].params[total.position] => Some(neutral),
            Op::Param | Op::Select(_) => {
                self.choice(value, kind, &mut |this, arm| this.term(total, arm, kind, neutral))
            }
            Op::Binary(op) if op == total.op || (op, total.op) == (Binary::Sub, Binary::Add) => {
                let is_first = op == Binary::Sub || total.partial.contains(&node.args[0]);
                let (partial, other) = (node.args[usize::from(!is_first)], node.args[usize::from(is_first)]);
                let (earlier, other) = (self.term(total, partial, kind, neutral)?, self.step(other, kind)?);
                let is_whole = earlier == neutral && op == total.op;
                Some(if is_whole { other } else { self.push(kind, Lanes::Binary(op, earlier, other)) })
            }
            _ => None,
        }
    }
}
