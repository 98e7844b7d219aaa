"""The new edges of one window of the baseline model, as an input to the searches."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Edges, Floats, Mask
from botsieve.detection.filters import Features, Filter, is_enabled
from botsieve.detection.models.baseline import (
    BaselineModel,
    EdgeList,
    ScoredWindow,
    get_baseline_model,
)
from botsieve.detection.models.baseline.edge_window import Component, compute_hub_walk_probabilities
from botsieve.detection.search.group import Group
from botsieve.detection.search.growth import build_graph
from botsieve.detection.window import Window
from botsieve.graph import Graph

from .table import FeatureRow

_MAX_NEW_HOST_FRACTION = 2 / 3
"""Hosts that arrive together, such as a new team or scaled-out instances, have that in common."""
_MIN_TURNOVER = 0.2
"""If this fraction of the sources is new in every window, the reference has such arrivals."""


def _is_arrival(features: Features) -> Mask:
    fractions = features["new_host_fraction"]
    return np.where(features["has_turnover"], fractions == 1, fractions > _MAX_NEW_HOST_FRACTION)


ARRIVAL_FILTER = Filter("new_hosts", _is_arrival)


@dataclass(frozen=True, eq=False)
class NewEdges:
    """Vertices are the hosts of the model's `History`."""

    model: BaselineModel
    window: ScoredWindow
    earlier: EdgeList
    """The baseline's edges from before the window."""
    subnets: NDArray[np.uint64]
    is_internal: Mask

    @property
    def is_current(self) -> bool:
        return self.window is self.model.current_window

    @property
    def is_initiator(self) -> Mask:
        return self.model.history.is_initiator

    @cached_property
    def edges(self) -> Edges:
        return self.window.edges.endpoints.T.astype(np.intp)

    @cached_property
    def graph(self) -> Graph:
        return build_graph(self.model.history.n, self.edges)

    @cached_property
    def expected_counts(self) -> Floats:
        """Shape (n, roles): the expected new edges. A new source has those of a typical one."""
        counts = self.window.expected_counts
        defaults = [self.window.parameters.new_host_count, 1][: counts.shape[1]]
        is_new_host = self.window.features.is_new_host[:, None]
        return np.where(counts > 0, counts, np.where(is_new_host, defaults, 1))

    @cached_property
    def peer_edge_indices(self) -> NDArray[np.intp]:
        """The edges between initiators, which alone can be an overlay's."""
        return np.flatnonzero(self.is_initiator[self.edges].all(axis=1))

    @cached_property
    def peer_degrees(self) -> NDArray[np.intp]:
        return np.bincount(self.edges[self.peer_edge_indices].ravel(), minlength=self.graph.n)

    @cached_property
    def earlier_degrees(self) -> NDArray[np.intp]:
        return np.bincount(self.earlier.endpoints.ravel(), minlength=self.graph.n)

    @cached_property
    def partner_probabilities(self) -> Floats:
        """Shape (2, m), without the trend components, by which bots would explain each other."""
        count = len(self.edges)
        return self.window.compute_partner_probabilities(np.arange(count), np.ones(count))

    def find_edge_indices(self, group: Group) -> NDArray[np.intp]:
        """Return the indices of the edges from members to targets, or else among members."""
        is_member, is_target = np.zeros((2, self.graph.n), bool)
        is_member[group.members] = True
        is_target[group.targets if len(group.targets) else group.members] = True
        sources, targets = self.edges.T
        is_forward = is_member[sources] & is_target[targets]
        return np.flatnonzero(is_forward | (is_member[targets] & is_target[sources]))

    def compute_arrival_features(self, group: Group) -> FeatureRow:
        """Return the features of `ARRIVAL_FILTER`."""
        model = self.model
        return {
            "new_host_fraction": self.window.features.is_new_host[group.members].mean(),
            "has_turnover": model.history.has_times and model.new_source_fraction >= _MIN_TURNOVER,
        }

    def compute_log_ratio(self, indices: NDArray[np.intp], rate: float, is_scored: Mask) -> float:
        """Return the log-likelihood ratio that bots made the edges at `indices`, each at `rate`.

        It is summed over the endpoints in the (2, k) mask `is_scored`, and leaves out the bots'
        total rate. Benign edges may follow each other as a trend; bots' edges are no part of one.
        """
        window = self.window
        benign = window.partner_probabilities[:, indices][is_scored]
        residual = window.compute_partner_probabilities(indices, np.ones(len(indices)))[is_scored]
        endpoints = window.group_endpoints(window.features.rows[:, indices][is_scored])
        log_ratios, _ = endpoints.compute_log_ratios(np.full(len(residual), rate), residual)
        return float(log_ratios.sum() + np.log(residual / benign).sum())

    def compute_member_log_ratios(self, indices: NDArray[np.intp], rate: float) -> Floats:
        """Return the same ratio for each of the n hosts, given that its partners are bots."""
        window = self.window
        residual = window.compute_partner_probabilities(indices, np.ones(len(indices)))
        endpoints = window.group_endpoints(window.features.rows[:, indices])
        log_ratios, _ = endpoints.compute_log_ratios(np.full(residual.shape, rate), residual)
        hosts = endpoints.rows // window.features.role_count
        return np.bincount(hosts, log_ratios, self.graph.n).astype(float)

    def compute_hub_correction(self, indices: NDArray[np.intp]) -> float:
        """Return the evidence in the edges at `indices` that paths through hubs explain.

        In a large baseline the model's walks skip what a department has in common, such as its
        servers. No weight was fitted for those paths, so they get a weight of 1.
        """
        if not self.is_current or not is_enabled("hub_paths"):
            return 0.0
        window = self.window
        skipped = compute_hub_walk_probabilities(self.model.history, window.edges[indices])
        skipped -= window.features.probabilities[:, indices, Component.TWO_STEPS]
        explained = np.log1p(skipped.clip(0) / window.partner_probabilities[:, indices])
        return float(explained.mean(axis=0).sum())


def compute_log_binomial(n: int, k: int) -> float:
    """Return the log of the number of ways to choose `k` of `n` hosts, or of `2 * k` if more."""
    n = max(n, 2 * k)
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def build_current_edges(window: Window) -> NewEdges:
    assert window.baseline is not None
    model = get_baseline_model(window)
    history = model.history
    subnets, is_internal = np.zeros(history.n, np.uint64), np.ones(history.n, bool)
    for hosts, traffic in ((history.baseline_hosts, window.baseline), (history.hosts, window)):
        subnets[hosts], is_internal[hosts] = traffic.subnets, traffic.is_internal
    return NewEdges(model, model.current_window, history.old, subnets, is_internal)


def list_reference_edges(window: Window) -> list[NewEdges]:
    """Return the new edges of each reference window."""
    current = window.get_cached(build_current_edges)
    old, windows = current.earlier, current.model.reference_windows
    starts = len(old) - np.cumsum([len(x.edges) for x in windows])
    return [
        replace(current, window=scored, earlier=old[:start])
        for scored, start in zip(windows, starts, strict=True)
    ]
