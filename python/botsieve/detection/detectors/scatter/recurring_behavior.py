"""Whether a host added as many random edges in some equally short span of the baseline."""

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Floats, Mask, Vertices
from botsieve.detection.models.baseline import BaselineModel, EdgeWindow, ScoredWindow

from .excess_edges import compute_strategy_probabilities

_MIN_RECURRING_FRACTION = 1 / 2
"""An earlier burst excuses a host if it had this fraction of the edges and of the evidence."""
_TOLERANCE_PER_EDGE = 0.25
"""In nats for each expected edge, since no model fits a resolver's thousands of targets."""
_BOT_FRACTIONS = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.95])
"""A grid for the fraction of a host's edges that a bot added."""


def find_recurring_hosts(model: BaselineModel, hosts: Vertices, counts: NDArray[np.intp]) -> Mask:
    """Return whether each of the ascending `hosts`, with `counts` new edges, did the same before.

    Each host's busiest span is held out of the baseline, and scored as if it were new.
    """
    history, old, current = model.history, model.history.old, model.current_window
    if not len(hosts):
        return np.zeros(0, bool)
    initiators = old.source[None] if history.is_directed else old.endpoints
    sides, indices = np.nonzero(np.isin(initiators, hosts, kind="table"))
    order = np.lexsort((indices, owners := initiators[sides, indices]))
    spans = np.split(indices[order], owners[order].searchsorted(hosts[1:]))
    if history.has_times:
        spans = [find_busiest_span(span, model.benign_count) for span in spans]
    is_as_large = np.array([*map(len, spans)]) >= _MIN_RECURRING_FRACTION * counts
    required = _MIN_RECURRING_FRACTION * _score_partners(current, model.reply_rate, hosts)
    required -= _TOLERANCE_PER_EDGE * np.minimum(current.expected_counts[hosts, 0], counts)
    if len(undecided := np.flatnonzero(is_as_large & (required > 0))):
        is_held_out = np.zeros(len(old), bool)
        is_held_out[np.concatenate([spans[index] for index in undecided])] = True
        features = EdgeWindow.from_edges(
            history, old[~is_held_out], old[is_held_out], model.benign_count
        )
        earlier = ScoredWindow(features, current.parameters)
        required -= _score_partners(earlier, model.reply_rate, hosts)
    return np.asarray(is_as_large & (required <= 0))


def find_busiest_span(indices: NDArray[np.intp], size: float) -> NDArray[np.intp]:
    """Return the longest run of one host's ascending edge `indices` amid `size` other edges."""
    if not len(indices):
        return indices
    other_counts = indices - np.arange(len(indices))
    stops = other_counts.searchsorted(other_counts + size, "right")
    start = int((stops - np.arange(len(indices))).argmax())
    return indices[start : stops[start]]


def _score_partners(window: ScoredWindow, reply_rate: float, hosts: Vertices) -> Floats:
    """Return each host's log-likelihood ratio from its choice of partners, given their number."""
    features = window.features
    is_scored = np.isin(features.rows, hosts * features.role_count, kind="table")
    owners = hosts.searchsorted(features.rows[is_scored] // features.role_count)
    strategies = compute_strategy_probabilities(window, reply_rate, is_scored)
    sums = [
        np.bincount(owners, np.log1p(fraction * (ratios - 1)), len(hosts))
        for ratios in strategies / window.partner_probabilities[is_scored]
        for fraction in _BOT_FRACTIONS
    ]
    return np.asarray(np.max(sums, axis=0), np.float64)
