"""Renders the summary of one host, as text or as JSON."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from botsieve._support.text import escape_text, format_count
from botsieve.results.host import HostSummary

from . import messages
from .json_report import format_timestamp, serialize_finding
from .tables import format_table

_FORMAT, _VERSION = "botsieve-host", 1
_MAX_TABLE_ROWS = 15
_CONTACT_COLUMNS = (
    "source",
    "target",
    "service",
    "first",
    "count",
    "bytes_sent",
    "answered",
    "new",
)

type _Rows = Sequence[Mapping[str, Any]]


def render_host_json(summary: HostSummary) -> str:
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "label": summary.label,
        "score": summary.score,
        "threshold": summary.threshold,
        "kind_scores": dict(summary.kind_scores),
        "unchecked": dict(summary.unchecked),
        "findings": [*map(serialize_finding, summary.findings)],
        "leads": [*map(serialize_finding, summary.leads)],
        "contacts": summary.contacts,
    }
    return json.dumps(document, indent=2, allow_nan=False, default=_serialize_time)


def _serialize_time(value: datetime | timedelta) -> str | float | None:
    return value.total_seconds() if isinstance(value, timedelta) else format_timestamp(value)


def render_host_text(summary: HostSummary, *, verbose: bool) -> str:
    """Render `summary`. Unless `verbose`, each table has only its first rows."""
    outgoing = [row for row in summary.contacts if row["source"] == summary.label]
    incoming = [row for row in summary.contacts if row["source"] != summary.label]
    heading = f"{escape_text(summary.label)}: {format_count(len(outgoing), 'outgoing contact')}"
    if summary.has_baseline:
        heading += f" ({sum(row['new'] for row in outgoing):,} new)"
    lines = [f"{heading}, {len(incoming):,} incoming"]
    if summary.score is not None and summary.threshold is not None:
        lines.append(f"Score: {summary.score:.1f}; the threshold is {summary.threshold:.1f}")
    for noun, findings in (("Finding", summary.findings), ("Lead", summary.leads)):
        lines += [f"{noun} [{x.id}]: {messages.format_title(x)}: {x.reason}" for x in findings]
    if not summary.has_baseline:
        lines.append("To see what is new, give --baseline or --state")
    score_rows = [[kind, score, ""] for kind, score in summary.kind_scores.items()]
    score_rows += [[kind, None, reason] for kind, reason in summary.unchecked.items()]
    blocks = ["\n".join(lines), format_table(["kind", "score", "not checked"], score_rows, ".1f")]
    max_rows = len(summary.contacts) if verbose else _MAX_TABLE_ROWS
    if any(row["service"] for row in outgoing):
        blocks.append(_format_services(outgoing, max_rows))
    blocks += [_format_contacts(rows, max_rows) for rows in (outgoing, incoming) if rows]
    return "\n\n".join(blocks)


def _format_services(contacts: _Rows, max_rows: int) -> str:
    by_service = defaultdict(list)
    for row in contacts:
        by_service[row["service"]].append(row)
    rows = [
        [
            escape_text(service or "-"),
            len(group),
            sum(row["answered"] for row in group),
            None if group[0]["new"] is None else sum(row["new"] for row in group),
        ]
        for service, group in sorted(by_service.items(), key=lambda item: -len(item[1]))
    ]
    return _format_first_rows(["service", "targets", "answered", "new"], rows, max_rows)


def _format_contacts(contacts: _Rows, max_rows: int) -> str:
    """Format `contacts`: the new ones first, and then those with the most connections."""
    names = [x for x in _CONTACT_COLUMNS if any(row.get(x) is not None for row in contacts)]
    ordered = sorted(contacts, key=lambda row: (not row["new"], -(row.get("count") or 0)))
    rows = [[_format_cell(row[name]) for name in names] for row in ordered]
    return _format_first_rows(names, rows, max_rows)


def _format_cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return messages.format_time(value)
    return escape_text(value) if isinstance(value, str) else value


def _format_first_rows(names: Sequence[str], rows: Sequence[Sequence[Any]], max_rows: int) -> str:
    omitted = f"\n... and {len(rows) - max_rows:,} more (see --verbose)" * (len(rows) > max_rows)
    return format_table(names, rows[:max_rows]) + omitted
