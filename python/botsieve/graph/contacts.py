"""The contact table: who contacted whom, on which service, when, and with what outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from botsieve import _core
from botsieve._support.times import SECOND

from .arrow_views import get_null_mask, view_values
from .keys import (
    compute_sorted_unique,
    concatenate_ranges,
    count_clients,
    find_run_starts,
    is_in_sorted,
    pack_pairs,
)
from .labels import Indices, Labels, make_contiguous
from .timing import TimeLists

if TYPE_CHECKING:
    import pyarrow

type Times = NDArray[np.int64]
"""Microseconds since 1970, in UTC."""

NO_TIME = np.iinfo(np.int64).min
"""The time of a contact that has none. As a `datetime64` it is NaT."""

# The outcome of a contact according to the log. Merged rows keep the highest.
UNKNOWN, UNANSWERED, ANSWERED = -1, 0, 1

NO_TOTAL = -1
"""A byte count or duration that the log does not have."""
TOTAL_NAMES = ("bytes_sent", "bytes_received", "duration")

_MIN_DOMINANT_SERVICE_FRACTION = 0.8
"""A finding is on a service that has this fraction of its edges; a few are its hosts' own."""


@dataclass(frozen=True)
class ValueColumn:
    """A column of the contact table, other than the source, target and service."""

    name: str
    null: int
    """The value that stands for null."""
    arrow_type: str

    def get_arrow_type(self) -> pyarrow.DataType:
        import pyarrow as pa

        is_time = self.arrow_type == "timestamp"
        return pa.timestamp("us", "UTC") if is_time else pa.type_for_alias(self.arrow_type)


VALUE_COLUMNS = (
    ValueColumn("first", NO_TIME, "timestamp"),
    ValueColumn("last", NO_TIME, "timestamp"),
    ValueColumn("count", 0, "int64"),
    ValueColumn("outcome", UNKNOWN, "bool"),
    *(ValueColumn(name, NO_TOTAL, "int64") for name in TOTAL_NAMES),
)
"""The schema that merging, filtering and every stored form of the table follow."""
_BASIC_FIELDS = ("source", "target", "service", "first", "last", "count", "outcome")


def make_null_totals(row_count: int) -> NDArray[np.int64]:
    """Return a column of `NO_TOTAL` that takes no memory."""
    return np.broadcast_to(np.int64(NO_TOTAL), row_count)


def is_null_column(totals: NDArray[np.int64]) -> bool:
    values = totals[:1] if totals.strides == (0,) else totals
    return bool(values.max(initial=NO_TOTAL) == NO_TOTAL)


@dataclass(frozen=True, eq=False)
class Contacts:
    """A row for each source, target and service, sorted in that order. There are no loops."""

    source: Indices
    target: Indices
    service: Indices
    """Indices into `services`."""
    services: tuple[str | None, ...]
    """Distinct names such as `tcp/445`. None stands for a contact without a service."""
    first: Times
    last: Times
    count: NDArray[np.int64]
    """The number of connections."""
    outcome: NDArray[np.int8]
    bytes_sent: NDArray[np.int64]
    bytes_received: NDArray[np.int64]
    duration: NDArray[np.int64]
    """The sum over the connections, in microseconds."""
    time_lists: TimeLists
    """The timing summaries; see `select_timing`."""

    @classmethod
    def from_rows(
        cls,
        source: ArrayLike,
        target: ArrayLike,
        *,
        service: ArrayLike = 0,
        services: Sequence[str | None] = (None,),
        first: ArrayLike = NO_TIME,
        last: ArrayLike | None = None,
        count: ArrayLike = 1,
        outcome: ArrayLike = UNKNOWN,
        bytes_sent: ArrayLike = NO_TOTAL,
        bytes_received: ArrayLike = NO_TOTAL,
        duration: ArrayLike = NO_TOTAL,
        time_lists: TimeLists | None = None,
        keeps_timing: bool = True,
    ) -> Contacts:
        """Sort and merge rows that come in any order. A scalar stands for a whole column.

        A row without an item in `time_lists` adds its `first` and `last` to the timing summary.
        """
        shape = np.shape(source)

        def to_column(values: ArrayLike, dtype: type) -> NDArray[Any]:
            return make_contiguous(np.broadcast_to(np.asarray(values, dtype), shape))

        keys = [to_column(key, np.uint32) for key in (source, target, service)]
        values = [to_column(x, np.int64) for x in (first, first if last is None else last, count)]
        totals = {
            name: to_column(column, np.int64)
            for name, column in zip(
                TOTAL_NAMES, (bytes_sent, bytes_received, duration), strict=True
            )
            if not is_null_column(np.atleast_1d(np.asarray(column, np.int64)))
        }
        lists = TimeLists.make_empty(len(keys[0])) if time_lists is None else time_lists
        timing = (lists.indices, lists.offsets, lists.times) if keeps_timing else None
        keys, values, outcomes, sums, timing = _core.ingest.sort_contacts(
            keys, values, to_column(outcome, np.int8), list(totals.values()), timing
        )
        columns: dict[str, Any] = dict.fromkeys(TOTAL_NAMES, make_null_totals(len(outcomes)))
        columns.update(zip(totals, sums, strict=True))
        columns.update(zip(_BASIC_FIELDS, [*keys, *values, outcomes], strict=True))
        return cls(services=tuple(services), time_lists=TimeLists(*timing), **columns)

    @classmethod
    def merge(cls, parts: Sequence[Contacts]) -> Contacts:
        """Return the contacts of all `parts`, which share their vertex indices."""
        services = list(dict.fromkeys(name for part in parts for name in part.services))
        codes = {name: code for code, name in enumerate(services)}
        names = [*_BASIC_FIELDS] + [
            name
            for name in TOTAL_NAMES
            if not all(is_null_column(getattr(part, name)) for part in parts)
        ]
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in names
        }
        columns["time_lists"] = TimeLists.concatenate([part.time_lists for part in parts])
        columns["service"] = np.concatenate(
            [np.array([codes[x] for x in part.services], np.uint32)[part.service] for part in parts]
        )
        return cls.from_rows(services=services, **columns)

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def has_times(self) -> bool:
        return bool((self.first != NO_TIME).any())

    @cached_property
    def has_bytes(self) -> bool:
        return not (is_null_column(self.bytes_sent) and is_null_column(self.bytes_received))

    @property
    def has_timing(self) -> bool:
        return bool((np.diff(self.time_lists.offsets) >= _core.ingest.MIN_TIMING_LENGTH).any())

    def select_timing(self, rows: NDArray[np.intp]) -> tuple[NDArray[np.int64], Times]:
        """Return offsets of shape (k + 1,) into the concatenated timing summaries of k `rows`.

        A summary has the first start time in each of the contact's earliest 64 seconds that have
        one. It is empty if there are at most two such seconds.
        """
        lengths, times = self.time_lists[rows].flatten(_core.ingest.MIN_TIMING_LENGTH)
        return np.append(0, np.cumsum(lengths)), times

    def get_timing(self, row: int) -> Times:
        return self.select_timing(np.array([row]))[1]

    def clear_timing(self, is_cleared: NDArray[np.bool_]) -> Contacts:
        """Return the contacts with empty timing summaries in the rows of a mask."""
        indices = np.where(is_cleared, np.uint32(0), self.time_lists.indices)
        return replace(self, time_lists=replace(self.time_lists, indices=indices))

    @cached_property
    def has_services(self) -> bool:
        return any(service is not None for service in self.services)

    @cached_property
    def period(self) -> tuple[int, int] | None:
        """The first and last times of the contacts, or None if they have no times."""
        if not self.has_times:
            return None
        end = int(self.last.max())
        return int(self.first.min(where=self.first != NO_TIME, initial=end)), end

    @cached_property
    def service_codes(self) -> dict[str | None, int]:
        """The index of each name in `services`."""
        return {name: code for code, name in enumerate(self.services)}

    @cached_property
    def service_names(self) -> NDArray[np.object_]:
        """`services` as an array."""
        return np.array(self.services, object)

    @cached_property
    def ports(self) -> NDArray[np.int32]:
        """The port of each of `services`, or -1 if it has none."""
        texts = ((service or "").rpartition("/")[2] for service in self.services)
        return np.array([int(x) if x.isdecimal() and len(x) <= 5 else -1 for x in texts], np.int32)

    @cached_property
    def is_datagram(self) -> NDArray[np.bool_]:
        """Whether each of `services` is connectionless."""
        return np.array([str(x).startswith(("udp", "icmp")) for x in self.services], bool)

    @cached_property
    def pairs(self) -> NDArray[np.uint64]:
        """The `pack_pairs` key of each row's source and target. They ascend."""
        return pack_pairs(self.source, self.target)

    @cached_property
    def answered(self) -> NDArray[np.bool_]:
        """The outcome, and where that is unknown, whether there is a contact in reverse."""
        answered: NDArray[np.bool_] = self.outcome == ANSWERED
        rows = np.flatnonzero(self.outcome == UNKNOWN)
        answered[rows] = is_in_sorted(pack_pairs(self.target[rows], self.source[rows]), self.pairs)
        return answered

    def find_pair_starts(self) -> NDArray[np.intp]:
        """Return the first row of each pair of source and target."""
        return find_run_starts(self.pairs)

    def find_rows(
        self, sources: ArrayLike, edges: NDArray[np.integer] | None = None
    ) -> NDArray[np.intp]:
        """Return the rows of `sources`; given (k, 2) `edges`, only those along them, either way."""
        sources = compute_sorted_unique(np.asarray(sources, np.uint32))
        starts, stops = (self.source.searchsorted(sources, side) for side in ("left", "right"))
        rows = concatenate_ranges(starts, stops - starts)
        if edges is None:
            return rows
        keys = compute_sorted_unique(pack_pairs(*edges.T), pack_pairs(*edges.T[::-1]))
        return np.compress(is_in_sorted(self.pairs[rows], keys), rows)

    def count_sources(self) -> NDArray[np.intp]:
        """Return the number of distinct sources of each of `services`."""
        return self._source_counts

    @cached_property
    def _source_counts(self) -> NDArray[np.intp]:
        return count_clients(self.source, self.service, len(self.services))

    def rank_services(self) -> list[str | None]:
        """Return the services in descending order of their number of sources."""
        return [self.services[code] for code in np.argsort(-self.count_sources(), kind="stable")]

    def find_dominant_service(
        self, rows: NDArray[np.intp], edge_count: int | None = None
    ) -> str | None:
        """Return the service that has most of `rows`, or of `edge_count` edges, if just one has."""
        codes, counts = np.unique(self.service[rows], return_counts=True)
        min_count = _MIN_DOMINANT_SERVICE_FRACTION * (edge_count or len(rows))
        dominant = codes[(counts == counts.max(initial=0)) & (counts >= min_count)]
        return self.services[dominant[0]] if len(dominant) == 1 else None

    def filter_rows(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Contacts:
        """Return the rows selected by a mask, or by ascending indices."""
        columns = {name: getattr(self, name)[rows] for name in (*_BASIC_FIELDS, "time_lists")}
        nulls = make_null_totals(len(columns["source"]))
        for name in TOTAL_NAMES:
            totals = getattr(self, name)
            columns[name] = nulls if is_null_column(totals) else totals[rows]
        return replace(self, **columns)

    def restrict_vertices(self, is_kept: NDArray[np.bool_]) -> Contacts:
        """Return the contacts between the kept vertices, which are renumbered from 0 in order."""
        is_row_kept = is_kept[self.source] & is_kept[self.target]
        kept = self if is_row_kept.all() else self.filter_rows(is_row_kept)
        indices = (np.cumsum(is_kept) - 1).astype(np.uint32)
        return replace(kept, source=indices[kept.source], target=indices[kept.target])

    def renumber_vertices(self, indices: Indices) -> Contacts:
        """Return the contacts with vertex `v` renumbered as `indices[v]`."""
        renumbered = replace(self, source=indices[self.source], target=indices[self.target])
        return Contacts.merge([renumbered])

    def encode_values(self) -> dict[str, pyarrow.Array]:
        """Return the columns other than the keys; the inverse of `decode_values`."""
        return self._encode_scalars() | {"timing": self.time_lists.to_arrow()}

    def _encode_scalars(self) -> dict[str, pyarrow.Array]:
        """Return `VALUE_COLUMNS` as Arrow arrays with nulls."""
        import pyarrow as pa

        arrays = {}
        for column in VALUE_COLUMNS:
            values = getattr(self, column.name)
            array = pa.array(values, mask=values == column.null)
            arrays[column.name] = array.cast(column.get_arrow_type())
        arrays["duration"] = pa.array(self.duration / SECOND, mask=self.duration == NO_TOTAL)
        return arrays

    def to_arrow(self, labels: Labels, *, infer_answers: bool = True) -> pyarrow.Table:
        """Return the public table. Unless `infer_answers`, an unknown outcome is null."""
        import pyarrow as pa

        names = pa.array(map(str, labels), pa.string()) if labels.dtype == object else labels
        names, values = pa.array(names), self._encode_scalars()
        outcomes, totals = values.pop("outcome"), {name: values.pop(name) for name in TOTAL_NAMES}
        return pa.table(
            {
                "source": names.take(self.source),
                "target": names.take(self.target),
                "service": pa.array(self.services, pa.string()).take(self.service),
                **values,
                "answered": self.answered if infer_answers else outcomes,
                **totals,
            }
        )


def _convert_to_microseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    microseconds = np.minimum(np.rint(seconds * SECOND), 2.0**62)
    return np.where(seconds >= 0, microseconds, NO_TOTAL).astype(np.int64)


def decode_values(table: pyarrow.Table) -> dict[str, Any]:
    """Return the values of a stored table as keywords for `Contacts.from_rows`.

    Older tables lack the totals and the timing. Each value can be indexed by rows.
    """
    import pyarrow as pa

    values: dict[str, Any] = {}
    if "timing" in table.column_names:
        values["time_lists"] = TimeLists.from_arrow(table["timing"].combine_chunks())
    for column in VALUE_COLUMNS:
        if column.name in TOTAL_NAMES and column.name not in table.column_names:
            continue
        is_renamed = column.name == "outcome" and "answered" in table.column_names
        array = table["answered" if is_renamed else column.name]
        if column.name == "duration":
            seconds = (
                view_values(array.cast(pa.float64()).fill_null(-1).combine_chunks(), np.float64)
                if len(array)
                else np.zeros(0)
            )
            values["duration"] = _convert_to_microseconds(seconds)
            continue
        if array.type != pa.int8():
            array = array.cast(column.get_arrow_type())
        array = array.cast(pa.int64()).combine_chunks()
        integers = view_values(array, np.int64) if len(array) else np.zeros(0, np.int64)
        has_nulls = array.null_count > 0
        values[column.name] = (
            np.where(get_null_mask(array), column.null, integers) if has_nulls else integers
        )
    return values
