"""Validates output paths before a command starts, and leaves no misleading output if it fails."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from botsieve._support.errors import InputError
from botsieve._support.extras import import_extra
from botsieve._support.storage import is_replaceable, write_atomically, write_text
from botsieve.files.formats import check_extension, select_output_format

STDOUT_PATH = "/dev/stdout"
_PAGE_TITLE, _PAGE_HEAD_BYTES = "<title>botsieve: ", 4096
_UNFINISHED_PAGE = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
{_PAGE_TITLE}no result</title>
<p>The latest run of botsieve failed, or has not finished. It has no verdict.</p>
</html>
"""


class _TrialWriteError(Exception):
    """Aborts a trial write before it replaces the destination."""


def check_outputs(
    inputs: Iterable[str | None], *outputs: str | None, plot_path: str | None = None
) -> None:
    """Check that `outputs` and `plot_path` are writable, distinct, and not among `inputs`."""
    used_paths = {os.path.realpath(path) for path in inputs if path}
    for output in (path for path in (*outputs, plot_path) if path is not None):
        path = Path(output)
        if path.is_dir():
            raise InputError(f"cannot write {output!r}: it is a directory")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {output}: directory {path.parent} does not exist")
        if os.path.realpath(output) in used_paths and not path.is_char_device():
            raise InputError(f"cannot write {output}: it is also an input or another output")
        used_paths.add(os.path.realpath(output))
        with suppress(_TrialWriteError), write_atomically(path):
            raise _TrialWriteError
    if plot_path is not None:
        canvas = import_extra("matplotlib.backend_bases", "plot", "--plot").FigureCanvasBase
        if Path(plot_path).suffix[1:].lower() not in canvas.get_supported_filetypes():
            raise InputError(
                f"cannot write {plot_path}: --plot requires an image extension, such as .png, "
                ".svg or .pdf"
            )


def invalidate_page(path: str | None) -> None:
    """Replace an earlier run's page at `path`, so that its verdict cannot outlive a killed run."""
    if path is not None and is_replaceable(path):
        with Path(path).open("rb") as file:
            is_page = _PAGE_TITLE.encode() in file.read(_PAGE_HEAD_BYTES)
        if is_page:
            try:
                write_text(path, _UNFINISHED_PAGE)
            except OSError:
                # On a full disk, the page can only be removed.
                Path(path).resolve().unlink()


@contextmanager
def remove_on_failure() -> Iterator[list[str]]:
    """Yield a list of paths. Its regular files are removed if the block raises an exception."""
    paths: list[str] = []
    try:
        yield paths
    except BaseException:
        for path in filter(is_replaceable, paths):
            Path(path).resolve().unlink(missing_ok=True)
        raise


def check_output_extension(path: str | None, *extensions: str) -> None:
    """Reject a `path` whose extension denotes a format other than those of `extensions`."""
    if path is not None:
        check_extension(path, *extensions)


def check_table_extension(path: str | None) -> None:
    """Reject a `path` whose extension denotes a format that cannot store a table."""
    if path is not None:
        from botsieve.files.writing import TABLE_FORMATS

        select_output_format(path, TABLE_FORMATS)
