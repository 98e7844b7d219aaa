//! Measures the proximity of vertices to a group, in the graph without that group.
//!
//! Each vertex starts a random walk of one or two steps that avoids the group. Its *proximity* is
//! the probability that its walk ends at the same vertex as a member's walk, with each endpoint
//! weighted by its inverse degree. This counts paths of length 2 to 4, and discounts those through
//! hubs.

use crate::graph::csr::Csr;
use crate::runtime::bitmap::Bitmap;
use crate::runtime::memory;
use crate::{Context, Graph, Result};

/// The first step samples at most this many neighbors.
const MAX_FIRST_STEPS: usize = 24;
/// Walks do not continue from a vertex of higher degree, because the mass per neighbor is
/// negligible.
const HUB_DEGREE: usize = 96;

/// `[members, other vertices to remove, null samples]`, as ids.
pub type Query<'a> = [&'a [u32]; 3];

/// For each query, returns `[remaining degree, mean proximity to the other members]` for each
/// member, followed by the same for each null sample.
pub fn compute_proximities(
    ctx: &Context,
    graph: &Graph,
    queries: &[Query],
) -> Result<Vec<Vec<[f64; 2]>>> {
    let (adjacency, n) = (&graph.adjacency, graph.vertex_count());
    let slots = graph.find_slots(ctx, &queries.concat().concat())?;
    let mut rest = &slots[..];
    let mut take = |ids: &[u32]| rest.split_off(..ids.len()).expect("one slot per id");
    let queries: Vec<_> = queries.iter().map(|query| query.map(&mut take)).collect();
    let mut results = vec![Vec::new(); queries.len()];
    let init = || Ok((memory::zeroed::<u32>(n)?, Vec::new()));
    let tasks = queries.into_iter().zip(&mut results);
    ctx.fold(tasks, init, |(mass, ends), ([members, other_removed, null_samples], result)| {
        let mut removed = Bitmap::from_members(n, members)?;
        removed.insert_all(other_removed);
        // Masses are integers, so subtracting a member's own mass is exact.
        let total_mass = (u32::MAX as usize / (2 * members.len() + 1)) as u32;
        for &member in members {
            collect_walk_ends(adjacency, &removed, (member, total_mass), ends);
            ends.iter().for_each(|&(end, walk_mass)| mass[end as usize] += walk_mass);
        }
        *result = memory::with_capacity(members.len() + null_samples.len())?;
        for (index, &start) in members.iter().chain(null_samples).enumerate() {
            ctx.check_interrupt_periodically(index)?;
            let (remaining_degree, is_member) = (
                collect_walk_ends(adjacency, &removed, (start, total_mass), ends),
                index < members.len(),
            );
            if is_member {
                ends.iter().for_each(|&(end, walk_mass)| mass[end as usize] -= walk_mass);
            }
            let overlap = |&(end, walk_mass): &(u32, u32)| match mass[end as usize] {
                0 => 0.0,
                member_mass => {
                    walk_mass as f64 * member_mass as f64 / adjacency.degree(end as usize) as f64
                }
            };
            let other_member_count = (members.len() - usize::from(is_member)).max(1) as f64;
            let proximity = ends.iter().map(overlap).sum::<f64>()
                / f64::from(total_mass).powi(2)
                / other_member_count;
            result.push([remaining_degree as f64, proximity]);
            if is_member {
                ends.iter().for_each(|&(end, walk_mass)| mass[end as usize] += walk_mass);
            }
        }
        for &member in members {
            collect_walk_ends(adjacency, &removed, (member, total_mass), ends);
            ends.iter().for_each(|&(end, _)| mass[end as usize] = 0);
        }
        Ok(())
    })?;
    Ok(results)
}

/// Writes `(endpoint, mass)` to `ends` for the walks from `start`; the walks of each length share
/// `total_mass`. Returns the degree of `start` without the `removed` vertices.
fn collect_walk_ends(
    adjacency: &Csr,
    removed: &Bitmap,
    (start, total_mass): (u32, u32),
    ends: &mut Vec<(u32, u32)>,
) -> usize {
    let is_remaining = |&slot: &u32| !removed.contains(slot as usize) && slot != start;
    let row = || adjacency.row(start as usize).iter().copied().filter(is_remaining);
    let remaining_degree = row().count();
    let stride = remaining_degree.div_ceil(MAX_FIRST_STEPS).max(1);
    let walk_mass = total_mass / remaining_degree.div_ceil(stride).max(1) as u32;
    ends.clear();
    for step in row().step_by(stride) {
        ends.push((step, walk_mass));
        let second_steps = adjacency.row(step as usize);
        if second_steps.len() <= HUB_DEGREE {
            let walk_mass = walk_mass / second_steps.len() as u32;
            ends.extend(
                second_steps.iter().copied().filter(is_remaining).map(|end| (end, walk_mass)),
            );
        }
    }
    remaining_degree
}
