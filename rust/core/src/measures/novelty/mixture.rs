//! The likelihood ratio for excess edges of a host whose benign rate is uncertain.
//!
//! A host's benign edges follow a Poisson process whose rate is the expected rate times a factor
//! `a`, with a prior on a grid. A second process adds each edge at `excess` times its expected
//! rate. The ratio is the posterior mean, over `a`, of the product of `1 + excess / a`. The caller
//! subtracts the total rate of the second process from its logarithm.
//!
//! Time: `O(edges * grid size)`.

use crate::runtime::context::split_range;
use crate::runtime::error::require;
use crate::runtime::memory;
use crate::runtime::simd::dispatch;
use crate::{Context, Result};

const HOSTS_PER_TASK: usize = 1024;
/// This many terms of at most `MAX_TERM` can be multiplied without overflow before taking one
/// logarithm.
const TERMS_PER_LOG: usize = 16;
const MAX_TERM: f64 = 1e18;

#[derive(Clone, Copy)]
pub struct Rates<'a> {
    /// The grid of factors, all positive.
    pub factors: &'a [f64],
    /// The log prior of each factor, with one row per host class.
    pub log_priors: &'a [f64],
}

#[derive(Clone, Copy)]
pub struct Hosts<'a> {
    pub classes: &'a [u32],
    /// The expected number of edges of each host.
    pub expected_counts: &'a [f64],
    /// The observed number of edges of each host.
    pub counts: &'a [u32],
    /// The number of each host's edges that are listed in `excess`. The others have an excess of 0.
    pub listed_counts: &'a [u32],
}

pub struct Mixture {
    /// The log likelihood ratio of each host.
    pub log_ratios: Vec<f64>,
    /// For each listed edge, the probability that it is benign, given that the second process is
    /// present.
    pub benign_probabilities: Vec<f64>,
}

pub fn evaluate_mixture(
    ctx: &Context,
    rates: Rates,
    hosts: Hosts,
    excess: &[f64],
) -> Result<Mixture> {
    let (grid_size, n) = (rates.factors.len(), hosts.classes.len());
    let total = |counts: &[u32]| counts.iter().map(|&count| count as usize).sum::<usize>();
    let are_lengths_valid =
        [hosts.expected_counts.len(), hosts.counts.len(), hosts.listed_counts.len()] == [n; 3]
            && total(hosts.listed_counts) == excess.len()
            && hosts
                .classes
                .iter()
                .all(|&class| (class as usize + 1) * grid_size <= rates.log_priors.len());
    require(are_lengths_valid && grid_size > 0, || {
        "lengths disagree among factors, log_priors, hosts and excess".into()
    })?;

    let (mut log_ratios, mut benign_probabilities) =
        (memory::zeroed(n)?, memory::zeroed(excess.len())?);
    let (mut remaining_excess, mut remaining_output) = (excess, &mut benign_probabilities[..]);
    let tasks = split_range(n, HOSTS_PER_TASK).zip(log_ratios.chunks_mut(HOSTS_PER_TASK));
    let tasks = tasks.map(|(range, ratios)| {
        let edge_count = total(&hosts.listed_counts[range.clone()]);
        let parts = remaining_excess
            .split_off(..edge_count)
            .zip(remaining_output.split_off_mut(..edge_count));
        (range, ratios, parts.expect("counted above"))
    });
    let log_factors: Vec<f64> = rates.factors.iter().map(|factor| factor.ln()).collect();
    let inverses: Vec<f64> = rates.factors.iter().map(|factor| factor.recip()).collect();
    ctx.for_each(tasks, |(range, ratios, (mut excess, mut out))| {
        let (mut log_weights, mut probabilities) = (vec![0.0; grid_size], vec![0.0; grid_size]);
        for (host, ratio) in range.zip(ratios) {
            let edge_count = hosts.listed_counts[host] as usize;
            let excess = excess.split_off(..edge_count).expect("counted above");
            let out = out.split_off_mut(..edge_count).expect("counted above");
            let priors = &rates.log_priors[hosts.classes[host] as usize * grid_size..];
            let (count, expected) = (f64::from(hosts.counts[host]), hosts.expected_counts[host]);
            for (index, log_weight) in log_weights.iter_mut().enumerate() {
                *log_weight =
                    priors[index] + count * log_factors[index] - expected * rates.factors[index];
            }
            let null_log_likelihood = normalize_log_weights(&log_weights, &mut probabilities);
            let (earlier, last) = excess.split_at(edge_count.saturating_sub(TERMS_PER_LOG));
            for terms in earlier.chunks(TERMS_PER_LOG) {
                probabilities.fill(1.0);
                dispatch!(ctx.simd_level, _ => {
                    multiply_terms(&mut probabilities, terms, &inverses)
                });
                log_weights
                    .iter_mut()
                    .zip(&probabilities)
                    .for_each(|(log_weight, product)| *log_weight += product.ln());
            }
            *ratio = if earlier.is_empty() {
                0.0
            } else {
                normalize_log_weights(&log_weights, &mut probabilities) - null_log_likelihood
            };
            // The last chunk, which is the only one for most hosts, needs no logarithm per factor.
            dispatch!(ctx.simd_level, _ => {
                multiply_terms(&mut probabilities, last, &inverses);
                let sum: f64 = probabilities.iter().sum();
                *ratio += sum.ln();
                out.fill(0.0);
                for (probability, factor) in probabilities.iter().zip(rates.factors) {
                    let weight = probability / sum * factor;
                    for (benign_probability, excess) in out.iter_mut().zip(excess) {
                        *benign_probability += weight / (factor + excess);
                    }
                }
            });
        }
        Ok(())
    })?;
    Ok(Mixture { log_ratios, benign_probabilities })
}

/// Multiplies each of `products` by every `1 + excess / a`, where `inverses` holds `1 / a`.
#[inline(always)]
fn multiply_terms(products: &mut [f64], excess: &[f64], inverses: &[f64]) {
    for excess in excess {
        for (product, inverse) in products.iter_mut().zip(inverses) {
            *product *= (1.0 + excess * inverse).min(MAX_TERM);
        }
    }
}

/// Writes the softmax of `log_weights` to `probabilities`, and returns their log-sum-exp.
fn normalize_log_weights(log_weights: &[f64], probabilities: &mut [f64]) -> f64 {
    let max_log = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    probabilities
        .iter_mut()
        .zip(log_weights)
        .for_each(|(probability, log_weight)| *probability = (log_weight - max_log).exp());
    let sum: f64 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|probability| *probability /= sum);
    max_log + sum.ln()
}
