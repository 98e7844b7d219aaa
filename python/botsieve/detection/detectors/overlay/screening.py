"""A cheap test of whether a flow log's new edges may hold an overlay."""

import math

import numpy as np

from botsieve.detection.arrays import Edges
from botsieve.detection.groups.new_edges import compute_log_binomial
from botsieve.detection.groups.table import compute_same_subnet_fraction
from botsieve.detection.models.baseline import get_history
from botsieve.detection.search.growth import EdgeRates, Search, build_graph
from botsieve.detection.search.seeds import score_unexplained_edges, select_seeds
from botsieve.detection.window import Window

_MAX_SUBNET_FRACTION = 0.1
"""If more pairs of sources share a subnet, so do many of an overlay's edges."""
_MAX_DEGREE_RATIO, _MIN_HUB_DEGREE = 4, 16
"""A server or a scanner has far more edges in one direction than in the other."""


def may_have_overlay(window: Window) -> bool:
    """Return whether some sources are denser than the rest, at uniform rates."""
    history = get_history(window)
    if not len(edges := _select_peer_edges(window)):
        return False
    graph, host_count = build_graph(history.n, edges), history.active_host_count
    degrees = graph.degrees.astype(float)
    rates = EdgeRates(edges, np.full(len(edges), 2 * len(edges) / host_count**2), degrees)
    seeds = select_seeds(score_unexplained_edges(rates, degrees))
    for group in Search(graph, rates, seeds=seeds).find_dense_subgraphs():
        edge_count = int(np.isin(edges, group.members).all(axis=1).sum())
        if _compare_densities(host_count, len(edges), len(group.members), edge_count) > 0:
            return True
    return False


def _select_peer_edges(window: Window) -> Edges:
    """Return the new edges between sources, but for those that would fail an overlay's filters."""
    history = get_history(window)
    edges = history.new.endpoints.T.astype(np.intp)
    edges = edges[history.is_initiator[edges].all(axis=1)]
    degrees = np.sort([np.bincount(side, minlength=history.n) for side in edges.T], axis=0)
    is_hub = degrees[1] > _MAX_DEGREE_RATIO * degrees[0] + _MIN_HUB_DEGREE
    edges = edges[~is_hub[edges].any(axis=1)]
    if compute_same_subnet_fraction(window.subnets[window.is_initiator]) < _MAX_SUBNET_FRACTION:
        first, second = window.subnets[history.vertices[edges.T]]
        edges = edges[(first != second) | (first == 0)]
    return np.asarray(edges, np.intp)


def _compare_densities(host_count: int, peer_edge_count: int, size: int, edge_count: int) -> float:
    """Return the evidence that `size` hosts have `edge_count` of the edges by more than chance."""
    host_count, other_count = max(host_count, size + 1), max(peer_edge_count - edge_count, 1)
    expected = other_count * size**2 / (host_count**2 - size**2)
    excess = max(edge_count - expected, 0)
    log_ratio = edge_count * math.log1p(excess / expected) - excess
    return log_ratio - compute_log_binomial(host_count, size)
