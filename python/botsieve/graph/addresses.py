"""Classify and canonicalize the labels that are IP addresses."""

import ipaddress
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from botsieve import _core

from .labels import Labels, encode_strings, to_object_array

LabelKind = _core.ingest.LabelKind


def is_address_kind(kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Return a mask of the `kinds` that are addresses, with or without a port."""
    return (kinds >= LabelKind.IPV4) & (kinds <= LabelKind.ADDRESS_WITH_PORT)


def classify_labels(texts: Labels) -> NDArray[np.uint8]:
    """Return the `LabelKind` value of each string in `texts`."""
    return np.concatenate(
        [np.zeros(0, np.uint8), *map(_core.ingest.classify_labels, encode_strings(texts))]
    )


def canonicalize_labels(texts: Labels) -> Labels:
    """Return `texts` with each address as `read` formats it: RFC 5952, without a port."""
    canonical = []
    for offsets, text in map(_core.ingest.canonicalize_labels, encode_strings(texts)):
        buffer = text.tobytes()
        canonical += [
            buffer[start:end].decode(errors="surrogatepass")
            for start, end in pairwise(offsets.tolist())
        ]
    return to_object_array(canonical)


def format_packed_address(address: bytes) -> str:
    """Format a packed `address` of 4 or 16 bytes. An empty one gives an empty string."""
    return str(ipaddress.ip_address(address)) if address else ""
