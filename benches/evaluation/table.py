"""Format the results: a line for each case, and one Markdown table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from .cases import Split
from .scoring import REPORT_RANKING, Score

VERDICTS = ("botnet", "inconclusive", "clean")
MAX_LISTED_ITEMS = 6
LEGEND = """\
Bots: named, of all. Benign, Unlabelled, Tolerated: other hosts named; tolerated ones, such as a
file-sharing client or an authorized scanner, may be named. B / I / C: botnet, inconclusive and
clean verdicts. F1: the mean over cases. Top k: the fraction of bots among the first k hosts of
`report.scores` and of each simple ranking, where k is the number of bots and ties break at random.\
"""


@dataclass(frozen=True)
class CaseResult:
    set_name: str
    group: str
    name: str
    split: Split
    score: Score
    seconds: float


def format_list(items: Sequence[object]) -> str:
    omitted_count = len(items) - MAX_LISTED_ITEMS
    suffix = f" +{omitted_count}" if omitted_count > 0 else ""
    return " ".join(map(str, items[:MAX_LISTED_ITEMS])) + suffix


def format_metrics(scores: Sequence[Score]) -> str:
    counts, totals = Counter(), Counter()
    for score in scores:
        for name, (count, total) in score.metrics.items():
            counts[name] += count
            totals[name] += total
    return "; ".join(f"{name}: {round(counts[name], 1):g}/{totals[name]}" for name in totals)


def format_case_line(result: CaseResult) -> str:
    score = result.score
    named_hosts = {
        "benign": score.named_benign,
        "unlabelled": score.named_unlabelled,
        "tolerated": score.named_tolerated,
    }
    parts = [
        f"{result.set_name}/{result.group}: {result.name} [{result.split}]",
        score.verdict,
        score.bot_count and f"bots {score.named_bot_count}/{score.bot_count}",
        format_list(score.findings),
        *(
            f"{len(hosts)} {kind}: {format_list(hosts)}"
            for kind, hosts in named_hosts.items()
            if hosts
        ),
        format_metrics([score]),
        score.missed_attacks and f"missed: {' '.join(score.missed_attacks)}",
        f"{result.seconds:.1f} s",
    ]
    return " | ".join(filter(None, parts))


def summarize_scores(scores: Sequence[Score]) -> dict[str, str]:
    """Return the cells of one row by column name. A cell that does not apply is empty."""
    bot_count = sum(score.bot_count for score in scores)
    named_bot_count = sum(score.named_bot_count for score in scores)
    verdict_counts = Counter(score.verdict for score in scores if score.verdict)
    f1_values = [score.f1 for score in scores if score.f1 is not None]
    cells = {
        "Cases": str(len(scores)),
        "Bots": f"{named_bot_count}/{bot_count}" if bot_count else "",
        "Benign": str(sum(len(score.named_benign) for score in scores)),
        "Unlabelled": str(sum(len(score.named_unlabelled) for score in scores) or ""),
        "Tolerated": str(sum(len(score.named_tolerated) for score in scores) or ""),
        "B / I / C": " / ".join(str(verdict_counts[v]) for v in VERDICTS) if verdict_counts else "",
        "F1": f"{fmean(f1_values):.2f}" if f1_values else "",
        f"Top k: {REPORT_RANKING}": "",
    }
    for ranking in dict.fromkeys(name for score in scores for name in score.top_k_hits):
        ranked = [score for score in scores if ranking in score.top_k_hits]
        hit_count = sum(score.top_k_hits[ranking] for score in ranked)
        cells[f"Top k: {ranking}"] = f"{hit_count / sum(score.bot_count for score in ranked):.2f}"
    return cells


def format_table(results: Sequence[CaseResult], pool_splits: bool = False) -> str:
    """Return a row for each group and split, without the columns that are empty in every row."""
    groups: dict[tuple[str, str], dict[str, list[Score]]] = {}
    for result in results:
        splits = groups.setdefault((result.set_name, result.group), {})
        splits.setdefault("pooled" if pool_splits else result.split, []).append(result.score)
    rows = [
        {"Set": set_name, "Group": group, "Split": split, "Other": format_metrics(splits[split])}
        | summarize_scores(splits[split])
        for (set_name, group), splits in groups.items()
        for split in (*Split, "pooled")
        if split in splits
    ]
    columns = sorted(dict.fromkeys(name for row in rows for name in row), key="Other".__eq__)
    columns = [name for name in columns if any(row.get(name) for row in rows)]
    lines = [
        columns,
        ["---"] * len(columns),
        *([row.get(name, "") for name in columns] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + f"\n\n{LEGEND}"
