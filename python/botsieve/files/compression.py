"""The supported compression formats, one entry of `COMPRESSIONS` each."""

import errno
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from isal import igzip, isal_zlib

from botsieve._support.errors import InputError

from .unsupported_formats import WORKBOOK

DECOMPRESSION_ERRORS: tuple[Any, ...] = (
    *(EOFError, OSError, zipfile.BadZipFile),
    *(lzma.LZMAError, zlib.error, isal_zlib.IsalError),
)
"""Raised for corrupt data. Such an `OSError` has no `errno`, unlike an I/O failure."""

_XZ_BLOCK_BYTES = 1 << 16


@dataclass(frozen=True)
class Compression:
    extensions: tuple[str, ...]
    signature: bytes
    """A regular expression for the first bytes."""
    open_reader: Callable[[Any], Any]
    open_writer: Callable[[Any, str], Any]
    """Takes the output file and the name of the archive member."""


def _make_arrow_reader(codec: str) -> Callable[[Any], Any]:
    return lambda file: pa.CompressedInputStream(file, codec)


def _make_arrow_writer(codec: str) -> Callable[[Any, str], Any]:
    return lambda file, _: pa.CompressedOutputStream(file, codec)


class _XzReader(io.RawIOBase):
    """Reads concatenated xz streams. `lzma.open` silently stops at a padded or corrupt one."""

    def __init__(self, file: Any) -> None:
        self._file, self._decompressor = file, lzma.LZMADecompressor()

    def readinto(self, buffer: Any) -> int:
        output = b""
        while not output:
            data = b""
            if self._decompressor.eof:
                data = self._decompressor.unused_data.lstrip(b"\0")
                while not data and (block := self._file.read(_XZ_BLOCK_BYTES)):
                    data = block.lstrip(b"\0")
                if not data:
                    return 0
                self._decompressor = lzma.LZMADecompressor(lzma.FORMAT_XZ)
            elif self._decompressor.needs_input and not (data := self._file.read(_XZ_BLOCK_BYTES)):
                raise EOFError("the xz stream has no end marker")
            output = self._decompressor.decompress(data, len(buffer))
        buffer[: len(output)] = output
        return len(output)


def _open_xz_writer(file: Any, _: str) -> Any:
    return lzma.open(file, "wb")


def _open_zip_reader(file: Any) -> Any:
    """Open the archive's only member. A pipe is buffered, since the directory is at the end."""
    try:
        archive = zipfile.ZipFile(file if file.seekable() else io.BytesIO(file.read()))
        names = [name for name in archive.namelist() if not _is_metadata_member(name)]
        if any(name.startswith("xl/workbook.") or name == "content.xml" for name in names):
            raise WORKBOOK.make_error()
        if len(names) != 1:
            name_list = f" ({', '.join(names[:5])})" if names else ""
            raise InputError(
                f"is a zip archive of {len(names)} files{name_list}; unzip it and pass the files"
            )
        return archive.open(names[0])
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise zipfile.BadZipFile("a member has a negative offset") from None
    except InputError:
        raise
    except ValueError as error:
        # A seek to an invalid offset, or a member name that is not UTF-8.
        raise zipfile.BadZipFile(error) from None
    except RuntimeError as error:
        # Encryption, or an unsupported method such as Deflate64.
        raise InputError(f"is a zip archive that cannot be opened ({error}); unzip it") from None


def _is_metadata_member(name: str) -> bool:
    """Return whether the member `name` is a directory or macOS metadata."""
    return name.endswith(("/", ".DS_Store")) or name.startswith("__MACOSX/")


@contextmanager
def _open_zip_writer(file: Any, name: str) -> Iterator[Any]:
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(name, "w", force_zip64=True) as member,
    ):
        yield member


COMPRESSIONS = {
    # ISA-L inflates faster than zlib, but compresses less well.
    "gzip": Compression((".gz", ".gzip"), rb"\x1f\x8b", igzip.open, _make_arrow_writer("gzip")),
    # pzstd output starts with a skippable frame.
    "zstd": Compression(
        (".zst", ".zstd"),
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
        _make_arrow_reader("zstd"),
        _make_arrow_writer("zstd"),
    ),
    "bz2": Compression(
        (".bz2",), rb"BZh[1-9](1AY|\x17rE)", _make_arrow_reader("bz2"), _make_arrow_writer("bz2")
    ),
    "lz4": Compression(
        (".lz4",), rb"\x04\x22\x4d\x18", _make_arrow_reader("lz4"), _make_arrow_writer("lz4")
    ),
    "xz": Compression((".xz",), rb"\xfd7zXZ", _XzReader, _open_xz_writer),
    "zip": Compression((".zip",), rb"PK(\x03\x04|\x05\x06)", _open_zip_reader, _open_zip_writer),
}
