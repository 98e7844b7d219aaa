"""Isolated stars: the largest set of a vertex's neighbors with no edge among them."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support import checks
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph, make_read_only
from botsieve.graph.labels import Labels

from .neighborhoods import Neighborhoods

METHODS = ("exact", "greedy")
# An upper bound on the kissing number of every supported dimension.
_MAX_CAP = 3**_core.MAX_DIMENSION
DEFAULT_BUDGET = 20_000_000
"""The limit on 64-bit operations for the search at one vertex: a few hundredths of a second."""


@dataclass(frozen=True, eq=False)
class Stars:
    """The result of `star_sizes`: the size of each vertex's isolated star.

    Attributes
    ----------
    sizes
        For each vertex, the number of leaves in the largest star found, never above the cap.
    exact
        False where the size is only a lower bound on min(true size, cap).
    labels
        The vertex labels, aligned with `sizes` and `exact`.

    Examples
    --------
    >>> stars = bs.star_sizes([("hub", "a"), ("hub", "b")])
    >>> dict(zip(stars.labels, stars.sizes.tolist()))
    {'hub': 2, 'a': 1, 'b': 1}
    """

    sizes: NDArray[np.int32]
    exact: NDArray[np.bool_]
    _graph: Graph = field(repr=False)

    @property
    def labels(self) -> Labels:
        """The vertex labels, aligned with `sizes` and `exact`."""
        return self._graph.labels


def make_star_query(
    *, method: str = "exact", floor: float = 0, cap: int | None = None, budget: int = DEFAULT_BUDGET
) -> tuple[bool, int, int, int]:
    """Pack the options of a star search for the kernels. Sizes up to `floor` are reported as 0."""
    max_size = _core.MAX_VERTICES
    return (
        method == "greedy",
        int(min(floor, max_size)),
        max_size if cap is None else min(cap, max_size),
        budget,
    )


def star_sizes(
    graph: GraphLike, *, cap: int | None = None, method: str = "exact", budget: int = DEFAULT_BUDGET
) -> Stars:
    """Compute the size of each vertex's isolated star.

    An isolated star is a maximum independent set of the neighborhood, found by branch and bound.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.
    cap
        Stop searching at this size. It saves time at hubs.
    method
        ``"exact"``, or ``"greedy"`` for the paper's approximation, which is a lower bound.
    budget
        The operation limit per vertex. A vertex that exceeds it gets a lower bound, and its entry
        of ``exact`` is False.

    Returns
    -------
    Stars

    Examples
    --------
    Vertex 0 has three neighbors, two of which are linked.

    >>> stars = bs.star_sizes([(0, 1), (0, 2), (0, 3), (1, 2)])
    >>> stars.sizes.tolist(), bool(stars.exact.all())
    ([2, 1, 1, 1], True)
    """
    query = make_star_query(
        method=checks.check_choice("method", method, METHODS),
        cap=None if cap is None else checks.check_integer("cap", cap, 1, _MAX_CAP),
        budget=checks.check_integer("budget", budget, 1, 2**62),
    )
    graph = as_graph(graph)
    sizes, exact = _core.compute_star_sizes(graph.core, None, query)
    return Stars(make_read_only(sizes.view(np.int32)), make_read_only(exact), graph)


def isolated_star(graph: GraphLike, vertex: Hashable, *, budget: int = DEFAULT_BUDGET) -> Labels:
    """Find a largest isolated star: a maximum independent set of the neighbors of `vertex`.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.
    vertex
        The label of the star's center.
    budget
        The operation limit of the search.

    Returns
    -------
    numpy.ndarray
        The labels of the leaves.

    Warns
    -----
    RuntimeWarning
        If the search exceeds `budget`. The result is then the largest star found so far.

    Examples
    --------
    >>> edges = [(0, 1), (0, 2), (0, 3), (1, 2), (2, 3)]
    >>> sorted(bs.isolated_star(edges, 0).tolist())
    [1, 3]
    """
    query = make_star_query(budget=checks.check_integer("budget", budget, 1, 2**62))
    graph = as_graph(graph)
    _, exact, leaves = Neighborhoods.from_vertices(graph, [graph.find_index(vertex)]).find_stars(
        graph, query
    )
    if not exact[0]:
        message = (
            f"the star at {vertex!r} is only a lower bound: the search exceeded budget={budget}"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    leaf_labels: Labels = graph.labels[leaves]
    return leaf_labels


def find_largest_star(
    graph: Graph, *, method: str = "exact", cap: int | None = None
) -> tuple[int, bool]:
    """Return the largest star size in `graph`, limited to `cap`, and whether it is exact."""
    return _core.find_largest_star(graph.core, make_star_query(method=method, cap=cap))


def find_stars_above(graph: Graph, bound: float, *, method: str = "exact") -> NDArray[np.intp]:
    """Return the indices of the vertices at which a star larger than `bound` is found."""
    if bound >= graph.n:
        return np.empty(0, np.intp)
    query = make_star_query(method=method, floor=bound, cap=int(bound) + 1)
    return np.flatnonzero(_core.compute_star_sizes(graph.core, None, query)[0])
