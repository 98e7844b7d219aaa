"""Contacts to many targets that have a likely benign cause: file sharing, or an inventory job.

They are no evidence of a scan. The sweep detector lists their sources as leads instead.
"""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import EMPTY_INDICES
from botsieve.detection.filters import is_enabled
from botsieve.detection.window import Window
from botsieve.graph.contacts import ANSWERED, Contacts
from botsieve.graph.keys import compute_sorted_unique

from .baseline.numbering import find_baseline_vertices

type Cause = Literal["file_sharing", "inventory_job"]
type Rows = NDArray[np.intp]

_BULK_BYTES = 1_000_000
"""The peers of a botnet exchange commands and peer lists, which are far smaller."""
_MIN_BULK_PEERS, _MIN_BULK_FRACTION = 10, 0.05
_FIRST_PEER_PORT = 1024
_MIN_INVENTORY_SIZE = 50
_MIN_LIVE_FRACTION = 0.8
"""A scan of a range finds fewer live hosts. The rest of an inventory may have new leases."""


def get_benign_fan_out(window: Window) -> Mapping[Cause, Rows]:
    """Return the ascending rows of the window's contacts that each cause explains."""
    return window.get_cached(_find_benign_fan_out)


def _find_benign_fan_out(window: Window) -> dict[Cause, Rows]:
    assert window.contacts is not None
    return {
        cause: find_rows(window, window.contacts) if is_enabled(cause) else EMPTY_INDICES
        for cause, find_rows in _FINDERS.items()
    }


def is_bulk(contacts: Contacts, rows: Rows | slice) -> NDArray[np.bool_]:
    return contacts.bytes_sent[rows] + contacts.bytes_received[rows] >= _BULK_BYTES


def _find_file_sharing(window: Window, contacts: Contacts) -> Rows:
    """Return the contacts to external peers of the sources that exchange bulk data with many."""

    def select_peers(rows: Rows) -> Rows:
        rows = rows[contacts.ports[contacts.service[rows]] >= _FIRST_PEER_PORT]
        return rows[~window.is_internal[contacts.target[rows]]]

    bulk_rows = select_peers(np.flatnonzero(is_bulk(contacts, slice(None))))
    # A call or a download may use several ports of one server, so each peer counts once.
    bulk_sources = compute_sorted_unique(contacts.pairs[bulk_rows]) >> np.uint64(32)
    bulk_counts = np.bincount(bulk_sources.astype(np.intp))
    rows = select_peers(contacts.find_rows(np.flatnonzero(bulk_counts >= _MIN_BULK_PEERS)))
    sources = contacts.source[rows]
    return rows[bulk_counts[sources] >= _MIN_BULK_FRACTION * np.bincount(sources)[sources]]


def _find_inventory_jobs(window: Window, contacts: Contacts) -> Rows:
    """Return the contacts of new sources that reach the hosts which their subnet already manages.

    A patch server that runs monthly is in no baseline. It works from a list of live hosts, as the
    monitor or the scanner beside it does, where a worm guesses addresses.
    """
    baseline = window.baseline
    if baseline is None or (earlier := baseline.contacts) is None or window.addresses is None:
        return EMPTY_INDICES
    # The extra last elements are for the index -1.
    vertices, has_history = find_baseline_vertices(window), np.append(baseline.is_initiator, False)
    counts = np.bincount(contacts.source[window.is_internal[contacts.target]], minlength=1)
    sources = np.flatnonzero(counts >= _MIN_INVENTORY_SIZE)
    if not len(sources := sources[~has_history[vertices[sources]]]):
        return EMPTY_INDICES
    is_live = has_history.copy()
    is_live[earlier.target[earlier.outcome == ANSWERED]] = True
    jobs = [EMPTY_INDICES]
    for source in sources:
        rows = contacts.find_rows([source])
        rows = rows[window.is_internal[contacts.target[rows]]]
        targets = vertices[compute_sorted_unique(contacts.target[rows])]
        if len(targets) < _MIN_INVENTORY_SIZE or is_live[targets].mean() < _MIN_LIVE_FRACTION:
            continue
        peer_rows = earlier.find_rows(np.flatnonzero(baseline.subnets == window.subnets[source]))
        peer_rows = peer_rows[np.isin(earlier.target[peer_rows], targets)]
        managers = compute_sorted_unique(earlier.pairs[peer_rows]) >> np.uint64(32)
        if np.bincount(managers.astype(np.intp), minlength=1).max() >= len(targets) / 2:
            jobs.append(rows)
    return np.concatenate(jobs)


_FINDERS: dict[Cause, Callable[[Window, Contacts], Rows]] = {
    "file_sharing": _find_file_sharing,
    "inventory_job": _find_inventory_jobs,
}
