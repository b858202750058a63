//! Translates the branches of a loop into masks. A kernel computes both arms, and a mask chooses in each lane.
//!
//! A stamp may rest on a test that fails in some lane. What is computed there is then wrong, but is not chosen.

use super::steps::{Translation, integers, kind_of};
use crate::analysis::EdgeId;
use crate::ir::{Binary, Block, Kind, Lanes, Op, Outcome, Test, Value};
use crate::simplify::Condition;

/// A step whose lanes are all ones where something holds or, if it is negated, where that does not.
#[derive(Clone, Copy)]
struct Mask {
    step: usize,
    kind: Kind,
    is_negated: bool,
}

/// Translates one of the values that are chosen from.
pub type Arm<'a, T> = &'a mut dyn FnMut(&mut T, Value) -> Option<usize>;

impl Translation<'_, '_> {
    /// Makes the kernel stop at the first round in which an iteration would leave the loop.
    pub fn exits(&mut self) -> Option<()> {
        let mut any = None;
        for &(block, condition) in &self.body.exits {
            let (reached, holds) = (self.reaching(block)?, self.mask(condition)?);
            let leaves = self.combine(Binary::And, reached, holds);
            any = Some(self.combine(Binary::Or, any, leaves));
        }
        self.plan.kernel.outcome = Outcome::Passed(self.plain(any?, any?.kind));
        Some(())
    }

    /// Translates a select, or a parameter of a block in which paths of one iteration meet.
    pub fn choice(&mut self, value: Value, kind: Kind, arm: Arm<Self>) -> Option<usize> {
        if let Op::Select(_) = self.site.graph[value].op {
            let [if_true, if_false] = [2, 3].map(|index| self.site.graph[value].args[index]);
            let (if_true, if_false) = (arm(self, if_true)?, arm(self, if_false)?);
            let mask = self.mask(Condition::of(self.site.graph, value)?)?;
            return Some(self.select(mask, kind, if_true, if_false));
        }
        let block = self.site.homes[value]?;
        let position = self.site.graph[block].params.iter().position(|&param| param == value)?;
        let (&last, others) = self.site.cfg.predecessors(block).split_last()?;
        let mut chosen = arm(self, self.site.graph[last].args[position])?;
        for &edge in others {
            let (step, mask) = (arm(self, self.site.graph[edge].args[position])?, self.taking(edge)??);
            chosen = self.select(mask, kind, step, chosen);
        }
        Some(chosen)
    }

    fn select(&mut self, mask: Mask, kind: Kind, if_true: usize, if_false: usize) -> usize {
        let step = self.convert(mask.step, mask.kind, integers(kind.log2_size()));
        let (if_set, if_clear) = if mask.is_negated { (if_false, if_true) } else { (if_true, if_false) };
        self.push(kind, Lanes::Select(step, if_set, if_clear))
    }

    /// The lanes that get to a block, unless all do that stay in the loop.
    fn reaching(&mut self, block: Block) -> Option<Option<Mask>> {
        let mut any = None;
        if !self.site.spine().contains(&block) {
            for &edge in self.site.cfg.predecessors(block) {
                let taken = self.taking(edge)??;
                any = Some(self.combine(Binary::Or, any, taken));
            }
        }
        Some(any)
    }

    /// Like [`Self::reaching`], for an edge.
    fn taking(&mut self, edge: EdgeId) -> Option<Option<Mask>> {
        let (reached, graph) = (self.reaching(edge.from)?, &*self.site.graph);
        let is_fork = !graph[edge.from].successors.iter().any(|edge| self.site.leaves(edge));
        let Some(condition) = Condition::of(graph, graph.terminator(edge.from)).filter(|_| is_fork) else {
            return Some(reached);
        };
        let holds = self.mask(condition.negate_if(edge.index == 1))?;
        Some(Some(self.combine(Binary::And, reached, holds)))
    }

    fn combine(&mut self, op: Binary, first: Option<Mask>, second: Mask) -> Mask {
        let Some(first) = first else { return second };
        let (kind, a, b) = (first.kind, self.plain(first, first.kind), self.plain(second, first.kind));
        Mask { step: self.push(kind, Lanes::Binary(op, a, b)), kind, is_negated: false }
    }

    /// The step of a mask that is not negated, in lanes of a kind.
    fn plain(&mut self, mask: Mask, kind: Kind) -> usize {
        let step = self.convert(mask.step, mask.kind, kind);
        if mask.is_negated { self.binary_with(kind, Binary::Xor, step, -1) } else { step }
    }

    fn mask(&mut self, Condition { cond, a, b }: Condition) -> Option<Mask> {
        let own = kind_of(self.site.graph[a].ty).filter(|_| cond.test != Test::Subtype)?;
        let kind = if own.ty().is_float() { own } else { self.lanes_for_test(cond.test, a, b).unwrap_or(own) };
        let (a, b) = (self.step(a, kind)?, self.step(b, kind)?);
        let lanes = match cond.test {
            Test::Below => {
                let [a, b] =
                    [a, b].map(|step| self.binary_with(kind, Binary::Xor, step, 1 << ((8 << kind.log2_size()) - 1)));
                Lanes::Compare(Test::Lt, a, b)
            }
            Test::Disjoint => {
                Lanes::Compare(Test::Eq, self.push(kind, Lanes::Binary(Binary::And, a, b)), self.bits(kind, 0))
            }
            test => Lanes::Compare(test, a, b),
        };
        Some(Mask { step: self.push(kind, lanes), kind: integers(kind.log2_size()), is_negated: cond.negated })
    }

    /// The narrowest lanes that tell two integers apart, if they are no narrower than an element that the loop loads.
    fn lanes_for_test(&self, test: Test, a: Value, b: Value) -> Option<Kind> {
        let loads = self.body.streams.iter().filter(|stream| stream.stored.is_none());
        let sizes = loads.map(|stream| stream.kind.log2_size()).max()?..Kind::Int.log2_size();
        let both_fit = |kind, is_signed| self.fits(a, kind, is_signed) && self.fits(b, kind, is_signed);
        sizes.map(integers).find(|&kind| both_fit(kind, true) || test != Test::Lt && both_fit(kind, false))
    }
}
