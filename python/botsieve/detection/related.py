"""`related`: from a few known bad vertices, who else acts with them."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve._support.errors import InputError
from botsieve._support.text import escape_text, format_count, format_list, format_service_suffix
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph, make_read_only
from botsieve.graph.keys import compute_sorted_unique, pack_pairs
from botsieve.graph.labels import Labels
from botsieve.measures.neighborhoods import Neighborhoods
from botsieve.rendering.tables import format_table
from botsieve.results.finding import Links

from .api import Job
from .arrays import Edges, Vertices
from .attribution import Cluster
from .findings import build_links
from .models.baseline import History
from .policy.entries import HostList
from .policy.matching import match_entries
from .search.seed_expansion import build_search, expand_known, is_quorum

_FORMAT, _VERSION = "botsieve-related", 1
_MIN_SCORE = 0.05
_ALPHA = 0.2
"""A finding that has known bad vertices in it needs less evidence than one that stands alone."""
_MIN_FINDING_SCORE = 0.55
"""The other members of such a finding are more likely in the group than not."""
_LISTED_LABEL_COUNT, _MAX_TABLE_ROWS = 3, 25
_PHRASES = ("shares the targets", "links with the known", "links with", "also links with")
_TARGET, _KNOWN, _MEMBER, _OTHER = range(len(_PHRASES))
"""The roles of a vertex's neighbors, most informative first."""


@dataclass(frozen=True, eq=False)
class Related:
    """The vertices that act with some known bad ones.

    Attributes
    ----------
    labels
        Strongest first, without the known.
    scores
        For each, from 0 to 1. Above one half, it is more likely in their group than not.
    shared
        For each, what connects it to the group: the targets that it uses, and then the members that
        it has a link with, the known ones first.
    reasons
        The same in a sentence.
    targets
        The rare targets that the group shares. They are not among `labels`.
    links
        The contacts, or else the edges, behind `shared`.
    known
        The known vertices that are in the graph.
    unmatched
        The entries of `known` that are not.

    Examples
    --------
    >>> graph = bs.Model(1000, 2, mean_degree=10).sample(rng=0).graph
    >>> sample = bs.plant(graph, 40, kind="shared", rng=0)
    >>> found = bs.related(sample.graph, sample.bots[:3])
    >>> len(found.labels), found.targets.tolist()
    (37, [1000, 1001, 1002])
    """

    labels: Labels
    scores: NDArray[np.float64] = field(repr=False)
    shared: tuple[tuple[Any, ...], ...] = field(repr=False)
    reasons: tuple[str, ...] = field(repr=False)
    targets: Labels
    links: Links = field(repr=False)
    known: Labels
    unmatched: tuple[Any, ...] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return what `to_json` writes. Labels are strings.

        Returns
        -------
        dict

        Examples
        --------
        >>> bs.related([("a", "b")], ["a"]).to_dict()["known"]
        ['a']
        """
        rows = zip(self.labels, self.scores.tolist(), self.shared, self.reasons, strict=True)
        return {
            "format": _FORMAT,
            "version": _VERSION,
            **{key: [*map(str, getattr(self, key))] for key in ("known", "unmatched", "targets")},
            "related": [
                {
                    "label": str(label),
                    "score": score,
                    "shared": [*map(str, shared)],
                    "reason": reason,
                }
                for label, score, shared, reason in rows
            ],
        }

    def to_json(self) -> str:
        """Return the result as one JSON object.

        Returns
        -------
        str

        Examples
        --------
        >>> "botsieve-related" in bs.related([("a", "b")], ["a"]).to_json()
        True
        """
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def __str__(self) -> str:
        count = format_count(len(self.labels), "vertex", "vertices")
        lines = [f"{count} may act with the {len(self.known):,} known"]
        if self.unmatched:
            lines.append(f"Not in the graph: {format_list(self.unmatched, _LISTED_LABEL_COUNT)}")
        if len(self.labels):
            rows = zip(
                map(escape_text, self.labels[:_MAX_TABLE_ROWS]),
                self.scores,
                self.reasons,
                strict=False,
            )
            lines += ["", format_table(["vertex", "score", "through"], rows, ".2f")]
        if len(self.labels) > _MAX_TABLE_ROWS:
            lines.append(f"... and {len(self.labels) - _MAX_TABLE_ROWS:,} more")
        return "\n".join(lines)


def related(graph: GraphLike, known: HostList, *, baseline: GraphLike | None = None) -> Related:
    """Find who acts with some known bad vertices, and through which contacts.

    That is the rest of their overlay, those who share their rare targets, and those who sweep or
    scatter as they do. Three known members say far more than one.

    Parameters
    ----------
    graph
        Anything that `as_graph` takes.
    known
        Labels and CIDR ranges. At least one must be in the graph.
    baseline
        Earlier, benign traffic. Only edges that it does not have then connect a vertex to `known`.

    Returns
    -------
    Related

    Examples
    --------
    >>> graph = bs.Model(2000, 2, mean_degree=10).sample(rng=0).graph
    >>> sample = bs.plant(graph, 30, kind="overlay", rng=0)
    >>> found = bs.related(sample.graph, sample.bots[:3], baseline=graph)
    >>> set(found.labels) == set(sample.bots[3:])
    True
    """
    graph = as_graph(graph)
    matches = match_entries(graph, "known", known)
    if not len(seeds := matches.vertices):
        examples = format_list(matches.unmatched, _LISTED_LABEL_COUNT)
        raise InputError(
            f"none of the known vertices is in the graph{examples and f', such as {examples}'}"
        )
    new_edges, earlier = None, None if baseline is None else as_graph(baseline)
    if earlier is not None:
        history = History.from_graphs(graph, earlier)
        new_edges = history.vertices[history.new.endpoints].T
    search = build_search(graph, new_edges)
    scores, targets = expand_known(search, seeds)

    findings: dict[int, Cluster] = {}
    for cluster in Job.from_arguments(graph, _ALPHA).find_clusters(earlier).clusters:
        if is_quorum(int(np.isin(seeds, cluster.members).sum()), len(seeds)):
            findings |= dict.fromkeys(cluster.members.tolist(), cluster)
            targets = np.union1d(targets, cluster.targets)
    if findings:
        scores *= 1 - _MIN_FINDING_SCORE
        scores[[*findings]] += _MIN_FINDING_SCORE
    scores = scores.round(4)
    scores[seeds] = 1
    targets = targets[scores[targets] < 1 / 2]
    scores[targets] = 0
    vertices = np.setdiff1d(np.flatnonzero(scores >= _MIN_SCORE), seeds)

    roles = np.where(scores >= 1 / 2, _MEMBER, _OTHER)
    roles[seeds], roles[targets] = _KNOWN, _TARGET
    edges = _find_connecting_edges(search.graph, vertices, roles, [*findings])
    shared = np.split(edges[:, 1], edges[:, 0].searchsorted(vertices))[1:]
    order = np.lexsort((-np.array([*map(len, shared)]), -scores[vertices]))
    labels = graph.labels
    return Related(
        labels=make_read_only(labels[vertices[order]]),
        scores=make_read_only(scores[vertices[order]]),
        shared=tuple(tuple(labels[shared[row]].tolist()) for row in order),
        reasons=tuple(
            _format_reason(
                labels[shared[row]], roles[shared[row]], findings.get(int(vertices[row]))
            )
            for row in order
        ),
        targets=make_read_only(labels[targets]),
        links=_build_links(graph, vertices, edges, set(findings.values())),
        known=make_read_only(labels[seeds]),
        unmatched=matches.unmatched,
    )


def _find_connecting_edges(
    graph: Graph, vertices: Vertices, roles: Vertices, finding_members: list[int]
) -> Edges:
    """Return the edges from `vertices` to the group, sorted by vertex and then by role."""
    neighborhoods = Neighborhoods.from_vertices(graph, vertices)
    sources, neighbors = neighborhoods.repeat_per_edge(vertices), neighborhoods.neighbors
    is_listed = roles[neighbors] < _OTHER
    is_connected, is_known_neighbor = np.zeros((2, graph.n), bool)
    is_connected[sources[is_listed]] = is_connected[finding_members] = True
    known = np.flatnonzero(roles == _KNOWN)
    is_known_neighbor[Neighborhoods.from_vertices(graph, known).neighbors] = True
    # A vertex with no edge to the group lists its neighbors in common with the known members.
    is_listed |= is_known_neighbor[neighbors] & ~is_connected[sources]
    sources, neighbors = sources[is_listed], neighbors[is_listed]
    order = np.lexsort((neighbors, roles[neighbors], sources))
    return np.column_stack([sources[order], neighbors[order]])


def _format_reason(neighbors: Labels, roles: Vertices, finding: Cluster | None) -> str:
    parts = [
        f"{phrase} {format_list(neighbors[roles == role], _LISTED_LABEL_COUNT)}"
        for role, phrase in enumerate(_PHRASES)
        if role in roles
    ]
    if finding:
        service = format_service_suffix(finding.service)
        parts.append(f"is in the same {finding.kind} finding{service}")
    return "; ".join(parts) or "links with others that may be in the group"


def _build_links(graph: Graph, vertices: Vertices, edges: Edges, findings: set[Cluster]) -> Links:
    """Return the links of `vertices` along `edges`, and along those of `findings`."""
    if len(vertices):
        edges = np.vstack([edges, *(finding.edges for finding in findings)])
    if graph.contact_table is None:
        keys = compute_sorted_unique(pack_pairs(*np.sort(edges, axis=1).T))
        edges = np.column_stack(np.divmod(keys, np.uint64(2**32))).astype(np.intp)
    return build_links(graph, vertices, edges)
