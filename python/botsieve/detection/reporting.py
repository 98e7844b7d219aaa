"""Builds the public `Report` from the result of the pipeline."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve._support.times import to_datetime
from botsieve.graph import Graph, make_read_only
from botsieve.measures.neighborhoods import sum_neighbor_values
from botsieve.model.fitting import Fit
from botsieve.rendering.report import Report
from botsieve.results.finding import Finding, Kind
from botsieve.results.kind_scores import SCORE_DECIMALS, KindScores, SparseScores
from botsieve.results.report import Basis

from .analysis import Analysis
from .arrays import EMPTY_INDICES, Floats, Vertices
from .attribution import Cluster
from .calibration.reference import ReferenceSource
from .evidence import build_evidence, find_proven_vertices
from .findings import Section, build_finding, sort_findings
from .pipeline import Detection, get_members
from .policy.eligibility import Policy
from .verdict import assess_coverage, decide_verdict
from .window import Window

_MAX_TIE_OFFSET = 0.4 * 10.0**-SCORE_DECIMALS
_CHUNK_SIZE = 1 << 15
"""Temporary arrays of this length stay in the cache."""
_MAX_WEIGHTED_EDGES = 10_000_000
"""A larger undirected graph breaks ties by degree alone, which needs no pass over its edges."""


@dataclass(frozen=True, eq=False)
class Input:
    """A graph before and after `exclude`."""

    whole: Graph
    graph: Graph
    excluded: Vertices
    unmatched: tuple[Hashable, ...]


def build_report(
    source: Input, detection: Detection, policy: Policy, alpha: float, top_count: int
) -> Report:
    graph, whole, analysis = source.graph, source.whole, detection.analysis
    partition, scores = detection.partition, _collect_scores(graph, detection)

    def build_findings(clusters: Sequence[Cluster], section: Section) -> tuple[Finding, ...]:
        findings = []
        for cluster in clusters:
            score = cluster.significance if section == "inbound" else scores[cluster.members[0]]
            rounded = round(float(score), SCORE_DECIMALS)
            findings.append(build_finding(graph, partition, cluster, rounded, section))
        return sort_findings(findings)

    clusters = [_sort_members(cluster, scores) for cluster in detection.clusters]
    findings, leads = build_findings(clusters, "findings"), build_findings(detection.leads, "leads")
    coverage = assess_coverage(analysis, findings)
    reasons, notes = detection.inconclusive_reasons, detection.notes
    verdict, reason = decide_verdict(findings, leads, reasons, coverage, notes)
    suspects = _sort_by_score(get_members(clusters), scores)
    top = _find_top(scores, top_count, detection, policy) if top_count else EMPTY_INDICES
    basis, pvalue, is_approximate = _summarize_test(analysis)
    period = graph.contact_table.period if graph.contact_table is not None else None
    whole_scores, degrees = scores, graph.degrees
    if len(source.excluded):
        indices = source.excluded - np.arange(len(source.excluded))
        whole_scores, degrees = np.insert(scores, indices, np.nan), np.insert(degrees, indices, 0)
    return Report(
        verdict=verdict,
        reason=reason,
        statistic=float(scores.max()) if graph.m else None,
        threshold=round(analysis.selection.threshold, SCORE_DECIMALS) if graph.m else None,
        pvalue=pvalue,
        approximate=is_approximate,
        alpha=alpha,
        basis=basis,
        fit=_get_fit(analysis),
        detectable_degree=coverage.detectable_degree,
        suspects=make_read_only(graph.labels[suspects]),
        evidence=build_evidence(graph, analysis, clusters, suspects, scores),
        findings=findings,
        leads=leads,
        inbound=build_findings(detection.inbound, "inbound"),
        internal=tuple(map(str, partition.networks)) or None,
        checked=coverage.checked,
        unchecked=coverage.unchecked,
        top=build_evidence(graph, analysis, [*clusters, *detection.leads], top, scores),
        silenced=make_read_only(graph.labels[detection.silenced]),
        excluded=make_read_only(whole.labels[source.excluded]),
        unmatched=(*source.unmatched, *policy.unmatched),
        edges=whole.m,
        origin=whole.origin,
        labels=whole.labels,
        scores=make_read_only(whole_scores),
        degrees=make_read_only(degrees),
        kind_scores=KindScores(_collect_candidates(analysis, coverage.checked), whole_scores),
        sides=whole.sides,
        notes=tuple(notes),
        period=period and (to_datetime(period[0]), to_datetime(period[1])),
    )


def _collect_scores(graph: Graph, detection: Detection) -> Floats:
    """Return a finite score for each vertex of `graph`. Vertices without one rank last."""
    analysis = detection.analysis
    scores = analysis.host_scores.scores.copy()
    if analysis.part.vertices is not None:
        scores = np.full(graph.n, -np.inf)
        scores[analysis.part.vertices] = analysis.host_scores.scores
    scores[detection.explained] = np.minimum(scores[detection.explained], 0)
    # A candidate without a reference, such as a proof, has no score of its own.
    suspects = get_members(detection.clusters)
    scores[suspects] = np.maximum(scores[suspects], analysis.selection.threshold)
    strong_leads = get_members([lead for lead in detection.leads if not lead.is_weak])
    # Benign hosts reach any lead's score, so leads keep their order but rank below the suspects.
    strong_leads = np.setdiff1d(strong_leads, np.append(suspects, detection.silenced))
    excess = (scores[strong_leads] - analysis.selection.lead_threshold).clip(0)
    scores[strong_leads] = analysis.selection.lead_threshold + excess / (1 + excess)
    if (is_unscored := np.isneginf(scores)).any():
        scores[is_unscored] = scores.min(where=~is_unscored, initial=0) - 1
    np.round(scores, SCORE_DECIMALS, out=scores)
    _break_ties(scores, analysis)
    return scores


def _break_ties(scores: Floats, analysis: Analysis) -> None:
    """Order equal negative `scores` by activity, in place and below their rounding precision."""
    vertices = analysis.part.vertices
    activity = _measure_activity(analysis.window, scores if vertices is None else scores[vertices])
    if vertices is not None:
        activity, part_activity = np.zeros(len(scores)), activity
        activity[vertices] = part_activity
    for start in range(0, len(scores), _CHUNK_SIZE):
        chunk = scores[start : start + _CHUNK_SIZE]
        offsets = _MAX_TIE_OFFSET / (1.0 + activity[start : start + _CHUNK_SIZE])
        np.subtract(chunk, offsets, out=chunk, where=chunk < 0)


def _measure_activity(window: Window, scores: Floats) -> NDArray[Any]:
    """Count each vertex's edges, with more weight on unanswered ones and on rare neighbors.

    With direction, only the contacts that it initiated count. The `scores` of the vertices that
    picked it add a little, so that items rank by their accounts.
    """
    graph, contacts = window.graph, window.contacts
    if contacts is None and (not 0 < graph.m <= _MAX_WEIGHTED_EDGES or window.is_geometric):
        return graph.degrees
    suspicion: Floats = 1 / 2 + np.arctan(scores) / np.pi
    if contacts is None:
        weights: Floats = 1 + 1 / graph.degrees.clip(min=1) + suspicion
        return sum_neighbor_values(graph, weights)
    weights = 1 + ~contacts.answered + 1 / graph.degrees[contacts.target]
    activity = np.bincount(contacts.source, weights, graph.n).round(SCORE_DECIMALS)
    suspicion += 1 / (1 + activity)
    received = np.bincount(contacts.target, suspicion[contacts.source], graph.n)
    return activity + (received / (1 + received)).round(2 * SCORE_DECIMALS)


def _collect_candidates(
    analysis: Analysis, kinds: Sequence[Kind]
) -> dict[Kind, list[SparseScores]]:
    """Return the host scores of each kind's tables, without copying them."""
    candidates: dict[Kind, list[SparseScores]] = {kind: [] for kind in kinds}
    for calibrated in analysis.tables:
        if calibrated.kind in candidates:
            vertices, scores = calibrated.host_scores
            if analysis.part.vertices is not None:
                vertices = analysis.part.vertices[vertices]
            candidates[calibrated.kind].append((vertices, scores))
    return candidates


def _sort_by_score(vertices: Vertices, scores: Floats) -> Vertices:
    return vertices[np.argsort(-scores[vertices], kind="stable")]


def _sort_members(cluster: Cluster, scores: Floats) -> Cluster:
    order = np.argsort(-scores[cluster.members], kind="stable")
    member_metrics = [cluster.member_metrics[index] for index in order]
    return replace(cluster, members=cluster.members[order], member_metrics=member_metrics)


def _find_top(scores: Floats, count: int, detection: Detection, policy: Policy) -> Vertices:
    """Return the `count` eligible vertices with the highest scores."""
    vertices, is_internal = np.arange(len(scores)), detection.partition.is_internal
    if policy.within is None and is_internal is not None:
        vertices = vertices[is_internal]
    vertices = vertices[policy.is_eligible(vertices)]
    if count < len(vertices):
        vertices = vertices[scores[vertices] >= np.partition(scores[vertices], -count)[-count]]
    return _sort_by_score(vertices, scores)[:count]


def _get_fit(analysis: Analysis) -> Fit:
    window = analysis.window
    if window.baseline is not None:
        return Fit(None, False, "the baseline takes the place of a model")
    if window.contacts is not None and window.contacts.has_services:
        return Fit(None, False, "the model has neither direction nor services")
    return window.fit


def _summarize_test(analysis: Analysis) -> tuple[Basis, float | None, bool]:
    """Return the basis of the threshold, the p-value if the model fits, and if it is a bound."""
    for calibrated in analysis.tables:
        reference = calibrated.table.reference
        if reference is None or reference.source.is_extrapolated:
            continue
        top_score = float(calibrated.table.scores.max())
        if len(find_proven_vertices(analysis)):
            return "model", 0.0, False
        if reference.source is ReferenceSource.SIMULATION:
            exceedances = int(np.count_nonzero(reference.scores >= top_score))
            return "model", (1 + exceedances) / (1 + len(reference.scores)), False
        return "model", math.exp(min(math.log(reference.test_count) - top_score, 0)), True
    return "network" if analysis.window.baseline is None else "baseline", None, False
