"""Scatter against a baseline: hosts whose new edges go to partners that nothing predicts."""

import numpy as np

from botsieve.detection.arrays import EMPTY_SCORES, Mask
from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.filters import Filter
from botsieve.detection.interface import Candidates, ScoreTable, Support
from botsieve.detection.models.baseline import (
    BaselineModel,
    History,
    get_baseline_model,
    get_history,
)
from botsieve.detection.models.baseline.service_history import has_service_history
from botsieve.detection.window import Window
from botsieve.graph.keys import is_in_sorted, pack_pairs
from botsieve.results.finding import Metrics

from .excess_edges import score_excess_edges
from .new_targets import score_new_targets
from .recurring_behavior import find_recurring_hosts

_MIN_SCORE = 2.0
"""A lower log-likelihood ratio is no evidence, however rare."""
_MIN_SCALE, _TAIL_SHAPE = 1.0, 0.35
"""A log-likelihood ratio has an exponential tail of scale 1. Bursts make it far heavier."""
_FILTERS = [Filter("recurring_behavior", lambda features: features["is_recurring"])]


def score_new_edges(window: Window) -> Candidates:
    """Score a `window` that has a baseline: by service in a flow log, or by the edge model."""
    if has_service_history(window):
        return Candidates(score_new_targets(window))
    if not len((history := get_history(window)).new):
        return Candidates()
    return Candidates([_build_table(get_baseline_model(window), _mask_initiators(window, history))])


def _mask_initiators(window: Window, history: History) -> Mask | None:
    """Return which endpoints initiated their new edge, if only `window` has a direction."""
    if window.contacts is None or history.is_directed:
        return None
    endpoints = history.vertices[history.new.endpoints]
    return is_in_sorted(pack_pairs(endpoints, endpoints[::-1]), window.contacts.pairs)


def _build_table(model: BaselineModel, is_initiated: Mask | None) -> ScoreTable:
    current = model.current_window
    excess = score_excess_edges(current, model.reply_rate, is_initiated)
    is_high, is_recurring = excess.scores > _MIN_SCORE, np.zeros(len(excess.hosts), bool)
    sample = EMPTY_SCORES
    if is_high.any():
        is_recurring[is_high] = find_recurring_hosts(
            model, excess.hosts[is_high], excess.counts[is_high]
        )
        samples = [score_excess_edges(x, model.reply_rate).scores for x in model.reference_windows]
        # The model's error on a benign host grows with the number of its edges.
        sample = np.concatenate(samples) * model.size_ratio
    reference = Reference(
        ReferenceSource.BASELINE,
        max(len(excess.hosts), 1),
        sample,
        {"is_recurring": np.zeros(len(sample), bool)},
        window_count=len(model.reference_windows),
        min_score=_MIN_SCORE,
        min_scale=_MIN_SCALE,
        shape=_TAIL_SHAPE,
        scale_factor=1 - _TAIL_SHAPE,
        is_independent=True,
        has_outliers=True,
    )

    def get_support(index: int) -> Support:
        host, endpoints = excess.hosts[index], current.edges.endpoints
        sides, indices = np.nonzero(excess.is_excess & (endpoints == host))
        metrics: Metrics = {
            "new_edge_count": int(excess.counts[index]),
            "excess_edge_count": len(indices),
            "expected_edge_count": round(float(current.expected_counts[host, 0]), 1),
        }
        edges = np.column_stack([endpoints[sides, indices], endpoints[1 - sides, indices]])
        return Support(model.vertices[edges], metrics)

    return ScoreTable(
        "new_edges",
        excess.scores,
        model.vertices[excess.hosts],
        reference,
        get_support,
        features={"is_recurring": is_recurring},
        filters=_FILTERS,
    )
