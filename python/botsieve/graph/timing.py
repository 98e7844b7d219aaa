"""The timing summaries of a contact table: when each contact's earliest connections began."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .arrow_views import view_values
from .keys import concatenate_ranges

if TYPE_CHECKING:
    import pyarrow


@dataclass(frozen=True, eq=False)
class TimeLists:
    """A column with a list of times in each row. Selecting rows does not copy the times."""

    indices: NDArray[np.uint32]
    """Each row's list. List 0 is empty, for a row whose `first` and `last` are its only times."""
    offsets: NDArray[np.int64]
    times: NDArray[np.int64]

    @classmethod
    def from_lengths(cls, lengths: NDArray[np.integer], times: NDArray[np.int64]) -> TimeLists:
        rows = np.flatnonzero(lengths)
        indices = np.zeros(len(lengths), np.uint32)
        indices[rows] = np.arange(1, len(rows) + 1)
        return cls(indices, np.append([0, 0], np.cumsum(lengths[rows], dtype=np.int64)), times)

    @classmethod
    def make_empty(cls, row_count: int) -> TimeLists:
        return cls(np.zeros(row_count, np.uint32), np.zeros(2, np.int64), np.zeros(0, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence[TimeLists]) -> TimeLists:
        if len(parts) == 1:
            return parts[0]
        lengths, times = zip(*(part.flatten() for part in parts), strict=True)
        return cls.from_lengths(np.concatenate(lengths), np.concatenate(times))

    @classmethod
    def from_arrow(cls, array: pyarrow.Array) -> TimeLists:
        """Return the lists of `array`, in which a null list is empty."""
        import pyarrow as pa

        array = array.cast(pa.large_list(pa.timestamp("us", "UTC")))
        times = array.flatten()
        if not len(times):
            return cls.make_empty(len(array))
        lengths = view_values(array.value_lengths().fill_null(0), np.int64)
        return cls.from_lengths(lengths, view_values(times, np.int64))

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: NDArray[Any]) -> TimeLists:
        return TimeLists(self.indices[rows], self.offsets, self.times)

    def flatten(self, min_length: int = 1) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return each row's length and all the times, without lists shorter than `min_length`."""
        lengths = self.offsets[1:][self.indices] - self.offsets[self.indices]
        lengths[lengths < min_length] = 0
        rows = np.flatnonzero(lengths)
        starts = self.offsets[self.indices[rows]]
        row_lengths = lengths[rows]
        ends = starts + row_lengths
        if len(rows) and np.array_equal(starts[1:], ends[:-1]):
            # `Contacts.from_rows` stores the lists in row order, so they need no copy.
            return lengths, self.times[starts[0] : ends[-1]]
        return lengths, self.times[concatenate_ranges(starts, row_lengths)]

    def to_arrow(self) -> pyarrow.Array:
        import pyarrow as pa

        lengths, times = self.flatten()
        return pa.LargeListArray.from_arrays(
            np.append(0, np.cumsum(lengths)),
            pa.array(times, pa.timestamp("us", "UTC")),
            mask=pa.array(lengths == 0),
        )
