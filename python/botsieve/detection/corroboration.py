"""How the kinds that score single contacts add to the other evidence about a host."""

from collections.abc import Sequence
from dataclasses import replace

from botsieve.results.finding import CONTACT_KINDS, Kind

from .arrays import Floats, Vertices
from .calibration.selection import Selected, Selection
from .calibration.significance import CalibratedTable, HostScores
from .interface import Candidates

_MAX_LEAD_SIGNIFICANCE = 2.0
"""Benign hosts often have such a lead, which bounds what it adds to other evidence."""


class CombinedScores(HostScores):
    """Counts `beacon` and `volume` as one kind, since one busy contact scores in both."""

    def __init__(self, n: int, tables: Sequence[CalibratedTable]) -> None:
        super().__init__(n, [replace(x, kind=_merge_kind(x.kind)) for x in tables])

    def sum_other_kinds(self, hosts: Vertices, kind: Kind | None) -> Floats:
        return super().sum_other_kinds(hosts, kind and _merge_kind(kind))


def _merge_kind(kind: Kind) -> Kind:
    return CONTACT_KINDS[0] if kind in CONTACT_KINDS else kind


def cap_lead_significance(calibrated: CalibratedTable) -> CalibratedTable:
    if calibrated.kind not in CONTACT_KINDS or calibrated.table.is_conclusive:
        return calibrated
    capped = calibrated.significance.clip(max=_MAX_LEAD_SIGNIFICANCE)
    return replace(calibrated, significance=capped)


def promote_leads(selection: Selection) -> Selection:
    """Report a host that passed only with the help of its strong leads for those leads."""
    leads_by_host: dict[int, list[Selected]] = {}
    for lead in selection.leads:
        is_promotable = lead.calibrated.kind in CONTACT_KINDS and not lead.calibrated.table.is_weak
        if is_promotable and (host := _get_single_host(lead)) is not None:
            leads_by_host.setdefault(host, []).append(lead)
    flagged = []
    for candidate in selection.flagged:
        is_weak = candidate.calibrated.significance[candidate.index] <= selection.threshold
        is_replaced = is_weak and candidate.calibrated.kind not in CONTACT_KINDS
        host = _get_single_host(candidate) if is_replaced else None
        flagged += [candidate] if host is None else leads_by_host.get(host, [candidate])
    return replace(selection, flagged=flagged)


def _get_single_host(candidate: Selected) -> int | None:
    table = candidate.calibrated.table
    return int(table.get_members(candidate.index)[0]) if table.group_sizes is None else None


def find_lead_only_kinds(results: Sequence[tuple[Kind, Candidates]]) -> set[Kind]:
    """Return the kinds that cannot give a finding, and so take no part of the false-alarm rate."""
    return {*CONTACT_KINDS} - {
        kind
        for kind, candidates in results
        if any(table.is_conclusive and table.reference for table in candidates.tables)
    }
