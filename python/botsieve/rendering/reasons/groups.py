"""Reasons for overlays and shared targets."""

from collections.abc import Mapping
from typing import Any

from .subject import Formatter, Subject

_UNRELATED = "they are otherwise as far apart as random hosts"


def _format_group(subject: Subject, metrics: Mapping[str, Any], noun: str = "hosts") -> str:
    """Return the subject of a sentence whose verb is plural."""
    group = f"{metrics['group_size']:,} {noun}"
    if subject.member_count == metrics["group_size"]:
        return group
    if subject.member_count == 1:
        return f"{subject.name} is one of {group} that"
    return f"{subject.member_count:,} {noun} are in a group of {metrics['group_size']:,} that"


def _format_expected(count: float) -> str:
    return "expected under 1" if count < 1 else f"expected {count:,.0f}"


def _format_overlay(subject: Subject, metrics: Mapping[str, Any]) -> str:
    return (
        f"{_format_group(subject, metrics)} have {metrics['edges']:,} links to each other"
        f"{subject.on_service} ({_format_expected(metrics['expected_edges'])}); {_UNRELATED}"
    )


def _format_shared_target(subject: Subject, metrics: Mapping[str, Any]) -> str:
    return (
        f"{_format_group(subject, metrics)} share {subject.targets}{subject.on_service}, with "
        f"{metrics['edges']:,} of those targets' {metrics['target_edges']:,} links; {_UNRELATED}"
    )


def _format_new_overlay(subject: Subject, metrics: Mapping[str, Any]) -> str:
    return (
        f"{_format_group(subject, metrics)} have {metrics['edges']:,} new links to each other"
        f"{subject.on_service} ({_format_expected(metrics['expected_edges'])})"
    )


def _format_new_shared_target(subject: Subject, metrics: Mapping[str, Any]) -> str:
    return (
        f"{_format_group(subject, metrics)} began to use {subject.targets}{subject.on_service}, "
        f"with {metrics['edges']:,} of those targets' {metrics['target_edges']:,} links"
    )


def _format_account_block(subject: Subject, metrics: Mapping[str, Any]) -> str:
    seconds = metrics["burst_seconds"]
    timing = "" if seconds is None else f", in lockstep: within {seconds:,.0f} s at each target"
    return (
        f"{_format_group(subject, metrics, 'accounts')} have {metrics['edges']:,} links to "
        f"{subject.targets} ({_format_expected(metrics['expected_edges'])}){timing}"
    )


def _format_mesh(subject: Subject, metrics: Mapping[str, Any]) -> str:
    return (
        f"{_format_group(subject, metrics)} have {metrics['edges']:,} links to each other"
        f"{subject.on_service}, at random; they are too many to compare with the other hosts"
    )


def _format_crowd(subject: Subject, metrics: Mapping[str, Any]) -> str:
    return (
        f"{_format_group(subject, metrics)} began to use {subject.targets}{subject.on_service}, "
        "which the baseline lacks; so many hosts may be a roll-out"
    )


FORMATTERS: dict[str, Formatter] = {
    "mesh": _format_mesh,
    "crowd": _format_crowd,
    "account_block": _format_account_block,
    "overlay_proximity": _format_overlay,
    "shared_target_proximity": _format_shared_target,
    "overlay_new_edges": _format_new_overlay,
    "shared_target_new_edges": _format_new_shared_target,
}
