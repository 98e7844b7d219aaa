"""Graphs of extreme shapes, with about `size` vertices or edges."""

import math

import numpy as np

import botsieve as bs


def _build_hub_edges(hub_count, size):
    leaves = np.arange(hub_count, hub_count + size)
    return np.column_stack([np.repeat(np.arange(hub_count), size), np.tile(leaves, hub_count)])


def _build_dense_neighborhood(size):
    n = math.isqrt(4 * size)
    neighbor_edges = bs.Model(n, 1, p=0.5).sample(n, rng=0).graph.edges() + 1
    return bs.as_graph(np.vstack([_build_hub_edges(1, n), neighbor_edges]))


SHAPES = {
    "empty": lambda size: bs.Graph.from_edges([]),
    "one vertex": lambda size: bs.Graph.from_edges([], vertices=1),
    "one edge": lambda size: bs.Graph.from_edges([(0, 1)]),
    "no edges": lambda size: bs.Graph.from_edges([], vertices=size),
    "complete": lambda size: bs.Model(math.isqrt(2 * size), 1, p=1).sample().graph,
    "star": lambda size: bs.as_graph(_build_hub_edges(1, size)),
    "path": lambda size: bs.as_graph(np.column_stack([np.arange(size), np.arange(size) + 1])),
    "two hubs": lambda size: bs.as_graph(_build_hub_edges(2, size)),
    "dense neighborhood": _build_dense_neighborhood,
}
