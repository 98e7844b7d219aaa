"""The registry of test statistics for `calibrate` and `study`. Add new ones to `STATISTICS`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve.detection.detectors.scatter.model_score import VERSION, ModelScorer
from botsieve.graph import Graph
from botsieve.measures.stars import find_largest_star, find_stars_above
from botsieve.measures.triangles import LocalTriangles
from botsieve.model.custom import AnyModel
from botsieve.model.geometry import kissing_number
from botsieve.model.null import CUSTOM_METHOD, TAIL_SIGNS
from botsieve.model.torus import Model
from botsieve.paper.formulas import DEFAULT_EPSILON, compute_distance_threshold, xi


@dataclass(frozen=True)
class Statistic:
    """A test statistic of a graph, with the paper's decision rules for it, if any."""

    title: str
    measure: Callable[[Graph], float]
    null_id: tuple[str, str | None]
    """The `statistic` and `method` fields of its `Null`."""
    depends_on_density: bool = False
    """Whether comparisons must be adjusted for random variation in the edge count."""
    paper_threshold: Callable[[Model], float] | None = None
    find_suspects: Callable[[Graph, float], NDArray[np.intp]] | None = None
    """Returns the indices of the vertices whose statistic exceeds a threshold."""
    paper_suspect_threshold: Callable[[Model, int], float] | None = None

    @property
    def sign(self) -> int:
        return 1 if self.is_custom else TAIL_SIGNS[self.null_id[0]]

    @property
    def is_custom(self) -> bool:
        return self.null_id[1] == CUSTOM_METHOD


def _compute_largest_star(graph: Graph, method: str, *, allow_bound: bool = False) -> float:
    size, is_exact = find_largest_star(graph, method=method)
    if method == "exact" and not (is_exact or allow_bound):
        raise InputError(
            'model is too dense for the exact star search; use method="greedy" in calibrate, '
            'or "greedy_star" in study'
        )
    return size


def _compute_average_distance(graph: Graph) -> float:
    total, pair_count = _core.sum_all_distances(graph.core, 0, 1)
    # A graph without edges gets the minimum possible value, 1.
    return total / pair_count if pair_count else 1.0


def _build_scatter_scorer(graph: Graph) -> ModelScorer:
    return ModelScorer(LocalTriangles(graph))


def _compute_highest_scatter_score(graph: Graph) -> float:
    return float(_build_scatter_scorer(graph).score_vertices().max())


def _compute_distance_threshold(model: Model) -> float:
    return compute_distance_threshold(model.d, model.radius, DEFAULT_EPSILON)


def _find_scatter_suspects(graph: Graph, threshold: float) -> NDArray[np.intp]:
    scorer = _build_scatter_scorer(graph)
    scores = scorer.score_vertices()
    scorer.discount_edges_to_suspects(scores, threshold)
    return np.flatnonzero(scores > threshold)


def _compute_estimator_threshold(model: Model, bot_count: int) -> float:
    """Return the star size threshold of Definition 3 for a botnet of `bot_count` vertices."""
    if bot_count >= model.n or model.p == 0:
        return math.inf
    return _get_kissing_threshold(model) + xi(model.n, bot_count, model.p)


def _get_kissing_threshold(model: Model) -> float:
    return float(min(kissing_number(model.d), _core.MAX_VERTICES))


# These are pickled for other processes, so none may hold a lambda.
STATISTICS = {
    "star": Statistic(
        "largest isolated star",
        partial(_compute_largest_star, method="exact"),
        null_id=("star", "exact"),
        paper_threshold=_get_kissing_threshold,
        find_suspects=find_stars_above,
        paper_suspect_threshold=_compute_estimator_threshold,
    ),
    "greedy_star": Statistic(
        "largest greedy star",
        partial(_compute_largest_star, method="greedy"),
        null_id=("star", "greedy"),
        paper_threshold=_get_kissing_threshold,
    ),
    "distance": Statistic(
        "average distance",
        _compute_average_distance,
        null_id=("distance", None),
        depends_on_density=True,
        paper_threshold=_compute_distance_threshold,
    ),
    "scatter": Statistic(
        "highest scatter score",
        _compute_highest_scatter_score,
        null_id=("scatter", VERSION),
        find_suspects=_find_scatter_suspects,
    ),
}

DETECT_KEY = "detect"
"""The key of `detect` in a study. It has its own thresholds, so it needs no null."""

KEY_BY_NULL_ID = {statistic.null_id: key for key, statistic in STATISTICS.items()}


def adapt_statistics(statistics: dict[str, Statistic], model: AnyModel) -> dict[str, Statistic]:
    """Return `statistics` as they are measured on `model`.

    Other models than the paper's may have hubs, where the exact star search exceeds its budget.
    The largest star found is then the statistic, with and without bots alike.
    """
    if isinstance(model, Model) or "star" not in statistics:
        return statistics
    measure = partial(_compute_largest_star, method="exact", allow_bound=True)
    return statistics | {"star": replace(statistics["star"], measure=measure)}
