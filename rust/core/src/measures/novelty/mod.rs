//! Kernels that score new edges against a baseline graph.

mod mixture;
mod walks;

pub use mixture::{Hosts, Mixture, Rates, evaluate_mixture};
pub use walks::{Limits, WalkProbabilities, compute_walk_probabilities, sum_neighbor_rows};
