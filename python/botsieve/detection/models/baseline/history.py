"""A window and its baseline on one numbering: the old edges in order of time, and the new ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.detection.arrays import Mask, Vertices
from botsieve.detection.filters import is_enabled
from botsieve.detection.window import Window
from botsieve.graph import Graph, get_initiator_mask
from botsieve.graph.keys import compute_sorted_unique, is_in_sorted, pack_pairs
from botsieve.graph.labels import Indices

from .edge_list import EdgeList, extract_edges, pack_undirected
from .numbering import Numbering, compute_target_keys, get_numbering, invert_indices
from .ordering import has_usable_times, order_by_time, order_pseudorandomly


@dataclass(frozen=True, eq=False)
class History:
    """A *host* is an index into the sorted union of both graphs' labels."""

    n: int
    hosts: Indices
    """The host of each vertex of the window."""
    baseline_hosts: Indices
    """The host of each vertex of the baseline."""
    baseline: Graph
    old_endpoints: Indices
    """Shape (2, k): the baseline's pairs of hosts, with both directions of a mutual pair."""
    old_count: int
    """The length of `old`."""
    new: EdgeList
    """The window's edges that the baseline has neither in any direction nor by external subnet."""
    repeat_counts: NDArray[np.intp]
    """Shape (n,): how many of each host's old edges are in the window."""
    is_directed: bool
    """Whether both graphs say which end initiated each edge."""
    has_services: bool
    is_initiator: Mask
    """Shape (n,): whether each host may have initiated an edge in either graph."""
    active_host_count: int
    """The number of hosts that initiated an edge, new or old, in the window."""
    typical_degree: float
    """The number of edges, new or old, that a typical host initiated in the window."""

    @classmethod
    def from_graphs(
        cls, graph: Graph, baseline: Graph, numbering: Numbering | None = None
    ) -> History:
        """Number both graphs' hosts in label order, unless `numbering` has done so."""
        if numbering is None:
            numbering = Numbering.from_labels(graph.labels, baseline.labels).sort_by_label()
        n, hosts, baseline_hosts = len(numbering.labels), numbering.hosts, numbering.baseline_hosts
        current, rows, keys = extract_edges(graph, hosts)
        old_endpoints = baseline_hosts[_list_pairs(baseline)]
        old_keys = compute_sorted_unique(pack_undirected(*old_endpoints))
        current, is_old = current[rows], is_in_sorted(keys, old_keys)
        is_directed = graph.contact_table is not None and baseline.contact_table is not None
        is_initiator = np.zeros(n, bool)
        is_initiator[hosts[get_initiator_mask(graph)]] = True
        is_initiator[baseline_hosts[get_initiator_mask(baseline)]] = True
        degrees = np.sort(np.bincount(current.source if is_directed else current.endpoints.ravel()))
        # The lower quartile by edges, so that many one-edge hosts do not set it.
        typical = degrees[degrees.cumsum().searchsorted(degrees.sum() / 4)] if len(current) else 1
        return cls(
            n,
            hosts,
            baseline_hosts,
            baseline,
            old_endpoints,
            len(old_keys),
            current[~is_old],
            np.bincount(current.endpoints[:, is_old].ravel(), minlength=n),
            is_directed,
            graph.contact_table is not None and graph.contact_table.has_services,
            is_initiator,
            int(np.count_nonzero(degrees)),
            float(typical),
        )

    @cached_property
    def _ordered_old(self) -> tuple[EdgeList, bool]:
        edges, rows, _ = extract_edges(self.baseline, self.baseline_hosts)
        if has_times := has_usable_times(times := edges.first[rows]):
            order = order_by_time(times)
        else:
            order = order_pseudorandomly(edges.endpoints[:, rows], self.n)
        return edges[rows[order]], has_times

    @property
    def old(self) -> EdgeList:
        """The baseline's edges, oldest first. Only the edge model needs them, so they are lazy."""
        return self._ordered_old[0]

    @property
    def has_times(self) -> bool:
        return self._ordered_old[1]

    @cached_property
    def is_old_host(self) -> Mask:
        """Shape (n,): whether each host has an edge in the baseline."""
        is_old = np.zeros(self.n, bool)
        is_old[self.old_endpoints] = True
        return is_old

    @cached_property
    def vertices(self) -> Vertices:
        """Shape (n,): each host's vertex in the window, or -1."""
        return invert_indices(self.hosts, self.n)

    @cached_property
    def old_graph(self) -> _core.Graph:
        return _core.Graph.from_indices(self.n, self.old.source, self.old.target)[0]

    @property
    def repeated_edge_count(self) -> int:
        return int(self.repeat_counts.sum()) // 2

    @property
    def repeated_fraction(self) -> float:
        """The fraction of the old edges that are in the window."""
        return min(self.repeated_edge_count / self.old_count, 1)


def _list_pairs(graph: Graph) -> NDArray[np.integer]:
    """Return the (2, k) distinct pairs of source and target, or without contacts, the edges."""
    if (contacts := graph.contact_table) is None:
        return graph.core.edges().T
    starts = contacts.find_pair_starts()
    return np.stack([contacts.source[starts], contacts.target[starts]])


def get_history(window: Window) -> History:
    return window.get_cached(_build_history)


def _build_history(window: Window) -> History:
    assert window.baseline is not None
    numbering = get_numbering(window).sort_by_label()
    history = History.from_graphs(window.graph, window.baseline.graph, numbering)
    if window.addresses is None or not history.is_directed or not is_enabled("external_subnets"):
        return history
    # An edge into an external subnet that its source already used is not new.
    keys, new = compute_target_keys(window, numbering)[0], history.new
    old_keys = np.sort(pack_pairs(history.old_endpoints[0], keys[history.old_endpoints[1]]))
    is_known = is_in_sorted(pack_pairs(new.source, keys[new.target]), old_keys)
    repeats = np.bincount(new.endpoints[:, is_known].ravel(), minlength=history.n)
    return replace(history, new=new[~is_known], repeat_counts=history.repeat_counts + repeats)
