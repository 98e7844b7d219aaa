"""Internal and external hosts, and the inbound findings."""

import numpy as np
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
from botsieve.graph.labels import to_object_array
from botsieve.graph.roles import Addresses, find_broadcast_addresses

OFFICE = make_office_flows()
REMOTE_HOSTS = np.array([f"198.{second}.7.7" for second in range(20, 60)])
SCAN = make_flows("192.0.2.1", make_addresses("10.1", 200), 22)


def test_subnets_and_broadcasts_are_recognized():
    labels = ["10.0.0.1", "::ffff:10.0.0.9", "10.0.1.1", "2001:db8::1", "2001:db8:0:5::1", "name"]
    subnets = Addresses.from_labels(to_object_array(labels)).compute_subnets().tolist()
    assert [subnets.index(subnet) for subnet in subnets] == [0, 0, 2, 3, 3, 5]
    labels = ["224.0.0.251", "255.255.255.255", "ff02::1", "10.0.0.255", "240.0.0.1", 7]
    is_broadcast = find_broadcast_addresses(Addresses.from_labels(to_object_array(labels)), None)
    assert is_broadcast.tolist() == [True, True, True, False, False, False]


@pytest.mark.parametrize(
    ("flows", "expected"),
    [
        (OFFICE, ("10.0.0.0/8",)),
        (make_flows("203.0.113.5", REMOTE_HOSTS), ("203.0.113.0/24",)),
        (make_flows(REMOTE_HOSTS, "203.0.113.5"), ("203.0.113.0/24",)),
        (make_flows([["203.0.112.5"], ["203.0.115.9"]], REMOTE_HOSTS), ("203.0.112.0/22",)),
        (make_flows("203.0.113.5", make_addresses("198.18", 100)), None),
        (make_flows(REMOTE_HOSTS, np.roll(REMOTE_HOSTS, 1)), None),
    ],
    ids=["private", "public client", "public server", "two subnets", "one peer", "transit"],
)
def test_the_monitored_network_is_inferred(flows, expected):
    assert bs.detect(flows).internal == expected


def test_an_internet_scanner_is_listed_and_does_not_set_the_verdict():
    report = bs.detect(join_flows(OFFICE, SCAN))
    [finding] = report.inbound
    assert (report.verdict, len(report.suspects)) == ("clean", 0)
    assert (finding.members.tolist(), finding.direction) == (["192.0.2.1"], "inbound")
    assert not bs.detect(join_flows(OFFICE, SCAN), allow="192.0.2.0/24").inbound


def test_a_worm_is_not_merged_with_internet_scanners_on_its_port():
    report = bs.detect(join_flows(OFFICE, SCAN, make_worm_flows(2, 200, port=22)))
    assert (set(report.suspects), len(report.inbound)) == (set(WORKSTATIONS[:2]), 1)


@pytest.mark.parametrize("option", ["internal", "within"])
def test_an_option_brings_an_external_source_in(option):
    report = bs.detect(join_flows(OFFICE, SCAN), **{option: "192.0.2.0/24"})
    assert (report.suspects.tolist(), report.inbound) == (["192.0.2.1"], ())


def test_a_network_that_matches_no_source_is_inconclusive():
    assert bs.detect(OFFICE, internal="192.168.0.0/16").verdict == "inconclusive"


@pytest.mark.parametrize("internal", ["workstation", [], "10.0.0.0/8 tcp/22"])
def test_internal_must_list_ranges(internal):
    with pytest.raises(bs.InputError, match="internal must list"):
        bs.detect(OFFICE, internal=internal)
