"""Select the conversion, to text or JSON Lines, of a log that is not a plain table."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from botsieve._support.errors import InputError

from .converted_streams import decode_lines, open_chunks, open_lines
from .date_orders import find_date_order
from .embedded_records import (
    find_embedding_key,
    find_record_path,
    iter_csv_cells,
    iter_json_records,
    iter_json_strings,
)
from .message_logs import convert_messages, is_message_log
from .options import ReadOptions
from .streams import Stream

_SAMPLE_BYTES = 1 << 16
_MAX_TITLE_LINES = 8
_WIRESHARK_HEADER = re.compile(
    rb"(?m)^\W*No\.\W+Time\W+Source\W+Destination\W+Protocol\W+(Length\W+)?Info\W*$"
)
_TSHARK_COMMAND = (
    "tshark -r FILE -T fields -E header=y -e frame.time_epoch -e ip.src -e ip.dst -e ipv6.src "
    "-e ipv6.dst -e frame.len -e tcp.srcport -e tcp.dstport -e tcp.flags -e udp.srcport "
    "-e udp.dstport -e icmp.type -e icmpv6.type"
)


@dataclass
class Conversion:
    """A stream that is converted as it is read."""

    stream: Stream
    file_format: str
    description: str | None = None
    """The name of the original format, for a table that matches no layout."""
    counts: Counter[str] = field(default_factory=Counter)
    """Has keys of `EdgeTable.counts`, and is complete once `stream` has been read."""


type _Converter = Callable[[str, Stream], Conversion]


def convert_stream(path: str, stream: Stream, file_format: str, options: ReadOptions) -> Conversion:
    """Convert `stream` if its format requires it, and otherwise return it unchanged."""
    if converter := find_converter(stream.pending.tobytes(), file_format, options):
        return converter(path, stream)
    return Conversion(stream, file_format)


def find_converter(
    leading_bytes: bytes, file_format: str, options: ReadOptions
) -> _Converter | None:
    """Return the converter for a file that starts with `leading_bytes`, or None."""
    if file_format not in ("text", "jsonl"):
        return None
    sample = leading_bytes[:_SAMPLE_BYTES]
    is_json = file_format == "jsonl"
    if key := find_embedding_key(sample):
        iter_rows = iter_json_strings if is_json else iter_csv_cells
        return lambda _, stream: Conversion(open_lines(iter_rows(stream, key)), "text")
    # A title may precede the header.
    header = b"" if is_json else b"\n".join(sample.splitlines()[: _MAX_TITLE_LINES + 1])
    if options.source is None and options.target is None:
        if _WIRESHARK_HEADER.search(header):
            raise InputError(
                "is a Wireshark packet list, which has ports and flags only in its Info column; "
                f"export the capture with `{_TSHARK_COMMAND}`"
            )
        if is_json and (path := find_record_path(sample)):
            return lambda _, stream: Conversion(
                open_lines(iter_json_records(stream, path)), "jsonl"
            )
    has_dialect = options.header is not None or options.separator is not None
    if not has_dialect and is_message_log(leading_bytes, options):
        return _convert_message_log
    if order := find_date_order(header):
        return lambda _, stream: Conversion(
            open_chunks(map(order.rewrite_dates, stream.iter_line_blocks())), "text"
        )
    return None


def _convert_message_log(path: str, stream: Stream) -> Conversion:
    file = Path(path)
    modified = (
        datetime.fromtimestamp(file.stat().st_mtime, UTC) if file.is_file() else datetime.now(UTC)
    )
    counts = Counter[str]()
    lines = convert_messages(decode_lines(stream.iter_line_blocks()), modified, counts)
    return Conversion(open_lines(lines), "jsonl", "key=value lines", counts)
