"""Named filters, which reject candidates that have a benign explanation.

A filter reads only the feature columns of a score table, so it applies to reference samples in
the same way. Each one has to be justified by an ablation in the evaluation.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Mask

type Features = Mapping[str, NDArray[Any]]
"""Columns by name, with a row for each candidate."""

_disabled_names: ContextVar[frozenset[str]] = ContextVar("disabled_names", default=frozenset())


@dataclass(frozen=True)
class Filter:
    name: str
    rejects: Callable[[Features], Mask]


def apply_filters(filters: Iterable[Filter], features: Features, row_count: int) -> Mask:
    """Return whether each of `row_count` candidates passes all the enabled `filters`."""
    is_kept = np.ones(row_count, bool)
    for candidate_filter in filters if row_count else ():
        if is_enabled(candidate_filter.name):
            is_kept &= ~candidate_filter.rejects(features)
    return is_kept


def is_enabled(name: str) -> bool:
    """Return whether the filter, or a correction inside a statistic, called `name` is in use."""
    return name not in _disabled_names.get()


@contextmanager
def disable_filters(names: Iterable[str]) -> Iterator[None]:
    """Switch off the named filters and corrections inside a ``with`` block, for an ablation."""
    token = _disabled_names.set(frozenset(names))
    try:
        yield
    finally:
        _disabled_names.reset(token)
