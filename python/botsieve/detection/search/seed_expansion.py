"""Finds the overlay or the biclique of some known members, for `related`."""

import numpy as np

from botsieve.detection.arrays import EMPTY_INDICES, Edges, Floats, Vertices
from botsieve.detection.filters import is_enabled
from botsieve.detection.models.local_rates import MAX_PATH_LENGTH, LocalRates
from botsieve.graph import Graph
from botsieve.measures.components import find_component_roots
from botsieve.measures.neighborhoods import Neighborhoods

from .group import Group
from .growth import EdgeRates, Search, build_graph
from .merging import split_group
from .propagation import propagate_beliefs
from .seeds import select_seeds

_MAX_DEGREE = 3000
"""A vertex with more edges is a scanner or a popular server, and is not searched."""
_MAX_TARGET_SEEDS = 16
"""The rarest common neighbors of the known members, each of which seeds a biclique."""


def is_quorum(count: int, known_count: int) -> bool:
    """Return whether a group with `count` known members is theirs. Any group may have one."""
    return count >= min(2, (known_count + 1) // 2)


def build_search(graph: Graph, new_edges: Edges | None) -> Search:
    """Return the search of `graph`, or of its `new_edges` at their share of the Chung-Lu rates.

    A hub's edges are left out: they relate no two hosts, and a scanner's would lower all rates.
    """
    is_hub = graph.degrees > _MAX_DEGREE
    if new_edges is None and not is_hub.any():
        return Search(graph)
    edges = graph.core.edges()
    edges = edges[~is_hub[edges].any(axis=1)]
    if new_edges is None:
        return Search(build_graph(graph.n, edges))
    new_edges = new_edges[~is_hub[new_edges].any(axis=1)]
    degrees = np.bincount(edges.ravel(), minlength=graph.n) * (len(new_edges) / max(len(edges), 1))
    rates = degrees[new_edges].prod(axis=1) / max(2 * len(new_edges), 1)
    return Search(build_graph(graph.n, new_edges), EdgeRates(new_edges, rates, degrees))


def expand_known(search: Search, known: Vertices) -> tuple[Floats, Vertices]:
    """Return each vertex's score from 0 to 1 for acting with `known`, and the group's targets."""
    graph, scores = search.graph, np.zeros(search.graph.n)
    if not len(known := known[graph.degrees[known] > 0]):
        return scores, EMPTY_INDICES
    group = _find_group(search, known)
    if group is None or not _is_certain(group, known):
        beliefs = _propagate(graph, known) if is_enabled("propagation") else scores
        seeded = Search(graph, search.rates, seeds=select_seeds(beliefs))
        overlay = _select_group(_find_overlays(seeded), known)
        if overlay is not None and _is_certain(overlay, known):
            group = overlay
        scores = beliefs / 2
    if group is None:
        return scores, EMPTY_INDICES
    known_fraction = np.isin(known, group.members).mean()
    confidence = 1 if group.evidence > 0 else 3 / 4 * known_fraction
    # Members come strongest first, and their scores keep that order.
    member_scores = confidence * np.linspace(1, 0.9, len(group.members))
    scores[group.members] = np.maximum(scores[group.members], member_scores)
    return scores, group.targets


def _is_certain(group: Group, known: Vertices) -> bool:
    has_all_known = group.member_set.issuperset(known.tolist())
    return group.evidence > 0 or (len(group.targets) > 1 and has_all_known)


def _find_group(search: Search, known: Vertices) -> Group | None:
    graph = search.graph
    neighbors = Neighborhoods.from_vertices(graph, known).neighbors.astype(np.intp)
    targets, counts = np.unique(neighbors, return_counts=True)
    order = np.lexsort((graph.degrees[targets], -counts))
    order = order[(graph.degrees[targets[order]] > 1) & (counts[order] >= min(2, len(known)))]
    seeds = [*targets[order[:_MAX_TARGET_SEEDS], None]]
    # The peers of an overlay share neighbors too, but have edges to each other.
    groups = [
        group
        for group in Search(graph, search.rates, seeds=seeds).find_bicliques()
        if len(Group(group.members).find_edges(graph)) < len(group.members)
    ]
    biclique = _select_group(groups, known)
    overlay = _select_group(_find_overlays(Search(graph, search.rates, known)), known)
    if biclique is None or overlay is None:
        return biclique or overlay
    # Members and their targets are a dense subgraph too.
    is_biclique_edge = np.isin(overlay.find_edges(graph), biclique.targets).any(axis=1)
    return (
        biclique if is_biclique_edge.mean() > 1 / 2 else _select_group([biclique, overlay], known)
    )


def _find_overlays(search: Search) -> list[Group]:
    groups = search.find_dense_subgraphs()
    return [part for group in groups for part in split_group(search.graph, group)]


def _select_group(groups: list[Group], known: Vertices) -> Group | None:
    """Return the group with the most `known` members, if enough, and then the most evidence."""
    counts = {group: int(np.isin(known, group.members).sum()) for group in groups}
    groups = [group for group in groups if is_quorum(counts[group], len(known))]
    return max(groups, key=lambda group: (counts[group], group.evidence), default=None)


def _propagate(graph: Graph, known: Vertices) -> Floats:
    """Return the beliefs under the strictest benign model whose overlay connects `known`.

    Separate benign communities, one around each known member, are dense too.
    """
    rates, best_count, best_beliefs = LocalRates(graph), 0, np.zeros(graph.n)
    for path_length in range(MAX_PATH_LENGTH, 0, -1):
        beliefs, edges = propagate_beliefs(rates, known, path_length)
        count = int(np.bincount(find_component_roots(graph.n, edges.T)[known]).max())
        if count > best_count and is_quorum(count, len(known)):
            best_count, best_beliefs = count, beliefs
        if count == len(known):
            break
    return best_beliefs
