"""Turns selected candidates into disjoint clusters of hosts, each with a service and an onset."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from botsieve.graph import Graph
from botsieve.graph.keys import compute_sorted_unique
from botsieve.measures.components import find_component_roots
from botsieve.results.finding import CONTACT_KINDS, Kind, Metrics

from .arrays import EMPTY_INDICES, Edges, Mask, Vertices
from .calibration.selection import Selected
from .onset import estimate_onset
from .partition import Part

_PRECEDENCE: tuple[Kind, ...] = ("overlay", "sweep", "shared", "beacon", "volume", "scatter")
"""A host that several kinds select goes to the first, which says the most about it."""
_MAX_SIZE_RATIO = 3
"""Hosts on one service are one finding unless their edge counts differ by more than this."""
_MIN_TARGET_OVERLAP = 0.1
"""Hosts that have this fraction of their targets in common work from one list."""


@dataclass(frozen=True, eq=False)
class Cluster:
    """Hosts that do one thing. Vertices are indices into the whole graph."""

    kind: Kind
    members: Vertices
    """Strongest first."""
    member_metrics: Sequence[Metrics]
    edges: Edges
    targets: Vertices
    service: str | None
    since: int | None
    significance: float
    is_group: bool
    """Whether the members were scored together, so that they have the same metrics."""
    is_weak: bool = False


class Attribution:
    """Assigns each host to at most one cluster, in the order of the calls to `attribute`."""

    def __init__(
        self, graph: Graph, is_eligible_on: Callable[[Vertices, str | None], Mask]
    ) -> None:
        self._graph, self._is_eligible_on = graph, is_eligible_on
        self._is_assigned, self._is_in_group = np.zeros((2, graph.n), bool)
        self.silenced: list[Vertices] = [EMPTY_INDICES]
        """The hosts that only the policy kept out of a cluster."""
        self.explained: list[Vertices] = [EMPTY_INDICES]
        """The hosts that stand out only for their edges to a group."""
        self.secondary: list[Cluster] = []
        """The other behavior of hosts that are in a cluster already."""

    def attribute(self, part: Part, candidates: Sequence[Selected]) -> list[Cluster]:
        """Return the clusters of `candidates`, which are from `part` and strongest first."""
        clusters: list[Cluster] = []
        ordered = sorted(candidates, key=_get_precedence)
        for (_, is_repeat, _), batch in groupby(ordered, _get_precedence):
            described = [describe_candidate(self._graph, part, candidate) for candidate in batch]
            claimed = [self._claim(x) for x in described if is_repeat or not self._is_explained(x)]
            groups = [x for x in claimed if x is not None and x.is_group]
            hosts = [x for x in claimed if x is not None and not x.is_group]
            clusters += [*groups, *_merge_hosts(self._graph, hosts)]
            for group in groups:
                self._is_in_group[group.members] = self._is_in_group[group.targets] = True
        return clusters

    def _is_explained(self, cluster: Cluster) -> bool:
        """Return whether most edges of `cluster` touch the members or targets of a group."""
        touches_group = self._is_in_group[cluster.edges].any(axis=1)
        if is_explained := bool(2 * touches_group.sum() > len(touches_group)):
            self.explained.append(cluster.members[~self._is_assigned[cluster.members]])
        return is_explained

    def _claim(self, cluster: Cluster) -> Cluster | None:
        """Return `cluster` with only its eligible and unassigned members, if any remain."""
        members = cluster.members
        is_eligible = self._is_eligible_on(members, cluster.service)
        self.silenced.append(members[~is_eligible])
        is_assigned = self._is_assigned[members]
        if (is_secondary := is_eligible & is_assigned).any() and not cluster.is_weak:
            self.secondary.append(_filter_members(cluster, is_secondary))
        if not (is_kept := is_eligible & ~is_assigned).any():
            return None
        self._is_assigned[members[is_kept]] = True
        return _filter_members(cluster, is_kept)


def _filter_members(cluster: Cluster, is_kept: Mask) -> Cluster:
    if is_kept.all():
        return cluster
    members = cluster.members[is_kept]
    edges = cluster.edges[np.isin(cluster.edges, members).any(axis=1)]
    member_metrics = cluster.member_metrics[: len(members)]
    return replace(cluster, members=members, member_metrics=member_metrics, edges=edges)


def _get_precedence(candidate: Selected) -> tuple[bool, bool, int]:
    """Return the sort key of `candidate`. Weak leads and repeats take only the hosts left."""
    table, kind = candidate.calibrated.table, candidate.calibrated.kind
    return table.is_weak, table.statistic == "repeat", _PRECEDENCE.index(kind)


def describe_candidate(graph: Graph, part: Part, candidate: Selected) -> Cluster:
    """Return one candidate of `part` in the indices of `graph`, with its service and onset."""
    table = candidate.calibrated.table
    support = table.get_support(candidate.index)
    members, edges = part.to_whole(table.get_members(candidate.index)), part.to_whole(support.edges)
    service, since = support.service, support.since
    if (contacts := graph.contact_table) is not None and (service is None or since is None):
        rows = contacts.find_rows(members, edges)
        if service is None:
            service = contacts.find_dominant_service(rows, len(edges))
        if service is not None:
            rows = rows[contacts.service[rows] == contacts.service_codes[service]]
        if service is not None and support.service is None:
            # A host that reaches a group only on other services, as a monitor does, is not in it.
            members = members[np.isin(members, [contacts.source[rows], contacts.target[rows]])]
        if since is None and contacts.period:
            since = estimate_onset(contacts.first[rows], contacts.period[0])
    return Cluster(
        candidate.calibrated.kind,
        members,
        [{"statistic": table.statistic, **support.metrics}] * len(members),
        edges,
        part.to_whole(support.targets),
        service,
        since,
        candidate.significance,
        is_group=table.group_sizes is not None,
        is_weak=table.is_weak,
    )


def _merge_hosts(graph: Graph, hosts: Sequence[Cluster]) -> Iterator[Cluster]:
    """Merge the single hosts of one kind that behave alike, as the hosts of one worm do."""
    if not hosts:
        return
    if hosts[0].kind in CONTACT_KINDS:
        roots = find_component_roots(len(hosts), _pair_by_targets(hosts, [*range(len(hosts))]))
    elif graph.contact_table is not None and graph.contact_table.has_services:
        multi_service = [index for index, host in enumerate(hosts) if host.service is None]
        pairs = np.hstack([_pair_by_service(hosts), _pair_by_targets(hosts, multi_service)])
        roots = find_component_roots(len(hosts), pairs)
    else:
        roots = np.zeros(len(hosts), np.intp)
    order = np.argsort(roots, kind="stable")
    for indices in np.split(order, np.flatnonzero(np.diff(roots[order])) + 1):
        parts = [hosts[index] for index in indices]
        services = {part.service for part in parts}
        yield replace(
            parts[0],
            members=np.concatenate([part.members for part in parts]),
            member_metrics=[part.member_metrics[0] for part in parts],
            edges=np.concatenate([part.edges for part in parts]),
            targets=compute_sorted_unique(*(part.targets for part in parts)),
            service=services.pop() if len(services) == 1 else None,
            since=min((part.since for part in parts if part.since is not None), default=None),
        )


def _pair_by_service(hosts: Sequence[Cluster]) -> NDArray[np.intp]:
    """Return the (2, k) pairs of `hosts` that have one service and a similar number of edges."""
    keys = sorted(
        (host.service, len(host.edges), index)
        for index, host in enumerate(hosts)
        if host.service is not None
    )
    pairs = [
        (smaller[2], larger[2])
        for smaller, larger in pairwise(keys)
        if smaller[0] == larger[0] and larger[1] <= _MAX_SIZE_RATIO * smaller[1]
    ]
    return np.array(pairs, np.intp).reshape(-1, 2).T


def _pair_by_targets(hosts: Sequence[Cluster], indices: list[int]) -> NDArray[np.intp]:
    """Return the (2, k) pairs of `indices` whose `hosts` have many targets in common."""
    sizes = np.array([len(host.edges) for host in hosts])
    owners = np.repeat(np.array(indices, np.intp), sizes[indices])
    targets = np.concatenate([EMPTY_INDICES, *(hosts[index].edges[:, 1] for index in indices)])
    # Each user of a target is paired with its first user, which keeps the work linear.
    _, first_rows, target_codes = np.unique(targets, return_index=True, return_inverse=True)
    pairs = np.stack([owners[first_rows][target_codes], owners])
    pairs, counts = np.unique(pairs[:, pairs[0] != pairs[1]], axis=1, return_counts=True)
    return pairs[:, counts >= _MIN_TARGET_OVERLAP * sizes[pairs].max(axis=0, initial=0)]
