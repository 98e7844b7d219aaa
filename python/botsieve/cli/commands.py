"""Dispatches the commands, and implements those for the paper's model."""

import json
import warnings
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from itertools import product
from pathlib import Path

import botsieve as bs
from botsieve._support.errors import InputError, SlowComputationWarning
from botsieve._support.storage import write_text
from botsieve._support.text import escape_text, format_count
from botsieve.files.formats import select_output_format, split_extensions
from botsieve.measures.distances import is_exact_search_slow

from . import detection_commands
from .inputs import connect_cluster, list_input_files, read_graph
from .outputs import check_output_extension, check_outputs, check_table_extension
from .stdout import write_stdout

_DEFAULT_SOURCE_COUNT = 256
"""The number of sources that `distance` samples where an exact search is too slow."""


def run_command(arguments: Namespace) -> int:
    """Run the command that `arguments` selects, and return its exit status."""
    with ExitStack() as stack:
        if arguments.threads is not None:
            if arguments.threads < 1:
                raise InputError(f"--threads must be at least 1, not {arguments.threads}")
            stack.enter_context(bs.threads(arguments.threads))
        return _COMMANDS[arguments.command](arguments) or 0


def _build_model(arguments: Namespace) -> bs.Model:
    return bs.Model(arguments.vertices, arguments.dimension, mean_degree=arguments.mean_degree)


def _run_sample(arguments: Namespace) -> None:
    output = Path(arguments.output)
    bots_file = arguments.bots_file or _derive_bots_path(output)
    select_output_format(output)
    check_output_extension(bots_file, ".txt", ".csv", ".tsv")
    check_outputs([], arguments.output, bots_file)
    sample = _build_model(arguments).sample(arguments.bots, rng=arguments.seed)
    bs.write(sample.graph, output)
    write_text(bots_file, "".join(f"{bot}\n" for bot in sample.bots))
    edges, bots = format_count(sample.graph.m, "edge"), format_count(len(sample.bots), "bot")
    write_stdout(escape_text(f"Wrote {edges} to {output} and {bots} to {bots_file}", 1000))


def _derive_bots_path(graph_path: Path) -> str:
    """Replace the format extensions of `graph_path`: a.1.csv.gz gives a.1.bots.txt."""
    extension, compression = split_extensions(str(graph_path))
    name = graph_path.stem if compression else graph_path.name
    stem = Path(name).stem if extension[1:].isalpha() else name
    return str(graph_path.parent / f"{stem}.bots.txt")


def _run_distance(arguments: Namespace) -> None:
    graph, sources = read_graph(arguments, arguments.files), arguments.sources
    if (
        sources is None
        and not (arguments.exact or arguments.scheduler)
        and is_exact_search_slow(graph)
    ):
        sources = _DEFAULT_SOURCE_COUNT
    # The warning about a slow exact search is redundant here: the user requested that search.
    ignore_warnings = warnings.catch_warnings(action="ignore", category=SlowComputationWarning)
    with connect_cluster(arguments) as executor, ignore_warnings:
        result = bs.average_distance(graph, sources=sources, rng=arguments.seed, executor=executor)
    if arguments.json:
        write_stdout(
            json.dumps(
                {"format": "botsieve-distance", "version": 1, **asdict(result), "sources": sources}
            )
        )
    else:
        precision = (
            f"standard error {result.stderr:.2g}, from {sources} sources" if sources else "exact"
        )
        pairs = format_count(result.pairs, "pair")
        write_stdout(f"Average distance {result.mean:.6g} ({precision}) over {pairs}")


def _run_calibrate(arguments: Namespace) -> None:
    check_output_extension(arguments.output, ".json")
    check_outputs(list_input_files(arguments), arguments.output)
    sizes = arguments.vertices, arguments.mean_degree
    if arguments.files and sizes == (None, None):
        fitted = bs.fit(read_graph(arguments, arguments.files), d=arguments.dimension)
        if fitted.model is None or not fitted.fits:
            raise InputError(f"no model to calibrate: {fitted.reason}")
        model = fitted.model
    elif not arguments.files and None not in (*sizes, arguments.dimension):
        model = _build_model(arguments)
    else:
        raise InputError("specify either FILE, or --vertices, --dimension and --mean-degree")
    options = {"samples": arguments.samples, "method": arguments.method, "rng": arguments.seed}
    with connect_cluster(arguments) as executor:
        null = bs.calibrate(model, arguments.statistic, executor=executor, **options)
    null.save(arguments.output)
    write_stdout(escape_text(f"Wrote {null} to {arguments.output}", 1000))


def _run_study(arguments: Namespace) -> None:
    check_table_extension(arguments.output)
    check_outputs([], arguments.output, arguments.checkpoint, plot_path=arguments.plot)
    grid = product(arguments.vertices, arguments.mean_degree, arguments.dimension)
    models = [bs.Model(n, d, mean_degree=degree) for n, degree, d in grid]
    names = "bots", "kind", "links", "shape", "statistics", "samples", "alpha", "checkpoint"
    options = {name: getattr(arguments, name) for name in names}
    with connect_cluster(arguments) as executor:
        result = bs.study(models, rng=arguments.seed, executor=executor, **options)
    if arguments.output:
        result.save(arguments.output)
    if arguments.plot:
        bs.plot.save(bs.plot.power(result), arguments.plot)
    write_stdout(result)


def _run_paper(arguments: Namespace) -> None:
    from botsieve.plot.paper_figures import reproduce_paper

    with connect_cluster(arguments) as executor:
        reproduce_paper(arguments.directory, quick=arguments.quick, executor=executor)
    write_stdout(escape_text(f"Wrote study.csv and Figures 1 to 6 to {arguments.directory}", 1000))


_COMMANDS: dict[str, Callable[[Namespace], int | None]] = {
    "detect": detection_commands.run_detect,
    "ack": detection_commands.run_ack,
    "show": detection_commands.run_show,
    "related": detection_commands.run_related,
    "drill": detection_commands.run_drill,
    "sample": _run_sample,
    "distance": _run_distance,
    "calibrate": _run_calibrate,
    "study": _run_study,
    "paper": _run_paper,
}
