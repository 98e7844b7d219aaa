//! Counts the edges that are in no triangle. This is a cheap prefilter, because a random edge
//! rarely closes a triangle.

use super::{MAX_ROW_SAMPLE, build_slot_set};
use crate::runtime::context::LIGHT_TASK_SIZE;
use crate::runtime::memory;
use crate::runtime::simd::prefetch;
use crate::{Context, Graph, Result};

/// Returns, for each of `vertices`, the number of incident edges in no triangle, capped at
/// `max_count`.
///
/// Triangles through `hidden` vertices are ignored. Long rows are only sampled, so the count is an
/// upper bound.
pub fn count_triangle_free_edges(
    ctx: &Context,
    graph: &Graph,
    vertices: &[u32],
    hidden: &[u32],
    max_count: u32,
) -> Result<Vec<u32>> {
    let (adjacency, slots) = (&graph.adjacency, graph.find_slots(ctx, vertices)?);
    let hidden = build_slot_set(ctx, graph, hidden)?;
    let is_visible = |slot: u32| !hidden.as_ref().is_some_and(|set| set.contains(slot as usize));
    let mut counts = memory::zeroed(slots.len())?;
    let task_size = adjacency.rows_per_task(LIGHT_TASK_SIZE / 4);
    let init = || memory::zeroed::<bool>(graph.vertex_count());
    let tasks = slots.chunks(task_size).zip(counts.chunks_mut(task_size));
    ctx.fold(tasks, init, |is_neighbor, (slots, counts)| {
        for (index, (&slot, count)) in slots.iter().zip(counts).enumerate() {
            if let Some(&[next, after_next]) = slots.get(index + 1..index + 3) {
                let row_prefix =
                    |slot: u32| adjacency.row(slot as usize).iter().take(MAX_ROW_SAMPLE);
                row_prefix(next).for_each(|&neighbor| adjacency.prefetch_row(neighbor as usize));
                row_prefix(after_next)
                    .for_each(|&neighbor| prefetch(adjacency.offsets(), neighbor as usize));
            }
            let row = adjacency.row(slot as usize);
            row.iter().for_each(|&neighbor| is_neighbor[neighbor as usize] = is_visible(neighbor));
            let is_triangle_free = |&&neighbor: &&u32| {
                let neighbor_row = adjacency.row(neighbor as usize);
                if neighbor_row.len() <= 4 * MAX_ROW_SAMPLE {
                    return !neighbor_row.iter().any(|&third| is_neighbor[third as usize]);
                }
                let mut thirds =
                    row.iter().take(MAX_ROW_SAMPLE).filter(|&&third| is_visible(third));
                !thirds.any(|third| neighbor_row.binary_search(third).is_ok())
            };
            *count = row.iter().filter(is_triangle_free).take(max_count as usize).count() as u32;
            row.iter().for_each(|&neighbor| is_neighbor[neighbor as usize] = false);
        }
        Ok(())
    })?;
    Ok(counts)
}
