//! A fixed-size bit set of indices into a neighborhood.

use std::ops::{BitAnd, Sub};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BitSet<const WORDS: usize>(pub [u64; WORDS]);

impl<const WORDS: usize> BitSet<WORDS> {
    pub const EMPTY: Self = Self([0; WORDS]);

    /// Returns the set `0..len`.
    #[inline(always)]
    pub fn from_len(len: usize) -> Self {
        let bits = |word: usize| len.saturating_sub(64 * word).min(64) as u32;
        Self(std::array::from_fn(|word| u64::MAX.unbounded_shr(64 - bits(word))))
    }

    #[inline(always)]
    pub fn with(mut self, member: usize) -> Self {
        self.0[member / 64 % WORDS] |= 1 << (member % 64);
        self
    }

    #[inline(always)]
    pub fn without(mut self, member: usize) -> Self {
        self.0[member / 64 % WORDS] &= !(1 << (member % 64));
        self
    }

    #[inline(always)]
    pub fn contains(self, member: usize) -> bool {
        self.0[member / 64 % WORDS] >> (member % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn len(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub fn first(self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }
}

/// Removes and yields the members in ascending order.
impl<const WORDS: usize> Iterator for BitSet<WORDS> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let first = BitSet::first(*self)?;
        let word = &mut self.0[first / 64 % WORDS];
        *word &= *word - 1;
        Some(first)
    }
}

impl<const WORDS: usize> BitAnd for BitSet<WORDS> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl<const WORDS: usize> Sub for BitSet<WORDS> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}
