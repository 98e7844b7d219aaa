"""Topologies of peer-to-peer botnets, as pairs of member indices."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from botsieve import _core
from botsieve._support import checks
from botsieve._support.errors import InputError, convert_value_errors

type IndexPairs = NDArray[np.intp]
"""Source and target indices, of shape (edge_count, 2)."""


def _build_random(member_count: int, mean_degree: float, rng: np.random.Generator) -> IndexPairs:
    """Give each member about `mean_degree` / 2 outgoing edges, so that none is isolated."""
    if mean_degree >= member_count - 1:
        return _build_clique(member_count, mean_degree, rng)
    out_degrees = (
        (mean_degree / 2 + rng.random(member_count)).astype(np.intp).clip(1, member_count - 1)
    )
    offsets = [rng.choice(member_count - 1, count, replace=False) for count in out_degrees]
    sources = np.repeat(np.arange(member_count), out_degrees)
    return np.column_stack([sources, (sources + 1 + np.concatenate(offsets)) % member_count])


def _build_clique(member_count: int, mean_degree: float, rng: np.random.Generator) -> IndexPairs:
    _core.ensure_memory(24 * member_count * member_count)
    pairs = np.column_stack(np.triu_indices(member_count, 1))
    # Randomize the direction of each edge.
    return rng.permuted(pairs, axis=1)


def _build_chord(member_count: int, mean_degree: float, rng: np.random.Generator) -> IndexPairs:
    """Build a Chord ring, with a finger at each power of two."""
    fingers = 1 << np.arange((member_count - 1).bit_length())
    sources = np.repeat(np.arange(member_count), len(fingers))
    return np.column_stack([sources, (sources + np.tile(fingers, member_count)) % member_count])


def _build_de_bruijn(member_count: int, mean_degree: float, rng: np.random.Generator) -> IndexPairs:
    base = int(np.clip(round(mean_degree / 2), 2, max(member_count, 2)))
    return np.column_stack(
        [np.arange(member_count * base) // base, np.arange(member_count * base) % member_count]
    )


SHAPES: dict[str, Callable[[int, float, np.random.Generator], IndexPairs]] = {
    "random": _build_random,
    "clique": _build_clique,
    "chord": _build_chord,
    "de_bruijn": _build_de_bruijn,
}


def build_overlay(
    shape: str | ArrayLike, member_count: int, mean_degree: float, rng: np.random.Generator
) -> IndexPairs:
    """Return the edges among the members. `shape` is a key of `SHAPES`, or explicit pairs."""
    if isinstance(shape, str):
        return SHAPES[checks.check_choice("shape", shape, SHAPES)](member_count, mean_degree, rng)
    with convert_value_errors("shape must be pairs of member indices: "):
        pairs = np.asarray(shape)
    is_pair_array = pairs.dtype.kind in "iu" and pairs.ndim == 2 and pairs.shape[1] == 2
    if not is_pair_array or ((pairs < 0) | (pairs >= member_count)).any():
        raise InputError(
            f"shape must be one of {', '.join(SHAPES)}, or pairs of integers below {member_count}"
        )
    return pairs.astype(np.intp)
