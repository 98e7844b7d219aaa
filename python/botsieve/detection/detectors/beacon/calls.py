"""Scores outbound contacts by how persistently they call a target that few others use."""

from dataclasses import dataclass, fields

import numpy as np

from botsieve._support.times import SECOND
from botsieve.detection.arrays import Floats, Mask
from botsieve.detection.filters import is_enabled
from botsieve.detection.models.usage import MAX_RARE_PREVALENCE, Rows, Usage

from .timers import MAX_TIMER_EVIDENCE, MIN_TIMER_LOG_FACTOR, compute_timer_evidence, score_timers

MIN_CALLS = 4
MIN_CONNECTED_SECONDS = 600
_SECONDS_PER_CALL = 60
"""A minute of an open connection counts as one call."""
_MIN_CONNECTED_FRACTION = 0.8
"""A contact that is open for this much of its span is one connection, however it was logged."""
_MIN_MEAN_GAP = 1
"""In seconds. Faster connections are a flood."""
_MAX_SEND_RATE = 100_000
"""In bytes a second. A faster connection is an upload."""
_SESSION_SECONDS = 1800
"""A contact that ends sooner is discounted, since a web page polls while it is open."""
_PREVALENCE_WEIGHT, _SERVICE_WEIGHT = 2, 0.5
_MIN_SCORE = -1
"""Contacts that cannot reach this score are dismissed before their timing is scored."""
_MAX_GROUP_SIZES, _MAX_GROUP_FRACTION = (3, 10), 0.1
"""Up to a tenth of the sources, within these bounds, may share a controller. More are a product."""
_MAX_PERIOD_RATIO = 1.25
"""Timers within this factor of a target's typical period are the same program."""


@dataclass(frozen=True, eq=False)
class Activity:
    """Arrays have a row for each of `rows`."""

    rows: Rows
    call_counts: Floats
    """The distinct seconds with a new connection; extrapolated beyond those in `timing`."""
    connected_seconds: Floats
    """0 unless the source stays connected."""
    extents: Floats
    """The seconds from the first call to the last, or to the end of the connection."""

    @property
    def amounts(self) -> Floats:
        return np.maximum(self.call_counts, self.connected_seconds / _SECONDS_PER_CALL)

    def filter_rows(self, is_kept: Mask) -> Activity:
        return Activity(*(getattr(self, field.name)[is_kept] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class ScoredCalls:
    activity: Activity
    periods: Floats
    """In seconds; 0 unless the contact is a timer."""
    scores: Floats
    active_seconds: Floats
    """The extent, but without the pauses between calls that show no sign of a timer."""


def measure_activity(usage: Usage) -> Activity:
    """Return the contacts to rare external targets with several calls or a long connection."""
    contacts = usage.contacts
    is_active = contacts.count >= MIN_CALLS
    is_active |= contacts.duration >= MIN_CONNECTED_SECONDS * SECOND
    is_rare = usage.is_external & (usage.prevalence <= MAX_RARE_PREVALENCE)
    rows = np.flatnonzero(is_active & usage.is_request & is_rare[contacts.target])
    spans, counts = usage.compute_spans(rows), contacts.count[rows].clip(1)
    offsets, timing = contacts.select_timing(rows)
    starts, ends = offsets[:-1], offsets[1:]
    call_counts = np.minimum(spans + 1, 2)
    timed = np.flatnonzero(ends > starts)
    timed_spans = (timing[ends[timed] - 1] - timing[starts[timed]]) / SECOND
    call_counts[timed] = 1 + ((ends - starts)[timed] - 1) * spans[timed] / timed_spans
    np.minimum(call_counts, counts, out=call_counts)

    durations = contacts.duration[rows] / SECOND
    connected = np.minimum(durations, spans + durations / counts)
    is_continuous = durations >= _MIN_CONNECTED_FRACTION * spans
    is_continuous |= durations >= MIN_CONNECTED_SECONDS * counts
    # Datagrams have no connection: a sensor joins them into one flow for as long as they recur.
    is_continuous &= ~contacts.is_datagram[contacts.service[rows]]
    connected[~is_continuous | (connected < MIN_CONNECTED_SECONDS)] = 0
    activity = Activity(rows, call_counts, connected, np.maximum(spans, connected))
    return activity.filter_rows(activity.amounts >= MIN_CALLS)


def score_calls(usage: Usage, activity: Activity) -> ScoredCalls:
    """Return the contacts of `activity` that could be beacons, with their scores."""
    contacts = usage.contacts
    max_group_size = np.clip(_MAX_GROUP_FRACTION * usage.source_count, *_MAX_GROUP_SIZES)
    rows = activity.rows
    peer_counts = usage.prevalence[contacts.target[rows]] - 1
    # In a log of few hosts, only its many targets show that a service is common.
    contact_counts = np.bincount(contacts.service, minlength=len(contacts.services))
    service_usage = np.maximum(contacts.count_sources(), np.sqrt(contact_counts))
    scores = np.log(activity.amounts) - _SERVICE_WEIGHT * np.log(
        service_usage[contacts.service[rows]]
    )
    scores += np.log((activity.extents / min(_SESSION_SECONDS, usage.duration / 2)).clip(1e-9, 1))
    min_penalties = _PREVALENCE_WEIGHT * np.log1p((peer_counts - max_group_size + 1).clip(0))
    is_kept = scores + MAX_TIMER_EVIDENCE - min_penalties > _MIN_SCORE
    is_kept &= contacts.count[rows] * _MIN_MEAN_GAP <= activity.extents
    is_kept &= contacts.bytes_sent[rows] <= _MAX_SEND_RATE * activity.extents
    is_kept[is_kept] = ~usage.is_forwarded(rows[is_kept])
    activity, scores = activity.filter_rows(is_kept), scores[is_kept]

    # An exporter writes a row for each interval of a long connection, which is not a timer.
    is_connected = activity.connected_seconds > 0
    log_factors, periods = np.zeros((2, len(scores)))
    log_factors[~is_connected], periods[~is_connected] = score_timers(
        contacts, activity.rows[~is_connected]
    )
    periods[log_factors <= MIN_TIMER_LOG_FACTOR] = 0
    peer_counts = peer_counts[is_kept]
    if is_enabled("shared_controller"):
        group_sizes = _count_alike_sources(usage, activity.rows, periods, is_connected)
        peer_counts = peer_counts - (group_sizes - 1) * (group_sizes <= max_group_size)
    scores += compute_timer_evidence(log_factors) - _PREVALENCE_WEIGHT * np.log1p(peer_counts)
    max_seconds = np.where(log_factors > 1, np.inf, activity.amounts * _SECONDS_PER_CALL)
    return ScoredCalls(activity, periods, scores, np.minimum(activity.extents, max_seconds))


def _count_alike_sources(usage: Usage, rows: Rows, periods: Floats, is_connected: Mask) -> Floats:
    """Return how many sources call each row's target and service as it does, itself included."""
    endpoints = usage.group_by_endpoint(rows)
    is_timer, log_periods = periods > 0, np.log(periods.clip(1))
    means = np.bincount(endpoints, log_periods) / np.bincount(endpoints, is_timer).clip(1)
    is_typical = is_timer & (np.abs(log_periods - means[endpoints]) < np.log(_MAX_PERIOD_RATIO))
    counts = np.ones(len(rows))
    for is_alike in (is_typical, is_connected):
        counts[is_alike] = np.bincount(endpoints, is_alike)[endpoints[is_alike]]
    return counts
