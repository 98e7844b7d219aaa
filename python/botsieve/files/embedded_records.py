"""Extract a log's rows from the JSON document or the CSV column in which a service embeds them."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched, islice

from botsieve._support.errors import InputError
from botsieve._support.text import format_count

from .columns import find_endpoint_pairs, match_layout, normalize_names
from .converted_streams import decode_lines
from .json_events import JsonPath, iter_chunks, iter_events, iter_with_paths
from .layouts import AWS_ROW_PATTERN
from .streams import Stream

# Maps a pattern for a file's leading bytes to the key that holds its rows as strings.
_EMBEDDING_KEYS = {
    rb'"flowTuples"\s*:': "flowTuples",
    # An hour without traffic has no tuples.
    rb'(?s)"(FlowLog|NetworkSecurityGroup)FlowEvent".{0,999}?"flows"\s*:': "flowTuples",
    rb'"@?message"\s*(,\s*"value"\s*)?:\s*"' + AWS_ROW_PATTERN.encode(): "message",
    rb'\A.*\bmessage\b.*\r?\n.*,"?' + AWS_ROW_PATTERN.encode(): "message",
}
_ARRAY_OF_OBJECTS = re.compile(rb'"\s*+:\s*+\[\s*+\{')
_SAMPLE_EVENTS = 5000
_SAMPLE_CHUNK_BYTES = 4096


def find_embedding_key(leading_bytes: bytes) -> str | None:
    """Return the key whose strings are the rows of a file with `leading_bytes`, or None."""
    matches = (key for pattern, key in _EMBEDDING_KEYS.items() if re.search(pattern, leading_bytes))
    return next(matches, None)


def iter_json_strings(stream: Stream, key: str) -> Iterator[str]:
    """Yield each string in the JSON `stream` that is the value of `key`, or an item of it."""
    is_selected, previous_value = False, None
    for event, value in iter_events(iter_chunks(stream)):
        if event == "map_key":
            # Logs Insights writes {"field": "@message", "value": ...}.
            name = str(previous_value) if value == "value" else value
            is_selected = name.lstrip("@") == key
        elif event == "end_map":
            is_selected = False
        elif is_selected and event == "string":
            yield value.strip()
        previous_value = value


def iter_csv_cells(stream: Stream, key: str) -> Iterator[str]:
    """Yield the cells of the column `key` in the CSV `stream`."""
    rows = csv.reader(decode_lines(stream.iter_line_blocks()), strict=True)
    try:
        names = [name.strip().lstrip("@") for name in next(rows, [])]
        for row in filter(any, rows):
            if len(row) != len(names):
                fields = format_count(len(row), "field")
                raise InputError(
                    f"line {rows.line_num} has {fields} where the header has {len(names)}"
                )
            yield from (cell.strip() for name, cell in zip(names, row, strict=True) if name == key)
    except csv.Error as error:
        raise InputError(f"line {rows.line_num} is not valid CSV: {error}") from None


def find_record_path(leading_bytes: bytes) -> JsonPath | None:
    """Return the path of the log records that a JSON document wraps, or None if it wraps none.

    Query APIs return such documents, as in `{"Results": [...]}` or `{"hits": {"hits": [...]}}`.
    """
    if not _ARRAY_OF_OBJECTS.search(leading_bytes):
        return None
    names_by_path: dict[JsonPath, dict[str, None]] = defaultdict(dict)
    chunks = map(bytes, batched(leading_bytes, _SAMPLE_CHUNK_BYTES, strict=False))
    # The sample may end inside a document.
    with suppress(InputError):
        for path, event, _ in islice(iter_with_paths(iter_events(chunks)), _SAMPLE_EVENTS):
            if event == "map_key":
                depth = len(path) - path[::-1].index(None) if None in path else 0
                names_by_path[path[:depth]][".".join(map(str, path[depth:]))] = None
    for path, names in names_by_path.items():
        if not any(path) and find_endpoint_pairs(list(names)):
            return None
    paths = (
        path for path, names in names_by_path.items() if match_layout(normalize_names(list(names)))
    )
    return next(paths, None)


def iter_json_records(stream: Stream, record_path: JsonPath) -> Iterator[str]:
    """Yield a line of JSON for each object at `record_path` in `stream`."""
    import ijson

    builder = None
    for path, event, value in iter_with_paths(iter_events(iter_chunks(stream))):
        if event == "start_map" and path == record_path:
            builder = ijson.ObjectBuilder()
        if builder is not None:
            builder.event(event, value)
            if event == "end_map" and path == record_path:
                yield json.dumps(builder.value, default=float)
                builder = None
