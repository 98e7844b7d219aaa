"""The likelihood ratio that a host adds random edges to its benign new edges."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Floats, Mask, Vertices
from botsieve.detection.filters import is_enabled
from botsieve.detection.models.baseline import ScoredWindow
from botsieve.detection.models.baseline.edge_window import Component

MIN_NEW_EDGES = 5
"""A host with fewer new edges is not scored."""
_SIZE_STEP = 1.5
"""The ratio between consecutive hypotheses about the number of edges that a bot adds."""
_MIN_SIZE_FRACTION, _MAX_SIZE_FRACTION = 1 / 16, 2
"""Only sizes within these multiples of a host's new edges can explain them."""
_MAX_SCORED_HOSTS = 300
"""Only this many hosts, the highest under one hypothesis, are tested under all of them."""
_MIN_REPLY_RATE = 0.05
"""Where benign edges get fewer replies, as in a flow log, a missing reply is no evidence."""
_BOT_REPLY_RATE = 0.01
_MAX_TREND_RATIO = 3
"""A new server that all hosts adopt is no evidence against any of them."""


@dataclass(frozen=True, eq=False)
class ExcessScores:
    hosts: Vertices
    """Shape (h,), ascending."""
    counts: NDArray[np.intp]
    """Their numbers of new edges."""
    scores: Floats
    """Their log-likelihood ratios, averaged over a bot's strategies and numbers of edges."""
    is_excess: Mask
    """Shape (2, m): whether each endpoint's edge is probably a bot's, if its host is a bot."""


def score_excess_edges(
    window: ScoredWindow, reply_rate: float, is_initiated: Mask | None = None
) -> ExcessScores:
    """Score the hosts of `window`. `is_initiated` selects the endpoints that count, if given."""
    features = window.features
    is_scored = features.counts[features.rows] >= MIN_NEW_EDGES
    is_scored[1] &= features.role_count == 1
    if is_initiated is not None:
        is_scored &= is_initiated
    strategies = compute_strategy_probabilities(window, reply_rate, is_scored)
    endpoints = window.group_endpoints(features.rows[is_scored])
    benign = window.partner_probabilities[is_scored]
    if len(endpoints.rows) > _MAX_SCORED_HOSTS:
        added = features.counts[endpoints.rows] / 3
        bot_rates = added[endpoints.groups] * strategies.mean(axis=0)
        estimates = endpoints.compute_log_ratios(bot_rates, benign)[0] - added
        is_kept = (estimates >= np.sort(estimates)[-_MAX_SCORED_HOSTS])[endpoints.groups]
        is_scored[is_scored.copy()] = is_kept
        strategies, benign = strategies[:, is_kept], benign[is_kept]

    rows = features.rows[is_scored]
    distinct_rows, groups = np.unique(rows, return_inverse=True)
    counts = features.counts[distinct_rows]
    step_count = int(np.emath.logn(_SIZE_STEP, counts.max(initial=MIN_NEW_EDGES) / MIN_NEW_EDGES))
    sizes = MIN_NEW_EDGES * _SIZE_STEP ** np.arange(step_count + 2)
    ratios = np.full((len(strategies), len(sizes), len(counts)), -np.inf)
    best_ratios, benign_posteriors = np.full(len(counts), -np.inf), np.ones(len(rows))
    for size_index, size in enumerate(sizes):
        is_tested = (size >= counts * _MIN_SIZE_FRACTION) & (size <= counts * _MAX_SIZE_FRACTION)
        if not len(tested := np.flatnonzero(is_tested[groups])):
            continue
        endpoints = window.group_endpoints(rows[tested])
        for strategy, row in zip(strategies, ratios[:, size_index], strict=True):
            logs, posteriors = endpoints.compute_log_ratios(size * strategy[tested], benign[tested])
            row[is_tested] = logs - size
            is_best = (row > best_ratios)[is_tested][endpoints.groups]
            benign_posteriors[tested[is_best]] = posteriors[is_best]
            best_ratios = np.maximum(best_ratios, row)
    is_excess = np.zeros_like(is_scored)
    is_excess[is_scored] = benign_posteriors < 1 / 2
    scores = np.logaddexp.reduce(ratios, axis=(0, 1)) - np.log(np.isfinite(ratios).sum(axis=(0, 1)))
    return ExcessScores(distinct_rows // features.role_count, counts, scores.round(4), is_excess)


def compute_strategy_probabilities(
    window: ScoredWindow, reply_rate: float, is_scored: Mask
) -> Floats:
    """Return each scored endpoint's probability under each way in which a bot may pick targets.

    The shape is (strategies, endpoints). Where benign edges get replies, each strategy has a
    variant whose edges get none.
    """
    features = window.features

    def condition_on_novelty(component: Component) -> Floats:
        values = features.probabilities[..., component][is_scored]
        masses = features.novel_masses[..., component][is_scored]
        return np.divide(values, masses, out=np.zeros(len(values)), where=masses > 0)

    is_present = (~features.is_new_row | (features.counts > 0)).reshape(features.n, -1).any(axis=1)
    trends = features.compute_trend_probabilities(np.arange(len(window.edges)))[is_scored]
    trends = np.minimum(
        trends.mean(axis=1), _MAX_TREND_RATIO * window.partner_probabilities[is_scored]
    )
    strategies = np.array(
        [
            np.full(len(trends), 1 / np.count_nonzero(is_present)),
            condition_on_novelty(Component.DEGREE),
            condition_on_novelty(Component.ACTIVE),
            condition_on_novelty(Component.NEW_HOST),
            (condition_on_novelty(Component.REPEATS) + trends) / 2,
        ]
    )
    if reply_rate < _MIN_REPLY_RATE or not is_enabled("replies"):
        return strategies
    is_replied = np.broadcast_to(features.is_replied, is_scored.shape)[is_scored]
    ratios = _BOT_REPLY_RATE / reply_rate, (1 - _BOT_REPLY_RATE) / (1 - reply_rate)
    return np.vstack([strategies, strategies * np.where(is_replied, *ratios)])
