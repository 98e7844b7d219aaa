"""Views: which vertices initiate edges, and from which population a bot would draw its targets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from botsieve import _core
from botsieve.detection.arrays import EMPTY_INDICES, Mask, Vertices
from botsieve.detection.filters import is_enabled
from botsieve.detection.window import Window
from botsieve.graph import Graph
from botsieve.graph.contacts import Contacts
from botsieve.graph.keys import find_run_starts
from botsieve.graph.labels import Indices
from botsieve.measures.neighborhoods import Neighborhoods
from botsieve.measures.triangles import LocalTriangles

from .sides import Sides, get_given_sides, infer_sides

NULL_SEED = 0
"""The seed of the null samples. It is fixed, so that a verdict depends on the graph alone."""
MIN_POPULATION_SIZE = 32
"""In a smaller population, any choice of neighbors could be chance."""
POPULATION_PER_EDGE = 8
"""A sample is this many times smaller than the population, or chance would connect all of it."""
MIN_RANDOM_EDGE_COUNT = 4
"""Fewer random edges cannot reach a threshold."""
MIN_LARGE_EDGE_COUNT = 500_000
"""In a graph this large, vertices are screened by their triangle-free edges, to save time."""
_HUB_VERTEX_FRACTION, _HUB_DEGREE_RATIO = 0.1, 8
"""A vertex adjacent to this fraction of all, at this many times the mean degree, is on no path."""
_MIN_CLUSTERING = 0.1
"""The local clustering from which a vertex is in the clustered stratum."""
_MIN_UNCLUSTERED_FRACTION = 0.25
"""With a smaller fraction of the edges at unclustered vertices, the search for sides is skipped."""
_MIN_EXCESS_DEVIATIONS, _MAX_TRIANGLE_RATIO = 1.5, 0.75
"""On the model, added edges raise a host's degree and lower its clustering by this much."""
_MIN_HOST_TARGET_COUNT = 3
"""A source with this many targets is a host. A server that calls back has one or two."""
_MIN_LATERAL_TARGET_COUNT = 20
"""Fewer contacts to other hosts are a day's work for a help desk."""
_MAX_POPULATION_OVERLAP = 0.9
"""If this fraction of the contacts goes to hosts, the hosts need no view of their own."""


class Effort(NamedTuple):
    null_edge_count: int
    """The sample size for each degree class."""
    benign_edge_count: int
    """The sample size for each degree class."""
    budget: int
    """The number of edges that the path search may read from one neighbor."""


FULL_EFFORT = Effort(2500, 10_000, 256)
_MODEL_EFFORT = Effort(500, 1000, 32)
"""Enough where the model fits, since random edges are then far from benign ones."""


@dataclass(frozen=True, eq=False)
class View:
    triangles: LocalTriangles
    """Of the graph in which proximity is measured."""
    get_neighborhoods: Callable[[Vertices], Neighborhoods]
    """Returns the edges that count against some peers or candidates."""
    degrees: NDArray[np.integer]
    """Shape (n,): the number of those edges."""
    peers: Vertices
    """The vertices that the benign table is fitted to."""
    candidates: Vertices
    stratum_mask: Mask
    """Shape (n,): splits the neighbors into two strata, such as hosts and pure servers."""
    population: Indices | None = None
    """The vertices that a bot would pick from. None for all."""
    population_name: Literal["vertices", "other side", "targets", "hosts"] = "vertices"
    is_candidate: Callable[[Neighborhoods], Mask] | None = None
    """Whether each null sample would be a candidate. None if all would."""
    is_primary: bool = True
    """Whether `detectable_degree` covers this view."""
    effort: Effort = FULL_EFFORT

    @property
    def graph(self) -> Graph:
        return self.triangles.graph

    @property
    def vertex_count(self) -> int:
        return _count_connected_vertices(self.triangles)

    @property
    def population_size(self) -> int:
        return self.graph.n if self.population is None else len(self.population)

    def sample_null(self, degrees: ArrayLike, seed: int) -> Neighborhoods:
        """Return neighborhoods of the given `degrees`, drawn uniformly from the population."""
        return Neighborhoods.sample_uniform(self.graph, degrees, seed, self.population)


def build_network_views(window: Window) -> list[View]:
    """Return the usable views of a graph that does not fit the model."""
    if window.contacts is not None:
        views = list(_build_contact_views(window, window.contacts))
    else:
        whole = _build_whole_view(window.triangles, np.flatnonzero(window.graph.degrees))
        sides = get_given_sides(window.graph) or _infer_sides(window.triangles)
        views = list(_build_side_views(whole, sides)) if sides else [_screen_candidates(whole)]
    return [
        view
        for view in views
        if view.population_size >= MIN_POPULATION_SIZE and (len(view.candidates) or view.is_primary)
    ]


def build_model_view(triangles: LocalTriangles, suspects: Vertices) -> View:
    """Return a view of `suspects` and of the hosts whose degree and triangles suggest additions."""
    graph, degrees = triangles.graph, np.arange(len(triangles.vertices))
    mean_degree = 2 * graph.m / graph.n
    is_large = degrees > mean_degree + _MIN_EXCESS_DEVIATIONS * mean_degree**0.5
    expected = triangles.compute_clustering(2 * mean_degree) * triangles.pairs
    hosts = triangles.find_below(_MAX_TRIANGLE_RATIO * expected * is_large)[0].astype(np.intp)
    candidates = np.union1d(_filter_by_triangle_free_edges(triangles, hosts), suspects)
    peers = np.arange(0, graph.n, 1 + graph.n // FULL_EFFORT.benign_edge_count)
    whole = _build_whole_view(triangles, peers)
    return replace(whole, candidates=candidates, is_primary=False, effort=_MODEL_EFFORT)


def compute_hub_degree(triangles: LocalTriangles) -> int:
    """Return the degree from which a vertex makes all others close, and so is masked."""
    count = _count_connected_vertices(triangles)
    mean_degree = 2 * triangles.graph.m / count
    return int(max(_HUB_VERTEX_FRACTION * count, _HUB_DEGREE_RATIO * mean_degree)) + 1


def find_hubs(triangles: LocalTriangles) -> Vertices:
    hub_degree = compute_hub_degree(triangles)
    if hub_degree >= len(triangles.vertices) or not is_enabled("scatter_hub_mask"):
        return EMPTY_INDICES
    return np.flatnonzero(triangles.graph.degrees >= hub_degree)


def _count_connected_vertices(triangles: LocalTriangles) -> int:
    return max(int(triangles.vertices[1:].sum()), 1)


def _find_unclustered(triangles: LocalTriangles) -> tuple[Indices, Indices]:
    """Return the vertices outside the clustered stratum, and their degrees."""
    return triangles.find_below(np.maximum(_MIN_CLUSTERING * triangles.pairs, 1))


def _build_whole_view(triangles: LocalTriangles, peers: Vertices) -> View:
    graph = triangles.graph
    is_clustered = np.ones(graph.n, bool)
    is_clustered[_find_unclustered(triangles)[0]] = False
    get_neighborhoods = partial(Neighborhoods.from_vertices, graph)
    return View(triangles, get_neighborhoods, graph.degrees, peers, peers, is_clustered)


def _screen_candidates(view: View) -> View:
    if view.graph.m < MIN_LARGE_EDGE_COUNT:
        return view
    return replace(view, candidates=_filter_by_triangle_free_edges(view.triangles, view.candidates))


def _filter_by_triangle_free_edges(triangles: LocalTriangles, vertices: Vertices) -> Vertices:
    """Return those of `vertices` that could have `MIN_RANDOM_EDGE_COUNT` random edges."""
    graph = triangles.graph
    hubs, degrees = find_hubs(triangles).astype(np.uint32), np.arange(len(triangles.pairs))
    # At a high enough degree, even a random edge is expected to close a triangle.
    is_exempt = degrees * (2 * graph.m / graph.n**2) > 1
    # Random edges are in triangles only with hubs, which bounds the triangles of their vertex.
    limits = triangles.pairs[(degrees - MIN_RANDOM_EDGE_COUNT).clip(0)] + 1
    limits += MIN_RANDOM_EDGE_COUNT * len(hubs)
    limits[is_exempt] = np.inf
    limits[:MIN_RANDOM_EDGE_COUNT] = 0
    vertices = vertices[np.isin(vertices, triangles.find_below(limits)[0], kind="table")]
    counts = _core.probes.count_triangle_free_edges(
        graph.core, vertices.astype(np.uint32), hubs, MIN_RANDOM_EDGE_COUNT
    )
    return vertices[(counts >= MIN_RANDOM_EDGE_COUNT) | is_exempt[graph.degrees[vertices]]]


def _infer_sides(triangles: LocalTriangles) -> Sides | None:
    graph = triangles.graph
    if _find_unclustered(triangles)[1].sum() < _MIN_UNCLUSTERED_FRACTION * 2 * graph.m:
        return None
    return infer_sides(graph, compute_hub_degree(triangles), MIN_POPULATION_SIZE)


def _build_side_views(whole: View, sides: Sides) -> Iterator[View]:
    sources, targets = sides.sources, sides.targets
    side = replace(whole, population_name="other side")
    yield replace(side, peers=sources, candidates=sources, population=targets.astype(np.uint32))
    yield replace(
        side,
        peers=targets,
        candidates=targets[whole.degrees[targets] < sides.max_target_degree],
        population=sources.astype(np.uint32),
        is_primary=False,
    )
    if sides.is_mixed:
        rest = np.setdiff1d(whole.peers, np.concatenate([sources, targets]), assume_unique=True)
        yield _screen_candidates(replace(whole, candidates=rest, is_candidate=sides.is_mixed))


def _build_contact_views(window: Window, contacts: Contacts) -> Iterator[View]:
    """Yield views of the contacts to internal targets. Browsing is scattered by nature."""
    n, is_kept = window.graph.n, window.is_internal[contacts.target]
    if window.reply_mask is not None:
        is_kept &= ~window.reply_mask
    if contacts.has_services and is_enabled("scatter_sole_source"):
        # Hosts that answer one source alone were set up for it, as for a monitor or a backup.
        is_kept &= (contacts.count_sources()[contacts.service] > 1) | ~contacts.answered
    if not len(pairs := contacts.pairs[is_kept]):
        return
    outgoing = Neighborhoods.from_keys(pairs[find_run_starts(pairs)])
    if is_kept.all():
        triangles = window.triangles
    else:
        edges = np.column_stack([outgoing.repeat_per_edge(outgoing.centers), outgoing.neighbors])
        triangles = LocalTriangles(Graph.from_edges(edges, vertices=n))
    target_counts = np.bincount(contacts.source[contacts.find_pair_starts()], minlength=n)
    is_host = target_counts >= _MIN_HOST_TARGET_COUNT

    def build_view(edges: Neighborhoods, min_degree: int, population: Vertices) -> View:
        degrees = np.zeros(n, np.uint32)
        degrees[edges.centers] = edges.counts

        def get_neighborhoods(vertices: Vertices) -> Neighborhoods:
            return edges.take_rows(edges.centers.searchsorted(vertices))

        peers, candidates = np.flatnonzero(degrees), np.flatnonzero(degrees >= min_degree)
        targets = population.astype(np.uint32)
        return View(
            triangles, get_neighborhoods, degrees, peers, candidates, is_host, targets, "targets"
        )

    yield build_view(outgoing, 1, np.flatnonzero(np.bincount(outgoing.neighbors)))
    is_lateral = is_host[outgoing.neighbors]
    if is_lateral.mean() < _MAX_POPULATION_OVERLAP and is_enabled("scatter_lateral_view"):
        lateral = outgoing.filter_rows(is_lateral)
        view = build_view(lateral, _MIN_LATERAL_TARGET_COUNT, np.flatnonzero(is_host))
        yield replace(view, population_name="hosts", is_primary=False)
