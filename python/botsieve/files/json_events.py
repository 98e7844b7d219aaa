"""Parse JSON documents of any size as a stream of events, in bounded memory."""

from collections.abc import Iterable, Iterator
from typing import Any

from botsieve._support.errors import InputError

from .streams import Stream

type JsonEvent = tuple[str, Any]
"""An event of `ijson.basic_parse`: a type such as "map_key" or "string", and a value."""
type JsonPath = tuple[str | None, ...]
"""The keys from a document's root to a value, with None for the items of an array."""

_CHUNK_BYTES = 1 << 18
# The parser buffers a value until it ends, and scans it again with each chunk.
_MAX_VALUE_BYTES = 16 << 20
_MAX_DEPTH = 200


def iter_chunks(stream: Stream) -> Iterator[bytes]:
    """Consume `stream` in chunks that are small enough for all their events to be buffered."""
    while len(stream.pending) or not stream.at_end:
        if not len(stream.pending):
            stream.read_more()
        chunk = stream.pending[:_CHUNK_BYTES].tobytes()
        stream.consume(len(chunk))
        yield chunk


def iter_events(chunks: Iterable[bytes]) -> Iterator[JsonEvent]:
    """Yield the events of the concatenated JSON documents in `chunks`."""
    import ijson

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    buffered_bytes = 0
    try:
        # An empty chunk would signal the end.
        for chunk in filter(None, chunks):
            parser.send(chunk)
            buffered_bytes = 0 if events else buffered_bytes + len(chunk)
            if buffered_bytes > _MAX_VALUE_BYTES:
                raise InputError(
                    f"has a JSON value longer than the limit of {_MAX_VALUE_BYTES >> 20} MiB"
                )
            yield from events
            events.clear()
        parser.close()
    except InputError:
        raise
    # The last two are for a number that `int` or `Decimal` rejects.
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        raise InputError(f"is truncated or corrupt: {str(error).partition('\n')[0]}") from None
    yield from events


def iter_with_paths(events: Iterable[JsonEvent]) -> Iterator[tuple[JsonPath, str, Any]]:
    """Yield each event with the path of the value that it belongs to, starts or ends."""
    path: JsonPath = ()
    for event, value in events:
        if event == "map_key":
            path = (*path[:-1], value)
        elif event in ("end_map", "end_array"):
            path = path[:-1]
        yield path, event, value
        if event in ("start_map", "start_array"):
            path = (*path, None)
            if len(path) > _MAX_DEPTH:
                raise InputError(f"has JSON nested deeper than the limit of {_MAX_DEPTH} levels")
