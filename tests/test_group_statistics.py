"""Known-answer tests of the group searches and their statistics."""

import numpy as np
import pytest
from group_graphs import make_edges, make_geometric_graph, sample_vertices

import botsieve as bs
from botsieve import _core
from botsieve.detection.detectors.overlay.features import compute_hub_coverage, count_bulk_sources
from botsieve.detection.detectors.shared_target.features import compute_page_load_fraction
from botsieve.detection.groups.baseline_table import build_reference
from botsieve.detection.groups.peer_table import compute_scores
from botsieve.detection.groups.proximity import compute_log_ratio, compute_midranks
from botsieve.detection.groups.table import compute_same_subnet_fraction
from botsieve.detection.search.growth import EdgeRates, Search, build_graph


def test_proximities_match_their_definition():
    graph = make_geometric_graph(degree=8, n=300)
    members, others, null_samples = np.split(sample_vertices(60, 300).astype(np.uint32), [20, 25])
    (rows,) = _core.groups.compute_proximities(graph.core, [[members, others, null_samples]])

    links, degrees = graph.to_scipy().toarray().astype(float), np.maximum(graph.degrees, 1)
    links[:, np.append(members, others)] = 0
    first = links / np.maximum(links.sum(axis=1, keepdims=True), 1)
    ends = first + first @ (links / degrees[:, None])
    np.fill_diagonal(ends, 0)
    proximities = (ends / degrees) @ ends.T
    np.fill_diagonal(proximities, 0)
    starts = np.append(members, null_samples)
    expected = proximities[starts][:, members].sum(axis=1) / np.repeat([19, 20], [20, 35])
    np.testing.assert_array_equal(rows[:, 0], links.sum(axis=1)[starts])
    np.testing.assert_allclose(rows[:, 1], expected, rtol=1e-3)


def test_an_overlays_evidence_matches_its_definition():
    """On a ring no link closes a triangle, and no other vertex is next to two of these members."""
    n, k = 1000, 10
    members, ring = np.arange(k) * 100, make_edges(np.arange(n), (np.arange(n) + 1) % n)
    graph = bs.as_graph(np.vstack([ring, make_edges(members[:, None], members)]))
    group, *_ = Search(graph, centers=members, seed_count=1).find_dense_subgraphs()
    open_fraction, degree = (2 * k + 1) / (11 * k + 1), 11 - 0.75 * 9
    gain = np.log1p(2 * graph.m / (open_fraction * degree**2))
    assert set(group.members) == set(members)
    assert group.evidence == pytest.approx(45 * (gain - 1) - k * (1 + np.log(n / k)))


def test_evidence_uses_the_given_rates():
    """Each of 45 edges has rate 1e-4, and each member has 0 benign edges where 1 is expected."""
    n, edges = 1000, np.column_stack(np.triu_indices(10, 1))
    rates = EdgeRates(edges, np.full(45, 1e-4), np.ones(n))
    (group,) = Search(build_graph(n, edges), rates, seeds=[np.arange(12)]).find_dense_subgraphs()
    assert set(group.members) == set(range(10))
    assert group.evidence == pytest.approx(45 * (np.log(20_001) - 1) - 10 * (1 + np.log(100)))
    explained = EdgeRates(edges, np.full(45, 2.0), np.ones(n))
    assert not Search(
        build_graph(n, edges), explained, seeds=[np.arange(12)]
    ).find_dense_subgraphs()


def test_rates_must_be_of_edges():
    rates = EdgeRates(np.array([[0, 2]]), np.ones(1), np.ones(3))
    with pytest.raises(ValueError, match="not an edge"):
        Search(build_graph(3, np.array([[0, 1]])), rates).find_bicliques()


def test_statistics_match_hand_computed_values():
    ranks = compute_midranks(np.array([0.0, 2, 9]), np.array([3.0, 1, 2]))
    np.testing.assert_allclose(ranks, [1 / 8, 4 / 8, 7 / 8])
    # With shape 1/2 the density is 1 / (2 * sqrt(rank)), and ranks are at least 0.04.
    assert compute_log_ratio(np.array([1, 0.25, 0.001]), 0.5) == pytest.approx(np.log(2 * 1 * 0.4))
    features = {"size": [20, 10], "log_ratio": [16, 16], "evidence_per_edge": [3, 3]}
    scores = compute_scores({name: np.array(column) for name, column in features.items()})
    np.testing.assert_allclose(scores, [16 - np.log(2), 8 - np.log(9)])
    assert compute_hub_coverage(np.array([[0, 1], [0, 2], [0, 3], [1, 2]])) == 3 / 4
    assert count_bulk_sources(np.repeat([5, 6, 7, 8], [1, 5, 3, 1])) == 2
    assert compute_same_subnet_fraction(np.array([7, 7, 7, 0, 0], np.uint64)) == 3 / 10
    times = np.array([0, 2, 100, 200, 300, 301]) * 10**6
    counts = np.array([1, 1, 1, 1, 500, 500])
    assert compute_page_load_fraction(np.array([0, 0, 1, 1, 2, 2]), times, counts) == 1 / 3


def test_one_contaminated_reference_window_does_not_set_the_scale():
    reference = build_reference([np.array([900.0, 5]), np.array([20.0]), np.array([8.0])], 2)
    assert (reference.scores.tolist(), reference.window_count) == ([20, 5, 20, 8], 1.5)
    assert reference.min_scale == 3 + 2 * 20 / 4
