"""Tracks findings from run to run: their identity, and the contacts that they hold back."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from botsieve._support.times import to_datetime, to_microseconds
from botsieve.detection.arrays import EMPTY_INDICES, Edges, Vertices
from botsieve.detection.models.baseline import pack_undirected
from botsieve.detection.policy.eligibility import Policy
from botsieve.graph import Graph
from botsieve.graph.labels import Labels, find_label_indices, to_object_array
from botsieve.results.finding import CONTACT_KINDS, Finding

from .runs import RunRows, to_text_labels
from .store import FindingRecord, Run

_MIN_MEMBER_OVERLAP = 1 / 2
"""Two findings are the same if this fraction of the smaller one's members are in both."""
_MIN_PORTS_PER_TARGET = 10
_UNVERIFIABLE_STATISTICS = (*CONTACT_KINDS, "inventory_job", "crowd")
"""Leads that no later run can confirm: their source had no history, or they may be a roll-out."""


@dataclass(frozen=True, eq=False)
class TrackedFinding:
    """A finding as it was last reported."""

    record: FindingRecord
    edges: Labels
    """Shape (k, 2), as text."""


@dataclass(frozen=True, eq=False)
class LocatedFinding:
    """A tracked finding in the indices of a graph."""

    record: FindingRecord
    members: Vertices
    targets: Vertices
    edges: Edges
    """An end that is not in the graph is -1."""


def load_tracked_findings(runs: Sequence[Run], tables: Sequence[pa.Table]) -> list[TrackedFinding]:
    """Return the last report of each finding and lead in `runs`, latest first."""

    @cache
    def get_held_rows(index: int) -> pa.Table:
        rows = tables[index].select(["source", "target", "finding"]).drop_null()
        return rows.cast(pa.schema(dict.fromkeys(rows.column_names, pa.string())))

    tracked: dict[str, TrackedFinding] = {}
    for index, run in reversed([*enumerate(runs)]):
        if records := [record for record in run.findings if record.id not in tracked]:
            start = run.window_start
            window = [] if start is None else [x for x in range(index) if runs[x].start >= start]
            rows = pa.concat_tables(map(get_held_rows, [*window, index]))
            for record in records:
                held = rows.filter(pc.equal(rows["finding"], record.id))
                if window:
                    held = held.group_by(["source", "target"], use_threads=False).aggregate([])
                ends = [held[name].to_numpy() for name in ("source", "target")]
                tracked[record.id] = TrackedFinding(record, np.column_stack(ends))
    return [*tracked.values()]


def locate_findings(graph: Graph, tracked: Sequence[TrackedFinding]) -> list[LocatedFinding]:
    if not tracked:
        return []
    columns = [
        column
        for finding in tracked
        for column in (finding.record.members, finding.record.targets, finding.edges.ravel())
    ]
    labels = to_object_array(label for column in columns for label in column)
    indices = find_label_indices(to_text_labels(graph.labels), labels)
    parts = iter(np.split(indices, np.cumsum([*map(len, columns)])))
    return [
        LocatedFinding(
            finding.record, members[members >= 0], targets[targets >= 0], ends.reshape(-1, 2)
        )
        for finding, members, targets, ends in zip(tracked, parts, parts, parts, strict=False)
    ]


def match_findings(
    findings: Sequence[Finding], tracked: Sequence[TrackedFinding]
) -> dict[Finding, FindingRecord]:
    """Return the record that each of `findings` continues, if any, best match first."""
    records = [finding.record for finding in tracked]
    records_by_member, beacons_by_target = defaultdict(list), defaultdict(list)
    for index, record in enumerate(records):
        for member in record.members:
            records_by_member[member].append(index)
        for target in record.targets if record.kind == "beacon" else ():
            beacons_by_target[target, record.service].append(index)
    matches = []
    for index, finding in enumerate(findings):
        members = to_text_labels(finding.members)
        overlaps = Counter(x for member in members for x in records_by_member.get(member, ()))
        for record_index, common_count in overlaps.items():
            record = records[record_index]
            sizes = len(record.members), len(members)
            if common_count >= _MIN_MEMBER_OVERLAP * min(sizes) and _is_similar(record, finding):
                jaccard = common_count / (sum(sizes) - common_count)
                matches.append((is_repeat(finding), -jaccard, record_index, index))
        # A beacon is identified by its server too, since DHCP may renumber its host.
        for target in to_text_labels(finding.targets) if finding.kind == "beacon" else ():
            for record_index in beacons_by_target.get((target, finding.service), ()):
                matches.append((is_repeat(finding), 0.0, record_index, index))
    # Where a finding has split, the most similar part that was detected afresh comes first.
    matched: dict[Finding, FindingRecord] = {}
    for *_, record_index, index in sorted(matches):
        matched.setdefault(findings[index], records[record_index])
    return matched


def is_repeat(finding: Finding) -> bool:
    return finding.metrics["statistic"] == "repeat"


def _is_similar(record: FindingRecord, finding: Finding) -> bool:
    """Return whether the behavior is the same. A host's second behavior is a new finding."""
    targets = set(to_text_labels(finding.targets))
    if record.targets and targets and targets.isdisjoint(record.targets):
        # A group that moves to another controller is still that group.
        return record.kind == finding.kind == "shared"
    if record.service is None or finding.service is None:
        return record.kind == finding.kind or (record.service is None and not record.is_lead)
    return record.service == finding.service


def continue_findings(
    findings: Sequence[Finding],
    leads: Sequence[Finding],
    tracked: Sequence[TrackedFinding],
    reserved_ids: Collection[str],
    *,
    has_baseline: bool,
) -> tuple[list[Finding], list[FindingRecord]]:
    """Return `findings` and `leads` with the `id` and `since` of what they continue, and records.

    No other finding gets a tracked id, or one of `reserved_ids`.
    """
    matched = match_findings(findings, tracked) | match_findings(leads, tracked)
    lead_set, used_ids = set(leads), set(reserved_ids)
    continued: dict[Finding, tuple[Finding, FindingRecord]] = {}
    for finding in [*matched, *(x for x in (*findings, *leads) if x not in matched)]:
        record, is_lead = matched.get(finding), finding in lead_set
        if len(continued) == len(matched):
            used_ids.update(x.record.id for x in tracked)
        new_id = finding.id if record is None else record.id
        while new_id in used_ids:
            new_id = hashlib.sha256((new_id + finding.id).encode()).hexdigest()[: len(new_id)]
        used_ids.add(new_id)
        since, is_ongoing = finding.since, False
        predates_baseline = (
            not has_baseline or finding.metrics["statistic"] in _UNVERIFIABLE_STATISTICS
        )
        if record is not None:
            starts = [since, None if record.since is None else to_datetime(record.since)]
            since = min(filter(None, starts), default=None)
            # A lead that becomes a finding keeps its id, and is a new alert.
            is_ongoing, predates_baseline = is_lead or not record.is_lead, record.predates_baseline
        is_weak = finding.weak or (is_lead and is_ongoing and predates_baseline)
        result = replace(finding, id=new_id, since=since, ongoing=is_ongoing, weak=is_weak)
        continued[finding] = result, _to_record(result, is_lead, is_lead and predates_baseline)
    pairs = [continued[finding] for finding in (*findings, *leads)]
    return [finding for finding, _ in pairs], [record for _, record in pairs]


def _to_record(finding: Finding, is_lead: bool, predates_baseline: bool) -> FindingRecord:
    since = None if finding.since is None else to_microseconds(finding.since)
    members, targets = (to_text_labels(x).tolist() for x in (finding.members, finding.targets))
    if not targets and finding.service is None and finding.kind == "sweep":
        # A scan of many ports is identified by the hosts that it scans, if they are few.
        scanned = np.unique(to_text_labels(finding.links.target)).tolist()
        targets = scanned if len(finding.links) >= _MIN_PORTS_PER_TARGET * len(scanned) else []
    return FindingRecord(
        finding.id,
        finding.kind,
        finding.service,
        since,
        members,
        targets,
        is_lead,
        predates_baseline,
    )


def _list_controller_edges(rows: RunRows, findings: Sequence[Finding]) -> list[tuple[str, Edges]]:
    """Return every host's edges to each beacon's targets, which would otherwise explain it."""
    beacons = [x for x in findings if x.kind == "beacon" and not x.weak]
    if not beacons:
        return []
    targets = [to_text_labels(beacon.targets) for beacon in beacons]
    indices = find_label_indices(rows.names, np.concatenate(targets))
    contacts, splits = rows.contacts, np.cumsum([*map(len, targets)])[:-1]
    calls = np.flatnonzero(np.isin(contacts.target, indices))
    edges = np.column_stack([contacts.source[calls], contacts.target[calls]]).astype(np.intp)
    return [
        (beacon.id, edges[np.isin(edges[:, 1], own_indices)])
        for beacon, own_indices in zip(beacons, np.split(indices, splits), strict=True)
    ]


def assign_holders(
    graph: Graph,
    rows: RunRows,
    findings: Sequence[Finding],
    held_links: Sequence[tuple[str, Labels]],
    tracked: Sequence[TrackedFinding],
    policy: Policy,
) -> tuple[NDArray[np.intp], list[str]]:
    """Return, for each row, the index among some ids of the finding that holds it back, or -1.

    A tracked finding holds its edges back even if too few of them recur to be reported. One of
    kind volume does not, since its edges go on to carry ordinary traffic.
    """
    held_edges: list[tuple[str, Edges]] = []
    for located in locate_findings(graph, [x for x in tracked if x.record.kind != "volume"]):
        members, edges = located.members, located.edges[(located.edges >= 0).all(axis=1)]
        suspects = members[policy.is_eligible_on(members, located.record.service)]
        held_edges.append((located.record.id, edges[np.isin(edges, suspects).any(axis=1)]))
    if held_links:
        link_ids, labels = zip(*held_links, strict=True)
        names = to_text_labels(np.concatenate(labels).ravel())
        edges = find_label_indices(rows.names, names).reshape(-1, 2)
        # A link from a joined run may have an end that is not in this one.
        parts = [
            x[(x >= 0).all(axis=1)] for x in np.split(edges, np.cumsum([*map(len, labels)])[:-1])
        ]
        held_edges += zip(link_ids, parts, strict=True)
        held_edges[:0] = _list_controller_edges(rows, findings)

    ids = sorted({finding_id for finding_id, _ in held_edges})
    codes = {finding_id: code for code, finding_id in enumerate(ids)}
    holders = np.concatenate([EMPTY_INDICES, *(np.full(len(y), codes[x]) for x, y in held_edges)])
    if not len(holders):
        return np.full(len(rows.contacts), -1), ids
    held_keys = pack_undirected(*np.concatenate([edges for _, edges in held_edges]).T)
    order = np.argsort(held_keys, kind="stable")
    keys = pack_undirected(rows.contacts.source, rows.contacts.target)
    # The last holder of an edge wins, which is a current finding if there is one.
    matches = order[held_keys[order].searchsorted(keys, "right") - 1]
    return np.where(held_keys[matches] == keys, holders[matches], -1), ids
