"""A finding, its supporting links, and the evidence for each member."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from botsieve.graph.labels import Labels

if TYPE_CHECKING:
    import pyarrow

type Kind = Literal["scatter", "sweep", "overlay", "shared", "beacon", "volume"]
type Direction = Literal["internal", "outbound", "inbound"]
type Metrics = Mapping[str, float | int | str | None]

CONTACT_KINDS: tuple[Kind, ...] = ("beacon", "volume")
"""The kinds that score single contacts. Without a history of its source, each is only a lead."""
FAN_OUT_KINDS: frozenset[Kind] = frozenset({"sweep", "scatter"})
"""A scan is reported as either, depending on how many of its targets answer."""


@dataclass(frozen=True, eq=False)
class Links:
    """The links that support a finding: one row per contact, or per edge without contacts.

    Attributes
    ----------
    source, target : numpy.ndarray
        The labels of the endpoints. For a contact, `source` is the initiator.
    service : numpy.ndarray or None
        Such as ``"tcp/445"``, with None for a contact that has none. None without contacts.
    first : numpy.ndarray or None
        The start time of each contact, as ``datetime64`` in UTC. None without times.
    answered : numpy.ndarray or None
        Whether each contact was answered. None without contacts.

    Examples
    --------
    >>> sample = bs.Model(2000, 2, mean_degree=12).sample(1, rng=0)
    >>> links = bs.detect(sample.graph).findings[0].links
    >>> set(links.target) == set(sample.graph.neighbors(sample.bots[0])), links.first
    (True, None)
    """

    source: Labels
    target: Labels
    service: NDArray[np.object_] | None = None
    first: NDArray[np.datetime64] | None = None
    answered: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self.source)

    @property
    def table(self) -> pyarrow.Table:
        """The columns that are not None, which ``polars.DataFrame(links)`` also reads."""
        import pyarrow as pa

        columns = {name: column for name, column in vars(self).items() if column is not None}
        if self.source.dtype == object:
            for name in ("source", "target"):
                columns[name] = pa.array(map(str, columns[name]), pa.string())
        if self.first is not None:
            columns["first"] = pa.array(self.first).cast(pa.timestamp("us", "UTC"))
        return pa.table(columns)

    def to_pandas(self) -> Any:
        """Return `table` as a pandas frame."""
        return self.table.to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


@dataclass(frozen=True, eq=False)
class Finding:
    """A group of hosts with one anomalous behavior. No suspect is in two findings.

    Attributes
    ----------
    id : str
        An identifier that is stable across repeated runs, and across runs of `watch` while the
        finding is ongoing.
    kind : {"scatter", "sweep", "overlay", "shared", "beacon", "volume"}
        The behavior: connections to random targets, a scan, a peer-to-peer botnet, a common
        C2 server or other rare target, persistent calls to a rare target, or excess traffic to one.
    members : numpy.ndarray
        The labels of the members, by descending score.
    targets : numpy.ndarray
        The targets that the members have in common, such as a C2 server. May be empty.
    service : str or None
        Such as ``"tcp/445"``. None if there are several, or the input has none.
    since : datetime.datetime or None
        The onset of the behavior, in UTC. None if the input has no times.
    ongoing : bool
        Whether an earlier run of `watch` reported it too.
    score : float
        The highest score of a member, on the scale of ``Report.scores``.
    reason : str
        A human-readable description of the behavior, and of its deviation from the expected.
    links : Links
        The supporting links, as the columns `source`, `target`, `service`, `first` and `answered`.
    metrics : mapping
        The numbers behind `reason`, by name.
    direction : {"internal", "outbound", "inbound"} or None
        The direction of the traffic, relative to the monitored network. None if the input has
        no addresses.
    severity : int
        The triage priority, from 0 to 100.
    calls : numpy.ndarray or None
        For `beacon` and `volume`, the times of up to 64 of the earliest calls of the first member
        to its most called target, as ``datetime64`` in UTC.
    weak : bool
        Whether it is a lead that does not prevent the verdict "clean": one with a recognizable
        benign cause, or one that `watch` has already reported and has no new evidence for.

    Examples
    --------
    >>> sample = bs.Model(2000, 2, mean_degree=12).sample(3, rng=0)
    >>> [finding] = bs.detect(sample.graph).findings
    >>> finding.kind, len(finding.members), finding.since
    ('scatter', 3, None)
    """

    id: str
    kind: Kind
    members: Labels
    targets: Labels
    service: str | None
    since: datetime | None
    ongoing: bool
    score: float
    reason: str
    links: Links = field(repr=False)
    metrics: Metrics = field(default_factory=dict, repr=False)
    direction: Direction | None = None
    severity: int = 0
    calls: NDArray[np.datetime64] | None = field(default=None, repr=False)
    weak: bool = False


@dataclass(frozen=True)
class Evidence:
    """The statistics of one vertex, which can be verified against the input.

    Attributes
    ----------
    label
        The label of the vertex.
    degree : int
        The number of its neighbors, not counting excluded vertices.
    score : float
        Its entry in ``Report.scores``.
    star : int
        The size of its isolated star: the largest set of pairwise non-adjacent neighbors.
    star_exact : bool
        False if `star` is only a lower bound.
    unrelated : tuple
        The labels of some of the neighbors in that set.
    proof : bool
        Whether the star is impossible in the given dimension, even after the higher-scoring
        suspects are removed.
    kind : {"scatter", "sweep", "overlay", "shared", "beacon", "volume"}
        The kind of its finding, or else the kind for which it scores highest.
    reason : str
        A human-readable description of the behavior of this vertex.
    metrics : mapping
        The numbers behind `reason`, by name.

    Examples
    --------
    >>> sample = bs.Model(2000, 2, mean_degree=12).sample(1, rng=0)
    >>> [record] = bs.detect(sample.graph).evidence
    >>> bool(record.label == sample.bots[0]), record.kind, record.star > 5
    (True, 'scatter', True)
    """

    label: Any
    degree: int
    score: float
    star: int
    star_exact: bool
    unrelated: tuple[Any, ...]
    proof: bool
    kind: Kind
    reason: str
    metrics: Metrics = field(default_factory=dict, repr=False, hash=False)
