"""The edges and metrics behind a scatter score."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from botsieve.detection.arrays import Vertices
from botsieve.detection.interface import Support
from botsieve.graph.keys import is_in_sorted, pack_pairs
from botsieve.measures import proximity
from botsieve.results.finding import Metrics

from .network_score import NetworkScorer


class SupportBuilder:
    """Builds each vertex's `Support` on demand, and those of `likely_suspects` in one batch."""

    def __init__(self, get_scorer: Callable[[], NetworkScorer], likely_suspects: Vertices) -> None:
        self._get_scorer, self._likely_suspects = get_scorer, likely_suspects

    def get_support(self, vertex: int) -> Support:
        return self._batch.get(vertex) or next(self._build_supports(np.array([vertex])))

    @cached_property
    def _batch(self) -> dict[int, Support]:
        if not len(vertices := self._likely_suspects):
            return {}
        return dict(zip(vertices.tolist(), self._build_supports(vertices), strict=True))

    @cached_property
    def _median_degree(self) -> int:
        view = self._get_scorer().view
        return round(float(np.median(view.degrees[view.peers])))

    def _build_supports(self, vertices: Vertices) -> Iterator[Support]:
        scorer = self._get_scorer()
        whole = scorer.view.get_neighborhoods(vertices)
        sample, classes = classified = scorer.classify_edges(whole)
        is_random = scorer.mixture.compute_responsibilities(classified) >= 0.5
        is_distant = proximity.get_proximity_bins(classes) < proximity.MIN_SHORT_PATH_BIN
        random_fractions = sample.sum_edges(is_random) / sample.counts.clip(min=1)
        distant_fractions = sample.sum_edges(is_distant) / sample.counts.clip(min=1)
        expected_fractions = scorer.mixture.estimate_distant_fractions(sample.counts)

        # An edge outside the sample stays in the support: nothing shows it to be local.
        local_keys = pack_pairs(sample.repeat_per_edge(sample.centers), sample.neighbors)
        edges = np.column_stack([whole.repeat_per_edge(whole.centers), whole.neighbors])
        is_kept = ~is_in_sorted(pack_pairs(*edges.T), np.sort(local_keys[~is_random]))
        ends = np.cumsum(whole.sum_edges(is_kept)).astype(np.intp)
        edges_by_row = np.split(edges[is_kept], ends[:-1])
        rows = np.column_stack([random_fractions, distant_fractions, expected_fractions]).tolist()
        for row_edges, degree, (random, distant, expected) in zip(
            edges_by_row, whole.counts.tolist(), rows, strict=True
        ):
            metrics: Metrics = {
                "population": scorer.view.population_name,
                "degree": degree,
                "median_degree": self._median_degree,
                "estimated_random_edge_count": round(degree * random),
                "distant_fraction": round(distant, 3),
                "expected_distant_fraction": round(expected, 3),
            }
            yield Support(row_edges, metrics)
