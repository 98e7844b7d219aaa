"""The array types of detection. Vertices are indices throughout."""

import numpy as np
from numpy.typing import NDArray

from botsieve.graph import make_read_only

type Vertices = NDArray[np.intp]
type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Edges = NDArray[np.integer]
"""Shape (k, 2): pairs of vertices, with the source first where the input has a direction."""

EMPTY_INDICES: Vertices = make_read_only(np.empty(0, np.intp))
EMPTY_SCORES: Floats = make_read_only(np.empty(0))
