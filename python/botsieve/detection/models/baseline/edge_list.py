"""A graph's edges with their times, one for each pair of hosts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Mask
from botsieve.graph import Graph
from botsieve.graph.contacts import NO_TIME, Times
from botsieve.graph.keys import pack_pairs
from botsieve.graph.labels import Indices

NO_REPLY = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Columns of shape (m,). The source made the first contact, if the input says who did."""

    source: Indices
    target: Indices
    first: Times
    last: Times
    count: NDArray[np.int64]
    reply_time: Times
    """When the target first contacted the source, or `NO_REPLY`."""
    port: NDArray[np.int32]
    """The highest port of the source's contacts with the target, or -1."""

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: slice | Mask | NDArray[np.intp]) -> EdgeList:
        return EdgeList(*(column[rows] for column in vars(self).values()))

    @property
    def endpoints(self) -> Indices:
        """Shape (2, m): the sources, then the targets."""
        return np.stack([self.source, self.target])


def pack_undirected(first: NDArray[np.integer], second: NDArray[np.integer]) -> NDArray[np.uint64]:
    """Return a key for each edge that is the same in either direction."""
    return pack_pairs(np.minimum(first, second), np.maximum(first, second))


def extract_edges(
    graph: Graph, hosts: Indices
) -> tuple[EdgeList, NDArray[np.intp], NDArray[np.uint64]]:
    """Return the edges of `graph`, with vertex `v` renumbered as `hosts[v]`.

    The list has a row for each direction. Also return the row that represents each pair of hosts
    and its `pack_undirected` key, by ascending key, so that the caller copies the columns once.
    """
    edges = _merge_services(graph, hosts)
    # Two labels with the same text, such as 7 and "7", are one host.
    if (is_loop := edges.source == edges.target).any():
        edges = edges[~is_loop]
    keys = pack_undirected(edges.source, edges.target)
    keys = keys[order := np.argsort(keys)]
    mutual = np.flatnonzero(keys[1:] == keys[:-1])
    left, right = edges[order[mutual]], edges[order[mutual + 1]]
    # With equal times, the initiator is the host with the higher out-degree.
    out_degrees = np.bincount(edges.source)
    ranks = [pack_pairs(out_degrees[side.source], side.source) for side in (left, right)]
    is_left_first = np.where(
        left.first == right.first, ranks[0] > ranks[1], left.first < right.first
    )
    forward, reverse = order[mutual + ~is_left_first], order[mutual + is_left_first]
    edges.reply_time[forward] = edges.first[reverse]
    edges.last[forward] = np.maximum(left.last, right.last)
    edges.count[forward] = left.count + right.count
    return edges, np.delete(order, mutual + is_left_first), np.delete(keys, mutual)


def _merge_services(graph: Graph, hosts: Indices) -> EdgeList:
    if (contacts := graph.contact_table) is None or not len(contacts):
        first, second = hosts[graph.core.edges()].T
        values = [np.full(len(first), value) for value in (NO_TIME, NO_TIME, 1, NO_REPLY)]
        values.append(np.full(len(first), -1, np.int32))
        return EdgeList(np.minimum(first, second), np.maximum(first, second), *values)
    starts = contacts.find_pair_starts()
    return EdgeList(
        hosts[contacts.source[starts]],
        hosts[contacts.target[starts]],
        np.minimum.reduceat(contacts.first, starts),
        np.maximum.reduceat(contacts.last, starts),
        np.add.reduceat(contacts.count, starts),
        np.full(len(starts), NO_REPLY),
        np.maximum.reduceat(contacts.ports[contacts.service], starts),
    )
