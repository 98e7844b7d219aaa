"""Adapters between a `Stream` and the iterators that convert its contents."""

import io
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

from .streams import Stream

_LINES_PER_CHUNK = 1000


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._unread = memoryview(b"")

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._unread))
        buffer[:count], self._unread = self._unread[:count], self._unread[count:]
        return count


def open_chunks(chunks: Iterable[bytes]) -> Stream:
    """Return a stream that draws from `chunks` as it is read."""
    return Stream(_ChunkReader(chunks))


def open_lines(lines: Iterable[str]) -> Stream:
    """Return a stream of `lines`, which have no terminators."""
    chunks = batched(lines, _LINES_PER_CHUNK, strict=False)
    return open_chunks("\n".join([*chunk, ""]).encode(errors="surrogateescape") for chunk in chunks)


def decode_lines(blocks: Iterable[bytes]) -> Iterator[str]:
    """Yield lines with their terminators. Invalid UTF-8 is kept, for the reader to report."""
    for block in blocks:
        yield from (line.decode(errors="surrogateescape") for line in block.splitlines(True))
