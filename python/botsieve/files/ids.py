"""Validate and normalize ids. Each distinct id is checked, which covers every row of every file."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve._support.text import escape_text
from botsieve.graph.addresses import LabelKind, is_address_kind
from botsieve.graph.labels import Indices

from .arrays import from_buffers, view_string_buffers
from .columns import is_address_column
from .indexed_edges import IndexedEdges
from .sniffing import classify_cell

_SAMPLE_SIZE = 100
# No host address is below 1.0.0.0, whereas most graphs with integer ids have smaller ones.
_MIN_IPV4_VALUE = 1 << 24
_MIN_MESSAGE_SPACES = 6
# The reducer takes any other text for the name of a service.
_CORRUPT_SERVICE_PART = re.compile(r"(?i)(?:^|/)(\d[.,]?\d*e\+\d\d|#(?:div/0|[a-z]+)[!?])(?:/|$)")


def normalize_ids(edges: IndexedEdges, columns: Sequence[str]) -> tuple[IndexedEdges, bool]:
    """Canonicalize the addresses in `edges`, and drop the rows with a missing endpoint.

    Also returns whether both columns hold addresses. `columns` are their names.
    """
    if not edges.has_strings:
        return _decode_integer_addresses(edges, columns)
    kinds = _core.ingest.classify_labels(view_string_buffers(edges.labels))
    present = set(np.flatnonzero(np.bincount(kinds)).tolist())
    if present <= {LabelKind.NAME, LabelKind.INTEGER} or present == {LabelKind.IPV4}:
        return edges, present == {LabelKind.IPV4}
    kind_counts = [
        np.bincount(kinds, edges.count_rows_by_label(endpoint), len(LabelKind))
        for endpoint in (edges.source, edges.target)
    ]
    _reject_corrupt_ids(edges.labels, kinds, kind_counts)

    is_address = is_address_kind(np.arange(len(LabelKind), dtype=np.uint8))
    is_address_side = [
        bool(2 * counts[is_address].sum() >= counts.sum() - counts[LabelKind.MISSING] > 0)
        for counts in kind_counts
    ]
    is_invalid = (kinds[edges.source] == LabelKind.RULE) & (kinds[edges.target] == LabelKind.RULE)
    for endpoint, has_addresses in zip((edges.source, edges.target), is_address_side, strict=True):
        if has_addresses:
            is_invalid |= (~is_address[kinds] & (kinds != LabelKind.NAME))[endpoint]
        elif present <= {LabelKind.INTEGER, LabelKind.MISSING, LabelKind.RULE} or any(
            is_address_side
        ):
            is_invalid |= (kinds == LabelKind.MISSING)[endpoint]
    if is_invalid.any():
        edges = edges.filter_rows(~is_invalid)
    has_noncanonical = present & {LabelKind.ADDRESS, LabelKind.ADDRESS_WITH_PORT}
    if has_noncanonical and _can_canonicalize(kind_counts, is_address_side):
        buffers = _core.ingest.canonicalize_labels(view_string_buffers(edges.labels))
        edges = edges.replace_labels(from_buffers(*buffers))
    return edges, all(is_address_side)


def _can_canonicalize(kind_counts: list[NDArray[Any]], is_address_side: list[bool]) -> bool:
    """Return False among ids such as 1.2.3.4.5 and 1.2.3, whose last number is not a port."""
    return any(is_address_side) or not any(counts[LabelKind.NUMERIC] for counts in kind_counts)


def _decode_integer_addresses(
    edges: IndexedEdges, columns: Sequence[str]
) -> tuple[IndexedEdges, bool]:
    """Format integer labels as IPv4 addresses if `columns` are named like address columns."""
    labels = edges.labels
    is_ipv4_range = len(labels) and labels[-1] < 1 << 32 and np.median(labels) >= _MIN_IPV4_VALUE
    if not (is_ipv4_range and columns and all(map(is_address_column, columns)) and labels[0] >= 0):
        return edges, False
    buffers = _core.ingest.format_ipv4(labels.astype(np.uint32))
    return replace(edges, labels=from_buffers(*buffers)), True


def _reject_corrupt_ids(
    labels: pa.Array, kinds: NDArray[np.uint8], kind_counts: list[NDArray[Any]]
) -> None:
    """Raise `InputError` for ids altered by other software, which would split or merge vertices."""

    def find_example(label_kind: LabelKind) -> str:
        return escape_text(labels[int(np.argmax(kinds == label_kind))].as_py())

    total = kind_counts[0] + kind_counts[1]
    if total[LabelKind.ABBREVIATED]:
        raise InputError(
            f"has the id {find_example(LabelKind.ABBREVIATED)}: its addresses were shortened, so "
            "different hosts would merge; export them in full (nfdump -6)"
        )
    if total[LabelKind.ROUNDED]:
        raise InputError(
            f"has the id {find_example(LabelKind.ROUNDED)}, which a spreadsheet has rounded; "
            "save ids as text"
        )
    # Among ids such as 7.1 and 7.2, 7.0 is valid.
    others = total[LabelKind.NUMERIC] + total[LabelKind.NAME]
    if (
        total[LabelKind.INTEGRAL_FLOAT]
        and total[LabelKind.INTEGER] > others
        and not total[LabelKind.NUMERIC]
    ):
        raise InputError(
            f"mixes integer ids such as {find_example(LabelKind.INTEGER)} with float ids such as "
            f"{find_example(LabelKind.INTEGRAL_FLOAT)}, which would never match; "
            "save all as integers"
        )


def reject_corrupt_services(services: Iterable[str | None]) -> None:
    """Raise `InputError` for an altered port or protocol, which would split one service in two."""
    for service in filter(None, services):
        if match := _CORRUPT_SERVICE_PART.search(service):
            raise InputError(
                f"has the port or protocol {escape_text(match[1])}, which a spreadsheet has "
                "rounded or replaced; save ports and protocols as text"
            )
        protocol = service.partition("/")[0]
        if not (protocol.isascii() and protocol.isalnum()):
            expected = unicodedata.normalize("NFKC", protocol).lower().strip(string.punctuation)
            if expected in ("tcp", "udp"):
                raise InputError(f"has the protocol '{escape_text(protocol)}'; write {expected}")


def are_plausible_endpoints(edges: IndexedEdges) -> bool:
    """Return whether the labels of `edges` support the guess that they are endpoints."""
    if not len(edges.source):
        return True
    first, second = (
        _find_dominant_kind(edges, endpoint) for endpoint in (edges.source, edges.target)
    )
    if "time" in (first, second):
        return False
    is_mixed = first != second and {first, second} & {"number", "message", "epoch"}
    return not is_mixed and {first, second} != {"address", "integer"}


def _find_dominant_kind(edges: IndexedEdges, endpoint: Indices) -> str:
    sample = np.ascontiguousarray(endpoint[:: len(endpoint) // _SAMPLE_SIZE + 1])
    if edges.has_strings:
        cells = edges.labels.take(from_buffers(sample)).to_pylist()
    else:
        cells = list(map(str, edges.labels[sample].tolist()))
    if len(cells) > 1 and are_unix_timestamps(cells):
        return "epoch"
    kinds = (
        "message" if cell.count(" ") >= _MIN_MESSAGE_SPACES else classify_cell(cell)
        for cell in cells
    )
    return Counter(kinds).most_common(1)[0][0]


def are_unix_timestamps(cells: Sequence[str]) -> bool:
    """Return whether `cells` look like Unix timestamps of this century, within a few years."""
    if not all(re.fullmatch(r"[12]\d{9}(\d{3}){0,3}(\.\d+)?", cell) for cell in cells):
        return False
    return bool(cells) and max(map(float, cells)) < 1.05 * min(map(float, cells))
