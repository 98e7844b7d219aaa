"""The jobs of speed.py that time beacon scores, `related`, `drill` and worst-case graphs."""

import runpy
import time
import warnings
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from company import DAY, START, Company, as_graph
from evaluation.rita import score_regularities
from tables import start_table
from timing import format_duration, measure_job

import botsieve as bs
from botsieve.detection.detectors.beacon.timers import score_timers

CALL_COUNT = 10
WORST_CASE_GRAPHS_PATH = Path(__file__).parent.parent / "tests" / "awkward.py"
WORST_CASE_CALLS = {
    "stars": bs.star_sizes,
    "greedy stars": partial(bs.star_sizes, method="greedy"),
    "clustering": bs.clustering,
    "distance": lambda graph: graph.m and bs.average_distance(graph),
    "both tests": lambda graph: (
        bs.isolated_star_test(graph, d=2),
        bs.average_distance_test(graph),
    ),
    "plant": lambda graph: bs.plant(graph, 10),
    "detect": bs.detect,
}


def time_once(job):
    """Return `job()`, its wall-clock seconds and its CPU seconds."""
    start, cpu_start = time.perf_counter(), time.process_time()
    return job(), time.perf_counter() - start, time.process_time() - cpu_start


def benchmark_beacons(options):
    """Both sides start from grouped contacts, each with ten calls to a target of its own."""
    print("\n### Beacon scores, beside two of the four parts of RITA's score in Polars")
    print_row = start_table("Contacts", "Every timer score", "The detector", "Polars", "Speedups")
    for contact_count in options.sizes or [10**6]:
        rng, contact = np.random.default_rng(0), np.arange(contact_count).repeat(CALL_COUNT)
        flows = pl.DataFrame(
            {
                "time": START + DAY * rng.random(len(contact)),
                "src_ip": (10 << 24) + 1 + contact % 20_000,
                "dst_ip": (11 << 24) + 257 * contact,
                "bytes": rng.integers(60, 4000, len(contact)),
            }
        )
        graph, pairs = bs.as_graph(flows), flows.group_by("dst_ip").agg("time", "bytes")
        jobs = (
            partial(score_timers, graph.contact_table, np.arange(contact_count)),
            partial(bs.detect, graph, kinds="beacon"),
            partial(score_regularities, pairs),
        )
        *ours, theirs = (measure_job(job).seconds for job in jobs)
        speedups = ", ".join(f"{theirs / seconds:.1f}x" for seconds in ours)
        print_row(f"{contact_count:,}", *map(format_duration, (*ours, theirs)), speedups)


def benchmark_related(options):
    print("\n### `related` from three bots, in a log with one scanner")
    print_row = start_table("Targets of the scanner", "related", "detect")
    company = Company(2000)
    bots, calls = company.generate_shared()
    table = pa.concat_tables([company.generate_flows(), calls])
    flows = pl.from_arrow(table)
    for target_count in options.sizes or [10**6]:
        targets = [str(IPv4Address((10 << 24) + index)) for index in range(target_count)]
        scan = flows.head(1).drop("dst").join(pl.DataFrame({"dst": targets}), how="cross")
        scan = scan.with_columns(src=pl.lit("10.0.9.9"), state=pl.lit("S0"))
        scan = scan.select(flows.columns).to_arrow().cast(table.schema)
        graph = as_graph(pa.concat_tables([table, scan]))
        jobs = partial(bs.related, graph, bots[:3]), partial(bs.detect, graph)
        print_row(f"{target_count:,}", *(format_duration(measure_job(x).seconds) for x in jobs))


def benchmark_drill(options):
    print("\n### A whole `drill` of a simulated log")
    print_row = start_table("Rows", "Edges", "Seconds", "CPU seconds")
    for workstation_count in options.sizes or [3100]:
        flows = Company(workstation_count).generate_flows()
        graph = as_graph(flows)
        _, *seconds = time_once(partial(bs.drill, graph, within="10.0.0.0/8", rng=0))
        print_row(f"{len(flows):,}", f"{graph.m:,}", *seconds)


def benchmark_worst_cases(options):
    sizes = options.sizes or [10**5, 10**6]
    print(f"\n### Worst-case graphs: the time at sizes {sizes}, and the last one's peak memory")
    print_row = start_table("graph", *WORST_CASE_CALLS)
    builders = runpy.run_path(WORST_CASE_GRAPHS_PATH)["SHAPES"]
    # The first three have a fixed size.
    for name, build_graph in list(builders.items())[3:]:
        graphs, cells = [build_graph(size) for size in sizes], []
        for call in WORST_CASE_CALLS.values():
            with warnings.catch_warnings(action="ignore"):
                measurements = [measure_job(partial(call, graph), 0.2) for graph in graphs]
            durations = ", ".join(format_duration(item.seconds) for item in measurements)
            cells.append(f"{durations}, {measurements[-1].peak_bytes / 1e6:.0f} MB")
        print_row(name, *cells)
