"""Indexes the links of a finding for the drawing and the member table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from botsieve.graph.keys import find_run_starts, pack_pairs
from botsieve.graph.labels import Labels, factorize_labels
from botsieve.results.finding import Finding


@dataclass(frozen=True, eq=False)
class FindingSubgraph:
    """The adjacency of a finding's members: one row per (member, neighbor), in either direction.

    Vertex indices below `member_count` are the members, by descending score.
    """

    labels: Labels
    member_count: int
    member: NDArray[np.intp]
    """The member of each row, in ascending order."""
    neighbor: NDArray[np.intp]
    is_attributed: NDArray[np.bool_]
    """Whether the member initiated the link. Always true in an overlay, or without contacts."""
    answered: NDArray[np.bool_] | None
    start_time: NDArray[np.datetime64] | None

    @classmethod
    def from_finding(cls, finding: Finding) -> Self:
        links, member_count = finding.links, len(finding.members)
        factorized = factorize_labels([finding.members, links.source, links.target])
        rank = np.full(factorized.count, member_count)
        rank[factorized.indices[:member_count]] = np.arange(member_count)
        order = np.argsort(rank, kind="stable")
        source, target = np.argsort(order)[factorized.indices[member_count:]].reshape(2, -1)

        member, neighbor = np.append(source, target), np.append(target, source)
        rows = np.flatnonzero(member < member_count)
        keys = pack_pairs(member[rows], neighbor[rows])
        key_order = np.argsort(keys)
        rows, starts = rows[key_order], find_run_starts(keys[key_order])
        is_attributed = (rows < len(links)) | (links.service is None or finding.kind == "overlay")

        def reduce_column(column: NDArray[Any] | None, reducer: np.ufunc) -> NDArray[Any] | None:
            return None if column is None else reducer.reduceat(column[rows % len(links)], starts)

        return cls(
            labels=factorized.labels[order],
            member_count=member_count,
            member=member[rows[starts]],
            neighbor=neighbor[rows[starts]],
            is_attributed=np.logical_or.reduceat(is_attributed, starts),
            answered=reduce_column(links.answered, np.logical_or),
            start_time=reduce_column(links.first, np.fmin),
        )

    def count_neighbors(self, mask: NDArray[np.bool_] | bool = True) -> NDArray[np.intp]:
        """Count each member's attributed rows, among those that `mask` selects."""
        return np.bincount(self.member[self.is_attributed & mask], minlength=self.member_count)
