"""Derives the verdict from the findings, and from what was and was not checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from botsieve._support.text import format_count
from botsieve.paper.decisions import Verdict
from botsieve.results.finding import Finding, Kind

from .analysis import Analysis

_KINDS: tuple[Kind, ...] = get_args(Kind.__value__)
_SINGLE_HOST_KINDS: tuple[Kind, ...] = ("scatter", "sweep")
"""A search for groups alone would miss a single bot, so "clean" needs one, if requested."""
_QUOTED_FINDING_COUNT = 2
_NO_LOCALITY = "the edges show too little locality for a bot of any degree to stand out"


@dataclass(frozen=True)
class Coverage:
    checked: tuple[Kind, ...]
    unchecked: dict[Kind, str]
    detectable_degree: int | None
    required: tuple[Kind, ...] = _SINGLE_HOST_KINDS
    """One of these kinds has to be checked for the verdict to be "clean"."""


def assess_coverage(analysis: Analysis, findings: Sequence[Finding]) -> Coverage:
    """Return the kinds that were checked, and why each other kind was not."""
    threshold = analysis.selection.single_host_threshold
    degrees = {
        calibrated.table: find_degree(calibrated.tail.find_score(threshold - calibrated.log_weight))
        for calibrated in analysis.tables
        if calibrated.tail and (find_degree := calibrated.table.find_detectable_degree)
    }
    checked, skip_reasons = {finding.kind for finding in findings}, {}
    for kind, candidates in reversed(analysis.results):
        tested = [degrees[table] for table in candidates.tables if table in degrees]
        if reason := candidates.skip_reason or (tested and not any(tested) and _NO_LOCALITY):
            skip_reasons[kind] = reason
        # A detector without a reference, such as a proof, cannot show the absence of bots.
        elif not candidates.tables or any(table.reference for table in candidates.tables):
            checked.add(kind)
    requested = [*dict.fromkeys(kind for kind, result in analysis.results if result.is_requested)]
    return Coverage(
        tuple(kind for kind in _KINDS if kind in checked),
        {kind: skip_reasons[kind] for kind in _KINDS if kind in skip_reasons.keys() - checked},
        max(filter(None, degrees.values()), default=None),
        tuple([kind for kind in _SINGLE_HOST_KINDS if kind in requested] or requested),
    )


def decide_verdict(
    findings: Sequence[Finding],
    leads: Sequence[Finding],
    inconclusive_reasons: Sequence[str],
    coverage: Coverage,
    notes: Sequence[str] = (),
) -> tuple[Verdict, str]:
    """Return the verdict and its reason, which ends with `notes`."""
    if findings:
        return "botnet", "; ".join([summarize_findings(findings), *notes])
    strong_leads = [lead for lead in leads if not lead.weak]
    verdict, reason = _decide_without_findings(strong_leads, inconclusive_reasons, coverage)
    if weak_count := len(leads) - len(strong_leads):
        reason += f"; {format_count(weak_count, 'weak lead is', 'weak leads are')} listed"
    return verdict, "; ".join([reason, *notes])


def _decide_without_findings(
    leads: Sequence[Finding], inconclusive_reasons: Sequence[str], coverage: Coverage
) -> tuple[Verdict, str]:
    reasons = [*inconclusive_reasons]
    if leads:
        hosts = format_count(sum(len(lead.members) for lead in leads), "host is", "hosts are")
        reasons.append(f"{hosts} suspicious, but below the alert threshold: {leads[0].reason}")
    if reasons:
        return "inconclusive", "; ".join(reasons)
    if not set(coverage.checked) & set(coverage.required):
        return "inconclusive", coverage.unchecked[coverage.required[0]]
    reason = f"no {_join_kinds(coverage.checked)} stands out"
    if coverage.unchecked:
        reason += f"; {_join_kinds([*coverage.unchecked])} could not be checked"
    return "clean", reason


def summarize_findings(findings: Sequence[Finding]) -> str:
    if len(findings) <= _QUOTED_FINDING_COUNT:
        return "; ".join(finding.reason for finding in findings)
    suspects = format_count(sum(len(finding.members) for finding in findings), "suspect")
    return f"{len(findings)} findings name {suspects}; {findings[0].reason}"


def _join_kinds(kinds: Sequence[Kind]) -> str:
    names = ["shared target" if kind == "shared" else kind for kind in kinds]
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
