"""For flow logs: the period in which each host first contacted each target on each service.

The baseline is cut into periods, and the current window is one more. One sort serves all of them.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from botsieve._support.times import DAY
from botsieve.detection.arrays import Mask
from botsieve.detection.window import Window
from botsieve.graph.contacts import NO_TIME, Contacts, Times
from botsieve.graph.labels import Indices

from .numbering import compute_target_keys, get_numbering

_CLOCK_ERROR_QUANTILE = 0.001
"""This fraction of the times at each end is clipped, so that a wrong clock adds no periods."""


@dataclass(frozen=True, eq=False)
class ServiceHistory:
    contacts: Contacts
    """Both logs' contacts, from hosts of the `Numbering` to target keys. `first` is a period."""
    current_period: int
    """The period of the contacts that only the window has. The baseline's count up from 0."""
    duration_ratio: float
    """The duration of the window divided by that of a period; at least 1."""
    target_keys: Indices
    """For each vertex of the window: its key from `compute_target_keys`."""
    is_external: Mask
    """For each target key."""
    subnets: Indices
    """For each host, a code for its subnet."""
    active_host_count: int
    """The number of sources in the window."""


def pool_periods(history: ServiceHistory, length: int) -> ServiceHistory:
    """Return `history` with `length` periods in each, so the window and the last ones are one."""
    last = history.current_period // length
    periods = last - (history.current_period - history.contacts.first) // length
    return replace(history, contacts=replace(history.contacts, first=periods), current_period=last)


def has_service_history(window: Window) -> bool:
    """Return whether `window` and its baseline both have addresses and services."""
    return all(
        x is not None and x.addresses is not None and x.contacts and x.contacts.has_services
        for x in (window, window.baseline)
    )


def build_service_history(window: Window, skipped_rows: NDArray[np.intp]) -> ServiceHistory:
    """Merge the contacts of the baseline with those of `window`, other than its `skipped_rows`.

    It requires `has_service_history`.
    """
    baseline, numbering = window.baseline, get_numbering(window)
    assert baseline is not None
    assert baseline.contacts is not None
    assert window.contacts is not None
    keys, subnets, is_internal = compute_target_keys(window, numbering)
    periods, period_count, ratio = get_periods(window)

    is_counted = window.is_request.copy()
    is_counted[skipped_rows] = False
    service_codes: dict[str | None, int] = {}
    parts = []
    for contacts, hosts, first, is_kept in (
        (baseline.contacts, numbering.baseline_hosts, periods, baseline.is_request),
        (window.contacts, numbering.hosts, np.full(len(is_counted), period_count), is_counted),
    ):
        codes = [service_codes.setdefault(x, len(service_codes)) for x in contacts.services]
        services = np.array(codes, np.uint32)[contacts.service]
        columns = hosts[contacts.source], keys[hosts][contacts.target], services, first
        parts.append([column[is_kept] for column in columns])
    sources, targets, services, first = map(np.concatenate, zip(*parts, strict=True))
    merged = Contacts.from_rows(
        sources,
        targets,
        service=services,
        services=[*service_codes],
        first=first,
        keeps_timing=False,
    )
    is_external = np.append(~is_internal, np.ones_like(is_internal))
    return ServiceHistory(
        merged,
        period_count,
        ratio,
        keys[numbering.hosts],
        is_external,
        subnets,
        int(window.is_initiator.sum()),
    )


def get_periods(window: Window) -> tuple[NDArray[np.int64], int, float]:
    """Return `assign_periods` for the contacts of `window` and of its baseline."""
    return window.get_cached(_assign_window_periods)


def _assign_window_periods(window: Window) -> tuple[NDArray[np.int64], int, float]:
    assert window.contacts is not None
    assert window.baseline is not None
    assert window.baseline.contacts is not None
    return assign_periods(window.baseline.contacts.first, window.contacts.first)


def assign_periods(
    baseline_times: Times, current_times: Times
) -> tuple[NDArray[np.int64], int, float]:
    """Return each baseline time's period, the number of periods, and the `duration_ratio`.

    A period is as long as the current window and at least a day, the cycle of most activity. A
    baseline that is shorter than two such periods is halved, so that one half predicts the other.
    """
    start, end = _find_time_range(baseline_times)
    if start == end:
        return np.zeros(len(baseline_times), np.int64), 1, 1.0
    duration = int(np.ptp(_find_time_range(current_times)))
    count = max(round((end - start) / max(duration, DAY)), 2)
    length = (end - start) // count + 1
    return (baseline_times.clip(start, end) - start) // length, count, max(duration / length, 1)


def _find_time_range(times: Times) -> tuple[int, int]:
    if not len(times := times[times != NO_TIME]):
        return 0, 0
    quantiles = [_CLOCK_ERROR_QUANTILE, 1 - _CLOCK_ERROR_QUANTILE]
    start, end = np.quantile(times, quantiles, method="nearest")
    return int(start), int(end)
