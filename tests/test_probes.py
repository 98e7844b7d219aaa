"""Compare the scatter kernels with naive implementations and known answers."""

import itertools

import networkx as nx
import numpy as np
import pytest
from helpers import draw_graphs
from hypothesis import given

import botsieve as bs
from botsieve import _core
from botsieve.measures import proximity
from botsieve.measures.neighborhoods import Neighborhoods
from botsieve.measures.triangles import LocalTriangles


def compute_proximity_bins(graph, neighborhoods, budget, excluded_vertices=()):
    return proximity.get_proximity_bins(
        proximity.classify_edges(LocalTriangles(graph), neighborhoods, budget, excluded_vertices)
    )


def test_null_sample_weights_are_independent_of_the_batch():
    graph = bs.Model(3000, 2, mean_degree=12).sample(rng=0).graph
    real = Neighborhoods.from_vertices(graph, [7])
    no_center = np.uint32([_core.probes.NO_CENTER])
    single = Neighborhoods(no_center, real.counts, real.neighbors).compute_path_weights(graph)
    batch = Neighborhoods(
        np.append(no_center, real.centers), *(np.tile(array, 2) for array in real.arrays[1:])
    )
    assert single.paths[:, 0].sum() > 0
    assert np.array_equal(
        single.paths, batch.compute_path_weights(graph).paths[: len(single.paths)]
    )
    assert np.array_equal(single.degree, graph.degrees[single.neighbor])


@given(draw_graphs(max_vertices=20))
def test_proximity_matches_distance_without_center_and_excluded_vertices(graph):
    full_graph = graph.to_networkx()
    for center in range(1, graph.n):
        neighbors = sorted(set(full_graph[center]) - {0})
        subgraph = full_graph.subgraph(set(full_graph) - {0, center})
        neighborhoods = Neighborhoods(
            np.uint32([center]), np.uint32([len(neighbors)]), np.uint32(neighbors)
        )
        for neighbor, proximity_bin in zip(
            neighbors, compute_proximity_bins(graph, neighborhoods, 1000, [0]), strict=True
        ):
            lengths = nx.shortest_path_length(subgraph, neighbor)
            distance = min(
                (lengths.get(x, np.inf) for x in neighbors if x != neighbor), default=np.inf
            )
            assert (proximity_bin >= proximity.MIN_SHORT_PATH_BIN) == (distance <= 2)
            assert (proximity_bin > proximity.FAR) == (distance < np.inf)
            assert (proximity_bin == proximity.LEAF) == (subgraph.degree[neighbor] == 0)


def test_neighborhood_results_are_independent_of_the_batch():
    # The kernels use a hash table for a few edges, and an array for many.
    graph = bs.as_graph(nx.powerlaw_cluster_graph(5000, 2, 0.3, seed=0))
    triangles, all_neighborhoods = (
        LocalTriangles(graph),
        Neighborhoods.from_vertices(graph, np.arange(graph.n)),
    )
    edge_classes, weights = (
        proximity.classify_edges(triangles, all_neighborhoods, 256, [1]),
        all_neighborhoods.compute_path_weights(graph),
    )
    for vertex in range(10, graph.n, 50):
        single, edge_indices = (
            Neighborhoods.from_vertices(graph, [vertex]),
            all_neighborhoods.get_edge_indices(np.array([vertex])),
        )
        assert np.array_equal(
            proximity.classify_edges(triangles, single, 256, [1]), edge_classes[edge_indices]
        )
        assert np.array_equal(single.compute_path_weights(graph).paths, weights.paths[edge_indices])


def test_alternative_path_beyond_the_budget_is_classified_far():
    graph = bs.as_graph([*nx.cycle_graph(40).edges, *itertools.pairwise([0, 40, 41, 42])])
    assert np.sign(
        compute_proximity_bins(graph, Neighborhoods.from_vertices(graph, [0]), 256) - 2.0
    ).tolist() == [
        1,
        1,
        -1,
    ]
    assert (
        compute_proximity_bins(graph, Neighborhoods.from_vertices(graph, [0]), 16).tolist()[:2]
        == [proximity.FAR] * 2
    )


@given(draw_graphs())
def test_triangle_free_edge_counts_match_networkx(graph):
    reference = graph.to_networkx()
    expected = [
        sum(not (reference[v].keys() & reference[u].keys()) - {0} for u in reference[v])
        for v in reference
    ]
    vertices = np.arange(graph.n, dtype=np.uint32)
    actual = _core.probes.count_triangle_free_edges(graph.core, vertices, np.uint32([0]), 3)
    assert actual.tolist() == np.minimum(expected, 3).tolist()


@given(draw_graphs())
def test_bipartition_is_exact_on_bipartite_components(graph):
    reference, (parts, same_side_degrees) = (
        graph.to_networkx(),
        _core.probes.find_bipartition(graph.core, 5),
    )
    assert same_side_degrees.tolist() == [
        sum(parts[u] == parts[v] for u in reference[v]) for v in reference
    ]
    for members in map(list, nx.connected_components(reference)):
        assert np.flatnonzero(parts // 2 == parts[members[0]] // 2).tolist() == sorted(members)
        assert nx.is_bipartite(reference.subgraph(members)) == (
            same_side_degrees[members].sum() == 0
        )


def test_best_sums_agree_with_numpy():
    rng = np.random.default_rng(0)
    table, counts = rng.normal(size=(3, 9, 4)), rng.integers(6, size=50, dtype=np.uint32)
    classes, edge_classes = rng.integers(3, size=50), rng.integers(9, size=counts.sum())
    expected = np.zeros((50, 4))
    np.add.at(
        expected, np.repeat(np.arange(50), counts), table[np.repeat(classes, counts), edge_classes]
    )
    sums, columns = _core.probes.maximize_column_sums(
        np.uint8(classes), counts, np.uint8(edge_classes), table
    )
    assert sums == pytest.approx(expected.max(axis=1))
    assert np.array_equal(columns, expected.argmax(axis=1))
    with pytest.raises(ValueError, match="does not fit"):
        _core.probes.maximize_column_sums(
            np.uint8(classes + 1), counts, np.uint8(edge_classes), table
        )


def test_subsampling_is_uniform():
    rows = np.tile(np.arange(10, dtype=np.uint32), 4000)
    subsampled = Neighborhoods(
        np.arange(4000, dtype=np.uint32), np.full(4000, 10, np.uint32), rows
    ).subsample(5)
    assert (np.diff(subsampled.neighbors.reshape(-1, 5).astype(int)) > 0).all()
    assert np.bincount(subsampled.neighbors) == pytest.approx(2000, abs=130)


def test_neighbor_sums_match_a_matrix_product():
    graph = bs.Model(300, 2, mean_degree=6).sample(rng=0).graph
    values = np.random.default_rng(0).random(graph.n, np.float32)
    actual = _core.probes.sum_neighbor_values(graph.core, values)
    np.testing.assert_allclose(actual, graph.to_scipy() @ values.astype(float))
    with pytest.raises(ValueError, match="values must have length 300, not 299"):
        _core.probes.sum_neighbor_values(graph.core, values[1:])
