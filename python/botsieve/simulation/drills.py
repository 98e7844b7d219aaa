"""`drill`: plant each kind of botnet in the user's graph, and measure the recall of `detect`."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve._support.execution import run_tasks, track_progress
from botsieve.detection.api import detect
from botsieve.detection.partition import partition_graph
from botsieve.detection.policy.eligibility import apply_policy
from botsieve.detection.policy.entries import HostList, load_items, parse_networks
from botsieve.detection.policy.matching import match_excluded
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph, get_initiator_mask
from botsieve.graph.labels import Labels, find_label_indices
from botsieve.graph.roles import IpNetwork
from botsieve.model.planted_traffic import DEFAULT_CONNECTION_COUNTS, find_unmet_requirement
from botsieve.model.planting import DEFAULT_EDGE_COUNTS, plant
from botsieve.rendering.report import Report

from .drill_results import GROUP_KINDS, BotnetSpec, Drill

__all__ = ["Drill", "drill"]

_LOGGER = logging.getLogger(__name__)

_SIZES = {
    "added": (10, 20, 40, 80, 160),
    "popular": (10, 20, 40, 80, 160),
    "sweep": (10, 20, 40, 80, 160),
    "overlay": (10, 20, 40, 80, 160),
    "shared": (5, 10, 20, 40, 80),
    "beacon": (10, 20, 40, 80, 160),
    "volume": (400, 1600, 6400),
    "port_scan": (10, 20, 40, 80, 160),
}
"""The member counts to test for `GROUP_KINDS`, and else the edges or connections per bot."""
_INDEPENDENT_BOT_COUNT = 5
"""Bots per trial outside `GROUP_KINDS`: enough to estimate recall, too few to shift the null."""
_MIN_HOSTS_PER_BOT = 4
"""With fewer hosts per bot, the bots would dominate the reference distribution."""
_MAX_EDGES_FOR_CONCURRENT_TRIALS = 1_000_000
"""One trial on a larger graph uses all threads, and each concurrent trial copies the graph."""


def drill(
    graph: GraphLike,
    *,
    baseline: GraphLike | None = None,
    kinds: Iterable[str] | None = None,
    trials: int = 3,
    alpha: float = 0.01,
    internal: HostList | None = None,
    allow: HostList = (),
    within: HostList | None = None,
    exclude: HostList = (),
    rng: checks.RandomState = None,
) -> Drill:
    """Plant each kind of botnet at several sizes in `graph`, and measure the recall of `detect`.

    Bots are sampled from the vertices that initiated an edge, are eligible as suspects and are not
    suspects already. They keep their existing edges. Trials cycle through the services with the
    most sources.

    Parameters
    ----------
    graph
        Any input that `as_graph` accepts.
    baseline, alpha, internal, allow, within, exclude
        Passed to `detect`. Use the values of your production runs.
    kinds
        A subset of ``"added"``, ``"popular"``, ``"sweep"``, ``"overlay"``, ``"shared"``,
        ``"beacon"``, ``"volume"`` and ``"port_scan"``, as in `plant`. The default is all of them,
        the last three only if `graph` has contacts.
    trials
        The number of trials per kind and size. Each trial calls `detect` once.
    rng
        A seed or a NumPy generator for planting.

    Returns
    -------
    Drill

    Examples
    --------
    >>> graph = bs.Model(1000, 2, mean_degree=10).sample(rng=0).graph
    >>> result = bs.drill(graph, kinds=["added"], trials=1, rng=0)
    >>> result.table["size"].to_pylist()
    [10, 20, 40, 80, 160]
    """
    graph = as_graph(graph)
    if kinds is None:
        kinds = DEFAULT_EDGE_COUNTS if graph.contact_table is None else _SIZES
    kinds = [kinds] if isinstance(kinds, str) else kinds
    kinds = [*dict.fromkeys(checks.check_choice("kinds", kind, _SIZES) for kind in kinds)]
    if not kinds:
        raise InputError("kinds must not be empty")
    trials = checks.check_integer("trials", trials, 1)
    seed = checks.draw_seed(rng)
    baseline = None if baseline is None else as_graph(baseline)
    internal = None if internal is None else parse_networks("internal", internal)
    allow = load_items("allow", allow)
    within = None if within is None else load_items("within", within)
    exclude = load_items("exclude", exclude)
    run_detection = partial(
        detect,
        baseline=baseline,
        alpha=alpha,
        internal=internal,
        allow=allow,
        within=within,
        exclude=exclude,
    )

    initial_report = run_detection(graph)
    eligible_hosts = _find_eligible_hosts(
        graph,
        initial_report.suspects,
        trials,
        internal=internal,
        allow=allow,
        within=within,
        exclude=exclude,
    )
    host_count = min(map(len, eligible_hosts.values()))
    plans = {kind: _plan_botnets(graph, kind, host_count) for kind in kinds}
    specs = [spec for plan in plans.values() if not isinstance(plan, str) for spec in plan]
    initial_suspects = set(initial_report.suspects.tolist())
    runner = _TrialRunner(graph, run_detection, eligible_hosts, initial_suspects, seed)

    jobs = {(spec, trial): (spec, trial) for spec in specs for trial in range(trials)}
    totals = {spec: np.zeros(2, int) for spec in specs}
    with track_progress("drilling", len(jobs), "trial") as advance:

        def record_trial(key: tuple[BotnetSpec, int], counts: tuple[int, int]) -> None:
            _LOGGER.debug("%s, trial %d: %d true and %d false positives", *key, *counts)
            totals[key[0]] += counts
            advance(1)

        is_small = graph.m < _MAX_EDGES_FOR_CONCURRENT_TRIALS
        run_tasks(None, runner.run_trial, jobs, record_trial, concurrent=is_small)
    return Drill(
        _counts={spec: (int(total[0]), int(total[1])) for spec, total in totals.items()},
        trials=trials,
        services=tuple(filter(None, eligible_hosts)),
        skipped={kind: plan for kind, plan in plans.items() if isinstance(plan, str)},
        before=initial_report,
    )


@dataclass(frozen=True, eq=False)
class _TrialRunner:
    """The inputs that are common to all trials of one drill."""

    graph: Graph
    run_detection: Callable[[Graph], Report]
    eligible_hosts: dict[str | None, Labels]
    initial_suspects: set[Any]
    seed: int

    def run_trial(self, spec: BotnetSpec, trial: int) -> tuple[int, int]:
        """Plant one botnet, and return the true and false positives among the new suspects."""
        service, hosts = [*self.eligible_hosts.items()][trial % len(self.eligible_hosts)]
        sample = plant(
            self.graph,
            spec.bot_count,
            kind=spec.kind,
            mean_degree=spec.edges_per_bot,
            among=hosts,
            service=service,
            rng=[self.seed, [*_SIZES].index(spec.kind), spec.size, trial],
        )
        flagged = set(self.run_detection(sample.graph).suspects.tolist()) - self.initial_suspects
        true_positives = len(flagged.intersection(sample.bots.tolist()))
        return true_positives, len(flagged) - true_positives


def _find_eligible_hosts(
    graph: Graph,
    suspects: Labels,
    max_services: int,
    *,
    internal: Sequence[IpNetwork] | None,
    allow: Labels,
    within: Labels | None,
    exclude: Labels,
) -> dict[str | None, Labels]:
    """Return the labels that can become bots, for the `max_services` most used services."""
    contacts, is_candidate = graph.contact_table, get_initiator_mask(graph)
    is_candidate[find_label_indices(graph.labels, suspects)] = False
    is_candidate[match_excluded(graph, exclude).vertices] = False
    if within is None and (is_internal := partition_graph(graph, internal).is_internal) is not None:
        is_candidate &= is_internal
    _, policy = apply_policy(graph, allow, within)
    vertices = np.flatnonzero(is_candidate)
    services: list[str | None] = [None]
    if contacts is not None:
        rows = contacts.find_rows(vertices[policy.is_eligible(vertices)])
        services = contacts.filter_rows(rows).rank_services()[:max_services]
    hosts_by_service = {
        service: labels
        for service in services
        if len(labels := graph.labels[vertices[policy.is_eligible_on(vertices, service)]])
    }
    if not hosts_by_service:
        raise InputError(
            policy.inconclusive_reason
            or "no vertex can become a bot: none initiated an edge and is eligible as a new suspect"
        )
    return hosts_by_service


def _plan_botnets(graph: Graph, kind: str, host_count: int) -> list[BotnetSpec] | str:
    """Return the botnets of `kind` that `graph` is large enough for, or the reason to skip it."""
    if kind == "overlay" and graph.sides is not None:
        return "a two-sided graph has no edges within a side"
    max_bots = max(host_count // _MIN_HOSTS_PER_BOT, 1)
    if kind in DEFAULT_CONNECTION_COUNTS:
        specs = [BotnetSpec(kind, min(_INDEPENDENT_BOT_COUNT, max_bots), x) for x in _SIZES[kind]]
        return find_unmet_requirement(graph, kind) or specs
    if kind in GROUP_KINDS:
        sizes = [size for size in _SIZES[kind] if size <= max_bots]
        specs = [BotnetSpec(kind, size, DEFAULT_EDGE_COUNTS[kind]) for size in sizes]
        return specs or f"only {host_count} can become bots, which is too few for a group"
    target_count = graph.n if graph.sides is None else int(graph.sides.sum())
    sizes = [size for size in _SIZES[kind] if kind == "sweep" or 2 * size <= target_count]
    specs = [BotnetSpec(kind, min(_INDEPENDENT_BOT_COUNT, max_bots), size) for size in sizes]
    return specs or f"there are only {target_count} targets to pick from"
