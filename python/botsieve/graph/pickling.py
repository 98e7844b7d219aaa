"""Pickle support for `Graph`. The pickled state has a version and a checksum."""

import copyreg
import zlib
from dataclasses import fields
from typing import Any

import numpy as np

from botsieve import _core
from botsieve._support.errors import InputError, convert_value_errors

from .contacts import TOTAL_NAMES, Contacts, is_null_column, make_null_totals
from .graph import Graph
from .labels import Indices, Labels, make_contiguous
from .timing import TimeLists

# Version 1 had no contacts, sides or data quality warning; version 2 no totals or timing.
_VERSION = 3


def _reduce_graph(graph: Graph) -> tuple[Any, ...]:
    endpoints, vertex_order = graph.core.layout()
    parts = (
        graph.n,
        endpoints,
        vertex_order,
        graph.labels,
        graph._origin,
        _collect_optional_parts(graph),
    )
    return _unpickle, (_VERSION, _compute_checksum(*parts), *parts)


def _collect_optional_parts(graph: Graph) -> dict[str, Any]:
    """Return the contacts, ordered pairs and sides that `graph` has, as arrays and plain values."""
    optional_parts: dict[str, Any] = {}
    if graph.contact_table is not None:
        optional_parts |= _encode_contacts(graph.contact_table)
    if graph.ordered_pairs is not None:
        optional_parts["as_written"] = np.array(graph.ordered_pairs)
    if graph.sides is not None:
        optional_parts["sides"] = graph.sides
    return optional_parts


def _encode_contacts(contacts: Contacts) -> dict[str, Any]:
    parts = {field.name: getattr(contacts, field.name) for field in fields(Contacts)}
    lengths, times = parts.pop("time_lists").flatten()
    if len(times):
        parts["timing_lengths"], parts["timing"] = lengths.astype(np.uint8), times
    return {
        name: part
        for name, part in parts.items()
        if not (name in TOTAL_NAMES and is_null_column(part))
    }


def _decode_contacts(parts: dict[str, Any]) -> Contacts:
    row_count = len(parts["source"])
    parts["time_lists"] = (
        TimeLists.from_lengths(parts.pop("timing_lengths"), parts.pop("timing"))
        if "timing" in parts
        else TimeLists.make_empty(row_count)
    )
    columns: dict[str, Any] = dict.fromkeys(TOTAL_NAMES, make_null_totals(row_count))
    columns.update(parts)
    return Contacts(**columns)


def _compute_checksum(
    n: int,
    endpoints: Indices,
    vertex_order: Indices | None,
    labels: Labels,
    origin: Any,
    optional_parts: dict[str, Any] | None = None,
) -> int:
    checksum = zlib.crc32(repr((n, labels.dtype.str, labels.shape, origin)).encode())
    for part in (
        endpoints,
        vertex_order,
        None if labels.dtype == object else labels,
        *(optional_parts or {}).values(),
    ):
        if isinstance(part, np.ndarray):
            checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
        elif part is not None:
            checksum = zlib.crc32(ascii(part).encode(), checksum)
    if labels.dtype == object:
        # Only strings and integers have a text form that is stable across a pickle round trip.
        text = "\0".join(str(label) for label in labels if isinstance(label, str | int))
        checksum = zlib.crc32(text.encode(errors="surrogatepass"), checksum)
    return checksum


def _unpickle(version: int, checksum: int, *parts: Any) -> Graph:
    if (version, len(parts)) not in ((1, 5), (2, 6), (_VERSION, 6)):
        raise InputError(f"the pickled graph has version {version!r}, which is not supported")
    if checksum != _compute_checksum(*parts):
        raise InputError("the pickled graph is damaged: its checksum does not match")
    n, endpoints, vertex_order, labels, origin = parts[:5]
    endpoints, vertex_order = (
        make_contiguous(endpoints),
        None if vertex_order is None else make_contiguous(vertex_order),
    )
    optional_parts = dict(*parts[5:])
    optional_parts = {
        name: make_contiguous(value) if isinstance(value, np.ndarray) else value
        for name, value in optional_parts.items()
    }
    sides, ordered_pairs = optional_parts.pop("sides", None), optional_parts.pop("as_written", None)
    with convert_value_errors("the pickled graph is damaged: "):
        core = _core.Graph.from_layout(n, endpoints, vertex_order)
    return Graph(
        core,
        labels,
        origin,
        contacts=_decode_contacts(optional_parts) if optional_parts else None,
        sides=sides,
        ordered_pairs=None if ordered_pairs is None else (ordered_pairs[0], ordered_pairs[1]),
    )


# Registered here, not as `Graph.__reduce__`, so that graph.py does not import this module.
copyreg.pickle(Graph, _reduce_graph)
