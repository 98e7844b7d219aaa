from datetime import UTC, datetime

import company
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from flow_logs import (
    DEAD_ADDRESSES,
    SITES,
    WORKSTATIONS,
    join_flows,
    make_addresses,
    make_flows,
    make_office_flows,
    make_worm_flows,
)

import botsieve as bs
from botsieve.detection.detectors.sweep.failures import estimate_reply_loss_rates
from botsieve.detection.detectors.sweep.history import count_in_busiest_span
from botsieve.detection.detectors.sweep.statistics import compute_log_ratios
from botsieve.detection.filters import disable_filters
from botsieve.detection.onset import estimate_onset
from botsieve.graph.contacts import Contacts

OFFICE, HOST = make_office_flows(), WORKSTATIONS[7]
WEEK = join_flows(*(make_office_flows(day) for day in range(-5, 0)))


def find_sweeps(*tables, dropped_columns=(), **options):
    report = bs.detect(join_flows(*tables).drop_columns([*dropped_columns]), **options)
    return [finding for finding in report.findings if finding.kind == "sweep"]


def find_sweepers(*tables, **options):
    return {host for finding in find_sweeps(*tables, **options) for host in finding.members}


def drop_replies(flows, is_dropped):
    return flows.set_column(6, "conn_state", pc.if_else(is_dropped, "S0", flows["conn_state"]))


def test_log_ratios_match_hand_computed_values():
    trials, failures = np.array([10.0, 10, 10, 100]), np.array([10.0, 5, 1, 25])
    expected = [
        10 * np.log(10),
        5 * np.log(5) + 5 * np.log(5 / 9),
        0,
        25 * np.log(3) + 75 * np.log(7 / 9),
    ]
    assert compute_log_ratios(trials, failures, np.full(4, 0.1)) == pytest.approx(expected)


def test_reply_loss_is_weighted_by_the_answered_sources():
    contacts = Contacts.from_rows([*range(11), *range(5, 11), 10], [20] * 11 + [21] * 6 + [22])
    is_unanswered = contacts.source == 10
    answered_counts = np.bincount(contacts.target, ~is_unanswered)[contacts.target]
    rates = estimate_reply_loss_rates(
        contacts, is_unanswered, np.zeros(18, np.intp), answered_counts
    )
    assert rates.tolist() == pytest.approx([0] * 15 + [5 / 10] * 3)


def test_busiest_span_and_onset_match_hand_computed_values():
    assert count_in_busiest_span(np.array([0, 50, 55, 59, 60]), 10) == 3
    assert estimate_onset(np.array([5, *range(1000, 1010)]), 0) == 1000
    assert estimate_onset(np.arange(10, 110, 10), 0) == 10


def test_an_ordinary_day_is_clean():
    report = bs.detect(OFFICE)
    assert (report.verdict, "sweep" in report.checked) == ("clean", True)


@pytest.mark.parametrize(
    "dropped_columns", [[], ["conn_state"], ["conn_state", "id.resp_p", "id.orig_p", "proto"]]
)
def test_a_worm_is_one_finding(dropped_columns):
    [finding] = find_sweeps(OFFICE, make_worm_flows(15, 100), dropped_columns=dropped_columns)
    assert set(finding.members) == set(finding.links.source) == set(WORKSTATIONS[:15])
    assert finding.since.replace(minute=0, second=0, microsecond=0) <= datetime(
        2027, 1, 1, 15, tzinfo=UTC
    )


def test_the_reason_can_be_recomputed_from_the_log():
    states = np.roll(["SF"] * 4 + ["S0"] * 189, 50)
    [finding] = find_sweeps(OFFICE, make_flows("10.1.9.9", DEAD_ADDRESSES[:193], state=states))
    assert finding.reason == (
        "10.1.9.9 tried 193 hosts on tcp/445, and 4 answered; the median source tries 2"
    )
    assert (finding.metrics["attempts"], finding.metrics["unanswered"]) == (193, 189)
    assert (len(finding.links), finding.direction) == (193, "internal")
    assert finding.since == datetime(2027, 1, 1, 15, tzinfo=UTC)


def test_a_port_scan_names_its_target():
    [finding] = find_sweeps(OFFICE, make_flows(HOST, "10.2.0.1", np.arange(1, 301), "REJ"))
    assert (finding.members.tolist(), finding.targets.tolist()) == ([HOST], ["10.2.0.1"])
    assert (finding.service, finding.metrics["pattern"]) == (None, "vertical")


def test_a_scanner_does_not_make_dead_addresses_look_used():
    bot, scan = (
        make_flows(HOST, DEAD_ADDRESSES[:100]),
        make_flows("10.0.9.9", DEAD_ADDRESSES[:2000]),
    )
    assert HOST in find_sweepers(OFFICE, bot, scan, dropped_columns=["conn_state"])


def test_peers_with_one_list_are_one_finding():
    rng = np.random.default_rng(0)
    lists = [*(rng.choice(600, 200, replace=False) for _ in range(3)), np.arange(5000, 5100)]
    flows = [make_flows(WORKSTATIONS[i], DEAD_ADDRESSES[x], 2000 + x) for i, x in enumerate(lists)]
    members = {frozenset(finding.members) for finding in find_sweeps(OFFICE, *flows)}
    assert members == {frozenset(WORKSTATIONS[:3]), frozenset(WORKSTATIONS[3:4])}


def test_sweeps_of_different_size_or_service_are_separate_findings():
    sweeps = [(0, 2000, 445), (1, 80, 445), (2, 90, 23)]
    flows = [make_flows(WORKSTATIONS[i], DEAD_ADDRESSES[:size], port) for i, size, port in sweeps]
    assert [len(finding.members) for finding in find_sweeps(OFFICE, *flows)] == [1, 1, 1]


def test_a_firewall_denial_is_a_failure_without_any_answer_in_the_log():
    flows = join_flows(OFFICE, make_flows(HOST, WORKSTATIONS[8:], 3389, "REJ"))
    actions = pc.if_else(pc.equal(flows["conn_state"], "REJ"), "deny", "allow")
    names = ["time", "src_ip", "src_port", "dst_ip", "dst_port", "proto", "action"]
    flows = flows.set_column(6, "action", actions).rename_columns(names)
    assert find_sweepers(flows) == {HOST}


def test_a_log_of_one_host():
    browsing = make_flows(HOST, SITES[:300], 443, np.where(np.arange(300) % 20, "SF", "S0"))
    assert bs.detect(browsing).verdict == "clean"
    assert find_sweepers(browsing, make_flows(HOST, DEAD_ADDRESSES[:100], 23)) == {HOST}
    report = bs.detect(browsing.drop_columns("conn_state"))
    assert (report.verdict, "sweep" in report.unchecked) == ("inconclusive", True)


def test_a_few_rows_are_inconclusive():
    assert bs.detect(OFFICE.slice(0, 10)).verdict == "inconclusive"


BENIGN_FLOWS = {
    "answered targets that no other host uses": lambda: [
        make_flows(HOST, make_addresses("198.19", 500), 443, "SF")
    ],
    "a few stale targets": lambda: [make_flows(HOST, DEAD_ADDRESSES[:12], 9100)],
    "a busy host with slightly more failures": lambda: [
        make_flows(HOST, SITES, 443, np.where(np.arange(len(SITES)) % 7, "SF", "S0"))
    ],
    "a fallback from QUIC to TCP": lambda: [
        make_flows(HOST, make_addresses("198.19", 200), 443, state, protocol)
        for state, protocol in (("S0", "udp"), ("SF", "tcp"))
    ],
    "replies to ephemeral ports": lambda: [
        make_flows("10.0.7.7", HOST, np.arange(50_000, 50_300), protocol="udp")
    ],
}
REPLY_FLOWS = {
    "late replies": lambda: [
        make_flows(WORKSTATIONS, "10.0.7.7", 443, "SF"),
        make_flows("10.0.7.7", WORKSTATIONS, 2000 + np.arange(200), "OTH", hour=16.0),
    ],
    "replies to multicasts": lambda: [
        make_flows(WORKSTATIONS, "239.255.255.250", 1900, protocol="udp"),
        make_flows("10.0.7.7", WORKSTATIONS, 2000 + np.arange(200), protocol="udp", hour=15.0001),
    ],
    "DHCP offers": lambda: [make_flows("10.0.7.7", WORKSTATIONS, 68, protocol="udp")],
}


@pytest.mark.parametrize("name", BENIGN_FLOWS | REPLY_FLOWS)
def test_benign_failures_are_no_sweep(name):
    assert not find_sweeps(OFFICE, *(BENIGN_FLOWS | REPLY_FLOWS)[name]())


def test_replies_would_be_a_sweep_without_their_correction():
    with disable_filters(["replies"]):
        assert find_sweepers(OFFICE, *REPLY_FLOWS["replies to multicasts"]()) == {"10.0.7.7"}


def test_a_host_whose_replies_are_not_logged_is_no_sweep():
    flows = join_flows(OFFICE, make_flows(HOST, SITES[:200], 443))
    flows = drop_replies(flows, pc.equal(flows["id.orig_h"], HOST))
    assert not find_sweeps(flows)
    with disable_filters(["reply_loss", "live_servers"]):
        assert find_sweepers(flows) == {HOST}


def test_a_sensor_without_external_replies_is_inconclusive():
    flows = join_flows(OFFICE, make_flows(HOST, SITES[:200, None], [80, 123, 443]))
    report = bs.detect(drop_replies(flows, pc.starts_with(flows["id.resp_h"], "198.")))
    assert (report.verdict, "replies may not be logged" in report.reason) == ("inconclusive", True)


def test_a_baseline_explains_known_targets_that_went_down():
    def poll(day, state):
        return make_flows("10.0.8.8", DEAD_ADDRESSES[:80], 161, state, "udp", day)

    baseline = join_flows(WEEK, poll(-1, "SF"))
    assert not find_sweeps(OFFICE, poll(0, "S0"), baseline=baseline)
    assert find_sweepers(OFFICE, poll(0, "S0"), baseline=WEEK) == {"10.0.8.8"}


@pytest.mark.parametrize(
    ("host", "port", "target_count", "is_flagged"),
    [
        (HOST, 22, 150, False),
        (HOST, 22, 1000, True),
        (HOST, 23, 100, True),
        ("10.1.0.9", 22, 100, True),
    ],
)
def test_a_baseline_explains_only_the_same_host_service_and_scale(
    host, port, target_count, is_flagged
):
    baseline = join_flows(WEEK, make_flows(HOST, DEAD_ADDRESSES[-100:], 22, day=-3))
    sweep = make_flows(host, DEAD_ADDRESSES[:target_count], port)
    assert find_sweepers(OFFICE, sweep, baseline=baseline) == ({host} if is_flagged else set())


@pytest.mark.parametrize("outcome", ["dead", "refused", "answered"])
def test_every_format_of_a_log_gives_the_same_suspects(tmp_path, outcome):
    simulator = company.Company(600)
    bots, worm = simulator.generate_worm(outcome=outcome)
    flows, suspects = pa.concat_tables([simulator.generate_flows(), worm]), []
    for write in (company.write_zeek, company.write_vpc, company.write_parquet):
        write(flows, path := tmp_path / write.__name__)
        suspects.append(set(bs.detect(bs.read(path)).suspects))
    assert suspects[0] == suspects[1] == suspects[2]
    assert len(suspects[0] & set(bots)) >= 14
    assert suspects[0] - set(bots) <= simulator.high_fanout_hosts


def test_the_servers_of_two_bare_columns_are_not_suspects():
    flows = company.Company().generate_flows().select(["src", "dst"])
    is_internal = pc.starts_with(pc.field("src"), "10.") & pc.starts_with(pc.field("dst"), "10.")
    report = bs.detect(flows.filter(is_internal))
    assert (report.verdict, len(report.suspects)) == ("inconclusive", 0)
    assert "--directed" in report.reason


def test_the_order_in_an_edge_list_is_not_a_direction():
    sample = bs.Model(2000, 2, mean_degree=12).sample(40, rng=0)
    report = bs.detect(DEAD_ADDRESSES[sample.graph.edges()])
    assert set(report.suspects) == set(DEAD_ADDRESSES[sample.bots])


def test_two_bare_columns_ask_for_their_direction(write_file):
    flows = join_flows(OFFICE, make_worm_flows(15, 100))
    ends = zip(flows["id.orig_h"].to_pylist(), flows["id.resp_h"].to_pylist(), strict=True)
    path = write_file("".join(f"{source} {target}\n" for source, target in ends))
    report = bs.detect(graph := bs.read(path))
    assert (graph.contacts, report.verdict) == (None, "inconclusive")
    assert "--directed" in report.reason
    assert bs.detect(bs.read(path, directed=True)).verdict == "botnet"


@pytest.mark.parametrize("has_fallback", [True, False])
def test_ipv6_attempts_that_fall_back_to_ipv4_are_no_scan(has_fallback):
    hours, source = np.linspace(8, 18, 200), "fd00::7"
    targets = [f"2001:db8:{index:x}::1" for index in range(1, 201)]
    flows = [make_flows(source, targets, 8443, hour=hours)]
    flows += [make_flows(HOST, SITES[:200], 8443, "SF", hour=hours + 0.3 / 3600)] * has_fallback
    assert find_sweepers(OFFICE, *flows) == (set() if has_fallback else {source})


@pytest.mark.parametrize("has_replies", [True, False])
def test_servers_that_answer_a_nat_are_not_dead_addresses(has_replies):
    flows = [make_flows(HOST, SITES[:200], 8443)]
    flows += [make_flows("10.9.0.1", SITES[:200], 8443, "SF")] * has_replies
    assert find_sweepers(OFFICE, *flows) == (set() if has_replies else {HOST})
