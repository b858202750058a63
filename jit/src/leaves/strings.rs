//! Comparing, searching and recoding the characters of strings, which are bytes or pairs of them.

use std::arch::x86_64::*;

use rjvm_runtime::model::object::Primitive;

use super::{Array, Attempt};

/// A character of a Latin-1 or of a UTF-16 string.
pub(super) trait Unit: Primitive + Ord + Into<u16> {
    fn truncated(unit: u16) -> Self;

    /// The first index of `unit`.
    fn find(text: &[Self], unit: Self) -> Option<usize>;
}

impl Unit for u8 {
    #[inline(always)]
    fn truncated(unit: u16) -> u8 {
        unit as u8
    }

    #[inline(always)]
    fn find(text: &[u8], unit: u8) -> Option<usize> {
        memchr::memchr(unit, text)
    }
}

impl Unit for u16 {
    #[inline(always)]
    fn truncated(unit: u16) -> u16 {
        unit
    }

    #[inline(always)]
    fn find(text: &[u16], unit: u16) -> Option<usize> {
        Some(count_while(text, |other| other != unit)).filter(|&index| index < text.len())
    }
}

/// How many elements at the start pass a test.
#[inline(always)]
pub(super) fn count_while<T: Copy>(elements: &[T], test: impl Fn(T) -> bool) -> usize {
    let mut start = 0;
    for chunk in elements.as_chunks::<32>().0 {
        if !chunk.iter().fold(true, |all, &element| all & test(element)) {
            break;
        }
        start += chunk.len();
    }
    start + elements[start..].iter().take_while(|&&element| test(element)).count()
}

/// How many characters two strings have in common at the start, or more than the shorter has.
#[inline]
#[target_feature(enable = "avx2,bmi1")]
fn common_start<T>(a: &[T], b: &[T]) -> usize {
    let (size, mut done) = (size_of_val(a).min(size_of_val(b)), 0);
    while done < size {
        // SAFETY: strings lie in the heap, where the bytes after any object can be read.
        let [x, y] = [a, b].map(|text| unsafe { text.as_ptr().byte_add(done).cast::<__m256i>().read_unaligned() });
        let different = !_mm256_movemask_epi8(_mm256_cmpeq_epi8(x, y));
        if different != 0 {
            return (done + different.trailing_zeros() as usize) / size_of::<T>();
        }
        done += size_of::<__m256i>();
    }
    done / size_of::<T>()
}

#[target_feature(enable = "avx2,bmi1")]
pub(super) extern "C" fn equals(a: Array<u8>, b: Array<u8>) -> Attempt {
    let (Some(a), Some(b)) = (a.all(), b.all()) else { return Attempt::FALLBACK };
    Attempt::new((a.len() == b.len() && common_start(a, b) >= a.len()).into())
}

#[inline(always)]
fn order<A: Unit, B: Unit>(a: &[A], b: &[B], common: usize) -> Attempt {
    Attempt::new(match (a.get(common), b.get(common)) {
        (Some(&x), Some(&y)) => i32::from(x.into()) - i32::from(y.into()),
        _ => a.len() as i32 - b.len() as i32,
    })
}

#[target_feature(enable = "avx2,bmi1")]
pub(super) extern "C" fn compare<T: Unit>(a: Array<T>, b: Array<T>) -> Attempt {
    let (Some(a), Some(b)) = (a.all(), b.all()) else { return Attempt::FALLBACK };
    order(a, b, if a.first() == b.first() { common_start(a, b) } else { 0 })
}

#[target_feature(enable = "avx2")]
pub(super) extern "C" fn compare_mixed(a: Array<u8>, b: Array<u16>) -> Attempt {
    let (Some(a), Some(b)) = (a.all(), b.all()) else { return Attempt::FALLBACK };
    let is_same = |(&x, &y): (&u8, &u16)| u16::from(x) == y;
    let mut start = 0;
    for (x, y) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        if !x.iter().zip(y).fold(true, |all, pair| all & is_same(pair)) {
            break;
        }
        start += x.len();
    }
    order(a, b, start + a[start..].iter().zip(&b[start..]).take_while(|&pair| is_same(pair)).count())
}

#[target_feature(enable = "avx2")]
pub(super) extern "C" fn index_of_char<T: Unit>(text: Array<T>, unit: i32, from: i32, to: i32) -> Attempt {
    Attempt::of(|| {
        // `StringLatin1` casts `unit` to a byte. `StringUTF16` compares it as an `int`, so it may match no character.
        let is_comparable = size_of::<T>() == 1 || u16::try_from(unit).is_ok();
        let text = text.range(from, to.checked_sub(from)?.max(0))?;
        let found = if is_comparable { T::find(text, T::truncated(unit as u16)) } else { None };
        Some(found.map_or(-1, |index| from + index as i32))
    })
}

#[target_feature(enable = "avx2")]
pub(super) extern "C" fn index_of<T: Unit, P: Unit>(
    text: Array<T>,
    end: i32,
    pattern: Array<P>,
    length: i32,
    from: i32,
) -> Attempt {
    Attempt::of(|| {
        let found =
            search(text.range(from, end.checked_sub(from)?)?, pattern.range(0, length).filter(|it| !it.is_empty())?);
        Some(found.map_or(-1, |index| from + index as i32))
    })
}

#[target_feature(enable = "avx2")]
pub(super) extern "C" fn index_of_whole<P: Unit>(text: Array<u16>, pattern: Array<P>) -> Attempt {
    Attempt::of(|| {
        Some(search(text.all()?, pattern.all().filter(|it| !it.is_empty())?).map_or(-1, |index| index as i32))
    })
}

/// Finds a pattern that is not empty. It tries only the stretches in which both ends of the pattern fit somewhere.
#[inline(always)]
fn search<T: Unit, P: Unit>(text: &[T], pattern: &[P]) -> Option<usize> {
    const STRETCH: usize = 32;
    let [first, last] = [pattern[0], pattern[pattern.len() - 1]].map(|unit| T::truncated(unit.into()));
    let (ends, mut start) = (text.get(pattern.len() - 1..)?, 0);
    let is_at =
        |&index: &usize| text[index] == first && text[index..].iter().zip(pattern).all(|(&x, &y)| x.into() == y.into());
    for (firsts, lasts) in text.as_chunks::<STRETCH>().0.iter().zip(ends.as_chunks::<STRETCH>().0) {
        if firsts.iter().zip(lasts).fold(false, |any, (&x, &y)| any | (x == first) & (y == last))
            && let Some(index) = (start..start + STRETCH).find(is_at)
        {
            return Some(index);
        }
        start += STRETCH;
    }
    (start..ends.len()).find(is_at)
}

#[target_feature(enable = "avx2")]
pub(super) extern "C" fn count_positives(bytes: Array<u8>, from: i32, length: i32) -> Attempt {
    Attempt::of(|| Some(count_while(bytes.range(from, length)?, |byte| byte <= 0x7f) as i32))
}

/// Copies characters as UTF-16.
#[target_feature(enable = "avx2")]
pub(super) extern "C" fn widen<T: Unit>(
    source: Array<T>,
    from: i32,
    target: Array<u16>,
    to: i32,
    length: i32,
) -> Attempt {
    Attempt::of(|| {
        let (source, target) = source.beside(from, length, target, to, length)?;
        target.iter_mut().zip(source).for_each(|(wide, &unit)| *wide = unit.into());
        Some(0)
    })
}

#[target_feature(enable = "avx2")]
pub(super) extern "C" fn get_chars(source: Array<u16>, from: i32, end: i32, target: Array<u16>, to: i32) -> Attempt {
    widen(source, from, target, to, end.saturating_sub(from))
}

/// Copies characters as bytes until one exceeds `MASK`, and says how many it copied.
#[target_feature(enable = "avx2")]
pub(super) extern "C" fn narrow<const MASK: u16>(
    source: Array<u16>,
    from: i32,
    target: Array<u8>,
    to: i32,
    length: i32,
) -> Attempt {
    Attempt::of(|| {
        let (source, target) = source.beside(from, length, target, to, length)?;
        let count = count_while(source, |unit| unit <= MASK);
        target.iter_mut().zip(&source[..count]).for_each(|(byte, &unit)| *byte = (unit & MASK) as u8);
        Some(count as i32)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counting_stops_at_the_first_wide_element() {
        for index in 0..70 {
            let mut units = [0xffu16; 70];
            units[index] = 0x100;
            assert_eq!(count_while(&units, |unit| unit <= 0xff), index);
        }
        assert_eq!(count_while(&[1u8; 70], |byte| byte <= 0x7f), 70);
    }

    #[test]
    fn a_pattern_is_found_wherever_it_lies_but_not_where_only_its_ends_do() {
        for index in 0..98 {
            let mut text: Vec<u16> = b"axc".iter().cycle().take(100).map(|&byte| byte.into()).collect();
            assert_eq!(search(&text, b"abc"), None);
            text[index..index + 3].copy_from_slice(&[97, 98, 99]);
            assert_eq!(search(&text, b"abc"), Some(index));
        }
    }
}
