//! Division and remainder by a constant, as shifts and a multiplication by a scaled reciprocal.

use super::{Context, Rewrite, binary, binary_with, bits, cast, integer, is_non_negative};
use crate::ir::Binary::{self, *};
use crate::ir::{Op, Type, Unary, Value};

pub(super) fn by_constant(cx: &mut dyn Context, op: Binary, a: Value, divisor: i64, ty: Type) -> Option<Rewrite> {
    let magnitude = divisor.unsigned_abs();
    let (min, max) = cx.stamp(a).bounds();
    let is_unsigned = matches!(op, UnsignedDiv | UnsignedRem);
    if divisor == 0 || is_unsigned && divisor < 0 {
        return None;
    }
    let is_remainder = matches!(op, Rem | UnsignedRem);
    if magnitude.is_power_of_two() && divisor > 0 && (is_unsigned || min >= 0) {
        return Some(if is_remainder {
            Rewrite::binary(And, a, integer(cx, ty, divisor - 1))
        } else {
            Rewrite::binary(UnsignedShr, a, integer(cx, Type::I32, magnitude.ilog2().into()))
        });
    }
    if is_unsigned && min < 0 {
        return None;
    }
    if is_remainder && min.unsigned_abs().max(max.unsigned_abs()) < magnitude {
        return Some(Rewrite::Value(a));
    }
    if is_remainder && magnitude.is_power_of_two() && magnitude > 1 {
        let biased = biased(cx, a, magnitude, ty);
        return Some(Rewrite::binary(Sub, a, binary_with(cx, And, biased, magnitude.wrapping_neg().cast_signed())));
    }
    let quotient = quotient(cx, a, magnitude, ty);
    Some(if is_remainder {
        Rewrite::binary(Sub, a, binary_with(cx, Mul, quotient, magnitude.cast_signed()))
    } else if divisor < 0 {
        Rewrite::node(Op::Unary(Unary::Neg), &[quotient])
    } else {
        Rewrite::Value(quotient)
    })
}

/// What gives `a / divisor` if it is rounded down, for a power of two.
fn biased(cx: &mut dyn Context, a: Value, divisor: u64, ty: Type) -> Value {
    let (width, shift) = (i64::from(bits(ty)), i64::from(divisor.ilog2()));
    let sign = if shift == 1 && !is_non_negative(cx, a) { a } else { binary_with(cx, Shr, a, width - 1) };
    let bias = binary_with(cx, UnsignedShr, sign, width - shift);
    binary(cx, Add, a, bias)
}

/// `a / divisor`, rounded towards zero.
fn quotient(cx: &mut dyn Context, a: Value, divisor: u64, ty: Type) -> Value {
    let width = i64::from(bits(ty));
    if divisor == 1 {
        return a;
    }
    if divisor.is_power_of_two() {
        let biased = biased(cx, a, divisor, ty);
        return binary_with(cx, Shr, biased, divisor.ilog2().into());
    }
    let sign = binary_with(cx, Shr, a, width - 1);
    let (factor, shift) = reciprocal(divisor, bits(ty));
    let floor = if ty == Type::I32 {
        let wide = cast(cx, a, Type::I64);
        let product = binary_with(cx, Mul, wide, factor);
        let scaled = binary_with(cx, Shr, product, shift);
        cast(cx, scaled, Type::I32)
    } else {
        // A factor of 2^63 or more is taken as negative, which makes the upper half too small by `a`.
        let high = binary_with(cx, MulHigh, a, factor);
        let high = if factor < 0 { binary(cx, Add, high, a) } else { high };
        binary_with(cx, Shr, high, shift - 64)
    };
    binary(cx, Sub, floor, sign)
}

/// The least `shift`, and `factor`, the ceiling of `2^shift / divisor`, for which `a * factor / 2^shift` is off by at most
/// `1 / divisor` for every signed `a` of the width. The factor is below `2^width`.
fn reciprocal(divisor: u64, width: u32) -> (i64, i64) {
    let divisor = u128::from(divisor);
    let excess = |shift: u32| divisor - (1 << shift) % divisor;
    let shift = (width..2 * width).find(|&shift| excess(shift) <= 1 << (shift + 1 - width));
    let shift = shift.expect("the excess is less than the divisor");
    (((1 << shift) / divisor + 1) as i64, shift.into())
}
