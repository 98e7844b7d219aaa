"""The other libraries, each called in the fastest way that we found."""

import os
import time

import igraph
import networkit
import numpy as np
import polars
import pyarrow
import pyarrow.csv
import rustworkx
import scipy.sparse
from scipy.spatial import cKDTree

networkit.setNumberOfThreads(len(os.sched_getaffinity(0)))


def get_index_pairs(graph):
    return np.column_stack(scipy.sparse.triu(graph.to_scipy()).nonzero())


def build_kdtree(points):
    return cKDTree(points, boxsize=1, balanced_tree=False)


def find_kdtree_pairs(points, radius):
    return build_kdtree(points).query_pairs(radius, output_type="ndarray")


def count_kdtree_edges(points, radius):
    """Return the edge count from the only multithreaded query, which finds each edge twice."""
    tree = build_kdtree(points)
    rows = tree.query_ball_point(points[tree.indices], radius, workers=-1, return_sorted=False)
    return (sum(map(len, rows)) - len(points)) // 2


def estimate_kdtree_seconds(points, radius):
    """Return a sample of vertices, their degrees, and the extrapolated seconds for all vertices.

    The estimate is a lower bound: the query only counts, and its time is halved.
    """
    start = time.perf_counter()
    tree = build_kdtree(points)
    build_seconds, query_count, seconds = time.perf_counter() - start, min(32, len(points) - 1), 0
    while seconds < 0.5 and query_count < len(points):
        query_count = min(4 * query_count, len(points))
        vertices = tree.indices[(len(points) - query_count) // 2 :][:query_count]
        queries, start = points[vertices], time.perf_counter()
        neighbor_counts = tree.query_ball_point(queries, radius, workers=-1, return_length=True)
        seconds = time.perf_counter() - start
    return vertices, neighbor_counts - 1, build_seconds + seconds * len(points) / query_count / 2


def sample_with_kagen(model):
    import kagen

    return {2: kagen.generate_rgg2d, 3: kagen.generate_rgg3d}[model.d](model.n, model.radius)


def to_igraph(n, pairs):
    return igraph.Graph(n, pairs)


def to_networkit(n, pairs):
    rows, columns = np.ascontiguousarray(pairs.T, np.uint64)
    return networkit.GraphFromCoo((np.ones(len(rows)), (rows, columns)), n=n)


def to_rustworkx(n, pairs):
    graph = rustworkx.PyGraph()
    graph.add_nodes_from(range(n))
    graph.add_edges_from_no_data(list(map(tuple, pairs.tolist())))
    return graph


def compute_networkit_distance(graph):
    closeness = networkit.centrality.Closeness(graph, False, 1).run().scores()
    components = networkit.components.ConnectedComponents(graph).run()
    sizes = components.getComponentSizes()
    reachable_counts = (
        np.array([sizes[component] for component in components.getPartition().getVector()]) - 1.0
    )
    # Its generalised closeness is reachable_counts^2 / ((n - 1) * the sum of distances).
    distance_sums = (
        (reachable_counts**2)[reachable_counts > 0]
        / (len(reachable_counts) - 1)
        / np.array(closeness)[reachable_counts > 0]
    )
    return distance_sums.sum() / reachable_counts.sum()


def compute_rustworkx_distance(graph):
    return rustworkx.unweighted_average_shortest_path_length(graph, disconnected=True)


def compute_igraph_star(graph, neighbors):
    """Return the clique number of the neighborhood's complement."""
    return graph.induced_subgraph(neighbors).complementer(False).clique_number()


def compute_igraph_stars(graph):
    return [compute_igraph_star(graph, row) for row in graph.get_adjlist()]


def run_replicate(points, radius):
    """Build the graph, and compute its clustering, largest star and average distance."""
    pairs, largest_star = find_kdtree_pairs(points, radius), 0
    graph = to_igraph(len(points), pairs)
    graph.transitivity_undirected()
    for row in graph.get_adjlist():
        if len(row) > largest_star:
            largest_star = max(largest_star, compute_igraph_star(graph, row))
    return largest_star, compute_networkit_distance(to_networkit(len(points), pairs))


def build_scipy_csr(n, sources, targets):
    """Build a CSR matrix. Unlike `as_graph`, it neither symmetrizes nor factorizes labels."""
    entries = np.ones(len(sources), np.int8)
    return scipy.sparse.coo_array((entries, (sources, targets)), shape=(n, n)).tocsr().nnz


def read_with_polars(n, path):
    return build_scipy_csr(n, *(column.to_numpy() for column in polars.read_csv(path)))


def read_with_pyarrow(n, path):
    table = pyarrow.csv.read_csv(path)
    endpoints = pyarrow.chunked_array(table[0].chunks + table[1].chunks).dictionary_encode()
    return build_scipy_csr(
        n, *np.concatenate([chunk.indices.to_numpy() for chunk in endpoints.chunks]).reshape(2, -1)
    )


def run_networkit_clustering_and_louvain(graph):
    """Run an analyst's usual search for anomalous vertices and groups."""
    networkit.centrality.LocalClusteringCoefficient(graph).run()
    networkit.community.PLM(graph).run()
    return graph.numberOfEdges()


def run_networkit_local_clustering(path):
    graph = networkit.graphio.EdgeListReader(" ", 0).read(str(path))
    networkit.centrality.LocalClusteringCoefficient(graph).run()
    return graph.numberOfEdges()
