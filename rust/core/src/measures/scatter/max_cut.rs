//! Splits each component into two sides with few edges inside a side: local search for a maximum
//! cut.
//!
//! A BFS assigns each vertex to the side opposite most of its assigned neighbors, which is exact on
//! a bipartite graph. A few refinement sweeps then correct errors caused by non-bipartite edges.

use std::collections::VecDeque;

use crate::graph::ABSENT;
use crate::runtime::memory;
use crate::{Context, Graph, Result};

const REFINEMENT_SWEEPS: usize = 3;

pub struct Bipartition {
    /// `2 * component index + side`, indexed by id.
    pub parts: Vec<u32>,
    /// The number of neighbors on the same side, indexed by id.
    pub same_side_degrees: Vec<u32>,
}

/// Computes the bipartition. Vertices of degree at least `min_hub_degree` are visited last, because
/// a bot's random edges would propagate wrong assignments.
pub fn find_bipartition(
    ctx: &Context,
    graph: &Graph,
    min_hub_degree: usize,
) -> Result<Bipartition> {
    let (adjacency, n) = (&graph.adjacency, graph.vertex_count());
    // 1 or -1 once assigned, so that the sum over a row gives the majority side.
    let mut signs = memory::zeroed::<i8>(n)?;
    let sum_neighbor_signs = |signs: &[i8], slot: usize| -> i64 {
        adjacency.row(slot).iter().map(|&neighbor| i64::from(signs[neighbor as usize])).sum()
    };
    let mut components = memory::filled(ABSENT, n)?;
    let mut queue = VecDeque::from(memory::with_capacity::<u32>(n)?);
    let mut hubs = Vec::new();
    let (mut component_count, mut step) = (0, 0);
    for root in 0..n {
        if components[root] != ABSENT {
            continue;
        }
        components[root] = component_count;
        queue.push_back(root as u32);
        while let Some(slot) = queue.pop_front().or_else(|| hubs.pop()) {
            ctx.check_interrupt_periodically(step)?;
            step += 1;
            signs[slot as usize] =
                if sum_neighbor_signs(&signs, slot as usize) > 0 { -1 } else { 1 };
            for &neighbor in adjacency.row(slot as usize) {
                if components[neighbor as usize] == ABSENT {
                    components[neighbor as usize] = component_count;
                    if adjacency.degree(neighbor as usize) < min_hub_degree {
                        queue.push_back(neighbor);
                    } else {
                        memory::push(&mut hubs, neighbor)?;
                    }
                }
            }
        }
        component_count += 1;
    }
    // Exclude leaves from refinement: they mirror their neighbor, and would pin it to its current
    // side.
    let is_leaf = |&slot: &usize| {
        adjacency.degree(slot) == 1 && adjacency.degree(adjacency.row(slot)[0] as usize) > 1
    };
    (0..n).filter(is_leaf).for_each(|slot| signs[slot] = 0);
    for _ in 0..REFINEMENT_SWEEPS {
        for slot in 0..n {
            ctx.check_interrupt_periodically(slot)?;
            if sum_neighbor_signs(&signs, slot) * i64::from(signs[slot]) > 0 {
                signs[slot] = -signs[slot];
            }
        }
    }
    (0..n).filter(is_leaf).for_each(|slot| signs[slot] = -signs[adjacency.row(slot)[0] as usize]);
    let same_side_degree = |slot: usize| {
        let same_side_excess = sum_neighbor_signs(&signs, slot) * i64::from(signs[slot]);
        ((adjacency.degree(slot) as i64 + same_side_excess) / 2) as u32
    };
    Ok(Bipartition {
        parts: graph.map_by_id(ctx, |slot| 2 * components[slot] + u32::from(signs[slot] < 0))?,
        same_side_degrees: graph.map_by_id(ctx, same_side_degree)?,
    })
}
