//! Expected edge rates from the caller, which replace those that the graph itself implies.

use crate::runtime::error::require;
use crate::runtime::memory;
use crate::{Context, Graph, Result};

/// The benign rate of each edge of one graph, and the expected degree of each vertex.
pub struct EdgeRates<'a> {
    graph: &'a Graph,
    /// Aligned with the values of the adjacency lists.
    rates: Vec<f32>,
    /// Indexed by id.
    expected_degrees: &'a [f64],
}

impl<'a> EdgeRates<'a> {
    /// `endpoints` has the two ids of each edge consecutively, and `edge_rates` has its positive
    /// rate. An edge that is not listed has an infinite rate, and so is never evidence.
    pub fn new(
        ctx: &Context,
        graph: &'a Graph,
        (endpoints, edge_rates): (&[u32], &[f64]),
        expected_degrees: &'a [f64],
    ) -> Result<Self> {
        require(endpoints.len() == 2 * edge_rates.len(), || {
            format!("expected {} endpoints, got {}", 2 * edge_rates.len(), endpoints.len())
        })?;
        require(expected_degrees.len() == graph.vertex_count(), || {
            format!("expected_degrees must have length {}", graph.vertex_count())
        })?;
        let mut rates = memory::zeroed(graph.adjacency.values().len())?;
        rates.fill(f32::INFINITY);
        let mut result = Self { graph, rates, expected_degrees };
        let slots = graph.find_slots(ctx, endpoints)?;
        for (&[u, v], &rate) in slots.as_chunks().0.iter().zip(edge_rates) {
            for index in [result.find_index(u, v), result.find_index(v, u)] {
                require(index.is_some(), || "endpoints has a pair that is not an edge".into())?;
                result.rates[index.unwrap_or_default()] = (rate as f32).max(f32::MIN_POSITIVE);
            }
        }
        Ok(result)
    }

    /// Returns the rate of the edge between slots `u` and `v`, which must exist.
    pub(super) fn get(&self, u: u32, v: u32) -> f64 {
        f64::from(self.rates[self.find_index(u, v).expect("the slots are adjacent")])
    }

    /// Returns the posterior mean of the factor on all rates of `slot`, given its `benign_degree`
    /// and an exponential prior. A host with a burst of edges reaches any set more often.
    pub(super) fn estimate_burst_factor(&self, slot: u32, benign_degree: u32) -> f64 {
        let expected_degree = self.expected_degrees[self.graph.id(slot as usize) as usize];
        (1.0 + f64::from(benign_degree)) / (1.0 + expected_degree)
    }

    fn find_index(&self, u: u32, v: u32) -> Option<usize> {
        let adjacency = &self.graph.adjacency;
        let offset = adjacency.row(u as usize).binary_search(&v).ok()?;
        Some(adjacency.row_range(u as usize).start + offset)
    }
}
