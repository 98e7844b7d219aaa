"""Time and peak memory of a call."""

import ctypes
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

MIN_RUN_COUNT = 3
LARGE_ALLOCATION_BYTES = 400e6
SECONDS_BY_UNIT = {"h": 3600, "min": 60, "s": 1, "ms": 1e-3}


class Measurement(NamedTuple):
    result: Any
    seconds: float
    peak_bytes: int | None


def _read_status_bytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def measure_peak_bytes(job):
    """Return `job()` and the peak increase of the resident set size (Linux with glibc)."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    initial_bytes = _read_status_bytes("VmRSS")
    result = job()
    return result, _read_status_bytes("VmHWM") - initial_bytes


def measure_job(job, time_budget=0.7):
    """Run `job` repeatedly for `time_budget` seconds, and keep the shortest time."""
    start = time.perf_counter()

    def time_run():
        run_start = time.perf_counter()
        return job(), time.perf_counter() - run_start

    (result, min_seconds), peak_bytes = measure_peak_bytes(time_run)
    # A virtual machine's first access to new pages is slow, so repeat a large allocation.
    max_repeated_seconds = max(time_budget, 10 if peak_bytes > LARGE_ALLOCATION_BYTES else 0)
    run_count = 1
    while time.perf_counter() - start < time_budget or (
        run_count < MIN_RUN_COUNT and min_seconds < max_repeated_seconds
    ):
        min_seconds, run_count = min(min_seconds, time_run()[1]), run_count + 1
    return Measurement(result, min_seconds, peak_bytes)


def format_duration(seconds):
    units = ((unit, scale) for unit, scale in SECONDS_BY_UNIT.items() if seconds >= scale)
    unit, scale = next(units, ("µs", 1e-6))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"
