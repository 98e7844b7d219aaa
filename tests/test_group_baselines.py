"""Overlays and shared targets among the edges that a baseline lacks."""

from itertools import product

import company
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from group_graphs import (
    compute_f1,
    get_group_findings,
    make_edges,
    make_social_graph,
    sample_vertices,
)

import botsieve as bs


@pytest.mark.parametrize(
    "options",
    [
        {"bots": 100, "kind": "overlay"},
        {"bots": 20, "kind": "overlay", "shape": "clique"},
        {"bots": 256, "kind": "overlay", "shape": "de_bruijn", "mean_degree": 4},
        {"bots": 40, "kind": "shared"},
    ],
)
def test_groups_are_found_among_new_edges(options):
    graph = make_social_graph()
    baseline = bs.as_graph(graph.edges()[np.random.default_rng(0).random(graph.m) < 0.95])
    assert not get_group_findings(bs.detect(graph, baseline=baseline))
    sample = bs.plant(graph, rng=0, **options)
    (finding,) = get_group_findings(bs.detect(sample.graph, baseline=baseline))
    assert (finding.kind, set(finding.targets)) == (options["kind"], set(sample.targets))
    assert compute_f1(finding.members, sample.bots) >= 0.95
    assert finding.metrics["edges"] == len(finding.links)
    assert not get_group_findings(bs.detect(sample.graph, baseline=sample.graph))


HOSTS = np.array([f"10.1.{index // 50}.{index % 50 + 10}" for index in range(400)])
SCATTERED_HOSTS, ONE_SUBNET = HOSTS[sample_vertices(30, 400)], HOSTS[:30]
SERVERS = ["203.0.113.10", "203.0.113.47", "203.0.113.84"]


def make_log(days, edges=(), *, is_page_load=False):
    """Return `HOSTS` browsing on `days`, and a contact along each of `edges` on the last day."""
    rows = []
    for day in days:
        generator = np.random.default_rng(day)
        sites = (4000 ** generator.random((len(HOSTS), 20))).astype(int)
        rows += [
            (day + generator.random(), host, f"198.18.{site // 200}.{site % 200 + 1}")
            for host, own_sites in zip(HOSTS, sites, strict=True)
            for site in own_sites
        ]
    visits = dict(zip(HOSTS, generator.random(len(HOSTS)), strict=True))
    rows += [
        (day + (visits[source] if is_page_load else generator.random()), source, target)
        for source, target in edges
    ]
    frame = pd.DataFrame(rows, columns=["ts", "src_ip", "dst_ip"])
    return bs.as_graph(frame.assign(ts=1.8e9 + frame.ts * 86_400, proto="tcp", dst_port=443))


@pytest.mark.parametrize(
    ("members", "earlier_targets", "is_page_load", "expected_count"),
    [
        pytest.param(SCATTERED_HOSTS, [], False, 1, id="common C2"),
        pytest.param(SCATTERED_HOSTS, [], True, 0, id="page resources"),
        pytest.param(SCATTERED_HOSTS, ["203.0.113.200"], False, 0, id="CDN within its prefix"),
        pytest.param(ONE_SUBNET, [], False, 0, id="roll-out to one department"),
        pytest.param(HOSTS, [], False, 0, id="new resolvers"),
    ],
)
def test_web_traffic_is_not_a_common_c2(members, earlier_targets, is_page_load, expected_count):
    baseline = make_log(range(4), product(members, earlier_targets))
    graph = make_log([4], product(members, SERVERS), is_page_load=is_page_load)
    findings = get_group_findings(bs.detect(graph, baseline=baseline))
    assert [set(finding.members) for finding in findings] == [set(members)] * expected_count


@pytest.mark.parametrize(("members", "expected_count"), [(SCATTERED_HOSTS, 1), (ONE_SUBNET, 0)])
def test_peers_within_one_subnet_are_not_an_overlay(members, expected_count):
    edges = make_edges(members[:, None], members[(np.arange(30)[:, None] + [1, 4, 9, 13]) % 30])
    findings = get_group_findings(bs.detect(make_log([4], edges), baseline=make_log(range(4))))
    assert [set(finding.members) for finding in findings] == [set(members)] * expected_count


@pytest.mark.parametrize("has_baseline", [False, True])
@pytest.mark.parametrize("bot_count", [5, 15, 40])
def test_targets_of_a_worm_are_not_overlay_members(bot_count, has_baseline):
    office = company.Company(300)
    bots, flows = office.generate_worm(2, bot_count=bot_count)
    baseline = company.as_graph(pa.concat_tables(map(office.generate_flows, range(2))))
    graph = company.as_graph(pa.concat_tables([office.generate_flows(2), flows]))
    findings = get_group_findings(bs.detect(graph, baseline=baseline if has_baseline else None))
    assert {host for finding in findings for host in finding.members} <= set(bots)
