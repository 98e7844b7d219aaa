//! Bindings for the kernel that scores series of timestamps as timers.

use botsieve_core::measures::timers;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::arrays::{Matrix, as_contiguous_slice, into_matrix};
use crate::gateway::run_kernel;

type Integers<'py> = PyReadonlyArray1<'py, i64>;

/// Returns the log Bayes factor and the period of each of `rows`, as two columns.
#[pyfunction]
pub fn score_timers<'py>(
    py: Python<'py>,
    offsets: Integers,
    times: Integers,
    rows: Integers,
    min_gaps: Vec<f64>,
) -> PyResult<Matrix<'py, f64>> {
    let (offsets, times, rows) =
        (as_contiguous_slice(&offsets)?, as_contiguous_slice(&times)?, as_contiguous_slice(&rows)?);
    let results = run_kernel(py, |ctx| timers::score_timers(ctx, offsets, times, rows, &min_gaps))?;
    into_matrix(py, results.into_flattened(), 2)
}

#[pymodule(submodule, name = "timers", module = "botsieve._core")]
pub mod exports {
    #[pymodule_export]
    use super::score_timers;
}
