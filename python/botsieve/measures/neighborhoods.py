"""Batches of neighborhoods, of real vertices or of simulated bots (null samples)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from botsieve import _core
from botsieve.graph import Graph
from botsieve.graph.keys import concatenate_ranges, find_run_starts
from botsieve.graph.labels import Indices

_EDGES_PER_BATCH = 1 << 19


class PathWeights(NamedTuple):
    """One row per edge of a `Neighborhoods`, in the order of its `neighbors`."""

    neighbor: Indices
    degree: NDArray[np.float64]
    """The neighbor's degree, excluding its edge to the center."""
    paths: NDArray[np.float64]
    """Shape (edge_count, 4): the weight of its paths of length 1 to 4 to the other neighbors."""


@dataclass(frozen=True)
class Neighborhoods:
    """Neighborhoods in a flat layout of vertex indices.

    Neighborhood i has the center `centers[i]` and the next `counts[i]` entries of `neighbors`.
    """

    centers: Indices
    counts: Indices
    neighbors: Indices

    @classmethod
    def from_vertices(cls, graph: Graph, vertices: ArrayLike) -> Neighborhoods:
        centers = np.ascontiguousarray(vertices, np.uint32)
        counts = graph.degrees[centers].astype(np.uint32)
        return cls(centers, counts, _core.probes.collect_neighbors(graph.core, centers))

    @classmethod
    def sample_uniform(
        cls, graph: Graph, degrees: ArrayLike, seed: int, population: Indices | None = None
    ) -> Neighborhoods:
        """Sample neighborhoods of the given `degrees` uniformly from `population` or `graph`."""
        counts = np.asarray(degrees, np.uint32)
        centers = np.full(len(counts), _core.probes.NO_CENTER, np.uint32)
        draws = _core.probes.sample_null_neighbors(
            graph.n if population is None else len(population), counts, seed
        )
        return cls(centers, counts, draws if population is None else population[draws])

    @classmethod
    def from_keys(cls, keys: NDArray[np.uint64]) -> Neighborhoods:
        """Build from sorted, distinct (center, neighbor) keys, as `pack_pairs` returns them."""
        centers = (keys >> np.uint64(32)).astype(np.uint32)
        starts = find_run_starts(centers)
        counts = np.diff(starts, append=len(keys)).astype(np.uint32)
        return cls(centers[starts], counts, keys.astype(np.uint32))

    def repeat_per_edge(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeat each neighborhood's entry of `values` once per edge."""
        return np.repeat(values, self.counts)

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.counts, dtype=np.int64) - self.counts

    def sum_edges(self, edge_values: NDArray[Any]) -> NDArray[np.float64]:
        """Sum `edge_values` within each neighborhood."""
        totals, is_nonempty = np.zeros(len(self.counts)), self.counts > 0
        totals[is_nonempty] = np.add.reduceat(
            edge_values, self._starts[is_nonempty], dtype=np.float64
        )
        return totals

    def filter_rows(self, edge_mask: NDArray[np.bool_]) -> Neighborhoods:
        """Keep all centers, and only the edges where `edge_mask` is true."""
        return Neighborhoods(
            self.centers, self.sum_edges(edge_mask).astype(np.uint32), self.neighbors[edge_mask]
        )

    def take_rows(self, indices: NDArray[np.intp]) -> Neighborhoods:
        """Select the neighborhoods at `indices`."""
        return Neighborhoods(
            self.centers[indices],
            self.counts[indices],
            self.neighbors[self.get_edge_indices(indices)],
        )

    def get_edge_indices(self, indices: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the positions in `neighbors` of the edges of the neighborhoods at `indices`."""
        return concatenate_ranges(self._starts[indices], self.counts[indices])

    def subsample(self, max_neighbors: int) -> Neighborhoods:
        """Keep at most `max_neighbors` per neighborhood, sampled uniformly with a fixed seed."""
        if self.counts.max(initial=0) <= max_neighbors:
            return self
        neighbors = _core.probes.subsample(self.arrays, max_neighbors)
        return Neighborhoods(self.centers, np.minimum(self.counts, max_neighbors), neighbors)

    def compute_path_weights(self, graph: Graph, *, include_long_paths: bool = True) -> PathWeights:
        """Compute each edge's path weights. Lengths 3 and 4 need `include_long_paths`."""
        columns = _core.probes.compute_path_weights(
            graph.core, self.arrays, include_long_paths
        ).astype(np.float64)
        return PathWeights(self.neighbors, columns[:, 0], columns[:, 1:])

    def find_stars(
        self, graph: Graph, query: tuple[bool, int, int, int]
    ) -> tuple[Indices, NDArray[np.bool_], Indices]:
        """Return each isolated star's size, whether it is exact, and the concatenated leaves."""
        return _core.probes.solve_probe_stars(graph.core, self.arrays, query)

    @property
    def arrays(self) -> tuple[Indices, Indices, Indices]:
        return self.centers, self.counts, self.neighbors


def iterate_batches(graph: Graph, vertices: NDArray[np.intp]) -> Iterator[Neighborhoods]:
    """Yield the neighborhoods of `vertices`, in batches whose edge tables fit in the CPU cache."""
    cumulative_degrees = np.cumsum(graph.degrees[vertices], dtype=np.int64)
    split_indices = np.searchsorted(
        cumulative_degrees,
        np.arange(
            _EDGES_PER_BATCH,
            cumulative_degrees[-1] if len(cumulative_degrees) else 0,
            _EDGES_PER_BATCH,
        ),
    )
    return (
        Neighborhoods.from_vertices(graph, batch)
        for batch in np.split(vertices, np.unique(split_indices))
    )


def sum_neighbor_values(graph: Graph, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the sum of `values`, shape (n,), in single precision, over each vertex's neighbors."""
    return _core.probes.sum_neighbor_values(graph.core, values.astype(np.float32))
