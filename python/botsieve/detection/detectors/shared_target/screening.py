"""A cheap test of whether a flow log's new edges may hold a biclique."""

import numpy as np

from botsieve.detection.models.baseline import get_history
from botsieve.detection.search.centers import MIN_TARGET_DEGREE
from botsieve.detection.search.growth import EdgeRates, Search, build_graph
from botsieve.detection.window import Window

_MAX_OLD_CLIENT_RATIO = 3
"""A target with this many times more old clients than new ones is too popular for a controller."""


def may_have_biclique(window: Window) -> bool:
    """Return whether rare targets share more new clients than the degrees alone explain.

    The search keeps any group with positive evidence, and a finding needs far more than that.
    """
    history = get_history(window)
    new, n = history.new, history.n
    old_counts, new_counts = (
        np.bincount(targets, minlength=n) for targets in (history.old_endpoints[1], new.target)
    )
    is_rare = (new_counts >= MIN_TARGET_DEGREE) & (_MAX_OLD_CLIENT_RATIO * new_counts >= old_counts)
    if np.count_nonzero(is_rare) < 2:
        return False
    edges = new[is_rare[new.target]].endpoints.T.astype(np.intp)
    # A source's activity is measured on its other edges, so that bots do not explain their own.
    activity = np.bincount(new.source[~is_rare[new.target]], minlength=n)
    fractions = (activity + 1) / (activity.sum() + history.active_host_count)
    edge_rates, graph = fractions[edges[:, 0]] * new_counts[edges[:, 1]], build_graph(n, edges)
    rates = EdgeRates(edges, edge_rates, graph.degrees.astype(float))
    search = Search(graph, rates, np.flatnonzero(is_rare), host_count=history.active_host_count)
    return bool(search.find_bicliques())
