//! Sums of multiples of values, as exact integers that never wrap.

use smallvec::SmallVec;

use super::Site;
use crate::ir::{Binary, Cond, Conversion, Graph, Op, Reason, Type, Value};
use crate::simplify::{self, Condition, as_binary_with, operand_of};

/// A `long` in a sum is taken to lie within this distance of zero. [`Requirements`] see to that.
const GREATEST_LONG: i64 = 1 << 42;
const GREATEST_WEIGHT: i64 = 1 << 16;

/// Values and factors are small enough that `i64` holds every sum.
#[derive(Clone, Default, PartialEq)]
pub struct Linear {
    /// In the order of the values. No factor is zero.
    terms: SmallVec<(Value, i64), 3>,
    constant: i64,
}

impl Linear {
    pub fn constant(constant: impl Into<i64>) -> Linear {
        Linear { constant: constant.into(), ..Linear::default() }
    }

    pub fn of(graph: &Graph, value: Value) -> Linear {
        if let Some(constant) = graph.as_integer(value).filter(|n| (-GREATEST_LONG..=GREATEST_LONG).contains(n)) {
            return Linear::constant(constant);
        }
        let term = |value, constant| Linear { terms: [(value, 1)][..].into(), constant };
        if graph[value].ty == Type::I64 {
            let narrow =
                operand_of(graph, value, Op::Convert(Conversion::Numeric)).filter(|&it| graph[it].ty == Type::I32);
            return narrow.map_or_else(|| term(value, 0), |narrow| Linear::of(graph, narrow));
        }
        let sum = as_binary_with(graph, value, Binary::Add).map(|(base, offset)| term(base, offset));
        let fits = |sum: &Linear| <[i64; 2]>::from(sum.bounds(graph)).iter().all(|&bound| i32::try_from(bound).is_ok());
        sum.filter(fits).unwrap_or_else(|| term(value, 0))
    }

    /// Whether a few sums like it can be added without overflow.
    pub fn is_moderate(&self) -> bool {
        self.terms.iter().map(|term| term.1.abs()).sum::<i64>() + self.constant.abs() / GREATEST_LONG <= GREATEST_WEIGHT
    }

    /// `self + factor * other`
    #[must_use]
    pub fn plus(&self, factor: i64, other: &Linear) -> Linear {
        let mut sum = self.offset(factor * other.constant);
        for &(value, own) in &other.terms {
            match sum.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(index) => sum.terms[index].1 += factor * own,
                Err(index) => sum.terms.insert(index, (value, factor * own)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum
    }

    #[must_use]
    pub fn offset(&self, amount: i64) -> Linear {
        Linear { terms: self.terms.clone(), constant: self.constant + amount }
    }

    #[must_use]
    pub fn times(&self, factor: i64) -> Linear {
        Linear::default().plus(factor, self)
    }

    pub fn bounds(&self, graph: &Graph) -> (i64, i64) {
        self.terms.iter().fold((self.constant, self.constant), |(least, greatest), &(value, factor)| {
            let (min, max) = graph[value].stamp.bounds();
            let [a, b] = [min, max].map(|bound| bound.clamp(-GREATEST_LONG, GREATEST_LONG) * factor);
            (least + a.min(b), greatest + a.max(b))
        })
    }

    /// Computes the sum in the preheader, as a `long`.
    pub fn emit(&self, site: &mut Site) -> Value {
        let mut sum = site.graph.long(0);
        for &(value, factor) in &self.terms {
            let wide = if site.graph[value].ty == Type::I64 { value } else { simplify::cast(site, value, Type::I64) };
            let multiple = simplify::binary_with(site, Binary::Mul, wide, factor.abs());
            sum = simplify::binary(site, if factor > 0 { Binary::Add } else { Binary::Sub }, sum, multiple);
        }
        simplify::binary_with(site, Binary::Add, sum, self.constant)
    }

    /// The condition that the sum is not negative, with its terms on the sides where they are positive.
    fn not_negative(&self, site: &mut Site) -> Condition {
        let side = |sign: i64| Linear {
            terms: self.terms.iter().copied().filter(|term| term.1.signum() == sign).collect(),
            constant: 0,
        };
        let (more, less) = (side(1), side(-1).times(-1));
        let (cond, a, b) = match self.constant {
            -1 => (Cond::LT, less, more),
            constant if more.terms.is_empty() => (Cond::GE, more.offset(constant), less),
            constant => (Cond::GE, more, less.offset(-constant)),
        };
        Condition::new(cond, a.emit(site), b.emit(site))
    }
}

/// Sums that must not be negative when a loop is entered.
#[derive(Default)]
pub struct Requirements {
    sums: Vec<Linear>,
    /// The `long`s in them, and in those that need no check if these are small.
    longs: Vec<Value>,
}

impl Requirements {
    /// Adds all of the sums, unless one is certain to be negative.
    pub fn add(&mut self, graph: &Graph, sums: &[Linear]) -> bool {
        if sums.iter().any(|sum| sum.bounds(graph).1 < 0) {
            return false;
        }
        for &(value, _) in sums.iter().flat_map(|sum| &sum.terms) {
            if graph[value].ty == Type::I64 && !self.longs.contains(&value) {
                self.longs.push(value);
            }
        }
        for sum in sums.iter().filter(|sum| sum.bounds(graph).0 < 0) {
            match self.sums.iter_mut().find(|known| known.terms == sum.terms) {
                Some(known) => known.constant = known.constant.min(sum.constant),
                None => self.sums.push(sum.clone()),
            }
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.sums.is_empty() && self.longs.is_empty()
    }

    pub fn emit(self, site: &mut Site, reason: Reason) {
        self.longs.into_iter().for_each(|value| site.require_near_zero(value, GREATEST_LONG, reason));
        for sum in self.sums {
            let condition = sum.not_negative(site);
            site.require(condition, reason);
        }
    }
}
