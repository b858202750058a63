//! Deciding conditions, and bringing them into one form so that equal ones are recognized.

use super::{Context, as_binary, as_binary_with, constants, integer, is_non_negative, objects, operand_of};
use crate::ir::{Binary, Cond, Conversion, Graph, Op, Test, Type, Value};

/// A condition with its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Condition {
    pub cond: Cond,
    pub a: Value,
    pub b: Value,
}

impl Condition {
    pub fn new(cond: Cond, a: Value, b: Value) -> Condition {
        Condition { cond, a, b }
    }

    /// The condition of a branch, a guard or a select.
    pub fn of(graph: &Graph, value: Value) -> Option<Condition> {
        let node = &graph[value];
        match node.op {
            Op::Branch(cond) | Op::Guard(cond, _) | Op::Select(cond) => {
                Some(Condition::new(cond, node.args[0], node.args[1]))
            }
            _ => None,
        }
    }

    #[must_use]
    pub fn negate_if(self, negate: bool) -> Condition {
        Condition { cond: self.cond.negate_if(negate), ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Decision {
    Known(bool),
    /// It holds exactly when this one does.
    Open(Condition),
}

/// Decides a condition or gives its simplest form. It adds no nodes but constants.
pub fn condition(cx: &mut dyn Context, mut current: Condition) -> Decision {
    loop {
        let Condition { cond, a, b } = current;
        match step(cx, cond.test, a, b) {
            None => return Decision::Open(current),
            Some(Decision::Known(holds)) => return Decision::Known(holds != cond.negated),
            Some(Decision::Open(simpler)) => current = simpler.negate_if(cond.negated),
        }
    }
}

fn open(cond: Cond, a: Value, b: Value) -> Option<Decision> {
    Some(Decision::Open(Condition::new(cond, a, b)))
}

fn step(cx: &mut dyn Context, test: Test, a: Value, b: Value) -> Option<Decision> {
    let graph = cx.graph();
    let is_constant = |value| graph.as_constant(value).is_some();
    match test {
        Test::FloatEq | Test::FloatLt | Test::FloatLe => {
            let [x, y] = [a, b].map(|value| graph.as_constant(value).and_then(constants::as_double));
            let order = x?.partial_cmp(&y?);
            let accepts = |order: std::cmp::Ordering| match test {
                Test::FloatEq => order.is_eq(),
                Test::FloatLt => order.is_lt(),
                _ => order.is_le(),
            };
            Some(Decision::Known(order.is_some_and(accepts)))
        }
        Test::Eq | Test::Subtype if a == b => Some(Decision::Known(true)),
        Test::Lt | Test::Below if a == b => Some(Decision::Known(false)),
        Test::Eq | Test::Disjoint if (is_constant(a), a) > (is_constant(b), b) => open(Cond::new(test), b, a),
        Test::Subtype => match objects::is_subtype(cx, a, b) {
            Some(holds) => Some(Decision::Known(holds)),
            None if cx.vm().class_info(graph.as_class(b)?).is_final => open(Cond::EQ, a, b),
            None => None,
        },
        Test::Eq if graph[a].ty == Type::Ref => {
            if objects::are_distinct(cx, a, b) {
                return Some(Decision::Known(false));
            }
            let [x, y] = [a, b].map(|value| operand_of(graph, value, Op::ClassMirror));
            x.zip(y).and_then(|(x, y)| open(Cond::EQ, x, y)).or_else(|| of_select(cx, test, a, b))
        }
        _ => by_ranges(cx, test, a, b)
            .map(Decision::Known)
            .or_else(|| of_select(cx, test, a, b))
            .or_else(|| of_comparison(cx.graph(), test, a, b))
            .or_else(|| of_remainder(cx, test, a, b).or_else(|| of_remainder(cx, test, b, a)))
            .or_else(|| of_arithmetic(cx, test, a, b)),
    }
}

/// An integer test on sign-extended constants. Sign extension keeps the unsigned order.
fn holds(test: Test, a: i64, b: i64) -> bool {
    match test {
        Test::Eq => a == b,
        Test::Lt => a < b,
        Test::Below => a.cast_unsigned() < b.cast_unsigned(),
        _ => a & b == 0,
    }
}

fn by_ranges(cx: &dyn Context, test: Test, a: Value, b: Value) -> Option<bool> {
    let ((a_min, a_max), (b_min, b_max)) = (cx.stamp(a).bounds(), cx.stamp(b).bounds());
    if a_min == a_max && b_min == b_max {
        return Some(holds(test, a_min, b_min));
    }
    let is_constant = |value| cx.graph().as_constant(value).is_some();
    match test {
        // A class or a method has no range.
        Test::Eq if is_constant(a) && is_constant(b) => Some(a == b),
        Test::Eq if a_max < b_min || b_max < a_min || objects::is_other_class(cx, a, b) => Some(false),
        Test::Lt if a_max < b_min => Some(true),
        Test::Lt if a_min >= b_max => Some(false),
        Test::Below if a_min >= 0 && a_max < b_min => Some(true),
        Test::Below if b_min >= 0 && (a_min >= b_max || a_max < 0) => Some(false),
        Test::Disjoint if b_min == b_max && a_min >= 0 && a_max.leading_zeros() + b_min.trailing_zeros() >= 64 => {
            Some(true)
        }
        _ => None,
    }
}

/// A test of a select against a constant is the select's own condition, if the test tells the two choices apart.
fn of_select(cx: &mut dyn Context, test: Test, a: Value, b: Value) -> Option<Decision> {
    let graph = cx.graph();
    graph.as_constant(b)?;
    let own = Condition::of(graph, a)?;
    let [if_true, if_false] = [2, 3].map(|index| graph[a].args[index]).map(|choice| match graph[choice].ty {
        Type::Ref if choice == b => Some(true),
        Type::Ref => objects::are_distinct(cx, choice, b).then_some(false),
        _ => by_ranges(cx, test, choice, b),
    });
    Some(if if_true? == if_false? { Decision::Known(if_true?) } else { Decision::Open(own.negate_if(if_false?)) })
}

/// A test of a three-way comparison against a constant is a test of the comparison's operands.
fn of_comparison(graph: &Graph, test: Test, a: Value, b: Value) -> Option<Decision> {
    let Op::Compare { unordered } = graph[a].op else { return None };
    let (x, y, n) = (graph[a].args[0], graph[a].args[1], graph.as_integer(b)?);
    let is_float = graph[x].ty.is_float();
    // Floating-point tests fail on NaN, so one that must hold there is the negation of another.
    let negate = is_float && holds(test, unordered.into(), n);
    let (equal, less) = if is_float { (Test::FloatEq, Test::FloatLt) } else { (Test::Eq, Test::Lt) };
    let at_most =
        |x, y| if is_float { Condition::new(Cond::new(Test::FloatLe), x, y) } else { Condition::new(Cond::GE, y, x) };
    let condition = match [-1, 0, 1].map(|outcome| holds(test, outcome, n) != negate) {
        [true, false, false] => Condition::new(Cond::new(less), x, y),
        [false, false, true] => Condition::new(Cond::new(less), y, x),
        [false, true, false] => Condition::new(Cond::new(equal), x, y),
        [true, true, false] => at_most(x, y),
        [false, true, true] => at_most(y, x),
        [true, false, true] => Condition::new(Cond::NE, x, y),
        [always, ..] => return Some(Decision::Known(always != negate)),
    };
    Some(Decision::Open(condition.negate_if(negate)))
}

/// What `a % n == 0` has become for a power of two: `a` equals itself rounded to a multiple.
fn of_remainder(cx: &mut dyn Context, test: Test, a: Value, rounded: Value) -> Option<Decision> {
    let (biased, mask) = as_binary_with(cx.graph(), rounded, Binary::And).filter(|_| test == Test::Eq)?;
    let (_, bias) = as_binary(cx.graph(), biased, Binary::Add).filter(|&(x, _)| x == a)?;
    let ((least, greatest), low_bits) = (cx.stamp(bias).bounds(), !mask);
    let is_rounding = low_bits & low_bits.wrapping_add(1) == 0 && least >= 0 && greatest <= low_bits;
    let ty = cx.graph()[a].ty;
    is_rounding.then(|| open(Cond::new(Test::Disjoint), a, integer(cx, ty, low_bits)))?
}

fn of_arithmetic(cx: &mut dyn Context, test: Test, a: Value, b: Value) -> Option<Decision> {
    let graph = cx.graph();
    let ty = graph[a].ty;
    let narrow =
        |value| operand_of(graph, value, Op::Convert(Conversion::Numeric)).filter(|&x| graph[x].ty == Type::I32);
    match (test, graph.as_integer(a), graph.as_integer(b)) {
        // The ranges have ruled out the greatest constant.
        (Test::Lt, Some(n), None) => open(Cond::GE, b, integer(cx, ty, n + 1)),
        (Test::Eq, None, Some(1)) if cx.stamp(a).bounds() == (0, 1) => open(Cond::NE, a, integer(cx, ty, 0)),
        (Test::Eq, None, Some(0)) if matches!(graph[a].op, Op::Binary(Binary::And | Binary::Sub | Binary::Xor)) => {
            let test = if graph[a].op == Op::Binary(Binary::And) { Test::Disjoint } else { Test::Eq };
            open(Cond::new(test), graph[a].args[0], graph[a].args[1])
        }
        (_, None, Some(n)) if i32::try_from(n).is_ok() => open(Cond::new(test), narrow(a)?, integer(cx, Type::I32, n)),
        (Test::Below, None, None) if is_non_negative(cx, b) && graph[a].op != Op::Convert(Conversion::Numeric) => {
            if as_binary(graph, a, Binary::Rem).is_some_and(|(x, length)| length == b && is_non_negative(cx, x)) {
                return Some(Decision::Known(true));
            }
            // A hash masked with `length - 1` is in range unless the table is empty.
            let (x, y) = as_binary(graph, a, Binary::And)?;
            [x, y].into_iter().find(|&mask| as_binary_with(graph, mask, Binary::Add) == Some((b, -1)))?;
            open(Cond::NE, b, integer(cx, ty, 0))
        }
        _ => open(Cond::new(test), narrow(a)?, narrow(b)?),
    }
}
