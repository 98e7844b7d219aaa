"""Edge classes: a neighbor's proximity to the center's other neighbors, and its degree bin."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from botsieve import _core

from .neighborhoods import Neighborhoods
from .triangles import LocalTriangles

type EdgeClasses = NDArray[np.uint8]

EDGE_CLASS_COUNT = _core.probes.PROXIMITY_BINS * _core.probes.DEGREE_BINS
LEAF, FAR, MIN_SHORT_PATH_BIN = (
    _core.probes.LEAF,
    _core.probes.BUDGET_EXHAUSTED,
    _core.probes.FIRST_WEIGHT_BIN,
)
"""Proximity bins in increasing order: the neighbor has no other edge, no alternative path is found
within the budget, or (from the last value up) an alternative path has length 1 or 2."""


def classify_edges(
    triangles: LocalTriangles,
    neighborhoods: Neighborhoods,
    budget: int,
    excluded_vertices: ArrayLike = (),
) -> EdgeClasses:
    """Return the class of each edge of `neighborhoods`.

    The search for an alternative path visits at most `budget` edges, and avoids
    `excluded_vertices`.
    """
    capped_degrees = np.minimum(np.arange(len(triangles.vertices)), _core.probes.MAX_ROW_SAMPLE)
    volume = float(max((triangles.vertices * capped_degrees).sum(), 1))
    excluded_vertices = np.asarray(excluded_vertices, np.uint32)
    return _core.probes.classify_edges(
        triangles.graph.core, neighborhoods.arrays, excluded_vertices, budget, volume
    )


def get_proximity_bins(edge_classes: NDArray[np.integer]) -> NDArray[np.integer]:
    bins: NDArray[np.integer] = edge_classes % EDGE_CLASS_COUNT // _core.probes.DEGREE_BINS
    return bins


def get_degree_bins(edge_classes: NDArray[np.integer]) -> NDArray[np.integer]:
    bins: NDArray[np.integer] = edge_classes % _core.probes.DEGREE_BINS
    return bins
