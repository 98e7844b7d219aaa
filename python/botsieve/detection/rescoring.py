"""Scores a run of `watch`, given the earlier findings, leads and acknowledgements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from botsieve.graph import Graph
from botsieve.graph.labels import Labels, find_label_indices
from botsieve.rendering.report import Report

from .api import Job
from .attribution import Cluster
from .findings import sort_findings
from .pipeline import Detection, get_members
from .policy.rules import ContactIndex
from .state import retention, tracking
from .state.acknowledgements import find_acknowledged_contacts, remove_acknowledged_contacts
from .state.repeats import make_repeat_detectors
from .state.store import FindingRecord, Run
from .state.timeline import Timeline
from .verdict import Coverage, decide_verdict

_MAX_PASS_COUNT = 4
"""Removing the links of an acknowledged scan can expose its remainder, which takes another pass."""
_MIN_HELD_FRACTION = 3 / 4
"""A finding with fewer of its links in an earlier lead has new evidence of its own."""


@dataclass(frozen=True, eq=False)
class ScoredRun:
    report: Report
    run: Run
    acknowledged: Sequence[FindingRecord]
    """The records whose contacts were not scored."""
    held_links: Sequence[tuple[str, Labels]]
    """Pairs of labels that must not be learned, each with the id of a finding or a lead."""


def score_run(
    job: Job, timeline: Timeline, acknowledged: Sequence[FindingRecord], lost_coverage: str | None
) -> ScoredRun:
    acknowledged_ids = {record.id for record in acknowledged}
    tracked = [x for x in timeline.tracked if x.record.id not in acknowledged_ids]
    baseline, detectors = timeline.build_baseline(acknowledged_ids), make_repeat_detectors(tracked)
    removed: list[FindingRecord] = []
    covered = acknowledged
    for _ in range(_MAX_PASS_COUNT):
        removed += covered
        job = _replace_graph(job, remove_acknowledged_contacts(job.source.graph, covered))
        detection = job.find_clusters(baseline, detectors)
        if lost_coverage is not None:
            detection.inconclusive_reasons.append(lost_coverage)
        report = job.build_report(detection)
        covered = find_acknowledged_contacts([*report.findings, *report.leads], acknowledged)
        if not covered:
            break
    if baseline is not None and (held := _find_held_leads(job, detection, report, tracked)):
        # A host is in one cluster only, so its other behavior is scored without the lead's edges.
        remainder = _replace_graph(job, _remove_clusters(job.source.graph, held))
        reasons = detection.inconclusive_reasons
        detection = replace(
            remainder.find_clusters(baseline, detectors), inconclusive_reasons=reasons
        )
        suspects = get_members(detection.clusters)
        detection.leads += [x for x in held if not np.isin(x.members, suspects).any()]
        report = job.build_report(detection)

    count, has_baseline = len(report.findings), report.basis == "baseline"
    continued, records = tracking.continue_findings(
        report.findings, report.leads, tracked, acknowledged_ids, has_baseline=has_baseline
    )
    findings, leads = tuple(continued[:count]), sort_findings(continued[count:])
    reasons = detection.inconclusive_reasons
    coverage = Coverage(report.checked, report.unchecked, report.detectable_degree)
    # Without a baseline there is nothing to check a run against, so the first runs are learned.
    is_checked = baseline is None or decide_verdict((), (), reasons, coverage)[0] == "clean"
    is_learned = is_checked or retention.is_lasting_change(timeline.earlier, timeline.run)
    notes = (*report.notes, *filter(None, [timeline.describe_gap()]))
    if not is_learned:
        notes = (*notes, "this run was not added to the baseline")
    verdict, reason = decide_verdict(findings, leads, reasons, coverage, notes)
    report = replace(
        report, verdict=verdict, reason=reason, findings=findings, leads=leads, notes=notes
    )
    run = replace(timeline.run, findings=records, is_checked=is_checked, is_learned=is_learned)
    return ScoredRun(report, run, removed, _list_held_links(report, detection.secondary, job))


def _list_held_links(
    report: Report, secondary: Sequence[Cluster], job: Job
) -> list[tuple[str, Labels]]:
    """Return the links of the leads and findings, after those of their hosts' other behavior."""
    labels, findings = job.source.graph.labels, [*report.leads, *report.findings]
    ids = {member: finding.id for finding in findings for member in finding.members.tolist()}
    held_links = [
        (holder, labels[cluster.edges])
        for cluster in secondary
        if (holder := ids.get(labels[cluster.members[0]]))
    ]
    return held_links + [
        (x.id, np.column_stack([x.links.source, x.links.target])) for x in findings
    ]


def _replace_graph(job: Job, graph: Graph) -> Job:
    """Return `job` for a `graph` with the same vertices and services, and fewer contacts."""
    policy = replace(job.policy, contacts=graph.contact_table)
    return replace(job, source=replace(job.source, graph=graph), policy=policy)


def _remove_clusters(graph: Graph, clusters: Sequence[Cluster]) -> Graph:
    index = ContactIndex(graph)
    return index.remove_rows([index.contacts.find_rows(x.members, x.edges) for x in clusters])


def _find_held_leads(
    job: Job, detection: Detection, report: Report, tracked: Sequence[tracking.TrackedFinding]
) -> list[Cluster]:
    """Return the clusters that are new only because a lead held their contacts back."""
    leads = {
        x.record.id: x for x in tracked if x.record.predates_baseline and not x.record.is_pending
    }
    graph, hosts = job.source.graph, []
    for finding, record in tracking.match_findings(report.findings, [*leads.values()]).items():
        held = {frozenset(edge) for edge in leads[record.id].edges.tolist()}
        links = zip(map(str, finding.links.source), map(str, finding.links.target), strict=True)
        if sum(frozenset(x) in held for x in links) >= _MIN_HELD_FRACTION * len(finding.links):
            hosts += find_label_indices(graph.labels, finding.members).tolist()
    clusters = [x for x in detection.clusters if np.isin(x.members, hosts).all()]
    suspects = get_members(job.find_clusters(None).clusters if clusters else ())
    return [cluster for cluster in clusters if not np.isin(cluster.members, suspects).any()]
