"""Reasons for the scatter scores of a single graph, and for the star proof."""

from collections.abc import Mapping
from typing import Any

from botsieve._support.text import format_count

from .subject import Formatter, Subject

_MIN_QUOTED_EXCESS = 0.1
"""The fraction of distant neighbors is quoted if it is this far above the expected one."""
_TARGET_NOUNS = {"targets": "target", "hosts": "other host"}


def _format_scatter(subject: Subject, metrics: Mapping[str, Any]) -> str:
    degree, random_count = metrics["degree"], metrics["estimated_random_edge_count"]
    amount = {0: "none", degree: "all"}.get(random_count, f"about {random_count:,}")
    if noun := _TARGET_NOUNS.get(metrics["population"]):
        summary = f"{subject.who} contacted random targets{subject.on_service}"
        detail = (
            f"{subject.name} contacted {format_count(degree, noun)} "
            f"(the median source: {metrics['median_degree']:,}), and {amount} look picked at random"
            f"{subject.on_service * (subject.member_count == 1)}"
        )
    else:
        summary = f"{subject.member_count:,} vertices have neighbors scattered at random"
        detail = (
            f"{subject.name} has {format_count(degree, 'neighbor')}, and {amount} look picked at "
            f"random{' from the other side' * (metrics['population'] == 'other side')}"
        )
    observed, expected = metrics["distant_fraction"], metrics["expected_distant_fraction"]
    if observed > expected + _MIN_QUOTED_EXCESS:
        detail += f"; {observed:.0%} are over two hops from all the rest (expected {expected:.0%})"
    return detail if subject.member_count == 1 else f"{summary}. {detail}"


def _format_star_proof(subject: Subject, metrics: Mapping[str, Any]) -> str:
    detail = (
        f"{subject.name} has at least {metrics['min_star_size']:,} neighbors with no edge among "
        f"them; points with d = {metrics['dimension']} can have at most {metrics['star_bound']:,}"
    )
    summary = f"{subject.member_count:,} vertices have neighbors scattered at random"
    return detail if subject.member_count == 1 else f"{summary}. {detail}"


FORMATTERS: dict[str, Formatter] = {
    "scatter_mixture": _format_scatter,
    "scatter_model": _format_scatter,
    "star_proof": _format_star_proof,
}
