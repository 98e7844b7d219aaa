"""Convert the graphs of SciPy, NetworkX, igraph, rustworkx and NetworKit without importing them."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve.graph import Graph, from_indices
from botsieve.graph.graph import from_pairs
from botsieve.graph.pairs import to_pair_array


def _from_scipy(matrix: Any, directed: bool | None) -> Graph:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"graph must be a square adjacency matrix, not of shape {matrix.shape}")
    n = checks.check_integer("the size of graph", matrix.shape[0], 0, _core.MAX_VERTICES)
    entries = matrix.tocoo()
    if entries.data.dtype.kind not in "bu" and not (entries.data >= 0).all():
        # Duplicate entries are summed, and may cancel.
        entries = entries.tocsr().tocoo()
    rows, columns = entries.row.astype(np.uint32), entries.col.astype(np.uint32)
    if not entries.data.all():
        rows, columns = rows[entries.data != 0], columns[entries.data != 0]
    return from_indices(n, rows, columns, None, directed=bool(directed))


def to_edge_array(edges: Iterable[tuple[Any, Any]], dtype: type) -> NDArray[Any]:
    """Return `edges` as an array of shape (m, 2)."""
    return np.fromiter(chain.from_iterable(edges), dtype).reshape(-1, 2)


def _from_networkx(graph: Any, directed: bool | None) -> Graph:
    directed = graph.is_directed() if directed is None else directed
    return from_pairs(to_edge_array(graph.edges(), object), list(graph), directed)


def _from_igraph(graph: Any, directed: bool | None) -> Graph:
    endpoints = to_edge_array(graph.get_edgelist(), np.uint32)
    names = None
    if "name" in graph.vs.attributes():
        names = Graph.from_edges([], vertices=graph.vs["name"]).labels
    directed = graph.is_directed() if directed is None else directed
    return from_indices(graph.vcount(), endpoints[:, 0], endpoints[:, 1], names, directed=directed)


def _from_rustworkx(graph: Any, directed: bool | None) -> Graph:
    directed = hasattr(graph, "in_degree") if directed is None else directed
    return from_pairs(to_pair_array(graph.edge_list()), graph.node_indices(), directed)


def _from_networkit(graph: Any, directed: bool | None) -> Graph:
    directed = graph.isDirected() if directed is None else directed
    return from_pairs(to_edge_array(graph.iterEdges(), np.int64), graph.iterNodes(), directed)


# For each library, an attribute that identifies its graphs, and the converter.
CONVERTERS: dict[str, tuple[str, Callable[[Any, bool | None], Graph]]] = {
    "scipy": ("tocoo", _from_scipy),
    "networkx": ("edges", _from_networkx),
    "igraph": ("get_edgelist", _from_igraph),
    "rustworkx": ("edge_list", _from_rustworkx),
    "networkit": ("iterEdges", _from_networkit),
}


def _get_networkx_attributes(graph: Any) -> tuple[Any, dict[str, list[Any]]]:
    records = [record for *_, record in graph.edges(data=True)]
    names = dict.fromkeys(name for record in records for name in record if isinstance(name, str))
    node_indices = {node: index for index, node in enumerate(graph)}
    endpoints = to_edge_array(
        ((node_indices[a], node_indices[b]) for a, b in graph.edges()), np.uint32
    )
    return endpoints, {name: [record.get(name) for record in records] for name in names}


def _get_igraph_attributes(graph: Any) -> tuple[Any, dict[str, list[Any]]]:
    endpoints = to_edge_array(graph.get_edgelist(), np.uint32)
    return endpoints, {name: graph.es[name] for name in graph.es.attributes()}


# For each library, a function that returns the (m, 2) vertex indices and the edge attributes.
ATTRIBUTE_GETTERS = {"networkx": _get_networkx_attributes, "igraph": _get_igraph_attributes}
