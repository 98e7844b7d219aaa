"""`allow`, `within` and `exclude`."""

import ipaddress

import pytest
from flow_logs import DEAD_ADDRESSES, join_flows, make_flows, make_office_flows

import botsieve as bs
from botsieve.detection.policy.eligibility import apply_policy
from botsieve.detection.policy.matching import match_entries
from botsieve.graph import from_contacts
from botsieve.graph.contacts import Contacts
from botsieve.graph.labels import to_object_array

NAMES = ["10.0.0.1", "10.0.1.1", "2001:db8::1", "::ffff:10.0.2.1", "Smith, John", "John", "a #1"]
SERVICES = ["tcp/445", "tcp/22"]


@pytest.fixture(scope="module")
def night():
    """One host sweeps on two services, and another on one."""
    attacks = [
        make_flows("10.1.0.20", DEAD_ADDRESSES[:300], 22),
        make_flows("10.1.0.20", DEAD_ADDRESSES[300:450], 445),
        make_flows("10.1.1.30", DEAD_ADDRESSES[450:600], 23),
    ]
    return bs.as_graph(join_flows(make_office_flows(), *attacks))


def match_labels(host_list):
    """Return the matched labels by service, with None for all, and the unmatched entries."""
    count = len(NAMES)
    contacts = Contacts.from_rows(
        [count] * (count + 1), [*range(count), 0], service=[0] * count + [1], services=SERVICES
    )
    graph = from_contacts(contacts, to_object_array([*NAMES, "hub"]))
    matches = match_entries(graph, "allow", host_list)
    by_service = {None: matches.unlimited} | {SERVICES[x]: y for x, y in matches.by_service.items()}
    return {x: set(graph.labels[y]) for x, y in by_service.items() if len(y)}, matches.unmatched


def list_suspect_services(report):
    return {(label, finding.service) for finding in report.findings for label in finding.members}


@pytest.mark.parametrize(
    ("entry", "labels"),
    [
        ("10.0.0.0/23", NAMES[:2]),
        ("10.0.0.1, 10.0.1.1 # both", NAMES[:2]),
        ("10.0.0.1 10.0.1.1", NAMES[:2]),
        ("\xa010.0.0.1", NAMES[:1]),
        ("010.000.000.001", NAMES[:1]),
        ("010.000.000.000/24", NAMES[:1]),
        ("::ffff:10.0.0.1", NAMES[:1]),
        ("::ffff:10.0.0.0/120", NAMES[:1]),
        ("2001:0DB8:0:0:0:0:0:1", [NAMES[2]]),
        ("[2001:db8::1]", [NAMES[2]]),
        ("10.0.2.1", [NAMES[3]]),
        (ipaddress.ip_address("10.0.0.1"), NAMES[:1]),
        ("Smith, John", ["Smith, John"]),
        ("a #1", ["a #1"]),
    ],
)
def test_an_entry_means_the_same_alone_in_a_list_and_in_a_file(write_file, entry, labels):
    files = write_file(f"# known\n\n{entry}\r\n"), [write_file(f"\ufeff{entry}", "b")]
    for host_list in (entry, [entry], *files):
        assert match_labels(host_list) == ({None: set(labels)}, ())


@pytest.mark.parametrize(
    "entry",
    [
        "10.0.0.1 tcp/445  # the scanner",
        "10.0.0.1,TCP/445",
        "10.0.0.1\t445/tcp",
        "10.0.0.0/24 445",
        "10.0.0.1:445",
        "10.0.0.1.445",
    ],
)
def test_an_entry_may_be_limited_to_a_service(write_file, entry):
    assert match_labels(write_file(entry)) == ({"tcp/445": {"10.0.0.1"}}, ())


def test_unmatched_entries_are_reported_and_cover_no_host(write_file):
    absent = ("Doe, John", "10.0.0.1 udp/445", "10.0.0.1 the scanner", "John #2", "10.0.0.1:80")
    assert match_labels(absent) == ({}, absent)
    assert match_labels(write_file("# 10.0.0.1 is no longer trusted")) == ({}, ())


def test_an_invalid_list_is_an_error(night, write_file, tmp_path):
    with pytest.raises(FileNotFoundError):
        bs.detect(night, allow=tmp_path / "absent.txt")
    with pytest.raises(bs.InputError, match="not utf-8"):
        bs.detect(night, within=write_file("é".encode("utf-16")))
    with pytest.raises(bs.InputError, match="cannot be limited to a service"):
        bs.detect(night, exclude=["10.1.0.20 tcp/22"])


def test_allowed_hosts_are_scored_and_listed(night):
    plain, report = bs.detect(night), bs.detect(night, allow=["10.1.0.20"])
    assert set(plain.suspects) - set(report.suspects) == set(report.silenced) == {"10.1.0.20"}
    index = night.find_index("10.1.0.20")
    assert report.scores[index] == pytest.approx(plain.scores[index], abs=0.5)
    assert "10.1.0.20" in str(report)


def test_one_allowed_service_does_not_hide_another(night):
    def detect_allowing(*allow):
        report = bs.detect(night, within="10.1.0.20", allow=allow)
        return list_suspect_services(report), "10.1.0.20" in report.silenced

    assert detect_allowing("10.1.0.20 tcp/23") == ({("10.1.0.20", "tcp/22")}, False)
    assert detect_allowing("10.1.0.20 tcp/22") == ({("10.1.0.20", "tcp/445")}, False)
    assert detect_allowing("10.1.0.20 tcp/22", "10.1.0.20 445") == (set(), True)


def test_within_may_be_limited_to_a_service(night):
    report = bs.detect(night, within="10.1.0.0/16 tcp/445")
    assert list_suspect_services(report) == {("10.1.0.20", "tcp/445")}


@pytest.mark.parametrize("within", [[], ["192.0.2.0/24"], "10.0.0.0/8 tcp/1"])
def test_a_within_that_matches_nothing_is_inconclusive(night, within):
    report = bs.detect(night, within=within)
    assert (report.verdict, "within" in report.reason) == ("inconclusive", True)


def test_the_top_hosts_are_eligible(night):
    top = bs.detect(night, within="10.1.0.0/24", top=3).top
    assert [evidence.label[:7] for evidence in top] == ["10.1.0."] * 3


@pytest.mark.parametrize(
    ("entry", "services"),
    [
        ("tcp/23", {"tcp/22"}),
        ("* 23", {"tcp/22"}),
        ("-> 10.100.0.0/16", set()),
        ("to 10.100.0.0/16 tcp/23  # a lab", {"tcp/22"}),
        ("10.1.0.20 -> 10.100.0.0/16", {"tcp/23"}),
        ("10.1.0.20 -> * tcp/22", {"tcp/445", "tcp/23"}),
        ("10.1.1.30 until 2027-01-01", {"tcp/22"}),
        ("10.1.1.30 tcp/23 until 2027-01-01T18:00+02:00", {"tcp/22"}),
    ],
)
def test_an_entry_may_select_contacts(night, entry, services):
    report = bs.detect(night, allow=[entry])
    assert ({finding.service for finding in report.findings}, report.unmatched) == (services, ())


@pytest.mark.parametrize("entry", ["10.1.1.30 until 2026-12-31", "udp/23", "-> 10.1.1.30 tcp/23"])
def test_an_expired_or_unmatched_rule_allows_nothing(night, entry):
    report = bs.detect(night, allow=[entry])
    assert ("10.1.1.30" in report.suspects, report.unmatched) == (True, (entry,))


def test_a_rule_removes_undirected_edges_either_way():
    graph, _ = apply_policy(bs.as_graph([(1, 2), (2, 3), (3, 4)]), ["-> 2"], None)
    assert graph.edges().tolist() == [[3, 4]]


@pytest.mark.parametrize("entry", ["10.1.1.30 until Friday", "* -> *"])
def test_an_invalid_rule_is_an_error(night, entry):
    with pytest.raises(bs.InputError, match="allow entry"):
        bs.detect(night, allow=[entry])
