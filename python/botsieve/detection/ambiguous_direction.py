"""Two bare columns of addresses are undirected, but may be a flow log without its header."""

from collections.abc import Sequence

import numpy as np

from botsieve.graph import Graph
from botsieve.graph.contacts import Contacts

from .attribution import Cluster

_MIN_INITIATED_FRACTION = 0.1
"""A vertex that is in the first column of a smaller fraction of its edges looks like a server."""
ADVICE = "say which it is with directed=True or False (--directed, --no-directed)"


def assume_direction(graph: Graph) -> Graph:
    """Return `graph` as if the first column had initiated each edge."""
    if graph.ordered_pairs is None:
        return graph
    return Graph(graph.core, graph.labels, contacts=Contacts.from_rows(*graph.ordered_pairs))


def find_server_among(clusters: Sequence[Cluster], directed_graph: Graph) -> int | None:
    """Return a member of `clusters` that is a server if the order of the columns is a direction."""
    contacts = directed_graph.contact_table
    assert contacts is not None
    out_degrees = np.bincount(contacts.source, minlength=directed_graph.n)
    # An edge list has each edge once, often with the lower end first, which is no direction.
    if not contacts.answered.any() and (out_degrees[contacts.target] > 0).mean() > 0.5:
        return None
    members = np.concatenate([cluster.members for cluster in clusters])
    is_server = out_degrees[members] < _MIN_INITIATED_FRACTION * directed_graph.degrees[members]
    return int(members[is_server][0]) if is_server.any() else None
