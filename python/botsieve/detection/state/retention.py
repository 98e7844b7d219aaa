"""Which stored runs to keep, and whether the current one covers as much as they do."""

from collections.abc import Sequence
from itertools import takewhile
from statistics import median

from botsieve._support.times import DAY, SECOND

from .store import Run

_MIN_DURATION_RATIO = 1 / 3
"""A log that is shorter than this fraction of the median run has lost coverage."""
_MAX_UNLEARNED_TIME = 2 * DAY
"""After this long, a loss of coverage counts as a change in the network or in its sensors."""


def select_retained_runs(runs: Sequence[Run], current: Run, max_age: int) -> list[Run]:
    """Return the `runs` within `max_age` microseconds of coverage before `current`, or later.

    A gap between runs counts as one day at most. A pause, a wrong clock or a log without times
    then ages the state by one run, and cannot evict it.
    """
    retained, age, boundary = [], 0, current.start
    for run in sorted(runs, key=lambda run: -run.end):
        age += min(max(boundary - run.end, 0), DAY)
        if age <= max_age and run.input != current.input:
            retained.append(run)
        age += max(min(boundary, run.end) - run.start, 0)
        boundary = min(boundary, run.start)
    return sorted(retained, key=lambda run: (run.middle, run.input))


def check_coverage(earlier: Sequence[Run], current: Run, *, has_times: bool) -> str | None:
    """Return why `current` cannot be called clean beside the `earlier` runs, if it cannot."""
    if not current.is_directed and 2 * sum(x.is_directed for x in earlier) > len(earlier):
        return "the earlier runs say which end initiated each edge, and this input does not"
    duration = current.end - current.start
    # After a change from nightly to hourly runs, the runs of the same day set the norm.
    joined = (
        []
        if (start := current.window_start) is None
        else [run for run in earlier if run.start >= start]
    )
    expected = median([run.end - run.start for run in joined or earlier] or [0])
    if duration >= _MIN_DURATION_RATIO * expected or not has_times:
        return None
    hours, expected_hours = (span / (3600 * SECOND) for span in (duration, expected))
    return f"the log covers {hours:.1f} hours, and the median earlier run {expected_hours:.1f}"


def is_lasting_change(earlier: Sequence[Run], current: Run) -> bool:
    """Return whether coverage has been lost for so long that runs must be learned regardless."""
    elapsed, boundary = 0, current.middle
    for run in takewhile(lambda run: not run.is_checked, reversed(earlier)):
        elapsed += min(boundary - run.middle, DAY)
        boundary = run.middle
    # Nightly runs are not exactly a day apart.
    return elapsed > _MAX_UNLEARNED_TIME - DAY // 4
