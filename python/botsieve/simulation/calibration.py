"""`calibrate`: the Monte Carlo null distribution of a statistic under a model."""

import logging
import math
from functools import partial

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve._support.execution import TaskExecutor, check_executor, track_progress
from botsieve.graph import make_read_only
from botsieve.model.custom import AnyModel, Sampler, as_model, is_sampler
from botsieve.model.null import Null
from botsieve.model.torus import Model, Sample

from .custom_statistics import StatisticLike, build_custom_statistic
from .replicates import MAX_SAMPLES, ReplicateRow, ReplicateSeries, ReplicateTable, simulate
from .statistics import KEY_BY_NULL_ID, STATISTICS, Statistic, adapt_statistics

logger = logging.getLogger(__name__)


def calibrate(
    model: Sampler,
    statistic: StatisticLike,
    *,
    samples: int = 999,
    method: str | None = None,
    rng: checks.RandomState = None,
    executor: TaskExecutor | None = None,
) -> Null:
    """Estimate the null distribution of `statistic` from graphs sampled without bots.

    Parameters
    ----------
    model
        A `Model`, often ``fit(graph).model``; a `Girg`; or any object whose
        ``sample(bots, *, rng)`` returns a `Sample`.
    statistic
        ``"star"`` for `isolated_star_test`, ``"distance"`` for `average_distance_test`, or
        ``"scatter"`` for `detect`. Or a function from a `Graph` to a number that bots raise.
    samples
        The number of graphs. A significance level alpha requires at least 1 / alpha - 1.
    method
        For ``"star"``: ``"exact"``, which is the default, or ``"greedy"``.
    rng
        A seed or a NumPy generator.
    executor
        A `concurrent.futures` executor or a Dask client. Results do not depend on it.

    Returns
    -------
    Null

    Examples
    --------
    >>> model = bs.Model(500, 2, mean_degree=10)
    >>> null = bs.calibrate(model, "star", samples=19, rng=0)
    >>> bs.isolated_star_test(model.sample(5, rng=1).graph, null=null).pvalue
    0.05
    """
    if not is_sampler(model):
        raise TypeError(
            f"model must be a Model or have sample(bots, *, rng), not {type(model).__name__}"
        )
    key, resolved = _resolve_statistic(statistic, method)
    samples = checks.check_integer("samples", samples, 1, MAX_SAMPLES)
    check_executor(executor)
    null_model, statistics, seed = as_model(model), {key: resolved}, checks.draw_seed(rng)
    measure = partial(_measure_statistics, adapt_statistics(statistics, null_model))
    plan = {"null": ReplicateSeries(null_model, 0, samples, (seed, 0), measure)}
    plan |= build_elasticity_series(null_model, statistics, (seed, 1))
    graph_count = sum(series.sample_count for series in plan.values())
    logger.debug("calibrating %r on %d graphs of %s", key, graph_count, model)
    with track_progress("calibrating", graph_count, "graph") as advance:
        tables = simulate(plan, executor, advance)
    return build_null(null_model, key, resolved, tables)


def _resolve_statistic(statistic: StatisticLike, method: str | None) -> tuple[str, Statistic]:
    if callable(statistic):
        if method is not None:
            raise InputError(f"method must be None for a custom statistic, not {method!r}")
        custom = build_custom_statistic(statistic)
        return custom.title, custom
    checks.check_choice("statistic", statistic, dict.fromkeys(name for name, _ in KEY_BY_NULL_ID))
    methods = [null_method for name, null_method in KEY_BY_NULL_ID if name == statistic]
    if method is not None and not (isinstance(method, str) and method in methods):
        raise InputError(f"method for {statistic!r} must be one of {methods}, not {method!r}")
    key = KEY_BY_NULL_ID[statistic, method or methods[0]]
    return key, STATISTICS[key]


def _measure_statistics(statistics: dict[str, Statistic], sample: Sample) -> ReplicateRow:
    values = {key: statistic.measure(sample.graph) for key, statistic in statistics.items()}
    return {"edges": sample.graph.m} | values


def _perturb_density(model: Model) -> dict[str, Model]:
    """Return two copies of `model`, with a slightly lower and a slightly higher `p`."""
    # The step must exceed the sampling noise, and is about the relative standard error of p.
    relative_step = min(max(0.02, 1 / (model.n * math.sqrt(model.p))), 0.3)
    return {
        "sparser": Model(model.n, model.d, p=model.p * (1 - relative_step)),
        "denser": Model(model.n, model.d, p=min(model.p * (1 + relative_step), 1)),
    }


def build_elasticity_series(
    model: AnyModel, statistics: dict[str, Statistic], entropy: tuple[int, ...]
) -> dict[str, ReplicateSeries]:
    """Return the series that estimate d log(statistic) / d log(p) for a `Model`.

    Both series use the same `entropy`, so they connect the same points within two different radii.
    """
    statistics = {key: value for key, value in statistics.items() if value.depends_on_density}
    if not statistics or not isinstance(model, Model) or model.p == 0:
        return {}
    measure = partial(_measure_statistics, statistics)
    samples = min(max(4, 200_000 // model.n), 100)
    perturbed_models = _perturb_density(model).items()
    return {
        name: ReplicateSeries(perturbed, 0, samples, entropy, measure)
        for name, perturbed in perturbed_models
    }


def build_null(
    model: AnyModel, key: str, statistic: Statistic, tables: dict[str, ReplicateTable]
) -> Null:
    """Build the `Null` of `key` from the "null" table and those of `build_elasticity_series`."""
    elasticity = 0.0
    if isinstance(model, Model) and key in tables.get("denser", {}):
        perturbed_models = _perturb_density(model)
        log_ratio = math.log(tables["denser"][key].sum() / tables["sparser"][key].sum())
        elasticity = round(
            log_ratio / math.log(perturbed_models["denser"].p / perturbed_models["sparser"].p), 9
        )
    values, edge_counts = (
        make_read_only(tables["null"][key]),
        make_read_only(tables["null"]["edges"]),
    )
    return Null(model, *statistic.null_id, values, edge_counts, elasticity)
