"""The detection pipeline: apply the policy, then score, calibrate, select and attribute."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from botsieve._support.text import escape_text
from botsieve.graph import Graph, from_contacts
from botsieve.graph.keys import compute_sorted_unique
from botsieve.graph.roles import IpNetwork
from botsieve.model.null import Null
from botsieve.rendering.reasons import format_reason
from botsieve.results.finding import Kind

from . import ambiguous_direction
from .analysis import Analysis, analyze_window
from .arrays import EMPTY_INDICES, Vertices
from .attribution import Attribution, Cluster
from .detectors import DETECTORS, INBOUND_DETECTORS
from .interface import Detector
from .models.baseline import validate_baseline
from .partition import Partition, partition_graph
from .policy.eligibility import Policy
from .policy.matching import Matches


@dataclass(frozen=True, eq=False)
class Settings:
    """The checked arguments of `detect` that do not depend on the graph."""

    alpha: float
    internal: Sequence[IpNetwork] | None = None
    d: int | None = None
    null: Null | None = None
    extra_detectors: Sequence[Detector] = ()
    kinds: Collection[Kind] | None = None

    def restrict_detectors(self, detectors: Sequence[Detector]) -> list[Detector]:
        """Make the `detectors` outside `kinds` skip, so that the others' scores stay the same."""
        kinds = self.kinds
        return [replace(x, is_requested=kinds is None or x.kind in kinds) for x in detectors]


@dataclass(eq=False)
class Detection:
    """The result of the pipeline. Vertices are indices into the graph that it was given."""

    partition: Partition
    analysis: Analysis
    clusters: list[Cluster]
    leads: list[Cluster]
    silenced: Vertices
    explained: Vertices
    """The hosts that stand out only for their edges to a group."""
    inconclusive_reasons: list[str]
    notes: list[str]
    secondary: list[Cluster]
    """What would be a finding, but for its hosts being in another."""
    inbound: list[Cluster] = field(default_factory=list)


def run_pipeline(
    graph: Graph, baseline: Graph | None, policy: Policy, settings: Settings
) -> Detection:
    """Find the clusters of suspects, of leads and of inbound sources in `graph`."""
    detection = _detect_internal(graph, baseline, policy, settings)
    _rescore_partly_allowed(detection, graph, baseline, policy, settings)
    if graph.ordered_pairs is not None:
        _check_direction(detection, graph, baseline, policy, settings)
    if (part := detection.partition.inbound) is not None:
        policy = replace(policy, within=None)
        window = part.make_window()
        detectors = settings.restrict_detectors(INBOUND_DETECTORS)
        analysis = analyze_window(
            detection.partition, part, window, detectors, policy, settings.alpha
        )
        attribution = Attribution(graph, policy.is_eligible_on)
        detection.inbound = attribution.attribute(part, analysis.selection.flagged)
    return detection


def _detect_internal(
    graph: Graph, baseline: Graph | None, policy: Policy, settings: Settings
) -> Detection:
    within = EMPTY_INDICES if policy.within is None else policy.within.vertices
    partition = partition_graph(graph, settings.internal, within)
    if policy.within is None and graph.contact_table is None and partition.is_internal is not None:
        policy = replace(policy, within=Matches(np.flatnonzero(partition.is_internal)))
    part, notes = partition.internal, []
    window = part.make_window(None, settings.d, settings.null)
    inconclusive_reasons = [policy.inconclusive_reason]
    if baseline is not None:
        is_inferred = settings.internal is None
        earlier = partition_graph(baseline, partition.networks, is_inferred=is_inferred)
        with_baseline = part.make_window(earlier.internal.traffic, settings.d, settings.null)
        if problem := validate_baseline(with_baseline):
            notes.append(f"the baseline was not used, as {problem}")
            inconclusive_reasons.append("new behavior could not be checked")
        else:
            window = with_baseline
    detectors = settings.restrict_detectors([*DETECTORS, *settings.extra_detectors])
    analysis = analyze_window(partition, part, window, detectors, policy, settings.alpha)
    inconclusive_reasons += [result.inconclusive_reason for _, result in analysis.results]
    notes += filter(None, (result.note for _, result in analysis.results))

    attribution = Attribution(graph, policy.is_eligible_on)
    clusters = attribution.attribute(part, analysis.selection.flagged)
    silenced = np.setdiff1d(np.concatenate(attribution.silenced), get_members(clusters))
    secondary = attribution.secondary.copy()
    leads = attribution.attribute(part, analysis.selection.leads)
    explained = compute_sorted_unique(*attribution.explained)
    reasons = [*filter(None, inconclusive_reasons)]
    results = clusters, leads, silenced, explained
    return Detection(partition, analysis, *results, reasons, notes, secondary)


def get_members(clusters: Sequence[Cluster]) -> Vertices:
    return np.concatenate([EMPTY_INDICES, *(cluster.members for cluster in clusters)])


def _rescore_partly_allowed(
    detection: Detection, graph: Graph, baseline: Graph | None, policy: Policy, settings: Settings
) -> None:
    """Score again, without their allowed contacts, the hosts that are silenced on one service.

    A detector reports a host's strongest behavior. A scanner that is allowed on tcp/22 would
    otherwise hide a worm that it runs on tcp/445.
    """
    contacts = graph.contact_table
    hosts = detection.silenced[policy.is_eligible(detection.silenced)]
    if contacts is None or not len(hosts):
        return
    rows, is_kept = contacts.find_rows(hosts), np.ones(len(contacts), bool)
    is_kept[rows] = policy.is_contact_eligible(rows)
    if not is_kept[rows].any():
        return
    remainder = from_contacts(contacts.filter_rows(is_kept), graph.labels, graph.sides)
    only_hosts = Policy(remainder.contact_table, Matches(), Matches(hosts))
    clusters = _detect_internal(remainder, baseline, only_hosts, settings).clusters
    detection.clusters += clusters
    detection.silenced = np.setdiff1d(detection.silenced, get_members(clusters))


def _check_direction(
    detection: Detection, graph: Graph, baseline: Graph | None, policy: Policy, settings: Settings
) -> None:
    """Make the verdict inconclusive if reading two bare columns as directed would change it."""
    directed = ambiguous_direction.assume_direction(graph)
    if detection.clusters:
        if (server := ambiguous_direction.find_server_among(detection.clusters, directed)) is None:
            return
        name = escape_text(graph.labels[server])
        reason = f"{name} stands out, but not if the first column initiated each edge"
    else:
        baseline = baseline and ambiguous_direction.assume_direction(baseline)
        settings = Settings(settings.alpha, settings.internal, kinds=settings.kinds)
        if not (clusters := _detect_internal(directed, baseline, policy, settings).clusters):
            return
        members, targets = graph.labels[clusters[0].members], graph.labels[clusters[0].targets]
        finding = format_reason(members, targets, None, clusters[0].member_metrics[0])
        reason = f"if the first column initiated each edge, {finding}"
    detection.clusters = []
    detection.inconclusive_reasons.append(f"{reason}; {ambiguous_direction.ADVICE}")
