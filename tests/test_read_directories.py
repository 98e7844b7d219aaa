"""A directory read includes every connection log, or reports it."""

from pathlib import Path

import pytest
from log_formats import START_SECONDS, format_zeek_log

import botsieve as bs


def write_zeek_log(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(format_zeek_log([(START_SECONDS, "10.0.0.1", 50000, target, 22, "tcp", "SF")]))


@pytest.fixture
def logs(tmp_path):
    write_zeek_log(tmp_path / "logs" / "conn.log", "10.0.0.2")
    return tmp_path / "logs"


@pytest.mark.parametrize("name", ["conn.sensor2.log", "dmz-conn.log", "json_streaming_conn.1.log"])
def test_connection_log_with_another_name_is_read(logs, name):
    write_zeek_log(logs / name, "10.0.0.3")
    for other in ("dns.log", "conn_long.log"):
        write_zeek_log(logs / other, "10.0.0.4")
    graph = bs.read(logs)
    assert graph.labels.tolist() == ["10.0.0.1", "10.0.0.2", "10.0.0.3"]
    assert (len(graph.origin.sources), graph.origin.data_quality_warning) == (2, None)


def test_links_are_followed_once(logs, tmp_path):
    write_zeek_log(tmp_path / "mount" / "conn.log", "10.0.0.3")
    for name in ("sensor2", "alias"):
        (logs / name).symlink_to(tmp_path / "mount")
    (logs / "cycle").symlink_to(logs)
    (logs / "conn.latest.log").symlink_to(logs / "conn.log")
    assert bs.read(logs).contacts["count"].to_pylist() == [1, 1]


@pytest.mark.parametrize("name", ["conn.2.log", "sensor2"])
def test_dangling_link_is_not_clean(logs, name):
    (logs / name).symlink_to(logs / "unmounted")
    report = bs.detect(bs.read(logs))
    assert report.verdict == "inconclusive"
    assert name in report.reason


def test_unreadable_subdirectory_sets_the_warning(logs, monkeypatch):
    write_zeek_log(logs / "sensor2" / "conn.log", "10.0.0.3")
    list_entries = Path.iterdir

    # File modes do not restrict root, so raise the error directly.
    def deny_sensor2(path):
        if path.name == "sensor2":
            raise PermissionError(13, "Permission denied")
        return list_entries(path)

    monkeypatch.setattr(Path, "iterdir", deny_sensor2)
    warning = bs.read(logs).origin.data_quality_warning
    assert warning.endswith("sensor2 could not be read: Permission denied")


def test_unselected_file_is_noted_and_warns_only_if_it_is_a_log(logs):
    (logs / "notes.txt").write_text("rotated by hand\n")
    origin = bs.read(logs).origin
    assert origin.sources[1].notes == ("is not a connection log",)
    assert origin.data_quality_warning is None
    (logs / "firewall.log").write_text("src=10.0.0.1 dst=10.0.0.9 dpt=22\n")
    assert "firewall.log" in bs.read(logs).origin.data_quality_warning
    assert bs.read([logs, logs / "firewall.log"]).origin.data_quality_warning is None


def test_state_directory_is_not_input(tmp_path):
    write_zeek_log(tmp_path / "flows.log", "10.0.0.2")
    bs.watch(bs.read(tmp_path), tmp_path / "state")
    assert len(bs.read(tmp_path).origin.sources) == 1
