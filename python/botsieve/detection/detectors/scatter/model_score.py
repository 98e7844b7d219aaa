"""The scatter score for graphs that fit the geometric model.

It estimates the log-likelihood ratio of a neighborhood under a bot and under a benign vertex of
the model. benches/train_weights.py trains the weights.
"""

import hashlib
import json
import math
from importlib.resources import files
from typing import Any

import numpy as np

from botsieve.detection.arrays import Floats, Vertices
from botsieve.graph.keys import compute_sorted_unique
from botsieve.measures.neighborhoods import Neighborhoods, iterate_batches
from botsieve.measures.triangles import LocalTriangles

_WEIGHTS = json.loads(files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))
_V1_DIGEST = "bc99fd2015f4"


def compute_version(weights: dict[str, Any]) -> str:
    """Return a digest of `weights`, or "v1" for those that were released under that name."""
    digest = hashlib.sha256(json.dumps(weights, sort_keys=True).encode()).hexdigest()[:12]
    return "v1" if digest == _V1_DIGEST else digest


VERSION = compute_version(_WEIGHTS)
"""A saved null records this, so a null of other weights is rejected."""

# The weights and saved nulls depend on these constants: changing one requires retraining.
MIN_SCORE = -20.0
"""The lower bound on a candidate's score. Other vertices score below it."""
MAX_EDGE_COUNT = 64
"""A larger neighborhood is subsampled, since this many edges decide the case either way."""
_MIN_PATH_WEIGHTS = np.array([0.3, 0.03, 0.01, 0.003])
"""About the lightest path of 1, 2, 3 and 4 edges, so that one chance path counts for little."""
_DIRECT_EDGE_WEIGHT = 0.3
"""The weight of a direct edge relative to longer paths, whose weights are all below 1."""
_EXPECTED_WEIGHT_OFFSET = 0.01
"""Keeps the ratio of observed to expected path weight finite in a large graph."""
_SUM_SCALE = 10
"""Brings sums over edges to the scale of the other features."""
_MEAN_DEGREE_RANGE, _MIN_CLUSTERING = (1.5, 100), 0.04
_MAX_TWO_EDGE_PATHS, _MAX_FOUR_EDGE_PATHS = 20, 1e5
"""The range of the training set, to which the graph's features are clipped."""
_MAX_TRIANGLE_FRACTION, _MAX_DEVIATIONS = 0.1, 3
"""A bot may have this fraction of a benign vertex's triangles, besides the chance ones."""
_MEAN_DEGREE_BOT_FRACTION = 0.7
"""The fraction of training bots whose degree is the graph's mean, as in the paper."""


class ModelScorer:
    """Scores the neighborhoods of one graph."""

    def __init__(self, triangles: LocalTriangles) -> None:
        self.graph, self._triangles = triangles.graph, triangles
        mean_degree = 2 * self.graph.m / self.graph.n
        self._clustering = max(triangles.compute_clustering(2 * mean_degree + 10), 0.01)
        self._mean_degree = max(mean_degree, 0.1)

    def find_candidates(self) -> Vertices:
        """Return the vertices with few enough triangles to be bots, in ascending order."""
        # By chance a bot has p triangles per pair, and a few local edges must not hide it.
        p, pairs = self._mean_degree / self.graph.n, self._triangles.pairs
        limits = 1 + (p + _MAX_TRIANGLE_FRACTION * self._clustering) * pairs
        limits += _MAX_DEVIATIONS * np.sqrt(p * pairs)
        limits[:2] = -1
        return self._triangles.find_below(np.floor(limits) + 1)[0].astype(np.intp)

    def compute_features(self, neighborhoods: Neighborhoods) -> Floats:
        """Return a row for each neighborhood: sums over its edges, then the graph's features."""
        n, mean_degree = self.graph.n, self._mean_degree
        neighborhoods = neighborhoods.subsample(MAX_EDGE_COUNT)
        counts, sum_edges = neighborhoods.counts, neighborhoods.sum_edges
        _, degrees, weights = neighborhoods.compute_path_weights(self.graph)
        expected = neighborhoods.repeat_per_edge(counts - 1.0) * np.maximum(degrees, 1) / n
        proximity = np.log1p(weights / (expected[:, None] + _MIN_PATH_WEIGHTS))
        total = _DIRECT_EDGE_WEIGHT * weights[:, 0] + weights[:, 1] + weights[:, 2] + weights[:, 3]
        sums = [
            counts,
            sum_edges(degrees == 0),
            sum_edges(np.log((1 + degrees) / (1 + mean_degree))),
            sum_edges(np.log1p(degrees) / (1 + total / (4 * expected + _EXPECTED_WEIGHT_OFFSET))),
            *map(sum_edges, proximity.T),
        ]
        columns = [
            *(np.asarray(column) / _SUM_SCALE for column in sums),
            np.log1p(counts),
            np.log1p(sum_edges(total) / (sum_edges(expected) + _MIN_PATH_WEIGHTS[-1])),
        ]
        graph_features = [
            math.log(np.clip(mean_degree, *_MEAN_DEGREE_RANGE)),
            math.log(max(self._clustering, _MIN_CLUSTERING)),
            math.log1p(min(mean_degree**2 / n, _MAX_TWO_EDGE_PATHS)),
            math.log1p(min(mean_degree**4 / n, _MAX_FOUR_EDGE_PATHS)),
        ]
        return np.column_stack(np.broadcast_arrays(*columns, *graph_features))

    def score_neighborhoods(self, neighborhoods: Neighborhoods) -> Floats:
        """Return the estimated log-likelihood ratio of each neighborhood."""
        hidden, bias, output = (np.array(_WEIGHTS[key]) for key in ("hidden", "bias", "output"))
        features = self.compute_features(neighborhoods)
        # einsum, unlike matmul, starts no threads of its own.
        activations = np.maximum(np.einsum("pf,hf->ph", features, hidden) + bias, 0)
        scores: Floats = np.einsum("ph,h->p", activations, output) + _WEIGHTS["offset"]
        return np.where(neighborhoods.counts > 0, np.maximum(scores, MIN_SCORE), MIN_SCORE).round(4)

    def score_vertices(self) -> Floats:
        """Return a score for each vertex. Those that are no candidates rank by clustering."""
        scores = self._triangles.subtract_clustering_from(MIN_SCORE)
        for batch in iterate_batches(self.graph, self.find_candidates()):
            scores[batch.centers] = self.score_neighborhoods(batch)
        return scores

    def discount_edges_to_suspects(self, scores: Floats, cutoff: float) -> None:
        """Lower `scores`, shape (n,), to exclude the edges to stronger vertices above `cutoff`.

        A benign vertex that several bots picked has scattered neighbors through no act of its own.
        """
        suspects = Neighborhoods.from_vertices(self.graph, np.flatnonzero(scores > cutoff))
        neighbors = compute_sorted_unique(suspects.neighbors)
        # A negative score is already evidence that the vertex is benign.
        vertices = neighbors[scores[neighbors] > min(cutoff, 0)].astype(np.intp)

        def rescore(batch: Neighborhoods) -> Floats:
            original = scores[batch.centers]
            limits = batch.repeat_per_edge(np.maximum(original, cutoff))
            rest = batch.filter_rows(scores[batch.neighbors] <= limits)
            lowered = np.minimum(original, self.score_neighborhoods(rest))
            return np.where(rest.counts < batch.counts, lowered, original)

        scores[vertices] = np.concatenate([*map(rescore, iterate_batches(self.graph, vertices))])


def sample_training_degrees(
    mean_degree: float, n: int, count: int, rng: np.random.Generator
) -> Floats:
    """Return up to `count` bot degrees: most are Poisson(`mean_degree`), the rest log-uniform."""
    log_uniform = np.exp(rng.uniform(math.log(2), math.log(MAX_EDGE_COUNT + 1), count))
    is_poisson = rng.random(count) < _MEAN_DEGREE_BOT_FRACTION
    degrees = np.where(is_poisson, rng.poisson(mean_degree, count), log_uniform)
    return np.minimum(degrees[degrees >= 2], n // 2)
