"""Searches a sparse matrix of accounts by items for dense blocks of any width."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from botsieve.detection.arrays import Floats, Mask, Vertices
from botsieve.graph.keys import concatenate_ranges

type Matrix = Any
"""A `scipy.sparse.csr_array` of ones."""

MIN_ACCOUNTS, MIN_ITEMS = 10, 2
MIN_ITEM_DEGREE = 5
_SEEDS_PER_RANKING, _MAX_ITERATIONS, _EM_STEP_COUNT = 40, 8, 2
_MAX_DEGREE_RATIO = 3
"""A block's items have at most this multiple of its seed's degree, which leaves camouflage out."""
_MIN_PAIR_BUDGET, _PAIRS_PER_EDGE = 4_000_000, 8
"""The number of pairs of one account's items that seeding counts, in all and for each edge."""
_MAX_DENSITY = 0.9
"""A member of a complete block may still lack an edge."""


@dataclass(frozen=True, eq=False)
class Side:
    """The accounts or the items. Each is a row of `edges`."""

    edges: Matrix
    degrees: Floats
    """In the context."""

    def list_neighbors(self, rows: Vertices) -> tuple[Vertices, Vertices]:
        """Return the edges of `rows`, as indices into `rows` and the neighbors."""
        starts = self.edges.indptr[rows].astype(np.intp)
        sizes = self.edges.indptr[rows + 1] - starts
        neighbors = self.edges.indices[concatenate_ranges(starts, sizes)]
        return np.arange(len(rows)).repeat(sizes), neighbors.astype(np.intp)

    def count_neighbors(self, rows: Vertices) -> tuple[Vertices, Vertices]:
        """Return the neighbors of `rows`, and the number of edges from `rows` to each."""
        return np.unique(self.list_neighbors(rows)[1], return_counts=True)

    @cached_property
    def volume(self) -> float:
        return float(self.degrees.sum())

    @cached_property
    def active_count(self) -> int:
        return int(np.count_nonzero(self.degrees))


@dataclass(frozen=True, eq=False)
class Block:
    accounts: Vertices
    items: Vertices
    edge_count: int

    @property
    def cell_count(self) -> int:
        return len(self.accounts) * len(self.items)

    @cached_property
    def _item_set(self) -> frozenset[int]:
        return frozenset(self.items.tolist())

    def is_similar(self, other: Block) -> bool:
        common_count = len(self._item_set & other._item_set)
        return common_count > 3 / 4 * max(len(self.items), len(other.items))


class Incidence:
    """The `edges` that a block may consist of, and the `context` of all edges that has them."""

    def __init__(self, edges: Matrix, context: Matrix) -> None:
        self.context = context
        self.accounts = Side(edges, context.sum(axis=1))
        self.items = Side(edges.T.tocsr(), context.sum(axis=0))
        self._account_weights: Floats = self.accounts.degrees.clip(1) ** -0.5
        """A heavy user shares items by chance, so it counts for less in an overlap."""
        self._accounts_by_exponent: dict[int, Side] = {}

    def find_blocks(self) -> list[Block]:
        """Grow a block from each of the best seed items that is typical of no earlier block."""
        scores = self._score_seeds()
        blocks: list[Block] = []
        for ranking in [*scores] * _SEEDS_PER_RANKING:
            if ranking[seed := int(ranking.argmax())] <= 0:
                break
            scores[:, seed] = 0
            if (block := self._grow_block(seed, blocks)) is not None:
                # A large community also takes in, weakly, the items of a ring of its accounts.
                items, counts = self.accounts.count_neighbors(block.accounts)
                fraction = block.edge_count / self.items.degrees[block.items].sum()
                is_typical = counts >= 3 / 4 * fraction * self.items.degrees[items]
                scores[:, np.intersect1d(items[is_typical], block.items)] = 0
                blocks.append(block)
        return [x for x in blocks if len(x.accounts) >= MIN_ACCOUNTS and len(x.items) >= MIN_ITEMS]

    def _score_seeds(self) -> Floats:
        """Score each item by the accounts that it shares with items of its degree; shape (2, n).

        The first row favors many weak overlaps, as in a wide block, and the second a few strong.
        """
        edge_counts: Vertices = np.diff(self.items.edges.indptr)
        order: Vertices = np.flatnonzero(edge_counts >= MIN_ITEM_DEGREE)
        ranks: Vertices = np.argsort(self.items.degrees[order], kind="stable")
        order = order[ranks]
        degrees: Floats = self.items.degrees[order]
        rarest: Matrix = self.items.edges[order].T.tocsr()
        budget: int = max(_MIN_PAIR_BUDGET, _PAIRS_PER_EDGE * int(rarest.nnz))
        _truncate_rows(rarest, budget)
        by_item: Matrix = rarest.T.tocsr()
        # One product gives both the number of shared accounts and their total weight.
        by_item.data = 1 + 1j * self._account_weights[by_item.indices]
        scores: Floats = np.zeros((2, len(edge_counts)))
        batches: list[Vertices] = np.array_split(np.arange(len(order)), budget // _MIN_PAIR_BUDGET)
        for rows in batches:
            items: Vertices = order[rows]
            scores[:, items] = _sum_overlaps(by_item[rows] @ rarest, rows, degrees)
        return scores

    def _grow_block(self, seed: int, earlier: list[Block]) -> Block | None:
        """Alternate between the items and the accounts until neither changes.

        Return None if the block vanishes, or approaches one of the `earlier` ones.
        """
        max_degree = _MAX_DEGREE_RATIO * self.items.degrees[seed]
        rare_accounts = self._restrict_degrees(max_degree)
        accounts = self.items.count_neighbors(np.array([seed]))[0]
        rows, neighbors = self.accounts.list_neighbors(accounts)
        items, columns, counts = np.unique(neighbors, return_inverse=True, return_counts=True)
        # Start with the items that overlap most with the seed, which itself ranks first.
        overlaps: Floats = np.bincount(columns, self._account_weights[accounts][rows]) / counts
        overlaps *= (counts - 1) / np.maximum(self.items.degrees[items], len(accounts))
        overlaps[self.items.degrees[items] > max_degree] = 0
        highest = np.sort(np.append(overlaps, [0, 0]))[::-1]
        is_kept = overlaps > max(highest[1] / 4, highest[2] / 2)
        block = Block(accounts, items[is_kept], int(counts[is_kept].sum()))
        for _ in range(_MAX_ITERATIONS):
            if len(block.items) < MIN_ITEMS or any(map(block.is_similar, earlier)):
                return None
            previous = block
            accounts, _ = _select_vertices(
                (rare_accounts, block.accounts), (self.items, block.items), rare_accounts.volume
            )
            if len(accounts) < 2:
                return None
            items, edge_count = _select_vertices(
                (self.items, block.items),
                (rare_accounts, accounts),
                rare_accounts.volume,
                max_degree,
            )
            block = Block(accounts, items, edge_count)
            is_stable = (edge_count, block.cell_count) == (previous.edge_count, previous.cell_count)
            # The best-known items form a block of most accounts, which is slow to converge.
            if is_stable or 2 * len(accounts) > self.accounts.active_count:
                break
        return block if len(block.items) else None

    def _restrict_degrees(self, max_degree: float) -> Side:
        """Return the accounts, with degrees that count only the items of about `max_degree`.

        A heavy user has far more of the rare items than its share of all edges predicts.
        """
        if (exponent := math.ceil(math.log2(max_degree))) not in self._accounts_by_exponent:
            degrees = self.context @ (self.items.degrees <= 2**exponent)
            self._accounts_by_exponent[exponent] = Side(self.accounts.edges, degrees)
        return self._accounts_by_exponent[exponent]

    def find_omitted_items(self, block: Block) -> Vertices:
        """Return the items that are too popular for `block`, but gain as many edges from it."""
        items, counts = self.accounts.count_neighbors(block.accounts)
        outer_fraction = (counts.sum() - block.edge_count) / self.context.nnz
        excess: Floats = counts - outer_fraction * (self.items.degrees[items] - counts)
        ratios: Floats = excess * len(block.items) / block.edge_count
        return items[(ratios > 1 / 3) & (ratios < 2)]

    def get_inner_edges(self, block: Block) -> Matrix:
        return self.accounts.edges[block.accounts][:, block.items]

    def predict_edge_count(self, block: Block) -> float:
        """Return the number of edges in `block` that the rest of the context predicts.

        Each edge of its accounts ends where a random walk of three steps outside the block does,
        which follows the tastes of similar accounts, or else in proportion to popularity.
        """
        inner = self.get_inner_edges(block)
        account_degrees, item_degrees = self.accounts.degrees.copy(), self.items.degrees.copy()
        account_degrees[block.accounts] -= inner.sum(axis=1)
        item_degrees[block.items] -= inner.sum(axis=0)
        weights = self.context[block.accounts].sum(axis=0)
        weights[block.items] -= inner.sum(axis=0)
        weights /= item_degrees.clip(1)
        visits = self.context @ weights
        visits[block.accounts] -= inner @ weights[block.items]
        visits /= account_degrees.clip(1)
        arrivals = (visits @ self.context)[block.items].sum()
        arrivals -= (visits[block.accounts] @ inner).sum()
        account_volume = account_degrees[block.accounts].sum() + len(block.accounts)
        item_volume = item_degrees[block.items].sum() + len(block.items)
        return float(max(arrivals, account_volume * item_volume / self.context.nnz))

    def compute_evidence(
        self, block: Block, expected_count: float, *, follows_degrees: bool
    ) -> float:
        """Return the log-likelihood ratio of `block`, minus the log of the number of such sets.

        The `expected_count` benign edges are spread evenly, or by the degrees outside the block.
        """
        rates: Floats = np.full(block.edge_count, expected_count / block.cell_count)
        if follows_degrees:
            inner = self.get_inner_edges(block)
            rows, columns = inner.nonzero()
            account_degrees: Floats = self.accounts.degrees[block.accounts] - inner.sum(axis=1) + 1
            item_degrees: Floats = self.items.degrees[block.items] - inner.sum(axis=0) + 1
            rates *= account_degrees[rows] / account_degrees.mean()
            rates *= item_degrees[columns] / item_degrees.mean()
        rates = -np.expm1(-rates)
        probability = _estimate_added_probability(rates, block.cell_count)
        evidence = float(_compute_gains(rates, probability).sum())
        evidence += block.cell_count * math.log1p(-probability)
        for side, size in ((self.accounts, len(block.accounts)), (self.items, len(block.items))):
            evidence -= size * (1 + math.log(side.active_count / size))
        return evidence


def _truncate_rows(matrix: Matrix, budget: int) -> None:
    """Keep the first entries of each row, so that the rows have at most `budget` pairs in all."""
    starts: Vertices = matrix.indptr.astype(np.intp)
    sizes: Vertices = np.diff(starts)
    limit = int(sizes.max(initial=0))
    while True:
        kept_sizes: Floats = np.minimum(sizes, float(limit))
        if float(kept_sizes @ kept_sizes) <= budget:
            break
        limit = 3 * limit // 4
    offsets: Vertices = np.arange(int(matrix.nnz)) - np.repeat(starts[:-1], sizes)
    matrix.data[offsets >= limit] = 0
    matrix.eliminate_zeros()


def _sum_overlaps(shared: Matrix, rows: Vertices, degrees: Floats) -> list[Any]:
    """Return both seed scores of the items at `rows`, from their `shared` accounts."""
    entries: Matrix = shared.tocoo()
    counts: Floats = entries.data.real
    mean_weights: Floats = entries.data.imag / counts
    row: Vertices = entries.row
    column: Vertices = entries.col
    items: Vertices = rows[row]
    larger: Floats = np.maximum(degrees[items], degrees[column])
    overlaps: Floats = (counts - 1) / larger
    overlaps[items == column] = 0
    weak: Floats = overlaps * counts / larger * mean_weights**2
    strong: Floats = overlaps**4 * counts
    return [np.bincount(row, weights, len(rows)) for weights in (weak, strong)]


def _select_vertices(
    own: tuple[Side, Vertices],
    opposite: tuple[Side, Vertices],
    volume: float,
    max_degree: float = math.inf,
) -> tuple[Vertices, int]:
    """Select one side of a block again, given the `opposite` one. Return it and its edge count.

    A block adds edges with one probability to the benign ones, whose rates are from the degrees
    outside it. A vertex belongs if that makes its edges likelier by more than the prior odds.
    """
    (side, members), (other_side, others) = own, opposite
    other_rows, neighbors = other_side.list_neighbors(others)
    vertices, counts = np.unique(neighbors, return_counts=True)
    # A lookup table is several times faster than `return_inverse`, and mostly stays untouched.
    row_by_vertex: Vertices = np.empty(len(side.degrees), np.intp)
    row_by_vertex[vertices] = np.arange(len(vertices))
    rows: Vertices = row_by_vertex[neighbors]
    is_inner: Mask = np.isin(vertices, members, assume_unique=True)[rows]
    inner_count = int(np.count_nonzero(is_inner))
    degrees: Floats = (side.degrees[vertices] - counts).clip(0) + 1
    other_counts: Vertices = np.bincount(other_rows[is_inner], minlength=len(others))
    other_degrees: Floats = (other_side.degrees[others] - other_counts).clip(0) + 1
    other_degrees /= max(volume - inner_count, 0) + side.active_count
    rates: Floats = -np.expm1(-degrees[rows] * other_degrees[other_rows])
    probability = _estimate_added_probability(rates[is_inner], len(members) * len(others))
    gains = _compute_gains(rates, probability)
    log_ratios: Floats = np.bincount(rows, gains) + len(others) * math.log1p(-probability)
    is_kept = log_ratios > max(math.log(side.active_count / len(members)), 0)
    is_kept &= (counts > 1) & (side.degrees[vertices] <= max_degree)
    order = np.flatnonzero(is_kept)[np.argsort(-log_ratios[is_kept], kind="stable")]
    return vertices[order], int(counts[order].sum())


def _estimate_added_probability(rates: Floats, cell_count: int) -> float:
    """Return the probability of an added edge in a cell, given the benign `rates` of the edges."""
    probability = min(len(rates) / cell_count, _MAX_DENSITY)
    for _ in range(_EM_STEP_COUNT):
        added: Floats = probability / (probability + (1 - probability) * rates)
        probability = min(float(added.sum()) / cell_count, _MAX_DENSITY)
    return probability


def _compute_gains(rates: Floats, probability: float) -> Floats:
    """Return each edge's log-likelihood ratio, relative to that of an empty cell."""
    return np.log1p(probability / (1 - probability) / rates)
