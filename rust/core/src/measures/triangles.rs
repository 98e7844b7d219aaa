//! Global triangle and wedge counts, from which the clustering coefficient follows.
//!
//! This is the forward algorithm (Schank and Wagner, "Finding, Counting and Listing all Triangles
//! in Large Graphs, an Experimental Study", WEA 2005). Each edge is directed toward its endpoint of
//! higher degree, so rows have `O(sqrt(m))` values and each triangle is found once, from its
//! lowest-ranked vertex.
//!
//! Memory: half a copy of the graph, plus one byte per vertex per thread.

use bytemuck::Zeroable;

use crate::graph::csr::Csr;
use crate::measures::wedges::WedgeBuffer;
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range, tabulate};
use crate::runtime::memory;
use crate::runtime::simd::dispatch;
use crate::{Context, Graph, Result};

#[derive(Debug, PartialEq, Eq)]
pub struct TriangleCounts {
    pub triangles: u128,
    /// Paths of two edges: the sum of `degree * (degree - 1) / 2`.
    pub wedges: u128,
}

pub fn count_triangles(ctx: &Context, graph: &Graph) -> Result<TriangleCounts> {
    let adjacency = &graph.adjacency;
    let closed_counts =
        count_closed_wedges(ctx, &orient_by_degree(ctx, adjacency)?, |closed| closed)?;
    let sums = ctx.fold(
        split_range(graph.vertex_count(), LIGHT_TASK_SIZE),
        || Ok([0; 2]),
        |[triangles, wedges], slots| {
            let pairs = |degree: u64| u128::from(degree * degree.saturating_sub(1) / 2);
            *triangles += u128::from(closed_counts[slots.clone()].iter().sum::<u64>());
            *wedges += slots.map(|slot| pairs(adjacency.degree(slot) as u64)).sum::<u128>();
            Ok(())
        },
    )?;
    let [triangles, wedges] = [0, 1].map(|index| sums.iter().map(|sums| sums[index]).sum());
    Ok(TriangleCounts { triangles, wedges })
}

/// The number of neighbor rows gathered at a time, which bounds the buffer size.
pub(crate) const ROWS_PER_GATHER: usize = 256;

/// Returns the rows per task for a kernel whose cost is quadratic in the row length.
pub(crate) fn compute_wedge_task_size(adjacency: &Csr) -> usize {
    let mean_degree = adjacency.values().len() / adjacency.row_count().max(1) + 1;
    adjacency.rows_per_task(2 * LIGHT_TASK_SIZE / mean_degree + 1)
}

/// Returns, for each row, `convert` of the number of two-edge paths that end at one of its
/// neighbors.
pub(crate) fn count_closed_wedges<T: Zeroable + Send>(
    ctx: &Context,
    adjacency: &Csr,
    convert: impl Fn(u64) -> T + Sync,
) -> Result<Vec<T>> {
    let n = adjacency.row_count();
    let mut counts = memory::zeroed(n)?;
    let task_size = compute_wedge_task_size(adjacency);
    let tasks = split_range(n, task_size).zip(counts.chunks_mut(task_size));
    let init = || Ok((memory::zeroed::<u8>(n)?, WedgeBuffer::default()));
    ctx.fold(tasks, init, |(is_neighbor, wedges), (slots, counts)| {
        let is_neighbor = &mut is_neighbor[..];
        dispatch!(ctx.simd_level, _ => {
            for (slot, count) in slots.zip(counts) {
                let row = adjacency.row(slot);
                adjacency.prefetch_neighbor_rows(slot);
                row.iter().for_each(|&neighbor| is_neighbor[neighbor as usize] = 1);
                let mut closed = 0;
                for middles in row.chunks(ROWS_PER_GATHER) {
                    let endpoints = wedges.gather(adjacency, middles, row)?;
                    let mark = |&endpoint: &u32| u64::from(is_neighbor[endpoint as usize]);
                    let (quads, rest) = endpoints.as_chunks();
                    for [a, b, c, d] in quads {
                        closed += (mark(a) + mark(b)) + (mark(c) + mark(d));
                    }
                    closed += rest.iter().map(mark).sum::<u64>();
                    if middles.len() == ROWS_PER_GATHER {
                        ctx.check_interrupt()?;
                    }
                }
                *count = convert(closed);
                row.iter().for_each(|&neighbor| is_neighbor[neighbor as usize] = 0);
            }
            Ok(())
        })
    })?;
    Ok(counts)
}

/// Keeps each edge only in the row of its lower-ranked endpoint. Rows remain sorted.
pub(crate) fn orient_by_degree(ctx: &Context, adjacency: &Csr) -> Result<Csr> {
    // Ranking by the logarithm of the degree is sufficient, and one byte per vertex fits in cache.
    let degree_classes = tabulate(ctx, adjacency.row_count(), |slot| {
        (adjacency.degree(slot) / 32 + 1).ilog2() as u8
    })?;
    let rank = |slot: u32| u64::from(degree_classes[slot as usize]) << 32 | u64::from(slot);
    let shape = (adjacency.row_count(), adjacency.rows_per_task(LIGHT_TASK_SIZE / 2));
    Csr::build(ctx, shape, adjacency.values().len() / 2, |mut slots, block| {
        slots.try_for_each(|slot| {
            let own_rank = rank(slot as u32);
            block.push_filtered(adjacency.row(slot), |neighbor| {
                (neighbor, rank(neighbor) > own_rank)
            })
        })
    })
}
