"""Connected components of a small edge list."""

import numpy as np
from numpy.typing import NDArray

from botsieve import _core


def find_component_roots(vertex_count: int, pairs: NDArray[np.integer]) -> NDArray[np.intp]:
    """Return the smallest index in each vertex's component. `pairs` has shape (2, edge_count)."""
    graph = _core.Graph.from_indices(vertex_count, *np.ascontiguousarray(pairs, np.uint32))[0]
    return _core.find_component_roots(graph).astype(np.intp)
