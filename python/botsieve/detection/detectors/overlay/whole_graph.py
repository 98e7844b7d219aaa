"""Overlays in a window that has no baseline."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.filters import Filter
from botsieve.detection.groups.table import FeatureRow, GroupModel
from botsieve.detection.interface import Support
from botsieve.detection.search.centers import select_overlay_centers
from botsieve.detection.search.group import Group, restrict_members
from botsieve.detection.search.growth import SEED_COUNT, Search, build_graph
from botsieve.detection.window import Window
from botsieve.graph.contacts import Contacts
from botsieve.graph.keys import compute_sorted_unique, is_in_sorted, pack_pairs
from botsieve.graph.labels import Indices
from botsieve.measures.triangles import LocalTriangles

from .features import FILTERS, compute_features

_MAX_SEARCHED_SERVICES, _MIN_SERVICE_EDGES = 8, 30
"""The services with the most edges between peers are searched one by one."""
_RARE_SERVICE_FRACTION = 0.01
"""Services with a smaller fraction of the edges between sources are searched together."""
_FOLLOWER_FILTER = Filter("one_way", lambda features: features["one_way_fraction"] > 1 / 4)
"""Accounts that no other member follows are a ring, and the rest are its targets."""


def find_groups(window: Window) -> list[Group]:
    return restrict_members(_search_window(window), lambda x: window.is_initiator[x.members])


def _search_window(window: Window) -> list[Group]:
    """Most contacts in a log go to servers, so those between sources are searched by service."""
    graph, contacts = window.graph, window.contacts

    def search_whole_graph() -> list[Group]:
        centers = select_overlay_centers(window.triangles, is_geometric=window.is_geometric)
        seed_count = SEED_COUNT // 4 if window.is_geometric else SEED_COUNT
        return Search(graph, centers=centers, seed_count=seed_count).find_dense_subgraphs()

    if contacts is None:
        return search_whole_graph()
    rows = np.flatnonzero(window.is_initiator[contacts.target])
    if 2 * len(rows) > graph.m or len(contacts.services) == 1:
        groups = search_whole_graph()
    else:
        # Peers that each listen on their own port have no service in common.
        max_count = max(_RARE_SERVICE_FRACTION * len(rows), _MIN_SERVICE_EDGES)
        codes = contacts.service[rows]
        groups = _search_contacts(window, rows[np.bincount(codes)[codes] < max_count])
    rows = _select_peer_rows(contacts, rows)
    counts = np.bincount(contacts.service[rows])
    counts[2 * counts > graph.m] = 0
    for service in np.argsort(-counts, kind="stable")[:_MAX_SEARCHED_SERVICES]:
        if counts[service] >= _MIN_SERVICE_EDGES:
            groups += _search_contacts(window, rows[contacts.service[rows] == service])
    return groups


def _search_contacts(window: Window, rows: NDArray[np.intp]) -> list[Group]:
    """Search only the contacts in `rows`, whose targets are sources too."""
    contacts = window.contacts
    assert contacts is not None
    hosts, indices = np.flatnonzero(window.is_initiator), np.cumsum(window.is_initiator) - 1
    edges = indices[np.stack([contacts.source[rows], contacts.target[rows]])]
    # A leaf on each host stands for its other traffic.
    leaf_edges = np.arange(2 * len(hosts)).reshape(2, -1)
    subgraph = build_graph(2 * len(hosts), np.hstack([edges, leaf_edges]).T)
    centers = select_overlay_centers(LocalTriangles(subgraph))
    groups = Search(subgraph, centers=centers, host_count=len(hosts)).find_dense_subgraphs()
    return [replace(group, members=hosts[group.members]) for group in groups]


def _select_peer_rows(contacts: Contacts, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the `rows` whose source and target both offer and use the row's service."""

    def pack_roles(hosts: Indices, rows: NDArray[np.intp]) -> NDArray[np.uint64]:
        return pack_pairs(hosts[rows], contacts.service[rows])

    source, target = contacts.source, contacts.target
    offered = compute_sorted_unique(pack_roles(target, rows))
    rows = rows[is_in_sorted(pack_roles(source, rows), offered)]
    used = compute_sorted_unique(pack_roles(source, contacts.find_rows(target[rows])))
    return np.compress(is_in_sorted(pack_roles(target, rows), used), rows)


def compute_window_features(window: Window, group: Group) -> FeatureRow:
    edges = group.find_edges(window.graph)
    sources, one_way_fraction = edges.ravel(), 0.0
    if (contacts := window.contacts) is not None:
        rows = contacts.find_rows(group.members, edges)
        sources = contacts.source[rows]
        # In a log, peers behind a NAT only initiate contacts too.
        if window.addresses is None and not contacts.has_services and len(rows):
            one_way_fraction = 1 - float(np.isin(sources, contacts.target[rows]).mean())
    return {**compute_features(window, group, edges, sources), "one_way_fraction": one_way_fraction}


def describe_group(window: Window, group: Group) -> Support:
    graph, edges = window.graph, group.find_edges(window.graph)
    outer_volume = float(graph.degrees[group.members].sum()) - 2 * len(edges)
    expected = outer_volume**2 / (4 * max(graph.m - len(edges), 1))
    metrics = {"group_size": len(group.members), "edges": len(edges), "expected_edges": expected}
    return Support(edges, metrics)


GROUP_MODEL = GroupModel[Window](
    find_groups, compute_window_features, [*FILTERS, _FOLLOWER_FILTER], describe_group
)
