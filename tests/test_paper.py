import math

import networkx as nx
import numpy as np
import pytest
from helpers import (
    build_hub_graph,
    sample_clustered_graph,
    sample_heavy_tailed_graph,
    sample_random_graph,
)

import botsieve as bs
from botsieve.model import geometry
from botsieve.paper.formulas import compute_distance_threshold


def sample_model(d, degree=10, bots=0, n=10_000):
    return bs.Model(n, d, mean_degree=degree).sample(bots, rng=d)


@pytest.mark.parametrize("d", range(1, 15))
@pytest.mark.parametrize(("degree", "bots"), [(10, 0), (30, 10)])
def test_fit_recovers_dimension_and_density(d, degree, bots):
    graph = sample_model(d, degree, bots).graph
    fitted = bs.fit(graph)
    assert (fitted.fits, fitted.model.d) == (True, d)
    assert fitted.model.p == graph.m / math.comb(graph.n, 2)


@pytest.mark.parametrize(("bots", "degree"), [(800, 20), (3, 2000)])
def test_fit_is_robust_to_many_or_high_degree_bots(bots, degree):
    fitted = bs.fit(bs.plant(sample_model(3, 20).graph, bots, mean_degree=degree, rng=0).graph)
    assert (fitted.fits, fitted.model.d) == (True, 3)
    assert fitted.model.mean_degree == pytest.approx(20, rel=0.03)


def build_overlapping_cliques():
    """Return edges with the clustering and degrees of a geometric graph, but no star of size 3."""
    generator, n = np.random.default_rng(0), 6000
    edges = []
    for _ in range(2):
        split_indices = np.cumsum(generator.poisson(10, n))
        for members in np.split(generator.permutation(n), split_indices[split_indices < n]):
            edges += [(a, b) for a in members for b in members]
    return edges


@pytest.mark.parametrize(
    ("build_graph", "reason"),
    [
        (sample_heavy_tailed_graph, "degrees"),
        (sample_clustered_graph, "degrees"),
        (lambda: nx.watts_strogatz_graph(3000, 10, 0.1, seed=0), "degrees"),
        (build_overlapping_cliques, "typical star"),
        (lambda: sample_random_graph(3000, 10), "random graph"),
        (lambda: nx.path_graph(100), "triangles"),
        (nx.karate_club_graph, "too small"),
    ],
)
def test_non_geometric_graphs_do_not_fit(build_graph, reason):
    graph = bs.as_graph(build_graph())
    fitted = bs.fit(graph)
    assert (fitted.fits, reason in fitted.reason) == (False, True), fitted.reason
    assert bs.isolated_star_test(graph).verdict == "inconclusive"
    assert bs.average_distance_test(graph).verdict == "inconclusive"
    with pytest.raises(bs.InputError, match="pass d"):
        bs.isolated_star_estimator(graph, 3)


def test_formulas_match_reference_values():
    assert [bs.kissing_number(d) for d in (1, 2, 4, 8, 24, 25)] == [
        2,
        6,
        24,
        240,
        196560,
        3**25 - 1,
    ]
    assert bs.xi(10_000, 10, 0.001, epsilon=0) == pytest.approx(1.6759974390348766, rel=1e-12)
    assert bs.xi(1000, 100, 0.03) == pytest.approx(11.238033353685746, rel=1e-12)
    assert bs.estimation_risk([], ["a", "b"]) == 0.5
    assert bs.estimation_risk([1, 2, 3], [3, 4]) == 0.75


@pytest.mark.parametrize(
    ("d", "degree", "bots", "star", "distance"),
    [
        (2, 10, 0, "clean", "clean"),
        (2, 10, 10, "botnet", "botnet"),
        (2, 3, 0, "inconclusive", "inconclusive"),
        (3, 10, 0, "clean", "inconclusive"),
        (4, 10, 10, "inconclusive", "inconclusive"),
        (4, 30, 0, "clean", "inconclusive"),
        (5, 30, 0, "inconclusive", "inconclusive"),
        (9, 10, 0, "inconclusive", "inconclusive"),
    ],
)
def test_verdicts_by_dimension_and_degree(d, degree, bots, star, distance):
    graph = sample_model(d, degree, bots).graph
    star_decision, distance_decision = bs.isolated_star_test(graph), bs.average_distance_test(graph)
    assert (star_decision.verdict, distance_decision.verdict) == (star, distance)
    assert (star_decision.threshold, star_decision.pvalue) == (bs.kissing_number(d), None)
    assert distance_decision.threshold == pytest.approx(
        0.45 * d / (d + 1) / bs.fit(graph).model.radius
    )


def test_explicit_dimension_skips_the_fit_check():
    assert bs.isolated_star_test(sample_clustered_graph(), d=2).verdict == "clean"
    assert bs.isolated_star_test(build_hub_graph([], 7), d=2).verdict == "botnet"
    assert bs.isolated_star_test(build_hub_graph([], 6), d=2).verdict != "botnet"


def test_eq_10_from_sampled_sources():
    assert bs.average_distance_test(sample_model(2, bots=10).graph, sources=64).verdict == "botnet"
    assert bs.average_distance_test(sample_model(2).graph, sources=64).verdict == "clean"


def test_estimator_matches_eq_17():
    sample = sample_model(2, bots=10)
    suspects = bs.isolated_star_estimator(sample.graph, 10)
    threshold = 6 + bs.xi(10_000, 10, bs.fit(sample.graph).model.p)
    assert (
        suspects.tolist() == np.flatnonzero(bs.star_sizes(sample.graph).sizes > threshold).tolist()
    )
    assert len(suspects) >= 5
    assert set(suspects) <= set(sample.bots)


@pytest.mark.parametrize(
    ("d", "radius", "probability"),
    [
        (1, 0.1, 0.2),
        (2, 0.1, math.pi * 0.01),
        (3, 0.3, 4 / 3 * math.pi * 0.027),
        # A disk without four circular segments, and a ball without six spherical caps.
        (2, 0.6, 0.36 * math.pi - 4 * (0.36 * math.acos(5 / 6) - 0.5 * math.sqrt(0.11))),
        (3, 0.6, 4 / 3 * math.pi * 0.216 - 6 * math.pi * 0.01 * (0.6 - 0.1 / 3)),
        (4, 1.0, 1.0),
    ],
)
def test_edge_probability_matches_closed_form(d, radius, probability):
    assert geometry.compute_edge_probability(d, radius) == pytest.approx(probability, rel=1e-12)
    assert geometry.compute_connection_radius(d, probability) == pytest.approx(radius, rel=1e-9)


@pytest.mark.parametrize(
    ("d", "radius", "expected"),
    [(1, 0.1, 3 / 4), (3, 0.1, 15 / 32), (1, 0.4, 13 / 16), (1, 0.5, 1)],
)
def test_torus_clustering_matches_closed_form(d, radius, expected):
    assert geometry.compute_torus_clustering(d, radius) == pytest.approx(expected, rel=1e-12)


def test_distance_threshold_matches_known_values():
    assert compute_distance_threshold(1, 0.01, 0) == pytest.approx(25)
    assert compute_distance_threshold(2, 0.05, 0.1) == pytest.approx(6)
    assert compute_distance_threshold(2, 0, 0.1) == math.inf


def test_xi_matches_closed_form():
    # With k p = log(n / k) / e^2, the argument of Lambert's W in eq. 18 is e, and W(e) = 1.
    log_ratio = math.log(1000 / 10)
    p = log_ratio / math.e**2 / 10
    assert bs.xi(1000, 10, p, epsilon=0.5) == pytest.approx(1.5 * log_ratio, rel=1e-12)


def test_fit_of_ring_lattice_matches_known_values():
    # Degree 10 gives p = 10 / 999 and a clustering of 2 / 3, which on a log scale is nearer to
    # the 0.75 of d = 1 than to the 0.587 of d = 2. A degree variance of 0 rules out the model.
    fitted = bs.fit(nx.watts_strogatz_graph(1000, 10, 0))
    assert (fitted.model.n, fitted.model.d, fitted.fits) == (1000, 1, False)
    assert (fitted.model.p, fitted.model.radius) == pytest.approx((10 / 999, 5 / 999))
    assert "variance 0, where the model has 9.9" in fitted.reason


def test_fit_finds_no_dimension_for_disjoint_cliques():
    fitted = bs.fit(nx.caveman_graph(20, 6))
    assert (fitted.model, fitted.fits) == (None, False)
    assert fitted.reason.endswith("no dimension gives its clustering of 1")
