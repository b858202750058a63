//! Poly1305's whole blocks. The JDK holds the accumulator between calls, which the `poly1305` crate neither accepts nor
//! returns. That crate also takes five times as long for 1 KB, and is as fast from 16 KB.

use rjvm_runtime::Obj;

use super::{Array, Attempt};

/// The JDK holds a number in five signed limbs of about this many bits, the least significant first.
const LIMB: u32 = 26;
/// A multiple of the modulus, which makes any such number positive.
const BIAS: [i64; 5] = [-5 * 64, 0, 0, 0, 64 << LIMB];
/// The bits that a key may have (RFC 8439, 2.5).
const KEY_BITS: u128 = 0x0fff_fffc_0fff_fffc_0fff_fffc_0fff_ffff;

/// `low + high * 2^128`, modulo `2^130 - 5`.
#[derive(Clone, Copy)]
struct Number {
    low: u128,
    high: u64,
}

impl Number {
    fn of(limbs: [i64; 5]) -> Number {
        let lower = limbs[..4].iter().rev().fold(0, |sum, &limb| (sum << LIMB) + i128::from(limb));
        let top = i128::from(limbs[4]);
        let high = (top + (lower >> (4 * LIMB))) >> (128 - 4 * LIMB);
        Number { low: lower.wrapping_add(top << (4 * LIMB)).cast_unsigned(), high: high as u64 }
    }

    fn limbs(self) -> [i64; 5] {
        let mut limbs = [0, 1, 2, 3, 4].map(|index| (self.low >> (index * LIMB)) as i64 & ((1 << LIMB) - 1));
        limbs[4] |= (self.high << (128 - 4 * LIMB)).cast_signed();
        limbs
    }

    fn plus(self, low: u128, high: u64) -> Number {
        let (low, carry) = self.low.overflowing_add(low);
        Number { low, high: self.high + high + u64::from(carry) }
    }

    /// Afterwards `high` is at most 4.
    fn reduced(self) -> Number {
        Number { high: self.high % 4, ..self }.plus((self.high / 4 * 5).into(), 0)
    }

    /// `high` is at most 6. The upper half of a key is a multiple of 4, so its products wrap around as whole numbers.
    fn times(self, key: u128) -> Number {
        let product = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let [[a, b], [c, d]] = [self.low, key].map(|number| [number as u64, (number >> 64) as u64]);
        let wrapped = d / 4 * 5;
        let first = product(a, c) + product(b, wrapped);
        let second = product(a, d) + product(b, c) + u128::from(self.high * wrapped) + (first >> 64);
        Number { low: second << 64 | u128::from(first as u64), high: self.high * c + (second >> 64) as u64 }.reduced()
    }
}

fn absorb(sum: [i64; 5], key: [i64; 5], bytes: &[u8]) -> Option<[i64; 5]> {
    let key = Some(Number::of(key)).filter(|key| key.high == 0 && key.low & !KEY_BITS == 0)?.low;
    let start = Number::of(std::array::from_fn(|index| sum[index] + BIAS[index])).reduced();
    let step = |sum: Number, &block: &[u8; 16]| sum.plus(u128::from_le_bytes(block), 1).times(key);
    Some(bytes.as_chunks().0.iter().fold(start, step).limbs())
}

pub(super) extern "C" fn blocks(
    _mac: Obj,
    data: Array<u8>,
    from: i32,
    length: i32,
    sum: Array<i64>,
    key: Array<i64>,
) -> Attempt {
    let limbs = |array: Array<i64>| array.all()?.try_into().ok();
    Attempt::of(|| {
        sum.0?.set_elements(0, &absorb(limbs(sum)?, limbs(key)?, data.range(from, length)?)?);
        Some(0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negative_sum_wraps_around() {
        // With a key of 1, a block of zeros adds 2^128.
        let ones = (1 << LIMB) - 1;
        assert_eq!(absorb([-1, 0, 0, 0, 0], [1, 0, 0, 0, 0], &[0; 16]), Some([ones, ones, ones, ones, ones >> 2]));
    }

    #[test]
    fn a_key_that_is_not_clamped_causes_a_fallback() {
        assert_eq!(absorb([0; 5], [0, 4, 0, 0, 0], &[0; 16]), None);
    }
}
