"""`estimate_botnet_size`: the number of bots, including those with too few edges to be flagged."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve.detection.detectors.scatter.model_score import ModelScorer
from botsieve.files.objects import GraphLike, as_graph
from botsieve.measures.triangles import LocalTriangles
from botsieve.model import geometry
from botsieve.model.fitting import estimate_model_with_bots
from botsieve.model.torus import Model

_THRESHOLDS = np.arange(0.0, 16.0, 0.5)
"""The candidate thresholds on the scatter score, which is a log-likelihood ratio."""
_REPLICATE_COUNTS = 2, 3, 8
"""The graphs sampled in each round. The rounds before the last also choose the threshold."""
_MIN_SIMULATED_BOTS = 10
_MAX_BOT_FRACTION = 0.25
_FALSE_POSITIVE_RELATIVE_ERROR = 0.3
"""The error of the simulated false-positive count that results from estimated parameters."""
_OVERDISPERSION = 1.5
"""Scores share edges and graph-wide features, so counts vary more than independent trials do."""
_NORMAL_QUANTILE = 1.96


@dataclass(frozen=True)
class BotnetSize:
    """The result of `estimate_botnet_size`.

    Attributes
    ----------
    size
        The estimated number of bots.
    low, high
        The limits of a 95% confidence interval, both included.
    recall
        The estimated fraction of bots that score high enough to be counted directly.

    Examples
    --------
    >>> graph = bs.Model(2000, 2, mean_degree=20).sample(rng=0).graph
    >>> estimate = bs.estimate_botnet_size(graph)
    >>> estimate.size, estimate.low
    (0, 0)
    """

    size: int
    low: int
    high: int
    recall: float


@dataclass(frozen=True)
class _CountModel:
    """The distribution of the number of vertices above each of `_THRESHOLDS`, by simulation."""

    recalls: NDArray[np.float64]
    false_positives: NDArray[np.float64]
    """The mean number of benign vertices per graph."""
    simulated_bot_count: int
    replicate_count: int

    def compute_variance(
        self, index: int | slice, size: int | NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Return the variance of the observed minus the predicted count, given `size` bots."""
        # Half a pseudo-count keeps a simulation without errors from claiming certainty.
        bot_count, benign = self.simulated_bot_count, self.false_positives[index]
        recall = (self.recalls[index] * bot_count + 0.5) / (bot_count + 1)
        variance: NDArray[np.float64] = _OVERDISPERSION * (
            size * recall * (1 - recall) * (1 + size / bot_count)
            + (benign + 0.5 / self.replicate_count) * (1 + 1 / self.replicate_count)
            + (_FALSE_POSITIVE_RELATIVE_ERROR * benign) ** 2
        )
        return variance

    def choose_threshold(self, size: int) -> int:
        """Return the index of the threshold that estimates `size` with the least variance."""
        return int(np.argmax(self.recalls**2 / self.compute_variance(slice(None), size)))

    def estimate_size(self, index: int, count: int, n: int) -> BotnetSize:
        """Invert the test that `count` vertices above threshold `index` agree with each size."""
        sizes, recall = np.arange(n + 1), float(self.recalls[index])
        errors = np.abs(max(count - self.false_positives[index], 0) - recall * sizes)
        # The half is a continuity correction.
        margins = 0.5 + _NORMAL_QUANTILE * np.sqrt(self.compute_variance(index, sizes))
        size = int(errors.argmin())
        accepted = np.append(sizes[errors <= margins], size)
        return BotnetSize(size, int(accepted.min()), int(accepted.max()), recall)


def estimate_botnet_size(
    graph: GraphLike, *, d: int | None = None, rng: checks.RandomState = 0
) -> BotnetSize:
    """Estimate the number of bots in a graph of the paper's model.

    The count of vertices with a high scatter score is corrected for the bots that it misses and the
    benign vertices that it includes. Both rates come from 13 samples of the fitted model. A graph
    that does not fit the model raises `InputError`.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.
    d
        The dimension, if it is known.
    rng
        A seed or a NumPy generator, for those samples.

    Returns
    -------
    BotnetSize

    Examples
    --------
    >>> graph = bs.Model(5000, 2, mean_degree=4).sample(100, rng=0).graph
    >>> estimate = bs.estimate_botnet_size(graph)
    >>> estimate.low <= 100 <= estimate.high, len(bs.detect(graph).suspects) < estimate.low
    (True, True)
    """
    triangles, generator = LocalTriangles(as_graph(graph)), checks.make_generator(rng)
    d, n = None if d is None else geometry.check_dimension(d), triangles.graph.n
    model = estimate_model_with_bots(triangles, 0, d)
    counts = _count_above_thresholds(ModelScorer(triangles).score_vertices())
    size = int(counts[np.searchsorted(_THRESHOLDS, math.log(n) / 2)])
    index, max_size = 0, int(_MAX_BOT_FRACTION * n)
    for round_number, replicate_count in enumerate(_REPLICATE_COUNTS, 1):
        bot_count = min(max(size, _MIN_SIMULATED_BOTS), max_size)
        model = estimate_model_with_bots(triangles, min(size, max_size), d)
        count_model = _simulate_counts(model, bot_count, replicate_count, generator)
        # Choosing on the last round's own samples would bias its rates.
        if round_number < len(_REPLICATE_COUNTS):
            index = count_model.choose_threshold(bot_count)
        estimate = count_model.estimate_size(index, int(counts[index]), n)
        size = estimate.size
    if estimate.low > max_size:
        raise InputError(
            f"cannot estimate the botnet's size: over {_MAX_BOT_FRACTION:.0%} of the vertices look "
            "like bots, so the graph does not look geometric"
        )
    return estimate


def _count_above_thresholds(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    scores = np.sort(scores[scores > _THRESHOLDS[0]])
    return len(scores) - np.searchsorted(scores, _THRESHOLDS, side="right")


def _simulate_counts(
    model: Model, bot_count: int, replicate_count: int, rng: np.random.Generator
) -> _CountModel:
    bot_counts, total_counts = np.zeros((2, len(_THRESHOLDS)))
    for _ in range(replicate_count):
        sample = model.sample(bot_count, rng=rng)
        scores = ModelScorer(LocalTriangles(sample.graph)).score_vertices()
        bot_counts += _count_above_thresholds(scores[sample.bots])
        total_counts += _count_above_thresholds(scores)
    simulated_bot_count = bot_count * replicate_count
    return _CountModel(
        bot_counts / simulated_bot_count,
        (total_counts - bot_counts) / replicate_count,
        simulated_bot_count,
        replicate_count,
    )
