"""Peer-to-peer botnets: hosts that have many edges to each other, and nothing else in common."""

from botsieve.detection.groups.baseline_table import score_against_baseline
from botsieve.detection.groups.peer_table import find_skip_reason, score_against_peers
from botsieve.detection.interface import Candidates, Detector
from botsieve.detection.window import Window

from . import new_edges, whole_graph
from .mesh import find_meshes
from .screening import may_have_overlay


def score_candidates(window: Window) -> Candidates:
    if window.baseline is not None:
        return score_against_baseline(
            window,
            "overlay_new_edges",
            new_edges.GROUP_MODEL,
            new_edges.compute_evidence,
            may_have_overlay,
        )
    if skip_reason := find_skip_reason(window.graph, size=20, degree=19, is_overlay=True):
        return Candidates(skip_reason=skip_reason)
    candidates = score_against_peers(window, "overlay_proximity", whole_graph.GROUP_MODEL)
    if window.contacts is None or not window.contacts.has_services:
        return candidates
    return candidates.add_table(find_meshes(window, window.contacts))


DETECTOR = Detector("overlay", score_candidates)
