"""Conversion between vertex labels and vertex indices."""

import numbers
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.errors import InputError

type Labels = NDArray[Any]
type Indices = NDArray[np.uint32]

_FEW_QUERIES_RATIO = 4
_STRINGS_PER_CHUNK = 1 << 12
_SIGN_BIT = np.uint64(1 << 63)


@dataclass(frozen=True)
class FactorizedLabels:
    """The distinct `labels` of an input, and the index into them of each input element."""

    indices: Indices
    labels: Labels

    @property
    def count(self) -> int:
        return len(self.labels)


def make_contiguous(array: NDArray[Any]) -> NDArray[Any]:
    """Return `array` C-contiguous and aligned, as the kernels require. Copy only if needed."""
    return np.require(array, requirements=["C", "A"])


def to_object_array(items: Iterable[Any]) -> Labels:
    """Convert `items` to a one-dimensional object array, even if they are tuples."""
    return np.fromiter(items, dtype=object)


def as_labels(name: str, values: Any) -> Labels:
    """Convert the argument `name` to a 1-D array of 64-bit integers if possible, or of objects."""
    if not isinstance(values, np.ndarray):
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise TypeError(f"{name} must be a collection of labels, not {type(values).__name__}")
        values = np.asarray(values) if hasattr(values, "__array__") else to_object_array(values)
    array: Labels = values
    if array.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, not of shape {array.shape}")
    if array.dtype.kind in "iu":
        return array if array.dtype == np.uint64 else array.astype(np.int64, copy=False)
    if array.dtype.kind == "f":
        return _convert_float_labels(name, array)
    if array.dtype.kind not in "OUST":
        raise TypeError(f"{name} must contain integers or strings, not {array.dtype}")
    return _narrow_object_labels(name, array.astype(object, copy=False))


def _convert_float_labels(name: str, floats: Labels) -> Labels:
    is_exact = np.abs(floats) < 2.0 ** (np.finfo(floats.dtype).nmant + 1)
    if not (is_exact.all() and (floats == np.trunc(floats)).all()):
        raise InputError(
            f"{name} contains floats that are missing, fractional or too large to be exact ids; "
            "pass integers or strings"
        )
    return floats.astype(np.int64)


def _narrow_object_labels(name: str, array: Labels) -> Labels:
    """Convert an object array of integers to int64 or uint64, and reject missing values."""
    label_types = set(map(type, array))
    if bool not in label_types and all(
        issubclass(label_type, numbers.Integral) for label_type in label_types
    ):
        low, high = int(min(array, default=0)), int(max(array, default=0))
        if low >= -(2**63) and high < 2**63:
            return array.astype(np.int64)
        if low >= 0 and high < 2**64:
            return array.astype(np.uint64)
    elif label_types != {str} and any(is_missing(label) for label in array):
        raise InputError(f"{name} contains a missing value, which cannot be a label")
    return array


def is_missing(label: Any) -> bool:
    is_null_sentinel = label is None or type(label).__name__ in ("NAType", "NaTType")
    return is_null_sentinel or (isinstance(label, float | np.floating) and bool(np.isnan(label)))


def is_canonical_integer(text: str) -> bool:
    """Return whether `text` is how an integer of up to 20 characters is printed, unlike "007"."""
    return len(text) <= 20 and text.removeprefix("-").isdecimal() and str(int(text)) == text


def factorize_labels(chunks: Sequence[Labels]) -> FactorizedLabels:
    """Assign an index to each label: integers in ascending order, others by first appearance."""
    dtypes = {chunk.dtype for chunk in chunks}
    if dtypes <= {np.dtype(np.int64)} or dtypes == {np.dtype(np.int32)}:
        indices, labels = _core.ingest.factorize_integers(
            [make_contiguous(chunk) for chunk in chunks]
        )
        return FactorizedLabels(indices, labels)
    if dtypes == {np.dtype(np.uint64)}:
        signed = factorize_labels([(chunk ^ _SIGN_BIT).view(np.int64) for chunk in chunks])
        return FactorizedLabels(signed.indices, signed.labels.view(np.uint64) ^ _SIGN_BIT)
    if dtypes == {np.dtype(object)}:
        with suppress(TypeError):
            return _factorize_strings(chunks[0] if len(chunks) == 1 else np.concatenate(chunks))
    index_by_label: dict[Any, int] = {}
    label_indices = (
        index_by_label.setdefault(label, len(index_by_label))
        for chunk in chunks
        for label in chunk.tolist()
    )
    return FactorizedLabels(
        np.fromiter(label_indices, dtype=np.uint32), to_object_array(index_by_label)
    )


def _factorize_strings(strings: Labels) -> FactorizedLabels:
    indices = _core.ingest.factorize_strings(encode_strings(strings), False)[0]
    is_new = np.diff(np.maximum.accumulate(indices.view(np.int32)), prepend=np.int32(-1))
    return FactorizedLabels(indices, strings[np.flatnonzero(is_new)])


def encode_strings(strings: Labels) -> list[tuple[NDArray[np.int32], NDArray[np.uint8]]]:
    """Encode `strings` as chunks of (offsets, UTF-8 bytes). A non-string raises `TypeError`."""
    chunks = []
    for start in range(0, len(strings), _STRINGS_PER_CHUNK):
        batch = strings[start : start + _STRINGS_PER_CHUNK].tolist()
        joined = "".join(batch)
        if not joined.isascii():
            batch = [string.encode(errors="surrogatepass") for string in batch]
        offsets = np.fromiter(chain([0], map(len, batch)), np.int64, len(batch) + 1).cumsum()
        if offsets[-1] >= 2**31:
            raise InputError(f"labels are too long: {len(batch)} of them take over 2 GiB")
        data = np.frombuffer(joined.encode(errors="surrogatepass"), np.uint8)
        chunks.append((offsets.astype(np.int32), data))
    return chunks


def find_label_indices(labels: Labels, queries: Labels) -> NDArray[np.intp]:
    """Return the index of each of `queries` in the distinct `labels`, or -1 if it is absent."""
    if labels.dtype == object and _FEW_QUERIES_RATIO * len(queries) < len(labels):
        # Strings cache their hashes, so a set lookup is faster than encoding every label.
        is_queried = map(set(queries.tolist()).__contains__, labels.tolist())
        rows = np.flatnonzero(np.fromiter(is_queried, bool, len(labels)))
        return np.asarray(np.append(rows, -1)[find_label_indices(labels[rows], queries)], np.intp)
    factorized = factorize_labels([labels, queries])
    indices = np.full(factorized.count, -1)
    indices[factorized.indices[: len(labels)]] = np.arange(len(labels))
    query_indices: NDArray[np.intp] = indices[factorized.indices[len(labels) :]]
    return query_indices
