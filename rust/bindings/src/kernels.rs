//! Bindings for the graph generators and whole-graph statistics.

use botsieve_core::generate::girg::Girg;
use botsieve_core::generate::sample::Model;
use botsieve_core::generate::{botnet, geometric};
use botsieve_core::measures::stars::{Method, Query};
use botsieve_core::measures::{components, distance, stars};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Vector, as_contiguous_slice, into_matrix};
use crate::gateway::run_kernel;
use crate::graph::PyGraph;

/// `(vertex count, dimension, edge probability, radius)`.
type ModelArguments = (usize, usize, f64, f64);
/// `(greedy, floor, cap, budget)`; see [`Query`].
pub type QueryArguments = (bool, u32, u32, i64);

#[derive(FromPyObject)]
pub enum RandomGraphArguments<'py> {
    Torus(ModelArguments),
    /// `(reaches, dimension, edge probability)`.
    Girg(PyReadonlyArray1<'py, f32>, usize, f64),
}

fn to_model((n, dimension, p, radius): ModelArguments) -> Model {
    Model { n, dimension, p, radius }
}

pub fn to_query((greedy, floor, cap, budget): QueryArguments) -> Query {
    Query { method: if greedy { Method::Greedy } else { Method::Exact }, floor, cap, budget }
}

#[pyfunction]
pub fn sample_graph<'py>(
    py: Python<'py>,
    model: RandomGraphArguments<'py>,
    bot_count: usize,
    seed: u64,
) -> PyResult<(PyGraph, Vector<'py, u32>)> {
    let (graph, bots) = match model {
        RandomGraphArguments::Torus(model) => {
            run_kernel(py, |ctx| to_model(model).sample(ctx, bot_count, seed))
        }
        RandomGraphArguments::Girg(reaches, dimension, p) => {
            let girg = Girg { reaches: as_contiguous_slice(&reaches)?, dimension, p };
            run_kernel(py, |ctx| girg.sample(ctx, bot_count, seed))
        }
    }?;
    Ok((PyGraph(graph), bots.into_pyarray(py)))
}

#[pyfunction]
pub fn compute_positions(
    py: Python<'_>,
    model: ModelArguments,
    seed: u64,
) -> PyResult<Matrix<'_, f64>> {
    into_matrix(py, run_kernel(py, |ctx| to_model(model).compute_positions(ctx, seed))?, model.1)
}

#[pyfunction]
pub fn build_geometric_graph(
    py: Python<'_>,
    points: PyReadonlyArray2<f64>,
    radius: f64,
    periodic: bool,
) -> PyResult<PyGraph> {
    let (coordinates, dimension) = (as_contiguous_slice(&points)?, points.shape()[1]);
    run_kernel(py, |ctx| {
        geometric::build_geometric_graph(ctx, coordinates, dimension, radius, periodic)
    })
    .map(PyGraph)
}

#[pyfunction]
pub fn plant_botnet<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    bot_count: usize,
    p: f64,
    seed: u64,
) -> PyResult<(PyGraph, Vector<'py, u32>)> {
    let (graph, bot_count) =
        run_kernel(py, |ctx| botnet::plant_botnet(ctx, &graph.0, bot_count, p, seed))?;
    Ok((PyGraph(graph), bot_count.into_pyarray(py)))
}

#[pyfunction]
pub fn find_component_roots<'py>(py: Python<'py>, graph: &PyGraph) -> PyResult<Vector<'py, u32>> {
    Ok(run_kernel(py, |ctx| components::find_component_roots(ctx, &graph.0))?.into_pyarray(py))
}

#[pyfunction]
pub fn compute_component_sizes<'py>(
    py: Python<'py>,
    graph: &PyGraph,
) -> PyResult<Vector<'py, u32>> {
    Ok(run_kernel(py, |ctx| components::compute_component_sizes(ctx, &graph.0))?.into_pyarray(py))
}

#[pyfunction]
pub fn compute_star_sizes<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    vertices: Option<PyReadonlyArray1<u32>>,
    query: QueryArguments,
) -> PyResult<(Vector<'py, u32>, Vector<'py, bool>)> {
    let vertices = vertices.as_ref().map(as_contiguous_slice).transpose()?;
    let (sizes, exact) =
        run_kernel(py, |ctx| stars::compute_star_sizes(ctx, &graph.0, vertices, to_query(query)))?;
    Ok((sizes.into_pyarray(py), exact.into_pyarray(py)))
}

#[pyfunction]
pub fn find_largest_star(
    py: Python<'_>,
    graph: &PyGraph,
    query: QueryArguments,
) -> PyResult<(u32, bool)> {
    let star = run_kernel(py, |ctx| stars::find_largest_star(ctx, &graph.0, to_query(query)))?;
    Ok((star.size, star.exact))
}

#[pyfunction]
pub fn sum_all_distances(
    py: Python<'_>,
    graph: &PyGraph,
    shard_index: usize,
    shard_count: usize,
) -> PyResult<(u128, u128)> {
    let sums =
        run_kernel(py, |ctx| distance::sum_all_distances(ctx, &graph.0, shard_index, shard_count))?;
    Ok((sums.total, sums.pair_count))
}

#[pyfunction]
pub fn sum_distances_from<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    sources: PyReadonlyArray1<u32>,
) -> PyResult<Matrix<'py, u64>> {
    let sources = as_contiguous_slice(&sources)?;
    let sums = run_kernel(py, |ctx| distance::sum_distances_from(ctx, &graph.0, sources))?;
    into_matrix(py, sums.into_flattened(), 2)
}
