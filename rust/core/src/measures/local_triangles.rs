//! Per-vertex triangle counts, and the queries that the model checks run on them.
//!
//! Memory: 4 bytes per vertex. The forward algorithm, used for all graphs except sampled ones
//! without hubs, also needs half a copy of the graph and 4 bytes per vertex per thread.

use crate::graph::csr::Csr;
use crate::measures::triangles::{
    ROWS_PER_GATHER, compute_wedge_task_size, count_closed_wedges, orient_by_degree,
};
use crate::measures::wedges::WedgeBuffer;
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range, tabulate};
use crate::runtime::memory;
use crate::runtime::simd::{dispatch, prefetch};
use crate::{Context, Graph, Result};

/// Triangle counts indexed by slot, saturating at `u32::MAX`. Every method must receive the graph
/// that was passed to [`Self::new`].
pub struct LocalTriangles(Vec<u32>);

impl LocalTriangles {
    pub fn new(ctx: &Context, graph: &Graph) -> Result<Self> {
        // A vertex is in at most m triangles, and `count_forward` counts in 31 bits.
        if graph.edge_count() < 1 << 31 && !is_regular_and_local(graph) {
            return count_forward(ctx, &orient_by_degree(ctx, &graph.adjacency)?).map(Self);
        }
        let halve = |closed: u64| u32::try_from(closed / 2).unwrap_or(u32::MAX);
        count_closed_wedges(ctx, &graph.adjacency, halve).map(Self)
    }

    /// Returns `[vertex count, sum of triangle counts]` for each degree up to the maximum.
    pub fn sum_by_degree(&self, ctx: &Context, graph: &Graph) -> Result<Vec<[u64; 2]>> {
        let add = |table: &mut Vec<[u64; 2]>, degree: usize, counts: [u64; 2]| {
            memory::ensure_len(table, degree + 1)?;
            table[degree] = [table[degree][0] + counts[0], table[degree][1] + counts[1]];
            Ok(())
        };
        let tables = ctx.fold(
            split_range(graph.vertex_count(), LIGHT_TASK_SIZE),
            || Ok(Vec::new()),
            |table, mut slots| {
                slots.try_for_each(|slot| {
                    add(table, graph.adjacency.degree(slot), [1, self.0[slot].into()])
                })
            },
        )?;
        let mut merged = vec![[0; 2]];
        for (degree, counts) in tables.into_iter().flat_map(|table| table.into_iter().enumerate()) {
            add(&mut merged, degree, counts)?;
        }
        Ok(merged)
    }

    /// Returns `[id, degree]`, sorted by id, for each vertex with fewer than `limits[degree]`
    /// triangles.
    pub fn find_below_limits(
        &self,
        ctx: &Context,
        graph: &Graph,
        limits: &[f64],
    ) -> Result<Vec<[u32; 2]>> {
        let matches = ctx.fold(
            split_range(graph.vertex_count(), LIGHT_TASK_SIZE),
            || Ok(Vec::new()),
            |matches, slots| {
                for slot in slots {
                    let degree = graph.adjacency.degree(slot);
                    if limits.get(degree).is_some_and(|&limit| f64::from(self.0[slot]) < limit) {
                        memory::push(matches, [graph.id(slot), degree as u32])?;
                    }
                }
                Ok(())
            },
        )?;
        let mut matches = memory::concat(matches)?;
        matches.sort_unstable_by_key(|&[id, _]| id);
        Ok(matches)
    }

    /// Returns `base` minus each vertex's local clustering coefficient, indexed by id.
    pub fn subtract_clustering_from(
        &self,
        ctx: &Context,
        graph: &Graph,
        base: f64,
    ) -> Result<Vec<f64>> {
        graph.map_by_id(ctx, |slot| {
            let degree = graph.adjacency.degree(slot) as f64;
            base - f64::from(self.0[slot]) / (degree * (degree - 1.0) / 2.0).max(1.0)
        })
    }
}

/// Returns whether the slots are in spatial order and the degrees are nearly uniform. Scanning all
/// wedges is then as fast as orienting the edges, and needs no copy of the graph.
fn is_regular_and_local(graph: &Graph) -> bool {
    let (n, entry_count) = (graph.vertex_count() as u128, 2 * graph.edge_count() as u128);
    let squares =
        || (0..graph.vertex_count()).map(|slot| (graph.adjacency.degree(slot) as u128).pow(2));
    graph.ids.is_some()
        && squares().sum::<u128>() <= 2 * entry_count * entry_count / n.max(1) + entry_count
}

/// Enumerates each triangle of `oriented` once, and counts it at all three vertices.
fn count_forward(ctx: &Context, oriented: &Csr) -> Result<Vec<u32>> {
    let n = oriented.row_count();
    let init = || {
        Ok(TriangleCounter {
            cells: memory::zeroed(n)?,
            wedges: WedgeBuffer::default(),
            hits: vec![],
        })
    };
    let counters =
        ctx.fold(split_range(n, compute_wedge_task_size(oriented)), init, |counter, slots| {
            dispatch!(ctx.simd_level, _ => {
                for slot in slots {
                    counter.count_from(ctx, oriented, slot)?;
                }
                Ok(())
            })
        })?;
    tabulate(ctx, n, |slot| counters.iter().map(|counter| counter.cells[slot] >> 1).sum())
}

/// Per-worker triangle counts.
struct TriangleCounter {
    /// For each slot, `2 * triangle count`, plus 1 while the slot is in the current row. Packing
    /// both in one word saves a cache miss.
    cells: Vec<u32>,
    wedges: WedgeBuffer,
    /// Prefix sums of closed wedges over the gathered endpoints, doubled.
    hits: Vec<u32>,
}

impl TriangleCounter {
    /// Counts the triangles whose lowest-ranked vertex is `slot`.
    #[inline(always)]
    fn count_from(&mut self, ctx: &Context, oriented: &Csr, slot: usize) -> Result<()> {
        let (row, cells) = (oriented.row(slot), &mut self.cells[..]);
        oriented.prefetch_neighbor_rows(slot);
        let upcoming = oriented.values().get(oriented.row_range(slot).start + 24..).unwrap_or(&[]);
        upcoming.iter().take(row.len()).for_each(|&neighbor| prefetch(cells, neighbor as usize));
        if row.len() < 2 {
            return Ok(());
        }
        row.iter().for_each(|&neighbor| cells[neighbor as usize] += 1);
        for middles in row.chunks(ROWS_PER_GATHER) {
            let endpoints = self.wedges.gather(oriented, middles, row)?;
            memory::ensure_len(&mut self.hits, endpoints.len() + 1)?;
            let mut total = 0;
            for (&endpoint, hits) in endpoints.iter().zip(&mut self.hits[1..]) {
                let hit = (cells[endpoint as usize] & 1) << 1;
                cells[endpoint as usize] += hit;
                total += hit;
                *hits = total;
            }
            let mut previous = 0;
            for (&middle, &end) in middles.iter().zip(&self.wedges.row_ends) {
                cells[middle as usize] += self.hits[end] - previous;
                previous = self.hits[end];
            }
            cells[slot] += total;
            if middles.len() == ROWS_PER_GATHER {
                ctx.check_interrupt()?;
            }
        }
        row.iter().for_each(|&neighbor| cells[neighbor as usize] -= 1);
        Ok(())
    }
}
