"""The average distance between connected vertices (eq. 3)."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError, SlowComputationWarning
from botsieve._support.execution import TaskExecutor, run_partitioned
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph

# The n * m of a geometric graph whose exact search takes one thread about an hour.
_WORK_PER_THREAD_HOUR = 1e13


@dataclass(frozen=True)
class Distance:
    """The result of `average_distance`.

    Attributes
    ----------
    mean
        The mean number of edges on a shortest path.
    stderr
        The standard error of an estimate; 0 when exact.
    pairs
        The number of connected, unordered pairs in the whole graph.

    Examples
    --------
    >>> bs.average_distance([(0, 1), (2, 3)])
    Distance(mean=1.0, stderr=0.0, pairs=2)
    """

    mean: float
    stderr: float
    pairs: int


def average_distance(
    graph: GraphLike,
    *,
    sources: int | None = None,
    rng: checks.RandomState = None,
    executor: TaskExecutor | None = None,
) -> Distance:
    """Compute the mean shortest-path length over the connected pairs of all components.

    The exact search uses multi-source BFS [1]_, or contraction hierarchies [2]_ on large, flat
    components.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.
    sources
        If given, estimate the mean from this many random vertices, at least 2. The standard
        error is reliable from a few dozen sources.
    rng
        A seed or a NumPy generator for sampling the sources.
    executor
        A `concurrent.futures` executor or a Dask client, to distribute the exact search. An
        executor gets one task for each thread that `threads` allows.

    Returns
    -------
    Distance

    Warns
    -----
    RuntimeWarning
        A `SlowComputationWarning`, if a local exact search may take hours. The search still runs.

    References
    ----------
    .. [1] Then et al., "The More the Merrier: Efficient Multi-Source Graph Traversal", PVLDB 8,
       2014.
    .. [2] Geisberger et al., "Contraction Hierarchies: Faster and Simpler Hierarchical Routing
       in Road Networks", WEA 2008.

    Examples
    --------
    >>> bs.average_distance([(0, 1), (1, 2), (2, 3), (3, 4)])
    Distance(mean=2.0, stderr=0.0, pairs=10)
    """
    graph = as_graph(graph)
    if sources is not None:
        sources = checks.check_integer("sources", sources, 2)
        if executor is not None:
            raise InputError("executor applies only to the exact search; omit sources or executor")
    if graph.m == 0:
        raise InputError("graph has no connected pairs, so it has no average distance")
    if sources is not None and sources < np.count_nonzero(graph.degrees):
        return _estimate_from_sources(graph, sources, checks.make_generator(rng))
    if executor is None:
        if is_exact_search_slow(graph):
            message = (
                f"the exact average distance of {graph} may take hours; "
                "sources=256 estimates it, with a standard error"
            )
            warnings.warn(message, SlowComputationWarning, stacklevel=2)
        distance_sum, pair_count = _sum_partition_distances(graph, 0, 1)
    else:
        distance_sum, pair_count = map(
            sum, zip(*run_partitioned(executor, _sum_partition_distances, graph), strict=True)
        )
    return Distance(distance_sum / pair_count, 0.0, pair_count // 2)


def is_exact_search_slow(graph: Graph) -> bool:
    """Return whether the exact search may take over an hour at the current thread limit."""
    limit = _WORK_PER_THREAD_HOUR * _core.get_thread_count()
    if graph.n * graph.m <= limit:
        return False
    # Each component is searched separately, and a forest needs no search.
    sizes = _core.compute_component_sizes(graph.core).astype(np.float64)
    # The sum of 1 / size is the number of components, and a forest has n minus that many edges.
    is_forest = graph.m < graph.n - (1 / sizes).sum() + 0.5
    return bool(not is_forest and (sizes * graph.degrees).sum() / 2 > limit)


def _sum_partition_distances(graph: Graph, partition: int, partition_count: int) -> tuple[int, int]:
    """Return the distance sum and the count of ordered pairs for one partition of the sources."""
    return _core.sum_all_distances(graph.core, partition, partition_count)


def _estimate_from_sources(graph: Graph, source_count: int, rng: np.random.Generator) -> Distance:
    """Estimate the average distance from `source_count` sampled sources.

    Each source is drawn in proportion to the number of vertices it reaches, so the mean is
    unbiased. Uniform sampling could miss one large component among many small ones.
    """
    reachable_counts = _core.compute_component_sizes(graph.core) - np.uint32(1)
    non_isolated_count = int(np.count_nonzero(reachable_counts))
    if reachable_counts.max() + 1 == non_isolated_count:
        # One component, so the weights are equal and sampling is without replacement.
        sources = np.flatnonzero(reachable_counts)[
            rng.choice(non_isolated_count, source_count, replace=False)
        ]
        population_correction = 1 - source_count / non_isolated_count
    else:
        cumulative = np.cumsum(reachable_counts, dtype=np.int64)
        sources = np.searchsorted(
            cumulative, rng.integers(cumulative[-1], size=source_count), "right"
        )
        population_correction = 1.0
    sums = _core.sum_distances_from(graph.core, sources.astype(np.uint32))
    pair_count = int(reachable_counts.sum(dtype=np.uint64))
    means = sums[:, 0] / sums[:, 1]
    # Center on the first value, so that equal means give a standard error of exactly 0.
    offsets = means - means[0]
    stderr = math.sqrt(offsets.var(ddof=1) / source_count * population_correction)
    return Distance(float(means[0] + offsets.mean()), stderr, pair_count // 2)
