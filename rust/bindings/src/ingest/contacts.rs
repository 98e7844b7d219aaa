//! Aggregates rows into contacts.

use botsieve_core::ingest::columns::{self, Column, Values};
use botsieve_core::ingest::contacts::{self, ContactColumns, Reducer, TimeListSlices, TimeLists};
use botsieve_core::ingest::json::{self, Paths};
use botsieve_core::ingest::labels::Names;
use botsieve_core::ingest::parallel::Progress;
use botsieve_core::ingest::rows::rewrites::Rewrite;
use botsieve_core::ingest::rows::{Orientation, ROLE_COUNT, RowRules};
use botsieve_core::ingest::text::logs::{self, RoleColumns};
use botsieve_core::ingest::values::{Cell, Text, protocols, times};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::enums::extract_orientation;
use super::labels::{NameBuffers, StringChunk, borrow_strings, into_buffers};
use super::rewrites::extract_rewrites;
use super::text::{DialectArgument, ParseResult};
use crate::arrays::{Vector, as_contiguous_slice};
use crate::gateway::run_kernel;

#[derive(FromPyObject)]
pub struct RowRulesArgument {
    #[pyo3(from_py_with = extract_orientation)]
    orientation: Orientation,
    verbatim_ids: bool,
    dash_is_empty: bool,
    has_non_ip_rows: bool,
    requires_times: bool,
    window: Option<[i64; 2]>,
    duration_unit: f64,
    repeats_connections: bool,
    #[pyo3(from_py_with = extract_rewrites)]
    rewrites: Vec<Rewrite>,
}

impl From<RowRulesArgument> for RowRules {
    fn from(argument: RowRulesArgument) -> Self {
        Self {
            orientation: argument.orientation,
            verbatim_ids: argument.verbatim_ids,
            dash_is_empty: argument.dash_is_empty,
            has_non_ip_rows: argument.has_non_ip_rows,
            requires_times: argument.requires_times,
            window: argument.window,
            duration_unit: argument.duration_unit,
            repeats_connections: argument.repeats_connections,
            rewrites: argument.rewrites,
        }
    }
}

#[derive(FromPyObject)]
pub enum ValuesArgument<'py> {
    Strings(StringChunk<'py>),
    Dictionary(PyReadonlyArray1<'py, i32>, StringChunk<'py>),
    Integers(PyReadonlyArray1<'py, i64>),
    Floats(PyReadonlyArray1<'py, f64>),
    /// Wrapped in a 1-tuple, to distinguish it from `Integers`.
    Times((PyReadonlyArray1<'py, i64>,)),
    TimeLists(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i64>),
}

/// The values and their null mask.
type ColumnArgument<'py> = Option<(ValuesArgument<'py>, PyReadonlyArray1<'py, bool>)>;

fn borrow_column<'a>(argument: &'a ColumnArgument) -> PyResult<Column<'a>> {
    let Some((values, is_missing)) = argument else {
        return Ok(Column { values: Values::Absent, is_missing: &[] });
    };
    let values = match values {
        ValuesArgument::Strings(strings) => Values::Strings(borrow_strings(strings)?),
        ValuesArgument::Dictionary(codes, strings) => {
            Values::Dictionary(as_contiguous_slice(codes)?, borrow_strings(strings)?)
        }
        ValuesArgument::Integers(values) => Values::Integers(as_contiguous_slice(values)?),
        ValuesArgument::Floats(values) => Values::Floats(as_contiguous_slice(values)?),
        ValuesArgument::TimeLists(offsets, times) => {
            Values::TimeLists(as_contiguous_slice(offsets)?, as_contiguous_slice(times)?)
        }
        ValuesArgument::Times((values,)) => Values::Times(as_contiguous_slice(values)?),
    };
    Ok(Column { values, is_missing: as_contiguous_slice(is_missing)? })
}

type NamesArgument<'py> = (PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, u8>);

/// The core's `Table`: endpoints, hosts, other columns, and the host and protocol names.
type TableBuffers<'py> =
    (Vector<'py, u32>, Vector<'py, i64>, Bound<'py, PyDict>, [NameBuffers<'py>; 2]);

/// The shards, and the host and protocol names.
type DrainedBuffers<'py> = (Vec<[Vector<'py, u8>; 4]>, NameBuffers<'py>, NameBuffers<'py>);

type TimeListBuffers<'py> = (Vector<'py, u32>, Vector<'py, i64>, Vector<'py, i64>);

fn into_time_buffers(py: Python<'_>, lists: TimeLists) -> TimeListBuffers<'_> {
    (lists.indices.into_pyarray(py), lists.offsets.into_pyarray(py), lists.times.into_pyarray(py))
}

pyo3::import_exception!(botsieve._support.errors, InputError);

/// A reducer rejects only input that exceeds its limits, such as the number of services.
fn to_input_error(py: Python<'_>, error: PyErr) -> PyErr {
    if error.is_instance_of::<PyValueError>(py) {
        InputError::new_err(error.value(py).to_string())
    } else {
        error
    }
}

#[pyclass(frozen, name = "Reducer", module = "botsieve._core.ingest")]
pub struct PyReducer(Reducer);

#[pymethods]
impl PyReducer {
    #[new]
    fn new() -> Self {
        Self(Reducer::default())
    }

    fn add_text(
        &self,
        py: Python<'_>,
        block: PyReadonlyArray1<u8>,
        dialect: DialectArgument,
        is_last: bool,
        role_columns: RoleColumns,
        rules: RowRulesArgument,
    ) -> PyResult<ParseResult> {
        let (block, dialect, rules) =
            ((as_contiguous_slice(&block)?, is_last), dialect.into(), rules.into());
        let (counts, progress) = run_kernel(py, |ctx| {
            logs::reduce(ctx, &self.0, block, (&dialect, &role_columns, &rules))
        })
        .map_err(|error| to_input_error(py, error))?;
        Ok(ParseResult::new(progress, counts))
    }

    fn add_json(
        &self,
        py: Python<'_>,
        block: PyReadonlyArray1<u8>,
        is_last: bool,
        paths: Vec<(String, u64)>,
        collects_new_paths: bool,
        rules: RowRulesArgument,
    ) -> PyResult<ParseResult> {
        let (block, rules) = ((as_contiguous_slice(&block)?, is_last), rules.into());
        let paths = Paths::new(paths, collects_new_paths);
        let result = run_kernel(py, |ctx| json::reduce(ctx, &self.0, block, &paths, &rules))
            .map_err(|error| to_input_error(py, error))?;
        let mut parsed = ParseResult::new(result.progress, result.counts);
        parsed.new_paths = result.new_paths.into_iter().flat_map(String::from_utf8).collect();
        parsed.has_strings = result.has_strings;
        Ok(parsed)
    }

    fn add_columns(
        &self,
        py: Python<'_>,
        columns: [ColumnArgument; ROLE_COUNT],
        rows: usize,
        rules: RowRulesArgument,
    ) -> PyResult<ParseResult> {
        let columns: Vec<_> = columns.iter().map(borrow_column).collect::<PyResult<_>>()?;
        let (columns, rules) = (std::array::from_fn(|role| columns[role]), rules.into());
        let (counts, invalid_row) =
            run_kernel(py, |ctx| columns::reduce(ctx, &self.0, &columns, rows, &rules))
                .map_err(|error| to_input_error(py, error))?;
        let (stop, stop_reason) =
            invalid_row.map_or((rows, None), |(row, stop_reason)| (row, Some(stop_reason)));
        Ok(ParseResult::new(Progress { stop, stop_reason, ..Progress::default() }, counts))
    }

    fn add_drained(
        &self,
        py: Python<'_>,
        shards: Vec<[PyReadonlyArray1<u8>; 4]>,
        hosts: NamesArgument,
        protocols: NamesArgument,
    ) -> PyResult<()> {
        let fields = shards.iter().flatten().map(as_contiguous_slice);
        let fields: Vec<_> = fields.collect::<PyResult<_>>()?;
        let copy_names = |(offsets, bytes): &NamesArgument| {
            PyResult::Ok(Names {
                offsets: as_contiguous_slice(offsets)?.to_vec(),
                bytes: as_contiguous_slice(bytes)?.to_vec(),
            })
        };
        let names = [copy_names(&hosts)?, copy_names(&protocols)?];
        run_kernel(py, |ctx| self.0.add_drained(ctx, fields.as_chunks().0, &names))
            .map_err(|error| to_input_error(py, error))
    }

    fn drain<'py>(&self, py: Python<'py>) -> PyResult<DrainedBuffers<'py>> {
        let (shards, [hosts, protocols]) = run_kernel(py, |ctx| self.0.drain(ctx))?;
        let shards = shards.into_iter().map(|fields| fields.map(|field| field.into_pyarray(py)));
        Ok((shards.collect(), into_buffers(py, hosts), into_buffers(py, protocols)))
    }

    fn finish<'py>(&self, py: Python<'py>) -> PyResult<TableBuffers<'py>> {
        let table = run_kernel(py, |ctx| self.0.finish(ctx))?;
        let columns = PyDict::new(py);
        // Fails to compile unless every column is listed.
        macro_rules! add_columns {
            ($($name:ident)+) => {
                let contacts::Columns { $($name),+ } = table.columns;
                $(columns.set_item(stringify!($name), $name.into_pyarray(py))?;)+
            };
        }
        add_columns!(
            first last count connection_count is_continuation is_secondary bytes_sent bytes_received
            duration source_port target_port dropped_port protocol flags order
        );
        columns.set_item("time_lists", into_time_buffers(py, table.timing))?;
        let names = [table.names, table.protocol_names].map(|names| into_buffers(py, names));
        Ok((table.endpoints.into_pyarray(py), table.hosts.into_pyarray(py), columns, names))
    }
}

type SortedColumns<'py> = (
    [Vector<'py, u32>; 3],
    [Vector<'py, i64>; 3],
    Vector<'py, i8>,
    Vec<Vector<'py, i64>>,
    TimeListBuffers<'py>,
);

#[pyfunction]
pub fn sort_contacts<'py>(
    py: Python<'py>,
    keys: [PyReadonlyArray1<u32>; 3],
    aggregates: [PyReadonlyArray1<i64>; 3],
    outcome: PyReadonlyArray1<i8>,
    totals: Vec<PyReadonlyArray1<i64>>,
    timing: Option<(PyReadonlyArray1<u32>, PyReadonlyArray1<i64>, PyReadonlyArray1<i64>)>,
) -> PyResult<SortedColumns<'py>> {
    let keys = [
        as_contiguous_slice(&keys[0])?,
        as_contiguous_slice(&keys[1])?,
        as_contiguous_slice(&keys[2])?,
    ];
    let (first, last, count) = (
        as_contiguous_slice(&aggregates[0])?,
        as_contiguous_slice(&aggregates[1])?,
        as_contiguous_slice(&aggregates[2])?,
    );
    let totals = totals.iter().map(|x| as_contiguous_slice(x)).collect::<PyResult<_>>()?;
    let timing = match &timing {
        Some((indices, offsets, times)) => Some(TimeListSlices {
            indices: as_contiguous_slice(indices)?,
            offsets: as_contiguous_slice(offsets)?,
            times: as_contiguous_slice(times)?,
        }),
        None => None,
    };
    let rows = ContactColumns {
        keys,
        first,
        last,
        count,
        totals,
        timing,
        outcome: as_contiguous_slice(&outcome)?,
    };
    let (keys, aggregates, outcome, totals, timing) =
        run_kernel(py, |ctx| contacts::sort_contacts(ctx, &rows))?;
    Ok((
        keys.map(|x| x.into_pyarray(py)),
        aggregates.map(|x| x.into_pyarray(py)),
        outcome.into_pyarray(py),
        totals.into_iter().map(|x| x.into_pyarray(py)).collect(),
        into_time_buffers(py, timing),
    ))
}

/// Parses `text` into microseconds since 1970.
#[pyfunction]
pub fn parse_time(text: &[u8]) -> Option<i64> {
    times::parse_time(Cell::from(Text::new(text)))
}

#[pyfunction]
pub fn list_protocols() -> Vec<(&'static str, u8)> {
    protocols::NAMES.to_vec()
}
