"""The data of a detection report. `rendering.report.Report` adds the output formats."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from botsieve.graph import Origin
from botsieve.graph.labels import Labels
from botsieve.model.fitting import Fit
from botsieve.paper.decisions import Verdict
from botsieve.results.finding import Evidence, Finding, Kind

type Basis = Literal["model", "network", "baseline"]

_ASSUMPTIONS = {
    "model": "benign vertices are uniformly distributed points, linked within a fixed radius",
    "network": (
        "benign scores follow the tail fitted below the threshold; "
        "a benign host that connects at random, such as a scanner, is indistinguishable from a bot"
    ),
    "baseline": "the activity in the baseline is benign",
}


@dataclass(frozen=True, eq=False)
class ReportData:
    """The result of `detect`: a verdict, the findings, and a score for every vertex.

    Attributes
    ----------
    verdict : {"botnet", "clean", "inconclusive"}
        "clean" applies only to the kinds in `checked`.
    reason : str
        A human-readable explanation of the verdict.
    findings : tuple of Finding
        The findings, by descending score.
    suspects : numpy.ndarray
        The members of all the findings, by descending score.
    evidence : tuple of Evidence
        A record for each suspect, in that order.
    top : tuple of Evidence
        The highest-ranked vertices, as many as ``detect(top=)`` requested, for any verdict.
    checked : tuple of str
        The kinds whose detectors ran.
    unchecked : dict
        For each other kind, the reason that its detector did not run.
    silenced : numpy.ndarray
        The suspects that `allow` or `within` suppressed.
    excluded : numpy.ndarray
        The vertices that `exclude` removed.
    unmatched : tuple
        The entries of `exclude`, `allow` and `within` that matched no vertex.
    labels, scores, degrees : numpy.ndarray
        One entry per vertex. The scores are comparable across kinds, and NaN for excluded
        vertices. Past the fourth decimal, they break ties by activity. The degrees do not
        count edges to excluded vertices.
    alpha : float
        The requested false-alarm probability.
    statistic, threshold : float or None
        The highest score, and the score that a suspect must exceed.
    pvalue : float or None
        The p-value of `statistic`. None unless the geometric model fits.
    approximate : bool
        Whether the p-value is a bound checked by simulation, not a count over replicates.
    basis : {"model", "network", "baseline"}
        The source of the threshold. `assumes` states its assumptions.
    fit : Fit
        Whether the geometric model fits, and why.
    detectable_degree : int or None
        The minimum degree at which a bot that links at random is detected with probability 0.9.
    edges : int
        The number of edges in the input.
    origin : Origin
        The input files, and the numbers of merged and skipped rows.
    period : tuple of datetime.datetime, or None
        The first and last times in the input, in UTC.
    notes : tuple of str
        Warnings about unused arguments, such as a baseline that is too small. Also in `reason`.
    leads : tuple of Finding
        Findings that merit review but prove nothing, strongest first. Their members are not
        suspects.
    inbound : tuple of Finding
        Findings about external sources, such as Internet scanners. They do not set the verdict,
        and their members have no `Evidence` records.
    internal : tuple of str, or None
        The monitored network, as CIDR ranges. None if every host counts as internal.
    kind_scores : mapping
        For each checked kind, an array with the score of every vertex. Vertices that are not
        candidates of that kind rank last. Not in the JSON.
    sides : numpy.ndarray or None
        In a two-sided graph, true for the vertices of the target column. Not in the JSON.

    Examples
    --------
    >>> report = bs.detect(bs.Model(2000, 2, mean_degree=12).sample(3, rng=0).graph)
    >>> report.verdict, len(report.suspects), "sweep" in report.unchecked
    ('botnet', 3, True)
    """

    verdict: Verdict
    reason: str
    statistic: float | None
    threshold: float | None
    pvalue: float | None
    approximate: bool
    alpha: float
    basis: Basis
    fit: Fit
    detectable_degree: int | None
    suspects: Labels
    evidence: tuple[Evidence, ...] = field(repr=False)
    findings: tuple[Finding, ...] = field(repr=False)
    checked: tuple[Kind, ...]
    unchecked: dict[Kind, str] = field(repr=False)
    top: tuple[Evidence, ...] = field(repr=False)
    silenced: Labels = field(repr=False)
    excluded: Labels = field(repr=False)
    unmatched: tuple[Any, ...] = field(repr=False)
    edges: int = field(repr=False)
    origin: Origin = field(repr=False)
    labels: Labels = field(repr=False)
    scores: NDArray[np.float64] = field(repr=False)
    degrees: NDArray[np.int32] = field(repr=False)
    period: tuple[datetime, datetime] | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    leads: tuple[Finding, ...] = field(default=(), repr=False)
    inbound: tuple[Finding, ...] = field(default=(), repr=False)
    internal: tuple[str, ...] | None = field(default=None, repr=False)
    kind_scores: Mapping[Kind, NDArray[np.float64]] = field(default_factory=dict, repr=False)
    sides: NDArray[np.bool_] | None = field(default=None, repr=False)

    @property
    def assumes(self) -> str:
        """The assumptions under which the threshold is valid."""
        return _ASSUMPTIONS[self.basis]
