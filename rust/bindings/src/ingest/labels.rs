//! Factorizes, classifies and formats labels.

use botsieve_core::ingest::labels::{self, Integer, Names, Strings};
use numpy::{Element, IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Vector, as_contiguous_slice};
use crate::gateway::run_kernel;

#[derive(FromPyObject)]
pub enum IntegerChunks<'py> {
    Int32(Vec<PyReadonlyArray1<'py, i32>>),
    Int64(Vec<PyReadonlyArray1<'py, i64>>),
}

#[pyfunction]
pub fn factorize_integers<'py>(
    py: Python<'py>,
    chunks: IntegerChunks,
) -> PyResult<(Vector<'py, u32>, Vector<'py, i64>)> {
    fn factorize<T: Integer + Element>(
        py: Python<'_>,
        chunks: &[PyReadonlyArray1<T>],
    ) -> PyResult<(Vec<u32>, Vec<i64>)> {
        let chunks: Vec<_> = chunks.iter().map(as_contiguous_slice).collect::<PyResult<_>>()?;
        run_kernel(py, |ctx| labels::factorize_integers(ctx, &chunks))
    }
    let (indices, labels) = match chunks {
        IntegerChunks::Int32(chunks) => factorize(py, &chunks),
        IntegerChunks::Int64(chunks) => factorize(py, &chunks),
    }?;
    Ok((indices.into_pyarray(py), labels.into_pyarray(py)))
}

/// Offsets and bytes.
pub type StringChunk<'py> = (PyReadonlyArray1<'py, i32>, PyReadonlyArray1<'py, u8>);
type StringChunks<'py> = Vec<StringChunk<'py>>;
pub type NameBuffers<'py> = (Vector<'py, i64>, Vector<'py, u8>);

pub fn borrow_strings<'a>(chunk: &'a StringChunk) -> PyResult<Strings<'a>> {
    Ok(Strings { offsets: as_contiguous_slice(&chunk.0)?, bytes: as_contiguous_slice(&chunk.1)? })
}

fn borrow_chunks<'a>(chunks: &'a StringChunks) -> PyResult<Vec<Strings<'a>>> {
    chunks.iter().map(borrow_strings).collect()
}

pub fn into_buffers(py: Python<'_>, names: Names) -> NameBuffers<'_> {
    (names.offsets.into_pyarray(py), names.bytes.into_pyarray(py))
}

#[pyfunction]
pub fn factorize_strings<'py>(
    py: Python<'py>,
    chunks: StringChunks,
    sort: bool,
) -> PyResult<(Vector<'py, u32>, NameBuffers<'py>)> {
    let chunks = borrow_chunks(&chunks)?;
    let (indices, names) = run_kernel(py, |ctx| labels::factorize_strings(ctx, &chunks, sort))?;
    Ok((indices.into_pyarray(py), into_buffers(py, names)))
}

#[pyfunction]
pub fn compute_address_keys<'py>(
    py: Python<'py>,
    chunks: StringChunks,
) -> PyResult<Vector<'py, u8>> {
    let chunks = borrow_chunks(&chunks)?;
    Ok(run_kernel(py, |ctx| labels::compute_address_keys(ctx, &chunks))?
        .into_flattened()
        .into_pyarray(py))
}

#[pyfunction]
pub fn classify_labels<'py>(py: Python<'py>, chunk: StringChunk) -> PyResult<Vector<'py, u8>> {
    let chunk = borrow_strings(&chunk)?;
    Ok(run_kernel(py, |ctx| labels::classify_labels(ctx, chunk))?.into_pyarray(py))
}

#[pyfunction]
pub fn canonicalize_labels<'py>(py: Python<'py>, chunk: StringChunk) -> PyResult<NameBuffers<'py>> {
    let chunk = borrow_strings(&chunk)?;
    Ok(into_buffers(py, run_kernel(py, |ctx| labels::canonicalize_labels(ctx, chunk))?))
}

#[pyfunction]
pub fn format_ipv4<'py>(
    py: Python<'py>,
    addresses: PyReadonlyArray1<u32>,
) -> PyResult<NameBuffers<'py>> {
    let addresses = as_contiguous_slice(&addresses)?;
    Ok(into_buffers(py, run_kernel(py, |ctx| labels::format_ipv4(ctx, addresses))?))
}
