"""For flow logs: how many new targets a host has on a service in one period, and how many it may.

A *channel* is a service towards internal targets, or towards external ones. A host's *peak* on a
channel is its highest number of new targets in a period of the baseline.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from botsieve.detection.arrays import Floats, Mask
from botsieve.detection.filters import is_enabled
from botsieve.graph.contacts import Contacts
from botsieve.graph.keys import find_run_starts, pack_pairs
from botsieve.graph.labels import Indices, factorize_labels

from .service_history import ServiceHistory

_SERVER_CLIENT_RATIO = 4
"""A target with this many times more clients than the host has new targets is a common server."""
_PEAK_TO_MEAN_RATIO = 2
"""A host's own expected count is its peak divided by this."""
_PRIOR_HOST_COUNT = 4
"""Every peer group has this many idle hosts added, so that one scanner is not a group's norm."""
_MAX_SURGE = 25
"""Hosts that keep finding new targets on a channel, as for updates from peers, may all do so this
many times faster at once. An outbreak on a channel of few users or fixed targets is no surge."""
_MIN_EXPECTED_INTERNAL, _MIN_EXPECTED_EXTERNAL = 0.01, 0.5
"""Even on an unused service. A new application often has several external endpoints."""


@dataclass(frozen=True, eq=False)
class TargetCounts:
    """A row for each host, channel and period with a new target, sorted in that order."""

    hosts: Indices
    services: Indices
    is_external: Mask
    periods: NDArray[np.intp]
    counts: NDArray[np.intp]
    """The new targets, other than common servers."""
    peaks: NDArray[np.intp]
    """The host's peak in the other periods of the baseline."""
    expected_counts: Floats
    dispersions: Floats
    """The squared coefficient of variation of the host's Poisson mean; at most 1."""
    contact_rows: NDArray[np.intp]
    """For each contact of the `ServiceHistory`, the row that counts it, or -1."""
    has_internal_surge: bool
    """Whether the hosts have grown together on some internal channel."""


def count_new_targets(history: ServiceHistory) -> TargetCounts:
    contacts, period_count = history.contacts, history.current_period + 1
    channels = 2 * contacts.service + history.is_external[contacts.target]
    pairs = factorize_labels([pack_pairs(contacts.source, channels)])
    cells = factorize_labels([pairs.indices.astype(np.int64) * period_count + contacts.first])
    contact_rows = cells.indices.astype(np.intp)
    counts = np.bincount(contact_rows)
    if is_enabled("common_servers"):
        is_common = _is_common_server(contacts, counts[contact_rows])
        counts -= np.bincount(contact_rows[is_common], minlength=len(counts))
        contact_rows[is_common] = -1

    row_pairs, periods = np.divmod(cells.labels, period_count)
    is_current = periods == history.current_period
    pair_peaks, peaks = find_peaks(row_pairs, np.where(is_current, 0, counts))
    hosts, channels = (x.astype(np.uint32) for x in np.divmod(pairs.labels, 1 << 32))
    is_known = np.zeros(len(history.subnets), bool)
    is_known[hosts[row_pairs[~is_current]]] = True
    peer_peaks = _estimate_peer_peaks(pair_peaks, hosts, channels, history.subnets, is_known)
    dispersions = estimate_dispersions(pair_peaks, channels, int(is_known.sum()))[row_pairs]
    hosts, channels, peer_peaks = hosts[row_pairs], channels[row_pairs], peer_peaks[row_pairs]
    expected = np.maximum(peaks / _PEAK_TO_MEAN_RATIO, peer_peaks)
    expected[is_current] *= history.duration_ratio
    is_external, has_internal_surge = channels % 2 == 1, False
    if is_enabled("surges"):
        rows = np.flatnonzero(is_current)
        typical = average_others(counts[rows], channels[rows], history.active_host_count)
        first_period = history.current_period // 2
        is_recent = (periods >= first_period) & ~is_current
        logs = np.bincount(channels, np.log1p(counts) * is_recent)[channels[rows]]
        rates = np.expm1(logs / (history.current_period - first_period) / max(is_known.sum(), 1))
        surges = np.minimum(typical, _MAX_SURGE * rates)
        is_surge = surges > _PEAK_TO_MEAN_RATIO * expected[rows].clip(1)
        has_internal_surge = bool((is_surge & ~is_external[rows]).any())
        expected[rows] = np.maximum(expected[rows], surges)
    expected = expected.clip(np.where(is_external, _MIN_EXPECTED_EXTERNAL, _MIN_EXPECTED_INTERNAL))
    # The peers' dispersion says nothing about a host whose expectation is not theirs.
    dispersions[
        is_external
        | (expected > peer_peaks * history.duration_ratio)
        | (not is_enabled("peer_dispersion"))
    ] = 1
    return TargetCounts(
        hosts,
        channels // 2,
        is_external,
        periods,
        counts,
        peaks,
        expected,
        dispersions,
        contact_rows,
        has_internal_surge,
    )


def _is_common_server(contacts: Contacts, new_target_counts: NDArray[np.intp]) -> Mask:
    """Return whether each contact's target has far more clients than either end has targets.

    A peer gains clients over the weeks too, but has as many targets of its own on the service.
    """
    ends = [pack_pairs(hosts, contacts.service) for hosts in (contacts.target, contacts.source)]
    endpoints = factorize_labels(ends)
    targets, sources = endpoints.indices.reshape(2, -1)
    client_counts, own_counts = (
        np.bincount(codes, minlength=endpoints.count)[targets] for codes in (targets, sources)
    )
    is_common: Mask = client_counts > _SERVER_CLIENT_RATIO * np.maximum(
        new_target_counts, own_counts
    )
    return is_common


def estimate_dispersions(peaks: NDArray[np.intp], channels: Indices, host_count: int) -> Floats:
    """Return the moment estimate of each row's channel, or 1 unless most hosts use the channel."""
    host_count += _PRIOR_HOST_COUNT
    means, squares = (np.bincount(channels, x) / host_count for x in (peaks, np.square(peaks)))
    estimates = (squares - means**2 - means) / np.maximum(means, 1) ** 2
    is_common = 2 * np.bincount(channels, peaks > 0) > host_count
    return np.asarray(np.where(is_common, estimates.clip(1 / host_count**0.5, 1), 1)[channels])


def find_peaks(
    groups: NDArray[np.intp], counts: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return each group's highest count, and for each row the highest of its group's other rows.

    `groups` ascend from 0 without gaps.
    """
    starts = find_run_starts(groups)
    highest = np.maximum.reduceat(counts, starts)
    is_highest = counts == highest[groups]
    second = np.maximum.reduceat(np.where(is_highest, 0, counts), starts)
    is_only_highest = is_highest & (np.bincount(groups, is_highest) == 1)[groups]
    return highest, np.where(is_only_highest, second[groups], highest[groups])


def average_others(counts: NDArray[np.intp], groups: Indices, sizes: ArrayLike) -> Floats:
    """Return, for each of `counts`, the typical count of the other hosts in its group.

    It is a geometric mean of ``1 + count``, which a few scanners barely move. `sizes` are the
    groups' numbers of hosts, including those with a count of 0.
    """
    logs = np.log1p(counts)
    totals = np.bincount(groups, logs)[groups] - logs
    return np.asarray(np.expm1(totals / np.add(sizes, _PRIOR_HOST_COUNT)))


def _estimate_peer_peaks(
    peaks: NDArray[np.intp], hosts: Indices, channels: Indices, subnets: Indices, is_known: Mask
) -> Floats:
    """Return the peers' typical peak for each of `hosts` on its channel.

    The peers are the sources that `is_known` marks, in the host's subnet or in the whole network,
    whichever have the higher peak.
    """
    typical = average_others(peaks, channels, is_known.sum())
    if is_enabled("subnet_peers"):
        groups = factorize_labels([pack_pairs(subnets[hosts], channels)]).indices
        sizes = np.bincount(subnets, is_known)[subnets[hosts]]
        typical = np.maximum(typical, average_others(peaks, groups, sizes))
    return typical
