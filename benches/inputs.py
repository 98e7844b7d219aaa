"""The inputs that the speed benchmarks share."""

import ipaddress
from itertools import product
from pathlib import Path

import numpy as np
import polars

import botsieve as bs


def read_networks(directory):
    """Return the edge lists in `directory` by name, except those with "with_bots" in the name."""
    paths = sorted(Path(directory).iterdir()) if directory else []
    return {path.stem: bs.read(path) for path in paths if "with_bots" not in path.stem}


def format_model_name(model):
    return f"n = {model.n:,}, d = {model.d}, np = {model.mean_degree:g}"


def build_model_grid(sizes, dimensions, degrees=(10, 30)):
    return [
        bs.Model(n, d, mean_degree=degree) for n, d, degree in product(sizes, dimensions, degrees)
    ]


def sample_model(n):
    return bs.Model(n, 2, mean_degree=10).sample(min(20, n // 50), rng=1)


def sample_shuffled_edges(n, rewired_fraction=0.0):
    """Return a sample's edges, with ids and rows in random order, and a fraction rewired."""
    rng = np.random.default_rng(1)
    edges = rng.permutation(sample_model(n).graph.edges())
    rewired_count = int(rewired_fraction * len(edges))
    edges[:rewired_count, 1] = rng.integers(n, size=rewired_count)
    return edges


def sample_hyperbolic_edges(n, mean_degree=10, exponent=3.0):
    """Return a random hyperbolic graph's edges, with ids and rows in random order.

    It has geometry and hubs: its degrees follow a power law with `exponent`.
    """
    import networkit

    networkit.setSeed(1, False)
    graph = networkit.generators.HyperbolicGenerator(n, mean_degree, exponent).generate()
    edges = np.fromiter(graph.iterEdges(), (np.int64, 2), graph.numberOfEdges())
    rng = np.random.default_rng(1)
    return rng.permutation(n)[rng.permutation(edges)]


def build_ring_edges(n):
    return np.column_stack([np.arange(n), np.roll(np.arange(n), 1)])


def build_hub_edges(m, hub_count=10):
    """Return `m` edges that join each of `hub_count` hubs to every other vertex."""
    leaves, hubs = np.divmod(np.arange(m), hub_count)
    return np.column_stack([hubs, hub_count + leaves])


def sample_edges_with_hubs(m, hub_count=10):
    """Return about `m` edges: half of a sample, and half from `hub_count` hubs to its vertices."""
    n, rng = m // 10, np.random.default_rng(1)
    hub_endpoints = [n + rng.integers(hub_count, size=m // 2), rng.integers(n, size=m // 2)]
    return np.vstack([sample_shuffled_edges(n), np.column_stack(hub_endpoints)])


def assign_addresses(edges):
    """Return a frame of `edges`, with a random IPv4 address for each id."""
    numbers = np.random.default_rng(1).choice(2**32, edges.max() + 1, replace=False).tolist()
    addresses = polars.Series([str(ipaddress.IPv4Address(number)) for number in numbers])
    return polars.DataFrame({"src": addresses[edges[:, 0]], "dst": addresses[edges[:, 1]]})
