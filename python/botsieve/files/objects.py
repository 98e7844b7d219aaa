"""`as_graph`: convert the objects of other libraries, without importing those libraries."""

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from botsieve._support.errors import InputError
from botsieve.graph import Graph
from botsieve.graph.addresses import classify_labels, is_address_kind
from botsieve.graph.graph import from_pairs
from botsieve.graph.labels import to_object_array
from botsieve.graph.pairs import to_pair_array

from .library_graphs import ATTRIBUTE_GETTERS, CONVERTERS
from .options import ColumnChoice, ColumnMapping, ReadOptions, TimeLike

_SAMPLE_SIZE = 100


# Structural types, so that annotations need none of the optional libraries.
class _ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class _LazyFrame(Protocol):
    def collect_schema(self) -> object: ...


class _SparseMatrix(Protocol):
    def tocoo(self) -> object: ...


class _NetworkxGraph(Protocol):
    def number_of_edges(self) -> object: ...


class _IgraphGraph(Protocol):
    def get_edgelist(self) -> object: ...


class _RustworkxGraph(Protocol):
    def edge_list(self) -> object: ...


class _NetworkitGraph(Protocol):
    def iterEdges(self) -> object: ...


type _Frame = _ArrowStream | _LazyFrame
type _Edges = NDArray[Any] | Iterable[Sequence[Hashable]] | _SparseMatrix
type _LibraryGraph = _NetworkxGraph | _IgraphGraph | _RustworkxGraph | _NetworkitGraph
# Anything that `as_graph` takes.
type GraphLike = Graph | _Frame | _Edges | _LibraryGraph


def as_graph(
    obj: GraphLike,
    *,
    source: ColumnChoice = None,
    target: ColumnChoice = None,
    time: ColumnChoice = None,
    service: ColumnChoice = None,
    columns: ColumnMapping | None = None,
    directed: bool | None = None,
    two_sided: bool | None = None,
    start: TimeLike = None,
    end: TimeLike = None,
) -> Graph:
    """Convert a data frame, an edge array, pairs, a sparse matrix or another library's graph.

    Every function that takes a graph calls this on it. Weights are dropped, and isolated
    vertices are kept.

    Parameters
    ----------
    obj
        A pandas, Polars, DuckDB or Arrow table; an (m, 2) array or pairs; a SciPy sparse matrix;
        or a graph of NetworkX, igraph, rustworkx or NetworKit.
    source, target, time, service
        A frame's columns, as in `read`. For NetworkX and igraph, `time` and `service` name
        attributes of the edges.
    columns
        A frame's column for each role, as in `read`.
    directed
        Whether the source is the initiator of each edge. By default, true for a flow log, a table
        with a time or a port, and a directed graph.
    two_sided
        Whether the two columns are separate id spaces, so that user 7 is not item 7.
    start, end
        Keep the rows from `start` up to but not including `end`, as in `read`.

    Returns
    -------
    Graph
        With `contacts` if the input has a direction.

    Examples
    --------
    >>> bs.as_graph([("ann", "bo"), ("bo", "ann")], directed=True).contacts["answered"].to_pylist()
    [True, True]
    >>> bs.as_graph([(1, 1), (1, 2)], two_sided=True).labels.tolist()
    ['source:1', 'target:1', 'target:2']
    """
    options = ReadOptions(
        source=source,
        target=target,
        time=time,
        service=service,
        directed=directed,
        two_sided=two_sided,
        start=start,
        end=end,
    ).add_columns(columns)
    return _convert_object(obj, options)


def _convert_object(obj: Any, options: ReadOptions) -> Graph:
    """Dispatch on the attributes of `obj`, since its library may not be importable here."""
    if isinstance(obj, Graph) and options == ReadOptions():
        return obj
    if isinstance(obj, str | bytes | os.PathLike):
        raise TypeError("graph must be a graph, not a path; load the file with botsieve.read")
    libraries = [base.__module__.partition(".")[0] for base in type(obj).__mro__]
    is_frame = "pandas" in libraries and hasattr(obj, "columns")
    if is_frame or hasattr(obj, "__arrow_c_stream__") or hasattr(obj, "collect_schema"):
        from .frames import from_frame

        return from_frame(obj, options)
    type_name = type(obj).__name__
    if options.source is not None or options.target is not None:
        raise TypeError(f"source and target select columns, but a {type_name} has none")
    if options.columns:
        raise TypeError(
            f"columns={dict(options.columns)} requires a data frame, but graph is a {type_name}"
        )
    library = next(
        (name for name in libraries if name in CONVERTERS and hasattr(obj, CONVERTERS[name][0])),
        "",
    )
    if isinstance(obj, Graph):
        return _apply_options(obj, options)
    column_options = options.time, options.service, options.start, options.end
    needs_columns = any(value is not None for value in column_options)
    if needs_columns and library not in ATTRIBUTE_GETTERS:
        raise TypeError(f"time, service, start and end require columns, but a {type_name} has none")
    if library and options.two_sided and library != "scipy":
        raise TypeError(
            f"two_sided=True requires columns, but a {type_name} has one set of vertices"
        )
    if library == "scipy" and options.two_sided:
        return _from_array(np.column_stack(obj.tocsr().nonzero()), options)
    if library:
        graph = CONVERTERS[library][1](obj, options.directed)
        may_have_attributes = library in ATTRIBUTE_GETTERS and (
            needs_columns or graph.contact_table is not None
        )
        return _add_attributes(graph, library, obj, options) if may_have_attributes else graph
    if isinstance(obj, dict) or not hasattr(obj, "__iter__"):
        raise TypeError(f"graph must be a graph, edges or a data frame, not {type_name}")
    return _from_array(to_pair_array(obj), options)


def _from_array(endpoints: NDArray[Any], options: ReadOptions) -> Graph:
    """Build a graph from (m, 2) `endpoints`. Addresses are normalized as in a file."""
    has_addresses = False
    if endpoints.dtype.kind in "OUT":
        sample = endpoints[:: len(endpoints) // _SAMPLE_SIZE + 1].ravel().tolist()
        kinds = classify_labels(
            to_object_array(label for label in sample if isinstance(label, str))
        )
        has_addresses = bool(len(kinds)) and bool(is_address_kind(kinds).mean() >= 0.5)
    if not (has_addresses or options.two_sided):
        return from_pairs(endpoints, directed=bool(options.directed))
    from .frames import from_array

    return from_array(endpoints, options)


def _apply_options(graph: Graph, options: ReadOptions) -> Graph:
    """Apply `directed`, `start` and `end` from `options` to an existing `graph`."""
    from .frames import from_frame
    from .stored import merge_graphs

    if options.time is not None or options.service is not None or options.two_sided:
        raise TypeError("time, service and two_sided require columns, but a Graph has none")
    if options.window:
        table, contacts = graph.contacts, graph.contact_table
        if table is None or contacts is None or not contacts.has_times:
            raise InputError("start and end require timestamps, but graph has none")
        timing = contacts.time_lists.to_arrow()
        return from_frame(
            table.append_column("timing", timing), options, "Graph", verbatim_ids=True
        )
    if options.directed and graph.contact_table is None and graph.ordered_pairs is None:
        raise InputError(
            "directed=True requires edge directions, but graph is undirected; "
            "read the file again with directed=True"
        )
    return merge_graphs([graph], options.directed)


def _add_attributes(graph: Graph, library: str, obj: Any, options: ReadOptions) -> Graph:
    """Add to `graph` the times, services and outcomes in the edge attributes of `obj`."""
    endpoints, attributes = ATTRIBUTE_GETTERS[library](obj)
    if not attributes and options.time is None and options.service is None and not options.window:
        return graph
    from .frames import from_attributes

    return from_attributes(graph, endpoints, attributes, options)
