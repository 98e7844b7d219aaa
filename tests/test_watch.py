import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import company
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import botsieve as bs

ROOT = Path(__file__).parent.parent
COMPANY = company.Company(100)
PLANE = bs.Model(600, 2, mean_degree=10).sample(rng=0).graph
BOTS, ATTACK = COMPANY.generate_shared(0, bot_count=15)


@cache
def make_night(day, bots=0):
    attack = ATTACK.filter(pc.is_in(ATTACK["src"], pa.array(BOTS[:bots], pa.string())))
    attack = attack.set_column(0, "time", pc.add(attack["time"], float(day * company.DAY)))
    return company.as_graph(pa.concat_tables([COMPANY.generate_flows(day), attack]))


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.suffix != ".lock"}


def read_runs(directory):
    return json.loads((directory / "state.json").read_text())["runs"]


@pytest.fixture(scope="module")
def seeded_state(tmp_path_factory):
    directory = tmp_path_factory.mktemp("state")
    for day in range(3):
        assert (
            bs.watch(make_night(day), directory, allow=COMPANY.high_fanout_hosts).verdict == "clean"
        )
    return directory


@pytest.fixture
def state(seeded_state, tmp_path):
    return shutil.copytree(seeded_state, tmp_path / "state")


def test_the_first_night_has_no_baseline(tmp_path):
    assert (
        bs.watch(make_night(0), tmp_path / "a" / "b").to_json()
        == bs.detect(make_night(0)).to_json()
    )


def test_a_botnet_is_ongoing_until_it_stops(state):
    (first,) = bs.watch(make_night(3, 12), state).findings
    assert (set(first.members), first.ongoing) == (set(BOTS[:12]), False)
    # It grows, and then shrinks to fewer than could be found afresh.
    for day, bots in ((4, 15), (5, 15), (6, 2)):
        (again,) = bs.watch(make_night(day, bots), state).findings
        assert (again.id, again.since, again.ongoing) == (first.id, first.since, True)
        assert set(again.members) == set(BOTS[:bots])
    assert bs.watch(make_night(7), state).verdict == "clean"
    assert bs.watch(make_night(8, 15), state).findings[0].id == first.id


def test_what_is_allowed_is_learned_and_what_is_excluded_is_not(state, tmp_path):
    other = shutil.copytree(state, tmp_path / "other")
    bs.watch(make_night(3, 15), state)
    assert bs.watch(make_night(4, 15), state, allow=iter(BOTS)).verdict == "clean"
    assert bs.watch(make_night(5, 15), state).verdict == "clean"
    assert bs.watch(make_night(4, 15), other, exclude=BOTS).verdict == "clean"
    assert bs.watch(make_night(5, 15), other).verdict == "botnet"


def test_a_repeated_night_counts_once(state):
    for day in (3, 4):
        report, before = bs.watch(make_night(day, 15), state, days=2), read_files(state)
        assert bs.watch(make_night(day, 15), state, days=2).to_json() == report.to_json()
        assert read_files(state) == before


def test_the_same_hours_are_not_their_own_baseline(state):
    assert bs.watch(make_night(3, 15), state, allow=BOTS).verdict == "clean"
    assert bs.watch(make_night(3, 14), state).verdict == "botnet"


def test_contacts_expire_by_the_logs_own_times(state):
    (state / "notes.txt").write_text("not ours")
    bs.watch(make_night(3, 15), state, allow=BOTS)
    for day in range(4, 7):
        bs.watch(make_night(day), state, days=2)
    assert len(read_runs(state)) == len([*state.glob("*.parquet")]) == 3
    assert set(bs.watch(make_night(7, 15), state, days=2).suspects) == set(BOTS)
    assert (state / "notes.txt").exists()


@pytest.mark.parametrize("day", [45, -45], ids=["clock ahead", "backfill"])
def test_a_run_at_another_time_evicts_nothing(state, day):
    first = bs.watch(make_night(3, 15), state)
    flows = pa.concat_tables([COMPANY.generate_flows(0), ATTACK])
    shifted = flows.set_column(0, "time", pc.add(flows["time"], float(day * company.DAY)))
    bs.watch(company.as_graph(shifted), state)
    assert len(read_runs(state)) == 5
    report = bs.watch(make_night(4, 15), state)
    assert (report.basis, report.findings[0].id) == ("baseline", first.findings[0].id)


def test_a_pause_keeps_the_baseline_and_the_finding(state):
    first = bs.watch(make_night(3, 15), state)
    assert bs.watch(make_night(40, 15), state).findings[0].id == first.findings[0].id


def test_a_log_that_stops_early_is_inconclusive_and_no_baseline_for_its_day(state):
    flows = pa.concat_tables([COMPANY.generate_flows(3), ATTACK.slice(0, 3)])
    cutoff = company.START + 3 * company.DAY + 8 * company.HOUR
    report = bs.watch(company.as_graph(flows.filter(pc.field("time") < cutoff)), state)
    assert (report.verdict, "the log covers" in report.reason) == ("inconclusive", True)
    assert set(bs.watch(make_night(3, 15), state).suspects) == set(BOTS)


def test_a_run_without_an_eligible_host_is_not_learned(state):
    assert bs.watch(make_night(3, 15), state, within="192.168.0.0/16").verdict == "inconclusive"
    assert set(bs.watch(make_night(4, 15), state).suspects) == set(BOTS)


def test_without_times_each_run_is_a_day(tmp_path):
    sample = bs.plant(PLANE, 20, kind="overlay", rng=0)
    bs.watch(PLANE, tmp_path)
    (first,) = bs.watch(sample.graph, tmp_path).findings
    (again,) = bs.watch(sample.graph.edges()[1:], tmp_path).findings
    assert (set(again.members), again.id, again.ongoing) == (set(sample.bots), first.id, True)


def test_an_empty_night_changes_nothing(state):
    before = read_files(state)
    assert bs.watch(np.empty((0, 2), int), state).verdict == "inconclusive"
    assert read_files(state) == before


@pytest.mark.parametrize("failing_call", range(3))
def test_a_full_disk_changes_nothing(state, monkeypatch, failing_call):
    before, calls = read_files(state), iter(range(9))

    def fsync(_):
        if next(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        bs.watch(make_night(3), state, days=1)
    assert read_files(state) == before


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("step", [0, 2])
def test_a_killed_run_changes_nothing(state, tmp_path, step):
    bs.write(make_night(3, 15), tmp_path / "night.parquet")
    script = f"""if True:
        import os, signal, sys, botsieve as bs
        calls = iter(range(9))
        os.fsync = lambda _: next(calls) == {step} and os.kill(os.getpid(), signal.SIGKILL)
        bs.watch(bs.read(sys.argv[1]), sys.argv[2], days=1)
    """
    before = read_files(state)
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "night.parquet", state])
    assert killed.returncode == -signal.SIGKILL
    assert before.items() < read_files(state).items()
    assert not bs.watch(make_night(4, 15), state).findings[0].ongoing
    assert len(read_files(state)) == len(before) + 1


def test_concurrent_runs_all_count(state):
    with ThreadPoolExecutor(4) as pool:
        reports = [*pool.map(lambda graph: bs.watch(graph, state), map(make_night, (3, 4, 4, 5)))]
    assert {report.verdict for report in reports} == {"clean"}
    assert len(read_runs(state)) == len([*state.glob("*.parquet")]) == 6


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_state_is_an_error(state, seed):
    rng = np.random.default_rng(seed)
    path = state / "state.json" if seed % 2 else rng.choice(sorted(state.glob("*.parquet")))
    data = bytearray(path.read_bytes())
    offset = rng.choice([index for index, byte in enumerate(data[:5000]) if byte not in b" \n"])
    data[offset] ^= 1 << rng.integers(8)
    path.write_bytes([data, data, data[:offset], b"", b"[]"][seed // 2 % 5])
    if seed >= 36:
        path.unlink()
    before = read_files(state)
    with pytest.raises(bs.InputError, match=path.name):
        bs.watch(make_night(3), state)
    assert read_files(state) == before


def test_the_first_stored_version_opens(tmp_path):
    state = shutil.copytree(ROOT / "tests" / "stored" / "state-v1", tmp_path / "state")
    ring = [(host, (host + step) % 200) for host in range(200) for step in (1, 2, 3)]
    shared = [(host, target) for host in range(0, 200, 10) for target in (500, 501, 502)]
    (finding,) = bs.watch([*ring[1:], *shared], state).findings
    assert (finding.id, finding.ongoing) == (read_runs(state)[1]["findings"][0]["id"], True)
    assert json.loads((state / "state.json").read_text())["version"] == 2
    bs.acknowledge(state, finding.id)
    assert not bs.watch([*ring[2:], *shared], state).findings


def test_bad_arguments(tmp_path):
    for error, options in (
        (bs.InputError, {"days": 0}),
        (TypeError, {"days": "14"}),
        (TypeError, {"baseline": PLANE}),
        (TypeError, {"state": None}),
        (OSError, {"state": __file__}),
    ):
        with pytest.raises(error):
            bs.watch(PLANE, **{"state": tmp_path} | options)


def test_the_nightly_job_reads_comments_as_comments(tmp_path):
    edges = bs.plant(PLANE, 1, kind="added", mean_degree=60, rng=0)
    bs.write(edges.graph, tmp_path / "links.csv")
    (tmp_path / "known.txt").write_text(f"# {edges.bots[0]} is no longer trusted\n")
    command = [sys.executable, ROOT / "examples" / "nightly.py", tmp_path, tmp_path / "links.csv"]
    assert subprocess.run(command, capture_output=True).returncode == 3
