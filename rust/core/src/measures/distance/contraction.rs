//! Builds a contraction hierarchy (Geisberger, Sanders, Schultes and Delling, "Contraction
//! Hierarchies: Faster and Simpler Hierarchical Routing in Road Networks", WEA 2008).
//!
//! Vertices are removed one at a time, and shortcuts preserve the distances among the rest. The
//! edges of a vertex at its removal are its upward *arcs*. Every pair of vertices has a shortest
//! path that ascends arcs and then descends them. Road networks, meshes and planar point sets need
//! few arcs. On other graphs the shortcuts become dense, and contraction is aborted.

use std::collections::VecDeque;
use std::ops::Range;

use super::shortcuts::{Edge, VertexContractor};
use crate::graph::csr::Csr;
use crate::runtime::memory;
use crate::runtime::simd::{PathLength, Simd};
use crate::{Context, Result};

/// Contraction is aborted once every remaining vertex has at least this priority.
const MAX_DEGREE: usize = 1000;

/// Returns the arcs of each vertex, with indices relative to `component.start`, or `None` as soon
/// as the projected cost exceeds `budget` CPU cycles. Every distance must be less than
/// `L::INFINITY`.
#[inline(always)]
pub fn contract<L: PathLength>(
    ctx: &Context,
    simd: impl Simd,
    adjacency: &Csr,
    component: Range<usize>,
    budget: f64,
) -> Result<Option<Vec<Vec<Edge<L>>>>> {
    let (first, n) = (component.start as u32, component.len());
    memory::ensure_available(
        48 * adjacency.count_entries(component.clone()) as u128 + 64 * n as u128,
    )?;
    let (mut rows, mut queue) = (memory::with_capacity(n)?, BucketQueue::new(n)?);
    for vertex in component {
        let mut row = memory::with_capacity(2 * adjacency.degree(vertex))?;
        row.extend(
            adjacency
                .row(vertex)
                .iter()
                .map(|&target| Edge { target: target - first, length: L::from(1) }),
        );
        queue.set_priority(vertex as u32 - first, row.len());
        rows.push(row);
    }
    let (mut contractor, mut heights, mut total_cost) =
        (VertexContractor::new(n)?, memory::zeroed::<u32>(n)?, 0.0);
    for remaining in (0..n).rev() {
        ctx.check_interrupt_periodically(64 * remaining + 63)?;
        let Some(vertex) = queue.pop() else { return Ok(None) };
        let arcs = std::mem::take(&mut rows[vertex as usize]);
        let scanned: usize = arcs.iter().map(|arc| rows[arc.target as usize].len()).sum();
        let cost = (arcs.len().pow(2) * (16 + arcs.len() / 16)) as f64;
        total_cost += cost + 2.0 * scanned as f64;
        // Vertices are contracted in order of degree, so the remaining ones cost at least about as
        // much.
        if total_cost.max(cost * remaining as f64 / 2.0) > budget {
            return Ok(None);
        }
        contractor.contract(simd, vertex, &arcs, &mut rows)?;
        for &Edge { target, .. } in &arcs {
            // The priority is the degree, plus a penalty for height to keep the hierarchy low.
            let height = heights[target as usize].max(heights[vertex as usize] + 1);
            heights[target as usize] = height;
            queue.set_priority(
                target,
                rows[target as usize].len() + height.min(MAX_DEGREE as u32) as usize / 2,
            );
        }
        rows[vertex as usize] = arcs;
    }
    Ok(Some(rows))
}

/// A min-priority queue that is FIFO within a priority. Entries of priority [`MAX_DEGREE`] or more
/// are dropped.
struct BucketQueue {
    buckets: Vec<VecDeque<(u32, u32)>>,
    /// Incremented on each priority change, so that stale entries can be skipped.
    versions: Vec<u32>,
    min_priority: usize,
}

impl BucketQueue {
    fn new(n: usize) -> Result<Self> {
        Ok(Self {
            buckets: vec![VecDeque::new(); MAX_DEGREE],
            versions: memory::zeroed(n)?,
            min_priority: 0,
        })
    }

    #[inline(always)]
    fn set_priority(&mut self, vertex: u32, priority: usize) {
        self.versions[vertex as usize] += 1;
        self.min_priority = self.min_priority.min(priority);
        if let Some(queue) = self.buckets.get_mut(priority) {
            queue.push_back((vertex, self.versions[vertex as usize]));
        }
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<u32> {
        loop {
            match self.buckets.get_mut(self.min_priority)?.pop_front() {
                Some((vertex, version)) if version == self.versions[vertex as usize] => {
                    return Some(vertex);
                }
                Some(_) => (),
                None => self.min_priority += 1,
            }
        }
    }
}
