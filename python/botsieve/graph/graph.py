"""`Graph`: a simple, undirected and immutable graph with user-supplied vertex labels."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.errors import InputError

from .contacts import Contacts
from .labels import Indices, Labels, as_labels, factorize_labels
from .origin import Origin
from .pairs import make_range_labels, resolve_vertices, to_pair_array

if TYPE_CHECKING:
    import networkx
    import pyarrow
    import scipy.sparse


def make_read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


class Graph:
    """A simple, undirected and immutable graph, with contacts if its input had a direction.

    Created by `read`, `as_graph`, `Graph.from_edges` or a sampler. Every per-vertex array is
    aligned with `labels`.

    Examples
    --------
    >>> graph = bs.as_graph([("ann", "bo"), ("bo", "ann"), ("bo", "cy")], directed=True)
    >>> graph, graph.contacts.num_rows
    (Graph(n=3, m=2), 3)
    """

    __slots__ = (
        "__weakref__",
        "_contacts",
        "_core",
        "_degrees",
        "_labels",
        "_ordered_pairs",
        "_origin",
        "_sides",
    )

    def __init__(
        self,
        core: _core.Graph | None,
        labels: Labels | Callable[[], Labels] | None = None,
        origin: Origin | None = None,
        *,
        contacts: Contacts | None = None,
        sides: NDArray[np.bool_] | None = None,
        ordered_pairs: tuple[Indices, Indices] | None = None,
    ) -> None:
        if not isinstance(core, _core.Graph) and contacts is None:
            raise TypeError("create a Graph with Graph.from_edges, as_graph or read")
        self._core = core
        self._labels = partial(make_range_labels, self.core.n) if labels is None else labels
        self._origin = origin
        self._contacts = contacts
        self._sides = sides
        self._ordered_pairs = ordered_pairs
        self._degrees: NDArray[np.int32] | None = None

    @classmethod
    def from_edges(
        cls,
        edges: NDArray[Any] | Iterable[Sequence[Hashable]],
        *,
        vertices: int | Iterable[Hashable] | None = None,
    ) -> Graph:
        """Build a graph from pairs of labels, which are not normalized.

        Self-loops are dropped, and duplicate or reversed edges are merged.

        Parameters
        ----------
        edges
            An array of shape (m, 2), or an iterable of pairs.
        vertices
            A vertex count n, for the labels 0..n-1, or the labels in order. The default is the
            labels that appear in `edges`.

        Returns
        -------
        Graph
            A graph without contacts.

        Examples
        --------
        >>> bs.Graph.from_edges([(0, 1), (1, 0)], vertices=3)
        Graph(n=3, m=1)
        """
        return from_pairs(to_pair_array(edges), vertices)

    @property
    def n(self) -> int:
        """The number of vertices."""
        return len(self.labels) if self._core is None else self._core.n

    @property
    def m(self) -> int:
        """The number of edges."""
        return self.core.m

    @property
    def labels(self) -> Labels:
        """The vertex labels, of shape (n,): 64-bit integers, or objects such as strings."""
        labels = self._labels
        if callable(labels):
            labels = self._labels = labels()
        return make_read_only(labels)

    @property
    def degrees(self) -> NDArray[np.int32]:
        """The number of neighbors of each vertex."""
        if self._degrees is None:
            self._degrees = make_read_only(self.core.degrees().view(np.int32))
        return self._degrees

    @property
    def origin(self) -> Origin:
        """The input sources, and the numbers of rows that were merged or skipped."""
        return self._origin or Origin(self.m)

    @property
    def contacts(self) -> pyarrow.Table | None:
        """One row per `source`, `target` and `service`; None if the input had no direction.

        Each row has its `first` and `last` time, its `count` of connections, whether it was
        `answered`, and the totals `bytes_sent`, `bytes_received` and `duration` (in seconds),
        which are null if the log lacks them.
        """
        return None if self._contacts is None else self._contacts.to_arrow(self.labels)

    @property
    def core(self) -> _core.Graph:
        """The adjacency structure that the Rust kernels take."""
        if self._core is None:
            assert self._contacts is not None
            ends = self._contacts.source, self._contacts.target
            self._core, _ = _core.Graph.from_indices(self.n, *ends)
        return self._core

    @property
    def contact_table(self) -> Contacts | None:
        """`contacts` as NumPy columns of vertex indices; None if the input had no direction."""
        return self._contacts

    @property
    def sides(self) -> NDArray[np.bool_] | None:
        """In a two-sided graph, true for the vertices of the target column; otherwise None."""
        return self._sides

    @property
    def ordered_pairs(self) -> tuple[Indices, Indices] | None:
        """The two columns of an address list whose direction is unknown; otherwise None."""
        return self._ordered_pairs

    def edges(self) -> Labels:
        """Return each edge once, sorted by the indices of its endpoints.

        Returns
        -------
        ndarray
            Labels, of shape (m, 2).

        Examples
        --------
        >>> bs.as_graph([(5, 7), (9, 7)]).edges().tolist()
        [[5, 7], [7, 9]]
        """
        _core.ensure_memory(40 * self.m)
        return self.labels[self.core.edges()]

    def neighbors(self, vertex: Hashable) -> Labels:
        """Return the neighbors of a vertex.

        Parameters
        ----------
        vertex
            The vertex label.

        Returns
        -------
        ndarray
            The labels of the neighbors.

        Examples
        --------
        >>> bs.as_graph([(5, 7), (9, 7)]).neighbors(7).tolist()
        [5, 9]
        """
        indices = np.array([self.find_index(vertex)], np.uint32)
        return self.labels[_core.probes.collect_neighbors(self.core, indices)]

    def to_scipy(self) -> scipy.sparse.csr_array[np.int64, tuple[int, int]]:
        """Convert to a symmetric adjacency matrix.

        Returns
        -------
        scipy.sparse.csr_array
            Of shape (n, n), with rows and columns in the order of `labels`.

        Examples
        --------
        >>> bs.as_graph([(5, 7), (9, 7)]).to_scipy().toarray().tolist()
        [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
        """
        import scipy.sparse

        _core.ensure_memory(32 * self.m + 16 * self.n)
        offsets, neighbors = self.core.adjacency()
        index_dtype: Any = np.int32 if len(neighbors) < 2**31 else np.int64
        csr_arrays: Any = (
            np.ones(len(neighbors), np.int64),
            neighbors.astype(index_dtype),
            offsets.astype(index_dtype),
        )
        return scipy.sparse.csr_array(csr_arrays, shape=(self.n, self.n))

    def to_networkx(self) -> networkx.Graph:
        """Copy to a NetworkX graph.

        Returns
        -------
        networkx.Graph
            Its nodes are the labels. With contacts, it is a `networkx.DiGraph`.

        Examples
        --------
        >>> list(bs.as_graph([(5, 7), (9, 7)]).to_networkx())
        [5, 7, 9]
        """
        import networkx

        _core.ensure_memory(400 * (self.m + self.n))
        contacts = self._contacts
        graph = networkx.Graph() if contacts is None else networkx.DiGraph()
        graph.add_nodes_from(self.labels.tolist())
        if contacts is None:
            graph.add_edges_from(self.edges().tolist())
        else:
            endpoints = np.column_stack([contacts.source, contacts.target])
            graph.add_edges_from(self.labels[endpoints].tolist())
        return graph

    def find_index(self, vertex: Hashable) -> int:
        """Return the index of a vertex in `labels`.

        Parameters
        ----------
        vertex
            The vertex label.

        Returns
        -------
        int

        Examples
        --------
        >>> bs.as_graph([(5, 7), (9, 7)]).find_index(9)
        2
        """
        boxed_label = np.empty((), dtype=object)
        boxed_label[()] = vertex
        is_number = isinstance(vertex, numbers.Real)
        if self.labels.dtype == object or is_number:
            matches = np.flatnonzero(self.labels == (vertex if is_number else boxed_label))
            if len(matches):
                return int(matches[0])
        raise InputError(f"vertex {vertex!r} is not in the graph")

    def __repr__(self) -> str:
        return f"Graph(n={self.n}, m={self.m})"


def from_pairs(
    pairs: NDArray[Any], vertices: int | Iterable[Any] | None = None, directed: bool = False
) -> Graph:
    """Build a graph from the (m, 2) label array `pairs`, with contacts if `directed`."""
    is_row_major = pairs.flags.c_contiguous or not pairs.flags.f_contiguous
    flattened = pairs.ravel("C" if is_row_major else "F")
    endpoints = factorize_labels(
        [flattened if flattened.dtype == np.int32 else as_labels("edges", flattened)]
    )
    labels: Labels | Callable[[], Labels]
    n, indices, labels = endpoints.count, endpoints.indices, endpoints.labels
    if vertices is not None:
        n, vertex_indices, labels = resolve_vertices(vertices, endpoints.labels)
        if not np.array_equal(vertex_indices, np.arange(endpoints.count)):
            indices = vertex_indices.astype(np.uint32)[indices]
    sources, targets = indices.reshape(-1, 2).T if is_row_major else indices.reshape(2, -1)
    return from_indices(n, sources, targets, labels, directed=directed)


def from_indices(
    n: int,
    sources: Indices,
    targets: Indices,
    labels: Labels | Callable[[], Labels] | None,
    *,
    directed: bool = False,
) -> Graph:
    """Build a graph on `n` vertices from endpoint indices, with contacts if `directed`."""
    core, loop_count = _core.Graph.from_indices(n, sources, targets)
    origin = Origin(len(sources), loop_count, len(sources) - loop_count - core.m)
    contacts = Contacts.from_rows(sources, targets) if directed else None
    return Graph(core, labels, origin, contacts=contacts)


def from_contacts(
    contacts: Contacts, labels: Labels, sides: NDArray[np.bool_] | None = None
) -> Graph:
    """Build the graph on `labels` that has an edge for each of `contacts`.

    Its adjacency lists are built on first use, since a baseline seldom needs them.
    """
    return Graph(None, labels, contacts=contacts, sides=sides)


def remove_vertices(graph: Graph, vertices: NDArray[np.intp]) -> Graph:
    """Return the subgraph induced by all vertices except `vertices`, in their original order."""
    is_kept = np.ones(graph.n, bool)
    is_kept[vertices] = False
    ordered_pairs = None
    if graph.ordered_pairs is not None:
        remaining = Contacts.from_rows(*graph.ordered_pairs).restrict_vertices(is_kept)
        ordered_pairs = remaining.source, remaining.target
    return Graph(
        graph.core.remove_vertices(vertices.astype(np.uint32)),
        graph.labels[is_kept],
        contacts=None
        if graph.contact_table is None
        else graph.contact_table.restrict_vertices(is_kept),
        sides=None if graph.sides is None else graph.sides[is_kept],
        ordered_pairs=ordered_pairs,
    )


def get_initiator_mask(graph: Graph) -> NDArray[np.bool_]:
    """Return the mask of vertices that can be bots, of shape (n,).

    These are the sources of contacts or, without direction, the non-isolated vertices that are not
    on the target side.
    """
    if graph.contact_table is None:
        return graph.degrees > 0 if graph.sides is None else (graph.degrees > 0) & ~graph.sides
    is_initiator = np.zeros(graph.n, bool)
    is_initiator[graph.contact_table.source] = True
    return is_initiator
