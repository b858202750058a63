//! A bit for each word of the heap, numbered like references.
//!
//! Invariant: a word of the bitmap covers exactly one card.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::cards::{CARD_SIZE, PerCard};
use super::spaces::Spaces;
use crate::RawRef;
use crate::model::layout::OBJECT_ALIGNMENT;

/// A card has as many words as this has bits.
pub(super) const WORDS: usize = u64::BITS as usize;
const _: () = assert!(WORDS * OBJECT_ALIGNMENT == CARD_SIZE);

pub(super) fn side_table<T: crate::model::meta::Zeroable>(spaces: &Spaces) -> PerCard<T> {
    /// Beyond this much of the old generation, a table in small pages would keep missing the TLB.
    const SMALL_PAGED: usize = 64 << 20;
    let table = PerCard::below(spaces.old.top);
    let table = table.unwrap_or_else(|error| crate::fatal(format_args!("no memory to collect: {error}")));
    if spaces.old.used() > SMALL_PAGED {
        super::pages::prefer_huge(table.addresses(spaces.old.objects()));
    }
    table
}

pub struct Bitmap(PerCard<AtomicU64>);

impl Bitmap {
    pub(super) fn new(spaces: &Spaces) -> Bitmap {
        Bitmap(side_table(spaces))
    }

    #[inline(always)]
    pub fn card(&self, card: usize) -> u64 {
        self.0[card].load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn contains(&self, reference: RawRef) -> bool {
        self.card(reference.bits() as usize / WORDS) >> (reference.bits() as usize % WORDS) & 1 != 0
    }

    /// Sets bits of a card's word, which no other thread sets meanwhile.
    #[inline(always)]
    pub fn add(&self, card: usize, bits: u64) {
        self.0[card].store(self.card(card) | bits, Ordering::Relaxed);
    }

    pub fn insert(&self, reference: RawRef) {
        self.add(reference.bits() as usize / WORDS, 1 << (reference.bits() as usize % WORDS));
    }

    pub fn fill(&self, cards: Range<usize>) {
        self.0[cards].iter().for_each(|word| word.store(!0, Ordering::Relaxed));
    }

    /// How many bits are set in `range`.
    pub fn count(&self, range: Range<usize>) -> usize {
        let before = |address: usize| self.count_before(RawRef::from_address(address)) as usize;
        let cards = range.start / CARD_SIZE..range.end / CARD_SIZE;
        cards.map(|card| self.card(card).count_ones() as usize).sum::<usize>() + before(range.end) - before(range.start)
    }

    /// How many bits are set before this one on its card.
    #[inline(always)]
    pub fn count_before(&self, reference: RawRef) -> u32 {
        (self.card(reference.bits() as usize / WORDS) & !(!0 << (reference.bits() as usize % WORDS))).count_ones()
    }

    /// The first address in `range` whose bit is `set`, or else the end.
    #[inline(always)]
    pub fn find(&self, range: Range<usize>, set: bool) -> usize {
        let mut address = range.start;
        while address < range.end {
            let word = self.card(address / CARD_SIZE);
            let rest = (if set { word } else { !word }) >> (address / OBJECT_ALIGNMENT % WORDS);
            if rest != 0 {
                return range.end.min(address + rest.trailing_zeros() as usize * OBJECT_ALIGNMENT);
            }
            address = (address | (CARD_SIZE - 1)) + 1;
        }
        range.end
    }

    /// The stretches of `range` whose bits are `set`.
    #[inline(always)]
    pub fn stretches(&self, mut range: Range<usize>, set: bool) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = self.find(range.clone(), set);
            range.start = self.find(start..range.end, !set);
            (start < range.end).then_some(start..range.start)
        })
    }
}
