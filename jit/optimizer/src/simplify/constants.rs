//! Arithmetic on constants, with Java's results.

use crate::ir::Constant::{F32, F64, I32, I64};
use crate::ir::{Binary, Constant, Conversion, Graph, Node, Op, Type, Unary};

/// The value of an arithmetic node whose operands are all constants.
pub(super) fn evaluate(graph: &Graph, node: &Node) -> Option<Constant> {
    let operand = |index: usize| graph.as_constant(node.args[index]);
    match node.op {
        Op::Unary(op) => unary(op, operand(0)?),
        Op::Binary(op) => binary(op, operand(0)?, operand(1)?),
        Op::Convert(conversion) => convert(conversion, operand(0)?, node.ty),
        Op::Compare { unordered } => {
            let order = match (operand(0)?, operand(1)?) {
                (I32(a), I32(b)) => a.partial_cmp(&b),
                (I64(a), I64(b)) => a.partial_cmp(&b),
                (a, b) => as_double(a)?.partial_cmp(&as_double(b)?),
            };
            Some(I32(order.map_or(unordered.into(), |order| order as i32)))
        }
        Op::Fma => match (operand(0)?, operand(1)?, operand(2)?) {
            (F32(a), F32(b), F32(c)) => Some(float(f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(c)))),
            (a, b, c) => Some(double(as_double(a)?.mul_add(as_double(b)?, as_double(c)?))),
        },
        _ => None,
    }
}

fn float(x: f32) -> Constant {
    F32(x.to_bits())
}

fn double(x: f64) -> Constant {
    F64(x.to_bits())
}

/// A floating-point constant. Every `float` is a `double`.
pub(super) fn as_double(constant: Constant) -> Option<f64> {
    match constant {
        F32(bits) => Some(f32::from_bits(bits).into()),
        F64(bits) => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// Rounds to a floating-point type. For the basic operations on floats, rounding twice equals rounding once.
pub fn rounded(x: f64, ty: Type) -> Constant {
    if ty == Type::F32 { float(x as f32) } else { double(x) }
}

fn unary(op: Unary, a: Constant) -> Option<Constant> {
    macro_rules! integer {
        ($a:expr) => {
            match op {
                Unary::Neg => $a.wrapping_neg(),
                Unary::Abs => $a.wrapping_abs(),
                Unary::LeadingZeros => $a.leading_zeros() as _,
                Unary::TrailingZeros => $a.trailing_zeros() as _,
                Unary::BitCount => $a.count_ones() as _,
                Unary::ReverseBytes => $a.swap_bytes(),
                _ => return None,
            }
        };
    }
    Some(match a {
        I32(a) => I32(integer!(a)),
        I64(a) => I64(integer!(a)),
        // These change only the sign bit. A conversion to `double` would also make a signaling NaN quiet.
        F32(bits) if op == Unary::Neg => float(-f32::from_bits(bits)),
        F32(bits) if op == Unary::Abs => float(f32::from_bits(bits).abs()),
        _ => {
            let x = as_double(a)?;
            let result = match op {
                Unary::Neg => -x,
                Unary::Abs => x.abs(),
                Unary::Sqrt => x.sqrt(),
                Unary::Floor => x.floor(),
                Unary::Ceil => x.ceil(),
                Unary::Rint => x.round_ties_even(),
                _ => return None,
            };
            rounded(result, a.ty())
        }
    })
}

fn binary(op: Binary, a: Constant, b: Constant) -> Option<Constant> {
    macro_rules! integer {
        ($a:expr, $b:expr) => {
            match op {
                Binary::Div | Binary::Rem | Binary::UnsignedDiv | Binary::UnsignedRem if $b == 0 => return None,
                Binary::Add => $a.wrapping_add($b),
                Binary::Sub => $a.wrapping_sub($b),
                Binary::Mul => $a.wrapping_mul($b),
                Binary::Div => $a.wrapping_div($b),
                Binary::Rem => $a.wrapping_rem($b),
                Binary::UnsignedDiv => ($a.cast_unsigned() / $b.cast_unsigned()).cast_signed(),
                Binary::UnsignedRem => ($a.cast_unsigned() % $b.cast_unsigned()).cast_signed(),
                Binary::MulHigh => ((i128::from($a) * i128::from($b)) >> 64) as _,
                Binary::UnsignedMulHigh => {
                    ((u128::from($a.cast_unsigned()) * u128::from($b.cast_unsigned())) >> 64) as _
                }
                Binary::And => $a & $b,
                Binary::Or => $a | $b,
                Binary::Xor => $a ^ $b,
                Binary::Shl => $a.wrapping_shl($b as u32),
                Binary::Shr => $a.wrapping_shr($b as u32),
                Binary::UnsignedShr => $a.cast_unsigned().wrapping_shr($b as u32).cast_signed(),
                Binary::RotateLeft => $a.rotate_left($b as u32),
                Binary::Min => $a.min($b),
                Binary::Max => $a.max($b),
            }
        };
    }
    Some(match (a, b) {
        (I32(a), I32(b)) => I32(integer!(a, b)),
        (I64(a), I64(b)) => I64(integer!(a, b)),
        (I64(a), I32(count)) => I64(integer!(a, i64::from(count))),
        _ => {
            let (x, y) = (as_double(a)?, as_double(b)?);
            let result = match op {
                Binary::Add => x + y,
                Binary::Sub => x - y,
                Binary::Mul => x * y,
                Binary::Div => x / y,
                Binary::Min | Binary::Max if x.is_nan() => x,
                Binary::Min | Binary::Max if y.is_nan() => y,
                Binary::Min => std::cmp::min_by(x, y, f64::total_cmp),
                Binary::Max => std::cmp::max_by(x, y, f64::total_cmp),
                _ => return None,
            };
            rounded(result, a.ty())
        }
    })
}

/// Rust's casts from floating point saturate and take NaN to zero, as Java's do.
fn convert(conversion: Conversion, a: Constant, to: Type) -> Option<Constant> {
    macro_rules! cast {
        ($a:expr) => {
            match to {
                Type::I32 => I32($a as _),
                Type::I64 => I64($a as _),
                Type::F32 => float($a as _),
                _ => double($a as _),
            }
        };
    }
    Some(match (conversion, a) {
        (Conversion::Numeric, I32(a)) => cast!(a),
        (Conversion::Numeric, I64(a)) => cast!(a),
        (Conversion::Numeric, _) => cast!(as_double(a)?),
        (Conversion::ZeroExtend, I32(a)) => I64(a.cast_unsigned().into()),
        (Conversion::Bits, I32(a)) => F32(a.cast_unsigned()),
        (Conversion::Bits, I64(a)) => F64(a.cast_unsigned()),
        (Conversion::Bits, F32(a)) => I32(a.cast_signed()),
        (Conversion::Bits, F64(a)) => I64(a.cast_signed()),
        (Conversion::ToByte, I32(a)) => I32((a as i8).into()),
        (Conversion::ToChar, I32(a)) => I32((a as u16).into()),
        (Conversion::ToShort, I32(a)) => I32((a as i16).into()),
        _ => return None,
    })
}
