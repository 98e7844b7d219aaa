"""Horizontal and vertical scans: sources whose contacts fail far more often than is benign."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Floats
from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.interface import Candidates, Detector, ScoreTable, Support
from botsieve.detection.models.benign_fan_out import get_benign_fan_out
from botsieve.detection.onset import estimate_onset
from botsieve.detection.window import Capability, Window
from botsieve.graph.contacts import NO_TIME, Contacts
from botsieve.graph.keys import compute_sorted_unique, find_run_starts

from .benign_leads import build_benign_table
from .failures import Failures, find_failures
from .history import SweepHistory
from .statistics import Trials, compute_log_ratios, group_trials

_MIN_SCALE, _MIN_SCALE_WITH_STALE_TARGETS = 2.5, 4.5
"""The prior scale of the benign tail. Only a baseline explains a host's stale targets."""
_MIN_CONNECTIONS, _MIN_VERTICES = 1000, 50
"""A log that has fewer of both is too small to be called clean."""
_MULTI_SERVICE_FACTOR = 2
"""A sweep is reported on one service, unless all services together score this much higher."""


@dataclass(frozen=True, eq=False)
class _ScoredTrials:
    trials: Trials
    scores: Floats
    """For each group."""


def score_candidates(window: Window) -> Candidates:
    contacts = window.contacts
    assert contacts is not None
    if not len(contacts):
        return Candidates(skip_reason="there are no contacts")
    failures, benign_fan_out = find_failures(window), get_benign_fan_out(window)
    failures.is_failed[np.concatenate([*benign_fan_out.values()])] = False
    history = None if window.baseline is None else SweepHistory(window)
    groupings = group_trials(contacts, failures.is_failed, has_outcomes=failures.has_outcomes)
    scored = [_score_trials(trials, failures, history) for trials in groupings]
    sources = contacts.source[find_run_starts(contacts.source)].astype(np.intp)
    scores = np.full(len(sources), -np.inf)
    for grouping in scored:
        np.maximum.at(scores, sources.searchsorted(grouping.trials.sources), grouping.scores)

    def get_support(index: int) -> Support:
        return _describe_source(contacts, scored, int(sources[index]), failures.has_outcomes)

    has_stale_targets = failures.has_outcomes and history is None
    min_scale = _MIN_SCALE_WITH_STALE_TARGETS if has_stale_targets else _MIN_SCALE
    reference = Reference(ReferenceSource.PEERS, len(sources), min_scale=min_scale)
    table = ScoreTable("sweep", scores, sources, reference, get_support)
    # If the peers raise the threshold, they may be an outbreak, so the prior still gives leads.
    prior = replace(reference, source=ReferenceSource.PRIOR)
    tables = [table, replace(table, reference=prior, is_conclusive=False)]
    tables += [build_benign_table(contacts, *item) for item in benign_fan_out.items()]
    if failures.skip_reason and failures.has_outcomes:
        return Candidates(tables, failures.skip_reason, failures.skip_reason)
    if window.graph.n < _MIN_VERTICES and contacts.count.sum() < _MIN_CONNECTIONS:
        return Candidates(tables, f"a log of under {_MIN_VERTICES} hosts is too small to check")
    return Candidates(tables, failures.skip_reason)


def _score_trials(
    trials: Trials, failures: Failures, history: SweepHistory | None
) -> _ScoredTrials:
    trial_counts = trials.count()
    rates = trials.count(failures.benign_rates[trials.rows]) / trial_counts
    if history is not None:
        is_known = history.is_known(trials, has_outcomes=failures.has_outcomes)
        trials = replace(trials, is_failed=trials.is_failed & ~is_known)
    failure_counts = trials.count(trials.is_failed)
    log_ratios = compute_log_ratios(trial_counts, failure_counts, rates)
    if history is not None:
        groups = np.flatnonzero(log_ratios > _MIN_SCALE)
        explained = np.minimum(history.count_explained(trials, groups), failure_counts[groups])
        log_ratios[groups] = compute_log_ratios(
            trial_counts[groups] - explained, failure_counts[groups] - explained, rates[groups]
        )
    # Sources without evidence are ranked by their number of failures.
    return _ScoredTrials(trials, log_ratios - 1 / (1 + failure_counts))


def _describe_source(
    contacts: Contacts, scored: Sequence[_ScoredTrials], source: int, has_outcomes: bool
) -> Support:
    """Return the contacts and figures of the grouping in which `source` scores highest."""
    options = []
    for grouping in scored:
        start, end = grouping.trials.sources.searchsorted([source, source + 1])
        if start < end:
            group = int(start + grouping.scores[start:end].argmax())
            factor = _MULTI_SERVICE_FACTOR if grouping.trials.pattern == "multi_service" else 1
            score = grouping.scores[group]
            options.append((min(score, score / factor), grouping.trials, group))
    _, trials, group = max(options, key=lambda option: option[0])
    row_range = contacts.source.searchsorted(np.array([source, source + 1], np.uint32))
    indices = np.arange(*trials.rows.searchsorted(row_range))
    indices = indices[trials.groups[indices] == group]
    rows, is_failed, since = trials.rows[indices], trials.is_failed[indices], None
    if contacts.period is not None:
        since = estimate_onset(contacts.first[rows[is_failed]], contacts.period[0])
    if since is not None and trials.pattern == "horizontal":
        is_recent = (contacts.first[rows] >= since) | (contacts.first[rows] == NO_TIME)
        rows, is_failed = rows[is_recent], is_failed[is_recent]
    metrics = {
        "pattern": trials.pattern,
        "attempts": len(rows),
        "unanswered" if has_outcomes else "unshared": int(is_failed.sum()),
        "answered": int(contacts.answered[rows].sum()) if has_outcomes else None,
    }
    service = None
    if trials.services is not None:
        service = contacts.services[trials.services[group]]
        metrics["median_peer_attempts"] = trials.compute_peer_median(group)
    elif trials.pattern == "multi_service":
        # The source's other targets are its ordinary traffic.
        rows = rows[is_failed]
        metrics["services"] = len(compute_sorted_unique(contacts.service[rows]))
    targets: NDArray[np.intp] = compute_sorted_unique(contacts.target[rows]).astype(np.intp)
    edges = np.column_stack([np.full(len(targets), source), targets])
    common_targets = targets if trials.pattern == "vertical" else targets[:0]
    return Support(edges, metrics, common_targets, service, since)


DETECTOR = Detector("sweep", score_candidates, Capability.DIRECTION)
