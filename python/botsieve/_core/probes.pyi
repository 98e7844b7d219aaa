import numpy as np
from numpy.typing import NDArray

from . import Graph, _Indices, _Query

type _Probes = tuple[_Indices, _Indices, _Indices]
type _Bytes = NDArray[np.uint8]

__all__ = [
    "BUDGET_EXHAUSTED",
    "DEGREE_BINS",
    "FIRST_WEIGHT_BIN",
    "LEAF",
    "MAX_ROW_SAMPLE",
    "NO_CENTER",
    "PROXIMITY_BINS",
    "classify_edges",
    "collect_neighbors",
    "compute_path_weights",
    "count_triangle_free_edges",
    "find_bipartition",
    "maximize_column_sums",
    "sample_null_neighbors",
    "solve_probe_stars",
    "subsample",
    "sum_neighbor_values",
]

DEGREE_BINS: int
BUDGET_EXHAUSTED: int
LEAF: int
PROXIMITY_BINS: int
NO_CENTER: int
FIRST_WEIGHT_BIN: int
MAX_ROW_SAMPLE: int

def maximize_column_sums(
    probe_classes: _Bytes, counts: _Indices, edge_classes: _Bytes, table: NDArray[np.float64]
) -> tuple[NDArray[np.float64], _Bytes]: ...
def sample_null_neighbors(n: int, counts: _Indices, seed: int) -> _Indices: ...
def classify_edges(
    graph: Graph, probes: _Probes, hidden: _Indices, budget: int, volume: float
) -> _Bytes: ...
def count_triangle_free_edges(
    graph: Graph, vertices: _Indices, hidden: _Indices, max_count: int
) -> _Indices: ...
def sum_neighbor_values(graph: Graph, values: NDArray[np.float32]) -> NDArray[np.float64]: ...
def collect_neighbors(graph: Graph, vertices: _Indices) -> _Indices: ...
def solve_probe_stars(
    graph: Graph, probes: _Probes, query: _Query
) -> tuple[_Indices, NDArray[np.bool_], _Indices]: ...
def subsample(probes: _Probes, max_count: int) -> _Indices: ...
def compute_path_weights(
    graph: Graph, probes: _Probes, include_long_paths: bool
) -> NDArray[np.float32]: ...
def find_bipartition(graph: Graph, min_hub_degree: int) -> tuple[_Indices, _Indices]: ...
