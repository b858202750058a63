//! Sorting a range of an array of numbers.
//!
//! Invariant: the libraries sort a copy, so that a thread which writes the array meanwhile cannot confuse them.

use rjvm_runtime::model::object::Primitive;
use smallvec::SmallVec;

use super::{Array, Attempt};

/// A longer range would hold up a collection. The JDK's code partitions it, and comes back with the parts.
const LONGEST: i32 = 1 << 20;
const LONGEST_FOR_INSERTION: usize = 12;
/// From this length on, four passes of a radix sort beat comparisons.
const SHORTEST_FOR_RADIX: usize = 200;

/// The bits of an integer or of a floating-point number. The JDK has taken out NaN and -0.0.
pub(super) trait Number: Primitive + Ord + radsort::Key {
    /// Turns the bits of a floating-point number into an integer of the same order, or back.
    fn reordered(self) -> Self;
}

impl Number for i32 {
    fn reordered(self) -> i32 {
        self ^ ((self >> 31) & i32::MAX)
    }
}

impl Number for i64 {
    fn reordered(self) -> i64 {
        self ^ ((self >> 63) & i64::MAX)
    }
}

pub(super) extern "C" fn sort<T: Number, const FLOATING: bool>(array: Array<T>, from: i32, to: i32) -> Attempt {
    Attempt::of(|| {
        // SAFETY: there is no other slice.
        let range = unsafe { array.range_mut(from, to.checked_sub(from).filter(|&length| length <= LONGEST)?)? };
        let key = |&bits: &T| if FLOATING { bits.reordered() } else { bits };
        if range.len() <= LONGEST_FOR_INSERTION {
            for next in 1..range.len() {
                let (element, mut hole) = (range[next], next);
                while hole > 0 && key(&range[hole - 1]) > key(&element) {
                    range[hole] = range[hole - 1];
                    hole -= 1;
                }
                range[hole] = element;
            }
            return Some(0);
        }
        let mut keys = SmallVec::<T, 256>::from(&*range);
        keys.iter_mut().for_each(|bits| *bits = key(bits));
        sort_keys(&mut keys);
        range.iter_mut().zip(&keys).for_each(|(element, sorted)| *element = key(sorted));
        Some(0)
    })
}

fn sort_keys<T: Number>(keys: &mut [T]) {
    let descents = keys.iter().zip(keys.iter().skip(1)).filter(|(a, b)| a > b).count();
    if descents.min(keys.len() - descents) <= keys.len().isqrt() / 8 + 1 {
        // This one merges the runs that it finds.
        keys.sort();
    } else if size_of::<T>() == 4 && keys.len() >= SHORTEST_FOR_RADIX {
        radsort::sort(keys);
    } else {
        keys.sort_unstable();
    }
}
