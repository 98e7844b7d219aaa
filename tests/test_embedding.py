"""Behavior that a long-running host process requires. Each test runs in a subprocess."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@linux_only
def test_fork_after_threads(tmp_path):
    script = """
        import multiprocessing, os, sys
        import botsieve as bs

        def run_workload(_=None):
            with bs.threads(2):
                graph = bs.Model(8000, 3, mean_degree=10).sample(5, rng=0).graph
                edge_counts = []
                for suffix in ("csv", "parquet", "jsonl", "mtx"):
                    bs.write(graph, path := f"{sys.argv[1]}/{os.getpid()}.{suffix}")
                    edge_counts.append(bs.read(path).m)
                null = bs.calibrate(bs.Model(500, 2, p=0.02), "star", samples=400, rng=0)
                return edge_counts, bs.detect(graph).to_json(), bs.average_distance(graph), null

        def count_worker_threads():
            tasks = os.listdir("/proc/self/task")
            names = (open(f"/proc/self/task/{task}/comm").read() for task in tasks)
            return sum(name.startswith("botsieve-") for name in names)

        def run_child(_):
            return run_workload(), count_worker_threads()

        expected = run_workload()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            results = pool.map(run_child, range(2))
            print([(actual == expected, thread_count) for actual, thread_count in results])
    """
    assert run_python(script, tmp_path) == "[(True, 1), (True, 1)]\n"


def test_fork_while_another_thread_is_in_a_call():
    script = """
        import os, threading
        import botsieve as bs

        graph = bs.Model(3000, 3, mean_degree=10).sample(rng=0).graph
        expected, stop = bs.average_distance(graph), threading.Event()
        def compute_until_stopped():
            while not stop.is_set():
                bs.average_distance(graph)
        threading.Thread(target=compute_until_stopped).start()
        statuses = set()
        for _ in range(30):
            if not (pid := os.fork()):
                os._exit(bs.average_distance(graph) != expected)
            statuses.add(os.waitpid(pid, 0)[1])
        stop.set()
        print(statuses)
    """
    assert run_python(script) == "{0}\n"


# Each call would run far longer than the timeout of `run_python`.
LONG_RUNNING_CALLS = {
    "distance": "bs.average_distance(bs.Model(2_000_000, 2, mean_degree=8).sample().graph)",
    "sample": "bs.Model(2_000_000, 40, mean_degree=1).sample()",
    "stars": "bs.star_sizes(bs.Model(20_000, 12, mean_degree=400).sample().graph)",
    "one star": "bs.isolated_star(bs.Model(4000, 1, p=0.2).sample(4000).graph, 0, budget=2**62)",
    "calibrate": "bs.calibrate(bs.Model(10_000, 2, mean_degree=10), 'distance', samples=200_000)",
}


@pytest.mark.parametrize("call", LONG_RUNNING_CALLS.values(), ids=LONG_RUNNING_CALLS)
@pytest.mark.parametrize("threads", [1, 3])
def test_sigint_interrupts_a_call_while_other_threads_run(call, threads):
    script = f"""
        import os, signal, threading
        import botsieve as bs

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            with bs.threads({threads}):
                {call}
        except KeyboardInterrupt:
            print(bs.clustering(bs.Model(9999, 2, p=0.002).sample().graph) > 0.5)
    """
    assert run_python(script) == "True\n"


def test_concurrent_calls_on_one_graph_agree():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        import botsieve as bs

        graph = bs.Model(5000, 3, mean_degree=10).sample(5, rng=0).graph
        def run_workload(_):
            stars = bs.star_sizes(graph).sizes.tobytes()
            return bs.detect(graph).to_json(), bs.average_distance(graph), stars
        print(len(set(ThreadPoolExecutor(6).map(run_workload, range(18)))))
    """
    assert run_python(script) == "1\n"


@linux_only
@pytest.mark.parametrize(
    ("setup_code", "rayon_num_threads", "worker_count"),
    [
        ("", "4", 3),
        ("", "1", 0),
        ("limit = bs.threads(3); limit.__enter__()", "8", 2),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", "", 0),
    ],
)
def test_thread_limits_are_respected(setup_code, rayon_num_threads, worker_count):
    script = f"""
        import os
        import numpy, botsieve as bs
        {setup_code}
        initial_count = len(os.listdir("/proc/self/task"))
        bs.star_sizes(bs.Model(100_000, 2, mean_degree=10).sample().graph)
        print(len(os.listdir("/proc/self/task")) - initial_count)
    """
    assert (
        run_python(script, env=os.environ | {"RAYON_NUM_THREADS": rayon_num_threads})
        == f"{worker_count}\n"
    )


@linux_only
def test_oversized_allocation_raises_memory_error():
    script = """
        import resource
        import numpy as np, botsieve as bs

        graph = bs.Model(1_000_000, 2, mean_degree=8).sample(rng=0).graph
        points = np.zeros((200_000, 2))
        bs.detect(bs.Model(5000, 2, mean_degree=8).sample(rng=0).graph)
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (100 << 20),) * 2)
        for job in (
            lambda: bs.Model(10**7, 2, p=0.1).sample(),
            lambda: bs.Model(10**8, 2, mean_degree=10).sample(),
            lambda: bs.Graph.from_edges([], vertices=10**9),
            lambda: bs.geometric_graph(points, 1),
            lambda: bs.plant(graph, 10_000, mean_degree=100_000),
            lambda: bs.average_distance(graph),
        ):
            try:
                job()
            except MemoryError as error:
                print("iB of memory" in str(error))
        print(bs.clustering([(0, 1), (1, 2), (2, 0)]))
    """
    assert run_python(script) == "True\n" * 6 + "1.0\n"


@linux_only
def test_oversized_log_reports_required_memory(tmp_path):
    script = f"""
        import resource
        import numpy as np, pyarrow as pa, pyarrow.csv, botsieve as bs

        columns = np.random.default_rng(0).integers(10**4, size=(3, 4_000_000))
        log = pa.table(list(columns), ["src", "dst", "port"])
        small, large = {[str(tmp_path / name) for name in ("a.csv", "b.csv")]}
        pyarrow.csv.write_csv(log[:300_000], small), pyarrow.csv.write_csv(log, large)
        bs.read(small)
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (100 << 20),) * 2)
        try:
            bs.read(large)
        except MemoryError as error:
            print(error)
    """
    assert re.search(r"b\.csv: .* needs .*iB of memory.* shorter period", run_python(script))


CGROUP_SETUP_BY_VERSION = {
    1: "mkdir cpu memory; echo 100000 | tee cpu/cpu.cfs_quota_us > cpu/cpu.cfs_period_us;"
    "cd memory; echo {limit} > memory.limit_in_bytes; echo {usage} > memory.usage_in_bytes;"
    "echo total_{kind} {usage} > memory.stat",
    2: "touch cgroup.controllers; echo '100000 100000' > cpu.max; echo {limit} > memory.max;"
    "echo {usage} > memory.current; echo {kind} {usage} > memory.stat",
}


def run_in_container(script, **cgroup_values):
    """Run `script` under a mock cgroup tree, visible only in the child's mount namespace."""
    unshare_command = ["unshare", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup;"
    if (
        not shutil.which("unshare")
        or subprocess.run([*unshare_command, mount], capture_output=True).returncode
    ):
        pytest.skip("needs a mount namespace")
    version = 1 if ":memory:" in Path("/proc/self/cgroup").read_text() else 2
    tree = CGROUP_SETUP_BY_VERSION[version].format(**cgroup_values)
    command = [*unshare_command, f'{mount} {tree}; "$0" -c "$1"', sys.executable, script]
    env = os.environ | {"RAYON_NUM_THREADS": ""}
    return subprocess.run(command, capture_output=True, text=True, env=env)


@linux_only
def test_cgroup_limits_are_respected():
    script = "import botsieve._core as c, botsieve as bs; print(c.get_thread_count());"
    script += "bs.Model(10**7, 2, mean_degree=10).sample()"
    process = run_in_container(script, limit=500_000_000, usage=1000, kind="active_anon")
    assert (process.stdout, "MemoryError: this needs" in process.stderr) == ("1\n", True)


@linux_only
@pytest.mark.parametrize(
    ("kind", "fits"), [("active_file", True), ("inactive_file", True), ("shmem", False)]
)
def test_cgroup_page_cache_counts_as_available(kind, fits):
    script = "import botsieve._core as c; c.ensure_memory(200_000_000)"
    process = run_in_container(script, limit=10**9, usage=940_000_000, kind=kind)
    assert (process.returncode == 0, "MemoryError" in process.stderr) == (fits, not fits)


@linux_only
def test_repeated_calls_leak_no_memory_or_threads():
    script = """
        import os
        import botsieve as bs

        def run_rounds(count):
            for seed in range(count):
                with bs.threads(1 + seed % 7):
                    graph = bs.Model(400, 2, mean_degree=9).sample(2, rng=seed).graph
                    bs.star_sizes(graph), bs.average_distance(graph), bs.as_graph(graph.edges())
                    seed % 10 or bs.detect(graph)
            pages = int(open("/proc/self/statm").read().split()[1])
            return pages, len(os.listdir("/proc/self/task"))
        pages, threads = run_rounds(1000)
        final_pages, final_threads = run_rounds(2500)
        print(final_pages - pages < 1000, final_threads - threads < 12)
    """
    assert run_python(script) == "True True\n"


def test_import_has_no_side_effects():
    script = """
        import logging, os, signal, sys, threading, warnings
        import numpy
        def capture_state():
            settings = dict(os.environ), warnings.filters[:], logging.root.handlers[:]
            return settings, threading.active_count(), signal.getsignal(2)
        before = capture_state()
        import botsieve
        botsieve.detect, botsieve.Model, botsieve.study
        loaded = {"scipy", "pyarrow", "matplotlib", "tqdm"} & set(sys.modules)
        print(capture_state() == before, loaded)
    """
    assert run_python(script) == "True set()\n"
