"""The result of a search: vertices with many edges to each other, or to a few targets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from botsieve.detection.arrays import EMPTY_INDICES, Edges, Mask, Vertices
from botsieve.graph import Graph
from botsieve.measures.neighborhoods import Neighborhoods


@dataclass(frozen=True, eq=False)
class Group:
    members: Vertices
    """Strongest first."""
    targets: Vertices = field(default_factory=lambda: EMPTY_INDICES)
    """Empty in a dense subgraph."""
    evidence: float = 0.0
    """The log-likelihood ratio against benign edges, minus the log of the number of such sets."""

    @cached_property
    def member_set(self) -> frozenset[int]:
        return frozenset(self.members.tolist())

    def find_edges(self, graph: Graph) -> Edges:
        """Return the (k, 2) edges from members to targets, or without targets, among members."""
        neighborhoods = Neighborhoods.from_vertices(graph, self.members)
        sources = neighborhoods.repeat_per_edge(self.members)
        neighbors = neighborhoods.neighbors.astype(np.intp)
        if len(self.targets):
            is_inner = np.isin(neighbors, self.targets)
        else:
            is_inner = np.isin(neighbors, self.members) & (sources < neighbors)
        return np.column_stack([sources[is_inner], neighbors[is_inner]])


def drop_duplicates(groups: Iterable[Group]) -> list[Group]:
    """Return the strongest group for each distinct set of members, in descending evidence."""
    by_members: dict[bytes, Group] = {}
    for group in sorted(groups, key=lambda group: -group.evidence):
        by_members.setdefault(np.sort(group.members).tobytes(), group)
    return list(by_members.values())


def restrict_members(groups: Iterable[Group], is_possible: Callable[[Group], Mask]) -> list[Group]:
    """Keep the members that could be bots, and the groups in which those are the majority."""
    return [
        replace(group, members=group.members[is_kept])
        for group in groups
        if (is_kept := is_possible(group)).mean() > 1 / 2
    ]
