//! Fixed-radius neighbor search on the unit torus, in any dimension.
//!
//! The points are sorted for spatial locality and split into [`tiles`] of 16. A [`grid`] or a
//! [`kd_tree`], whichever has the lower estimated cost, lists the candidate neighbors of each tile.
//! That choice affects the slot order but never the graph.

mod candidates;
mod grid;
mod grid_index;
mod kd_order;
mod kd_tree;
mod search;
mod tiles;

pub use search::NeighborSearch;

use crate::Result;
use crate::runtime::error::require;

pub const MAX_DIMENSION: usize = 4096;

pub fn check_dimension(dimension: usize) -> Result<()> {
    require((1..=MAX_DIMENSION).contains(&dimension), || {
        format!("the dimension must be from 1 to {MAX_DIMENSION}, got {dimension}")
    })
}

pub trait Points: Sync {
    /// Whether a torus distance within the radius implies adjacency. If false, every candidate pair
    /// is verified with [`Self::are_adjacent`].
    const IS_TORUS_EXACT: bool;

    fn dimension(&self) -> usize;

    /// An upper bound on the torus distance between adjacent points.
    fn radius(&self) -> f64;

    /// A coordinate on the torus, in units of `2^-64`.
    fn coordinate(&self, id: u32, axis: usize) -> u64;

    /// The exact adjacency test.
    fn are_adjacent(&self, a: u32, b: u32) -> bool;
}

/// Returns the distance between `x` and `y`, both in `[0, 1]`, on a circle of circumference 1.
#[inline(always)]
pub fn compute_torus_distance(x: f64, y: f64) -> f64 {
    let distance = (x - y).abs();
    distance.min(1.0 - distance)
}
