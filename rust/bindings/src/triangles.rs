//! Bindings for global and per-vertex triangle counts.

use botsieve_core::measures::local_triangles::LocalTriangles;
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Vector, as_contiguous_slice, into_matrix};
use crate::gateway::run_kernel;
use crate::graph::PyGraph;

#[pyfunction]
pub fn count_triangles(py: Python<'_>, graph: &PyGraph) -> PyResult<(u128, u128)> {
    let counts =
        run_kernel(py, |ctx| botsieve_core::measures::triangles::count_triangles(ctx, &graph.0))?;
    Ok((counts.triangles, counts.wedges))
}

#[pyclass(frozen, name = "LocalTriangles", module = "botsieve._core")]
pub struct PyLocalTriangles {
    counts: LocalTriangles,
    graph: Py<PyGraph>,
}

#[pymethods]
impl PyLocalTriangles {
    #[new]
    fn new(py: Python<'_>, graph: Py<PyGraph>) -> PyResult<Self> {
        Ok(Self { counts: run_kernel(py, |ctx| LocalTriangles::new(ctx, &graph.get().0))?, graph })
    }

    fn sum_by_degree<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, u64>> {
        let table = run_kernel(py, |ctx| self.counts.sum_by_degree(ctx, &self.graph.get().0))?;
        into_matrix(py, table.into_flattened(), 2)
    }

    fn find_below_limits<'py>(
        &self,
        py: Python<'py>,
        limits: PyReadonlyArray1<f64>,
    ) -> PyResult<Matrix<'py, u32>> {
        let limits = as_contiguous_slice(&limits)?;
        let vertices =
            run_kernel(py, |ctx| self.counts.find_below_limits(ctx, &self.graph.get().0, limits))?;
        into_matrix(py, vertices.into_flattened(), 2)
    }

    fn subtract_clustering_from<'py>(
        &self,
        py: Python<'py>,
        base: f64,
    ) -> PyResult<Vector<'py, f64>> {
        Ok(run_kernel(py, |ctx| {
            self.counts.subtract_clustering_from(ctx, &self.graph.get().0, base)
        })?
        .into_pyarray(py))
    }
}
