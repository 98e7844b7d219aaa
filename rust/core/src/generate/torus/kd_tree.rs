//! A k-d tree whose leaves are tiles, for dimensions in which a grid prunes poorly.
//!
//! The tree is implicit: each aligned run of `16 * 2^k` slots is a node with a bounding box. A
//! node's candidates are those of an ancestor that lie within the radius of the node's box, so most
//! points are rejected once for many tiles. These filters, and a first test against the tile's own
//! points, use wrapping 8-bit coordinates. Each pair is examined only from its later slot.
//!
//! Memory: 16 to 24 bytes per point, plus one copy of the graph while the earlier and later halves
//! of the rows are merged.

use std::borrow::BorrowMut;
use std::ops::Range;

use super::candidates::{Bounds, Candidates};
use super::tiles::{Hits, Tiles, with_tile};
use super::{Points, kd_order};
use crate::graph::csr::{Block, Csr};
use crate::runtime::context::tabulate;
use crate::runtime::memory;
use crate::runtime::simd::{Balls, LANES, Lanes, MAX_AXES, Simd, dispatch};
use crate::{Context, Result};

/// Candidate lists are kept at level 1 (pairs of tiles) and at every second level above it.
const MIN_LIST_LEVEL: usize = 1;
const LIST_LEVEL_STEP: usize = 2;
/// At or below this level, scanning a node's points costs little more than testing its children.
const MAX_SCAN_LEVEL: usize = 5;
/// The radius plus the rounding error must be less than 255 in 8-bit units.
const MAX_RADIUS: f64 = 0.95;

/// The grid cost per tile above which the tree is faster. The tree is slower to build and costs
/// more per edge. These constants affect speed only, never the result.
const BREAK_EVEN_CYCLES: f64 = 10_000.0;
const BREAK_EVEN_CYCLES_PER_NEIGHBOR: f64 = 200.0;

pub struct KdTree {
    /// Every point, in slot order.
    all_points: Candidates,
    /// The bounding boxes of each level's nodes. Level 0 holds the tiles.
    levels: Vec<Vec<Bounds>>,
    /// The levels that have a candidate list, ascending. Each node of the last one is a task.
    list_levels: Vec<usize>,
    dimension: usize,
    /// In 8-bit units.
    radius: f64,
}

impl KdTree {
    /// Returns whether the tree supports these parameters and is estimated to be faster than a grid
    /// that costs `grid_cost` cycles per tile.
    pub fn is_preferred(grid_cost: f64, n: usize, dimension: usize, radius: f64) -> bool {
        if !(5..=MAX_AXES).contains(&dimension) || radius > MAX_RADIUS {
            return false;
        }
        let half = dimension as f64 / 2.0;
        let ball_volume =
            libm::pow(std::f64::consts::PI * radius * radius, half) / libm::tgamma(half + 1.0);
        let degree = ball_volume * n as f64;
        // The grid needs half as much memory, so prefer it if the tree does not fit.
        n > LANES << MIN_LIST_LEVEL
            && grid_cost > BREAK_EVEN_CYCLES + BREAK_EVEN_CYCLES_PER_NEIGHBOR * degree
            && memory::ensure_available(
                (n as f64 * (8.0 * degree + 32.0 + 4.0 * dimension as f64)) as u128,
            )
            .is_ok()
    }

    /// Builds the tree and sorts `ids` into slot order. [`Self::is_preferred`] must hold.
    pub fn new(ctx: &Context, points: &impl Points, ids: &mut [u32]) -> Result<Self> {
        kd_order::sort(ctx, points, ids)?;
        let all_points = Candidates::from_points(ctx, points, ids)?;
        let tile_count = ids.len().div_ceil(LANES);
        let mut levels =
            vec![tabulate(ctx, tile_count, |tile| Bounds::from_points(&all_points.tile(tile)))?];
        while let Some(children) = levels.last().filter(|children| children.len() > 1) {
            let pairs = children.chunks(2).map(|pair| pair[0].union(pair[pair.len() - 1]));
            levels.push(memory::collect(pairs)?);
        }
        // Larger tasks reuse more filtering, but load balancing needs enough tasks.
        let top_level = (tile_count.ilog2() as usize / 2 + 2).min(levels.len() - 1);
        let list_levels = (MIN_LIST_LEVEL..=top_level).step_by(LIST_LEVEL_STEP).collect();
        Ok(Self {
            all_points,
            levels,
            list_levels,
            dimension: points.dimension(),
            radius: 256.0 * points.radius(),
        })
    }

    /// Returns the neighbors in earlier slots, for each slot of `tiles`. Slots that are not in the
    /// tree get empty rows.
    pub fn find_earlier_neighbors<P: Points>(
        &self,
        ctx: &Context,
        tiles: &Tiles<P>,
    ) -> Result<Csr> {
        let (n, included_count) = (tiles.ids.len(), self.all_points.slots().len());
        assert!(included_count <= n);
        Csr::build(
            ctx,
            (n, LANES << self.list_levels[self.list_levels.len() - 1]),
            n,
            |slots, block| {
                let included_slots = slots.start.min(included_count)..slots.end.min(included_count);
                let mut excluded_rows = included_slots.len()..slots.len();
                with_tile!(tiles, tile => dispatch!(ctx.simd_level, simd => {
                self.fill(ctx, simd, tiles, tile, included_slots, block)
            }), 3 4 5 6)?;
                excluded_rows.try_for_each(|_| block.push_with(0, |_| 0))
            },
        )
    }

    #[inline(always)]
    fn fill<P: Points>(
        &self,
        ctx: &Context,
        simd: impl Simd,
        tiles: &Tiles<P>,
        mut tile: impl BorrowMut<[Lanes]> + Clone,
        slots: Range<usize>,
        block: &mut Block,
    ) -> Result<()> {
        let mut lists: Vec<_> =
            self.list_levels.iter().map(|_| self.all_points.new_empty()).collect();
        let (mut candidates, mut hits) = (Vec::new(), Hits::default());
        for first in slots.clone().step_by(LANES) {
            ctx.check_interrupt_periodically(4 * first + 63)?;
            let tile_slots = first..slots.end.min(first + LANES);
            self.update_lists(ctx, first / LANES, &mut lists)?;
            let count = self.filter_near_tile(ctx, first / LANES, &lists[0], &mut candidates)?;
            let candidates = &candidates[..count];
            tiles.load(tile_slots.clone(), tile.borrow_mut());
            // Copy the tile: an array that is indexed by lane cannot stay in registers.
            let tile = tile.clone();
            // SAFETY: the tree contains only slots of `tiles`, and `with_tile!` sized `tile`.
            unsafe {
                tiles.scan(
                    ctx,
                    simd,
                    tile.borrow(),
                    (candidates.len(), |index| candidates[index] as usize),
                    &mut hits,
                )
            }?;
            hits.keep_earlier_neighbors(tile_slots.len());
            tiles.verify_hits(
                simd,
                tile.borrow(),
                tile_slots.clone(),
                P::IS_TORUS_EXACT,
                &mut hits,
            );
            hits.write_rows(simd, tile_slots, block)?;
        }
        Ok(())
    }

    /// Recomputes the `lists` of the nodes that start at `tile`. The other lists must be current.
    fn update_lists(&self, ctx: &Context, tile: usize, lists: &mut [Candidates]) -> Result<()> {
        let squared_radius = self.radius.powi(2).ceil() as i32;
        for (index, &level) in self.list_levels.iter().enumerate().rev() {
            if !tile.is_multiple_of(1 << level) {
                continue;
            }
            let (bounds, end) = (self.levels[level][tile >> level], (tile + (1 << level)) * LANES);
            let (list, ancestors) =
                lists[index..].split_first_mut().expect("a list for each level");
            if let Some(parent) = ancestors.first() {
                let earlier = 0..parent.count_before(end);
                list.select_near_box(ctx, parent, &[earlier], bounds, squared_radius)?;
            } else {
                list.select_near_box(
                    ctx,
                    &self.all_points,
                    &self.find_nearby_ranges(bounds, end, squared_radius)?,
                    bounds,
                    squared_radius,
                )?;
            }
        }
        Ok(())
    }

    /// Returns the sorted slot ranges, below `end`, of the scan-level nodes whose squared distance
    /// to `bounds` is at most `squared_radius`.
    fn find_nearby_ranges(
        &self,
        bounds: Bounds,
        end: usize,
        squared_radius: i32,
    ) -> Result<Vec<Range<usize>>> {
        let end = end.min(self.all_points.slots().len());
        let (mut ranges, mut pending) =
            (Vec::<Range<usize>>::new(), vec![(self.levels.len() - 1, 0)]);
        while let Some((level, node)) = pending.pop() {
            let slots = (node * LANES) << level..end.min(((node + 1) * LANES) << level);
            if slots.is_empty()
                || self.levels[level][node].squared_distance(bounds) > squared_radius
            {
                continue;
            }
            match ranges.last_mut() {
                _ if level > MAX_SCAN_LEVEL => {
                    pending.extend([(level - 1, 2 * node + 1), (level - 1, 2 * node)])
                }
                Some(last) if last.end == slots.start => last.end = slots.end,
                _ => memory::push(&mut ranges, slots)?,
            }
        }
        Ok(ranges)
    }

    /// Filters `list`, up to the last slot of `tile`, to the points that may be near a point of
    /// `tile`. Writes their slots to the front of `out` and returns their count.
    fn filter_near_tile(
        &self,
        ctx: &Context,
        tile: usize,
        list: &Candidates,
        out: &mut Vec<u32>,
    ) -> Result<usize> {
        let (count, [origin, spread]) =
            (list.count_before((tile + 1) * LANES), self.levels[0][tile].center_and_half_widths());
        // Each difference is off by less than one unit.
        let radius = self.radius + (self.dimension as f64).sqrt();
        dispatch!(ctx.simd_level, simd => {
            let balls = &Balls::new(&self.all_points.tile(tile), origin, spread, radius);
            match self.dimension.div_ceil(2) {
                3 => list.filter_in_balls::<3>(simd, count, balls, out),
                4 => list.filter_in_balls::<4>(simd, count, balls, out),
                5 => list.filter_in_balls::<5>(simd, count, balls, out),
                6 => list.filter_in_balls::<6>(simd, count, balls, out),
                7 => list.filter_in_balls::<7>(simd, count, balls, out),
                _ => list.filter_in_balls::<8>(simd, count, balls, out),
            }
        })
    }
}
