"""Benign edge rates from a graph's own degrees and short paths, computed on demand."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.detection.arrays import Floats, Vertices
from botsieve.graph import Graph
from botsieve.graph.keys import concatenate_ranges, pack_pairs

MAX_PATH_LENGTH = 3
_MAX_WALK_DEGREE, _THIRD_STEP_SAMPLE_SIZE = 500, 32
"""Limits on the walks. Two neighbors of a hub have little in common."""
_FITTED_ARC_COUNT, _ITERATION_COUNT, _MIN_WEIGHT = 2000, 30, 0.01
"""The EM fit of the mixture weights, none of which may reach 0."""


class LocalRates:
    """An *arc* is an edge in one direction, at its index in the adjacency lists."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        offsets, self.targets = graph.core.adjacency()
        self._offsets = offsets.astype(np.intp)
        self.degrees = np.diff(self._offsets)
        self.sources = np.repeat(np.arange(graph.n, dtype=np.uint32), self.degrees)
        self._component_cache = np.full((len(self.targets), MAX_PATH_LENGTH), np.nan, np.float32)

    def find_arcs(self, sources: Vertices) -> NDArray[np.intp]:
        return concatenate_ranges(self._offsets[sources], self.degrees[sources])

    def find_reverse_arcs(self, arcs: NDArray[np.intp]) -> NDArray[np.intp]:
        return self._keys.searchsorted(pack_pairs(self.targets[arcs], self.sources[arcs]))

    def compute_rates(self, arcs: NDArray[np.intp], path_length: int) -> Floats:
        """Return the rates in a mixture of the Chung-Lu model and walks of up to `path_length`."""
        if len(missing := arcs[np.isnan(self._component_cache[arcs, 0])]):
            self._component_cache[missing] = self._compute_components(missing)
        return np.asarray(self._component_cache[arcs, :path_length] @ self._weights[path_length])

    @cached_property
    def _keys(self) -> NDArray[np.uint64]:
        return pack_pairs(self.sources, self.targets)

    @cached_property
    def _weights(self) -> dict[int, Floats]:
        step = -(-len(self.sources) // _FITTED_ARC_COUNT)
        sample = self._compute_components(np.arange(0, len(self.sources), step))
        return {
            length: fit_mixture_weights(sample[:, :length]) + _MIN_WEIGHT
            for length in range(1, MAX_PATH_LENGTH + 1)
        }

    def _compute_components(self, arcs: NDArray[np.intp]) -> Floats:
        """Return each arc's rate by degree, and by walks of two and of three other edges."""
        sources, targets, core = self.sources[arcs], self.targets[arcs], self.graph.core
        walks = _core.novelty.compute_walk_probabilities(
            core, core, sources, targets, _MAX_WALK_DEGREE, _THIRD_STEP_SAMPLE_SIZE
        )
        by_degree = self.degrees[targets] / max(len(self.targets), self.graph.n)
        return np.asarray(
            np.column_stack([by_degree, walks[:, [1, 3]]]) * self.degrees[sources, None]
        )


def fit_mixture_weights(likelihoods: Floats) -> Floats:
    """Return the maximum-likelihood weights for (samples, components) `likelihoods`, by EM."""
    weights = np.ones(likelihoods.shape[1])
    for _ in range(_ITERATION_COUNT):
        joint = likelihoods * weights
        weights = (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0)
    return weights
