"""Reasons for beacons and for excess volume."""

from collections.abc import Mapping
from typing import Any

from botsieve._support.text import format_count

from .subject import Formatter, Subject

_TIME_UNITS = ((86_400, "days"), (3600, "hours"), (60, "minutes"), (1, "s"))
_BYTE_UNITS = ((10**12, "TB"), (10**9, "GB"), (10**6, "MB"), (10**3, "kB"), (1, "bytes"))


def _format_quantity(value: float, units: tuple[tuple[int, str], ...]) -> str:
    """Format `value` in the largest of `units` that it has at least two of."""
    size, name = next((unit for unit in units if value >= 2 * unit[0]), units[-1])
    return f"{value / size:,.1f}".removesuffix(".0") + f" {name}"


def _format_beacon(subject: Subject, metrics: Mapping[str, Any]) -> str:
    # The figures are those of one contact, so several targets are named separately.
    is_single = metrics["servers"] == 1 and subject.member_count == 1
    target = (subject.targets if is_single else "one server") + subject.on_service
    if metrics["pattern"] == "connection":
        duration = _format_quantity(metrics["connected_seconds"], _TIME_UNITS)
        sentence = f"{subject.name} stayed connected to {target} for {duration}"
    else:
        span = _format_quantity(metrics["span_seconds"], _TIME_UNITS)
        calls = format_count(metrics["connections"], "time")
        sentence = f"{subject.name} called {target} {calls} in {span}"
    if metrics["pattern"] == "timer":
        period = _format_quantity(metrics["period"], _TIME_UNITS)
        sentence += f", about every {period} with {metrics['jitter']:.0%} jitter"
    if metrics["statistic"] == "new_beacon":
        sentence += ", which the baseline does not explain"
    peers = format_count(metrics["prevalence"] - 1, "other host uses", "other hosts use")
    sentence += f"; {peers if metrics['prevalence'] > 1 else 'no other host uses'} that subnet"
    return sentence if is_single else f"{subject.who} kept calling {subject.targets}. {sentence}"


def _format_volume(subject: Subject, metrics: Mapping[str, Any]) -> str:
    target = subject.targets + subject.on_service
    if metrics["pattern"] == "upload":
        sent, expected = (
            _format_quantity(metrics[name], _BYTE_UNITS) for name in ("bytes_sent", "expected")
        )
        sentence = f"{subject.name} sent {sent} to {target}"
    else:
        expected = f"{metrics['expected']:,}"
        connections = format_count(metrics["connections"], "connection")
        sentence = f"{subject.name} made {connections} to {target}"
        if metrics["span_seconds"]:
            sentence += f" in {_format_quantity(metrics['span_seconds'], _TIME_UNITS)}"
    sentence += f" (expected up to about {expected})"
    if subject.member_count == 1:
        return sentence
    return f"{subject.who} sent excess traffic to one target. {sentence}"


FORMATTERS: dict[str, Formatter] = {
    "beacon": _format_beacon,
    "new_beacon": _format_beacon,
    "volume": _format_volume,
    "new_volume": _format_volume,
}
