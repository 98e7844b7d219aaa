"""Builds the page's tables. Each has a byte budget, which bounds the page size for any input."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from numpy.typing import NDArray

from botsieve._support.text import escape_text, format_list
from botsieve.results.finding import Evidence, Finding, Links
from botsieve.results.report import ReportData

from .. import messages
from .subgraph import FindingSubgraph

COMPACT_JSON: dict[str, Any] = {"separators": (",", ":"), "ensure_ascii": False}
_MEMBER_BYTES, _LINK_BYTES, _LIST_BYTES = 1_600_000, 400_000, 200_000
"""The budgets for all member tables together, all link tables together, and each other table."""
_INITIAL_ROWS = 10
"""The number of rows displayed on load. They are kept even if they exceed the budget."""
_MAX_LISTED_MEMBERS = 3
_MAX_REASONS = 1000
"""The number of member rows that include a reason, so that 10,000 rows fit the budget."""
_PROSE_COLUMNS = ("reason",)
_CSS_CLASS_BY_TYPE: dict[type, str] = {int: "number", float: "number decimal"}
_MAX_LABEL_LENGTH = 255
"""The maximum length of a domain name."""


@dataclass(frozen=True)
class HtmlTable:
    columns: Sequence[str]
    rows: list[Sequence[Any]]
    """The rows within the budget. Cells are text, numbers or None."""
    total_row_count: int
    initial_row_count: int = _INITIAL_ROWS

    @property
    def css_classes(self) -> list[str]:
        """The CSS class of each column, from the type of its first cell."""
        return [
            "prose" if name in _PROSE_COLUMNS else _CSS_CLASS_BY_TYPE.get(type(cell), "name")
            for name, cell in zip(self.columns, self.rows[0], strict=True)
        ]


def build_member_table(
    finding: Finding,
    subgraph: FindingSubgraph,
    evidence: dict[Any, Evidence],
    budget_fraction: float,
) -> HtmlTable:
    """Tabulate the members of `finding`, within `budget_fraction` of the members' budget."""
    records = [evidence[label] for label in finding.members.tolist()]
    columns: dict[str, Iterable[Any]] = {
        "suspect": map(_format_label, finding.members),
        "score": (round(record.score, 1) for record in records),
        "contacts": subgraph.count_neighbors().tolist(),
    }
    if subgraph.answered is not None:
        columns["answered"] = subgraph.count_neighbors(subgraph.answered).tolist()
    columns["degree"] = (record.degree for record in records)
    if subgraph.start_time is not None:
        first_seen = np.full(subgraph.member_count, "NaT", subgraph.start_time.dtype)
        members, starts = np.unique(subgraph.member[subgraph.is_attributed], return_index=True)
        first_seen[members] = np.fmin.reduceat(subgraph.start_time[subgraph.is_attributed], starts)
        columns["first seen (UTC)"] = _format_times(first_seen)
    # The reason of a single-member finding already describes that member.
    if len(records) > 1:
        reason_count = max(round(budget_fraction * _MAX_REASONS), _INITIAL_ROWS)
        columns["reason"] = (
            messages.format_sentence(record.reason) if index < reason_count else None
            for index, record in enumerate(records)
        )
    rows = zip(*columns.values(), strict=True)
    return _build_table([*columns], rows, len(records), budget_fraction * _MEMBER_BYTES)


def build_link_table(links: Links, table_count: int) -> HtmlTable:
    """Tabulate `links` by start time, within one of `table_count` equal parts of the budget.

    If most links are unanswered, the answered ones come first, so that truncation keeps them.
    """
    order = np.arange(len(links)) if links.first is None else np.argsort(links.first, kind="stable")
    if links.answered is not None and is_mostly_unanswered(links):
        order = order[np.argsort(~links.answered[order], kind="stable")]
    source, target = ("suspect", "neighbor") if links.service is None else ("source", "target")
    columns: dict[str, Iterable[Any]] = {
        source: map(_format_label, links.source[order]),
        target: map(_format_label, links.target[order]),
    }
    if links.service is not None and links.service.any():
        columns["service"] = (name and _format_label(name) for name in links.service[order])
    if links.first is not None:
        columns["first seen (UTC)"] = _format_times(links.first[order])
    if links.answered is not None:
        columns["answered"] = ("yes" if answered else "no" for answered in links.answered[order])
    rows = zip(*columns.values(), strict=True)
    return _build_table([*columns], rows, len(links), _LINK_BYTES / table_count)


def is_mostly_unanswered(links: Links) -> bool:
    """Return whether at least one of `links`, but fewer than half, was answered."""
    return links.answered is not None and bool(0 < 2 * links.answered.sum() < len(links))


def build_finding_table(findings: Sequence[Finding], first_number: int = 1) -> HtmlTable:
    """Tabulate `findings`, one row each, numbered from `first_number`."""
    rows = (
        [
            number,
            messages.format_title(finding) + " (weak)" * finding.weak,
            format_list(finding.members, _MAX_LISTED_MEMBERS),
            int(finding.severity),
            round(float(finding.score), 1),
            finding.id,
            messages.format_sentence(finding.reason),
        ]
        for number, finding in enumerate(findings, first_number)
    )
    columns = ("number", "kind", "members", "severity", "score", "id", "reason")
    return _build_table(columns, rows, len(findings), _LIST_BYTES)


def build_top_table(report: ReportData) -> HtmlTable:
    rows = messages.build_top_rows(report)
    return _build_table(messages.TOP_COLUMNS, rows, len(rows), _LIST_BYTES)


def _build_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], total_row_count: int, max_bytes: float
) -> HtmlTable:
    """Keep the leading `rows` whose JSON encoding fits in `max_bytes`."""
    kept_rows: list[Sequence[Any]] = []
    byte_count = 0
    for row in rows:
        byte_count += len(htmlsafe_json_dumps(row, json.dumps, **COMPACT_JSON).encode())
        if byte_count > max_bytes and len(kept_rows) >= _INITIAL_ROWS:
            break
        kept_rows.append(row)
    return HtmlTable(columns, kept_rows, total_row_count)


def _format_label(label: Any) -> str:
    return escape_text(label, _MAX_LABEL_LENGTH)


def _format_times(times: NDArray[np.datetime64]) -> Iterator[str | None]:
    for time in times.astype("datetime64[s]"):
        yield None if np.isnat(time) else str(time).replace("T", " ")
