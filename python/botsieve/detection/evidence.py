"""Builds the `Evidence` of single hosts: figures that a reader can check against the input."""

from collections.abc import Sequence

import numpy as np

from botsieve.graph import Graph
from botsieve.measures.neighborhoods import Neighborhoods
from botsieve.measures.stars import make_star_query
from botsieve.model import geometry
from botsieve.rendering.reasons import format_reason
from botsieve.results.finding import Evidence, Kind, Metrics

from .analysis import Analysis
from .arrays import EMPTY_INDICES, Floats, Vertices
from .attribution import Cluster, describe_candidate
from .calibration.selection import Selected

_LISTED_LEAF_COUNT = 20
"""Enough unrelated neighbors to check by eye."""


def build_evidence(
    graph: Graph,
    analysis: Analysis,
    clusters: Sequence[Cluster],
    vertices: Vertices,
    scores: Floats,
) -> tuple[Evidence, ...]:
    """Return a record for each of `vertices`, from its cluster or else its best candidate."""
    if not len(vertices):
        return ()
    neighborhoods = Neighborhoods.from_vertices(graph, vertices)
    star_sizes, is_exact, leaves = neighborhoods.find_stars(graph, make_star_query())
    leaf_starts = np.cumsum(star_sizes) - star_sizes
    is_proof = np.isin(vertices, find_proven_vertices(analysis))
    # A proof can only be checked with enough leaves to exceed the bound.
    d = analysis.window.d
    proof_leaf_count = max(_LISTED_LEAF_COUNT, geometry.get_max_star_size(d) + 1) if d else 0
    memberships = {
        vertex: (cluster, metrics)
        for cluster in clusters
        for vertex, metrics in zip(cluster.members.tolist(), cluster.member_metrics, strict=True)
    }

    def build_record(row: int, vertex: int) -> Evidence:
        kind: Kind = "scatter"
        metrics: Metrics = {}
        targets, service = EMPTY_INDICES, None
        if membership := memberships.get(vertex) or _describe_best(graph, analysis, vertex):
            cluster, metrics = membership
            kind, targets, service = cluster.kind, cluster.targets, cluster.service
        leaf_count = min(star_sizes[row], proof_leaf_count if is_proof[row] else _LISTED_LEAF_COUNT)
        return Evidence(
            label=graph.labels.item(vertex),
            degree=int(graph.degrees[vertex]),
            score=float(scores[vertex]),
            star=int(star_sizes[row]),
            star_exact=bool(is_exact[row]),
            unrelated=tuple(graph.labels[leaves[leaf_starts[row] :][:leaf_count]].tolist()),
            proof=bool(is_proof[row]),
            kind=kind,
            reason=format_reason(graph.labels[[vertex]], graph.labels[targets], service, metrics),
            metrics=metrics,
        )

    return tuple(build_record(row, vertex) for row, vertex in enumerate(vertices.tolist()))


def find_proven_vertices(analysis: Analysis) -> Vertices:
    """Return the vertices whose star is impossible in the given dimension."""
    tables = (x.table for x in analysis.tables if x.table.statistic == "star_proof")
    members = [table.members for table in tables if table.members is not None]
    return analysis.part.to_whole(np.concatenate([EMPTY_INDICES, *members]))


def _describe_best(graph: Graph, analysis: Analysis, vertex: int) -> tuple[Cluster, Metrics] | None:
    """Return the most significant candidate that `vertex` is in, if any."""
    if (local_vertex := analysis.part.find_local_index(vertex)) is None:
        return None
    candidates = [
        Selected(calibrated, index, float(calibrated.significance[index]))
        for calibrated in analysis.tables
        for index in calibrated.table.find_candidates(local_vertex).tolist()
        if calibrated.significance[index] > -np.inf
    ]
    if not candidates:
        return None
    best = max(candidates, key=lambda candidate: candidate.significance)
    cluster = describe_candidate(graph, analysis.part, best)
    return cluster, cluster.member_metrics[0]
