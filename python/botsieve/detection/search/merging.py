"""Makes one group of each botnet: a search may return parts of one, or two that touch."""

from collections.abc import Sequence

import numpy as np

from botsieve.detection.arrays import Vertices
from botsieve.graph import Graph

from .group import Group

_MIN_PART_SIZE, _MAX_SPLIT_SIZE = 10, 1500
"""The smallest part of a split, and the largest group that is split, which takes cubic time."""
_MIN_CONTAINED_FRACTION = 0.9
"""A group with this fraction of another's members contains it; growth loses a few."""
_MAX_BRIDGE_COUNT = 3
"""Two parts are separate if at most this many members beyond chance have edges across."""


def merge_groups(graph: Graph, groups: Sequence[Group]) -> list[Group]:
    """Unite the `groups` that are parts of one botnet."""
    merged: list[Group] = []
    for group in groups:
        parts = [other for other in merged if _is_same_botnet(graph, group, other)]
        merged = [other for other in merged if other not in parts]
        merged.append(_unite([*parts, group]))
    return merged


def split_group(graph: Graph, group: Group) -> list[Group]:
    """Split a dense subgraph along its Fiedler vector, while only chance edges cross the cut."""
    size = len(group.members)
    if len(group.targets) or not 2 * _MIN_PART_SIZE <= size <= _MAX_SPLIT_SIZE:
        return [group]
    members = np.sort(group.members)
    endpoints = members.searchsorted(group.find_edges(graph))
    # A small weight on every pair keeps the eigenvector unique if the subgraph is disconnected.
    weights = np.full((size, size), 0.01 / size)
    weights[endpoints[:, 0], endpoints[:, 1]] = weights[endpoints[:, 1], endpoints[:, 0]] = 1
    scale = weights.sum(axis=1) ** -0.5
    order = np.argsort(np.linalg.eigh(weights * scale * scale[:, None])[1][:, -2] * scale)
    lower, upper = np.sort(np.argsort(order)[endpoints], axis=1).T
    cut_sizes = np.cumsum(np.bincount(lower, minlength=size) - np.bincount(upper, minlength=size))
    sizes = np.arange(_MIN_PART_SIZE, size - _MIN_PART_SIZE + 1)
    cut = sizes[np.argmin(cut_sizes[sizes - 1] / np.minimum(sizes, size - sizes))]
    is_first = np.isin(group.members, members[order[:cut]])
    first, second = group.members[is_first], group.members[~is_first]
    # A host that is in both botnets has many edges across, so hosts are counted, not edges.
    bridge_count = min(len(np.unique(side)) for side in Group(first, second).find_edges(graph).T)
    max_bridge_count = _MAX_BRIDGE_COUNT + 2 * _estimate_edge_count(graph, first, second)
    if bridge_count > min(max_bridge_count, min(cut, size - cut) / 4):
        return [group]
    parts = (Group(part, evidence=group.evidence * len(part) / size) for part in (first, second))
    return [piece for part in parts for piece in split_group(graph, part)]


def _unite(groups: Sequence[Group]) -> Group:
    """Return the union of `groups`, whose evidence each adds in proportion to its new members.

    A weaker group that contains the stronger one adds nothing: its other members are benign.
    """
    united, *others = sorted(groups, key=lambda group: -group.evidence)
    for group in others:
        is_new = ~np.isin(group.members, united.members)
        if np.count_nonzero(~is_new) >= _MIN_CONTAINED_FRACTION * len(united.members):
            continue
        united = Group(
            np.append(united.members, group.members[is_new]),
            np.union1d(united.targets, group.targets),
            united.evidence + group.evidence * float(is_new.mean()),
        )
    return united


def _is_same_botnet(graph: Graph, first: Group, second: Group) -> bool:
    if len(first.targets):
        return bool(np.isin(first.targets, second.targets).any())
    only_first = np.setdiff1d(first.members, second.members)
    only_second = np.setdiff1d(second.members, first.members)
    smaller_size = min(len(only_first), len(only_second))
    if 2 * smaller_size < min(len(first.members), len(second.members)):
        return True
    edge_count = len(Group(only_first, only_second).find_edges(graph))
    return edge_count > _estimate_edge_count(graph, only_first, only_second) + smaller_size


def _estimate_edge_count(graph: Graph, first: Vertices, second: Vertices) -> float:
    """Return the expected number of edges between two sets in the Chung-Lu model."""
    return float(graph.degrees[first].sum()) * float(graph.degrees[second].sum()) / (2 * graph.m)
