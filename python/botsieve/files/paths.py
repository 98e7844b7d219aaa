"""Expand paths, directories and globs into the files to read."""

import errno
import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from botsieve._support.errors import InputError
from botsieve._support.storage import StrPath
from botsieve._support.text import escape_text

from .directories import NON_DATA_NAME, Omissions, select_files

# Table formats whose directories retain deleted data, by the path that identifies each.
_VERSIONED_TABLES = {
    "_delta_log": "a Delta table; pass deltalake.DeltaTable(path).to_pyarrow_table() to as_graph",
    ".hoodie": "a Hudi table; export it as Parquet",
    "metadata/*.metadata.json": "an Iceberg table; pass its scan().to_arrow() to as_graph",
}


def format_path(path: str) -> str:
    return "standard input" if path == "-" else escape_text(path, 300)


def normalize_paths(paths: StrPath | Iterable[StrPath]) -> list[str]:
    """Return `paths`, one path or several, as a non-empty list of strings."""
    is_single = isinstance(paths, str | bytes | os.PathLike)
    names = []
    for path in paths if isinstance(paths, Iterable) and not is_single else [paths]:
        if not isinstance(path, str | bytes | os.PathLike):
            raise TypeError(f"paths must be a path or a list of paths, not {type(path).__name__}")
        if "\0" in (name := os.fsdecode(path)):
            raise InputError(f"paths must not contain NUL characters, as {name!r} does")
        names.append(name)
    if not names:
        raise InputError("paths must not be empty")
    return names


def expand_path(path: str, omissions: Omissions | None = None) -> list[str]:
    """Expand `path`, a file, directory or glob, into a list of files. Add to `omissions`."""
    omissions = omissions or Omissions()
    if path and Path(path).is_dir():
        return _list_directory(Path(path), omissions)
    if not re.search(r"[*?[]", path) or os.path.lexists(path):
        return [path]
    matches = sorted(glob.glob(path, recursive=True))  # noqa: PTH207
    matches = [match for match in matches if not NON_DATA_NAME.fullmatch(Path(match).name)]
    if not matches:
        raise FileNotFoundError(errno.ENOENT, "No file matches", path)
    # With **, a file may match both directly and through its directory.
    files = (
        _list_directory(Path(match), omissions, may_be_empty=True)
        if Path(match).is_dir()
        else [match]
        for match in matches
    )
    return list(dict.fromkeys(file for group in files for file in group)) or [matches[0]]


def _list_directory(directory: Path, omissions: Omissions, may_be_empty: bool = False) -> list[str]:
    """List the connection logs in `directory`, or all its data files if there are none."""
    for marker, description in _VERSIONED_TABLES.items():
        if any(directory.rglob(marker)):
            problem = f"is {description}: some of its files may hold deleted rows"
            raise InputError(f"{format_path(str(directory))}: {problem}")
    files = select_files(directory, omissions)
    if not (files or may_be_empty):
        causes = [
            f"; {format_path(path)}: {reason}" for path, reason in omissions.unreadable.items()
        ]
        problem = f"the directory has no data files{''.join(causes[:1])}"
        raise InputError(f"{format_path(str(directory))}: {problem}")
    return files
