//! Radius graphs of caller-supplied points.
//!
//! Clusters or distant outliers would put nearly all points in one grid cell. To avoid that, the
//! coordinates are scaled and wrapped onto the unit torus so that a cell is about as wide as the
//! radius. Wrapping can make distant points collide; the exact distance test rejects those pairs.

use crate::generate::torus::{NeighborSearch, Points, check_dimension, compute_torus_distance};
use crate::graph::check_vertex_count;
use crate::graph::csr::Csr;
use crate::runtime::error::require;
use crate::{Context, Graph, Result};

struct WrappedPoints<'a> {
    coordinates: &'a [f64],
    dimension: usize,
    radius: f64,
    periodic: bool,
    /// Torus periods per unit of length. Always a power of two.
    scale: f64,
}

impl Points for WrappedPoints<'_> {
    const IS_TORUS_EXACT: bool = false;

    fn dimension(&self) -> usize {
        self.dimension
    }

    fn radius(&self) -> f64 {
        self.radius * self.scale + 1e-12
    }

    #[inline(always)]
    fn coordinate(&self, id: u32, axis: usize) -> u64 {
        let x = self.coordinates[id as usize * self.dimension + axis];
        // The product is exact, because `scale` is a power of two.
        let scaled = x * self.scale;
        (((scaled - scaled.trunc()) * (1u64 << 62) as f64) as i64 as u64) << 2
    }

    #[inline(always)]
    fn are_adjacent(&self, a: u32, b: u32) -> bool {
        let point = |id: u32| &self.coordinates[id as usize * self.dimension..][..self.dimension];
        // Scaling by a power of two is exact, and prevents the squares from overflowing.
        let square = |length: f64| (length * self.scale).powi(2);
        let difference =
            |(&x, &y)| if self.periodic { compute_torus_distance(x, y) } else { x - y };
        point(a).iter().zip(point(b)).map(difference).map(square).sum::<f64>()
            <= square(self.radius)
    }
}

/// Builds the graph that connects all points within `radius` of each other. `coordinates` is
/// row-major with `dimension` columns. If `periodic`, distances are on the unit torus.
pub fn build_geometric_graph(
    ctx: &Context,
    coordinates: &[f64],
    dimension: usize,
    radius: f64,
    periodic: bool,
) -> Result<Graph> {
    check_dimension(dimension)?;
    let n = coordinates.len() / dimension;
    check_vertex_count(n)?;
    require(radius >= 0.0 && radius.is_finite(), || {
        format!("radius must be finite and at least 0, got {radius}")
    })?;
    require(coordinates.iter().all(|x| x.is_finite()), || "points must be finite".into())?;
    let is_in_unit_cube = !periodic || coordinates.iter().all(|x| (0.0..=1.0).contains(x));
    require(is_in_unit_cube, || "points must lie in [0, 1] when periodic is true".into())?;

    let scale = choose_scale(coordinates, dimension, radius, periodic);
    let points = WrappedPoints { coordinates, dimension, radius, periodic, scale };
    let search = NeighborSearch::new(ctx, &points, n, &[])?;
    let fill = |slots, block: &mut _| search.fill(ctx, slots, block);
    let adjacency = Csr::build(ctx, (n, search.slots_per_task), n, fill)?;
    Ok(Graph { adjacency, ids: Some(search.into_ids()) })
}

fn choose_scale(coordinates: &[f64], dimension: usize, radius: f64, periodic: bool) -> f64 {
    let half_extent = |axis| {
        let values = coordinates.iter().skip(axis).step_by(dimension);
        let (low, high) = values.fold((f64::MAX, f64::MIN), |(lo, hi), &x| (lo.min(x), hi.max(x)));
        high / 2.0 - low / 2.0
    };
    let max_half_extent = (0..dimension).map(half_extent).fold(0.0, f64::max);
    let extent_scale = if periodic { 1.0 } else { 0.5 / (max_half_extent + radius / 2.0) };
    let spacing = libm::pow((coordinates.len() / dimension) as f64, -1.0 / dimension as f64);
    // With a radius of 0 only equal points are adjacent, so any large scale works.
    let radius_scale =
        if radius > 0.0 { 0.5 * spacing.min(1.0) / radius } else { extent_scale * 1e9 };
    let exponent = libm::log2(extent_scale.max(radius_scale)).floor().clamp(-1000.0, 1000.0);
    libm::scalbn(1.0, exponent as i32)
}
