//! The native part of `botsieve.Graph`. It identifies vertices by index; labels are handled in
//! Python.

use botsieve_core::Graph;
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Matrix, Vector, as_contiguous_slice, into_matrix};
use crate::gateway::run_kernel;

#[pyclass(frozen, name = "Graph", module = "botsieve._core")]
pub struct PyGraph(pub Graph);

#[pymethods]
impl PyGraph {
    /// Builds the graph on `0..n` with edges `(sources[i], targets[i])`. Also returns the number of
    /// self-loops dropped.
    #[staticmethod]
    fn from_indices(
        py: Python<'_>,
        n: usize,
        sources: PyReadonlyArray1<u32>,
        targets: PyReadonlyArray1<u32>,
    ) -> PyResult<(Self, usize)> {
        let (sources, targets) = (sources.as_array(), targets.as_array());
        if sources.len() != targets.len() {
            return Err(PyValueError::new_err(format!(
                "sources and targets differ in length: {} and {}",
                sources.len(),
                targets.len()
            )));
        }
        let get_edge = move |index| [sources[index], targets[index]];
        let (graph, self_loop_count) =
            run_kernel(py, |ctx| Graph::from_edges(ctx, n, targets.len(), get_edge))?;
        Ok((Self(graph), self_loop_count))
    }

    #[staticmethod]
    fn from_layout(
        py: Python<'_>,
        n: usize,
        ends: PyReadonlyArray1<u32>,
        order: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<Self> {
        let (edges, order) = (
            as_contiguous_slice(&ends)?.as_chunks().0,
            order.as_ref().map(as_contiguous_slice).transpose()?,
        );
        run_kernel(py, |ctx| {
            let (graph, _) = Graph::from_edges(ctx, n, edges.len(), |index| edges[index])?;
            order.into_iter().try_fold(graph, Graph::with_layout).map(Self)
        })
    }

    fn layout<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Vector<'py, u32>, Option<Vector<'py, u32>>)> {
        let (edges, order) = run_kernel(py, |ctx| self.0.layout(ctx))?;
        Ok((edges.into_flattened().into_pyarray(py), order.map(|ids| ids.into_pyarray(py))))
    }

    #[getter]
    fn n(&self) -> usize {
        self.0.vertex_count()
    }

    #[getter]
    fn m(&self) -> usize {
        self.0.edge_count()
    }

    fn degrees<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py, u32>> {
        Ok(run_kernel(py, |ctx| self.0.degrees(ctx))?.into_pyarray(py))
    }

    fn edges<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, u32>> {
        into_matrix(py, run_kernel(py, |ctx| self.0.edges(ctx))?.into_flattened(), 2)
    }

    fn adjacency<'py>(&self, py: Python<'py>) -> PyResult<(Vector<'py, usize>, Vector<'py, u32>)> {
        let (offsets, neighbors) =
            run_kernel(py, |ctx| self.0.build_adjacency_by_id(ctx))?.into_parts();
        Ok((offsets.into_pyarray(py), neighbors.into_pyarray(py)))
    }

    fn remove_vertices(&self, py: Python<'_>, vertices: PyReadonlyArray1<u32>) -> PyResult<Self> {
        let vertices = as_contiguous_slice(&vertices)?;
        run_kernel(py, |ctx| self.0.remove_vertices(ctx, vertices)).map(Self)
    }
}
