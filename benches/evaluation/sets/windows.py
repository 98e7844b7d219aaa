"""Twenty windows of each log with times, each against all earlier rows.

Bots are planted in every fourth window. The last third of the windows is held out.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import botsieve as bs

from ..cases import Case, Split
from ..forum import simulate_forum
from ..inputs import CaseInput
from ..plantings import BASELINE_PLANTINGS

PUBLIC_LOGS = ("collegemsg", "email_eu")
START_FRACTIONS = np.linspace(0.3, 0.94, 20)
LENGTH_FRACTIONS = (0.02, 0.035, 0.05)
PLANTED_WINDOWS, HELD_OUT_WINDOWS, QUICK_WINDOWS = range(3, 20, 4), range(13, 20), (3, 15)


def load_window(load_rows: Callable[[], pa.Table], index: int, planting: str) -> CaseInput:
    rows = load_rows().sort_by("time")
    start = int(len(rows) * START_FRACTIONS[index])
    row_count = int(len(rows) * LENGTH_FRACTIONS[index % len(LENGTH_FRACTIONS)])
    baseline, graph = bs.as_graph(rows[:start]), bs.as_graph(rows[start : start + row_count])
    if planting not in BASELINE_PLANTINGS:
        return CaseInput(graph, baseline=baseline)
    bot_count, options = BASELINE_PLANTINGS[planting]
    sample = bs.plant(graph, bot_count, among=graph.labels, rng=index, **options)
    return CaseInput(sample.graph, sample.bots.tolist(), baseline=baseline)


def generate_cases(data_directory: Path | None) -> Iterator[Case]:
    loaders = {
        name: partial(pyarrow.csv.read_csv, data_directory / "logs" / f"{name}.csv.gz")
        for name in (PUBLIC_LOGS if data_directory else ())
    }
    for log_name, load_rows in (loaders | {"forum": simulate_forum}).items():
        load_cached_rows = cache(load_rows)
        for index in range(len(START_FRACTIONS)):
            split = Split.HELD_OUT if index in HELD_OUT_WINDOWS else Split.TUNING
            for planting in (
                "unplanted",
                *(BASELINE_PLANTINGS if index in PLANTED_WINDOWS else ()),
            ):
                load_input = partial(load_window, load_cached_rows, index, planting)
                group = f"{log_name}: {planting}"
                yield Case(group, f"window {index}", split, load_input, index in QUICK_WINDOWS)
