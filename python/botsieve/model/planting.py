"""`plant`: add a botnet of a given kind to any graph."""

from collections.abc import Hashable, Iterable
from datetime import datetime
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError, convert_value_errors
from botsieve._support.times import to_microseconds
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph, get_initiator_mask, make_read_only
from botsieve.graph.contacts import ANSWERED, NO_TIME, UNANSWERED, UNKNOWN, Contacts
from botsieve.graph.keys import compute_sorted_unique
from botsieve.graph.labels import Labels, as_labels, find_label_indices, to_object_array

from .overlays import IndexPairs, build_overlay
from .planted_traffic import DEFAULT_CONNECTION_COUNTS, build_bot_traffic
from .torus import Sample

DEFAULT_EDGE_COUNTS = {"added": 30, "popular": 30, "sweep": 60, "overlay": 8, "shared": 3}
"""The default number of new edges per bot, for the kinds that keep their existing edges."""
KINDS = ("rewired", *DEFAULT_EDGE_COUNTS)
_MIN_TARGETS_PER_EDGE = 10
"""Targets are restricted to one service only if it has this many per new edge of a bot."""


def plant(
    graph: GraphLike,
    bots: int,
    *,
    kind: str = "rewired",
    mean_degree: float | None = None,
    shape: str | ArrayLike = "random",
    among: Iterable[Hashable] | None = None,
    service: str | None = None,
    since: datetime | None = None,
    rng: checks.RandomState = None,
) -> Sample:
    """Turn randomly chosen vertices of `graph` into bots.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts. If it has contacts, the result does too.
    bots
        The number of bots.
    kind
        ``"rewired"`` replaces the bots' edges with uniformly random ones, as in the paper. The
        other kinds keep the existing edges and add more: ``"added"`` to uniform targets,
        ``"popular"`` to targets in proportion to degree, ``"sweep"`` to new vertices that do not
        answer, ``"overlay"`` to other bots, and ``"shared"`` to a few common new vertices. In a
        flow log, ``"beacon"`` calls a new external address at intervals with 20% jitter,
        ``"volume"`` floods a common one for ten minutes, and ``"port_scan"`` tries one's ports.
    mean_degree
        The number of new edges per bot. The default is the graph's mean degree for ``"rewired"``,
        and 30, 30, 60, 8 and 3 for the next kinds, in the order above. For the last three it is
        the number of connections per bot, by default 100, 5,000 and 200.
    shape
        The topology of an overlay: ``"random"``, ``"clique"``, ``"chord"``, ``"de_bruijn"``, or
        pairs of integers below `bots`.
    among
        The labels that may become bots. The default is every vertex that initiated an edge.
    service
        The service of the new contacts. The default is the service with the most sources.
    since
        The earliest time of the new contacts. The default is the midpoint of the graph's time span.
    rng
        A seed or a NumPy generator.

    Returns
    -------
    Sample

    Examples
    --------
    >>> graph = bs.Model(1000, 2, mean_degree=10).sample(rng=0).graph
    >>> sample = bs.plant(graph, 40, kind="shared", rng=0)
    >>> len(sample.bots), sample.targets.tolist(), sample.graph.m - graph.m
    (40, [1000, 1001, 1002], 120)
    """
    graph = as_graph(graph)
    kind = checks.check_choice("kind", kind, (*KINDS, *DEFAULT_CONNECTION_COUNTS))
    bots = checks.check_integer("bots", bots, 0, graph.n)
    if mean_degree is None:
        defaults = DEFAULT_EDGE_COUNTS | DEFAULT_CONNECTION_COUNTS
        mean_degree = defaults.get(kind, 2 * graph.m / max(graph.n, 1))
    max_degree = graph.n if kind == "rewired" else _core.MAX_VERTICES
    degree = checks.check_real("mean_degree", mean_degree, 0, max_degree)
    for name, value, expected_type in (("service", service, str), ("since", since, datetime)):
        if value is not None:
            checks.check_instance(name, value, expected_type)
    if kind == "rewired" and graph.contact_table is None and graph.sides is None and among is None:
        p = min(degree / max(graph.n - 1, 1), 1.0)
        seed = checks.draw_seed(rng)
        with convert_value_errors():
            core, bot_indices = _core.plant_botnet(graph.core, bots, p, seed)
        planted = Graph(core, graph._labels)
        return Sample(planted, make_read_only(planted.labels[bot_indices]))

    _core.ensure_memory(int(100 * bots * (min(degree, bots) if kind == "overlay" else degree)))
    generator = checks.make_generator(rng)
    candidates = _find_candidates(graph, among)
    if bots > len(candidates):
        raise InputError(f"bots is {bots}, but only {len(candidates)} vertices are eligible")
    members = generator.choice(candidates, bots, replace=False)
    if graph.contact_table is not None and service is None:
        service = graph.contact_table.rank_services()[0]
    if kind in DEFAULT_CONNECTION_COUNTS:
        traffic, labels = build_bot_traffic(
            graph, kind, members, round(degree), service, since, generator
        )
        assert graph.contact_table is not None
        merged = Contacts.merge([graph.contact_table, traffic])
        return _build_sample(graph, members, labels, merged.source, merged.target, merged)
    new_edges = _sample_bot_edges(graph, kind, members, degree, shape, service, generator)
    labels = _append_new_labels(graph.labels, int(new_edges.max(initial=0)) + 1 - graph.n)

    disconnected = members if kind == "rewired" else members[:0]
    contacts = None
    if graph.contact_table is None:
        edges = graph.core.edges()
        sources, targets = np.vstack(
            [edges[~np.isin(edges, disconnected).any(axis=1)], new_edges]
        ).T
    else:
        existing_contacts = graph.contact_table
        new_contacts = _build_bot_contacts(
            existing_contacts, new_edges, kind != "sweep", service, since, generator
        )
        kept_contacts = existing_contacts.filter_rows(
            ~np.isin(existing_contacts.source, disconnected)
            & ~np.isin(existing_contacts.target, disconnected)
        )
        contacts = Contacts.merge([kept_contacts, new_contacts])
        sources, targets = contacts.source, contacts.target
    return _build_sample(graph, members, labels, sources, targets, contacts)


def _build_sample(
    graph: Graph,
    members: NDArray[np.intp],
    labels: Labels,
    sources: NDArray[np.integer],
    targets: NDArray[np.integer],
    contacts: Contacts | None,
) -> Sample:
    """Return the planted graph, whose `labels` extend those of `graph`."""
    core, _ = _core.Graph.from_indices(len(labels), *np.array([sources, targets], np.uint32))
    sides = graph.sides
    if sides is not None:
        sides = np.append(sides, np.ones(len(labels) - graph.n, bool))
    planted = Graph(core, labels, contacts=contacts, sides=sides)
    return Sample(
        planted, make_read_only(labels[np.sort(members)]), targets=make_read_only(labels[graph.n :])
    )


def _find_candidates(graph: Graph, among: Iterable[Hashable] | None) -> NDArray[np.intp]:
    if among is not None:
        indices = find_label_indices(graph.labels, as_labels("among", among))
        if (indices < 0).any():
            raise InputError("among contains a label that is not in the graph")
        return compute_sorted_unique(indices)
    return np.flatnonzero(get_initiator_mask(graph))


def _sample_bot_edges(
    graph: Graph,
    kind: str,
    members: NDArray[np.intp],
    degree: float,
    shape: str | ArrayLike,
    service: str | None,
    rng: np.random.Generator,
) -> IndexPairs:
    """Return the new (bot, target) pairs. Indices from `graph.n` up are new vertices."""
    member_count, edges_per_bot = len(members), round(degree)
    if member_count < 1 + (kind == "overlay"):
        return np.empty((0, 2), np.intp)
    if kind == "overlay":
        if graph.sides is not None:
            raise InputError('kind="overlay" requires edges within a side, but graph is two-sided')
        return members[build_overlay(shape, member_count, degree, rng)]
    if kind == "sweep":
        targets = graph.n + np.arange(member_count * edges_per_bot)
    elif kind == "shared":
        targets = graph.n + np.tile(np.arange(edges_per_bot), member_count)
    else:
        population, popularity = _get_target_population(graph, service, edges_per_bot)
        probabilities = popularity / popularity.sum() if kind == "popular" else None
        edges_per_bot = min(edges_per_bot, len(population))
        targets = np.concatenate(
            [rng.choice(population, edges_per_bot, False, probabilities) for _ in members]
        )
    return np.column_stack([np.repeat(members, edges_per_bot), targets])


def _get_target_population(
    graph: Graph, service: str | None, edges_per_bot: int
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Return the indices of the possible targets, and their degrees as sampling weights."""
    contacts, popularity = graph.contact_table, graph.degrees
    if contacts is not None and service is not None and service in contacts.services:
        targets = contacts.target[contacts.service == contacts.services.index(service)]
        service_in_degrees = np.bincount(targets, minlength=graph.n)
        if np.count_nonzero(service_in_degrees) >= _MIN_TARGETS_PER_EDGE * edges_per_bot:
            return np.flatnonzero(service_in_degrees), service_in_degrees[service_in_degrees > 0]
    population = np.flatnonzero(popularity if graph.sides is None else popularity * graph.sides)
    if not len(population):
        raise InputError("graph has no edges, so there are no targets to sample")
    return population, popularity[population]


def _append_new_labels(labels: Labels, new_count: int) -> Labels:
    if new_count <= 0:
        return labels
    if labels.dtype != object and int(labels.max()) + new_count <= np.iinfo(labels.dtype).max:
        return np.append(labels, labels.max() + np.arange(1, new_count + 1, dtype=labels.dtype))
    existing_labels = set(labels.tolist())
    new_labels = (
        name for number in count(1) if (name := f"planted-{number}") not in existing_labels
    )
    return np.append(labels.astype(object), to_object_array(islice(new_labels, new_count)))


def _build_bot_contacts(
    existing: Contacts,
    edges: IndexPairs,
    is_answered: bool,
    service: str | None,
    since: datetime | None,
    rng: np.random.Generator,
) -> Contacts:
    """Build the contacts for `edges`.

    They have times and outcomes only if `existing` does, since a difference would identify the
    bots.
    """
    first_times: Any = NO_TIME
    if existing.has_times:
        end = int(existing.last.max())
        start = (int(existing.first[existing.first != NO_TIME].min()) + end) // 2
        if since is not None:
            start = to_microseconds(since)
        first_times = rng.integers(start, max(start, end), len(edges), endpoint=True)
    outcome = ANSWERED if is_answered else UNANSWERED
    if (existing.outcome == UNKNOWN).all():
        outcome = UNKNOWN
    return Contacts.from_rows(*edges.T, services=[service], first=first_times, outcome=outcome)
