import math
import pickle
import zlib

import numpy as np
import pytest
import scipy.stats
from helpers import get_edge_set, make_edge_set
from scipy.spatial import cKDTree

import botsieve as bs


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize(
    ("n", "d", "degree"),
    [
        (50_000, 1, 4),
        (100_000, 2, 10),
        (30_000, 3, 10),
        (20_000, 5, 10),
        (2000, 10, 30),
        (500, 20, 9),
        (200, 2, 190),
    ],
)
def test_edges_are_the_pairs_within_the_radius(n, d, degree):
    model = bs.Model(n, d, mean_degree=degree)
    sample = model.sample(5, rng=n)
    expected_edges = cKDTree(sample.positions, boxsize=1).query_pairs(
        model.radius, output_type="ndarray"
    )

    def get_benign_edge_keys(edges):
        return np.sort(edges[~np.isin(edges, sample.bots).any(axis=1)] @ [n, 1])

    assert np.array_equal(
        get_benign_edge_keys(sample.graph.edges()), get_benign_edge_keys(expected_edges)
    )
    assert abs(sample.graph.m - model.p * math.comb(n, 2)) < 5 * math.sqrt(sample.graph.m)


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize("threads", [1, 3, 7])
def test_sampling_is_independent_of_thread_count(threads):
    with bs.threads(threads):
        small = bs.Model(101, 3, p=0.05).sample(2, rng=7)
        large = bs.Model(60_000, 2, mean_degree=8).sample(9, rng=7)
    digests = [zlib.crc32(sample.graph.edges().tobytes()) for sample in (small, large)]
    assert (small.bots.tolist(), digests) == ([62, 74], [962014716, 2058254353])


def test_bot_pairs_are_adjacent_with_probability_p():
    graph = bs.Model(1000, 2, p=0.1).sample(1000, rng=0).graph
    assert scipy.stats.binomtest(graph.m, math.comb(1000, 2), 0.1).pvalue > 0.001


def test_labels_are_independent_of_position_and_bot_status():
    sample = bs.Model(5000, 2, mean_degree=10).sample(500, rng=0)
    assert scipy.stats.kstest(sample.bots / 5000, "uniform").pvalue > 0.001
    assert abs(np.corrcoef(sample.positions.T, np.arange(5000))[2, :2]).max() < 0.05
    assert sample.graph.edges().tolist() == sorted(sample.graph.edges().tolist())


def test_samples_and_models_pickle():
    model = bs.Model(300, 12, mean_degree=9)
    sample = pickle.loads(pickle.dumps(model.sample(2, rng=0)))
    assert pickle.loads(pickle.dumps(model)) == model
    assert np.array_equal(sample.positions, model.sample(2, rng=0).positions)


@pytest.mark.parametrize(
    ("d", "degree", "radius"),
    [
        (2, 30, 0.030901936161855166),
        (10, 30, 0.509395747413007),
        (14, 30, 0.685597685384951),
        (16, 30, 0.763169556352942),
    ],
)
def test_radius_accounts_for_ball_overlap(d, degree, radius):
    assert bs.Model(10_000, d, mean_degree=degree).radius == pytest.approx(radius, rel=1e-9)
    assert bs.Model(10_000, d, radius=radius).mean_degree == pytest.approx(degree, rel=1e-8)


@pytest.mark.parametrize(
    ("d", "p"), [(1, 0.8), (2, 0.9), (3, 0.99), (4, 0.02), (12, 0.01), (40, 0.3)]
)
def test_model_density_and_clustering_match_samples(d, p):
    model = bs.Model(3000, d, p=p)
    graph = model.sample(rng=0).graph
    assert graph.m / math.comb(3000, 2) == pytest.approx(p, rel=0.015)
    small = graph if p < 0.1 else bs.Model(700, d, p=p).sample(rng=0).graph
    assert bs.clustering(small) == pytest.approx(model.clustering, rel=0.02)


def test_clustering_without_wraparound_matches_eq_12():
    assert bs.Model(10**6, 2, mean_degree=9).clustering == pytest.approx(1 - 3**1.5 / 4 / math.pi)
    assert bs.Model(10**6, 5, mean_degree=9).clustering == pytest.approx(159 / 512)


def test_periodic_search_with_radius_of_half_the_torus():
    graph = bs.geometric_graph([(0.125, 0.125), (0.625, 0.125), (0.625, 0.625)], 0.5, periodic=True)
    assert graph.edges().tolist() == [[0, 1], [1, 2]]


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_geometric_graph_is_scale_invariant(scale):
    points = np.random.default_rng(0).standard_cauchy((20_000, 3))
    graph = bs.geometric_graph(np.asfortranarray(points * scale), 0.2 * scale)
    assert get_edge_set(graph) == make_edge_set(*cKDTree(points).query_pairs(0.2))


def test_plant_rewires_only_the_bots():
    graph = bs.as_graph([(f"v{index}", f"v{index + 1}") for index in range(2000)])
    sample = bs.plant(graph, 50, mean_degree=20, rng=0)
    bots = set(sample.bots)
    assert {edge for edge in get_edge_set(sample.graph) if not edge & bots} == {
        edge for edge in get_edge_set(graph) if not edge & bots
    }
    assert sample.graph.degrees[np.isin(graph.labels, sample.bots)].mean() == pytest.approx(
        20, abs=2
    )
    assert (len(bots), sample.positions) == (50, None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bs.geometric_graph([[0.0], [math.nan]], 1), "finite"),
        (lambda: bs.geometric_graph([[0.0], [2.0]], 1, periodic=True), r"\[0, 1\]"),
        (lambda: bs.Model(10, 2, p=0.1).sample(rng=-1), "rng must be"),
        (lambda: bs.Model.from_dict({"n": 10, "d": 2, "p": 0.1}), "radius"),
    ],
)
def test_library_errors_for_invalid_arguments_are_input_errors(call, message):
    with pytest.raises(bs.InputError, match=message):
        call()
