//! Point lists in 8-bit coordinates, and filters that keep the points near a box or a tile.

use std::ops::Range;

use bytemuck::{Zeroable, cast};

use super::Points;
use crate::runtime::bitmap::iter_set_bits;
use crate::runtime::context::{split_range, tabulate};
use crate::runtime::memory;
use crate::runtime::simd::{Balls, LANES, Lanes, MAX_AXES, Simd, dispatch};
use crate::{Context, Result};

/// Points processed per capacity check.
const BATCH_SIZE: usize = 1 << 11;

/// An axis-aligned bounding box in 8-bit coordinates. Both bounds are inclusive.
#[derive(Clone, Copy)]
pub struct Bounds {
    low: [u8; MAX_AXES],
    high: [u8; MAX_AXES],
}

// SAFETY: it holds only arrays of integers.
unsafe impl Zeroable for Bounds {}

impl Bounds {
    pub fn from_points(points: &[[u8; MAX_AXES]; LANES]) -> Self {
        let (mut low, mut high) = (points[0], points[0]);
        // `black_box` makes the compiler vectorize across axes rather than across points.
        for point in std::hint::black_box(&points[..]) {
            low.iter_mut().zip(point).for_each(|(low, &x)| *low = x.min(*low));
            high.iter_mut().zip(point).for_each(|(high, &x)| *high = x.max(*high));
        }
        Self { low, high }
    }

    #[inline(always)]
    pub fn union(mut self, other: Self) -> Self {
        for axis in 0..MAX_AXES {
            self.low[axis] = self.low[axis].min(other.low[axis]);
            self.high[axis] = self.high[axis].max(other.high[axis]);
        }
        self
    }

    /// Returns a lower bound on the squared torus distance between points of the two boxes.
    pub fn squared_distance(self, other: Self) -> i32 {
        let (outer, mut gaps) = (self.union(other), [0u8; MAX_AXES]);
        for (axis, gap) in gaps.iter_mut().enumerate() {
            let direct_gap = self.low[axis]
                .max(other.low[axis])
                .saturating_sub(self.high[axis].min(other.high[axis]));
            let wrapped_gap = outer.low[axis].wrapping_sub(outer.high[axis]);
            // Coordinates are truncated, so the true gap may be up to one unit smaller.
            *gap = direct_gap.min(wrapped_gap).saturating_sub(1);
        }
        gaps.iter().map(|&gap| i32::from(gap) * i32::from(gap)).sum()
    }

    /// Returns the center and the half widths, enlarged by one unit to cover truncation.
    pub fn center_and_half_widths(self) -> [[u8; MAX_AXES]; 2] {
        let center: [u8; MAX_AXES] =
            std::array::from_fn(|axis| self.low[axis].midpoint(self.high[axis]));
        [center, std::array::from_fn(|axis| self.high[axis] - center[axis] + 1)]
    }
}

/// A column-major list of points. Each column is padded by at least one vector.
pub struct Candidates {
    /// Each word packs four axes. Unused axes are 0.
    columns: Vec<Vec<u32>>,
    slots: Vec<u32>,
    len: usize,
}

impl Candidates {
    /// Quantizes the points `ids` and assigns them slots from 0. Requires at least one point, and a
    /// dimension in `5..=MAX_AXES`.
    pub fn from_points(ctx: &Context, points: &impl Points, ids: &[u32]) -> Result<Self> {
        let (len, dimension) = (ids.len(), points.dimension());
        let column = |word: usize| {
            tabulate(ctx, len + LANES, |slot| {
                // Pad with the last point, which leaves the last tile's bounding box unchanged.
                let top_byte = |axis| (points.coordinate(ids[slot.min(len - 1)], axis) >> 56) as u8;
                let mut bytes = [0; 4];
                (4 * word..dimension.min(4 * word + 4))
                    .for_each(|axis| bytes[axis % 4] = top_byte(axis));
                u32::from_ne_bytes(bytes)
            })
        };
        let columns = (0..dimension.div_ceil(4)).map(column).collect::<Result<_>>()?;
        Ok(Self { columns, slots: tabulate(ctx, len + LANES, |slot| slot as u32)?, len })
    }

    /// Returns an empty list of the same dimension.
    pub fn new_empty(&self) -> Self {
        Self { columns: vec![Vec::new(); self.columns.len()], slots: Vec::new(), len: 0 }
    }

    pub fn slots(&self) -> &[u32] {
        &self.slots[..self.len]
    }

    /// Returns the number of slots less than `end`.
    pub fn count_before(&self, end: usize) -> usize {
        self.slots().partition_point(|&slot| (slot as usize) < end)
    }

    #[inline(always)]
    pub fn tile(&self, tile: usize) -> [[u8; MAX_AXES]; LANES] {
        let mut points = [[0; MAX_AXES / 4]; LANES];
        for (word, column) in self.columns.iter().enumerate() {
            points
                .iter_mut()
                .zip(&column[tile * LANES..])
                .for_each(|(point, &axes)| point[word] = axes);
        }
        cast(points)
    }

    /// Filters the first `count` points to those that may lie in one of `balls`. Writes their slots
    /// to the front of `out` and returns their count.
    #[inline(always)]
    pub fn filter_in_balls<const PAIRS: usize>(
        &self,
        simd: impl Simd,
        count: usize,
        balls: &Balls,
        out: &mut Vec<u32>,
    ) -> Result<usize> {
        memory::ensure_len(out, count + 2 * LANES)?;
        let (vector_count, mut len) = (count.div_ceil(LANES), 0);
        let columns: [&[Lanes]; MAX_AXES / 4] = std::array::from_fn(|word| {
            as_vectors(&self.columns[word.min((PAIRS - 1) / 2)], 0, vector_count)
        });
        for (index, slots) in as_vectors(&self.slots, 0, vector_count).iter().enumerate() {
            let points =
                [columns[0][index], columns[1][index], columns[2][index], columns[3][index]];
            let mask = simd.match_in_balls::<PAIRS>(&points, balls)
                & u16::MAX >> ((index + 1) * LANES).saturating_sub(count);
            simd.compress(slots, mask, out[len..].first_chunk_mut().expect("padded by one vector"));
            len += mask.count_ones() as usize;
        }
        Ok(len)
    }

    /// Replaces the contents with the points in `ranges` of `source` whose squared distance to
    /// `bounds` may be at most `squared_radius`. Preserves their order.
    pub fn select_near_box(
        &mut self,
        ctx: &Context,
        source: &Self,
        ranges: &[Range<usize>],
        bounds: Bounds,
        squared_radius: i32,
    ) -> Result<()> {
        self.len = 0;
        let (query, mut count_since_check) =
            ((cast(bounds.center_and_half_widths()), squared_radius), 0);
        for range in ranges {
            for batch in split_range(range.len(), BATCH_SIZE) {
                for column in self.columns.iter_mut().chain([&mut self.slots]) {
                    memory::ensure_len(column, self.len + batch.len() + 2 * LANES)?;
                }
                let batch = range.start + batch.start..range.start + batch.end;
                count_since_check += batch.len();
                match self.columns.len() {
                    2 => dispatch!(ctx.simd_level, simd => {
                        self.append_near_box::<2>(simd, source, batch, query)
                    }),
                    3 => dispatch!(ctx.simd_level, simd => {
                        self.append_near_box::<3>(simd, source, batch, query)
                    }),
                    _ => dispatch!(ctx.simd_level, simd => {
                        self.append_near_box::<4>(simd, source, batch, query)
                    }),
                }
                if count_since_check > 128 * BATCH_SIZE {
                    count_since_check = 0;
                    ctx.check_interrupt()?;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn append_near_box<const WORDS: usize>(
        &mut self,
        simd: impl Simd,
        source: &Self,
        range: Range<usize>,
        ([center, half_widths], squared_radius): ([[u32; MAX_AXES / 4]; 2], i32),
    ) {
        let vector_count = range.len().div_ceil(LANES);
        let source_columns: [&[Lanes]; WORDS] = std::array::from_fn(|word| {
            as_vectors(&source.columns[word], range.start, vector_count)
        });
        let source_slots = as_vectors(&source.slots, range.start, vector_count);
        let (mut len, capacity) = (self.len, self.slots.len());
        let columns: &mut [Vec<u32>; WORDS] =
            (&mut self.columns[..]).try_into().expect("WORDS equals the column count");
        let (target_columns, target_slots) =
            (columns.each_mut().map(|column| &mut column[..capacity]), &mut self.slots[..]);
        // Many masks are zero. Computing them first lets the second pass skip those without a
        // branch per vector.
        let mut masks = [0; BATCH_SIZE / LANES];
        let masks = &mut masks[..vector_count];
        for index in 0..vector_count {
            let points: [Lanes; WORDS] = std::array::from_fn(|word| source_columns[word][index]);
            masks[index] = simd.match_near_box(&points, &center, &half_widths, squared_radius);
        }
        masks[vector_count - 1] &= u16::MAX >> (vector_count * LANES - range.len());
        for first in (0..vector_count).step_by(64) {
            let group = &masks[first..vector_count.min(first + 64)];
            let nonzero_masks =
                group.iter().enumerate().fold(0, |nonzero_masks, (index, &mask)| {
                    nonzero_masks | u64::from(mask != 0) << index
                });
            for index in iter_set_bits(nonzero_masks) {
                let (mask, index) = (group[index], first + index);
                for word in 0..WORDS {
                    simd.compress(
                        &source_columns[word][index],
                        mask,
                        target_columns[word][len..]
                            .first_chunk_mut()
                            .expect("padded by one vector"),
                    );
                }
                simd.compress(
                    &source_slots[index],
                    mask,
                    target_slots[len..].first_chunk_mut().expect("padded by one vector"),
                );
                len += mask.count_ones() as usize;
            }
        }
        self.len = len;
    }
}

#[inline(always)]
fn as_vectors(column: &[u32], start: usize, count: usize) -> &[Lanes] {
    &column[start..].as_chunks().0[..count]
}
