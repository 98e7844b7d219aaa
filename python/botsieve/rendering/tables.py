"""Formats tables for a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any


def format_table(
    names: Sequence[str], rows: Iterable[Sequence[Any]], float_format: str = ".4g"
) -> str:
    """Align `rows` under the column `names`: numbers right, text left, and None as `-`."""
    columns = []
    for name, *values in zip(names, *rows, strict=True):
        cells = [name, *(_format_cell(value, float_format) for value in values)]
        pad = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
        width = max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _format_cell(value: Any, float_format: str) -> str:
    if value is None:
        return "-"
    return format(value, float_format) if isinstance(value, float) else str(value)
