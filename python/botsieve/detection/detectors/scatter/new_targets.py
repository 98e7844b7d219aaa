"""Scatter in a flow log: hosts with more new targets on a service than they or their peers had."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from botsieve._support.special import log_gamma
from botsieve.detection.arrays import Floats
from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.filters import is_enabled
from botsieve.detection.interface import ScoreTable, Support
from botsieve.detection.models.baseline.numbering import get_numbering, invert_indices
from botsieve.detection.models.baseline.service_history import (
    ServiceHistory,
    build_service_history,
    pool_periods,
)
from botsieve.detection.models.baseline.service_model import TargetCounts, count_new_targets
from botsieve.detection.models.benign_fan_out import get_benign_fan_out
from botsieve.detection.window import Window
from botsieve.graph.keys import concatenate_ranges, find_run_starts, pack_pairs
from botsieve.results.finding import Metrics

_MIN_TARGET_COUNT = 3
"""A host has one or two new targets whenever an application or its server changes."""
_MAX_SERVICE_COUNT = 3
"""Evidence adds up over this many services. A NAT or a P2P client has a little on hundreds."""
_MIN_SCORE = 3.0
"""A service with a lower score is no evidence."""
_MIN_SCALE = {False: 1.5, True: 4.0}
"""For internal and for external targets, whose benign counts are far more dispersed."""
_LAG, _MIN_LAGGED_BASELINE = 4, 8
"""Evidence adds up over this many periods, if the baseline has this many. A host that adds two
targets a night is never unlike the night before."""
_WEEK_PERIODS = 7


def score_new_targets(window: Window) -> list[ScoreTable]:
    """Return tables for internal targets, for external ones, and for slow lateral movement."""
    history = build_service_history(window, np.concatenate([*get_benign_fan_out(window).values()]))
    counts = count_new_targets(history)
    tables = [_build_table(window, history, counts, is_external) for is_external in (False, True)]
    if history.current_period >= _MIN_LAGGED_BASELINE and is_enabled("lagged_baseline"):
        tables.append(_build_lagged_table(window, history))
    return tables


def _build_lagged_table(window: Window, history: ServiceHistory) -> ScoreTable:
    """Score the internal targets of the last `_LAG` periods together, against the earlier ones."""
    contacts = history.contacts
    internal = contacts.filter_rows(~history.is_external[contacts.target])
    pooled = pool_periods(replace(history, contacts=internal), _LAG)
    counts = count_new_targets(pooled)
    # A finding ends with its behavior, so the window itself has to add a target.
    is_active = counts.periods < pooled.current_period
    active_rows = counts.contact_rows[internal.first == history.current_period]
    is_active[active_rows[active_rows >= 0]] = True
    counts = replace(counts, counts=counts.counts * is_active)
    return _build_table(window, pooled, counts, is_external=False, period_count=_LAG)


def compute_count_scores(counts: NDArray[np.intp], expected: Floats, dispersions: Floats) -> Floats:
    """Return -log P(K >= count | K >= 1), for a Poisson K whose mean has a gamma distribution.

    The first target is no evidence, because a host has many services on which to have one. The
    tail is bounded by a geometric series, which is exact for a dispersion of 1.
    """
    shapes = 1 / dispersions
    odds = expected / shapes
    scores = (counts - 1) * np.log1p(1 / expected)
    rows = np.flatnonzero((dispersions < 1) & (counts > expected))
    counts, shapes, odds = counts[rows], shapes[rows], odds[rows]
    log_zero = -shapes * np.log1p(odds)
    log_masses = log_gamma(counts + shapes) - log_gamma(shapes) - log_gamma(counts + 1)
    log_masses += log_zero - counts * np.log1p(1 / odds)
    ratios = (counts + shapes) / (counts + 1) * odds / (1 + odds)
    scores[rows] = np.log1p(-ratios) + np.log(-np.expm1(log_zero)) - log_masses
    return np.asarray(scores)


def _build_table(
    window: Window,
    history: ServiceHistory,
    counts: TargetCounts,
    is_external: bool,
    period_count: int = 1,
) -> ScoreTable:
    is_scored = (counts.is_external == is_external) & (counts.counts >= _MIN_TARGET_COUNT)
    row_scores = np.zeros(len(is_scored))
    row_scores[is_scored] = compute_count_scores(
        counts.counts[is_scored], counts.expected_counts[is_scored], counts.dispersions[is_scored]
    )
    # Every target of the first period is new, so that period is no sample of a benign one.
    rows = np.flatnonzero((counts.periods > 0) & (row_scores > _MIN_SCORE))
    keys = pack_pairs(counts.periods[rows], counts.hosts[rows])
    names = history.contacts.service_names[counts.services[rows]].astype(str)
    order = np.lexsort((names, -row_scores[rows], keys))
    # A group for each period and host, with its strongest services first.
    rows, starts = rows[order], find_run_starts(keys[order])
    lengths = np.diff(starts, append=len(rows)).clip(max=_MAX_SERVICE_COUNT)
    evidence = row_scores[rows[concatenate_ranges(starts, lengths)]] - _MIN_SCORE
    totals = np.bincount(np.repeat(np.arange(len(starts)), lengths), evidence)
    scores = (_MIN_SCORE + totals).round(4)
    is_current = counts.periods[rows[starts]] == history.current_period
    starts, lengths = starts[is_current], lengths[is_current]
    vertices = invert_indices(get_numbering(window).hosts, len(history.subnets))
    members = vertices[counts.hosts[rows[starts]]]

    def get_support(index: int) -> Support:
        own_rows = rows[starts[index] : starts[index] + lengths[index]]
        support = _describe_rows(window, history, counts, members[index], own_rows)
        return replace(support, metrics={**support.metrics, "period_count": period_count})

    # Until the baseline has every day of the week, hosts depart from it together.
    has_week = history.current_period >= _WEEK_PERIODS
    reference = Reference(
        ReferenceSource.BASELINE,
        max(history.active_host_count, 1),
        scores[~is_current],
        window_count=max(history.current_period - 1, 1),
        min_score=_MIN_SCORE,
        min_scale=_MIN_SCALE[is_external],
        is_independent=has_week and not is_external and not counts.has_internal_surge,
        has_outliers=True,
    )
    return ScoreTable("new_targets", scores[is_current], members, reference, get_support)


def _describe_rows(
    window: Window,
    history: ServiceHistory,
    counts: TargetCounts,
    vertex: int,
    rows: NDArray[np.intp],
) -> Support:
    """Return the support for some `rows` of `counts`, all of `vertex` and strongest first."""
    contacts, merged, best = window.contacts, history.contacts, rows[0]
    assert contacts is not None
    counted = merged.find_rows([counts.hosts[best]])
    counted = counted[np.isin(counts.contact_rows[counted], rows)]
    own = contacts.find_rows([vertex])
    codes = np.array([merged.service_codes[name] for name in contacts.services])
    keys = pack_pairs(history.target_keys[contacts.target[own]], codes[contacts.service[own]])
    own = own[np.isin(keys, pack_pairs(merged.target[counted], merged.service[counted]))]
    targets = np.unique(contacts.target[own])
    service = merged.services[counts.services[best]]
    metrics: Metrics = {
        "scope": "external" if counts.is_external[best] else "internal",
        "new_target_count": int(counts.counts[best]),
        "baseline_peak_count": int(counts.peaks[best]),
        "expected_target_count": round(float(counts.expected_counts[best]), 2),
        "other_service_count": len(rows) - 1,
    }
    edges = np.column_stack([np.full(len(targets), vertex), targets])
    return Support(edges, metrics, service=service)
