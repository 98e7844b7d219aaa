"""Seeds for the dense-subgraph search, from scores that rank its likely members."""

import numpy as np

from botsieve.detection.arrays import Floats, Vertices

from .growth import EdgeRates

_SEED_SIZES = (16, 64, 256, 1024, 4096)
"""Growth prunes a seed that is several times too large, so these steps are fine enough."""
_OVERLAY_EDGE_PROBABILITY = 4 / 256
"""That of a sparse overlay. Denser ones rank high under it too."""
_ROUND_COUNT = 4


def select_seeds(scores: Floats) -> list[Vertices]:
    """Return nested sets of the vertices with the highest positive `scores`."""
    vertices = np.flatnonzero(scores > 0)
    vertices = vertices[np.argsort(-scores[vertices], kind="stable")]
    lengths = {min(size, len(vertices)) for size in _SEED_SIZES}
    return [vertices[:length] for length in sorted(lengths) if length]


def score_unexplained_edges(rates: EdgeRates, degrees: Floats) -> Floats:
    """Score each vertex by its unexplained edges to vertices that have such edges too.

    `degrees` has shape (n,), and counts the edges that `rates` does not list as well.
    """
    n, endpoints = len(degrees), rates.edges.T.astype(np.intp)
    bursts = ((1 + degrees) / (1 + rates.expected_degrees))[endpoints].max(axis=0)
    ratios = _OVERLAY_EDGE_PROBABILITY / (rates.rates * bursts)
    messages, scores = np.ones(endpoints.shape), np.zeros(n)
    for _ in range(_ROUND_COUNT):
        gains = np.log1p(ratios * messages[::-1])
        scores = np.bincount(endpoints.ravel(), gains.ravel(), n).astype(float)
        # A message leaves out its own edge, so it is 0 from a leaf.
        others = np.maximum(scores[endpoints] - gains, 0)
        messages = others / (others + max(scores.sum() / max(int(np.count_nonzero(scores)), 1), 1))
    return scores
