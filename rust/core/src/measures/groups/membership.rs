//! Scores each vertex in or near a set for membership in an overlay on that set.
//!
//! A benign edge between `u` and `v` has probability
//! `p = open_fraction · d(u) · d(v) / 2m + similarity`. `open_fraction` is the fraction of edges in
//! no triangle, and `similarity` is the resource allocation index (Zhou, Lü and Zhang 2009) over
//! the *trusted* common neighbors. An overlay of `k` members adds each inner edge with probability
//! `q = c / k`. A vertex's edges to the set therefore have the log likelihood ratio
//! `Σ log(1 + q / p) − c`.
//!
//! An overlay closes its own triangles, so members and likely members are untrusted unless their
//! own edges to the set are explained as benign. That exception stops a set from growing into a
//! community.
//!
//! With [`EdgeRates`], `p` is the given rate times the larger burst factor of the two endpoints.

use super::frontier::{Entry, Frontier};
use super::{EdgeRates, estimate_log_binomial, select_top_slots};
use crate::Result;
use crate::graph::csr::Csr;
use crate::runtime::memory;

/// The full and the sparse inner degree, as multiples of `c`. Some members have far fewer peers
/// than the rest.
const RATE_MULTIPLIERS: [f64; 2] = [1.0, 0.2];
/// A common neighbor of higher degree has negligible weight, and is ignored.
const HUB_DEGREE: u32 = 512;
/// A hub is not shortlisted if its degree exceeds this multiple of its edges to the set.
const MAX_DEGREE_PER_MEMBER_EDGE: u32 = 16;
/// The fraction of a vertex's edges to the set that is subtracted from its degree, so that an
/// overlay does not inflate its own null probability. With 3/4, `p` is nearly exact for Poisson and
/// power-law degrees.
const DEGREE_DISCOUNT: f64 = 0.75;
/// A vertex adjacent to this fraction of the set is a likely member, regardless of degrees.
const LIKELY_MEMBER_FRACTION: f64 = 0.4;
/// A vertex is trusted if less than this fraction of its edges to the set is unexplained.
const MAX_UNEXPLAINED_FRACTION: f64 = 0.6;
/// A neighbor is *near* the set if it has more than `slope * expected + offset` edges to it, for
/// this `(slope, offset)`.
const NEAR_THRESHOLD: (f64, f64) = (1.5, 0.3);

/// The maximum number of shortlisted neighbors per member: by default, and in aggressive mode.
const SHORTLIST_PER_MEMBER: (usize, usize) = (3, 16);

/// The parameters of one fit.
#[derive(Clone, Copy)]
pub struct Prior {
    /// The fraction of members with the sparse inner degree.
    pub sparse_fraction: f64,
    pub mode: GrowthMode,
}

/// Selects the neighbors of the set that are treated as undiscovered members, and so are untrusted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GrowthMode {
    /// Neighbors adjacent to a large fraction of the set.
    Conservative,
    /// Also neighbors with more edges to the set than expected. Suits overlays that close
    /// triangles.
    Clustered,
    /// Nearly all neighbors with at least two edges to the set.
    Aggressive,
}

impl GrowthMode {
    /// Returns the count-based log ratio above which a neighbor is untrusted.
    fn min_log_ratio(self) -> f64 {
        match self {
            Self::Conservative => f64::INFINITY,
            Self::Clustered => 2.0,
            Self::Aggressive => 0.0,
        }
    }
}

pub struct Membership {
    pub slot: u32,
    pub log_ratio: f64,
    /// The log ratio under the full inner degree only.
    pub full_log_ratio: f64,
    /// Whether it has a neighbor that is neither in the set nor near it.
    pub has_external_neighbor: bool,
}

pub struct Fit {
    /// The members in input order, followed by the shortlisted neighbors.
    pub vertices: Vec<Membership>,
    pub evidence: f64,
    /// The number of edges among the members.
    pub edge_count: f64,
}

/// A Bloom filter of member indices. It is exact for up to 256 members.
type Sketch = [u64; 4];

pub struct Model<'a> {
    pub adjacency: &'a Csr,
    pub frontier: Frontier,
    rates: Option<&'a EdgeRates<'a>>,
    open_fraction: f64,
    /// Each member's similarity to the current vertex.
    similarities: Vec<f64>,
    /// Each entry's adjacent members.
    sketches: Vec<Sketch>,
    /// Whether each entry is near the set, as seen from a non-member and from a member.
    is_near: Vec<[bool; 2]>,
    /// Buffer for the entry indices of the current vertex's neighbors.
    index_buffer: [u32; 256],
    /// Each entry's weight as a common neighbor, or 0 if it is untrusted.
    weights: Vec<f64>,
    /// Each member's discounted degree.
    degrees: Vec<f64>,
    /// The set's fraction of the endpoints of all edges that are not inside the set.
    volume_fraction: f64,
}

fn compute_discounted_degree(entry: &Entry) -> f64 {
    f64::from(entry.degree) - DEGREE_DISCOUNT * f64::from(entry.count)
}

fn compute_weight(entry: &Entry) -> f64 {
    if entry.degree <= HUB_DEGREE { 1.0 / f64::from(entry.degree) } else { 0.0 }
}

impl<'a> Model<'a> {
    pub fn new(
        adjacency: &'a Csr,
        rates: Option<&'a EdgeRates>,
        open_fraction: f64,
    ) -> Result<Self> {
        let [similarities, weights, degrees] = Default::default();
        let frontier = Frontier::new(adjacency.row_count())?;
        let (sketches, is_near) = Default::default();
        Ok(Self {
            adjacency,
            frontier,
            rates,
            open_fraction: if rates.is_some() { 0.0 } else { open_fraction },
            sketches,
            is_near,
            index_buffer: [0; _],
            similarities,
            weights,
            degrees,
            volume_fraction: 0.0,
        })
    }

    /// Scores `members` and their shortlisted neighbors. Requires at least two members.
    pub fn fit(&mut self, members: &[u32], prior: Prior) -> Result<Fit> {
        let (k, endpoint_count) = (members.len(), self.adjacency.values().len() as f64);
        let volume = self.frontier.rebuild(self.adjacency, members)? as f64;
        let inner_endpoint_count: f64 =
            self.frontier.entries[..k].iter().map(|entry| f64::from(entry.count)).sum();
        self.volume_fraction =
            (volume - inner_endpoint_count + 1.0) / (endpoint_count - inner_endpoint_count + 1.0);
        let mean_inner_degree = (inner_endpoint_count / k as f64).max(1.0);
        let edge_probabilities =
            RATE_MULTIPLIERS.map(|rate| (rate * mean_inner_degree / (k - 1) as f64).min(1.0));
        let shortlist = self.screen(k, mean_inner_degree, prior.mode)?;
        memory::ensure_len(&mut self.similarities, k)?;
        self.build_sketches(k)?;
        for index in 0..k {
            self.compute_similarities(index);
            self.restore_weight_if_benign(index, edge_probabilities[0]);
        }

        let priors = [1.0 - prior.sparse_fraction, prior.sparse_fraction].map(libm::log);
        let (mut vertices, mut gains) = (memory::with_capacity(k + shortlist.len())?, 0.0);
        // Score the least likely vertices first, so that the benign ones are trusted for the rest.
        let order = || shortlist.iter().rev().map(|&index| index as usize).chain(0..k);
        let mut lookahead = order().skip(2);
        for index in order() {
            if let Some(upcoming) = lookahead.next() {
                self.adjacency.prefetch_row(self.frontier.entries[upcoming].slot as usize);
            }
            let has_external_neighbor = self.compute_similarities(index);
            let entry = &self.frontier.entries[index];
            let scale = self.open_fraction * compute_discounted_degree(entry) / endpoint_count;
            let mut sums = [LogSum::ZERO; 2];
            for &member in self.frontier.adjacent_members(entry) {
                let benign_probability =
                    scale * self.degrees[member as usize] + self.similarities[member as usize];
                sums.iter_mut()
                    .zip(edge_probabilities)
                    .for_each(|(sum, q)| sum.add(1.0 + q / benign_probability));
            }
            let sums = sums.map(LogSum::get);
            let [full_log_ratio, sparse_log_ratio] =
                [0, 1].map(|i| priors[i] + sums[i] - RATE_MULTIPLIERS[i] * mean_inner_degree);
            let log_ratio = full_log_ratio.max(sparse_log_ratio);
            vertices.push(Membership {
                slot: entry.slot,
                log_ratio,
                full_log_ratio,
                has_external_neighbor,
            });
            if index < k {
                gains += sums[0];
            } else if !has_external_neighbor
                && f64::from(entry.count) < LIKELY_MEMBER_FRACTION * k as f64
            {
                self.weights[index] = compute_weight(entry);
            } else {
                self.restore_weight_if_benign(index, edge_probabilities[0]);
            }
        }
        vertices.rotate_right(k);
        let evidence = (gains - k as f64 * mean_inner_degree) / 2.0
            - estimate_log_binomial(self.adjacency.row_count(), k);
        Ok(Fit { vertices, evidence, edge_count: inner_endpoint_count / 2.0 })
    }

    /// Sets the initial weights from edge counts alone, and returns the entry indices of the
    /// shortlisted neighbors.
    fn screen(&mut self, k: usize, mean_inner_degree: f64, mode: GrowthMode) -> Result<Vec<u32>> {
        let entries = &self.frontier.entries;
        self.degrees = memory::collect(entries[..k].iter().map(compute_discounted_degree))?;
        self.weights.clear();
        memory::ensure_len(&mut self.weights, entries.len())?;
        // Cap the fraction: edges to undiscovered members of a dense overlay would inflate it.
        let volume_fraction =
            self.volume_fraction.min(2.0 * k as f64 / self.adjacency.row_count() as f64);
        let mut shortlist = Vec::new();
        for (index, entry) in entries.iter().enumerate().skip(k) {
            let (count, mut log_ratio) = (f64::from(entry.count), 0.0);
            let is_hub = entry.degree > HUB_DEGREE / 2
                && entry.degree / MAX_DEGREE_PER_MEMBER_EDGE > entry.count;
            if entry.count >= 2 && count >= RATE_MULTIPLIERS[1] * mean_inner_degree / 2.0 && !is_hub
            {
                let rate = count.min(mean_inner_degree);
                log_ratio =
                    count * libm::log1p(rate / (f64::from(entry.degree) * volume_fraction)) - rate;
                memory::push(&mut shortlist, (log_ratio as f32, index as u32))?;
            }
            if log_ratio > mode.min_log_ratio()
                || count > (LIKELY_MEMBER_FRACTION * k as f64).max(4.0)
            {
                let adjacent = self.frontier.adjacent_members(entry);
                adjacent
                    .iter()
                    .for_each(|&member| self.degrees[member as usize] -= DEGREE_DISCOUNT);
            } else {
                self.weights[index] = compute_weight(entry);
            }
        }
        let per_member = if mode == GrowthMode::Aggressive {
            SHORTLIST_PER_MEMBER.1
        } else {
            SHORTLIST_PER_MEMBER.0
        };
        select_top_slots(shortlist, per_member * k + 16)
    }

    fn build_sketches(&mut self, k: usize) -> Result<()> {
        let entries = &self.frontier.entries;
        memory::ensure_len(&mut self.sketches, entries.len())?;
        memory::ensure_len(&mut self.is_near, entries.len())?;
        let outputs = self.sketches.iter_mut().zip(&mut self.is_near);
        for (index, (entry, (sketch, is_near))) in entries.iter().zip(outputs).enumerate() {
            *sketch = Sketch::default();
            for &member in self.frontier.adjacent_members(entry) {
                sketch[member as usize / 64 % sketch.len()] |= 1 << (member % 64);
            }
            let threshold = NEAR_THRESHOLD.0 * (self.volume_fraction * f64::from(entry.degree))
                + NEAR_THRESHOLD.1;
            *is_near = [0.0, 1.0].map(|own_edge_count| {
                (index >= k) & (f64::from(entry.count) - own_edge_count > threshold)
            });
        }
        Ok(())
    }

    /// Computes the similarities of entry `index` to its adjacent members; the other similarities
    /// are unspecified. Returns whether the entry has a neighbor that is neither in nor near the
    /// set.
    fn compute_similarities(&mut self, index: usize) -> bool {
        if let Some(rates) = self.rates {
            self.load_rates(index, rates);
            // The graph may hold only the new edges, so an enclosed vertex means nothing.
            return true;
        }
        let (frontier, similarities, k) =
            (&self.frontier, &mut self.similarities[..], self.degrees.len());
        let (entry, own_sketch) = (&frontier.entries[index], self.sketches[index]);
        frontier
            .adjacent_members(entry)
            .iter()
            .for_each(|&member| similarities[member as usize] = 0.0);
        let (mut external_degree, index_buffer) =
            (entry.degree - entry.count, &mut self.index_buffer[..]);
        let (sketches, is_near) = (&self.sketches[..], &self.is_near[..]);
        for neighbors in self.adjacency.row(entry.slot as usize).chunks(index_buffer.len()) {
            // Both filters reject most items unpredictably, so they are branchless.
            let (mut frontier_count, mut len) = (0, 0);
            for entry_index in neighbors.iter().map(|&neighbor| frontier.one_based_index(neighbor))
            {
                index_buffer[frontier_count] = entry_index.wrapping_sub(1);
                frontier_count += usize::from(entry_index != 0);
            }
            for next in 0..frontier_count {
                let entry_index = index_buffer[next];
                external_degree -= u32::from(is_near[entry_index as usize][usize::from(index < k)]);
                let shared =
                    sketches[entry_index as usize].iter().zip(own_sketch).map(|(a, b)| a & b);
                index_buffer[len] = entry_index;
                len += usize::from(shared.fold(0, |any, bits| any | bits) != 0);
            }
            for entry_index in index_buffer[..len].iter().map(|&entry_index| entry_index as usize) {
                let (weight, neighbor) =
                    (self.weights[entry_index], &frontier.entries[entry_index]);
                if weight > 0.0 && neighbor.count > u32::from(index < k) {
                    frontier
                        .adjacent_members(neighbor)
                        .iter()
                        .for_each(|&member| similarities[member as usize] += weight);
                }
            }
        }
        external_degree > 0
    }

    /// Sets the similarities of entry `index` to the given `rates` of its edges to the members.
    fn load_rates(&mut self, index: usize, rates: &EdgeRates) {
        let estimate_factor =
            |entry: &Entry| rates.estimate_burst_factor(entry.slot, entry.degree - entry.count);
        let entry = &self.frontier.entries[index];
        for &member in self.frontier.adjacent_members(entry) {
            let other = &self.frontier.entries[member as usize];
            self.similarities[member as usize] = rates.get(entry.slot, other.slot)
                * estimate_factor(entry).max(estimate_factor(other));
        }
    }

    /// Marks entry `index` as trusted if its edges to the set are mostly explained. The current
    /// similarities must be those of this entry.
    fn restore_weight_if_benign(&mut self, index: usize, q: f64) {
        let entry = &self.frontier.entries[index];
        let unexplained = self
            .frontier
            .adjacent_members(entry)
            .iter()
            .map(|&member| q / (q + self.similarities[member as usize]));
        if unexplained.sum::<f64>() < MAX_UNEXPLAINED_FRACTION * f64::from(entry.count) {
            self.weights[index] = compute_weight(entry);
        }
    }
}

/// Accumulates the logarithms of factors of at least 1. It multiplies the factors, and takes a
/// logarithm only to avoid overflow.
#[derive(Clone, Copy)]
struct LogSum {
    sum: f64,
    product: f64,
}

impl LogSum {
    const ZERO: Self = Self { sum: 0.0, product: 1.0 };

    #[inline(always)]
    fn add(&mut self, factor: f64) {
        self.product *= factor;
        if self.product > 1e200 {
            *self = Self { sum: self.get(), product: 1.0 };
        }
    }

    fn get(self) -> f64 {
        self.sum + libm::log(self.product)
    }
}
