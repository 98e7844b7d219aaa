"""Lockstep: each burst of edges to an item becomes an item of its own, for the block search."""

from dataclasses import dataclass

import numpy as np

from botsieve._support.times import SECOND
from botsieve.detection.arrays import Vertices
from botsieve.detection.search.blocks import MIN_ITEM_DEGREE, Block, Incidence, Matrix
from botsieve.graph.contacts import NO_TIME, Contacts, Times

_MIN_RATE_RATIO = 10
"""In a burst, an item gains edges at this multiple of its mean rate."""


@dataclass(frozen=True, eq=False)
class Bursts:
    """Burst b is the column `n + b` of an incidence matrix that has n vertices."""

    contacts: Contacts
    n: int
    rows: Vertices
    """The contacts that are in a burst."""
    burst_indices: Vertices
    """For each of `rows`."""
    items: Vertices
    starts: Times
    ends: Times

    @classmethod
    def from_contacts(cls, contacts: Contacts, edges: Matrix) -> Bursts:
        """Find the bursts among the timed `contacts` that are in `edges`."""
        assert contacts.period is not None
        is_candidate = edges[contacts.source.astype(np.intp), contacts.target.astype(np.intp)] > 0
        rows = np.flatnonzero(is_candidate & (contacts.first != NO_TIME))
        rows = rows[np.lexsort((contacts.first[rows], contacts.target[rows]))]
        items, times = contacts.target[rows].astype(np.intp), contacts.first[rows]
        duration = contacts.period[1] - contacts.period[0]
        # Equal times are only known to be within the clock's resolution, which may be a day.
        resolution = np.diff(np.unique(times)).min(initial=duration)
        lag = MIN_ITEM_DEGREE - 1
        max_spans = lag * duration / (_MIN_RATE_RATIO * np.bincount(items)[items[lag:]])
        is_short = times[lag:] - times[:-lag] + resolution < max_spans
        run_starts = np.flatnonzero(is_short & (items[lag:] == items[:-lag]))
        has_next = np.zeros(len(rows), bool)
        for offset in range(lag):
            has_next[run_starts + offset] = True
        has_previous = np.roll(has_next, 1)
        is_first, is_last = has_next & ~has_previous, has_previous & ~has_next
        is_in_burst = has_next | has_previous
        indices = is_first.cumsum()[is_in_burst] - 1
        columns = items[is_first], times[is_first], times[is_last]
        return cls(contacts, edges.shape[0], rows[is_in_burst], indices, *columns)

    def build_incidence(self, context: Matrix) -> Incidence:
        """Return the edges to the bursts, in a copy of `context` that has a column for each."""
        import scipy.sparse

        def to_matrix(columns: Vertices) -> Matrix:
            entries = np.ones(len(self.rows)), (self.contacts.source[self.rows], columns)
            return scipy.sparse.csr_array(entries, (self.n, self.n + len(self.items)))

        edges, widened = to_matrix(self.n + self.burst_indices), context.copy()
        widened.resize(edges.shape)
        return Incidence(edges, widened + edges - to_matrix(self.items[self.burst_indices]))

    def get_items(self, block: Block) -> Vertices:
        return self.items[block.items - self.n]

    def get_max_seconds(self, block: Block) -> float:
        bursts = block.items - self.n
        return float((self.ends[bursts] - self.starts[bursts]).max() / SECOND)

    def predict_edge_count(self, block: Block) -> float:
        """Return the edges that `block` would have because its accounts were active then anyway.

        Accounts that sign up on one day all rate the popular items on that day, and much else.
        """
        contacts, bursts, items = self.contacts, block.items - self.n, self.get_items(block)
        rows = contacts.find_rows(block.accounts)
        times = np.sort(contacts.first[rows[~np.isin(contacts.target[rows], items)]])
        counts = times.searchsorted(self.ends[bursts], "right")
        counts -= times.searchsorted(self.starts[bursts])
        return float(counts @ np.bincount(contacts.target)[items] / len(contacts))
