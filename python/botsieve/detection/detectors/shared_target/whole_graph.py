"""Shared targets in a window that has no baseline."""

from dataclasses import replace

import numpy as np

from botsieve.detection.arrays import Mask
from botsieve.detection.groups.table import FeatureRow, GroupModel
from botsieve.detection.interface import Support
from botsieve.detection.search.centers import select_target_centers
from botsieve.detection.search.group import Group, restrict_members
from botsieve.detection.search.growth import SEED_COUNT, Search
from botsieve.detection.window import Window
from botsieve.graph import Graph
from botsieve.graph.keys import is_in_sorted, pack_pairs

from .features import FILTERS, compute_page_load_fraction


def find_groups(window: Window) -> list[Group]:
    def is_client(group: Group) -> Mask:
        if window.contacts is None:
            return window.is_initiator[group.members]
        edges = group.find_edges(window.graph)
        is_initiated = is_in_sorted(pack_pairs(*edges.T), window.contacts.pairs)
        return np.isin(group.members, edges[is_initiated, 0])

    centers = select_target_centers(window.triangles, is_geometric=window.is_geometric)
    seed_count = SEED_COUNT // 4 if window.is_geometric else SEED_COUNT
    host_count = None if window.contacts is None else int(np.count_nonzero(window.is_initiator))
    search = Search(window.graph, centers=centers, seed_count=seed_count, host_count=host_count)
    groups = [_drop_popular_targets(window.graph, group) for group in search.find_bicliques()]
    return restrict_members(groups, is_client)


def _drop_popular_targets(graph: Graph, group: Group) -> Group:
    """Drop the targets that mostly have other clients, such as a resolver, if two remain."""
    targets, client_counts = np.unique(group.find_edges(graph)[:, 1], return_counts=True)
    rare_targets = targets[2 * client_counts >= graph.degrees[targets]].astype(np.intp)
    return replace(group, targets=rare_targets) if len(rare_targets) >= 2 else group


def compute_features(window: Window, group: Group) -> FeatureRow:
    edges, page_load_fraction = group.find_edges(window.graph), 0.0
    if (contacts := window.contacts) is not None and window.is_internal[
        group.targets
    ].mean() < 1 / 2:
        rows = contacts.find_rows(group.members, edges)
        page_load_fraction = compute_page_load_fraction(
            contacts.source[rows], contacts.first[rows], contacts.count[rows]
        )
    return {
        "client_fraction": len(edges) / window.graph.degrees[group.targets].sum(),
        "page_load_fraction": page_load_fraction,
    }


def describe_group(window: Window, group: Group) -> Support:
    edges = group.find_edges(window.graph)
    metrics = {
        "group_size": len(group.members),
        "edges": len(edges),
        "target_edges": int(window.graph.degrees[group.targets].sum()),
    }
    return Support(edges, metrics, group.targets)


GROUP_MODEL = GroupModel[Window](find_groups, compute_features, FILTERS, describe_group)
