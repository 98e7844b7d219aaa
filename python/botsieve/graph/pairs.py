"""Validation of the `edges` and `vertices` arguments of `Graph.from_edges`."""

import numbers
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError

from .labels import Labels, as_labels, factorize_labels, find_label_indices, to_object_array


def make_range_labels(n: int) -> Labels:
    _core.ensure_memory(8 * n)
    return np.arange(n, dtype=np.int64)


def to_pair_array(edges: Any) -> NDArray[Any]:
    """Convert `edges` to an array of shape (m, 2), without validating its values."""
    if hasattr(edges, "__array__"):
        if np.ma.is_masked(edges):
            raise InputError("edges has masked entries; drop those rows")
        array = np.asarray(edges)
        if array.shape != (0,) and (array.ndim != 2 or array.shape[1] != 2):
            raise InputError(f"edges must have shape (m, 2), not {array.shape}")
        return array.reshape(-1, 2)
    if isinstance(edges, str | bytes) or not isinstance(edges, Iterable):
        raise TypeError(f"edges must be an (m, 2) array or pairs, not {type(edges).__name__}")
    endpoints: list[Any] = []
    for index, pair in enumerate(edges):
        if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"edges must be pairs, but item {index} is {pair!r}")
        endpoints.extend(pair)
    return to_object_array(endpoints).reshape(-1, 2)


def resolve_vertices(
    vertices: int | Iterable[Any], edge_labels: Labels
) -> tuple[int, NDArray[np.intp], Labels | Callable[[], Labels]]:
    """Return the vertex count, the index of each of `edge_labels`, and the vertex labels.

    If `vertices` is a count, the labels are returned as a function that creates them on demand.
    """
    labels: Labels | Callable[[], Labels]
    if isinstance(vertices, numbers.Number):
        n = checks.check_integer("vertices", vertices, 0, _core.MAX_VERTICES)
        labels = partial(make_range_labels, n)
        if edge_labels.dtype == object:
            raise InputError("vertices is a count, so edges must contain integers below it")
        indices = np.where((edge_labels >= 0) & (edge_labels < n), edge_labels.astype(np.intp), -1)
    else:
        labels = as_labels("vertices", vertices).copy()
        n = len(labels)
        if factorize_labels([labels]).count < n:
            raise InputError("vertices contains a label more than once")
        indices = find_label_indices(labels, edge_labels)
    if (indices < 0).any():
        unknown_label = edge_labels[indices < 0].tolist()[0]
        raise InputError(f"edges contains {unknown_label!r}, which is not in vertices")
    return n, indices, labels
