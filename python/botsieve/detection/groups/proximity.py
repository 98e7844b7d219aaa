"""The proximity test: whether a group's members, without its edges, are like random vertices.

Each member is ranked among null samples by its proximity to the other members. A bot's rank is
uniform, and that of a benign group's member is Beta(shape, 1).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from botsieve import _core
from botsieve.detection.arrays import Floats
from botsieve.detection.filters import is_enabled
from botsieve.detection.search.group import Group
from botsieve.detection.window import Window
from botsieve.graph.labels import Indices

_BENIGN_SHAPE = 0.2
"""The shape of a benign member's rank: half of them are nearer than 97% of the null samples."""
_GEOMETRIC_SHAPE, _MIN_GEOMETRIC_EVIDENCE = 0.1, 500
"""No edge of the paper's model is long, so its benign groups with this evidence are nearer."""
_MIN_RANK = 0.04
"""Two members that happen to be near are one coincidence, so neither gets a lower rank."""
_SCREENING_SAMPLE_COUNT, _SAMPLE_COUNT = 64, 1024
"""Enough null samples to reject most groups; and to make a score independent of the sample."""


@dataclass(frozen=True, eq=False)
class Proximity:
    distance_ranks: Floats
    """For each member, the fraction of the null samples that are nearer to the other members."""
    degree_ranks: Floats
    """For each member, the fraction of the null samples with fewer edges outside the group."""
    outer_degrees: Floats
    """For each member, its edges outside the group."""
    sample_count: int
    edge_count: float
    """The number of the group's edges that are evidence."""
    log_ratio: float
    """The log-likelihood ratio of random vertices against the members of a benign group."""


def compute_proximities(window: Window, groups: Sequence[Group]) -> list[Proximity]:
    """Test each of `groups`, with the full null sample only if it passes with a small one."""
    results = _run_tests(window, groups, _SCREENING_SAMPLE_COUNT)
    indices = [index for index, result in enumerate(results) if result.log_ratio > 0]
    retested = _run_tests(window, [groups[index] for index in indices], _SAMPLE_COUNT)
    for index, result in zip(indices, retested, strict=True):
        results[index] = result
    return results


def compute_log_ratio(distance_ranks: Floats, shape: float) -> float:
    """Return the log-likelihood ratio of uniform `distance_ranks` against Beta(`shape`, 1)."""
    log_ranks = np.log(np.maximum(distance_ranks, _MIN_RANK))
    return float(((1 - shape) * log_ranks - math.log(shape)).sum())


def compute_midranks(values: Floats, sample: Floats) -> Floats:
    """Return the mid-rank of each of `values` in `sample`, strictly between 0 and 1."""
    sample = np.sort(sample)
    doubled_ranks = sample.searchsorted(values, "left") + sample.searchsorted(values, "right")
    return np.asarray((doubled_ranks + 1) / (2 * len(sample) + 2))


def _run_tests(window: Window, groups: Sequence[Group], sample_count: int) -> list[Proximity]:
    if not groups:
        return []
    graph, results = window.graph, []
    queries = [
        [
            group.members.astype(np.uint32),
            group.targets.astype(np.uint32),
            _select_null_samples(window, group, sample_count),
        ]
        for group in groups
    ]
    for group, rows in zip(
        groups, _core.groups.compute_proximities(graph.core, queries), strict=True
    ):
        size, (outer_degrees, proximities) = len(group.members), rows.T
        # A vertex with no other edge is as near to the group as possible.
        distances = np.where(outer_degrees > 0, -proximities, -np.inf)
        distance_ranks = compute_midranks(distances[:size], distances[size:])
        degree_ranks = compute_midranks(outer_degrees[:size], outer_degrees[size:])
        endpoint_count = float(graph.degrees[group.members].sum() - outer_degrees[:size].sum())
        # The clients of any one vertex share it, so a member's first target is not evidence.
        edge_count = max(endpoint_count - size if len(group.targets) else endpoint_count / 2, 1)
        is_local = group.evidence >= _MIN_GEOMETRIC_EVIDENCE and window.is_geometric
        shape = _GEOMETRIC_SHAPE if is_local and is_enabled("geometric_shape") else _BENIGN_SHAPE
        log_ratio = compute_log_ratio(distance_ranks, shape)
        results.append(
            Proximity(
                distance_ranks,
                degree_ranks,
                outer_degrees[:size],
                len(rows) - size,
                edge_count,
                log_ratio,
            )
        )
    return results


def _select_null_samples(window: Window, group: Group, count: int) -> Indices:
    samples = window.get_cached(_sample_initiators)[:count]
    return samples[~np.isin(samples, np.append(group.members, group.targets))]


def _sample_initiators(window: Window) -> Indices:
    """Return a fixed random sample of the initiators, without replacement."""
    is_included = window.is_initiator
    size = int(np.count_nonzero(is_included))
    ranks = np.random.default_rng(0).choice(size, min(size, _SAMPLE_COUNT), replace=False)
    # Ranks become indices by counting the excluded vertices, which are few in the largest graphs.
    excluded = np.flatnonzero(~is_included)
    ranks += (excluded - np.arange(len(excluded))).searchsorted(ranks, "right")
    return ranks.astype(np.uint32)
