"""The log-likelihood ratio that a fraction of a vertex's edges is random.

Two tables give the probability of each edge class by degree class: one for null samples, whose
neighbors are uniform, and one for benign vertices. With L their ratio, a vertex scores the maximum
over the fraction s of the sum of log(1 - s + s L) over its edges.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.special import log_gamma
from botsieve.detection.arrays import Floats
from botsieve.detection.filters import is_enabled
from botsieve.measures import proximity
from botsieve.measures.neighborhoods import Neighborhoods
from botsieve.measures.proximity import EdgeClasses

MAX_EDGE_COUNT = 512
"""A larger neighborhood is subsampled to this size."""
MAX_EFFECTIVE_EDGE_COUNT = 64
"""A score stops growing at this many edges, because a benign hub's edges are not independent."""
RESCORING_CUTOFF = 3.0
"""Lower scores cannot reach a threshold, so the costly steps skip them."""
_RANDOM_FRACTIONS = np.array([0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 0.97])
"""The grid for s. It stops below 1 to allow for a chance local edge."""
_MAX_LIKELIHOOD_RATIO = 150.0
"""The cap on one edge's ratio: the tables are too small to measure anything rarer."""
_NULL_PSEUDOCOUNT = 0.05
"""The count of an edge class that no null sample had."""
_ADJACENT_CLASS_WEIGHT = 0.3
"""The weight of the null samples of the adjacent degree classes, which halves the noise."""
_MIN_PRIOR_EDGE_COUNT, _PRIOR_EDGE_FRACTION = 200, 0.02
"""A degree class is shrunk to the one below it with this weight, in edges or as a fraction.

The fraction keeps many bots of one rare degree from defining that class in a large graph.
"""
_MISFIT_CONCENTRATION, _MISFIT_ALLOWANCE, _MISFIT_PENALTY = 10.0, 2.0, 5.0
"""Few null samples exceed the allowance, and the penalty cancels edges that are all alike."""

EDGE_CLASS_COUNT = 2 * proximity.EDGE_CLASS_COUNT
"""Each class of `proximity.classify_edges`, for neighbors outside and inside the view's stratum."""
_STRATA = np.arange(EDGE_CLASS_COUNT) // proximity.EDGE_CLASS_COUNT
_PROXIMITY_BINS = proximity.get_proximity_bins(np.arange(EDGE_CLASS_COUNT))
_DEGREE_BINS = proximity.get_degree_bins(np.arange(EDGE_CLASS_COUNT))
_COARSE_PROXIMITY_BINS = np.searchsorted(
    [proximity.LEAF, proximity.FAR, proximity.MIN_SHORT_PATH_BIN - 1], _PROXIMITY_BINS
)
"""Leaf, no path, long path and short path. In a regular graph, finer bins shift with the degree."""


class ClassifiedEdges(NamedTuple):
    neighborhoods: Neighborhoods
    classes: EdgeClasses
    """One for each edge of `neighborhoods`."""

    def take_rows(self, indices: NDArray[np.intp]) -> ClassifiedEdges:
        edge_indices = self.neighborhoods.get_edge_indices(indices)
        return ClassifiedEdges(self.neighborhoods.take_rows(indices), self.classes[edge_indices])

    def count_classes(self, edge_weights: Floats) -> Floats:
        """Return the total of `edge_weights` by degree class (rows) and edge class (columns)."""
        rows = self.neighborhoods.repeat_per_edge(classify_degrees(self.neighborhoods.counts))
        cells = rows.astype(np.intp) * EDGE_CLASS_COUNT + self.classes
        counts = np.bincount(cells, edge_weights, DEGREE_CLASS_COUNT * EDGE_CLASS_COUNT)
        return counts.astype(np.float64).reshape(DEGREE_CLASS_COUNT, EDGE_CLASS_COUNT)


def classify_degrees(degrees: NDArray[np.integer]) -> NDArray[np.uint8]:
    """Return floor(2 log2(degree)), with each degree clipped to 1..`MAX_EDGE_COUNT`."""
    squares = np.square(np.clip(degrees, 1, MAX_EDGE_COUNT), dtype=np.float32)
    classes: NDArray[np.uint8] = (np.frexp(squares)[1] - 1).astype(np.uint8)
    return classes


DEGREE_CLASS_COUNT = int(classify_degrees(np.array([MAX_EDGE_COUNT]))[0]) + 1


class Mixture:
    def __init__(self, null_counts: Floats, benign_counts: Floats, *, pooled: bool = False) -> None:
        """Fit to two `count_classes` tables. If `pooled`, all degree classes share one ratio."""
        padded = np.pad(null_counts, ((1, 1), (0, 0)))
        adjacent_counts = padded[2:] + padded[:-2]
        counts = null_counts + _ADJACENT_CLASS_WEIGHT * adjacent_counts + _NULL_PSEUDOCOUNT
        self._null: Floats = counts / counts.sum(axis=1, keepdims=True)
        self._benign = _estimate_benign_probabilities(self._null, benign_counts, pooled)
        self._ratios = np.minimum(self._null / self._benign, _MAX_LIKELIHOOD_RATIO)
        if is_enabled("scatter_leaves"):
            # A leaf belongs to its only neighbor, however rare leaves are elsewhere.
            is_leaf = _PROXIMITY_BINS == proximity.LEAF
            self._ratios[:, is_leaf] = np.minimum(self._ratios[:, is_leaf], 1)
        self._terms = np.log1p(_RANDOM_FRACTIONS * (self._ratios[:, :, None] - 1))
        self._size_weights = _compute_size_weights((self._null * self._terms[:, :, -1]).sum(axis=1))

    def compute_log_ratios(self, edges: ClassifiedEdges) -> Floats:
        """Return each neighborhood's score before the misfit penalty."""
        totals = self._maximize(edges)[0]
        return (totals * self._size_weights[edges.neighborhoods.counts]).round(4)

    def compute_scores(self, edges: ClassifiedEdges) -> Floats:
        """Return each neighborhood's score, penalized if its random edges are not uniform."""
        totals = self._maximize(edges)[0]
        if is_enabled("scatter_misfit"):
            rows = np.flatnonzero(totals > RESCORING_CUTOFF)
            excess = self._compute_misfit(edges.take_rows(rows)) - _MISFIT_ALLOWANCE
            totals[rows] -= _MISFIT_PENALTY * np.maximum(excess, 0)
        return (totals * self._size_weights[edges.neighborhoods.counts]).round(4)

    def compute_responsibilities(self, edges: ClassifiedEdges) -> Floats:
        """Return each edge's posterior probability of being random."""
        repeat, counts = edges.neighborhoods.repeat_per_edge, edges.neighborhoods.counts
        fractions = repeat(_RANDOM_FRACTIONS[self._maximize(edges)[1]])
        random = fractions * self._ratios[repeat(classify_degrees(counts)), edges.classes]
        responsibilities: Floats = random / (random + 1 - fractions)
        return responsibilities

    def estimate_distant_fractions(self, degrees: NDArray[np.integer]) -> Floats:
        """Return the fraction of neighbors with no short path to another, for benign `degrees`."""
        fractions = self._benign[:, _PROXIMITY_BINS < proximity.MIN_SHORT_PATH_BIN].sum(axis=1)
        return np.asarray(fractions[classify_degrees(degrees)])

    def _compute_misfit(self, edges: ClassifiedEdges) -> Floats:
        """Return how far the random edges depart from the null table, in their worst marginal."""
        neighborhoods, weights = edges.neighborhoods, self.compute_responsibilities(edges)
        degree_classes = classify_degrees(neighborhoods.counts)
        edge_rows = neighborhoods.repeat_per_edge(np.arange(len(degree_classes)))

        def test_marginal(bins: NDArray[np.integer]) -> Floats:
            marginals = np.array([np.bincount(bins, row) for row in self._null], np.float64)
            keys = edge_rows * EDGE_CLASS_COUNT + bins[edges.classes]
            cells, cell_indices = np.unique(keys, return_inverse=True)
            rows, columns = np.divmod(cells, EDGE_CLASS_COUNT)
            counts = np.bincount(cell_indices, weights).astype(np.float64)
            probabilities = marginals[degree_classes[rows], columns]
            return compute_overdispersion(rows, counts, probabilities, len(degree_classes))

        # A bot's own edges close triangles, so only a deficit of the stratum is a misfit.
        expected = (self._null @ _STRATA)[degree_classes] * neighborhoods.sum_edges(weights)
        has_deficit = neighborhoods.sum_edges(weights * _STRATA[edges.classes]) < expected
        misfits = [test_marginal(_COARSE_PROXIMITY_BINS), test_marginal(_DEGREE_BINS)]
        return np.asarray(np.max([*misfits, test_marginal(_STRATA) * has_deficit], axis=0))

    def _maximize(self, edges: ClassifiedEdges) -> tuple[Floats, NDArray[np.uint8]]:
        """Return each neighborhood's highest sum, and the index of the fraction that gives it."""
        counts = edges.neighborhoods.counts
        return _core.probes.maximize_column_sums(
            classify_degrees(counts), counts, edges.classes, self._terms
        )


def compute_overdispersion(
    rows: NDArray[np.intp], counts: Floats, probabilities: Floats, row_count: int
) -> Floats:
    """Return each row's log-likelihood ratio of a Dirichlet-multinomial to a multinomial.

    `rows`, `counts` and `probabilities` have one entry for each nonzero cell.
    """
    prior = _MISFIT_CONCENTRATION * probabilities
    terms = log_gamma(counts + prior) - log_gamma(prior) - counts * np.log(probabilities)
    totals, sums = (np.bincount(rows, values, row_count) for values in (counts, terms))
    ratios: Floats = (
        sums + math.lgamma(_MISFIT_CONCENTRATION) - log_gamma(_MISFIT_CONCENTRATION + totals)
    )
    return ratios


def _compute_size_weights(null_means: Floats) -> Floats:
    """Return a factor by edge count that caps a null sample at `MAX_EFFECTIVE_EDGE_COUNT` edges.

    `null_means` is the mean term of a null sample's edge, by degree class.
    """
    sizes = np.arange(MAX_EDGE_COUNT + 1)
    means = null_means[classify_degrees(sizes)]
    gains = np.divide(
        means[MAX_EFFECTIVE_EDGE_COUNT], means, out=np.ones_like(means), where=means > 0
    )
    weights: Floats = gains.clip(min=1) * MAX_EFFECTIVE_EDGE_COUNT / sizes.clip(min=1)
    return np.minimum(weights, 1)


def _estimate_benign_probabilities(null: Floats, counts: Floats, pooled: bool) -> Floats:
    """Return P(neighbor's stratum and degree) * P(proximity | both), by degree class.

    The factors are smoothed apart, so that a dense subgraph does not set the norm for neighbors
    of a type that it does not contain.
    """
    shape = DEGREE_CLASS_COUNT, 2, _core.probes.PROXIMITY_BINS, _core.probes.DEGREE_BINS
    null, counts = null.reshape(shape), counts.reshape(shape)
    null_types, type_counts = (table.sum(axis=2, keepdims=True) for table in (null, counts))
    prior_count = np.array(max(_MIN_PRIOR_EDGE_COUNT, _PRIOR_EDGE_FRACTION * counts[1:].sum()))
    by_class = _smooth_counts(null_types, type_counts, (1, 3), prior_count, pooled)
    overall = _smooth_counts(null_types, type_counts, (1, 3), prior_count, pooled=True)
    conditional = _smooth_counts(null / null_types, counts, 2, prior_count * overall[-1], pooled)
    # A neighbor type that is common in the graph is no evidence against a vertex of rare degree.
    probabilities = np.maximum(by_class, overall) * conditional
    return probabilities.reshape(DEGREE_CLASS_COUNT, EDGE_CLASS_COUNT)


def _smooth_counts(
    null: Floats, counts: Floats, axes: int | tuple[int, ...], prior_count: Floats, pooled: bool
) -> Floats:
    """Return probabilities along `axes`, with each class's ratio to `null` shrunk to the last."""
    expected = counts.sum(axis=axes, keepdims=True) * null
    # A vertex of degree 1 has no second neighbor, so it has no information about proximity.
    prior_ratio = (counts[1:].sum(axis=0) + 1) / (expected[1:].sum(axis=0) + 1)
    probabilities = np.empty_like(counts)
    for index, null_row in enumerate(null[:, None]):
        ratio = prior_ratio / (null_row * prior_ratio).sum(axis=axes, keepdims=True)
        if not pooled or not index:
            # The pseudocount keeps a class that is too rare to expect from looking absent.
            prior = prior_count * null_row + 1
            ratio = (counts[index] + prior * ratio) / (expected[index] + prior)
            prior_ratio = ratio if index else prior_ratio
        probabilities[index] = null_row * ratio / (null_row * ratio).sum(axis=axes, keepdims=True)
    return probabilities
