"""Loads the inputs of a command: graphs, lists of labels, and a Dask client."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import botsieve as bs
from botsieve._support.errors import InputError
from botsieve._support.extras import import_extra
from botsieve._support.times import to_datetime
from botsieve.detection.policy.entries import Line, read_lines
from botsieve.detection.policy.matching import is_label
from botsieve.files.paths import expand_path
from botsieve.graph.labels import to_object_array

from .arguments import POLICY_OPTIONS, READ_OPTIONS

_LOGGER = logging.getLogger(__name__)


@contextmanager
def connect_cluster(arguments: Namespace) -> Iterator[Any]:
    """Yield a Dask client for --scheduler, or None without that option."""
    if arguments.scheduler is None:
        yield None
        return
    with import_extra("distributed", "dask", "--scheduler").Client(arguments.scheduler) as client:
        yield client


def read_graph(arguments: Namespace, paths: list[str], **overrides: Any) -> bs.Graph:
    """Read `paths` with the read options in `arguments`, updated with `overrides`."""
    options = {name: getattr(arguments, name) for name in READ_OPTIONS} | overrides
    graph = bs.read(paths, **options)
    _LOGGER.info("read %d vertices and %d edges from %r", graph.n, graph.m, paths)
    return graph


def read_graph_and_baseline(arguments: Namespace) -> tuple[bs.Graph, bs.Graph | None]:
    if not arguments.baseline and (arguments.baseline_start or arguments.baseline_end):
        raise InputError("--baseline-start and --baseline-end require --baseline")
    with connect_cluster(arguments) as executor:
        graph = read_graph(arguments, arguments.files, executor=executor)
        if not arguments.baseline:
            return graph, None
        paths, end = _select_baseline(arguments, graph)
        window = {"start": arguments.baseline_start, "end": end}
        return graph, read_graph(arguments, paths, executor=executor, **window)


def _select_baseline(arguments: Namespace, graph: bs.Graph) -> tuple[list[str], str | None]:
    """Return the baseline's paths and end time, chosen so that it excludes the analyzed rows."""
    analyzed_files = {os.path.realpath(file) for file in _expand_paths(arguments.files)}
    files = _expand_paths(arguments.baseline)
    other_files = [file for file in files if os.path.realpath(file) not in analyzed_files]
    if len(other_files) == len(files):
        return arguments.baseline, arguments.baseline_end
    if end := arguments.baseline_end or arguments.start:
        return arguments.baseline, end
    if not other_files:
        raise InputError("--baseline has only the rows of FILE; give --start, or earlier files")
    if graph.contact_table is None or not graph.contact_table.has_times:
        return other_files, None
    from botsieve.detection.state.runs import RunRows

    rows = RunRows.from_graph(graph)
    return other_files, to_datetime(rows.find_start_time(rows.describe_run([]))).isoformat()


def _expand_paths(paths: list[str]) -> list[str]:
    return [file for path in paths for file in expand_path(path)]


def list_input_files(arguments: Namespace) -> list[str]:
    """Return every path that the command may read, including the values of list options."""
    values = vars(arguments)
    options = [option for name in POLICY_OPTIONS for option in (name, f"{name}_file")]
    list_paths = [path for option in options for path in values.get(option, ())]
    return list_paths + _expand_paths([*arguments.files, *(values.get("baseline") or ())])


def read_list_option(arguments: Namespace, name: str, graph: bs.Graph) -> list[Line] | None:
    """Return the entries of --`name` and --`name`-file, or None if neither is given.

    A value that is both a label of `graph` and a file name is treated as a label.
    """
    texts, paths = getattr(arguments, name), getattr(arguments, f"{name}_file")
    if not texts and not paths:
        return None
    # Unlike pathlib, os.path accepts a value too long for a file name. Pipes count as files.
    files = [
        text
        for text in texts
        if os.path.exists(text) and not os.path.isdir(text)  # noqa: PTH110, PTH112
    ]
    if files:
        files = to_object_array(files)[~is_label(graph, to_object_array(files))].tolist()
    inline = [Line(text) for text in texts if text not in files]
    return inline + [
        line for path in files + paths for line in read_lines(path, arguments.encoding)
    ]
