"""A lead for an overlay that is too large for the search: a random mesh of many of the sources.

With no benign majority to compare it with, it looks like a cluster's gossip protocol.
"""

import numpy as np

from botsieve.detection.filters import apply_filters
from botsieve.detection.groups.table import stack_features
from botsieve.detection.interface import ScoreTable, Support
from botsieve.detection.search.group import Group
from botsieve.detection.search.growth import build_graph
from botsieve.detection.window import Window
from botsieve.graph.contacts import Contacts
from botsieve.measures.triangles import LocalTriangles

from .features import FILTERS, compute_features

_MIN_SOURCE_FRACTION, _MIN_SIZE, _MIN_PEERS = 1 / 4, 30, 4


def find_meshes(window: Window, contacts: Contacts) -> ScoreTable:
    """Return a candidate for each service on which many sources pick each other at random."""
    min_size = max(_MIN_SOURCE_FRACTION * np.count_nonzero(window.is_initiator), _MIN_SIZE)
    n, meshes = window.graph.n, []
    for service in np.flatnonzero(contacts.count_sources() >= min_size):
        rows = np.flatnonzero(contacts.service == service)
        rows = rows[window.is_initiator[contacts.target[rows]]]
        edges = np.column_stack([contacts.source[rows], contacts.target[rows]]).astype(np.intp)
        is_member = np.bincount(edges[:, 0], minlength=n) >= _MIN_PEERS
        group = Group(np.flatnonzero(is_member), np.empty(0, np.intp), 0.0)
        edges = edges[is_member[edges].all(axis=1)]
        if len(group.members) < min_size or 2 * len(edges) < _MIN_PEERS * len(group.members):
            continue
        features = stack_features([compute_features(window, group, edges, edges[:, 0])])
        # Colleagues share their contacts, so they close more triangles than their density explains.
        clustering = LocalTriangles(build_graph(n, edges)).compute_clustering(n)
        density = 2 * len(edges) / len(group.members) ** 2
        if clustering <= 2 * density and apply_filters(FILTERS, features, 1)[0]:
            metrics = {"group_size": len(group.members), "edges": len(edges)}
            support = Support(edges, metrics, service=contacts.services[service])
            meshes.append((group.members, support))
    return ScoreTable.from_groups("mesh", meshes, is_conclusive=False)
