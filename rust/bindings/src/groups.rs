//! Bindings for the group search kernels.

use botsieve_core::Context;
use botsieve_core::measures::groups::{Candidate, EdgeRates, Search, bicliques, dense, proximity};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Vector, as_contiguous_slice, into_matrix};
use crate::gateway::run_kernel;
use crate::graph::PyGraph;

type Indices<'py> = PyReadonlyArray1<'py, u32>;
type Floats<'py> = PyReadonlyArray1<'py, f64>;
/// `(members, log odds, targets, evidence)` for each candidate.
type CandidateTuples<'py> = Vec<(Vector<'py, u32>, Vector<'py, f64>, Vector<'py, u32>, f64)>;

fn to_python(py: Python<'_>, candidates: Vec<Candidate>) -> CandidateTuples<'_> {
    let to_tuple = |Candidate { members, log_odds, targets, evidence }| {
        (members.into_pyarray(py), log_odds.into_pyarray(py), targets.into_pyarray(py), evidence)
    };
    candidates.into_iter().map(to_tuple).collect()
}

/// The arguments of a search, as a Python dictionary; see [`Search`].
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SearchQuery<'py> {
    graph: Bound<'py, PyGraph>,
    /// `(endpoints, edge rates, expected degrees)`.
    rates: Option<(Indices<'py>, Floats<'py>, Floats<'py>)>,
    centers: Indices<'py>,
    seed_count: usize,
    seeds: Vec<Indices<'py>>,
    host_count: usize,
}

fn run_search<'py>(
    py: Python<'py>,
    query: &SearchQuery,
    find: fn(&Context, &Search) -> botsieve_core::Result<Vec<Candidate>>,
) -> PyResult<CandidateTuples<'py>> {
    let (graph, centers) = (&query.graph.get().0, as_contiguous_slice(&query.centers)?);
    let seeds = query.seeds.iter().map(as_contiguous_slice).collect::<PyResult<Vec<_>>>()?;
    let rates = match &query.rates {
        Some((endpoints, rates, degrees)) => Some((
            (as_contiguous_slice(endpoints)?, as_contiguous_slice(rates)?),
            as_contiguous_slice(degrees)?,
        )),
        None => None,
    };
    let &SearchQuery { seed_count, host_count, .. } = query;
    let candidates = run_kernel(py, |ctx| {
        let rates = rates.map(|(edges, degrees)| EdgeRates::new(ctx, graph, edges, degrees));
        let rates = rates.transpose()?;
        find(
            ctx,
            &Search {
                graph,
                rates: rates.as_ref(),
                centers,
                seed_count,
                seeds: &seeds,
                host_count,
            },
        )
    })?;
    Ok(to_python(py, candidates))
}

#[pyfunction]
pub fn find_dense_subgraphs<'py>(
    py: Python<'py>,
    query: SearchQuery,
) -> PyResult<CandidateTuples<'py>> {
    run_search(py, &query, dense::find_dense_subgraphs)
}

#[pyfunction]
pub fn find_bicliques<'py>(py: Python<'py>, query: SearchQuery) -> PyResult<CandidateTuples<'py>> {
    run_search(py, &query, bicliques::find_bicliques)
}

/// Each query is `[members, other vertices to remove, null samples]`.
#[pyfunction]
pub fn compute_proximities<'py>(
    py: Python<'py>,
    graph: &PyGraph,
    queries: Vec<[Indices; 3]>,
) -> PyResult<Vec<Matrix<'py, f64>>> {
    let queries = queries.iter().map(|[members, removed, null_samples]| {
        Ok([
            as_contiguous_slice(members)?,
            as_contiguous_slice(removed)?,
            as_contiguous_slice(null_samples)?,
        ])
    });
    let queries = queries.collect::<PyResult<Vec<_>>>()?;
    let results = run_kernel(py, |ctx| proximity::compute_proximities(ctx, &graph.0, &queries))?;
    results.into_iter().map(|rows| into_matrix(py, rows.into_flattened(), 2)).collect()
}

#[pymodule(submodule, name = "groups", module = "botsieve._core")]
pub mod exports {
    #[pymodule_export]
    use super::{compute_proximities, find_bicliques, find_dense_subgraphs};
}
