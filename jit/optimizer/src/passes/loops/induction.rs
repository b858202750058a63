//! Counters, and the tests that bound them.

use super::Site;
use super::linear::Linear;
use crate::ir::{Args, Binary, Cond, Conversion, Graph, Node, Op, Reason, Test, Type, Unary, Value};
use crate::simplify::{self, Condition, as_binary_with};

/// Greater steps and factors are not analyzed, which keeps [`Linear`] from overflowing.
pub const GREATEST_FACTOR: i64 = 4096;

pub fn is_small(factor: i64) -> bool {
    (-GREATEST_FACTOR..=GREATEST_FACTOR).contains(&factor)
}

/// A parameter of the header to which every iteration adds one constant.
#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub initial: Value,
    pub step: i64,
}

/// How `counter + offset` must relate to the limit for the loop to go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stay {
    /// It has not reached the limit.
    Before,
    /// It has not passed the limit.
    Through,
    Unequal,
}

/// A test in every iteration that ends the loop when a counter gets to an invariant limit.
pub struct Bound {
    pub counter: Counter,
    pub offset: i64,
    /// `counter + offset`
    pub tested: Value,
    /// An unsigned test also ends the loop on a negative counter.
    pub is_signed: bool,
    pub stay: Stay,
    pub limit: Value,
    /// The branch, or a guard if the loop has never ended there.
    pub test: Value,
}

impl Site<'_> {
    pub(super) fn counter(&self, param: Value) -> Option<Counter> {
        let graph = &*self.graph;
        let position = graph[self.header].params.iter().position(|&it| it == param)?;
        let mut sums =
            self.back_edges().iter().map(|&edge| as_binary_with(graph, graph[edge].args[position], Binary::Add));
        let (base, step) = sums.next()??;
        let is_regular = base == param && sums.all(|sum| sum == Some((param, step))) && step != 0 && is_small(step);
        is_regular.then(|| Counter { param, initial: graph[self.entry].args[position], step })
    }

    /// The first bound on an `int` counter.
    pub(super) fn bound(&self) -> Option<Bound> {
        self.bounds().into_iter().find(|bound| self.graph[bound.limit].ty == Type::I32)
    }

    /// The bounds on all counters. The branches come before the guards.
    pub(super) fn bounds(&self) -> Vec<Bound> {
        let (graph, spine) = (&*self.graph, self.spine());
        let branches = spine.iter().filter_map(|&block| match &graph[block].successors[..] {
            [first, second] if self.leaves(first) != self.leaves(second) => {
                Some((graph.terminator(block), self.leaves(first)))
            }
            _ => None,
        });
        let insts = spine.iter().flat_map(|&block| &graph[block].insts);
        let guards =
            insts.filter(|&&inst| matches!(graph[inst].op, Op::Guard(_, Reason::Unreached))).map(|&inst| (inst, false));
        branches
            .chain(guards)
            .filter_map(|(test, negate)| self.as_bound(test, Condition::of(graph, test)?.negate_if(negate)))
            .collect()
    }

    /// Computes in the preheader what an [`Affine`] value is in the first iteration.
    pub(super) fn at_entry(&mut self, value: Value) -> Value {
        if self.is_invariant(value) {
            return value;
        }
        if let Some(counter) = self.counter(value) {
            return counter.initial;
        }
        let Node { op, args, ty, .. } = self.graph[value].clone();
        let args: Args = args.into_iter().map(|arg| self.at_entry(arg)).collect();
        simplify::emit(self, Node::new(op, &args, ty))
    }

    fn as_bound(&self, test: Value, Condition { cond, a, b }: Condition) -> Option<Bound> {
        let is_left = self.is_invariant(b);
        let (moving, limit) = if is_left { (a, b) } else { (b, a) };
        let (param, offset) = as_binary_with(self.graph, moving, Binary::Add).unwrap_or((moving, 0));
        let counter = self.counter(param).filter(|_| self.is_invariant(limit))?;
        let stay = match (cond, is_left == (counter.step > 0)) {
            (Cond::LT, true) => Stay::Before,
            (Cond::BELOW, true) if is_left && self.graph[limit].stamp.bounds().0 >= 0 => Stay::Before,
            (Cond::GE, false) => Stay::Through,
            (Cond::NE, _) if counter.step.abs() == 1 => Stay::Unequal,
            _ => return None,
        };
        Some(Bound { counter, offset, tested: moving, is_signed: cond.test != Test::Below, stay, limit, test })
    }
}

impl Bound {
    pub fn direction(&self) -> i64 {
        self.counter.step.signum()
    }

    pub fn first(&self, graph: &Graph) -> Linear {
        Linear::of(graph, self.counter.initial)
    }

    /// The farthest value that passes the test. A counter with a long step may stop short of it.
    pub fn last(&self, graph: &Graph) -> Linear {
        Linear::of(graph, self.limit)
            .offset(-self.offset - if self.stay == Stay::Through { 0 } else { self.direction() })
    }

    /// How far `last` lies from `first`, in the counter's direction.
    pub fn distance(&self, graph: &Graph) -> Linear {
        self.last(graph).plus(-1, &self.first(graph)).times(self.direction())
    }

    /// Sums that are not negative if neither the counter nor the tested sum wraps around. Then all values that pass the
    /// test lie from `first` to `last`.
    pub fn without_wrapping(&self, graph: &Graph) -> Vec<Linear> {
        let below_max = |sum: &Linear| Linear::constant(i32::MAX).plus(-1, sum);
        let above_min = |sum: &Linear| sum.offset(-i64::from(i32::MIN));
        let (tested_first, beyond) =
            (self.first(graph).offset(self.offset), self.last(graph).offset(self.counter.step));
        let mut sums = vec![below_max(&tested_first), above_min(&tested_first)];
        for sum in [beyond.offset(self.offset), beyond] {
            sums.push(if self.direction() > 0 { below_max(&sum) } else { above_min(&sum) });
        }
        if self.stay == Stay::Unequal {
            sums.push(self.distance(graph).offset(1));
        }
        sums
    }
}

/// `scale * counter + base`, which equals some integer of the loop if both are wrapped to that integer's type.
#[derive(Default)]
pub struct Affine {
    pub scale: i64,
    pub base: Linear,
    /// The `long`s in it that are made of `int`s other than the counter. It holds only if those do not wrap around.
    pub widened: Vec<(Value, Affine)>,
}

impl Affine {
    pub(super) fn of(site: &Site, bound: &Bound, value: Value) -> Option<Affine> {
        Affine::within(site, bound, value, 6)
    }

    /// What each iteration adds to the integer. An `int` that is never negative cannot wrap around in one small step.
    pub fn stride(&self, graph: &Graph, bound: &Bound) -> Option<i64> {
        let is_even = self.widened.iter().all(|&(wide, _)| graph[wide].stamp.bounds().0 >= 0);
        is_even.then_some(self.scale * bound.counter.step)
    }

    fn within(site: &Site, bound: &Bound, value: Value, depth: u32) -> Option<Affine> {
        let mut affine = Affine::default();
        affine.add(site, bound, value, 1, depth)?;
        (is_small(affine.scale) && affine.base.is_moderate()).then_some(affine)
    }

    /// Adds `factor * value`, looking at most `depth` operations deep.
    fn add(&mut self, site: &Site, bound: &Bound, value: Value, factor: i64, depth: u32) -> Option<()> {
        let (graph, node) = (&*site.graph, &site.graph[value]);
        if !is_small(factor) {
            return None;
        } else if site.is_invariant(value) {
            self.base = self.base.plus(factor, &Linear::of(graph, value));
            return Some(());
        } else if value == bound.counter.param {
            self.scale += factor;
            return Some(());
        } else if let Some(other) = site.counter(value).filter(|other| other.step % bound.counter.step == 0) {
            let ratio = other.step / bound.counter.step;
            self.scale += factor * ratio;
            self.base = self.base.plus(factor, &Linear::of(graph, other.initial).plus(-ratio, &bound.first(graph)));
            return Some(());
        }
        let depth = depth.checked_sub(1)?;
        if node.op == Op::Convert(Conversion::Numeric) && node.ty == Type::I64 && node.args[0] != bound.counter.param {
            self.widened.push((value, Affine::within(site, bound, node.args[0], depth)?));
        }
        let mut add =
            |operand: usize, scale: i64| self.add(site, bound, node.args[operand], factor.checked_mul(scale)?, depth);
        match node.op {
            _ if !node.ty.is_integer() => None,
            Op::Binary(Binary::Add) => add(0, 1).and(add(1, 1)),
            Op::Binary(Binary::Sub) => add(0, 1).and(add(1, -1)),
            Op::Binary(Binary::Mul) => add(0, graph.as_integer(node.args[1])?),
            Op::Binary(Binary::Shl) => {
                add(0, 1 << graph.as_integer(node.args[1]).filter(|count| (0..32).contains(count))?)
            }
            Op::Unary(Unary::Neg) => add(0, -1),
            Op::Convert(Conversion::Numeric) if graph[node.args[0]].ty.is_integer() => add(0, 1),
            _ => None,
        }
    }
}
