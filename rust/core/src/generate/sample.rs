//! The paper's model: a random geometric graph on the unit torus, with an optional botnet.

use crate::generate::botnet::Botnet;
use crate::generate::torus::{NeighborSearch, Points, check_dimension, compute_torus_distance};
use crate::graph::check_vertex_count;
use crate::graph::csr::Csr;
use crate::runtime::context::tabulate;
use crate::runtime::memory;
use crate::runtime::random::{RandomStream, to_unit_interval};
use crate::{Context, Graph, Result};

#[derive(Clone, Copy)]
pub struct Model {
    pub n: usize,
    pub dimension: usize,
    /// The probability that two uniform points lie within `radius`.
    pub p: f64,
    pub radius: f64,
}

/// Uniform points. Coordinates are computed from the seed and the id, and are never stored.
struct UniformPoints {
    model: Model,
    stream: RandomStream,
}

impl UniformPoints {
    fn new(model: Model, seed: u64) -> Result<Self> {
        check_vertex_count(model.n)?;
        check_dimension(model.dimension)?;
        Ok(Self { model, stream: RandomStream::new(seed).substream(0) })
    }
}

impl Points for UniformPoints {
    const IS_TORUS_EXACT: bool = true;

    #[inline(always)]
    fn dimension(&self) -> usize {
        self.model.dimension
    }

    fn radius(&self) -> f64 {
        self.model.radius
    }

    #[inline(always)]
    fn coordinate(&self, id: u32, axis: usize) -> u64 {
        self.stream.draw_at(u64::from(id) * self.dimension() as u64 + axis as u64)
    }

    fn are_adjacent(&self, a: u32, b: u32) -> bool {
        let coordinate = |id, axis| to_unit_interval(self.coordinate(id, axis));
        let distances = (0..self.dimension())
            .map(|axis| compute_torus_distance(coordinate(a, axis), coordinate(b, axis)));
        distances.map(|distance| distance * distance).sum::<f64>() <= self.radius() * self.radius()
    }
}

impl Model {
    /// Samples a graph with `bot_count` bots. Returns the graph and the sorted bot ids.
    pub fn sample(self, ctx: &Context, bot_count: usize, seed: u64) -> Result<(Graph, Vec<u32>)> {
        let (points, n) = (UniformPoints::new(self, seed)?, self.n);
        let mean_entry_count = self.p * n as f64 * (n as f64 - 1.0);
        let capacity_hint = (mean_entry_count + 10.0 * mean_entry_count.sqrt()) as usize;
        memory::ensure_available(
            4 * capacity_hint as u128 + (16 + 2 * self.dimension as u128) * n as u128,
        )?;

        let botnet = Botnet::choose(n, bot_count, self.p, seed)?;
        let search = NeighborSearch::new(ctx, &points, n, &botnet.bots)?;
        let bot_edges = botnet.sample_edges(ctx, Some(search.ids()))?;
        // Bots occupy the last slots, so appending their edges keeps the benign rows sorted.
        let adjacency =
            Csr::build(ctx, (n, search.slots_per_task), capacity_hint, |slots, block| {
                search.fill(ctx, slots.clone(), block)?;
                bot_edges.append(slots, block)
            })?;
        Ok((Graph { adjacency, ids: Some(search.into_ids()) }, botnet.bots))
    }

    /// Returns the row-major coordinates of the graph that [`Self::sample`] generates for `seed`.
    pub fn compute_positions(self, ctx: &Context, seed: u64) -> Result<Vec<f64>> {
        let stream = UniformPoints::new(self, seed)?.stream;
        tabulate(ctx, self.n * self.dimension, |index| {
            to_unit_interval(stream.draw_at(index as u64))
        })
    }
}
