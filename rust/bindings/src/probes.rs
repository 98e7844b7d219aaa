//! Bindings for the kernels that analyze probes.

use botsieve_core::measures::probes::{self, Probes};
use botsieve_core::measures::scatter::{self, classes, max_cut, triangle_free};
use botsieve_core::measures::stars;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Vector, as_contiguous_slice, into_matrix};
use crate::gateway::run_kernel;
use crate::graph::PyGraph;
use crate::kernels::{QueryArguments, to_query};

type Indices<'py> = PyReadonlyArray1<'py, u32>;
/// `(centers, counts, neighbors)`; see [`Probes`].
type ProbeArguments<'py> = (Indices<'py>, Indices<'py>, Indices<'py>);

fn to_probes<'a>((centers, counts, neighbors): &'a ProbeArguments) -> PyResult<Probes<'a>> {
    Ok(Probes {
        centers: as_contiguous_slice(centers)?,
        counts: as_contiguous_slice(counts)?,
        neighbors: as_contiguous_slice(neighbors)?,
    })
}

#[pyfunction]
pub fn collect_neighbors<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    vertices: Indices,
) -> PyResult<Vector<'py, u32>> {
    let vertices = as_contiguous_slice(&vertices)?;
    Ok(run_kernel(py, |ctx| probes::collect_neighbors(ctx, &graph.0, vertices))?.into_pyarray(py))
}

#[pyfunction]
pub fn sum_neighbor_values<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    values: PyReadonlyArray1<f32>,
) -> PyResult<Vector<'py, f64>> {
    let values = as_contiguous_slice(&values)?;
    Ok(run_kernel(py, |ctx| probes::sum_neighbor_values(ctx, &graph.0, values))?.into_pyarray(py))
}

#[pyfunction]
pub fn sample_null_neighbors<'py>(
    py: Python<'py>,
    n: usize,
    counts: Indices,
    seed: u64,
) -> PyResult<Vector<'py, u32>> {
    let counts = as_contiguous_slice(&counts)?;
    Ok(run_kernel(py, |ctx| probes::sample_null_neighbors(ctx, n, counts, seed))?.into_pyarray(py))
}

/// Returns each probe's star size, whether each size is exact, and the concatenated leaves.
#[pyfunction]
pub fn solve_probe_stars<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    probes: ProbeArguments,
    query: QueryArguments,
) -> PyResult<(Vector<'py, u32>, Vector<'py, bool>, Vector<'py, u32>)> {
    let probes = to_probes(&probes)?;
    let (stars, leaves) =
        run_kernel(py, |ctx| stars::solve_probe_stars(ctx, &graph.0, probes, to_query(query)))?;
    let (sizes, exact): (Vec<_>, Vec<_>) = stars.iter().map(|star| (star.size, star.exact)).unzip();
    Ok((sizes.into_pyarray(py), exact.into_pyarray(py), leaves.into_pyarray(py)))
}

#[pyfunction]
pub fn subsample<'py>(
    py: Python<'py>,
    probes: ProbeArguments,
    max_count: usize,
) -> PyResult<Vector<'py, u32>> {
    let probes = to_probes(&probes)?;
    Ok(run_kernel(py, |ctx| probes.subsample(ctx, max_count))?.into_pyarray(py))
}

/// Returns one row per edge: the neighbor's degree, and the path weights of lengths 1 to 4.
#[pyfunction]
pub fn compute_path_weights<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    probes: ProbeArguments,
    include_long_paths: bool,
) -> PyResult<Matrix<'py, f32>> {
    let probes = to_probes(&probes)?;
    let features = run_kernel(py, |ctx| {
        scatter::compute_path_weights(ctx, &graph.0, probes, include_long_paths)
    })?;
    into_matrix(
        py,
        bytemuck::cast_vec(features),
        size_of::<scatter::EdgeFeatures>() / size_of::<f32>(),
    )
}

#[pyfunction]
pub fn classify_edges<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    probes: ProbeArguments,
    hidden: Indices,
    budget: u32,
    volume: f32,
) -> PyResult<Vector<'py, u8>> {
    let (probes, options) = (
        to_probes(&probes)?,
        classes::SearchOptions { hidden: as_contiguous_slice(&hidden)?, budget, volume },
    );
    Ok(run_kernel(py, |ctx| classes::classify_edges(ctx, &graph.0, probes, options))?
        .into_pyarray(py))
}

#[pyfunction]
pub fn maximize_column_sums<'py>(
    py: Python<'py>,
    probe_classes: PyReadonlyArray1<u8>,
    counts: Indices,
    edge_classes: PyReadonlyArray1<u8>,
    table: PyReadonlyArray3<f64>,
) -> PyResult<(Vector<'py, f64>, Vector<'py, u8>)> {
    let probes = (
        as_contiguous_slice(&probe_classes)?,
        as_contiguous_slice(&counts)?,
        as_contiguous_slice(&edge_classes)?,
    );
    let (items, shape) = (as_contiguous_slice(&table)?, [table.shape()[1], table.shape()[2]]);
    let (sums, columns) =
        run_kernel(py, |ctx| classes::maximize_column_sums(ctx, probes, items, shape))?;
    Ok((sums.into_pyarray(py), columns.into_pyarray(py)))
}

#[pyfunction]
pub fn count_triangle_free_edges<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    vertices: Indices,
    hidden: Indices,
    max_count: u32,
) -> PyResult<Vector<'py, u32>> {
    let (vertices, hidden) = (as_contiguous_slice(&vertices)?, as_contiguous_slice(&hidden)?);
    Ok(run_kernel(py, |ctx| {
        triangle_free::count_triangle_free_edges(ctx, &graph.0, vertices, hidden, max_count)
    })?
    .into_pyarray(py))
}

/// Returns each vertex's part, and its number of neighbors in the same part.
#[pyfunction]
pub fn find_bipartition<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    min_hub_degree: usize,
) -> PyResult<(Vector<'py, u32>, Vector<'py, u32>)> {
    let bipartition =
        run_kernel(py, |ctx| max_cut::find_bipartition(ctx, &graph.0, min_hub_degree))?;
    Ok((bipartition.parts.into_pyarray(py), bipartition.same_side_degrees.into_pyarray(py)))
}

#[pymodule(submodule, name = "probes", module = "botsieve._core")]
pub mod exports {
    use botsieve_core::measures::scatter::{self, classes};

    #[pymodule_export]
    use super::{
        classify_edges, collect_neighbors, compute_path_weights, count_triangle_free_edges,
        find_bipartition, maximize_column_sums, sample_null_neighbors, solve_probe_stars,
        subsample, sum_neighbor_values,
    };
    #[pymodule_export]
    const NO_CENTER: u32 = botsieve_core::measures::probes::NO_CENTER;
    #[pymodule_export]
    const MAX_ROW_SAMPLE: usize = scatter::MAX_ROW_SAMPLE;
    #[pymodule_export]
    const DEGREE_BINS: u8 = classes::DEGREE_BINS;
    #[pymodule_export]
    const PROXIMITY_BINS: u8 = classes::PROXIMITY_BINS;
    #[pymodule_export]
    const BUDGET_EXHAUSTED: u8 = classes::BUDGET_EXHAUSTED;
    #[pymodule_export]
    const LEAF: u8 = classes::LEAF;
    #[pymodule_export]
    const FIRST_WEIGHT_BIN: u8 = classes::FIRST_WEIGHT_BIN;
}
