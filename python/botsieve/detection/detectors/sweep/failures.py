"""Which contacts are failed probes, and how often a benign source fails."""

from dataclasses import dataclass

import numpy as np

from botsieve._support.times import SECOND
from botsieve.detection.arrays import Floats, Mask, Vertices
from botsieve.detection.filters import is_enabled
from botsieve.detection.window import Traffic
from botsieve.graph.contacts import ANSWERED, NO_TIME, UNANSWERED, UNKNOWN, Contacts
from botsieve.graph.labels import factorize_labels
from botsieve.graph.roles import Addresses

_BENIGN_FAILURE_RATE = 0.1
"""The fraction of stale targets that any host may have. It is not estimated from the log, whose
hosts may all be infected."""
_MIN_ANSWERED_SOURCES = 5
"""A service that answers this many sources would answer any source whose replies are logged."""
_MIN_SILENT_SERVICES = 3
"""If this many services never answer, the sensor probably sees no replies."""
_MAX_FALLBACK_DELAY = 2 * SECOND
"""The longest that RFC 8305 lets a client wait before it tries the next address."""
_MAX_IPV6_ATTEMPTS = 4
"""A site has a few addresses, and a client may try each before it falls back."""
_MAX_USABLE_RATE = 0.9
"""If benign sources fail more often than this, a sweep looks the same."""


@dataclass(frozen=True, eq=False)
class Failures:
    """Arrays have a row for each contact."""

    is_failed: Mask
    benign_rates: Floats
    """The probability that the contact fails if its source is benign."""
    has_outcomes: bool
    """If not, a target that no other source uses stands in for one that does not answer."""
    skip_reason: str | None = None


def find_failures(traffic: Traffic) -> Failures:
    contacts = traffic.contacts
    assert contacts is not None
    # Internal and external targets fail for different reasons, so rates are per source and zone.
    zones = (~traffic.is_internal[contacts.target]).astype(np.intp)
    if not (contacts.outcome != UNKNOWN).any():
        return _find_unshared_targets(traffic, contacts, zones)
    is_unanswered = contacts.outcome == UNANSWERED
    is_failed = is_unanswered.copy()
    if traffic.reply_mask is not None and is_enabled("replies"):
        is_failed &= ~traffic.reply_mask
    rates = np.full(len(contacts), _BENIGN_FAILURE_RATE)
    if is_failed.any():
        answered_counts = _count_answered_sources(contacts, is_unanswered)
        if is_enabled("reply_loss"):
            loss_rates = estimate_reply_loss_rates(contacts, is_unanswered, zones, answered_counts)
            np.maximum(rates, loss_rates, out=rates)
        if is_enabled("live_servers"):
            # An external server that answers anyone, such as a NAT's address, was not guessed.
            is_failed &= (zones == 0) | (answered_counts == 0)
        if traffic.addresses is not None and is_enabled("ipv4_fallback"):
            rows = np.flatnonzero(is_failed & (zones == 1))
            is_failed[_find_ipv4_fallbacks(contacts, traffic.addresses, rows)] = False
    for zone, name in enumerate(("internal", "external")):
        if _is_zone_silent(traffic, contacts, is_unanswered, is_in_zone := zones == zone):
            reason = f"no contact to an {name} host was answered, so replies may not be logged"
            return Failures(is_failed & ~is_in_zone, rates, True, reason)
    return Failures(is_failed, rates, True)


def _count_answered_sources(contacts: Contacts, is_unanswered: Mask) -> Floats:
    """Return, for each contact, the number of sources that its target answers on its service."""
    keys = contacts.target.astype(np.int64) * len(contacts.services) + contacts.service
    endpoints = factorize_labels([keys]).indices
    return np.bincount(endpoints, ~is_unanswered)[endpoints].astype(np.float64, copy=False)


def _find_ipv4_fallbacks(contacts: Contacts, addresses: Addresses, rows: Vertices) -> Vertices:
    """Return the IPv6 `rows` that an answered IPv4 contact on the same service follows at once.

    A dual-stack client without a route tries both. Its two addresses cannot be matched otherwise.
    """
    versions = addresses.keys[:, 0]
    rows = rows[(versions[contacts.target[rows]] == 6) & (contacts.first[rows] != NO_TIME)]
    if not len(rows):
        return rows
    is_fallback = (versions[contacts.target] == 4) & (contacts.outcome == ANSWERED)
    fallbacks = np.flatnonzero(is_fallback & (contacts.first != NO_TIME))
    all_rows = np.concatenate([rows, fallbacks])
    all_rows = all_rows[np.lexsort((contacts.first[all_rows], contacts.service[all_rows]))]
    # Each fallback explains only the attempts just before it, so a fast scan keeps its failures.
    explained = []
    for distance in range(1, _MAX_IPV6_ATTEMPTS + 1):
        earlier, later = all_rows[:-distance], all_rows[distance:]
        is_pair = ~is_fallback[earlier] & is_fallback[later]
        is_pair &= contacts.service[earlier] == contacts.service[later]
        is_pair &= contacts.first[later] - contacts.first[earlier] <= _MAX_FALLBACK_DELAY
        explained.append(earlier[is_pair])
    return np.concatenate(explained)


def estimate_reply_loss_rates(
    contacts: Contacts, is_unanswered: Mask, zones: np.ndarray, answered_counts: Floats
) -> Floats:
    """Return each contact's source's failure rate in that zone, on services that answer others.

    Each such service is weighted by the number of sources that it answers, so that a worm's
    refusals by workstations count for little beside the answers from resolvers. One failure is
    chance, so the heaviest is left out.
    """
    weights = answered_counts * (answered_counts >= _MIN_ANSWERED_SOURCES)
    groups = 2 * contacts.source.astype(np.intp) + zones
    lost, total = np.bincount(groups, weights * is_unanswered), np.bincount(groups, weights)
    heaviest_loss = np.zeros(len(lost))
    np.maximum.at(heaviest_loss, groups[is_unanswered], weights[is_unanswered])
    rates = (lost - heaviest_loss) / (total - heaviest_loss + _MIN_ANSWERED_SOURCES)
    return np.asarray(rates[groups])


def _is_zone_silent(
    traffic: Traffic, contacts: Contacts, is_unanswered: Mask, is_in_zone: Mask
) -> bool:
    """Return whether most internal sources contact a zone, on several services, with no answer."""
    if (is_in_zone & ~is_unanswered).any():
        return False
    sources = np.unique(contacts.source[is_in_zone])
    source_count = np.count_nonzero(traffic.is_internal[sources])
    service_count = len(np.unique(contacts.service[is_in_zone]))
    is_widespread = 2 * source_count >= np.count_nonzero(traffic.is_initiator)
    return bool(is_widespread and service_count >= _MIN_SILENT_SERVICES)


def _find_unshared_targets(traffic: Traffic, contacts: Contacts, zones: np.ndarray) -> Failures:
    """Without outcomes, count the targets that initiate nothing and have no other source."""
    starts = contacts.find_pair_starts()
    sources, targets = contacts.source[starts], contacts.target[starts]
    groups = 2 * sources.astype(np.intp) + zones[starts]
    target_counts = np.bincount(groups)
    weights = np.ones(len(starts))
    # In the second pass a source counts less the more of its targets are unshared, so that one
    # scanner does not make dead addresses look used.
    for _ in range(2):
        other_sources = np.bincount(targets, weights)[targets] - weights
        is_unshared = (other_sources < 1 / 2) & ~traffic.is_initiator[targets]
        source_rates = np.bincount(groups, is_unshared) / np.maximum(target_counts, 1)
        weights = np.minimum(2 * (1 - source_rates), 1)[groups]
    medians = [
        np.median(rates) if len(rates := source_rates[zone::2][target_counts[zone::2] > 0]) else 1
        for zone in range(2)
    ]
    # Busy hosts have more targets of their own than the median host, so allow half of the rest.
    rates = ((1 + np.array(medians)) / 2)[zones]
    reason = None
    if rates.mean() > _MAX_USABLE_RATE:
        reason = "the log has no outcomes, and nearly every target has only one source"
    return Failures(
        np.repeat(is_unshared, np.diff(starts, append=len(zones))), rates, False, reason
    )
