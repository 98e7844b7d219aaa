"""Overlays and shared targets, without a baseline."""

import flow_logs
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from group_graphs import (
    add_edges,
    compute_f1,
    get_group_findings,
    make_edges,
    make_geometric_graph,
    make_social_graph,
    sample_vertices,
)
from helpers import sample_clustered_graph, sample_random_graph

import botsieve as bs

OVERLAYS = {
    "random": {"bots": 100},
    "clique": {"bots": 20, "shape": "clique"},
    "chord": {"bots": 128, "shape": "chord"},
    "dense": {"bots": 150, "mean_degree": 100},
}


@pytest.mark.parametrize(
    "make_graph", [make_geometric_graph, make_social_graph, lambda: sample_random_graph(3000, 6)]
)
@pytest.mark.parametrize("shape", OVERLAYS)
def test_an_overlay_is_one_finding(make_graph, shape):
    sample = bs.plant(make_graph(), kind="overlay", rng=1, **OVERLAYS[shape])
    (finding,) = get_group_findings(bs.detect(sample.graph))
    assert finding.kind == "overlay"
    assert compute_f1(finding.members, sample.bots) >= 0.95


@pytest.mark.parametrize(
    ("d", "options"),
    [(8, {"shape": "chord"}), (2, {"shape": "de_bruijn", "mean_degree": 4})],
)
def test_regular_overlays_are_found_whole(d, options):
    sample = bs.plant(make_geometric_graph(d, 30, 10_000), 256, kind="overlay", rng=0, **options)
    (finding,) = bs.detect(sample.graph).findings
    assert compute_f1(finding.members, sample.bots) >= 0.95


@pytest.mark.parametrize(
    "make_graph", [make_geometric_graph, make_social_graph, sample_clustered_graph]
)
def test_shared_targets_are_given_and_are_not_suspects(make_graph):
    sample = bs.plant(make_graph(), 40, kind="shared", rng=0)
    report = bs.detect(sample.graph)
    (finding,) = report.findings
    assert (finding.kind, set(finding.targets)) == ("shared", set(sample.targets))
    assert set(report.suspects) == set(sample.bots)
    assert "120 of those targets' 120 links" in finding.reason


def test_members_may_each_use_only_some_of_the_targets():
    bots, generator = sample_vertices(80), np.random.default_rng(0)
    targets = 3000 + np.array([generator.choice(6, 3, replace=False) for _ in bots])
    (finding,) = get_group_findings(
        bs.detect(add_edges(make_social_graph(), make_edges(bots[:, None], targets)))
    )
    assert len(finding.targets) == 6
    assert compute_f1(finding.members, bots) >= 0.9


def test_the_reason_and_the_links_can_be_checked():
    sample = bs.plant(make_geometric_graph(), 20, kind="overlay", shape="clique", rng=0)
    report = bs.detect(sample.graph, allow=sample.bots[:2])
    (finding,) = report.findings
    assert finding.reason.startswith(
        "18 hosts are in a group of 20 that have 190 links to each other"
    )
    assert len(finding.links.source) == 189
    assert {*finding.links.source, *finding.links.target} == set(sample.bots)
    assert all("is one of 20 hosts that have 190 links" in item.reason for item in report.evidence)


def test_botnets_that_are_concurrent_are_separate_findings():
    bots = sample_vertices(120)
    ring = make_edges(bots[:60, None], bots[(np.arange(60)[:, None] + [1, 7, 18, 29]) % 60])
    clique = make_edges(bots[60:80, None], bots[60:80])
    users = make_edges(bots[80:, None], 3000 + np.arange(3))
    found = bs.detect(add_edges(make_geometric_graph(), ring, clique, users)).findings
    assert sorted((len(item.members), item.kind) for item in found) == [
        (20, "overlay"),
        (40, "shared"),
        (60, "overlay"),
    ]


def test_two_overlays_that_touch_are_two_findings():
    first = bs.plant(bs.as_graph(nx.grid_2d_graph(50, 50)), 100, kind="overlay", rng=0)
    second = bs.plant(first.graph, 50, kind="overlay", rng=1)
    larger, smaller = sorted(
        get_group_findings(bs.detect(second.graph)), key=lambda x: -len(x.members)
    )
    assert (
        min(compute_f1(larger.members, first.bots), compute_f1(smaller.members, second.bots)) >= 0.9
    )


def test_result_is_independent_of_thread_count_and_numbering():
    graph = bs.plant(make_social_graph(), 100, kind="overlay", rng=1).graph
    first = bs.detect(graph)
    with bs.threads(1):
        again = bs.detect(graph)
    assert [(x.id, x.reason) for x in get_group_findings(again)] == [
        (x.id, x.reason) for x in get_group_findings(first)
    ]
    order = np.random.default_rng(0).permutation(graph.n)
    assert compute_f1(bs.detect(order[graph.edges()]).suspects, order[first.suspects]) >= 0.98


def make_teams():
    generator = np.random.default_rng(0)
    members = (
        generator.choice(2000, size, replace=False) for size in generator.integers(5, 15, 500)
    )
    return bs.as_graph(np.vstack([make_edges(item[:, None], item) for item in members]))


def make_backbone():
    """Gateways that all link to each other, each with many links of its own."""
    graph, gateways = make_geometric_graph(), sample_vertices(25)
    near = nx.power(graph.to_networkx(), 2)
    own = [(gateway, other) for gateway in gateways for other in near[gateway]]
    return add_edges(graph, make_edges(gateways[:, None], gateways), own)


def make_block_model():
    probabilities = np.where(np.eye(4), 0.05, 0.004)
    return bs.as_graph(nx.Graph(nx.stochastic_block_model([200] * 4, probabilities, seed=0).edges))


def make_local_clique():
    """A clique whose members have other edges, but are near each other."""
    graph = make_geometric_graph()
    near = np.array([*nx.single_source_shortest_path_length(graph.to_networkx(), 0, 4)])[::4]
    return add_edges(graph, make_edges(near[:, None], near))


def make_isolated_clique():
    """A dense part with one link from each vertex to the rest."""
    own = 3000 + np.arange(40)
    return add_edges(
        make_geometric_graph(), make_edges(own[:, None], own), make_edges(own, sample_vertices(40))
    )


def make_branch_offices():
    hosts = np.arange(1200)[:, None]
    outside = np.random.default_rng(0).integers(2000, 3000, (1200, 15))
    return bs.as_graph(
        make_edges(hosts, np.hstack([1200 + hosts // 40 * 3 + np.arange(3), outside]))
    )


@pytest.mark.parametrize(
    "make_graph",
    [
        make_teams,
        make_backbone,
        make_block_model,
        make_local_clique,
        make_isolated_clique,
        make_branch_offices,
        make_social_graph,
        sample_clustered_graph,
    ],
)
def test_benign_groups_are_not_findings(make_graph):
    assert not get_group_findings(bs.detect(make_graph()))


@pytest.mark.parametrize("bots", [10, 40, 100])
def test_scattering_bots_do_not_make_a_group_of_those_that_they_hit(bots):
    assert not get_group_findings(
        bs.detect(bs.plant(make_social_graph(), bots, mean_degree=40, rng=0).graph)
    )


def test_unchecked_kinds_have_a_reason():
    assert "of its own" in bs.detect(make_teams()).unchecked["overlay"]
    assert "too small" in bs.detect(make_geometric_graph(n=200)).unchecked["shared"]
    assert "too dense" in bs.detect(sample_random_graph(300, 250)).unchecked["overlay"]
    assert {"overlay", "shared"} <= set(bs.detect(make_geometric_graph()).checked)


def test_a_botnet_far_larger_than_the_networks_own_groups_is_found():
    cliques = np.split(sample_vertices(156), np.cumsum(np.arange(16, 23)))
    graph = add_edges(
        make_geometric_graph(), *(make_edges(item[:, None], item) for item in cliques)
    )
    assert not get_group_findings(bs.detect(graph))
    sample = bs.plant(graph, 250, kind="overlay", mean_degree=12, rng=1)
    (finding,) = get_group_findings(bs.detect(sample.graph))
    assert compute_f1(finding.members, sample.bots) >= 0.9


def make_office(*extra):
    """1,000 hosts that each use some of their floor's servers and many sites; and more flows."""
    generator, hosts = np.random.default_rng(0), np.arange(1000)[:, None]
    servers = 1000 + hosts // 50 * 10 + generator.integers(10, size=(1000, 4))
    sites = 2000 + (3000 * generator.random((1000, 30)) ** 3).astype(int)
    links = make_edges(hosts, np.hstack([servers, sites]))
    rows = [(format_address(a), format_address(b), 443) for a, b in links]
    rows += [(format_address(a), format_address(b), port) for ends, port in extra for a, b in ends]
    frame = pd.DataFrame(rows, columns=["src_ip", "dst_ip", "dst_port"])
    return bs.as_graph(frame.assign(proto="tcp"))


def format_address(vertex):
    return vertex if isinstance(vertex, str) else f"10.0.{vertex // 200}.{vertex % 200 + 1}"


@pytest.mark.parametrize(("ports", "service"), [([443], "tcp/443"), (range(2000, 2060), None)])
def test_peers_are_found_among_clients_on_one_port_or_on_many(ports, service):
    bots = sample_vertices(60, 1000)
    peers = make_edges(bots[:, None], bots[(np.arange(60)[:, None] + [1, 7, 18, 29]) % 60])
    by_port = zip(np.array_split(peers[peers[:, 1].argsort()], len(ports)), ports, strict=True)
    (finding,) = get_group_findings(bs.detect(make_office(*by_port)))
    assert (finding.kind, finding.service) == ("overlay", service)
    assert compute_f1(finding.members, [*map(format_address, bots)]) >= 0.95


@pytest.mark.parametrize(
    ("targets", "are_sources", "expected"),
    [
        (["203.0.113.1", "203.0.113.2", "203.0.113.3"], False, 1),
        (["203.0.113.1", "203.0.113.2", "203.0.113.3"], True, 0),
        (["224.0.0.251", "239.255.255.250", "255.255.255.255"], False, 0),
        (["203.0.113.1"], False, 0),
    ],
)
def test_only_sources_of_several_unicast_targets_share_them(targets, are_sources, expected):
    links = [(bot, target) for bot in sample_vertices(40, 1000) for target in targets]
    graph = make_office(([link[::-1] for link in links] if are_sources else links, 8080))
    found = get_group_findings(bs.detect(graph))
    assert [(len(item.members), item.service) for item in found] == [(40, "tcp/8080")] * expected


@pytest.mark.parametrize(("bot_count", "section"), [(40, "findings"), (60, "leads")])
def test_a_group_that_may_be_the_users_of_a_product_is_a_lead(bot_count, section):
    bots = np.random.default_rng(0).permutation(flow_logs.WORKSTATIONS)[:bot_count]
    calls = flow_logs.make_flows(
        bots[:, None], ["203.0.113.10", "192.0.2.47", "198.51.100.84"], 8443, "SF"
    )
    report = bs.detect(flow_logs.join_flows(flow_logs.make_office_flows(), calls))
    assert [set(item.members) for item in getattr(report, section)] == [set(bots)]
    assert report.verdict != "clean"


@pytest.mark.parametrize("seed", [1, 21])
def test_a_clique_whose_members_are_near_by_chance_is_found_in_many_dimensions(seed):
    graph = bs.Model(10_000, 8, mean_degree=30).sample(rng=8).graph
    sample = bs.plant(graph, 20, kind="overlay", shape="clique", rng=seed)
    assert set(bs.detect(sample.graph).suspects) == set(sample.bots)
