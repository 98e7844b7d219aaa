"""Edges whose endpoints are indices into distinct labels, from plain edge lists or a reducer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from botsieve import _core
from botsieve.graph.arrow_views import view_values
from botsieve.graph.labels import Indices, Labels, factorize_labels, to_object_array
from botsieve.graph.timing import TimeLists

from .arrays import format_ipv4_chunk, from_buffers, view_string_buffers
from .edge_table import EdgeTable

_TOP_BIT = np.uint32(1 << 31)


@dataclass(frozen=True)
class IndexedEdges:
    labels: Any
    """The distinct labels: a NumPy array of integers, or an Arrow array of strings."""
    source: Indices
    target: Indices
    columns: dict[str, Any] = field(default_factory=dict)
    """The reducer's columns. If empty, each edge is one input row."""
    protocols: Sequence[str] = ()

    @property
    def rows(self) -> int:
        return int(self.columns["count"].sum()) if self.columns else len(self.source)

    @property
    def has_strings(self) -> bool:
        return isinstance(self.labels, pa.Array)

    def count_rows_by_label(self, endpoints: Indices) -> NDArray[Any]:
        """Return the number of input rows for each label in `endpoints`, the source or target."""
        return np.bincount(endpoints, self.columns.get("count"), len(self.labels))

    def filter_rows(self, mask: NDArray[np.bool_]) -> IndexedEdges:
        """Return the edges selected by `mask`, without the labels that become unused."""
        source, target = self.source[mask], self.target[mask]
        is_used = np.zeros(len(self.labels), bool)
        is_used[source] = is_used[target] = True
        columns = {name: column[mask] for name, column in self.columns.items()}
        kept = replace(self, source=source, target=target, columns=columns)
        labels = self.labels.take(from_buffers(np.flatnonzero(is_used)))
        return kept.remap_labels(labels, (np.cumsum(is_used) - 1).astype(np.uint32))

    def remap_labels(self, labels: Any, indices: Indices) -> IndexedEdges:
        return replace(
            self, labels=labels, source=indices[self.source], target=indices[self.target]
        )

    def replace_labels(self, texts: pa.Array) -> IndexedEdges:
        """Replace each label by its entry in `texts`, merging those that become equal."""
        indices, labels = factorize_chunks([texts])
        return self.remap_labels(labels, indices)


def from_edges(tables: Sequence[EdgeTable]) -> IndexedEdges:
    """Factorize the buffered edges and the declared vertices of `tables`."""

    def collect_chunks(field_name: str) -> list[pa.Array]:
        return [chunk for table in tables for chunk in getattr(table, field_name) if len(chunk)]

    vertices = collect_chunks("vertices")
    # A file that declares its vertices defines their order.
    sort = not any(table.vertices and table.plan is None for table in tables)
    indices, labels = factorize_chunks(
        vertices + collect_chunks("sources") + collect_chunks("targets"), sort
    )
    return IndexedEdges(labels, *indices[sum(map(len, vertices)) :].reshape(2, -1))


def factorize_chunks(chunks: list[pa.Array], sort: bool = True) -> tuple[Indices, Any]:
    """Return each id's index, and the distinct labels.

    With `sort`, the labels do not depend on the order of the rows. Integers are always sorted.
    """
    if chunks and all(chunk.type == pa.uint32() for chunk in chunks):
        # With the top bit flipped, the addresses sort correctly as signed integers.
        factorized = factorize_labels(
            [(view_values(chunk, np.uint32) ^ _TOP_BIT).view(np.int32) for chunk in chunks]
        )
        return factorized.indices, format_ipv4_chunk(
            from_buffers(factorized.labels.astype(np.uint32) ^ _TOP_BIT)
        )
    chunks = list(map(format_ipv4_chunk, chunks))
    data_types = {chunk.type for chunk in chunks}
    for data_type, dtype in (
        (pa.int32(), np.int32),
        (pa.int64(), np.int64),
        (pa.uint64(), np.uint64),
    ):
        may_fit = (
            data_types == {data_type}
            if dtype is np.int32
            else all(map(pa.types.is_integer, data_types))
        )
        if may_fit and (cast := _try_cast(chunks, data_type)) is not None:
            factorized = factorize_labels([view_values(chunk, dtype) for chunk in cast])
            return factorized.indices, factorized.labels
    indices, buffers = _core.ingest.factorize_strings(list(map(view_string_buffers, chunks)), sort)
    return indices, from_buffers(*buffers)


def _try_cast(chunks: Iterable[pa.Array], data_type: pa.DataType) -> list[pa.Array] | None:
    try:
        return [chunk if chunk.type == data_type else chunk.cast(data_type) for chunk in chunks]
    except pa.ArrowInvalid:
        return None


def from_reducer(reducer: _core.ingest.Reducer) -> IndexedEdges:
    """Drain `reducer`. Labels are sorted: integers, then IPv4 addresses, then other names."""
    endpoints, hosts, columns, (names, protocols) = reducer.finish()
    boundaries = [_core.ingest.HOST_IPV4 << 32, _core.ingest.HOST_NAMED << 32]
    labels, addresses, named = np.split(hosts, hosts.searchsorted(boundaries))
    if len(labels) < len(hosts):
        parts = [from_buffers(labels).cast(pa.large_string())] if len(labels) else []
        parts += [format_ipv4_chunk(from_buffers(addresses.astype(np.uint32)))]
        if len(named):
            parts += [from_buffers(*names).take(from_buffers(named.astype(np.uint32)))]
        labels = pa.concat_arrays(parts)
    source, target = endpoints.reshape(2, -1)
    columns["time_lists"] = TimeLists(*columns["time_lists"])
    return IndexedEdges(labels, source, target, columns, from_buffers(*protocols).to_pylist())


def to_label_array(labels: Any) -> Labels:
    return labels if isinstance(labels, np.ndarray) else to_object_array(labels.to_pylist())


def parse_integer_labels(texts: pa.Array) -> Labels | None:
    """Parse `texts` if all are 64-bit integers in canonical form; otherwise return None."""
    if len(texts) and re.fullmatch(r"-?\d+", texts[0].as_py()):
        for data_type, dtype in ((pa.int64(), np.int64), (pa.uint64(), np.uint64)):
            if (cast := _try_cast([texts], data_type)) and cast[0].cast(texts.type).equals(texts):
                return view_values(cast[0], dtype).copy()
    return None
