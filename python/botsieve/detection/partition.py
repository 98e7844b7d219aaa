"""Splits a log at the border of the monitored network.

The internal hosts' traffic and the inbound traffic are scored as separate windows, without
broadcasts. Floods and Internet scanners then neither hide an internal finding nor cause one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botsieve.graph import Graph, from_contacts, remove_vertices
from botsieve.graph.contacts import Contacts
from botsieve.graph.roles import (
    Addresses,
    IpNetwork,
    find_broadcast_addresses,
    infer_internal_networks,
)
from botsieve.model.null import Null

from .arrays import EMPTY_INDICES, Mask, Vertices
from .replies import find_replies
from .window import Traffic, Window


@dataclass(frozen=True, eq=False)
class Part:
    traffic: Traffic
    vertices: Vertices | None = None
    """For each vertex of `traffic`, its index in the whole graph. None if they are the same."""

    def to_whole(self, indices: NDArray[np.integer]) -> Vertices:
        """Return the indices in the whole graph of some vertices of `traffic`."""
        return (
            indices.astype(np.intp, copy=False) if self.vertices is None else self.vertices[indices]
        )

    def find_local_index(self, vertex: int) -> int | None:
        """Return the index in `traffic` of a vertex of the whole graph, if it is there."""
        if self.vertices is None:
            return vertex
        index = int(self.vertices.searchsorted(vertex))
        return index if vertex in self.vertices[index : index + 1] else None

    def make_window(
        self, baseline: Traffic | None = None, d: int | None = None, null: Null | None = None
    ) -> Window:
        traffic = self.traffic
        columns = traffic.addresses, traffic.internal_mask, traffic.reply_mask
        return Window(traffic.graph, *columns, baseline, d, null)


@dataclass(frozen=True, eq=False)
class Partition:
    internal: Part
    inbound: Part | None = None
    networks: Sequence[IpNetwork] = ()
    """The monitored ranges. Empty if every host counts as internal."""
    is_internal: Mask | None = None
    """For each vertex of the whole graph. None if no label is an address."""
    is_monitored: Mask | None = None
    """`is_internal` without the sources that are only presumed so. None if all set the norm."""


def partition_graph(
    graph: Graph,
    networks: Sequence[IpNetwork] | None,
    extra_sources: Vertices = EMPTY_INDICES,
    *,
    is_inferred: bool = False,
) -> Partition:
    """Split `graph` by the side of each contact's source.

    If `networks` is None, they are inferred; `is_inferred` says that the given ones were.
    `extra_sources` are scored with the internal hosts wherever they are.
    """
    addresses = Addresses.from_labels(graph.labels) if graph.labels.dtype == object else None
    if addresses is None or not addresses.is_address.any():
        return Partition(Part(Traffic(graph)))
    contacts = graph.contact_table
    is_broadcast = find_broadcast_addresses(addresses, contacts)
    if contacts is None:
        return _partition_undirected(graph, addresses, is_broadcast, networks or ())

    is_unicast = ~is_broadcast[contacts.target] & ~is_broadcast[contacts.source]
    sources, targets = contacts.source[is_unicast], contacts.target[is_unicast]
    if networks is None:
        networks, is_inferred = infer_internal_networks(addresses, sources, targets), True
    is_internal = addresses.mask_networks(networks) if networks else np.ones(graph.n, bool)
    # A host name cannot be placed on either side, so a named source is scored as internal.
    is_internal[sources[~addresses.is_address[sources]]] = True
    is_monitored = is_internal.copy()
    if is_inferred:
        # A contact between two external hosts shows that the inference missed a local one.
        is_internal[sources[~is_internal[sources] & ~is_internal[targets]]] = True
    is_scored = is_internal.copy()
    is_scored[extra_sources] = True
    is_reply, is_outgoing = find_replies(contacts, is_broadcast), is_scored[contacts.source]

    def extract_part(contacts: Contacts, rows: Mask) -> Part:
        if rows.all():
            return Part(Traffic(graph, addresses, is_internal, is_reply))
        kept, is_kept = contacts.filter_rows(rows), np.zeros(graph.n, bool)
        is_kept[kept.source] = is_kept[kept.target] = True
        vertices = np.flatnonzero(is_kept)
        sides = None if graph.sides is None else graph.sides[vertices]
        part = from_contacts(kept.restrict_vertices(is_kept), graph.labels[vertices], sides)
        part_addresses = Addresses(addresses.keys[vertices])
        return Part(Traffic(part, part_addresses, is_internal[vertices], is_reply[rows]), vertices)

    is_inbound = is_unicast & ~is_outgoing
    inbound = extract_part(contacts, is_inbound) if is_inbound.any() else None
    internal = extract_part(contacts, is_unicast & is_outgoing)
    return Partition(internal, inbound, networks, is_internal, is_monitored)


def _partition_undirected(
    graph: Graph, addresses: Addresses, is_broadcast: Mask, networks: Sequence[IpNetwork]
) -> Partition:
    """Without direction no edge is inbound, so given `networks` only limit the suspects."""
    is_internal = np.ones(graph.n, bool)
    if networks:
        is_internal = addresses.mask_networks(networks) | ~addresses.is_address
    if not is_broadcast.any():
        return Partition(Part(Traffic(graph, addresses, is_internal)), None, networks, is_internal)
    vertices = np.flatnonzero(~is_broadcast)
    unicast = remove_vertices(graph, np.flatnonzero(is_broadcast))
    traffic = Traffic(unicast, Addresses(addresses.keys[vertices]), is_internal[vertices])
    return Partition(Part(traffic, vertices), None, networks, is_internal)
