"""Tests of whether a graph is consistent with a fitted torus model."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.graph import Graph
from botsieve.graph.keys import is_in_sorted
from botsieve.measures import proximity, stars
from botsieve.measures.neighborhoods import Neighborhoods
from botsieve.measures.triangles import LocalTriangles

from .torus import Model
from .trimming import TrimmedGraph

# Relative tolerances, in addition to sampling noise, for boundary effects and undetected bots.
_CLUSTERING_TOLERANCE = 0.10
_DEGREE_VARIANCE_TOLERANCE = 0.15
_STAR_TOLERANCE = 0.07
_LONG_EDGE_TOLERANCE = 0.25
MAX_STANDARD_ERRORS = 4.0
_MAX_LOG_RATIO = 1.0
"""Cap on the total tolerance of log(observed / expected), however small the graph is."""
_CLUSTERING_NOISE = 0.1
"""The relative variance of one vertex's local clustering."""
_STAR_NOISE = 0.3
"""The relative standard deviation of one vertex's star size."""

_POISSON_ITERATIONS = 50
"""Fixed-point iterations for the rate of a zero-truncated Poisson distribution."""

_STAR_SAMPLE_PAIRS, _STAR_SAMPLE_SIZE_RANGE = 3e5, (16, 500)
"""The neighbor pairs to examine for the mean star size, and the bounds on the vertices sampled."""
_STAR_KEPT_FRACTION = 0.95
"""The largest stars are trimmed from the mean, because they may belong to bots."""

_MIN_BENIGN_TRIANGLE_RATIO = 0.5
"""A vertex with at least this fraction of its expected triangles is treated as benign."""
_EDGE_SAMPLE_SIZE = 20_000
_PATH_SEARCH_BUDGET = 64
"""The number of edges that the search for one alternative path may visit."""
_NEGLIGIBLE_LONG_EDGE_FRACTION = 0.0005

_REFERENCE_VERTICES_PER_DEGREE = 200, 500
"""The size of the reference sample per unit of mean degree, for d < 4 and for d >= 4. Its
statistics depend on n only through wraparound."""
_REFERENCE_MIN_DEGREE = 20
"""The reference sample is sized for at least this mean degree, to limit its sampling noise."""
_MIN_WRAPAROUND_DIMENSION, _WRAPAROUND_TOLERANCE = 7, 1.5
"""From this dimension, wraparound gives the reference sample fewer long edges than a larger graph,
so the second value replaces `_LONG_EDGE_TOLERANCE`."""


def find_mismatch(trimmed: TrimmedGraph, model: Model) -> str | None:
    """Describe the first statistic in which `trimmed` differs from `model`, or return None."""
    return (
        find_degree_mismatch(trimmed)
        or _find_clustering_mismatch(trimmed, model)
        or _find_star_mismatch(trimmed, model)
        or _find_long_edge_mismatch(trimmed, model)
    )


def _find_clustering_mismatch(trimmed: TrimmedGraph, model: Model) -> str | None:
    observed, expected = trimmed.clustering, model.clustering
    vertex_count = trimmed.degree_histogram.sum()
    standard_error = math.sqrt(1 / trimmed.triangle_count + _CLUSTERING_NOISE / vertex_count)
    if _is_within_tolerance(observed, expected, _CLUSTERING_TOLERANCE, standard_error):
        return None
    return f"its clustering is {observed:.3g}, and d = {model.d} gives {expected:.3g}"


def find_degree_mismatch(trimmed: TrimmedGraph) -> str | None:
    """Compare the degree variance with the binomial's, excluding isolated vertices from both."""
    counts = trimmed.degree_histogram[1:]
    degrees, non_isolated_count = np.arange(1.0, len(counts) + 1), int(counts.sum())
    mean = float((counts * degrees).sum()) / non_isolated_count
    variance = float((counts * (degrees - mean) ** 2).sum()) / non_isolated_count
    rate = mean
    for _ in range(_POISSON_ITERATIONS):
        rate = mean * -math.expm1(-rate)
    expected = mean * (1 + rate - mean) * (1 - trimmed.p)
    # Adjacent vertices have correlated degrees, which reduces the effective sample size.
    standard_error = math.sqrt(2 * (1 + mean * trimmed.clustering) / non_isolated_count)
    if _is_within_tolerance(variance, expected, _DEGREE_VARIANCE_TOLERANCE, standard_error):
        return None
    return f"its degrees have variance {variance:.3g}, where the model has {expected:.3g}"


def _find_star_mismatch(trimmed: TrimmedGraph, model: Model) -> str | None:
    observed, sample_size = _estimate_mean_star_size(trimmed.local_triangles.graph)
    expected = _get_reference_statistics(trimmed, model).mean_star_size
    standard_error = _STAR_NOISE / math.sqrt(sample_size) + _STAR_NOISE / math.sqrt(model.n)
    if _is_within_tolerance(observed, expected, _STAR_TOLERANCE, standard_error):
        return None
    return f"its typical star has {observed:.2f} leaves, where the model has {expected:.2f}"


def _estimate_mean_star_size(graph: Graph) -> tuple[float, int]:
    """Return the trimmed mean greedy star size of sampled vertices, and the sample size."""
    sample_size = int(
        np.clip(_STAR_SAMPLE_PAIRS / (2 * graph.m / graph.n + 1) ** 2, *_STAR_SAMPLE_SIZE_RANGE)
    )
    draws = _core.compute_positions((sample_size, 1, 0.0, 0.0), 0).ravel()
    vertices = np.unique(draws * graph.n).astype(np.uint32)
    query = stars.make_star_query(method="greedy")
    sizes = _core.compute_star_sizes(graph.core, vertices, query)[0]
    sizes = np.sort(sizes[sizes > 0])
    sizes = sizes[: math.ceil(_STAR_KEPT_FRACTION * len(sizes))]
    return (float(sizes.mean()), len(sizes)) if len(sizes) else (1.0, 1)


def _find_long_edge_mismatch(trimmed: TrimmedGraph, model: Model) -> str | None:
    """Compare the fraction of long edges with that of a sample from `model`.

    A few long edges barely affect the other statistics, but two at one vertex resemble a bot.
    """
    long_counts, edge_count = _count_long_edges(trimmed.local_triangles)
    reference = _get_reference_statistics(trimmed, model)
    reference_counts, reference_edge_count = reference.long_edges
    fractions = [
        *zip(long_counts / edge_count, reference_counts / reference_edge_count, strict=True)
    ]
    tolerance = _LONG_EDGE_TOLERANCE
    if model.d >= _MIN_WRAPAROUND_DIMENSION and 2 * reference.n < model.n:
        # Wraparound shortens paths in the smaller reference, so omit the count of FAR edges.
        fractions, tolerance = fractions[1:], _WRAPAROUND_TOLERANCE
    for observed, expected in fractions:
        # An edge may be counted from both endpoints.
        variance = (observed + expected) * (1 / edge_count + 1 / reference_edge_count)
        limit = (1 + tolerance) * expected + _NEGLIGIBLE_LONG_EDGE_FRACTION
        if observed > limit + MAX_STANDARD_ERRORS * math.sqrt(variance):
            return f"{observed:.2%} of its links are long, where the model has {expected:.2%}"
    return None


def _count_long_edges(local_triangles: LocalTriangles) -> tuple[NDArray[np.int64], int]:
    """Count the long edges in a sample of edges between benign vertices.

    Return the counts of edges with no alternative path within the search budget and with none of
    length 1 or 2, as an array of shape (2,), and the sample size.
    """
    graph = local_triangles.graph
    mean_degree = 2 * graph.m / graph.n
    expected_triangles = local_triangles.compute_clustering(2 * mean_degree) * local_triangles.pairs
    min_triangles = _MIN_BENIGN_TRIANGLE_RATIO * expected_triangles
    low_triangle_vertices = local_triangles.find_below(min_triangles)[0]

    def is_benign(vertices: NDArray[np.integer]) -> NDArray[np.bool_]:
        has_high_degree: NDArray[np.bool_] = graph.degrees[vertices] >= round(mean_degree)
        return has_high_degree & ~is_in_sorted(vertices, low_triangle_vertices)

    # About a third of the examined edges have two benign endpoints.
    sampled = np.arange(0, graph.n, 1 + 2 * graph.m // (3 * _EDGE_SAMPLE_SIZE))
    neighborhoods = Neighborhoods.from_vertices(graph, sampled[is_benign(sampled)])
    neighborhoods = neighborhoods.subsample(4 * math.ceil(mean_degree))
    edge_classes = proximity.classify_edges(local_triangles, neighborhoods, _PATH_SEARCH_BUDGET)
    bins = proximity.get_proximity_bins(edge_classes[is_benign(neighborhoods.neighbors)])
    counts = [np.sum(bins <= proximity.FAR), np.sum(bins < proximity.MIN_SHORT_PATH_BIN)]
    return np.array(counts), max(len(bins), 1)


class _ReferenceStatistics(NamedTuple):
    n: int
    mean_star_size: float
    long_edges: tuple[NDArray[np.int64], int]


def _get_reference_statistics(trimmed: TrimmedGraph, model: Model) -> _ReferenceStatistics:
    """Return the statistics of a sample from `model`, with sizes rounded for cache reuse."""
    graph = trimmed.local_triangles.graph
    mean_degree = float(f"{2 * graph.m / graph.n:.2g}")
    vertices_per_degree = _REFERENCE_VERTICES_PER_DEGREE[model.d >= 4]
    n = min(model.n, round(max(mean_degree, _REFERENCE_MIN_DEGREE) * vertices_per_degree))
    return _simulate_reference_statistics(int(float(f"{n:.2g}")), model.d, mean_degree)


@lru_cache(maxsize=256)
def _simulate_reference_statistics(n: int, d: int, mean_degree: float) -> _ReferenceStatistics:
    graph = Model(n, d, mean_degree=min(mean_degree, n)).sample(rng=0).graph
    return _ReferenceStatistics(
        n, _estimate_mean_star_size(graph)[0], _count_long_edges(LocalTriangles(graph))
    )


def _is_within_tolerance(
    observed: float, expected: float, tolerance: float, standard_error: float
) -> bool:
    """Return whether log(observed / expected) is within `tolerance` plus the sampling noise."""
    if min(observed, expected) <= 0:
        return False
    max_log_ratio = min(tolerance + MAX_STANDARD_ERRORS * standard_error, _MAX_LOG_RATIO)
    return abs(math.log(observed / expected)) <= max_log_ratio
