"""Known answers for the fits and statistics of the baseline model."""

import math

import numpy as np
import pytest
from flow_logs import join_flows, make_flows
from scipy.special import logsumexp

import botsieve as bs
from botsieve._support.times import DAY
from botsieve.detection.detectors.scatter.excess_edges import score_excess_edges
from botsieve.detection.detectors.scatter.new_targets import compute_count_scores
from botsieve.detection.detectors.scatter.recurring_behavior import find_busiest_span
from botsieve.detection.models.baseline import (
    EdgeWindow,
    ScoredWindow,
    find_baseline_vertices,
    get_baseline_model,
    get_history,
)
from botsieve.detection.models.baseline.count_model import FACTORS, fit_factor_priors
from botsieve.detection.models.baseline.edge_window import Component
from botsieve.detection.models.baseline.model import estimate_benign_count
from botsieve.detection.models.baseline.partner_model import fit_truncated_mixture
from botsieve.detection.models.baseline.scored_window import Parameters
from botsieve.detection.models.baseline.service_history import assign_periods
from botsieve.detection.models.baseline.service_model import average_others, find_peaks
from botsieve.detection.partition import partition_graph
from botsieve.detection.window import Traffic, Window


def make_window(graph, baseline, **options):
    graph, baseline = (bs.as_graph(edges, **options) for edges in (graph, baseline))
    return Window(graph, baseline=Traffic(baseline))


def make_cycle(n, stride=1):
    return np.column_stack([np.arange(n), (np.arange(n) + stride) % n])


def compute_features(window, benign_count):
    history = get_history(window)
    return EdgeWindow.from_edges(history, history.old, history.new, benign_count)


def test_integer_labels_match_their_text():
    window = make_window(np.array([["7", "x"], ["x", "5"]]), np.array([[5, 6], [6, 7]]))
    vertices = dict(zip(window.graph.labels, find_baseline_vertices(window), strict=True))
    assert vertices == {"5": 0, "7": 2, "x": -1}


def test_an_edge_is_old_in_either_direction():
    graph, baseline = np.array([[2, 1], [3, 1]]), np.array([[1, 2], [2, 3]])
    history = get_history(make_window(graph, baseline, directed=True))
    assert history.new.endpoints.tolist() == [[2], [0]]
    assert history.repeat_counts.tolist() == [1, 1, 0]


def test_an_edge_into_a_known_external_subnet_is_not_new():
    baseline = make_flows("10.0.0.1", ["198.18.0.1", "10.0.1.1"])
    flows = join_flows(
        make_flows("10.0.0.1", ["198.18.0.2", "198.18.1.1", "10.0.1.2"]),
        make_flows("10.0.0.2", "198.18.0.3"),
    )
    current, earlier = (partition_graph(bs.as_graph(x), None).internal for x in (flows, baseline))
    window = current.make_window(earlier.traffic)
    history = get_history(window)
    targets = window.graph.labels[history.vertices[history.new.target]]
    assert set(targets) == {"198.18.1.1", "10.0.1.2", "198.18.0.3"}


def test_features_of_a_chord_in_a_cycle():
    features = compute_features(make_window(np.array([[0, 2]]), make_cycle(10)), benign_count=5)
    # Of host 0's four two-step walks, two return and one ends at host 2.
    assert features.probabilities[:, 0, Component.TWO_STEPS] == pytest.approx(1 / 4)
    assert features.novel_masses[:, 0, Component.TWO_STEPS] == pytest.approx(2 / 4)
    assert features.probabilities[:, 0, Component.DEGREE] == pytest.approx(1 / 10)
    assert features.novel_masses[:, 0, Component.DEGREE] == pytest.approx(7 / 10)
    assert features.expected_counts == pytest.approx(1)


def test_the_mixture_fit_corrects_for_unobserved_draws():
    # Equal counts, but half of the first component's draws are known neighbors: weights 2 to 1.
    probabilities, masses = np.eye(2), np.tile([0.5, 1], (2, 1))
    weights = fit_truncated_mixture(np.full(2, 0.5), probabilities, masses, np.full(2, 1e6))
    assert weights == pytest.approx([2 / 3, 1 / 3], abs=1e-3)


def test_the_count_model_finds_a_common_factor():
    # Every host has 32 new edges, and 4 were expected.
    added = np.vstack([make_cycle(500, stride) for stride in range(2, 18)])
    features = compute_features(make_window(added, make_cycle(500)), benign_count=1000)
    log_priors, _ = fit_factor_priors([features], 1, has_times=True)
    assert FACTORS[log_priors.max(axis=0).argmax()] == pytest.approx(8)


def test_the_benign_count_ignores_one_busy_host():
    baseline = np.random.default_rng(0).integers(10**5, size=(3000, 2))
    sources = np.append(np.arange(1, 101), np.zeros(5000, int))
    graph = np.column_stack([sources, 10**6 + np.arange(len(sources))])
    history = get_history(make_window(graph, baseline, directed=True))
    # The busy host counts for twice the median of 1.
    assert estimate_benign_count(history) == pytest.approx(100 + 2, abs=1)


def test_the_log_ratio_of_a_host_with_a_known_rate():
    chords = np.column_stack([np.zeros(5, int), np.arange(10, 60, 10)])
    features = compute_features(make_window(chords, make_cycle(103)), benign_count=51.5)
    weights = np.tile(np.eye(len(Component))[Component.UNIFORM], (8, 1))
    log_priors = np.tile(np.where(FACTORS == 1, 0, -1e3), (30, 1))
    window = ScoredWindow(features, Parameters(weights, log_priors, 1))
    # The benign rate is 1, over 100 hosts that are not neighbors.
    assert window.partner_probabilities[0] == pytest.approx(1 / 100)
    endpoints = window.group_endpoints(features.rows[0])
    ratios, benign = endpoints.compute_log_ratios(np.full(5, 3 / 100), np.full(5, 1 / 100))
    assert ratios == pytest.approx([5 * math.log(4)])
    assert benign == pytest.approx(1 / 4)

    # Each edge's probability under the strategies, relative to 1 / 100. No other host is active.
    relative = np.array([100 / 103, 1, 0, 0, 0])[:, None]
    sizes = np.array([5, 7.5])
    expected = logsumexp(5 * np.log1p(sizes * relative) - sizes) - math.log(10)
    assert score_excess_edges(window, reply_rate=0).scores == pytest.approx([expected], abs=1e-3)


def test_reference_windows_are_disjoint_and_as_large_as_the_current_one():
    edges = np.random.default_rng(0).integers(1000, size=(8200, 2))
    model = get_baseline_model(make_window(edges, edges[:8000]))
    endpoints = np.hstack([window.edges.endpoints for window in model.reference_windows])
    assert np.unique(endpoints, axis=1).shape == endpoints.shape
    assert len(model.reference_windows[0].edges) == pytest.approx(200, rel=0.1)


def test_the_busiest_span_counts_only_other_hosts_edges():
    indices = np.array([0, 10, 11, 13, 14, 30])
    assert find_busiest_span(indices, 1).tolist() == [10, 11, 13, 14]


def test_count_scores_are_geometric():
    scores = compute_count_scores(np.array([1, 4, 3]), np.array([0.01, 1, 1 / 9]), np.ones(3))
    assert scores == pytest.approx([0, 3 * math.log(2), 2 * math.log(10)])


def test_a_peak_leaves_its_own_row_out():
    highest, others = find_peaks(np.array([0, 0, 0, 1, 2, 2]), np.array([2, 9, 5, 4, 3, 3]))
    assert (highest.tolist(), others.tolist()) == ([9, 4, 3], [9, 5, 9, 0, 3, 3])


def test_peers_are_averaged_geometrically_without_the_host():
    # The exponent is 1 / (4 hosts + 4 prior hosts).
    typical = average_others(np.array([255, 0, 7]), np.array([0, 0, 1]), 4)
    assert typical == pytest.approx([0, 1, 0])


@pytest.mark.parametrize(
    ("baseline_days", "current_days", "period_count", "ratio"),
    [(14, 1, 14, 1), (14, 0.04, 14, 1), (14, 7, 2, 1), (1, 1, 2, 2)],
)
def test_periods(baseline_days, current_days, period_count, ratio):
    baseline, current = (
        np.linspace(0, days * DAY, 10_000).astype(int) for days in (baseline_days, current_days)
    )
    baseline[0] = -1000 * DAY
    periods, *actual = assign_periods(baseline, current)
    assert actual == pytest.approx([period_count, ratio], rel=1e-3)
    assert np.bincount(periods) == pytest.approx(10_000 / period_count, rel=0.02)
