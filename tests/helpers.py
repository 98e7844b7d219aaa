import subprocess
import sys
import textwrap

import igraph
import numpy as np
from hypothesis import strategies as st

import botsieve as bs


def get_edge_set(graph):
    return {frozenset(edge) for edge in graph.edges().tolist()}


def make_edge_set(*edges):
    return {frozenset(edge) for edge in edges}


def to_igraph(graph):
    return igraph.Graph(graph.n, np.column_stack(graph.to_scipy().nonzero()).tolist()).simplify()


def build_hub_graph(edges, n):
    """Build a graph with `edges` among the vertices 0..n-1, and a hub n adjacent to all."""
    return bs.as_graph([*edges, *((n, leaf) for leaf in range(n))])


def sample_random_graph(n, mean_degree, rng=0):
    return bs.Model(n, 1, mean_degree=mean_degree).sample(n, rng=rng).graph


def sample_clustered_graph(n=4000, rng=0):
    """Sample a geometric graph on a Gaussian mixture, whose density is far from uniform."""
    generator = np.random.default_rng(rng)
    centers = generator.random((40, 2))[generator.integers(40, size=n)]
    points = centers + generator.normal(size=(n, 2)) * generator.choice([0.02, 0.08], (n, 1))
    return bs.geometric_graph(points, 1.3 / n**0.5)


def sample_heavy_tailed_graph(n=3000, rng=0):
    """Sample a geometric graph in which each vertex has a Pareto-distributed weight."""
    generator = np.random.default_rng(rng)
    points, weights = generator.random((n, 2)), generator.pareto(1.6, n) + 1
    squared_distances = ((points[:, None] - points) ** 2).sum(axis=2)
    return bs.as_graph(np.argwhere(squared_distances < 0.5 * np.outer(weights, weights) / n))


@st.composite
def draw_graphs(draw, max_vertices=30):
    n = draw(st.integers(1, max_vertices))
    vertex = st.integers(0, n - 1)
    edges = draw(st.lists(st.tuples(vertex, vertex), max_size=6 * n))
    return bs.Graph.from_edges(edges, vertices=n)


def run_python(script, *arguments, env=None):
    """Run `script` in a subprocess and return its stdout. The timeout only guards against hangs."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300, env=env)
    assert process.returncode == 0, process.stderr
    return process.stdout
