"""An `EdgeWindow` under the fitted model: expected rates, and likelihood ratios for added edges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve.detection.arrays import Floats
from botsieve.graph.keys import compute_stable_order

from .count_model import FACTORS, classify_rows
from .edge_list import EdgeList
from .edge_window import TRENDS, WALKS, EdgeWindow
from .partner_model import classify_endpoints


@dataclass(frozen=True, eq=False)
class Parameters:
    component_weights: Floats
    """Shape (endpoint classes, components)."""
    log_factor_priors: Floats
    """Shape (row classes, factors)."""
    new_host_count: float
    """The expected number of edges of a source that is new."""


class ScoredWindow:
    """The m new edges of one window. Their endpoints are hosts of the `History`."""

    def __init__(self, features: EdgeWindow, parameters: Parameters) -> None:
        self.features, self.parameters = features, parameters
        classes = classify_endpoints(features)
        weights = parameters.component_weights.astype(np.float32).take(classes, axis=0)
        fixed, trends = weights[..., : WALKS.stop], weights[..., TRENDS]
        masses = np.einsum("sec,sec->se", fixed, features.novel_masses) + trends.sum(axis=-1)
        self._fixed_probabilities = np.einsum("sec,sec->se", fixed, features.probabilities) / masses
        self._trend_weights = trends / masses[..., None]
        self.partner_probabilities = self.compute_partner_probabilities(np.arange(len(self.edges)))
        """Shape (2, m): the probability that a benign new edge of each endpoint has its partner."""

    @property
    def edges(self) -> EdgeList:
        return self.features.edges

    @cached_property
    def expected_counts(self) -> Floats:
        """Shape (n, roles): each host's expected number of new edges, as source and as target.

        Without direction there is one role. The count is 0 in a role that is new to the host.
        """
        return self.features.expected_counts.reshape(-1, self.features.role_count)

    def compute_partner_probabilities(
        self, indices: NDArray[np.intp], bot_fractions: Floats | None = None
    ) -> Floats:
        """Return `partner_probabilities` at `indices`, if `bot_fractions` of each edge is bots'."""
        trends = self.features.compute_trend_probabilities(indices, bot_fractions)
        trends *= self._trend_weights.take(indices, axis=1)
        fixed = self._fixed_probabilities.take(indices, axis=1)
        return np.asarray(trends[..., 0] + trends[..., 1] + fixed)

    def group_endpoints(self, rows: NDArray[np.intp]) -> EndpointGroups:
        """Group some endpoints, which are given by their `features.rows` in any shape."""
        order = compute_stable_order(rows.ravel())
        is_first = np.diff(rows.ravel()[order], prepend=-1) != 0
        distinct_rows = rows.ravel()[order[is_first]]
        groups = np.empty(rows.size, np.intp)
        groups[order] = np.cumsum(is_first) - 1
        classes, rates = classify_rows(self.features, distinct_rows, self.parameters.new_host_count)
        counts = self.features.counts[distinct_rows].astype(np.uint32)
        columns = classes, rates, counts, np.bincount(groups).astype(np.uint32)
        log_priors = self.parameters.log_factor_priors
        return EndpointGroups(distinct_rows, groups.reshape(rows.shape), order, columns, log_priors)


@dataclass(frozen=True, eq=False)
class EndpointGroups:
    rows: NDArray[np.intp]
    """Distinct and ascending."""
    groups: NDArray[np.intp]
    """For each endpoint, the index of its row in `rows`."""
    _order: NDArray[np.intp]
    _columns: tuple[NDArray[np.uint32], Floats, NDArray[np.uint32], NDArray[np.uint32]]
    _log_priors: Floats

    def compute_log_ratios(self, bot_rates: Floats, probabilities: Floats) -> tuple[Floats, Floats]:
        """Test for a second process that adds each edge at `bot_rates`.

        `probabilities` are the benign partner probabilities. Return each row's log-likelihood
        ratio, from which the caller subtracts that process's total rate, and each endpoint's
        posterior probability of being benign if the process is present.
        """
        excess = bot_rates / (probabilities * self._columns[1][self.groups])
        log_ratios, ordered = _core.novelty.evaluate_mixture(
            FACTORS, self._log_priors, self._columns, excess.ravel()[self._order]
        )
        benign_probabilities = np.empty(excess.size)
        benign_probabilities[self._order] = ordered
        return log_ratios, benign_probabilities.reshape(excess.shape)
