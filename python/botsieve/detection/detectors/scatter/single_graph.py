"""Builds the scatter detector's score tables for a window without a baseline."""

import math
from functools import cache, partial

import numpy as np

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.filters import is_enabled
from botsieve.detection.interface import Candidates, ScoreTable
from botsieve.detection.window import Window

from . import model_score
from .detectable_degree import find_detectable_degree
from .network_score import NetworkScorer
from .support import SupportBuilder
from .views import MIN_POPULATION_SIZE, build_model_view, build_network_views

MODEL_TAIL_FACTOR = 0.1
"""A benign vertex of the model scores above t with probability below this times exp(-t).

An exact log-likelihood ratio has a factor of at most 1. benches/false_alarms.py measures it.
"""
_MIN_MIXTURE_SCORE = 6.0
"""The mixture score that confirms a model score, which is unreliable outside its training set."""
_BYTES_PER_VERTEX = 72


def score_single_graph(window: Window) -> Candidates:
    """Score `window` by the geometric model if that fits, and by the mixture in any case."""
    if window.null and window.null.method != model_score.VERSION:
        raise InputError(
            f"null is for version {window.null.method!r} of the scatter score, "
            f"but this is version {model_score.VERSION!r}; calibrate again"
        )
    _core.ensure_memory(_BYTES_PER_VERTEX * window.graph.n)
    if window.is_geometric:
        return Candidates(_score_geometric_graph(window))
    note = None
    if window.null:
        is_plain = window.contacts is None and window.graph.sides is None
        cause = "does not fit" if is_plain else "has neither direction nor sides"
        note = f"the null was not used, because the model {cause}"
    if not window.graph.m:
        return Candidates(skip_reason="the graph has no edges", note=note)
    views = build_network_views(window)
    skip_reason = None
    if not any(view.is_primary for view in views):
        targets = "possible targets" if window.is_internal.all() else "internal targets"
        skip_reason = f"the graph is too small: it has fewer than {MIN_POPULATION_SIZE} {targets}"
    tables = [_build_mixture_table(NetworkScorer(view), window.d) for view in views]
    return Candidates(tables, skip_reason, note=note)


def _score_geometric_graph(window: Window) -> list[ScoreTable]:
    """Return the model's table, for the paper's bots, and the mixture's, for added edges."""
    scorer, n = model_score.ModelScorer(window.triangles), window.graph.n
    scores = scorer.score_vertices()
    # Fewer than one benign vertex is expected above this score.
    cutoff = math.log(MODEL_TAIL_FACTOR * n)
    if is_enabled("scatter_edges_to_suspects"):
        scorer.discount_edges_to_suspects(scores, cutoff)
    # Most vertices are no candidates. Leaving them out keeps the later steps sparse.
    members = np.flatnonzero(scores > model_score.MIN_SCORE)
    members = members if len(members) else scores.argmax(keepdims=True)
    scores = scores[members]
    rows = np.flatnonzero(scores > cutoff)
    view = build_model_view(window.triangles, suspects := members[rows])
    get_mixture_scorer, tables = cache(partial(NetworkScorer, view)), []
    if len(view.candidates):
        mixture_scorer = get_mixture_scorer()
        tables.append(_build_mixture_table(mixture_scorer, window.d))
        if is_enabled("scatter_mixture_confirmation"):
            mixture_scores = mixture_scorer.scores[view.candidates.searchsorted(suspects)]
            scores[rows[mixture_scores < _MIN_MIXTURE_SCORE]] = 0
    supports, max_degree = SupportBuilder(get_mixture_scorer, suspects), model_score.MAX_EDGE_COUNT
    table = ScoreTable(
        "scatter_model",
        scores,
        members,
        _build_model_reference(window),
        lambda index: supports.get_support(int(members[index])),
        find_detectable_degree=partial(
            find_detectable_degree,
            view,
            scorer.score_neighborhoods,
            min(max_degree, n // 4),
            window.d,
        ),
    )
    return [table, *tables]


def _build_model_reference(window: Window) -> Reference:
    if (null := window.null) is None:
        return Reference(ReferenceSource.THEORY, MODEL_TAIL_FACTOR * window.graph.n)
    # The simulated maxima already include the multiplicity. A log-likelihood ratio has scale 1.
    maxima = np.asarray(null.values, np.float64)
    return Reference(
        ReferenceSource.SIMULATION,
        test_count=1,
        scores=maxima,
        window_count=null.samples,
        min_score=float(maxima.min()),
        min_scale=1,
        shape=0,
    )


def _build_mixture_table(scorer: NetworkScorer, d: int | None) -> ScoreTable:
    view = scorer.view
    likely_suspects = view.candidates[scorer.scores > math.log(view.vertex_count)]
    supports = SupportBuilder(lambda: scorer, likely_suspects)
    find_degree = partial(
        find_detectable_degree, view, scorer.score_neighborhoods, scorer.max_edge_count, d
    )
    return ScoreTable(
        "scatter_mixture",
        scorer.scores,
        view.candidates,
        scorer.reference,
        lambda index: supports.get_support(int(view.candidates[index])),
        find_detectable_degree=find_degree if view.is_primary else None,
    )
