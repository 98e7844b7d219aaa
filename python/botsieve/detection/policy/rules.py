"""Allow entries that select contacts and not hosts: by target, by service, or until a time."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from botsieve._support.errors import InputError
from botsieve._support.text import escape_text
from botsieve._support.times import DAY, to_microseconds
from botsieve.detection.arrays import EMPTY_INDICES, Mask, Vertices
from botsieve.graph import Graph, from_contacts, from_indices
from botsieve.graph.contacts import NO_TIME, Contacts
from botsieve.graph.keys import compute_sorted_unique, concatenate_ranges, is_in_sorted
from botsieve.graph.labels import Labels, to_object_array

from .entries import SERVICE_PATTERN, Entry, parse_field, remove_comment
from .matching import ServiceIndex, find_vertices, is_label

_ANY_HOST = "*"
_EXPIRY = re.compile(r"(?P<rest>.*\S)\s+until\s+(?P<time>\S.*)", re.IGNORECASE)
_DIRECTION = re.compile(r"(?P<source>.*?)\s*(?:->|^to\s)\s*(?P<target>.*)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class ContactRule:
    """Selects contacts by ascending vertex indices and service codes. None matches any."""

    sources: Vertices | None
    targets: Vertices | None
    services: Vertices | None
    expiry: int | None = None
    """In microseconds. A contact that is still active then is not selected."""


class ContactIndex:
    """Finds the rows of a rule, in time proportional to those of its most selective column."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._sorted_columns: dict[str, tuple[NDArray[np.intp], NDArray[np.uint32]]] = {}

    @cached_property
    def contacts(self) -> Contacts:
        """The graph's contacts. Without direction, each edge is listed both ways."""
        if (contacts := self._graph.contact_table) is not None:
            return contacts
        edges = self._graph.core.edges()
        return Contacts.from_rows(*np.vstack([edges, edges[:, ::-1]]).T)

    def find_rows(self, rule: ContactRule) -> NDArray[np.intp]:
        limits = {"source": rule.sources, "target": rule.targets, "service": rule.services}
        keys = {name: x.astype(np.uint32) for name, x in limits.items() if x is not None}
        ranges = [self._find_ranges(name, values) for name, values in keys.items()]
        order, starts, lengths = min(ranges, key=lambda found: found[2].sum())
        rows = order[concatenate_ranges(starts, lengths)]
        for name, values in keys.items():
            rows = rows[is_in_sorted(getattr(self.contacts, name)[rows], values)]
        if rule.expiry is None:
            return rows
        # A contact without a time is dated at the end of the log, or else now.
        period, times = self.contacts.period, self.contacts.last[rows]
        default_time = period[1] if period else to_microseconds(datetime.now(UTC))
        return np.compress(np.where(times == NO_TIME, default_time, times) < rule.expiry, rows)

    def remove_rows(self, rows: Sequence[NDArray[np.intp]]) -> Graph:
        """Return the graph without all `rows`, on the same vertices."""
        graph, removed = self._graph, np.concatenate([EMPTY_INDICES, *rows])
        if not len(removed):
            return graph
        contacts = self.contacts
        is_kept: Mask = np.ones(len(contacts), bool)
        is_kept[removed] = False
        if graph.contact_table is not None:
            return from_contacts(contacts.filter_rows(is_kept), graph.labels, graph.sides)
        is_kept &= is_kept[np.lexsort((contacts.source, contacts.target))]
        ends = contacts.source[is_kept], contacts.target[is_kept]
        return Graph(from_indices(graph.n, *ends, None).core, graph.labels, sides=graph.sides)

    def _find_ranges(self, name: str, keys: NDArray[np.uint32]) -> tuple[NDArray[np.intp], ...]:
        """Return the row order by column `name`, and where each key starts in it and its length."""
        if name not in self._sorted_columns:
            order = np.argsort(column := getattr(self.contacts, name), kind="stable")
            self._sorted_columns[name] = order, column[order]
        order, column = self._sorted_columns[name]
        starts = column.searchsorted(keys)
        return order, starts, column.searchsorted(keys, "right") - starts


@dataclass(frozen=True)
class _RuleText:
    original: str
    source: Hashable
    target: Hashable
    service: str | None
    expiry: int | None


def apply_rules(graph: Graph, items: Labels) -> tuple[Graph, Labels, list[str]]:
    """Remove the contacts that the rules among the `items` of `allow` select.

    Returns the remaining graph, the items that are not rules, and the rules that select nothing.
    """
    if not len(items):
        return graph, items, []
    services = ServiceIndex(() if graph.contact_table is None else graph.contact_table.services)
    parsed = [
        None if is_whole_label or not isinstance(item, str) else _parse_rules(item, services)
        for item, is_whole_label in zip(items, is_label(graph, items), strict=True)
    ]
    texts = [text for texts in parsed for text in texts or ()]
    subjects = [subject for text in texts for subject in (text.source, text.target)]
    vertices = iter(find_vertices(graph.labels, [Entry(x, x) for x in subjects]))
    index, rows = ContactIndex(graph), []
    for text, sources, targets in zip(texts, vertices, vertices, strict=False):
        codes = None if text.service is None else services.find_codes(text.service)
        rule = ContactRule(
            None if text.source == _ANY_HOST else compute_sorted_unique(sources),
            None if text.target == _ANY_HOST else compute_sorted_unique(targets),
            None if codes is None else np.unique(np.array(codes, np.intp)),
            text.expiry,
        )
        rows.append(index.find_rows(rule))
    unmatched = [text.original for text, found in zip(texts, rows, strict=True) if not len(found)]
    others = to_object_array(item for item, x in zip(items, parsed, strict=True) if x is None)
    return index.remove_rows(rows), others, unmatched


def _parse_rules(item: str, services: ServiceIndex) -> list[_RuleText] | None:
    """Parse ``[SOURCE] [-> TARGET] [SERVICE] [until TIME]``; None if `item` lists only hosts."""
    original = text = remove_comment(item).strip()
    expiry = None
    if match := _EXPIRY.fullmatch(text):
        text, expiry = match["rest"], _parse_expiry(match["time"], original)
    if SERVICE_PATTERN.fullmatch(text):
        text = f"{_ANY_HOST} {text}"
    match = _DIRECTION.fullmatch(text)
    if not match and expiry is None and not text.startswith(f"{_ANY_HOST} "):
        return None

    def parse_side(side: str) -> list[Entry]:
        fields = [field.strip() for field in side.split(",")] if side else [_ANY_HOST]
        return [
            entry
            for field in fields
            for entry in parse_field(field, lambda x: bool(services.find_codes(x)))
        ]

    sources = parse_side(match["source"] if match else text)
    targets = parse_side(match["target"] if match else "")
    rules = [
        _RuleText(original, x.subject, y.subject, y.service or x.service, expiry)
        for x in sources
        for y in targets
    ]
    if any(x.source == x.target == _ANY_HOST and x.service is None for x in rules):
        raise InputError(f"allow entry '{escape_text(original)}' names no host and no service")
    return rules


def _parse_expiry(text: str, entry: str) -> int:
    """Return the time in `text`. A date alone stands for the end of that day, in UTC."""
    try:
        time = to_microseconds(datetime.fromisoformat(text))
    except ValueError:
        raise InputError(
            f"allow entry '{escape_text(entry)}': expected a date such as 2027-01-31 after "
            f"'until', not '{escape_text(text)}'"
        ) from None
    return time + DAY * (len(text) <= len("YYYY-MM-DD"))
