"""Some new edges, with the features that the edges before them give each one.

Each endpoint of an edge is a choice of partner: which target did this source pick, and which source
came to this target? Arrays over endpoints have shape (2, m), with the sources first. A *row* is a
host in one role, source or target, at index ``host * role_count + role``. Without direction there
is one role.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.detection.arrays import Floats, Mask
from botsieve.graph.keys import compute_stable_order
from botsieve.graph.labels import Indices

from .edge_list import NO_REPLY, EdgeList
from .history import History

type Floats32 = NDArray[np.float32]


class Component(IntEnum):
    """The mixture components: distributions from which a host draws a new partner."""

    UNIFORM = 0
    DEGREE = 1
    """In proportion to the partner's old edges in its role."""
    SHORT_TERM = 2
    LONG_TERM = 3
    """Like `DEGREE`, with exponential decay."""
    OPPOSITE_DEGREE = 4
    OPPOSITE_LONG_TERM = 5
    """Like `DEGREE` and `LONG_TERM`, in the partner's other role."""
    NEW_HOST = 6
    ACTIVE = 7
    """Uniform over the hosts that have other edges in the window."""
    REPEATS = 8
    """In proportion to the partner's old edges that are in use in the window."""
    TWO_STEPS = 9
    TWO_STEPS_FROM_NEW = 10
    THREE_STEPS = 11
    THREE_STEPS_FROM_NEW = 12
    """Random walks over old edges, whose first step is an old edge or another new one."""
    TRENDING = 13
    OPPOSITE_TRENDING = 14
    """In proportion to the partner's other new edges, in its role and in the other."""


WALKS = slice(Component.TWO_STEPS, Component.TRENDING)
TRENDS = slice(Component.TRENDING, None)
_WALK_COUNT = WALKS.stop - WALKS.start
_LONG_HALF_LIFE = 6
"""In windows, so about a week of daily ones. The short half-life is one window."""
_MAX_HALF_LIVES = 8
"""Older edges have a negligible weight, and are not read."""
_RATE_WEIGHTS = {
    True: {
        Component.SHORT_TERM: 0.35,
        Component.LONG_TERM: 0.4,
        Component.DEGREE: 0.2,
        Component.UNIFORM: 0.05,
    },
    False: {Component.DEGREE: 0.9, Component.UNIFORM: 0.1},
}
"""A host's expected fraction of the new edges, with times and without. The count model fits the
error."""
_MAX_WALK_STEPS, _MIN_HUB_DEGREE = 20_000_000, 16
"""The walks skip the largest hubs to stay within this work."""
_MAX_FLOW_LOG_WALK_STEPS = 4_000_000
"""In a flow log every client is a hub of sites, and walks through it predict little."""
_THIRD_STEP_SAMPLE_SIZE = 32
_MIN_BENIGN_FRACTION = 1 / 4
"""If nearly all new edges are bots', the few others must not look like a trend."""


@dataclass(frozen=True, eq=False)
class EdgeWindow:
    edges: EdgeList
    role_count: int
    rows: NDArray[np.intp]
    """Shape (2, m): the row of each endpoint."""
    counts: NDArray[np.intp]
    """Each row's number of edges in this window."""
    expected_counts: Floats
    """The number that each row's earlier edges predict; 0 for a new row."""
    is_new_row: Mask
    """Whether each row has no earlier edge."""
    is_replied: Mask
    """Shape (m,): whether the target contacted the source within the window."""
    probabilities: Floats32
    """Shape (2, m, components before `TRENDS`): the probability of drawing this partner."""
    novel_masses: Floats32
    """The same shape: the probability of drawing any host that is not yet a neighbor."""

    @classmethod
    def from_edges(
        cls, history: History, earlier: EdgeList, edges: EdgeList, benign_count: float
    ) -> EdgeWindow:
        """Compute the features of `edges` from `earlier`, expecting `benign_count` benign edges."""
        n, role_count, endpoints = history.n, 1 + history.is_directed, edges.endpoints
        rows = endpoints.astype(np.intp) * role_count
        rows[1] += role_count - 1
        counts = np.bincount(rows.ravel(), minlength=n * role_count)
        if edges is history.new:
            repeats, is_replied = history.repeat_counts.astype(float), edges.reply_time != NO_REPLY
            graph = history.old_graph
        else:
            repeats = _estimate_repeat_counts(history, earlier, edges)
            is_replied = edges.reply_time <= edges.first[-1]
            graph = _core.Graph.from_indices(n, earlier.source, earlier.target)[0]
        table, is_new_row = _tabulate_components(earlier, counts, repeats, role_count, benign_count)
        weights = _RATE_WEIGHTS[history.has_times]
        expected = table[:, [*weights]] @ [*weights.values()] * (benign_count * 2 / role_count)
        expected[is_new_row] = 0

        probabilities = np.empty((*endpoints.shape, WALKS.stop), np.float32)
        masses = np.empty_like(probabilities)
        probabilities[..., : WALKS.start] = table.astype(np.float32).take(rows[::-1], axis=0)
        # The edge itself does not make its partner active.
        is_active = counts.reshape(n, role_count).sum(axis=1) > 1
        activity = np.where(is_active, 1, np.minimum(repeats, 1))
        probabilities[..., Component.ACTIVE] *= activity[endpoints[::-1]]
        for side in range(2):
            partners = np.ascontiguousarray(table[(1 - side) % role_count :: role_count])
            hosts = np.flatnonzero(np.bincount(endpoints[side])).astype(np.uint32)
            known = _core.novelty.sum_neighbor_rows(graph, hosts, partners) + partners[hosts]
            novel = np.zeros(partners.shape, np.float32)
            novel[hosts] = partners.sum(axis=0) - known
            masses[side, :, : WALKS.start] = novel.take(endpoints[side], axis=0)
        max_steps = _MAX_FLOW_LOG_WALK_STEPS if history.has_services else _MAX_WALK_STEPS
        max_degree = _find_max_walk_degree(graph, endpoints, max_steps)
        probabilities[..., WALKS], masses[..., WALKS] = _compute_walks(graph, edges, max_degree)
        np.maximum(masses, probabilities, out=masses)
        return cls(
            edges, role_count, rows, counts, expected, is_new_row, is_replied, probabilities, masses
        )

    @property
    def n(self) -> int:
        return len(self.counts) // self.role_count

    @cached_property
    def is_new_host(self) -> Mask:
        """Shape (n,): whether each host has no earlier edge in any role."""
        return np.asarray(self.is_new_row.reshape(-1, self.role_count).all(axis=1))

    def compute_trend_probabilities(
        self, indices: NDArray[np.intp], bot_fractions: Floats | None = None
    ) -> Floats:
        """Return the (2, k, 2) probabilities under `TRENDS` for the edges at `indices`.

        `bot_fractions` of each of those edges is attributed to bots, and is no part of a trend.
        """
        partners = self.rows.take(indices, axis=1)[::-1]
        fractions = np.zeros(len(indices)) if bot_fractions is None else bot_fractions
        bot_counts = np.bincount(partners.ravel(), np.tile(fractions, 2), len(self.counts))
        counts = self.counts - bot_counts
        same = np.maximum(counts[partners] - (1 - fractions), 0)
        opposite = counts[partners ^ 1] if self.role_count == 2 else same
        total = max(len(self.edges) - fractions.sum(), len(self.edges) * _MIN_BENIGN_FRACTION)
        return np.asarray(np.stack([same, opposite], axis=-1) / (total * 2 / self.role_count))


def compute_hub_walk_probabilities(history: History, edges: EdgeList) -> Floats32:
    """Return the (2, k) probabilities of a few new `edges` under `TWO_STEPS`, with no work limit.

    The walks skip only hubs above the structural cutoff √(2m), whose neighbors are unrelated.
    """
    graph = history.old_graph
    return _compute_walks(graph, edges, math.isqrt(2 * graph.m))[0][..., 0]


def _estimate_repeat_counts(history: History, earlier: EdgeList, edges: EdgeList) -> Floats:
    """Return how many of each host's `earlier` edges were in use while `edges` arrived.

    A contact stores only its first time, last time and count, so the rest are spread uniformly.
    """
    if not history.has_times:
        return _sum_by_row(earlier, history.n, 1) * history.repeated_fraction
    start, end = edges.first[[0, -1]].astype(float)
    live = earlier[np.flatnonzero(earlier.last >= edges.first[0])]
    rates = np.maximum(live.count - 2, 0) * (end - start) / (live.last + 1.0 - live.first)
    return _sum_by_row(live, history.n, 1, np.where(live.last <= end, 1, -np.expm1(-rates)))


def _sum_by_row(edges: EdgeList, n: int, role_count: int, weights: Floats | None = None) -> Floats:
    sums = np.column_stack([np.bincount(side, weights, n) for side in (edges.source, edges.target)])
    return np.asarray(sums.ravel() if role_count == 2 else sums.sum(axis=1), np.float64)


def _tabulate_components(
    earlier: EdgeList,
    counts: NDArray[np.intp],
    repeats: NDArray[np.number],
    role_count: int,
    window_size: float,
) -> tuple[Floats, Mask]:
    """Return each row's probability under each component before `WALKS`, and whether it is new."""
    n = len(counts) // role_count

    def sum_decayed(half_life: float) -> Floats:
        length = min(len(earlier), int(half_life * _MAX_HALF_LIVES) + 1)
        weights = np.exp2(np.arange(-length, 0) / half_life)
        return _sum_by_row(earlier[-length:], n, role_count, weights)

    def swap_roles(values: NDArray[np.number]) -> NDArray[np.number]:
        return values.reshape(-1, role_count)[:, ::-1].ravel()

    degrees = _sum_by_row(earlier, n, role_count)
    long_term = sum_decayed(window_size * _LONG_HALF_LIFE)
    is_known, repeats = degrees + swap_roles(degrees) > 0, np.repeat(repeats, role_count)
    columns = {
        Component.UNIFORM: is_known,
        Component.DEGREE: degrees,
        Component.SHORT_TERM: sum_decayed(window_size),
        Component.LONG_TERM: long_term,
        Component.OPPOSITE_DEGREE: swap_roles(degrees),
        Component.OPPOSITE_LONG_TERM: swap_roles(long_term),
        Component.NEW_HOST: ~is_known & (counts > 0),
        Component.ACTIVE: np.minimum(repeats + counts + swap_roles(counts), 1),
        Component.REPEATS: repeats,
    }
    table = np.column_stack([columns[component] for component in sorted(columns)])
    by_role = table.reshape(n, role_count, -1)
    totals = by_role.sum(axis=0)
    by_role /= np.where(totals > 0, totals, 1)
    return table, degrees == 0


def _find_max_walk_degree(graph: _core.Graph, endpoints: Indices, max_steps: int) -> int:
    """Return the highest degree through which two-step walks take `max_steps` in total."""
    degrees, new_degrees = graph.degrees(), np.bincount(endpoints.ravel(), minlength=graph.n)
    steps = np.bincount(degrees, degrees * (degrees + new_degrees.astype(float))).cumsum()
    return max(int(steps.searchsorted(max_steps)) - 1, _MIN_HUB_DEGREE)


def _compute_walks(
    graph: _core.Graph, edges: EdgeList, max_degree: int
) -> tuple[Floats32, Floats32]:
    """Return the probabilities and the novel masses of `WALKS` over `graph`, each (2, m, 4)."""
    new_graph = _core.Graph.from_indices(graph.n, edges.source, edges.target)[0]
    hosts, partners = edges.endpoints.ravel(), edges.endpoints[::-1].ravel()
    order = compute_stable_order(hosts)
    walks = np.empty((len(hosts), 2 * _WALK_COUNT), np.float32)
    walks[order] = _core.novelty.compute_walk_probabilities(
        graph, new_graph, hosts[order], partners[order], max_degree, _THIRD_STEP_SAMPLE_SIZE
    )
    by_endpoint = walks.reshape(2, len(edges), 2 * _WALK_COUNT)
    return by_endpoint[..., :_WALK_COUNT], by_endpoint[..., _WALK_COUNT:]
