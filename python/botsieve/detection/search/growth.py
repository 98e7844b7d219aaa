"""The dense-subgraph search and the biclique search, whose loops are in `_core.groups`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.detection.arrays import EMPTY_INDICES, Edges, Floats, Vertices
from botsieve.graph import Graph

from .group import Group

if TYPE_CHECKING:
    from botsieve._core.groups import _Candidates, _SearchQuery

SEED_COUNT = 24
"""The number of centers that are grown for each pattern. One good seed finds a whole group."""


@dataclass(frozen=True, eq=False)
class EdgeRates:
    """Benign Poisson rates from outside the searched graph, such as from a baseline."""

    edges: Edges
    """An edge of the graph that is not listed is never evidence."""
    rates: Floats
    expected_degrees: Floats
    """Shape (n,). A vertex's rates are scaled up if it has more benign edges than this."""


@dataclass(frozen=True, eq=False)
class Search:
    graph: Graph
    rates: EdgeRates | None = None
    """If None, they come from the degrees and the common neighbors in `graph`."""
    centers: NDArray[np.integer] = field(default_factory=lambda: EMPTY_INDICES)
    """The vertices around which the search looks for seeds."""
    seed_count: int = SEED_COUNT
    seeds: Sequence[Vertices] = ()
    """Additional seeds: sets of likely members of a dense subgraph, or of a biclique's targets."""
    host_count: int | None = None
    """The number of possible members, by default `graph.n`. A group has at most a third."""

    def find_dense_subgraphs(self) -> list[Group]:
        """Return sets with more edges to each other than the rates explain. They may overlap."""
        return _build_groups(_core.groups.find_dense_subgraphs(self._build_query()))

    def find_bicliques(self) -> list[Group]:
        """Return sets with more edges to some targets than the rates explain. They may overlap."""
        return _build_groups(_core.groups.find_bicliques(self._build_query()))

    def _build_query(self) -> _SearchQuery:
        rates = None
        if self.rates is not None:
            endpoints = self.rates.edges.astype(np.uint32).ravel()
            rates = endpoints, self.rates.rates, self.rates.expected_degrees
        return {
            "graph": self.graph.core,
            "rates": rates,
            "centers": self.centers.astype(np.uint32),
            "seed_count": self.seed_count,
            "seeds": [seed.astype(np.uint32) for seed in self.seeds],
            "host_count": self.host_count or self.graph.n,
        }


def build_graph(n: int, edges: Edges) -> Graph:
    """Return the unlabelled graph of `n` vertices and the (k, 2) `edges`."""
    return Graph(_core.Graph.from_indices(n, *np.array(edges.T, np.uint32, order="C"))[0])


def _build_groups(candidates: _Candidates) -> list[Group]:
    return [
        Group(
            members[np.argsort(-log_odds, kind="stable")].astype(np.intp),
            targets.astype(np.intp),
            evidence,
        )
        for members, log_odds, targets, evidence in candidates
    ]
