"""Renders a report as a self-contained HTML page. Jinja2 escapes every value."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any

import jinja2

from botsieve._core import __version__
from botsieve._support.text import escape_text, format_count, format_list
from botsieve.results.finding import Evidence, Finding
from botsieve.results.report import ReportData

from .. import messages
from . import advice, tables
from .drawing import draw_subgraph
from .subgraph import FindingSubgraph
from .timeline import build_call_plot, build_timeline

_MAX_LISTED_TARGETS, _MAX_OVERVIEW_MEMBERS = 8, 3
_MAX_LEAD_PLOTS = 10
_MAX_SECTIONS = 25
"""The number of findings that get a section. Each further finding gets a table row."""


def render_page(report: ReportData) -> str:
    detailed, remaining = report.findings[:_MAX_SECTIONS], report.findings[_MAX_SECTIONS:]
    return _render_template(
        "page.html",
        report=report,
        headline=messages.format_summary(report),
        graph_size=messages.format_graph_size(report),
        period=report.period and messages.format_period(*report.period),
        sections=_build_sections(report, detailed),
        remaining=tables.build_finding_table(remaining, len(detailed) + 1),
        leads=tables.build_finding_table(report.leads),
        lead_plots=[*filter(None, map(build_call_plot, report.leads[:_MAX_LEAD_PLOTS]))],
        inbound=tables.build_finding_table(report.inbound),
        top=tables.build_top_table(report),
        kinds=messages.KIND_DESCRIPTIONS,
        has_addresses=messages.has_addresses(report),
        details=[
            *messages.describe_monitored_network(report),
            *messages.describe_input(report),
            *messages.describe_policy(report),
            *messages.describe_limitations(report),
        ],
        statistics=messages.describe_statistics(report),
        version=__version__,
    )


def render_iframe(report: ReportData) -> str:
    """Wrap the page in a sandboxed iframe, which isolates its styles and CSP from a notebook."""
    return _render_template("frame.html", page=render_page(report), is_short=not report.findings)


def _build_sections(report: ReportData, findings: Sequence[Finding]) -> list[dict[str, Any]]:
    """Return the template variables for each of `findings`, which share the page's size budget."""
    evidence: dict[Any, Evidence] = {record.label: record for record in report.evidence}
    member_count = sum(len(finding.members) for finding in findings)

    def build_section(finding: Finding) -> dict[str, Any]:
        subgraph = FindingSubgraph.from_finding(finding)
        budget_fraction = len(finding.members) / member_count
        return {
            "finding": finding,
            "title": messages.format_title(finding),
            "since": finding.since and messages.format_time(finding.since),
            "suspects": format_list(finding.members, _MAX_OVERVIEW_MEMBERS),
            "lists": {
                "Targets": format_list(finding.targets, _MAX_LISTED_TARGETS),
                "Services": _format_services(finding),
                "Answered": _format_answered_targets(finding),
            },
            "metrics": [
                (escape_text(name), _format_metric(value))
                for name, value in finding.metrics.items()
                if value is not None
            ],
            "drawing": draw_subgraph(subgraph, len(findings)),
            "timeline": build_call_plot(finding) or build_timeline(finding.links, report.period),
            "members": tables.build_member_table(finding, subgraph, evidence, budget_fraction),
            "links": tables.build_link_table(finding.links, len(findings)),
            "steps": advice.get_triage_steps(finding),
            "allowlist_entry": advice.format_allowlist_entry(finding),
        }

    return [*map(build_section, findings)]


def _format_metric(value: object) -> str:
    """Format a count in full, and any other number to three significant digits or more."""
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        number = float(value)
        return format(number, ",.0f" if abs(number) >= 100 else ".3g")
    return escape_text(value)


def _format_services(finding: Finding) -> str:
    """List the most frequent services with their link counts, if `finding` has several."""
    if finding.service or finding.links.service is None:
        return ""
    counts = Counter(filter(None, finding.links.service)).most_common()
    return format_list([f"{name} ({count:,})" for name, count in counts])


def _format_answered_targets(finding: Finding) -> str:
    """List the targets that answered, if `finding` is a mostly unanswered scan."""
    links = finding.links
    if finding.kind != "sweep" or not tables.is_mostly_unanswered(links):
        return ""
    return format_list([*dict.fromkeys(links.target[links.answered].tolist())], _MAX_LISTED_TARGETS)


def _render_template(name: str, **variables: Any) -> str:
    return _create_environment().get_template(name).render(**variables)


@cache
def _create_environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__name__)
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = tables.COMPACT_JSON
    environment.filters["format_count"] = format_count
    environment.filters["format_sentence"] = messages.format_sentence
    for name, file in (("style", "page.css"), ("script", "page.js")):
        source = loader.get_source(environment, file)[0]
        digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
        # The Content-Security-Policy allows only this style sheet and this script, by hash.
        environment.globals[name] = {"source": source, "hash": f"sha256-{digest}"}
    return environment
