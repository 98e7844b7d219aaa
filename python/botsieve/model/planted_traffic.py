"""The kinds of planted bot that differ in their connections, and so need a flow log."""

import ipaddress
from datetime import datetime
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from botsieve._support.errors import InputError
from botsieve._support.times import SECOND, to_microseconds
from botsieve.graph import Graph
from botsieve.graph.contacts import ANSWERED, NO_TIME, UNANSWERED, UNKNOWN, Contacts
from botsieve.graph.labels import Labels, to_object_array
from botsieve.graph.roles import Addresses

DEFAULT_CONNECTION_COUNTS = {"beacon": 100, "volume": 5000, "port_scan": 200}
"""The default number of connections per bot."""
_TARGET_NETWORK = ipaddress.IPv4Network("198.18.0.0/15")
"""The range that is reserved for benchmarks. Each planted target has a /24 of its own in it."""
_JITTER = 0.2
_FLOOD_DURATION = 600 * SECOND
_MAX_PORT = 65_535


def find_unmet_requirement(graph: Graph, kind: str) -> str | None:
    """Return why `kind`, one of `DEFAULT_CONNECTION_COUNTS`, cannot be planted in `graph`."""
    contacts = graph.contact_table
    if contacts is None or graph.labels.dtype != object or not contacts.has_services:
        return "the input is not a flow log with addresses and services"
    return "the log has no times" if kind == "beacon" and not contacts.has_times else None


def build_bot_traffic(
    graph: Graph,
    kind: str,
    members: NDArray[np.intp],
    connection_count: int,
    service: str | None,
    since: datetime | None,
    rng: np.random.Generator,
) -> tuple[Contacts, Labels]:
    """Return the contacts of `members`, and the labels of `graph` followed by their new targets."""
    if problem := find_unmet_requirement(graph, kind):
        raise InputError(f"kind={kind!r} cannot be planted, as {problem}")
    if kind == "port_scan" and connection_count > _MAX_PORT:
        raise InputError(f"mean_degree is {connection_count}, but there are {_MAX_PORT} ports")
    existing, shape = graph.contact_table, (len(members), connection_count)
    assert existing is not None
    # The bots of a flood have one victim; the others have a target each.
    new_labels = _allocate_addresses(graph, min(len(members), 1) if kind == "volume" else shape[0])
    targets = graph.n + np.resize(np.arange(len(new_labels)), len(members))
    times = np.full(shape, NO_TIME)
    if existing.period is not None:
        start = sum(existing.period) // 2 if since is None else to_microseconds(since)
        duration = max(existing.period[1] - start, 0)
        if kind == "beacon":
            gaps = rng.uniform(1 - _JITTER, 1 + _JITTER, shape)
            offsets = duration * gaps.cumsum(axis=1) / gaps.sum(axis=1, keepdims=True)
        else:
            offsets = rng.uniform(0, min(duration, _FLOOD_DURATION), shape)
        times = start + offsets.astype(np.int64)
    services, codes, outcome = [service], np.zeros(shape, np.intp), ANSWERED
    if kind == "port_scan":
        services = [f"tcp/{port}" for port in range(1, connection_count + 1)]
        codes, outcome = codes + np.arange(connection_count), UNANSWERED
    contacts = Contacts.from_rows(
        members.repeat(connection_count),
        targets.repeat(connection_count),
        service=codes.ravel(),
        services=services,
        first=times.ravel(),
        outcome=UNKNOWN if (existing.outcome == UNKNOWN).all() else outcome,
    )
    return contacts, np.append(graph.labels, new_labels)


def _allocate_addresses(graph: Graph, count: int) -> Labels:
    """Return `count` addresses, each in a /24 that `graph` does not use."""
    addresses = Addresses.from_labels(graph.labels)
    subnets = _TARGET_NETWORK.subnets(new_prefix=24)
    unused = (str(subnet[1]) for subnet in subnets if not len(addresses.find_in_network(subnet)))
    labels = to_object_array(islice(unused, count))
    if len(labels) < count:
        raise InputError(f"bots is {count}, but {_TARGET_NETWORK} has {len(labels)} unused subnets")
    return labels
