"""Plots of graphs: the paper's Figures 1 to 3."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from botsieve._support import checks
from botsieve._support.errors import InputError
from botsieve._support.extras import import_extra
from botsieve._support.text import escape_text
from botsieve.files.objects import GraphLike, as_graph
from botsieve.graph import Graph
from botsieve.graph.labels import find_label_indices
from botsieve.measures.stars import isolated_star
from botsieve.model.torus import Sample

from .style import BENIGN_COLOR, BOT_COLOR, MUTED_COLOR, ensure_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_LAYOUT_VERTICES = 5000


def _get_graph_and_bot_mask(sample: Sample | GraphLike) -> tuple[Graph, NDArray[np.bool_]]:
    graph = sample.graph if isinstance(sample, Sample) else as_graph(sample)
    is_bot = np.zeros(graph.n, bool)
    if isinstance(sample, Sample):
        is_bot[find_label_indices(graph.labels, sample.bots)] = True
    return graph, is_bot


def _draw_edges(ax: Axes, segments: NDArray[np.float64], is_highlighted: NDArray[np.bool_]) -> None:
    from matplotlib.collections import LineCollection

    for mask, color in ((~is_highlighted, MUTED_COLOR), (is_highlighted, BOT_COLOR)):
        ax.add_collection(
            LineCollection(list(segments[mask]), colors=color, linewidths=0.8, zorder=1)
        )


def _draw_vertices(
    ax: Axes, points: NDArray[np.float64], is_highlighted: NDArray[np.bool_], size: float
) -> None:
    x, y = points.T
    ax.scatter(
        x[~is_highlighted], y[~is_highlighted], s=size, c=BENIGN_COLOR, linewidths=0, zorder=2
    )
    ax.scatter(
        x[is_highlighted], y[is_highlighted], s=2.5 * size + 8, c=BOT_COLOR, linewidths=0, zorder=3
    )
    ax.set(aspect="equal", xticks=[], yticks=[])


def _compute_marker_size(n: int) -> float:
    return min(16, 4000 / max(n, 1))


def torus(sample: Sample, *, ax: Axes | None = None) -> Figure:
    """Plot a two-dimensional sample at its positions, with the bots highlighted (Figure 1).

    Parameters
    ----------
    sample
        From a `Model` with d = 2.
    ax
        The matplotlib `Axes` to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> sample = bs.Model(50, 2, mean_degree=6).sample(2, rng=0)
    >>> figure = bs.plot.torus(sample)
    """
    checks.check_instance("sample", sample, Sample)
    if (points := sample.positions) is None or points.shape[1] != 2:
        raise InputError("sample must come from a Model with d = 2; use plot.network otherwise")
    figure, ax = ensure_axes(ax)
    graph, is_bot = _get_graph_and_bot_mask(sample)
    edges = graph.core.edges()
    segments = points[edges]
    segments[:, 1] -= np.round(segments[:, 1] - segments[:, 0])
    # An edge may wrap around the torus, so draw every translate that intersects the unit square.
    for shift in product((-1, 0, 1), repeat=2):
        shifted = segments + shift
        is_visible = ((shifted.max(axis=1) >= 0) & (shifted.min(axis=1) <= 1)).all(axis=1)
        _draw_edges(ax, shifted[is_visible], is_bot[edges[is_visible]].any(axis=1))
    _draw_vertices(ax, points, is_bot, _compute_marker_size(graph.n))
    ax.set(xlim=(0, 1), ylim=(0, 1))
    return figure


def network(sample: Sample | GraphLike, *, ax: Axes | None = None) -> Figure:
    """Plot a sample or a small graph with a force-directed layout (Figure 2).

    Parameters
    ----------
    sample
        A `Sample`, or any input that `as_graph` accepts, with up to 5,000 vertices.
    ax
        The matplotlib `Axes` to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = bs.plot.network([(1, 2), (2, 3), (3, 1), (3, 4)])
    """
    graph, is_bot = _get_graph_and_bot_mask(sample)
    if graph.n > _MAX_LAYOUT_VERTICES:
        raise InputError(
            f"sample must have at most {_MAX_LAYOUT_VERTICES} vertices for a layout, not {graph.n}"
        )
    networkx = import_extra("networkx", "plot", "a force layout")
    figure, ax = ensure_axes(ax)
    edges = graph.core.edges()
    layout_graph = networkx.empty_graph(graph.n)
    layout_graph.add_edges_from(edges.tolist())
    # Weak edges to one auxiliary vertex keep small components near the center.
    layout_graph.add_edges_from(((graph.n, vertex) for vertex in range(graph.n)), weight=0.01)
    positions = networkx.spring_layout(
        layout_graph, iterations=max(50, 100_000 // (graph.n + 1)), seed=0
    )
    points = np.array([positions[vertex] for vertex in range(graph.n)]).reshape(-1, 2)
    _draw_edges(ax, points[edges], is_bot[edges[:, 0]] | is_bot[edges[:, 1]])
    _draw_vertices(ax, points, is_bot, _compute_marker_size(graph.n))
    ax.set_axis_off()
    return figure


def star(sample: Sample | GraphLike, vertex: Hashable, *, ax: Axes | None = None) -> Figure:
    """Plot the neighbors of `vertex`, highlighting a largest isolated star (Figure 3).

    Neighbors are drawn at their positions if `sample` is two-dimensional, and on a circle
    otherwise.

    Parameters
    ----------
    sample
        A `Sample`, or any input that `as_graph` accepts.
    vertex
        The label of the star's center.
    ax
        The matplotlib `Axes` to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> sample = bs.Model(50, 2, mean_degree=6).sample(2, rng=0)
    >>> figure = bs.plot.star(sample, sample.bots[0])
    """
    graph, _ = _get_graph_and_bot_mask(sample)
    neighbors = find_label_indices(graph.labels, graph.neighbors(vertex))
    is_leaf = np.isin(neighbors, find_label_indices(graph.labels, isolated_star(graph, vertex)))
    positions = sample.positions if isinstance(sample, Sample) else None
    if positions is not None and positions.shape[1] == 2:
        points = (positions[neighbors] - positions[graph.find_index(vertex)] + 0.5) % 1 - 0.5
    else:
        angles = np.linspace(0, 2 * np.pi, len(neighbors), endpoint=False)
        points = np.column_stack([np.cos(angles), np.sin(angles)])
    figure, ax = ensure_axes(ax, 4.5, 4.5)
    neighbor_edges = np.column_stack(graph.to_scipy()[neighbors][:, neighbors].nonzero())
    _draw_edges(ax, points[neighbor_edges], np.zeros(len(neighbor_edges), bool))
    _draw_edges(ax, np.stack([0 * points, points], axis=1), is_leaf)
    _draw_vertices(ax, points, is_leaf, 40)
    ax.scatter(0, 0, s=140, c="black", zorder=4)
    label = escape_text(vertex, 30)
    title = f"Vertex {label}: {len(neighbors)} neighbors, a star of {is_leaf.sum()}"
    ax.set_title(title, parse_math=False)
    ax.set_axis_off()
    return figure
