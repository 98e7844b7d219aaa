"""Read and write METIS graph files."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from botsieve._support.errors import InputError
from botsieve.graph import Graph, from_indices

from .arrays import from_buffers
from .declared_graph import DeclaredGraph
from .edge_table import EdgeTable
from .numbered_formats import format_label_comments, parse_label_comments, read_with_line_feeds
from .options import ReadOptions
from .streams import Stream, write_lines

_BATCH_ROWS = 1 << 13


def read_metis(path: str, stream: Stream, options: ReadOptions) -> EdgeTable:
    import pyarrow.compute as pc

    text = read_with_line_feeds(stream)
    data = np.frombuffer(text + b"\n", np.uint8)
    lines = from_buffers(np.append(0, np.flatnonzero(data == ord("\n")) + 1), data)
    lines = pc.ascii_trim_whitespace(lines)
    data_lines = np.flatnonzero(~_to_numpy(pc.starts_with(lines, "%")))
    if b"%" in text and text.count(b"%") > len(lines) - len(data_lines):
        # Some line has a trailing comment.
        lines = pc.list_element(pc.split_pattern(lines, "%", max_splits=1), 0)
        lines = pc.ascii_trim_whitespace(lines)
    non_empty = np.flatnonzero(_to_numpy(pc.binary_length(lines))[data_lines])
    if not len(non_empty):
        raise InputError("has no edges")
    header, rows = data_lines[non_empty[0]], data_lines[non_empty[0] + 1 :]
    fields = re.fullmatch(
        rb"(\d{1,99})\s+(\d{1,99})(?:\s+([01]{1,3})(?:\s+(\d{1,4}))?)?", lines[header].as_buffer()
    )
    if not fields:
        raise InputError(f"line {header + 1} is not a METIS header")
    n, m, flags = int(fields[1]), int(fields[2]), (fields[3] or b"").zfill(3)
    has_sizes, has_weights, has_edge_weights = (flag == ord("1") for flag in flags)
    # As in METIS itself, a weight count of 0 means 1.
    prefix_count = has_sizes + has_weights * max(int(fields[4] or 1), 1)
    stride = 1 + has_edge_weights
    if not int(non_empty[-1] - non_empty[0]) <= n <= len(rows):
        raise InputError(
            f"does not have a line for each of the {n} vertices that its header declares"
        )

    parts: list[NDArray[np.uint32]] = [np.empty((2, 0), np.uint32)]
    for start in range(0, n, _BATCH_ROWS):
        batch, is_invalid = _parse_neighbors(
            lines.take(rows[start : min(start + _BATCH_ROWS, n)]), prefix_count, stride, n
        )
        if is_invalid.any():
            line = rows[start + is_invalid.argmax()] + 1
            raise InputError(f"line {line} is not a list of neighbors from 1 to {n}")
        batch[0] += start
        parts.append(batch.astype(np.uint32))
    upper_edges = np.hstack(
        [endpoints.compress(endpoints[0] < endpoints[1], axis=1) for endpoints in parts]
    )
    endpoints = np.hstack(parts)
    is_symmetric = endpoints.shape[1] == 2 * upper_edges.shape[1] and (
        from_indices(n, endpoints[0], endpoints[1], None).m
        == from_indices(n, upper_edges[0], upper_edges[1], None).m
    )
    if upper_edges.shape[1] != m or not is_symmetric:
        raise InputError(f"does not list both endpoints of the {m} edges that its header declares")
    return DeclaredGraph(parse_label_comments(text, n), upper_edges).to_table(path, "METIS")


def _to_numpy(array: pa.Array) -> NDArray[Any]:
    values: NDArray[Any] = array.to_numpy(zero_copy_only=False)
    return values


def _parse_neighbors(
    rows: pa.Array, prefix_count: int, stride: int, n: int
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Parse every `stride`-th cell of `rows` after the first `prefix_count`, as 1..`n`.

    Returns the (2, m) row and neighbor indices, and a mask of the invalid rows.
    """
    import pyarrow.compute as pc

    cells = pc.ascii_split_whitespace(rows)
    widths = _to_numpy(pc.list_value_length(cells)) * (_to_numpy(pc.binary_length(rows)) > 0)
    counts = np.maximum(widths - prefix_count, 0) // stride
    row_indices = np.repeat(np.arange(len(rows)), counts)
    first_cells = (
        _to_numpy(cells.offsets)[:-1] + prefix_count - stride * (np.cumsum(counts) - counts)
    )
    selected = cells.values.take(
        np.repeat(first_cells, counts) + np.arange(0, stride * len(row_indices), stride)
    )
    is_number = pc.and_(pc.ascii_is_decimal(selected), pc.less(pc.binary_length(selected), 12))
    neighbors = _to_numpy(pc.if_else(is_number, selected, "0").cast(pa.int64()))
    is_invalid = (widths - prefix_count) % stride != 0
    is_invalid[row_indices[(neighbors < 1) | (neighbors > n)]] = True
    return np.array([row_indices, neighbors - 1]), is_invalid


def write_metis(graph: Graph, file: Any) -> None:
    import pyarrow.compute as pc

    lines = [f"% {comment}" for comment in format_label_comments(graph)]
    file.write("\n".join([*lines, f"{graph.n} {graph.m}\n"]).encode())
    offsets, neighbors = graph.core.adjacency()
    rows = pa.LargeListArray.from_arrays(offsets.astype(np.int64), neighbors + 1)
    for start in range(0, graph.n, _BATCH_ROWS):
        part = rows[start : start + _BATCH_ROWS]
        cells = part.flatten().cast(pa.string())
        starts = pc.subtract(part.offsets, part.offsets[0])
        write_lines(file, pc.binary_join(pa.LargeListArray.from_arrays(starts, cells), " "))
