"""Plots times: a histogram of the starts of a finding's links, and the calls of a beacon."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from botsieve._support.text import escape_text, format_count
from botsieve._support.times import SECOND, to_datetime
from botsieve.results.finding import Finding, Links

from ..messages import format_time

_LEFT, _WIDTH, _HEIGHT = 44, 420, 96
"""The geometry of the plot area, in pixels."""
_MAX_BARS, _MAX_TICKS, _CALL_WIDTH = 72, 6, 2
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_SECONDS_BY_UNIT = {"day": _DAY, "hour": _HOUR, "minute": _MINUTE, "second": 1}
_ROUND_INTERVALS = (
    *(unit * count for unit in (1, _MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(_HOUR * count for count in (1, 2, 3, 6, 12)),
    *(_DAY * count for count in (1, 2, 7, 14, 28, 91, 182)),
    *(_DAY * 365 * 2**power for power in range(12)),
)


@dataclass(frozen=True)
class TimelineBar:
    x: float
    height: float
    answered_height: float
    tooltip: str


@dataclass(frozen=True)
class Timeline:
    bars: list[TimelineBar]
    bar_width: float
    ticks: list[tuple[float, str]]
    max_count: int
    caption: str
    left: int = _LEFT
    width: int = _WIDTH
    height: int = _HEIGHT


def build_timeline(links: Links, period: tuple[datetime, datetime] | None) -> Timeline | None:
    """Bin `links` by start time over `period`. Return None if no link has a time."""
    if links.first is None or not (has_time := ~np.isnat(links.first)).any():
        return None
    seconds = links.first[has_time].astype("datetime64[s]").astype(np.int64)
    bounds = [int(seconds.min()), int(seconds.max())]
    bounds += [int(time.timestamp()) for time in period or ()]
    first, last = min(bounds), max(bounds)
    bin_seconds = _round_interval((last - first) / _MAX_BARS)
    start = first // bin_seconds * bin_seconds
    bin_indices, bin_count = (seconds - start) // bin_seconds, (last - start) // bin_seconds + 1
    totals = np.bincount(bin_indices, minlength=bin_count).tolist()
    is_answered = np.zeros(len(bin_indices)) if links.answered is None else links.answered[has_time]
    answered = np.bincount(bin_indices, is_answered, bin_count).astype(int).tolist()

    scale, width = _HEIGHT / max(totals), _WIDTH / bin_count
    bars = [
        TimelineBar(
            round(_LEFT + index * width, 1),
            round(max(total * scale, 1), 1),
            round(answered[index] * scale, 1),
            f"{format_time(_convert_epoch_seconds(start + index * bin_seconds))}: "
            f"{total:,} new, {answered[index]:,} answered",
        )
        for index, total in enumerate(totals)
        if total
    ]
    span = bin_count * bin_seconds
    tick_seconds = _round_interval(span / _MAX_TICKS)
    ticks = [
        (round(_LEFT + (tick - start) / span * _WIDTH, 1), _format_tick(tick, tick_seconds))
        for tick in range(
            -(-start // tick_seconds) * tick_seconds, min(start + span, last + 2), tick_seconds
        )
    ]
    caption = f"New contacts per {_format_duration(bin_seconds)}, UTC"
    return Timeline(bars, round(0.85 * width, 1), ticks, max(totals), caption)


def build_call_plot(finding: Finding) -> Timeline | None:
    """Plot each of `finding.calls` as a bar as high as the gap before it. A timer's are level."""
    if finding.calls is None:
        return None
    times = finding.calls.astype(np.int64) / SECOND
    gaps, start, span = np.diff(times), times[0], times[-1] - times[0]
    max_gap = math.ceil(gaps.max())
    bars = []
    for time, gap in zip(times[1:].tolist(), gaps.tolist(), strict=True):
        x = round(_LEFT + (time - start) / span * (_WIDTH - _CALL_WIDTH), 1)
        height = round(max(gap / max_gap * _HEIGHT, 1), 1)
        tooltip = f"{format_time(_convert_epoch_seconds(int(time)))}: after {gap:,.1f} s"
        bars.append(TimelineBar(x, height, height, tooltip))
    tick_seconds = _round_interval(span / _MAX_TICKS)
    ticks = [
        (round(_LEFT + (tick - start) / span * _WIDTH, 1), _format_tick(tick, tick_seconds))
        for tick in range(
            math.ceil(start / tick_seconds) * tick_seconds, int(times[-1]), tick_seconds
        )
    ]
    name = escape_text(finding.members[0])
    caption = f"Seconds between the first {len(times)} calls of {name}, UTC"
    return Timeline(bars, _CALL_WIDTH, ticks, max_gap, caption)


def _round_interval(seconds: float) -> int:
    """Round `seconds` up to the next of `_ROUND_INTERVALS`."""
    return next(interval for interval in _ROUND_INTERVALS if interval >= seconds)


def _convert_epoch_seconds(seconds: int) -> datetime:
    return to_datetime(seconds * SECOND)


def _format_tick(seconds: int, tick_seconds: int) -> str:
    if seconds % _DAY == 0:
        return f"{_convert_epoch_seconds(seconds):%Y-%m-%d}"
    return _convert_epoch_seconds(seconds).strftime(
        "%H:%M" if tick_seconds >= _MINUTE else "%H:%M:%S"
    )


def _format_duration(seconds: int) -> str:
    name, unit = next(
        (name, unit) for name, unit in _SECONDS_BY_UNIT.items() if seconds % unit == 0
    )
    return name if seconds == unit else format_count(seconds // unit, name)
