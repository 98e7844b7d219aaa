//! Searches for vertex sets whose edges, among themselves or to a few targets, are unlikely under a
//! null model.
//!
//! `ego_splitting` ranks seed vertices, [`dense`] and [`bicliques`] grow the best seeds into
//! candidates, and [`proximity`] measures how close a candidate's members are without the
//! candidate's edges. The Python layer decides which candidates are findings.

pub mod bicliques;
pub mod dense;
mod ego_splitting;
mod frontier;
mod membership;
pub mod proximity;
mod rates;

pub use rates::EdgeRates;

use crate::runtime::memory;
use crate::{Context, Graph, Result};

/// The input of either search. Vertices are ids.
pub struct Search<'a> {
    pub graph: &'a Graph,
    /// If `None`, the rates come from the degrees and local paths of `graph`.
    pub rates: Option<&'a EdgeRates<'a>>,
    /// The vertices around which the search looks for its own seeds.
    pub centers: &'a [u32],
    /// The number of those seeds that are grown.
    pub seed_count: usize,
    /// Additional seeds: sets of likely members of a dense subgraph, or of a biclique's targets.
    pub seeds: &'a [&'a [u32]],
    /// The number of vertices that could be members.
    pub host_count: usize,
}

impl Search<'_> {
    /// A larger set is the network's structure, not a group within it.
    fn max_size(&self) -> usize {
        self.host_count / 3
    }

    /// Returns each of `seeds` as distinct slots.
    fn find_seed_slots(&self, ctx: &Context) -> Result<Vec<Vec<u32>>> {
        let mut slots = self.graph.find_slots(ctx, &self.seeds.concat())?.into_iter();
        let take_seed = |seed: &&[u32]| {
            let mut seed = memory::collect(slots.by_ref().take(seed.len()))?;
            seed.sort_unstable();
            seed.dedup();
            Ok(seed)
        };
        self.seeds.iter().map(take_seed).collect()
    }
}

/// A candidate group. Scores are natural logarithms of likelihood ratios against random edges.
#[derive(Debug, Default, PartialEq)]
pub struct Candidate {
    pub members: Vec<u32>,
    /// For each member, the log odds of membership given the other members.
    pub log_odds: Vec<f64>,
    /// The shared targets. Empty for an overlay.
    pub targets: Vec<u32>,
    /// The log likelihood ratio of the whole set, minus the log of the number of sets of its size.
    pub evidence: f64,
}

impl Candidate {
    fn with_ids(mut self, graph: &Graph) -> Self {
        let slots = self.members.iter_mut().chain(&mut self.targets);
        slots.for_each(|slot| *slot = graph.id(*slot as usize));
        self
    }
}

/// Approximates `ln(n choose k)`.
fn estimate_log_binomial(n: usize, k: usize) -> f64 {
    k as f64 * (1.0 + libm::log(n as f64 / k as f64))
}

/// Iterates over at most `max_count` evenly spaced items of `row`.
fn subsample_evenly(row: &[u32], max_count: usize) -> impl ExactSizeIterator<Item = u32> {
    row.iter().copied().step_by(row.len().div_ceil(max_count).max(1))
}

/// Returns up to `max_count` slots with positive priority, in descending order of priority.
fn select_top_slots(mut ranked: Vec<(f32, u32)>, max_count: usize) -> Result<Vec<u32>> {
    let compare = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    ranked.retain(|&(priority, _)| priority > 0.0);
    if ranked.len() > max_count {
        ranked.select_nth_unstable_by(max_count, compare);
        ranked.truncate(max_count);
    }
    ranked.sort_unstable_by(compare);
    memory::collect(ranked.into_iter().map(|(_, slot)| slot))
}
