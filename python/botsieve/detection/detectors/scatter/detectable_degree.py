"""Finds the lowest degree at which a lone bot would be flagged, by scoring null samples."""

from collections.abc import Callable

import numpy as np

from botsieve.detection.arrays import Floats, Mask
from botsieve.measures.neighborhoods import Neighborhoods
from botsieve.measures.stars import make_star_query
from botsieve.model import geometry

from .mixture import MAX_EFFECTIVE_EDGE_COUNT
from .views import NULL_SEED, View

_PILOT_SAMPLE_COUNT, _SAMPLE_COUNT, _LARGE_SAMPLE_COUNT = 10, 100, 25
"""A pilot rejects most degrees cheaply, and large null samples vary little."""
_MIN_FLAGGED_FRACTION = 0.97
"""A power of 0.9, plus two standard errors."""


def find_detectable_degree(
    view: View,
    score_neighborhoods: Callable[[Neighborhoods], Floats],
    max_degree: int,
    d: int | None,
    threshold: float,
) -> int | None:
    """Return the lowest degree whose null samples pass `threshold`, or the star bound of `d`."""

    def flag_samples(degree: int, count: int) -> Mask:
        # The mixture was fitted to the samples of NULL_SEED.
        samples = view.sample_null(np.full(count, degree), NULL_SEED + 1)
        is_flagged = score_neighborhoods(samples) > threshold
        if view.is_candidate is not None:
            is_flagged &= view.is_candidate(samples)
        if d is not None:
            bound = min(geometry.get_max_star_size(d), view.graph.n)
            query = make_star_query(floor=bound, cap=bound + 1)
            is_flagged |= samples.find_stars(view.graph, query)[0] > bound
        return is_flagged

    def is_detectable(degree: int) -> bool:
        count = _SAMPLE_COUNT if degree <= MAX_EFFECTIVE_EDGE_COUNT else _LARGE_SAMPLE_COUNT
        return bool(
            flag_samples(degree, _PILOT_SAMPLE_COUNT).mean() >= 0.5
            and flag_samples(degree, count).mean() >= _MIN_FLAGGED_FRACTION
        )

    return search_min_degree(is_detectable, max_degree)


def search_min_degree(is_detectable: Callable[[int], bool], max_degree: int) -> int | None:
    """Return the lowest detectable degree from 2, or None unless `max_degree` is detectable."""
    if max_degree < 2 or not is_detectable(max_degree):
        return None
    # Small samples are cheaper, so the search grows from below before it bisects.
    low, high = 1, 2
    while high < max_degree and not is_detectable(high):
        low, high = high, min(high + (high + 1) // 2, max_degree)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_detectable(middle) else (middle, high)
    return high
