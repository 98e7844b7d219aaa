"""The graphs and helpers that the tests of overlays and shared targets have in common."""

import networkx as nx
import numpy as np

import botsieve as bs


def make_geometric_graph(d=2, degree=12, n=3000):
    return bs.Model(n, d, mean_degree=degree).sample(rng=0).graph


def make_social_graph():
    return bs.as_graph(nx.powerlaw_cluster_graph(3000, 4, 0.6, seed=0))


def get_group_findings(report):
    return [item for item in report.findings if item.kind in ("overlay", "shared")]


def compute_f1(suspects, bots):
    return 2 * len(set(suspects) & set(bots)) / (len(suspects) + len(bots))


def make_edges(sources, targets):
    return np.column_stack([item.ravel() for item in np.broadcast_arrays(sources, targets)])


def add_edges(graph, *extra):
    return bs.as_graph(np.vstack([graph.edges(), *extra]))


def sample_vertices(count, n=3000, rng=0):
    return np.random.default_rng(rng).choice(n, count, replace=False)
