"""The result of reading one file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve._support.text import format_count
from botsieve.graph import Graph, Source

from .plans import ColumnPlan

_NOTES = {
    "non_ip": ("row", "skipped as non-IP, status, repeated or backscatter records"),
    "outside_window": ("row", "outside the time range from start to end"),
    "invalid_times": ("timestamp", "could not be parsed; use ISO 8601 or seconds since 1970"),
    "non_utf8_lines": ("line", "with invalid UTF-8 in unused columns"),
    "other_messages": ("line", "skipped as messages that are not traffic records"),
    "inferred_years": ("syslog timestamp", "without a year; used the file's modification time"),
    "truncated": ("truncated last row", "skipped"),
}


@dataclass
class EdgeTable:
    """One file's edges and row counts.

    Plain edges are buffered here in chunks. A log's rows go directly into the `Reduction`.
    """

    origin: Source
    sources: list[pa.Array] = field(default_factory=list)
    targets: list[pa.Array] = field(default_factory=list)
    """Chunks are int32, int64, uint64 or string, or uint32 for IPv4 addresses. No nulls."""
    vertices: list[pa.Array] = field(default_factory=list)
    """Declared vertices, which are kept even if isolated."""
    is_text: bool = False
    """Whether the ids are untyped text, to be parsed as integers if all of them can be."""
    directed: bool = False
    verbatim_ids: bool = True
    """Whether the ids are final labels, which are neither canonicalized nor validated."""
    plan: ColumnPlan | None = None
    counts: Counter[str] = field(default_factory=Counter)
    """The rows `skipped` for an empty endpoint, and a count for each key of `_NOTES`."""
    is_reduced: bool = False
    """Whether any of its rows have gone into the `Reduction`."""
    has_later_header: bool = False
    stored: Graph | None = None
    """The complete graph, if `write` created the file."""
    ambiguous_first_row: tuple[str, str] | None = None
    """A first row that is an edge if either of its ids recurs, and otherwise a header."""
    header_error: InputError | None = None
    """The error to raise if that row is a header."""
    data_quality_warning: str | None = None
    """Set if connections in this file were lost."""

    def apply_plan(self, plan: ColumnPlan, format_name: str) -> None:
        self.plan, self.verbatim_ids = plan, plan.rules.verbatim_ids
        self.directed |= plan.directed
        name = format_name if plan.layout is None else plan.layout.name
        self.origin = replace(self.origin, format=name, columns=plan.columns)

    def add_counts(self, parsed: _core.ingest.ParseResult) -> None:
        for name in ("skipped", "non_ip", "outside_window", "invalid_times", "non_utf8_lines"):
            self.counts[name] += getattr(parsed, name)
        self.add_ignored_lines(parsed.ignored_lines)

    def add_ignored_lines(self, lines: int) -> None:
        if lines:
            self.origin = replace(self.origin, ignored_lines=self.origin.ignored_lines + lines)

    def merge_parts(self, parts: Sequence[EdgeTable]) -> EdgeTable:
        """Return a copy with the combined counts of `parts`, which were read in parallel."""
        return replace(
            self,
            counts=sum((part.counts for part in parts), Counter()),
            is_text=all(part.is_text for part in parts),
            is_reduced=any(part.is_reduced for part in parts),
        )

    @property
    def has_edges(self) -> bool:
        return self.is_reduced or self.stored is not None or any(map(len, self.sources))

    @property
    def source(self) -> Source:
        """The `origin`, with a note for each kind of row that was skipped."""
        notes = [*self.origin.notes] + [
            f"{format_count(self.counts[name], noun)} {description}"
            for name, (noun, description) in _NOTES.items()
            if self.counts[name]
        ]
        if not (self.has_edges or self.counts.total() or notes):
            notes.append("no data rows")
        return replace(self.origin, notes=tuple(notes))
