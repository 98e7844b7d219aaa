"""File sharing and inventory jobs, which are leads and not scans."""

import numpy as np
import pyarrow as pa
import pytest
from flow_logs import WORKSTATIONS, join_flows, make_addresses, make_flows, make_office_flows

import botsieve as bs

HOST, MONITOR, NEW_SERVER = WORKSTATIONS[7], "10.0.5.1", "10.0.5.2"
PEERS = make_addresses("198.19", 60_000)[::100]


def add_bytes(flows, size=1000):
    sizes = np.where(np.array(flows["conn_state"]) == "SF", size, 0)
    return flows.append_column("resp_ip_bytes", pa.array(sizes))


def make_peer_flows(size):
    ports = np.random.default_rng(0).integers(1024, 65_536, len(PEERS))
    return add_bytes(make_flows(HOST, PEERS, ports, np.resize(["SF", "S0", "S0"], 600)), size)


def make_push(source, targets, day=0):
    return make_flows(source, targets, 445, np.resize(["SF", "S0"], len(targets)), day=day)


OFFICE = add_bytes(make_office_flows())
EARLIER = join_flows(
    *map(make_office_flows, range(-3, 0)), make_flows(MONITOR, WORKSTATIONS, 161, "SF", day=-2)
)


@pytest.mark.parametrize("baseline", [None, EARLIER], ids=["alone", "baseline"])
def test_bulk_transfers_tell_file_sharing_from_a_peer_to_peer_bot(baseline):
    report = bs.detect(join_flows(OFFICE, make_peer_flows(2_000_000)), baseline=baseline)
    [lead] = report.leads
    assert (report.verdict, lead.weak, lead.members.tolist()) == ("clean", True, [HOST])
    assert (lead.metrics["attempts"], lead.metrics["bulk_peers"]) == (600, 200)
    report = bs.detect(join_flows(OFFICE, make_peer_flows(20_000)), baseline=baseline)
    assert report.suspects.tolist() == [HOST]


def test_file_sharing_hides_no_worm_on_its_host():
    worm = add_bytes(make_flows(HOST, make_addresses("10.100", 100)))
    [finding] = bs.detect(join_flows(OFFICE, make_peer_flows(2_000_000), worm)).findings
    assert (finding.members.tolist(), finding.service) == ([HOST], "tcp/445")


@pytest.mark.parametrize(
    ("source", "targets", "verdict"),
    [
        (NEW_SERVER, WORKSTATIONS, "inconclusive"),
        (NEW_SERVER, make_addresses("10.1", 500), "botnet"),
        ("10.0.6.2", WORKSTATIONS, "botnet"),
        (HOST, WORKSTATIONS, "botnet"),
    ],
    ids=["inventory", "guessed targets", "other subnet", "known source"],
)
def test_only_a_new_server_beside_a_monitor_may_run_an_inventory_job(source, targets, verdict):
    report = bs.detect(
        join_flows(make_office_flows(), make_push(source, targets)), baseline=EARLIER
    )
    [reported] = [*report.findings, *report.leads]
    assert (report.verdict, reported.members.tolist()) == (verdict, [source])
