//! Parses delimited text.

use botsieve_core::ingest::parallel::Progress;
use botsieve_core::ingest::rows::RowCounts;
use botsieve_core::ingest::text::edges::{self, Column};
use botsieve_core::ingest::text::{self, Dialect};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::enums::PyStopReason;
use crate::arrays::as_contiguous_slice;
use crate::gateway::run_kernel;

#[derive(FromPyObject)]
pub struct DialectArgument {
    separator: char,
    has_quotes: bool,
    columns: [usize; 2],
    width: usize,
    comments: Option<bool>,
    header: Option<[String; 2]>,
    stops_at_text_rows: bool,
}

impl From<DialectArgument> for Dialect {
    fn from(argument: DialectArgument) -> Self {
        Self {
            separator: argument.separator as u8,
            has_quotes: argument.has_quotes,
            columns: argument.columns,
            width: argument.width,
            prefixed_rows_are_comments: argument.comments,
            header: argument.header.map(|names| names.map(String::into_bytes)),
            stops_at_text_rows: argument.stops_at_text_rows,
        }
    }
}

/// The result of parsing a block of rows. See the core's `Progress`, `RowCounts` and `JsonResult`.
#[pyclass(frozen, get_all, module = "botsieve._core.ingest")]
#[derive(Default)]
pub struct ParseResult {
    /// Alternating source and target chunks: (integers,), (uint32 addresses,) or (offsets, bytes).
    columns: Vec<Py<PyTuple>>,
    stop: usize,
    lines: usize,
    ignored_lines: usize,
    non_utf8_lines: usize,
    skipped: usize,
    non_ip: usize,
    outside_window: usize,
    invalid_times: usize,
    stop_reason: Option<PyStopReason>,
    field_count: usize,
    pub new_paths: Vec<String>,
    pub has_strings: bool,
}

impl ParseResult {
    pub fn new(progress: Progress, counts: RowCounts) -> Self {
        let Progress { stop, lines, ignored_lines, non_utf8_lines, stop_reason, field_count } =
            progress;
        let RowCounts { skipped, non_ip, outside_window, invalid_times } = counts;
        let stop_reason = stop_reason.map(PyStopReason);
        let rest = Self::default();
        Self {
            stop,
            lines,
            ignored_lines,
            non_utf8_lines,
            skipped,
            non_ip,
            outside_window,
            invalid_times,
            stop_reason,
            field_count,
            ..rest
        }
    }
}

#[pyfunction]
pub fn parse_text(
    py: Python<'_>,
    block: PyReadonlyArray1<u8>,
    dialect: DialectArgument,
    is_last: bool,
) -> PyResult<ParseResult> {
    let (block, dialect) = (as_contiguous_slice(&block)?, dialect.into());
    let (chunks, progress) = run_kernel(py, |ctx| edges::parse(ctx, (block, is_last), &dialect))?;
    let to_python = |column| match column {
        Column::Int32(values) => (values.into_pyarray(py),).into_pyobject(py),
        Column::Int64(values) => (values.into_pyarray(py),).into_pyobject(py),
        Column::Addresses(values) => (values.into_pyarray(py),).into_pyobject(py),
        Column::Strings { offsets, bytes } => {
            (offsets.into_pyarray(py), bytes.into_pyarray(py)).into_pyobject(py)
        }
    };
    let counts =
        RowCounts { skipped: chunks.iter().map(|chunk| chunk.1).sum(), ..RowCounts::default() };
    let columns = chunks.into_iter().flat_map(|chunk| chunk.0);
    let columns = columns.map(|x| to_python(x).map(Bound::unbind)).collect::<PyResult<_>>()?;
    Ok(ParseResult { columns, ..ParseResult::new(progress, counts) })
}

/// A row's byte offset, the number of lines before it, whether it has a comment prefix, and its
/// fields.
type Row<'py> = (usize, usize, bool, Vec<Bound<'py, PyBytes>>);

#[pyfunction]
pub fn parse_first_rows<'py>(
    py: Python<'py>,
    block: &[u8],
    separator: char,
    max_rows: usize,
    has_quotes: bool,
) -> PyResult<Vec<Row<'py>>> {
    let to_python = |row: text::Row| {
        let fields = row.fields.iter().map(|field| PyBytes::new(py, field)).collect();
        (row.start, row.lines, row.has_comment_prefix, fields)
    };
    let rows = run_kernel(py, |_| {
        Ok(text::parse_first_rows(block, separator as u8, has_quotes, max_rows))
    })?;
    Ok(rows.into_iter().map(to_python).collect())
}
