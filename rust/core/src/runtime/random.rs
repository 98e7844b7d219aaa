//! Counter-based random numbers: any draw can be computed on any thread, in any order.
//!
//! The generator is SplitMix64 (Steele, Lea and Flood, "Fast Splittable Pseudorandom Number
//! Generators", OOPSLA 2014). It is implemented here so that a dependency upgrade cannot change the
//! output for a seed.

use crate::Result;
use crate::runtime::bitmap::Bitmap;
use crate::runtime::memory;

const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline(always)]
fn mix(mut z: u64) -> u64 {
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Maps the top 53 bits of `bits` to a float in `[0, 1)`.
#[inline(always)]
pub fn to_unit_interval(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

#[derive(Clone, Copy)]
pub struct RandomStream(u64);

impl RandomStream {
    pub fn new(seed: u64) -> Self {
        Self(mix(seed))
    }

    /// Derives an independent stream identified by `key`.
    pub fn substream(self, key: u64) -> Self {
        Self(mix(self.0 ^ mix(key.wrapping_add(GAMMA))))
    }

    /// Returns the draw at `index` without advancing the stream.
    #[inline(always)]
    pub fn draw_at(self, index: u64) -> u64 {
        mix(self.0.wrapping_add(index.wrapping_mul(GAMMA)))
    }

    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GAMMA);
        mix(self.0)
    }

    /// Returns a uniform integer in `0..bound`.
    pub fn next_below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }

    /// Selects each element of `0..n` independently with `probability`, in ascending order. Samples
    /// the geometric gaps, so the cost is proportional to the output size.
    pub fn sample_bernoulli(mut self, n: usize, probability: f64) -> impl Iterator<Item = usize> {
        let log_failure_probability = libm::log1p(-probability);
        let mut next = if probability > 0.0 { 0 } else { n };
        std::iter::from_fn(move || {
            let failure_count =
                libm::log1p(-to_unit_interval(self.next_u64())) / log_failure_probability;
            let success = next.saturating_add(failure_count as usize);
            next = success.saturating_add(1);
            (success < n).then_some(success)
        })
    }

    /// Returns `count` distinct elements of `0..n` in ascending order, using Floyd's algorithm.
    /// Requires `count <= n`.
    pub fn sample_subset(mut self, n: usize, count: usize) -> Result<Vec<u32>> {
        let mut selected = Bitmap::new(n)?;
        for last in n - count..n {
            let candidate = self.next_below(last + 1);
            selected.insert(if selected.contains(candidate) { last } else { candidate });
        }
        let mut members = memory::with_capacity(count)?;
        members.extend(selected.iter().map(|member| member as u32));
        Ok(members)
    }
}
