//! Bindings for the kernels that score new edges against a baseline graph.

use botsieve_core::measures::novelty::{self, Hosts, Limits, Rates, WalkProbabilities};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Vector, as_contiguous_slice, into_matrix};
use crate::gateway::run_kernel;
use crate::graph::PyGraph;

type Indices<'py> = PyReadonlyArray1<'py, u32>;
type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Table<'py> = PyReadonlyArray2<'py, f64>;

/// Returns one row per pair, with the eight values of [`WalkProbabilities`].
#[pyfunction]
pub fn compute_walk_probabilities<'py>(
    py: Python<'py>,
    old: &PyGraph,
    new: &PyGraph,
    hosts: Indices,
    partners: Indices,
    max_degree: usize,
    sample_size: usize,
) -> PyResult<Matrix<'py, f32>> {
    let (hosts, partners, limits) = (
        as_contiguous_slice(&hosts)?,
        as_contiguous_slice(&partners)?,
        Limits { max_degree, sample_size },
    );
    let result = run_kernel(py, |ctx| {
        novelty::compute_walk_probabilities(ctx, [&old.0, &new.0], hosts, partners, limits)
    })?;
    into_matrix(py, bytemuck::cast_vec(result), size_of::<WalkProbabilities>() / size_of::<f32>())
}

#[pyfunction]
pub fn sum_neighbor_rows<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    vertices: Indices,
    table: Table,
) -> PyResult<Matrix<'py, f64>> {
    let (vertices, width, table) =
        (as_contiguous_slice(&vertices)?, table.shape()[1], as_contiguous_slice(&table)?);
    into_matrix(
        py,
        run_kernel(py, |ctx| novelty::sum_neighbor_rows(ctx, &graph.0, vertices, table, width))?,
        width,
    )
}

/// `hosts` holds the fields of [`Hosts`] in order. Returns the fields of `Mixture`.
#[pyfunction]
pub fn evaluate_mixture<'py>(
    py: Python<'py>,
    factors: Floats,
    log_priors: Table,
    hosts: (Indices, Floats, Indices, Indices),
    excess: Floats,
) -> PyResult<(Vector<'py, f64>, Vector<'py, f64>)> {
    let rates = Rates {
        factors: as_contiguous_slice(&factors)?,
        log_priors: as_contiguous_slice(&log_priors)?,
    };
    let hosts = Hosts {
        classes: as_contiguous_slice(&hosts.0)?,
        expected_counts: as_contiguous_slice(&hosts.1)?,
        counts: as_contiguous_slice(&hosts.2)?,
        listed_counts: as_contiguous_slice(&hosts.3)?,
    };
    let excess = as_contiguous_slice(&excess)?;
    let result = run_kernel(py, |ctx| novelty::evaluate_mixture(ctx, rates, hosts, excess))?;
    Ok((result.log_ratios.into_pyarray(py), result.benign_probabilities.into_pyarray(py)))
}

#[pymodule(submodule, name = "novelty", module = "botsieve._core")]
pub mod exports {
    #[pymodule_export]
    use super::{compute_walk_probabilities, evaluate_mixture, sum_neighbor_rows};
}
