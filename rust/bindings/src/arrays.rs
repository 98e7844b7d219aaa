//! Zero-copy conversions between NumPy arrays and Rust slices and vectors.

use numpy::ndarray::Dimension;
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use numpy::{PyReadonlyArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
pub type Matrix<'py, T> = Bound<'py, PyArray2<T>>;

/// Borrows the items of `array` in row-major order. `as_slice` alone would also accept a
/// Fortran-ordered array.
pub fn as_contiguous_slice<'a, T: Element, D: Dimension>(
    array: &'a PyReadonlyArray<'_, T, D>,
) -> PyResult<&'a [T]> {
    let items = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    items.ok_or_else(|| PyValueError::new_err("array must be C-contiguous and aligned"))
}

/// Converts row-major `items` to a NumPy array with `width` columns.
pub fn into_matrix<T: Element>(
    py: Python<'_>,
    items: Vec<T>,
    width: usize,
) -> PyResult<Matrix<'_, T>> {
    let height = items.len() / width;
    items.into_pyarray(py).reshape([height, width])
}
