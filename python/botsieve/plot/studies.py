"""Plots of studies: the paper's Figures 4 to 6."""

from __future__ import annotations

from collections import defaultdict
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve.files.objects import GraphLike
from botsieve.model.custom import Sampler, as_model
from botsieve.simulation.statistics import DETECT_KEY, STATISTICS
from botsieve.simulation.study_results import Study

from .style import BENIGN_COLOR, BOT_COLOR, COLORS, create_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_MAX_INTEGER_BINS = 200
_AXIS_LABELS = {
    "d": "dimension",
    "exponent": "degree exponent",
    "bots": "bots",
    "mean_degree": "mean degree",
    "n": "vertices",
}
_PANEL_FORMATS = {
    "model": "{}",
    "n": "n = {:,}",
    "d": "d = {}",
    "mean_degree": "np = {:g}",
    "exponent": "exponent = {:g}",
    "bots": "k = {}",
}


def _format_title(fields: dict[str, Any]) -> str:
    return ", ".join(
        template.format(value)
        for name, template in _PANEL_FORMATS.items()
        if (value := fields.get(name)) not in (None, "Model")
    )


def _get_statistic_title(key: str) -> str:
    return STATISTICS[key].title if key in STATISTICS else key


def _choose_x_column(rows: list[dict[str, Any]]) -> str:
    if any(row["d"] is None for row in rows):
        return "bots"
    exponents = {row["exponent"] for row in rows}
    return "exponent" if len(exponents) > 1 and None not in exponents else "d"


def power(
    study: Study,
    *,
    rule: str = "calibrated",
    statistics: list[str] | None = None,
    x: str | None = None,
) -> Figure:
    """Plot power against one parameter, with one panel per combination of the others.

    Parameters
    ----------
    study
        From `study`.
    rule
        ``"paper"`` (Figure 4), ``"calibrated"`` (Figure 5) or ``"adjusted"``. The shipped `detect`
        is drawn beside the calibrated tests, or alone with ``"shipped"``.
    statistics
        The statistics to plot. The default is all of them.
    x
        ``"d"``, ``"exponent"``, ``"bots"``, ``"mean_degree"`` or ``"n"``. The default is the
        exponent if it varies, the dimension if every model has one, and otherwise the bots.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> result = bs.study(bs.Model(100, 2, mean_degree=8), bots=2, samples=19, rng=0)
    >>> len(bs.plot.power(result).axes)
    1
    """
    checks.check_instance("study", study, Study)
    rows = study.table.to_pylist()
    x = _choose_x_column(rows) if x is None else checks.check_choice("x", x, _AXIS_LABELS)
    if any(row[x] is None for row in rows):
        raise InputError(f"x is {x!r}, but not every model of study has that parameter")
    rows.sort(key=lambda row: (row["n"], row["mean_degree"], row["bots"], row[x]))
    checks.check_choice("rule", rule, dict.fromkeys(["calibrated", *(row["rule"] for row in rows)]))
    rules = (rule, "shipped") if rule == "calibrated" else (rule,)
    keys = [*STATISTICS, DETECT_KEY, *(row["statistic"] for row in rows)]
    titles = {key: _get_statistic_title(key) for key in keys}
    panels: dict[Any, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row["rule"] in rules and row["statistic"] in (statistics or titles):
            panel = tuple((name, row[name]) for name in _PANEL_FORMATS if name != x)
            panels[panel][row["statistic"], row["alpha"]].append(row)
    column_count = min(len(panels), 3) or 1
    row_count = -(-len(panels) // column_count) or 1
    figure = create_figure(4.8 * column_count, 3.6 * row_count)
    colors = dict(zip(titles, cycle((*COLORS, BOT_COLOR))))
    line_styles = dict(zip(study.alphas, cycle(["-", "--", ":"])))
    for position, (panel, curves) in enumerate(panels.items(), 1):
        ax = figure.add_subplot(row_count, column_count, position)
        for (key, alpha), points in curves.items():
            x_values, estimate, low, high = (
                np.array([row[name] for row in points])
                for name in (x, "power", "power_low", "power_high")
            )
            label = titles[key] + (f", alpha = {alpha:g}" if alpha else "")
            style: Any = {
                "color": colors[key],
                "linestyle": line_styles.get(alpha, "-"),
                "label": label,
            }
            marker = "x" if key == "greedy_star" else "o"
            ax.errorbar(
                x_values,
                estimate,
                [estimate - low, high - estimate],
                marker=marker,
                markersize=5,
                **style,
            )
            ax.set_xticks(np.unique(x_values))
        ax.set(title=_format_title(dict(panel)), xlabel=_AXIS_LABELS[x], ylabel="power")
        ax.set_ylim(-0.03, 1.03)
        ax.grid(alpha=0.25)
    if figure.axes:
        legend = figure.axes[0].get_legend_handles_labels()
        figure.legend(
            *legend,
            loc="outside lower center",
            ncols=column_count,
            frameon=False,
        )
    return figure


def histograms(
    study: Study,
    model: Sampler | GraphLike | None = None,
    *,
    bots: int | None = None,
    statistics: list[str] | None = None,
) -> Figure:
    """Plot each statistic without and with bots, and its threshold at the first alpha (Figure 6).

    Parameters
    ----------
    study
        From `study`.
    model, bots
        The first cell of `study` that matches both is plotted. None matches any value.
    statistics
        The statistics to plot. The default is all that have a null.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> result = bs.study(bs.Model(100, 2, mean_degree=8), bots=2, samples=19, rng=0)
    >>> len(bs.plot.histograms(result, statistics=["star"]).axes)
    1
    """
    checks.check_instance("study", study, Study)
    selected = None if model is None else as_model(model)
    cells = [
        cell for cell in study.cells if selected in (None, cell.model) and bots in (None, cell.bots)
    ]
    if not cells:
        raise InputError("study has no cell with this model and number of bots")
    cell, alpha = cells[0], study.alphas[0]
    if not cell.nulls:
        raise InputError('study measured only "detect", which has no null to draw; use plot.power')
    keys = [checks.check_choice("statistics", key, cell.nulls) for key in statistics or cell.nulls]
    figure = create_figure(4.8 * len(keys), 3.6)
    for position, key in enumerate(keys, 1):
        ax, null = figure.add_subplot(1, len(keys), position), cell.nulls[key]
        all_values = np.append(null.values, cell.botnet[key])
        is_integer = (all_values == all_values.round()).all()
        bins = (
            np.arange(all_values.min() - 0.5, all_values.max() + 1)
            if is_integer and np.ptp(all_values) <= _MAX_INTEGER_BINS
            else np.histogram_bin_edges(all_values, 50)
        )
        for values, color, label in (
            (null.values, BENIGN_COLOR, "no bots"),
            (cell.botnet[key], COLORS[1], f"{cell.bots} bots"),
        ):
            ax.hist(values, bins.tolist(), color=color, alpha=0.6, label=label)
        # An integer statistic must strictly exceed the threshold, so draw it between two bars.
        threshold = null.threshold(alpha) + 0.5 * is_integer * null.sign
        ax.axvline(threshold, color=BOT_COLOR, label=f"threshold at alpha = {alpha:g}")
        ax.set(xlabel=_get_statistic_title(key), ylabel="graphs")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    figure.suptitle(_format_title(next(cell.iterate_rows(study.alphas)) | {"bots": None}))
    return figure
