import numpy as np
from numpy.typing import NDArray

from . import Graph, _Indices

type _Floats = NDArray[np.float64]

__all__ = ["compute_walk_probabilities", "evaluate_mixture", "sum_neighbor_rows"]

def evaluate_mixture(
    factors: _Floats,
    log_priors: _Floats,
    hosts: tuple[_Indices, _Floats, _Indices, _Indices],
    excess: _Floats,
) -> tuple[_Floats, _Floats]: ...
def sum_neighbor_rows(graph: Graph, vertices: _Indices, table: _Floats) -> _Floats: ...
def compute_walk_probabilities(
    old: Graph, new: Graph, hosts: _Indices, partners: _Indices, max_degree: int, sample_size: int
) -> NDArray[np.float32]: ...
