"""Checks that a baseline describes the same network as its window.

No check depends on how many edges a few hosts add, or an outbreak would disable its own baseline.
"""

import numpy as np

from botsieve._support.text import format_count
from botsieve.detection.window import Window

from .history import get_history
from .model import estimate_benign_count

_MIN_OLD_EDGES = 20
_MIN_KNOWN_FRACTION = 1 / 2
"""Of the window's edges, the fraction that must have an endpoint in the baseline."""
_LARGE_WINDOW_FRACTION, _MIN_REPEATING_FRACTION = 1 / 4, 0.1
"""A window of this fraction of the baseline's size, in which so few of the known hosts repeat any
edge, has the same labels for other hosts."""


def validate_baseline(window: Window) -> str | None:
    """Return why the baseline of `window` cannot be used, as a clause, or None if it can."""
    history = get_history(window)
    old_count, new, repeated = history.old_count, history.new, history.repeated_edge_count
    if not len(new):
        return None if repeated else "the graph has no edges"
    if old_count < _MIN_OLD_EDGES:
        return f"it has only {format_count(old_count, 'edge')}"
    is_known = history.is_old_host
    is_known_edge = is_known[new.endpoints].any(axis=0)
    known_fraction = (repeated + is_known_edge.sum()) / (repeated + len(new))
    # With these weights, a new host that floods counts as much as one edge.
    weights = 1 / np.bincount(new.endpoints.ravel())[new.endpoints].max(axis=0)
    repeating_count = np.count_nonzero(history.repeat_counts)
    known_weight = repeating_count / 2 + weights[is_known_edge].sum()
    weighted_fraction = known_weight / (repeating_count / 2 + weights.sum())
    if max(known_fraction, weighted_fraction) < _MIN_KNOWN_FRACTION:
        return f"only {known_fraction:.0%} of the graph's edges have an endpoint in it"
    sources = history.hosts[window.is_initiator]
    sources = sources[is_known[sources]]
    repeating_count = np.count_nonzero(history.repeat_counts[sources])
    large_count = _LARGE_WINDOW_FRACTION * old_count
    if (
        repeating_count < _MIN_REPEATING_FRACTION * len(sources)
        and len(new) > large_count
        and estimate_benign_count(history) > large_count
    ):
        return f"it has only {repeated:,} of the graph's {repeated + len(new):,} edges"
    return None
