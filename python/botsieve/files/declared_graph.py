"""The result of parsing a graph format: declared vertices, and edges between their indices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve.graph import Source
from botsieve.graph.keys import pack_pairs
from botsieve.graph.labels import Labels

from .arrays import labels_to_arrow
from .edge_table import EdgeTable

MULTIPLE_GRAPHS_MESSAGE = "holds more than one graph; write each to a separate file"


@dataclass(frozen=True)
class DeclaredGraph:
    labels: Labels
    """Distinct and verbatim: two notations of one address remain two vertices."""
    endpoints: NDArray[Any]
    """Shape (2, m): the source and target indices into `labels`."""
    is_directed: bool = False
    is_text: bool = False
    """Whether the file's labels are untyped, so that they may all be parsed as integers."""

    def to_table(self, path: str, format_name: str) -> EdgeTable:
        labels = labels_to_arrow(self.labels)
        endpoints = [labels.take(self.endpoints[0])], [labels.take(self.endpoints[1])]
        return EdgeTable(
            Source(path, format_name), *endpoints, [labels], self.is_text, self.is_directed
        )


def is_directed_matrix(endpoints: NDArray[Any]) -> bool:
    """Return whether the entries `endpoints` are neither triangular nor symmetric.

    Undirected graphs are also stored as general matrices, with one triangle or both.
    """
    lower = endpoints[:, endpoints[0] > endpoints[1]]
    upper = endpoints[::-1, endpoints[0] < endpoints[1]]
    if not (lower.size and upper.size):
        return False
    below, above = (np.sort(pack_pairs(*half)) for half in (lower, upper))
    return not np.array_equal(below, above)
