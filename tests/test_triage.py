"""`watch` over several runs: acknowledgements, leads, lost coverage and hourly runs."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
import pytest
from flow_logs import (
    DAY,
    DEAD_ADDRESSES,
    HOUR,
    START_TIME,
    WORKSTATIONS,
    join_flows,
    make_flows,
    make_office_flows,
)

import botsieve as bs
from botsieve.detection import api
from botsieve.detection.state.store import lock_store
from botsieve.detection.watch import load_window

SCANNER, OTHER_HOST = WORKSTATIONS[[7, 90]]
BOTS = WORKSTATIONS[::13]


def make_scan(source, port, day, count=150, hour=15.0):
    return make_flows(source, DEAD_ADDRESSES[1000 * day :][:count], port, day=day, hour=hour)


def make_shared(day, prefix="203.0.113", bots=BOTS):
    controllers = np.array([f"{prefix}.{index}" for index in (10, 47, 84)])
    return make_flows(bots[:, None], controllers, 8443, "SF", day=day)


def watch_day(state, day, *attacks, **options):
    return bs.watch(join_flows(make_office_flows(day), *attacks), state, **options)


def watch_hours(state, flows, day, start, end):
    low, high = (START_TIME + day * DAY + hour * HOUR for hour in (start, end))
    return bs.watch(flows.filter((pc.field("ts") >= low) & (pc.field("ts") < high)), state)


def list_suspect_services(report):
    return {(label, finding.service) for finding in report.findings for label in finding.members}


def list_runs(state):
    return json.loads((state / "state.json").read_text())["runs"]


@pytest.fixture(scope="module")
def seeded_state(tmp_path_factory):
    directory = tmp_path_factory.mktemp("state")
    for day in range(3):
        watch_day(directory, day)
    return directory


@pytest.fixture
def state(seeded_state, tmp_path):
    return shutil.copytree(seeded_state, tmp_path / "state")


@pytest.fixture
def report_leads(monkeypatch):
    """Return a function that calls another, during which every finding is only a lead."""
    run_pipeline = api.run_pipeline

    def run_demoted(*arguments):
        detection = run_pipeline(*arguments)
        return replace(detection, clusters=[], leads=detection.clusters)

    def call(function, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(api, "run_pipeline", run_demoted)
            return function(*arguments)

    return call


def test_an_acknowledged_scan_covers_only_its_host_and_service(state):
    [finding] = watch_day(state, 3, make_scan(SCANNER, 22, 3)).findings
    bs.acknowledge(state, finding.id)
    assert watch_day(state, 4, make_scan(SCANNER, 22, 4)).verdict == "clean"
    scans = make_scan(SCANNER, 22, 5, 400), make_scan(SCANNER, 23, 5), make_scan(OTHER_HOST, 22, 5)
    report = watch_day(state, 5, *scans)
    assert list_suspect_services(report) == {(SCANNER, "tcp/23"), (OTHER_HOST, "tcp/22")}
    assert not any(x.ongoing or x.id == finding.id for x in report.findings)


def test_an_acknowledged_group_covers_only_its_targets_until_undone(state):
    [finding] = watch_day(state, 3, make_shared(3)).findings
    bs.acknowledge(state, finding.id)
    assert watch_day(state, 4, make_shared(4)).verdict == "clean"
    [other] = watch_day(state, 5, make_shared(5), make_shared(5, "192.0.2")).findings
    assert (other.id == finding.id, {x[:7] for x in other.targets}) == (False, {"192.0.2"})
    bs.acknowledge(state, finding.id, undo=True)
    assert set(watch_day(state, 6, make_shared(6)).suspects) == set(BOTS)


def test_an_unknown_id_is_an_error(state, tmp_path):
    for directory, options in ((state, {}), (state, {"undo": True}), (tmp_path / "absent", {})):
        with pytest.raises(bs.InputError, match=directory.name):
            bs.acknowledge(directory, "0123", **options)
    assert not (tmp_path / "absent").exists()


def test_a_first_night_lead_stays_a_lead_until_it_ends(tmp_path, report_leads, monkeypatch):
    [lead] = report_leads(watch_day, tmp_path, 0, make_scan(SCANNER, 22, 0)).leads
    run_pipeline = api.run_pipeline
    # The scan stands out only against a baseline, from which its contacts were held back.
    monkeypatch.setattr(
        api,
        "run_pipeline",
        lambda graph, baseline, *rest: replace(
            run_pipeline(graph, baseline, *rest), **({"clusters": []} if baseline is None else {})
        ),
    )
    for day in (1, 2):
        report = watch_day(tmp_path, day, make_flows(SCANNER, DEAD_ADDRESSES[:150], 22, day=day))
        assert [(x.id, x.ongoing) for x in report.leads] == [(lead.id, True)]
        assert (report.verdict, "1 weak lead" in report.reason) == ("clean", True)
    assert not watch_day(tmp_path, 3).leads


def test_a_lead_is_held_back_and_the_rest_of_its_night_is_learned(state, report_leads):
    [lead] = report_leads(watch_day, state, 3, make_shared(3)).leads
    assert list_runs(state)[-1]["is_learned"]
    [remainder] = watch_day(state, 4, make_shared(4, bots=BOTS[:1])).leads
    assert (remainder.id, remainder.ongoing) == (lead.id, True)
    [finding] = watch_day(state, 5, make_shared(5)).findings
    assert (finding.id, finding.ongoing) == (lead.id, False)


def test_lost_coverage_is_not_learned_until_it_lasts(state):
    for day, is_learned in ((3, False), (4, False), (5, True)):
        flows = make_office_flows(day)
        edges = np.column_stack([flows["id.orig_h"], flows["id.resp_h"]])
        report = bs.watch(edges, state)
        assert report.verdict != "clean"
        assert ("not added" not in report.reason) == is_learned
        assert list_runs(state)[-1]["is_learned"] == is_learned


def test_an_expired_entry_leaves_nothing_learned(state):
    allow = [f"{SCANNER} until 2027-01-04"]
    assert watch_day(state, 3, make_scan(SCANNER, 22, 3), allow=allow).verdict == "clean"
    assert SCANNER in watch_day(state, 4, make_scan(SCANNER, 22, 4), allow=allow).suspects


def test_short_runs_of_one_day_are_scored_together(state, tmp_path):
    nightly_state = shutil.copytree(state, tmp_path / "nightly")
    flows = join_flows(make_office_flows(3), make_scan(SCANNER, 23, 3, 48, np.arange(48) / 2))
    expected = bs.watch(flows, nightly_state)
    for start in range(0, 24, 4):
        report = watch_hours(state, flows, 3, start, start + 4)
    assert (report.edges, report.period) == (expected.edges, expected.period)
    assert list_suspect_services(report) == list_suspect_services(expected) == {(SCANNER, "tcp/23")}
    assert len(report.findings[0].links) == 48

    watch_hours(state, make_office_flows(4), 4, 0, 4)
    window = load_window(state, None)
    assert len(window.timeline.joined) == 5
    assert not set(window.timeline.build_baseline().labels) & set(DEAD_ADDRESSES)
    report = watch_hours(state, make_office_flows(4), 4, 4, 4.5)
    assert "not added" in report.reason


def test_the_baseline_keeps_bytes_and_timing(tmp_path):
    for day in range(3):
        flows = make_flows(SCANNER, "203.0.113.9", 443, "SF", day=day, hour=np.arange(24.0))
        bs.watch(flows.append_column("orig_ip_bytes", [[100] * 24]), tmp_path)
    contacts = load_window(tmp_path, None).timeline.build_baseline().contact_table
    assert contacts.bytes_sent.tolist() == [4800]
    assert np.diff(contacts.get_timing(0)).tolist() == [HOUR * 10**6] * 47


def test_runs_of_the_first_version_join_those_of_the_second(state):
    with lock_store(state) as store:
        run, *others = store.runs
        columns = ["bytes_sent", "bytes_received", "duration", "timing"]
        store.commit(others, run, store.read_table(run).drop_columns(columns))
    report = watch_day(state, 3, make_shared(3))
    assert (report.basis, set(report.suspects)) == ("baseline", set(BOTS))
    assert load_window(state, None).timeline.build_baseline().contact_table.period[0] < run.middle


def make_beacon(source, target, day, port=4444):
    return make_flows(source, target, port, "SF", day=day, hour=np.arange(0, 24, 1 / 12))


def test_an_acknowledged_first_night_beacon_explains_no_other_host(tmp_path):
    [lead] = watch_day(tmp_path, 0, make_beacon(SCANNER, "203.0.113.9", 0)).leads
    [listed] = watch_day(tmp_path, 1, make_beacon(SCANNER, "203.0.113.77", 1)).leads
    assert (listed.weak, listed.metrics["period"]) == (True, 300)
    for finding in (lead, listed):
        bs.acknowledge(tmp_path, finding.id)
    report = watch_day(tmp_path, 2, make_beacon([[SCANNER], [OTHER_HOST]], "203.0.113.9", 2))
    assert report.suspects.tolist() == [OTHER_HOST]


def test_no_host_teaches_the_baseline_a_reported_controller(state):
    # The second host's calls are too few for a finding of its own.
    calls = make_flows(OTHER_HOST, "203.0.113.9", 4444, "SF", day=3, hour=np.array([1, 1.1, 9, 20]))
    watch_day(state, 3, make_beacon(SCANNER, "203.0.113.9", 3), calls)
    watch_day(state, 4)
    assert "203.0.113.9" not in load_window(state, None).timeline.build_baseline().labels


def test_a_gap_between_runs_is_noted(state):
    assert "no run covers the 3.0 days before this one" in watch_day(state, 6).reason


def test_a_first_night_beacon_stays_a_lead_and_hides_no_new_one(tmp_path):
    old_target, new_target = "203.0.113.9", "192.0.2.77"
    [lead] = watch_day(tmp_path, 0, make_beacon(SCANNER, old_target, 0)).leads
    for day in (1, 2):
        report = watch_day(tmp_path, day, make_beacon(SCANNER, old_target, day))
        assert (report.verdict, [x.id for x in report.leads]) == ("clean", [lead.id])
    renumbered = watch_day(tmp_path, 3, make_beacon(OTHER_HOST, old_target, 3))
    assert (renumbered.verdict, renumbered.leads[0].members.tolist()) == ("clean", [OTHER_HOST])
    # On one service, the detector would report both targets as one rotating beacon.
    beacons = make_beacon(SCANNER, old_target, 4), make_beacon(SCANNER, new_target, 4, 6667)
    [finding] = watch_day(tmp_path, 4, *beacons).findings
    assert (finding.targets.tolist(), finding.ongoing) == ([new_target], False)
    assert not watch_day(tmp_path, 5).findings


def test_a_suspects_second_behavior_is_not_learned(state):
    for day in (3, 4):
        beacon = make_beacon(SCANNER, "203.0.113.9", day)
        [finding] = watch_day(state, day, make_scan(SCANNER, 22, day), beacon).findings
        assert finding.kind == "sweep"
    [finding] = watch_day(state, 5, make_beacon(SCANNER, "203.0.113.9", 5)).findings
    assert (finding.kind, finding.ongoing) == ("beacon", False)
