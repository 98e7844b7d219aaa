"""Atomic file writes, and parsing of versioned JSON."""

import json
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError

type StrPath = str | os.PathLike[str]

# Linux follows no more symbolic links than this.
_MAX_SYMLINK_DEPTH = 40


@contextmanager
def write_atomically(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which replaces `path` on success.

    An `OSError` that names no file, or only the temporary one, is raised again with `path`.
    """
    temporary_path = None
    try:
        with _open_destination(Path(path)) as temporary_path:
            yield temporary_path
    except OSError as error:
        if error.errno is None or str(error.filename) not in ("None", str(temporary_path)):
            raise
        raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from None


@contextmanager
def _open_destination(requested_path: Path) -> Iterator[Path]:
    if (descriptor := _find_descriptor(requested_path)) is not None:
        with _write_to_descriptor(descriptor, requested_path) as temporary_path:
            yield temporary_path
        return
    if requested_path.exists() and not requested_path.is_file():
        # A pipe or a device cannot be replaced, and opening a directory raises its own error.
        yield requested_path
        return
    resolved_path = requested_path.resolve()
    temporary_path = resolved_path.with_name(
        f".{secrets.token_hex(4)}.{requested_path.name[-100:]}"
    )
    try:
        try:
            temporary_path.touch(exist_ok=False)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(requested_path)) from None
        if resolved_path.exists():
            shutil.copymode(resolved_path, temporary_path)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(resolved_path)
    finally:
        temporary_path.unlink(missing_ok=True)


def is_replaceable(path: StrPath) -> bool:
    """Return whether `path` is a regular file, and not a descriptor that refers to one."""
    return Path(path).is_file() and _find_descriptor(Path(path)) is None


def _find_descriptor(path: Path) -> int | None:
    """Return the file descriptor that a `path` such as /dev/stdout refers to, or None."""
    for _ in range(_MAX_SYMLINK_DEPTH):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _write_to_descriptor(descriptor: int, requested_path: Path) -> Iterator[Path]:
    """Yield a temporary path, and copy its content to `descriptor` on success.

    Reopening `requested_path` would truncate a file that the shell opened for appending.
    """
    try:
        output = os.fdopen(descriptor, "wb", closefd=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(requested_path)) from None
    with output, tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, requested_path.name)
        temporary_path.touch()
        yield temporary_path
        # Flush buffered output first, to preserve the order of writes.
        for stream in (sys.stdout, sys.stderr):
            if stream is not None and not stream.closed:
                stream.flush()
        with temporary_path.open("rb") as file:
            shutil.copyfileobj(file, output)


def write_text(path: StrPath, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def parse_stored(text: bytes, format_name: str, *versions: int) -> dict[str, Any]:
    """Parse the JSON object in `text`, and check its "format" and "version" keys."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the content is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != format_name:
        raise InputError(f"the content is not in the {format_name} format")
    if (version := document.get("version")) not in versions:
        expected = " or ".join(map(str, versions))
        raise InputError(f"version {version!r} is not supported; expected version {expected}")
    return document
