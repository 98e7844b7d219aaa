"""Plant rings of accounts in a table of (account, item) pairs, and FRAUDAR's greedy peel."""

import heapq
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

type Pairs = NDArray[np.int64]

YEAR_SECONDS, EPOCH_SECONDS, LOCKSTEP_SECONDS = 365 * 86_400, 1_700_000_000, 600


@dataclass(frozen=True)
class Ring:
    account_count: int
    item_count: int
    density: float
    accounts: Literal["new", "camouflaged", "hijacked"]
    """A camouflaged account is new, and has as many edges again to items drawn by popularity."""
    is_lockstep: bool = False
    """If so, the items are drawn by popularity. Otherwise they are from the less popular half."""

    def __str__(self) -> str:
        shape = f"{self.account_count} x {self.item_count} at {self.density:g}, {self.accounts}"
        return shape + ", lockstep" * self.is_lockstep

    def plant(self, pairs: Pairs, rng: np.random.Generator) -> tuple[Pairs, Pairs, Pairs]:
        """Return the ring's accounts, its pairs, and their times in seconds."""
        items, degrees = np.unique(pairs[:, 1], return_counts=True)
        weights = degrees if self.is_lockstep else degrees <= np.median(degrees)
        targets = rng.choice(items, self.item_count, replace=False, p=weights / weights.sum())
        accounts = pairs.max() + 1 + np.arange(self.account_count)
        if self.accounts == "hijacked":
            accounts = rng.choice(np.unique(pairs[:, 0]), self.account_count, replace=False)
        rows, columns = np.nonzero(rng.random((len(accounts), len(targets))) < self.density)
        added = np.column_stack([accounts[rows], targets[columns]])
        if self.accounts == "camouflaged":
            camouflage = np.column_stack([accounts[rows], rng.choice(pairs[:, 1], len(rows))])
            added = np.vstack([added, camouflage])
        times = sample_times(len(added), rng)
        times[: len(rows)] = sample_times(len(targets), rng)[columns]
        return np.unique(added[:, 0]), added, times + rng.integers(0, LOCKSTEP_SECONDS, len(added))


def sample_times(count: int, rng: np.random.Generator) -> Pairs:
    return EPOCH_SECONDS + rng.integers(0, YEAR_SECONDS, count)


def peel_densest_block(pairs: Pairs) -> Pairs:
    """Return the accounts of FRAUDAR's first block. An edge weighs 1 / log(item degree + 5)."""
    pairs = np.unique(pairs, axis=0)
    accounts, rows = np.unique(pairs[:, 0], return_inverse=True)
    _, columns, degrees = np.unique(pairs[:, 1], return_inverse=True, return_counts=True)
    weights = 1 / np.log(degrees[columns] + 5)
    neighbors: list[dict[int, float]] = [{} for _ in range(len(accounts) + len(degrees))]
    columns += len(accounts)
    for row, column, weight in zip(rows.tolist(), columns.tolist(), weights.tolist(), strict=True):
        neighbors[row][column] = neighbors[column][row] = weight
    loads = [sum(edges.values()) for edges in neighbors]
    heap = sorted((load, vertex) for vertex, load in enumerate(loads))
    total, densities = float(weights.sum()), {}
    while heap:
        load, vertex = heapq.heappop(heap)
        if vertex in densities:
            continue
        densities[vertex] = total / (len(loads) - len(densities))
        total -= load
        for neighbor, weight in neighbors[vertex].items():
            if neighbor not in densities:
                loads[neighbor] -= weight
                heapq.heappush(heap, (loads[neighbor], neighbor))
    block = np.array([*densities])[np.argmax([*densities.values()]) :]
    return accounts[block[block < len(accounts)]]
