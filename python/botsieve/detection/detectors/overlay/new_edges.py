"""Overlays among the edges that the baseline does not have."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.filters import Filter, is_enabled
from botsieve.detection.groups.new_edges import ARRIVAL_FILTER, NewEdges, compute_log_binomial
from botsieve.detection.groups.table import FeatureRow, GroupModel
from botsieve.detection.interface import Support
from botsieve.detection.search.group import Group, drop_duplicates
from botsieve.detection.search.growth import EdgeRates, Search
from botsieve.detection.search.merging import split_group
from botsieve.detection.search.seeds import score_unexplained_edges, select_seeds

from .features import FILTERS, compute_features

_MIN_SIZE = 6
"""Any few hosts that meet are a small clique."""
_PRUNING_ROUND_COUNT = 4
_SELECTION_FACTOR = 2
"""The search favors a scanner's targets, so it reaches members this much more often than others."""
_FLOW_LOG_FILTERS = (
    Filter("known_community", lambda x: x["old_closure"] > 1 / 2),
    Filter("ordinary_services", lambda x: x["ordinary_fraction"] > 1 / 2),
)


def find_groups(new: NewEdges) -> list[Group]:
    """Search the edges between initiators, at the rates that their endpoints' history predicts."""
    graph, indices, expected_counts = new.graph, new.peer_edge_indices, new.expected_counts
    endpoint_counts = expected_counts.ravel()[new.window.features.rows[:, indices]]
    edge_rates = (new.partner_probabilities[:, indices] * endpoint_counts).mean(axis=0)
    rates = EdgeRates(new.edges[indices], edge_rates, expected_counts.sum(axis=1))
    seeds = select_seeds(score_unexplained_edges(rates, graph.degrees.astype(float)))
    groups = drop_duplicates(Search(graph, rates, seeds=seeds).find_dense_subgraphs())
    parts = (_prune_members(new, part) for group in groups for part in split_group(graph, group))
    return [part for part in parts if len(part.members) >= _MIN_SIZE]


def _prune_members(new: NewEdges, group: Group) -> Group:
    """Drop the members whose edges are explained by the full model, or by uniform scanning.

    The full model allows for larger bursts than the search does, and for trends.
    """
    for _ in range(_PRUNING_ROUND_COUNT if is_enabled("member_pruning") else 0):
        indices, members = new.find_edge_indices(group), group.members
        if (size := len(members)) < _MIN_SIZE or not len(indices):
            break
        other_count = max(int(np.count_nonzero(new.is_initiator)) - size, size)
        mean_peers = 2 * len(indices) / size
        log_ratios = new.compute_member_log_ratios(indices, _estimate_rate(new, indices, size))
        log_ratios = log_ratios[members]
        inner_degrees = np.bincount(new.edges[indices].ravel(), minlength=new.graph.n)[members]
        if is_enabled("scanning_members"):
            expected_degrees = new.expected_counts[members].sum(axis=1)
            excess_degrees = new.peer_degrees[members] - inner_degrees - 2 * expected_degrees
            scan_rates = _SELECTION_FACTOR * np.maximum(excess_degrees, 1e-9) / other_count
            scan_ratios = inner_degrees * np.log1p(mean_peers / size / scan_rates)
            log_ratios = np.minimum(log_ratios, scan_ratios)
        log_odds = log_ratios - mean_peers + np.log(size / other_count)
        is_kept = log_odds > 0
        order = np.argsort(-log_odds, kind="stable")
        group = replace(group, members=members[order[is_kept[order]]])
        if is_kept.all():
            break
    return group


def _estimate_rate(new: NewEdges, indices: NDArray[np.intp], size: int) -> float:
    """Return the rate of each possible edge among `size` members, in each direction if any."""
    return 2 * len(indices) / (size * (size - 1)) / new.window.features.role_count


def compute_new_edge_features(new: NewEdges, group: Group) -> FeatureRow:
    edges = new.edges[indices := new.find_edge_indices(group)]
    sources = edges[:, 0] if new.model.history.is_directed else edges.ravel()
    return {
        **compute_features(new, group, edges, sources),
        **new.compute_arrival_features(group),
        **_compute_port_features(new, group, new.window.edges.port[indices]),
    }


def _compute_port_features(new: NewEdges, group: Group, ports: NDArray[np.int32]) -> FeatureRow:
    """Compare the `ports` of the group's edges with those of the earlier edges.

    An overlay has one protocol or ports of its own, where a department has a mix of ordinary
    services. Peers that exchange updates have one protocol too, but most of their old peers on its
    port are in the group, as they keep to their network segment.
    """
    values, counts = np.unique(ports, return_counts=True)
    if (main_port := values[counts.argmax()]) < 0:
        return {"old_closure": 0.0, "ordinary_fraction": 0.0}
    old = new.earlier[np.flatnonzero(new.earlier.port == main_port)]
    peers = old.target[np.isin(old.source, group.members) & new.is_initiator[old.target]]
    is_ordinary = (values != main_port) & np.isin(values, new.earlier.port, kind="table")
    return {
        "old_closure": np.isin(peers, group.members).sum() / max(len(peers), len(group.members)),
        "ordinary_fraction": counts[is_ordinary].sum() / len(ports),
    }


def compute_evidence(new: NewEdges, group: Group) -> float:
    """Return the log-likelihood ratio of an overlay, minus the log of the number of such sets."""
    indices, size = new.find_edge_indices(group), len(group.members)
    rate = _estimate_rate(new, indices, size)
    # Each edge is scored at both of its endpoints.
    log_ratio = new.compute_log_ratio(indices, rate, np.ones((2, len(indices)), bool)) / 2
    host_count = new.model.history.active_host_count
    return log_ratio - len(indices) - compute_log_binomial(host_count, size)


def describe_group(new: NewEdges, group: Group) -> Support:
    edges, expected = new.edges[new.find_edge_indices(group)], new.window.expected_counts
    volumes, totals = expected[group.members].sum(axis=0), expected.sum(axis=0)
    metrics = {
        "group_size": len(group.members),
        "edges": len(edges),
        "expected_edges": float(volumes[0] * volumes[-1] / totals.sum() * len(totals) ** 2 / 2),
    }
    return Support(edges, metrics)


GROUP_MODEL = GroupModel[NewEdges](
    find_groups,
    compute_new_edge_features,
    [*FILTERS, ARRIVAL_FILTER, *_FLOW_LOG_FILTERS],
    describe_group,
)
