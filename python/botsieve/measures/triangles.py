"""The clustering coefficient (eq. 13), and the triangles at each vertex."""

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph
from botsieve.graph.labels import Indices


def clustering(graph: GraphLike) -> float:
    """Compute the global clustering coefficient: the fraction of two-edge paths that are closed.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.

    Returns
    -------
    float
        From 0 to 1; 0 if there are no paths of two edges.

    Examples
    --------
    A triangle with a tail has five such paths, of which three are closed.

    >>> bs.clustering([(0, 1), (1, 2), (2, 0), (2, 3)])
    0.6
    """
    triangles, wedges = _core.count_triangles(as_graph(graph).core)
    return 3 * triangles / wedges if wedges else 0.0


class LocalTriangles:
    """The number of triangles at each vertex, and totals by degree.

    Attributes
    ----------
    vertices, triangles, pairs
        Arrays of shape (max_degree + 1,), indexed by degree: the number of vertices, the sum of
        their triangle counts, and the number of neighbor pairs of one such vertex.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, self._counts = graph, _core.LocalTriangles(graph.core)
        self.vertices, self.triangles = self._counts.sum_by_degree().T.astype(np.int64)
        degrees = np.arange(len(self.vertices), dtype=np.float64)
        self.pairs = degrees * (degrees - 1) / 2

    def compute_clustering(self, max_degree: float) -> float:
        """Return the clustering of the vertices up to `max_degree`, so that no hub dominates it."""
        included = slice(int(max_degree) + 1)
        wedge_count = (self.vertices * self.pairs)[included].sum()
        return float(self.triangles[included].sum() / max(wedge_count, 1))

    def find_below(self, limits: NDArray[np.float64]) -> tuple[Indices, Indices]:
        """Return the vertices in fewer than `limits[degree]` triangles, and their degrees."""
        vertices, degrees = self._counts.find_below_limits(limits).T.copy()
        return vertices, degrees

    def subtract_clustering_from(self, base: float) -> NDArray[np.float64]:
        """Return `base` minus each vertex's local clustering coefficient."""
        return self._counts.subtract_clustering_from(base)
