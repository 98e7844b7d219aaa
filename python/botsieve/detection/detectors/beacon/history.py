"""What a baseline explains: targets that the network already called persistently."""

from collections.abc import Iterator

import numpy as np

from botsieve.detection.arrays import Mask
from botsieve.detection.models.usage import Rows, Usage, UsageHistory, look_up_max

from .calls import MIN_CONNECTED_SECONDS, Activity, measure_activity

_MAX_GROWTH = 10
"""A baseline explains up to this many times the calls that it holds."""


class BeaconHistory:
    def __init__(self, history: UsageHistory) -> None:
        self._history, self._activity = history, measure_activity(history.usage)

    def is_known(self, usage: Usage, activity: Activity) -> Mask:
        """Return whether the baseline explains each contact of the window's `activity`."""
        earlier = self._activity
        growth = _MAX_GROWTH * max(usage.duration / self._history.usage.duration, 1)
        # One visit to a site, however many connections it took, does not explain a beacon.
        min_extents = np.minimum(activity.extents / growth, MIN_CONNECTED_SECONDS)
        is_known = np.zeros(len(activity.rows), bool)
        for queries, keys in self._pair_keys(usage, activity.rows):
            is_as_active = growth * look_up_max(queries, keys, earlier.amounts) >= activity.amounts
            is_known |= is_as_active & (look_up_max(queries, keys, earlier.extents) >= min_extents)
        return is_known

    def find_new_activity(self) -> Activity:
        """Return the baseline's contacts that no earlier period of it explains."""
        history, rows = self._history, self._activity.rows
        periods, is_new = history.periods[rows], history.is_replayable(rows)
        for queries, keys in self._pair_keys(history.usage, rows):
            is_new &= periods <= -look_up_max(queries, keys, -periods, -np.inf)
        return self._activity.filter_rows(is_new)

    def _pair_keys(self, usage: Usage, rows: Rows) -> Iterator[tuple[list[np.ndarray], ...]]:
        earlier_keys = _list_keys(self._history.usage, self._activity.rows)
        return zip(_list_keys(usage, rows), earlier_keys, strict=True)


def _list_keys(usage: Usage, rows: Rows) -> list[list[np.ndarray]]:
    """Return two keys: a CDN moves a target within its prefix, and DHCP renumbers a source."""
    targets, services = usage.contacts.target[rows], usage.get_services(rows)
    return [
        [usage.get_sources(rows), usage.prefixes[targets], services],
        [usage.hosts[targets], services],
    ]
