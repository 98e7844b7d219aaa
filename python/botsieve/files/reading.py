"""`read`: build one graph from files, directories and globs."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve._support.execution import check_executor, run_tasks, track_progress
from botsieve._support.storage import StrPath
from botsieve.graph import Graph

from .building import build_graph
from .columns import select_endpoint_columns
from .directories import Omissions
from .edge_table import EdgeTable
from .formats import FORMATS, FormatName, split_extensions
from .ids import reject_corrupt_services
from .omissions import describe_omissions
from .options import ColumnChoice, ColumnMapping, ExecutorLike, ReadOptions, TimeLike
from .paths import expand_path, format_path, normalize_paths
from .readers import read_file
from .reduction import Reduction

_LOGGER = logging.getLogger(__name__)


def read(
    paths: StrPath | Iterable[StrPath],
    *,
    source: ColumnChoice = None,
    target: ColumnChoice = None,
    time: ColumnChoice = None,
    service: ColumnChoice = None,
    columns: ColumnMapping | None = None,
    directed: bool | None = None,
    two_sided: bool | None = None,
    start: TimeLike = None,
    end: TimeLike = None,
    header: bool | None = None,
    separator: str | None = None,
    comments: bool | None = None,
    encoding: str = "utf-8",
    format: FormatName | None = None,
    executor: ExecutorLike | None = None,
) -> Graph:
    """Read edge lists, flow logs or graph files as one graph.

    Known log formats and tables with conventional column names need no options. Rows are merged
    as they are read, so memory is proportional to the number of distinct contacts.

    Parameters
    ----------
    paths
        Files, directories or globs; `"-"` is standard input. In a Zeek or Suricata log directory,
        only the connection logs are read.
    source, target, time, service
        Columns, by name or by position from 0. A nested field is named by its path, as in
        `"source.ip"`. A `service` may hold ports or names.
    columns
        A column for each role whose name is not conventional, as in
        `{"target_port": "svc", "bytes": "tx", "reply_bytes": "rx"}`.
    directed
        Whether the source is the initiator of each edge. By default, true for a flow log, a table
        with a time or a port, and a graph file that is declared directed.
    two_sided
        Whether the two columns are separate id spaces, so that user 7 is not item 7.
    start, end
        Keep the rows from `start` up to but not including `end`. Each is a `datetime`, ISO text
        or seconds since 1970, and is in UTC unless it has a zone.
    header, separator, comments, encoding, format
        Override what is otherwise detected: whether the first row is a header; the separator,
        where a space means any run of spaces and tabs; whether a full row that starts with # or %
        is a comment; the text encoding; and the format.
    executor
        A Dask client or `concurrent.futures` executor whose workers can open the same paths.
        They reduce the files, and parts of large ones, to the same graph as a local read.

    Returns
    -------
    Graph
        With `contacts` if the input has a direction. Its `origin` says how each file was read.

    Raises
    ------
    InputError
        If a file is corrupt, ambiguous or in an unsupported format, or there are no edges.

    Examples
    --------
    >>> with open("flows.csv", "w") as file:
    ...     print("time,src_ip,dst_ip,dst_port,proto", file=file)
    ...     print("2027-01-02T09:00:00Z,10.0.0.1,10.0.0.2,445,6", file=file)
    ...     print("2027-01-02T09:05:00Z,10.0.0.1,10.0.0.2,445,6", file=file)
    >>> bs.read("flows.csv").contacts.select(["source", "service", "count"]).to_pylist()
    [{'source': '10.0.0.1', 'service': 'tcp/445', 'count': 2}]
    """
    options = ReadOptions(
        source=source,
        target=target,
        header=header,
        separator=separator,
        comments=comments,
        encoding=encoding,
        time=time,
        service=service,
        directed=directed,
        two_sided=two_sided,
        start=start,
        end=end,
    ).add_columns(columns)
    if format is not None:
        checks.check_choice("format", format, FORMATS)
    check_executor(executor)
    names = normalize_paths(paths)
    omissions = Omissions()
    groups = [expand_path(name, omissions) for name in names]
    files = list(dict.fromkeys(file for group in groups for file in group))
    reduction = Reduction()
    if executor is None:
        tables = _read_locally(files, format, options, reduction)
    else:
        from .cluster import read_on_executor

        tables = read_on_executor(executor, files, format, options, reduction)
    _check_directories(names, groups, tables)
    _resolve_first_rows(tables)
    tables += describe_omissions(omissions, files)
    for table in tables:
        _log_table(table)
    input_names = ", ".join(map(format_path, names[:5])) + ", ..." * (len(names) > 5)
    try:
        graph = build_graph(tables, reduction, directed)
        if graph.contact_table is not None:
            reject_corrupt_services(graph.contact_table.services)
    except InputError as error:
        raise InputError(f"{input_names}: {error}") from None
    _LOGGER.debug("read %d rows into %r", graph.origin.rows, graph)
    if graph.m == 0:
        raise InputError(f"{input_names}: has no edges{_explain_no_edges(graph, tables)}")
    return graph


def _log_table(table: EdgeTable) -> None:
    origin, plan = table.origin, table.plan
    roles = {role: plan.names[index] for role, index in plan.column_indices.items()} if plan else {}
    _LOGGER.debug(
        "%s: format=%r, columns=%s, first_row=%r, directed=%s, row_counts=%s",
        format_path(origin.name),
        origin.format,
        roles,
        origin.first_row,
        table.directed,
        dict(+table.counts),
    )


def _read_locally(
    files: list[str], file_format: str | None, options: ReadOptions, reduction: Reduction
) -> list[EdgeTable]:
    # A compressed file's uncompressed size is unknown until it has been read.
    is_sized = all(Path(file).is_file() and not split_extensions(file)[1] for file in files)
    total = sum(Path(file).stat().st_size for file in files) if is_sized else 0
    tables: dict[int, EdgeTable] = {}

    with track_progress("reading", total, "B") as advance:
        reduction.advance = advance
        # Decompression uses one thread per file, so read such files in parallel.
        is_parallel = len(files) >= 2 * _core.get_thread_count() or not is_sized
        jobs = {index: (file, file_format, options, reduction) for index, file in enumerate(files)}
        try:
            run_tasks(
                None, read_file, jobs, tables.__setitem__, concurrent=is_parallel and len(files) > 1
            )
        finally:
            reduction.advance = _abort_reading
    return [tables[index] for index in range(len(files))]


def _abort_reading(_: int) -> None:
    """Abort the remaining files, after one has failed or the user has interrupted."""
    raise KeyboardInterrupt


def _explain_no_edges(graph: Graph, tables: Sequence[EdgeTable]) -> str:
    if outside_count := sum(table.counts["outside_window"] for table in tables):
        return f" between start and end (rows outside that range: {outside_count})"
    if graph.origin.rows:
        return f" (rows skipped: {graph.origin.skipped}, loops: {graph.origin.loops})"
    is_ambiguous = any(table.ambiguous_first_row for table in tables)
    return "; if its first row is an edge, pass header=False (--no-header)" * is_ambiguous


def _check_directories(names: list[str], groups: list[list[str]], tables: list[EdgeTable]) -> None:
    """Reject a file with guessed columns among files with known ones.

    Any prose has two leading words, so a note stored beside logs could be parsed as edges.
    """
    by_file = {table.origin.name: table for table in tables}
    for name, files in zip(names, groups, strict=True):
        planned = [by_file[file] for file in files if by_file[file].plan]
        guessed = [table for table in planned if table.plan and table.plan.is_guess]
        if 0 < len(guessed) < len(files) - sum(not by_file[file].has_edges for file in files):
            outlier = format_path(guessed[0].origin.name)
            raise InputError(
                f"{format_path(name)}: {outlier} has no known columns, unlike the other files; "
                "list the files to read"
            )


def _resolve_first_rows(tables: list[EdgeTable]) -> None:
    """Treat each ambiguous first row as an edge if either id recurs, and else as a header."""
    chunks = [chunk for table in tables for chunk in table.sources + table.targets if len(chunk)]
    for table in tables:
        if not table.ambiguous_first_row:
            continue
        import pyarrow.compute as pc

        ids = pa.array(table.ambiguous_first_row, pa.string())
        texts = (chunk for chunk in chunks if chunk.type == pa.string())
        if any(pc.is_in(chunk, ids).true_count for chunk in texts):
            if all(table.ambiguous_first_row):
                table.sources[:0], table.targets[:0] = [ids[:1]], [ids[1:]]
            else:
                table.counts["skipped"] += 1
            table.origin = replace(table.origin, first_row="data (its ids recur)")
            continue
        reason = "a header (its values do not recur)"
        table.origin = replace(table.origin, first_row=reason, columns=table.ambiguous_first_row)
        try:
            if table.header_error:
                raise table.header_error
            if table.plan and table.plan.is_guess:
                select_endpoint_columns(table.ambiguous_first_row, None, None)
        except InputError as error:
            raise InputError(f"{format_path(table.origin.name)}: {error}") from None
