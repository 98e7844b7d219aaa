//! Tests a *tile* of 16 consecutive points against candidates, and writes the tile's rows.
//!
//! Distances are computed in 16-bit coordinates, where integer overflow implements the torus
//! wrap-around. Only pairs within the quantization error of the radius are verified in full
//! precision.

use std::ops::Range;

use super::Points;
use crate::graph::csr::Block;
use crate::graph::permutation::Permutation;
use crate::runtime::bitmap::iter_set_bits;
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range};
use crate::runtime::memory;
use crate::runtime::simd::{LANES, Lanes, Simd, dispatch};
use crate::{Context, Result};

/// Candidates processed per capacity check and interrupt check.
const BATCH_SIZE: usize = 1 << 12;

/// The quantized points, in slot order.
pub struct Tiles<'a, P> {
    pub points: &'a P,
    pub ids: Permutation,
    pub quantizer: Quantizer,
    /// `quantizer.words` words for each slot.
    packed: Vec<u32>,
}

/// `with_tile!(tiles, tile => kernel(tile))` evaluates the expression with a zeroed tile. In low
/// dimensions the tile is a fixed-size array, so it can stay in registers.
macro_rules! with_tile {
    ($tiles:expr, $tile:ident => $kernel:expr) => {
        with_tile!($tiles, $tile => $kernel, 1 2 3 4 5 6)
    };
    ($tiles:expr, $tile:ident => $kernel:expr, $($words:literal)+) => {
        match $tiles.quantizer.words {
            $($words => {
                let $tile = [[0; LANES]; $words];
                $kernel
            })+
            words => {
                let $tile = memory::zeroed::<Lanes>(words)?;
                $kernel
            }
        }
    };
}
pub(super) use with_tile;

/// The 16-bit quantization of coordinates, and the squared-distance bounds that follow from it.
pub struct Quantizer {
    pub words: usize,
    /// The number of leading bits dropped, because the grid has already matched them.
    pub prefix_bits: u32,
    shift: u32,
    /// A pair at this squared distance or more is outside the radius.
    outer_bound: i32,
    /// A pair below this squared distance is inside the radius, unless dropping the prefix bits
    /// aliased its points.
    inner_bound: i32,
}

impl Quantizer {
    fn new(dimension: usize, radius: f64, prefix_bits: u32) -> Self {
        let shift = dimension.ilog2().div_ceil(2);
        let scaled_radius = radius * (1u64 << (16 + prefix_bits - shift)) as f64;
        // Each difference is off by at most one unit.
        let error = (dimension as f64).sqrt() + 0.5;
        Self {
            words: dimension.div_ceil(2),
            prefix_bits,
            shift,
            outer_bound: ((scaled_radius + error).powi(2) + 1.0) as i32,
            inner_bound: (scaled_radius - error).max(0.0).powi(2) as i32,
        }
    }
}

/// The candidates near at least one point of a tile, each with a mask of the matching lanes.
#[derive(Default)]
pub struct Hits {
    slots: Vec<u32>,
    lanes: Vec<u32>,
    len: usize,
}

impl<'a, P: Points> Tiles<'a, P> {
    /// Quantizes the points `ids`, dropping the first `prefix_bits` bits of each coordinate.
    pub fn new(ctx: &Context, points: &'a P, ids: Vec<u32>, prefix_bits: u32) -> Result<Self> {
        let quantizer = Quantizer::new(points.dimension(), points.radius(), prefix_bits);
        let mut packed = memory::zeroed(ids.len() * quantizer.words)?;
        let task_size = LIGHT_TASK_SIZE / 4 / quantizer.words;
        let tasks = ids.chunks(task_size).zip(packed.chunks_mut(task_size * quantizer.words));
        ctx.for_each(tasks, |(ids, packed)| {
            dispatch!(ctx.simd_level, _ => pack(points, &quantizer, ids, packed));
            Ok(())
        })?;
        Ok(Self { points, ids: Permutation::new(ids), quantizer, packed })
    }

    /// Loads the points of `tile_slots`, at most 16, into the lanes of `tile`.
    #[inline(always)]
    pub fn load(&self, tile_slots: Range<usize>, tile: &mut [Lanes]) {
        let words = tile.len();
        let packed = &self.packed[tile_slots.start * words..tile_slots.end * words];
        for (lane, point) in packed.chunks_exact(words).enumerate() {
            tile.iter_mut().zip(point).for_each(|(lanes, &word)| lanes[lane % LANES] = word);
        }
    }

    /// Appends to `hits` each of `candidate(0..count)` that may be near a point of `tile`.
    ///
    /// # Safety
    ///
    /// Every candidate must be a valid slot, and `tile.len()` must equal `self.quantizer.words`.
    #[inline(always)]
    pub unsafe fn scan(
        &self,
        ctx: &Context,
        simd: impl Simd,
        tile: &[Lanes],
        (count, candidate): (usize, impl Fn(usize) -> usize),
        hits: &mut Hits,
    ) -> Result<()> {
        let (words, packed, Quantizer { shift, outer_bound, .. }) =
            (tile.len(), &self.packed[..], &self.quantizer);
        let (shift, outer_bound, mut start) = (*shift, *outer_bound, 0);
        loop {
            let batch = start..count.min(start + BATCH_SIZE);
            memory::ensure_len(&mut hits.slots, hits.len + batch.len() + LANES)?;
            memory::ensure_len(&mut hits.lanes, hits.slots.len())?;
            let slots = &mut hits.slots[..];
            let (lanes, mut len) = (&mut hits.lanes[..slots.len()], hits.len);
            assert!(len + batch.len() <= slots.len());
            for index in batch.clone() {
                let candidate_slot = candidate(index);
                // SAFETY: `packed` has `words` items per slot. `len` grows by at most one per
                // candidate, and the assertion above checked the capacity.
                let (point, slot, lane_mask) = unsafe {
                    let point =
                        packed.get_unchecked(candidate_slot * words..(candidate_slot + 1) * words);
                    (point, slots.get_unchecked_mut(len), lanes.get_unchecked_mut(len))
                };
                (*slot, *lane_mask) =
                    (candidate_slot as u32, simd.match_near_point(tile, point, shift, outer_bound));
                len += usize::from(*lane_mask != 0);
            }
            hits.len = len;
            if batch.end == count {
                return Ok(());
            }
            start = batch.end;
            ctx.check_interrupt()?;
        }
    }

    /// Verifies in full precision the hits between the inner and outer bounds, and clears those
    /// that fail. Verifies all hits unless `is_quantization_exact`.
    #[inline(always)]
    pub fn verify_hits(
        &self,
        simd: impl Simd,
        tile: &[Lanes],
        tile_slots: Range<usize>,
        is_quantization_exact: bool,
        hits: &mut Hits,
    ) {
        let (words, active_lanes) = (tile.len(), (1 << tile_slots.len()) - 1);
        let (shift, inner_bound) = (
            self.quantizer.shift,
            if is_quantization_exact { self.quantizer.inner_bound } else { 0 },
        );
        for (&slot, lanes) in hits.slots[..hits.len].iter().zip(&mut hits.lanes) {
            let point = &self.packed[slot as usize * words..][..words];
            for lane in iter_set_bits(
                (*lanes & active_lanes & !simd.match_near_point(tile, point, shift, inner_bound))
                    .into(),
            ) {
                let is_adjacent = self
                    .points
                    .are_adjacent(self.ids[tile_slots.start + lane], self.ids[slot as usize]);
                *lanes &= !(u32::from(!is_adjacent) << lane);
            }
        }
    }
}

impl Hits {
    /// Keeps each pair within the tile only in the row of its later point. The last `len` hits must
    /// be the tile's own points.
    pub fn keep_earlier_neighbors(&mut self, len: usize) {
        let tile_slots = &mut self.lanes[self.len - len..self.len];
        tile_slots.iter_mut().enumerate().for_each(|(lane, lanes)| *lanes &= u32::MAX << lane);
    }

    /// Appends a row to `block` for each of `tile_slots`, and clears the hits. The hits must be
    /// sorted and include `tile_slots`.
    #[inline(always)]
    pub fn write_rows(
        &mut self,
        simd: impl Simd,
        tile_slots: Range<usize>,
        block: &mut Block,
    ) -> Result<()> {
        // Remove self-loops: every point matches itself.
        let first =
            self.slots[..self.len].partition_point(|&slot| (slot as usize) < tile_slots.start);
        for (lane, lanes) in self.lanes[first..first + tile_slots.len()].iter_mut().enumerate() {
            *lanes &= !(1 << lane);
        }
        self.lanes[self.len..self.len + LANES].fill(0);
        let padded_len = std::mem::take(&mut self.len).next_multiple_of(LANES);
        let (slots, lanes) =
            (self.slots[..padded_len].as_chunks().0, self.lanes[..padded_len].as_chunks().0);
        for lane in 0..tile_slots.len() {
            block.push_with(
                padded_len,
                #[inline(always)]
                |row| {
                    let mut len = 0;
                    for (slots, lanes) in slots.iter().zip(lanes) {
                        let out = row[len..]
                            .first_chunk_mut()
                            .expect("the row has capacity for every hit");
                        len += simd.compress_by_tag(slots, lanes, 1 << lane, out);
                    }
                    len
                },
            )?;
        }
        Ok(())
    }
}

#[inline(always)]
fn pack(points: &impl Points, quantizer: &Quantizer, ids: &[u32], packed: &mut [u32]) {
    for range in split_range(ids.len(), 256) {
        let packed = &mut packed[range.start * quantizer.words..range.end * quantizer.words];
        for word in 0..quantizer.words {
            let mut column = [0; 256];
            for axis in 2 * word..points.dimension().min(2 * word + 2) {
                for (out, &id) in column.iter_mut().zip(&ids[range.clone()]) {
                    *out = *out << 16
                        | (points.coordinate(id, axis) << quantizer.prefix_bits >> 48) as u32;
                }
            }
            let rows = packed.chunks_exact_mut(quantizer.words);
            rows.zip(column).for_each(|(row, value)| row[word] = value);
        }
    }
}
