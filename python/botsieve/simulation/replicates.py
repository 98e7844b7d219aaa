"""Split a simulation into batches whose results are independent of the executor and task order."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve._support.execution import TaskExecutor, run_tasks
from botsieve.model.custom import AnyModel
from botsieve.model.planting import plant
from botsieve.model.torus import Sample

logger = logging.getLogger(__name__)

type ReplicateRow = dict[str, float]
"""The measurements of one sampled graph, by name."""
type BatchColumns = dict[str, list[float]]
"""The rows of one batch, as columns that can be serialized to JSON."""
type ReplicateTable = dict[str, NDArray[np.float64]]
"""The rows of a whole series, as columns."""

MAX_SAMPLES = 10_000_000


@dataclass(frozen=True)
class ReplicateSeries:
    """A series of `sample_count` graphs from one model, each reduced to a row by `measure`."""

    model: AnyModel
    bot_count: int
    sample_count: int
    entropy: tuple[int, ...]
    """The seed prefix. Appending a replicate's index gives its seed."""
    measure: Callable[[Sample], ReplicateRow]
    plant_options: Mapping[str, Any] | None = None
    """Keyword arguments for `plant`, or None to sample the model's own bots."""

    def sample_replicate(self, index: int) -> Sample:
        entropy = [*self.entropy, index]
        if self.plant_options is None:
            return self.model.sample(self.bot_count, rng=entropy)
        rng = np.random.default_rng(entropy)
        graph = self.model.sample(rng=rng).graph
        return plant(graph, self.bot_count, rng=rng, **self.plant_options)

    def iterate_batches(self) -> Iterator[range]:
        """Yield ranges of replicate indices that each take a few tenths of a second to run."""
        batch_size = math.ceil(3e6 / (self.model.n * (self.model.mean_degree + 10) + 3e4))
        for start in range(0, self.sample_count, batch_size):
            yield range(start, min(start + batch_size, self.sample_count))

    @property
    def is_small(self) -> bool:
        """Whether one graph is too small to parallelize, and fast enough not to delay Ctrl-C."""
        return self.model.n <= 20_000 and self.model.mean_degree <= 64


def simulate(
    series_by_name: Mapping[str, ReplicateSeries],
    executor: TaskExecutor | None,
    advance_progress: Callable[[int], object],
    completed_batches: Mapping[str, BatchColumns] | None = None,
    record_batch: Callable[[str, BatchColumns], None] | None = None,
) -> dict[str, ReplicateTable]:
    """Run the batches that are not in `completed_batches`, and return one table per series.

    Each new batch is passed to `record_batch`, and its row count to `advance_progress`.
    """
    results = dict(completed_batches or {})
    batches_by_series = {
        name: {f"{name}/{batch.start}-{batch.stop}": batch for batch in series.iterate_batches()}
        for name, series in series_by_name.items()
    }

    def store_result(key: str, columns: BatchColumns) -> None:
        logger.debug("finished batch %s", key)
        results[key] = columns
        if record_batch:
            record_batch(key, columns)
        advance_progress(count_rows(columns))

    for is_small in (True, False):
        jobs = {
            key: (series, batch)
            for name, series in series_by_name.items()
            for key, batch in batches_by_series[name].items()
            if series.is_small == is_small and key not in results
        }
        run_tasks(executor, _run_batch, jobs, store_result, concurrent=is_small)
    return {
        name: _concatenate_batches([results[key] for key in batches])
        for name, batches in batches_by_series.items()
    }


def count_rows(columns: BatchColumns) -> int:
    return len(next(iter(columns.values())))


def _run_batch(series: ReplicateSeries, batch: range) -> BatchColumns:
    rows = [series.measure(series.sample_replicate(index)) for index in batch]
    return {name: [float(row[name]) for row in rows] for name in rows[0]}


def _concatenate_batches(batches: Sequence[BatchColumns]) -> ReplicateTable:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
