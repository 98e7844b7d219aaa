//! Dense sets of vertex indices, stored as one bit per vertex.

use crate::Result;
use crate::runtime::memory;

/// A subset of `0..n`, where `n` is fixed at construction.
pub struct Bitmap(Vec<u64>);

impl Bitmap {
    pub fn new(n: usize) -> Result<Self> {
        memory::zeroed(n.div_ceil(64)).map(Self)
    }

    pub fn from_members(n: usize, members: &[u32]) -> Result<Self> {
        let mut set = Self::new(n)?;
        set.insert_all(members);
        Ok(set)
    }

    #[inline(always)]
    pub fn insert(&mut self, member: usize) {
        self.0[member / 64] |= 1 << (member % 64);
    }

    #[inline(always)]
    pub fn contains(&self, member: usize) -> bool {
        self.0[member / 64] >> (member % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn insert_all(&mut self, members: &[u32]) {
        let words = &mut self.0[..];
        members.iter().for_each(|member| words[*member as usize / 64] |= 1 << (member % 64));
    }

    pub fn union(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(word, other_word)| *word |= other_word);
        self
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(index, &word)| iter_set_bits(word).map(move |bit| 64 * index + bit))
    }
}

/// An immutable bitmap that supports rank and select queries.
pub struct RankedBitmap {
    /// Each word, paired with the number of set bits in all preceding words.
    words: Vec<(u64, u32)>,
    len: usize,
}

impl RankedBitmap {
    pub fn new(set: &Bitmap) -> Result<Self> {
        let mut len = 0;
        let words = memory::collect(set.0.iter().map(|&word| {
            let rank_before = len as u32;
            len += word.count_ones() as usize;
            (word, rank_before)
        }))?;
        Ok(Self { words, len })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns the number of members less than `member`.
    #[inline(always)]
    pub fn rank(&self, member: usize) -> u32 {
        let (word, rank_before) = self.words[member / 64];
        rank_before + (word & ((1 << (member % 64)) - 1)).count_ones()
    }

    /// Iterates over the members in ascending order, skipping the first `rank`. Requires
    /// `rank <= self.len()`.
    pub fn iter_from_rank(&self, rank: usize) -> impl Iterator<Item = usize> {
        let first_word =
            self.words.partition_point(|&(_, rank_before)| rank_before as usize <= rank) - 1;
        let words = self.words[first_word..].iter().zip(first_word..);
        let members = words
            .flat_map(|(&(word, _), index)| iter_set_bits(word).map(move |bit| 64 * index + bit));
        members.skip(rank - self.words[first_word].1 as usize)
    }
}

/// Iterates over the indices of the set bits in `word`, in ascending order.
#[inline(always)]
pub fn iter_set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = word.lowest_one().map(|bit| bit as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

/// Returns a mask of the bits below the lowest set bit; all ones if `bits` is 0.
#[inline(always)]
pub fn mask_below_lowest_bit(bits: u64) -> u64 {
    !bits & bits.wrapping_sub(1)
}

/// Writes `base` plus the index of each set bit of `bits` to the front of `offsets`.
///
/// It writes `STEP` items at a time, since unused ones cost less than a branch per bit. `offsets`
/// must have room for 64 items, rounded up to a multiple of `STEP`.
#[inline(always)]
pub fn write_bit_offsets<const STEP: usize>(mut bits: u64, base: u32, offsets: &mut [u32]) {
    for offsets in offsets.as_chunks_mut::<STEP>().0 {
        for offset in offsets {
            // The volatile write prevents a vectorization that is slower than scalar stores.
            // SAFETY: `offset` is a valid mutable reference.
            unsafe { std::ptr::write_volatile(offset, base + bits.trailing_zeros()) };
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
}
