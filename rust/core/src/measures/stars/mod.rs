//! Isolated stars: the maximum independent set in a vertex's neighborhood. Its members are the
//! star's *leaves*.
//!
//! Memory: one byte per vertex per thread, plus four if any vertex has degree 64 or more.

mod greedy;
mod matrix;
mod search;
mod set;
mod solver;
mod sparse;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use self::solver::Solver;
use crate::graph::ABSENT;
use crate::measures::probes::Probes;
use crate::runtime::context::split_range;
use crate::runtime::memory;
use crate::runtime::simd::dispatch;
use crate::{Context, Graph, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Exact,
    Greedy,
}

#[derive(Clone, Copy)]
pub struct Query {
    pub method: Method,
    /// Stars of at most this size are reported as 0.
    pub floor: u32,
    /// The search stops once it finds a star of this size.
    pub cap: u32,
    /// The limit on word operations per vertex, in addition to a few per neighbor.
    pub budget: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Star {
    /// The size of an independent set that was found.
    pub size: u32,
    /// Whether `size` equals `min(maximum star size, cap)`. If false, it is a lower bound.
    pub exact: bool,
}

impl Star {
    /// Flag bit used when `size` and `exact` are packed into one word.
    const INEXACT: u32 = 1 << 31;
}

/// Tasks are small, so that a few expensive neighborhoods do not unbalance the load.
fn compute_task_size(graph: &Graph) -> usize {
    graph.adjacency.rows_per_task(3000)
}

/// Returns the star size of each of `vertices` (all vertices if `None`), and whether each is exact.
pub fn compute_star_sizes(
    ctx: &Context,
    graph: &Graph,
    vertices: Option<&[u32]>,
    query: Query,
) -> Result<(Vec<u32>, Vec<bool>)> {
    let selected = vertices.map(|ids| graph.find_slots(ctx, ids)).transpose()?;
    let count = selected.as_ref().map_or(graph.vertex_count(), Vec::len);
    let mut stars = memory::zeroed::<u32>(count)?;
    let task_size = compute_task_size(graph);
    let tasks = split_range(count, task_size).zip(stars.chunks_mut(task_size));
    ctx.fold(
        tasks,
        || Solver::new(graph, query),
        |solver, (range, stars)| {
            dispatch!(ctx.simd_level, simd => {
                for (index, packed) in range.clone().zip(stars) {
                    let single_slot = |slots: &Vec<u32>| {
                        let slot = slots[index] as usize;
                        slot..slot + 1
                    };
                    let slots = selected.as_ref().map_or(index..range.end, single_slot);
                    let star = solver.solve(ctx, simd, slots, query.floor)?;
                    let size = if star.size > query.floor { star.size } else { 0 };
                    *packed = size | if star.exact { 0 } else { Star::INEXACT };
                }
                Ok(())
            })
        },
    )?;
    if selected.is_none() {
        stars = graph.map_by_id(ctx, |slot| stars[slot])?;
    }
    let exact = memory::collect(stars.iter().map(|packed| packed & Star::INEXACT == 0))?;
    stars.iter_mut().for_each(|packed| *packed &= !Star::INEXACT);
    Ok((stars, exact))
}

/// Returns the largest star in the graph. This is much faster than [`compute_star_sizes`], because
/// the best size so far prunes most vertices.
pub fn find_largest_star(ctx: &Context, graph: &Graph, query: Query) -> Result<Star> {
    let best_size = AtomicU32::new(0);
    let init = || Ok((Solver::new(graph, query)?, Vec::new()));
    let tasks = split_range(graph.vertex_count(), compute_task_size(graph));
    let states = ctx.fold(tasks, init, |(solver, inexact_slots), slots| {
        dispatch!(ctx.simd_level, simd => {
            for slot in slots.clone() {
                let floor = best_size.load(Relaxed);
                if floor >= query.cap {
                    break;
                }
                let star = solver.solve(ctx, simd, slot..slots.end, floor)?;
                if star.size > floor {
                    best_size.fetch_max(star.size, Relaxed);
                }
                if !star.exact && query.method == Method::Exact {
                    memory::push(inexact_slots, slot)?;
                }
            }
            Ok(())
        })
    })?;
    let size = best_size.into_inner();
    let could_be_larger = |&slot: &usize| graph.adjacency.degree(slot) > size as usize;
    let may_be_larger = states.iter().flat_map(|state| &state.1).any(could_be_larger);
    let exact = size == query.cap || (query.method == Method::Exact && !may_be_larger);
    Ok(Star { size, exact })
}

/// Returns the star of each probe, and the concatenated, sorted leaf ids of all stars.
pub fn solve_probe_stars(
    ctx: &Context,
    graph: &Graph,
    probes: Probes,
    query: Query,
) -> Result<(Vec<Star>, Vec<u32>)> {
    let (_, rows) = probes.resolve(ctx, graph)?;
    let mut stars = memory::filled(Star { size: 0, exact: true }, rows.row_count())?;
    let mut leaves = memory::filled(ABSENT, rows.values().len())?;
    let mut remaining = &mut leaves[..];
    let tasks = stars.iter_mut().enumerate().map(|(index, star)| {
        (
            rows.row(index),
            star,
            remaining.split_off_mut(..rows.degree(index)).expect("one entry per neighbor"),
        )
    });
    ctx.fold(
        tasks,
        || Solver::new(graph, query),
        |solver, (row, star, leaves)| {
            *star = dispatch!(ctx.simd_level, simd => {
                solver.solve_neighborhood(ctx, simd, row, query.floor)
            })?;
            leaves
                .iter_mut()
                .zip(&solver.leaves)
                .for_each(|(id, &slot)| *id = graph.id(slot as usize));
            leaves[..solver.leaves.len()].sort_unstable();
            Ok(())
        },
    )?;
    leaves.retain(|&id| id != ABSENT);
    Ok((stars, leaves))
}
