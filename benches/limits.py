"""Each kernel's time beside its lower bound from memory bandwidth or the clock rate."""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from inputs import sample_model, sample_shuffled_edges
from scipy.sparse.csgraph import breadth_first_order, shortest_path
from tables import start_table
from timing import format_duration, measure_job

import botsieve as bs
from botsieve import _core

THREAD_COUNT = _core.get_thread_count()
# A dependency chain of multiplications, each with a latency of three cycles.
CLOCK_PROGRAM = """fn main() {
    let (mut x, start) = (std::hint::black_box(3u64), std::time::Instant::now());
    for _ in 0..300_000_000u64 { x = x.wrapping_mul(x); }
    std::hint::black_box(x);
    println!("{}", 9e8 / start.elapsed().as_secs_f64());
}"""


def measure_clock_rate():
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "clock")
        subprocess.run(
            ["rustc", "-O", "-o", program, "-"], input=CLOCK_PROGRAM, text=True, check=True
        )
        return max(float(subprocess.check_output([program])) for _ in range(3))


def measure_bandwidth(job, byte_count):
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return (
            THREAD_COUNT
            * byte_count
            / measure_job(lambda: list(pool.map(job, range(THREAD_COUNT)))).seconds
        )


def estimate_bfs_loads(graph):
    """Estimate the loads. A batch reads a vertex's edges once for each distinct distance."""
    matrix = graph.to_scipy()
    sources = breadth_first_order(matrix, np.argmax(graph.degrees), return_predecessors=False)[:512]
    distances = np.nan_to_num(shortest_path(matrix, unweighted=True, indices=sources), posinf=0)
    return graph.n / 512 * ((np.ptp(distances, axis=0) + 1) * (graph.degrees + 2)).sum()


def generate_memory_bound_kernels(read_seconds, write_seconds, directory):
    """Yield (name, job, description, bound), given the seconds to read and write a byte."""

    def compute_bound(count, unit, new_bytes, read_bytes):
        description = f"{new_bytes} new bytes and {read_bytes} read {unit}"
        return description, count * (new_bytes * write_seconds + read_bytes * read_seconds)

    model, edges = bs.Model(10**7, 2, mean_degree=10), sample_shuffled_edges(10**6)
    graph, path, n, m = model.sample(rng=0).graph, directory / "edges.csv", model.n, len(edges)
    bs.write(edges, path)
    yield "sample, n = 10^7, d = 2", model.sample, *compute_bound(n, "a vertex", 68, 0)
    yield (
        "array to graph, m = 5 x 10^6",
        partial(bs.as_graph, edges),
        *compute_bound(m, "an edge", 35, 64),
    )
    yield (
        "integer file to graph, likewise",
        partial(bs.read, path),
        *compute_bound(m, "an edge", 43, 62),
    )
    yield (
        "clustering, n = 10^7",
        partial(bs.clustering, graph),
        *compute_bound(n, "a vertex", 37, 90),
    )
    components = partial(_core.compute_component_sizes, graph.core)
    yield "components, likewise", components, *compute_bound(n, "a vertex", 12, 64)
    sampled_distance = partial(bs.average_distance, graph, sources=16)
    yield (
        "distance, 16 sources, likewise",
        sampled_distance,
        *compute_bound(16 * n, "a vertex and source", 0, 53),
    )


def generate_compute_bound_kernels(cycle_seconds):
    """Yield (name, job, description, bound); `cycle_seconds` is divided by the thread count."""

    def compute_wedge_bound(graph):
        return cycle_seconds * float(np.square(graph.degrees, dtype=float).sum())

    high_dimension_model, cache_bound_description = (
        bs.Model(10**4, 10, mean_degree=30),
        "a 64-byte line from L2 a cycle",
    )
    description = "16 vector operations per 16 pairs, 4 a cycle"
    yield (
        "sample, n = 10^4, d = 10",
        high_dimension_model.sample,
        description,
        cycle_seconds * high_dimension_model.n**2 / 4,
    )
    graph, description = bs.Model(10**4, 4, mean_degree=30).sample(rng=0).graph, "a cycle a wedge"
    yield (
        "every star, n = 10^4, d = 4",
        partial(bs.star_sizes, graph),
        description,
        compute_wedge_bound(graph),
    )
    exact_distance = partial(bs.average_distance, graph)
    yield (
        "exact distance, likewise",
        exact_distance,
        cache_bound_description,
        cycle_seconds * estimate_bfs_loads(graph),
    )
    graph = sample_model(10**6).graph
    yield (
        "scatter scores, n = 10^6",
        partial(bs.scatter_scores, graph),
        description,
        compute_wedge_bound(graph),
    )
    graph = bs.Model(10**5, 2, mean_degree=10).sample(rng=0).graph
    # Half of the sources traverse each edge, and a cache line holds 32 sources.
    exact_distance, load_count = partial(bs.average_distance, graph), graph.m * graph.n / 2 / 32
    yield (
        "exact distance, n = 10^5, d = 2",
        exact_distance,
        cache_bound_description,
        cycle_seconds * load_count,
    )


def main():
    byte_count, cycles_per_second = 1 << 28, measure_clock_rate() * THREAD_COUNT
    arrays = [np.ones(byte_count // 8, np.int64) for _ in range(THREAD_COUNT)]
    read_bandwidth = measure_bandwidth(lambda index: arrays[index].max(), byte_count)
    write_bandwidth = measure_bandwidth(
        lambda _: np.ones(byte_count // 8, np.int64).size, byte_count
    )
    print(
        f"{cycles_per_second / THREAD_COUNT / 1e9:.1f} GHz; "
        f"{read_bandwidth / 1e9:.0f} GB/s read; {write_bandwidth / 1e9:.0f} GB/s new"
    )

    print_row = start_table("kernel", "limited by", "bound", "measured", "fraction of the limit")
    with tempfile.TemporaryDirectory() as directory:
        kernels = chain(
            generate_memory_bound_kernels(1 / read_bandwidth, 1 / write_bandwidth, Path(directory)),
            generate_compute_bound_kernels(1 / cycles_per_second),
        )
        for name, job, description, bound in kernels:
            seconds = measure_job(job, 3).seconds
            print_row(
                name,
                description,
                format_duration(bound),
                format_duration(seconds),
                f"{bound / seconds:.0%}",
            )


if __name__ == "__main__":
    main()
