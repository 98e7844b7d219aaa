"""Beacons: hosts that keep calling, or stay connected to, an external target that few use."""

from functools import partial

import numpy as np

from botsieve.detection.arrays import Floats, Mask
from botsieve.detection.contact_tables import MIN_SOURCES, ContactScores, build_contact_tables
from botsieve.detection.interface import Candidates, Detector, Support
from botsieve.detection.known_edges import is_in_baseline
from botsieve.detection.models.benign_fan_out import get_benign_fan_out
from botsieve.detection.models.usage import Usage, get_usage
from botsieve.detection.window import Capability, Window
from botsieve.graph.contacts import Contacts, is_null_column

from .calls import Activity, ScoredCalls, measure_activity, score_calls
from .history import BeaconHistory
from .timers import estimate_jitter

_LEAD_OFFSET = 5.5
"""Added to a contact's score, so that one of about 4.5 is a lead."""
_SMALL_NETWORK_OFFSET = 2
"""A few hosts cannot show that a target is common, so a weaker beacon already prevents "clean"."""
_NOVELTY_START, _NOVELTY_SCALE = 1.0, 0.35
"""The prior for the tail of the scores of new benign contacts."""
_TYPICAL_EXTENT, _TYPICAL_SOURCE_COUNT = 3600, 500
"""The seconds of activity, and the size of network, at which a new contact's score is unchanged."""
_CONNECTION_PENALTY = 1
"""A new long connection is more often benign than a new timer is: a call, a stream, a login."""
_MAX_ROTATION_DEFICIT = 3
"""A source's other targets on the service are reported too if they score within this of the top."""


def score_candidates(window: Window) -> Candidates:
    if not window.contacts or not window.contacts.has_times:
        return Candidates(skip_reason="the input has no times")
    usage, history = get_usage(window)
    if not usage.is_external.any():
        return Candidates(skip_reason="no target is an external address")
    activity, novelty = measure_activity(usage), None
    is_transfer = np.isin(activity.rows, get_benign_fan_out(window)["file_sharing"])
    activity = activity.filter_rows(~is_transfer | (activity.connected_seconds == 0))
    if history is None:
        calls = score_calls(usage, activity)
    else:
        earlier = BeaconHistory(history)
        is_known = earlier.is_known(usage, activity)
        is_known |= _is_known_without_details(window, history.usage.contacts, activity)
        calls = score_calls(usage, activity.filter_rows(~is_known))
        replayed = score_calls(history.usage, earlier.find_new_activity())
        # Each contact is scaled to the length of the window.
        period_duration = min(history.period_duration, usage.duration)
        factors = usage.duration / np.maximum(replayed.activity.extents, period_duration)
        reference_scores = _score_novelty(history.usage, replayed, factors)
        novelty = (
            _score_novelty(usage, calls),
            ContactScores(replayed.activity.rows, reference_scores),
        )
    offset = _LEAD_OFFSET + _SMALL_NETWORK_OFFSET * (usage.source_count < MIN_SOURCES)
    leads = ContactScores(calls.activity.rows, calls.scores + offset)
    get_support = partial(_describe_calls, usage, calls)
    return Candidates(build_contact_tables("beacon", usage, history, leads, get_support, novelty))


def _is_known_without_details(window: Window, earlier: Contacts, activity: Activity) -> Mask:
    """A baseline without timing or durations, as of an older version, explains its own edges."""
    assert window.contacts is not None
    is_comparable = np.where(
        activity.connected_seconds > 0,
        not is_null_column(earlier.duration),
        earlier.has_timing or earlier.has_bytes,
    )
    if is_comparable.all():
        return ~is_comparable
    ends = window.contacts.source[activity.rows], window.contacts.target[activity.rows]
    return ~is_comparable & is_in_baseline(window, *ends)


def _score_novelty(usage: Usage, calls: ScoredCalls, factors: Floats | float = 1) -> Floats:
    """Score new contacts. Benign ones end with a session, and are rarer in a larger network."""
    scores = calls.scores + np.log(calls.active_seconds * factors**2 / _TYPICAL_EXTENT)
    scores -= _CONNECTION_PENALTY * (calls.activity.connected_seconds > 0)
    scores += np.log(min(usage.source_count / _TYPICAL_SOURCE_COUNT, 1)) / 2
    return np.asarray((scores - _NOVELTY_START) / _NOVELTY_SCALE)


def _describe_calls(usage: Usage, calls: ScoredCalls, index: int) -> Support:
    contacts, activity = usage.contacts, calls.activity
    row, period = activity.rows[index], float(calls.periods[index])
    source, service = contacts.source[row], contacts.service[row]
    source_rows = contacts.find_rows([source])
    others = np.arange(*activity.rows.searchsorted([source_rows[0], source_rows[-1] + 1]))
    others = others[contacts.service[activity.rows[others]] == service]
    others = others[calls.scores[others] >= calls.scores[index] - _MAX_ROTATION_DEFICIT]
    others = others[(calls.periods[others] > 0) & (others != index)]
    rows = activity.rows[np.append(index, others)]
    times = contacts.get_timing(row)
    connected_seconds = round(activity.connected_seconds[index])
    sent, received = int(contacts.bytes_sent[row]), int(contacts.bytes_received[row])
    metrics = {
        "pattern": "timer" if period else "connection" if connected_seconds else "irregular",
        "connections": int(contacts.count[row]),
        "span_seconds": round(activity.extents[index]),
        "period": round(period, 1) if period else None,
        "jitter": round(estimate_jitter(times, period), 2) if period else None,
        "connected_seconds": connected_seconds or None,
        "bytes_sent": sent if sent >= 0 else None,
        "bytes_received": received if received >= 0 else None,
        "prevalence": int(usage.prevalence[contacts.target[row]]),
        "servers": len(rows),
    }
    targets = contacts.target[rows].astype(np.intp)
    edges = np.column_stack([np.full(len(targets), source), targets])
    since = int(contacts.first[rows].min())
    return Support(edges, metrics, targets, contacts.services[service], since)


DETECTOR = Detector("beacon", score_candidates, Capability.DIRECTION)
