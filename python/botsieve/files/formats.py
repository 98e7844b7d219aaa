"""Detect a file's format from its leading bytes or its extension."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal, get_args

from botsieve._support.errors import InputError
from botsieve._support.storage import StrPath
from botsieve._support.text import escape_text

from .compression import COMPRESSIONS
from .unsupported_formats import find_unsupported_format

type FormatName = Literal[
    "text", "parquet", "arrow", "jsonl", "mtx", "metis", "graphml", "gml", "pajek"
]
FORMATS: tuple[str, ...] = get_args(FormatName.__value__)

_FORMAT_BY_EXTENSION = {
    **{".parquet": "parquet", ".pq": "parquet", ".arrow": "arrow", ".feather": "arrow"},
    **{".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".mtx": "mtx"},
    **{".graph": "metis", ".metis": "metis", ".graphml": "graphml", ".gml": "gml"},
    **{".net": "pajek", ".pajek": "pajek", ".arrows": "arrow", ".ipc": "arrow"},
    **{".csv": "text", ".tsv": "text"},
}
_COMPRESSION_BY_EXTENSION = {
    extension: name
    for name, compression in COMPRESSIONS.items()
    for extension in compression.extensions
}
_SIGNATURES = {
    "parquet": rb"PAR1[\0-\x1f]",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "jsonl": rb'\s*+(\[\s*+)?\{\s*"',
    "mtx": rb"(?i)\s*%%?MatrixMarket",
    "graphml": rb"(?s)\s*(<!--.*?-->\s*)*+<(\?xml|graphml|!DOCTYPE graphml)",
    "gml": rb"\s*+((#|Creator\s|Version\s).*\s+)*+graph\s*\[",
    "pajek": rb"(?i)\s*(%.*\n\s*)*+\*(vertices|network)",
}


def split_extensions(path: str) -> tuple[str, str | None]:
    """Return the format extension of `path`, and the name of its compression or None."""
    name = Path(Path(path).name.lower())
    if name.suffix in _COMPRESSION_BY_EXTENSION:
        return Path(name.stem).suffix, _COMPRESSION_BY_EXTENSION[name.suffix]
    return name.suffix, None


def detect_format(path: str, leading_bytes: bytes = b"") -> str:
    """Return the format by the signature in `leading_bytes`, or else by the extension of `path`."""
    matches = (
        name for name, signature in _SIGNATURES.items() if re.match(signature, leading_bytes)
    )
    return next(matches, _FORMAT_BY_EXTENSION.get(split_extensions(path)[0], "text"))


def select_output_format(path: StrPath, allowed: Collection[str] = FORMATS) -> str:
    """Return the format of the extension of `path`, or "text" if it names none.

    Raises `InputError` if the format is unsupported or not in `allowed`.
    """
    extension, _ = split_extensions(os.fspath(path))
    file_format = _FORMAT_BY_EXTENSION.get(extension, "text")
    if (
        file_format not in allowed
        or extension in _COMPRESSION_BY_EXTENSION
        or find_unsupported_format(extension)
    ):
        default_extensions = {
            name: suffix for suffix, name in reversed(_FORMAT_BY_EXTENSION.items())
        }
        raise _make_extension_error(path, extension, [default_extensions[name] for name in allowed])
    return file_format


def check_extension(path: StrPath, *extensions: str) -> None:
    """Raise `InputError` if `path` has a known extension that is not one of `extensions`."""
    extension = Path(path).suffix.lower()
    is_known = (
        extension in _FORMAT_BY_EXTENSION
        or extension in _COMPRESSION_BY_EXTENSION
        or find_unsupported_format(extension)
    )
    if is_known and extension not in extensions:
        raise _make_extension_error(path, extension, extensions)


def _make_extension_error(path: StrPath, extension: str, extensions: Collection[str]) -> InputError:
    return InputError(
        f"cannot write {escape_text(os.fspath(path), 300)}: the extension {extension} is not "
        f"supported for this output; use {', '.join(extensions)}"
    )
