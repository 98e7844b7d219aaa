"""Removes likely bots from a graph, so that they do not bias the fit of the model."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botsieve.graph import Graph
from botsieve.measures.triangles import LocalTriangles

_HUB_DEGREE_FACTOR, _HUB_DEGREE_MARGIN = 4, 20
"""Vertices above factor * mean degree + margin are excluded from the typical clustering."""
_EXPECTED_TRIANGLE_MARGIN = 4
"""A low triangle count is significant only if at least log(n) + this many are expected."""
_MAX_SUSPECT_TRIANGLE_RATIO = 0.2
"""A vertex is a suspect only if it has less than this fraction of its expected triangles."""
_MAX_SUSPECT_FRACTION = 0.2
"""A larger fraction of suspects indicates a non-geometric graph, not a botnet."""
_MIN_REMOVED_EDGE_FRACTION = 0.003
"""The graph is copied without its suspects only if they have more than this fraction of edges."""


@dataclass(frozen=True)
class TrimmedGraph:
    """Statistics of a graph after removing the vertices with anomalously few triangles."""

    local_triangles: LocalTriangles
    degree_histogram: NDArray[np.int64]
    """The number of vertices of each degree."""
    p: float

    @property
    def triangle_count(self) -> int:
        return int(self.local_triangles.triangles.sum()) // 3

    @property
    def wedge_count(self) -> int:
        return int((self.degree_histogram * self.local_triangles.pairs).sum())

    @property
    def clustering(self) -> float:
        return 3 * self.triangle_count / max(self.wedge_count, 1)


def remove_suspects(local_triangles: LocalTriangles) -> TrimmedGraph:
    """Remove likely bots, which would lower the clustering and so inflate the dimension."""
    graph, degree_histogram = local_triangles.graph, local_triangles.vertices
    n, pair_counts = graph.n, local_triangles.pairs
    p = graph.m / math.comb(n, 2)
    clustering = local_triangles.compute_clustering(_HUB_DEGREE_FACTOR * n * p + _HUB_DEGREE_MARGIN)
    is_significant = clustering * pair_counts >= math.log(n) + _EXPECTED_TRIANGLE_MARGIN
    # A benign hub with long edges also has low clustering, but more triangles than any bot.
    max_bot_triangles = 2 * p * pair_counts + clustering * math.comb(math.ceil(2 * n * p) + 2, 2)
    limits = np.minimum(_MAX_SUSPECT_TRIANGLE_RATIO * clustering * pair_counts, max_bot_triangles)
    suspects, degrees = local_triangles.find_below(limits * is_significant)
    if 0 < len(suspects) <= _MAX_SUSPECT_FRACTION * n:
        suspect_degree_sum = int(degrees.sum())
        # Bots of the model's mean degree leave eq. 15 unbiased; correct p only for higher degrees.
        if suspect_degree_sum > 2 * len(suspects) * n * p:
            p = max(graph.m - suspect_degree_sum, 1) / math.comb(n - len(suspects), 2)
        if suspect_degree_sum > _MIN_REMOVED_EDGE_FRACTION * graph.m:
            remaining = LocalTriangles(Graph(graph.core.remove_vertices(suspects)))
            return TrimmedGraph(remaining, remaining.vertices, min(p, 1.0))
        degree_histogram = degree_histogram - np.bincount(degrees, minlength=len(degree_histogram))
    return TrimmedGraph(local_triangles, degree_histogram, min(p, 1.0))
