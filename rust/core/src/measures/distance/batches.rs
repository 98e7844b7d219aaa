//! Groups sources into batches of nearby vertices.
//!
//! Multi-source BFS visits a vertex at every step between the arrival of the first source and the
//! last, which is about the batch's diameter. Each batch is therefore a BFS ball around a seed.

use std::ops::Range;

use super::multi_source_bfs::BATCH_SIZE;
use super::reduction::ReducedGraph;
use crate::graph::csr::Csr;
use crate::runtime::memory;
use crate::{Context, Result};

pub struct Batch {
    pub component: Range<usize>,
    pub sources: Vec<u32>,
    /// The number of original vertices that each source represents.
    pub weight: u32,
}

/// Builds batches such that the weights of a vertex's occurrences sum to that vertex's weight.
pub fn build_batches(
    ctx: &Context,
    reduced: &ReducedGraph,
    components: &[Range<usize>],
) -> Result<Vec<Batch>> {
    let n = reduced.adjacency.row_count();
    let (unvisited, ball) = (memory::filled(1, n)?, memory::zeroed(n + 1)?);
    let mut pool = SourcePool {
        adjacency: &reduced.adjacency,
        remaining: memory::collect(reduced.weights.iter().copied())?,
        unvisited,
        ball,
    };
    let mut batches = Vec::new();
    for component in components {
        let max_weight_log2 = pool.remaining[component.clone()]
            .iter()
            .max()
            .map_or(0, |max_weight| max_weight.ilog2());
        for weight in (0..=max_weight_log2).rev().map(|power| 1u32 << power) {
            // One source of weight `w` replaces `w` sources of weight 1. That pays off only if
            // there are enough such sources to fill a batch of small diameter.
            let count: usize = pool.remaining[component.clone()]
                .iter()
                .map(|&remaining| (remaining >> weight.ilog2()) as usize)
                .sum();
            if weight > 1 && count < (BATCH_SIZE / 2).max(component.len() / 8) {
                continue;
            }
            for seed in component.clone() {
                while pool.remaining[seed] >= weight {
                    ctx.check_interrupt_periodically(64 * batches.len() + 63)?;
                    let sources = pool.take_nearest(seed, weight, count.min(BATCH_SIZE))?;
                    memory::push(
                        &mut batches,
                        Batch { component: component.clone(), sources, weight },
                    )?;
                }
            }
        }
    }
    // The last batches have the largest diameter and take longest, so schedule them first.
    batches.reverse();
    Ok(batches)
}

struct SourcePool<'a> {
    adjacency: &'a Csr,
    /// The weight of each vertex that is not yet assigned to a batch.
    remaining: Vec<u32>,
    unvisited: Vec<u8>,
    ball: Vec<u32>,
}

impl SourcePool<'_> {
    /// Removes and returns up to `max_count` sources of `weight`, nearest to `seed` first.
    fn take_nearest(&mut self, seed: usize, weight: u32, max_count: usize) -> Result<Vec<u32>> {
        let (remaining, unvisited, ball) =
            (&mut self.remaining[..], &mut self.unvisited[..], &mut self.ball[..]);
        let mut sources = memory::with_capacity(max_count)?;
        let mut take = |&vertex: &u32| {
            let taken = (remaining[vertex as usize] >> weight.ilog2())
                .min((max_count - sources.len()) as u32);
            remaining[vertex as usize] -= taken * weight;
            sources.extend(std::iter::repeat_n(vertex, taken as usize));
            sources.len() == max_count
        };
        (ball[0], unvisited[seed]) = (seed as u32, 0);
        let (mut expanded, mut taken, mut len) = (0, 0, 1);
        while !ball[taken..len].iter().any(&mut take) && expanded < len {
            taken = len;
            for &neighbor in self.adjacency.row(ball[expanded] as usize) {
                ball[len] = neighbor;
                len += usize::from(std::mem::take(&mut unvisited[neighbor as usize]));
            }
            expanded += 1;
        }
        ball[..len].iter().for_each(|&vertex| unvisited[vertex as usize] = 1);
        Ok(sources)
    }
}
