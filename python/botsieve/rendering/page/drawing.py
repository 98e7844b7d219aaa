"""Lays out a finding: members on a ring, their neighbors around them, common ones in the center.

The number of vertices drawn is bounded, so a finding of any size gives a small SVG. Lengths are
in pixels.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botsieve._support.text import escape_text, format_count

from .subgraph import FindingSubgraph

type Positions = NDArray[np.complex128]
"""Coordinates as x + iy from the center of the drawing, with y downward. NaN is not drawn."""

_WIDTH, _HEIGHT = 600, 400
_CLUSTER_RADII = (170, 90, 55, 55, 52, 48, 44, 44)
"""The radius of the cluster of neighbors around a member, by the number of members drawn."""
_CENTER_RADIUS, _RING_RADIUS, _MARGIN = 60, 112, 22
_MARKER_SPACING, _HUB_SPACING = 9, 36
_PADDING = 14
"""The distance from a member to its neighbors, and from a marker to its label."""
_MAX_CLUSTERS, _MAX_RING_MEMBERS = len(_CLUSTER_RADII), 40
_MAX_CLUSTER_MARKERS, _MAX_COMMON_NEIGHBORS, _MAX_HUBS = 400, 100, 5
_MAX_PAGE_MARKERS = 2400
"""The cluster markers of all drawings together, which bounds the page's load time."""
_MAX_LABEL_LENGTH, _MAX_TOOLTIP_LENGTH = 20, 40
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


@dataclass(frozen=True)
class VertexMarker:
    x: float
    y: float
    role: str
    """The CSS class: "member", "answered", "unanswered", or "neighbor" without outcomes."""
    tooltip: str
    is_labeled: bool


@dataclass(frozen=True)
class VertexLabel:
    x: float
    y: float
    text: str
    anchor: str = "middle"
    angle: float = 0


@dataclass
class Drawing:
    caption: str
    markers: list[VertexMarker]
    labels: list[VertexLabel]
    neighbor_edges: str
    """An SVG path of the edges from members to other vertices."""
    member_edges: str
    """An SVG path of the edges between members."""
    view_box: str = f"{-_WIDTH // 2} {-_HEIGHT // 2} {_WIDTH} {_HEIGHT}"

    @property
    def roles(self) -> set[str]:
        return {marker.role for marker in self.markers}


def draw_subgraph(subgraph: FindingSubgraph, drawing_count: int = 1) -> Drawing:
    """Lay out `subgraph`, as one of `drawing_count` drawings that share the page's markers."""
    member, neighbor, member_count = subgraph.member, subgraph.neighbor, subgraph.member_count
    is_member_edge = neighbor < member_count
    is_mesh = 2 * is_member_edge.sum() > len(is_member_edge) and member_count > 2
    is_mostly_members = member_count > max(_MAX_CLUSTERS, len(subgraph.labels) - member_count)
    positions = np.full(len(subgraph.labels), np.nan, complex)
    if is_mesh or is_mostly_members:
        labels = _lay_out_ring(subgraph, positions)
    else:
        max_markers = min(_MAX_CLUSTER_MARKERS, _MAX_PAGE_MARKERS // drawing_count)
        labels = _lay_out_clusters(subgraph, positions, max_markers)

    is_drawn = ~np.isnan(positions)
    is_edge_drawn = is_drawn[member] & is_drawn[neighbor]
    roles = np.full(len(positions), "neighbor", object)
    if subgraph.answered is not None:
        roles[:] = "unanswered"
        roles[neighbor[is_edge_drawn & subgraph.answered]] = "answered"
    roles[:member_count] = "member"
    markers = [
        VertexMarker(
            *_round_position(positions[vertex]),
            roles[vertex],
            escape_text(subgraph.labels[vertex], _MAX_TOOLTIP_LENGTH),
            vertex in labels,
        )
        for vertex in np.flatnonzero(is_drawn)[::-1]
    ]

    def format_edges(mask: NDArray[np.bool_]) -> str:
        rows = mask & is_edge_drawn
        return _format_svg_path(positions[member[rows]], positions[neighbor[rows]])

    return Drawing(
        _format_caption(subgraph, is_drawn),
        markers,
        [*labels.values()],
        neighbor_edges=format_edges(~is_member_edge),
        member_edges=format_edges(is_member_edge & (member < neighbor)),
    )


def _lay_out_ring(subgraph: FindingSubgraph, positions: Positions) -> dict[int, VertexLabel]:
    """Set `positions` for a ring of members and their common neighbors, and return the labels."""
    members, labels = _select_ring_members(subgraph), {}
    directions = _compute_unit_circle(len(members))
    positions[members] = _RING_RADIUS * directions
    for member, direction in zip(members, directions, strict=True):
        is_left = round(direction.real, 6) < 0
        labels[member] = VertexLabel(
            *_round_position((_RING_RADIUS + _MARKER_SPACING) * direction),
            _format_label(subgraph, member),
            anchor="end" if is_left else "start",
            angle=round(float(np.angle(-direction if is_left else direction, deg=True)), 1),
        )
    return labels | _lay_out_center(subgraph, members, positions)


def _select_ring_members(subgraph: FindingSubgraph) -> list[int]:
    """Select members breadth-first from the highest score, so that the selection has edges."""
    selected: set[int] = set()
    for start in range(min(subgraph.member_count, _MAX_RING_MEMBERS)):
        queue = deque([start])
        while queue and len(selected) < _MAX_RING_MEMBERS:
            if (member := queue.popleft()) not in selected:
                selected.add(member)
                rows = slice(*subgraph.member.searchsorted([member, member + 1]))
                neighbors = subgraph.neighbor[rows]
                queue += neighbors[neighbors < subgraph.member_count][:_MAX_RING_MEMBERS].tolist()
    return sorted(selected)


def _lay_out_clusters(
    subgraph: FindingSubgraph, positions: Positions, max_markers: int
) -> dict[int, VertexLabel]:
    """Set `positions` for a cluster of neighbors around each top member, and return the labels."""
    count, labels = min(subgraph.member_count, _MAX_CLUSTERS), {}
    hub_labels = _lay_out_center(subgraph, [*range(count)], positions)
    # One member is in the center or beside its hubs, and two are side by side.
    directions = _compute_unit_circle(count) * {1: -1j if hub_labels else 0, 2: -1j}.get(count, 1)
    radius = _CLUSTER_RADII[count - 1]
    x_radius, y_radius = _WIDTH / 2 - radius - _MARGIN, _HEIGHT / 2 - radius - _MARGIN
    positions[:count] = x_radius * directions.real + 1j * y_radius * directions.imag
    for member, center in enumerate(positions[:count]):
        rows = (subgraph.member == member) & (subgraph.neighbor >= subgraph.member_count)
        neighbors = subgraph.neighbor[rows]
        neighbors = _subsample(neighbors[np.isnan(positions[neighbors])], max_markers // count)
        offsets = _compute_spiral(
            len(neighbors), radius, _MARKER_SPACING * (2 if count == 1 else 1)
        )
        positions[neighbors] = center + offsets
        outward = -1j if round(center.imag) < 0 else 1j
        label_position = center + (abs(offsets).max(initial=0) + _PADDING) * outward
        labels[member] = VertexLabel(
            *_round_position(label_position), _format_label(subgraph, member)
        )
    return labels | hub_labels


def _lay_out_center(
    subgraph: FindingSubgraph, members: list[int], positions: Positions
) -> dict[int, VertexLabel]:
    """Set `positions` for the common neighbors of `members`, and return the labels.

    A hub is adjacent to most of `members`. If there are few hubs, only they are drawn, labeled.
    """
    rows = np.isin(subgraph.member, members) & (subgraph.neighbor >= subgraph.member_count)
    neighbors, member_counts = np.unique(subgraph.neighbor[rows], return_counts=True)
    hubs = neighbors[member_counts > len(members) / 2]
    if 0 < len(hubs) <= _MAX_HUBS:
        positions[hubs] = _HUB_SPACING * 1j * (np.arange(len(hubs)) - (len(hubs) - 1) / 2)
        return {
            hub: VertexLabel(
                *_round_position(positions[hub] + 1j * _PADDING), _format_label(subgraph, hub)
            )
            for hub in hubs.tolist()
        }
    common = _subsample(neighbors[member_counts > 1], _MAX_COMMON_NEIGHBORS)
    positions[common] = _compute_spiral(len(common), _CENTER_RADIUS, _MARKER_SPACING)
    return {}


def _compute_unit_circle(count: int) -> Positions:
    """Return `count` evenly spaced points on the unit circle, clockwise from the top."""
    points: Positions = -1j * np.exp(2j * np.pi * np.arange(count) / count)
    return points


def _compute_spiral(count: int, max_radius: float, spacing: float) -> Positions:
    """Return `count` points of Vogel's spiral, which fills an annulus outside `_PADDING` evenly."""
    steps = np.arange(1, count + 1)
    area = min(max_radius**2 - _PADDING**2, spacing**2 * count)
    radii = np.sqrt(_PADDING**2 + area * steps / max(count, 1))
    points: Positions = radii * np.exp(1j * _GOLDEN_ANGLE * steps)
    return points


def _subsample(vertices: NDArray[np.intp], max_count: int) -> NDArray[np.intp]:
    """Keep at most `max_count` evenly spaced `vertices`, to preserve the answered fraction."""
    if len(vertices) <= max_count:
        return vertices
    return vertices[np.arange(max_count) * len(vertices) // max_count]


def _format_caption(subgraph: FindingSubgraph, is_drawn: NDArray[np.bool_]) -> str:
    def format_drawn_count(mask: NDArray[np.bool_], noun: str) -> str:
        return f"{mask.sum():,} of " * (not mask.all()) + format_count(len(mask), noun)

    is_member_drawn, is_neighbor_drawn = np.split(is_drawn, [subgraph.member_count])
    caption = format_drawn_count(is_member_drawn, "suspect")
    if is_neighbor_drawn.any():
        caption += f", {format_drawn_count(is_neighbor_drawn, 'neighbor')}"
    return caption


def _format_svg_path(starts: Positions, ends: Positions) -> str:
    return "".join(
        f"M{start.real:.0f} {start.imag:.0f}L{end.real:.0f} {end.imag:.0f}"
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    )


def _round_position(position: complex) -> tuple[int, int]:
    return round(position.real), round(position.imag)


def _format_label(subgraph: FindingSubgraph, vertex: int) -> str:
    return escape_text(subgraph.labels[vertex], _MAX_LABEL_LENGTH)
