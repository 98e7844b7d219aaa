"""Fits the baseline model to reference windows, which are cut from the end of the baseline.

Each reference window has as much activity as the current one, and its features come from the edges
before it. So the same windows fit the model and show how high benign hosts score under it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Vertices
from botsieve.detection.window import Window

from .count_model import fit_factor_priors
from .edge_list import EdgeList
from .edge_window import EdgeWindow
from .history import History, get_history
from .partner_model import adapt_to_new_hosts, estimate_reply_rate, fit_component_weights
from .scored_window import Parameters, ScoredWindow

_MIN_WINDOW_COUNT, _MAX_WINDOW_COUNT = 3, 24
_MAX_REFERENCE_FRACTION = {True: 0.6, False: 0.25}
"""Of the old edges, with times and without. The rest give the first window its features."""
_MIN_WINDOW_SIZE, _MAX_WINDOW_SIZE = 100, 150_000
_MAX_REFERENCE_EDGES, _MAX_FEATURE_EDGES = 200_000, 4_000_000
"""Limits on the work: edges in all reference windows, and edges read for their features."""
_SIZING_ITERATION_COUNT = 4


@dataclass(frozen=True, eq=False)
class BaselineModel:
    history: History
    current_window: ScoredWindow
    fitted_windows: list[ScoredWindow]
    """Latest first. Each is scored with a count model that was fitted without it."""
    window_count: int
    """The number of `reference_windows`."""
    benign_count: float
    """The estimated number of benign edges in the current window."""
    size_ratio: float
    """`benign_count` divided by the size of a reference window; at least 1."""
    reply_rate: float

    @property
    def vertices(self) -> Vertices:
        """Each host's vertex in the window, or -1."""
        return self.history.vertices

    @cached_property
    def reference_windows(self) -> list[ScoredWindow]:
        """`fitted_windows` and then the earlier ones, which only a strong candidate needs."""
        fitted = self.fitted_windows
        indices = range(len(fitted), self.window_count)
        earlier = _cut_windows(self.history, len(fitted[0].edges), indices)
        parameters = replace(
            fitted[0].parameters, log_factor_priors=self.current_window.parameters.log_factor_priors
        )
        return fitted + [ScoredWindow(window, parameters) for window in earlier]

    @cached_property
    def new_source_fraction(self) -> float:
        """Among sources of several edges, the median fraction that is new in a reference window."""
        fractions = []
        for window in self.fitted_windows:
            features = window.features
            is_source = np.bincount(features.rows[0], minlength=len(features.counts)) > 1
            fractions.append(features.is_new_row[is_source].sum() / is_source.sum().clip(1))
        return float(np.median(fractions))


def get_baseline_model(window: Window) -> BaselineModel:
    """Return the model of a `window` whose baseline passed `validate_baseline`.

    It requires a new edge, so check ``len(get_history(window).new)`` first.
    """
    return window.get_cached(_fit_window)


def _fit_window(window: Window) -> BaselineModel:
    return fit_baseline_model(get_history(window))


def fit_baseline_model(history: History) -> BaselineModel:
    old, benign_count = history.old, estimate_benign_count(history)
    capacity = int(len(old) * _MAX_REFERENCE_FRACTION[history.has_times])
    size = int(np.clip(benign_count, _MIN_WINDOW_SIZE, _MAX_WINDOW_SIZE))
    size = max(min(size, capacity // _MIN_WINDOW_COUNT), 1)
    count = min(_MAX_REFERENCE_EDGES // size, _MAX_FEATURE_EDGES // len(old), _MAX_WINDOW_COUNT)
    count = min(max(count, _MIN_WINDOW_COUNT), capacity // size)
    # In a log with services only the search for groups uses the model, and a rough fit serves it.
    fitted_count = min(count, _MIN_WINDOW_COUNT) if history.has_services else count
    windows = _cut_windows(history, size, range(fitted_count))
    weights = fit_component_weights(windows, history)
    priors, held_out_priors = fit_factor_priors(windows, history.typical_degree, history.has_times)
    parameters = Parameters(weights, priors, history.typical_degree)
    references = [
        ScoredWindow(window, replace(parameters, log_factor_priors=held_out))
        for window, held_out in zip(windows, held_out_priors, strict=True)
    ]
    benign_count = max(benign_count, size)
    features = EdgeWindow.from_edges(history, old, history.new, benign_count)
    parameters = replace(parameters, component_weights=adapt_to_new_hosts(weights, features))
    current = ScoredWindow(features, parameters)
    reply_rate = estimate_reply_rate(windows) * history.has_times
    return BaselineModel(
        history, current, references, count, benign_count, benign_count / size, reply_rate
    )


def _cut_windows(history: History, size: int, indices: range) -> list[EdgeWindow]:
    """Return the windows of `size` old edges at `indices`, which count back from the latest."""
    old = history.old
    starts = (len(old) - size * (index + 1) for index in indices)
    return [EdgeWindow.from_edges(history, old[:x], old[x : x + size], size) for x in starts]


def estimate_benign_count(history: History) -> float:
    """Return the number of consecutive old edges that hold as much activity as the new edges.

    Measuring in edges, not hours, makes a busier or longer window no anomaly. Each host's count is
    capped at twice the median, so that bots do not raise their own expectation.
    """
    old, new = history.old, history.new

    def count_by_host(edges: EdgeList) -> NDArray[np.intp]:
        hosts = edges.source if history.is_directed else edges.endpoints
        return np.unique(hosts, return_counts=True)[1]

    counts = count_by_host(new)
    cap = 2 * np.median(counts)
    activity, estimate = np.minimum(counts, cap).sum(), float(len(new))
    for _ in range(_SIZING_ITERATION_COUNT):
        size = max(int(min(estimate, _MAX_WINDOW_SIZE, len(old) / _MIN_WINDOW_COUNT)), 1)
        starts = len(old) - size * np.arange(1, _MIN_WINDOW_COUNT + 1)
        activities = [np.minimum(count_by_host(old[x : x + size]), cap).sum() for x in starts]
        estimate = min(size * activity / np.mean(activities), len(new))
    return estimate
