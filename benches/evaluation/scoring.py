"""Compare a report, and the simple rankings, with a case's ground truth."""

import ipaddress
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

import botsieve as bs

from .baselines import Scores, compute_baseline_scores
from .inputs import CaseInput, Label

REPORT_RANKING = "botsieve"
MAX_C2_RANK = 3


@dataclass
class Score:
    bot_count: int
    named_bot_count: int
    named_benign: list[Label]
    named_unlabelled: list[Label]
    named_tolerated: list[Label]
    f1: float | None
    """None unless the case has bots and every host has a label."""
    verdict: str | None = None
    findings: list[str] = field(default_factory=list)
    missed_attacks: list[str] = field(default_factory=list)
    top_k_hits: dict[str, float] = field(default_factory=dict)
    """For each ranking, the bots among its first `bot_count` hosts."""
    metrics: dict[str, tuple[float, int]] = field(default_factory=dict)
    """Set-specific (count, total) pairs, which a row of the table sums."""


def compute_f1(named: Iterable[Label], bots: Iterable[Label]) -> float:
    named, bots = set(named), set(bots)
    return 2 * len(named & bots) / max(len(named) + len(bots), 1)


def count_top_k_hits(scores: Scores, is_bot: NDArray[np.bool_], k: int) -> float:
    """Return the expected number of bots among the `k` highest scores, if ties break at random."""
    k = min(k, len(scores))
    if k == 0:
        return 0.0
    scores = np.where(np.isnan(scores), -np.inf, scores)
    cutoff = np.partition(scores, -k)[-k]
    is_above = scores > cutoff
    return float(is_bot[is_above].sum() + (k - is_above.sum()) * is_bot[scores == cutoff].mean())


def get_label_mask(labels: NDArray, selected: Collection[Label]) -> NDArray[np.bool_]:
    selected = set(selected)
    return np.array([label in selected for label in labels.tolist()], bool)


def get_network_mask(labels: Iterable[Label], network: str | None) -> NDArray[np.bool_]:
    """Return which labels are addresses in the CIDR range `network`; all of them if it is None."""
    if network is None:
        return np.array([True for _ in labels], bool)
    addresses = ipaddress.ip_network(network)

    def is_in_network(label: Label) -> bool:
        try:
            return ipaddress.ip_address(label) in addresses
        except ValueError:  # Argus logs have MAC addresses too.
            return False

    return np.array([*map(is_in_network, labels)], bool)


def score_suspects(suspects: Iterable[Label], case_input: CaseInput) -> Score:
    """Classify `suspects`, keeping their order."""
    suspects, bots, tolerated = list(suspects), set(case_input.bots), set(case_input.tolerated)
    scored_suspects = [host for host in suspects if host not in tolerated]
    others = [host for host in scored_suspects if host not in bots]
    is_fully_labelled = case_input.benign is None
    benign = set(others if is_fully_labelled else case_input.benign)
    return Score(
        bot_count=len(bots),
        named_bot_count=len(scored_suspects) - len(others),
        named_benign=[host for host in others if host in benign],
        named_unlabelled=[host for host in others if host not in benign],
        named_tolerated=[host for host in suspects if host in tolerated],
        f1=compute_f1(scored_suspects, bots) if bots and is_fully_labelled else None,
    )


def score_rankings(report: bs.Report, case_input: CaseInput) -> dict[str, float]:
    """Count the top-k hits of `report.scores` and of each baseline, without tolerated hosts."""
    labels = case_input.graph.labels
    is_candidate = get_network_mask(labels, case_input.internal_network)
    is_candidate &= ~get_label_mask(labels, case_input.tolerated)
    is_bot = get_label_mask(labels, case_input.bots)[is_candidate]
    rankings = {REPORT_RANKING: report.scores} | compute_baseline_scores(case_input)
    return {
        name: count_top_k_hits(scores[is_candidate], is_bot, len(case_input.bots))
        for name, scores in rankings.items()
    }


def score_report(report: bs.Report, case_input: CaseInput) -> Score:
    score, leads = score_suspects(report.suspects.tolist(), case_input), report.leads
    score.verdict = report.verdict
    score.findings = [f"{finding.kind}({len(finding.members)})" for finding in report.findings]
    score.findings += [f"lead:{lead.kind}({len(lead.members)})" for lead in leads]
    if len(case_input.bots):
        score.top_k_hits = score_rankings(report, case_input)
    if c2_targets := set(case_input.c2_targets):
        first_findings = [*report.findings, *leads][:MAX_C2_RANK]
        has_c2 = any(c2_targets & set(finding.targets.tolist()) for finding in first_findings)
        score.metrics[f"C2 in the first {MAX_C2_RANK} findings or leads"] = has_c2, 1
    return score


def evaluate_detect(case_input: CaseInput) -> Score:
    return score_report(bs.detect(case_input.graph, baseline=case_input.baseline), case_input)
