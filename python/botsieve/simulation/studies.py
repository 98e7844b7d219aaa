"""`study`: false-positive rate, power and recall over a grid of models."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve._support.execution import TaskExecutor, check_executor, track_progress
from botsieve._support.storage import StrPath
from botsieve.detection.api import detect
from botsieve.files.objects import GraphLike
from botsieve.graph.labels import as_labels, find_label_indices
from botsieve.model.custom import AnyModel, Sampler, as_models, is_real_graph
from botsieve.model.fitting import fit
from botsieve.model.null import Null, compute_min_samples
from botsieve.model.overlays import SHAPES
from botsieve.model.planting import KINDS
from botsieve.model.torus import Model, Sample

from .calibration import build_elasticity_series, build_null
from .checkpoint import Checkpoint
from .custom_statistics import StatisticLike, compute_fingerprint, resolve_statistics
from .replicates import (
    MAX_SAMPLES,
    ReplicateRow,
    ReplicateSeries,
    ReplicateTable,
    count_rows,
    simulate,
)
from .statistics import DETECT_KEY, Statistic, adapt_statistics
from .study_results import Study, StudyCell

logger = logging.getLogger(__name__)


def study(
    models: Sampler | GraphLike | Iterable[Sampler | GraphLike],
    *,
    bots: int | Iterable[int],
    kind: str = "rewired",
    links: float | None = None,
    shape: str = "random",
    statistics: StatisticLike | Iterable[StatisticLike] | Mapping[str, StatisticLike] | None = None,
    samples: int = 200,
    clean_samples: int | None = None,
    alpha: float | Iterable[float] = 0.05,
    rng: checks.RandomState = None,
    checkpoint: StrPath | None = None,
    executor: TaskExecutor | None = None,
) -> Study:
    """Measure each statistic's false-positive rate, power and recall on each model.

    Parameters
    ----------
    models
        One or several of: a `Model`, a `Girg`, any object whose ``sample(bots, *, rng)`` returns a
        `Sample`, or a real graph to plant in. A real graph is its own only sample without bots.
    bots
        The number of bots, or several numbers.
    kind, links, shape
        Passed to `plant` as `kind`, `mean_degree` and `shape`. The default is the paper's botnet.
    statistics
        A subset of ``"star"``, ``"greedy_star"``, ``"distance"``, ``"scatter"`` and ``"detect"``,
        which runs `detect` with its own thresholds. The default is ``"star"`` and ``"distance"``
        for ``kind="rewired"``, and ``"detect"`` otherwise. An item may also be a function from a
        `Graph` to a number that bots raise. A mapping gives such functions their names.
    samples
        The number of graphs per model for calibration, and per model and number of bots for power.
    clean_samples
        The number of additional graphs without bots, for the false-positive rate. The default is
        `samples`.
    alpha
        One significance level or several.
    rng
        A seed or a NumPy generator.
    checkpoint
        The path of a file that records completed batches. An interrupted run resumes from it.
    executor
        A `concurrent.futures` executor or a Dask client. Results do not depend on it.

    Returns
    -------
    Study

    Examples
    --------
    >>> model = bs.Model(1000, 2, mean_degree=15)
    >>> result = bs.study(model, bots=5, statistics="detect", samples=4, rng=0)
    >>> result.table.select(["statistic", "power"]).to_pylist()
    [{'statistic': 'detect', 'power': 1.0}]
    """
    grid = as_models(models)
    max_bots = min(model.n for model in grid)
    bot_counts = [
        checks.check_integer("bots", count, 0, max_bots)
        for count in _as_nonempty_list("bots", bots)
    ]
    plant_options = _build_plant_options(kind, links, shape)
    if statistics is None:
        statistics = ("star", "distance") if kind == "rewired" else DETECT_KEY
    requested = resolve_statistics(statistics)
    calibrated = {key: statistic for key, statistic in requested.items() if statistic}
    alphas = [checks.check_alpha(value) for value in _as_nonempty_list("alpha", alpha)]
    detect_alphas = alphas if DETECT_KEY in requested else []
    samples = checks.check_integer("samples", samples, 1, MAX_SAMPLES)
    clean_samples = samples if clean_samples is None else clean_samples
    clean_samples = checks.check_integer("clean_samples", clean_samples, 1, MAX_SAMPLES)
    if calibrated and samples < (min_samples := compute_min_samples(min(alphas))):
        raise InputError(
            f"samples must be at least {min_samples} for alpha = {min(alphas):g}, not {samples}"
        )
    check_executor(executor)

    seed, completed_batches, record_batch = checks.draw_seed(rng), {}, None
    if checkpoint is not None:
        settings = {
            "models": [model.to_dict() for model in grid],
            "bots": bot_counts,
            "statistics": list(requested),
            **_fingerprint_custom_statistics(calibrated, grid, max(bot_counts)),
            "alpha": alphas,
            **({"planting": plant_options} if plant_options else {}),
            "samples": samples,
            "clean_samples": clean_samples,
            "seed": seed,
        }
        store = Checkpoint(checkpoint, settings, use_stored_seed=rng is None)
        seed, completed_batches = store.seed, store.completed_batches
        record_batch = store.record_batch

    # Graphs without bots run first, because flagging bots requires the calibrated thresholds.
    clean_plans = []
    for index, model in enumerate(grid):
        measure = _bind_measure(model, calibrated, {}, detect_alphas)
        clean_count = 1 if is_real_graph(model) else clean_samples
        plan = {"clean": ReplicateSeries(model, 0, clean_count, (seed, index, 1), measure)}
        if calibrated and not is_real_graph(model):
            measure = _bind_measure(model, calibrated, {}, [])
            plan["null"] = ReplicateSeries(model, 0, samples, (seed, index, 0), measure)
        clean_plans.append(plan | build_elasticity_series(model, calibrated, (seed, index, 2)))
    graph_count = sum(series.sample_count for plan in clean_plans for series in plan.values())
    graph_count += len(grid) * len(bot_counts) * samples
    completed_count = sum(map(count_rows, completed_batches.values()))
    logger.debug("study of %d graphs, %d already completed", graph_count, completed_count)
    with track_progress("study", graph_count, "graph", completed_count) as advance:

        def run_plans(plans: list[dict[str, ReplicateSeries]]) -> list[dict[str, ReplicateTable]]:
            series_by_name = {
                f"{index}/{name}": plan[name] for index, plan in enumerate(plans) for name in plan
            }
            tables = simulate(series_by_name, executor, advance, completed_batches, record_batch)
            return [
                {name: tables[f"{index}/{name}"] for name in plan}
                for index, plan in enumerate(plans)
            ]

        clean_tables = run_plans(clean_plans)
        nulls = [
            _build_nulls(model, calibrated, tables, samples)
            for model, tables in zip(grid, clean_tables, strict=True)
        ]
        botnet_plans = []
        for index, model in enumerate(grid):
            thresholds = {key: [*map(null.threshold, alphas)] for key, null in nulls[index].items()}
            measure = _bind_measure(model, calibrated, thresholds, detect_alphas)
            plan = {
                str(k): ReplicateSeries(
                    model, k, samples, (seed, index, 3, k), measure, plant_options
                )
                for k in bot_counts
            }
            botnet_plans.append(plan)
        botnet_tables = run_plans(botnet_plans)

    cells = [
        StudyCell(model, k, model_nulls, clean.get("null"), clean["clean"], botnet[str(k)])
        for model, model_nulls, clean, botnet in zip(
            grid, nulls, clean_tables, botnet_tables, strict=True
        )
        for k in bot_counts
    ]
    return Study(tuple(cells), tuple(alphas))


def _fingerprint_custom_statistics(
    statistics: dict[str, Statistic], models: list[AnyModel], bot_count: int
) -> dict[str, list[int]]:
    """Return the checkpoint setting that identifies the custom `statistics`, if there are any."""
    if not (custom := [statistic for statistic in statistics.values() if statistic.is_custom]):
        return {}
    graphs = [models[0].sample(count, rng=0).graph for count in (0, bot_count)]
    return {"custom statistics": [compute_fingerprint(statistic, graphs) for statistic in custom]}


def _build_nulls(
    model: AnyModel,
    statistics: dict[str, Statistic],
    tables: dict[str, ReplicateTable],
    samples: int,
) -> dict[str, Null]:
    if is_real_graph(model):
        # Every sample without bots would be the graph itself.
        tables = {
            "null": {name: column.repeat(samples) for name, column in tables["clean"].items()}
        }
    return {key: build_null(model, key, statistic, tables) for key, statistic in statistics.items()}


def _as_nonempty_list(name: str, value: Any) -> list[Any]:
    """Convert the argument `name`, a scalar or an iterable, to a list."""
    is_collection = isinstance(value, Iterable) and not isinstance(value, str)
    if not (items := list(value) if is_collection else [value]):
        raise InputError(f"{name} must not be empty")
    return items


def _build_plant_options(kind: str, links: float | None, shape: str) -> dict[str, Any] | None:
    """Return the keyword arguments for `plant`, or None for the model's own bots."""
    kind = checks.check_choice("kind", kind, KINDS)
    shape = checks.check_choice("shape", shape, SHAPES)
    if kind == "rewired" and links is None:
        return None
    return {
        "kind": kind,
        "mean_degree": links and checks.check_real("links", links),
        "shape": shape,
    }


def _bind_measure(
    model: AnyModel,
    statistics: dict[str, Statistic],
    thresholds: dict[str, list[float]],
    detect_alphas: list[float],
) -> Callable[[Sample], ReplicateRow]:
    statistics = adapt_statistics(statistics, model)
    return partial(_measure_sample, isinstance(model, Model), statistics, thresholds, detect_alphas)


def _measure_sample(
    has_dimension: bool,
    statistics: dict[str, Statistic],
    thresholds: dict[str, list[float]],
    detect_alphas: list[float],
    sample: Sample,
) -> ReplicateRow:
    """Compute `statistics` on `sample`, and the outcome of each decision rule.

    A rule's "named" column counts the flagged vertices, and its "right" column the true positives.
    Checkpoints store these column names. With `has_dimension`, the dimension is always estimated.
    """
    graph, bot_count = sample.graph, len(sample.bots)
    bot_indices = find_label_indices(graph.labels, as_labels("bots", sample.bots))
    # As in the paper, the estimated model is used even if the goodness-of-fit checks fail.
    needs_fit = has_dimension or any(value.paper_threshold for value in statistics.values())
    estimate = fit(graph).model if needs_fit else None
    row: ReplicateRow = {"edges": graph.m, "dimension": estimate.d if estimate else 0}
    for key, statistic in statistics.items():
        row[key] = value = statistic.measure(graph)
        if statistic.paper_threshold:
            excess = value - statistic.paper_threshold(estimate) if estimate else 0
            row[f"{key}/paper"] = statistic.sign * excess > 0
        if statistic.find_suspects and bot_count:
            rules = {str(index): threshold for index, threshold in enumerate(thresholds[key])}
            if compute_threshold := statistic.paper_suspect_threshold:
                rules["paper"] = compute_threshold(estimate, bot_count) if estimate else math.inf
            for rule, threshold in rules.items():
                flagged = np.empty(0, np.intp)
                if value > threshold:
                    flagged = statistic.find_suspects(graph, threshold)
                row[f"{key}/{rule}/named"] = len(flagged)
                row[f"{key}/{rule}/right"] = int(np.isin(flagged, bot_indices).sum())
    for index, alpha in enumerate(detect_alphas):
        report = detect(graph, alpha=alpha)
        row[f"{DETECT_KEY}/{index}"] = report.verdict == "botnet"
        if bot_count:
            row[f"{DETECT_KEY}/{index}/named"] = len(report.suspects)
            row[f"{DETECT_KEY}/{index}/right"] = int(np.isin(report.suspects, sample.bots).sum())
    return row
