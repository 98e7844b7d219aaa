"""`watch`: `detect` against the earlier runs, for a job that runs every night or every hour."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve._support.storage import StrPath
from botsieve._support.text import escape_text
from botsieve._support.times import DAY
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph
from botsieve.model.null import Null
from botsieve.rendering.report import Report
from botsieve.results.finding import Kind

from .api import DEFAULT_ALPHA, Job
from .policy.entries import HostList, load_items
from .rescoring import score_run
from .state import retention, tracking
from .state.acknowledgements import remove_acknowledged_contacts
from .state.runs import RunRows, load_graph
from .state.store import FindingRecord, Store, lock_store
from .state.timeline import Timeline

_LOGGER = logging.getLogger(__name__)
_MAX_DAYS = 36_500
_HOST_LISTS = ("internal", "allow", "within", "exclude")
DEFAULT_DAYS = 14


def watch(
    graph: GraphLike,
    state: StrPath,
    *,
    days: float = DEFAULT_DAYS,
    alpha: float = DEFAULT_ALPHA,
    internal: HostList | None = None,
    allow: HostList = (),
    within: HostList | None = None,
    exclude: HostList = (),
    top: int = 0,
    d: int | None = None,
    null: Null | None = None,
    kinds: Kind | Iterable[Kind] | None = None,
) -> Report:
    """Run `detect` against the earlier runs in a directory, and add this run to them.

    The edges of a finding or a lead are never learned as normal. Each is reported again, with the
    same ``id`` and as ``ongoing``, until it stops or is allowed or acknowledged. The first run has
    no baseline. A run of up to 12 hours is scored together with those of the last 24 hours.
    A repeated run gives the same report and counts once. A failed run changes nothing.

    Parameters
    ----------
    graph
        Anything that `as_graph` takes. If it has no times, it counts as one day.
    state
        The directory, which is created if need be. Damaged contents are an `InputError`.
    days
        How many days of logs to keep. A gap between logs counts as one day at most.
    alpha, internal, allow, within, exclude, top, d, null, kinds
        As for `detect`.

    Returns
    -------
    Report

    Examples
    --------
    >>> monday = bs.Model(1000, 2, mean_degree=10).sample(rng=0).graph
    >>> bs.watch(monday, "state").verdict
    'clean'
    >>> tuesday = bs.plant(monday, 20, kind="overlay", rng=0).graph
    >>> [(finding.kind, len(finding.members)) for finding in bs.watch(tuesday, "state").findings]
    [('overlay', 20)]
    """
    lists = {"internal": internal, "allow": allow, "within": within, "exclude": exclude}
    kinds = (*kinds,) if isinstance(kinds, Iterator) else kinds
    options = {"alpha": alpha, "top": top, "d": d, "null": null, "kinds": kinds}
    with open_run(graph, state, days, **options, **lists) as report:
        return report


@contextmanager
def open_run(graph: GraphLike, state: StrPath, days: float, **options: Any) -> Iterator[Report]:
    """Yield the report of `watch`, and commit the run only if the block raises no exception."""
    max_age = int(checks.check_real("days", days, 0, _MAX_DAYS, strict=True) * DAY)
    # The lists may be iterators or pipes, and are matched to more than one graph.
    options |= {x: load_items(x, options[x]) for x in _HOST_LISTS if options[x] is not None}
    make_job: Callable[[Graph], Job] = partial(Job.from_arguments, **options)
    job = make_job(graph := as_graph(graph))
    rows = RunRows.from_graph(graph)

    with lock_store(state) as store:
        timeline = _load_timeline(store, graph, rows, max_age)
        window_job = make_job(timeline.join_graph(graph)) if timeline.joined else job
        lost_coverage = retention.check_coverage(
            timeline.earlier, timeline.run, has_times=rows.contacts.has_times
        )
        scored = score_run(window_job, timeline, store.acknowledged, lost_coverage)
        yield scored.report
        if not len(rows.contacts) or job.policy.inconclusive_reason:
            return

        # Contacts that were excluded or acknowledged were not checked, so they are not stored.
        checked = remove_acknowledged_contacts(job.source.graph, scored.acknowledged)
        rows = rows if checked is graph else RunRows.from_graph(checked)
        acknowledged_ids = {record.id for record in store.acknowledged}
        tracked = [x for x in timeline.all_tracked if x.record.id not in acknowledged_ids]
        suspicious = [*scored.report.leads, *scored.report.findings]
        holders, ids = tracking.assign_holders(
            checked, rows, suspicious, scored.held_links, tracked, job.policy
        )
        store.commit(timeline.stored, scored.run, rows.to_table(holders, ids))


def acknowledge(state: StrPath, id: str, *, undo: bool = False) -> None:
    """Mark a finding or a lead of `watch` as benign, so that later runs do not report it.

    That covers its members, targets and service, and nothing else. For a finding without targets,
    such as a scan, it covers the same behavior of its members on its service. The contacts are not
    learned, so they explain no other behavior.

    Parameters
    ----------
    state
        The directory of `watch`.
    id
        The ``id`` of a finding or a lead of a stored run. Any other is an `InputError`.
    undo
        Withdraw the acknowledgement.

    Examples
    --------
    >>> monday = bs.Model(1000, 2, mean_degree=10).sample(rng=0).graph
    >>> _ = bs.watch(monday, "triage")
    >>> tuesday = bs.plant(monday, 20, kind="shared", rng=0).graph
    >>> bs.acknowledge("triage", bs.watch(tuesday, "triage").findings[0].id)
    >>> bs.watch(tuesday, "triage").verdict
    'clean'
    """
    checks.check_instance("id", id, str)
    with lock_store(state, create=False) as store:
        others = [record for record in store.acknowledged if record.id != id]
        is_acknowledged = len(others) < len(store.acknowledged)
        if undo:
            if not is_acknowledged:
                raise InputError(f"id '{escape_text(id)}' is not acknowledged in {state}")
            store.commit_acknowledged(others)
        elif not is_acknowledged:
            records = [record for run in store.runs for record in run.findings if record.id == id]
            if not records:
                raise InputError(f"no finding or lead in {state} has the id '{escape_text(id)}'")
            store.commit_acknowledged([*others, records[-1]])


@dataclass(frozen=True, eq=False)
class StoredWindow:
    """The graph that a run would score, with what the state has before it."""

    graph: Graph
    timeline: Timeline
    acknowledged: Sequence[FindingRecord]

    def score(self, **options: Any) -> Report:
        job = Job.from_arguments(self.graph, **options)
        return score_run(job, self.timeline, self.acknowledged, None).report


def load_window(state: StrPath, graph: Graph | None) -> StoredWindow:
    """Return the window of a run, without changing the state.

    The run is that of `graph`, or if that is None, the latest stored one.
    """
    with lock_store(state, create=False) as store:
        stored_input = None
        if graph is None:
            if not store.runs:
                raise InputError(f"{state} has no runs")
            run = store.runs[-1]
            graph, stored_input = load_graph(run, store.read_table(run)), run.input
        rows = RunRows.from_graph(graph)
        timeline = _load_timeline(store, graph, rows, _MAX_DAYS * DAY, stored_input)
    return StoredWindow(timeline.join_graph(graph), timeline, store.acknowledged)


def _load_timeline(
    store: Store, graph: Graph, rows: RunRows, max_age: int, stored_input: str | None = None
) -> Timeline:
    """Place the run of `graph`. If it was loaded from the state, `stored_input` identifies it."""
    run = rows.describe_run(store.runs)
    run = next((x for x in store.runs if x.input == stored_input), run)
    retained = retention.select_retained_runs(store.runs, run, max_age)
    start_time = rows.find_start_time(run)
    timeline = Timeline.load(store, retained, run, start_time, may_join=graph.sides is None)
    counts = len(timeline.earlier), len(store.runs), len(timeline.joined)
    _LOGGER.info("%d of %d stored runs are earlier, and %d are scored with this one", *counts)
    return timeline
