//! Probes: vertex lists that are analyzed as the neighborhood of a center.
//!
//! A probe can represent a real vertex, a real vertex with some edges ignored, or a null sample: a
//! simulated bot that has neighbors but is not in the graph.

use crate::graph::csr::Csr;
use crate::graph::{ABSENT, build_induced_rows};
use crate::runtime::error::require;
use crate::runtime::memory;
use crate::runtime::random::RandomStream;
use crate::runtime::simd::dispatch;
use crate::{Context, Graph, Result};

/// The center of a null sample.
pub const NO_CENTER: u32 = ABSENT;

/// A batch of probes, in ids. Probe `i` owns the next `counts[i]` entries of `neighbors`, which
/// must be distinct.
#[derive(Clone, Copy)]
pub struct Probes<'a> {
    pub centers: &'a [u32],
    pub counts: &'a [u32],
    pub neighbors: &'a [u32],
}

impl Probes<'_> {
    /// Returns the start of each probe in `neighbors`, followed by the total length.
    pub(crate) fn offsets(self) -> Result<Vec<usize>> {
        require(self.centers.len() == self.counts.len(), || {
            format!(
                "lengths disagree: {} centers but {} counts",
                self.centers.len(),
                self.counts.len()
            )
        })?;
        compute_offsets(self.counts, self.neighbors.len())
    }

    /// Returns the slots of `centers` and of `neighbors`, in input order.
    pub(crate) fn find_slots(self, ctx: &Context, graph: &Graph) -> Result<(Vec<u32>, Vec<u32>)> {
        let mut ids = memory::with_capacity(self.neighbors.len() + self.centers.len())?;
        ids.extend(self.neighbors.iter().chain(self.centers.iter().filter(|&&id| id != NO_CENTER)));
        let mut slots = graph.find_slots(ctx, &ids)?;
        let mut center_slots = slots.drain(self.neighbors.len()..);
        let resolve_center =
            |&id: &u32| if id == NO_CENTER { id } else { center_slots.next().unwrap_or(id) };
        let centers = memory::collect(self.centers.iter().map(resolve_center))?;
        drop(center_slots);
        Ok((centers, slots))
    }

    /// Returns the slots of `centers`, and a sorted row of neighbor slots for each probe.
    pub(crate) fn resolve(self, ctx: &Context, graph: &Graph) -> Result<(Vec<u32>, Csr)> {
        let offsets = self.offsets()?;
        let (centers, neighbors) = self.find_slots(ctx, graph)?;
        let rows = Csr::build(ctx, (centers.len(), 2048), neighbors.len(), |range, block| {
            for index in range {
                block.push_filtered(&neighbors[offsets[index]..offsets[index + 1]], |slot| {
                    (slot, true)
                })?;
            }
            dispatch!(ctx.simd_level, simd => block.sort_rows(simd));
            Ok(())
        })?;
        Ok((centers, rows))
    }

    /// Returns `neighbors` with each probe subsampled to at most `max_count`. The probe's center
    /// seeds the sample.
    pub fn subsample(self, ctx: &Context, max_count: usize) -> Result<Vec<u32>> {
        let offsets = self.offsets()?;
        let total = self.counts.iter().map(|&count| max_count.min(count as usize)).sum();
        let mut kept = memory::with_capacity(total)?;
        for (probe, &center) in self.centers.iter().enumerate() {
            ctx.check_interrupt_periodically(probe)?;
            let row = &self.neighbors[offsets[probe]..offsets[probe + 1]];
            if row.len() <= max_count {
                kept.extend(row);
            } else {
                let indices =
                    RandomStream::new(center.into()).sample_subset(row.len(), max_count)?;
                kept.extend(indices.iter().map(|&index| row[index as usize]));
            }
        }
        Ok(kept)
    }
}

/// Returns the prefix sums of `counts`, starting at 0. Fails unless they end at `total`.
pub(crate) fn compute_offsets(counts: &[u32], total: usize) -> Result<Vec<usize>> {
    let mut offsets = memory::with_capacity(counts.len() + 1)?;
    offsets.push(0);
    counts.iter().for_each(|&count| offsets.push(offsets[offsets.len() - 1] + count as usize));
    require(offsets.last() == Some(&total), || {
        format!("lengths disagree: counts must sum to {total}")
    })?;
    Ok(offsets)
}

/// Returns the concatenated, sorted neighbor ids of `vertices`.
pub fn collect_neighbors(ctx: &Context, graph: &Graph, vertices: &[u32]) -> Result<Vec<u32>> {
    let slots = graph.find_slots(ctx, vertices)?;
    Ok(build_induced_rows(ctx, &graph.adjacency, &slots, |slot| graph.id(slot as usize), true)?
        .into_parts()
        .1)
}

/// Returns the sum of `values` over each vertex's neighbors. Both are indexed by id.
pub fn sum_neighbor_values(ctx: &Context, graph: &Graph, values: &[f32]) -> Result<Vec<f64>> {
    require(values.len() == graph.vertex_count(), || {
        format!("values must have length {}, not {}", graph.vertex_count(), values.len())
    })?;
    let get_value = |&slot: &u32| f64::from(values[graph.id(slot as usize) as usize]);
    graph.map_by_id(ctx, |slot| graph.adjacency.row(slot).iter().map(get_value).sum())
}

/// Samples `count` distinct vertices of `0..n` for each of `counts`, and returns the concatenated,
/// sorted samples.
pub fn sample_null_neighbors(
    ctx: &Context,
    n: usize,
    counts: &[u32],
    seed: u64,
) -> Result<Vec<u32>> {
    require(counts.iter().all(|&count| count as usize <= n / 2), || {
        format!("counts must be at most half of n={n}")
    })?;
    let total = counts.iter().map(|&count| count as usize).sum();
    let (mut neighbors, mut row) = (memory::with_capacity(total)?, Vec::new());
    let mut random = RandomStream::new(seed);
    for (index, &count) in counts.iter().enumerate() {
        ctx.check_interrupt_periodically(index)?;
        row.clear();
        memory::reserve(&mut row, count as usize)?;
        while row.len() < count as usize {
            row.resize_with(count as usize, || random.next_below(n) as u32);
            row.sort_unstable();
            row.dedup();
        }
        neighbors.extend(&row);
    }
    Ok(neighbors)
}
