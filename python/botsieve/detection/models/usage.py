"""How the targets and services of a window and of its baseline are used, under common keys."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve._support.times import SECOND
from botsieve.detection.arrays import Floats, Mask
from botsieve.detection.filters import is_enabled
from botsieve.detection.window import Traffic, Window
from botsieve.graph.contacts import NO_TIME, Contacts
from botsieve.graph.keys import count_clients, pack_pairs
from botsieve.graph.labels import factorize_labels

from .baseline.numbering import get_numbering
from .baseline.service_history import get_periods

MAX_RARE_PREVALENCE = 64
"""No timing makes a beacon of calls to a prefix that has more sources."""

type Rows = NDArray[np.intp]

_MIN_FORWARDED_FRACTION = 0.5
"""A relay receives at least this fraction of a contact's connections from one client."""
_MIN_FORWARDED_COUNT = 10
"""Fewer connections may be a scanner's."""


@dataclass(frozen=True, eq=False)
class Usage:
    """The contacts of one log. Its hosts, prefixes and services compare with the other log's."""

    contacts: Contacts
    is_request: Mask
    """For each contact, whether it is not a reply."""
    service_ids: NDArray[np.intp]
    """For each of `contacts.services`."""
    hosts: NDArray[np.integer]
    """For each vertex, as are the remaining fields."""
    is_external: Mask
    prefixes: NDArray[np.uint32]
    """A code for the /24 or /48 of an external address, or else for the vertex itself."""
    prevalence: NDArray[np.intp]
    """The number of sources that contact the prefix, in the log that has more."""

    @cached_property
    def duration(self) -> float:
        """The seconds that the log covers; at least 1."""
        start, end = self.contacts.period or (0, 0)
        return max((end - start) / SECOND, 1)

    @cached_property
    def source_count(self) -> int:
        return int(np.count_nonzero(np.diff(self.contacts.source))) + 1

    def get_sources(self, rows: Rows) -> NDArray[np.integer]:
        return np.asarray(self.hosts[self.contacts.source[rows]])

    def get_services(self, rows: Rows) -> NDArray[np.intp]:
        return self.service_ids[self.contacts.service[rows]]

    def group_by_endpoint(self, rows: Rows) -> NDArray[np.uint32]:
        """Return a dense code for the target and service of each of `rows`."""
        return factorize_columns(self.contacts.target[rows], self.contacts.service[rows])

    def compute_spans(self, rows: Rows) -> Floats:
        """Return the seconds from the first to the last time of each of `rows`."""
        first, last = self.contacts.first[rows], self.contacts.last[rows]
        return np.where(first == NO_TIME, 0, last - first) / SECOND

    def is_forwarded(self, rows: Rows) -> Mask:
        """Return whether one client explains each of `rows`, as with a resolver's queries."""
        contacts = self.contacts
        if not is_enabled("relay"):
            return np.zeros(len(rows), bool)
        is_source = np.zeros(len(self.hosts), bool)
        is_source[contacts.source[rows]] = True
        inbound = np.flatnonzero(is_source[contacts.target])
        received = look_up_max(
            [contacts.source[rows], contacts.service[rows]],
            [contacts.target[inbound], contacts.service[inbound]],
            contacts.count[inbound],
        )
        is_outbound = self.is_external[contacts.target[rows]]
        min_counts = (_MIN_FORWARDED_FRACTION * contacts.count[rows]).clip(_MIN_FORWARDED_COUNT)
        return is_outbound & (received >= min_counts)


@dataclass(frozen=True, eq=False)
class UsageHistory:
    """A baseline, cut into periods so that each later period can be scored like a window."""

    usage: Usage
    periods: NDArray[np.int64]
    """For each contact, the period in which it began."""
    period_count: int
    first_periods: Floats
    """For each host, the first period in which it was a source; infinite if there is none."""

    @property
    def period_duration(self) -> float:
        return self.usage.duration / self.period_count

    def is_replayable(self, rows: Rows) -> Mask:
        """Return whether each of `rows` began after the first period of its source."""
        return np.asarray(self.periods[rows] > self.first_periods[self.usage.get_sources(rows)])


def get_usage(window: Window) -> tuple[Usage, UsageHistory | None]:
    """Return the usage of `window`, which has contacts, and that of its baseline if it has too."""
    return window.get_cached(_build_usage)


def _build_usage(window: Window) -> tuple[Usage, UsageHistory | None]:
    logs: list[tuple[Traffic, NDArray[np.integer]]] = [(window, np.arange(window.graph.n))]
    if window.baseline is not None and window.baseline.contacts:
        numbering = get_numbering(window)
        logs = [(window, numbering.hosts), (window.baseline, numbering.baseline_hosts)]
    # A subnet's key starts with the IP version, so it differs from every host's index.
    keys = [np.where(_is_external(x), x.subnets, hosts.astype(np.uint64)) for x, hosts in logs]
    codes = factorize_labels([np.concatenate(keys)])
    prefixes = np.split(codes.indices, [window.graph.n])
    prevalence = np.zeros(len(codes.labels), np.intp)
    service_ids: dict[str | None, int] = {}
    parts = []
    for (traffic, hosts), prefix_codes in zip(logs, prefixes, strict=False):
        contacts = traffic.contacts
        assert contacts is not None
        counts = count_clients(contacts.source, prefix_codes[contacts.target], len(prevalence))
        np.maximum(prevalence, counts, out=prevalence)
        is_request = traffic.is_request
        ids = np.array([service_ids.setdefault(x, len(service_ids)) for x in contacts.services])
        parts.append((contacts, is_request, ids, hosts, _is_external(traffic), prefix_codes))
    current, *earlier = (Usage(*part, prevalence[part[-1]]) for part in parts)
    if not earlier:
        return current, None
    [usage] = earlier
    periods, period_count, _ = get_periods(window)
    first_periods = np.full(len(get_numbering(window).labels), math.inf)
    np.minimum.at(first_periods, usage.hosts[usage.contacts.source], periods.astype(np.float64))
    return current, UsageHistory(usage, periods, period_count, first_periods)


def _is_external(traffic: Traffic) -> Mask:
    return ~traffic.is_internal & (traffic.subnets != 0)


def factorize_columns(*columns: NDArray[np.integer]) -> NDArray[np.uint32]:
    """Return a dense code for each distinct row of `columns`, whose values fit in 32 bits."""
    codes = np.zeros(len(columns[0]), np.uint32)
    for column in columns if len(codes) else ():
        codes = factorize_labels([pack_pairs(codes, column)]).indices
    return codes


def look_up_max(
    queries: list[NDArray[Any]], keys: list[NDArray[Any]], values: NDArray[Any], default: float = 0
) -> Floats:
    """Return, for each row of `queries`, the maximum of `default` and its `values` in `keys`."""
    query_count = len(queries[0])
    # A few queries are common, and need not factorize all the keys.
    rows = np.flatnonzero(np.isin(keys[0], queries[0], kind="table"))
    keys, values = [column[rows] for column in keys], values[rows]
    codes = factorize_columns(*map(np.concatenate, zip(queries, keys, strict=True)))
    maxima = np.full(len(codes), default, np.float64)
    np.maximum.at(maxima, codes[query_count:], values.astype(np.float64))
    return maxima[codes[:query_count]]
