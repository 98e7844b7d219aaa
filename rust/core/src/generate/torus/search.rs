//! Selects the grid or the k-d tree, and produces adjacency rows from it.

use std::ops::Range;

use super::Points;
use super::grid::Grid;
use super::grid_index::GridIndex;
use super::kd_tree::KdTree;
use super::tiles::Tiles;
use crate::graph::csr::{Block, Csr};
use crate::graph::group::transpose;
use crate::graph::permutation::Permutation;
use crate::runtime::context::LIGHT_TASK_SIZE;
use crate::runtime::memory;
use crate::runtime::simd::LANES;
use crate::{Context, Result};

/// Target cost of one grid task, in CPU cycles.
const TARGET_TASK_CYCLES: f64 = 2e5;

pub struct NeighborSearch<'a, P> {
    backend: Backend<'a, P>,
    pub slots_per_task: usize,
}

enum Backend<'a, P> {
    /// Rows are computed on demand.
    Grid(GridIndex<'a, P>),
    /// Rows are precomputed: the neighbors in earlier slots, and those in later slots.
    Tree(Permutation, [Csr; 2]),
}

impl<'a, P: Points> NeighborSearch<'a, P> {
    /// Indexes `n` points. The `excluded` ids, which must be sorted, get the last slots and no
    /// neighbors.
    pub fn new(ctx: &Context, points: &'a P, n: usize, excluded: &[u32]) -> Result<Self> {
        let (dimension, radius, included_count) =
            (points.dimension(), points.radius(), n - excluded.len());
        let (grid, tile_cost) = Grid::plan(included_count, dimension, radius);
        if KdTree::is_preferred(tile_cost, included_count, dimension, radius) {
            let (mut ids, mut skipped) = (memory::with_capacity(n)?, excluded.iter().peekable());
            ids.extend((0..n as u32).filter(|id| skipped.next_if_eq(&id).is_none()));
            let tree = KdTree::new(ctx, points, &mut ids)?;
            ids.extend(excluded);
            let tiles = Tiles::new(ctx, points, ids, 0)?;
            let earlier = tree.find_earlier_neighbors(ctx, &tiles)?;
            let ids = { tiles }.ids;
            drop(tree);
            let (later, slots_per_task) =
                (transpose(ctx, &earlier)?, earlier.rows_per_task(LIGHT_TASK_SIZE / 4));
            return Ok(Self { backend: Backend::Tree(ids, [earlier, later]), slots_per_task });
        }
        let slots_per_task = LANES * ((TARGET_TASK_CYCLES / tile_cost) as usize).clamp(1, 128);
        Ok(Self {
            backend: Backend::Grid(GridIndex::new(ctx, points, grid, n, excluded)?),
            slots_per_task,
        })
    }

    /// The id in each slot.
    pub(crate) fn ids(&self) -> &Permutation {
        match &self.backend {
            Backend::Grid(grid_index) => &grid_index.tiles.ids,
            Backend::Tree(ids, _) => ids,
        }
    }

    pub(crate) fn into_ids(self) -> Permutation {
        match self.backend {
            Backend::Grid(grid_index) => grid_index.tiles.ids,
            Backend::Tree(ids, _) => ids,
        }
    }

    /// Appends the sorted rows of `slots` to `block`.
    pub fn fill(&self, ctx: &Context, mut slots: Range<usize>, block: &mut Block) -> Result<()> {
        match &self.backend {
            Backend::Grid(grid_index) => grid_index.fill(ctx, slots, block),
            Backend::Tree(_, [earlier, later]) => slots.try_for_each(|slot| {
                let (earlier, later) = (earlier.row(slot), later.row(slot));
                block.push_with(earlier.len() + later.len(), |row| {
                    row[..earlier.len()].copy_from_slice(earlier);
                    row[earlier.len()..].copy_from_slice(later);
                    row.len()
                })
            }),
        }
    }
}
