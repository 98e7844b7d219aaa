"""Reasons for hosts whose new edges the baseline does not predict."""

from collections.abc import Mapping
from typing import Any

from botsieve._support.text import format_count

from .subject import Formatter, Subject


def _format_new_edges(subject: Subject, metrics: Mapping[str, Any]) -> str:
    summary = f"{subject.who} added edges at random. " if subject.member_count > 1 else ""
    return (
        f"{summary}{subject.name} has {format_count(metrics['new_edge_count'], 'new edge')} "
        f"(expected {metrics['expected_edge_count']:,.0f}), and the baseline does not predict "
        f"{metrics['excess_edge_count']:,} of them{subject.on_service}"
    )


def _format_new_targets(subject: Subject, metrics: Mapping[str, Any]) -> str:
    is_internal, peak = metrics["scope"] == "internal", metrics["baseline_peak_count"]
    noun = "new internal host" if is_internal else "new external subnet"
    summary = ""
    if subject.member_count > 1:
        summary = f"{subject.who} contacted new targets{subject.on_service}. "
    others = ""
    if count := metrics["other_service_count"]:
        others = f", and more on {format_count(count, 'other service')}"
    span = f" in the last {count} periods" if (count := metrics["period_count"]) > 1 else ""
    earlier = f"its peak in the baseline was {peak:,}" if peak else "it had none in the baseline"
    return (
        f"{summary}{subject.name} contacted {format_count(metrics['new_target_count'], noun)}"
        f"{subject.on_service}{span} (expected {metrics['expected_target_count']:,g}){others}; "
        f"{earlier}"
    )


FORMATTERS: dict[str, Formatter] = {
    "new_edges": _format_new_edges,
    "new_targets": _format_new_targets,
}
