from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type _Integers = NDArray[np.int64]

__all__ = ["score_timers"]

def score_timers(
    offsets: _Integers, times: _Integers, rows: _Integers, min_gaps: Sequence[float]
) -> NDArray[np.float64]: ...
