"""GraphML, GML and Pajek. igraph writes all three, and parses the last two."""

import re
import sys
import tempfile
import warnings
from html.entities import name2codepoint
from pathlib import Path
from typing import Any

import numpy as np

from botsieve._support.errors import InputError
from botsieve._support.extras import import_extra
from botsieve.graph import Graph
from botsieve.graph.labels import Labels, to_object_array

from .arrays import labels_to_arrow
from .declared_graph import MULTIPLE_GRAPHS_MESSAGE, DeclaredGraph, is_directed_matrix
from .edge_table import EdgeTable
from .graphml import parse_graphml
from .library_graphs import to_edge_array
from .options import ReadOptions
from .pajek import normalize_pajek
from .streams import NOT_UTF8_MESSAGE, Stream

DISPLAY_NAMES = {"graphml": "GraphML", "gml": "GML", "pajek": "Pajek"}
# The attributes that may hold the labels, in order of preference.
_LABEL_ATTRIBUTES = {"gml": ("label", "name", "id"), "pajek": ("name", "id")}

_GML_GRAPH = re.compile(rb'"[^"]*"|#.*|\b(graph)\s*\[')


def read_named_graph(
    file_format: str, path: str, stream: Stream, options: ReadOptions
) -> EdgeTable:
    if not (text := stream.read_to_end()) or text.isspace():
        raise InputError("has no edges")
    declared = _parse_graph(file_format, text, is_transcoded=options.encoding != "utf-8")
    return declared.to_table(path, DISPLAY_NAMES[file_format])


def _parse_graph(file_format: str, text: bytes, *, is_transcoded: bool = False) -> DeclaredGraph:
    if file_format == "graphml":
        return parse_graphml(text, is_transcoded=is_transcoded)
    if b"\0" in text:
        raise InputError(f"contains NUL bytes, so it {NOT_UTF8_MESSAGE}")
    # Invalid UTF-8 can abort igraph, so replace it. It is an error only in a label.
    valid_utf8 = text.decode(errors="replace").encode()
    normalized, sections = (
        (_normalize_gml(valid_utf8), set()) if file_format == "gml" else normalize_pajek(valid_utf8)
    )
    graph = _load_with_igraph(file_format, normalized)
    names = set(_LABEL_ATTRIBUTES[file_format]) & set(graph.vs.attributes())
    if valid_utf8 != text and any("\ufffd" in str(graph.vs[name]) for name in names):
        raise InputError(NOT_UTF8_MESSAGE)
    endpoints = to_edge_array(graph.get_edgelist(), np.uint32).T
    if file_format == "gml":
        is_directed = graph.is_directed()
    elif sections == {b"matrix"}:
        is_directed = is_directed_matrix(endpoints)
    else:
        is_directed = sections <= {b"arcs", b"arcslist"}
    return DeclaredGraph(_select_labels(file_format, graph), endpoints, is_directed, is_text=True)


def _normalize_gml(text: bytes) -> bytes:
    """Work around igraph, which ignores later graphs, rounds long numbers and keeps entities."""
    # The first search is a fast filter; the second excludes strings and comments.
    if len(re.findall(rb"graph\s*\[", text)) > 1 and _GML_GRAPH.findall(text).count(b"graph") > 1:
        raise InputError(MULTIPLE_GRAPHS_MESSAGE)
    for key in (b"label", b"name"):
        text = re.sub(key + rb"(\s+)(-?\d{16,})(?=[\s\]])", key + rb'\1"\2"', text)
    return re.sub(rb"&(#?\w{1,10});", _decode_entity, text)


def _decode_entity(entity: re.Match[bytes]) -> bytes:
    """Decode a GML `entity`. Those for & and " are left to igraph."""
    name = entity[1].decode()
    if re.fullmatch(r"#\d+|#[xX][\da-fA-F]+", name):
        code = int(name[2:], 16) if name[1] in "xX" else int(name[1:])
    else:
        code = name2codepoint.get(name, 0)
    if not 0 < code <= sys.maxunicode or 0xD800 <= code < 0xE000:
        return entity[0]
    return {"&": "&amp;", '"': "&quot;"}.get(chr(code), chr(code)).encode()


def _load_with_igraph(file_format: str, text: bytes) -> Any:
    igraph = import_extra("igraph", "formats", DISPLAY_NAMES[file_format])
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings():
        # Its warnings are about attributes, which are dropped.
        warnings.simplefilter("ignore")
        copy = Path(directory, "graph")
        copy.write_bytes(text)
        try:
            return igraph.Graph.Read(str(copy), format=file_format)
        except UnicodeDecodeError:
            # igraph's message quotes the file, and may end inside a multi-byte character.
            raise InputError(f"is not valid {DISPLAY_NAMES[file_format]}") from None
        except igraph.InternalError as error:
            problem = re.sub(r"^Error at \S+: ", "", str(error))
            raise InputError(f"is not valid {DISPLAY_NAMES[file_format]}: {problem}") from None


def _select_labels(file_format: str, graph: Any) -> Labels:
    """Return the first label attribute that is unique for every vertex, or else 1..n."""
    for name in _LABEL_ATTRIBUTES[file_format]:
        texts = list(map(_format_label, graph.vs[name])) if name in graph.vs.attributes() else []
        if len(set(texts) - {""}) == graph.vcount():
            return to_object_array(texts)
    return np.arange(1, graph.vcount() + 1)


def _format_label(value: str | float | None) -> str:
    """Format an attribute `value` as a label. igraph returns every number as a float."""
    if not isinstance(value, float):
        return value or ""
    if abs(value) >= 2**53:
        raise InputError("has ids too long to read exactly; give each node its id as a label")
    return str(int(value)) if value.is_integer() else ""


def write_with_igraph(file_format: str, graph: Graph, file: Any) -> None:
    """Write `graph` to `file`, or raise `InputError` if its labels would not be read back."""
    igraph = import_extra("igraph", "formats", DISPLAY_NAMES[file_format])
    names = [str(label) for label in labels_to_arrow(graph.labels).to_pylist()]
    contacts = graph.contact_table
    endpoints = graph.core.edges()
    if contacts is not None:
        endpoints = np.unique(np.column_stack([contacts.source, contacts.target]), axis=0)
    copy = igraph.Graph(graph.n, endpoints.tolist(), directed=contacts is not None)
    copy.vs["label" if file_format == "gml" else "name"] = names
    problem = f"{DISPLAY_NAMES[file_format]} cannot hold some of these labels; write Parquet or CSV"
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "graph")
        try:
            copy.write(str(path), format=file_format)
        except igraph.InternalError:
            raise InputError(problem) from None
        text = path.read_bytes()
    if [str(label) for label in _parse_graph(file_format, text).labels] != names:
        raise InputError(problem)
    file.write(text)
