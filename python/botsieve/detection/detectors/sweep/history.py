"""What a baseline explains: targets that a source had before, and sweeps that it ran before."""

from functools import cached_property

import numpy as np

from botsieve._support.times import DAY
from botsieve.detection.arrays import Floats, Mask
from botsieve.detection.known_edges import is_in_baseline
from botsieve.detection.models.baseline import find_baseline_vertices
from botsieve.detection.window import Window
from botsieve.graph.contacts import Times

from .failures import Failures, find_failures
from .statistics import Trials, group_trials

_MAX_GROWTH = 2
"""A baseline explains up to this many times the failures that it holds in an equal span."""


class SweepHistory:
    def __init__(self, window: Window) -> None:
        assert window.baseline is not None
        assert window.contacts is not None
        self._baseline, self._contacts = window.baseline, window.contacts
        self._window = window
        self._vertices = find_baseline_vertices(window)
        start, end = window.contacts.period or (0, 0)
        self._span = max(end - start, DAY)

    def is_known(self, trials: Trials, *, has_outcomes: bool) -> Mask:
        """Return whether each trial is a failure that the baseline's contacts explain."""
        is_known = np.zeros(len(trials.rows), bool)
        # A new port of a known target is new; `count_explained` covers repeated port scans.
        if trials.pattern != "vertical":
            rows = trials.rows[trials.is_failed]
            ends = self._contacts.source[rows], self._contacts.target[rows]
            is_known[trials.is_failed] = is_in_baseline(self._window, *ends)
            if not has_outcomes:
                is_known[trials.is_failed] |= self._is_shared_in_baseline[ends[1]]
        return is_known

    def count_explained(self, trials: Trials, groups: np.ndarray) -> Floats:
        """Return how many failures of each of `groups` its source's earlier behavior explains."""
        counts = np.zeros(len(groups))
        if (earlier := self._baseline.contacts) is None or not len(earlier) or not len(groups):
            return counts
        earlier_trials = self._earlier_trials.get(trials.pattern)
        for index, group in enumerate(groups.tolist() if earlier_trials else ()):
            assert earlier_trials is not None
            source = self._vertices[trials.sources[group]]
            first_row, end_row = earlier.source.searchsorted([source, source + 1])
            window = slice(*earlier_trials.rows.searchsorted([first_row, end_row]))
            rows = earlier_trials.rows[window][earlier_trials.is_failed[window]]
            if trials.services is not None:
                service = self._contacts.services[trials.services[group]]
                rows = rows[earlier.service[rows] == earlier.service_codes.get(service, -1)]
            # A repeated contact keeps only its first and its last time.
            counts[index] = max(
                count_in_busiest_span(times[rows], self._span)
                for times in (earlier.first, earlier.last)
            )
        return _MAX_GROWTH * counts

    @cached_property
    def _is_shared_in_baseline(self) -> Mask:
        """For each vertex of the window, whether the baseline shows it as a target in use."""
        # The extra last element is for the index -1.
        is_shared = np.append(self._baseline.is_initiator, False)
        if (earlier := self._baseline.contacts) is not None and len(earlier):
            is_shared[earlier.target[~self._earlier_failures.is_failed]] = True
        return np.asarray(is_shared[self._vertices])

    @cached_property
    def _earlier_failures(self) -> Failures:
        return find_failures(self._baseline)

    @cached_property
    def _earlier_trials(self) -> dict[str, Trials]:
        assert self._baseline.contacts is not None
        failures = self._earlier_failures
        trials = group_trials(
            self._baseline.contacts, failures.is_failed, has_outcomes=failures.has_outcomes
        )
        return {grouping.pattern: grouping for grouping in trials}


def count_in_busiest_span(times: Times, span: int) -> int:
    """Return the largest number of `times` in any interval of length `span`."""
    times = np.sort(times)
    return int((times.searchsorted(times + span) - np.arange(len(times))).max(initial=0))
