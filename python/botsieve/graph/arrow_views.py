"""NumPy views of Arrow buffers. `to_numpy` imports pandas, which takes longer than most reads."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .labels import make_contiguous

if TYPE_CHECKING:
    import pyarrow as pa


def view_values(chunk: pa.Array, dtype: type, extra: int = 0) -> NDArray[Any]:
    """Return the value buffer of `chunk` as `dtype`, with `extra` elements past its length."""
    values: NDArray[Any] = np.frombuffer(
        chunk.buffers()[1], dtype, chunk.offset + len(chunk) + extra
    )
    return make_contiguous(values[chunk.offset :])


def get_null_mask(chunk: pa.Array) -> NDArray[np.bool_]:
    """Return the null mask of `chunk`, or an empty array if it has no nulls."""
    if not chunk.null_count:
        return np.zeros(0, bool)
    bits = np.frombuffer(chunk.buffers()[0], np.uint8)
    is_null: NDArray[np.bool_] = np.unpackbits(bits, bitorder="little") == 0
    return is_null[chunk.offset : chunk.offset + len(chunk)]
