//! Algebraic identities. A constant operand goes to the right, and constants in a chain are combined.

use super::{
    Condition, Context, Decision, Rewrite, as_binary, as_binary_with, binary, bits, condition, constants, division,
    integer, is_non_negative, operand_of,
};
use crate::ir::{Binary, Conversion, Field, Kind, Node, Op, Stamp, Test, Type, Unary, Value};

/// One step towards the simplest form of a node, if there is one to take.
pub(super) fn rewrite(cx: &mut dyn Context, node: &Node) -> Option<Rewrite> {
    let (graph, first) = (cx.graph(), *node.args.first()?);
    match node.op {
        Op::Unary(Unary::Neg) => operand_of(graph, first, node.op).map(Rewrite::Value),
        Op::Unary(Unary::Abs) if is_non_negative(cx, first) => Some(Rewrite::Value(first)),
        Op::Binary(op) if node.ty.is_float() => floating(cx, op, first, node.args[1], node.ty),
        Op::Binary(op) => {
            let second = node.args[1];
            match graph.as_integer(second) {
                Some(n) => with_constant(cx, op, first, n, node.ty),
                None if op.is_commutative() && graph.as_integer(first).is_some() => {
                    Some(Rewrite::binary(op, second, first))
                }
                None => with_variable(cx, op, first, second, node.ty),
            }
        }
        Op::Convert(conversion) => convert(cx, conversion, first, node.ty),
        Op::Select(cond) => select(cx, Condition { cond, a: first, b: node.args[1] }, node.args[2], node.args[3]),
        Op::LoadField(field, _) => {
            let (class, value) =
                field.holder.and_then(|class| Some((class, operand_of(graph, first, Op::Box(class))?)))?;
            (field == Field::of_box(class, graph[value].ty)).then_some(Rewrite::Value(value))
        }
        Op::ArrayLength if matches!(graph[first].op, Op::NewArray(_)) => Some(Rewrite::Value(graph[first].args[1])),
        Op::LoadClass if matches!(graph[first].op, Op::NewArray(_)) => Some(Rewrite::Value(graph[first].args[0])),
        _ => None,
    }
}

fn floating(cx: &mut dyn Context, op: Binary, a: Value, b: Value, ty: Type) -> Option<Rewrite> {
    let constant = |value| cx.graph().as_constant(value).and_then(constants::as_double);
    if matches!(op, Binary::Add | Binary::Mul) && constant(a).is_some() {
        return Some(Rewrite::binary(op, b, a));
    }
    let x = constant(b)?;
    // Only a power of two has an exact reciprocal. The exponents are those that a float can invert.
    let has_reciprocal = x.to_bits() << 12 == 0 && (2f64.powi(-126)..=2f64.powi(126)).contains(&x.abs());
    match op {
        Binary::Mul if x == 1.0 => Some(Rewrite::Value(a)),
        Binary::Mul if x == 2.0 => Some(Rewrite::binary(Binary::Add, a, a)),
        Binary::Div if has_reciprocal => {
            Some(Rewrite::binary(Binary::Mul, a, cx.graph_mut().constant(constants::rounded(1.0 / x, ty))))
        }
        _ => None,
    }
}

/// `a op n`, on integers.
fn with_constant(cx: &mut dyn Context, op: Binary, a: Value, n: i64, ty: Type) -> Option<Rewrite> {
    use Binary::*;
    let with = |cx: &mut dyn Context, op: Binary, a, n| {
        Some(Rewrite::binary(op, a, integer(cx, if op.is_shift() { Type::I32 } else { ty }, n)))
    };
    let width = i64::from(bits(ty));
    let (min, max) = cx.stamp(a).bounds();
    match (op, n) {
        (Add | Sub | Or | Xor | Shl | Shr | UnsignedShr | RotateLeft, 0) | (Mul, 1) | (And, -1) => {
            return Some(Rewrite::Value(a));
        }
        (Or, -1) => return Some(Rewrite::Value(integer(cx, ty, -1))),
        (Mul, -1) => return Some(Rewrite::node(Op::Unary(Unary::Neg), &[a])),
        (Sub, _) => return with(cx, Add, a, n.wrapping_neg()),
        (Mul, 1..) if n.count_ones() == 1 => return with(cx, Shl, a, n.trailing_zeros().into()),
        (Div | Rem | UnsignedDiv | UnsignedRem, _) => return division::by_constant(cx, op, a, n, ty),
        (And, 0..) if n & n.wrapping_add(1) == 0 && min >= 0 && max <= n => return Some(Rewrite::Value(a)),
        (Min | Max, _) if if op == Min { max <= n } else { min >= n } => return Some(Rewrite::Value(a)),
        _ if op.is_shift() && !(0..width).contains(&n) => return with(cx, op, a, n & (width - 1)),
        _ => {}
    }
    if let Some((x, m)) = as_binary_with(cx.graph(), a, op) {
        let total = (m & (width - 1)).wrapping_add(n);
        return match op {
            Add => with(cx, op, x, m.wrapping_add(n)),
            Mul => with(cx, op, x, m.wrapping_mul(n)),
            And => with(cx, op, x, m & n),
            Or => with(cx, op, x, m | n),
            Xor => with(cx, op, x, m ^ n),
            Shr => with(cx, op, x, total.min(width - 1)),
            Shl | UnsignedShr if total < width => with(cx, op, x, total),
            _ => None,
        };
    }
    match (op, as_binary(cx.graph(), a, Sub)) {
        (Add, Some((m, x))) => {
            let sum = cx.graph().as_integer(m)?.wrapping_add(n);
            Some(Rewrite::binary(Sub, integer(cx, ty, sum), x))
        }
        _ => None,
    }
}

/// `a op b` on integers, where `b` is no constant.
fn with_variable(cx: &mut dyn Context, op: Binary, a: Value, b: Value, ty: Type) -> Option<Rewrite> {
    use Binary::*;
    let graph = cx.graph();
    let negated = |value| operand_of(graph, value, Op::Unary(Unary::Neg));
    let (a_bounds, b_bounds) = (cx.stamp(a).bounds(), cx.stamp(b).bounds());
    match op {
        Sub | Xor if a == b => Some(Rewrite::Value(integer(cx, ty, 0))),
        And | Or | Min | Max if a == b => Some(Rewrite::Value(a)),
        Min | Max if a_bounds.1 <= b_bounds.0 => Some(Rewrite::Value(if op == Min { a } else { b })),
        Min | Max if b_bounds.1 <= a_bounds.0 => Some(Rewrite::Value(if op == Min { b } else { a })),
        Sub if graph.as_integer(a) == Some(0) => Some(Rewrite::node(Op::Unary(Unary::Neg), &[b])),
        Sub => match (as_binary(graph, a, Add), negated(b)) {
            (Some((x, y)), _) if x == b || y == b => Some(Rewrite::Value(if x == b { y } else { x })),
            (_, y) => Some(Rewrite::binary(Add, a, y?)),
        },
        Add => [(a, b), (b, a)].into_iter().find_map(|(p, q)| match as_binary(graph, p, Sub) {
            Some((x, y)) if y == q => Some(Rewrite::Value(x)),
            _ => Some(Rewrite::binary(Sub, q, negated(p)?)),
        }),
        Or | Xor => {
            let (x, left) = rotation(cx, a, b, ty).or_else(|| rotation(cx, b, a, ty))?;
            Some(Rewrite::binary(RotateLeft, x, integer(cx, Type::I32, left)))
        }
        // The machine masks the count anyway.
        Shl | Shr | UnsignedShr | RotateLeft => {
            let ((count, mask), needed) = (as_binary_with(graph, b, And)?, i64::from(bits(ty) - 1));
            (mask & needed == needed).then(|| Rewrite::binary(op, a, count))
        }
        _ => None,
    }
}

/// The value and the distance, if `high` is `x << n` and `low` is `x >>> -n`.
fn rotation(cx: &dyn Context, high: Value, low: Value, ty: Type) -> Option<(Value, i64)> {
    let (x, left) = as_binary_with(cx.graph(), high, Binary::Shl)?;
    let (y, right) = as_binary_with(cx.graph(), low, Binary::UnsignedShr)?;
    (x == y && left > 0 && right > 0 && left + right == i64::from(bits(ty))).then_some((x, left))
}

fn convert(cx: &mut dyn Context, conversion: Conversion, a: Value, to: Type) -> Option<Rewrite> {
    let graph = cx.graph();
    let narrow = |kind: Kind| {
        if kind.stamp().union(cx.stamp(a)) == kind.stamp() {
            return Some(Rewrite::Value(a));
        }
        // A mask that keeps all the bits that count changes nothing.
        let (x, mask) = as_binary_with(graph, a, Binary::And)?;
        (mask.trailing_ones() >= 8 << kind.log2_size()).then(|| Rewrite::node(Op::Convert(conversion), &[x]))
    };
    match (conversion, graph[a].op) {
        (Conversion::ToByte, _) => narrow(Kind::Byte),
        (Conversion::ToChar, _) => narrow(Kind::Char),
        (Conversion::ToShort, _) => narrow(Kind::Short),
        (Conversion::Bits, Op::Convert(Conversion::Bits)) => Some(Rewrite::Value(graph[a].args[0])),
        (Conversion::Numeric, Op::Convert(Conversion::Numeric | Conversion::ZeroExtend)) => {
            let x = graph[a].args[0];
            let was_widened = matches!((to, graph[a].ty), (Type::I32, Type::I64 | Type::F64) | (Type::F32, Type::F64));
            let (min, max) = cx.stamp(x).bounds();
            let lost_nothing =
                (to, graph[a].ty) == (Type::I64, Type::I32) && min >= i32::MIN.into() && max <= i32::MAX.into();
            ((was_widened || lost_nothing) && graph[x].ty == to).then_some(Rewrite::Value(x))
        }
        _ => None,
    }
}

fn select(cx: &mut dyn Context, test: Condition, if_true: Value, if_false: Value) -> Option<Rewrite> {
    if if_true == if_false {
        return Some(Rewrite::Value(if_true));
    }
    let simpler = match condition(cx, test) {
        Decision::Known(holds) => return Some(Rewrite::Value(if holds { if_true } else { if_false })),
        Decision::Open(simpler) => simpler,
    };
    let Condition { cond, a, b } = simpler;
    if simpler != test {
        return Some(Rewrite::node(Op::Select(cond), &[a, b, if_true, if_false]));
    }
    let (if_test, if_not) = if cond.negated { (if_false, if_true) } else { (if_true, if_false) };
    let integers = [b, if_test, if_not].map(|value| cx.graph().as_integer(value));
    let is_flag =
        Stamp::range(0, 1).union(cx.stamp(a)) == Stamp::range(0, 1) && cx.graph()[a].ty == cx.graph()[if_test].ty;
    match (cond.test, integers) {
        (Test::Eq, [Some(0), Some(0), Some(1)]) if is_flag => Some(Rewrite::Value(a)),
        (Test::Eq, [Some(0), Some(1), Some(0)]) if is_flag => Some(Rewrite::Value(binary(cx, Binary::Xor, a, if_test))),
        (Test::Lt, _) if (if_test, if_not) == (a, b) => Some(Rewrite::binary(Binary::Min, a, b)),
        (Test::Lt, _) if (if_test, if_not) == (b, a) => Some(Rewrite::binary(Binary::Max, a, b)),
        _ => None,
    }
}
