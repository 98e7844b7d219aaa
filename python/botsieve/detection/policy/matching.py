"""Matches the entries of a host list to vertices and services."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from botsieve._support.errors import InputError
from botsieve._support.text import escape_text
from botsieve.detection.arrays import EMPTY_INDICES, Mask, Vertices
from botsieve.graph import Graph
from botsieve.graph.keys import compute_sorted_unique, pack_pairs
from botsieve.graph.labels import Labels, find_label_indices, is_canonical_integer, to_object_array
from botsieve.graph.roles import Addresses
from botsieve.graph.sides import qualify_source_ids

from .entries import Entry, HostList, Line, load_items, parse_item, parse_network


@dataclass(frozen=True, eq=False)
class Matches:
    """The vertices that a host list covers. All arrays are ascending."""

    unlimited: Vertices = field(default_factory=lambda: EMPTY_INDICES)
    """The vertices that are covered on every service."""
    by_service: dict[int, Vertices] = field(default_factory=dict)
    """By service code, the vertices of the entries that are limited to it."""
    unmatched: tuple[Hashable, ...] = ()
    limited_entries: tuple[Hashable, ...] = ()

    @cached_property
    def vertices(self) -> Vertices:
        """The vertices that are covered on at least one service."""
        return compute_sorted_unique(self.unlimited, *self.by_service.values())

    @cached_property
    def service_keys(self) -> np.ndarray:
        """The `pack_pairs` keys of the vertices and service codes in `by_service`."""
        keys = (pack_pairs(x, np.full(len(x), code)) for code, x in self.by_service.items())
        return compute_sorted_unique(np.empty(0, np.uint64), *keys)


class ServiceIndex:
    """Looks up the services that an entry's limit covers. A bare port stands for any protocol."""

    def __init__(self, services: Sequence[str | None]) -> None:
        self._services = services

    @cached_property
    def _codes(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        by_name, by_port = defaultdict(list), defaultdict(list)
        for code, service in enumerate(self._services):
            if service is not None:
                by_name[name := service.casefold()].append(code)
                by_port[name.partition("/")[2]].append(code)
        return by_name, by_port

    def find_codes(self, limit: str) -> list[int]:
        by_name, by_port = self._codes
        port = limit.partition("/")[2]
        return by_name.get(limit, []) + by_port.get(limit, []) + by_name.get(port, [])


def match_entries(graph: Graph, name: str, host_list: HostList) -> Matches:
    """Return the vertices of `graph` that the argument `name` covers."""
    items = load_items(name, host_list)
    if not len(items):
        return Matches()
    items = qualify_source_ids(graph, items)
    index = ServiceIndex(() if graph.contact_table is None else graph.contact_table.services)
    entries = [
        entry
        for item, is_whole_label in zip(items, is_label(graph, items), strict=True)
        for entry in (
            [Entry(item, item)]
            if is_whole_label
            else parse_item(item, lambda limit: bool(index.find_codes(limit)))
        )
    ]
    unlimited, by_service, unmatched = [EMPTY_INDICES], defaultdict(list), []
    for entry, vertices in zip(entries, find_vertices(graph.labels, entries), strict=True):
        codes = [] if entry.service is None else index.find_codes(entry.service)
        if not len(vertices) or (entry.service is not None and not codes):
            original = entry.original
            unmatched.append(str(original) if isinstance(original, Line) else original)
        elif entry.service is None:
            unlimited.append(vertices)
        else:
            for code in codes:
                by_service[code].append(vertices)
    return Matches(
        compute_sorted_unique(*unlimited),
        {code: compute_sorted_unique(*parts) for code, parts in by_service.items()},
        tuple(unmatched),
        tuple(entry.original for entry in entries if entry.service),
    )


def match_excluded(graph: Graph, exclude: HostList) -> Matches:
    """Return the vertices that `exclude` covers, whose entries may not name a service."""
    matches = match_entries(graph, "exclude", exclude)
    if matches.limited_entries:
        raise InputError(
            "exclude removes a vertex with all its edges, so "
            f"'{escape_text(matches.limited_entries[0])}' cannot be limited to a service; "
            "list it under allow= (--allow)"
        )
    return matches


def is_label(graph: Graph, items: Labels) -> Mask:
    return _find_labels(graph.labels, items) >= 0


def find_vertices(labels: Labels, entries: Sequence[Entry]) -> Iterator[Vertices]:
    """Yield the vertices of each entry: the one with its label, and those in its range."""
    indices = _find_labels(labels, to_object_array(entry.subject for entry in entries))
    addresses = None
    for row, entry in enumerate(entries):
        vertices = indices[row : row + int(indices[row] >= 0)]
        if labels.dtype == object and (network := parse_network(entry.subject)):
            addresses = addresses or Addresses.from_labels(labels)
            vertices = np.append(vertices, addresses.find_in_network(network))
        yield vertices


def _find_labels(labels: Labels, items: Labels) -> Vertices:
    """Return each item's index, or -1. The text "7" matches the label 7, but "007" does not."""
    if labels.dtype == object:
        both = np.concatenate([items, to_object_array(map(str, items))])
        as_given, as_text = np.split(find_label_indices(labels, both), 2)
        return np.where(as_given >= 0, as_given, as_text)
    limits, indices = np.iinfo(labels.dtype), np.full(len(items), -1)
    numbers = {
        row: number
        for row, item in enumerate(items)
        if is_canonical_integer(str(item))
        and limits.min <= (number := int(str(item))) <= limits.max
    }
    indices[[*numbers]] = find_label_indices(labels, np.array([*numbers.values()], labels.dtype))
    return indices
