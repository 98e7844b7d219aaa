"""Scores the groups among the new edges, against the groups of the baseline's reference windows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from botsieve.detection.arrays import EMPTY_SCORES, Floats
from botsieve.detection.calibration.reference import Reference, ReferenceSource
from botsieve.detection.filters import is_enabled
from botsieve.detection.interface import Candidates, Support
from botsieve.detection.models.baseline import get_history
from botsieve.detection.models.baseline.service_history import has_service_history
from botsieve.detection.search.group import Group, drop_duplicates
from botsieve.detection.window import Window

from .new_edges import NewEdges, build_current_edges, list_reference_edges
from .table import GroupModel, build_table

_MIN_SCALE = 3.0
"""An approximate model gives some benign group several times this evidence now and then."""
_MAX_OVERLAP = 0.1
"""A group that has more of its members in a stronger one takes its evidence from that one."""
_SCALES_PER_MAXIMUM = 4
"""Evidence grows with a group's size, so the tail's scale is at least its maximum over this."""


def score_against_baseline(
    window: Window,
    statistic: str,
    group_model: GroupModel[NewEdges],
    compute_evidence: Callable[[NewEdges, Group], float],
    may_have_group: Callable[[Window], bool],
) -> Candidates:
    """Return the table of disjoint groups among the new edges of `window`.

    In a flow log only the groups need the edge model, so `may_have_group` can spare its fit.
    """
    if not len(get_history(window).new):
        return Candidates()
    if has_service_history(window) and is_enabled("screening") and not may_have_group(window):
        return Candidates()
    current = window.get_cached(build_current_edges)
    groups = _find_disjoint_groups(current, group_model, compute_evidence)
    if not groups:
        return Candidates()
    scores = np.array([group.evidence for group in groups])
    scores -= [current.compute_hub_correction(current.find_edge_indices(x)) for x in groups]
    # No sample lowers the prior's threshold, so weak groups need no search of the baseline.
    references = window.get_cached(list_reference_edges) if scores.max() > 2 * _MIN_SCALE else []
    samples = [
        np.array([x.evidence for x in _find_disjoint_groups(edges, group_model, compute_evidence)])
        for edges in references
    ]
    vertices = current.model.vertices

    def get_support(index: int) -> Support:
        support = group_model.describe_group(current, groups[index])
        return replace(support, edges=vertices[support.edges], targets=vertices[support.targets])

    reference = build_reference(samples, current.model.size_ratio)
    members = [vertices[group.members] for group in groups]
    return Candidates([build_table(statistic, scores, members, reference, get_support)])


def build_reference(samples: Sequence[Floats], size_ratio: float) -> Reference:
    """Return the reference from each window's scores, if the current one is `size_ratio` larger.

    The highest window is clipped to the second, as it may hold a botnet that the user missed.
    """
    maximum = sorted([0.0, 0.0, *(sample.max(initial=0) for sample in samples)])[-2]
    return Reference(
        ReferenceSource.BASELINE,
        test_count=1,
        scores=np.concatenate([EMPTY_SCORES, *samples]).clip(max=maximum),
        window_count=max(len(samples), 1) / size_ratio,
        min_scale=_MIN_SCALE + size_ratio * maximum / _SCALES_PER_MAXIMUM,
        shape=0,
    )


def _find_disjoint_groups(
    edges: NewEdges,
    group_model: GroupModel[NewEdges],
    compute_evidence: Callable[[NewEdges, Group], float],
) -> list[Group]:
    """Return the groups that pass the filters and overlap no stronger one, strongest first."""
    groups = group_model.filter_groups(edges, drop_duplicates(group_model.find_groups(edges)))
    groups = [replace(group, evidence=compute_evidence(edges, group)) for group in groups]
    is_taken, disjoint = np.zeros(edges.graph.n, bool), []
    for group in sorted(groups, key=lambda group: -group.evidence):
        vertices = group.targets if len(group.targets) else group.members
        if group.evidence > 0 and is_taken[vertices].mean() <= _MAX_OVERLAP:
            is_taken[vertices] = True
            disjoint.append(group)
    return disjoint
