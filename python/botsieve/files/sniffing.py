"""Detect the separator of delimited text and the start of its table, from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from botsieve import _core
from botsieve._support.errors import InputError

from .columns import find_column_indices, find_endpoint_pairs
from .layouts import HEADERLESS_LAYOUTS
from .options import ReadOptions, format_option

SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "pipes", " ": "spaces"}
_SAMPLE_ROWS = 120
_MAX_TITLE_ROWS = 20
_CELL_PATTERNS = {
    "address": re.compile(
        r"\s?(\d{1,3}(\.\d{1,3}){3}|\[?(?=.*::|(.*:){7})[0-9a-fA-F:.]+(%\w+)?]?)([:.]\d+:?)?\s?"
    ),
    "integer": re.compile(r"[-+]?\d+"),
    "number": re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"),
    "time": re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|\d\d?:\d\d(:[\d.]+)?"),
}


def classify_cell(cell: str) -> str:
    """Return the type of `cell`: a key of `_CELL_PATTERNS`, "name", or "" if it is missing."""
    if cell in ("", "-", "NULL", "\\N"):
        return ""
    return next(
        (name for name, pattern in _CELL_PATTERNS.items() if pattern.fullmatch(cell[:64])), "name"
    )


@dataclass(frozen=True)
class SampleRow:
    start: int
    line: int
    cells: list[str]

    @property
    def filled_width(self) -> int:
        """The number of cells, excluding trailing empty ones."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    def fits_width(self, width: int) -> bool:
        return self.filled_width <= width <= len(self.cells)

    @property
    def is_edge_like(self) -> bool:
        kinds = [classify_cell(cell) for cell in self.cells if cell][:2]
        return len(kinds) == 2 and set(kinds) <= {"integer", "address"}


@dataclass(frozen=True)
class TextSample:
    """The first rows of a file, split by one candidate separator."""

    separator: str
    rows: list[SampleRow]
    """The rows from the start of the table, excluding comments."""
    width: int
    has_known_names: bool
    comment_rows: list[SampleRow]
    """The lines before the table that have a comment prefix."""
    ignored_lines: int

    @property
    def consistency(self) -> float:
        fitting = [row.fits_width(self.width) for row in self.rows]
        return sum(fitting) / len(fitting) if self.width >= 2 else 0

    @cached_property
    def score(self) -> tuple[bool, bool, float]:
        edge_count = sum(row.is_edge_like for row in self.rows[:30])
        return self.has_known_names, edge_count > len(self.rows[:30]) / 2, self.consistency


def sniff_table(block: bytes, is_complete: bool, options: ReadOptions) -> TextSample | None:
    """Sample `block` with its best separator. Return None if it has only comments and blanks."""
    if not is_complete:
        block = block[: max(block.rfind(b"\n"), block.rfind(b"\r")) + 1]
    separators = options.separator or [
        candidate
        for candidate in SEPARATOR_NAMES
        if candidate == " " or candidate.encode() in block
    ]
    samples = [
        sample for separator in separators if (sample := _split_sample(block, separator, options))
    ]
    if not samples:
        return None
    best = max(samples, key=lambda sample: sample.score)
    tied_samples = [sample for sample in samples if sample.score == best.score == (False, False, 1)]
    # A space, or a separator that is always followed by a space, is likely part of a name.
    tied_samples = [
        sample
        for sample in tied_samples
        if sample.separator != " " and not _is_prose(block, sample)
    ]
    if len(tied_samples) > 1 and best.separator != "\t":
        choices = " or ".join(SEPARATOR_NAMES[sample.separator] for sample in tied_samples)
        raise InputError(f"could be separated by {choices}; pass {format_option('separator')}")
    return tied_samples[0] if tied_samples and best.separator != "\t" else best


def _is_prose(block: bytes, sample: TextSample) -> bool:
    """Return whether a space follows every separator of `sample`, as it follows punctuation."""
    text = block[sample.rows[0].start : sample.rows[-1].start + 1]
    separator = sample.separator.encode()
    return text.count(separator) == text.count(separator + b" ")


def _split_sample(block: bytes, separator: str, options: ReadOptions) -> TextSample | None:
    """Split the first rows of `block` at `separator`, and drop the titles above the table."""
    max_rows = _SAMPLE_ROWS
    while True:
        parsed_rows = _core.ingest.parse_first_rows(block, separator, max_rows, True)
        if (
            len(parsed_rows) < max_rows
            or sum(not has_comment_prefix for _, _, has_comment_prefix, _ in parsed_rows) > 40
        ):
            break
        max_rows *= 8
    rows, comment_rows = list[SampleRow](), list[SampleRow]()
    for start, lines, has_comment_prefix, cells in parsed_rows:
        row = SampleRow(start, lines + 1, [cell.decode(errors="replace") for cell in cells])
        is_data = (
            options.comments is False
            and len(cells) > 1
            and not re.fullmatch("[#%]+( .*)?", row.cells[0])
        )
        (comment_rows if has_comment_prefix and not is_data else rows).append(row)
    if not (rows := rows[:_SAMPLE_ROWS]):
        return None

    first = _find_header_row(rows, options)
    has_known_names = first is not None
    width = _infer_width(rows[first or 0 :])
    if first is None:
        first = next(
            (
                index
                for index in range(len(rows) - 1)
                if not _is_title(rows[index:], width, separator)
            ),
            len(rows) - 1,
        )
        first = 0 if first > _MAX_TITLE_ROWS or width < 2 else first
        width = _infer_width(rows[first:])
    else:
        width = max(width if width <= len(rows[first].cells) else 0, rows[first].filled_width)
    comment_rows = [row for row in comment_rows if row.line < rows[first].line]
    return TextSample(
        separator, rows[first:], width, has_known_names, comment_rows, first + len(comment_rows)
    )


def _infer_width(rows: Sequence[SampleRow]) -> int:
    """Return the most common cell count of `rows`, excluding trailing columns that are empty."""
    counts = Counter(len(row.cells) for row in rows)
    # In a very small sample, one invalid row must not determine the width.
    mode = max(counts, key=lambda count: (count > 1, counts[count], -count))
    return max(max(row.filled_width for row in rows if len(row.cells) == mode), min(mode, 2))


def has_endpoint_names(cells: Sequence[str], options: ReadOptions) -> bool:
    """Return whether `cells` include the column names in `options`, or conventional ones."""
    chosen = [name for name in (options.source, options.target) if isinstance(name, str)]
    return bool(chosen and all(find_column_indices(cells, name) for name in chosen)) or bool(
        find_endpoint_pairs(cells)
    )


def _find_header_row(rows: Sequence[SampleRow], options: ReadOptions) -> int | None:
    """Return the index of the row that has the endpoint names, or None."""
    for index, row in enumerate(rows[: _MAX_TITLE_ROWS + 1] if options.header is not False else []):
        # A title such as "Links from A to B" matches too, but no table of its width follows.
        later_widths = [len(other.cells) for other in rows[index + 1 :]]
        precedes_table = not later_widths or any(
            row.filled_width <= count <= 2 * row.filled_width for count in later_widths
        )
        if precedes_table and has_endpoint_names(row.cells, options):
            return index
        if row.is_edge_like:
            break
    return None


def _is_title(rows: Sequence[SampleRow], width: int, separator: str) -> bool:
    """Return whether the first of `rows` is a title, rather than an invalid row of the table."""
    row, cells = rows[0], [cell for cell in rows[0].cells if cell]
    if "name" not in map(classify_cell, cells) or row.is_edge_like:
        return False
    if len(cells) == 1:
        # A row with invalid quoting is returned as one cell.
        split = SampleRow(0, 0, cells[0].split(None if separator == " " else separator))
        matches_width = separator != " " and len(split.cells) == width
        return '"' not in cells[0] or not (split.is_edge_like or matches_width)
    if row.fits_width(width):
        # A title can match the width by coincidence, if a gap separates it from the header.
        is_separated = rows[1].line > row.line + 1 and not rows[1].is_edge_like
        return (
            is_separated and len(rows) > 2 and all(later_row.is_edge_like for later_row in rows[2:])
        )
    return separator == " " or any(" " in cell for cell in cells)


def strip_comment_prefix(cells: Sequence[str]) -> list[str]:
    """Return the column names in a comment such as `# src dst` or `#Fields: src dst`."""
    first = cells[0].lstrip("#% ")
    return [*([] if first in ("", "fields", "Fields:") else [first]), *cells[1:]]


def find_implicit_header(sample: TextSample, options: ReadOptions) -> list[str] | None:
    """Return the column names from a comment or a known headerless format, or None."""
    for row in reversed(sample.comment_rows):
        cells = strip_comment_prefix(row.cells)
        # The last columns may be empty in the sample, and the line may end with a separator.
        has_same_width = len(cells) in (sample.width, len(sample.rows[0].cells))
        if has_same_width and has_endpoint_names(cells, options):
            return cells[: max(sample.width, replace(row, cells=cells).filled_width)]
    for pattern, names in HEADERLESS_LAYOUTS.items():
        if re.fullmatch(pattern, " ".join(sample.rows[0].cells)):
            known_names = names.split()
            return known_names + [""] * (sample.width - len(known_names))
    return None
