//! An immutable, simple, undirected graph.
//!
//! Callers identify a vertex by its *id*. Internally each vertex is stored in a *slot*, and a
//! sampled graph assigns nearby slots to nearby points for cache locality. Kernels operate on
//! slots; the crate's public interface uses ids.
//!
//! Memory: 8 bytes per edge and 8 per vertex, plus 4 to 8 per vertex if slots differ from ids.

pub(crate) mod csr;
pub(crate) mod group;
pub(crate) mod permutation;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::graph::csr::Csr;
use crate::graph::group::{Pair, group_by_key, sort_and_deduplicate_rows};
use crate::graph::permutation::{AtomicValue, Permutation, permute};
use crate::runtime::bitmap::{Bitmap, RankedBitmap};
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range, tabulate};
use crate::runtime::error::require;
use crate::runtime::memory;
use crate::runtime::simd::dispatch;
use crate::{Context, Result};

pub const MAX_VERTICES: usize = i32::MAX as usize;

pub struct Graph {
    /// The sorted neighbor slots of each slot. Every edge is stored in both directions.
    pub(crate) adjacency: Csr,
    /// The id of each slot, or `None` if ids equal slots.
    pub(crate) ids: Option<Permutation>,
}

pub fn check_vertex_count(n: usize) -> Result<()> {
    require(n <= MAX_VERTICES, || {
        format!("the vertex count must be at most {MAX_VERTICES}, got {n}")
    })
}

impl Graph {
    /// Builds a graph on `0..n` from `edge_count` edges in any order, and returns it with the
    /// number of self-loops in the input.
    ///
    /// Self-loops are dropped. Duplicate and reversed edges are merged.
    pub fn from_edges(
        ctx: &Context,
        n: usize,
        edge_count: usize,
        get_edge: impl Fn(usize) -> [u32; 2] + Sync + Copy,
    ) -> Result<(Self, usize)> {
        check_vertex_count(n)?;
        let self_loop_count = AtomicUsize::new(0);
        let produce_both_directions = |range: Range<usize>, out: &mut [[[u32; 2]; 2]]| {
            let (mut max_vertex, mut local_self_loop_count, get_edge) = (0, 0, get_edge);
            for (index, out) in range.zip(out) {
                let [a, b] = get_edge(index);
                *out = [[a, b], [b, a]];
                max_vertex = max_vertex.max(a.max(b));
                local_self_loop_count += usize::from(a == b);
            }
            self_loop_count.fetch_add(local_self_loop_count, Relaxed);
            require((max_vertex as usize) < n, || {
                format!("edge endpoint {max_vertex} is out of range for {n} vertices")
            })
        };
        let adjacency =
            group_by_key(ctx, n, edge_count, produce_both_directions, |rows, block| {
                sort_and_deduplicate_rows(ctx, rows, block)
            })?;
        Ok((Self { adjacency, ids: None }, self_loop_count.into_inner()))
    }

    pub fn vertex_count(&self) -> usize {
        self.adjacency.row_count()
    }

    pub fn edge_count(&self) -> usize {
        self.adjacency.values().len() / 2
    }

    #[inline(always)]
    pub(crate) fn id(&self, slot: usize) -> u32 {
        self.ids.as_ref().map_or(slot as u32, |ids| ids[slot])
    }

    /// Returns the slot of each of `query_ids`.
    pub(crate) fn find_slots(&self, ctx: &Context, query_ids: &[u32]) -> Result<Vec<u32>> {
        let n = self.vertex_count();
        require(query_ids.iter().all(|&id| (id as usize) < n), || {
            format!("no such vertex: ids must be less than {n}")
        })?;
        let Some(ids) = &self.ids else {
            return memory::collect(query_ids.iter().copied());
        };
        ids.find_indices(ctx, query_ids)
    }

    /// Returns `compute(slot)` for every vertex, indexed by id.
    pub(crate) fn map_by_id<T: AtomicValue>(
        &self,
        ctx: &Context,
        compute: impl Fn(usize) -> T + Sync,
    ) -> Result<Vec<T>> {
        match &self.ids {
            Some(ids) => permute(ctx, ids, compute),
            None => tabulate(ctx, self.vertex_count(), compute),
        }
    }

    pub fn degrees(&self, ctx: &Context) -> Result<Vec<u32>> {
        self.map_by_id(ctx, |slot| self.adjacency.degree(slot) as u32)
    }

    /// Returns the adjacency lists with rows and values in ids. Rows are sorted.
    pub fn build_adjacency_by_id(&self, ctx: &Context) -> Result<Csr> {
        let slots = self.map_by_id(ctx, |slot| slot as u32)?;
        build_induced_rows(ctx, &self.adjacency, &slots, |slot| self.id(slot as usize), true)
    }

    /// Returns each edge once as `[lower id, higher id]`, in ascending order.
    pub fn edges(&self, ctx: &Context) -> Result<Vec<[u32; 2]>> {
        match self.ids {
            Some(_) => collect_edges(ctx, &self.build_adjacency_by_id(ctx)?),
            None => collect_edges(ctx, &self.adjacency),
        }
    }

    /// Returns the edges in slots and the id of each slot, for serialization. See
    /// [`Self::with_layout`].
    pub fn layout(&self, ctx: &Context) -> Result<(Vec<Pair>, Option<Vec<u32>>)> {
        let ids = self.ids.as_ref().map(|ids| memory::collect(ids.iter().copied()));
        Ok((collect_edges(ctx, &self.adjacency)?, ids.transpose()?))
    }

    /// Assigns `ids` to the slots. Applied to a graph built from the edges of [`Self::layout`],
    /// this restores the original graph.
    pub fn with_layout(self, ids: &[u32]) -> Result<Self> {
        let n = self.vertex_count();
        let in_range = ids.len() == n && ids.iter().all(|&id| (id as usize) < n);
        let is_permutation = in_range && Bitmap::from_members(n, ids)?.len() == n;
        require(is_permutation, || format!("the vertex order is not a permutation of 0..{n}"))?;
        Ok(Self { adjacency: self.adjacency, ids: Some(Permutation::from_slice(ids)?) })
    }

    /// Returns a copy without the `removed` ids. The other vertices are renumbered from 0, in their
    /// original order.
    pub fn remove_vertices(&self, ctx: &Context, removed: &[u32]) -> Result<Self> {
        let removed_slots =
            Bitmap::from_members(self.vertex_count(), &self.find_slots(ctx, removed)?)?;
        let mut kept = memory::with_capacity(self.vertex_count())?;
        kept.extend(
            (0..self.vertex_count() as u32).filter(|&slot| !removed_slots.contains(slot as usize)),
        );
        let removed_ranks = RankedBitmap::new(&removed_slots)?;
        let new_slot = |slot: u32| {
            if removed_slots.contains(slot as usize) {
                ABSENT
            } else {
                slot - removed_ranks.rank(slot as usize)
            }
        };
        let adjacency = build_induced_rows(ctx, &self.adjacency, &kept, new_slot, false)?;
        let ids = self.ids.as_ref().map(|ids| {
            let removed_ranks =
                RankedBitmap::new(&Bitmap::from_members(self.vertex_count(), removed)?)?;
            let new_id = |id: u32| id - removed_ranks.rank(id as usize);
            tabulate(ctx, kept.len(), |slot| new_id(ids[kept[slot] as usize])).map(Permutation::new)
        });
        Ok(Self { adjacency, ids: ids.transpose()? })
    }
}

/// Sentinel for a missing vertex.
pub(crate) const ABSENT: u32 = u32::MAX;

/// Copies the rows listed in `kept`, in that order, mapping each value through `renumber` and
/// dropping those mapped to [`ABSENT`].
pub(crate) fn build_induced_rows(
    ctx: &Context,
    adjacency: &Csr,
    kept: &[u32],
    renumber: impl Fn(u32) -> u32 + Sync,
    sort_rows: bool,
) -> Result<Csr> {
    let shape = (kept.len(), adjacency.rows_per_task(LIGHT_TASK_SIZE / 2));
    let capacity_hint =
        if kept.len() > adjacency.row_count() / 2 { adjacency.values().len() } else { 0 };
    Csr::build(ctx, shape, capacity_hint, |range, block| {
        for index in range {
            adjacency.prefetch_ahead(kept, index);
            block.push_filtered(adjacency.row(kept[index] as usize), |old| {
                let new = renumber(old);
                (new, new != ABSENT)
            })?;
        }
        if sort_rows {
            dispatch!(ctx.simd_level, simd => block.sort_rows(simd));
        }
        Ok(())
    })
}

fn collect_edges(ctx: &Context, adjacency: &Csr) -> Result<Vec<Pair>> {
    let higher_neighbors = |vertex: usize| {
        let row = adjacency.row(vertex);
        &row[row.iter().filter(|&&neighbor| (neighbor as usize) < vertex).count()..]
    };
    let tasks: Vec<_> =
        split_range(adjacency.row_count(), adjacency.rows_per_task(LIGHT_TASK_SIZE)).collect();
    let mut counts = vec![0; tasks.len()];
    ctx.for_each(tasks.iter().zip(&mut counts), |(vertices, count)| {
        *count = vertices.clone().map(|vertex| higher_neighbors(vertex).len()).sum();
        Ok(())
    })?;
    let mut edges = memory::zeroed(adjacency.values().len() / 2)?;
    let mut remaining = &mut edges[..];
    let destinations =
        counts.iter().map(|&count| remaining.split_off_mut(..count).expect("one entry per edge"));
    ctx.for_each(tasks.into_iter().zip(destinations), |(vertices, mut destination)| {
        for vertex in vertices {
            let row =
                destination.split_off_mut(..higher_neighbors(vertex).len()).expect("counted above");
            row.iter_mut()
                .zip(higher_neighbors(vertex))
                .for_each(|(edge, &neighbor)| *edge = [vertex as u32, neighbor]);
        }
        Ok(())
    })?;
    Ok(edges)
}
