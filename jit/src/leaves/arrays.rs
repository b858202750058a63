//! Copying, comparing and hashing arrays of any type.

use rjvm_classfile::BasicType;
use rjvm_runtime::Obj;
use rjvm_runtime::classes::arrays;
use rjvm_runtime::execution::mapped_files::run_bulk_access;
use rjvm_runtime::model::object::Primitive;

use super::{Array, Attempt};

pub(super) extern "C" fn copy(source: Option<Obj>, from: i32, target: Option<Obj>, to: i32, length: i32) -> Attempt {
    Attempt::of(|| arrays::copy((source, from), (target, to), length).ok().map(|()| 0))
}

/// The address that Unsafe means by a base and an offset.
fn address(base: Option<Obj>, offset: usize) -> usize {
    base.map_or(0, Obj::address) + offset
}

/// Runs `access` on memory at `bases`. Returns `None` if a base is null and its memory is a truncated file.
///
/// # Safety
/// As for [`run_bulk_access`].
#[inline(always)]
unsafe fn access_memory<R>(bases: &[Option<Obj>], access: impl FnOnce() -> R) -> Option<R> {
    // SAFETY: the caller's promise.
    if bases.iter().all(Option::is_some) { Some(access()) } else { unsafe { run_bulk_access(access) } }
}

pub(super) unsafe extern "C" fn copy_memory(
    _unsafe: Obj,
    source: Option<Obj>,
    from: usize,
    target: Option<Obj>,
    to: usize,
    size: usize,
) {
    // SAFETY: the caller of `Unsafe` names valid ranges.
    unsafe {
        access_memory(&[source, target], || arrays::move_elements(address(source, from), address(target, to), size))
    };
}

pub(super) unsafe extern "C" fn set_memory(_unsafe: Obj, base: Option<Obj>, offset: usize, size: usize, value: i8) {
    // SAFETY: the caller of `Unsafe` names a range that can be written.
    unsafe { access_memory(&[base], || (address(base, offset) as *mut u8).write_bytes(value.cast_unsigned(), size)) };
}

/// The first element that differs, or `!0`: the complement of how many elements are left to compare.
pub(super) unsafe extern "C" fn mismatch(
    a: Option<Obj>,
    a_offset: usize,
    b: Option<Obj>,
    b_offset: usize,
    length: u32,
    log2_size: u32,
) -> i32 {
    let bases = [a, b];
    let [a, b] = [(a, a_offset), (b, b_offset)].map(|(base, offset)| {
        let start = address(base, offset);
        // SAFETY: the method reads the same bytes through Unsafe, so its callers vouch for them.
        unsafe { std::slice::from_raw_parts(start.max(1) as *const u8, (length as usize) << log2_size) }
    });
    // SAFETY: the comparison owns nothing.
    unsafe { access_memory(&bases, || first_difference(a, b)) }
        .flatten()
        .map_or(!0, |index| (index >> log2_size) as i32)
}

/// The first index at which two slices of one length differ.
#[inline]
fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    /// A run this long is compared by the C library first.
    const BLOCK: usize = 256;
    let blocks = a.as_chunks::<BLOCK>().0.iter().zip(b.as_chunks::<BLOCK>().0);
    let mut start = blocks.take_while(|(a, b)| a == b).count() * BLOCK;
    let Some(last) = a.len().checked_sub(8) else { return a.iter().zip(b).position(|(a, b)| a != b) };
    loop {
        // The last word may overlap the one before it.
        start = start.min(last);
        let [x, y] = [a, b].map(|bytes| bytes[start..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word)));
        if x != y {
            return Some(start + (x ^ y).trailing_zeros() as usize / 8);
        }
        if start == last {
            return None;
        }
        start += 8;
    }
}

#[target_feature(enable = "avx2")]
pub(super) extern "C" fn hash_code(array: Option<Obj>, from: i32, length: i32, initial: i32, code: i32) -> Attempt {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn of<T: Primitive + Into<i32>>(array: Obj, from: i32, length: i32, initial: i32) -> Option<i32> {
        Some(polynomial(initial, Array::<T>::new(array).range(from, length)?))
    }
    Attempt::of(|| {
        let array = array?;
        match (BasicType::from_array_code(code.try_into().ok()?)?, array.class().element_type) {
            (BasicType::Boolean, BasicType::Byte) => of::<u8>(array, from, length, initial),
            (BasicType::Byte, BasicType::Byte) => of::<i8>(array, from, length, initial),
            (BasicType::Char, BasicType::Char | BasicType::Byte) => of::<u16>(array, from, length, initial),
            (BasicType::Short, BasicType::Short) => of::<i16>(array, from, length, initial),
            (BasicType::Int, BasicType::Int) => of::<i32>(array, from, length, initial),
            _ => None,
        }
    })
}

fn step(hash: i32, element: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(element)
}

/// The hash of `Arrays.hashCode`.
#[inline(always)]
fn polynomial<T: Copy + Into<i32>>(initial: i32, elements: &[T]) -> i32 {
    let (hash, rest) = in_groups::<T, 64>(initial, elements);
    let (hash, rest) = in_groups::<T, 8>(hash, rest);
    rest.iter().map(|&element| element.into()).fold(hash, step)
}

/// Hashes whole groups of `N` elements, each as a weighted sum, and gives the elements that are left.
#[inline(always)]
fn in_groups<T: Copy + Into<i32>, const N: usize>(mut hash: i32, elements: &[T]) -> (i32, &[T]) {
    let (groups, rest) = elements.as_chunks::<N>();
    let weights = const {
        let (mut weights, mut place) = ([1i32; N], N - 1);
        while place > 0 {
            weights[place - 1] = weights[place].wrapping_mul(31);
            place -= 1;
        }
        weights
    };
    for group in groups {
        let mut sum = 0i32;
        for (&element, weight) in group.iter().zip(weights) {
            sum = sum.wrapping_add(weight.wrapping_mul(element.into()));
        }
        hash = hash.wrapping_mul(weights[0].wrapping_mul(31)).wrapping_add(sum);
    }
    (hash, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_found_wherever_it_lies() {
        for length in [0, 1, 7, 8, 9, 23, 256, 257, 530] {
            let zeros = vec![0; length];
            assert_eq!(first_difference(&zeros, &zeros), None);
            for index in 0..length {
                let mut other = zeros.clone();
                other[index..].fill(0x80);
                assert_eq!(first_difference(&zeros, &other), Some(index));
            }
        }
    }

    #[test]
    fn the_hash_is_that_of_a_string() {
        assert_eq!(polynomial(0, b"hello world"), 1_794_106_052);
        let bytes: Vec<i8> = (-100..100).collect();
        for length in 0..bytes.len() {
            assert_eq!(polynomial(7, &bytes[..length]), bytes[..length].iter().map(|&it| it.into()).fold(7, step));
        }
    }
}
