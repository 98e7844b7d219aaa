"""Renders a report for a terminal: the verdict, the findings, and the coverage of the run."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from botsieve._support.text import escape_text, format_count, format_list
from botsieve.results.finding import Evidence, Finding
from botsieve.results.report import ReportData

from . import messages
from .tables import format_table

_SCREEN_LINES, _SCREEN_COLUMNS = 36, 100
"""The nominal screen size. It is fixed, so that every terminal shows the same findings."""
_MAX_LISTED_MEMBERS, _MAX_LISTED_TARGETS, _MAX_LISTED_NEIGHBORS = 15, 5, 4
_MAX_SECONDARY_FINDINGS, _MAX_SECONDARY_MEMBERS = 3, 2
"""Limits for the leads and the inbound findings, which do not set the verdict."""
_HEADING_WIDTH = len("Not checked: ")
_INDENT = "   "


@dataclass(frozen=True)
class _TextOptions:
    finding_count: int
    """The number of findings shown in full. The rest share one line."""
    show_secondary_reasons: bool = True
    verbose: bool = False
    width: int | None = _SCREEN_COLUMNS


def render_text(report: ReportData, verbose: bool, width: int | None) -> str:
    """Render `report`, wrapped at `width` columns. Unless `verbose`, abridge it to one screen."""
    options = _TextOptions(len(report.findings)) if verbose else _fit_to_screen(report)
    blocks = [_format_body(report, replace(options, verbose=verbose, width=width))]
    if verbose and report.evidence:
        blocks.append(_format_evidence_table(report.evidence))
    if report.top:
        blocks.append(format_table(messages.TOP_COLUMNS, messages.build_top_rows(report), ".1f"))
    return "\n\n".join(blocks)


def _fit_to_screen(report: ReportData) -> _TextOptions:
    """Drop the secondary findings' reasons, then trailing findings, until the report fits."""
    options = _TextOptions(min(len(report.findings), _SCREEN_LINES))
    while _format_body(report, options).count("\n") >= _SCREEN_LINES:
        if options.show_secondary_reasons:
            options = replace(options, show_secondary_reasons=False)
        elif options.finding_count > 1:
            options = replace(options, finding_count=options.finding_count - 1)
        else:
            break
    return options


def _format_body(report: ReportData, options: _TextOptions) -> str:
    width = options.width
    blocks = [
        _wrap_text("Verdict: ", f"{report.verdict}: {messages.format_summary(report)}", width)
    ]
    for number, finding in enumerate(report.findings[: options.finding_count], 1):
        blocks.append(_format_finding(number, finding, options))
    if omitted := report.findings[options.finding_count :]:
        members = [label for finding in omitted for label in finding.members]
        text = f"and {format_count(len(omitted), 'more finding')} (see --verbose or --html): "
        blocks.append(_wrap_text("... ", text + format_list(members, _MAX_LISTED_MEMBERS), width))

    secondary = _describe_secondary_findings("Leads", report.leads, options)
    secondary += _describe_secondary_findings("Inbound", report.inbound, options)
    if secondary:
        blocks.append(_format_details(secondary, width))
    blocks.append(_format_details(_describe_run(report, options.verbose), width))
    return "\n\n".join(blocks)


def _format_finding(number: int, finding: Finding, options: _TextOptions) -> str:
    heading = messages.format_title(finding)
    if finding.since:
        heading += f", since {messages.format_time(finding.since)}"
    heading += " (ongoing)" * finding.ongoing + f" [{finding.id}]"
    lines = [
        _wrap_text(f"{number}. ", heading, options.width),
        _wrap_text(_INDENT, messages.format_sentence(finding.reason), options.width),
    ]
    for noun, labels, max_count in (
        ("Suspect", finding.members, _MAX_LISTED_MEMBERS),
        ("Target", finding.targets, _MAX_LISTED_TARGETS),
    ):
        if len(labels):
            prefix = f"{_INDENT}{noun}{'s' * (len(labels) > 1)}: "
            text = format_list(labels, len(labels) if options.verbose else max_count)
            lines.append(_wrap_text(prefix, text, options.width))
    return "\n".join(lines)


def _describe_secondary_findings(
    heading: str, findings: Sequence[Finding], options: _TextOptions
) -> messages.DetailRows:
    """Return a row for each of the first `findings`, and one that counts the rest."""
    shown = findings if options.verbose else findings[:_MAX_SECONDARY_FINDINGS]
    rows = []
    for finding in shown:
        member_count = len(finding.members) if options.verbose else _MAX_SECONDARY_MEMBERS
        text = f"{messages.format_title(finding)} by {format_list(finding.members, member_count)}"
        text += " (ongoing)" * finding.ongoing + " (weak)" * finding.weak + f" [{finding.id}]"
        if options.show_secondary_reasons:
            text += f": {messages.format_sentence(finding.reason)}"
        rows.append((heading, text))
    if omitted_count := len(findings) - len(shown):
        rows.append((heading, f"and {omitted_count:,} more (see --verbose or --html)"))
    return rows


def _describe_run(report: ReportData, verbose: bool) -> messages.DetailRows:
    """Describe the checked kinds, the limitations, the policy and the input."""
    checked = ", ".join(report.checked) or "nothing"
    return [
        ("Checked", checked + ", against the baseline" * (report.basis == "baseline")),
        *messages.describe_unchecked_kinds(report),
        *messages.describe_limitations(report),
        *messages.describe_monitored_network(report, verbose=verbose),
        *messages.describe_policy(report),
        *messages.describe_input(report, verbose=verbose),
        *(messages.describe_statistics(report) if verbose else ()),
    ]


def _format_details(rows: messages.DetailRows, width: int | None) -> str:
    """Format `rows` in two columns, omitting a heading that repeats the previous one."""
    lines, previous_heading = [], None
    for heading, text in rows:
        prefix = "" if heading == previous_heading else f"{heading}:"
        lines.append(_wrap_text(prefix.ljust(_HEADING_WIDTH), text, width))
        previous_heading = heading
    return "\n".join(lines)


def _wrap_text(prefix: str, text: str, width: int | None) -> str:
    """Wrap `text` at `width` columns, with a hanging indent after `prefix`."""
    if width is None:
        return prefix + text
    return textwrap.fill(
        text,
        width,
        initial_indent=prefix,
        subsequent_indent=" " * len(prefix),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _format_evidence_table(records: Sequence[Evidence]) -> str:
    columns = ["suspect", "kind", "score", "degree", "star", "non-adjacent neighbors"]
    rows = [
        [
            escape_text(evidence.label),
            evidence.kind,
            evidence.score,
            evidence.degree,
            f"{evidence.star}{'+' * (not evidence.star_exact)}{' (proof)' * evidence.proof}",
            format_list(evidence.unrelated, _MAX_LISTED_NEIGHBORS),
        ]
        for evidence in records
    ]
    return format_table(columns, rows, ".1f")
