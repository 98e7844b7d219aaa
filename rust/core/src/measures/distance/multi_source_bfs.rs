//! Multi-source BFS (Then et al., "The More the Merrier: Efficient Multi-Source Graph Traversal",
//! VLDB 2014) from up to 512 nearby sources, with one bit per source.
//!
//! Each vertex stores the set of sources that have not reached it, and a step intersects that set
//! with those of its neighbors. A source at distance `k` is missing for `k` steps, so the set sizes
//! summed over all steps equal the sum of distances.
//!
//! Only *active* vertices are visited: those reached by some sources but not all. The previous set
//! of a finished vertex becomes stale, which is safe because its neighbors finish in the next step.

use std::ops::Range;

use super::bfs::expand_frontier;
use super::reduction::ReducedGraph;
use crate::runtime::memory;
use crate::runtime::simd::{Bits, Simd};
use crate::{Context, Result};

pub const BATCH_SIZE: usize = 512;

/// Active vertices are bucketed by degree, up to this limit, so that the row loop's trip count is
/// predictable.
const DEGREE_CLASSES: usize = 48;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct MissingSources(Bits);

// SAFETY: it is an array of integers.
unsafe impl bytemuck::Zeroable for MissingSources {}

#[derive(Clone, Copy)]
struct ActiveVertex<'a> {
    row: &'a [u32],
    vertex: u32,
    weight: u32,
}

pub struct MultiSourceBfs<'a> {
    reduced: &'a ReducedGraph,
    current: Vec<MissingSources>,
    next: Vec<MissingSources>,
    active: [Vec<ActiveVertex<'a>>; DEGREE_CLASSES],
    unvisited: Vec<u8>,
    /// The vertices in order of their distance from the nearest source.
    queue: Vec<u32>,
}

impl<'a> MultiSourceBfs<'a> {
    pub fn new(reduced: &'a ReducedGraph) -> Self {
        let active = std::array::from_fn(|_| Vec::new());
        Self { reduced, current: vec![], next: vec![], active, unvisited: vec![], queue: vec![] }
    }

    /// Returns the sum of distances from `sources` to all vertices of `component`, weighted by
    /// target. Requires 1 to [`BATCH_SIZE`] sources, all in `component`; duplicates are allowed.
    #[inline(always)]
    pub fn run(
        &mut self,
        ctx: &Context,
        simd: impl Simd,
        component: Range<usize>,
        sources: &[u32],
    ) -> Result<u128> {
        let ReducedGraph { adjacency, weights, .. } = self.reduced;
        let (mut total, mut missing_sums, mut class_count) = (0, Bits::default(), 0);
        let mut reached = self.initialize(component.clone(), sources)?;
        for &source in &self.queue[..reached] {
            simd.add_weighted_popcount(
                self.current[source as usize].0,
                weights[source as usize],
                &mut missing_sums,
            );
        }
        let (mut expanded, mut activated, mut unfinished) = (0, 0, component.len());
        for step in 1.. {
            let frontier = expanded..reached;
            expanded = reached;
            if reached < component.len() {
                reached = expand_frontier(
                    ctx,
                    adjacency,
                    frontier,
                    &mut self.unvisited,
                    &mut self.queue,
                )?;
            }
            // Newly reached vertices were missing every source in all earlier steps.
            let arrived = self.queue[expanded..reached].iter();
            let weight: u64 = arrived.map(|&vertex| u64::from(weights[vertex as usize])).sum();
            total += u128::from(step * weight) * sources.len() as u128;
            for &vertex in &self.queue[activated..reached] {
                let (row, weight) = (adjacency.row(vertex as usize), weights[vertex as usize]);
                let class = row.len().min(DEGREE_CLASSES - 1);
                class_count = class_count.max(class + 1);
                memory::push(&mut self.active[class], ActiveVertex { row, vertex, weight })?;
            }
            activated = reached;

            unfinished -= self.step(ctx, simd, class_count, &mut missing_sums)?;
            total += u128::from(std::mem::take(&mut missing_sums).iter().sum::<u64>());
            std::mem::swap(&mut self.current, &mut self.next);
            if unfinished == 0 {
                break;
            }
            ctx.check_interrupt_periodically(step as usize * 64 + 63)?;
        }
        Ok(total)
    }

    /// Resets the state and enqueues the distinct sources. Returns their count.
    #[inline(always)]
    fn initialize(&mut self, component: Range<usize>, sources: &[u32]) -> Result<usize> {
        let mut all_sources = MissingSources([0; 8]);
        (0..sources.len()).for_each(|bit| all_sources.0[bit / 64] |= 1 << (bit % 64));
        memory::ensure_len(&mut self.unvisited, self.reduced.adjacency.row_count())?;
        memory::ensure_len(&mut self.queue, component.len() + 1)?;
        self.unvisited[component.clone()].fill(1);
        for missing in [&mut self.current, &mut self.next] {
            memory::ensure_len(missing, self.reduced.adjacency.row_count())?;
            missing[component.clone()].fill(all_sources);
        }
        let mut distinct_count = 0;
        for (bit, &source) in sources.iter().enumerate() {
            self.current[source as usize].0[bit / 64] &= !(1 << (bit % 64));
            self.queue[distinct_count] = source;
            distinct_count += usize::from(std::mem::take(&mut self.unvisited[source as usize]));
        }
        Ok(distinct_count)
    }

    /// Advances every active vertex by one step, and adds its weighted count of missing sources to
    /// `missing_sums`. Returns the number of vertices that finished.
    #[inline(always)]
    fn step(
        &mut self,
        ctx: &Context,
        simd: impl Simd,
        class_count: usize,
        missing_sums: &mut Bits,
    ) -> Result<usize> {
        let (current, next) = (&self.current[..], &mut self.next[..]);
        assert!(current.len() >= self.reduced.adjacency.row_count());
        // SAFETY: every adjacency value is a valid row index, and `current` has an item per row.
        let missing_at = |vertex: u32| unsafe { current.get_unchecked(vertex as usize).0 };
        let mut finished = 0;
        for class in &mut self.active[..class_count] {
            let (list, mut kept) = (&mut class[..], 0);
            for start in (0..list.len()).step_by(4096) {
                if start > 0 {
                    ctx.check_interrupt()?;
                }
                for index in start..list.len().min(start + 4096) {
                    let ActiveVertex { row, vertex, weight } = list[index];
                    list[kept] = ActiveVertex { row, vertex, weight };
                    let (quads, rest) = row.as_chunks();
                    let mut missing = missing_at(vertex);
                    for &[a, b, c, d] in quads {
                        let neighbors_missing = simd.and(
                            simd.and(missing_at(a), missing_at(b)),
                            simd.and(missing_at(c), missing_at(d)),
                        );
                        missing = simd.and(missing, neighbors_missing);
                    }
                    for &neighbor in rest {
                        missing = simd.and(missing, missing_at(neighbor));
                    }
                    next[vertex as usize].0 = missing;

                    kept += usize::from(simd.add_weighted_popcount(missing, weight, missing_sums));
                }
            }
            finished += class.len() - kept;
            class.truncate(kept);
        }
        Ok(finished)
    }
}
