//! Grows seeds into vertex sets whose inner edges are not explained by the rest of the graph.

use super::ego_splitting::{self, EgoSplitter, MIN_PEERS, Pattern};
use super::frontier::Frontier;
use super::membership::{Fit, GrowthMode, Membership, Model, Prior};
use super::{Candidate, Search, select_top_slots};
use crate::graph::csr::Csr;
use crate::runtime::bitmap::Bitmap;
use crate::runtime::memory;
use crate::{Context, Result};

/// The number of rounds in which a seed may grow without improving its evidence.
const WARMUP_ROUNDS: usize = 3;
/// A set at most doubles in each round.
const MAX_ROUNDS: usize = 24;
const MAX_REFINEMENT_ROUNDS: usize = 5;
/// The prior fraction of sparse members. It is higher during growth, when many members have most of
/// their peers outside the set.
const GROWTH_SPARSE_FRACTION: f64 = 0.3;
const FINAL_SPARSE_FRACTION: f64 = 0.01;
/// A vertex above this log ratio with no external neighbor is *enclosed*, which indicates the
/// interior of a benign community.
const ENCLOSED_LOG_RATIO: f64 = 4.0;
/// A set above this size is rejected as diffuse if it has less than [`MIN_EVIDENCE_PER_EDGE`].
const LARGE_SET_SIZE: usize = 128;
const MIN_EVIDENCE_PER_EDGE: f64 = 0.3;
/// The number of top candidates that are regrown in aggressive mode.
const REGROWN_CANDIDATES: usize = 2;
const AGGRESSIVE_MIN_LOG_RATIO: f64 = -1.5;
/// Sample sizes of the top triangle-free vertices. The 2-core components of each sample are
/// additional seeds.
const TRIANGLE_FREE_SAMPLE_SIZES: [usize; 3] = [256, 1024, 4096];

/// Grows candidates from the best centers for each [`Pattern`], and from the 2-cores of the
/// caller's seeds.
pub fn find_dense_subgraphs(ctx: &Context, search: &Search) -> Result<Vec<Candidate>> {
    let &Search { graph, rates, centers, seed_count, .. } = search;
    let max_size = search.max_size();
    let adjacency = &graph.adjacency;
    let (priorities, open_fraction) =
        ego_splitting::compute_priorities(ctx, adjacency, &graph.find_slots(ctx, centers)?)?;
    let patterns = [Pattern::Clustered, Pattern::Dense, Pattern::Sparse, Pattern::TriangleFree];
    let mut candidates = patterns.map(|_| Vec::new());
    let new_model = || Model::new(adjacency, rates, open_fraction);
    let init = || Ok((EgoSplitter::new(graph.vertex_count())?, new_model()?));
    ctx.fold(
        patterns.into_iter().zip(&mut candidates),
        init,
        |(splitter, model), (pattern, candidates)| {
            let ranked =
                priorities.iter().map(|vertex| (vertex.by_pattern[pattern as usize], vertex.slot));
            let order = select_top_slots(
                memory::collect(ranked)?,
                seed_count + TRIANGLE_FREE_SAMPLE_SIZES[2],
            )?;
            let mut covered = Bitmap::new(graph.vertex_count())?;
            let mut try_seed = |model: &mut Model, seed: Vec<u32>, covered: &mut Bitmap| {
                covered.insert_all(&seed);
                let mode = if let Pattern::Clustered = pattern {
                    GrowthMode::Clustered
                } else {
                    GrowthMode::Conservative
                };
                let growth = Growth { ctx, model, max_size, mode };
                let Some(candidate) = growth.run(seed)? else { return Ok(()) };
                covered.insert_all(&candidate.members);
                memory::push(candidates, candidate)
            };
            let mut remaining_seeds = seed_count;
            if let Pattern::TriangleFree = pattern {
                remaining_seeds /= 4;
                for size in TRIANGLE_FREE_SAMPLE_SIZES
                    .into_iter()
                    .filter(|&size| size / 4 < order.len().max(TRIANGLE_FREE_SAMPLE_SIZES[0]))
                {
                    let uncovered = order
                        .iter()
                        .take(size)
                        .filter(|&&vertex| !covered.contains(vertex as usize));
                    for seed in find_two_core_components(
                        adjacency,
                        &mut model.frontier,
                        &uncovered.copied().collect::<Vec<_>>(),
                    )? {
                        try_seed(model, seed, &mut covered)?;
                    }
                }
            }
            for &center in &order {
                if remaining_seeds > 0 && !covered.contains(center as usize) {
                    remaining_seeds -= 1;
                    try_seed(
                        model,
                        splitter.build_seed(adjacency, center, pattern)?,
                        &mut covered,
                    )?;
                }
            }
            match pattern {
                Pattern::Clustered | Pattern::Sparse => {
                    regrow_best(ctx, model, candidates, max_size)
                }
                Pattern::Dense | Pattern::TriangleFree => Ok(()),
            }
        },
    )?;
    let seeds = search.find_seed_slots(ctx)?;
    let mut seeded: Vec<_> = seeds.iter().map(|_| Vec::new()).collect();
    ctx.fold(seeds.iter().zip(&mut seeded), new_model, |model, (seed, candidates)| {
        for component in find_two_core_components(adjacency, &mut model.frontier, seed)? {
            let growth = Growth { ctx, model, max_size, mode: GrowthMode::Conservative };
            candidates.extend(growth.run(component)?);
        }
        Ok(())
    })?;
    let candidates = candidates.into_iter().chain(seeded).flatten();
    Ok(candidates.map(|candidate| candidate.with_ids(graph)).collect())
}

/// Regrows the best candidates in aggressive mode. A regular overlay has nearly closed subsets,
/// such as the even positions of a Chord ring, at which normal growth can stall.
fn regrow_best(
    ctx: &Context,
    model: &mut Model,
    candidates: &mut Vec<Candidate>,
    max_size: usize,
) -> Result<()> {
    candidates.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
    for index in 0..candidates.len().min(REGROWN_CANDIDATES) {
        let seed = memory::collect(candidates[index].members.iter().copied())?;
        let grown = Growth { ctx, model, max_size, mode: GrowthMode::Aggressive }.run(seed)?;
        let original_evidence = candidates[index].evidence;
        candidates.extend(grown.filter(|grown| grown.evidence > original_evidence));
    }
    Ok(())
}

/// Returns the two largest components of the 2-core of the subgraph induced by `slots`.
fn find_two_core_components(
    adjacency: &Csr,
    frontier: &mut Frontier,
    slots: &[u32],
) -> Result<Vec<Vec<u32>>> {
    frontier.rebuild(adjacency, slots)?;
    let neighbors = |index: usize| frontier.adjacent_members(&frontier.entries[index]);
    let mut counts: Vec<_> = (0..slots.len()).map(|index| neighbors(index).len()).collect();
    let mut peeled: Vec<_> = (0..slots.len()).filter(|&index| counts[index] < 2).collect();
    while let Some(index) = peeled.pop() {
        for &neighbor in neighbors(index) {
            counts[neighbor as usize] -= 1;
            if counts[neighbor as usize] == 1 {
                peeled.push(neighbor as usize);
            }
        }
    }
    let mut components = Vec::new();
    for first in 0..slots.len() {
        let (mut component, mut stack) = (Vec::new(), vec![first as u32]);
        while let Some(index) = stack.pop() {
            if std::mem::take(&mut counts[index as usize]) >= 2 {
                component.push(slots[index as usize]);
                stack.extend(neighbors(index as usize));
            }
        }
        if component.len() > 2 * MIN_PEERS {
            components.push(component);
        }
    }
    components.sort_by_key(|component| std::cmp::Reverse(component.len()));
    components.truncate(2);
    Ok(components)
}

struct Growth<'a, 'b> {
    ctx: &'a Context<'a>,
    model: &'a mut Model<'b>,
    max_size: usize,
    mode: GrowthMode,
}

impl Growth<'_, '_> {
    fn run(mut self, seed: Vec<u32>) -> Result<Option<Candidate>> {
        let grown = self.expand(seed)?;
        self.mode = self.mode.min(GrowthMode::Clustered);
        if self.is_in_range(&grown) { self.refine(grown) } else { Ok(None) }
    }

    /// Repeatedly admits the vertices with a positive log ratio, and returns the set with the best
    /// evidence.
    fn expand(&mut self, mut members: Vec<u32>) -> Result<Vec<u32>> {
        let mut best = (f64::NEG_INFINITY, Vec::new());
        for round in 0..MAX_ROUNDS {
            let (k, mut fit) = (members.len(), self.fit(&members, GROWTH_SPARSE_FRACTION)?);
            // Allow some enclosed vertices: a small seed may overlap a community and still grow out
            // of it.
            let max_enclosed = 4.0 + 2.0 * (k as f64).sqrt() + k as f64 / 10.0;
            let is_diffuse = round > 1
                && k > LARGE_SET_SIZE
                && fit.evidence < MIN_EVIDENCE_PER_EDGE * fit.edge_count;
            if round > 0 && (is_diffuse || count_enclosed(&fit) as f64 > max_enclosed) {
                break;
            } else if fit.evidence > best.0 {
                best = (fit.evidence, memory::collect(members.iter().copied())?);
            } else if round > WARMUP_ROUNDS {
                break;
            }
            let non_members = &mut fit.vertices[k..];
            non_members.sort_unstable_by(|a, b| {
                b.log_ratio.total_cmp(&a.log_ratio).then(a.slot.cmp(&b.slot))
            });
            let threshold =
                if self.mode == GrowthMode::Aggressive { AGGRESSIVE_MIN_LOG_RATIO } else { 0.0 };
            let mut next = select_members(&fit.vertices, threshold)?;
            next.truncate(2 * k);
            if next == members || !self.is_in_range(&next) {
                break;
            }
            members = next;
        }
        Ok(best.1)
    }

    /// Iterates toward a fixed point in which each member's log ratio exceeds the prior penalty
    /// `ln(n / k)`.
    fn refine(&mut self, mut members: Vec<u32>) -> Result<Option<Candidate>> {
        let (n, mut sparse_fraction) =
            (self.model.adjacency.row_count() as f64, FINAL_SPARSE_FRACTION);
        let mut round = 0;
        let (fit, log_prior_penalty) = loop {
            let (k, fit) = (members.len(), self.fit(&members, sparse_fraction)?);
            let log_prior_penalty = libm::log(n / k as f64);
            let next = select_members(&fit.vertices, log_prior_penalty)?;
            let threshold =
                if k > LARGE_SET_SIZE { MIN_EVIDENCE_PER_EDGE * fit.edge_count } else { 0.0 };
            let is_benign = fit.evidence < threshold || count_enclosed(&fit) > 1 + k / 3;
            if !self.is_in_range(&next) || (round > 0 && is_benign) {
                return Ok(None);
            } else if round == MAX_REFINEMENT_ROUNDS || (round > 0 && next == members) {
                break (fit, log_prior_penalty);
            }
            let sparse = fit.vertices[..k]
                .iter()
                .filter(|vertex| vertex.log_ratio > vertex.full_log_ratio)
                .count();
            sparse_fraction = (sparse as f64 + FINAL_SPARSE_FRACTION) / (k + 1) as f64;
            (members, round) = (next, round + 1);
        };
        // Members without external neighbors are added last, so that they cannot attract other
        // vertices.
        let mut candidate = Candidate { evidence: fit.evidence, ..Candidate::default() };
        for vertex in fit.vertices {
            let log_ratio =
                if vertex.has_external_neighbor { vertex.log_ratio } else { vertex.full_log_ratio };
            if log_ratio > log_prior_penalty {
                memory::push(&mut candidate.members, vertex.slot)?;
                memory::push(&mut candidate.log_odds, log_ratio - log_prior_penalty)?;
            }
        }
        Ok(self.is_in_range(&candidate.members).then_some(candidate))
    }

    fn fit(&mut self, members: &[u32], sparse_fraction: f64) -> Result<Fit> {
        self.ctx.check_interrupt()?;
        self.model.fit(members, Prior { sparse_fraction, mode: self.mode })
    }

    fn is_in_range(&self, members: &[u32]) -> bool {
        (MIN_PEERS + 1..=self.max_size).contains(&members.len())
    }
}

fn select_members(vertices: &[Membership], threshold: f64) -> Result<Vec<u32>> {
    let mut slots = memory::with_capacity(vertices.len())?;
    slots.extend(
        vertices
            .iter()
            .filter(|vertex| vertex.has_external_neighbor && vertex.log_ratio > threshold)
            .map(|vertex| vertex.slot),
    );
    Ok(slots)
}

fn count_enclosed(fit: &Fit) -> usize {
    fit.vertices
        .iter()
        .filter(|vertex| {
            !vertex.has_external_neighbor && vertex.full_log_ratio > ENCLOSED_LOG_RATIO
        })
        .count()
}
