"""`detect`: checks the arguments, runs the pipeline and returns a report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve.files.objects import GraphLike, as_graph
from botsieve.files.options import ColumnChoice, TimeLike
from botsieve.graph import Graph, remove_vertices
from botsieve.model import geometry
from botsieve.model.null import Null, check_null
from botsieve.rendering.report import Report
from botsieve.results.finding import Kind

from .interface import Detector
from .pipeline import Detection, Settings, run_pipeline
from .policy.eligibility import Policy, apply_policy
from .policy.entries import HostList, load_items, parse_networks
from .policy.matching import match_excluded
from .reporting import Input, build_report

DEFAULT_ALPHA = 0.01


def detect(
    graph: GraphLike,
    *,
    baseline: GraphLike | None = None,
    alpha: float = DEFAULT_ALPHA,
    internal: HostList | None = None,
    allow: HostList = (),
    within: HostList | None = None,
    exclude: HostList = (),
    top: int = 0,
    d: int | None = None,
    null: Null | None = None,
    kinds: Kind | Iterable[Kind] | None = None,
    source: ColumnChoice = None,
    target: ColumnChoice = None,
    time: ColumnChoice = None,
    service: ColumnChoice = None,
    directed: bool | None = None,
    two_sided: bool | None = None,
    start: TimeLike = None,
    end: TimeLike = None,
) -> Report:
    """Run every detector that the input allows, and give one verdict.

    Parameters
    ----------
    graph
        Anything that `as_graph` takes. With contacts, as from a flow log, only the contacts that
        a host initiated count against it.
    baseline
        Earlier, benign traffic, in any form that `graph` may take. What a host did there too is
        not a finding.
    alpha
        The target probability of a false "botnet" verdict on the whole graph, for all detectors
        together. It is a bound only where the paper's model fits. On real data it is extrapolated
        from the tail of a reference sample, and does not cover benign hosts that behave like
        bots, such as scanners and file-sharing clients. It bounds no miss rate.
    internal
        The monitored network, as CIDR ranges. By default, the private ranges and the prefixes
        that the log shows to be local. Other sources are listed in ``report.inbound``.
    allow
        Labels and CIDR ranges that are never suspects. They stay in the graph. A `pathlib.Path`
        is a file of them, and ``"10.0.0.5 tcp/445"`` applies to that service alone.
        ``"-> 203.0.113.0/24"``, ``"tcp/7680"`` and ``"10.0.0.5 until 2027-01-31"`` select
        contacts, which are not scored.
    within
        If given, the labels and CIDR ranges that alone may be suspects, internal or not.
    exclude
        Labels and CIDR ranges to remove first, with their edges.
    top
        The number of highest-ranked vertices to explain in ``report.top``.
    d
        Only if benign vertices are known to be points in `d` dimensions, joined within one
        radius. A larger star than such points can have then counts as proof.
    null
        From ``calibrate(model, "scatter")``; it makes the p-value exact.
    kinds
        The kinds of finding to look for; by default, all. The others are in ``report.unchecked``.
    source, target, time, service, directed, two_sided
        As in `as_graph`. They also apply to `baseline`, unless that is a `Graph`.
    start, end
        As in `as_graph`. They apply to `graph` alone.

    Returns
    -------
    Report

    Examples
    --------
    >>> sample = bs.Model(2000, 2, mean_degree=12).sample(3, rng=0)
    >>> report = bs.detect(sample.graph)
    >>> report.verdict, report.findings[0].kind, set(report.suspects) == set(sample.bots)
    ('botnet', 'scatter', True)
    """
    convert = partial(
        as_graph,
        source=source,
        target=target,
        time=time,
        service=service,
        directed=directed,
        two_sided=two_sided,
    )
    graph = convert(graph, start=start, end=end)
    job = Job.from_arguments(graph, alpha, internal, allow, within, exclude, top, d, null, kinds)
    return job.run(baseline if isinstance(baseline, Graph | None) else convert(baseline))


def _check_kinds(kinds: Kind | Iterable[Kind]) -> tuple[Kind, ...]:
    valid_kinds = get_args(Kind.__value__)
    chosen = (kinds,) if isinstance(kinds, str) or not isinstance(kinds, Iterable) else (*kinds,)
    if not chosen or any(kind not in valid_kinds for kind in chosen):
        raise InputError(f"kinds must be one or more of {', '.join(valid_kinds)}, not {kinds!r}")
    return chosen


@dataclass(frozen=True, eq=False)
class Job:
    """The checked arguments that `detect` and `watch` have in common."""

    source: Input
    policy: Policy
    exclude: HostList
    settings: Settings
    top_count: int

    @classmethod
    def from_arguments(
        cls,
        graph: GraphLike,
        alpha: float,
        internal: HostList | None = None,
        allow: HostList = (),
        within: HostList | None = None,
        exclude: HostList = (),
        top: int = 0,
        d: int | None = None,
        null: Null | None = None,
        kinds: Kind | Iterable[Kind] | None = None,
    ) -> Job:
        alpha, top = checks.check_alpha(alpha), checks.check_integer("top", top, 0)
        d = None if d is None else geometry.check_dimension(d)
        kinds = None if kinds is None else _check_kinds(kinds)
        networks = None if internal is None else parse_networks("internal", internal)
        whole, exclude = as_graph(graph), load_items("exclude", exclude)
        excluded = match_excluded(whole, exclude)
        kept = remove_vertices(whole, excluded.unlimited) if len(excluded.unlimited) else whole
        if null is not None:
            check_null(null, "scatter", d, kept, whole)
            # This raises if the null has too few samples for alpha.
            null.threshold(alpha)
        kept, policy = apply_policy(kept, allow, within)
        source = Input(whole, kept, excluded.unlimited, excluded.unmatched)
        return cls(source, policy, exclude, Settings(alpha, networks, d, null, kinds=kinds), top)

    def run(self, baseline: Graph | None) -> Report:
        return self.build_report(self.find_clusters(baseline))

    def find_clusters(
        self, baseline: Graph | None, extra_detectors: Sequence[Detector] = ()
    ) -> Detection:
        if baseline is not None and len(
            excluded := match_excluded(baseline, self.exclude).vertices
        ):
            baseline = remove_vertices(baseline, excluded)
        settings = replace(self.settings, extra_detectors=extra_detectors)
        detection = run_pipeline(self.source.graph, baseline, self.policy, settings)
        if warning := self.source.whole.origin.data_quality_warning:
            detection.inconclusive_reasons.insert(0, warning)
        return detection

    def build_report(self, detection: Detection) -> Report:
        alpha = self.settings.alpha
        return build_report(self.source, detection, self.policy, alpha, self.top_count)
