"""`write`: save a graph in a file that `read` loads as the same graph."""

import json
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa

from botsieve._support.errors import InputError
from botsieve._support.storage import StrPath
from botsieve.graph import Graph

from .arrays import labels_to_arrow
from .formats import select_output_format, split_extensions
from .igraph_formats import DISPLAY_NAMES, write_with_igraph
from .matrix_market import write_matrix_market
from .metis import write_metis
from .objects import GraphLike, as_graph
from .stored import to_stored_table
from .streams import create_file, write_lines

TABLE_FORMATS = ("text", "parquet")

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|"}
_BATCH_ROWS = 1 << 16


def write(graph: GraphLike, path: StrPath) -> None:
    """Write a graph to a file that `read` turns back into the same edges.

    The file is written atomically. Delimited text and JSON Lines cannot hold isolated
    vertices; the other formats do. Parquet and Arrow also keep the contacts and the sides.

    Parameters
    ----------
    graph
        Anything that `as_graph` takes.
    path
        Its extension selects the format: .csv, .tsv, .parquet, .arrow, .jsonl, .mtx, .graph,
        .graphml, .gml or .net, optionally followed by .gz, .zst, .bz2, .xz, .lz4 or .zip. An
        extension that names no format, such as .txt, gets an edge list separated by spaces.

    Raises
    ------
    InputError
        If the extension is unsupported, such as .xlsx, or the format cannot hold the labels.

    Examples
    --------
    >>> bs.write([("ann", "bo"), ("bo", "cy")], "links.csv.gz")
    >>> bs.read("links.csv.gz")
    Graph(n=3, m=2)
    """
    graph, name = as_graph(graph), os.fspath(path)
    if graph.labels.dtype == object:
        texts = set(map(str, graph.labels))
        if len(texts) < graph.n or "" in texts:
            raise InputError("graph has labels that are empty, or the same when written as text")
    extension, compression = split_extensions(name)
    writer = _WRITERS.get(select_output_format(name)) or partial(_write_text, extension)
    if extension == ".arrows":
        writer = partial(_write_arrow, open_writer=pa.ipc.new_stream)
    with create_file(path, compression) as file:
        writer(graph, file)


def write_table(table: pa.Table, path: StrPath) -> None:
    """Write a result `table` as Parquet or TSV by the extension of `path`, or else as CSV."""
    import pyarrow.csv
    import pyarrow.parquet

    file_format = select_output_format(path, TABLE_FORMATS)
    extension, compression = split_extensions(os.fspath(path))
    with create_file(path, compression) as file:
        if file_format == "parquet":
            pyarrow.parquet.write_table(table, file)
        else:
            options = pyarrow.csv.WriteOptions(delimiter=_SEPARATORS.get(extension, ","))
            pyarrow.csv.write_csv(table, file, options)


def _build_edge_table(graph: Graph) -> pa.Table:
    labels, endpoints = labels_to_arrow(graph.labels), graph.core.edges()
    return pa.table(
        {"source": labels.take(endpoints[:, 0]), "target": labels.take(endpoints[:, 1])}
    )


def _write_text(extension: str, graph: Graph, file: Any) -> None:
    import pyarrow.csv

    separator = _SEPARATORS.get(extension, " ")
    # Readers of plain edge lists expect no header, but string labels could be mistaken for one.
    if separator != " " or graph.labels.dtype == object:
        file.write(f"source{separator}target\n".encode())
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
    pyarrow.csv.write_csv(_build_edge_table(graph), file, options)


def _write_parquet(graph: Graph, file: Any) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(to_stored_table(graph), file)


def _write_arrow(graph: Graph, file: Any, open_writer: Any = pa.ipc.new_file) -> None:
    table = to_stored_table(graph)
    with open_writer(file, table.schema) as writer:
        writer.write_table(table)


def _write_json_lines(graph: Graph, file: Any) -> None:
    import pyarrow.compute as pc

    ids = labels_to_arrow(graph.labels).cast(pa.string())
    if graph.labels.dtype == object:
        ids = pa.array(map(json.dumps, ids.to_pylist()), pa.string())
    endpoints = graph.core.edges()
    for start in range(0, graph.m, _BATCH_ROWS):
        sources, targets = map(ids.take, endpoints[start : start + _BATCH_ROWS].T)
        lines = pc.binary_join_element_wise(
            '{"source": ', sources, ', "target": ', targets, "}", ""
        )
        if start == 0 and graph.labels.dtype == object:
            # This key makes `read` keep the labels verbatim, even those that resemble addresses.
            file.write((lines[0].as_py()[:-1] + ', "botsieve": 1}\n').encode())
            lines = lines[1:]
        write_lines(file, lines)


_WRITERS: dict[str, Callable[[Graph, Any], None]] = {
    "parquet": _write_parquet,
    "arrow": _write_arrow,
    "jsonl": _write_json_lines,
    "mtx": write_matrix_market,
    "metis": write_metis,
    **{file_format: partial(write_with_igraph, file_format) for file_format in DISPLAY_NAMES},
}
