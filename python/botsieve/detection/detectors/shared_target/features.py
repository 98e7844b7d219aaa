"""The features that tell a common C2 from popular services and web pages."""

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.filters import Filter
from botsieve.graph.contacts import Times
from botsieve.graph.labels import Indices

_PAGE_LOAD_MICROSECONDS = 10_000_000
"""A browser requests a page's resources within this time of each other."""
_MAX_PAGE_CONNECTIONS = 24
"""A few loads of a page. A host that makes more connections keeps calling the target."""

FILTERS = (
    Filter("popular_targets", lambda features: features["client_fraction"] < 1 / 2),
    Filter("page_load", lambda features: features["page_load_fraction"] > 1 / 2),
)


def compute_page_load_fraction(sources: Indices, first: Times, counts: NDArray[np.int64]) -> float:
    """Return the fraction of contacts that begin together with another of their source's.

    Each contact has a source, a `first` time and a connection count. Users browse independently,
    so the result is 0 if all sources begin together, or if there are no times.
    """
    if int(first.max()) - int(first.min()) <= _PAGE_LOAD_MICROSECONDS:
        return 0.0
    order = np.lexsort((first, sources))
    gaps = np.diff(first[order].astype(float))
    is_pair = (np.diff(sources[order]) == 0) & (gaps <= _PAGE_LOAD_MICROSECONDS)
    is_together = np.append(is_pair, False) | np.append(False, is_pair)
    return float(np.mean(is_together & (counts[order] <= _MAX_PAGE_CONNECTIONS)))
