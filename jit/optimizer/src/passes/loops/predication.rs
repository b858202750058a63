//! Replaces the range checks of a counted loop by checks, before the loop, of its first and last iteration.
//!
//! An index that is linear in the counter lies between its values at the two ends. Those are computed exactly, and when
//! both are in range, the arithmetic in the loop gives the same values, even if it wraps on the way.

use super::induction::{Affine, Bound, is_small};
use super::linear::{Linear, Requirements};
use super::{Site, for_each_loop};
use crate::ir::{Binary, Cond, Graph, Op, Reason, Stamp, Test, Type, Value};
use crate::passes::Shared;
use crate::simplify::{self, Condition};

pub fn run(graph: &mut Graph, shared: &Shared) -> bool {
    for_each_loop(graph, shared, |site| site.may_speculate(Reason::JointCheck) && predicate(site).is_some())
}

fn predicate(site: &mut Site) -> Option<()> {
    let bound = site.bound()?;
    let mut requirements = Requirements::default();
    requirements.add(site.graph, &bound.without_wrapping(site.graph)).then_some(())?;
    let (first, last) = (bound.first(site.graph), exact_last(site, &bound));
    let (mut is_past_test, mut changed) = (false, false);
    let mut alignments = Vec::new();
    for block in site.spine() {
        let mut insts = std::mem::take(&mut site.graph[block].insts);
        insts.retain(|&inst| {
            is_past_test |= inst == bound.test;
            if let Some(condition) = alignment(site, &bound, inst) {
                alignments.push(condition);
                return false;
            }
            let Some(check) = Check::of(site, &bound, inst) else { return true };
            // Above the test, the counter takes one more step, and has its first value even if the loop ends at once.
            let sums = if is_past_test {
                check.between(&first, &last, &bound)
            } else {
                [check.between(&first, &first, &bound), check.between(&first, &last.offset(bound.counter.step), &bound)]
                    .concat()
            };
            let is_covered = requirements.add(site.graph, &sums);
            changed |= is_covered;
            !is_covered
        });
        site.graph[block].insts = insts;
    }
    for &Condition { cond, a, b } in &alignments {
        let first = site.at_entry(a);
        site.require(Condition::new(cond, first, b), Reason::JointCheck);
    }
    changed.then(|| requirements.emit(site, Reason::JointCheck)).or((!alignments.is_empty()).then_some(()))
}

/// The condition of a guard on low bits of a value that no iteration changes, such as those of an aligned address.
fn alignment(site: &Site, bound: &Bound, inst: Value) -> Option<Condition> {
    let Op::Guard(Cond { test: Test::Disjoint, .. }, _) = site.graph[inst].op else { return None };
    let condition = Condition::of(site.graph, inst)?;
    let mask = site.graph.as_integer(condition.b).filter(|&mask| mask > 0 && is_small(mask))?;
    let stride = Affine::of(site, bound, condition.a)?.scale * bound.counter.step;
    (stride.trailing_zeros() > mask.ilog2()).then_some(condition)
}

/// The last value of the counter that passes the test, if any does.
fn exact_last(site: &mut Site, bound: &Bound) -> Linear {
    let (last, stride) = (bound.last(site.graph), bound.counter.step.abs());
    if stride == 1 {
        return last;
    }
    let distance = bound.distance(site.graph).offset(stride).emit(site);
    let (op, operand) = if stride.count_ones() == 1 { (Binary::And, stride - 1) } else { (Binary::Rem, stride) };
    let shortfall = simplify::binary_with(site, op, distance, operand);
    let shortfall = simplify::cast(site, shortfall, Type::I32);
    last.plus(-bound.direction(), &Linear::of(site.graph, shortfall))
}

/// A guard that holds if `least <= index <= greatest`.
struct Check {
    index: Affine,
    least: Linear,
    greatest: Linear,
}

impl Check {
    fn of(site: &Site, bound: &Bound, inst: Value) -> Option<Check> {
        let graph = &*site.graph;
        let Op::Guard(_, Reason::RangeCheck | Reason::Intrinsic | Reason::Unreached) = graph[inst].op else {
            return None;
        };
        let Condition { cond, a, b } =
            Condition::of(graph, inst).filter(|it| inst != bound.test && graph[it.a].ty.is_integer())?;
        // No sum comes near these ends of a `long`, so it does not wrap around.
        let (min, max) = if graph[a].ty == Type::I32 { Stamp::of(Type::I32).bounds() } else { (-1 << 61, 1 << 61) };
        let is_left = site.is_invariant(b);
        let (index, limit) = if is_left { (a, b) } else { (b, a) };
        let limit = Some(limit).filter(|&limit| site.is_invariant(limit)).map(|limit| Linear::of(graph, limit))?;
        let (least, greatest) = match (cond, is_left) {
            (Cond::BELOW, true) => (Linear::constant(0), limit.offset(-1)),
            (Cond::LT, true) => (Linear::constant(min), limit.offset(-1)),
            (Cond::LT, false) => (limit.offset(1), Linear::constant(max)),
            (Cond::GE, true) => (limit, Linear::constant(max)),
            (Cond::GE, false) => (Linear::constant(min), limit),
            _ => return None,
        };
        Affine::of(site, bound, index).filter(|index| index.scale != 0).map(|index| Check { index, least, greatest })
    }

    /// Sums that are not negative if the guard holds while the counter goes from `first` to `last`.
    fn between(&self, first: &Linear, last: &Linear, bound: &Bound) -> Vec<Linear> {
        let within = |index: &Affine, least: &Linear, greatest: &Linear| {
            let (low, high) = if index.scale.signum() == bound.direction() { (first, last) } else { (last, first) };
            let at = |counter| index.base.plus(index.scale, counter);
            [at(low).plus(-1, least), greatest.plus(-1, &at(high))]
        };
        let [min, max] = [i32::MIN, i32::MAX].map(Linear::constant);
        let exact = self.index.widened.iter().flat_map(|(_, narrow)| within(narrow, &min, &max));
        exact.chain(within(&self.index, &self.least, &self.greatest)).collect()
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::passes::check;

    #[test]
    fn neighbouring_checks_share_their_guards() {
        let text = "
            b0(v0: i32, v1: i32, v2: i32:0..2147483647):
              jump -> b1(v0)
            b1(v3: i32) x10: @2 [v3]
              branch.lt v3, v1 -> b2, b3
            b2:
              guard.below.range_check v3, v2
              v4: i32 = add v3, 1
              guard.below.range_check v4, v2
              jump -> b1(v4)
            b3:
              return";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32, v1: i32, v2: i32:0..2147483647):
              guard.not_lt.joint_check v0, 0 @2 [v0]
              guard.lt.joint_check v1, v2 @2 [v0]
              jump -> b1(v0)
            b1(v3: i32) x10: @2 [v3]
              branch.lt v3, v1 -> b2, b3
            b2:
              v4: i32 = add v3, 1
              jump -> b1(v4)
            b3:
              return
        "#]],
        );
    }

    #[test]
    fn a_long_step_downwards_ends_where_the_counter_does() {
        let text = "
            b0(v0: i32, v1: i32:0..2147483647):
              jump -> b1(v0)
            b1(v2: i32) x10: @2 [v2]
              branch.lt v2, 0 -> b3, b2
            b2:
              v3: i32 = add v2, -1
              guard.below.range_check v3, v1
              v4: i32 = add v2, -2
              jump -> b1(v4)
            b3:
              return";
        check(
            super::run,
            text,
            expect![[r#"
                b0(v0: i32, v1: i32:0..2147483647):
                  v14: i64:-2147483648..2147483647 = convert.numeric v0
                  v17: i64:-2147483646..2147483649 = add v14, 2L
                  v18: i64:0..1 = and v17, 1L
                  guard.not_lt.joint_check v18, 1L @2 [v0]
                  guard.not_lt.joint_check v1, v0 @2 [v0]
                  jump -> b1(v0)
                b1(v2: i32) x10: @2 [v2]
                  branch.lt v2, 0 -> b3, b2
                b3:
                  return
                b2:
                  v4: i32 = add v2, -2
                  jump -> b1(v4)
            "#]],
        );
    }

    #[test]
    fn a_long_offset_and_its_alignment_are_checked_once() {
        let text = "
            b0(v0: i32:0..999, v1: i64, v2: i64):
              jump -> b1(0)
            b1(v3: i32) x10: @2 [v3]
              branch.lt v3, v0 -> b2, b3
            b2:
              v4: i64 = convert.numeric v3
              v5: i64 = shl v4, 2
              guard.below.intrinsic v5, v1
              v6: i64 = add v2, v5
              guard.disjoint.unreached v6, 3L
              guard.disjoint.unreached v6, 7L
              v7: i32 = add v3, 1
              jump -> b1(v7)
            b3:
              return";
        check(
            super::run,
            text,
            expect![[r#"
            b0(v0: i32:0..999, v1: i64, v2: i64):
              guard.disjoint.joint_check v2, 3L @2 [0]
              guard.not_lt.joint_check v1, -4398046511104L @2 [0]
              guard.lt.joint_check v1, 4398046511104L @2 [0]
              v27: i64:0..999 = convert.numeric v0
              v29: i64:0..3996 = shl v27, 2
              v31: i64:-3..3993 = add v29, -3L
              guard.not_lt.joint_check v1, v31 @2 [0]
              jump -> b1(0)
            b1(v3: i32) x10: @2 [v3]
              branch.lt v3, v0 -> b2, b3
            b2:
              v4: i64 = convert.numeric v3
              v5: i64 = shl v4, 2
              v6: i64 = add v2, v5
              guard.disjoint.unreached v6, 7L
              v7: i32 = add v3, 1
              jump -> b1(v7)
            b3:
              return
        "#]],
        );
    }
}
