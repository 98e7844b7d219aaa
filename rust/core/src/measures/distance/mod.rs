//! Sums of shortest-path lengths, over all pairs or from given sources.
//!
//! For all pairs, the graph is first shrunk to a [`ReducedGraph`]. Each large, nearly planar
//! component is contracted into a [`Hierarchy`] and searched with [`Phast`]; the other components
//! use [`MultiSourceBfs`]. [`plan`] makes that choice. Given sources are typically far apart, so
//! they use [`bottom_up_bfs`], or one [`Bfs`] each if paths are long.
//!
//! Memory: one copy of the graph, plus 128 bytes per vertex per thread. Contraction needs 120 bytes
//! per edge.

mod batches;
mod bfs;
mod bottom_up_bfs;
mod contraction;
mod hierarchy;
mod multi_source_bfs;
mod phast;
mod plan;
mod reduction;
mod shortcuts;

use std::ops::Range;

use self::batches::build_batches;
use self::bfs::Bfs;
use self::contraction::contract;
use self::hierarchy::Hierarchy;
use self::multi_source_bfs::MultiSourceBfs;
use self::phast::Phast;
use self::reduction::ReducedGraph;
use crate::graph::ABSENT;
use crate::graph::csr::Csr;
use crate::runtime::context::split_range;
use crate::runtime::memory;
use crate::runtime::simd::{PathLength, dispatch};
use crate::{Context, Graph, Result};

#[derive(Debug, PartialEq, Eq)]
pub struct DistanceSums {
    /// The sum of distances over ordered pairs.
    pub total: u128,
    /// The number of connected ordered pairs.
    pub pair_count: u128,
}

/// Computes one shard of the sum over all pairs. Requires `shard_index < shard_count`. The results
/// of all shards add up to the full sum.
pub fn sum_all_distances(
    ctx: &Context,
    graph: &Graph,
    shard_index: usize,
    shard_count: usize,
) -> Result<DistanceSums> {
    let reduced = ReducedGraph::new(ctx, graph)?;
    let shard = Shard { shard_index, shard_count };
    let (mut total, pair_count) =
        if shard_index == 0 { (reduced.eliminated_sum, reduced.pair_count) } else { (0, 0) };
    let mut bfs_components = Vec::new();
    for component in &reduced.components {
        // By the triangle inequality, the diameter is at most twice the BFS depth.
        let sum_with_phast = match 2 * component.depth {
            ..0xff => sum_with_phast::<u8>,
            0xff..0xffff => sum_with_phast::<u16>,
            _ => sum_with_phast::<u32>,
        };
        let budget =
            plan::estimate_contraction_budget(ctx, &reduced.adjacency, &component.vertices)?;
        let attempt = budget
            .map(|budget| sum_with_phast(ctx, &reduced, component.vertices.clone(), budget, shard));
        match attempt.transpose()?.flatten() {
            Some(sum) => total += sum,
            None => memory::push(&mut bfs_components, component.vertices.clone())?,
        }
    }
    Ok(DistanceSums {
        total: total + sum_with_multi_source_bfs(ctx, &reduced, &bfs_components, shard)?,
        pair_count,
    })
}

#[derive(Clone, Copy)]
struct Shard {
    shard_index: usize,
    shard_count: usize,
}

impl Shard {
    /// Totals `sum` over this shard's `batches`. `scratch` creates each worker's state.
    fn sum<Batch: Send, Scratch: Send>(
        self,
        ctx: &Context,
        batches: impl Iterator<Item = Batch>,
        scratch: impl Fn() -> Result<Scratch> + Sync,
        sum: impl Fn(&mut Scratch, Batch) -> Result<u128> + Sync,
    ) -> Result<u128> {
        let shard_batches = batches.skip(self.shard_index).step_by(self.shard_count);
        let add =
            |(total, scratch): &mut (u128, _), batch| sum(scratch, batch).map(|sum| *total += sum);
        Ok(ctx.fold(shard_batches, || Ok((0, scratch()?)), add)?.iter().map(|state| state.0).sum())
    }
}

/// Sums one component's distances. Returns `None` if contraction would exceed `budget` cycles.
fn sum_with_phast<L: PathLength>(
    ctx: &Context,
    reduced: &ReducedGraph,
    vertices: Range<usize>,
    budget: f64,
    shard: Shard,
) -> Result<Option<u128>> {
    let (n, weights) = (vertices.len(), &reduced.weights[vertices.clone()]);
    let arcs = dispatch!(ctx.simd_level, simd => {
        contract::<L>(ctx, simd, &reduced.adjacency, vertices, budget)
    })?;
    let Some(hierarchy) = arcs.map(|arcs| Hierarchy::new(ctx, &arcs, weights)).transpose()? else {
        return Ok(None);
    };
    // The last sources have the longest downward sweep, so schedule them first.
    let batches =
        split_range(n, Phast::<L>::BATCH_SIZE).map(|from_end| n - from_end.end..n - from_end.start);
    let sum = |phast: &mut Phast<L>, sources| {
        // Dispatch inside the task, so that the target features apply to `run`.
        dispatch!(ctx.simd_level, simd => phast.run(ctx, simd, sources))
    };
    shard.sum(ctx, batches, || Phast::new(&hierarchy), sum).map(Some)
}

fn sum_with_multi_source_bfs(
    ctx: &Context,
    reduced: &ReducedGraph,
    components: &[Range<usize>],
    shard: Shard,
) -> Result<u128> {
    let batches = build_batches(ctx, reduced, components)?;
    shard.sum(
        ctx,
        batches.into_iter(),
        || Ok(MultiSourceBfs::new(reduced)),
        |search, batch| {
            let sum = dispatch!(ctx.simd_level, simd => {
                search.run(ctx, simd, batch.component, &batch.sources)
            })?;
            Ok(sum * u128::from(batch.weight))
        },
    )
}

/// Returns `[sum of distances, number of other vertices reached]` for each of `sources`.
pub fn sum_distances_from(ctx: &Context, graph: &Graph, sources: &[u32]) -> Result<Vec<[u64; 2]>> {
    let slots = graph.find_slots(ctx, sources)?;
    if graph.ids.is_some() || !graph.adjacency.is_large() {
        return sum_distances_from_slots(ctx, &graph.adjacency, &slots);
    }
    // The caller's ids may have poor locality, and renumbering costs less than one search.
    let reduced = ReducedGraph::renumber_only(ctx, graph)?;
    let indices = || slots.iter().map(|&slot| reduced.indices[slot as usize]);
    let non_isolated: Vec<u32> = indices().filter(|&index| index != ABSENT).collect();
    let mut sums = sum_distances_from_slots(ctx, &reduced.adjacency, &non_isolated)?.into_iter();
    memory::collect(
        indices().map(|index| (index != ABSENT).then(|| sums.next()).flatten().unwrap_or([0; 2])),
    )
}

fn sum_distances_from_slots(
    ctx: &Context,
    adjacency: &Csr,
    sources: &[u32],
) -> Result<Vec<[u64; 2]>> {
    let mut sums = memory::zeroed::<[u64; 2]>(sources.len())?;
    for (sources, sums) in
        sources.chunks(bottom_up_bfs::BATCH_SIZE).zip(sums.chunks_mut(bottom_up_bfs::BATCH_SIZE))
    {
        // Bottom-up BFS reads the whole graph once per step; plain BFS, once per source.
        let (_, depth) = Bfs::default().sum_distances(ctx, adjacency, sources[0])?;
        let max_steps = 2 * sources.len() as u32;
        if depth < max_steps / 2 && bottom_up_bfs::run(ctx, adjacency, sources, max_steps, sums)? {
            continue;
        }
        ctx.fold(
            sources.iter().zip(sums),
            || Ok(Bfs::default()),
            |bfs, (&source, sums)| {
                bfs.sum_distances(ctx, adjacency, source).map(|result| *sums = result.0)
            },
        )?;
    }
    Ok(sums)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WorkerPool;
    use crate::runtime::random::RandomStream;
    use crate::runtime::simd::Level;

    /// Bypasses the planner, which would not contract such small or dense graphs.
    #[test]
    fn phast_matches_multi_source_bfs_on_any_graph() {
        let (workers, single_shard) =
            (WorkerPool::new(3), Shard { shard_index: 0, shard_count: 1 });
        for (level, seed) in
            Level::available().flat_map(|level| (0..24).map(move |seed| (level, seed)))
        {
            let (ctx, mut random) =
                (&Context::new(&workers, level, &|| false), RandomStream::new(seed));
            let n = 2 + random.next_below(700);
            let (edge_count, max_span) = (random.next_below(5 * n), 1 + random.next_below(n));
            let mut edges = Vec::new();
            for _ in 0..edge_count {
                let from = random.next_below(n);
                edges.push([from, (from + random.next_below(max_span)) % n].map(|end| end as u32));
            }
            // Enough leaves to overflow a 16-bit weight.
            let leaf_count = if seed % 4 == 0 { 140_000 } else { 0 };
            edges.extend((n..n + leaf_count).map(|leaf| [leaf as u32 % 2, leaf as u32]));
            let graph = Graph::from_edges(ctx, n + leaf_count, edges.len(), |index| edges[index])
                .unwrap()
                .0;
            let reduced = ReducedGraph::new(ctx, &graph).unwrap();
            for reduction::Component { vertices, depth } in &reduced.components {
                let expected = sum_with_multi_source_bfs(
                    ctx,
                    &reduced,
                    std::slice::from_ref(vertices),
                    single_shard,
                )
                .unwrap();
                let variants = [sum_with_phast::<u8>, sum_with_phast::<u16>, sum_with_phast::<u32>];
                for sum_with_phast in &variants[usize::from(2 * depth >= 0xff)..] {
                    let sum_with_budget = |budget| {
                        sum_with_phast(ctx, &reduced, vertices.clone(), budget, single_shard)
                            .unwrap()
                    };
                    assert_eq!(
                        (sum_with_budget(f64::INFINITY), sum_with_budget(1.0)),
                        (Some(expected), None)
                    );
                }
            }
        }
    }
}
