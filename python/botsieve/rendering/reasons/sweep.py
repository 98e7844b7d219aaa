"""Reasons for sweeps, for benign fan-out, and for repeats of an earlier finding."""

from collections.abc import Mapping
from typing import Any

from botsieve._support.text import format_count

from .subject import Formatter, Subject


def _format_sweep(subject: Subject, metrics: Mapping[str, Any]) -> str:
    attempts, answered = metrics["attempts"], metrics["answered"]
    if answered is None:
        outcome = f"no other host uses {metrics['unshared']:,} of them"
    elif metrics["pattern"] == "multi_service":
        outcome = f"{metrics['unanswered']:,} did not answer"
    else:
        outcome = f"{answered:,} answered" if answered else "none answered"
    if metrics["pattern"] == "vertical":
        sentence = f"{subject.name} tried {attempts:,} ports of {subject.targets}, and {outcome}"
    elif metrics["pattern"] == "multi_service":
        services = format_count(metrics["services"], "service")
        sentence = (
            f"{subject.name} tried {format_count(attempts, 'host')}, and {outcome}, on {services}"
        )
    else:
        hosts = format_count(attempts, "host")
        sentence = f"{subject.name} tried {hosts}{subject.on_service}, and {outcome}"
        if (median := metrics["median_peer_attempts"]) is not None:
            sentence += f"; the median source tries {median:,}"
    if subject.member_count == 1:
        return sentence
    return f"{subject.who} ran similar scans{subject.on_service}. {sentence}"


def _format_repeat(subject: Subject, metrics: Mapping[str, Any]) -> str:
    edges = format_count(metrics["repeated_edges"], "edge")
    return f"{subject.who} repeated {edges}{subject.on_service} of an earlier finding"


def _format_file_sharing(subject: Subject, metrics: Mapping[str, Any]) -> str:
    return (
        f"{subject.name} tried {metrics['attempts']:,} external peers, and exchanged at least 1 MB "
        f"with {metrics['bulk_peers']:,} of them, as a file-sharing client does"
    )


def _format_inventory_job(subject: Subject, metrics: Mapping[str, Any]) -> str:
    return (
        f"{subject.name}, which the baseline lacks, tried {metrics['attempts']:,} internal hosts"
        f"{subject.on_service}, and {metrics['answered']:,} answered; another host of its subnet "
        "already contacted most of them, so it may be a management server"
    )


FORMATTERS: dict[str, Formatter] = {
    "sweep": _format_sweep,
    "repeat": _format_repeat,
    "file_sharing": _format_file_sharing,
    "inventory_job": _format_inventory_job,
}
