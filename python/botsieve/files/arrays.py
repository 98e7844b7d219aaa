"""Conversions between Arrow arrays and the buffers of the Rust parsers.

They avoid `pa.array` and `to_numpy`, which import pandas: that takes longer than most reads.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from botsieve import _core
from botsieve._support.errors import InputError
from botsieve._support.text import escape_text
from botsieve.graph.addresses import format_packed_address
from botsieve.graph.arrow_views import get_null_mask, view_values
from botsieve.graph.labels import Labels, as_labels

from .columns import is_address_column

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@contextmanager
def translate_conversion_errors(name: str) -> Iterator[None]:
    """Raise `InputError` if Arrow cannot represent the values of the argument `name`."""
    try:
        yield
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise InputError(f"cannot convert {name}: {escape_text(str(error), 300)}") from None


def from_buffers(*buffers: NDArray[Any]) -> pa.Array:
    """Wrap `buffers`, either (integers,) or (offsets, bytes), in an Arrow array."""
    data_type, length = pa.from_numpy_dtype(buffers[0].dtype), len(buffers[0])
    if len(buffers) == 2:
        data_type = pa.string() if data_type == pa.int32() else pa.large_string()
        length = length - 1
    return pa.Array.from_buffers(data_type, length, [None, *map(pa.py_buffer, buffers)])


def labels_to_arrow(labels: Labels) -> pa.Array:
    """Convert `labels` to an Arrow array, with any objects as strings."""
    if labels.dtype != object:
        return pa.array(labels)
    with translate_conversion_errors("labels"):
        return pa.array(map(str, labels), pa.string())


def format_ipv4_chunk(chunk: pa.Array) -> pa.Array:
    """Format an `EdgeTable` chunk of uint32 addresses as text; return others unchanged."""
    if chunk.type != pa.uint32():
        return chunk
    return from_buffers(*_core.ingest.format_ipv4(view_values(chunk, np.uint32)))


def view_string_buffers(chunk: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return the 32-bit offsets and the bytes of `chunk`, cast to strings."""
    if not len(chunk):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    if (
        chunk.type == pa.large_string()
        and (wide_offsets := view_values(chunk, np.int64, 1))[-1] < 2**31
    ):
        # `cast` would import `pyarrow.compute`, which takes as long as reading 10⁶ rows.
        offsets = wide_offsets.astype(np.int32)
    else:
        chunk = chunk if chunk.type == pa.string() else chunk.cast(pa.string())
        offsets = view_values(chunk, np.int32, 1)
    return offsets, np.frombuffer(chunk.buffers()[2] or b"", np.uint8)


def cast_to_ids(name: str, column: pa.Array) -> pa.Array:
    """Cast `column` to int32, int64, uint64 or string. `name` is used in errors."""
    types = pa.types
    if isinstance(column, pa.ExtensionArray) and "uuid" not in str(column.type):
        return cast_to_ids(name, column.storage)
    if types.is_dictionary(column.type):
        # Cast first: a dictionary of string views cannot be decoded directly.
        return cast_to_ids(name, column.dictionary).take(column.indices)
    if types.is_integer(column.type) or types.is_null(column.type):
        is_supported = column.type in (pa.int32(), pa.int64(), pa.uint64())
        return column if is_supported else column.cast(pa.int64())
    if types.is_floating(column.type):
        # pandas converts an integer column to floats if any value is missing.
        values = column.to_numpy(zero_copy_only=False)
        missing = np.isnan(values)
        return pa.array(as_labels(f"column {name!r}", np.where(missing, 0, values)), mask=missing)
    if isinstance(column, pa.ExtensionArray):
        return pa.array([uuid and str(uuid) for uuid in column.to_pylist()], pa.string())
    if re.match(r"(large_|fixed_size_)?binary", str(column.type)):
        return _from_binary(name, column.cast(pa.binary()))
    if re.match(r"(large_)?string|decimal.*, 0\)", str(column.type)):
        return column if column.type == pa.string() else column.cast(pa.string())
    raise InputError(f"column {name!r} holds {column.type}, and ids must be integers or text")


def _from_binary(name: str, column: pa.Array) -> pa.Array:
    """Decode a binary `column` that holds packed addresses or UTF-8 text."""
    encoded = column.dictionary_encode()
    values = encoded.dictionary.to_pylist()
    if set(map(len, values)) <= {0, 4, 16}:
        is_text = all(re.fullmatch(rb"[ -~]*", value) for value in values)
        if not is_text or (is_address_column(name) and set(map(len, values)) == {4}):
            return pa.array(map(format_packed_address, values), pa.string()).take(encoded.indices)
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        raise InputError(f"column {name!r} holds bytes that are not text or addresses") from None


def to_reducer_column(column: pa.Array) -> tuple[Any, NDArray[np.bool_]] | None:
    """Return the values and null mask of `column`, or None if it is empty, null or nested."""
    types, data_type = pa.types, column.type
    if not len(column) or column.null_count == len(column) or types.is_nested(data_type):
        return None
    values: Any
    if types.is_dictionary(data_type):
        if data_type.value_type != pa.string() or column.dictionary.null_count:
            dictionary = column.dictionary
            is_text = "string" in str(dictionary.type)
            return to_reducer_column(
                (dictionary.cast(pa.string()) if is_text else dictionary).take(column.indices)
            )
        codes = (
            column.indices
            if data_type.index_type == pa.int32()
            else column.indices.cast(pa.int32())
        )
        values = view_values(codes, np.int32), view_string_buffers(column.dictionary)
    elif types.is_date(data_type):
        return to_reducer_column(column.cast(pa.timestamp("ms")))
    elif types.is_timestamp(data_type) or types.is_duration(data_type):
        ticks, rate = view_values(column, np.int64), _TICKS_PER_SECOND[data_type.unit]
        values = (ticks // (rate // 10**6) if rate > 10**6 else ticks * (10**6 // rate),)
    elif types.is_boolean(data_type):
        values = view_values(column.cast(pa.int64()), np.int64)
    elif types.is_integer(data_type) and data_type != pa.uint64():
        values = view_values(column, data_type.to_pandas_dtype()).astype(np.int64, copy=False)
    elif types.is_floating(data_type):
        values = view_values(column.cast(pa.float64()), np.float64)
    else:
        values = view_string_buffers(column)
    return values, get_null_mask(column)
