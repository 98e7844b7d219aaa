"""A table of botsieve's times beside the fastest other library's, at each CPU level."""

import os
import statistics
from unittest import mock

import numpy as np
from tables import start_table
from timing import format_duration, measure_job

from botsieve import _core

LOWER_CPU_LEVELS = _core.list_cpu_levels()[-2::-1]
MAX_REPEATED_SECONDS = 1.0
"""A slower job is not run again at `LOWER_CPU_LEVELS`."""


class Comparison:
    def __init__(self, title):
        print(f"\n### {title}")
        self.print_row = start_table(
            "input", "botsieve", "MB", "library", "its time", "its MB", "ratio", *LOWER_CPU_LEVELS
        )
        self.ratio_rows = []

    def run_jobs(self, name, job, library_jobs):
        """Time `job` and each of `library_jobs`, which must return the same result."""
        measurement = measure_job(job)
        library_measurements = {key: measure_job(call) for key, call in library_jobs.items()}
        for library, library_measurement in library_measurements.items():
            check_agreement(name, library, measurement.result, library_measurement.result)
        self.add_row(name, job, measurement, library_measurements)

    def add_row(self, name, job, measurement, library_measurements):
        """Print `measurement` of `job` beside the fastest of `library_measurements`."""
        library, fastest = min(library_measurements.items(), key=lambda item: item[1].seconds)
        ratios = [fastest.seconds / measurement.seconds]
        for level in LOWER_CPU_LEVELS if measurement.seconds < MAX_REPEATED_SECONDS else []:
            with mock.patch.dict(os.environ, BOTSIEVE_CPU=level):
                ratios.append(fastest.seconds / measure_job(job, 0.3).seconds)
        self.ratio_rows.append(ratios)
        cells = [*format_measurement(measurement), library, *format_measurement(fastest)]
        self.print_row(name, *cells, *format_ratios(ratios))

    def print_means(self):
        columns = [
            [ratios[index] for ratios in self.ratio_rows if index < len(ratios)]
            for index in range(1 + len(LOWER_CPU_LEVELS))
        ]
        means = [statistics.geometric_mean(column) for column in columns if column]
        self.print_row("geometric mean", *[""] * 5, *format_ratios(means))


def format_measurement(measurement):
    megabytes = "" if measurement.peak_bytes is None else round(measurement.peak_bytes / 1e6)
    return format_duration(measurement.seconds), megabytes


def format_ratios(ratios):
    cells = [f"{ratio:.{int(ratio < 10)}f}x" for ratio in ratios]
    return cells + [""] * (1 + len(LOWER_CPU_LEVELS) - len(cells))


def check_agreement(name, library, result, library_result):
    if not np.allclose(result, library_result, rtol=1e-9, atol=0):
        raise SystemExit(f"{name}: {library} returned {library_result}, but botsieve {result}")
