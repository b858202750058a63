//! Stamps: those of results, and those that a condition proves.

use smallvec::SmallVec;

use super::{Condition, Context, bits, objects, operand_of};
use crate::ir::{Binary, Constant, Conversion, Kind, Node, Op, RefStamp, Stamp, Test, Type, Unary, Value};
use crate::vm::Vm;

/// A stamp for a value that has both. If no value can, the code is dead, and the first stamp serves.
pub fn intersect(vm: &dyn Vm, first: Stamp, second: Stamp) -> Stamp {
    match (first, second) {
        (Stamp::Int { min, max }, Stamp::Int { min: low, max: high }) if min.max(low) <= max.min(high) => {
            Stamp::range(min.max(low), max.min(high))
        }
        (Stamp::Ref(a), Stamp::Ref(b)) => {
            let second_is_better = match (a.class, b.class) {
                (Some(old), Some(new)) => {
                    !a.exact && (b.exact || old != new && (vm.is_subtype(new, old) || vm.class_info(old).is_interface))
                }
                (old, _) => old.is_none(),
            };
            Stamp::Ref(RefStamp { non_null: a.non_null || b.non_null, ..if second_is_better { b } else { a } })
        }
        _ => first,
    }
}

/// The stamp that follows from a node's operation and operands.
pub fn infer(cx: &dyn Context, node: &Node) -> Stamp {
    let operand = |index: usize| cx.stamp(node.args[index]);
    let bounds = match node.op {
        Op::Select(_) if node.ty == Type::Ref => {
            return Stamp::Ref(objects::reference(cx, node.args[2]))
                .union(Stamp::Ref(objects::reference(cx, node.args[3])));
        }
        Op::Select(_) => return operand(2).union(operand(3)),
        Op::New { class, .. } | Op::Box(class) => return Stamp::Ref(RefStamp::exactly(class)),
        Op::NewArray(_) => {
            return Stamp::Ref(cx.graph().as_class(node.args[0]).map_or(RefStamp::NON_NULL, RefStamp::exactly));
        }
        Op::ClassMirror | Op::CaughtException => return Stamp::Ref(RefStamp::NON_NULL),
        Op::LoadField(field, _) => return field.kind.stamp(),
        Op::LoadElement(kind) | Op::LoadRaw(kind, _) => return kind.stamp(),
        _ if !node.ty.is_integer() => None,
        Op::ArrayLength => Some((0, i32::MAX.into())),
        Op::Compare { .. } => Some((-1, 1)),
        Op::Unary(op) => unary(op, wide(operand(0)), node.ty),
        Op::Binary(op) => binary(op, wide(operand(0)), wide(operand(1)), node.ty),
        Op::Convert(conversion) => match conversion {
            Conversion::ToByte => return Kind::Byte.stamp(),
            Conversion::ToChar => return Kind::Char.stamp(),
            Conversion::ToShort => return Kind::Short.stamp(),
            Conversion::ZeroExtend if operand(0).bounds().0 < 0 => Some((0, u32::MAX.into())),
            _ => cx.graph()[node.args[0]].ty.is_integer().then(|| wide(operand(0))),
        },
        _ => None,
    };
    let (least, greatest) = wide(Stamp::of(node.ty));
    match bounds {
        Some((min, max)) if least <= min && min <= max && max <= greatest => Stamp::range(min as i64, max as i64),
        _ => Stamp::of(node.ty),
    }
}

/// The bounds of an exact result. If they do not fit the type, the operation may wrap, and they say nothing.
type Bounds = (i128, i128);

fn wide(stamp: Stamp) -> Bounds {
    let (min, max) = stamp.bounds();
    (min.into(), max.into())
}

fn unary(op: Unary, (min, max): Bounds, ty: Type) -> Option<Bounds> {
    match op {
        Unary::Neg => Some((-max, -min)),
        Unary::Abs => Some((0, max.max(-min))),
        Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount => Some((0, bits(ty).into())),
        _ => None,
    }
}

fn binary(op: Binary, a: Bounds, b: Bounds, ty: Type) -> Option<Bounds> {
    let hull = |corners: [i128; 4]| corners.into_iter().min().zip(corners.into_iter().max());
    let count = (b.0 == b.1).then_some(b.0 as u32 % bits(ty));
    match op {
        Binary::Add => Some((a.0 + b.0, a.1 + b.1)),
        Binary::Sub => Some((a.0 - b.1, a.1 - b.0)),
        Binary::Mul => hull([a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1]),
        Binary::Div if b.0 > 0 => hull([a.0 / b.0, a.0 / b.1, a.1 / b.0, a.1 / b.1]),
        Binary::Rem => {
            let most = b.1.max(-b.0) - 1;
            Some((a.0.max(-most).min(0), a.1.min(most).max(0)))
        }
        Binary::UnsignedRem if b.0 >= 0 => Some((0, b.1 - 1)),
        Binary::And => [a, b].into_iter().filter(|side| side.0 >= 0).map(|side| (0, side.1)).min(),
        Binary::Or | Binary::Xor if a.0 >= 0 && b.0 >= 0 => Some((0, (1 << (128 - a.1.max(b.1).leading_zeros())) - 1)),
        Binary::Shl => count.map(|count| (a.0 << count, a.1 << count)),
        Binary::UnsignedShr if a.0 < 0 => count.map(|count| (0, ((1 << bits(ty)) - 1) >> count)),
        Binary::Shr | Binary::UnsignedShr => {
            Some(count.map_or((a.0.min(0), a.1.max(0)), |count| (a.0 >> count, a.1 >> count)))
        }
        Binary::Min => Some((a.0.min(b.0), a.1.min(b.1))),
        Binary::Max => Some((a.0.max(b.0), a.1.max(b.1))),
        _ => None,
    }
}

/// The better stamps that values have wherever a condition holds.
pub fn implied(cx: &dyn Context, Condition { cond, a, b }: Condition) -> SmallVec<(Value, Stamp), 2> {
    let graph = cx.graph();
    let mut stamps = SmallVec::new();
    let mut narrow = |value: Value, stamp: Stamp| {
        let old = cx.stamp(value);
        let new = intersect(cx.vm(), old, stamp);
        if new != old && !graph[value].op.is_floating() {
            stamps.push((value, new));
        }
    };
    let ((a_min, a_max), (b_min, b_max)) = (cx.stamp(a).bounds(), cx.stamp(b).bounds());
    match (cond.test, !cond.negated) {
        (Test::Eq | Test::Subtype, true) if graph[a].op == Op::LoadClass => {
            if let Some((object, class)) = operand_of(graph, a, Op::LoadClass).zip(graph.as_class(b)) {
                narrow(
                    object,
                    Stamp::Ref(RefStamp { non_null: true, class: Some(class), exact: cond.test == Test::Eq }),
                );
            }
        }
        (Test::Eq, true) if graph[a].ty == Type::Ref => {
            narrow(a, Stamp::Ref(objects::reference(cx, b)));
            narrow(b, cx.stamp(a));
        }
        (Test::Eq, true) => {
            narrow(a, cx.stamp(b));
            narrow(b, cx.stamp(a));
        }
        (Test::Eq, false) if graph.as_constant(b) == Some(Constant::Null) => narrow(a, Stamp::Ref(RefStamp::NON_NULL)),
        (Test::Eq, false) if b_min == b_max && a_min < a_max => {
            narrow(a, Stamp::range(a_min + i64::from(a_min == b_min), a_max - i64::from(a_max == b_min)));
        }
        (Test::Lt, true) => {
            narrow(a, Stamp::range(a_min, b_max.saturating_sub(1)));
            narrow(b, Stamp::range(a_min.saturating_add(1), b_max));
        }
        (Test::Below, true) if b_min >= 0 => {
            narrow(a, Stamp::range(0, b_max - 1));
            narrow(b, Stamp::range(a_min.max(0).saturating_add(1), b_max));
        }
        (Test::Lt | Test::Below, false) if cond.test == Test::Lt || a_min >= 0 => {
            narrow(a, Stamp::range(b_min, a_max));
            narrow(b, Stamp::range(b_min, a_max));
        }
        _ => {}
    }
    stamps
}
