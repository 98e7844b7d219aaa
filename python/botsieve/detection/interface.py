"""The detector interface. A detector sees no `alpha`, no text and no other detector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from botsieve.results.finding import Kind, Metrics

from .arrays import EMPTY_INDICES, Edges, Floats, Vertices
from .calibration.reference import Reference
from .filters import Features, Filter
from .window import Capability, Window


@dataclass(frozen=True, eq=False)
class Support:
    """The data behind one candidate's score."""

    edges: Edges
    metrics: Metrics
    """Figures that can be recomputed from the input. The reason is rendered from them."""
    targets: Vertices = field(default_factory=lambda: EMPTY_INDICES)
    """What the members have in common, such as a controller."""
    service: str | None = None
    """If None, it is the service that carries most of `edges`, if any does."""
    since: int | None = None
    """In microseconds. If None, it is the onset of the contacts along `edges`."""


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Candidates that share one statistic and one reference. Each is a host, or a group."""

    statistic: str
    """The name of the statistic, which selects the sentence in `rendering.reasons`."""
    scores: Floats
    """Shape (c,). Higher is more suspicious, and the benign tail should be about exponential."""
    members: Vertices | None
    """Each candidate's distinct host, or all groups' members end to end. None for every vertex."""
    reference: Reference | None
    """None if the candidates need no calibration, as with a proof. All are then selected."""
    get_support: Callable[[int], Support]
    """Takes a candidate's index. It is called only for candidates that are reported."""
    group_sizes: NDArray[np.intp] | None = None
    """Shape (c,) if the candidates are groups, whose members come strongest first."""
    features: Features = field(default_factory=dict)
    filters: Sequence[Filter] = ()
    find_detectable_degree: Callable[[float], int | None] | None = None
    """Takes a threshold on `scores`, and returns the lowest degree at which a bot passes it."""
    is_conclusive: bool = True
    """If not, a candidate that passes is a lead, since benign hosts behave like that too."""
    is_weak: bool = False
    """Whether such a lead is only listed, and does not prevent the verdict "clean"."""

    @classmethod
    def from_groups(
        cls, statistic: str, groups: Sequence[tuple[Vertices, Support]], *, is_conclusive: bool
    ) -> ScoreTable:
        """Return a table of `groups` that need no calibration, each as its members and support."""
        members = [members for members, _ in groups]
        return cls(
            statistic,
            np.zeros(len(groups)),
            np.concatenate([EMPTY_INDICES, *members]),
            None,
            lambda index: groups[index][1],
            np.array([*map(len, members)], np.intp),
            is_conclusive=is_conclusive,
        )

    def get_members(self, index: int) -> Vertices:
        if self.members is None:
            return np.array([index])
        if self.group_sizes is None:
            return self.members[index : index + 1]
        end = self._group_ends[index]
        return self.members[end - self.group_sizes[index] : end]

    def find_candidates(self, vertex: int) -> NDArray[np.intp]:
        """Return the indices of the candidates that `vertex` is in."""
        if self.members is None:
            return np.array([vertex])
        rows = np.flatnonzero(self.members == vertex)
        return rows if self.group_sizes is None else self._group_ends.searchsorted(rows, "right")

    @cached_property
    def _group_ends(self) -> NDArray[np.intp]:
        assert self.group_sizes is not None
        return np.cumsum(self.group_sizes)


@dataclass(frozen=True, eq=False)
class Candidates:
    tables: Sequence[ScoreTable] = ()
    skip_reason: str | None = None
    """Why no bot of this kind could stand out in this input, which leaves the kind unchecked."""
    inconclusive_reason: str | None = None
    """Why the verdict may not be "clean"."""
    note: str | None = None
    """What the user has to know, whatever the verdict."""
    is_requested: bool = True
    """False if `kinds` leaves the detector out."""

    def add_table(self, table: ScoreTable) -> Candidates:
        """Return these candidates with `table`, unless it is empty."""
        return replace(self, tables=[*self.tables, table]) if len(table.scores) else self


@dataclass(frozen=True)
class Detector:
    kind: Kind
    score_candidates: Callable[[Window], Candidates]
    requires: Capability = Capability.NONE
    is_requested: bool = True
