"""The scatter score for any network: a `Mixture` fitted to one view's null samples and vertices.

Outliers are then masked and the fit is repeated, so that bots neither make random edges look
normal nor give the null samples shortcuts that the bots themselves lack.
"""

import math

import numpy as np

from botsieve import _core
from botsieve.detection.arrays import EMPTY_INDICES, Floats, Vertices
from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.calibration.tail import fit_tail
from botsieve.detection.filters import is_enabled
from botsieve.graph.keys import compute_sorted_unique, is_in_sorted, pack_pairs
from botsieve.measures import proximity
from botsieve.measures.neighborhoods import Neighborhoods

from .mixture import (
    DEGREE_CLASS_COUNT,
    MAX_EDGE_COUNT,
    MAX_EFFECTIVE_EDGE_COUNT,
    RESCORING_CUTOFF,
    ClassifiedEdges,
    Mixture,
    classify_degrees,
)
from .regions import find_regional_hubs
from .views import (
    FULL_EFFORT,
    MIN_LARGE_EDGE_COUNT,
    MIN_RANDOM_EDGE_COUNT,
    NULL_SEED,
    POPULATION_PER_EDGE,
    View,
    find_hubs,
)

_MAX_VERTEX_WEIGHT = 8
"""The cap on one vertex's weight in the benign table, in edges, so that bots cannot fill it."""
_MAX_ROUNDS, _MIN_OUTLIER_GROWTH = 3, 1.5
"""Masking some bots uncovers others, so the fit repeats while the outliers grow by this factor."""
_MIN_MASKED_FRACTION = 0.001
"""Outliers with less of a large graph's edges are on too few paths to change the classes."""
_TOTAL_SEARCH_BUDGET, _MIN_SEARCH_BUDGET = 1e8, 16
"""The edges that all path searches may read, which bounds the run time, and that one may."""
_MIN_TAIL_SCORE = -10.0
"""Lower scores are plainly local, and say nothing about the tail."""
_MIN_TAIL_SCALE = 1.5
"""An exact log-likelihood ratio has scale 1, and a vertex's edges are somewhat dependent."""
_BYTES_PER_EDGE = 24


class NetworkScorer:
    """Fits the mixture to `view`. `scores` has a value for each of `view.candidates`."""

    def __init__(self, view: View) -> None:
        self.view, graph = view, view.graph
        self.max_edge_count = min(MAX_EDGE_COUNT, view.population_size // POPULATION_PER_EDGE)
        budget = np.clip(_TOTAL_SEARCH_BUDGET / graph.m, _MIN_SEARCH_BUDGET, view.effort.budget)
        self._budget, self._outlier_cutoff = int(budget), math.log(view.vertex_count)
        self._masked, self._outliers = find_hubs(view.triangles), EMPTY_INDICES
        self.reference = Reference(
            ReferenceSource.PEERS,
            view.vertex_count,
            min_score=_MIN_TAIL_SCORE,
            min_scale=_MIN_TAIL_SCALE,
        )

        peers, peer_weights = self._sample_peers()
        vertices = compute_sorted_unique(peers, view.candidates)
        _core.ensure_memory(_BYTES_PER_EDGE * int(view.degrees[vertices].sum()))
        edges = self.classify_edges(view.get_neighborhoods(vertices))
        candidate_rows = vertices.searchsorted(view.candidates)
        peer_edges = edges.take_rows(vertices.searchsorted(peers))
        benign_counts = self._count_benign_edges(peer_edges, peer_weights)
        null_counts = self._count_null_edges()
        self.mixture = Mixture(null_counts, benign_counts)
        self.scores: Floats = self.mixture.compute_log_ratios(edges)[candidate_rows]
        # Bots can dominate a rare degree class, but not the pooled table.
        pooled = Mixture(null_counts, benign_counts, pooled=is_enabled("scatter_pooled_fit"))
        peak_scores = np.maximum(self.scores, pooled.compute_log_ratios(edges)[candidate_rows])

        for _ in range(_MAX_ROUNDS if is_enabled("scatter_refit") else 0):
            outliers = self._find_outliers(peak_scores)
            if len(outliers) <= _MIN_OUTLIER_GROWTH * len(self._outliers):
                break
            self._outliers, self._masked = outliers, compute_sorted_unique(self._masked, outliers)
            masked_fraction = graph.degrees[outliers].sum() / (2 * graph.m)
            if graph.m < MIN_LARGE_EDGE_COUNT or masked_fraction > _MIN_MASKED_FRACTION:
                peer_edges = self.classify_edges(view.get_neighborhoods(peers))
                null_counts = self._count_null_edges()
            benign_counts = self._count_benign_edges(peer_edges, peer_weights)
            self.mixture = Mixture(null_counts, benign_counts)
            self.scores = self.mixture.compute_log_ratios(edges)[candidate_rows]
            self._rescore_top(peak_scores)
            peak_scores = np.maximum(peak_scores, self.scores)
        if not len(self._outliers):
            self._rescore_top(peak_scores)
        if is_enabled("scatter_regional_hubs"):
            self._clear_regional_hubs()

    def score_neighborhoods(self, neighborhoods: Neighborhoods) -> Floats:
        return self.mixture.compute_scores(self.classify_edges(neighborhoods))

    def classify_edges(self, neighborhoods: Neighborhoods) -> ClassifiedEdges:
        """Classify a sample of each neighborhood's edges, other than those to outliers."""
        if len(self._outliers):
            is_outlier = is_in_sorted(neighborhoods.neighbors, self._outliers)
            neighborhoods = neighborhoods.filter_rows(~is_outlier)
        sample, view = neighborhoods.subsample(self.max_edge_count), self.view
        classes = proximity.classify_edges(view.triangles, sample, self._budget, self._masked)
        strata = view.stratum_mask[sample.neighbors].view(np.uint8)
        classes += strata * np.uint8(proximity.EDGE_CLASS_COUNT)
        return ClassifiedEdges(sample, classes)

    def _rescore_top(self, peak_scores: Floats) -> None:
        """Score the top candidates again, with the current mask and the misfit penalty."""
        rows = np.flatnonzero(np.maximum(peak_scores, self.scores) > RESCORING_CUTOFF)
        neighborhoods = self.view.get_neighborhoods(self.view.candidates[rows])
        self.scores[rows] = self.score_neighborhoods(neighborhoods)

    def _clear_regional_hubs(self) -> None:
        view, min_degree = self.view, min(MAX_EFFECTIVE_EDGE_COUNT, self.max_edge_count)
        rows = np.flatnonzero(self.scores > self._outlier_cutoff)
        rows = rows[view.degrees[view.candidates[rows]] > min_degree]
        if len(hubs := view.candidates[rows]):
            edges = self.classify_edges(view.get_neighborhoods(hubs))
            sample = edges.neighborhoods
            responsibilities = self.mixture.compute_responsibilities(edges)
            random_fractions = sample.sum_edges(responsibilities) / sample.counts.clip(min=1)
            self.scores[rows[find_regional_hubs(view, hubs, random_fractions)]] = 0

    def _find_outliers(self, scores: Floats) -> Vertices:
        """Return the candidates to mask, in ascending order."""
        view, cutoff = self.view, self._outlier_cutoff
        if view.population_name == "other side" and is_enabled("scatter_heavy_users"):
            # Heavy users share their rare items, so masking some would make the rest look random.
            cutoff = max(cutoff, fit_tail(self.reference, scores).find_score(0))
        is_outlier = scores > cutoff
        # A bot's targets score high through it, and masking them would remove its evidence.
        if is_enabled("scatter_min_outlier_degree"):
            is_outlier &= view.degrees[view.candidates] >= MIN_RANDOM_EDGE_COUNT
        return view.candidates[is_outlier]

    def _sample_peers(self) -> tuple[Vertices, Floats]:
        """Return a systematic sample of the peers in each degree class, and its weights."""
        view = self.view
        counts = np.minimum(view.degrees[view.peers], self.max_edge_count)
        classes = classify_degrees(counts)
        totals = np.bincount(classes, counts, DEGREE_CLASS_COUNT)
        steps = np.ceil(totals / view.effort.benign_edge_count)
        parts = [view.peers[classes == i][:: int(step) or 1] for i, step in enumerate(steps)]
        return np.concatenate(parts), np.repeat(steps, [*map(len, parts)])

    def _count_benign_edges(self, edges: ClassifiedEdges, weights: Floats) -> Floats:
        sample = edges.neighborhoods
        if is_enabled("scatter_vertex_weight_cap"):
            weights = weights * _MAX_VERTEX_WEIGHT / np.maximum(sample.counts, _MAX_VERTEX_WEIGHT)
        weights = weights * ~is_in_sorted(sample.centers, self._outliers)
        return edges.count_classes(sample.repeat_per_edge(weights))

    def _count_null_edges(self) -> Floats:
        """Count the random edges of null samples of every size. Half add them to a real host's."""
        view, all_sizes = self.view, np.arange(1, self.max_edge_count + 1)
        classes = classify_degrees(all_sizes)
        class_totals = np.bincount(classes, all_sizes)[classes]
        # Each degree class gets the same number of edges, spread evenly over its sizes.
        copies = np.diff(np.cumsum(view.effort.null_edge_count / class_totals).round(), prepend=0)
        sizes = np.repeat(all_sizes, copies.astype(np.intp))
        rows = np.arange(len(sizes))
        hosts = self._sample_hosts(sizes // 2).astype(np.uint32)
        has_host = (
            (rows % 2 == 1) & (view.degrees[hosts] < sizes) & is_enabled("scatter_null_hosts")
        )
        host_counts = (view.degrees[hosts] * has_host).astype(np.uint32)
        host_neighbors = view.get_neighborhoods(hosts[has_host].astype(np.intp)).neighbors
        random = view.sample_null(sizes - host_counts, NULL_SEED)

        host_keys = np.sort(pack_pairs(np.repeat(rows, host_counts), host_neighbors))
        random_keys = pack_pairs(random.repeat_per_edge(rows), random.neighbors)
        merged = Neighborhoods.from_keys(compute_sorted_unique(host_keys, random_keys))
        centers = np.where(has_host, hosts, random.centers)
        edges = self.classify_edges(Neighborhoods(centers, merged.counts, merged.neighbors))
        keys = pack_pairs(edges.neighborhoods.repeat_per_edge(rows), edges.neighborhoods.neighbors)
        return edges.count_classes(1.0 - is_in_sorted(keys, host_keys))

    def _sample_hosts(self, max_degrees: Vertices) -> Vertices:
        """Return for each of `max_degrees` a random peer from the octave of degrees below it."""
        view = self.view
        peers = view.peers[:: 1 + len(view.peers) // FULL_EFFORT.benign_edge_count]
        peers = peers[np.argsort(view.degrees[peers], kind="stable")]
        degrees = view.degrees[peers]
        stops = degrees.searchsorted(max_degrees, "right")
        starts = degrees.searchsorted(degrees[stops - 1] // 2).clip(0, stops)
        offsets = np.random.default_rng(NULL_SEED).random(len(max_degrees)) * (stops - starts)
        hosts: Vertices = peers.take((starts + offsets).astype(np.intp), mode="clip")
        return hosts
