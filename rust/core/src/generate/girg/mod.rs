//! Threshold geometric inhomogeneous random graphs (GIRGs) on the torus, in the maximum norm.
//!
//! Coordinates are 32-bit fixed-point numbers. Each vertex has a *reach*, proportional to the d-th
//! root of its weight. Two vertices are adjacent if their distance is less than the product of
//! their reaches, which is exact in an `f64`.
//!
//! Vertices are split into layers, within which weights differ by a factor of about 2. Slots are
//! ordered by layer, heaviest first, and then by cell. A vertex searches only the later slots, so a
//! constant fraction of its candidates are neighbors. Under a power law the layers grow
//! geometrically, so the mean vertex searches a constant number of them, and the expected time is
//! linear for a fixed dimension. A transposition supplies the other direction of each edge.

mod layer;

use std::ops::Range;

use crate::generate::botnet::plant_botnet;
use crate::generate::torus::check_dimension;
use crate::graph::check_vertex_count;
use crate::graph::csr::{Block, Csr};
use crate::graph::group::{Pair, group_by_key, transpose};
use crate::graph::permutation::Permutation;
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range, tabulate};
use crate::runtime::error::require;
use crate::runtime::memory;
use crate::runtime::random::RandomStream;
use crate::{Context, Graph, Result};
use layer::Layer;

const MAX_LAYERS: usize = 64;
/// Small, because the first slots are the hubs.
const SLOTS_PER_SEARCH_TASK: usize = 512;

#[derive(Clone, Copy)]
pub struct Girg<'a> {
    /// The reach of each id.
    pub reaches: &'a [f32],
    pub dimension: usize,
    /// The mean probability of an edge, which is also that of each of a bot's edges.
    pub p: f64,
}

/// The vertices in slot order.
struct SortedVertices {
    layers: Vec<Layer>,
    /// The ids in each cell. An id's index in the values is its slot.
    cells: Csr,
    reaches: Vec<f32>,
    /// Row-major.
    coordinates: Vec<u32>,
}

impl Girg<'_> {
    /// Samples a graph with `bot_count` bots. Returns the graph and the sorted bot ids.
    ///
    /// The positions are those of `Model::compute_positions` for `seed`, truncated to 32 bits.
    pub fn sample(self, ctx: &Context, bot_count: usize, seed: u64) -> Result<(Graph, Vec<u32>)> {
        let n = self.reaches.len();
        check_vertex_count(n)?;
        check_dimension(self.dimension)?;
        let is_valid = |reach: &f32| reach.is_finite() && reach.is_sign_positive();
        require(n > 0 && self.reaches.iter().all(is_valid), || {
            "reaches must be one or more finite, non-negative numbers".into()
        })?;
        let edge_capacity = (0.52 * self.p * n as f64 * n as f64) as usize;
        memory::ensure_available(
            16 * edge_capacity as u128 + (40 + 4 * self.dimension as u128) * n as u128,
        )?;

        let vertices = self.sort_vertices(ctx, RandomStream::new(seed).substream(0))?;
        let later = Csr::build(ctx, (n, SLOTS_PER_SEARCH_TASK), edge_capacity, |slots, block| {
            // Constant arguments specialize the inlined search.
            match self.dimension {
                1 => vertices.find_later_neighbors(ctx, 1, slots, block),
                2 => vertices.find_later_neighbors(ctx, 2, slots, block),
                dimension => vertices.find_later_neighbors(ctx, dimension, slots, block),
            }
        })?;
        let ids = Some(Permutation::new(vertices.cells.into_parts().1));
        let graph = Graph { adjacency: symmetrize(ctx, later)?, ids };
        if bot_count == 0 {
            return Ok((graph, Vec::new()));
        }
        plant_botnet(ctx, &graph, bot_count, self.p, seed)
    }

    fn sort_vertices(self, ctx: &Context, stream: RandomStream) -> Result<SortedVertices> {
        let Self { reaches, dimension, .. } = self;
        let get_coordinate = |id: usize, axis: usize| {
            (stream.draw_at(id as u64 * dimension as u64 + axis as u64) >> 32) as u32
        };
        // The bits of a positive float are a piecewise linear approximation of its logarithm.
        let min_bits = reaches.iter().map(|reach| reach.to_bits()).min().unwrap_or(0);
        let get_weight_class = |reach: f32| {
            let scaled_log = u64::from(reach.to_bits() - min_bits) * dimension as u64;
            ((scaled_log >> (f32::MANTISSA_DIGITS - 1)) as usize).min(MAX_LAYERS - 1)
        };
        let mut classes = [(0usize, 0u32); MAX_LAYERS];
        for &reach in reaches {
            let (count, max_bits) = &mut classes[get_weight_class(reach)];
            (*count, *max_bits) = (*count + 1, reach.to_bits().max(*max_bits));
        }
        let (mut layers, mut layer_by_class, mut cell_count) = (Vec::new(), [0; MAX_LAYERS], 0);
        for (class, &(count, max_bits)) in classes.iter().enumerate().rev() {
            if count > 0 {
                let layer =
                    Layer::new(cell_count, count, f32::from_bits(max_bits).into(), dimension);
                (layer_by_class[class], cell_count) = (layers.len(), layer.cells.end);
                layers.push(layer);
            }
        }

        let produce_cells = |ids: Range<usize>, out: &mut [[Pair; 1]]| {
            for (id, out) in ids.zip(out) {
                let layer = &layers[layer_by_class[get_weight_class(reaches[id])]];
                *out = [[layer.find_cell(|axis| get_coordinate(id, axis)) as u32, id as u32]];
            }
            Ok(())
        };
        let cells = group_by_key(ctx, cell_count, reaches.len(), produce_cells, |_, _| ())?;
        let ids = cells.values();
        let mut coordinates: Vec<u32> = memory::zeroed(ids.len() * dimension)?;
        let chunks = coordinates.chunks_mut(LIGHT_TASK_SIZE * dimension);
        ctx.for_each(split_range(ids.len(), LIGHT_TASK_SIZE).zip(chunks), |(slots, out)| {
            for (&id, point) in ids[slots].iter().zip(out.chunks_exact_mut(dimension)) {
                for (axis, coordinate) in point.iter_mut().enumerate() {
                    *coordinate = get_coordinate(id as usize, axis);
                }
            }
            Ok(())
        })?;
        let reaches = tabulate(ctx, ids.len(), |slot| reaches[ids[slot] as usize])?;
        Ok(SortedVertices { layers, cells, reaches, coordinates })
    }
}

impl SortedVertices {
    /// Appends a row to `block` for each of `slots`: its neighbors in later slots, sorted.
    #[inline(always)]
    fn find_later_neighbors(
        &self,
        ctx: &Context,
        dimension: usize,
        slots: Range<usize>,
        block: &mut Block,
    ) -> Result<()> {
        let (cell_starts, mut layers) = (self.cells.offsets(), &self.layers[..]);
        let mut candidates: Vec<Range<usize>> = Vec::new();
        for slot in slots {
            while cell_starts[layers[0].cells.end] <= slot {
                layers = &layers[1..];
            }
            let point = &self.coordinates[slot * dimension..][..dimension];
            let (reach, mut candidate_count) = (f64::from(self.reaches[slot]), 0);
            candidates.clear();
            for layer in layers {
                layer.visit_cells(point, reach, &mut |cells: Range<usize>| {
                    let range = cell_starts[cells.start].max(slot + 1)..cell_starts[cells.end];
                    if !range.is_empty() {
                        candidate_count += range.len();
                        candidates.push(range);
                    }
                });
            }
            if candidate_count * dimension > LIGHT_TASK_SIZE {
                ctx.check_interrupt()?;
            }
            block.push_with(candidate_count, |out| {
                let mut len = 0;
                for range in &candidates {
                    let points = &self.coordinates[range.start * dimension..range.end * dimension];
                    let others = points.chunks_exact(dimension).zip(&self.reaches[range.clone()]);
                    for (other_slot, (other_point, &other_reach)) in range.clone().zip(others) {
                        let distance = f64::from(compute_distance(point, other_point));
                        out[len] = other_slot as u32;
                        len += usize::from(distance < reach * f64::from(other_reach));
                    }
                }
                len
            })?;
        }
        Ok(())
    }
}

#[inline(always)]
fn compute_distance(a: &[u32], b: &[u32]) -> u32 {
    let distances = a.iter().zip(b).map(|(&x, &y)| x.wrapping_sub(y).cast_signed().unsigned_abs());
    distances.fold(0, u32::max)
}

/// Returns the sum of the strictly upper triangular matrix `later` and its transpose.
fn symmetrize(ctx: &Context, later: Csr) -> Result<Csr> {
    let earlier = transpose(ctx, &later)?;
    let shape = (later.row_count(), later.rows_per_task(LIGHT_TASK_SIZE / 4));
    Csr::build(ctx, shape, 2 * later.values().len(), |slots, block| {
        for slot in slots {
            let (earlier_row, later_row) = (earlier.row_range(slot), later.row_range(slot));
            let (earlier_len, len) = (earlier_row.len(), earlier_row.len() + later_row.len());
            block.push_with(len + SHORT_ROW_LEN, |out| {
                copy_row(earlier.values(), earlier_row, out);
                copy_row(later.values(), later_row, &mut out[earlier_len..]);
                len
            })?;
        }
        Ok(())
    })
}

const SHORT_ROW_LEN: usize = 16;

/// Copies `values[row]` to `out`, and may overwrite up to [`SHORT_ROW_LEN`] further values: a copy
/// of constant length avoids a mispredicted branch per row.
#[inline(always)]
fn copy_row(values: &[u32], row: Range<usize>, out: &mut [u32]) {
    match values[row.start..].first_chunk::<SHORT_ROW_LEN>() {
        Some(chunk) if row.len() <= SHORT_ROW_LEN => out[..SHORT_ROW_LEN].copy_from_slice(chunk),
        _ => out[..row.len()].copy_from_slice(&values[row]),
    }
}
