"""The sweep statistics: a binomial likelihood ratio for three ways to group a source's contacts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Floats, Mask, Vertices
from botsieve.graph.contacts import Contacts
from botsieve.graph.labels import factorize_labels

type Pattern = Literal["horizontal", "multi_service", "vertical"]

_MIN_SWEEP_RATE = 0.3
"""The lowest failure rate of a sweep, so that a busy host with a slightly high rate is not one."""
_MIN_SCANNED_PORTS = 10
"""A target counts towards a port scan from this many ports."""
_FIRST_EPHEMERAL_PORT = 32_768
"""Contacts to higher ports are mostly replies whose requests the sensor missed."""


@dataclass(frozen=True, eq=False)
class Trials:
    """Contacts grouped by source, or by source and service. A trial is a target, or a port."""

    pattern: Pattern
    rows: NDArray[np.intp]
    """For each trial, its contact; the first of its pair if the trial is across services."""
    groups: NDArray[np.integer]
    """For each trial, its group."""
    is_failed: Mask
    sources: Vertices
    """For each group, ascending."""
    services: NDArray[np.intp] | None = None
    """For each group, its service code if it has only one."""

    def count(self, weights: Mask | Floats | None = None) -> Floats:
        """Return each group's number of trials, or its sum of `weights`."""
        return np.bincount(self.groups, weights, len(self.sources)).astype(np.float64)

    def compute_peer_median(self, group: int) -> int | None:
        """Return the median number of trials of the other sources on the service of `group`."""
        assert self.services is not None
        services, counts = self._counts_by_service
        start, end = services.searchsorted([self.services[group], self.services[group] + 1])
        if end - start < 2:
            return None
        # The sorted counts include the group's own, which the median has to skip.
        middle = start + (end - start - 2) // 2
        return int(counts[middle + (counts[middle] >= self._trial_counts[group])])

    @cached_property
    def _trial_counts(self) -> Floats:
        return self.count()

    @cached_property
    def _counts_by_service(self) -> tuple[NDArray[np.intp], Floats]:
        assert self.services is not None
        order = np.lexsort((self._trial_counts, self.services))
        return self.services[order], self._trial_counts[order]


def group_trials(contacts: Contacts, is_failed: Mask, *, has_outcomes: bool) -> list[Trials]:
    """Group `contacts` in each way that can show a sweep."""
    starts = contacts.find_pair_starts()
    pair_sizes = np.diff(starts, append=len(contacts))
    # A target that answers on another service, as on TCP after QUIC, is not a dead address.
    is_dead = np.logical_and.reduceat(is_failed, starts)
    service_count = len(contacts.services)
    keys = factorize_labels([contacts.source.astype(np.int64) * service_count + contacts.service])
    sources, services = np.divmod(keys.labels, service_count)
    rows, is_row_dead = np.arange(len(contacts)), np.repeat(is_dead, pair_sizes)
    trials = [Trials("horizontal", rows, keys.indices, is_row_dead, sources, services)]
    if service_count > 1:
        trials.append(_group_by_source("multi_service", contacts, starts, is_dead))
    if has_outcomes and pair_sizes.max() >= _MIN_SCANNED_PORTS:
        ports = contacts.ports[contacts.service]
        is_listening_port = (ports >= 0) & (ports < _FIRST_EPHEMERAL_PORT)
        port_counts = np.add.reduceat(is_listening_port, starts, dtype=np.intp)
        is_scanned = np.repeat(port_counts >= _MIN_SCANNED_PORTS, pair_sizes)
        if len(rows := np.flatnonzero(is_scanned & is_listening_port)):
            trials.append(_group_by_source("vertical", contacts, rows, is_failed[rows]))
    return trials


def _group_by_source(
    pattern: Pattern, contacts: Contacts, rows: NDArray[np.intp], is_failed: Mask
) -> Trials:
    sources = factorize_labels([contacts.source[rows].astype(np.int64)])
    return Trials(pattern, rows, sources.indices, is_failed, sources.labels)


def compute_log_ratios(
    trial_counts: Floats, failure_counts: Floats, benign_rates: Floats
) -> Floats:
    """Return the binomial log-likelihood ratio of a sweep's failure rate to `benign_rates`."""
    log_ratios = np.zeros(len(trial_counts))
    rows = np.flatnonzero(failure_counts > benign_rates * trial_counts)
    failures, benign = failure_counts[rows], benign_rates[rows]
    successes = trial_counts[rows] - failures
    rates = np.maximum(failures / trial_counts[rows], _MIN_SWEEP_RATE)
    log_ratios[rows] = failures * np.log(rates / benign)
    log_ratios[rows] += successes * np.log(np.where(successes > 0, (1 - rates) / (1 - benign), 1))
    return np.maximum(log_ratios, 0)
