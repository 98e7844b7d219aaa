"""Provenance of a graph: its input sources and row counts."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Source:
    """The settings and results of reading one file or data frame."""

    name: str
    format: str
    columns: tuple[str, str] | None = None
    first_row: str | None = None
    """Whether the first row was parsed as a header or as data, and the reason."""
    ignored_lines: int = 0
    """The number of comment, title and footer lines."""
    notes: tuple[str, ...] = field(default=(), repr=False)
    """Short descriptions of any other input that was skipped."""
    integer_ids: tuple[bool, bool] | None = field(default=None, repr=False, compare=False)
    """For a typed two-sided table, whether its source and its target column are numeric."""


@dataclass(frozen=True)
class Origin:
    """Counts of the input's rows by outcome: `rows = m + loops + merged + skipped`."""

    rows: int
    loops: int = 0
    merged: int = 0
    """Rows that duplicate or reverse an earlier edge."""
    skipped: int = 0
    """Rows that lack a source or a target."""
    sources: tuple[Source, ...] = ()
    data_quality_warning: str | None = field(default=None, repr=False)
    """Set if so much input was skipped that the verdict cannot be "clean"."""
    missing_fields: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """Which of "time", "service", "outcome" and "bytes" no row of a network log has."""

    # Pickles store `data_quality_warning` under the key "blemish", which version 1 lacks.
    def __getstate__(self) -> dict[str, object]:
        state = dict(vars(self))
        state["blemish"] = state.pop("data_quality_warning")
        return state

    def __setstate__(self, state: dict[str, object]) -> None:
        fields = dict(state)
        fields["data_quality_warning"] = fields.pop("blemish", None)
        vars(self).update(fields)
