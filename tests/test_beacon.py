"""The kinds `beacon` and `volume`."""

import html

import numpy as np
import pyarrow as pa
import pytest
from flow_logs import DEAD_ADDRESSES, HOUR, WORKSTATIONS, make_flows, make_office_flows

import botsieve as bs

HOST, SERVER = WORKSTATIONS[7], "203.0.113.9"


def add_sizes(flows, sent=1000, duration=1.0):
    columns = {"orig_ip_bytes": sent, "resp_ip_bytes": 2000, "duration": duration}
    for name, value in columns.items():
        flows = flows.append_column(name, pa.array(np.full(len(flows), value)))
    return flows


def make_calls(hosts=HOST, target=SERVER, period=300, jitter=0.2, day=0, port=443, **sizes):
    rng, hosts = np.random.default_rng(0), np.atleast_1d(hosts)
    shape = len(hosts), 20 * HOUR // period
    hours = (period * rng.uniform(1 - jitter, 1 + jitter, shape)).cumsum(axis=1) / HOUR
    return add_sizes(make_flows(hosts[:, None], target, port, "SF", day=day, hour=hours), **sizes)


def make_burst(hosts, target, port, count, hours=1.0, day=0, **sizes):
    times = 10 + np.random.default_rng(0).uniform(0, hours, count)
    flows = make_flows(np.atleast_1d(hosts)[:, None], target, port, "SF", day=day, hour=times)
    return add_sizes(flows, **sizes)


OFFICE = add_sizes(make_office_flows())
EARLIER = pa.concat_tables(add_sizes(make_office_flows(day)) for day in (-3, -2, -1))


def detect_against_baseline(*flows, earlier=()):
    baseline = pa.concat_tables([EARLIER, *earlier])
    return bs.detect(pa.concat_tables([OFFICE, *flows]), baseline=baseline)


def summarize(findings):
    return [(x.kind, sorted(x.members), x.targets.tolist()) for x in findings]


def test_one_log_gives_a_lead_with_its_figures_and_plot():
    report = bs.detect(pa.concat_tables([OFFICE, make_calls(period=60)]))
    assert (report.verdict, len(report.suspects)) == ("inconclusive", 0)
    assert summarize(report.leads) == [("beacon", [HOST], [SERVER])]
    metrics = report.leads[0].metrics
    assert (metrics["connections"], metrics["bytes_sent"], metrics["prevalence"]) == (
        1200,
        1.2e6,
        1,
    )
    assert metrics["period"] == pytest.approx(60, rel=0.1)
    assert metrics["jitter"] == pytest.approx(0.2, abs=0.07)
    assert f"{HOST} called {SERVER} on tcp/443 1,200 times" in report.reason
    assert f"Seconds between the first 64 calls of {HOST}" in report.to_html()


def test_log_of_one_host_gives_a_lead():
    assert summarize(bs.detect(make_calls()).leads) == [("beacon", [HOST], [SERVER])]


@pytest.mark.parametrize(("period", "jitter"), [(5, 0.5), (300, 0.5), (3600, 0.2)])
def test_new_beacon_is_a_finding(period, jitter):
    report = detect_against_baseline(make_calls(period=period, jitter=jitter))
    assert summarize(report.findings) == [("beacon", [HOST], [SERVER])]


@pytest.mark.parametrize(
    ("host", "target"), [(HOST, SERVER), (HOST, "203.0.113.77"), (WORKSTATIONS[8], SERVER)]
)
def test_known_poller_is_clean_after_either_end_is_renumbered(host, target):
    report = detect_against_baseline(make_calls(), earlier=[make_calls(host, target, day=-2)])
    assert report.verdict == "clean"


def test_one_visit_does_not_explain_a_beacon():
    visit = make_burst(HOST, SERVER, 443, 40, hours=0.01, day=-2)
    assert detect_against_baseline(make_calls(), earlier=[visit]).suspects.tolist() == [HOST]


def test_findings_are_grouped_by_controller():
    bots, other = sorted(WORKSTATIONS[[7, 50, 120]]), WORKSTATIONS[180]
    report = detect_against_baseline(make_calls(bots), make_calls(other, "192.0.2.1"))
    expected = [("beacon", bots, [SERVER]), ("beacon", [other], ["192.0.2.1"])]
    assert sorted(summarize(report.findings)) == sorted(expected)


def test_rotating_servers_are_one_finding():
    servers = ["192.0.2.1", "198.51.100.1", SERVER]
    [finding] = detect_against_baseline(
        *(make_calls(target=x, period=900) for x in servers)
    ).findings
    assert sorted(finding.targets) == servers


def test_poller_that_many_hosts_adopt_is_benign():
    assert detect_against_baseline(make_calls(WORKSTATIONS[:120], period=120)).verdict == "clean"


def test_interval_rows_are_a_connection_and_no_timer():
    [finding] = detect_against_baseline(make_calls(period=60, jitter=0, duration=60.0)).findings
    assert (finding.metrics["pattern"], finding.metrics["period"]) == ("connection", None)


def test_whole_minutes_do_not_fake_a_timer():
    minutes = np.random.default_rng(0).integers(0, 1200, 3000)
    flows = make_flows(HOST, SERVER, 443, "SF", hour=np.zeros(3000))
    flows = flows.set_column(0, "ts", pa.array(flows["ts"].to_numpy() + 60 * minutes))
    assert [lead.metrics["period"] for lead in bs.detect(flows).leads] == [None]


def test_flood_by_several_hosts_is_one_finding():
    bots = sorted(WORKSTATIONS[::30])
    report = detect_against_baseline(make_burst(bots, SERVER, 443, 2000, hours=0.3))
    assert summarize(report.findings) == [("volume", bots, [SERVER])]
    assert report.findings[0].metrics["pattern"] == "flood"


def test_tunnel_names_the_client_and_not_the_resolver():
    resolver = "10.0.0.2"
    earlier = make_burst(resolver, "192.0.2.53", 53, 3, day=-2)
    queries = [
        make_burst(*ends, 53, 6000, hours=12) for ends in ((HOST, resolver), (resolver, SERVER))
    ]
    report = detect_against_baseline(*queries, earlier=[earlier])
    assert summarize([*report.findings, *report.leads]) == [("volume", [HOST], [resolver])]


def test_upload_is_a_finding_unless_the_baseline_has_one_as_large():
    upload = make_burst(HOST, SERVER, 443, 3, sent=10**9)
    [finding] = detect_against_baseline(upload).findings
    assert f"{HOST} sent 3 GB to {SERVER}" in finding.reason
    for sent, verdict in (10**9, "clean"), (10**7, "botnet"):
        earlier = make_burst(HOST, "192.0.2.1", 443, 3, day=-2, sent=sent)
        assert detect_against_baseline(upload, earlier=[earlier]).verdict == verdict


def test_watch_learns_first_night_pollers_and_keeps_reporting_a_new_one(tmp_path):
    bot, reports = WORKSTATIONS[99], []
    for day in range(4):
        flows = [add_sizes(make_office_flows(day)), make_calls(period=60, day=day)]
        flows += [make_calls(bot, "192.0.2.1", day=day)] * (day >= 2)
        reports.append(bs.watch(pa.concat_tables(flows), tmp_path))
    assert [x.verdict for x in reports] == ["inconclusive", "clean", "botnet", "botnet"]
    assert [(x.members.tolist(), x.ongoing) for x in reports[3].findings] == [([bot], True)]


@pytest.mark.parametrize(
    ("kind", "expected"), [("beacon", "beacon"), ("volume", "volume"), ("port_scan", "sweep")]
)
def test_planted_bots_are_found(kind, expected):
    sample = bs.plant(OFFICE, 3, kind=kind, service="tcp/443", rng=0)
    report = bs.detect(sample.graph, baseline=EARLIER)
    assert set(report.suspects) == set(sample.bots)
    assert {finding.kind for finding in report.findings} == {expected}
    with pytest.raises(bs.InputError, match="not a flow log"):
        bs.plant([(1, 2)], 1, kind=kind)


def test_drill_measures_floods():
    result = bs.drill(OFFICE, baseline=EARLIER, kinds="volume", trials=1, rng=0)
    assert result.smallest == {"volume": 400}
    assert "400 connections each" in str(result)


def test_weak_scan_turns_a_lead_into_a_finding():
    def detect(probe_count, *flows):
        probes = add_sizes(make_flows(HOST, DEAD_ADDRESSES[:probe_count], 23))
        return bs.detect(pa.concat_tables([OFFICE, probes, *flows]))

    count = next(x for x in range(20, 80, 2) if detect(x).scores.max() > 3)
    assert not detect(count).findings
    report = detect(count, make_calls(period=60))
    assert summarize(report.findings) == [("beacon", [HOST], [SERVER])]


def test_baseline_without_sizes_explains_its_own_connections_and_uploads():
    def make_transfers(day):
        connection = make_burst(HOST, SERVER, 443, 1, day=day, duration=50_000.0)
        upload = make_burst(WORKSTATIONS[9], "192.0.2.1", 443, 3, day=day, sent=10**9)
        return pa.concat_tables([connection, upload])

    graph = pa.concat_tables([OFFICE, make_transfers(0)])
    baseline = pa.concat_tables([EARLIER, make_transfers(-2)]).select(range(7))
    assert bs.detect(graph, baseline=baseline).verdict == "clean"
    assert len(bs.detect(graph, baseline=EARLIER.select(range(7))).findings) == 2


def test_leads_keep_their_order_and_score_below_the_threshold():
    weaker_calls = make_calls(WORKSTATIONS[8], "198.51.100.9", period=120)
    report = bs.detect(pa.concat_tables([OFFICE, make_calls(period=10), weaker_calls]))
    assert [lead.members[0] for lead in report.leads] == [HOST, WORKSTATIONS[8]]
    assert report.leads[1].score < report.leads[0].score < report.threshold


def test_page_suggests_an_allow_entry_for_the_server_only():
    flows, entry = pa.concat_tables([OFFICE, make_calls()]), f"{HOST} -> {SERVER} tcp/443"
    assert html.escape(entry) in bs.detect(flows, baseline=EARLIER).to_html()
    assert bs.detect(flows, baseline=EARLIER, allow=[entry]).verdict == "clean"
