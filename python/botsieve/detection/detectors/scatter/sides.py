"""The two sides of a graph such as users and items, as given or as inferred from its edges."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.detection.arrays import Mask, Vertices
from botsieve.graph import Graph
from botsieve.measures.neighborhoods import Neighborhoods

_MIN_CYCLES_PER_VERTEX = 0.5
"""Every tree is bipartite, so a component needs this many independent cycles to show sides."""
_MAX_ODD_CYCLE_FRACTION = 0.15
"""The fraction of those cycles that may be odd. By chance it is a half."""
_MIN_MIXING_RATIO = 0.25
"""A vertex with this fraction of the same-side edges that chance gives is on neither side."""
_MIN_ASYMMETRY = 1.5
"""The side whose median edge ends at this many times the other's degree is the target side."""
_POPULAR_DEGREE_RATIO = 2.0
"""A target with this many times the median degree owes its edges to others, and is not scored."""


@dataclass(frozen=True, eq=False)
class Sides:
    sources: Vertices
    """The side that initiates the edges, if one does. A vertex may be on neither side."""
    targets: Vertices
    max_target_degree: float
    """Only the targets of a lower degree are candidates."""
    is_mixed: Callable[[Neighborhoods], Mask] | None = None
    """Whether each null sample has edges to both sides. None if no vertex can."""


def get_given_sides(graph: Graph) -> Sides | None:
    """Return the sides that the input states, without isolated vertices."""
    if graph.sides is None:
        return None
    has_edges = graph.degrees > 0
    sources, targets = (np.flatnonzero(has_edges & (graph.sides == x)) for x in (False, True))
    if not len(sources) or not len(targets):
        return None
    return Sides(sources, targets, _compute_popular_degree(graph.degrees[targets]))


def infer_sides(graph: Graph, hub_degree: int, min_size: int) -> Sides | None:
    """Return the sides of the nearly bipartite components of at least `min_size` vertices."""
    degrees = graph.degrees
    parts, same_side_counts = _core.probes.find_bipartition(graph.core, hub_degree)
    components = parts // 2
    part_sizes = np.bincount(parts, minlength=2 * int(components.max()) + 2)
    sizes = part_sizes[::2] + part_sizes[1::2]
    cycle_counts = np.bincount(components, degrees) / 2 - sizes + 1
    odd_cycle_counts = np.bincount(components, same_side_counts) / 2
    is_bipartite = odd_cycle_counts <= _MAX_ODD_CYCLE_FRACTION * cycle_counts
    is_bipartite &= (cycle_counts >= _MIN_CYCLES_PER_VERTEX * sizes) & (sizes >= min_size)
    if not is_bipartite.any():
        return None

    is_smaller = (parts % 2 == 1) ^ (part_sizes[1::2] > part_sizes[::2])[components]
    has_side = is_bipartite[components]
    has_side &= ~_is_mixed(same_side_counts, degrees, part_sizes[parts] / graph.n)
    sides = [np.flatnonzero(has_side & (is_smaller == x)) for x in (False, True)]
    if not all(map(len, sides)):
        return None

    def is_mixed(samples: Neighborhoods) -> Mask:
        counts = samples.sum_edges(is_smaller[samples.neighbors])
        minority_counts = np.minimum(counts, samples.counts - counts)
        return _is_mixed(minority_counts, samples.counts, is_smaller.mean())

    medians = [_compute_edge_median(degrees[side]) for side in sides]
    sources, targets = sides[::-1] if medians[0] > medians[1] else sides
    is_asymmetric = max(medians) >= _MIN_ASYMMETRY * min(medians)
    max_degree = _compute_popular_degree(degrees[targets]) if is_asymmetric else math.inf
    return Sides(sources, targets, max_degree, is_mixed)


def _is_mixed(
    same_side_counts: NDArray[np.number],
    degrees: NDArray[np.integer],
    side_fractions: NDArray[np.floating] | float,
) -> Mask:
    expected = np.minimum(side_fractions, 1 - side_fractions) * degrees
    # One such edge may be a bot's, and not the vertex's own.
    is_mixed: Mask = (same_side_counts > 1) & (same_side_counts >= _MIN_MIXING_RATIO * expected)
    return is_mixed


def _compute_popular_degree(degrees: NDArray[np.integer]) -> float:
    return _POPULAR_DEGREE_RATIO * float(np.median(degrees))


def _compute_edge_median(degrees: NDArray[np.integer]) -> int:
    """Return the median of `degrees` weighted by degree."""
    histogram = np.bincount(degrees)
    edge_counts = np.cumsum(histogram * np.arange(len(histogram)))
    return int(edge_counts.searchsorted(edge_counts[-1] / 2))
