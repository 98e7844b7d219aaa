"""Converts a graph to the rows of a run's file, and earlier runs' rows to a baseline."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from botsieve._support.times import DAY
from botsieve.detection.arrays import Mask
from botsieve.detection.models.usage import MAX_RARE_PREVALENCE
from botsieve.graph import Graph, from_contacts, from_indices
from botsieve.graph.contacts import NO_TIME, Contacts, decode_values
from botsieve.graph.keys import count_clients, pack_pairs
from botsieve.graph.labels import Labels, factorize_labels, to_object_array
from botsieve.graph.roles import Addresses

from .store import Run

_TIME_QUANTILES = (0.02, 0.5, 0.98)
"""A few long-lived flows or wrong timestamps must not move a run in time."""


@dataclass(frozen=True, eq=False)
class RunRows:
    """A graph's contacts, or else its edges, with their labels as text."""

    contacts: Contacts
    names: Labels
    is_directed: bool

    @classmethod
    def from_graph(cls, graph: Graph) -> RunRows:
        contacts = graph.contact_table
        if contacts is None:
            contacts = Contacts.from_rows(*graph.core.edges().T)
        return cls(contacts, to_text_labels(graph.labels), graph.contact_table is not None)

    def describe_run(self, stored_runs: Sequence[Run]) -> Run:
        """Return the index entry. Without times it is a new day, unless it repeats a stored run."""
        contacts, digest = self.contacts, self._compute_digest()
        if contacts.has_times:
            times = contacts.first[contacts.first != NO_TIME]
            start, middle, end = map(int, np.quantile(times, _TIME_QUANTILES, method="nearest"))
        elif repeated := [run for run in stored_runs if run.input == digest]:
            start, middle, end = repeated[0].start, repeated[0].middle, repeated[0].end
        else:
            start = middle = end = max((run.middle for run in stored_runs), default=0) + DAY
        return Run(digest, start, middle, end, self.is_directed, [])

    def find_start_time(self, run: Run) -> int:
        """Return when the log begins, ignoring times that are far before the rest."""
        first_time = self.contacts.period[0] if self.contacts.period else run.start
        return max(first_time, run.start - (run.end - run.start) // 2)

    def _compute_digest(self) -> str:
        """Return a sum over the rows, which is independent of their order and of vertex indices."""
        contacts = self.contacts
        hosts = _hash_strings(self.names)
        services = _hash_strings(to_text_labels(contacts.service_names))
        source, target = hosts[contacts.source], hosts[contacts.target]
        if not self.is_directed:
            source, target = np.minimum(source, target), np.maximum(source, target)
        hashes = np.zeros(len(contacts), np.uint64)
        for column in (source, target, services[contacts.service], contacts.first, contacts.last):
            hashes = (hashes ^ column.view(np.uint64)) * np.uint64(0xBF58476D1CE4E5B9)
            hashes ^= hashes >> np.uint64(31)
        return f"{int(hashes.sum()):016x}"

    def _drop_popular_timing(self) -> Contacts:
        """Return the contacts without the timing that no detector reads, which is most of it."""
        contacts, subnets = self.contacts, Addresses.from_labels(self.names).compute_subnets()
        prefixes = factorize_labels([subnets]).indices[contacts.target]
        is_popular = count_clients(contacts.source, prefixes)[prefixes] > MAX_RARE_PREVALENCE
        return contacts.clear_timing(is_popular)

    def to_table(self, holders: NDArray[np.intp], ids: Sequence[str]) -> pa.Table:
        """Return the rows. `holders` has each row's finding as an index into `ids`, or -1."""
        contacts = self._drop_popular_timing()
        return pa.table(
            {
                "source": _encode_dictionary(contacts.source, self.names),
                "target": _encode_dictionary(contacts.target, self.names),
                "service": _encode_dictionary(contacts.service, contacts.service_names),
                **contacts.encode_values(),
                "outcome": contacts.outcome,
                "finding": _encode_dictionary(holders + 1, to_object_array([None, *ids])),
            }
        )


def build_baseline(
    runs: Sequence[Run],
    tables: Sequence[pa.Table],
    is_learned: Sequence[bool],
    pending_ids: Collection[str],
    end_time: int,
) -> Graph | None:
    """Return the contacts of the learned `runs` that began before `end_time` and are not held.

    The leads in `pending_ids` hold nothing back.
    """
    if not any(is_learned):
        return None
    # A run that is not learned matters only for the pairs that it holds back.
    tables = [
        table if is_used else table.filter(table["finding"].is_valid())
        for table, is_used in zip(tables, is_learned, strict=True)
    ]
    rows = _concatenate(tables)
    run_indices = np.repeat(np.arange(len(runs)), [*map(len, tables)])
    if rows["first"].null_count:
        run_times = pa.array(np.array([x.middle for x in runs])[run_indices], rows["first"].type)
        for name in ("first", "last"):
            index = rows.column_names.index(name)
            rows = rows.set_column(index, name, pc.coalesce(rows[name], run_times))
    ends, names = _decode_ends(rows)
    is_kept = _is_before(rows, end_time) & np.array(is_learned)[run_indices]
    is_kept &= ~_find_held_rows(runs, rows, ends, run_indices, pending_ids)
    if not is_kept.any():
        return None
    is_directed = all(x.is_directed for x, is_used in zip(runs, is_learned, strict=True) if is_used)
    return _build_graph(rows, ends, names, is_kept, is_directed=is_directed)


def join_runs(earlier: Sequence[pa.Table], table: pa.Table, start_time: int, graph: Graph) -> Graph:
    """Return `table`, which has the rows of `graph`, and the `earlier` rows before `start_time`."""
    rows = _concatenate([*earlier, table])
    is_kept = _is_before(rows, start_time)
    is_kept[len(rows) - len(table) :] = True
    joined = _build_graph(rows, *_decode_ends(rows), is_kept, is_directed=True)
    labels = joined.labels
    if graph.labels.dtype != object:
        with suppress(ValueError, OverflowError):
            if (to_text_labels(numbers := labels.astype(graph.labels.dtype)) == labels).all():
                labels = numbers
    return Graph(joined.core, labels, graph.origin, contacts=joined.contact_table)


def load_graph(run: Run, table: pa.Table) -> Graph:
    """Return all the rows of a stored run."""
    is_kept = np.ones(len(table), bool)
    return _build_graph(table, *_decode_ends(table), is_kept, is_directed=run.is_directed)


def _concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate `tables`. A column that an older run lacks is null there."""
    return pa.concat_tables(tables, promote_options="default")


def _is_before(rows: pa.Table, time: int) -> Mask:
    is_before: Mask = rows["first"].cast(pa.int64()).fill_null(NO_TIME).to_numpy() < time
    return is_before


def _decode_ends(rows: pa.Table) -> tuple[NDArray[np.int32], Labels]:
    codes, names = _decode_dictionary([*rows["source"].chunks, *rows["target"].chunks])
    return codes.reshape(2, -1), names


def _build_graph(
    rows: pa.Table, ends: NDArray[np.int32], names: Labels, is_kept: Mask, *, is_directed: bool
) -> Graph:
    if not is_kept.all():
        rows, ends = rows.filter(is_kept), ends[:, is_kept]
    is_used = np.zeros(len(names), bool)
    is_used[ends] = True
    (source, target), names = (np.cumsum(is_used) - 1).astype(np.uint32)[ends], names[is_used]
    if not is_directed:
        return from_indices(len(names), source, target, names)
    service, services = _decode_dictionary(rows["service"].chunks)
    contacts = Contacts.from_rows(
        source, target, service=service, services=[*services, None], **decode_values(rows)
    )
    return from_contacts(contacts, names)


def _find_held_rows(
    runs: Sequence[Run],
    rows: pa.Table,
    ends: NDArray[np.int32],
    run_indices: NDArray[np.intp],
    pending_ids: Collection[str],
) -> Mask:
    """Return whether each row's pair is held back by its own run or by a later one.

    A finding holds its pairs in all earlier runs, which may have stored the start of the attack.
    A lead or a volume finding holds them only in the runs that it was scored on: without its
    history, an old contact would be reported as new.
    """
    holders, ids = _decode_dictionary(rows["finding"].chunks)
    is_held: Mask = np.array([*(x not in pending_ids for x in ids), False])[holders]
    if not is_held.any():
        return is_held
    holders, held_runs = holders[is_held], run_indices[is_held]
    codes = {finding_id: code for code, finding_id in enumerate(ids)}
    is_retroactive = np.zeros((len(runs), len(ids)), bool)
    for index, run in enumerate(runs):
        for record in run.findings:
            if record.id in codes and not record.is_lead and record.kind != "volume":
                is_retroactive[index, codes[record.id]] = True
    starts = np.array([run.start for run in runs])
    window_runs = np.array(
        [
            index if run.window_start is None else np.argmax(starts >= run.window_start)
            for index, run in enumerate(runs)
        ]
    )
    first_runs = np.where(is_retroactive[held_runs, holders], 0, window_runs[held_runs])

    # Each hold is a range of positions in the order of (pair, run).
    pairs, pair_codes = np.unique(pack_pairs(*ends[:, is_held]), return_inverse=True)
    lows, highs = (np.sort(pair_codes * len(runs) + x) for x in (first_runs, held_runs))
    candidates = np.flatnonzero(np.isin(ends[0], ends[0, is_held], kind="table"))
    keys = pack_pairs(*ends[:, candidates])
    matches = pairs.searchsorted(keys).clip(max=len(pairs) - 1)
    positions = matches * len(runs) + run_indices[candidates]
    hold_counts = lows.searchsorted(positions, "right") - highs.searchsorted(positions)
    is_held[candidates] |= (pairs[matches] == keys) & (hold_counts > 0)
    return is_held


def _encode_dictionary(codes: NDArray[np.integer], texts: Labels) -> pa.Array:
    """Return `texts[codes]` as a dictionary array of only the texts in use. None becomes null."""
    is_used = (np.bincount(codes, minlength=len(texts)) > 0) & (texts != None)  # noqa: E711
    indices = pa.array((np.cumsum(is_used) - 1).astype(np.int32)[codes], mask=~is_used[codes])
    return pa.DictionaryArray.from_arrays(indices, pa.array(texts[is_used], pa.string()))


def _decode_dictionary(chunks: Sequence[pa.Array]) -> tuple[NDArray[np.int32], Labels]:
    """Return the codes of dictionary arrays in one dictionary. Null is one past the last code."""
    combined = pa.chunked_array(chunks).combine_chunks()
    texts = combined.dictionary.to_numpy(zero_copy_only=False)
    return combined.indices.fill_null(len(texts)).to_numpy(), texts


def to_text_labels(labels: Labels) -> Labels:
    return to_object_array(map(str, labels.tolist()))


def _hash_strings(texts: Labels) -> NDArray[np.uint64]:
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts.tolist())
    return np.frombuffer(b"".join(digests), "<u8")
