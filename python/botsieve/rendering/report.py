"""The public `Report`: the data of a report, with a method for each output format."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from botsieve._support import checks
from botsieve.results.report import ReportData

from .alerts import render_alerts
from .json_report import serialize_report
from .text import render_text

if TYPE_CHECKING:
    import pyarrow

_MIN_WIDTH = 40


@dataclass(frozen=True, eq=False)
class Report(ReportData):
    # `help(Report)` must list the inherited fields.
    __doc__ = ReportData.__doc__

    def to_text(self, *, verbose: bool = False, width: int | None = None) -> str:
        """Format the report for a terminal, as ``print`` does. By default it fits one screen.

        Parameters
        ----------
        verbose
            Include every finding, suspect and input file, and the test statistics.
        width
            Wrap sentences at this column. By default each stays on one line.

        Returns
        -------
        str

        Examples
        --------
        >>> report = bs.detect(bs.Model(2000, 2, mean_degree=12).sample(3, rng=0).graph)
        >>> report.to_text().splitlines()[0]
        'Verdict: botnet: 1 finding, 3 suspects'
        """
        checks.check_instance("verbose", verbose, bool)
        if width is not None:
            width = max(checks.check_integer("width", width, 1), _MIN_WIDTH)
        return render_text(self, verbose, width)

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `to_json` serializes, with labels and ISO 8601 times as strings.

        Returns
        -------
        dict

        Examples
        --------
        >>> report = bs.detect(bs.Model(2000, 2, mean_degree=12).sample(3, rng=0).graph)
        >>> report.to_dict()["findings"][0]["kind"]
        'scatter'
        """
        return serialize_report(self)

    def to_json(self) -> str:
        """Serialize the report as one JSON object, in the format ``botsieve-report``.

        Returns
        -------
        str

        Examples
        --------
        >>> import json
        >>> report = bs.detect(bs.Model(2000, 2, mean_degree=12).sample(3, rng=0).graph)
        >>> json.loads(report.to_json())["verdict"]
        'botnet'
        """
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_alerts(self) -> str:
        """Serialize the findings as JSON Lines in Elastic Common Schema, one event per suspect.

        Returns
        -------
        str
            Empty if there is no finding. A repeated run gives each event the same ``event.id``.

        Examples
        --------
        >>> import json
        >>> report = bs.detect(bs.Model(2000, 2, mean_degree=12).sample(3, rng=0).graph)
        >>> [json.loads(line)["rule"]["name"] for line in report.to_alerts().splitlines()]
        ['scatter', 'scatter', 'scatter']
        """
        return render_alerts(self)

    def to_html(self) -> str:
        """Render a self-contained HTML page that makes no network requests.

        Each finding has a drawing, a timeline, its evidence and triage steps. Notebooks display
        this page for a report.

        Returns
        -------
        str
            The page, to be saved as UTF-8. Its size is at most a few MB for any input.

        Examples
        --------
        >>> from pathlib import Path
        >>> report = bs.detect(bs.Model(2000, 2, mean_degree=12).sample(3, rng=0).graph)
        >>> _ = Path("report.html").write_text(report.to_html(), encoding="utf-8")
        """
        from .page import render_page

        return render_page(self)

    @property
    def table(self) -> pyarrow.Table:
        """A row for each vertex, which ``polars.DataFrame(report)`` and DuckDB also read.

        The columns are `label`, `id` (as in the input), `side` ("source" or "target" in a
        two-sided graph), `score`, `score_<kind>` for each checked kind, `suspect`, and `finding`
        (its id). Ids of several types become strings.
        """
        from .vertex_table import build_table

        return build_table(self)

    def to_pandas(self) -> Any:
        """Return `table` as a pandas frame, in which ids of several types keep their types.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> report = bs.detect(bs.Model(2000, 2, mean_degree=12).sample(3, rng=0).graph)
        >>> len(report.to_pandas().query("suspect"))
        3
        """
        from .vertex_table import build_pandas_frame

        return build_pandas_frame(self)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)

    def _repr_html_(self) -> str:
        from .page import render_iframe

        return render_iframe(self)

    def __str__(self) -> str:
        return self.to_text()
