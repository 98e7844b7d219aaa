"""Places a run among the stored ones: those that it is scored with, and those before them."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from botsieve import _core
from botsieve._support.times import DAY
from botsieve.graph import Graph

from .runs import RunRows, build_baseline, join_runs
from .store import Run, Store
from .tracking import TrackedFinding, load_tracked_findings

_MAX_SHORT_DURATION = DAY // 2
_MAX_GAP = DAY


def _is_short(run: Run) -> bool:
    """Return whether `run` is a part of a day, which is scored with the other parts."""
    return run.is_directed and 0 < run.end - run.start <= _MAX_SHORT_DURATION


@dataclass(frozen=True, eq=False)
class Timeline:
    run: Run
    """The current run."""
    stored: Sequence[Run]
    """In order of time, without an earlier copy of `run`."""
    tables: dict[str, pa.Table]
    """By file name."""
    earlier: Sequence[Run]
    joined: Sequence[Run]
    """The last few of `earlier`, which are scored together with `run`."""
    start_time: int

    @classmethod
    def load(
        cls, store: Store, stored: Sequence[Run], run: Run, start_time: int, *, may_join: bool
    ) -> Timeline:
        # Neither a later log nor another copy of the same hours may serve as the baseline.
        earlier = [x for x in stored if x.start < start_time]
        joined = _select_joined_runs(earlier, run) if may_join and _is_short(run) else []
        if joined:
            run = replace(run, window_start=joined[0].start)
        with ThreadPoolExecutor(_core.get_thread_count(), "botsieve-state") as executor:
            files = [x.file for x in store.runs]
            tables = dict(zip(files, executor.map(store.read_table, store.runs), strict=True))
        return cls(run, stored, tables, earlier, joined, start_time)

    def build_baseline(self, acknowledged_ids: Collection[str] = ()) -> Graph | None:
        pending_ids = {x.record.id for x in self.tracked if x.record.is_pending}
        pending_ids.difference_update(acknowledged_ids)
        baseline_runs = self.earlier[: len(self.earlier) - len(self.joined)]
        is_learned = [x.is_learned for x in baseline_runs] + [False] * len(self.joined)
        tables = self._get_tables(self.earlier)
        return build_baseline(self.earlier, tables, is_learned, pending_ids, self.start_time)

    def describe_gap(self) -> str | None:
        """Return a note if more than a day passed between the last earlier run and this one."""
        gap = self.run.start - max((x.end for x in self.earlier), default=self.run.start)
        if gap <= _MAX_GAP:
            return None
        return f"no run covers the {gap / DAY:.1f} days before this one"

    def join_graph(self, graph: Graph) -> Graph:
        """Return `graph`, which is the current run's, with the contacts of the joined runs."""
        if not self.joined:
            return graph
        rows = RunRows.from_graph(graph)
        table = rows.to_table(np.full(len(rows.contacts), -1), [])
        return join_runs(self._get_tables(self.joined), table, self.start_time, graph)

    @cached_property
    def tracked(self) -> list[TrackedFinding]:
        """The findings and leads of the earlier runs."""
        return load_tracked_findings(self.earlier, self._get_tables(self.earlier))

    @cached_property
    def all_tracked(self) -> list[TrackedFinding]:
        """Those of the later runs too, if the current one is a backfill."""
        if len(self.earlier) == len(self.stored):
            return self.tracked
        return load_tracked_findings(self.stored, self._get_tables(self.stored))

    def _get_tables(self, runs: Sequence[Run]) -> list[pa.Table]:
        return [self.tables[run.file] for run in runs]


def _select_joined_runs(earlier: Sequence[Run], current: Run) -> list[Run]:
    """Return the short runs in the day that ends with `current`.

    While the state is under two days old, at least half of its time is left for the baseline.
    """
    if not earlier:
        return []
    min_start = max(current.end - DAY, (earlier[0].start + current.end) // 2)
    joined: list[Run] = []
    for run in reversed(earlier):
        if not _is_short(run) or run.start <= min_start:
            break
        joined.insert(0, run)
    return joined
