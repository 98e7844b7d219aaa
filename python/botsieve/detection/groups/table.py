"""What a group detector provides, and the score table that is built from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import EMPTY_INDICES, Floats, Vertices
from botsieve.detection.calibration.reference import Reference
from botsieve.detection.filters import Features, Filter, apply_filters
from botsieve.detection.interface import ScoreTable, Support
from botsieve.detection.search.group import Group

type FeatureRow = Mapping[str, float | np.floating]


@dataclass(frozen=True)
class GroupModel[Input]:
    """One kind of group in an `Input`, which is a whole window or its new edges."""

    find_groups: Callable[[Input], list[Group]]
    compute_features: Callable[[Input, Group], FeatureRow]
    filters: Sequence[Filter]
    describe_group: Callable[[Input, Group], Support]

    def filter_groups(self, source: Input, groups: Sequence[Group]) -> list[Group]:
        """Return the `groups` that pass the filters, before the costlier statistic is computed."""
        if not groups:
            return []
        features = stack_features(self.compute_features(source, group) for group in groups)
        return [*compress(groups, apply_filters(self.filters, features, len(groups)))]


def stack_features(rows: Iterable[FeatureRow]) -> Features:
    """Return the columns of one or more `rows`."""
    rows = list(rows)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def build_table(
    statistic: str,
    scores: Floats,
    members: Sequence[Vertices],
    reference: Reference,
    get_support: Callable[[int], Support],
) -> ScoreTable:
    """Return the table of the groups with those `members`, which have passed their filters."""
    sizes = np.array([*map(len, members)], np.intp)
    all_members = np.concatenate([EMPTY_INDICES, *members])
    return ScoreTable(statistic, scores, all_members, reference, get_support, sizes)


def compute_subnet_excess(fraction: float, source_subnets: NDArray[np.uint64]) -> float:
    """Return a group's `fraction` of same-subnet pairs, minus twice that of random sources.

    The factor allows for bots that are all workstations, where those fill only a few subnets.
    """
    return fraction and fraction - 2 * compute_same_subnet_fraction(source_subnets)


def compute_same_subnet_fraction(subnets: NDArray[np.uint64]) -> float:
    """Return the fraction of the pairs of hosts that are in one subnet. Key 0 is no subnet."""
    counts = np.unique(subnets[subnets != 0], return_counts=True)[1].astype(float)
    return float((counts * (counts - 1)).sum() / max(len(subnets) * (len(subnets) - 1), 1))
