"""Time botsieve beside the fastest other libraries, and check that the results agree.

python benches/speed.py [JOB ...] [--sizes N ...] [--dimensions D ...] [--degrees K ...]
"""

import argparse
import math
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import igraph
import numpy as np
import other_libraries
import polars
from comparison import Comparison, check_agreement
from inputs import (
    assign_addresses,
    build_hub_edges,
    build_model_grid,
    build_ring_edges,
    format_model_name,
    read_networks,
    sample_edges_with_hubs,
    sample_hyperbolic_edges,
    sample_model,
    sample_shuffled_edges,
)
from surface import benchmark_calls, benchmark_commands, benchmark_flows
from tables import start_table
from timing import Measurement, format_duration, measure_job, measure_peak_bytes
from workloads import benchmark_beacons, benchmark_drill, benchmark_related, benchmark_worst_cases

import botsieve as bs
from botsieve import _core
from botsieve.measures.stars import find_largest_star


def benchmark_sampling(options):
    comparison = Comparison("Sampling")
    for model in build_model_grid(
        options.sizes or [10**4, 10**5, 10**6, 10**7],
        options.dimensions or (2, 3, 4, 6, 8, 10),
        options.degrees,
    ):
        job = partial(model.sample, rng=1)
        measurement = measure_job(job)
        comparison.add_row(
            format_model_name(model),
            job,
            measurement,
            measure_sampling_libraries(model, measurement.result, options.timeout),
        )
    comparison.print_means()


def measure_sampling_libraries(model, sample, timeout):
    points, radius = sample.positions, model.radius
    vertices, degrees, estimate = other_libraries.estimate_kdtree_seconds(points, radius)
    check_agreement(format_model_name(model), "cKDTree", sample.graph.degrees[vertices], degrees)
    results = {"cKDTree, estimated": Measurement(None, estimate, None)}
    if estimate < timeout:
        jobs = {"cKDTree": lambda: len(other_libraries.find_kdtree_pairs(points, radius))}
        # For d < 4, building a list for each point takes longer than the query.
        if model.d >= 4:
            jobs["cKDTree, threads"] = partial(other_libraries.count_kdtree_edges, points, radius)
        results = {library: measure_job(job) for library, job in jobs.items()}
        for library, (edges, _, _) in results.items():
            check_agreement(format_model_name(model), library, sample.graph.m, edges)
    # At d = 2, KaGen is several times slower than cKDTree, and takes minutes for n > 10^6.
    if model.d == 3 or (model.d == 2 and model.n <= 10**6):
        # KaGen samples its own points in a cube, so its edge count is not comparable.
        results["KaGen"] = measure_job(lambda: other_libraries.sample_with_kagen(model) and None)
    return results


def benchmark_girg(options):
    import networkit

    comparison = Comparison("`Girg` at d = 1 and exponent 3, and the hyperbolic model")
    for n in options.sizes or [10**6]:
        for degree in options.degrees:

            def sample_girg(n=n, degree=degree):
                return bs.Girg(n, 1, mean_degree=degree, exponent=3).sample(rng=1).graph.m

            def sample_hyperbolic(n=n, degree=degree):
                generator = networkit.generators.HyperbolicGenerator(n, degree, 3)
                return generator.generate().numberOfEdges()

            # The two models agree only asymptotically, so their edges are not compared.
            comparison.add_row(
                f"n = {n:,}, np = {degree:g}",
                sample_girg,
                measure_job(sample_girg),
                {"NetworKit": measure_job(sample_hyperbolic)},
            )


def benchmark_distance(options):
    sampled = {
        format_model_name(model): model.sample(rng=1).graph
        for model in build_model_grid(
            options.sizes or [10**4], options.dimensions or (2, 4, 10), options.degrees
        )
    }
    for title, graphs in (("sampled", sampled), ("real", read_networks(options.networks))):
        comparison = Comparison(f"Exact average distance, {title} graphs") if graphs else None
        for name, graph in graphs.items():
            pairs = other_libraries.get_index_pairs(graph)
            library_jobs = {
                "NetworKit": partial(
                    other_libraries.compute_networkit_distance,
                    other_libraries.to_networkit(graph.n, pairs),
                )
            }
            # igraph and rustworkx are competitive only on small graphs.
            if graph.n * graph.m < 6e8:
                library_jobs["igraph"] = other_libraries.to_igraph(
                    graph.n, pairs
                ).average_path_length
                library_jobs["rustworkx"] = partial(
                    other_libraries.compute_rustworkx_distance,
                    other_libraries.to_rustworkx(graph.n, pairs),
                )
            comparison.run_jobs(
                name, lambda graph=graph: bs.average_distance(graph).mean, library_jobs
            )
        if comparison:
            comparison.print_means()


def benchmark_rings(options):
    print("\n### Exact average distance on a ring")
    print_row = start_table("vertices", "time", "per million pairs")
    for n in options.sizes or [32_000, 64_000, 68_000, 136_000]:
        job = partial(bs.average_distance, bs.as_graph(build_ring_edges(n)))
        distance, seconds, _ = measure_job(job)
        check_agreement(f"a ring of {n:,}", "the formula", distance.mean, n * n // 4 / (n - 1))
        print_row(
            f"{n:,}", format_duration(seconds), format_duration(1e6 * seconds / math.comb(n, 2))
        )


def benchmark_hubs(options):
    print("\n### Ten huge hubs: the time, and that per edge")
    jobs = {"fit": bs.fit, "greedy stars": partial(bs.star_sizes, method="greedy")}
    print_row = start_table("graph", "edges", *jobs)
    for name, edges in {
        "hubs alone": build_hub_edges,
        "hubs over a sample": sample_edges_with_hubs,
    }.items():
        for m in options.sizes or [10**5, 10**6, 3 * 10**6]:
            graph = bs.as_graph(edges(m))
            times = [measure_job(partial(job, graph), 0.3).seconds for job in jobs.values()]
            print_row(
                name,
                f"{graph.m:,}",
                *(
                    f"{format_duration(seconds)}, {1e9 * seconds / graph.m:.1f} ns"
                    for seconds in times
                ),
            )


def benchmark_hyperbolic(options):
    comparison = Comparison(
        "`detect` on a hyperbolic graph of mean degree 10, with ids in random order"
    )
    for n in options.sizes or [10**6]:
        edges = sample_hyperbolic_edges(n)
        graph, library_graph = bs.as_graph(edges), other_libraries.to_networkit(n, edges)
        library_job = partial(other_libraries.run_networkit_clustering_and_louvain, library_graph)
        library_jobs = {"NetworKit, local clustering and PLM": library_job}
        comparison.run_jobs(f"n = {n:,}", lambda graph=graph: bs.detect(graph).edges, library_jobs)


def benchmark_detect(options):
    print("\n### `detect` on the model, with d = 2, np = 10 and 20 bots")
    print_row = start_table("vertices", "time", "bytes a vertex, with the sample")
    for n in options.sizes or [10**6]:
        peak_bytes = measure_peak_bytes(lambda n=n: bs.detect(sample_model(n).graph).edges)[1]
        seconds = measure_job(partial(bs.detect, sample_model(n).graph)).seconds
        print_row(f"{n:,}", format_duration(seconds), round(peak_bytes / n))


def benchmark_stars(options):
    comparison = Comparison("Every exact star")
    for model in build_model_grid(
        options.sizes or [10**4], options.dimensions or (2, 4, 10), options.degrees
    ):
        graph = model.sample(rng=1).graph
        library_graph = other_libraries.to_igraph(graph.n, other_libraries.get_index_pairs(graph))
        library_jobs = {"igraph": partial(other_libraries.compute_igraph_stars, library_graph)}
        comparison.run_jobs(
            format_model_name(model), lambda graph=graph: bs.star_sizes(graph).sizes, library_jobs
        )
    comparison.print_means()


def benchmark_replicate(options):
    def run_replicate(model):
        graph = model.sample(rng=1).graph
        bs.fit(graph)
        return find_largest_star(graph)[0], bs.average_distance(graph).mean

    comparison = Comparison("One replicate: sample, fit, largest star, exact average distance")
    for model in build_model_grid(
        options.sizes or [10**4], options.dimensions or range(2, 11), options.degrees
    ):
        library_jobs = {
            "all three": partial(
                other_libraries.run_replicate, model.sample(rng=1).positions, model.radius
            )
        }
        comparison.run_jobs(format_model_name(model), partial(run_replicate, model), library_jobs)
    comparison.print_means()


def benchmark_files(options):
    for n in options.sizes or [10**6]:
        with tempfile.TemporaryDirectory() as directory:
            compare_file_jobs(n, sample_shuffled_edges(n), Path(directory))


def compare_file_jobs(n, edges, directory):
    comparison = Comparison(f"Ids and rows in random order, n = {n:,}, np = 10")
    integer_path, text_path, address_path = (
        directory / "a.csv",
        directory / "b.txt",
        directory / "c.csv",
    )
    frame = polars.DataFrame(edges, ["src", "dst"])
    frame.write_csv(integer_path)
    frame.write_csv(text_path, separator=" ", include_header=False)
    assign_addresses(edges).write_csv(address_path)
    comparison.run_jobs(
        "array to graph",
        lambda: bs.as_graph(edges).m,
        {"SciPy": partial(other_libraries.build_scipy_csr, n, *edges.T)},
    )
    comparison.run_jobs(
        "integer file to graph",
        lambda: bs.read(integer_path).m,
        {"Polars, SciPy": partial(other_libraries.read_with_polars, n, integer_path)},
    )
    comparison.run_jobs(
        "address file to graph",
        lambda: bs.read(address_path).m,
        {"PyArrow, SciPy": partial(other_libraries.read_with_pyarrow, n, address_path)},
    )
    comparison.run_jobs(
        "clustering",
        partial(bs.clustering, bs.as_graph(edges)),
        {"igraph": other_libraries.to_igraph(n, edges).transitivity_undirected},
    )
    comparison.run_jobs(
        "file to verdict",
        lambda: bs.detect(bs.read(text_path)).edges,
        {"NetworKit": partial(other_libraries.run_networkit_local_clustering, text_path)},
    )


def benchmark_small(options):
    comparison, model = Comparison("A graph of 200 vertices"), bs.Model(200, 2, mean_degree=10)
    graph = model.sample(rng=1).graph
    edges = graph.edges()
    library_graph = other_libraries.to_igraph(200, edges)
    for name, job, igraph_job in [
        (
            "sample",
            lambda: model.sample().graph.n,
            lambda: igraph.Graph.GRG(200, model.radius, True).vcount(),
        ),
        (
            "array to graph",
            lambda: bs.as_graph(edges).m,
            lambda: other_libraries.to_igraph(200, edges).ecount(),
        ),
        ("clustering", partial(bs.clustering, graph), library_graph.transitivity_undirected),
        (
            "every star",
            lambda: bs.star_sizes(graph).sizes,
            partial(other_libraries.compute_igraph_stars, library_graph),
        ),
        (
            "average distance",
            lambda: bs.average_distance(graph).mean,
            library_graph.average_path_length,
        ),
    ]:
        comparison.run_jobs(name, job, {"igraph": igraph_job})


def benchmark_threads(options):
    print("\n### Two threads against one")
    print_row, n = (
        start_table("kernel", "one", "two", "ratio", "ceiling"),
        max(options.sizes or [10**6]),
    )
    model = bs.Model(n, 4, mean_degree=10)
    graph = model.sample(rng=1).graph
    edges = np.random.default_rng(1).permutation(graph.edges())
    graph_4d, graph_2d = (
        bs.Model(max(math.isqrt(factor * n), 11), d, mean_degree=10).sample(rng=1).graph
        for factor, d in ((900, 4), (10**4, 2))
    )
    for name, job in {
        "sample": model.sample,
        "array to graph": partial(bs.as_graph, edges),
        "clustering": partial(bs.clustering, graph),
        "components": partial(_core.compute_component_sizes, graph.core),
        "every star": partial(bs.star_sizes, graph),
        "scatter scores": partial(bs.scatter_scores, graph),
        f"exact distance, n = {graph_4d.n:,}": partial(bs.average_distance, graph_4d),
        f"exact distance, n = {graph_2d.n:,}, d = 2": partial(bs.average_distance, graph_2d),
        "sampled distance": partial(bs.average_distance, graph, sources=256),
    }.items():
        variants = (
            partial(run_with_threads, 1, job),
            partial(run_with_threads, 2, job),
            partial(run_two_copies, job),
        )
        # Interleave the runs, so that a change in machine load affects all three.
        one_thread, two_threads, two_copies = np.min(
            [[measure_job(variant).seconds for variant in variants] for _ in range(3)], axis=0
        )
        print_row(
            name,
            format_duration(one_thread),
            format_duration(two_threads),
            f"{one_thread / two_threads:.2f}x",
            f"{2 * one_thread / two_copies:.2f}x",
        )


def run_with_threads(thread_count, job):
    with bs.threads(thread_count):
        job()


def run_two_copies(job):
    """Run two independent single-threaded copies: an upper bound on the two-thread speedup."""
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_with_threads, [1, 1], [job, job]))


JOBS = {
    "sampling": benchmark_sampling,
    "girg": benchmark_girg,
    "distance": benchmark_distance,
    "rings": benchmark_rings,
    "stars": benchmark_stars,
    "hubs": benchmark_hubs,
    "hyperbolic": benchmark_hyperbolic,
    "detect": benchmark_detect,
    "replicate": benchmark_replicate,
    "files": benchmark_files,
    "small": benchmark_small,
    "threads": benchmark_threads,
    "flows": benchmark_flows,
    "calls": benchmark_calls,
    "commands": benchmark_commands,
    "beacons": benchmark_beacons,
    "related": benchmark_related,
    "drill": benchmark_drill,
    "worst_cases": benchmark_worst_cases,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--sizes", nargs="+", type=lambda text: int(float(text)), metavar="N")
    parser.add_argument("--dimensions", nargs="+", type=int, metavar="D")
    parser.add_argument("--degrees", nargs="+", type=float, default=[10, 30], metavar="K")
    parser.add_argument("--networks", metavar="DIRECTORY", help="a directory of edge lists")
    parser.add_argument(
        "--timeout",
        type=float,
        default=5,
        help="use cKDTree's estimated time, without a run, if it exceeds this many seconds",
    )
    options = parser.parse_args()
    for job in options.jobs or JOBS:
        JOBS[job](options)
