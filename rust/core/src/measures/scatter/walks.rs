//! Weighted counts of the short paths between the neighbors of a vertex, in the graph without that
//! vertex.
//!
//! A path's weight is the product of the inverse degrees of its interior vertices. Each neighbor
//! propagates weight one or two steps and reads the weight deposited by the others, so paths of
//! length up to 4 cost only two-step walks. Weights are fixed-point integers, so sums are
//! independent of order.

use std::hint::select_unpredictable;

use super::slot_map::SlotMap;
use super::{EdgeFeatures, MAX_ROW_SAMPLE, PathFilter};
use crate::Result;
use crate::graph::ABSENT;
use crate::graph::csr::Csr;
use crate::runtime::memory;
use crate::runtime::simd::prefetch;

/// The fixed-point representation of 1.
const UNIT_WEIGHT: u32 = 1 << 16;

/// Returns `UNIT_WEIGHT / degree`, rounded up.
#[inline(always)]
fn compute_inverse_degree(adjacency: &Csr, slot: u32) -> u32 {
    (UNIT_WEIGHT - 1) / (adjacency.degree(slot as usize) as u32).max(1) + 1
}

/// Per-worker buffers for the one-step walks from each neighbor.
#[derive(Default)]
pub struct OneStepWalks {
    /// The walks' endpoints, grouped by neighbor.
    ends: Vec<u32>,
    /// The start of each neighbor's walks in `ends`, followed by the total length.
    starts: Vec<usize>,
    /// The endpoints shared by at least two walks.
    collisions: Vec<u32>,
    /// Prefix sums of the weights of `collisions`.
    prefix_weights: Vec<u64>,
    /// For each index in `ends`, the number of preceding collisions.
    prefix_collisions: Vec<usize>,
}

impl OneStepWalks {
    /// Sets each edge's degree and its path weights of lengths 1 and 2. Leaves the number of walks
    /// that end at each slot in `arrivals`.
    #[inline(always)]
    pub fn run(
        &mut self,
        (adjacency, arrivals): (&Csr, &mut impl SlotMap),
        filter: PathFilter,
        neighbors: &[u32],
        out: &mut [EdgeFeatures],
    ) -> Result<()> {
        self.starts.truncate(neighbors.len() + 1);
        memory::ensure_len(&mut self.starts, neighbors.len() + 1)?;
        memory::ensure_len(&mut self.ends, neighbors.len() * MAX_ROW_SAMPLE)?;
        let mut len = 0;
        for (&neighbor, end_offset) in neighbors.iter().zip(&mut self.starts[1..]) {
            len += filter.sample_neighbors(adjacency, neighbor, &mut self.ends[len..]);
            *end_offset = len;
        }
        let ends = &self.ends[..len];
        arrivals.reset(adjacency.row_count(), neighbors.len() + len)?;
        ends.iter().for_each(|&end| *arrivals.get_mut(end) += 1);

        // Collisions are rare and unpredictable, so collect them without branching.
        memory::ensure_len(&mut self.collisions, len)?;
        memory::ensure_len(&mut self.prefix_collisions, len + 1)?;
        let (collisions, mut collision_count) = (&mut self.collisions[..len], 0);
        for (&end, prefix_count) in ends.iter().zip(&mut self.prefix_collisions[1..]) {
            collisions[collision_count] = end;
            collision_count += usize::from(*arrivals.get_mut(end) > 1);
            *prefix_count = collision_count;
        }
        memory::ensure_len(&mut self.prefix_weights, collision_count + 1)?;
        let mut total = 0;
        for (&end, prefix) in
            collisions[..collision_count].iter().zip(&mut self.prefix_weights[1..])
        {
            total += u64::from(*arrivals.get_mut(end) - 1)
                * u64::from(compute_inverse_degree(adjacency, end));
            *prefix = total;
        }

        let total_before = |index: usize| self.prefix_weights[self.prefix_collisions[index]];
        for ((&neighbor, &[start, end_offset]), edge) in
            neighbors.iter().zip(self.starts.array_windows()).zip(out)
        {
            let two_step_weight = total_before(end_offset) - total_before(start);
            let degree = adjacency.degree(neighbor as usize);
            let degree_without_center = degree.wrapping_sub(usize::from(filter.center != ABSENT));
            let is_short = degree <= MAX_ROW_SAMPLE;
            edge.degree = select_unpredictable(is_short, end_offset - start, degree_without_center)
                as u32 as f32;
            edge.path_weights = [
                *arrivals.get_mut(neighbor) as f32,
                two_step_weight as f32 / UNIT_WEIGHT as f32,
                0.0,
                0.0,
            ];
        }
        Ok(())
    }

    /// Returns the endpoints of the walks from neighbor `index`.
    #[inline(always)]
    pub fn ends_from(&self, index: usize) -> &[u32] {
        &self.ends[self.starts[index]..self.starts[index + 1]]
    }

    #[inline(always)]
    pub fn ends(&self) -> &[u32] {
        &self.ends[..self.starts[self.starts.len() - 1]]
    }
}

/// Per-worker buffers for the two-step walks from each neighbor.
#[derive(Default)]
pub struct TwoStepWalks {
    /// `[endpoint, inverse degree of the middle vertex]` for each walk.
    walks: Vec<[u32; 2]>,
    walk_ends: Vec<usize>,
}

impl TwoStepWalks {
    /// Sets each edge's path weights of lengths 3 and 4. `one_step` must hold the walks from
    /// `neighbors`.
    #[inline(always)]
    pub fn run(
        &mut self,
        (adjacency, arrivals, one_step): (&Csr, &mut impl SlotMap, &OneStepWalks),
        filter: PathFilter,
        neighbors: &[u32],
        out: &mut [EdgeFeatures],
    ) -> Result<()> {
        let (walks, mut ends) = (&mut self.walks, [0; MAX_ROW_SAMPLE]);
        walks.clear();
        memory::reserve(walks, one_step.ends().len() * MAX_ROW_SAMPLE)?;
        memory::ensure_len(&mut self.walk_ends, neighbors.len())?;
        for (index, &neighbor) in neighbors.iter().enumerate() {
            for &middle in one_step.ends_from(index) {
                let (count, weight) = (
                    filter.sample_neighbors(adjacency, middle, &mut ends),
                    compute_inverse_degree(adjacency, middle),
                );
                let endpoints = ends[..count].iter().filter(|&&end| end != neighbor);
                walks.extend(endpoints.map(|&end| [end, weight]));
            }
            self.walk_ends[index] = walks.len();
        }
        arrivals.reset(adjacency.row_count(), one_step.ends().len() + walks.len())?;
        for &[end, weight] in &*walks {
            prefetch(adjacency.offsets(), end as usize);
            add_wrapping(arrivals.get_mut(end), weight);
        }

        let mut start = 0;
        for (index, (&end_offset, edge)) in self.walk_ends.iter().zip(out).enumerate() {
            let own_walks = &walks[std::mem::replace(&mut start, end_offset)..end_offset];
            own_walks.iter().for_each(|&[end, weight]| {
                add_wrapping(arrivals.get_mut(end), weight.wrapping_neg())
            });
            let (mut three_step_weight, mut four_step_weight) = (0u64, 0u64);
            for &end in one_step.ends_from(index) {
                three_step_weight += u64::from(*arrivals.get_mut(end))
                    * u64::from(compute_inverse_degree(adjacency, end));
            }
            for &[end, weight] in own_walks {
                let combined_weight = u64::from(weight)
                    * u64::from(compute_inverse_degree(adjacency, end))
                    / u64::from(UNIT_WEIGHT);
                four_step_weight += combined_weight * u64::from(*arrivals.get_mut(end));
            }
            own_walks.iter().for_each(|&[end, weight]| add_wrapping(arrivals.get_mut(end), weight));
            [edge.path_weights[2], edge.path_weights[3]] = [three_step_weight, four_step_weight]
                .map(|weight| weight as f32 / (UNIT_WEIGHT as f32).powi(2));
        }
        arrivals.clear_slots(walks.iter().map(|walk| walk[0]));
        Ok(())
    }
}

#[inline(always)]
fn add_wrapping(total: &mut u32, weight: u32) {
    *total = total.wrapping_add(weight);
}
