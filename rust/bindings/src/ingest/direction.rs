//! Orients a reducer's rows from client to server.

use botsieve_core::ingest::direction::{self, Flows};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use crate::arrays::{Vector, as_contiguous_slice};
use crate::gateway::run_kernel;

/// A dictionary with the fields of the core's `Flows`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct FlowsArgument<'py> {
    source: PyReadwriteArray1<'py, u32>,
    target: PyReadwriteArray1<'py, u32>,
    target_port: PyReadwriteArray1<'py, u16>,
    first: PyReadwriteArray1<'py, i64>,
    last: PyReadwriteArray1<'py, i64>,
    connection_count: PyReadwriteArray1<'py, i64>,
    bytes_sent: PyReadwriteArray1<'py, i64>,
    bytes_received: PyReadwriteArray1<'py, i64>,
    duration: PyReadwriteArray1<'py, i64>,
    source_port: PyReadonlyArray1<'py, u16>,
    dropped_port: PyReadonlyArray1<'py, u16>,
    protocol: PyReadonlyArray1<'py, u32>,
    flags: PyReadonlyArray1<'py, u8>,
    order: PyReadonlyArray1<'py, u8>,
    is_continuation: PyReadonlyArray1<'py, bool>,
    is_secondary: PyReadonlyArray1<'py, bool>,
}

#[pyfunction]
pub fn orient_flows<'py>(
    py: Python<'py>,
    mut columns: FlowsArgument,
    is_unidirectional: bool,
) -> PyResult<Vector<'py, i8>> {
    let mut flows = Flows {
        source: columns.source.as_slice_mut()?,
        target: columns.target.as_slice_mut()?,
        target_port: columns.target_port.as_slice_mut()?,
        first: columns.first.as_slice_mut()?,
        last: columns.last.as_slice_mut()?,
        connection_count: columns.connection_count.as_slice_mut()?,
        bytes_sent: columns.bytes_sent.as_slice_mut()?,
        bytes_received: columns.bytes_received.as_slice_mut()?,
        duration: columns.duration.as_slice_mut()?,
        source_port: as_contiguous_slice(&columns.source_port)?,
        dropped_port: as_contiguous_slice(&columns.dropped_port)?,
        protocol: as_contiguous_slice(&columns.protocol)?,
        flags: as_contiguous_slice(&columns.flags)?,
        order: as_contiguous_slice(&columns.order)?,
        is_continuation: as_contiguous_slice(&columns.is_continuation)?,
        is_secondary: as_contiguous_slice(&columns.is_secondary)?,
    };
    let outcomes =
        run_kernel(py, |ctx| direction::orient_flows(ctx, &mut flows, is_unidirectional))?;
    Ok(outcomes.into_pyarray(py))
}
