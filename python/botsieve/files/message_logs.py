"""Convert a log of syslog messages or key=value lines to JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice

from . import syslog
from .converted_streams import decode_lines
from .firewall_messages import FILTERLOG, format_plain_pairs, parse_message
from .options import ReadOptions
from .sniffing import has_endpoint_names

_SAMPLE_BYTES = 1 << 16
_MAX_TITLE_LINES = 8
_MAX_SAMPLE_KEY_SETS = 200
# A key, which FortiGate's console numbers; the uptime that `dmesg` prints; or a known tag.
_MESSAGE_START = re.compile(
    r'\s*+((\d++: )?"?[A-Za-z_@][\w.-]*+=|\[ *\d++\.\d++\] |\[UFW |CEF:\d|.{0,40}IN=\S*+ OUT=)'
)


def _is_message(line: str) -> bool:
    has_prefix = syslog.split_prefix(line).message != line
    return has_prefix or bool(_MESSAGE_START.match(line) or FILTERLOG.match(line))


def is_message_log(leading_bytes: bytes, options: ReadOptions) -> bool:
    """Return whether the text is syslog or key=value lines, of which some have two endpoints."""
    first_lines = islice(decode_lines([leading_bytes[:_SAMPLE_BYTES]]), _MAX_TITLE_LINES)
    if not any(map(_is_message, first_lines)):
        return False
    key_sets: set[tuple[str, ...]] = set()
    for line in decode_lines([leading_bytes]):
        _, tag, message = syslog.split_prefix(line)
        if message.startswith('{"'):
            return True
        if (keys := tuple(parse_message(message, tag))) not in key_sets:
            if has_endpoint_names(keys, options):
                return True
            key_sets.add(keys)
        if len(key_sets) > _MAX_SAMPLE_KEY_SETS:
            break
    return False


def convert_messages(
    lines: Iterable[str], modified: datetime, counts: Counter[str]
) -> Iterator[str]:
    """Yield a line of JSON, or an empty line, for each of `lines`, so that line numbers agree.

    `modified` is the file's modification time. `counts` is updated with keys of `EdgeTable.counts`.
    """
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    previous_message = ""
    for line in lines:
        timestamp, tag, message = syslog.split_prefix(line.strip().replace("\xa0", " "))
        if message.startswith('{"'):
            yield message
            continue
        if not line.endswith(("\n", "\r")) and _is_truncated(message, previous_message):
            counts["truncated"] += 1
            continue
        if (members := format_plain_pairs(message)) is None:
            record = {} if message.startswith("#") else parse_message(message, tag)
            if len(record) < 2:
                counts["other_messages"] += bool(message)
                yield ""
                continue
            members = encode(record)[1:-1]
        if timestamp:
            time = syslog.add_year(timestamp, modified)
            counts["inferred_years"] += time != timestamp
            members += f',"syslog_time":{encode(time)}'
        previous_message = message
        yield f"{{{members}}}"


def _is_truncated(message: str, previous_message: str) -> bool:
    """Return whether the keys of `message` are a proper prefix of those of `previous_message`."""
    keys, previous_keys = (list(parse_message(text, "")) for text in (message, previous_message))
    return 0 < len(keys) < len(previous_keys) and keys == previous_keys[: len(keys)]
