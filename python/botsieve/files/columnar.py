"""Read Parquet and Arrow files, loading only the columns that have a role."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve._support.execution import run_tasks
from botsieve.graph import Source

from . import stored
from .columns import find_endpoint_pairs
from .edge_table import EdgeTable
from .frames import add_batch, create_edge_table, get_nested_column, iter_field_paths
from .options import ReadOptions
from .plans import plan_columns, remove_unused_fallbacks
from .reduction import Reduction
from .streams import Stream

_BATCH_ROWS = 1 << 17
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class _ColumnSelector:
    """Selects a file's columns, including Hive partition columns such as `day=3`."""

    def __init__(
        self,
        path: str,
        format_name: str,
        schema: pa.Schema,
        options: ReadOptions,
        complete_names: Collection[str] = (),
    ) -> None:
        """`complete_names` are the columns that are known to have a number in every row."""
        self.paths, self.options = list(iter_field_paths(schema)), options
        # pandas stores its index as a column with a name of this form.
        names = [
            "" if keys[0].startswith("__index_level_") else ".".join(keys) for keys in self.paths
        ]
        parts = (re.fullmatch("([^=]+)=(.*)", part) for part in Path(path).parent.parts)
        self.partition = {
            match[1]: unquote(match[2]) for match in parts if match and match[1] not in names
        }
        is_chosen = (options.source, options.target) != (None, None)
        if is_chosen or find_endpoint_pairs([*names, *self.partition]):
            names += self.partition
        isolated = stored.read_isolated_vertices(schema)
        is_own_format = isolated is not None and names[:2] == ["source", "target"]
        self.plan = remove_unused_fallbacks(
            plan_columns(names, options, verbatim_ids=is_own_format), complete_names
        )
        self.table = create_edge_table(path, format_name, self.plan)
        if isolated is not None and is_own_format and len(isolated):
            self.table.vertices.append(isolated)
            self.table.is_text = isolated.type != pa.string()
        self.selected_paths = [
            self.paths[index]
            for index in self.plan.column_indices.values()
            if index < len(self.paths)
        ]

    def add(
        self, table: EdgeTable, batches: Iterable[pa.RecordBatch], reduction: Reduction
    ) -> None:
        for batch in batches:
            columns = {
                role: self._get_column(batch, index)
                for role, index in self.plan.column_indices.items()
            }
            add_batch(table, columns, self.options, reduction)

    def _get_column(self, batch: pa.RecordBatch, index: int) -> pa.Array:
        if index < len(self.paths):
            column = get_nested_column(batch, self.paths[index])
            column.validate(full=True)
            return column
        text = self.partition[self.plan.names[index]]
        value = int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text
        return pa.repeat(None if value == _HIVE_NULL else value, len(batch))


def _make_opener(path: str, stream: Stream, signature: bytes) -> Callable[[], Any]:
    """Return a function that opens `path` for random access, or a buffer of `stream` if needed."""
    if path != "-" and Path(path).is_file():
        with Path(path).open("rb") as file:
            if file.read(len(signature)) == signature:
                return lambda: pa.OSFile(path)
    contents = stream.read_to_end()
    return lambda: pa.BufferReader(contents)


def _is_stored_graph(schema: pa.Schema, options: ReadOptions) -> bool:
    """Return whether `schema` is that of a stored graph and `options` leave it unchanged."""
    effective = replace(options, directed=None, header=None, separator=None, comments=None)
    return stored.is_stored(schema) and effective == ReadOptions()


def _load_stored_graph(path: str, format_name: str, table: pa.Table) -> EdgeTable:
    graph = stored.from_table(table)
    origin = Source(path, format_name, ("source", "target"))
    return EdgeTable(origin, directed=graph.contact_table is not None, stored=graph)


def _find_complete_columns(metadata: Any) -> set[str]:
    """Return the numeric columns that have no null, according to a Parquet file's `metadata`."""
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]

    def is_complete(index: int) -> bool:
        return all(
            (statistics := group.column(index).statistics) is not None
            and statistics.null_count == 0
            for group in groups
        )

    return {
        column.path
        for index, column in enumerate(metadata.schema)
        if "BYTE_ARRAY" not in column.physical_type and is_complete(index)
    }


def read_parquet(
    path: str,
    stream: Stream,
    options: ReadOptions,
    reduction: Reduction,
    part: tuple[int, int] = (0, 1),
) -> EdgeTable:
    """Read a Parquet file. `part=(i, n)` selects every n-th row group, starting at i."""
    from pyarrow.parquet import ParquetFile

    opener = _make_opener(path, stream, b"PAR1")
    with opener() as source:
        file = ParquetFile(source)
        if _is_stored_graph(file.schema_arrow, options):
            is_first = part[0] == 0
            return (
                _load_stored_graph(path, "Parquet", file.read())
                if is_first
                else EdgeTable(Source(path, ""))
            )
        metadata = file.metadata
        columns = _ColumnSelector(
            path, "Parquet", file.schema_arrow, options, _find_complete_columns(metadata)
        )
        leaves = {column.path for column in file.schema}
    table, selected_names = (
        columns.table,
        list(dict.fromkeys(map(".".join, columns.selected_paths))),
    )
    # Dictionary-encoded columns are faster both to read and to reduce.
    times = [
        columns.plan.names[index]
        for role, index in columns.plan.column_indices.items()
        if role == "time"
    ]
    dictionary_columns = (
        []
        if columns.plan.is_plain
        else [name for name in selected_names if name in leaves and name not in times]
    )

    def read_groups(groups: list[int]) -> EdgeTable:
        part_table = replace(table, counts=Counter()) if is_parallel else table
        with opener() as source:
            # Pre-buffering only helps on remote storage, and costs memory.
            file = ParquetFile(
                source, metadata=metadata, read_dictionary=dictionary_columns, pre_buffer=False
            )
            columns.add(
                part_table, file.iter_batches(_BATCH_ROWS, groups, selected_names, False), reduction
            )
            reduction.advance(source.size() * len(groups) // max(metadata.num_row_groups, 1))
        return part_table

    groups = list(range(metadata.num_row_groups))[part[0] :: part[1]]
    is_parallel = not columns.plan.is_plain and len(groups) >= _core.get_thread_count() > 1
    jobs = {index: ([index],) for index in groups} if is_parallel else {0: (groups,)}
    part_tables: dict[int, EdgeTable] = {}
    run_tasks(None, read_groups, jobs, part_tables.__setitem__, concurrent=is_parallel)
    # Otherwise Arrow's pool would hold its buffers during graph construction and detection.
    pa.default_memory_pool().release_unused()
    return table.merge_parts(list(part_tables.values())) if is_parallel else table


def read_arrow(path: str, stream: Stream, options: ReadOptions, reduction: Reduction) -> EdgeTable:
    is_file = stream.pending[:6].tobytes() == b"ARROW1"
    open_reader = pa.ipc.open_file if is_file else pa.ipc.open_stream
    with _make_opener(path, stream, stream.pending[:4].tobytes())() as source:
        reader = open_reader(source)
        schema = reader.schema
        if _is_stored_graph(schema, options):
            table = _load_stored_graph(path, "Arrow", reader.read_all())
            if not is_file and source.tell() < source.size():
                raise InputError("holds more than one Arrow stream; write each to a separate file")
            return table
        columns = _ColumnSelector(path, "Arrow", schema, options)
        fields = sorted({schema.names.index(path[0]) for path in columns.selected_paths})
        ipc_options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)

        def iter_batches() -> Iterator[pa.RecordBatch]:
            source.seek(0)
            if is_file:
                reader = open_reader(source, options=ipc_options)
                yield from map(reader.get_batch, range(reader.num_record_batches))
            # The file may hold several concatenated streams.
            while not is_file and (start := source.tell()) < source.size():
                if open_reader(source).schema != schema:
                    raise InputError("holds more than one Arrow stream, with different columns")
                source.seek(start)
                yield from open_reader(source, options=ipc_options)

        selected_batches = (
            map(_copy_batch, iter_batches()) if columns.plan.is_plain else iter_batches()
        )
        columns.add(columns.table, selected_batches, reduction)
    return columns.table


def _copy_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Copy `batch`, so that its columns do not keep the unused ones in memory."""
    batch.validate(full=True)
    return pa.record_batch(
        [pa.concat_arrays([column]) for column in batch.columns], batch.schema.names
    )
