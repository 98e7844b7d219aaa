"""What one host did, what is new about it, and how it scores: the data of `botsieve show`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pyarrow as pa

from botsieve._support.errors import InputError
from botsieve._support.text import escape_text
from botsieve.graph import Graph
from botsieve.results.finding import Finding
from botsieve.results.host import HostSummary
from botsieve.results.report import ReportData

from .policy.matching import match_entries

type _ContactKey = tuple[str, str, str | None]


def find_host(graph: Graph, host: str) -> Hashable:
    """Return the label of the one vertex that `host` names, in any spelling of an address."""
    vertices = match_entries(graph, "host", [host]).vertices
    if len(vertices) != 1:
        problem = f"matches {len(vertices):,} vertices" if len(vertices) else "is not in the input"
        raise InputError(f"host '{escape_text(host)}' {problem}")
    label: Hashable = graph.labels.item(vertices[0])
    return label


def summarize_host(
    label: Hashable, graph: Graph, baseline: Graph | None, report: ReportData
) -> HostSummary:
    """Return the summary of the vertex `label`, given the `report` on `graph`."""
    contacts = _list_contacts(graph, label)
    if baseline is not None:
        earlier = _list_contacts(baseline, label)
        # If either graph has no direction, only the neighbors can be compared.
        is_directed = graph.contact_table is not None and baseline.contact_table is not None

        def get_key(row: dict[str, Any]) -> _ContactKey:
            if is_directed:
                return row["source"], row["target"], row["service"]
            return min(row["source"], row["target"]), max(row["source"], row["target"]), None

        known_keys = set(map(get_key, earlier))
    contacts = [
        row | {"new": None if baseline is None else get_key(row) not in known_keys}
        for row in contacts
    ]
    index = graph.find_index(label)

    def get_score(scores: np.ndarray) -> float | None:
        return float(scores[index]) if np.isfinite(scores[index]) else None

    def select_findings(findings: tuple[Finding, ...]) -> list[Finding]:
        return [x for x in findings if label in x.members.tolist() or label in x.targets.tolist()]

    return HostSummary(
        label=str(label),
        score=get_score(report.scores),
        threshold=report.threshold,
        kind_scores={kind: get_score(scores) for kind, scores in report.kind_scores.items()},
        unchecked=report.unchecked,
        findings=select_findings((*report.findings, *report.inbound)),
        leads=select_findings(report.leads),
        contacts=contacts,
        has_baseline=baseline is not None,
    )


def _list_contacts(graph: Graph, label: Hashable) -> list[dict[str, Any]]:
    """Return the contacts from and to `label`, or else its edges, with the labels as text."""
    vertices = match_entries(graph, "host", [str(label)]).vertices
    if not len(vertices):
        return []
    vertex, contacts = vertices[0], graph.contact_table
    if contacts is None:
        neighbors = graph.neighbors(graph.labels.item(vertex))
        return [{"source": str(label), "target": str(x), "service": None} for x in neighbors]
    is_own = (contacts.source == vertex) | (contacts.target == vertex)
    table = contacts.filter_rows(is_own).to_arrow(graph.labels)
    for index, name in enumerate(("source", "target")):
        table = table.set_column(index, name, table[name].cast(pa.string()))
    rows: list[dict[str, Any]] = table.to_pylist()
    return rows
