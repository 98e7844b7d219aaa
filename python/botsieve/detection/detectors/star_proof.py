"""Vertices with a larger isolated star than points in the given dimension can have."""

import numpy as np

from botsieve.detection.arrays import Mask, Vertices
from botsieve.detection.filters import is_enabled
from botsieve.detection.interface import Candidates, Detector, ScoreTable, Support
from botsieve.detection.window import Capability, Window
from botsieve.graph import Graph
from botsieve.graph.labels import Indices
from botsieve.measures.neighborhoods import Neighborhoods
from botsieve.measures.stars import find_stars_above, make_star_query
from botsieve.model import geometry

_MAX_STAR_RATIO = 4
"""Stars are ranked up to this many times the bound. Searching further only costs time."""


def _score_candidates(window: Window) -> Candidates:
    assert window.d is not None
    if window.baseline is not None:
        return Candidates(skip_reason="the star bound does not apply to new edges")
    graph, d = window.graph, window.d
    bound = min(geometry.get_max_star_size(d), graph.n)
    vertices = find_stars_above(graph, bound)
    query = make_star_query(cap=_MAX_STAR_RATIO * bound)
    sizes = Neighborhoods.from_vertices(graph, vertices).find_stars(graph, query)[0]
    is_triangle_free = np.zeros(graph.n, bool)
    if len(vertices) and window.is_geometric and is_enabled("star_triangle_free_neighbors"):
        is_triangle_free[window.triangles.find_below(window.triangles.pairs.clip(max=1))[0]] = True
    rows = _find_proven_rows(graph, vertices, sizes, bound, is_triangle_free)
    members, sizes = vertices[rows], sizes[rows]

    def get_support(index: int) -> Support:
        neighbors = Neighborhoods.from_vertices(graph, members[index : index + 1]).neighbors
        edges = np.column_stack([np.full(len(neighbors), members[index]), neighbors])
        metrics = {"min_star_size": int(sizes[index]), "star_bound": bound, "dimension": d}
        return Support(edges, metrics)

    return Candidates([ScoreTable("star_proof", sizes.astype(float), members, None, get_support)])


def _find_proven_rows(
    graph: Graph, vertices: Vertices, sizes: Indices, bound: int, is_triangle_free: Mask
) -> Vertices:
    """Return the rows of `vertices` whose star exceeds `bound` without stronger proven vertices.

    A bot adds a leaf to each target's star. Vertices rank by star size, and then by the fraction
    of their neighbors in it. A bot may be too small for a proof of its own, so a vertex that is
    in a triangle is also tested without its neighbors in `is_triangle_free`.
    """
    strengths = np.zeros(graph.n)
    strengths[vertices] = sizes + sizes / (graph.degrees[vertices] + 1)
    is_proven, is_possible = np.zeros(graph.n, bool), strengths > 0
    pending, query = vertices, make_star_query(cap=bound + 1)
    # Each round decides at least the strongest pending vertex, and usually nearly all.
    while len(pending):
        edges = Neighborhoods.from_vertices(graph, pending)
        edges = edges.filter_rows(
            edges.repeat_per_edge(is_triangle_free[pending]) | ~is_triangle_free[edges.neighbors]
        )
        is_stronger = strengths[edges.neighbors] > edges.repeat_per_edge(strengths[pending])
        lower_bounds, upper_bounds = (
            edges.filter_rows(~(is_stronger & mask[edges.neighbors])).find_stars(graph, query)[0]
            for mask in (is_possible, is_proven)
        )
        is_proven[pending[lower_bounds > bound]] = True
        is_possible[pending[np.maximum(lower_bounds, upper_bounds) <= bound]] = False
        pending = pending[is_possible[pending] & ~is_proven[pending]]
    return np.flatnonzero(is_proven[vertices])


DETECTOR = Detector("scatter", _score_candidates, Capability.DIMENSION)
