//! Bottom-up multi-source BFS for up to 256 scattered sources: each vertex reads its neighbors'
//! source sets.
//!
//! When paths are short, nearly every vertex is reached by some source at every step. No frontier
//! is kept; each step scans the whole graph in parallel.
//!
//! Memory: 64 bytes per vertex.

use crate::graph::csr::Csr;
use crate::runtime::context::{LIGHT_TASK_SIZE, split_range};
use crate::runtime::memory;
use crate::runtime::simd::dispatch;
use crate::{Context, Result};

pub const BATCH_SIZE: usize = 256;
const WORDS: usize = BATCH_SIZE / 64;

type SourceSet = [u64; WORDS];

/// Adds `[sum of distances, vertices reached]` for each source to `sums`. Returns whether the
/// search finished within `max_steps`. Requires `sources.len() <= BATCH_SIZE`.
pub fn run(
    ctx: &Context,
    adjacency: &Csr,
    sources: &[u32],
    max_steps: u32,
    sums: &mut [[u64; 2]],
) -> Result<bool> {
    let n = adjacency.row_count();
    let (mut current, mut next) =
        (memory::zeroed::<SourceSet>(n)?, memory::zeroed::<SourceSet>(n)?);
    let mut all_sources = [0; WORDS];
    for (bit, &source) in sources.iter().enumerate() {
        current[source as usize][bit / 64] |= 1 << (bit % 64);
        all_sources[bit / 64] |= 1 << (bit % 64);
    }
    let task_size = adjacency.rows_per_task(LIGHT_TASK_SIZE);
    for step in 1..=u64::from(max_steps) {
        let tasks = split_range(n, task_size).zip(next.chunks_mut(task_size));
        let counts = ctx.fold(
            tasks,
            || Ok([0; BATCH_SIZE]),
            |counts, (slots, next)| {
                let current = &current[..];
                dispatch!(ctx.simd_level, _ => {
                    let starts = slots.step_by(MAX_BYTE_COUNT);
                    for (start, next) in starts.zip(next.chunks_mut(MAX_BYTE_COUNT)) {
                        advance_vertices(adjacency, current, all_sources, start, next, counts);
                    }
                });
                Ok(())
            },
        )?;
        if counts.iter().flatten().all(|&count| count == 0) {
            return Ok(true);
        }
        for (bit, [total, reached]) in sums.iter_mut().enumerate() {
            let arrived: u64 = counts.iter().map(|counts| u64::from(counts[bit])).sum();
            (*total, *reached) = (*total + step * arrived, *reached + arrived);
        }
        std::mem::swap(&mut current, &mut next);
    }
    Ok(false)
}

/// Arrivals are counted in bytes, eight per word, so the counters are flushed after this many
/// vertices.
const MAX_BYTE_COUNT: usize = 255;

#[inline(always)]
fn advance_vertices(
    adjacency: &Csr,
    current: &[SourceSet],
    all_sources: SourceSet,
    start: usize,
    next: &mut [SourceSet],
    counts: &mut [u32; BATCH_SIZE],
) {
    let mut byte_counters = [[0u64; WORDS]; 8];
    for (slot, next) in (start..).zip(next) {
        let (old_set, mut new_set) = (current[slot], current[slot]);
        if old_set != all_sources {
            for &neighbor in adjacency.row(slot) {
                let neighbor_set = current[neighbor as usize];
                new_set = std::array::from_fn(|word| new_set[word] | neighbor_set[word]);
            }
            for (shift, counters) in byte_counters.iter_mut().enumerate() {
                let arrived =
                    |word: usize| (new_set[word] ^ old_set[word]) >> shift & 0x0101_0101_0101_0101;
                *counters = std::array::from_fn(|word| counters[word] + arrived(word));
            }
        }
        *next = new_set;
    }
    for (shift, counters) in byte_counters.iter().enumerate() {
        let bytes = counters.iter().flat_map(|bytes| bytes.to_le_bytes());
        bytes.enumerate().for_each(|(index, count)| counts[8 * index + shift] += u32::from(count));
    }
}
