//! Grows sets of hosts that all contact the same few targets.
//!
//! One target's clients are not evidence by themselves, so a seed is a target and a *twin*: another
//! vertex adjacent to many of the same clients. Under the null model, host `u` is adjacent to
//! target `t` with probability `p = d(u) · d(t) / 2m`, or with the caller's rate. For a
//! member the probability is `q`, the fraction of members adjacent to `t`.

use super::frontier::{Entry, Frontier};
use super::{Candidate, Search, estimate_log_binomial, select_top_slots, subsample_evenly};
use crate::graph::csr::Csr;
use crate::runtime::bitmap::Bitmap;
use crate::runtime::memory;
use crate::{Context, Result};

/// Smaller groups with common targets occur in any graph.
pub const MIN_HOSTS: usize = 5;
const SAMPLED_HOSTS: usize = 12;
/// Hosts of higher degree are not sampled: they share targets with most hosts, and are expensive to
/// scan.
const MAX_SAMPLED_DEGREE: usize = 256;
/// At least `1 / MAX_CLIENTS_PER_MEMBER` of a target's clients must be members, and at least half
/// that fraction of the members must be its clients.
const MAX_CLIENTS_PER_MEMBER: u32 = 4;
/// The number of common clients at which a seed's priority saturates.
const SATURATION_HOSTS: f32 = 32.0;
/// In these initial rounds all clients select the targets, because each member may contact only a
/// few of them.
const ALL_CLIENT_ROUNDS: usize = 1;
const MAX_ROUNDS: usize = 7;
const TARGETS_PER_TASK: usize = 1024;

/// Grows candidates from the best centers, each with its twin, and from the caller's seeds.
///
/// The caller has other evidence for its seeds, so their candidates need only two hosts and one
/// target, and may have negative evidence.
pub fn find_bicliques(ctx: &Context, search: &Search) -> Result<Vec<Candidate>> {
    let &Search { graph, centers, seed_count, .. } = search;
    let max_size = search.max_size();
    let (adjacency, slots) = (&graph.adjacency, graph.find_slots(ctx, centers)?);
    let init = || Ok((TwinFinder::new(graph.vertex_count())?, Vec::new()));
    let states =
        ctx.fold(slots.chunks(TARGETS_PER_TASK), init, |(twin_finder, ranked), slots| {
            for &slot in slots.iter().filter(|&&slot| adjacency.degree(slot as usize) <= max_size) {
                if let Some((priority, _)) = twin_finder.find_best_twin(adjacency, slot) {
                    memory::push(ranked, (priority, slot))?;
                }
            }
            Ok(())
        })?;
    let ranked = memory::concat(states.into_iter().map(|(_, ranked)| ranked).collect())?;
    let (mut twin_finder, mut frontier) =
        (TwinFinder::new(graph.vertex_count())?, Frontier::new(graph.vertex_count())?);
    let (mut covered, mut candidates, mut remaining_seeds) =
        (Bitmap::new(graph.vertex_count())?, Vec::new(), seed_count);
    for slot in select_top_slots(ranked, 16 * seed_count)? {
        if remaining_seeds == 0 || covered.contains(slot as usize) {
            continue;
        }
        ctx.check_interrupt()?;
        remaining_seeds -= 1;
        let (_, twin) =
            twin_finder.find_best_twin(adjacency, slot).expect("every ranked target has a twin");
        covered.insert(twin as usize);
        if let Some(candidate) =
            grow_candidate(search, &mut frontier, vec![slot, twin], (MIN_HOSTS, 2))?
            && candidate.evidence > 0.0
        {
            covered.insert_all(&candidate.targets);
            memory::push(&mut candidates, candidate.with_ids(graph))?;
        }
    }
    for seed in search.find_seed_slots(ctx)? {
        ctx.check_interrupt()?;
        let candidate = grow_candidate(search, &mut frontier, seed, (2, 1))?;
        candidates.extend(candidate.map(|candidate| candidate.with_ids(graph)));
    }
    Ok(candidates)
}

struct TwinFinder {
    path_counts: Vec<u8>,
    hosts: Vec<u32>,
    /// The vertices adjacent to at least the minimum number of sampled hosts.
    frequent: Vec<u32>,
}

impl TwinFinder {
    fn new(n: usize) -> Result<Self> {
        Ok(Self { path_counts: memory::zeroed(n)?, hosts: Vec::new(), frequent: Vec::new() })
    }

    /// Returns the seed priority of `target`, estimated from a sample of its clients, and its best
    /// twin.
    fn find_best_twin(&mut self, adjacency: &Csr, target: u32) -> Option<(f32, u32)> {
        let clients = adjacency.row(target as usize);
        self.hosts.clear();
        let is_low_degree = |&host: &u32| adjacency.degree(host as usize) <= MAX_SAMPLED_DEGREE;
        self.hosts.extend(
            subsample_evenly(clients, 2 * SAMPLED_HOSTS).filter(is_low_degree).take(SAMPLED_HOSTS),
        );
        self.hosts.iter().for_each(|&host| adjacency.prefetch_row(host as usize));
        let rows = || self.hosts.iter().map(|&host| adjacency.row(host as usize));
        let sampled = self.hosts.len() as f32;
        let min_path_count =
            (self.hosts.len() as u32 / MAX_CLIENTS_PER_MEMBER).max(MIN_HOSTS as u32 - 1) as u8;
        self.frequent.clear();
        for row in rows() {
            for &neighbor in row {
                self.path_counts[neighbor as usize] += 1;
                if self.path_counts[neighbor as usize] == min_path_count {
                    self.frequent.push(neighbor);
                }
            }
        }
        let estimate_common_clients = |count: u8| f32::from(count) / sampled * clients.len() as f32;
        let is_twin = |neighbor: u32, count: u8| {
            let is_rare = || {
                estimate_common_clients(count) * MAX_CLIENTS_PER_MEMBER as f32
                    >= adjacency.degree(neighbor as usize) as f32
            };
            count >= min_path_count && neighbor != target && is_rare()
        };
        // Fast path: most targets have no twin.
        if !self
            .frequent
            .iter()
            .any(|&neighbor| is_twin(neighbor, self.path_counts[neighbor as usize]))
        {
            rows().for_each(|row| {
                row.iter().for_each(|&neighbor| self.path_counts[neighbor as usize] = 0)
            });
            return None;
        }
        let mean_degree = rows().map(<[u32]>::len).sum::<usize>() as f32 / sampled;
        let (mut private_count, mut excess_count, mut best) = (1.0, 0.0, None);
        for &neighbor in rows().flatten() {
            let count = std::mem::take(&mut self.path_counts[neighbor as usize]);
            private_count += f32::from(count == 1);
            if count > 1 && neighbor != target {
                let (fraction, degree) =
                    (f32::from(count) / sampled, adjacency.degree(neighbor as usize));
                let null_probability =
                    mean_degree * degree as f32 / adjacency.values().len() as f32;
                excess_count +=
                    (f32::from(count) - 1.0 - 2.0 * null_probability * sampled).max(0.0);
                if is_twin(neighbor, count) {
                    let gain = estimate_common_clients(count).min(SATURATION_HOSTS)
                        * fraction
                        * libm::logf(fraction / null_probability);
                    best =
                        best.filter(|&(best_gain, _)| best_gain >= gain).or(Some((gain, neighbor)));
                }
            }
        }
        // Allow for about three twins. Clients with many more common neighbors are a benign
        // community.
        let distinctness =
            private_count / (private_count + (excess_count - 3.0 * sampled).max(0.0));
        best.map(|(gain, twin)| (gain * distinctness.powi(4), twin))
    }
}

/// Alternates between selecting hosts given the targets and targets given the hosts, until
/// convergence or [`MAX_ROUNDS`].
fn grow_candidate(
    search: &Search,
    frontier: &mut Frontier,
    mut targets: Vec<u32>,
    (min_hosts, min_targets): (usize, usize),
) -> Result<Option<Candidate>> {
    let adjacency = &search.graph.adjacency;
    let (n, endpoint_count) = (adjacency.row_count(), adjacency.values().len() as f64);
    // The rates from degrees spread each target's edges over all vertices.
    let host_count = if search.rates.is_some() { search.host_count } else { n };
    let get_rate = |host: &Entry, target: &Entry| match search.rates {
        Some(rates) => rates.get(host.slot, target.slot),
        None => f64::from(host.degree) * f64::from(target.degree) / endpoint_count,
    };
    let mut usage_probabilities = vec![0.5; targets.len()];
    let mut candidate = Candidate::default();
    for round in 0..MAX_ROUNDS {
        frontier.rebuild(adjacency, &targets)?;
        let (target_entries, hosts) = frontier.entries.split_at(targets.len());
        let no_edge_log_ratio: f64 =
            usage_probabilities.iter().map(|&q: &f64| libm::log1p(-q)).sum();
        let log_prior_penalty =
            if round == 0 { 0.0 } else { libm::log(n as f64 / candidate.members.len() as f64) };
        let (mut members, mut log_odds, mut gains) = (Vec::new(), Vec::new(), 0.0);
        for host in hosts.iter().filter(|host| host.count as usize >= targets.len().min(2)) {
            let gain = |&index: &u32| {
                let (q, p) = (
                    usage_probabilities[index as usize],
                    -libm::expm1(-get_rate(host, &target_entries[index as usize])),
                );
                libm::log1p(q / (1.0 - q) / p)
            };
            let log_ratio =
                no_edge_log_ratio + frontier.adjacent_members(host).iter().map(gain).sum::<f64>();
            // High-degree hosts also contact rare targets, but seldom all of them.
            if log_ratio > log_prior_penalty / 2.0 {
                memory::push(&mut members, host.slot)?;
                memory::push(&mut log_odds, log_ratio - log_prior_penalty / 2.0)?;
                gains += log_ratio;
            }
        }
        let k = members.len();
        if !(min_hosts..=search.max_size()).contains(&k) {
            return Ok(None);
        }
        let has_converged = round > ALL_CLIENT_ROUNDS && members == candidate.members;
        let evidence =
            gains - estimate_log_binomial(host_count, k) - estimate_log_binomial(n, targets.len());
        candidate = Candidate { members, log_odds, targets, evidence };
        if has_converged {
            break;
        }
        let clients = memory::collect(hosts.iter().map(|host| host.slot))?;
        let clients = if round < ALL_CLIENT_ROUNDS { &clients } else { &candidate.members };
        let (k, volume) = (clients.len(), frontier.rebuild(adjacency, clients)?);
        let mut rare_targets: Vec<_> = frontier.entries[k..]
            .iter()
            .filter(|neighbor| {
                if neighbor.count * MAX_CLIENTS_PER_MEMBER < neighbor.degree.max(k as u32 / 2) {
                    return false;
                }
                let count = f64::from(neighbor.count);
                let expected = if search.rates.is_some() {
                    // Only edges have rates, so their geometric mean stands for every client's.
                    let clients = frontier.adjacent_members(neighbor).iter();
                    let log_rates = clients.map(|&index| {
                        libm::log(get_rate(&frontier.entries[index as usize], neighbor).min(1.0))
                    });
                    k as f64 * libm::exp(log_rates.sum::<f64>() / count)
                } else {
                    f64::from(neighbor.degree) * volume as f64 / endpoint_count
                };
                count * (libm::log(count / expected) - 1.0) + expected > libm::log(n as f64)
                    && count > expected
            })
            .map(|neighbor| (neighbor.slot, f64::from(neighbor.count) / (k + 1) as f64))
            .collect();
        if rare_targets.len() < min_targets {
            return Ok(None);
        }
        rare_targets.sort_unstable_by_key(|&(slot, _)| slot);
        (targets, usage_probabilities) = rare_targets.into_iter().unzip();
    }
    Ok(Some(candidate))
}
