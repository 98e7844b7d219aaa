"""Selects the candidates to report. This is the only module that compares a score with `alpha`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from botsieve.detection.arrays import Floats, Mask, Vertices

from .significance import CalibratedTable, HostScores

_MAX_EXPECTED_FALSE_SUSPECTS = 0.3
"""However many hosts a table flags, its threshold admits at most this many benign ones."""
_LEAD_FACTOR = 3
"""An extrapolated rate is uncertain, so a candidate within this factor of `alpha` is a lead."""


@dataclass(frozen=True, eq=False)
class Selected:
    calibrated: CalibratedTable
    index: int
    significance: float


@dataclass(frozen=True, eq=False)
class Selection:
    flagged: list[Selected]
    leads: list[Selected]
    threshold: float
    """The lowest significance that was required of a flagged candidate."""
    single_host_threshold: float
    """The significance that one candidate needs by itself."""
    lead_threshold: float


def select_candidates(
    tables: Sequence[CalibratedTable],
    host_scores: HostScores,
    is_eligible: Callable[[Vertices], Mask],
    alpha: float,
) -> Selection:
    """Flag the candidates that pass at level `alpha`, strongest first.

    Hosts of one table are selected by the Benjamini-Hochberg step-up rule, so several weak ones
    can pass together. Only the hosts for which `is_eligible` holds count towards that.
    """
    flagged, leads = [], []
    single_host_threshold = lowest_threshold = -math.log(alpha)
    lead_threshold = -math.log(_LEAD_FACTOR * alpha)
    for calibrated in tables:
        table, threshold = calibrated.table, single_host_threshold
        indices = np.flatnonzero(calibrated.significance > 0)
        significance = calibrated.significance[indices]
        if table.group_sizes is None and table.reference is not None:
            hosts = indices if table.members is None else table.members[indices]
            significance += host_scores.sum_other_kinds(hosts, calibrated.kind)
            eligible = significance[is_eligible(hosts)]
            threshold = _find_step_up_threshold(eligible, alpha)
            if table.reference.is_independent:
                joint = _find_poisson_threshold(eligible, calibrated.log_weight, alpha)
                threshold = min(threshold, joint)
        if table.is_conclusive:
            lowest_threshold = min(lowest_threshold, threshold)
        has_leads = table.reference is not None and table.reference.source.is_extrapolated
        for index, value in zip(indices.tolist(), significance.tolist(), strict=True):
            if value > threshold and not table.is_conclusive:
                leads.append(Selected(calibrated, index, value))
            elif value > threshold:
                # A candidate that needs no calibration ranks below those that passed it.
                flagged.append(Selected(calibrated, index, value if table.reference else threshold))
            elif has_leads and table.is_conclusive and value > lead_threshold:
                leads.append(Selected(calibrated, index, value))
    for selected in (flagged, leads):
        selected.sort(key=lambda candidate: -candidate.significance)
    return Selection(flagged, leads, lowest_threshold, single_host_threshold, lead_threshold)


def _find_step_up_threshold(significance: Floats, alpha: float) -> float:
    """Return the threshold for the largest j whose j-th best is expected under j * alpha times."""
    ranks = np.arange(1, len(significance) + 1)
    thresholds = -np.log(np.minimum(ranks * alpha, max(_MAX_EXPECTED_FALSE_SUSPECTS, alpha)))
    passing = thresholds[np.sort(significance)[::-1] > thresholds]
    return float(passing.min(initial=-math.log(alpha)))


def _find_poisson_threshold(significance: Floats, log_weight: float, alpha: float) -> float:
    """Return the threshold for the largest j such that j benign hosts that high are improbable.

    A Poisson count with mean m reaches j with probability below m^j / j!. Rank j has 1 / j² of the
    table's level. The threshold is at least 0, so under one benign host is expected to pass.
    """
    ranks = np.arange(1, len(significance) + 1)
    log_levels = math.log(alpha) + log_weight - 2 * np.log(ranks)
    thresholds = (log_weight - (np.log(ranks).cumsum() + log_levels) / ranks).clip(0)
    passing = thresholds[np.sort(significance)[::-1] > thresholds]
    return float(passing.min(initial=-math.log(alpha)))
