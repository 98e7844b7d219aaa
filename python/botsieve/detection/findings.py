"""Builds the public `Finding` of a cluster, with labels in place of indices."""

import hashlib
import math
from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from botsieve._support.times import to_datetime
from botsieve.graph import Graph, make_read_only
from botsieve.graph.contacts import NO_TIME
from botsieve.rendering.reasons import format_reason
from botsieve.results.finding import CONTACT_KINDS, Direction, Finding, Links

from .arrays import Edges, Vertices
from .attribution import Cluster
from .partition import Partition

type Section = Literal["findings", "leads", "inbound"]

_ID_BYTES = 8
_MAX_SEVERITY: dict[Section, int] = {"findings": 100, "leads": 50, "inbound": 25}
_SEVERITY_SCALE = 6
"""The significance at which the severity reaches 63% of its maximum."""


def build_finding(
    graph: Graph, partition: Partition, cluster: Cluster, score: float, section: Section
) -> Finding:
    """Return the finding of `cluster`, for that `section` of a report."""
    members, targets = graph.labels[cluster.members], graph.labels[cluster.targets]
    links = build_links(graph, cluster.members, cluster.edges, cluster.service)
    since = None if cluster.since is None else to_datetime(cluster.since)
    metrics = {**cluster.member_metrics[0], "members": len(members), "links": len(links)}
    identity = "\0".join([cluster.kind, cluster.service or "", *sorted(map(str, members))])
    digest = hashlib.blake2b(identity.encode(errors="surrogatepass"), digest_size=_ID_BYTES)
    return Finding(
        id=digest.hexdigest(),
        kind=cluster.kind,
        members=make_read_only(members),
        targets=make_read_only(targets),
        service=cluster.service,
        since=since,
        ongoing=False,
        score=score,
        reason=format_reason(members, targets, cluster.service, metrics),
        links=links,
        metrics=metrics,
        direction="inbound" if section == "inbound" else _get_direction(graph, partition, cluster),
        severity=round(-_MAX_SEVERITY[section] * math.expm1(-max(score, 0) / _SEVERITY_SCALE)),
        calls=_get_calls(graph, cluster) if cluster.kind in CONTACT_KINDS else None,
        weak=cluster.is_weak and section == "leads",
    )


def sort_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Return `findings` by descending score, with the weak leads last."""
    return tuple(sorted(findings, key=lambda finding: (finding.weak, -finding.score)))


def _get_calls(graph: Graph, cluster: Cluster) -> NDArray[np.datetime64] | None:
    contacts = graph.contact_table
    if contacts is None or not len(rows := contacts.find_rows(cluster.members[:1], cluster.edges)):
        return None
    row = rows[contacts.count[rows].argmax()]
    times = contacts.get_timing(row)
    return make_read_only(times.astype("datetime64[us]")) if len(times) else None


def build_links(graph: Graph, members: Vertices, edges: Edges, service: str | None = None) -> Links:
    """Return the contacts that `members` made along `edges`, or without contacts, the edges."""
    contacts, labels = graph.contact_table, graph.labels
    if contacts is None:
        return Links(labels[edges[:, 0]], labels[edges[:, 1]])
    rows = contacts.find_rows(members, edges)
    if service is not None:
        rows = rows[contacts.service[rows] == contacts.service_codes[service]]
    first = contacts.first[rows]
    return Links(
        labels[contacts.source[rows]],
        labels[contacts.target[rows]],
        contacts.service_names[contacts.service[rows]],
        first.astype("datetime64[us]") if (first != NO_TIME).any() else None,
        contacts.answered[rows],
    )


def _get_direction(graph: Graph, partition: Partition, cluster: Cluster) -> Direction | None:
    if partition.is_internal is None or graph.contact_table is None:
        return None
    if not partition.is_internal[cluster.members[0]]:
        return "inbound"
    internal_count = np.count_nonzero(partition.is_internal[cluster.edges[:, 1]])
    return "internal" if 2 * internal_count >= len(cluster.edges) else "outbound"
