"""Floods, password sprays, tunnels and uploads: far more traffic to one target than is expected.

Connections and uploaded bytes are separate measures, since their benign tails differ.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from botsieve._support.times import SECOND
from botsieve.detection.arrays import Floats, Mask
from botsieve.detection.contact_tables import ContactScores, build_contact_tables
from botsieve.detection.interface import Candidates, Detector, ScoreTable, Support
from botsieve.detection.known_edges import is_in_baseline
from botsieve.detection.models.usage import (
    Rows,
    Usage,
    UsageHistory,
    factorize_columns,
    get_usage,
    look_up_max,
)
from botsieve.detection.window import Capability, Window
from botsieve.graph.contacts import NO_TIME

_MIN_CONNECTIONS, _MIN_UPLOAD = 30, 10_000_000
"""What any contact may have."""
_MIN_RATIO = 4
"""A contact is scored from this multiple of that, and the benign tail starts there."""
_LOG_RATIO_SCALE = 0.2
"""The prior scale of that tail."""
_LEAD_PENALTY = 4
"""Without its history a host may be a server, so a lead needs a higher score than a finding."""
_STRONG_LEAD_SCORE = 11
"""Busy servers have any ratio, so above this a lead's score grows by only the log of its ratio."""
_PEER_QUANTILE, _MIN_PEERS = 0.9, 5
_MIN_FLOOD_CONNECTIONS, _FLOOD_FACTOR = 1000, 5
"""A flood has this many connections, at one a second, and its ratio counts this many times."""


@dataclass(frozen=True, eq=False)
class _Amounts:
    rows: Rows
    values: Floats

    def filter_rows(self, is_kept: Mask) -> _Amounts:
        return _Amounts(self.rows[is_kept], self.values[is_kept])


@dataclass(frozen=True)
class _Measure:
    min_expected: float
    find_amounts: Callable[[Usage], _Amounts]
    """Returns the contacts that may exceed `min_expected`."""


def score_candidates(window: Window) -> Candidates:
    if not window.contacts:
        return Candidates(skip_reason="there are no contacts")
    if window.addresses is None and not (window.contacts.has_services or window.contacts.has_bytes):
        # Among accounts, many messages to one friend are no flood.
        return Candidates(skip_reason="the input has no addresses, services or bytes")
    return Candidates([*_build_tables(window, _CONNECTIONS), *_build_tables(window, _UPLOADS)])


def _build_tables(window: Window, measure: _Measure) -> list[ScoreTable]:
    usage, history = get_usage(window)
    contacts, amounts = usage.contacts, _measure_amounts(usage, measure, usage.duration)
    heavy, replayed = _select_heavy(usage, measure, amounts), None
    if history is None:
        expected = _compute_peer_levels(usage, heavy.rows, measure, usage, amounts)
    else:
        if measure is _UPLOADS and not history.usage.contacts.has_bytes:
            # The baseline cannot show that an upload along one of its edges has grown.
            ends = contacts.source[heavy.rows], contacts.target[heavy.rows]
            heavy = heavy.filter_rows(~is_in_baseline(window, *ends))
        earlier = _measure_amounts(history.usage, measure, usage.duration)
        expected = _compute_expected(usage, heavy.rows, measure, history.usage, earlier)
        replayed = _replay_baseline(history, measure, earlier)
    scores, is_flood = _score_ratios(usage, measure, heavy, expected), _is_flood(usage, heavy.rows)

    def get_support(index: int) -> Support:
        row = heavy.rows[index]
        sent, target = int(contacts.bytes_sent[row]), int(contacts.target[row])
        since = None if contacts.first[row] == NO_TIME else int(contacts.first[row])
        pattern = "flood" if is_flood[index] else "connections"
        metrics = {
            "pattern": "upload" if measure is _UPLOADS else pattern,
            "connections": int(contacts.count[row]),
            "bytes_sent": sent if sent >= 0 else None,
            "expected": round(expected[index]),
            "span_seconds": since and round(int(contacts.last[row] - since) / SECOND),
            "prevalence": int(usage.prevalence[target]),
        }
        edges = np.array([[contacts.source[row], target]], np.intp)
        return Support(edges, metrics, edges[:, 1], contacts.services[contacts.service[row]], since)

    excess = (scores - _LEAD_PENALTY - _STRONG_LEAD_SCORE).clip(0)
    leads = ContactScores(heavy.rows, scores - _LEAD_PENALTY - (1 - _LOG_RATIO_SCALE) * excess)
    novelty = None if replayed is None else (scores, replayed)
    return build_contact_tables("volume", usage, history, leads, get_support, novelty)


def _count_connections(usage: Usage) -> _Amounts:
    rows = np.flatnonzero((usage.contacts.count > _MIN_CONNECTIONS) & usage.is_request)
    return _Amounts(rows, usage.contacts.count[rows].astype(float))


def _measure_uploads(usage: Usage) -> _Amounts:
    """Return the bytes sent to external targets, divided by their prefixes' other users."""
    contacts = usage.contacts
    rows = np.flatnonzero((contacts.bytes_sent > _MIN_UPLOAD) & usage.is_request)
    rows = rows[usage.is_external[contacts.target[rows]]]
    targets = contacts.target[rows]
    # Hosts that upload to one prefix together must not hide each other.
    uploader_counts = np.bincount(usage.prefixes[targets])[usage.prefixes[targets]]
    user_counts = usage.prevalence[targets] - uploader_counts + 1
    return _Amounts(rows, contacts.bytes_sent[rows] / user_counts.clip(1))


_CONNECTIONS = _Measure(_MIN_CONNECTIONS, _count_connections)
_UPLOADS = _Measure(_MIN_UPLOAD, _measure_uploads)


def _measure_amounts(usage: Usage, measure: _Measure, window_duration: float) -> _Amounts:
    """Return the amounts of `measure`, scaled to one `window_duration`."""
    amounts = measure.find_amounts(usage)
    if not usage.contacts.has_times or window_duration <= 1:
        return amounts
    spans, counts = usage.compute_spans(amounts.rows), usage.contacts.count[amounts.rows]
    values = amounts.values / np.clip(spans / window_duration, 1, counts.clip(1))
    return _Amounts(amounts.rows, values * max(window_duration / usage.duration, 1))


def _select_heavy(usage: Usage, measure: _Measure, amounts: _Amounts) -> _Amounts:
    heavy = amounts.filter_rows(amounts.values > _MIN_RATIO * measure.min_expected)
    return heavy.filter_rows(~usage.is_forwarded(heavy.rows))


def _compute_peer_levels(
    usage: Usage, rows: Rows, measure: _Measure, peers: Usage, amounts: _Amounts
) -> Floats:
    """Return a high quantile of the largest amount of each source on the services of `rows`."""
    if not len(rows) or not len(amounts.rows):
        return np.full(len(rows), measure.min_expected, float)
    row_services = peers.contacts.service[amounts.rows]
    groups = factorize_columns(peers.contacts.source[amounts.rows], row_services)
    services, maxima = np.zeros(groups.max() + 1, np.intp), np.zeros(groups.max() + 1)
    services[groups] = row_services
    np.maximum.at(maxima, groups, amounts.values)
    source_counts = peers.contacts.count_sources()[services]
    # The highest source is skipped, since it may be the one that is scored.
    skipped_counts = np.maximum((1 - _PEER_QUANTILE) * source_counts, 1).astype(np.intp)
    order = np.lexsort((-maxima, services))
    ranks = np.arange(len(order)) - services[order].searchsorted(services[order])
    chosen = order[(ranks == skipped_counts[order]) & (source_counts[order] >= _MIN_PEERS)]
    queries, keys = [usage.get_services(rows)], [peers.service_ids[services[chosen]]]
    return look_up_max(queries, keys, maxima[chosen], measure.min_expected)


def _compute_expected(
    usage: Usage, rows: Rows, measure: _Measure, baseline: Usage, earlier: _Amounts
) -> Floats:
    """Return the higher of the peers' level and the source's own on the service, in `earlier`."""
    queries = [usage.get_sources(rows), usage.get_services(rows)]
    keys = [baseline.get_sources(earlier.rows), baseline.get_services(earlier.rows)]
    peer_levels = _compute_peer_levels(usage, rows, measure, baseline, earlier)
    return np.maximum(look_up_max(queries, keys, earlier.values), peer_levels)


def _is_flood(usage: Usage, rows: Rows) -> Mask:
    """Return whether each of `rows` is a flood, or a part of one against an external target."""
    counts, spans = usage.contacts.count[rows], usage.compute_spans(rows)
    endpoints = usage.group_by_endpoint(rows)
    # Many slow pollers add up to no flood, so each host has to supply a part of its rate.
    is_part = (counts * _FLOOD_FACTOR >= 2 * spans) & usage.is_external[usage.contacts.target[rows]]
    totals = np.where(is_part, np.bincount(endpoints, counts * is_part)[endpoints], counts)
    return (totals >= np.maximum(spans, _MIN_FLOOD_CONNECTIONS)) & usage.contacts.has_times


def _score_ratios(usage: Usage, measure: _Measure, heavy: _Amounts, expected: Floats) -> Floats:
    ratios = heavy.values / expected
    if measure is _CONNECTIONS:
        # Many hosts that slowly do the same are a roll-out, or retries during an outage.
        endpoints = usage.group_by_endpoint(heavy.rows)
        crowd_sizes = np.bincount(endpoints, ratios > _MIN_RATIO)[endpoints]
        discounts = 1 / (crowd_sizes / _MIN_PEERS).clip(1)
        ratios *= np.where(_is_flood(usage, heavy.rows), _FLOOD_FACTOR, discounts)
    return np.log(ratios / _MIN_RATIO) / _LOG_RATIO_SCALE


def _replay_baseline(history: UsageHistory, measure: _Measure, amounts: _Amounts) -> ContactScores:
    """Score the baseline's later contacts against those that their sources began with."""
    usage, is_later = history.usage, history.is_replayable(amounts.rows)
    heavy = _select_heavy(usage, measure, amounts.filter_rows(is_later))
    expected = _compute_expected(usage, heavy.rows, measure, usage, amounts.filter_rows(~is_later))
    return ContactScores(heavy.rows, _score_ratios(usage, measure, heavy, expected))


DETECTOR = Detector("volume", score_candidates, Capability.DIRECTION)
