//! Multiplication of `BigInteger` magnitudes. Java holds 32-bit words, the most significant first; the arithmetic here is
//! on copies with 64-bit limbs, the least significant first.

use smallvec::SmallVec;

use super::{Array, Attempt};

type Limbs = SmallVec<u64, 64>;

#[inline(always)]
fn limbs(words: &[u32]) -> Limbs {
    let mut limbs: Limbs = smallvec::from_elem(0, words.len().div_ceil(2));
    let (odd, pairs) = words.as_rchunks();
    for (limb, &[high, low]) in limbs.iter_mut().zip(pairs.iter().rev()) {
        *limb = u64::from(high) << 32 | u64::from(low);
    }
    if let &[top] = odd {
        limbs[pairs.len()] = top.into();
    }
    limbs
}

/// Writes the low `length` words of a number. It comes last, because the array may be an operand too.
fn store(target: Array<u32>, length: i32, limbs: &[u64]) -> Option<i32> {
    // SAFETY: the operands were copied.
    let words = unsafe { target.range_mut(0, length)? };
    let (odd, pairs) = words.as_rchunks_mut();
    for (pair, &limb) in pairs.iter_mut().rev().zip(limbs) {
        *pair = [(limb >> 32) as u32, limb as u32];
    }
    if let [top] = odd {
        *top = limbs[pairs.len()] as u32;
    }
    Some(0)
}

/// The sum of the products that belong to one limb of a result, with the carries into it.
#[derive(Default)]
struct Column {
    low: u128,
    high: u64,
}

impl Column {
    #[inline(always)]
    fn add(&mut self, a: u64, b: u64) {
        let carry;
        (self.low, carry) = self.low.overflowing_add(u128::from(a) * u128::from(b));
        self.high += u64::from(carry);
    }

    /// Adds the first of `a` times the last of `b`, and so on. They have one length.
    #[inline(always)]
    fn add_crosswise(&mut self, a: &[u64], b: &[u64]) {
        a.iter().zip(b[..a.len()].iter().rev()).for_each(|(&a, &b)| self.add(a, b));
    }

    /// Gives the limb, and goes on to the next column.
    #[inline(always)]
    fn advance(&mut self) -> u64 {
        let limb = self.low as u64;
        *self = Column { low: self.low >> 64 | u128::from(self.high) << 64, high: 0 };
        limb
    }
}

fn product(a: &[u64], b: &[u64]) -> Limbs {
    let (mut result, mut column): (Limbs, _) = (smallvec::from_elem(0, a.len() + b.len()), Column::default());
    for (index, limb) in result.iter_mut().enumerate() {
        let (first, end) = ((index + 1).saturating_sub(b.len()), a.len().min(index + 1));
        column.add_crosswise(&a[first..end], &b[index + 1 - end..]);
        *limb = column.advance();
    }
    result
}

/// `a * b / 2^(64 * modulus.len())` modulo `modulus`. `inverse` is minus the inverse of the modulus's lowest limb.
fn reduced_product(a: &[u64], b: &[u64], modulus: &[u64], inverse: u64) -> Limbs {
    let (length, mut column) = (modulus.len(), Column::default());
    // It holds the multiple of the modulus that clears the low half, until the high half takes its place.
    let mut result: Limbs = smallvec::from_elem(0, length);
    let (a, b, limbs) = (&a[..length], &b[..length], &mut result[..length]);
    for index in 0..length {
        for low in 0..index {
            column.add(a[low], b[index - low]);
            column.add(limbs[low], modulus[index - low]);
        }
        column.add(a[index], b[0]);
        limbs[index] = (column.low as u64).wrapping_mul(inverse);
        column.add(limbs[index], modulus[0]);
        column.advance();
    }
    for index in 0..length {
        let rising = a[index + 1..].iter().zip(&limbs[index + 1..]);
        for ((&a, &multiple), (&b, &modulus)) in rising.zip(b[index + 1..].iter().zip(&modulus[index + 1..]).rev()) {
            column.add(a, b);
            column.add(multiple, modulus);
        }
        limbs[index] = column.advance();
    }
    let mut overflow = column.low != 0;
    while overflow || limbs.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        limbs.iter_mut().zip(modulus).for_each(|(limb, &m)| (*limb, borrow) = limb.borrowing_sub(m, borrow));
        overflow &= !borrow;
    }
    result
}

pub(super) extern "C" fn multiply(
    x: Array<u32>,
    x_length: i32,
    y: Array<u32>,
    y_length: i32,
    z: Array<u32>,
) -> Attempt {
    Attempt::of(|| {
        let [x, y] = [x.range(0, x_length), y.range(0, y_length)].map(|words| words.filter(|it| !it.is_empty()));
        let result = product(&limbs(x?), &limbs(y?));
        store(z, x_length.checked_add(y_length)?, &result)
    })
}

pub(super) extern "C" fn montgomery_multiply(
    a: Array<u32>,
    b: Array<u32>,
    modulus: Array<u32>,
    length: i32,
    inverse: u64,
    target: Array<u32>,
) -> Attempt {
    Attempt::of(|| {
        let modulus =
            modulus.range(0, length).filter(|it| length % 2 == 0 && it.last().is_some_and(|low| low % 2 == 1));
        let (a, b) = (limbs(a.range(0, length)?), limbs(b.range(0, length)?));
        store(target, length, &reduced_product(&a, &b, &limbs(modulus?), inverse))
    })
}

pub(super) extern "C" fn montgomery_square(
    a: Array<u32>,
    modulus: Array<u32>,
    length: i32,
    inverse: u64,
    target: Array<u32>,
) -> Attempt {
    montgomery_multiply(a, a, modulus, length, inverse, target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_number_of_words_is_padded_at_the_top() {
        assert_eq!(limbs(&[1, 2, 3])[..], [2 << 32 | 3, 1]);
    }

    #[test]
    fn carries_run_through_a_product() {
        assert_eq!(product(&[u64::MAX; 2], &[u64::MAX; 2])[..], [1, 0, u64::MAX - 1, u64::MAX]);
    }

    #[test]
    fn reduction_divides_by_the_radix() {
        // The radix is 1 modulo this modulus, so reduction leaves the plain product: (-2) * (-3).
        let (modulus, inverse) = ([u64::MAX; 2], 1);
        assert_eq!(
            reduced_product(&[u64::MAX - 2, u64::MAX], &[u64::MAX - 3, u64::MAX], &modulus, inverse)[..],
            [6, 0]
        );
    }
}
