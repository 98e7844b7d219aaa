"""`detect` on single graphs without direction."""

import ipaddress
import json
import pickle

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
from botsieve import _core


def detect_and_count(sample, **options):
    report = bs.detect(sample.graph, **options)
    true_positives = np.isin(report.suspects, sample.bots)
    return report, int(true_positives.sum()), int((~true_positives).sum())


@pytest.mark.parametrize(
    ("d", "degree", "min_true_positives"), [(2, 10, 97), (6, 10, 88), (10, 10, 62), (8, 30, 100)]
)
def test_recall_on_the_model_with_one_percent_bots(d, degree, min_true_positives):
    report, true_positives, false_positives = detect_and_count(
        bs.Model(10_000, d, mean_degree=degree).sample(100, rng=0)
    )
    assert (report.verdict, report.basis, report.approximate) == ("botnet", "model", True)
    assert true_positives >= min_true_positives
    assert false_positives == 0
    assert report.pvalue < 1e-6


def test_false_alarm_rate_on_the_model_is_within_alpha():
    models = [bs.Model(1000, d, mean_degree=degree) for d in (2, 5, 10) for degree in (5, 12)]
    reports = [
        bs.detect(model.sample(rng=seed).graph, alpha=0.2) for model in models for seed in range(25)
    ]
    assert sum(report.verdict == "botnet" for report in reports) <= 30
    assert all(report.detectable_degree for report in reports if report.verdict == "clean")


@pytest.mark.parametrize(
    "build_graph",
    [
        sample_clustered_graph,
        sample_heavy_tailed_graph,
        lambda: bs.as_graph(nx.grid_2d_graph(50, 50)),
    ],
)
@pytest.mark.parametrize("bots", [1, 10, 40])
def test_networks_that_are_not_geometric(build_graph, bots):
    graph = build_graph()
    clean = bs.detect(graph)
    assert (clean.verdict, clean.basis, clean.pvalue) == ("clean", "network", None)
    report, true_positives, false_positives = detect_and_count(
        bs.plant(graph, bots, mean_degree=40, rng=0)
    )
    assert (report.verdict, true_positives >= 0.9 * bots, false_positives) == ("botnet", True, 0)


@pytest.mark.parametrize(
    "graph", [sample_clustered_graph(), bs.Model(5000, 7, mean_degree=10).sample(rng=0).graph]
)
def test_bot_of_the_detectable_degree_is_flagged(graph):
    degree, rng = bs.detect(graph).detectable_degree, np.random.default_rng(0)

    def is_flagged(degree):
        bot_edges = [(graph.n, vertex) for vertex in rng.choice(graph.n, degree, replace=False)]
        with_bot = bs.Graph.from_edges(np.vstack([graph.edges(), bot_edges]), vertices=graph.n + 1)
        return graph.n in bs.detect(with_bot).suspects

    assert sum(is_flagged(degree) for _ in range(20)) >= 16
    assert sum(is_flagged(degree // 2) for _ in range(20)) <= 10


def test_sparse_benign_shortcuts_are_not_a_botnet():
    graph = bs.Model(20_000, 2, mean_degree=10).sample(rng=0).graph
    random_edges = np.random.default_rng(0).integers(graph.n, size=(graph.m // 30, 2))
    report = bs.detect(np.vstack([graph.edges(), random_edges]))
    assert (report.verdict, report.basis) == ("clean", "network")


def test_edges_between_communities_are_not_a_botnet():
    graphs = (nx.planted_partition_graph(40, 50, 0.2, 0.001, seed) for seed in range(8))
    assert "botnet" not in {bs.detect(graph).verdict for graph in graphs}


def test_benign_hub_is_not_a_bot():
    graph = sample_clustered_graph()
    nearest = list(nx.single_source_shortest_path_length(graph.to_networkx(), 0))[1:300]
    assert (
        bs.detect(np.vstack([graph.edges(), [(0, vertex) for vertex in nearest]])).verdict
        == "clean"
    )


@pytest.mark.parametrize(
    "graph",
    [
        sample_random_graph(3000, 3),
        sample_random_graph(3000, 12),
        sample_random_graph(200, 30),
        bs.as_graph(nx.karate_club_graph()),
    ],
)
def test_without_locality_the_verdict_is_inconclusive(graph):
    report = bs.detect(graph)
    assert (report.verdict, report.detectable_degree, len(report.suspects)) == (
        "inconclusive",
        None,
        0,
    )
    assert np.isfinite(report.scores).all()
    assert np.ptp(report.scores) > 0


def test_evidence_matches_the_graph():
    sample = bs.plant(sample_clustered_graph(), 10, mean_degree=12, rng=0)
    report, nx_graph = bs.detect(sample.graph, d=2), sample.graph.to_networkx()
    assert set(report.suspects) <= set(sample.bots)
    assert [evidence.label for evidence in report.evidence] == report.suspects.tolist()
    assert sorted(report.scores[report.suspects], reverse=True) == [
        e.score for e in report.evidence
    ]
    for evidence in report.evidence:
        assert (
            evidence.degree
            == nx_graph.degree[evidence.label]
            >= evidence.star
            == len(evidence.unrelated)
        )
        assert set(evidence.unrelated) <= set(nx_graph[evidence.label])
        assert nx_graph.subgraph(evidence.unrelated).size() == 0
    assert sum(evidence.proof for evidence in report.evidence) >= 8


def test_a_star_is_proof_only_without_the_stronger_suspects():
    benign_edges = [(0, leaf) for leaf in range(20, 25)]
    report = bs.detect([*build_hub_graph([], 9).edges(), *benign_edges], d=2)
    assert (report.verdict, report.suspects.tolist()) == ("botnet", [9])
    assert bs.detect(build_hub_graph([], 6), d=2).evidence[0].proof
    assert bs.detect(build_hub_graph([], 5), d=2).verdict == "inconclusive"


def test_exclude_takes_labels_and_ranges():
    sample = bs.Model(2000, 2, mean_degree=12).sample(3, rng=0)
    names = [f"10.0.{index // 256}.{index % 256}" for index in range(2000)]
    for bot, name in zip(sample.bots, ["192.0.2.0", "2001:db8::7", "scanner"], strict=True):
        names[bot] = name
    graph = bs.as_graph(np.array(names)[sample.graph.edges()])
    assert len(bs.detect(graph).suspects) == 3
    entries = [
        "192.0.2.0/24",
        ipaddress.ip_network("2001:db8::/32"),
        "scanner",
        "unknown-host",
        "11.0.0.0/8",
    ]
    report = bs.detect(graph, exclude=entries)
    assert (report.verdict, report.unmatched) == ("clean", ("unknown-host", "11.0.0.0/8"))
    assert (
        set(report.labels[np.isnan(report.scores)])
        == set(report.excluded)
        == {names[b] for b in sample.bots}
    )
    assert bs.detect(sample.graph, exclude=["007", 2**70, *map(str, sample.bots)]).unmatched == (
        "007",
        2**70,
    )


@pytest.mark.parametrize(
    "graph", [sample_clustered_graph(), bs.Model(9000, 4, mean_degree=10).sample(rng=0).graph]
)
def test_report_is_independent_of_threads_and_cpu_level(graph, monkeypatch):
    graph = bs.plant(graph, 5, mean_degree=20, rng=0).graph
    first = pickle.loads(pickle.dumps(bs.detect(graph)))
    for threads, level in enumerate(_core.list_cpu_levels(), 1):
        monkeypatch.setenv("BOTSIEVE_CPU", level)
        with bs.threads(2 * threads - 1):
            repeated = bs.detect(pickle.loads(pickle.dumps(graph)))
        assert repeated.to_json() == first.to_json()
        assert np.array_equal(repeated.scores, first.scores)
    assert set(np.argsort(-bs.scatter_scores(graph))[:5]) == set(first.suspects)
    assert [suspect["label"] for suspect in json.loads(first.to_json())["suspects"]] == [
        *map(str, first.suspects)
    ]
