"""Read and write Matrix Market files, as adjacency matrices."""

import io
import re
from typing import Any

import numpy as np

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve.graph import Graph

from .declared_graph import DeclaredGraph, is_directed_matrix
from .edge_table import EdgeTable
from .numbered_formats import format_label_comments, parse_label_comments, read_with_line_feeds
from .options import ReadOptions
from .streams import Stream

# Groups: the banner's prefix, its keywords, the comments, and the size line.
_MATRIX_MARKET_HEADER = re.compile(
    rb"(?i)(%%?)matrixmarket([\t -~]*)\n((?:[ \t]*(?:%.*)?\n)*)(.*)\n?"
)
# SciPy would parse the index 2.5 as 2, and the remainder as the value.
_FRACTIONAL_INDEX = re.compile(rb"\n[ \t]*+(\d++[ \t]++)?+\d*+[.eE]")


def _find_line_number(text: bytes, offset: int) -> int:
    return text.count(b"\n", 0, offset) + 1


def read_matrix_market(path: str, stream: Stream, options: ReadOptions) -> EdgeTable:
    import scipy.io
    import scipy.sparse

    text = read_with_line_feeds(stream).lstrip()
    if not (header := _MATRIX_MARKET_HEADER.match(text)):
        raise InputError("line 1 is not a Matrix Market banner" if text else "has no edges")
    prefix, banner, comments, size = header.groups()
    body = header.end()
    # Network Repository's files have one % before the banner, and the size in a comment.
    if prefix == b"%" and (declared_size := re.search(rb"% *(\d+ +\d+ +\d+)\s*\Z", comments)):
        size, body = declared_size[1], header.start(4)
    if not re.fullmatch(rb"\s*\d{1,99}\s+\d{1,99}(\s+\d{1,99})?\s*", size):
        raise InputError(f"line {_find_line_number(text, header.start(4))} is not a matrix's size")
    rows, columns, *entries = map(int, size.split())
    if rows != columns:
        raise InputError(f"holds a {rows} by {columns} matrix; an adjacency matrix is square")
    if rows == 0:
        # SciPy would divide by zero and crash the process.
        raise InputError("has no edges")
    checks.check_integer("the size of the matrix", rows, 1, _core.MAX_VERTICES)
    if (entries or [rows * (rows - 1) // 2])[0] > len(text):
        raise InputError("is truncated: it has fewer entries than its header declares")
    entries_text = text[body:]
    if invalid_bytes := entries_text.translate(None, b"0123456789.eE+- \t\n\v\f"):
        raise InputError(
            f"line {_find_line_number(text, text.index(invalid_bytes[0], body))} is not all numbers"
        )
    has_reals = any(character in entries_text for character in b".eE")
    if entries and has_reals and (match := _FRACTIONAL_INDEX.search(text, body - 1)):
        raise InputError(
            f"line {_find_line_number(text, match.end())} has an index that is not a whole number"
        )
    # With an integer banner, SciPy would truncate a weight of 0.5 to 0, and drop the edge.
    banner = re.sub(rb"\S*integer", b"real", banner.lower())
    # Empty comments preserve the line numbers in SciPy's errors.
    padding = b"%\n" * (text.count(b"\n", 0, body) - 2)
    normalized = b"\n".join([b"%%MatrixMarket" + banner, padding + size, entries_text, b""])
    try:
        matrix = scipy.sparse.coo_array(scipy.io.mmread(io.BytesIO(normalized), spmatrix=False))
    except (ValueError, OverflowError) as error:
        raise InputError(f"is not valid Matrix Market: {error}") from None
    symmetry = banner.split()[3]
    is_general = symmetry == b"general"
    if not is_general:
        # SciPy silently pads a truncated dense triangle with zeros.
        cells = rows * (rows + (-1 if symmetry == b"skew-symmetric" else 1)) // 2
        if not entries and len(re.findall(rb"\S.*", entries_text)) != cells:
            raise InputError(f"does not have a line for each of its {cells} entries")
        matrix = scipy.sparse.tril(matrix)
    endpoints = np.array([matrix.row, matrix.col]).compress(matrix.data != 0, axis=1)
    declared = DeclaredGraph(
        parse_label_comments(comments, rows),
        endpoints,
        is_general and is_directed_matrix(endpoints),
    )
    return declared.to_table(path, "Matrix Market")


def write_matrix_market(graph: Graph, file: Any) -> None:
    import pyarrow.csv

    lines = ["%%MatrixMarket matrix coordinate pattern symmetric"]
    lines += [f"% {comment}" for comment in format_label_comments(graph)]
    file.write("\n".join([*lines, f"{graph.n} {graph.n} {graph.m}\n"]).encode())
    lower, higher = graph.core.edges().T + 1
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    pyarrow.csv.write_csv(pyarrow.table({"row": higher, "column": lower}), file, options)
