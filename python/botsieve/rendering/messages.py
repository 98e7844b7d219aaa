"""Formats the messages that the terminal report and the HTML page share."""

import ipaddress
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from botsieve._support.text import escape_text, format_count, format_list, format_service_suffix
from botsieve.graph import Source
from botsieve.results.finding import Finding, Kind
from botsieve.results.report import ReportData

type DetailRows = list[tuple[str, str]]
"""Pairs of a heading and a message."""

MAX_SENTENCE_LENGTH = 1000
TOP_COLUMNS = ("rank", "vertex", "score", "suspect", "reason")
_MAX_PATH_LENGTH = 200
_CHECKS_BY_FIELD = {
    "time": "beaconing",
    "service": "port scanning",
    "outcome": "connection failure",
    "bytes": "traffic volume",
}
_MAX_LISTED_FILES = 2


@dataclass(frozen=True)
class KindDescription:
    title: str
    """The analyst's term, for a finding in a flow log."""
    generic_title: str
    """The term for a finding in any other network."""
    behavior: str


KIND_DESCRIPTIONS: dict[Kind, KindDescription] = {
    "scatter": KindDescription(
        "Random connections", "Random links", "links to random targets, where others link locally"
    ),
    "sweep": KindDescription(
        "Scan", "Scan", "contacts with many targets that do not answer or have no other client"
    ),
    "overlay": KindDescription(
        "Peer-to-peer botnet",
        "Peer-to-peer group",
        "dense links within an otherwise unrelated group",
    ),
    "shared": KindDescription(
        "Common C2", "Common targets", "an otherwise unrelated group with the same rare targets"
    ),
    "beacon": KindDescription(
        "Beaconing", "Beaconing", "persistent calls to an external target that few others use"
    ),
    "volume": KindDescription(
        "Flood or upload", "Excess volume", "far more traffic to one target than is expected"
    ),
}
_TITLES_BY_STATISTIC = {
    "file_sharing": "File sharing",
    "inventory_job": "Scan or management job",
    "crowd": "Common C2 or roll-out",
}


def has_services(finding: Finding) -> bool:
    """Return whether any link of `finding` has a service, as in a flow log."""
    return finding.links.service is not None and bool(finding.links.service.any())


def has_addresses(report: ReportData) -> bool:
    """Return whether the vertices are hosts, judging by the first label if no network is set."""
    if report.internal is not None:
        return True
    try:
        ipaddress.ip_address(str(report.labels[0]))
    except IndexError, ValueError:
        return False
    return True


def format_sentence(text: str) -> str:
    """Escape the control characters in `text`, and truncate it to the maximum sentence length."""
    return escape_text(text, MAX_SENTENCE_LENGTH)


def format_summary(report: ReportData) -> str:
    """Return the text after the verdict: the counts, or the reason if there is no finding."""
    if not report.findings:
        return format_sentence(report.reason)
    findings = format_count(len(report.findings), "finding")
    return f"{findings}, {format_count(len(report.suspects), 'suspect')}"


def format_title(finding: Finding) -> str:
    description = KIND_DESCRIPTIONS[finding.kind]
    is_traffic = finding.direction is not None or has_services(finding)
    title = description.title if is_traffic else description.generic_title
    title = _TITLES_BY_STATISTIC.get(str(finding.metrics.get("statistic")), title)
    return title + format_service_suffix(finding.service)


def format_time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def format_period(start: datetime, end: datetime) -> str:
    end_text = f"{end:%H:%M} UTC" if start.date() == end.date() else format_time(end)
    return f"{start:%Y-%m-%d %H:%M} to {end_text}"


def format_graph_size(report: ReportData) -> str:
    vertices = _format_vertex_count(report, len(report.labels))
    return f"{vertices} and {format_count(report.edges, 'edge')}"


def _format_vertex_count(report: ReportData, count: int) -> str:
    if has_addresses(report):
        return format_count(count, "host")
    return format_count(count, "vertex", "vertices")


def describe_unchecked_kinds(report: ReportData) -> DetailRows:
    """Return one row per reason that a detector did not run, with the affected kinds."""
    kinds_by_reason = defaultdict(list)
    for kind, reason in report.unchecked.items():
        kinds_by_reason[format_sentence(reason)].append(kind)
    return [
        ("Not checked", f"{', '.join(kinds)}: {reason}")
        for reason, kinds in kinds_by_reason.items()
    ]


def describe_monitored_network(report: ReportData, *, verbose: bool = False) -> DetailRows:
    """List the internal ranges, all of them if `verbose`. Other networks than IP have no row."""
    if report.internal is None:
        return [("Monitored", "every host counts as internal")] if has_addresses(report) else []
    ranges = format_list(report.internal, len(report.internal) if verbose else 4)
    return [("Monitored", ranges or "no address range")]


def describe_policy(report: ReportData) -> DetailRows:
    """Describe the effects of `allow`, `within` and `exclude`."""
    rows = []
    if count := len(report.silenced):
        suspects = format_count(count, "suspect")
        rows.append(("Silenced", f"{suspects}, by allow or within: {format_list(report.silenced)}"))
    if count := len(report.excluded):
        rows.append(("Excluded", _format_vertex_count(report, count)))
    if report.unmatched:
        rows.append(
            ("Unmatched", f"list entries not in the input: {format_list(report.unmatched)}")
        )
    return rows


def describe_input(report: ReportData, *, verbose: bool = False) -> DetailRows:
    """Describe the input's size and files. Unless `verbose`, group the files by layout."""
    origin = report.origin
    size = format_graph_size(report)
    if origin.rows != report.edges:
        size += f" from {format_count(origin.rows, 'row')}"
        if verbose:
            size += f" ({origin.merged:,} merged, {format_count(origin.loops, 'self-loop')})"
    if report.period:
        size += f", {format_period(*report.period)}"
    if origin.skipped:
        size += f"; {format_count(origin.skipped, 'row')} skipped"
    rows = [("Graph", size)]
    if origin.data_quality_warning:
        rows.append(("Warning", format_sentence(origin.data_quality_warning)))
    if origin.missing_fields:
        rows.append(("Fields", _format_missing_fields(origin.missing_fields)))
    notes = [
        ("File notes", f"{escape_text(source.name, _MAX_PATH_LENGTH)}: {'; '.join(source.notes)}")
        for source in origin.sources
        if source.notes
    ]
    if verbose:
        return rows + [("Input", _format_source(source)) for source in origin.sources] + notes
    if len(notes) > _MAX_LISTED_FILES:
        notes[1:] = [("File notes", f"and notes on {len(notes) - 1:,} more files (see --verbose)")]
    sources_by_layout = defaultdict(list)
    for source in origin.sources:
        sources_by_layout[source.format, source.columns].append(source)
    groups = [*sources_by_layout.values()]
    rows += [("Input", _format_layout(sources)) for sources in groups[:_MAX_LISTED_FILES]]
    if omitted_count := sum(map(len, groups[_MAX_LISTED_FILES:])):
        rows.append(("Input", f"and {format_count(omitted_count, 'file')} in other layouts"))
    return rows + notes


def _format_missing_fields(missing_fields: Sequence[str]) -> str:
    found = ", ".join(name for name in _CHECKS_BY_FIELD if name not in missing_fields)
    gaps = [f"no {name}, so {_CHECKS_BY_FIELD[name]} is unchecked" for name in missing_fields]
    return "; ".join([f"found {found}"] * bool(found) + gaps)


def _format_layout(sources: Sequence[Source]) -> str:
    """Format the name, format and endpoint columns of `sources`, which have the same layout."""
    source = sources[0]
    text = escape_text(source.name, _MAX_PATH_LENGTH)
    if len(sources) > 1:
        text += f" and {format_count(len(sources) - 1, 'more file')}"
    text += f": {source.format}"
    if source.columns:
        text += "; columns " + " and ".join(map(escape_text, source.columns))
    return text


def _format_source(source: Source) -> str:
    """Format the layout of `source`, the result of header detection, and the ignored lines."""
    parts = [_format_layout([source])]
    if source.first_row:
        parts.append(f"first row: {source.first_row}")
    if source.ignored_lines:
        parts.append(format_count(source.ignored_lines, "comment or title line"))
    return "; ".join(parts)


def describe_limitations(report: ReportData) -> DetailRows:
    # Without findings, the summary is `report.reason`, which already includes the notes.
    rows = [("Note", format_sentence(note)) for note in report.notes if report.findings]
    if degree := report.detectable_degree:
        rows.append(("Sensitivity", f"scatter may miss bots of degree below {degree}"))
    return rows


def describe_statistics(report: ReportData) -> DetailRows:
    """Describe the model fit, the test statistic, its threshold and its assumptions."""
    rows = [("Model", format_sentence(report.fit.reason))]
    if model := report.fit.model if report.fit.fits else None:
        rows.append(("Model", f"mean degree {model.mean_degree:.3g}, radius {model.radius:.3g}"))
    if report.statistic is not None and report.threshold is not None:
        test = f"top score {report.statistic:.1f}, threshold {report.threshold:.1f}"
        test += f" from the {report.basis} at alpha = {report.alpha:g}"
        if report.pvalue is not None:
            test += f", p {'about' if report.approximate else '='} {report.pvalue:.2g}"
        rows += [("Test", test), ("Assumes", report.assumes)]
    return rows


def build_top_rows(report: ReportData) -> list[list[Any]]:
    """Return a row of `TOP_COLUMNS` for each record in `report.top`."""
    status_by_label = dict.fromkeys(report.silenced.tolist(), "silenced")
    status_by_label |= dict.fromkeys(report.suspects.tolist(), "yes")
    return [
        [
            rank,
            escape_text(evidence.label),
            round(evidence.score, 1),
            status_by_label.get(evidence.label, "no"),
            format_sentence(evidence.reason),
        ]
        for rank, evidence in enumerate(report.top, 1)
    ]
