"""Detects the members of an earlier finding or lead that repeat its edges, however few remain."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from botsieve.detection.arrays import Vertices
from botsieve.detection.detectors import DETECTORS
from botsieve.detection.interface import Candidates, Detector, ScoreTable, Support
from botsieve.detection.known_edges import is_in_baseline
from botsieve.detection.models.baseline import pack_undirected
from botsieve.detection.window import Window
from botsieve.graph.keys import is_in_sorted
from botsieve.graph.labels import find_label_indices, to_object_array
from botsieve.graph.roles import Addresses
from botsieve.results.finding import CONTACT_KINDS

from .runs import to_text_labels
from .store import FindingRecord
from .tracking import LocatedFinding, TrackedFinding, locate_findings

_MIN_REPEATED_FRACTION, _MIN_REPEATED_EDGES = 2 / 3, 2
"""A member must repeat this fraction of its edges, and in a finding, at least this many."""
_MIN_OVERLAY_SIZE = 3
"""Fewer members are no longer a peer-to-peer network, and are only a lead."""


def make_repeat_detectors(tracked: Sequence[TrackedFinding]) -> list[Detector]:
    """Return detectors for the repeats of each kind, and for its pending leads."""
    groups = defaultdict(list)
    for finding in tracked:
        record = finding.record
        # For these kinds the behavior is in the timing or the size, which a repeated edge lacks.
        if record.kind != "volume" and (record.kind != "beacon" or record.is_lead):
            groups[record.kind].append(finding)
    detectors = [
        Detector(kind, partial(_score_repeats, tracked=groups[kind])) for kind in sorted(groups)
    ]
    for detector in DETECTORS:
        records = [x.record for x in tracked if x.record.kind == detector.kind]
        if detector.kind in CONTACT_KINDS and (pending := [x for x in records if x.is_pending]):
            rescore = partial(_rescore_pending, detector=detector, records=pending)
            detectors.append(replace(detector, score_candidates=rescore))
    return detectors


def _rescore_pending(
    window: Window, detector: Detector, records: Sequence[FindingRecord]
) -> Candidates:
    """Score, without the baseline, every host's contacts with the targets of pending leads.

    An external target stands for its subnet, as it does in the baseline.
    """
    contacts = window.contacts
    assert contacts is not None
    pairs = [(x, record.service) for record in records for x in record.targets]
    labels = to_object_array(label for label, _ in pairs)
    targets = find_label_indices(to_text_labels(window.graph.labels), labels)
    subnets, is_pending = (
        Addresses.from_labels(labels).compute_subnets(),
        np.zeros(len(contacts), bool),
    )
    codes = np.array([contacts.service_codes.get(service, -1) for _, service in pairs], np.intp)
    for code in np.unique(codes):
        is_target = np.isin(window.subnets, subnets[codes == code]) & ~window.is_internal
        is_target[targets[(codes == code) & (targets >= 0)]] = True
        is_pending |= is_target[contacts.target] & (contacts.service == code)
    # The detectors skip replies, which leaves the pending contacts.
    restricted = replace(window, baseline=None, reply_mask=~(is_pending & window.is_request))
    tables = detector.score_candidates(restricted).tables
    return Candidates([replace(table, is_weak=True) for table in tables])


def _score_repeats(window: Window, tracked: Sequence[TrackedFinding]) -> Candidates:
    edge_keys = window.get_cached(_list_edge_keys)
    findings: list[tuple[Vertices, Support]] = []
    leads: list[tuple[Vertices, Support]] = []
    for finding in locate_findings(window.graph, tracked):
        if repeat := _find_repeat(window, finding, edge_keys):
            is_remnant = finding.record.kind == "overlay" and len(repeat[0]) < _MIN_OVERLAY_SIZE
            (leads if finding.record.is_lead or is_remnant else findings).append(repeat)
    lead_table = ScoreTable.from_groups("repeat", leads, is_conclusive=False)
    finding_table = ScoreTable.from_groups("repeat", findings, is_conclusive=True)
    return Candidates([finding_table, replace(lead_table, is_weak=True)])


def _list_edge_keys(window: Window) -> NDArray[np.uint64]:
    return np.sort(pack_undirected(*window.graph.core.edges().T))


def _find_repeat(
    window: Window, finding: LocatedFinding, edge_keys: NDArray[np.uint64]
) -> tuple[Vertices, Support] | None:
    edges = finding.edges[(finding.edges >= 0).all(axis=1)]
    edges = edges[is_in_sorted(pack_undirected(*edges.T), edge_keys)]
    if not finding.record.is_pending:
        edges = edges[~is_in_baseline(window, *edges.T)]
    earlier_counts, counts = (
        np.bincount(ends[ends >= 0], minlength=window.graph.n)[finding.members]
        for ends in (finding.edges, edges)
    )
    min_count = 1 if finding.record.is_lead else _MIN_REPEATED_EDGES
    min_counts = np.maximum(_MIN_REPEATED_FRACTION * earlier_counts, min_count)
    if not len(members := finding.members[counts >= min_counts]):
        return None
    edges = np.unique(edges[np.isin(edges, members).any(axis=1)], axis=0)
    targets = finding.targets[np.isin(finding.targets, edges)]
    return members, Support(edges, {"repeated_edges": len(edges)}, targets)
