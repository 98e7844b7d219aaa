from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from . import Graph, _Indices

type _Floats = NDArray[np.float64]
type _Candidates = list[tuple[_Indices, _Floats, _Indices, float]]

class _SearchQuery(TypedDict):
    graph: Graph
    rates: tuple[_Indices, _Floats, _Floats] | None
    centers: _Indices
    seed_count: int
    seeds: list[_Indices]
    host_count: int

__all__ = ["compute_proximities", "find_bicliques", "find_dense_subgraphs"]

def find_dense_subgraphs(query: _SearchQuery) -> _Candidates: ...
def find_bicliques(query: _SearchQuery) -> _Candidates: ...
def compute_proximities(graph: Graph, queries: list[list[_Indices]]) -> list[_Floats]: ...
