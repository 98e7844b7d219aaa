import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster
from log_formats import format_zeek_log

import botsieve as bs
from botsieve import _core
from botsieve._support.execution import run_partitioned, run_tasks
from botsieve.cli import main

MODEL = bs.Model(3000, 3, mean_degree=10)
LOOPBACK = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client")
        return
    spawn = multiprocessing.get_context("spawn")
    with (
        ThreadPoolExecutor(3)
        if request.param == "threads"
        else ProcessPoolExecutor(2, spawn) as pool
    ):
        yield pool


def test_executor_results_match_local_run(executor):
    graph = MODEL.sample(3, rng=0).graph
    for job in (
        lambda **options: bs.average_distance(graph, **options),
        lambda **options: bs.calibrate(MODEL, "distance", samples=60, rng=0, **options),
        lambda **options: bs.study(MODEL, bots=3, samples=20, rng=0, **options).table,
    ):
        assert job(executor=executor) == job()


def test_dask_runs_a_users_own_statistic_and_model(client, tmp_path):
    class Ring:
        def sample(self, bots, *, rng):
            return bs.plant([(i, (i + j) % 60) for i in range(60) for j in (1, 2)], bots, rng=rng)

    def statistic(graph):
        return -bs.clustering(graph)

    models = [Ring(), bs.Girg(200, 2, mean_degree=8, exponent=5), MODEL.sample(rng=0).graph]
    options = {"bots": 5, "statistics": statistic, "samples": 19, "rng": 0}
    remote = bs.study(models, executor=client, checkpoint=tmp_path / "run", **options)
    assert remote.table == bs.study(models, **options).table
    null = bs.calibrate(Ring(), statistic, samples=19, rng=0, executor=client)
    assert null == bs.calibrate(Ring(), statistic, samples=19, rng=0)


def count_threads():
    return _core.get_thread_count()


def test_each_task_uses_one_thread():
    counts = {}
    with ThreadPoolExecutor(2) as pool:
        run_tasks(pool, count_threads, {"a": (), "b": ()}, counts.__setitem__)
    assert counts == {"a": 1, "b": 1}


def test_detect_command_with_scheduler_matches_local_run(client, write_file, flows, capsys):
    command = [
        "detect",
        "--json",
        *(str(write_file(format_zeek_log(flows[index::2]), f"{index}.log")) for index in (0, 1)),
    ]
    local = main(command), capsys.readouterr().out
    remote = main([*command, "--scheduler", client.scheduler.address]), capsys.readouterr().out
    assert remote == local
    assert '"verdict"' in local[1]


def test_calibrate_command_with_scheduler_matches_local_run(client, tmp_path):
    model = ["-n", "3000", "-d", "3", "--mean-degree", "10", "--samples", "19", "--seed", "0"]
    path = str(tmp_path / "null.json")
    assert main(["calibrate", *model, "-o", path, "--scheduler", client.scheduler.address]) == 0
    assert bs.Null.load(path) == bs.calibrate(MODEL, "scatter", samples=19, rng=0)


def wait_for_first_batch(checkpoint, is_running):
    while not (checkpoint.exists() and checkpoint.read_text().count("\n") > 1):
        assert is_running()
        time.sleep(0.005)


@pytest.fixture(scope="module")
def uninterrupted_table():
    return bs.study(MODEL, bots=3, samples=250, rng=0).table


def test_study_survives_killed_worker(client, tmp_path, uninterrupted_table):
    path, workers = tmp_path / "checkpoint", client.run(os.getpid)
    with ThreadPoolExecutor(1) as background:
        options = {"bots": 3, "samples": 250, "rng": 0, "checkpoint": path, "executor": client}
        future = background.submit(bs.study, MODEL, **options)
        wait_for_first_batch(path, lambda: not future.done())
        os.kill(min(workers.values()), signal.SIGKILL)
        assert not future.done()
        assert future.result().table == uninterrupted_table


def test_killed_study_resumes(tmp_path, uninterrupted_table):
    path = tmp_path / "checkpoint"
    arguments = "study -n 3000 -d 3 --mean-degree 10 --bots 3 --samples 250 --seed 0 --checkpoint"
    with subprocess.Popen([sys.executable, "-m", "botsieve", *arguments.split(), path]) as process:
        wait_for_first_batch(path, lambda: process.poll() is None)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert bs.study(MODEL, bots=3, samples=250, checkpoint=path).table == uninterrupted_table


def wait_until(condition, future):
    while not condition():
        assert not future.done(), future.result()
        time.sleep(0.01)


def test_distance_waits_for_a_clusters_first_worker():
    graph = MODEL.sample(rng=0).graph
    with (
        ThreadPoolExecutor(1) as background,
        LocalCluster(n_workers=0, processes=False, protocol="tcp://", **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        future = background.submit(bs.average_distance, graph, executor=client)
        wait_until(lambda: len(cluster.scheduler.tasks) > 1, future)
        cluster.scale(1)
        assert future.result(timeout=120) == bs.average_distance(graph)


def test_partitioned_run_survives_loss_of_only_worker(tmp_path):
    def kill_worker_once(data, partition, partition_count):
        if not (marker_path := tmp_path / "died").exists():
            marker_path.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return sum(data[partition::partition_count])

    # Large enough for Dask to warn, which would fail the test.
    data = bytes(12_000_000) + bytes(range(100))
    with LocalCluster(n_workers=1, **LOOPBACK) as cluster, Client(cluster) as client:
        assert sum(run_partitioned(client, kill_worker_once, data)) == sum(range(100))
    assert (tmp_path / "died").exists()
