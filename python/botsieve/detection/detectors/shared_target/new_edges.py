"""Shared targets among the edges that the baseline does not have."""

import numpy as np

from botsieve.detection.arrays import Mask
from botsieve.detection.filters import Filter
from botsieve.detection.groups.new_edges import ARRIVAL_FILTER, NewEdges, compute_log_binomial
from botsieve.detection.groups.table import (
    FeatureRow,
    GroupModel,
    compute_same_subnet_fraction,
    compute_subnet_excess,
)
from botsieve.detection.interface import Support
from botsieve.detection.search.centers import MIN_TARGET_DEGREE
from botsieve.detection.search.group import Group, restrict_members
from botsieve.detection.search.growth import EdgeRates, Search
from botsieve.graph.keys import pack_pairs

from .features import FILTERS, compute_page_load_fraction


def find_groups(new: NewEdges) -> list[Group]:
    """Search at rates that are conditional on each target's number of new clients."""
    features, history, edges = new.window.features, new.model.history, new.window.edges
    counts = features.counts[features.rows]
    sides, columns = (counts[1] >= counts[0]).astype(np.intp), np.arange(len(edges))
    if history.is_directed:
        sides[edges.reply_time != edges.first] = 1
    edge_rates = (new.partner_probabilities * counts)[sides, columns]
    rates = EdgeRates(new.edges, edge_rates, new.window.expected_counts.sum(axis=1))
    centers = np.flatnonzero(np.bincount(new.edges[columns, sides]) >= MIN_TARGET_DEGREE)

    def is_client(group: Group) -> Mask:
        indices = new.find_edge_indices(group)
        if not history.is_directed:
            return new.is_initiator[group.members]
        is_mutual = edges.reply_time[indices] == edges.first[indices]
        return np.isin(group.members, [*edges.source[indices], *edges.target[indices[is_mutual]]])

    search = Search(new.graph, rates, centers, host_count=history.active_host_count)
    return restrict_members(search.find_bicliques(), is_client)


def compute_features(new: NewEdges, group: Group) -> FeatureRow:
    edges = new.window.edges[new.find_edge_indices(group)]
    is_external = bool(new.is_internal[group.targets].mean() < 1 / 2)
    fraction = compute_same_subnet_fraction(new.subnets[group.members])
    return {
        **new.compute_arrival_features(group),
        "client_fraction": len(edges) / _count_target_edges(new, group),
        "page_load_fraction": is_external
        and compute_page_load_fraction(edges.source, edges.first, edges.count),
        "known_prefix_fraction": is_external and _compute_known_prefix_fraction(new, group),
        "subnet_excess": compute_subnet_excess(fraction, new.subnets[new.is_initiator]),
    }


def compute_evidence(new: NewEdges, group: Group) -> float:
    """Return the log-likelihood ratio of a biclique, minus the log of the number of such sets.

    Only the targets' endpoints are scored: a popular new target is no evidence, but the same
    clients at several are.
    """
    indices, history = new.find_edge_indices(group), new.model.history
    rate = len(indices) / (len(group.members) * len(group.targets))
    log_ratio = new.compute_log_ratio(indices, rate, np.isin(new.edges[indices].T, group.targets))
    log_set_count = compute_log_binomial(history.active_host_count, len(group.members))
    log_set_count += compute_log_binomial(len(history.hosts), len(group.targets))
    return log_ratio - len(indices) - log_set_count


def describe_group(new: NewEdges, group: Group) -> Support:
    edges = new.edges[new.find_edge_indices(group)]
    metrics = {
        "group_size": len(group.members),
        "edges": len(edges),
        "target_edges": _count_target_edges(new, group),
    }
    return Support(edges, metrics, group.targets)


def _count_target_edges(new: NewEdges, group: Group) -> int:
    """Return the number of the targets' edges, earlier and new."""
    return int((new.earlier_degrees[group.targets] + new.graph.degrees[group.targets]).sum())


def _compute_known_prefix_fraction(new: NewEdges, group: Group) -> float:
    """Return the fraction of the edges whose source used the target's subnet earlier."""
    edges, earlier = new.window.edges[new.find_edge_indices(group)], new.earlier
    prefixes = np.setdiff1d(new.subnets[group.targets], [np.uint64(0)])
    is_in_prefixes = np.isin(new.subnets, prefixes)

    def pack_prefixes(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(is_in_prefixes[targets])
        return pack_pairs(sources[rows], prefixes.searchsorted(new.subnets[targets[rows]]))

    known = pack_prefixes(earlier.source, earlier.target)
    return np.count_nonzero(np.isin(pack_prefixes(edges.source, edges.target), known)) / len(edges)


GROUP_MODEL = GroupModel[NewEdges](
    find_groups,
    compute_features,
    [
        *FILTERS,
        ARRIVAL_FILTER,
        Filter("known_prefix", lambda features: features["known_prefix_fraction"] > 1 / 2),
        Filter("subnet_rollout", lambda features: features["subnet_excess"] > 1 / 2),
    ],
    describe_group,
)
