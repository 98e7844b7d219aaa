//! The probability that a short random walk over old edges connects the endpoints of a new edge:
//! the local random walk index for link prediction (Liu and Lü, EPL 89, 2010).
//!
//! Time: up to `Limits::max_degree` steps per edge of each queried host, plus `Limits::sample_size`
//! per pair. Memory: 17 bytes per vertex per thread.

use crate::graph::csr::Csr;
use crate::runtime::context::split_range;
use crate::runtime::error::require;
use crate::runtime::memory;
use crate::{Context, Graph, Result};

const PAIRS_PER_TASK: usize = 4096;

#[derive(Clone, Copy)]
pub struct Limits {
    /// A walk stops after its first step if it reaches a vertex with a higher degree in the old
    /// graph.
    pub max_degree: usize,
    /// A third step is estimated from at most this many of the partner's neighbors.
    pub sample_size: usize,
}

/// Four pairs of probabilities. In each pair, the first step is over an old edge, or over another
/// new edge. The walk:
///
/// 0. is at the partner after two steps;
/// 1. is at the partner after three steps, and was not at the host after two;
/// 2. is, after two steps, at a vertex that is not an old neighbor of the host;
/// 3. is at any vertex other than the host after two steps.
pub type WalkProbabilities = [[f32; 2]; 4];

/// Returns the probabilities for each `(hosts[i], partners[i])`, which must be an edge of `new`.
/// Grouping equal hosts together avoids repeated walks.
pub fn compute_walk_probabilities(
    ctx: &Context,
    [old, new]: [&Graph; 2],
    hosts: &[u32],
    partners: &[u32],
    limits: Limits,
) -> Result<Vec<WalkProbabilities>> {
    let n = old.vertex_count();
    require(new.vertex_count() == n && new.ids.is_none(), || {
        "new must be built from indices and have the same vertex count as old".into()
    })?;
    require(hosts.len() == partners.len() && limits.sample_size > 0, || {
        "hosts and partners must have equal lengths, and the sample size must be positive".into()
    })?;
    check_vertices(old, hosts)?;
    check_vertices(old, partners)?;

    let mut probabilities = memory::zeroed::<WalkProbabilities>(hosts.len())?;
    let (mut tasks, mut remaining, mut start) = (Vec::new(), &mut probabilities[..], 0);
    while start < hosts.len() {
        let mut end = hosts.len().min(start + PAIRS_PER_TASK);
        end += hosts[end..].iter().take_while(|&&host| host == hosts[end - 1]).count();
        let out = remaining.split_off_mut(..end - start).expect("one output per pair");
        memory::push(&mut tasks, (start, out))?;
        start = end;
    }
    let walker = || Walker::new(&old.adjacency, &new.adjacency, limits);
    ctx.fold(tasks.into_iter(), walker, |walker, (start, out)| {
        for (index, out) in (start..).zip(out) {
            ctx.check_interrupt_periodically(index)?;
            walker.start_from(hosts[index] as usize)?;
            *out = walker.evaluate_partner(partners[index] as usize);
        }
        Ok(())
    })?;
    Ok(probabilities)
}

/// Returns, for each of `vertices`, the sum of its neighbors' rows in the row-major `table` with
/// `width` columns.
pub fn sum_neighbor_rows(
    ctx: &Context,
    graph: &Graph,
    vertices: &[u32],
    table: &[f64],
    width: usize,
) -> Result<Vec<f64>> {
    check_vertices(graph, vertices)?;
    require(width > 0 && table.len() == graph.vertex_count() * width, || {
        "table must have one row per vertex and at least one column".into()
    })?;
    let mut sums = memory::zeroed::<f64>(vertices.len() * width)?;
    let tasks =
        split_range(vertices.len(), PAIRS_PER_TASK).zip(sums.chunks_mut(PAIRS_PER_TASK * width));
    ctx.for_each(tasks, |(range, out)| {
        for (&vertex, sum) in vertices[range].iter().zip(out.chunks_mut(width)) {
            for &neighbor in graph.adjacency.row(vertex as usize) {
                let row = &table[neighbor as usize * width..][..width];
                sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
        }
        Ok(())
    })?;
    Ok(sums)
}

fn check_vertices(graph: &Graph, vertices: &[u32]) -> Result<()> {
    require(graph.ids.is_none(), || "the graph must be built from indices".into())?;
    require(vertices.iter().all(|&id| (id as usize) < graph.vertex_count()), || {
        format!("no such vertex: ids must be less than {}", graph.vertex_count())
    })
}

/// The distribution of the two-step walks from one host. Each first step has weight 1.
struct Walker<'a> {
    old: &'a Csr,
    new: &'a Csr,
    limits: Limits,
    host: Option<usize>,
    weights: Vec<[f64; 2]>,
    reached: Vec<u32>,
    is_old_neighbor: Vec<bool>,
    novel_weights: [f64; 2],
    total_weights: [f64; 2],
}

impl<'a> Walker<'a> {
    fn new(old: &'a Csr, new: &'a Csr, limits: Limits) -> Result<Self> {
        let (weights, is_old_neighbor) =
            (memory::zeroed(old.row_count())?, memory::zeroed(old.row_count())?);
        let (reached, novel_weights, total_weights) = (Vec::new(), [0.0; 2], [0.0; 2]);
        Ok(Self {
            old,
            new,
            limits,
            host: None,
            weights,
            reached,
            is_old_neighbor,
            novel_weights,
            total_weights,
        })
    }

    fn second_steps(&self, via: usize) -> &'a [u32] {
        Some(self.old.row(via))
            .filter(|row| row.len() <= self.limits.max_degree)
            .unwrap_or_default()
    }

    fn start_from(&mut self, host: usize) -> Result<()> {
        match self.host.replace(host) {
            Some(previous) if previous == host => return Ok(()),
            Some(previous) => self
                .old
                .row(previous)
                .iter()
                .for_each(|&vertex| self.is_old_neighbor[vertex as usize] = false),
            None => {}
        }
        self.reached.drain(..).for_each(|vertex| self.weights[vertex as usize] = [0.0; 2]);
        self.old.row(host).iter().for_each(|&vertex| self.is_old_neighbor[vertex as usize] = true);
        (self.novel_weights, self.total_weights) = ([0.0; 2], [0.0; 2]);
        for (edge_set, first_steps) in
            [self.old.row(host), self.new.row(host)].into_iter().enumerate()
        {
            for &via in first_steps {
                let steps = self.second_steps(via as usize);
                let weight = 1.0 / steps.len() as f64;
                memory::reserve(&mut self.reached, steps.len())?;
                for &end in steps.iter().filter(|&&end| end as usize != host) {
                    let weights = &mut self.weights[end as usize];
                    if *weights == [0.0; 2] {
                        self.reached.push(end);
                    }
                    weights[edge_set] += weight;
                    self.total_weights[edge_set] += weight;
                    self.novel_weights[edge_set] +=
                        if self.is_old_neighbor[end as usize] { 0.0 } else { weight };
                }
            }
        }
        Ok(())
    }

    fn evaluate_partner(&self, partner: usize) -> WalkProbabilities {
        let host = self.host.expect("a walk has started");
        // Exclude the walks that start with the queried edge, so that it cannot explain itself.
        let own_steps = self.second_steps(partner);
        let own_weight = if own_steps.is_empty() { 0.0 } else { 1.0 / own_steps.len() as f64 };
        let own_novel_count =
            own_steps.iter().filter(|&&end| !self.is_old_neighbor[end as usize]).count();

        let partner_row = self.old.row(partner);
        let sampled =
            partner_row.iter().step_by(partner_row.len().div_ceil(self.limits.sample_size).max(1));
        let scale = partner_row.len() as f64 / sampled.len().max(1) as f64;
        let mut three_step_weights = [0.0; 2];
        for &via in sampled {
            let [old_weight, new_weight] = self.weights[via as usize];
            if old_weight + new_weight > own_weight {
                let step_weight = scale / self.old.degree(via as usize) as f64;
                three_step_weights[0] += old_weight * step_weight;
                three_step_weights[1] += (new_weight - own_weight) * step_weight;
            }
        }

        let first_step_counts = [self.old.degree(host), self.new.degree(host).saturating_sub(1)];
        let normalize = |weights: [f64; 2]| {
            [0, 1].map(|edge_set| {
                (weights[edge_set].max(0.0) / first_step_counts[edge_set].max(1) as f64) as f32
            })
        };
        let novel_weights =
            [self.novel_weights[0], self.novel_weights[1] - own_novel_count as f64 * own_weight];
        let total_weights =
            [self.total_weights[0], self.total_weights[1] - own_steps.len() as f64 * own_weight];
        [self.weights[partner], three_step_weights, novel_weights, total_weights].map(normalize)
    }
}
