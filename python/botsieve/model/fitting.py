"""Estimate the parameters of the torus model from a graph."""

import math
from dataclasses import dataclass

from botsieve._support.errors import InputError
from botsieve.files.objects import GraphLike, as_graph
from botsieve.measures.triangles import LocalTriangles

from . import geometry
from .goodness_of_fit import MAX_STANDARD_ERRORS, find_degree_mismatch, find_mismatch
from .torus import Model
from .trimming import TrimmedGraph, remove_suspects

MAX_FITTED_DIMENSION = 24
MIN_VERTICES = 50
_MIN_TRIANGLES = 10
_MIN_CLUSTERING_RATIO = 1.5
"""Relative to the clustering of a random graph of equal density."""
_MAX_CLUSTERING = 0.9
"""Higher clustering indicates cliques: no dimension gives more than 0.75."""


@dataclass(frozen=True)
class Fit:
    """The result of `fit`: the estimated model, and whether the graph is consistent with it.

    Attributes
    ----------
    model : Model or None
        The estimate. None if no dimension matches the graph's clustering, or none was estimated.
    fits : bool
        Whether the clustering, the degree variance, the typical star size and the fraction of long
        edges all match the model.
    reason : str
        A one-sentence explanation of `fits`.

    Examples
    --------
    >>> fitted = bs.fit([(0, 1), (1, 2)])
    >>> fitted.model, fitted.fits, fitted.reason
    (None, False, 'the graph is too small to fit: it has fewer than 50 vertices')
    """

    model: Model | None
    fits: bool
    reason: str


def fit(graph: GraphLike, *, d: int | None = None) -> Fit:
    """Estimate the torus model from `graph`, and check the goodness of fit.

    Vertices with anomalously few triangles are removed first. `detect` reports the same result as
    ``report.fit``, but skips the estimate if the degree variance already rules out every model.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.
    d
        The dimension, if it is known.

    Returns
    -------
    Fit

    Examples
    --------
    >>> fitted = bs.fit(bs.Model(3000, 3, mean_degree=12).sample(5, rng=0).graph)
    >>> fitted.fits, fitted.model.d, round(fitted.model.mean_degree)
    (True, 3, 12)
    """
    graph = as_graph(graph)
    d = None if d is None else geometry.check_dimension(d)
    return fit_from_triangles(LocalTriangles(graph), d)


def fit_from_triangles(
    local_triangles: LocalTriangles, d: int | None, *, always_estimate: bool = True
) -> Fit:
    """Run `fit` on precomputed triangle counts.

    Estimating the dimension can take a second. Unless `always_estimate`, it is skipped if the
    degree variance does not match.
    """
    graph = local_triangles.graph
    if graph.m == 0:
        return Fit(None, False, "the graph has no edges")
    trimmed = remove_suspects(local_triangles)
    mismatch: str | None
    if trimmed.triangle_count < _MIN_TRIANGLES:
        mismatch = f"its {trimmed.triangle_count} triangles are too few to estimate a dimension"
    elif trimmed.clustering < _MIN_CLUSTERING_RATIO * trimmed.p:
        mismatch = f"its clustering, {trimmed.clustering:.3g}, is close to that of a random graph"
    elif d or always_estimate or not (mismatch := find_degree_mismatch(trimmed)):
        d = d or _estimate_dimension(trimmed.clustering, trimmed.p)
        mismatch = None if d else f"no dimension gives its clustering of {trimmed.clustering:.3g}"
    model = Model(graph.n, d, p=trimmed.p) if d else None
    if graph.n < MIN_VERTICES:
        reason = f"the graph is too small to fit: it has fewer than {MIN_VERTICES} vertices"
        return Fit(model, False, reason)
    if not model and _resembles_high_dimension(trimmed):
        reason = (
            f"dimension not identifiable: {mismatch}; both a geometric graph of high dimension "
            "and a random graph have such degrees and triangles"
        )
        return Fit(None, False, reason)
    if model and not mismatch:
        mismatch = find_mismatch(trimmed, model)
    if mismatch:
        return Fit(model, False, f"the graph does not look geometric: {mismatch}")
    return Fit(model, True, f"clustering, degrees and stars match a geometric graph with d = {d}")


def _resembles_high_dimension(trimmed: TrimmedGraph) -> bool:
    """Return whether a graph that matches no fitted dimension could match a higher one.

    As d grows, the clustering falls to that of a random graph, and the degrees stay binomial.
    """
    expected = trimmed.p * trimmed.wedge_count / 3
    return (
        trimmed.wedge_count > 0
        and trimmed.clustering <= _MAX_CLUSTERING
        and trimmed.triangle_count >= expected - MAX_STANDARD_ERRORS * math.sqrt(expected)
        and not find_degree_mismatch(trimmed)
    )


def estimate_model_with_bots(
    local_triangles: LocalTriangles, bot_count: int, d: int | None
) -> Model:
    """Estimate the model of a graph that has about `bot_count` unidentified bots.

    Sparse bots cannot be removed first, and they fail the star and long-edge checks of `fit`. So
    the clustering is corrected for them, and only the degrees and triangles are checked. A
    mismatch raises `InputError`.
    """
    graph = local_triangles.graph
    if graph.n >= MIN_VERTICES and graph.m:
        whole = TrimmedGraph(
            local_triangles, local_triangles.vertices, graph.m / math.comb(graph.n, 2)
        )
        if whole.triangle_count >= _MIN_TRIANGLES and not find_degree_mismatch(whole):
            # A triangle survives if none of its three vertices is a bot.
            survival = (1 - bot_count / graph.n) ** 3
            clustering = min((whole.clustering - (1 - survival) * whole.p) / survival, 0.75)
            is_clustered = _MIN_CLUSTERING_RATIO * whole.p <= whole.clustering <= _MAX_CLUSTERING
            if is_clustered and (d := d or _estimate_dimension(clustering, whole.p)):
                return Model(graph.n, d, p=whole.p)
    fitted = fit_from_triangles(local_triangles, d)
    reason = "the bots' degrees differ from the model's" if fitted.fits else fitted.reason
    raise InputError(f"graph must be a sample of the paper's model, but {reason}")


def _estimate_dimension(clustering: float, p: float) -> int | None:
    """Return the dimension whose clustering is nearest on a log scale, or None if none matches."""

    def compute_log_ratio(d: int) -> float:
        radius = geometry.compute_connection_radius(d, p)
        return math.log(geometry.compute_torus_clustering(d, radius) / clustering)

    # Wraparound only adds triangles, so the Euclidean formula gives a lower bound on d.
    d = 1
    while geometry.compute_euclidean_clustering(d + 1) > clustering:
        d += 1
    while d <= MAX_FITTED_DIMENSION and compute_log_ratio(d) + compute_log_ratio(d + 1) > 0:
        d += 1
    if d > MAX_FITTED_DIMENSION or (d == 1 and clustering > _MAX_CLUSTERING):
        return None
    return d
