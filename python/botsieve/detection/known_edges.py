"""Looks up edges of a window in its baseline."""

import numpy as np
from numpy.typing import NDArray

from botsieve.graph.keys import is_in_sorted, pack_pairs

from .arrays import Mask
from .models.baseline import find_baseline_vertices
from .window import Window


def is_in_baseline(
    window: Window, sources: NDArray[np.integer], targets: NDArray[np.integer]
) -> Mask:
    """Return whether the baseline has each edge; with direction, from the same source."""
    if window.baseline is None:
        return np.zeros(len(sources), bool)
    vertices = find_baseline_vertices(window)
    sources, targets = vertices[sources], vertices[targets]
    is_listed = is_in_sorted(pack_pairs(sources, targets), window.get_cached(_list_baseline_pairs))
    return np.asarray((sources >= 0) & (targets >= 0) & is_listed)


def _list_baseline_pairs(window: Window) -> NDArray[np.uint64]:
    assert window.baseline is not None
    if (contacts := window.baseline.contacts) is not None and window.contacts is not None:
        return contacts.pairs
    first, second = window.baseline.graph.core.edges().T
    return np.sort(np.append(pack_pairs(first, second), pack_pairs(second, first)))
