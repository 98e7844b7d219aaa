"""Read a file as blocks of decompressed UTF-8 bytes, and write files atomically."""

import codecs
import errno
import io
import re
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve._support.storage import StrPath, write_atomically

from .compression import COMPRESSIONS, DECOMPRESSION_ERRORS
from .options import format_option
from .unsupported_formats import check_binary_extension, check_signature

_MAX_ROW_BYTES = 16 << 20
NOT_UTF8_MESSAGE = (
    f"is not UTF-8 text; if it has another encoding, pass {format_option('encoding')}"
)

_FIRST_READ_BYTES = _HEADROOM_BYTES = 1 << 20
# Small enough for a block to stay in the cache between reading and parsing.
_BLOCK_BYTES_PER_THREAD, _MAX_BLOCK_BYTES = 2 << 20, 32 << 20
# Threads synchronize twice in each block, so they need a larger one.
_MIN_PARALLEL_BLOCK_BYTES = 16 << 20
# Decompressors copy their output, which is fast while it fits in the cache.
_MAX_READ_BYTES = 1 << 20
# Enough for any signature, including the comments that may precede it.
_SIGNATURE_BYTES = 4096
# A download may be compressed twice, but an archive can also contain itself.
_MAX_COMPRESSION_LAYERS = 3


def _select_block_size(thread_count: int) -> int:
    min_bytes = _MIN_PARALLEL_BLOCK_BYTES if thread_count > 1 else 0
    return min(max(_BLOCK_BYTES_PER_THREAD * thread_count, min_bytes), _MAX_BLOCK_BYTES)


class Stream:
    """A buffered reader whose `pending` holds the bytes that were read and not yet consumed.

    `name` determines the format: the path, or the member name in a zip archive. `prefetcher` reads
    and decompresses the next block while the current one is parsed.
    """

    def __init__(self, source: Any, name: str = "", prefetcher: Executor | None = None) -> None:
        self.name, self._source, self._prefetcher = name, source, prefetcher
        self._size = _HEADROOM_BYTES + _select_block_size(_core.get_thread_count())
        self._buffers: list[NDArray[np.uint8]] = []
        self._next_block: Future[NDArray[np.uint8]] | None = None
        self.pending = self._fill_buffer(np.empty(_FIRST_READ_BYTES, np.uint8), 0)
        self.at_end = len(self.pending) < _FIRST_READ_BYTES
        if self.pending[:3].tobytes() == codecs.BOM_UTF8:
            self.consume(3)

    def consume(self, count: int) -> None:
        self.pending = self.pending[count:]

    def read_more(self, location: str = "") -> None:
        if len(self.pending) >= _MAX_ROW_BYTES:
            limit = f"the limit of {_MAX_ROW_BYTES >> 20} MiB"
            raise InputError(
                f"has a row longer than {limit}, or a quote that is never closed{location}"
            )
        if self.at_end:
            return
        block = self._next_block.result() if self._next_block else self._read_block()
        self.at_end, start = len(block) < self._size, _HEADROOM_BYTES - len(self.pending)
        if start < 0:
            self.pending = np.concatenate([self.pending, block[_HEADROOM_BYTES:]])
        else:
            block[start:_HEADROOM_BYTES], self.pending = self.pending, block[start:]
        if self._prefetcher and not self.at_end:
            self._next_block = self._prefetcher.submit(self._read_block)

    def _read_block(self) -> NDArray[np.uint8]:
        """Read into one of two alternating buffers, leaving headroom for the other's remainder."""
        buffer = self._buffers.pop(0) if self._buffers[1:] else np.empty(self._size, np.uint8)
        self._buffers.append(buffer)
        return self._fill_buffer(buffer, _HEADROOM_BYTES)

    def _fill_buffer(self, buffer: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
        while size < len(buffer) and (count := self._source.readinto(buffer[size:].data)):
            size += count
        return buffer[:size]

    def iter_line_blocks(self) -> Iterator[bytes]:
        """Consume the stream as blocks of whole lines. The last line may be unterminated."""
        while not self.at_end:
            block = self.pending.tobytes()
            # A carriage return at the very end may be the first half of a terminator.
            size = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
            self.consume(size)
            yield block[:size]
            self.read_more()
        block = self.pending.tobytes()
        self.consume(len(block))
        yield block

    def read_to_end(self) -> bytes:
        contents = io.BytesIO()
        while True:
            contents.write(self.pending.data)
            self.consume(len(self.pending))
            if self.at_end:
                return contents.getvalue()
            self.read_more()


@contextmanager
def _translate_decompression_errors() -> Iterator[None]:
    try:
        yield
    except DECOMPRESSION_ERRORS as error:
        if getattr(error, "errno", None) is not None:
            raise
        raise InputError(f"is truncated or corrupt: {error}") from None


class _PeekableReader(io.RawIOBase):
    """A raw stream that exposes its `leading_bytes`. A pipe's `peek` may return only one byte."""

    def __init__(self, source: Any) -> None:
        self._source, self._unread, self.leading_bytes = source, b"", b""
        while len(self.leading_bytes) < _SIGNATURE_BYTES and (
            chunk := self.read(_SIGNATURE_BYTES - len(self.leading_bytes))
        ):
            self.leading_bytes += chunk
        self._unread = self.leading_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := min(len(buffer), len(self._unread)):
            buffer[:count], self._unread = self._unread[:count], self._unread[count:]
            return count
        with _translate_decompression_errors():
            return int(self._source.readinto(memoryview(buffer)[:_MAX_READ_BYTES]))


def _get_standard_input() -> Any:
    if sys.stdin is None or sys.stdin.closed:
        raise OSError(errno.EBADF, "standard input is closed")
    return sys.stdin.buffer


@contextmanager
def open_stream(path: str, encoding: str) -> Iterator[Stream]:
    """Open `path`, or standard input for `-`, decompressing it and decoding `encoding`.

    Raises `InputError` if the file is in an unsupported format.
    """
    with ExitStack() as stack:
        file = _get_standard_input() if path == "-" else stack.enter_context(Path(path).open("rb"))
        source: Any = _PeekableReader(file)
        name = path
        for layer in range(_MAX_COMPRESSION_LAYERS + 1):
            check_signature(source.leading_bytes)
            matches = [
                codec
                for codec in COMPRESSIONS.values()
                if re.match(codec.signature, source.leading_bytes)
            ]
            if not matches:
                break
            if layer == _MAX_COMPRESSION_LAYERS:
                raise InputError(f"is compressed more than {_MAX_COMPRESSION_LAYERS} times")
            if layer == 0 and file.seekable():
                file.seek(-len(source.leading_bytes), io.SEEK_CUR)
                source = file
            with _translate_decompression_errors():
                inner = stack.enter_context(matches[0].open_reader(source))
            if matches[0] is COMPRESSIONS["zip"] and Path(inner.name).suffix:
                name = inner.name
            source = _PeekableReader(inner)
        if encoding == "utf-8":
            check_binary_extension(name, source.leading_bytes)
        else:
            source = pa.transcoding_input_stream(pa.input_stream(source), encoding, "utf-8")
        # A thread that is blocked on a pipe cannot be stopped.
        can_prefetch = _core.get_thread_count() > 1 and path != "-" and file.seekable()
        prefetcher = stack.enter_context(ThreadPoolExecutor(1)) if can_prefetch else None
        yield Stream(source, name, prefetcher)


@contextmanager
def create_file(path: StrPath, compression: str | None) -> Iterator[Any]:
    """Open `path` for an atomic write with `compression`."""
    with write_atomically(path) as temporary_path, ExitStack() as stack:
        file = stack.enter_context(temporary_path.open("wb"))
        if compression is not None:
            file = stack.enter_context(COMPRESSIONS[compression].open_writer(file, Path(path).stem))
        yield file


def write_lines(file: Any, lines: pa.Array) -> None:
    import pyarrow.compute as pc

    terminated = pc.binary_join_element_wise(lines, *pa.array(["", "\n"], lines.type))
    file.write(terminated.buffers()[2][: pc.sum(pc.binary_length(terminated), min_count=0).as_py()])
