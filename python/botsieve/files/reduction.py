"""Aggregate the rows of all files in one read, so that memory is proportional to the contacts."""

import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve._support.text import escape_text
from botsieve.graph.arrow_views import get_null_mask
from botsieve.graph.labels import make_contiguous
from botsieve.graph.timing import TimeLists

from .arrays import (
    cast_to_ids,
    format_ipv4_chunk,
    from_buffers,
    to_reducer_column,
    view_string_buffers,
)
from .edge_table import EdgeTable
from .layouts import ROLES
from .plans import RowRules

type _NameBuffers = tuple[NDArray[np.int64], NDArray[np.uint8]]
type DrainedEntries = tuple[list[list[NDArray[np.uint8]]], _NameBuffers, _NameBuffers]
"""A reducer's serialized shards, and the names of their hosts and protocols."""

INVALID_TIME_MESSAGE = "has no valid timestamp; use ISO 8601 or seconds since 1970"

_ID_ROLES = "source", "target", "fallback_source", "fallback_target"
_MAX_CHUNK_ROWS = 1 << 20
# Buffering plain edges is faster than merging them, until they exceed this size and mostly repeat.
_EDGE_BUFFER_BYTES = 64 << 20
_MIN_ROWS_PER_EDGE = 3
# By the birthday bound, a sample of this many times sqrt(n) of n rows reveals their duplicates.
_SAMPLE_FACTOR = 8


@dataclass
class Reduction:
    """The rows of one read. Any number of threads may add to it."""

    advance: Callable[[int], Any] = lambda _: None
    """Progress callback, called with the number of bytes just read."""
    reducer: _core.ingest.Reducer = field(default_factory=_core.ingest.Reducer)
    _buffered_tables: dict[int, EdgeTable] = field(default_factory=dict)
    _buffered_bytes: int = 0
    _capacity: int = _EDGE_BUFFER_BYTES
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add_columns(self, table: EdgeTable, columns: Mapping[str, pa.Array]) -> None:
        """Add a batch of rows, with a column for each role in the table's plan."""
        plan = table.plan
        assert plan is not None
        for start in range(0, len(columns["source"]), _MAX_CHUNK_ROWS):
            part = {role: column.slice(start, _MAX_CHUNK_ROWS) for role, column in columns.items()}
            for role in _ID_ROLES:
                is_supported = (
                    not plan.is_plain and role in part and _is_string_dictionary(part[role])
                )
                if role in part and not is_supported:
                    part[role] = cast_to_ids(plan.names[plan.column_indices[role]], part[role])
            endpoints = [part["source"], part["target"]]
            table.is_text &= all(pa.types.is_integer(endpoint.type) for endpoint in endpoints)
            if plan.is_plain:
                self.add_edges(table, *_drop_empty_endpoints(table, endpoints))
            else:
                self._reduce(table, part, plan.rules)

    def add_drained(self, drained: DrainedEntries) -> None:
        # Arrays received over a network may be unaligned.
        shards, hosts, protocols = drained
        names = ((make_contiguous(offsets), text) for offsets, text in (hosts, protocols))
        self.reducer.add_drained(shards, *names)

    def add_edges(self, table: EdgeTable, sources: list[pa.Array], targets: list[pa.Array]) -> None:
        with self._lock:
            table.sources += sources
            table.targets += targets
            self._buffered_bytes += sum(
                chunk.get_total_buffer_size() for chunk in sources + targets
            )
            # Resolving an ambiguous first row needs all the other rows, so keep those buffered.
            if table.ambiguous_first_row is None:
                self._buffered_tables[id(table)] = table
            if self._buffered_bytes > self._capacity:
                self._flush_or_grow()

    def _flush_or_grow(self) -> None:
        tables = list(self._buffered_tables.values())
        if self._capacity == 0 or _has_many_duplicates(tables):
            for table in tables:
                self.reduce_edges(table)
            self._buffered_tables, self._buffered_bytes, self._capacity = {}, 0, 0
        else:
            # Fail as soon as there is too little memory to build the graph of these rows.
            _core.ensure_memory(4 * self._buffered_bytes)
            self._capacity = 2 * self._buffered_bytes

    def reduce_edges(self, table: EdgeTable) -> None:
        """Move the buffered chunks of `table` into the reducer."""
        while table.sources:
            endpoints = {"source": table.sources.pop(), "target": table.targets.pop()}
            endpoints = {role: format_ipv4_chunk(endpoint) for role, endpoint in endpoints.items()}
            self._reduce(table, endpoints, RowRules(verbatim_ids=table.verbatim_ids))

    def _reduce(self, table: EdgeTable, columns: Mapping[str, pa.Array], rules: RowRules) -> None:
        arguments = [
            _convert_column(role, columns[role]) if role in columns else None for role in ROLES
        ]
        parsed = self.reducer.add_columns(arguments, len(columns["source"]), rules)
        if parsed.stop_reason is _core.ingest.StopReason.TIME:
            value = escape_text(columns["time"][parsed.stop].as_py())
            raise InputError(f"the row with the time {value!r} {INVALID_TIME_MESSAGE}")
        if parsed.stop_reason is not None:
            raise InputError("has ids or services that are not UTF-8 text")
        table.add_counts(parsed)
        table.is_reduced |= parsed.stop > 0


def _convert_column(role: str, column: pa.Array) -> tuple[Any, NDArray[np.bool_]] | None:
    """Return the values and null mask that the reducer takes for `role`, or None to ignore it."""
    if role != "timing":
        return to_reducer_column(column)
    is_list = isinstance(column.type, pa.ListType | pa.LargeListType)
    if not (is_list and pa.types.is_timestamp(column.type.value_type)):
        return None
    lengths, times = TimeLists.from_arrow(column).flatten()
    return (np.append(0, np.cumsum(lengths)), times), np.zeros(0, bool)


def _is_string_dictionary(column: pa.Array) -> bool:
    return bool(pa.types.is_dictionary(column.type) and column.type.value_type == pa.string())


def _drop_empty_endpoints(table: EdgeTable, endpoints: list[pa.Array]) -> list[list[pa.Array]]:
    masks = [get_null_mask(endpoint) for endpoint in endpoints if endpoint.null_count]
    masks += [
        np.diff(view_string_buffers(endpoint)[0]) == 0
        for endpoint in endpoints
        if endpoint.type == pa.string()
    ]
    if masks and (is_empty := np.logical_or.reduce(masks)).any():
        table.counts["skipped"] += int(is_empty.sum())
        endpoints = [
            endpoint.take(from_buffers(np.flatnonzero(~is_empty))) for endpoint in endpoints
        ]
    return [[endpoint] for endpoint in endpoints]


def _has_many_duplicates(tables: list[EdgeTable]) -> bool:
    """Estimate from a sample whether the edges in `tables` mostly repeat."""
    chunks = [
        endpoints
        for table in tables
        for endpoints in zip(table.sources, table.targets, strict=True)
    ]
    fraction = _SAMPLE_FACTOR / math.sqrt(1 + sum(len(endpoints[0]) for endpoints in chunks))
    rng, sample = np.random.default_rng(0), list[Any]()
    for endpoints in chunks:
        size = rng.binomial(len(endpoints[0]), min(fraction, 1))
        rows = from_buffers(rng.choice(len(endpoints[0]), size, replace=False))
        sample += zip(*(endpoint.take(rows).to_pylist() for endpoint in endpoints), strict=True)
    # The expected number of duplicates in the sample, per repeat of the average edge.
    per_repeat = _SAMPLE_FACTOR**2 / 2
    repeats = len(sample) - len(set(sample))
    return repeats >= (_MIN_ROWS_PER_EDGE - 1) * per_repeat
