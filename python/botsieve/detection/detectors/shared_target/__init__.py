"""Common C2: hosts that use the same few rare targets, and have nothing else in common."""

from dataclasses import replace

from botsieve.detection.groups.baseline_table import score_against_baseline
from botsieve.detection.groups.peer_table import find_skip_reason, score_against_peers
from botsieve.detection.interface import Candidates, Detector
from botsieve.detection.models.baseline.service_history import has_service_history
from botsieve.detection.window import Window

from . import account_blocks, new_edges, whole_graph
from .crowd import find_crowd
from .screening import may_have_biclique


def score_candidates(window: Window) -> Candidates:
    if window.baseline is not None:
        return _score_new_edges(window)
    skip_reason = find_skip_reason(window.graph, size=40, degree=3, is_overlay=False)
    if account_blocks.is_account_graph(window):
        # Tastes and genres give accounts common targets, which the test for hosts would flag.
        return Candidates(account_blocks.score_blocks(window), skip_reason)
    if skip_reason:
        return Candidates(skip_reason=skip_reason)
    return score_against_peers(window, "shared_target_proximity", whole_graph.GROUP_MODEL)


def _score_new_edges(window: Window) -> Candidates:
    candidates = score_against_baseline(
        window,
        "shared_target_new_edges",
        new_edges.GROUP_MODEL,
        new_edges.compute_evidence,
        may_have_biclique,
    )
    if has_service_history(window):
        return candidates.add_table(find_crowd(window))
    tables = candidates.tables
    if account_blocks.is_account_graph(window):
        for blocks in account_blocks.score_blocks(window):
            tables = [*(account_blocks.suppress_duplicates(x, blocks) for x in tables), blocks]
    return replace(candidates, tables=tables)


DETECTOR = Detector("shared", score_candidates)
