//! Splits a vertex's neighborhood into connected components, called *parts*.
//!
//! This is ego-splitting (Epasto, Lattanzi and Paes Leme, KDD 2017). An infected host's overlay
//! peers are not adjacent to its benign neighbors, so they form a separate part: one component if
//! the overlay is dense, or members of the residual part if it is sparse. Each part is a seed for a
//! group.

use super::subsample_evenly;
use crate::graph::csr::Csr;
use crate::runtime::bitmap::iter_set_bits;
use crate::runtime::memory;
use crate::{Context, Result};

/// A smaller part is indistinguishable from random edges.
pub const MIN_PEERS: usize = 3;
/// The sample size per neighborhood. A sample index must fit in a `u64` bit mask.
const MAX_SAMPLED_NEIGHBORS: usize = 48;
/// Components up to this size are merged into one part, [`RESIDUAL_PART`].
const MAX_SMALL_COMPONENT: u8 = 3;
const RESIDUAL_PART: u8 = MAX_SAMPLED_NEIGHBORS as u8;
/// In `marks`, this value denotes the center and unsampled neighbors. Sampled neighbor `i` is
/// `FIRST_PEER + i`, and smaller values count the paths to any other vertex.
const IGNORED: u8 = u8::MAX;
const FIRST_PEER: u8 = 128;
/// A peer's shared and private neighbor counts are capped at this value.
const SATURATION_COUNT: f32 = 3.0;
/// Larger parts are usually an overlay and a benign component joined by a random edge.
const IDEAL_SEED_SIZE: f32 = 14.0;
/// Below this sparsity a peer's shared neighbors contribute little, so their costly evaluation is
/// skipped.
const MIN_SPARSITY: f32 = 0.1;
const CENTERS_PER_TASK: usize = 1024;

/// The structural patterns by which a part can resemble an overlay.
#[derive(Clone, Copy)]
pub enum Pattern {
    /// The peers are adjacent to each other, and have no other neighbors in common.
    Dense,
    /// The peers form one sparse component, and have other neighbors in common.
    Clustered,
    /// The peers are in the residual part, and have other neighbors in common.
    Sparse,
    /// The residual part is large.
    TriangleFree,
}

/// The highest priority among one vertex's parts, for each [`Pattern`].
pub struct Priorities {
    pub slot: u32,
    pub by_pattern: [f32; 4],
}

/// Returns the priorities of `centers` in unspecified order, and the fraction of their edges that
/// are in no triangle.
pub fn compute_priorities(
    ctx: &Context,
    adjacency: &Csr,
    centers: &[u32],
) -> Result<(Vec<Priorities>, f64)> {
    let init = || Ok((EgoSplitter::new(adjacency.row_count())?, Vec::new()));
    let states =
        ctx.fold(centers.chunks(CENTERS_PER_TASK), init, |(splitter, ranked), slots| {
            for (index, &slot) in slots.iter().enumerate() {
                if let Some(&next) = slots.get(index + 1) {
                    let upcoming =
                        subsample_evenly(adjacency.row(next as usize), MAX_SAMPLED_NEIGHBORS);
                    upcoming.for_each(|peer| adjacency.prefetch_row(peer as usize));
                }
                let by_pattern = splitter.split(adjacency, slot)?.map(|(priority, _)| priority);
                if by_pattern.iter().any(|&priority| priority > 0.0) {
                    memory::push(ranked, Priorities { slot, by_pattern })?;
                }
            }
            Ok(())
        })?;
    let [open_count, total] =
        [0, 1].map(|index| states.iter().map(|state| state.0.edge_counts[index]).sum::<u64>());
    let mut all = Vec::new();
    for (_, ranked) in states {
        memory::reserve(&mut all, ranked.len())?;
        all.extend(ranked);
    }
    Ok((all, (open_count + 1) as f64 / (total + 1) as f64))
}

#[derive(Clone, Copy)]
struct Peer {
    slot: u32,
    /// The range of this peer's row in `endpoints`.
    row_range: (usize, usize),
    /// Bit mask of the adjacent peers.
    adjacent_peers: u64,
    part: u8,
}

pub struct EgoSplitter {
    marks: Vec<u8>,
    peers: Vec<Peer>,
    endpoints: Vec<u32>,
    /// `[edges in no triangle, edges examined]`.
    edge_counts: [u64; 2],
}

impl EgoSplitter {
    pub fn new(n: usize) -> Result<Self> {
        let marks = memory::zeroed(n)?;
        Ok(Self { marks, peers: Vec::new(), endpoints: Vec::new(), edge_counts: [0; 2] })
    }

    /// Returns `center` and its part with the highest priority for `pattern`.
    pub fn build_seed(
        &mut self,
        adjacency: &Csr,
        center: u32,
        pattern: Pattern,
    ) -> Result<Vec<u32>> {
        let (_, part) = self.split(adjacency, center)?[pattern as usize];
        let peers = self.peers.iter().filter(|peer| peer.part == part);
        Ok(peers.map(|peer| peer.slot).chain([center]).collect())
    }

    /// Returns `(highest priority, part)` for each pattern.
    fn split(&mut self, adjacency: &Csr, center: u32) -> Result<[(f32, u8); 4]> {
        let row = adjacency.row(center as usize);
        let mut best = [(0.0, RESIDUAL_PART); 4];
        self.gather(adjacency, row)?;
        if self.peers.len() < MIN_PEERS {
            return Ok(best);
        }
        row.iter().chain([&center]).for_each(|&slot| self.marks[slot as usize] = IGNORED);
        for (index, peer) in self.peers.iter().enumerate() {
            self.marks[peer.slot as usize] = FIRST_PEER + index as u8;
        }
        let mut residual = 0;
        let mut unvisited = self.connect_peers(row.len() <= MAX_SAMPLED_NEIGHBORS);
        while unvisited != 0 {
            let part = unvisited.trailing_zeros() as u8;
            let component = self.find_component(part);
            unvisited &= !component;
            if component.count_ones() <= MAX_SMALL_COMPONENT.into() {
                residual |= component;
            } else if (component.count_ones() as usize) < row.len() {
                self.score_part(adjacency, row.len() as f32, (part, component), &mut best);
            }
        }
        if residual.count_ones() as usize >= MIN_PEERS {
            self.score_part(adjacency, row.len() as f32, (RESIDUAL_PART, residual), &mut best);
        }
        row.iter().chain([&center]).for_each(|&slot| self.marks[slot as usize] = 0);
        Ok(best)
    }

    /// Samples the neighbors and copies their rows. Skips hubs, which are expensive and would merge
    /// all parts.
    fn gather(&mut self, adjacency: &Csr, row: &[u32]) -> Result<()> {
        self.peers.clear();
        self.endpoints.clear();
        for slot in subsample_evenly(row, MAX_SAMPLED_NEIGHBORS) {
            let (peer_row, start) = (adjacency.row(slot as usize), self.endpoints.len());
            if peer_row.len() <= 4 * row.len() + 16 {
                memory::reserve(&mut self.endpoints, peer_row.len())?;
                self.endpoints.extend_from_slice(peer_row);
                let row_range = (start, self.endpoints.len());
                self.peers.push(Peer { slot, row_range, adjacent_peers: 0, part: IGNORED });
            }
        }
        Ok(())
    }

    /// Computes each peer's `adjacent_peers`, and returns the mask of all peers.
    fn connect_peers(&mut self, is_complete: bool) -> u64 {
        for peer in &mut self.peers {
            let mut ignored = 0;
            for &neighbor in &self.endpoints[peer.row_range.0..peer.row_range.1] {
                let mark = self.marks[neighbor as usize];
                peer.adjacent_peers |= u64::from(mark >= FIRST_PEER) << (mark % 64);
                ignored += u32::from(mark == IGNORED);
            }
            peer.adjacent_peers &= (1 << MAX_SAMPLED_NEIGHBORS) - 1;
            // Ignore triangles through hubs. In a partial sample, any ignored vertex except the
            // center may close a triangle.
            self.edge_counts[0] +=
                u64::from(peer.adjacent_peers == 0 && (is_complete || ignored == 1));
        }
        self.edge_counts[1] += self.peers.len() as u64;
        (1 << self.peers.len()) - 1
    }

    fn find_component(&self, first: u8) -> u64 {
        let (mut reached, mut done) = (1u64 << first, 0);
        while reached != done {
            let index = (reached & !done).trailing_zeros();
            done |= 1 << index;
            reached |= self.peers[index as usize].adjacent_peers;
        }
        reached
    }

    /// Scores one part and updates `best`. Priorities only order the seeds; they do not affect a
    /// candidate's evidence.
    fn score_part(
        &mut self,
        adjacency: &Csr,
        degree: f32,
        (part, set): (u8, u64),
        best: &mut [(f32, u8)],
    ) {
        let Self { marks, peers, endpoints, .. } = self;
        let peer_row = |peer: &Peer| &endpoints[peer.row_range.0..peer.row_range.1];
        for index in iter_set_bits(set) {
            peers[index].part = part;
            for &neighbor in peer_row(&peers[index]) {
                marks[neighbor as usize] += u8::from(marks[neighbor as usize] < FIRST_PEER);
            }
        }
        let size = set.count_ones() as f32;
        // A vertex adjacent to this many peers is probably a member rather than a common neighbor.
        let member_threshold = set.count_ones().div_ceil(3).max(3) as u8;
        let (mut dense, mut overlap, mut triangle_free) = (0.0, 0.0, 0.0);
        for peer in iter_set_bits(set).map(|index| &peers[index]) {
            let (mut private_count, mut common_count) = (0u32, 0u32);
            for &neighbor in peer_row(peer) {
                let paths = marks[neighbor as usize];
                private_count += u32::from(paths == 1);
                common_count += u32::from(paths.wrapping_sub(2) < member_threshold - 2);
            }
            let (private_count, common_count) = (private_count as f32, common_count as f32);
            let (inner_degree, peer_degree) =
                (peer.adjacent_peers.count_ones() as f32, peer_row(peer).len() as f32);
            let distinctness = if private_count > 0.0 {
                (private_count - common_count) / (private_count + common_count)
            } else {
                -1.0
            };
            let sparsity = (1.0 - inner_degree / size.min(peer_degree)).powi(4);
            let mut shared_weight = 0.0f32;
            if private_count > 0.0 && sparsity > MIN_SPARSITY {
                let is_shared =
                    |&&neighbor: &&u32| (2..FIRST_PEER).contains(&marks[neighbor as usize]);
                // Down-weight common neighbors of much higher degree than the center.
                let weight = |&neighbor: &u32| {
                    (1.5 * degree / adjacency.degree(neighbor as usize) as f32).min(1.0)
                };
                shared_weight = peer_row(peer)
                    .iter()
                    .filter(is_shared)
                    .map(|neighbor| weight(neighbor).powi(2))
                    .sum();
            }
            dense += distinctness * inner_degree / size;
            overlap += sparsity
                * (shared_weight / peer_degree).min(0.4)
                * shared_weight.min(SATURATION_COUNT)
                * private_count.min(SATURATION_COUNT);
            triangle_free += f32::from(peer_degree > MIN_PEERS as f32);
        }
        // Prefer centers with few edges outside the part.
        overlap *= size.min(IDEAL_SEED_SIZE).powi(2) / size / degree;
        let [clustered, sparse, triangle_free] = if part == RESIDUAL_PART {
            [0.0, overlap, triangle_free / degree.sqrt()]
        } else {
            [overlap, 0.0, 0.0]
        };
        for (best, priority) in best.iter_mut().zip([dense, clustered, sparse, triangle_free]) {
            if priority > best.0 {
                *best = (priority, part);
            }
        }
        for &neighbor in iter_set_bits(set).flat_map(|index| peer_row(&peers[index])) {
            marks[neighbor as usize] *= u8::from(marks[neighbor as usize] >= FIRST_PEER);
        }
    }
}
