"""Read one file with the reader for its format, and add its name to any error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import pyarrow as pa

from botsieve._support.errors import InputError
from botsieve._support.text import escape_text

from .columnar import read_arrow, read_parquet
from .conversions import convert_stream
from .delimited import read_delimited
from .edge_table import EdgeTable
from .formats import detect_format
from .igraph_formats import DISPLAY_NAMES, read_named_graph
from .json_lines import read_json_lines
from .matrix_market import read_matrix_market
from .metis import read_metis
from .options import ReadOptions, format_option
from .paths import format_path
from .reduction import Reduction
from .streams import Stream, open_stream

_TABLE_READERS: dict[str, Callable[[str, Stream, ReadOptions, Reduction], EdgeTable]] = {
    "text": read_delimited,
    "parquet": read_parquet,
    "arrow": read_arrow,
    "jsonl": read_json_lines,
}
_GRAPH_READERS: dict[str, Callable[[str, Stream, ReadOptions], EdgeTable]] = {
    "mtx": read_matrix_market,
    "metis": read_metis,
    **{file_format: partial(read_named_graph, file_format) for file_format in DISPLAY_NAMES},
}
_COLUMN_OPTIONS = "source", "target", "time", "service", "columns", "start", "end"


def read_file(
    path: str, file_format: str | None, options: ReadOptions, reduction: Reduction
) -> EdgeTable:
    with annotate_errors(path, options), open_stream(path, options.encoding) as stream:
        return read_stream(path, stream, file_format, options, reduction)


def read_stream(
    path: str, stream: Stream, file_format: str | None, options: ReadOptions, reduction: Reduction
) -> EdgeTable:
    """Read `stream`, the contents of `path`, as `file_format` or else as the detected format."""
    file_format = file_format or detect_format(stream.name, stream.pending[:65536].tobytes())
    if file_format in _TABLE_READERS:
        conversion = convert_stream(path, stream, file_format, options)
        table = _TABLE_READERS[conversion.file_format](path, conversion.stream, options, reduction)
        table.counts.update(conversion.counts)
        if conversion.description and not (table.plan and table.plan.layout):
            table.origin = replace(table.origin, format=conversion.description)
        return table
    if given := [name for name in _COLUMN_OPTIONS if getattr(options, name) is not None]:
        raise InputError(
            f"{' and '.join(given)} cannot be used: a {file_format} file has no columns"
        )
    if options.two_sided:
        raise InputError(
            f"two_sided=True cannot be used: a {file_format} file has one set of vertices"
        )
    return _GRAPH_READERS[file_format](path, stream, options)


@contextmanager
def annotate_errors(path: str, options: ReadOptions) -> Iterator[None]:
    """Report invalid contents of `path` as an `InputError` that starts with the file's name."""
    try:
        yield
    except UnicodeError:
        problem = f"is not {options.encoding} text; pass {format_option('encoding')}"
        raise InputError(f"{format_path(path)}: {problem}") from None
    except MemoryError as error:
        advice = f"read a shorter period, with {format_option('start')} and {format_option('end')}"
        raise MemoryError(f"{format_path(path)}: for the rows so far, {error}; {advice}") from None
    except (InputError, OSError, pa.ArrowException) as error:
        # Arrow reports corrupt contents as an OSError without an errno.
        if isinstance(error, OSError) and error.errno is not None:
            raise
        problem = "" if isinstance(error, InputError) else "is truncated or corrupt: "
        raise InputError(
            f"{format_path(path)}: {problem}{escape_text(str(error).strip(), 4000)}"
        ) from None
