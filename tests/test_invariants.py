"""Properties that hold for every detector, on seeded logs."""

import numpy as np
import pyarrow as pa
import pytest
from flow_logs import (
    WORKSTATIONS,
    join_flows,
    make_addresses,
    make_flows,
    make_office_flows,
    make_worm_flows,
)

import botsieve as bs

OFFICE = make_office_flows()
BASELINES = {
    "alone": None,
    "baseline": bs.as_graph(join_flows(*map(make_office_flows, range(-5, 0)))),
}


def make_overlay_flows(bot_count, peer_count=6):
    rng = np.random.default_rng(0)
    bots = rng.permutation(WORKSTATIONS)[:bot_count]
    peers = [rng.choice(bots[bots != bot], peer_count, replace=False) for bot in bots]
    return make_flows(bots[:, None], peers, 16_464, "SF")


def make_shared_flows(bot_count):
    bots = np.random.default_rng(0).permutation(WORKSTATIONS)[:bot_count]
    return make_flows(bots[:, None], ["203.0.113.10", "192.0.2.47", "198.51.100.84"], 8443, "SF")


def make_flood_flows(source_count):
    return make_flows(make_addresses("240.0", source_count), "10.0.9.9", 443)


def make_scanner_flows(source_count):
    scanners = make_addresses("240.0", source_count)[:, None]
    return make_flows(scanners, make_addresses("10.200", 100), 445)


ATTACKS = {
    "none": lambda: OFFICE.slice(0, 0),
    "worm": lambda: make_worm_flows(5),
    "overlay": lambda: make_overlay_flows(40),
    "shared": lambda: make_shared_flows(30),
}
UNRELATED_FLOWS = {
    "flood": lambda: make_flood_flows(100_000),
    "scanners": lambda: make_scanner_flows(300),
    "multicast": lambda: make_flows(
        WORKSTATIONS[:, None], ["224.0.0.251", "10.1.0.255"], 5353, protocol="udp"
    ),
}


def summarize(report):
    return report.verdict, {(x.kind, frozenset(x.members)) for x in report.findings}


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("bot_count", [1, 3, 20, 100, 190, 200])
def test_an_outbreak_of_any_size_is_named_exactly(bot_count, baseline):
    report = bs.detect(join_flows(OFFICE, make_worm_flows(bot_count)), baseline=BASELINES[baseline])
    assert set(report.suspects) == set(WORKSTATIONS[:bot_count])


@pytest.mark.parametrize("bot_count", [20, 60, 70, 120, 200])
@pytest.mark.parametrize(
    ("make_attack", "baseline"),
    [
        (make_overlay_flows, "alone"),
        (make_overlay_flows, "baseline"),
        (make_shared_flows, "baseline"),
    ],
)
def test_a_group_of_any_size_is_reported(make_attack, baseline, bot_count):
    attack = make_attack(bot_count)
    report = bs.detect(join_flows(OFFICE, attack), baseline=BASELINES[baseline])
    reported = {host for x in (*report.findings, *report.leads) for host in x.members}
    is_rollout = make_attack is make_shared_flows and 2 * bot_count > len(WORKSTATIONS)
    assert (report.verdict == "clean") == is_rollout
    assert reported == set(attack["id.orig_h"].to_pylist())


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("attack", ["worm", "overlay", "shared"])
def test_a_finding_goes_with_its_malicious_rows(attack, baseline):
    flows = join_flows(OFFICE, ATTACKS[attack]()).to_pandas()
    report = bs.detect(flows, baseline=BASELINES[baseline])
    [finding] = [*report.findings, *report.leads]
    links = set(zip(finding.links.source, finding.links.target, strict=True))
    pairs = zip(flows["id.orig_h"], flows["id.resp_h"], strict=True)
    remainder = flows[[pair not in links for pair in pairs]]
    assert bs.detect(remainder, baseline=BASELINES[baseline]).verdict == "clean"


@pytest.mark.parametrize("seed", range(5))
def test_weak_bots_never_make_a_strong_one_clean(seed):
    sizes = np.random.default_rng(seed).integers(3, 45, 150)
    weak = [
        make_flows(host, make_addresses(f"10.{100 + index}", size), 23)
        for index, (host, size) in enumerate(zip(WORKSTATIONS[50:], sizes, strict=True))
    ]
    assert bs.detect(join_flows(OFFICE, make_worm_flows(1, 50))).verdict == "botnet"
    assert bs.detect(join_flows(OFFICE, make_worm_flows(1, 50), *weak)).verdict != "clean"


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("attack", ATTACKS)
def test_unrelated_traffic_changes_nothing(attack, baseline):
    flows = join_flows(OFFICE, ATTACKS[attack]())
    expected = summarize(bs.detect(flows, baseline=BASELINES[baseline]))
    for make_unrelated in UNRELATED_FLOWS.values():
        report = bs.detect(join_flows(flows, make_unrelated()), baseline=BASELINES[baseline])
        assert summarize(report) == expected


def test_a_flood_from_a_million_addresses_changes_nothing():
    report = bs.detect(join_flows(OFFICE, make_worm_flows(2), make_flood_flows(1_000_000)))
    assert set(report.suspects) == set(WORKSTATIONS[:2])


@pytest.mark.parametrize("attack", ATTACKS)
def test_an_allowed_scanner_changes_nothing(attack):
    flows = join_flows(OFFICE, ATTACKS[attack]())
    scan = make_flows("10.0.9.1", make_addresses("10.1", 2000)[:, None], [22, 445], "REJ")
    report = bs.detect(join_flows(flows, scan), allow=["10.0.9.1"])
    assert summarize(report) == summarize(bs.detect(flows))


@pytest.mark.parametrize("attack", ATTACKS)
def test_renumbering_within_subnets_changes_no_verdict(attack):
    flows, verdicts = join_flows(OFFICE, ATTACKS[attack]()), set()
    for seed in range(4):
        octets = np.random.default_rng(seed).permutation(250) + 1
        renumbered = flows
        for index in (1, 3):
            parts = (address.rpartition(".") for address in flows[index].to_pylist())
            addresses = pa.array(f"{subnet}.{octets[int(host) - 1]}" for subnet, _, host in parts)
            renumbered = renumbered.set_column(index, flows.column_names[index], addresses)
        verdicts.add(bs.detect(renumbered).verdict)
    assert len(verdicts) == 1


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("attack", ATTACKS)
def test_every_link_of_a_finding_is_in_the_log(attack, baseline):
    flows = join_flows(OFFICE, ATTACKS[attack]())
    pairs = set(zip(flows["id.orig_h"].to_pylist(), flows["id.resp_h"].to_pylist(), strict=True))
    findings = bs.detect(flows, baseline=BASELINES[baseline]).findings
    assert bool(findings) == (attack != "none") or baseline == "alone"
    for finding in findings:
        assert set(zip(finding.links.source, finding.links.target, strict=True)) <= pairs
        assert finding.metrics["links"] == len(finding.links)
        assert finding.metrics["members"] == len(finding.members)
