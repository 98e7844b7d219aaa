//! A grid over the vertices of one weight class.

use std::ops::Range;

/// Further axes are left to the exact test, since each multiplies the rows of cells to visit.
const MAX_GRID_AXES: usize = 8;
/// Keeps the product of a coordinate and a cell count within an `i64`.
const MAX_CELLS_PER_AXIS: usize = 1 << 30;
/// The circumference of the torus, in coordinate units.
const CIRCUMFERENCE: f64 = (1u64 << 32) as f64;

/// A row-major grid with about one vertex per cell. The last axis has the finest cells, because a
/// run of cells along it is one range of slots.
pub struct Layer {
    pub max_reach: f64,
    /// This layer's cells, among those of all layers.
    pub cells: Range<usize>,
    cells_per_axis: Vec<usize>,
}

impl Layer {
    pub fn new(first_cell: usize, vertex_count: usize, max_reach: f64, dimension: usize) -> Self {
        let axis_count = dimension.min(MAX_GRID_AXES);
        let max_cells = libm::pow(vertex_count as f64, 1.0 / axis_count as f64);
        let coarse_cells = (CIRCUMFERENCE / (max_reach * max_reach)).min(max_cells).max(1.0);
        let mut cells_per_axis = vec![coarse_cells as usize; axis_count - 1];
        let row_count: usize = cells_per_axis.iter().product();
        let row_length = (vertex_count / row_count).clamp(1, MAX_CELLS_PER_AXIS);
        cells_per_axis.push(row_length);
        Self { max_reach, cells: first_cell..first_cell + row_count * row_length, cells_per_axis }
    }

    #[inline(always)]
    pub fn find_cell(&self, get_coordinate: impl Fn(usize) -> u32) -> usize {
        let axes = self.cells_per_axis.iter().enumerate();
        self.cells.start
            + axes.fold(0, |cell, (axis, &count)| {
                cell * count + ((u64::from(get_coordinate(axis)) * count as u64) >> 32) as usize
            })
    }

    /// Calls `visit` with disjoint, ascending ranges of cells that cover every vertex of this layer
    /// that can be adjacent to a vertex at `point` with `reach`.
    #[inline(always)]
    pub fn visit_cells(&self, point: &[u32], reach: f64, visit: &mut impl FnMut(Range<usize>)) {
        let radius = (reach * self.max_reach).min(CIRCUMFERENCE / 2.0) as i64;
        if point.len() == 1 {
            self.visit_row(0, point[0], self.cells_per_axis[0], radius, visit);
        } else {
            self.visit_rows(0, 0, point, radius, visit);
        }
    }

    fn visit_rows(
        &self,
        axis: usize,
        prefix: usize,
        point: &[u32],
        radius: i64,
        visit: &mut impl FnMut(Range<usize>),
    ) {
        let (count, last_axis) = (self.cells_per_axis[axis], self.cells_per_axis.len() - 1);
        for cell in find_cell_ranges(point[axis], count, radius).into_iter().flatten() {
            let row = prefix * count + cell;
            if axis + 1 == last_axis {
                self.visit_row(
                    row,
                    point[last_axis],
                    self.cells_per_axis[last_axis],
                    radius,
                    visit,
                );
            } else {
                self.visit_rows(axis + 1, row, point, radius, visit);
            }
        }
    }

    #[inline(always)]
    fn visit_row(
        &self,
        row: usize,
        center: u32,
        row_length: usize,
        radius: i64,
        visit: &mut impl FnMut(Range<usize>),
    ) {
        let start = self.cells.start + row * row_length;
        let [first, second] = find_cell_ranges(center, row_length, radius);
        visit(start + first.start..start + first.end);
        if !second.is_empty() {
            visit(start + second.start..start + second.end);
        }
    }
}

/// Returns the cells within `radius` of `center` on an axis of `count` cells, in ascending order.
/// The second range is empty unless the interval wraps around.
#[inline(always)]
fn find_cell_ranges(center: u32, count: usize, radius: i64) -> [Range<usize>; 2] {
    let find_cell = |offset: i64| ((i64::from(center) + offset) * count as i64) >> 32;
    let (start, end, count) = (find_cell(-radius), find_cell(radius) + 1, count as i64);
    let ranges = if end - start >= count {
        [0..count, 0..0]
    } else if start < 0 {
        [0..end, start + count..count]
    } else if end > count {
        [0..end - count, start..count]
    } else {
        [start..end, 0..0]
    };
    ranges.map(|range| range.start as usize..range.end as usize)
}
