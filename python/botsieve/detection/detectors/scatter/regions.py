"""Tests whether a hub's random edges reach the whole population, or only one region of it.

The mixture cannot tell: so many neighbors are all close to each other, whoever picked them.
"""

import math

import numpy as np

from botsieve import _core
from botsieve.detection.arrays import Floats, Mask, Vertices
from botsieve.graph.labels import Indices
from botsieve.measures.neighborhoods import Neighborhoods

from .mixture import MAX_EDGE_COUNT
from .views import NULL_SEED, View

_DISTANT_QUANTILE = 0.25
"""This fraction of the population, the farthest from a hub's neighbors, is its distant part."""
_MAX_COVERAGE, _MIN_LOG_RATIO = 0.7, 3.0
"""A regional hub has under this fraction of the expected edges there, by this much evidence."""
_MIN_SHIFT = 1.6
"""Its neighbors are also closer than the others by this many standard deviations.

A uniform sample of a plane falls into clumps, so its count alone can be that low by chance.
"""


def find_regional_hubs(view: View, hubs: Vertices, random_fractions: Floats) -> Mask:
    """Return whether each hub has fewer edges to distant vertices than its random edges imply.

    A uniform edge is as likely to end in the distant part as a random vertex is to be in it.
    """
    graph = view.graph

    def sample_edges(vertices: Indices) -> Neighborhoods:
        return Neighborhoods.from_vertices(graph, vertices).subsample(_core.probes.MAX_ROW_SAMPLE)

    control_size = min(view.effort.null_edge_count, view.population_size) // 2
    control = sample_edges(view.sample_null([control_size], NULL_SEED).neighbors)

    def is_regional(hub: int, random_fraction: float) -> bool:
        neighborhood = view.get_neighborhoods(np.array([hub]))
        region = _Region(view, hub, neighborhood.neighbors)
        sample = sample_edges(neighborhood.subsample(MAX_EDGE_COUNT).neighbors)
        is_other = ~np.isin(control.centers, region.members) & (control.centers != hub)
        others = control.take_rows(np.flatnonzero(is_other))
        observed = region.compute_proximities(sample, are_members=True)
        reference = region.compute_proximities(others, are_members=False)
        if not len(reference) or not len(observed):
            return False
        if observed.mean() - reference.mean() <= _MIN_SHIFT * reference.std():
            return False
        limit = np.quantile(reference, _DISTANT_QUANTILE)
        count = int(np.count_nonzero(observed <= limit))
        expected = random_fraction * len(observed) * float((reference <= limit).mean())
        return (
            count < _MAX_COVERAGE * expected
            and expected - count - count * math.log(expected / max(count, 1)) > _MIN_LOG_RATIO
        )

    return np.array([*map(is_regional, hubs.tolist(), random_fractions, strict=True)], bool)


class _Region:
    """The neighbors of `hub`, in the graph without it."""

    def __init__(self, view: View, hub: int, members: Indices) -> None:
        self.graph, self.hub, self.members = view.graph, hub, members
        self._population_fraction = len(members) / view.population_size
        adjacent = Neighborhoods.from_vertices(view.graph, members).neighbors
        self._covered = np.sort(np.append(adjacent, members))

    def compute_proximities(self, edges: Neighborhoods, *, are_members: bool) -> Floats:
        """Sum over each center's neighbors the excess fraction of members in their neighborhoods.

        A neighborhood includes its own center, and excludes the center of `edges`, so a vertex's
        membership does not affect its value. Centers that are adjacent only to the hub have none.
        """
        edges = edges.filter_rows(edges.neighbors != self.hub)
        middles, rows = np.unique(edges.neighbors, return_inverse=True)
        counts = self._covered.searchsorted(middles, "right") - self._covered.searchsorted(middles)
        degrees = self.graph.degrees[middles] - np.isin(middles, self.members)
        excess: Floats = (counts - are_members) / degrees - self._population_fraction
        return edges.sum_edges(excess[rows])[edges.counts > 0]
