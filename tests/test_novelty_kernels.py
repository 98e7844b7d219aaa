"""Compares the baseline model's kernels with dense implementations of their formulas."""

import numpy as np
import pytest
from scipy.special import logsumexp

import botsieve as bs
from botsieve import _core


def build_core_graph(matrix):
    endpoints = np.array(np.nonzero(matrix), np.uint32)
    return _core.Graph.from_indices(len(matrix), *endpoints)[0]


@pytest.mark.parametrize("seed", range(5))
def test_walks_match_matrix_products(seed):
    rng, n, max_degree = np.random.default_rng(seed), 30, 7
    draws = np.triu(rng.random((n, n)), 1)
    draws += draws.T
    old, new = (draws > 0.8).astype(float), ((draws > 0) & (draws < 0.1)).astype(float)
    hosts, partners = np.array(np.nonzero(new), np.uint32)
    actual = _core.novelty.compute_walk_probabilities(
        build_core_graph(old), build_core_graph(new), hosts, partners, max_degree, n
    )

    transitions = old / np.maximum(old.sum(axis=1, keepdims=True), 1)
    second_steps = transitions * (old.sum(axis=1, keepdims=True) <= max_degree)
    for host, partner, row in zip(hosts, partners, actual, strict=True):
        first_steps = np.array([old[host], new[host]])
        first_steps[1, partner] = 0
        two_steps = (
            first_steps / np.maximum(first_steps.sum(axis=1, keepdims=True), 1) @ second_steps
        )
        two_steps[:, host] = 0
        expected = [
            two_steps[:, partner],
            (two_steps @ transitions)[:, partner],
            two_steps @ (1 - old[host]),
            two_steps.sum(1),
        ]
        np.testing.assert_allclose(row, np.ravel(expected), atol=1e-6)


def test_neighbor_sums_match_a_matrix_product():
    rng = np.random.default_rng(0)
    matrix = np.triu(rng.random((40, 40)) < 0.2, 1)
    matrix, table = matrix | matrix.T, rng.random((40, 3))
    vertices = rng.integers(40, size=5000, dtype=np.uint32)
    sums = _core.novelty.sum_neighbor_rows(build_core_graph(matrix), vertices, table)
    np.testing.assert_allclose(sums, (matrix @ table)[vertices])


def test_mixture_at_any_thread_count():
    rng, factors = np.random.default_rng(0), np.exp2(np.arange(-3.0, 6))
    priors = np.log(rng.dirichlet(np.ones(len(factors)), 3))
    classes, listed_counts = (rng.integers(x, size=1500, dtype=np.uint32) for x in (3, 40))
    hosts = classes, rng.lognormal(1, 1, 1500), listed_counts + 2, listed_counts
    excess = rng.lognormal(0, 4, listed_counts.sum())
    ratios, benign = _core.novelty.evaluate_mixture(factors, priors, hosts, excess)
    with bs.threads(1):
        assert np.array_equal(
            _core.novelty.evaluate_mixture(factors, priors, hosts, excess)[0], ratios
        )

    host_edges = np.split(np.arange(len(excess)), listed_counts.cumsum()[:-1])
    for host in range(0, 1500, 50):
        log_null = (
            priors[classes[host]] + hosts[2][host] * np.log(factors) - hosts[1][host] * factors
        )
        odds = excess[host_edges[host], None] / factors
        log_alternative = log_null + np.log1p(odds).sum(axis=0)
        assert ratios[host] == pytest.approx(logsumexp(log_alternative) - logsumexp(log_null))
        posterior = np.exp(log_alternative - logsumexp(log_alternative))
        np.testing.assert_allclose(benign[host_edges[host]], 1 / (1 + odds) @ posterior)


def test_bad_arguments_are_rejected():
    graph, out_of_range = build_core_graph(np.eye(3, k=1)), np.array([3], np.uint32)
    with pytest.raises(ValueError, match="no such vertex"):
        _core.novelty.compute_walk_probabilities(graph, graph, out_of_range, out_of_range, 5, 5)
    with pytest.raises(ValueError, match="lengths disagree"):
        _core.novelty.evaluate_mixture(
            np.ones(2),
            np.zeros((1, 2)),
            (out_of_range, np.ones(1), out_of_range, out_of_range),
            np.ones(3),
        )
