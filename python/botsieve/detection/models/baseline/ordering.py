"""Puts a baseline's edges in order of arrival: by time, or else in a pseudorandom order."""

import numpy as np
from numpy.typing import NDArray

from botsieve.graph.contacts import NO_TIME, Times
from botsieve.graph.labels import Indices

from .edge_list import pack_undirected

_MIN_DISTINCT_TIMES = 5
"""With fewer in its later half, a baseline's times do not order its edges."""
_LATE_HOST_STRIDE = 4
"""Without times, one host in this many arrives late, so that the model sees new hosts."""
_MAX_LATE_HOST_DEGREE = 60
"""The edges of a late host must fit in one reference window."""
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""2**64 divided by the golden ratio, for Fibonacci hashing."""


def has_usable_times(times: Times) -> bool:
    change_count = np.count_nonzero(np.diff(np.sort(times)[len(times) // 2 :]))
    return bool(change_count + 1 >= _MIN_DISTINCT_TIMES)


def order_by_time(times: Times) -> NDArray[np.intp]:
    """Return an argsort of `times` that shuffles ties, by one sort of packed times and indices."""
    index_bits = len(times).bit_length()
    offsets = times.clip(times.min(where=times != NO_TIME, initial=times.max()))
    offsets = (offsets - offsets.min()).view(np.uint64)
    offsets >>= np.uint64(max(int(offsets.max()).bit_length() + index_bits - 64, 0))
    mask = np.uint64((1 << index_bits) - 1)
    hashed_indices = np.arange(len(times), dtype=np.uint64) * _HASH_MULTIPLIER & mask
    packed = offsets << np.uint64(index_bits) | hashed_indices
    packed.sort()
    inverse = np.uint64(pow(int(_HASH_MULTIPLIER), -1, 1 << index_bits))
    return np.asarray(packed * inverse & mask, np.intp)


def order_pseudorandomly(endpoints: Indices, n: int) -> NDArray[np.intp]:
    """Return a shuffle of the (2, m) edges in which a late host's edges arrive together."""
    hosts = np.arange(n, dtype=np.uint64)
    is_late = np.bincount(endpoints.ravel(), minlength=n) <= _MAX_LATE_HOST_DEGREE
    is_late &= _hash_keys(~hosts) % np.uint64(_LATE_HOST_STRIDE) == 0
    arrivals = (_hash_keys(hosts) * is_late)[endpoints].max(axis=0)
    return np.argsort(np.maximum(_hash_keys(pack_undirected(*endpoints)), arrivals), kind="stable")


def _hash_keys(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for _ in range(2):
        keys = keys * _HASH_MULTIPLIER
        keys ^= keys >> np.uint64(32)
    return keys
