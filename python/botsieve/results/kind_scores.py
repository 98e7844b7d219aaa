"""The score of every vertex for each kind, expanded on access from the detectors' candidates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botsieve.results.finding import Kind

SCORE_DECIMALS = 4

type SparseScores = tuple[NDArray[np.intp] | slice, NDArray[np.float64]]
"""Distinct vertices and their scores."""


@dataclass(frozen=True, eq=False, repr=False)
class KindScores(Mapping[Kind, NDArray[np.float64]]):
    """A mapping that allocates an array of shape (n,) only when a kind is looked up."""

    candidates: Mapping[Kind, Sequence[SparseScores]]
    """The indices omit the excluded vertices."""
    total_scores: NDArray[np.float64]
    """`Report.scores`, which is NaN for the excluded vertices."""

    def __getitem__(self, kind: Kind) -> NDArray[np.float64]:
        candidates, is_included = self.candidates[kind], ~np.isnan(self.total_scores)
        scores: NDArray[np.float64] = np.full(np.count_nonzero(is_included), -np.inf)
        for vertices, values in candidates:
            earlier: NDArray[np.float64] = scores[vertices]
            scores[vertices] = np.maximum(earlier, values)
        # A proof has no score of its own, and a vertex that is no candidate ranks last.
        total = self.total_scores[is_included]
        scores = np.where(np.isposinf(scores), total, scores)
        is_scored = np.isfinite(scores)
        scores[~is_scored] = scores.min(where=is_scored, initial=total.min(initial=0)) - 1
        expanded = np.full(len(is_included), np.nan)
        expanded[is_included] = scores.round(SCORE_DECIMALS)
        return expanded

    def __iter__(self) -> Iterator[Kind]:
        return iter(self.candidates)

    def __len__(self) -> int:
        return len(self.candidates)
