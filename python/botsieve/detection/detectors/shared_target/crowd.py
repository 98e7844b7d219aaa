"""A lead for a group that is too large for the search: many sources with the same new targets.

A roll-out looks the same, and is far likelier if the group has most of the sources.
"""

from dataclasses import replace

import numpy as np

from botsieve.detection.interface import ScoreTable, Support
from botsieve.detection.models.baseline import get_history
from botsieve.detection.window import Window

from .features import compute_page_load_fraction

_MIN_SOURCE_FRACTION, _MIN_SIZE = 1 / 4, 20
_MIN_DENSITY = 0.9
"""Bots call all of their controllers, where clients of mirrors or of a pool pick some."""


def find_crowd(window: Window) -> ScoreTable:
    """Return the sources of the external targets that only many new edges reach, if dense."""
    history = get_history(window)
    new, min_size = history.new, max(_MIN_SOURCE_FRACTION * history.active_host_count, _MIN_SIZE)
    is_target = np.bincount(new.target, minlength=history.n) >= min_size
    is_target[history.is_old_host] = is_target[history.hosts[window.is_internal]] = False
    edges, targets = new[is_target[new.target]], np.flatnonzero(is_target)
    members = np.flatnonzero(np.bincount(edges.source) > 1)
    edges = edges[np.isin(edges.source, members)]
    if (
        len(members) < min_size
        or len(edges) < _MIN_DENSITY * len(members) * len(targets)
        or compute_page_load_fraction(edges.source, edges.first, edges.count) > 1 / 2
    ):
        return ScoreTable.from_groups("crowd", [], is_conclusive=False)
    vertices, metrics = history.vertices, {"group_size": len(members), "edges": len(edges)}
    support = Support(vertices[edges.endpoints.T], metrics, vertices[targets])
    table = ScoreTable.from_groups("crowd", [(vertices[members], support)], is_conclusive=False)
    return replace(table, is_weak=2 * len(members) > history.active_host_count)
