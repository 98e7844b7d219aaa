"""Removes from a graph the contacts that acknowledged findings cover, and no others.

An acknowledgement with targets covers its members' contacts with those on its service. One without,
such as a scan, covers only what a later run reports as the same behavior on that service, so the
members' other contacts there are still scored.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from botsieve.detection.policy.rules import ContactIndex, ContactRule
from botsieve.graph import Graph
from botsieve.results.finding import FAN_OUT_KINDS, Finding

from .runs import to_text_labels
from .store import FindingRecord
from .tracking import TrackedFinding, locate_findings


def find_acknowledged_contacts(
    findings: Iterable[Finding], acknowledged: Sequence[FindingRecord]
) -> list[FindingRecord]:
    """Return a record with targets for each member of `findings` whose behavior is acknowledged."""
    records = []
    for finding in findings:
        members = set(to_text_labels(finding.members))
        for record in acknowledged:
            kinds = {record.kind, finding.kind}
            is_same_kind = len(kinds) == 1 or kinds == FAN_OUT_KINDS
            if record.targets or record.service != finding.service or not is_same_kind:
                continue
            if not (common := members.intersection(record.members)):
                continue
            links = finding.links
            sources, targets = to_text_labels(links.source), to_text_labels(links.target)
            if links.answered is None:
                sources, targets = np.append(sources, targets), np.append(targets, sources)
            targets_by_member: dict[str, list[str]] = {member: [] for member in common}
            for source, target in zip(sources, targets, strict=True):
                if source in common:
                    targets_by_member[source].append(target)
            records += [
                replace(record, members=[x], targets=y) for x, y in targets_by_member.items() if y
            ]
    return records


def remove_acknowledged_contacts(graph: Graph, records: Sequence[FindingRecord]) -> Graph:
    """Return `graph` without the contacts from each record's members to its targets."""
    no_edges = np.empty((0, 2), object)
    tracked = [TrackedFinding(record, no_edges) for record in records if record.targets]
    index, rows = ContactIndex(graph), []
    for located in locate_findings(graph, tracked):
        service, services = located.record.service, None
        if service is not None:
            if (code := index.contacts.service_codes.get(service)) is None:
                continue
            services = np.array([code])
        rule = ContactRule(np.unique(located.members), np.unique(located.targets), services)
        rows.append(index.find_rows(rule))
    return index.remove_rows(rows)
