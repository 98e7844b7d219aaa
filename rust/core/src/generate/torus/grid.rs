//! A cell list for low dimensions, which partitions some axes of the torus into cells.
//!
//! Each cell extends along the full length of axis 0 and is called a *pencil*. Its points are
//! sorted into bins along that axis, so a tile's candidates form a contiguous range in each nearby
//! pencil. If the radius is too large for cells to prune anything, one pencil holds all points.

use std::ops::Range;

use super::Points;
use crate::Result;
use crate::runtime::memory;
use crate::runtime::simd::LANES;

/// The grid's shape. Axis 0 runs along the pencils, and each of axes `1..=axes` is split into
/// `cells` cells.
#[derive(Clone, Copy)]
pub struct Grid {
    pub axes: usize,
    pub cells: usize,
    /// The number of bins along a pencil.
    pub bins: usize,
    radius: f64,
}

/// Approximate costs in CPU cycles. They affect speed only, never the result.
const COST_PER_RANGE: f64 = 22.0;
const COST_PER_AXIS: f64 = 0.4;
const POINTS_PER_BIN: f64 = 2.0;
/// Cells narrower than `radius / MAX_CELLS_PER_RADIUS` cost more than their extra pruning saves.
const MAX_CELLS_PER_RADIUS: usize = 4;

impl Grid {
    /// Returns the cheapest grid for `n` uniform points, and its estimated cycles per tile.
    pub fn plan(n: usize, dimension: usize, radius: f64) -> (Self, f64) {
        // The margin covers the bits that `find_partition` ignores, and rounding in the exact test.
        let radius = radius + (1.0 + (dimension as f64).sqrt()) / (1u64 << 32) as f64;
        let n = n.max(1) as f64;
        let evaluate = |axes: usize, cells: usize| {
            let points_per_pencil = n / libm::pow(cells as f64, axes as f64);
            let bins = (points_per_pencil / POINTS_PER_BIN).ceil() as usize;
            let grid = Self { axes, cells, bins, radius };
            (grid, grid.estimate_tile_cost(points_per_pencil, dimension))
        };
        let mut best = evaluate(0, 1);
        for axes in 1..dimension {
            let cells_for = |points_per_pencil: f64| {
                libm::pow(n / points_per_pencil, 1.0 / axes as f64) as usize
            };
            let max_cells = cells_for(LANES as f64);
            if max_cells < 4 {
                break;
            }
            let by_radius =
                (1..=MAX_CELLS_PER_RADIUS).map(|split| (split as f64 / radius) as usize);
            let cell_limit = max_cells.min((MAX_CELLS_PER_RADIUS as f64 / radius) as usize);
            for cells in by_radius.chain([cells_for(32.0), cells_for(128.0)]) {
                if (4..=cell_limit).contains(&cells) {
                    let plan = evaluate(axes, cells);
                    best = if plan.1 < best.1 { plan } else { best };
                }
            }
        }
        best
    }

    fn estimate_tile_cost(self, points_per_pencil: f64, dimension: usize) -> f64 {
        // The number of pencils at each squared gap, measured in cells.
        let mut pencils_by_gap = [0.0; MAX_CELLS_PER_RADIUS * MAX_CELLS_PER_RADIUS + 1];
        pencils_by_gap[0] = 1.0;
        for _ in 0..self.axes {
            let previous = std::mem::take(&mut pencils_by_gap);
            for (_, gap) in self.iter_nearby_cells(0) {
                pencils_by_gap
                    .iter_mut()
                    .skip(gap)
                    .zip(previous)
                    .for_each(|(count, previous_count)| *count += previous_count);
            }
        }
        let cost_per_point = 1.0 + COST_PER_AXIS * dimension as f64;
        let cost_at_gap = |gap| {
            let scanned_fraction = (LANES + 2 * self.bin_reach(gap)? * POINTS_PER_BIN as usize)
                as f64
                / points_per_pencil;
            Some(COST_PER_RANGE + cost_per_point * points_per_pencil * scanned_fraction.min(1.0))
        };
        let costs =
            pencils_by_gap.iter().enumerate().filter_map(|(gap, n)| Some(n * cost_at_gap(gap)?));
        // The last tile of a pencil is half empty on average.
        costs.sum::<f64>() * (1.0 + LANES as f64 / 2.0 / points_per_pencil)
    }

    pub fn pencil_count(self) -> usize {
        self.cells.pow(self.axes as u32)
    }

    /// Writes `[pencil * bins + bin, id]` to `out` for each of `ids`.
    #[inline(always)]
    pub fn compute_keys(self, points: &impl Points, ids: Range<usize>, out: &mut [[[u32; 2]; 1]]) {
        out.iter_mut().zip(ids).for_each(|(out, id)| *out = [[0, id as u32]]);
        for axis in (0..=self.axes).rev() {
            let parts = if axis == 0 { self.bins } else { self.cells };
            for [[key, id]] in out.iter_mut() {
                *key = *key * parts as u32
                    + find_partition(points.coordinate(*id, axis), parts) as u32;
            }
        }
    }

    /// Returns the number of leading coordinate bits that are typically redundant between a tile
    /// and its candidates.
    pub fn shared_prefix_bits(self, dimension: usize) -> u32 {
        let across = (self.cell_reach() + 1) as f64 / self.cells as f64;
        let along = 2.0 * (self.radius + LANES as f64 / self.bins as f64);
        let max_extent = if dimension == 1 { along } else { along.max(across) };
        if self.axes + 1 == dimension { ((0.5 / max_extent) as u32).max(1).ilog2() } else { 0 }
    }

    /// Returns the maximum distance to a neighbor along one axis, in cells.
    fn cell_reach(self) -> usize {
        (self.radius * self.cells as f64) as usize + 1
    }

    /// Iterates over `(cell, squared gap)` for the cells within reach of `cell` on one axis, in
    /// ascending order.
    fn iter_nearby_cells(self, cell: usize) -> impl Iterator<Item = (usize, usize)> {
        let (span, cells) = (self.cell_reach().min(self.cells), self.cells);
        expand_cyclic_range(cell..cell + 1, span, cells).into_iter().flatten().map(move |other| {
            let cell_distance = other.abs_diff(cell).min(cells - other.abs_diff(cell));
            (other, cell_distance.saturating_sub(1).pow(2))
        })
    }

    /// Returns the maximum distance to a neighbor in bins, for a pencil at squared gap `gap`, or
    /// `None` if that pencil is out of reach.
    pub fn bin_reach(self, gap: usize) -> Option<usize> {
        let remaining_squared_radius =
            self.radius.powi(2) - gap as f64 / (self.cells as f64).powi(2);
        (remaining_squared_radius >= 0.0)
            .then(|| (remaining_squared_radius.sqrt().min(1.0) * self.bins as f64) as usize + 1)
    }

    /// Writes `(first key, reach in bins)` to `out` for each pencil within reach of `pencil`, in
    /// ascending order.
    pub fn list_nearby_pencils(self, pencil: usize, out: &mut Vec<(usize, usize)>) -> Result<()> {
        out.clear();
        self.visit_axis(pencil, self.pencil_count(), (0, 0), out)
    }

    fn visit_axis(
        self,
        pencil: usize,
        stride: usize,
        (prefix, gap): (usize, usize),
        out: &mut Vec<(usize, usize)>,
    ) -> Result<()> {
        let Some(reach) = self.bin_reach(gap) else { return Ok(()) };
        if stride == 1 {
            return memory::push(out, (prefix * self.bins, reach));
        }
        let stride = stride / self.cells;
        self.iter_nearby_cells(pencil / stride % self.cells).try_for_each(|(cell, axis_gap)| {
            self.visit_axis(pencil, stride, (prefix * self.cells + cell, gap + axis_gap), out)
        })
    }
}

/// Returns the index of the interval that contains `coordinate`, among `parts` equal intervals.
#[inline(always)]
pub fn find_partition(coordinate: u64, parts: usize) -> usize {
    (((coordinate >> 32) * u64::from(parts as u32)) >> 32) as usize
}

/// Expands `range` by `reach` on both sides, modulo `size`. Returns two ascending, possibly empty
/// ranges.
#[inline(always)]
pub fn expand_cyclic_range(range: Range<usize>, reach: usize, size: usize) -> [Range<usize>; 2] {
    let end = range.end + reach;
    if range.len() + 2 * reach >= size {
        [0..size, 0..0]
    } else if range.start < reach {
        [0..end, range.start + size - reach..size]
    } else if end > size {
        [0..end - size, range.start - reach..size]
    } else {
        [range.start - reach..end, 0..0]
    }
}
