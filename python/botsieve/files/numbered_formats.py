"""Shared by Matrix Market and METIS, which number the vertices from 1.

Other labels are stored in comments, so that they survive a round trip.
"""

import json
import re
from itertools import chain

import numpy as np

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve.graph import Graph
from botsieve.graph.labels import Labels, as_labels

from .arrays import labels_to_arrow
from .streams import Stream

_LABELS_PREFIX = b"botsieve-labels-v1 "
_LABELS_PER_LINE = 8


def read_with_line_feeds(stream: Stream) -> bytes:
    """Return all of `stream`, with every line terminator replaced by a line feed."""
    text = stream.read_to_end()
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def parse_label_comments(text: bytes, n: int) -> Labels:
    """Return the `n` labels stored in the comments of `text`, or else 1..n."""
    _core.ensure_memory(40 * n)
    if not (lines := re.findall(b"\n% ?" + _LABELS_PREFIX + b"(.*)", b"\n" + text)):
        return np.arange(1, n + 1)
    try:
        stored = list(chain.from_iterable(json.loads(b"[" + b",".join(lines) + b"]")))
    except ValueError, TypeError, RecursionError:
        raise InputError("has a corrupt list of labels in its comments") from None
    if set(map(type, stored)) not in ({int}, {str}) or not len(stored) == len(set(stored)) == n:
        raise InputError(f"lists {len(stored)} labels, not one for each of its {n} vertices")
    return as_labels("the stored labels", stored)


def format_label_comments(graph: Graph) -> list[str]:
    """Return the comments that store the labels of `graph`, or none if they are 1..n."""
    if graph.labels.dtype != object and np.array_equal(graph.labels, np.arange(1, graph.n + 1)):
        return []
    labels = labels_to_arrow(graph.labels).to_pylist()
    starts = range(0, graph.n, _LABELS_PER_LINE)
    return [
        _LABELS_PREFIX.decode() + json.dumps(labels[index : index + _LABELS_PER_LINE])
        for index in starts
    ]
