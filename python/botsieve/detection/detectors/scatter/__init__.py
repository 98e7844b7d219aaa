"""Vertices whose edges, or some of them, go to targets picked at random."""

from botsieve.detection.interface import Candidates, Detector
from botsieve.detection.window import Window

from .new_edges import score_new_edges
from .single_graph import score_single_graph


def _score_candidates(window: Window) -> Candidates:
    return score_single_graph(window) if window.baseline is None else score_new_edges(window)


DETECTOR = Detector("scatter", _score_candidates)
