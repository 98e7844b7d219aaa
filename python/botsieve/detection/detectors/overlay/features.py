"""The features that tell a peer-to-peer botnet from other dense subgraphs."""

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Edges
from botsieve.detection.filters import Filter
from botsieve.detection.groups.new_edges import NewEdges
from botsieve.detection.groups.table import FeatureRow, compute_subnet_excess
from botsieve.detection.search.group import Group
from botsieve.detection.window import Window

_MAX_HUB_COVERAGE = 0.9
"""With more, the members are servers and their clients, or scanners and their targets."""
_BULK_FRACTION, _MIN_SOURCE_FRACTION = 0.8, 1 / 3
"""All peers initiate edges. If so few members initiate the bulk, the rest are a worm's targets."""
_MAX_SUBNET_EXCESS = 1 / 2

FILTERS = (
    Filter("hubs", lambda features: features["hub_coverage"] >= _MAX_HUB_COVERAGE),
    Filter("few_sources", lambda features: features["source_fraction"] < _MIN_SOURCE_FRACTION),
    Filter("subnet_peers", lambda features: features["subnet_excess"] > _MAX_SUBNET_EXCESS),
)


def compute_features(
    traffic: Window | NewEdges, group: Group, edges: Edges, sources: NDArray[np.integer]
) -> FeatureRow:
    """Return the features of `group`, whose `edges` were initiated by `sources`."""
    first, second = traffic.subnets[edges.T]
    fraction = int(np.count_nonzero((first == second) & (first != 0))) / max(len(edges), 1)
    # The correction reads every source, and only matters above the limit.
    if fraction > _MAX_SUBNET_EXCESS:
        fraction = compute_subnet_excess(fraction, traffic.subnets[traffic.is_initiator])
    return {
        "hub_coverage": compute_hub_coverage(edges),
        "source_fraction": count_bulk_sources(sources) / len(group.members),
        "subnet_excess": fraction,
    }


def compute_hub_coverage(edges: Edges) -> float:
    """Return the fraction of `edges` that touch the quarter of their vertices of highest degree."""
    vertices, degrees = np.unique(edges, return_counts=True)
    hubs = vertices[np.argsort(-degrees, kind="stable")[: len(vertices) // 4]]
    return np.count_nonzero(np.isin(edges, hubs).any(axis=1)) / max(len(edges), 1)


def count_bulk_sources(sources: NDArray[np.integer]) -> int:
    """Return the fewest distinct values that make up `_BULK_FRACTION` of `sources`."""
    counts = np.sort(np.unique(sources, return_counts=True)[1])[::-1]
    return int(counts.cumsum().searchsorted(_BULK_FRACTION * len(sources))) + 1
