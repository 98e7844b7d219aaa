"""Time every public function and command by itself, on each kind of input."""

import io
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import company
import inputs
import other_libraries
import polars
import pyarrow as pa
from tables import start_table
from timing import format_duration, measure_job

import botsieve as bs


def generate_graph_calls(graph, directory):
    """Yield (name, call) pairs. The set-up between them is not timed."""
    last_label, distance_options = graph.labels[-1], {"sources": 64, "rng": 0}
    yield "`detect`", partial(bs.detect, graph)
    yield "`detect`, `exclude=`", partial(bs.detect, graph, exclude=[last_label, "10.0.0.0/8"])
    yield "`scatter_scores`", partial(bs.scatter_scores, graph)
    yield "`fit`", partial(bs.fit, graph)
    yield "`clustering`", partial(bs.clustering, graph)
    yield "`star_sizes`", partial(bs.star_sizes, graph)
    yield "`star_sizes`, greedy", partial(bs.star_sizes, graph, method="greedy")
    yield "`isolated_star`", partial(bs.isolated_star, graph, last_label)
    yield "`isolated_star_test`", partial(bs.isolated_star_test, graph, d=2)
    yield "`isolated_star_estimator`", partial(bs.isolated_star_estimator, graph, 4, d=2)
    yield "`average_distance`, 64 sources", partial(bs.average_distance, graph, **distance_options)
    test = partial(
        bs.average_distance_test, graph, d=2, radius=2 / graph.n**0.5, **distance_options
    )
    yield "`average_distance_test`, likewise", test
    yield "`plant`", partial(bs.plant, graph, 20, rng=0)
    yield "`graph.neighbors`", partial(graph.neighbors, last_label)
    yield "`graph.edges`", graph.edges
    yield "`Graph.from_edges`", partial(bs.Graph.from_edges, graph.edges())
    yield "`graph.to_scipy`", graph.to_scipy
    yield "`as_graph`, SciPy", partial(bs.as_graph, graph.to_scipy())
    yield "pickle and back", lambda: pickle.loads(pickle.dumps(graph))
    yield from generate_round_trips(graph, directory, "csv csv.zst parquet arrow jsonl mtx metis")
    frame = polars.read_parquet(directory / "graph.parquet")
    yield "`as_graph`, Polars", partial(bs.as_graph, frame)
    yield "`as_graph`, pandas", partial(bs.as_graph, frame.to_pandas())


def generate_flow_calls(workstation_count, directory):
    office = company.Company(workstation_count)
    bots, worm = office.generate_worm(day=1, outcome="dead")
    company.write_zeek(pa.concat_tables([office.generate_flows(1), worm]), directory / "conn.log")
    graph, baseline = bs.read(directory / "conn.log"), company.as_graph(office.generate_flows())
    report = bs.detect(graph)
    yield "`read` a Zeek log", partial(bs.read, directory / "conn.log")
    yield "`graph.contacts`", lambda: graph.contacts
    yield "`detect`", partial(bs.detect, graph)
    yield "`detect`, `baseline=`", partial(bs.detect, graph, baseline=baseline)
    bs.watch(baseline, directory / "state")
    yield "`watch`", partial(bs.watch, graph, directory / "state")
    yield "`related`", partial(bs.related, graph, bots[:3], baseline=baseline)
    yield "`plant`, a sweep", partial(bs.plant, graph, 5, kind="sweep", rng=0)
    yield "`report.to_html`", report.to_html
    yield "`report.to_alerts`", report.to_alerts
    command = [sys.executable, "-m", "botsieve", "detect", "conn.log", "--html", "page.html"]
    run = partial(subprocess.run, command, cwd=directory, check=True, capture_output=True)
    yield "`botsieve detect conn.log --html page.html`", run


def benchmark_flows(options):
    sizes = options.sizes or [200, 2000, 20_000]
    time_calls(
        "A day of flows", generate_flow_calls, {f"{n:,} workstations": [n].copy for n in sizes}
    )


def generate_conversion_calls(graph, directory):
    pairs = other_libraries.get_index_pairs(graph)
    yield "`graph.to_networkx`", graph.to_networkx
    yield "`as_graph`, NetworkX", partial(bs.as_graph, graph.to_networkx())
    yield "`as_graph`, igraph", partial(bs.as_graph, other_libraries.to_igraph(graph.n, pairs))
    yield (
        "`as_graph`, rustworkx",
        partial(bs.as_graph, other_libraries.to_rustworkx(graph.n, pairs)),
    )
    yield (
        "`as_graph`, NetworKit",
        partial(bs.as_graph, other_libraries.to_networkit(graph.n, pairs)),
    )
    yield from generate_round_trips(graph, directory, "graphml gml net")
    yield "`plot.scores`", bind_plot(bs.plot.scores, bs.detect(graph))


def generate_round_trips(graph, directory, extensions):
    for extension in extensions.split():
        yield f"`write` .{extension}", partial(bs.write, graph, directory / f"graph.{extension}")
        yield f"`read` .{extension}", partial(bs.read, directory / f"graph.{extension}")


def bind_plot(plot, *arguments):
    return lambda: plot(*arguments).savefig(io.BytesIO())


def generate_model_calls(model, directory):
    sample, sampling_options = model.sample(4, rng=1), {"samples": 19, "rng": 0}
    yield "`Model`, `.clustering`", lambda: bs.Model(model.n, 2, mean_degree=10).clustering
    yield "`model.sample`", partial(model.sample, 4)
    yield "`model.sample`, `.positions`", lambda: model.sample(4).positions
    girg = partial(bs.Girg, model.n, 2, mean_degree=10, exponent=2.5)
    yield "`Girg`, `.sample`", lambda: girg().sample(4)
    yield "`estimate_botnet_size`, `BotnetSize`", partial(bs.estimate_botnet_size, sample.graph)
    yield "`geometric_graph`", partial(bs.geometric_graph, sample.positions, model.radius)
    yield "`kissing_number`, `xi`", lambda: (bs.kissing_number(8), bs.xi(model.n, 4, model.p))
    yield "`estimation_risk`", partial(bs.estimation_risk, sample.bots[1:], sample.bots)
    for statistic in ("star", "scatter"):
        yield (
            f"`calibrate`, {statistic}",
            partial(bs.calibrate, model, statistic, **sampling_options),
        )
    null, path = bs.calibrate(model, "star", **sampling_options), directory / "null.json"
    yield "`null.save`, `Null.load`", lambda: (null.save(path), bs.Null.load(path))
    study = partial(bs.study, [model], bots=[4], statistics=["star", "scatter"], **sampling_options)
    yield "`study`, star and scatter", study
    study = partial(bs.study, sample.graph, bots=4, statistics=bs.clustering, **sampling_options)
    yield "`study`, a function on a given graph", study
    if model.n > 10**4:
        return
    yield "`calibrate`, distance", partial(bs.calibrate, model, "distance", **sampling_options)
    study = bs.study([model], bots=[4], **sampling_options)
    yield "`plot.torus`", bind_plot(bs.plot.torus, sample)
    if model.n <= 5000:
        yield "`plot.network`", bind_plot(bs.plot.network, sample)
    yield "`plot.star`", bind_plot(bs.plot.star, sample, sample.bots[0])
    yield "`plot.power`", bind_plot(bs.plot.power, study)
    yield "`plot.histograms`", bind_plot(bs.plot.histograms, study, model)


def generate_commands(n, directory):
    model = f"-n {n} -d 2 --mean-degree 10"
    inputs.assign_addresses(inputs.sample_shuffled_edges(n)).write_csv(directory / "hosts.csv")
    for line in (
        "--help",
        f"sample ids.csv {model} --bots 4",
        "detect ids.csv --json",
        "detect hosts.csv",
        "detect hosts.csv --exclude 10.0.0.0/8 --scores scores.csv",
        "detect ids.csv --plot scores.png",
        "distance ids.csv --sources 64",
        "calibrate ids.csv --samples 19 -o null.json",
        f"study {model} --bots 4 --statistics star --samples 19",
        *["paper figures --quick"] * (n <= 200),
    ):
        command = [sys.executable, "-m", "botsieve", *line.split()]
        run = partial(subprocess.run, command, cwd=directory, check=True, capture_output=True)
        yield "`" + line.replace(model, "...") + "`", run


def time_calls(title, generate_calls, columns):
    """Print a row for each call. A column's time is the sum over its inputs."""
    seconds = {}
    for column, load_inputs in columns.items():
        for argument in load_inputs():
            with tempfile.TemporaryDirectory() as directory:
                for name, job in generate_calls(argument, Path(directory)):
                    elapsed = measure_job(job, 0.2).seconds
                    times = seconds.setdefault(name, {})
                    times[column] = times.get(column, 0) + elapsed
    print(f"\n### {title}")
    print_row = start_table("call", *columns)
    for name, times in seconds.items():
        print_row(
            name, *(format_duration(times[column]) if column in times else "" for column in columns)
        )


def get_graph_loaders(n, directory):
    columns = {
        "200 vertices": lambda: [inputs.sample_model(200).graph],
        "sampled": lambda: [inputs.sample_model(n).graph],
        "random order": lambda: [bs.as_graph(inputs.sample_shuffled_edges(n))],
        "addresses": lambda: [
            bs.as_graph(inputs.assign_addresses(inputs.sample_shuffled_edges(n)))
        ],
        "5% long links": lambda: [bs.as_graph(inputs.sample_shuffled_edges(n, 0.05))],
    }
    return columns | (
        {"all networks": lambda: inputs.read_networks(directory).values()} if directory else {}
    )


def benchmark_calls(options):
    n = max(options.sizes or [10**6])
    time_calls(
        f"Calls on a graph, n = {n:,}", generate_graph_calls, get_graph_loaders(n, options.networks)
    )
    time_calls(
        f"Through other libraries, n = {n // 10:,}",
        generate_conversion_calls,
        get_graph_loaders(n // 10, None),
    )
    models = {size: [bs.Model(size, 2, mean_degree=10)] for size in (200, 10**4, n)}
    columns = {f"n = {size:,}": model.copy for size, model in models.items()}
    time_calls(
        "Calls on a model, with 19 samples where they take some", generate_model_calls, columns
    )


def benchmark_commands(options):
    sizes = 200, max(options.sizes or [10**6])
    time_calls("Commands", generate_commands, {f"n = {n:,}": [n].copy for n in sizes})
