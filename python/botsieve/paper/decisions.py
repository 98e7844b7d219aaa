"""The paper's two tests and its estimator (Definitions 1 to 3)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph
from botsieve.graph.labels import Labels
from botsieve.measures.distances import average_distance
from botsieve.measures.stars import find_largest_star, find_stars_above
from botsieve.model import geometry
from botsieve.model.fitting import fit
from botsieve.model.null import Null, check_null
from botsieve.model.planting import plant
from botsieve.model.torus import Model

from .formulas import DEFAULT_EPSILON, compute_distance_threshold, xi

type Verdict = Literal["botnet", "clean", "inconclusive"]

POWER_CHECK_BOT_COUNT = 10
"""A test returns "clean" only if it would probably have detected this many bots."""
# Eq. 10 applies to the giant component, which must contain this fraction of the vertices.
_MIN_GIANT_COMPONENT_FRACTION = 0.75


@dataclass(frozen=True)
class Decision:
    """The outcome of one of the paper's tests.

    Attributes
    ----------
    verdict
        ``"botnet"``, ``"clean"`` or ``"inconclusive"``. It is "clean" only if the test would
        probably have detected a small botnet.
    reason
        A one-sentence explanation of the verdict.
    statistic
        The largest star, or the average distance; None if the test could not be run.
    threshold
        The critical value of the statistic; None if it could not be computed.
    pvalue
        None unless a null was given.

    Examples
    --------
    >>> decision = bs.isolated_star_test([("hub", leaf) for leaf in "abcdefgh"], d=2)
    >>> decision.verdict, decision.statistic, decision.threshold
    ('botnet', 7, 6)
    """

    verdict: Verdict
    reason: str
    statistic: float | None
    threshold: float | None
    pvalue: float | None = None


def _resolve_alpha(null: Null | None, alpha: float | None) -> float:
    if null is None and alpha is not None:
        raise InputError(
            "alpha requires null, because the paper's thresholds do not depend on alpha"
        )
    return 0.05 if alpha is None else checks.check_alpha(alpha)


def _requires_fit(null: Null | None) -> bool:
    """Return whether the graph must fit the paper's model. `fit` cannot check any other."""
    return null is None or isinstance(null.model, Model)


def isolated_star_test(
    graph: GraphLike, *, d: int | None = None, null: Null | None = None, alpha: float | None = None
) -> Decision:
    """Test whether any isolated star exceeds the kissing number (Definition 1).

    With `null`, its threshold is used instead. Without it, the statistic is capped at the kissing
    number plus one.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.
    d
        The dimension. If given, it is not checked against the graph. Otherwise it is estimated,
        and the verdict is "inconclusive" unless the graph fits the model.
    null
        From ``calibrate(model, "star")``; its threshold replaces the kissing number.
    alpha
        The significance level, 0.05 by default. It requires `null`.

    Returns
    -------
    Decision

    Examples
    --------
    >>> model = bs.Model(2000, 2, mean_degree=12)
    >>> [bs.isolated_star_test(model.sample(bots, rng=0).graph).verdict for bots in (0, 5)]
    ['clean', 'botnet']
    """
    graph, alpha = as_graph(graph), _resolve_alpha(null, alpha)
    d = None if d is None else geometry.check_dimension(d)
    if null is not None:
        check_null(null, "star", d, graph)
    threshold: float | None = None if null is None else null.threshold(alpha)
    if d is None and _requires_fit(null):
        fitted = fit(graph, d=None if null is None else null.model.d)
        if fitted.model is None or not fitted.fits:
            return Decision("inconclusive", fitted.reason, None, threshold)
        d = fitted.model.d

    if null is None or threshold is None:
        assert d is not None
        threshold, pvalue, method = geometry.kissing_number(d), None, "exact"
        size, is_exact = find_largest_star(graph, cap=threshold + 1)
        bound_description = f"the kissing number for d = {d}, {threshold}"
    else:
        method = null.method or "exact"
        size, is_exact = find_largest_star(graph, method=method)
        is_exact |= method == "greedy"
        pvalue = null.pvalue(size) if is_exact or size > threshold else None
        bound_description = f"the null's threshold at alpha = {alpha:g}, {threshold:g}"
    make_decision = partial(Decision, statistic=size, threshold=threshold, pvalue=pvalue)
    if size > threshold:
        return make_decision(
            "botnet", f"a star of {size} leaves is larger than {bound_description}"
        )
    if not is_exact:
        return make_decision("inconclusive", "the star search exceeded its budget at a hub")
    if _estimate_star_power(graph, threshold) < 0.5:
        reason = f"bots of this graph's mean degree rarely exceed {bound_description}"
        return make_decision("inconclusive", reason)
    return make_decision("clean", f"the largest star has {size} leaves, within {bound_description}")


def _estimate_star_power(graph: Graph, threshold: float) -> float:
    """Approximate the probability that a small botnet has a star larger than `threshold`."""
    from scipy.special import pdtrc

    p = graph.m / max(math.comb(graph.n, 2), 1)
    if p == 0 or threshold >= graph.n or threshold * p > 50:
        return 0.0
    # Two neighbors of a bot are adjacent with probability p, so not all can be leaves. At this
    # degree, a greedy search finds threshold + 1 leaves in expectation.
    degree = math.expm1(p * (threshold + 1)) / math.expm1(p)
    miss_probability = 1 - float(pdtrc(round(degree) - 1, p * (graph.n - 1)))
    return 1 - miss_probability ** _get_power_check_bot_count(graph)


def _get_power_check_bot_count(graph: Graph) -> int:
    return min(POWER_CHECK_BOT_COUNT, math.ceil(graph.n / 20))


def average_distance_test(
    graph: GraphLike,
    *,
    d: int | None = None,
    radius: float | None = None,
    epsilon: float = DEFAULT_EPSILON,
    null: Null | None = None,
    alpha: float | None = None,
    sources: int | None = None,
    rng: checks.RandomState = 0,
) -> Decision:
    """Test whether the average distance is below the bound of eq. 10 (Definition 2).

    Bots create shortcuts, which lower the average distance. The verdict is "inconclusive" unless
    the graph fits the model, or both `d` and `radius` are given.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.
    d, radius
        The model's dimension and radius; estimated if omitted.
    epsilon
        The relative margin in eq. 10, from 0 to 1.
    null
        From ``calibrate(model, "distance")``; its threshold replaces eq. 10. It cannot be combined
        with `radius` or `sources`.
    alpha
        The significance level, 0.05 by default. It requires `null`.
    sources
        If given, estimate the distance from this many vertices. The estimate must differ from the
        threshold by three standard errors.
    rng
        A seed or a NumPy generator for the sources, and for the power check of a "clean" verdict.

    Returns
    -------
    Decision

    Examples
    --------
    >>> model = bs.Model(2000, 2, mean_degree=12)
    >>> bs.average_distance_test(model.sample(20, rng=0).graph).verdict
    'botnet'
    """
    graph, alpha = as_graph(graph), _resolve_alpha(null, alpha)
    d = None if d is None else geometry.check_dimension(d)
    radius = None if radius is None else checks.check_real("radius", radius, strict=True)
    epsilon, seed = checks.check_real("epsilon", epsilon, 0, 1), checks.draw_seed(rng)
    if null is not None:
        if radius is not None or sources is not None:
            raise InputError("null cannot be combined with radius or sources")
        check_null(null, "distance", d, graph)
        null.threshold(alpha)
        d = null.model.d
    if graph.m == 0:
        return Decision("inconclusive", "the graph has no edges", None, None)
    if (d is None or radius is None) and _requires_fit(null):
        fitted = fit(graph, d=d)
        if fitted.model is None or not fitted.fits:
            return Decision("inconclusive", fitted.reason, None, None)
        d, radius = fitted.model.d, radius or fitted.model.radius

    def measure_distance(graph: Graph) -> tuple[float, float, float]:
        distance = average_distance(graph, sources=sources, rng=seed)
        if null is None:
            assert d is not None
            assert radius is not None
            return (
                distance.mean,
                3 * distance.stderr,
                compute_distance_threshold(d, radius, epsilon),
            )
        return distance.mean, 0, null.threshold(alpha, edges=graph.m)

    def is_rejected(graph: Graph) -> bool:
        mean, margin, threshold = measure_distance(graph) if graph.m else (0, 0, 0)
        return mean + margin < threshold

    mean, margin, threshold = measure_distance(graph)
    pvalue = None if null is None else null.pvalue(mean, edges=graph.m)
    make_decision = partial(Decision, statistic=mean, threshold=threshold, pvalue=pvalue)
    comparison = f"the average distance is {mean:.5g} and the threshold {threshold:.5g}"
    if (
        null is None
        and _core.compute_component_sizes(graph.core).max()
        < _MIN_GIANT_COMPONENT_FRACTION * graph.n
    ):
        return make_decision(
            "inconclusive", "eq. 10 requires a giant component; the graph has none"
        )
    if mean + margin < threshold:
        return make_decision("botnet", comparison)
    if mean - margin < threshold:
        return make_decision(
            "inconclusive", f"{comparison}, too close to resolve with {sources} sources"
        )
    if threshold <= 1 or not _has_power(graph, is_rejected, seed):
        return make_decision("inconclusive", f"{comparison}, which a small botnet would not reach")
    return make_decision("clean", comparison)


def _has_power(graph: Graph, is_rejected: Callable[[Graph], bool], seed: int) -> bool:
    """Return whether `is_rejected` holds in at least two of three trials with planted bots."""

    def run_trial(trial: int) -> bool:
        return is_rejected(plant(graph, _get_power_check_bot_count(graph), rng=[seed, trial]).graph)

    first_outcome = run_trial(0)
    return first_outcome if run_trial(1) == first_outcome else run_trial(2)


def isolated_star_estimator(
    graph: GraphLike,
    k: int | None = None,
    *,
    d: int | None = None,
    epsilon: float = DEFAULT_EPSILON,
    null: Null | None = None,
    alpha: float | None = None,
) -> Labels:
    """Find the vertices whose star exceeds the kissing number plus `xi` (Definition 3).

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.
    k
        The size of the botnet. It sets the threshold, not the number of labels returned. It is
        required unless `null` is given.
    d
        The dimension. If omitted, it is estimated, and the graph must fit the model.
    epsilon
        The relative margin in `xi`.
    null
        From ``calibrate(model, "star")``; its threshold replaces the kissing number. Without `k`,
        `xi` is not added, so benign neighbors of bots are returned more often.
    alpha
        The probability of returning any vertex of a graph without bots, 0.05 by default. It
        requires `null`.

    Returns
    -------
    numpy.ndarray
        The labels of those vertices.

    Examples
    --------
    >>> sample = bs.Model(5000, 2, mean_degree=30).sample(3, rng=0)
    >>> set(bs.isolated_star_estimator(sample.graph, 3, d=2)) == set(sample.bots)
    True
    """
    graph, alpha = as_graph(graph), _resolve_alpha(null, alpha)
    if k is not None or null is None:
        k = checks.check_integer("k", k, 1, max(graph.n - 1, 0))
    epsilon = checks.check_real("epsilon", epsilon)
    d = None if d is None else geometry.check_dimension(d)
    if null is not None:
        check_null(null, "star", d, graph)
    if d is None and _requires_fit(null):
        fitted = fit(graph, d=None if null is None else null.model.d)
        if fitted.model is None or not fitted.fits:
            raise InputError(f"cannot estimate the dimension, as {fitted.reason}; pass d")
        d = fitted.model.d
    if null is None:
        assert d is not None
        bound, method = float(min(geometry.kissing_number(d), graph.n)), "exact"
    else:
        bound, method = null.threshold(alpha), null.method or "exact"
    if graph.m and k is not None:
        bound += xi(graph.n, k, graph.m / math.comb(graph.n, 2), epsilon=epsilon)
    suspects: Labels = graph.labels[find_stars_above(graph, bound, method=method)]
    return suspects
