"""Selects the vertices around which a search looks for seeds. One member of a group is enough."""

import numpy as np

from botsieve.detection.arrays import Floats
from botsieve.graph.labels import Indices
from botsieve.measures.triangles import LocalTriangles

_MIN_CENTER_DEGREE, MIN_TARGET_DEGREE = 4, 5
"""Three peers and one benign neighbor; and the size of the smallest biclique."""
_MAX_TARGET_CLUSTERING = 0.2
"""The clients of a target with more clustering are related to each other."""
_MAX_CENTER_COUNT = 100_000
"""Beyond this many, only the quarter of the vertices with the highest degrees is searched."""
_TYPICAL_RATIO, _TYPICAL_STRIDE = 1.6, 10
"""In so large a graph, only one in ten vertices within this factor of the mean is searched."""
_HUB_EXCESS_DEGREE, _HUB_CLUSTERING = 48, 0.1
"""A vertex this far above twice the mean degree, with less clustering, is a slow and poor seed."""
_GEOMETRIC_CLUSTERING_RATIO, _GEOMETRIC_DEGREE_TAIL = 0.85, 1e-3
"""In a geometric graph, some member has relatively low clustering, or a degree in this tail."""
_MAX_GEOMETRIC_CENTER_COUNT = 15_000
"""The clustering limit is lowered until at most this many vertices pass it."""


def select_overlay_centers(triangles: LocalTriangles, *, is_geometric: bool = False) -> Indices:
    """Return the vertices whose neighborhoods may have a part that is unrelated to the rest."""
    graph, degrees = triangles.graph, np.arange(len(triangles.pairs))
    counts_at_least = np.cumsum(triangles.vertices[::-1])[::-1]

    def find_below(limits: Floats) -> Indices:
        limits[:_MIN_CENTER_DEGREE] = 0
        return triangles.find_below(limits)[0]

    if is_geometric:
        limits = _GEOMETRIC_CLUSTERING_RATIO * _compute_clustering(triangles) * triangles.pairs
        limits[counts_at_least > 3 / 4 * graph.n] = 0
        limits[counts_at_least < _GEOMETRIC_DEGREE_TAIL * graph.n] = np.inf
        while len(centers := find_below(limits)) > _MAX_GEOMETRIC_CENTER_COUNT:
            limits *= _GEOMETRIC_CLUSTERING_RATIO**2
            if not (np.isfinite(limits) & (limits > 1)).any():
                break
        return centers
    # One neighbor that is adjacent to no other leaves `degree - 1` pairs open.
    limits = triangles.pairs - (degrees - 2)
    limits[counts_at_least > _MAX_CENTER_COUNT + graph.n / 4] = 0
    is_hub = degrees > _HUB_EXCESS_DEGREE + 4 * graph.m / graph.n
    hubs = find_below(np.where(is_hub, _HUB_CLUSTERING * triangles.pairs, 0))
    centers = find_below(limits)
    centers = centers[~np.isin(centers, hubs, kind="table")]
    return _thin_typical_centers(triangles, centers) if graph.n > _MAX_CENTER_COUNT else centers


def _thin_typical_centers(triangles: LocalTriangles, centers: Indices) -> Indices:
    """Keep only a sample of the `centers` whose triangles are typical of their degree.

    Sparse overlays lower their members' clustering, and large cliques raise it.
    """
    expected = triangles.triangles / triangles.vertices.clip(min=1)
    # A few triangles say nothing: no vertex with so few expected is typical.
    upper_limits = np.where(expected > _MIN_CENTER_DEGREE, _TYPICAL_RATIO * expected, 0)
    is_typical = np.zeros(triangles.graph.n, bool)
    is_typical[triangles.find_below(upper_limits)[0]] = True
    is_typical[triangles.find_below(expected / _TYPICAL_RATIO)[0]] = False
    is_typical[centers[::_TYPICAL_STRIDE]] = False
    return centers[~is_typical[centers]]


def select_target_centers(triangles: LocalTriangles, *, is_geometric: bool = False) -> Indices:
    """Return the vertices whose neighbors are mostly not adjacent to each other."""
    max_clustering = _MAX_TARGET_CLUSTERING
    if is_geometric:
        max_clustering = min(max_clustering, _compute_clustering(triangles) / 3)
    limits = max_clustering * triangles.pairs
    limits[:MIN_TARGET_DEGREE] = 0
    return triangles.find_below(limits)[0]


def _compute_clustering(triangles: LocalTriangles) -> float:
    """Return the clustering of the vertices up to twice the mean degree."""
    return triangles.compute_clustering(4 * triangles.graph.m / triangles.graph.n)
