//! Single-source breadth-first search with a branchless inner loop.

use std::ops::Range;

use crate::graph::csr::Csr;
use crate::runtime::memory;
use crate::{Context, Result};

/// Appends the `unvisited` neighbors of `queue[frontier]` to `queue`, and returns its new length.
/// `queue` must have capacity for all unvisited vertices plus one.
pub fn expand_frontier(
    ctx: &Context,
    adjacency: &Csr,
    frontier: Range<usize>,
    unvisited: &mut [u8],
    queue: &mut [u32],
) -> Result<usize> {
    let mut len = frontier.end;
    for index in frontier {
        ctx.check_interrupt_periodically(index)?;
        if adjacency.is_large() {
            adjacency.prefetch_ahead(&queue[..len], index);
        }
        for &neighbor in adjacency.row(queue[index] as usize) {
            queue[len] = neighbor;
            len += usize::from(std::mem::take(&mut unvisited[neighbor as usize]));
        }
    }
    Ok(len)
}

/// Writes the `unvisited` vertices reachable from `source` to `queue` in BFS order, and returns
/// their count. Calls `on_layer(depth, layer_size)` for each layer.
pub fn run_bfs(
    ctx: &Context,
    adjacency: &Csr,
    source: u32,
    unvisited: &mut [u8],
    queue: &mut [u32],
    mut on_layer: impl FnMut(u32, usize),
) -> Result<usize> {
    (queue[0], unvisited[source as usize]) = (source, 0);
    let (mut frontier, mut depth) = (0..1, 0);
    while !frontier.is_empty() {
        on_layer(depth, frontier.len());
        frontier = frontier.end..expand_frontier(ctx, adjacency, frontier, unvisited, queue)?;
        depth += 1;
    }
    Ok(frontier.end)
}

/// Per-worker buffers for single-source distance sums.
#[derive(Default)]
pub struct Bfs {
    unvisited: Vec<u8>,
    queue: Vec<u32>,
}

impl Bfs {
    /// Returns `[sum of distances, number of other vertices reached]` and the eccentricity of
    /// `source`.
    pub fn sum_distances(
        &mut self,
        ctx: &Context,
        adjacency: &Csr,
        source: u32,
    ) -> Result<([u64; 2], u32)> {
        if self.unvisited.is_empty() {
            self.unvisited = memory::filled(1, adjacency.row_count())?;
            self.queue = memory::zeroed(adjacency.row_count() + 1)?;
        }
        let (mut total, mut max_depth) = (0, 0);
        let add_layer = |depth: u32, layer_size: usize| {
            (total, max_depth) = (total + u64::from(depth) * layer_size as u64, depth);
        };
        let reached =
            run_bfs(ctx, adjacency, source, &mut self.unvisited, &mut self.queue, add_layer)?;
        if reached < adjacency.row_count() / 16 {
            self.queue[..reached].iter().for_each(|&slot| self.unvisited[slot as usize] = 1);
        } else {
            self.unvisited.fill(1);
        }
        Ok(([total, reached as u64 - 1], max_depth))
    }
}
