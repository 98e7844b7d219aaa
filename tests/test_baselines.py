"""`detect` against a baseline, end to end."""

from functools import cache

import company
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from evaluation.forum import simulate_forum
from evaluation.plantings import BASELINE_PLANTINGS
from evaluation.scoring import compute_f1

import botsieve as bs
from botsieve.detection.models.baseline import edge_window

COMPANY = company.Company(300)
generate_day = cache(COMPANY.generate_flows)


@cache
def build_week():
    return company.as_graph(pa.concat_tables(map(generate_day, range(5))))


def detect_night(*extra, baseline=None, **options):
    graph = company.as_graph(pa.concat_tables([generate_day(5), *extra]))
    return bs.detect(graph, baseline=build_week() if baseline is None else baseline, **options)


@cache
def sample_plane_graph():
    return bs.Model(2000, 2, mean_degree=10).sample(rng=0).graph


@cache
def split_forum():
    rows = simulate_forum(8000, 25_000).sort_by("time")
    cut = len(rows) * 9 // 10
    return bs.as_graph(rows[:cut]), bs.as_graph(rows[cut : cut + 2000])


def replace_column(flows, name, values):
    return flows.set_column(flows.column_names.index(name), name, [values])


def test_scanners_resolvers_and_the_nat_need_no_allowlist():
    report = detect_night()
    assert (report.verdict, report.basis) == ("clean", "baseline")
    assert {"sweep", "scatter", "overlay", "shared"} <= set(report.checked)
    assert COMPANY.scanner in bs.detect(company.as_graph(generate_day(5))).suspects


@pytest.mark.parametrize(("load_factor", "days"), [(3, 5), (0.3, 5), (1, 1)])
def test_a_different_load_or_baseline_length_is_clean(load_factor, days):
    baseline = company.as_graph(pa.concat_tables(map(generate_day, range(days))))
    assert (
        bs.detect(
            company.as_graph(COMPANY.generate_flows(6, load_factor)), baseline=baseline
        ).verdict
        == "clean"
    )


def test_a_scanner_that_ran_once_on_the_first_day_is_known():
    quiet = [
        generate_day(index).filter(pc.field("src") != COMPANY.scanner) for index in range(1, 5)
    ]
    assert (
        detect_night(baseline=company.as_graph(pa.concat_tables([generate_day(0), *quiet]))).verdict
        == "clean"
    )
    assert (
        COMPANY.scanner in detect_night(baseline=company.as_graph(pa.concat_tables(quiet))).suspects
    )


def build_without_hosts(hosts, days):
    flows = pa.concat_tables(days)
    is_removed = pc.field("src").isin(hosts) | pc.field("dst").isin(hosts)
    return company.as_graph(flows.filter(~is_removed))


@pytest.mark.parametrize(("size", "hosts", "days"), [(300, 100, 5), (300, 50, 1), (1000, 30, 2)])
def test_a_new_department_is_clean(size, hosts, days):
    *earlier, last = map(company.Company(size).generate_flows, range(5 - days, 6))
    baseline = build_without_hosts([f"10.1.1.{index + 1}" for index in range(hosts)], earlier)
    assert bs.detect(company.as_graph(last), baseline=baseline).verdict == "clean"


def test_an_overlay_is_named_without_the_servers_of_its_new_members():
    large_company = company.Company(1000)
    *earlier, last = map(large_company.generate_flows, range(3, 6))
    bots, attack = large_company.generate_overlay(day=5)
    graph = company.as_graph(pa.concat_tables([last, attack]))
    suspects = bs.detect(graph, baseline=build_without_hosts(bots[::3], earlier)).suspects
    assert len(set(suspects) & set(bots)) >= 80
    assert len(set(suspects) - set(bots)) <= 3


def test_teams_that_share_a_busy_server_are_clean_where_the_walks_skip_it(monkeypatch):
    monkeypatch.setattr(edge_window, "_MAX_WALK_STEPS", 0)
    rng, hosts = np.random.default_rng(0), np.arange(4000)
    own_server = np.column_stack([hosts, 4000 + hosts // 20])
    others = np.column_stack([hosts.repeat(2), rng.integers(4000, size=8000)])
    baseline = np.vstack([own_server, others[rng.random(8000) < 0.9]])
    team = np.column_stack([np.arange(20).repeat(2), rng.permutation(np.arange(20).repeat(2))])
    for stride, finding_count in [(1, 0), (200, 1)]:
        graph = np.vstack([own_server, others, team * stride])
        assert len(bs.detect(graph, baseline=baseline).findings) == finding_count


def test_hosts_that_never_initiate_are_not_overlay_members():
    bots, flows = COMPANY.generate_overlay(5, bot_count=30)
    to_printer = replace_column(flows[::8], "dst", np.full(len(flows[::8]), COMPANY.printers[0]))
    assert compute_f1(suspects := detect_night(flows, to_printer).suspects, bots) >= 0.93
    assert COMPANY.printers[0] not in suspects


def test_new_servers_that_everyone_uses_are_clean():
    assert detect_night(COMPANY.generate_shared(5, bot_count=280)[1]).verdict == "clean"


@pytest.mark.parametrize(
    ("attack", "options", "kind", "service"),
    [
        ("worm", {"bot_count": 30}, "scatter", "tcp/445"),
        ("worm", {"outcome": "dead"}, "sweep", "tcp/445"),
        ("overlay", {"bot_count": 30}, "overlay", "tcp/443"),
        ("shared", {}, "shared", "tcp/443"),
    ],
)
def test_attacks_on_the_company(attack, options, kind, service):
    bots, flows = getattr(COMPANY, f"generate_{attack}")(5, **options)
    (finding,) = detect_night(flows).findings
    assert (finding.kind, finding.service) == (kind, service)
    assert compute_f1(finding.members, bots) >= 0.93
    assert abs(finding.since.timestamp() - flows["time"][0].as_py()) < 1800
    assert len(finding.targets) == 3 * (kind == "shared")


def test_a_worm_that_is_in_the_baseline_is_exempt():
    bots, flows = COMPANY.generate_worm(5, bot_count=3)
    earlier = COMPANY.generate_worm(5, bot_count=3)[1]
    targets = np.random.default_rng(1).choice(COMPANY.workstations, len(earlier))
    earlier = replace_column(earlier, "time", pc.subtract(earlier["time"], 2.0 * company.DAY))
    earlier = replace_column(earlier, "dst", targets)
    baseline = company.as_graph(pa.concat_tables([*map(generate_day, range(5)), earlier]))
    assert set(detect_night(flows).suspects) == set(bots)
    assert not detect_night(flows, baseline=baseline).findings


@pytest.mark.parametrize("planting", BASELINE_PLANTINGS)
def test_a_sparse_network_with_times(planting):
    bot_count, options = BASELINE_PLANTINGS[planting]
    (baseline, graph), min_f1 = split_forum(), 0.65 if "popularity" in planting else 0.85
    sample = bs.plant(graph, bot_count, among=graph.labels, rng=0, **options)
    assert compute_f1(bs.detect(sample.graph, baseline=baseline).suspects, sample.bots) >= min_f1


def test_shared_targets_that_reply_at_once_are_not_flagged():
    baseline, graph = split_forum()
    sample = bs.plant(graph, 40, kind="shared", rng=0)
    rows = sample.graph.contacts.select(["source", "target", "first"])
    back = rows.filter(pc.is_in(rows["target"], pa.array(sample.targets)))
    back = back.select(["target", "source", "first"]).rename_columns(rows.column_names)
    graph = bs.as_graph(pa.concat_tables([rows, back]), time="first")
    suspects = bs.detect(graph, baseline=baseline).suspects
    assert set(suspects) <= set(sample.bots)
    assert compute_f1(suspects, sample.bots) >= 0.95


def test_bursts_and_new_hosts_are_clean():
    baseline, graph = split_forum()
    assert bs.detect(graph, baseline=baseline).verdict == "clean"


@pytest.mark.parametrize("planting", BASELINE_PLANTINGS)
def test_without_times_or_direction(planting):
    bot_count, options = BASELINE_PLANTINGS[planting]
    sample = bs.plant(sample_plane_graph(), bot_count, rng=0, **options)
    (finding,) = bs.detect(sample.graph, baseline=sample_plane_graph()).findings
    assert compute_f1(finding.members, sample.bots) >= 0.98
    assert (finding.since, set(finding.targets)) == (None, set(sample.targets))


def test_several_botnets_at_once():
    graph, expected = sample_plane_graph(), {}
    for seed, (kind, bots) in enumerate([("overlay", 60), ("shared", 30), ("added", 5)]):
        sample = bs.plant(graph, bots, kind=kind, among=range(600 * seed, 600 * seed + 600), rng=0)
        graph, expected[kind.replace("added", "scatter")] = sample.graph, set(sample.bots)
    findings = bs.detect(graph, baseline=sample_plane_graph()).findings
    assert {finding.kind: set(finding.members) for finding in findings} == expected


def test_hosts_that_arrive_without_times_are_clean():
    edges = sample_plane_graph().edges()
    assert (
        bs.detect(sample_plane_graph(), baseline=edges[(edges % 10 > 0).all(axis=1)]).verdict
        == "clean"
    )


def test_neither_the_order_of_rows_nor_the_type_of_ids_matters():
    sample = bs.plant(sample_plane_graph(), 10, kind="added", rng=0)
    reports = []
    for seed in range(2):
        rng = np.random.default_rng(seed)
        graph, baseline = (rng.permutation(x.edges()) for x in (sample.graph, sample_plane_graph()))
        reports.append(bs.detect(graph.astype(str), baseline=baseline))
    assert set(reports[0].suspects) == set(sample.bots.astype(str))
    assert [x.score for x in reports[0].evidence] == [x.score for x in reports[1].evidence]


def test_a_baseline_without_direction_flags_no_target():
    _, flows = COMPANY.generate_shared(5, bot_count=60, server_count=1)
    assert "203.0.113.10" not in detect_night(flows, baseline=build_week().edges()).suspects


@pytest.mark.parametrize(
    "baseline",
    [
        lambda edges: edges[:0],
        lambda edges: edges[:10],
        lambda edges: edges[:300],
        lambda edges: edges + 5000,
        lambda edges: np.random.default_rng(0).permutation(2000)[edges],
    ],
    ids=["empty", "tiny", "small subgraph", "other hosts", "other edges"],
)
def test_an_unrelated_or_tiny_baseline_is_not_used(baseline):
    sample = bs.plant(sample_plane_graph(), 3, rng=0)
    report = bs.detect(sample.graph, baseline=baseline(sample_plane_graph().edges()))
    assert set(report.suspects) == set(sample.bots)
    assert "baseline was not used" in report.reason


@pytest.mark.parametrize(("bot_count", "degree"), [(1, 1500), (200, 200), (2000, 60)])
def test_an_outbreak_of_any_size_keeps_its_baseline(bot_count, degree):
    rng, baseline = np.random.default_rng(0), sample_plane_graph()
    added = np.column_stack([np.arange(bot_count).repeat(degree)] * 2)
    added[:, 1] = rng.integers(2000, size=len(added))
    report = bs.detect(np.vstack([baseline.edges(), added]), baseline=baseline)
    assert (report.verdict, report.basis) == ("botnet", "baseline")


def test_a_flood_from_a_new_host_keeps_the_baseline():
    flood = np.column_stack([np.full(50_000, 9999), 10_000 + np.arange(50_000)])
    baseline = sample_plane_graph()
    assert bs.detect(np.vstack([baseline.edges(), flood]), baseline=baseline).basis == "baseline"


def test_a_scanner_in_the_baseline_excuses_only_itself():
    rng, (baseline, graph) = np.random.default_rng(0), split_forum()

    def add_scan(graph, source, count):
        rows = graph.contacts.select(["source", "target", "first"])
        scan = rows.sort_by("first")[-count:]
        scan = replace_column(scan, "source", pa.array([source] * count, rows["source"].type))
        targets = pa.array(rng.choice(np.unique(rows["source"]), count), rows["target"].type)
        rows = pa.concat_tables([rows, replace_column(scan, "target", targets)])
        return bs.as_graph(rows, time="first")

    scanner, bot = baseline.labels[:2].tolist()
    graph = add_scan(add_scan(graph, scanner, 300), bot, 100)
    assert set(bs.detect(graph, baseline=baseline).suspects) == {scanner, bot}
    assert set(bs.detect(graph, baseline=add_scan(baseline, scanner, 300)).suspects) == {bot}


@pytest.mark.parametrize("seed", range(40))
def test_small_random_inputs(seed):
    rng = np.random.default_rng(seed)

    def sample_graph(row_count):
        ends = (rng.random((2, row_count)) ** rng.integers(1, 4, (2, 1)) * n).astype(int)
        if rng.random() < 0.3:
            return bs.as_graph(ends.T)
        times = 1e9 + rng.integers(rng.choice([1, 3, 10**6]), size=row_count)
        return bs.as_graph(pa.table({"src": ends[0], "dst": ends[1], "time": times}))

    n = rng.choice([8, 30, 300])
    graph, baseline = (
        sample_graph(rng.choice([3, 40, 300])),
        sample_graph(rng.choice([25, 60, 1000])),
    )
    assert np.isfinite(bs.detect(graph, baseline=baseline).scores).all()
    assert not bs.detect(graph, baseline=graph).findings
    assert graph.labels[0] not in bs.related(graph, graph.labels[:2], baseline=baseline).labels
