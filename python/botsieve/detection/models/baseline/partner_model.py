"""Which partner a benign host picks for a new edge: a mixture, whose weights are fitted by EM."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Floats
from botsieve.detection.filters import is_enabled

from .edge_window import TRENDS, Component, EdgeWindow
from .history import History

_MIN_BURST_SIZE = 8
"""A host with this many new edges picks them differently, as in a mass mailing."""
_IS_TARGET, _IS_NEW, _IS_BURST, _CLASS_COUNT = 1, 2, 4, 8
"""The bits of an endpoint's class. Each class has its own weights."""
_MAX_FITTED_ENDPOINTS = 40_000
_ITERATION_COUNT = 25
_MAX_HOST_WEIGHT = 30
"""Cap on one host's sample weight, so that a scanner cannot dominate the uniform component."""
_PRIOR_WEIGHT = 20
"""In edges: how strongly a class is shrunk to the weights of its role."""
_MIN_COMPONENT_WEIGHT = 0.003
"""A component that the reference windows lack is rare, not impossible."""
_ARRIVAL_PRIOR_HOSTS = 50
"""What far fewer hosts do in the current window may be a botnet, and is not learned from it."""
_UNTIMED_TREND_WEIGHT = 0.25
"""Edges that are held out at random have no trends, as real ones do, so this weight is assumed."""


def classify_endpoints(window: EdgeWindow) -> NDArray[np.intp]:
    """Return the class of each endpoint, with shape (2, m)."""
    classes = _IS_NEW * window.is_new_row
    if is_enabled("burst_class"):
        classes += _IS_BURST * (window.counts >= _MIN_BURST_SIZE)
    return np.asarray(classes[window.rows] + window.rows % window.role_count, np.intp)


def fit_component_weights(windows: Sequence[EdgeWindow], history: History) -> Floats:
    """Return the weight of each `Component` for each class of endpoint."""
    stride = -(-2 * sum(len(window.edges) for window in windows) // _MAX_FITTED_ENDPOINTS)
    columns = zip(*(_sample_endpoints(window, stride) for window in windows), strict=True)
    *sample, classes = (np.concatenate(column) for column in columns)
    uniform = np.full(len(Component), 1 / len(Component))
    weights = np.empty((_CLASS_COUNT, len(Component)))
    for role in (0, _IS_TARGET):
        pooled = fit_truncated_mixture(uniform, *(x[classes & _IS_TARGET == role] for x in sample))
        # A new host has yet to contact the servers that the others already know.
        new_host_prior = (pooled + np.eye(len(Component))[Component.DEGREE]) / 2
        for index in range(role, _CLASS_COUNT, 2):
            prior = new_host_prior if index & _IS_NEW and is_enabled("new_host_prior") else pooled
            weights[index] = fit_truncated_mixture(prior, *(x[classes == index] for x in sample))
    if not history.has_times and is_enabled("untimed_trends"):
        weights[:, TRENDS] += _UNTIMED_TREND_WEIGHT / 2
        activity = [Component.ACTIVE, Component.REPEATS]
        weights[:, activity] += _UNTIMED_TREND_WEIGHT / 2 * (1 - history.repeated_fraction)
    return weights + _MIN_COMPONENT_WEIGHT


def fit_truncated_mixture(
    prior: Floats, probabilities: Floats, novel_masses: Floats, sample_weights: Floats
) -> Floats:
    """Fit mixture weights by EM, given that a draw of an existing neighbor is not observed.

    `probabilities` and `novel_masses` have shape (samples, components).
    """
    weights = prior
    for _ in range(_ITERATION_COUNT):
        # `einsum` avoids BLAS, whose sums depend on the thread count.
        likelihoods = np.einsum("sc,c->s", probabilities, weights)
        drawn = weights * np.einsum("s,sc->c", sample_weights / likelihoods, probabilities)
        masses = np.einsum("sc,c->s", novel_masses, weights)
        exposure = np.einsum("s,sc->c", sample_weights / masses, novel_masses)
        weights = (drawn + _PRIOR_WEIGHT * prior) / (exposure + _PRIOR_WEIGHT)
        weights /= weights.sum()
    return weights


def adapt_to_new_hosts(weights: Floats, window: EdgeWindow) -> Floats:
    """Raise the weight of `NEW_HOST` to the fraction of known hosts that pick one in `window`."""
    if not is_enabled("arrivals"):
        return weights
    sample_weights = ~window.is_new_row[window.rows] / window.counts[window.rows]
    totals = (sample_weights * (window.probabilities[..., Component.NEW_HOST] > 0)).sum(axis=1)
    fractions = totals / (sample_weights.sum(axis=1) + _ARRIVAL_PRIOR_HOSTS)
    fractions = np.resize(fractions if window.role_count == 2 else fractions.mean(), _CLASS_COUNT)
    fractions[np.arange(_CLASS_COUNT) & _IS_NEW > 0] = 0
    fitted, adapted = weights[:, Component.NEW_HOST], weights.copy()
    observed = (weights.sum(axis=1) - fitted) * fractions / (1 - fractions)
    adapted[:, Component.NEW_HOST] = np.maximum(fitted, observed)
    return adapted


def estimate_reply_rate(windows: Sequence[EdgeWindow]) -> float:
    """Return the probability that the target of a benign edge in a burst contacts its source."""
    counts = np.concatenate([window.counts[window.rows[0]] for window in windows])
    sample_weights = (counts >= _MIN_BURST_SIZE) / counts
    is_replied = np.concatenate([window.is_replied for window in windows])
    return float((sample_weights * is_replied).sum() / (sample_weights.sum() + 1))


def _sample_endpoints(
    window: EdgeWindow, stride: int
) -> tuple[Floats, Floats, Floats, NDArray[np.intp]]:
    """Return the probabilities, novel masses, weights and classes for every `stride`-th edge."""
    trends = window.compute_trend_probabilities(np.arange(0, len(window.edges), stride))
    probabilities = np.concatenate([window.probabilities[:, ::stride], trends], axis=-1)
    masses = np.concatenate([window.novel_masses[:, ::stride], np.ones_like(trends)], axis=-1)
    sample_weights = np.minimum(_MAX_HOST_WEIGHT / window.counts[window.rows[:, ::stride]], 1)
    return (
        probabilities.reshape(-1, len(Component)),
        masses.reshape(-1, len(Component)),
        sample_weights.ravel(),
        classify_endpoints(window)[:, ::stride].ravel(),
    )
