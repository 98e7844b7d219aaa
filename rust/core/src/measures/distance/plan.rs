//! Estimates from a few BFS balls whether PHAST will be faster than multi-source BFS.
//!
//! Costs are approximate CPU cycles, and affect speed only. They must depend on the graph alone,
//! because shards of one sum that run on different machines must all use the same method.

use std::ops::Range;

use super::bfs::expand_frontier;
use super::multi_source_bfs::BATCH_SIZE;
use crate::graph::csr::Csr;
use crate::runtime::memory;
use crate::{Context, Result};

const SAMPLE_BALL_COUNT: usize = 8;
const MIN_VERTICES: usize = 4 * BATCH_SIZE;
/// If a ball of [`BATCH_SIZE`] vertices has a smaller radius, contraction adds too many shortcuts.
const MIN_BALL_RADIUS: usize = 8;
/// Contraction is single-threaded; the searches are assumed to use this many threads.
const ASSUMED_THREAD_COUNT: f64 = 2.0;

/// Returns the cycle budget for contracting the component `vertices`, or `None` if contraction is
/// unlikely to pay off.
pub fn estimate_contraction_budget(
    ctx: &Context,
    adjacency: &Csr,
    vertices: &Range<usize>,
) -> Result<Option<f64>> {
    let (n, entry_count) = (vertices.len(), adjacency.count_entries(vertices.clone()));
    if n < MIN_VERTICES {
        return Ok(None);
    }
    let (mut unvisited, mut ball) =
        (memory::zeroed::<u8>(vertices.end)?, memory::zeroed::<u32>(n + 1)?);
    let (mut radius_sum, mut planar_ball_count) = (0, 0);
    for center in (0..SAMPLE_BALL_COUNT)
        .map(|index| vertices.start + (2 * index + 1) * n / (2 * SAMPLE_BALL_COUNT))
    {
        unvisited[vertices.clone()].fill(1);
        (ball[0], unvisited[center]) = (center as u32, 0);
        let (mut frontier, mut radius) = (0..1, 0);
        while frontier.end < BATCH_SIZE {
            frontier =
                frontier.end..expand_frontier(ctx, adjacency, frontier, &mut unvisited, &mut ball)?;
            radius += 1;
        }
        // In a planar graph, a ball contains about `mean degree * radius^2` vertices.
        planar_ball_count += usize::from(
            radius >= MIN_BALL_RADIUS && frontier.end * n <= radius * radius * entry_count,
        );
        radius_sum += radius;
    }
    // Multi-source BFS visits a vertex about once per step of a ball's radius. PHAST costs about as
    // much as two such visits.
    let steps = radius_sum as f64 / SAMPLE_BALL_COUNT as f64 - 2.0;
    let saved_cycles =
        7.0 * steps * (entry_count + 4 * n) as f64 * (n / BATCH_SIZE) as f64 / ASSUMED_THREAD_COUNT;
    let contraction_cycles = 600.0 * n as f64 + 20.0 * (entry_count as f64).powi(2) / n as f64;
    Ok((4 * planar_ball_count >= 3 * SAMPLE_BALL_COUNT && contraction_cycles < saved_cycles)
        .then_some(1.5 * saved_cycles))
}
