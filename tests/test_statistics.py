import networkx as nx
import numpy as np
import pytest
from helpers import (
    build_hub_graph,
    draw_graphs,
    sample_clustered_graph,
    sample_heavy_tailed_graph,
    sample_random_graph,
    to_igraph,
)
from hypothesis import given

import botsieve as bs
from botsieve import _core
from botsieve._support.errors import SlowComputationWarning
from botsieve.measures.neighborhoods import Neighborhoods


def compute_igraph_star_sizes(graph):
    reference = to_igraph(graph)
    neighborhoods = (reference.induced_subgraph(row) for row in reference.get_adjlist())
    return [subgraph.complementer(loops=False).clique_number() for subgraph in neighborhoods]


@pytest.mark.usefixtures("cpu")
@given(draw_graphs())
def test_small_graphs_agree_with_igraph(graph):
    reference, stars = to_igraph(graph), bs.star_sizes(graph)
    assert stars.sizes.tolist() == compute_igraph_star_sizes(graph)
    assert stars.exact.all()
    assert bs.clustering(graph) == pytest.approx(reference.transitivity_undirected(mode="zero"))
    if graph.m:
        assert bs.average_distance(graph).mean == pytest.approx(reference.average_path_length())


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize(("d", "degree"), [(2, 3), (2, 70), (4, 30), (9, 12)])
def test_samples_agree_with_igraph(d, degree):
    graph = bs.Model(700, d, mean_degree=degree).sample(rng=d).graph
    reference = to_igraph(graph)
    assert bs.star_sizes(graph).sizes.tolist() == compute_igraph_star_sizes(graph)
    assert bs.clustering(graph) == pytest.approx(reference.transitivity_undirected())
    assert bs.average_distance(graph).mean == pytest.approx(reference.average_path_length())


def run_clique_removal(graph, vertices):
    def find_clique_and_independent_set(remaining):
        if not remaining:
            return [], []
        adjacent = find_clique_and_independent_set(
            [v for v in remaining[1:] if v in graph[remaining[0]]]
        )
        non_adjacent = find_clique_and_independent_set(
            [v for v in remaining[1:] if v not in graph[remaining[0]]]
        )
        return max([remaining[0], *adjacent[0]], non_adjacent[0], key=len), max(
            adjacent[1], [remaining[0], *non_adjacent[1]], key=len
        )

    best = 0
    while vertices:
        clique, independent = find_clique_and_independent_set(vertices)
        best, vertices = max(best, len(independent)), [v for v in vertices if v not in clique]
    return best


@pytest.mark.parametrize("degree", [15, 70])
def test_greedy_is_clique_removal_in_label_order(degree):
    graph = bs.Model(150, 4, mean_degree=degree).sample(rng=0).graph
    reference, greedy = graph.to_networkx(), bs.star_sizes(graph, method="greedy")
    assert greedy.sizes.tolist() == [
        run_clique_removal(reference, sorted(reference[v])) for v in reference
    ]
    assert not (greedy.exact & (greedy.sizes < bs.star_sizes(graph).sizes)).any()


def test_self_loops_do_not_affect_star_size():
    graph = build_hub_graph([*nx.cycle_graph(6).edges, (0, 0), (3, 3)], 6)
    assert bs.isolated_star(graph, 6).tolist() in ([0, 2, 4], [1, 3, 5])


def test_star_of_hub_over_perfect_matching():
    stars = bs.star_sizes(build_hub_graph(np.arange(120).reshape(60, 2).tolist(), 120))
    assert (stars.sizes[120], stars.exact[120], stars.labels[120]) == (60, True, 120)


def test_exhausted_budget_gives_lower_bound():
    graph = build_hub_graph(sample_random_graph(400, 30).edges().tolist(), 400)
    stars = bs.star_sizes(graph)
    assert not stars.exact[400]
    with pytest.warns(RuntimeWarning, match="lower bound"):
        leaves = bs.isolated_star(graph, 400)
    assert len(leaves) == stars.sizes[400] > 30
    assert graph.to_networkx().subgraph(leaves).size() == 0
    capped = bs.star_sizes(graph, cap=7)
    assert (capped.sizes.max(), capped.exact.all()) == (7, True)
    decision = bs.isolated_star_test(graph, d=6)
    assert (decision.verdict, "budget" in decision.reason) == ("inconclusive", True)


def test_unreachable_pairs_are_excluded():
    graph = bs.Graph.from_edges([(0, 1), (1, 2), (3, 4)], vertices=6)
    assert bs.average_distance(graph) == bs.Distance(1.25, 0, 4)
    with pytest.raises(bs.InputError, match="no connected pairs"):
        bs.average_distance(bs.Graph.from_edges([], vertices=3))


def test_sampled_mean_on_a_cycle():
    assert bs.average_distance(nx.cycle_graph(101), sources=8) == bs.Distance(25.5, 0, 5050)


@pytest.mark.parametrize(
    "graph",
    [
        sample_clustered_graph(),
        sample_heavy_tailed_graph(1500),
        bs.as_graph([*nx.path_graph(60).edges, *np.arange(100, 6100).reshape(-1, 2)]),
    ],
)
def test_standard_error_matches_sampling_error(graph):
    exact = bs.average_distance(graph).mean
    estimates = [bs.average_distance(graph, sources=100, rng=seed) for seed in range(100)]
    errors = np.array([(estimate.mean - exact) / estimate.stderr for estimate in estimates])
    assert 0.75 < errors.std() < 1.3
    assert abs(errors.mean()) < 0.4


def test_slow_exact_search_warns_and_completes(monkeypatch):
    monkeypatch.setattr("botsieve.measures.distances._WORK_PER_THREAD_HOUR", 1)
    with pytest.warns(SlowComputationWarning, match="sources="):
        assert bs.average_distance(nx.cycle_graph(101)).mean == 25.5


@given(draw_graphs(max_vertices=14))
def test_path_weights_match_matrix_products(graph):
    reference, adjacency = graph.to_networkx(), graph.to_scipy().toarray()
    inverse_degrees = np.ceil(2**16 / np.maximum(graph.degrees, 1)) / 2**16
    for center in reference:
        without_center = adjacency * (np.arange(graph.n) != center)
        without_center[center] = 0
        two_step = without_center * inverse_degrees @ without_center
        np.fill_diagonal(two_step, 0)
        paths = (
            without_center,
            two_step,
            without_center * inverse_degrees @ two_step,
            two_step * inverse_degrees @ two_step,
        )
        neighbors = sorted(reference[center])
        expected = [
            [
                reference.degree[a] - 1,
                *(sum(path[a, b] for b in neighbors if b != a) for path in paths),
            ]
            for a in neighbors
        ]
        weights = Neighborhoods.from_vertices(graph, [center]).compute_path_weights(graph)
        assert weights.neighbor.tolist() == neighbors
        actual = np.column_stack([weights.degree, weights.paths])
        assert actual == pytest.approx(np.reshape(expected, (-1, 5)), rel=2e-3)


def test_null_samples_have_distinct_uniform_neighbors():
    rows = _core.probes.sample_null_neighbors(10, np.full(4000, 5, np.uint32), 0).reshape(-1, 5)
    assert (np.diff(rows.astype(int)) > 0).all()
    assert np.bincount(rows.ravel()) == pytest.approx(2000, abs=130)


def test_distances_from_sources_on_large_reordered_graph():
    sampled = bs.Model(120_000, 5, mean_degree=10).sample(rng=0).graph
    rebuilt = bs.Graph.from_edges(sampled.edges(), vertices=sampled.n)
    sources = np.array([np.argmin(sampled.degrees), *range(40)], np.uint32)
    lengths = np.array(to_igraph(rebuilt).distances(sources))
    lengths[np.isinf(lengths)] = 0
    for graph in (sampled, rebuilt):
        sums, reached = _core.sum_distances_from(graph.core, sources).T
        assert np.array_equal([sums, reached], [lengths.sum(axis=1), (lengths > 0).sum(axis=1)])


def test_average_distance_with_leaves_on_common_hubs():
    generator = np.random.default_rng(0)
    hubs = generator.integers(5, size=(900, 3))
    edges = [(5 + leaf, hub) for leaf, row in enumerate(hubs) for hub in row]
    graph = bs.as_graph([*edges, *generator.integers(1100, size=(300, 2))])
    assert bs.average_distance(graph).mean == pytest.approx(
        to_igraph(graph).average_path_length(), rel=1e-12
    )
