//! A set of small numbers that allocates nothing while they are below 128, as nearly all locals are.

use smallvec::SmallVec;

/// A set of numbers below a bound that is fixed when it is made. Larger numbers are never members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BitSet(SmallVec<u64, 2>);

impl BitSet {
    /// An empty set with room for the numbers below `bound`.
    pub fn new(bound: usize) -> BitSet {
        BitSet(smallvec::from_elem(0, bound.div_ceil(64)))
    }

    /// Whether `number` is a member.
    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.0.get(number / 64).is_some_and(|word| word >> (number % 64) & 1 != 0)
    }

    /// Adds or removes `number`.
    #[inline]
    pub fn set(&mut self, number: usize, member: bool) {
        if let Some(word) = self.0.get_mut(number / 64) {
            *word = *word & !(1 << (number % 64)) | u64::from(member) << (number % 64);
        }
    }

    /// Adds the members of `other`, and says whether any was new.
    pub fn union_with(&mut self, other: &BitSet) -> bool {
        self.combine(other, |a, b| a | b)
    }

    /// Keeps only the members of `other`, and says whether any was dropped.
    pub fn intersect_with(&mut self, other: &BitSet) -> bool {
        self.combine(other, |a, b| a & b)
    }

    fn combine(&mut self, other: &BitSet, operation: impl Fn(u64, u64) -> u64) -> bool {
        let mut changed = false;
        for (word, &other) in self.0.iter_mut().zip(&other.0) {
            let new = operation(*word, other);
            changed |= new != *word;
            *word = new;
        }
        changed
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        members(self.0.iter().copied(), 64)
    }
}

/// The positions of the ones in a sequence of words that have `width` bits each.
pub(super) fn members(words: impl Iterator<Item = u64>, width: usize) -> impl Iterator<Item = usize> {
    words.enumerate().flat_map(move |(index, mut word)| {
        std::iter::from_fn(move || {
            let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
            word &= word - 1;
            Some(index * width + bit)
        })
    })
}
