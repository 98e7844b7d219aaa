"""Renders the reason for a finding, or for one host, from its metrics."""

from botsieve._support.text import escape_text, format_list, format_service_suffix
from botsieve.graph.labels import Labels
from botsieve.results.finding import Metrics

from . import groups, new_edges, scatter, sweep, traffic
from .subject import Formatter, Subject

_LISTED_LABEL_COUNT = 3
_FORMATTERS: dict[str, Formatter] = (
    groups.FORMATTERS
    | new_edges.FORMATTERS
    | scatter.FORMATTERS
    | sweep.FORMATTERS
    | traffic.FORMATTERS
)


def format_reason(members: Labels, targets: Labels, service: str | None, metrics: Metrics) -> str:
    """Return a sentence about `members`, strongest first. `metrics` are the first one's."""
    subject = Subject(
        escape_text(members[0]),
        len(members),
        format_list(targets, _LISTED_LABEL_COUNT),
        format_service_suffix(service),
    )
    return _FORMATTERS.get(str(metrics.get("statistic")), _format_generic)(subject, metrics)


def _format_generic(subject: Subject, metrics: Metrics) -> str:
    """List the metrics of a statistic that has no sentence of its own."""
    if not metrics:
        return f"nothing about {subject.name} stands out"
    figures = ", ".join(f"{name} = {value}" for name, value in metrics.items())
    return f"{subject.who}{subject.on_service}: {figures}"
