"""Puts every table's scores on one scale, and adds up the evidence about each host.

A candidate's significance is minus the log of the number of benign candidates, of any detector,
that are expected to score as high in one window.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botsieve.detection.arrays import EMPTY_INDICES, Floats, Mask, Vertices
from botsieve.detection.filters import apply_filters
from botsieve.detection.interface import ScoreTable
from botsieve.results.finding import Kind

from .reference import ReferenceSource
from .tail import Tail, fit_tail

_EXACT_WEIGHT = 20
"""The extra share of a table whose model fits: the paper's bots are faint, and others are not."""
_RANK_STEP = 1e-4
"""The precision of reported scores, and the step between consecutive members of a group."""


@dataclass(frozen=True, eq=False)
class CalibratedTable:
    kind: Kind
    table: ScoreTable
    significance: Floats
    """For each candidate; -inf if a filter rejected it, and +inf if it needs no calibration."""
    tail: Tail | None = None
    log_weight: float = 0.0
    """The log of the table's share of the false-alarm rate."""

    @cached_property
    def host_scores(self) -> tuple[Vertices | slice, Floats]:
        """Distinct vertices, and the significance of the best candidate that each is in."""
        table = self.table
        if table.members is None:
            return slice(None), self.significance
        if table.group_sizes is None:
            return table.members, self.significance
        ranks = np.concatenate([EMPTY_INDICES, *map(np.arange, table.group_sizes)])
        scores = np.repeat(self.significance, table.group_sizes) - _RANK_STEP * ranks
        order = np.argsort(-scores, kind="stable")
        vertices, first = np.unique(table.members[order], return_index=True)
        return vertices, scores[order[first]]


def calibrate_tables(
    tables: Sequence[tuple[Kind, ScoreTable]], kind_count: int, is_atypical: Mask | None
) -> list[CalibratedTable]:
    """Calibrate `tables`, dividing the false-alarm rate among `kind_count` kinds and their tables.

    The vertices in `is_atypical` are scored, but are left out of a reference of peers.
    """
    table_counts = Counter(
        kind for kind, table in tables if table.reference and table.is_conclusive
    )
    extra_weights = [
        _EXACT_WEIGHT if table.reference and not table.reference.source.is_extrapolated else 0
        for _, table in tables
    ]
    total_weight = kind_count + sum(extra_weights)
    return [
        _calibrate_table(
            kind, table, (1 / max(table_counts[kind], 1) + extra) / total_weight, is_atypical
        )
        for (kind, table), extra in zip(tables, extra_weights, strict=True)
    ]


def _calibrate_table(
    kind: Kind, table: ScoreTable, weight: float, is_atypical: Mask | None
) -> CalibratedTable:
    is_kept = apply_filters(table.filters, table.features, len(table.scores))
    if (reference := table.reference) is None:
        return CalibratedTable(kind, table, np.where(is_kept, np.inf, -np.inf))
    if reference.source is ReferenceSource.PEERS:
        is_peer = is_kept
        if is_atypical is not None and table.group_sizes is None:
            is_peer = is_kept & ~(
                is_atypical if table.members is None else is_atypical[table.members]
            )
        sample = table.scores[is_peer]
    else:
        sample = reference.scores
        sample = sample[apply_filters(table.filters, reference.features, len(sample))]
    tail = fit_tail(reference, sample)
    significance = tail.compute_significance(table.scores)
    significance += math.log(weight)
    if table.filters:
        significance[~is_kept] = -np.inf
    return CalibratedTable(kind, table, significance, tail, math.log(weight))


class HostScores:
    """Each host's evidence across the kinds.

    The kinds look at the same edges, so their evidence is dependent. Only positive significance
    adds up: it has already paid for the number of hosts tested, and pays again for each kind.
    """

    def __init__(self, n: int, tables: Sequence[CalibratedTable]) -> None:
        self._positive_by_kind: dict[Kind, dict[int, float]] = defaultdict(dict)
        self.scores = np.full(n, -np.inf)
        """Shape (n,): the sum of the positive significances, or else the highest; -inf if none."""
        for calibrated in tables:
            if calibrated.tail is None:
                continue
            vertices, scores = calibrated.host_scores
            self.scores[vertices] = np.maximum(self.scores[vertices], scores)
            rows = np.flatnonzero(scores > 0)
            hosts = rows if isinstance(vertices, slice) else vertices[rows]
            positive = self._positive_by_kind[calibrated.kind]
            for host, score in zip(hosts.tolist(), scores[rows].tolist(), strict=True):
                positive[host] = max(positive.get(host, 0.0), score)
        hosts = np.flatnonzero(self.scores > 0)
        self.scores[hosts] = self.sum_other_kinds(hosts, None)

    def sum_other_kinds(self, hosts: Vertices, kind: Kind | None) -> Floats:
        """Return each host's positive significance, summed over the kinds other than `kind`."""
        total = np.zeros(len(hosts))
        for other_kind, positive in self._positive_by_kind.items():
            if other_kind != kind and positive:
                total += [positive.get(host, 0.0) for host in hosts.tolist()]
        return total
