//! Sorts points into a [`Grid`], and finds their neighbors one tile at a time.

use std::borrow::BorrowMut;
use std::ops::Range;

use super::Points;
use super::grid::{Grid, expand_cyclic_range, find_partition};
use super::tiles::{Hits, Tiles, with_tile};
use crate::graph::csr::Block;
use crate::graph::group::group_by_key;
use crate::runtime::memory;
use crate::runtime::simd::{LANES, Lanes, Simd, dispatch};
use crate::{Context, Result};

pub struct GridIndex<'a, P> {
    pub tiles: Tiles<'a, P>,
    grid: Grid,
    /// The first slot of each bin. An extra, final bin holds the excluded points.
    starts: Vec<usize>,
}

impl<'a, P: Points> GridIndex<'a, P> {
    pub fn new(
        ctx: &Context,
        points: &'a P,
        grid: Grid,
        n: usize,
        excluded: &[u32],
    ) -> Result<Self> {
        let key_count = grid.pencil_count() * grid.bins;
        let produce_keys = |ids: Range<usize>, out: &mut [[[u32; 2]; 1]]| {
            dispatch!(ctx.simd_level, _ => grid.compute_keys(points, ids.clone(), out));
            let excluded = &excluded[excluded.partition_point(|&id| (id as usize) < ids.start)..];
            for &id in excluded.iter().take_while(|&&id| (id as usize) < ids.end) {
                out[id as usize - ids.start] = [[key_count as u32, id]];
            }
            Ok(())
        };
        let (starts, ids) =
            group_by_key(ctx, key_count + 1, n, produce_keys, |_, _| ())?.into_parts();
        let tiles = Tiles::new(ctx, points, ids, grid.shared_prefix_bits(points.dimension()))?;
        Ok(Self { tiles, grid, starts })
    }

    /// Appends the sorted rows of `slots` to `block`.
    pub fn fill(&self, ctx: &Context, slots: Range<usize>, block: &mut Block) -> Result<()> {
        with_tile!(self.tiles, tile => dispatch!(ctx.simd_level, simd => {
            self.fill_rows(ctx, simd, tile, slots, block)
        }))
    }

    #[inline(always)]
    fn fill_rows(
        &self,
        ctx: &Context,
        simd: impl Simd,
        mut tile: impl BorrowMut<[Lanes]> + Clone,
        slots: Range<usize>,
        block: &mut Block,
    ) -> Result<()> {
        let (tiles, grid, starts) = (&self.tiles, self.grid, &self.starts[..]);
        let included_count = starts[starts.len() - 2];
        let (mut hits, mut nearby_pencils) = (Hits::default(), Vec::new());
        let (mut first, mut pencil_end) = (slots.start, 0);
        while first < slots.end.min(included_count) {
            if first >= pencil_end {
                let mut key = [[[0; 2]]];
                let id = tiles.ids[first] as usize;
                grid.compute_keys(tiles.points, id..id + 1, &mut key);
                let pencil = key[0][0][0] as usize / grid.bins;
                pencil_end = starts[(pencil + 1) * grid.bins];
                grid.list_nearby_pencils(pencil, &mut nearby_pencils)?;
            }
            let tile_slots = first..(first + LANES).min(pencil_end).min(slots.end);
            first = tile_slots.end;
            tiles.load(tile_slots.clone(), tile.borrow_mut());
            // Copy the tile: an array that is indexed by lane cannot stay in registers.
            let tile = tile.clone();
            let tile = tile.borrow();

            let bin = |slot: usize| {
                find_partition(tiles.points.coordinate(tiles.ids[slot], 0), grid.bins)
            };
            let tile_bins = bin(tile_slots.start)..bin(tile_slots.end - 1) + 1;
            let mut max_bin_distance = 0;
            for &(base, reach) in &nearby_pencils {
                max_bin_distance = max_bin_distance.max(tile_bins.len() + reach);
                for bins in expand_cyclic_range(tile_bins.clone(), reach, grid.bins) {
                    if !bins.is_empty() {
                        let (start, end) = (starts[base + bins.start], starts[base + bins.end]);
                        // SAFETY: the bins contain only valid slots, and `with_tile!` sized `tile`.
                        unsafe {
                            tiles.scan(
                                ctx,
                                simd,
                                tile,
                                (end - start, |index| start + index),
                                &mut hits,
                            )
                        }?;
                    }
                }
            }
            // Dropping the prefix bits aliases points that are too many bins apart.
            let prefix_bits = tiles.quantizer.prefix_bits;
            let is_alias_free =
                prefix_bits == 0 || (max_bin_distance + 1) << (prefix_bits + 1) < grid.bins;
            tiles.verify_hits(
                simd,
                tile,
                tile_slots.clone(),
                P::IS_TORUS_EXACT && is_alias_free,
                &mut hits,
            );
            hits.write_rows(simd, tile_slots, block)?;
        }
        (first..slots.end).try_for_each(|_| block.push_with(0, |_| 0))
    }
}
