"""Plots of the results of `detect` and `drill`."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from botsieve._support import checks
from botsieve._support.extras import import_extra
from botsieve._support.text import escape_text, format_count
from botsieve.graph.labels import find_label_indices, to_object_array
from botsieve.rendering import messages
from botsieve.rendering.report import Report
from botsieve.simulation.drill_results import GROUP_KINDS, KIND_DESCRIPTIONS, MIN_RECALL, Drill

from .style import BENIGN_COLOR, BOT_COLOR, COLORS, MUTED_COLOR, create_figure, ensure_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_ANNOTATIONS, _NON_SUSPECT_ANNOTATIONS, _MAX_LABEL_LENGTH = 40, 3, 30
_STYLE_BY_KIND = {
    "scatter": (BOT_COLOR, "o"),
    "sweep": (COLORS[1], "^"),
    "overlay": (COLORS[3], "D"),
    "shared": (COLORS[2], "s"),
    "beacon": (COLORS[2], "P"),
    "volume": (COLORS[1], "X"),
}
_LINEAR_WIDTH = 10
"""The score axis is linear within about this distance of 0, and logarithmic beyond it."""
_NEGATIVE_SCALE = 0.4
"""The factor by which the negative part of the score axis is compressed."""
_TICKS = (-1e4, -1000, -100, -10, 0, 10, 30, 100, 300, 1000, 3000, 1e4, 1e5)
_GRID_SIZE = 400
"""Bins per axis. One marker is drawn per occupied cell, which bounds the drawing time."""


def scores(report: Report, *, ax: Axes | None = None) -> Figure:
    """Plot each vertex's score against its degree, with the threshold and the suspects by kind.

    Parameters
    ----------
    report
        The result of `detect`. Up to 40 vertices are annotated: suspects from every finding in
        red, then in blue ``report.top`` or, if that is empty, the next three by score.
    ax
        The matplotlib `Axes` to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> report = bs.detect(bs.Model(2000, 2, mean_degree=12).sample(3, rng=0).graph)
    >>> bs.plot.save(bs.plot.scores(report), "scores.png")
    """
    checks.check_instance("report", report, Report)
    annotated = _select_annotated_vertices(report)
    figure, ax = ensure_axes(ax, 8.5, max(4.8, 1.5 + 0.135 * len(annotated)))
    ax.set_yscale("function", functions=(_transform_scores, _invert_transform))
    ax.yaxis.set_major_locator(
        import_extra("matplotlib.ticker", "plot", "plotting").FixedLocator(_TICKS)
    )
    ax.yaxis.set_major_formatter("{x:,g}")
    if (is_drawn := ~np.isnan(report.scores) & (report.degrees > 0)).any():
        _draw_binned_scores(ax, report.degrees[is_drawn], report.scores[is_drawn])
    for kind, (color, marker) in _STYLE_BY_KIND.items():
        if members := [(item.degree, item.score) for item in report.evidence if item.kind == kind]:
            label = f"{kind}: {format_count(len(members), 'suspect')}"
            x, y = np.transpose(members)
            ax.scatter(x, y, s=26, c=color, marker=marker, label=label, zorder=3)
    if len(silenced := find_label_indices(report.labels, report.silenced)):
        style: dict[str, Any] = {"facecolors": "none", "edgecolors": "black", "label": "silenced"}
        ax.scatter(report.degrees[silenced], report.scores[silenced], s=40, **style)
    if report.threshold is not None:
        ax.axhline(
            report.threshold, color=BOT_COLOR, linestyle="--", linewidth=1, label="threshold"
        )
    _annotate_vertices(ax, report, annotated)
    title = f"Verdict: {report.verdict}" + f"; {messages.format_summary(report)}" * bool(
        report.findings
    )
    ax.set(xlabel="degree", ylabel="score", title=title)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=4, frameon=False)
    return figure


def _transform_scores(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.arcsinh(scores / _LINEAR_WIDTH) * np.where(scores < 0, _NEGATIVE_SCALE, 1)


def _invert_transform(coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sinh(coordinates / np.where(coordinates < 0, _NEGATIVE_SCALE, 1)) * _LINEAR_WIDTH


def _draw_binned_scores(ax: Axes, degrees: NDArray[np.int32], scores: NDArray[np.float64]) -> None:
    x_bins, y_bins = (
        ((values - values.min()) / (np.ptp(values) or 1) * (_GRID_SIZE - 1)).astype(np.intp)
        for values in (np.log(degrees), _transform_scores(scores))
    )
    representatives = np.full(_GRID_SIZE**2, -1)
    representatives[cells := x_bins * _GRID_SIZE + y_bins] = np.arange(len(scores))
    indices = representatives[representatives >= 0]
    sizes = 5 + 5 * np.log(np.bincount(cells)[cells[indices]])
    style: dict[str, Any] = {"c": BENIGN_COLOR, "alpha": 0.4, "linewidths": 0, "rasterized": True}
    ax.scatter(
        degrees[indices], scores[indices], s=sizes, label="vertices (larger for more)", **style
    )
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")


def _select_annotated_vertices(report: Report) -> NDArray[np.intp]:
    """Select suspects round-robin across findings, then the highest-scoring other vertices."""
    ranks = {
        label: rank
        for finding in report.findings
        for rank, label in enumerate(finding.members.tolist())
    }
    labels = [*sorted(ranks, key=ranks.__getitem__), *(item.label for item in report.top)]
    candidates = find_label_indices(
        report.labels, to_object_array(labels[: 2 * _MAX_ANNOTATIONS])
    ).tolist()
    if not report.top:
        count = min(
            len(ranks) + len(report.silenced) + _NON_SUSPECT_ANNOTATIONS, len(report.labels)
        )
        highest = np.argpartition(-report.scores, max(count - 1, 0))[:count].tolist()
        candidates += sorted(highest, key=lambda vertex: -report.scores[vertex])
    is_drawn = ~np.isnan(report.scores) & (report.degrees > 0)
    annotated = np.array(
        [vertex for vertex in dict.fromkeys(candidates) if is_drawn[vertex]][:_MAX_ANNOTATIONS],
        np.intp,
    )
    return annotated[np.argsort(-report.scores[annotated], kind="stable")]


def _annotate_vertices(ax: Axes, report: Report, annotated: NDArray[np.intp]) -> None:
    """Draw the labels of `annotated` in a column beside the axes, where they cannot overlap."""
    suspects = set(report.suspects.tolist())
    for rank, vertex in enumerate(annotated):
        ax.annotate(
            escape_text(report.labels[vertex], _MAX_LABEL_LENGTH),
            (report.degrees[vertex], report.scores[vertex]),
            (1.03, 1 - (rank + 0.5) / max(len(annotated), _MAX_ANNOTATIONS // 2)),
            textcoords="axes fraction",
            va="center",
            fontsize=7.5,
            color=BOT_COLOR if report.labels[vertex] in suspects else BENIGN_COLOR,
            parse_math=False,
            arrowprops={"arrowstyle": "-", "color": MUTED_COLOR, "lw": 0.5, "relpos": (0, 0.5)},
            zorder=1,
        )


def drill(result: Drill) -> Figure:
    """Plot the recall of planted bots against the botnet size.

    Parameters
    ----------
    result
        From `drill`.

    Returns
    -------
    matplotlib.figure.Figure
        One panel for the kinds of independent bots, and one for the groups.

    Examples
    --------
    >>> graph = bs.Model(1000, 2, mean_degree=10).sample(rng=0).graph
    >>> result = bs.drill(graph, kinds=["added"], trials=1, rng=0)
    >>> bs.plot.save(bs.plot.drill(result), "drill.png")
    """
    checks.check_instance("result", result, Drill)
    rows = result.table.to_pylist()
    symbols = zip(cycle((*COLORS, BOT_COLOR)), cycle("ox^DsPXv"))
    styles = dict(zip(KIND_DESCRIPTIONS, symbols, strict=False))
    panels = sorted({row["kind"] in GROUP_KINDS for row in rows})
    figure = create_figure(4.8 * max(len(panels), 1), 4.2)
    for position, is_group in enumerate(panels, 1):
        ax = figure.add_subplot(1, len(panels), position, xscale="log")
        panel_rows = [row for row in rows if (row["kind"] in GROUP_KINDS) == is_group]
        for kind in dict.fromkeys(row["kind"] for row in panel_rows):
            curve = [(row["size"], row["recall"]) for row in panel_rows if row["kind"] == kind]
            color, marker = styles[kind]
            ax.plot(
                *np.transpose(curve),
                c=color,
                marker=marker,
                label=f"{kind}: {KIND_DESCRIPTIONS[kind]}",
            )
        ax.axhline(MIN_RECALL, color=MUTED_COLOR, linestyle="--", linewidth=1, zorder=0)
        sizes = sorted({row["size"] for row in panel_rows})
        ax.set_xticks(sizes, [*map(str, sizes)])
        ax.minorticks_off()
        ax.yaxis.set_major_formatter("{x:.0%}")
        xlabel = "members of the group" if is_group else "new edges per bot"
        ax.set(xlabel=xlabel, ylabel="recall", ylim=(-0.03, 1.03))
    if panels:
        figure.legend(loc="outside lower center", ncols=2 * len(panels) - 1, frameon=False)
    return figure
