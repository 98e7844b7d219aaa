"""Scores, calibrates and selects the candidates of one window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from botsieve.graph.keys import is_in_sorted
from botsieve.results.finding import Kind

from .arrays import Mask
from .calibration.selection import Selection, select_candidates
from .calibration.significance import CalibratedTable, HostScores, calibrate_tables
from .corroboration import (
    CombinedScores,
    cap_lead_significance,
    find_lead_only_kinds,
    promote_leads,
)
from .interface import Candidates, Detector
from .partition import Part, Partition
from .policy.eligibility import Policy
from .scheduling import run_detectors
from .window import Window


@dataclass(frozen=True, eq=False)
class Analysis:
    """Vertices are indices into the window's graph."""

    part: Part
    window: Window
    results: list[tuple[Kind, Candidates]]
    """For each detector. One that could not run has only a `skip_reason`."""
    tables: list[CalibratedTable]
    host_scores: HostScores
    selection: Selection


def analyze_window(
    partition: Partition,
    part: Part,
    window: Window,
    detectors: Sequence[Detector],
    policy: Policy,
    alpha: float,
) -> Analysis:
    """Run the `detectors` whose requirements `window` meets, and select their candidates."""
    results = [*zip((x.kind for x in detectors), run_detectors(detectors, window), strict=True)]
    lead_kinds = find_lead_only_kinds(results)
    tables = calibrate_tables(
        [(kind, table) for kind, candidates in results for table in candidates.tables],
        len({x.kind for x in detectors if x.requires in window.capabilities} - lead_kinds) or 1,
        _find_atypical_hosts(partition, part, policy),
    )
    host_scores = CombinedScores(window.graph.n, tables)
    capped = [*map(cap_lead_significance, tables)]
    corroboration = host_scores if capped == tables else CombinedScores(window.graph.n, capped)
    selection = select_candidates(
        tables, corroboration, lambda hosts: policy.is_eligible(part.to_whole(hosts)), alpha
    )
    return Analysis(part, window, results, tables, host_scores, promote_leads(selection))


def _find_atypical_hosts(partition: Partition, part: Part, policy: Policy) -> Mask | None:
    """Return the allowed and the external hosts, which must not set the norm for the others."""
    if partition.is_monitored is None and not len(policy.allowed.vertices):
        return None
    vertices = part.to_whole(np.arange(part.traffic.graph.n))
    is_atypical = is_in_sorted(vertices, policy.allowed.vertices)
    if partition.is_monitored is not None:
        is_atypical |= ~partition.is_monitored[vertices]
    return is_atypical
