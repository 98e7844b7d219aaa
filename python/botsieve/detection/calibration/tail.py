"""The tail model: how many benign candidates of one window reach a score.

The highest reference scores are fitted by peaks over threshold, with a generalized Pareto
distribution of fixed shape. The *significance* of a score is minus the log of that expected count.
"""

import math
from dataclasses import dataclass

import numpy as np

from botsieve.detection.arrays import Floats
from botsieve.detection.filters import is_enabled

from .reference import Reference, ReferenceSource

_TAIL_SIZE = 40
"""The number of highest reference scores that are fitted."""
_CENSORING_COUNT = 0.3
"""Peer scores are censored where an exponential tail expects this many benign candidates."""
_MIN_CROWD_DEVIATIONS = 5
"""The sign test for a crowd is strict: it runs at every score, and benign tails can be heavy."""


@dataclass(frozen=True)
class Tail:
    log_test_count: float
    start: float = 0.0
    scale: float = 1.0
    shape: float = 0.0
    log_count: float = -math.inf
    """The log of the expected number of benign scores above `start`."""

    def compute_significance(self, scores: Floats) -> Floats:
        """Return minus the log of the expected number of benign scores at least as high."""
        significance = scores - self.log_test_count
        if math.isfinite(self.log_count):
            excess = (scores - self.start) / self.scale
            if self.shape:
                is_above = excess > 0
                excess[is_above] = np.log1p(self.shape * excess[is_above]) / self.shape
            np.minimum(significance, excess - self.log_count, out=significance)
        return significance

    def find_score(self, significance: float) -> float:
        """Return the score that has `significance`; the inverse of `compute_significance`."""
        excess = significance + self.log_count
        if self.shape and excess > 0:
            excess = math.expm1(self.shape * excess) / self.shape
        return max(significance + self.log_test_count, self.start + self.scale * excess)


def fit_tail(reference: Reference, sample: Floats) -> Tail:
    """Fit the tail to `sample`, which is the filtered scores of `reference`."""
    log_test_count = math.log(reference.test_count)
    if reference.source is ReferenceSource.THEORY:
        return Tail(log_test_count)
    padding = np.full(_TAIL_SIZE + 1, reference.min_score)
    ordered = np.sort(np.append(sample[sample > reference.min_score], padding))
    if reference.source is ReferenceSource.PEERS or reference.has_outliers:
        ordered = _censor_outliers(ordered, reference)
    start, scale = _fit_exceedances(ordered)
    log_count = math.log(_TAIL_SIZE / reference.window_count)
    scale = reference.scale_factor * max(scale, reference.min_scale)
    return Tail(log_test_count, start, scale, reference.shape, log_count)


def _fit_exceedances(ordered: Floats) -> tuple[float, float]:
    """Return the start of the tail of ascending scores, and the mean excess over it."""
    tail = ordered[-_TAIL_SIZE - 1 :]
    return float(tail[0]), float((tail[1:] - tail[0]).mean())


def _censor_outliers(ordered: Floats, reference: Reference) -> Floats:
    """Drop the scores that stand clear of the rest, so that bots do not set their own threshold.

    The cutoff rises from the prior's until the tail fitted below it predicts no higher one, or
    until it reaches a crowd, whose weakest members would otherwise carry it through the rest.
    """
    scales = math.log(_TAIL_SIZE / _CENSORING_COUNT)
    cutoff = reference.min_score + scales * reference.min_scale
    cutoff = max(cutoff, math.log(reference.test_count / _CENSORING_COUNT))
    max_cutoff = math.inf
    if is_enabled("crowd_censoring"):
        max_cutoff = _find_crowd_start(ordered[_TAIL_SIZE + 1 :], cutoff, reference.min_score)
    while True:
        below = ordered[: ordered.searchsorted(cutoff, "right")]
        start, scale = _fit_exceedances(below)
        if (next_cutoff := min(start + scales * scale, max_cutoff)) <= cutoff:
            return below
        cutoff = next_cutoff


def _find_crowd_start(ordered: Floats, cutoff: float, min_score: float) -> float:
    """Return the lowest t from `cutoff` that too many ascending scores exceed, or infinity.

    Past the median, neither an exponential tail of any scale nor one as heavy as 1/t has more
    scores above t than between t/2 and t.
    """
    points = np.append(cutoff, ordered[ordered > cutoff])
    midpoints = (points + max(min_score, 0)) / 2
    above, total = (len(ordered) - ordered.searchsorted(x, "right") for x in (points, midpoints))
    is_crowd = 2 * above - total > _MIN_CROWD_DEVIATIONS * np.sqrt(total)
    return float(points[is_crowd & (2 * total <= len(ordered))].min(initial=math.inf))
