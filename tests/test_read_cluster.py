"""Reading on an executor gives the same graph as a local read."""

import gzip
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest
from log_formats import LOG_WRITERS, format_zeek_log, snapshot_graph

import botsieve as bs
from botsieve.files import cluster


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(cluster, "PART_BYTES", 60_000)


def are_equal(first, second):
    counts = [
        (graph.origin.rows, graph.origin.skipped, graph.origin.merged) for graph in (first, second)
    ]
    return snapshot_graph(first) == snapshot_graph(second) and counts[0] == counts[1]


TEXTS = {
    **{
        log_format: LOG_WRITERS[log_format]
        for log_format in ("Zeek", "Zeek's JSON", "Parquet", "VPC", "Elastic array")
    },
    "plain": lambda rows: "src,dst\n" + "".join(f"{row[1]},{row[3]}\n" for row in rows),
    "moved columns": lambda rows: (
        format_zeek_log(rows[:3000])
        + format_zeek_log(rows[3000:])
        .replace("orig_h", "x")
        .replace("resp_h", "orig_h")
        .replace("id.x", "id.resp_h")
    ),
    "lines in quotes": lambda rows: 'src,dst,port,note\n1,2,3,"' + "4,5,6,7\n" * 30_000 + '"\n',
}


@pytest.mark.parametrize("log_format", TEXTS)
def test_split_file_matches_local_read(write_file, flows, log_format):
    path = write_file(TEXTS[log_format](flows), "log")
    with ThreadPoolExecutor(2) as pool:
        assert are_equal(bs.read(path, executor=pool), bs.read(path))


def test_error_in_a_part_reports_the_line_in_the_file(write_file, flows):
    path = write_file(format_zeek_log(flows) + "oops\n" + format_zeek_log(flows))
    with ThreadPoolExecutor(2) as pool, pytest.raises(bs.InputError, match="line 12003 "):
        bs.read(path, executor=pool)


class WorkerKiller(distributed.WorkerPlugin):
    """Kills its own worker once that holds six results, unless another worker was killed first."""

    def __init__(self, marker_path):
        self.marker_path, self.result_count = marker_path, 0

    def transition(self, key, start, finish, **_):
        self.result_count += finish == "memory"
        if self.result_count == 6 and not self.marker_path.exists():
            self.marker_path.touch()
            os.kill(os.getpid(), signal.SIGKILL)


def test_read_survives_worker_loss(write_file, tmp_path, flows):
    hourly_logs = [
        write_file(gzip.compress(format_zeek_log(flows[index::9]).encode(), 1), f"{index}.gz")
        for index in range(9)
    ]
    paths = [*hourly_logs, write_file(format_zeek_log(flows), "large")]
    paths.append(write_file(LOG_WRITERS["VPC"](flows), "unidirectional"))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        distributed.Client(workers) as client,
    ):
        client.register_plugin(WorkerKiller(tmp_path / "crashed"))
        graph = bs.read(paths, executor=client)
    assert are_equal(graph, bs.read(paths))
    assert graph.contact_table.has_timing
    assert (tmp_path / "crashed").exists()
