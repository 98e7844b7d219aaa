"""The base class of results that consist of one table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from botsieve._support.storage import StrPath

if TYPE_CHECKING:
    import pandas
    import pyarrow


class TabularResult(ABC):
    """A result with a `table`, which it exposes through the Arrow stream interface."""

    @property
    @abstractmethod
    def table(self) -> pyarrow.Table: ...

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.table.__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> pandas.DataFrame:
        """Convert the table to a pandas DataFrame.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> result = bs.study(bs.Model(100, 2, mean_degree=8), bots=2, samples=19, rng=0)
        >>> result.to_pandas()["statistic"].unique().tolist()
        ['star', 'distance']
        """
        return self.table.to_pandas()

    def save(self, path: StrPath) -> None:
        """Write the table to `path`, atomically.

        Parameters
        ----------
        path
            Its extension selects CSV, TSV or Parquet, and any compression, as in ``table.csv.gz``.

        Examples
        --------
        >>> result = bs.study(bs.Model(100, 2, mean_degree=8), bots=2, samples=19, rng=0)
        >>> result.save("table.csv")
        >>> with open("table.csv") as file:
        ...     file.read(7)
        '"n","d"'
        """
        from botsieve.files.writing import write_table

        write_table(self.table, path)
