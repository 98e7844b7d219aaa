"""Infer a table's header, endpoint columns and time column from the cells of its first rows."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from botsieve._support.errors import InputError

from .columns import make_ambiguous_columns_error, select_endpoint_columns
from .ids import are_unix_timestamps
from .options import ReadOptions
from .sniffing import SampleRow, TextSample, classify_cell


def classify_column(rows: Sequence[SampleRow], column: int) -> set[str]:
    """Return the types that `classify_cell` gives to the values in `column` of `rows`."""
    return {classify_cell(row.cells[column]) for row in rows if column < len(row.cells)} - {""}


def infer_header(sample: TextSample, options: ReadOptions) -> tuple[bool | None, str]:
    """Return whether the first row is a header, and the reason.

    The decision is None if it depends on the rest of the file.
    """
    first, later_rows = sample.rows[0].cells, sample.rows[1:]
    if options.header is not None:
        return options.header, "a header (header=True)" if options.header else "data (header=False)"
    if sample.has_known_names:
        return True, "a header (known column names)"
    if isinstance(options.source, str) or isinstance(options.target, str):
        return True, "a header (columns selected by name)"
    if first[: sample.width] == ["", *map(str, range(sample.width - 1))] and sample.width > 2:
        return True, "a header (pandas column numbers)"
    if set(map(classify_cell, first[: sample.width])) - {"name", ""}:
        return False, "data (not column names)"
    # Ignore repeats of the row: files with headers may have been concatenated.
    later_rows = [row for row in later_rows if row.cells != first]
    for column, cell in enumerate(first[: sample.width]):
        if cell and (kinds := classify_column(later_rows, column)) and "name" not in kinds:
            return True, "a header (types differ from the data)"
    return None, "undecided"


def infer_endpoint_columns(sample: TextSample, options: ReadOptions) -> tuple[int, int]:
    """Return the first two columns of a headerless table, unless they do not look like ids."""
    example = sample.rows[0].cells[: sample.width]
    used = [
        index
        for index in range(sample.width)
        if any(row.cells[index : index + 1] not in ([], [""]) for row in sample.rows)
    ]
    if options.source is not None or options.target is not None or len(used) <= 2:
        return select_endpoint_columns(
            [str(index) * (index in used) for index in range(sample.width)],
            options.source,
            options.target,
        )
    first, second, *others = (classify_column(sample.rows, index) for index in used)
    # A column may mix names with addresses, or names with numbers.
    are_compatible = (
        bool(first & second) and not (first | second) & {"time"} and first != {"number"}
    )
    has_addresses_elsewhere = {"address"} in others and "address" not in first & second
    if (
        not are_compatible
        or has_addresses_elsewhere
        or _has_shifted_endpoints(sample, used)
        or (_is_counter(sample, used[0]) and not _is_counter(sample, used[1]))
    ):
        raise make_ambiguous_columns_error(example)
    return used[0], used[1]


def _is_counter(sample: TextSample, column: int) -> bool:
    """Return whether `column` looks like row numbers or Unix timestamps."""
    cells = _get_cells(sample, column)
    if not all(re.fullmatch("[0-9]{1,19}", cell) for cell in cells):
        return False
    is_counting = len(cells) >= 20 and all(int(b) == int(a) + 1 for a, b in pairwise(cells))
    return is_counting or are_unix_timestamps(cells)


def _get_cells(sample: TextSample, column: int) -> list[str]:
    return [row.cells[column] for row in sample.rows if column < len(row.cells)]


def _has_shifted_endpoints(sample: TextSample, used: list[int]) -> bool:
    """Return whether the second and third `used` columns are the more plausible endpoints."""
    first, second, third = (_get_cells(sample, index) for index in used[:3])
    if not any(map(str.isalnum, "".join(second))) or not any(map(str.isalnum, "".join(first))):
        return True
    if classify_column(sample.rows, used[2]) != classify_column(sample.rows, used[1]):
        return False
    if all(cell.isdecimal() and len(cell) < 20 for cell in first + second + third):
        log_maxima = [math.log1p(max(map(int, column))) for column in (first, second, third)]
        # An edge list sorted by source has only small sources in its first rows.
        is_sorted = all(int(a) <= int(b) for a, b in pairwise(first))
        has_different_scale = (
            abs(log_maxima[0] - log_maxima[1]) > 0.3 + 3 * abs(log_maxima[1] - log_maxima[2])
            and not is_sorted
        )
        is_shifted = set(first).isdisjoint(second + third) and len({*second} & {*third}) > 1
        return has_different_scale if len(first) >= 20 else is_shifted
    is_categorical = len(set(first)) <= 3 < len(set(third))
    return set(first).isdisjoint(second) and (is_categorical or not set(second).isdisjoint(third))


def infer_time_column(sample: TextSample, endpoints: tuple[int, int]) -> int | None:
    """Return the index of a headerless table's only time column, or None."""
    candidates = [
        index
        for index in range(sample.width)
        if index not in endpoints
        and (
            are_unix_timestamps(_get_cells(sample, index))
            or classify_column(sample.rows, index) == {"time"}
        )
    ]
    return candidates[0] if len(candidates) == 1 else None


def check_is_edge_list(sample: TextSample, options: ReadOptions, leading_bytes: bytes) -> None:
    """Raise `InputError` if the text is a known kind of table that is not an edge list."""
    if re.match(rb"Date (first seen|flow start) ", leading_bytes):
        raise InputError("is nfdump's display format; export with nfdump -6 -o csv")
    if sample.has_known_names or options.source is not None:
        return
    if re.match(
        rb"((?=[ \d]{7} ) +\d+ \S+\s\S+\r?\n)+\Z", b"".join(leading_bytes.splitlines(True)[:20])
    ):
        raise InputError(
            f"starts each row with a count, as uniq -c does: "
            f"{make_ambiguous_columns_error(sample.rows[0].cells)}"
        )
    if all(re.fullmatch(r"[(\[][^)\]]*", row.cells[0]) for row in sample.rows[1:] or sample.rows):
        raise InputError("has tuples or lists for ids; give each vertex one number or name")
    entries = [cell for row in sample.rows[1:] for cell in row.cells[1:]]
    zeros = sum(bool(re.fullmatch(r"0([.,]0*)?(e\+00)?|", cell)) for cell in entries)
    is_binary = sample.width > 2 and set(entries) == {"0", "1"} and len(sample.rows) > 2
    is_numeric = set(map(classify_cell, entries)) <= {"integer", "number", ""}
    is_square = abs(len(sample.rows) - sample.width) <= 1
    if is_numeric and (
        (is_square and is_binary)
        or (sample.width >= 8 and (is_square or 2 * zeros > len(entries) > 0))
    ):
        raise InputError(
            "is a matrix, not an edge list; load it, and pass scipy.sparse.coo_array(matrix) "
            "to as_graph"
        )
